//! The format of `apply_patch`, which several agents have.

use std::path::Path;

use pi_bridge_protocol::dialog::Approval;

use crate::diff::{Diff, contents};

/// What a patch says of one file.
struct Section<'a> {
    verb: &'a str,
    path: &'a str,
    moved_to: Option<&'a str>,
    lines: Vec<&'a str>,
}

/// Every line that could be a header counts as one: a path too many can only lead to asking.
fn sections(text: &str) -> Option<Vec<Section<'_>>> {
    let mut sections: Vec<Section<'_>> = Vec::new();
    for line in text.lines() {
        let Some(header) = line.trim().strip_prefix("***").map(str::trim) else {
            sections.last_mut().into_iter().for_each(|section| section.lines.push(line));
            continue;
        };
        match header.split_once(':').map_or((header, ""), |(verb, path)| (verb, path.trim())) {
            ("Begin Patch" | "End Patch" | "End of File", "") => {}
            ("Move to", path) => {
                sections.last_mut().filter(|it| it.moved_to.is_none())?.moved_to = Some(path)
            }
            (verb @ ("Add File" | "Update File" | "Delete File"), path) => {
                sections.push(Section { verb, path, moved_to: None, lines: Vec::new() });
            }
            _ => return None,
        }
    }
    Some(sections).filter(|sections| !sections.is_empty())
}

/// The files that a patch touches, with no look at the disk.
pub(crate) fn files(patch: &str) -> Option<Approval> {
    let sections = sections(patch)?;
    let tool = if sections.iter().all(|it| it.verb == "Add File") { "write" } else { "edit" };
    Some(
        Approval::new(tool)
            .with_paths(sections.iter().flat_map(|it| [it.path].into_iter().chain(it.moved_to))),
    )
}

/// The same with its diff against the files in `folder`. Where that isn't certain, the patch itself is shown.
pub(crate) fn approval(patch: &str, folder: &Path) -> Option<Approval> {
    let has_doubtful_header =
        patch.lines().any(|line| line.trim().starts_with("***") && !line.starts_with('*'));
    let diff =
        sections(patch.trim_end())?.iter().map(|section| section.diff(folder)).collect::<Option<Diff>>();
    Some(
        diff.filter(|_| !has_doubtful_header)
            .unwrap_or_else(|| Diff::verbatim(patch))
            .shown_in(files(patch)?),
    )
}

impl Section<'_> {
    fn diff(&self, folder: &Path) -> Option<Diff> {
        if self.verb != "Update File" {
            let added = self.lines.iter().map(|line| Some(format!("{}\n", line.strip_prefix('+')?)));
            return Some(Diff::of_write(folder, self.path, &added.collect::<Option<String>>()?));
        }
        let before = contents(&folder.join(self.path))?;
        let after = self.apply(&before)?;
        Some(match self.moved_to {
            Some(to) => {
                Diff::from_iter([Diff::of_write(folder, self.path, ""), Diff::of_write(folder, to, &after)])
            }
            None => Diff::between([self.path; 2], &before, &after),
        })
    }

    /// `None` unless each hunk fits exactly one place, since agents differ in how they choose among several.
    fn apply(&self, before: &str) -> Option<String> {
        let mut text: Vec<_> = before.lines().collect();
        for hunk in self.lines.split(|line| line.starts_with("@@")).filter(|hunk| !hunk.is_empty()) {
            let side = |other: char| -> Option<Vec<_>> {
                let own = hunk.iter().filter(|line| !line.starts_with(other));
                own.map(|line| line.strip_prefix([' ', '+', '-']).or(line.is_empty().then_some(""))).collect()
            };
            let (old, new) = (side('+').filter(|old| !old.is_empty())?, side('-')?);
            let mut places = text.windows(old.len()).enumerate().filter(|(_, lines)| *lines == old);
            let (Some((at, _)), None) = (places.next(), places.next()) else { return None };
            text.splice(at..at + old.len(), new);
        }
        Some(text.into_iter().flat_map(|line| [line, "\n"]).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_names_every_file_that_it_touches_however_its_headers_are_spaced() {
        let text = "*** Begin Patch\r\n*** Update File: src/a\r\n*** Move to: ../b\r\n@@\r\n-x\r\n+y\r\n  *** Delete File: c \r\n*** End Patch";
        assert_eq!(files(text).unwrap().paths().collect::<Vec<_>>(), ["src/a", "../b", "c"]);
        assert_eq!(files("*** Begin Patch\n*** Add File: a\n+x\n*** End Patch").unwrap().tool, "write");
        assert_eq!(files("*** Begin Patch\n*** Workdir: /\n*** Add File: a\n+x\n*** End Patch"), None);
    }

    #[test]
    fn its_diff_is_against_the_disk_or_else_the_patch_itself() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("f"), "a\nb\na\n").unwrap();
        for (body, shown) in [
            ("*** Add File: f\n+new", "@@ -1,3 +1 @@\n-a\n-b\n-a\n+new\n"),
            ("*** Delete File: f", "-a\n-b\n-a\n"),
            ("*** Update File: f\n@@\n-b\n+c", " a\n-b\n+c\n a\n"),
            ("*** Update File: f\n@@\n-a\n+c", "-a\n+c\n*** End Patch"),
            ("*** Update File: f\n@@\n b\n *** Add File: g\n+c", "+c\n*** End Patch"),
        ] {
            let patch = format!("*** Begin Patch\n{body}\n*** End Patch");
            let diff = approval(&patch, folder.path()).unwrap().diff.unwrap();
            assert!(diff.ends_with(shown), "{diff}");
        }
    }
}
