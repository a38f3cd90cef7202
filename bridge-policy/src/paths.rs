//! Where a path really leads, and patterns for that.

use std::fs;
use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::Disk;

/// One way to read a path: in full, and from the request's directory if it is inside that.
#[derive(Debug)]
struct Reading {
    full: PathBuf,
    inside: Option<PathBuf>,
}

/// A file that a tool would change, under every name that the tool or the system may give it.
#[derive(Debug)]
pub(crate) struct Target {
    readings: Vec<Reading>,
    /// False if some link or folder on the way can't be followed from here.
    pub(crate) is_certain: bool,
}

impl Target {
    pub(crate) fn new(path: &str, directory: Option<&Path>, disk: Disk) -> Self {
        let resolve = |path: &Path| if disk == Disk::Read { resolve(path) } else { None };
        let directory = directory.filter(|directory| directory.is_absolute());
        let real_directory =
            directory.filter(|_| disk == Disk::Read).and_then(|it| fs::canonicalize(it).ok());
        let joined = directory.unwrap_or(Path::new("")).join(path);
        let written = without_dots(&joined);
        // Some tools take `link/..` as written, and some follow the link first.
        let real = [resolve(&written), resolve(&joined)];
        let is_certain =
            real_directory.is_some() && real.iter().all(Option::is_some) && !path.starts_with('~');
        let reading = |full: PathBuf, base: Option<&Path>| Reading {
            inside: base.and_then(|base| Some(full.strip_prefix(base).ok()?.to_owned())),
            full,
        };
        let base = directory.map_or_else(PathBuf::new, without_dots);
        let base = Some(&*base).filter(|base| written.starts_with(base)).or(real_directory.as_deref());
        let real = real.into_iter().flatten().map(|full| reading(full, real_directory.as_deref()));
        Self { readings: [reading(written, base)].into_iter().chain(real).collect(), is_certain }
    }

    /// The path as written, from the request's directory, with `/` between its names.
    pub(crate) fn inside(&self) -> Option<String> {
        let names: Option<Vec<_>> =
            self.readings[0].inside.as_ref()?.iter().map(|name| name.to_str()).collect();
        Some(names?.join("/"))
    }
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = plain.pop(),
            name => plain.push(name),
        }
    }
    plain
}

/// What a saved rule holds for: all the work trees of a repository, or else just this directory.
pub(crate) fn project_of(directory: &str) -> PathBuf {
    let directory = fs::canonicalize(directory).unwrap_or_else(|_| directory.into());
    // A home folder that is kept in Git isn't one project.
    let home = std::env::home_dir().and_then(|home| fs::canonicalize(home).ok());
    let mut above = directory.ancestors().take_while(|folder| Some(*folder) != home.as_deref());
    let Some(top) = above.find(|folder| folder.join(".git").exists()) else { return directory };
    let pointed = |file: PathBuf, prefix| {
        // Opening a pipe could wait for ever.
        let text = file.is_file().then(|| fs::read_to_string(&file).ok())??;
        fs::canonicalize(file.parent()?.join(text.trim().strip_prefix(prefix)?)).ok()
    };
    let common =
        pointed(top.join(".git"), "gitdir: ").map(|own| pointed(own.join("commondir"), "").unwrap_or(own));
    match common {
        Some(common) if common.ends_with(".git") => common.parent().unwrap_or(top).to_owned(),
        common => common.unwrap_or_else(|| top.to_owned()),
    }
}

/// Follows every link in a path whose end may not exist yet. A link that leads nowhere gives `None`.
fn resolve(path: &Path) -> Option<PathBuf> {
    let is_missing =
        |path: &Path| fs::symlink_metadata(path).is_err_and(|it| it.kind() == std::io::ErrorKind::NotFound);
    let existing = path.ancestors().find(|ancestor| !is_missing(ancestor))?;
    let rest = path.strip_prefix(existing).ok()?;
    let is_plain = rest.components().all(|component| matches!(component, Component::Normal(_)));
    Some(
        fs::canonicalize(existing).ok().filter(|_| is_plain)?.components().chain(rest.components()).collect(),
    )
}

#[derive(Clone, Debug)]
pub(crate) struct PathPatterns {
    relative: GlobSet,
    absolute: GlobSet,
}

impl PathPatterns {
    /// A generous pattern, which denies or asks, ignores letter case and covers all that is in a folder.
    /// With no `/` it holds at any depth, as in a `.gitignore`.
    pub(crate) fn new(patterns: &[String], is_generous: bool) -> Result<Self, String> {
        let (mut relative, mut absolute) = (GlobSetBuilder::new(), GlobSetBuilder::new());
        for typed in patterns {
            let mut pattern = match (typed.strip_prefix("~/"), std::env::home_dir()) {
                (Some(rest), Some(home)) => {
                    format!("{}/{rest}", globset::escape(&home.to_string_lossy().replace('\\', "/")))
                }
                _ => typed.trim_start_matches("./").to_owned(),
            };
            if pattern.is_empty() || pattern.split('/').any(|name| name == "..") || pattern.contains('\\') {
                return Err(format!("{typed:?} is no path pattern: use `/` between names, and no `..`"));
            }
            let set = if pattern.starts_with('/') || Path::new(&pattern).is_absolute() {
                &mut absolute
            } else {
                &mut relative
            };
            if is_generous && !pattern.trim_end_matches('/').contains('/') && !pattern.starts_with('/') {
                pattern.insert_str(0, "**/");
            }
            let within = (is_generous || pattern.ends_with('/'))
                .then(|| format!("{}/**", pattern.trim_end_matches('/')));
            for pattern in [pattern].into_iter().chain(within) {
                let glob =
                    GlobBuilder::new(&pattern).literal_separator(true).case_insensitive(is_generous).build();
                set.add(glob.map_err(|error| error.to_string())?);
            }
        }
        let build = |set: GlobSetBuilder| set.build().map_err(|error| error.to_string());
        Ok(Self { relative: build(relative)?, absolute: build(absolute)? })
    }

    /// Whether it matches however the path is read.
    pub(crate) fn covers(&self, target: &Target) -> bool {
        let matches = |Reading { full, inside }: &Reading| {
            inside.as_ref().is_some_and(|inside| self.relative.is_match(inside))
                || self.absolute.is_match(full)
        };
        target.is_certain && target.readings.iter().all(matches)
    }

    /// Whether it matches some way of reading the path.
    pub(crate) fn touches(&self, target: &Target) -> bool {
        let matches = |Reading { full, inside }: &Reading| {
            self.relative.is_match(inside.as_ref().unwrap_or(full)) || self.absolute.is_match(full)
        };
        target.readings.iter().any(matches)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use pi_bridge_protocol::dialog::Approval;

    use super::*;
    use crate::{Case, Policy, Rules};

    #[test]
    fn neither_dots_nor_links_lead_an_allow_astray_or_round_a_deny() {
        let home = tempfile::tempdir().unwrap();
        let project = home.path().join("project");
        fs::create_dir_all(project.join("src/deep")).unwrap();
        fs::write(project.join(".env"), "").unwrap();
        for (link, target) in [
            ("src/out", "../.."),
            ("src/top", ".."),
            ("src/nowhere", "/no/such"),
            ("src/keys", "../.env"),
            ("src/in", "deep"),
        ] {
            symlink(target, project.join(link)).unwrap();
        }
        let rules: Rules =
            "allow = [{ tool = 'edit', path = 'src/**' }]\ndeny = [{ path = '.env' }]".parse().unwrap();
        let check = |paths: &[&str]| {
            let approval = paths.iter().copied().fold(Approval::new("edit"), Approval::path);
            let case = Case::of_approval(&approval, ["a"].into_iter().collect(), &project);
            Policy::from(rules.clone()).decide(&case, &mut drop).is_allowed()
        };
        for path in [
            "src/a.rs",
            "./src/new/b.rs",
            "src/deep/../a.rs",
            "src/in/a",
            project.join("src/a").to_str().unwrap(),
        ] {
            assert_eq!(check(&[path]), Some(true), "{path}");
        }
        for path in "a.rs src/../a ../src/a /src/a src/out/a src/top/a src/out/../a src/nowhere src/new/../../a ~/src/a SRC/a ".split(' ') {
            assert_eq!(check(&[path]), None, "{path}");
        }
        for path in [".env", "src/.ENV", "src/keys", "src/top/.env", "../.env"] {
            assert_eq!(check(&[path]), Some(false), "{path}");
        }
        assert_eq!(check(&["src/a.rs", "b.rs"]), None);
    }
}
