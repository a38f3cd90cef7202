//! Which watched files a recursive command would come upon.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::globs::fills;
use crate::places::{Entry, Places, Target, slashed};
use crate::rule::WatchedPaths;

/// How many of a folder's own entries are looked at.
const ENTRIES: usize = 20_000;

/// Folders below it are opened, nearest first, to this depth and until so many entries have been seen.
const DEPTH: usize = 3;
const DEEPER_ENTRIES: usize = 5_000;

/// Other people's files, whose samples of keys and settings would stop every search.
const NOT_OPENED: [&str; 4] = [".git", "node_modules", ".venv", "venv"];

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
    /// Looks at what is near the top of `folder`, and at the literal paths of the patterns.
    pub(crate) fn look(&mut self, folder: &Target, watched: &[Arc<WatchedPaths>], places: &Places) {
        let path = &folder.real().full;
        let mut candidates = entries_near(path);
        for start in watched.iter().flat_map(|paths| &paths.literal_starts) {
            let bases = [&places.start, &places.top].into_iter().flatten();
            let inside = bases.map(|base| base.join(start)).filter(|it| it.starts_with(path) && it != path);
            candidates.extend(inside.filter_map(|it| Some((fs::symlink_metadata(&it).ok()?.is_dir(), it))));
        }
        for (is_folder, candidate) in candidates {
            let names = slashed(candidate.strip_prefix(path).unwrap_or(&candidate));
            let target = folder.below(&names, if is_folder { Entry::Folder } else { Entry::File });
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

/// Each with whether it is a folder. Links aren't followed.
fn entries_near(folder: &Path) -> Vec<(bool, PathBuf)> {
    let mut entries = Vec::new();
    let mut waiting = VecDeque::from([(folder.to_owned(), 0)]);
    while entries.len() < DEEPER_ENTRIES
        && let Some((folder, depth)) = waiting.pop_front()
    {
        let is_foreign = |folder: &Path| NOT_OPENED.iter().any(|name| folder.ends_with(name));
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten().take(ENTRIES) {
            let (is_folder, path) = (entry.file_type().is_ok_and(|it| it.is_dir()), entry.path());
            if is_folder && depth < DEPTH && !is_foreign(&folder) && !is_foreign(&path) {
                waiting.push_back((path.clone(), depth + 1));
            }
            entries.push((is_folder, path));
        }
    }
    entries
}

fn may_match(glob: &str, name: &str) -> bool {
    let glob = glob.rsplit('/').next().unwrap_or(glob);
    globset::Glob::new(glob).map_or(true, |glob| glob.compile_matcher().is_match(name))
}

/// By the nearest `.gitignore` that speaks of it, or of a folder on the way to it from the searched one.
fn is_ignored(target: &Target, folder: &Path, places: &Places) -> bool {
    let Some(top) = places.top.as_deref().filter(|top| folder.starts_with(top) && top.join(".git").exists())
    else {
        return false;
    };
    let says = |owner: &Path, path: &Path, is_folder| {
        let file = owner.join(".gitignore");
        let mut builder = GitignoreBuilder::new(owner);
        // Opening a pipe could wait for ever.
        if file.is_file() {
            builder.add(file);
        }
        let patterns = builder.build().unwrap_or_else(|_| Gitignore::empty());
        let matched = patterns.matched(path, is_folder);
        (!matched.is_none()).then(|| matched.is_ignore())
    };
    let full = &target.real().full;
    full.ancestors().take_while(|path| path.starts_with(folder) && *path != folder).any(|path| {
        let is_folder = path != full || target.entry == Entry::Folder;
        let mut owners = path.ancestors().skip(1).take_while(|owner| owner.starts_with(top));
        owners.find_map(|owner| says(owner, path, is_folder)).unwrap_or(false)
    })
}
