//! The folders that rules count from, and where a path really leads.

use std::path::{Component, Path, PathBuf};
use std::{env, fs, io};

use crate::spelling::{as_opened, from_posix, is_alike, is_off_the_drives, without_device_prefix};

/// Whether the disk may be asked where a path leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disk {
    /// It may, which blocks.
    Read,
    /// It may not, as when it has stalled. No path is then certain, so no rule for a place allows anything.
    Avoid,
}

/// What surrounds one call. Its folders have their links followed.
#[derive(Debug)]
pub(crate) struct Places {
    pub(crate) disk: Disk,
    /// Where the agent began.
    pub(crate) start: Option<PathBuf>,
    /// The same as the agent spells it.
    written_start: Option<PathBuf>,
    /// The top of the start's work tree, or else the start.
    pub(crate) top: Option<PathBuf>,
    /// What all the work trees of one repository share, and what a saved rule names.
    pub(crate) project: Option<PathBuf>,
    pub(crate) home: Option<PathBuf>,
}

/// A path under every name that a tool or the system may give it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Target {
    /// As it is written, and then with its links followed. There is always one.
    pub(crate) readings: Vec<Reading>,
    /// False if some link or folder on the way can't be followed from here.
    pub(crate) is_certain: bool,
    pub(crate) entry: Entry,
    /// The top of the other repository that it lies in, if it does.
    pub(crate) other_repository: Option<PathBuf>,
}

/// What is at a path now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Entry {
    Nothing,
    File,
    Folder,
}

/// One way to read a path. Its texts have `/` between their names, and are empty for the folder itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Reading {
    pub(crate) full: PathBuf,
    pub(crate) from_start: Option<String>,
    /// From the top of the project's work tree that it lies in.
    pub(crate) from_top: Option<String>,
}

impl Places {
    pub(crate) fn new(start: Option<&str>, disk: Disk) -> Self {
        let written_start = start.map(|start| without_device_prefix(start.as_ref()));
        let written_start = written_start.filter(|start| start.is_absolute()).as_deref().map(without_dots);
        let real = |path: &Path| (disk == Disk::Read).then(|| resolve(path)).flatten();
        let home = env::home_dir().map(|home| real(&home).unwrap_or(home));
        let start = written_start.as_deref().and_then(real);
        let repository = start.as_deref().and_then(|start| repository_of(start, home.as_deref()));
        let (top, project) = repository.or_else(|| Some((start.clone()?, start.clone()?))).unzip();
        Self { disk, start, written_start, top, project, home }
    }

    /// The folder that a call runs in unless it names another. It is empty if the asker named none.
    pub(crate) fn first_folder(&self) -> &Path {
        self.start.as_deref().or(self.written_start.as_deref()).unwrap_or(Path::new(""))
    }

    /// The same as a target, with no look at the disk.
    pub(crate) fn first_target(&self) -> Target {
        let readings = vec![self.reading(self.first_folder().into(), None)];
        Target { readings, is_certain: self.start.is_some(), entry: Entry::Folder, other_repository: None }
    }

    /// Whether `folder` is the home folder or holds it, and so is too much to allow as a whole.
    pub(crate) fn holds_home(&self, folder: &Path) -> bool {
        folder.parent().is_none() || self.home.as_ref().is_some_and(|home| home.starts_with(folder))
    }

    /// Whether a rule may cover reading or writing in "the whole project".
    pub(crate) fn has_narrow_project(&self) -> bool {
        self.top.as_deref().is_some_and(|top| !self.holds_home(top))
    }

    /// Whether it lies in such a project.
    pub(crate) fn is_near(&self, target: &Target) -> bool {
        target.is_in_project() && self.has_narrow_project()
    }

    /// Whether a pattern for a command may reach it. In a home folder that leaves out the hidden files.
    pub(crate) fn is_in_reach(&self, target: &Target) -> bool {
        let is_hidden = |path: &String| path.split('/').any(|name| name.starts_with('.'));
        self.is_near(target)
            || (target.is_in_project()
                && self.top == self.home
                && !target.real().from_top.as_ref().is_some_and(is_hidden))
    }

    /// `path` as it is meant in `folder`.
    pub(crate) fn target(&self, folder: Option<&Path>, path: &str) -> Target {
        let joined = folder.unwrap_or(Path::new("")).join(without_device_prefix(path.as_ref()));
        let written = self.rebased(without_dots(&joined));
        // In `/proc`, `self` and its files would be ours, and not the agent's.
        let is_elusive = !joined.is_absolute()
            || written.starts_with("/proc")
            || written.starts_with("/dev/fd")
            || self.is_on_another_share(&written);
        // Some tools take `/c/a` as Git's bash does, and some as Windows does.
        let translated =
            Some(from_posix(path)).filter(|it| it != path).map(|it| without_dots(Path::new(&*it)));
        let opened = as_opened(translated.as_ref().unwrap_or(&written));
        let mut paths = vec![Some(written), Some(opened)];
        let can_look = self.disk == Disk::Read && !is_elusive;
        if can_look {
            paths.push(paths[1].as_deref().and_then(resolve));
            // Some tools take `link/..` as it is written, and some follow the link first.
            if translated.is_none() && joined.components().any(|component| component == Component::ParentDir)
            {
                paths.push(resolve(&joined));
            }
        }
        let is_certain = can_look && paths.iter().all(Option::is_some);
        // Of two that are alike, the later has the disk's own letter case.
        let mut paths: Vec<_> = paths.into_iter().flatten().rev().collect();
        paths.dedup_by(|earlier, later| is_alike(earlier, later));
        paths.reverse();
        let real = &paths[paths.len() - 1];
        let entry = match is_certain.then(|| fs::metadata(real)) {
            Some(Ok(found)) if found.is_dir() => Entry::Folder,
            Some(Ok(_)) => Entry::File,
            _ => Entry::Nothing,
        };
        let is_near = [&self.top, &self.project].into_iter().flatten().any(|top| real.starts_with(top));
        let repository =
            (is_certain && !is_near).then(|| repository_of(real, self.home.as_deref())).flatten();
        let (own_tree, other_repository) = match repository {
            Some((top, project)) if Some(&project) == self.project.as_ref() => (Some(top), None),
            other => (None, other.map(|(top, _)| top)),
        };
        let readings = paths.into_iter().map(|full| self.reading(full, own_tree.as_ref())).collect();
        Target { readings, is_certain, entry, other_repository }
    }

    /// Whether it is on a share or a device, other than one that the agent began in.
    pub(crate) fn is_on_another_share(&self, path: &Path) -> bool {
        is_off_the_drives(path) && path.components().next() != self.first_folder().components().next()
    }

    /// The start may lie behind a link, and an agent spells paths from where it thinks it is.
    fn rebased(&self, path: PathBuf) -> PathBuf {
        match (&self.start, self.written_start.as_ref().map(|written| path.strip_prefix(written))) {
            (Some(start), Some(Ok(rest))) if self.start != self.written_start => {
                start.components().chain(rest.components()).collect()
            }
            _ => path,
        }
    }

    fn reading(&self, full: PathBuf, own_tree: Option<&PathBuf>) -> Reading {
        let from = |base: &Path| full.strip_prefix(base).ok().map(slashed);
        let from_start = if full.is_absolute() {
            from(self.first_folder()).filter(|_| self.written_start.is_some())
        } else {
            Some(slashed(&full))
        };
        let from_top = [self.top.as_ref(), own_tree, self.project.as_ref()]
            .into_iter()
            .flatten()
            .find_map(|top| from(top));
        Reading { full, from_start, from_top }
    }
}

impl Target {
    /// Where it ends, as far as that is known.
    pub(crate) fn real(&self) -> &Reading {
        &self.readings[self.readings.len() - 1]
    }

    pub(crate) fn is_in_project(&self) -> bool {
        self.is_certain && self.readings.iter().all(|reading| reading.from_top.is_some())
    }

    /// Whether it lies among the temporary files. A home folder that is kept there doesn't count.
    pub(crate) fn is_temporary(&self, places: &Places) -> bool {
        let full = &self.real().full;
        // Windows may give it a short name.
        let own = resolve(&env::temp_dir()).filter(|_| cfg!(windows)).unwrap_or_else(env::temp_dir);
        let mut folders = ["/tmp", "/private/tmp", "/var/tmp", "/private/var/folders"]
            .map(Path::new)
            .into_iter()
            .chain([&*own]);
        // Windows keeps them within the home folder.
        let is_own_home = |home: &PathBuf| {
            full.starts_with(home) && !(cfg!(windows) && own.starts_with(home) && own != *home)
        };
        self.is_certain
            && !places.home.as_ref().is_some_and(is_own_home)
            && folders.any(|folder| full.starts_with(folder) && folder.parent().is_some())
    }

    /// What lies at `names` below this folder, with no look at the disk.
    pub(crate) fn below(&self, names: &str, entry: Entry) -> Self {
        let extend = |path: &Option<String>| {
            path.as_ref()
                .map(|path| if path.is_empty() { names.to_owned() } else { format!("{path}/{names}") })
        };
        let below = |Reading { full, from_start, from_top }: &Reading| Reading {
            full: full.join(names),
            from_start: extend(from_start),
            from_top: extend(from_top),
        };
        Self { readings: self.readings.iter().map(below).collect(), entry, ..self.clone() }
    }
}

impl Reading {
    /// As a person would write it.
    pub(crate) fn shown(&self) -> String {
        match self.from_start.as_deref() {
            Some("") => ".".into(),
            Some(inside) => inside.into(),
            None => shown(&self.full),
        }
    }
}

/// The project of an agent that began in `start`. It blocks on the disk.
pub fn project_of(start: &str) -> Option<PathBuf> {
    Places::new(Some(start), Disk::Read).project
}

/// An absolute path, with `~` for the home folder.
pub(crate) fn shown(path: &Path) -> String {
    match env::home_dir().and_then(|home| path.strip_prefix(home).ok()) {
        Some(rest) => format!("~/{}", slashed(rest)),
        None => slashed(path),
    }
}

pub(crate) fn slashed(path: &Path) -> String {
    let text = path.to_string_lossy();
    if cfg!(windows) { text.replace('\\', "/") } else { text.into_owned() }
}

pub(crate) fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if plain.is_absolute() || plain.file_name().is_some() => _ = plain.pop(),
            name => plain.push(name),
        }
    }
    plain
}

/// Follows every link in a path whose end may not exist yet. A link that leads nowhere gives `None`.
pub(crate) fn resolve(path: &Path) -> Option<PathBuf> {
    let is_missing = |path: &Path| {
        fs::symlink_metadata(path).is_err_and(|error| {
            // Windows refuses to look for a name with a wildcard.
            matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
                || (cfg!(windows) && error.kind() == io::ErrorKind::InvalidFilename)
        })
    };
    let existing = path.ancestors().find(|ancestor| !is_missing(ancestor))?;
    let rest = path.strip_prefix(existing).ok()?;
    if rest.components().any(|component| !matches!(component, Component::Normal(_))) {
        return None;
    }
    let real = without_device_prefix(&fs::canonicalize(existing).ok()?);
    Some(real.components().chain(rest.components()).collect())
}

/// The top of the work tree that `path` lies in, and its project.
fn repository_of(path: &Path, home: Option<&Path>) -> Option<(PathBuf, PathBuf)> {
    // A home folder that is kept in Git isn't one project.
    let mut above = path.ancestors().take_while(|&folder| Some(folder) != home);
    let top = above.find(|folder| folder.join(".git").exists())?;
    let pointed = |file: PathBuf, prefix| {
        // Opening a pipe could wait for ever.
        let text = file.is_file().then(|| fs::read_to_string(&file).ok())??;
        dunce::canonicalize(file.parent()?.join(text.trim().strip_prefix(prefix)?)).ok()
    };
    let linked =
        pointed(top.join(".git"), "gitdir: ").map(|own| pointed(own.join("commondir"), "").unwrap_or(own));
    // A batch's checkout names the repository that it stands for.
    let common = linked.or_else(|| pointed(top.join(".git/pi-bridge-source"), ""));
    let project = match common {
        Some(common) if common.ends_with(".git") => common.parent().unwrap_or(top).to_owned(),
        common => common.unwrap_or_else(|| top.to_owned()),
    };
    Some((top.to_owned(), project))
}
