//! Which watched files a recursive command would come upon.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::globs::fills;
use crate::places::{Entry, Places, Target, slashed};
use crate::rule::WatchedPaths;

/// How many of a folder's own entries are looked at.
const ENTRIES: usize = 20_000;

/// What a recursive command skips, and what it would then find.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Search {
    pub(crate) skips_hidden: bool,
    pub(crate) skips_ignored: bool,
    /// In order. The last that matches decides.
    pub(crate) filters: Vec<Filter>,
    /// What is known to lie there that some deny or ask is about.
    pub(crate) found: Vec<Target>,
}

/// A glob on a file's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Filter {
    Include(String),
    Exclude(String),
    ExcludeFolder(String),
}

impl Search {
    /// Looks directly in `folder`, and at the literal paths of the patterns.
    pub(crate) fn look(&mut self, folder: &Target, watched: &[Arc<WatchedPaths>], places: &Places) {
        let path = &folder.real().full;
        let entries = fs::read_dir(path).into_iter().flatten().flatten().take(ENTRIES);
        let mut candidates: Vec<_> = entries.map(|entry| entry.path()).collect();
        for start in watched.iter().flat_map(|paths| &paths.literal_starts) {
            let bases = [&places.start, &places.top].into_iter().flatten();
            candidates
                .extend(bases.map(|base| base.join(start)).filter(|it| it.starts_with(path) && it != path));
        }
        for candidate in candidates {
            let Ok(found) = fs::symlink_metadata(&candidate) else { continue };
            let names = slashed(candidate.strip_prefix(path).unwrap_or(&candidate));
            let target = folder.below(&names, if found.is_dir() { Entry::Folder } else { Entry::File });
            if watched.iter().any(|paths| paths.touches(&target))
                && !self.skips(&names, &target, path, places)
            {
                self.found.push(target);
            }
        }
    }

    fn skips(&self, names: &str, target: &Target, folder: &Path, places: &Places) -> bool {
        let is_folder = target.entry == Entry::Folder;
        let (parents, name) = names.rsplit_once('/').unwrap_or(("", names));
        let surely_matches = |glob: &str, name: &str| fills(glob, name, |_| true);
        let is_in = |glob: &str| {
            parents
                .split('/')
                .chain(is_folder.then_some(name))
                .any(|it| !it.is_empty() && surely_matches(glob, it))
        };
        let mut is_chosen = match self.filters.iter().find(|it| !matches!(it, Filter::ExcludeFolder(_))) {
            Some(Filter::Include(_)) if !is_folder => Some(false),
            _ => None,
        };
        for filter in &self.filters {
            match filter {
                Filter::ExcludeFolder(glob) if is_in(glob) => return true,
                Filter::Exclude(glob) if !is_folder && surely_matches(glob, name) => is_chosen = Some(false),
                Filter::Include(glob) if may_match(glob, name) => is_chosen = Some(true),
                _ => {}
            }
        }
        match is_chosen {
            Some(is_chosen) => !is_chosen,
            None if self.skips_hidden && names.split('/').any(|name| name.starts_with('.')) => true,
            None => self.skips_ignored && is_ignored(target, folder, places),
        }
    }
}

fn may_match(glob: &str, name: &str) -> bool {
    let glob = glob.rsplit('/').next().unwrap_or(glob);
    globset::Glob::new(glob).map_or(true, |glob| glob.compile_matcher().is_match(name))
}

/// By the `.gitignore` of the searched folder, or else of the project's top.
fn is_ignored(target: &Target, folder: &Path, places: &Places) -> bool {
    let Some(top) = places.top.as_deref().filter(|top| folder.starts_with(top) && top.join(".git").exists())
    else {
        return false;
    };
    let says = |folder: &Path| {
        let file = folder.join(".gitignore");
        let mut builder = GitignoreBuilder::new(folder);
        // Opening a pipe could wait for ever.
        if file.is_file() {
            builder.add(file);
        }
        let patterns = builder.build().unwrap_or_else(|_| Gitignore::empty());
        let matched = patterns.matched(&target.real().full, target.entry == Entry::Folder);
        (!matched.is_none()).then(|| matched.is_ignore())
    };
    says(folder).or_else(|| says(top)).unwrap_or(false)
}
