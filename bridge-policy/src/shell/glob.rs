//! Fills in globs from the disk. It may find more than the shell would, and never less.

use std::fs;
use std::path::Path;

use super::walk::Walker;
use super::{Dialect, Word};
use crate::globs::fills;
use crate::places::{Disk, slashed};

/// Past either of these, a glob stands for any words.
const MATCHES: usize = 500;
const ENTRIES: usize = 20_000;

impl Walker<'_> {
    /// Each match keeps the mark of a glob, since the shell may leave it out.
    pub(super) fn fill_globs(&self, words: &[Word], folder: Option<&Path>) -> Vec<Word> {
        let mut filled = Vec::new();
        for word in words {
            if !word.is_glob {
                filled.push(word.clone());
                continue;
            }
            let glob = slashed(Path::new(&*self.native(&word.text)));
            let is_readable = word.is_known()
                && self.places.disk == Disk::Read
                && !self.places.is_on_another_share(glob.as_ref());
            let found = folder
                .filter(|folder| is_readable && folder.is_absolute())
                .and_then(|folder| matches(&glob, folder, self.dialect));
            // An earlier command may have made a file whose name looks like an option.
            let may_hide_option = self.has_changed_disk && word.text.starts_with(['*', '?', '[', '-']);
            match found {
                Some(found) if !may_hide_option => {
                    // With no match the shell leaves the glob, and it stands for files yet to be made too.
                    let own = (found.is_empty() || self.has_changed_disk || word.text.contains(['?', '[']))
                        .then(|| word.clone());
                    filled.extend(found.into_iter().map(|text| Word { text, ..word.clone() }).chain(own));
                }
                _ => filled.push(Word::anything()),
            }
        }
        filled
    }
}

fn matches(glob: &str, folder: &Path, dialect: Dialect) -> Option<Vec<String>> {
    // Other shells, and some settings of bash, take it for any depth.
    if glob.contains("**") {
        return None;
    }
    let mut paths = vec![String::new()];
    let mut entries = 0;
    for name in glob.split_inclusive('/') {
        let (name, slash) = name.strip_suffix('/').map_or((name, ""), |name| (name, "/"));
        let pattern = with_stars_only(name);
        if !pattern.contains('*') {
            for path in &mut paths {
                path.extend([name, slash]);
            }
            continue;
        }
        let mut found = Vec::new();
        for path in &paths {
            let listed = fs::read_dir(folder.join(path))
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.file_name());
            // Older shells list these two as well.
            for entry in listed.chain([".".into(), "..".into()]) {
                entries += 1;
                let entry =
                    entry.into_string().ok().filter(|_| entries <= ENTRIES && found.len() < MATCHES)?;
                let is_match = match dialect {
                    // Nothing is hidden by its dot, and Windows takes `*.*` for every name.
                    Dialect::PowerShell => {
                        let pattern = pattern.to_lowercase().replace(".*", "*");
                        !matches!(&*entry, "." | "..") && fills(&pattern, &entry.to_lowercase(), |_| true)
                    }
                    _ => {
                        (!entry.starts_with('.') || name.starts_with('.'))
                            && fills(&pattern, &entry, |_| true)
                    }
                };
                if is_match {
                    found.push(format!("{path}{entry}{slash}"));
                }
            }
        }
        paths = found;
    }
    paths.retain(|path| fs::symlink_metadata(folder.join(path)).is_ok());
    paths.sort();
    Some(paths)
}

/// A `?`, and all from the first `[` to the last `]`, become `*`.
fn with_stars_only(name: &str) -> String {
    let name = name.replace('?', "*");
    match (name.find('['), name.rfind(']')) {
        (Some(open), Some(close)) if open < close => format!("{}*{}", &name[..open], &name[close + 1..]),
        _ => name,
    }
}
