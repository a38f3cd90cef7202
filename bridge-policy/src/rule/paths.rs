//! Patterns for paths. One that allows must match for certain; one that denies or asks matches generously.

use std::path::{Path, PathBuf};

use crate::globs::{Globs, Star};
use crate::places::{Entry, Places, Reading, Target, resolve, slashed};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// Stands for whatever a folder may hold. No pattern names it, so only `**` matches it.
const ANYTHING_BELOW: &str = "\u{1}/\u{1}";

/// The patterns of an allow.
#[derive(Clone, Debug, Default)]
pub(crate) struct AllowedPaths {
    all: Anchored,
    /// Those that leave out some of the start.
    partial: Anchored,
    /// Those with no wildcard.
    literal: Anchored,
}

/// The patterns of a deny or an ask. They ignore letter case and cover all that is in a folder. With no
/// `/` they hold at any depth, as in a `.gitignore`.
#[derive(Clone, Debug)]
pub(crate) struct WatchedPaths {
    globs: Anchored,
    /// The most telling name of each, such as `.ssh` of `~/.ssh/**`.
    names: Globs,
    /// The start of each that has no wildcard.
    pub(crate) literal_starts: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
struct Anchored {
    relative: Globs,
    absolute: Globs,
}

/// That of an allow. A disk of macOS may tell letter cases apart, so only on Windows does an allow ignore them.
impl Default for Anchored {
    fn default() -> Self {
        Self { relative: Globs::new(cfg!(windows)), absolute: Globs::new(cfg!(windows)) }
    }
}

impl Anchored {
    fn add(&mut self, pattern: &str) -> Result<(), String> {
        let globs = if is_absolute(pattern) { &mut self.absolute } else { &mut self.relative };
        globs.add(pattern, Star::StopsAtSlashes)
    }

    fn covers(&self, target: &Target) -> bool {
        let matches = |Reading { full, from_start, .. }: &Reading| {
            from_start.as_ref().is_some_and(|path| self.relative.matches(path))
                || self.absolute.matches(&slashed(full))
        };
        target.is_certain && target.readings.iter().all(matches)
    }
}

impl AllowedPaths {
    pub(crate) fn new(patterns: &[impl AsRef<str>]) -> Result<Self, String> {
        let mut paths = Self::default();
        for typed in patterns {
            for pattern in spellings(typed.as_ref(), false)? {
                let pattern = if pattern.ends_with('/') { format!("{pattern}**") } else { pattern };
                paths.all.add(&pattern)?;
                if !pattern.starts_with("**") && !pattern.starts_with("*/") {
                    paths.partial.add(&pattern)?;
                }
                if !pattern.contains(['*', '?']) {
                    paths.literal.add(&pattern)?;
                }
            }
        }
        Ok(paths)
    }

    /// Each of these folders, with all that it holds.
    pub(crate) fn folders(patterns: &[impl AsRef<str>]) -> Result<Self, String> {
        let below = |folder: &str| match folder.trim_end_matches('/') {
            "." | "**" => "**".to_owned(),
            folder => format!("{}/**", folder.trim_end_matches("/**")),
        };
        Self::new(&patterns.iter().map(|folder| below(folder.as_ref())).collect::<Vec<_>>())
    }

    fn usable(&self, places: &Places) -> &Anchored {
        if places.has_narrow_project() { &self.all } else { &self.partial }
    }

    /// Whether it matches however the path is read.
    pub(crate) fn covers(&self, target: &Target, places: &Places) -> bool {
        self.usable(places).covers(target)
            || (target.entry != Entry::File && self.covers_tree(target, places))
    }

    /// Whether it matches all that could lie below the path.
    pub(crate) fn covers_tree(&self, target: &Target, places: &Places) -> bool {
        self.usable(places).covers(&target.below(ANYTHING_BELOW, Entry::File))
    }

    /// Whether the folder is one of [`Self::folders`], or lies in one.
    pub(crate) fn holds(&self, folder: &Target) -> bool {
        self.all.covers(&folder.below(ANYTHING_BELOW, Entry::File))
    }

    /// Whether a pattern spells the path out.
    pub(crate) fn names(&self, target: &Target) -> bool {
        self.literal.covers(target)
    }
}

impl WatchedPaths {
    pub(crate) fn new(patterns: &[impl AsRef<str>]) -> Result<Self, String> {
        let globs = Anchored { relative: Globs::new(true), absolute: Globs::new(true) };
        let mut paths = Self { globs, names: Globs::new(true), literal_starts: Vec::new() };
        for typed in patterns {
            for pattern in spellings(typed.as_ref(), true)? {
                let is_anchored = pattern.trim_end_matches('/').contains('/') || pattern.starts_with('/');
                let pattern = pattern.trim_end_matches('/');
                let depth = if is_anchored { "" } else { "**/" };
                paths.globs.add(&format!("{depth}{pattern}"))?;
                paths.globs.add(&format!("{depth}{pattern}/**"))?;
                paths.literal_starts.push(literal_start(pattern).into());
                let name = pattern.rsplit('/').find(|name| !name.trim_matches('*').is_empty());
                // A `{a/b,c}` has no last name of its own.
                if name.is_none_or(|name| paths.names.add(name, Star::StopsAtSlashes).is_err()) {
                    paths.names.add("*", Star::StopsAtSlashes)?;
                }
            }
        }
        Ok(paths)
    }

    /// Whether it matches some way of reading the path.
    pub(crate) fn touches(&self, target: &Target) -> bool {
        let Anchored { relative, absolute } = &self.globs;
        let matches = |Reading { full, from_start, from_top }: &Reading| {
            let full = slashed(full);
            let inside = [from_start, from_top].into_iter().flatten();
            let outside = Some(&full).filter(|_| from_start.is_none() && from_top.is_none());
            absolute.matches(&full) || inside.chain(outside).any(|path| relative.matches(path))
        };
        target.readings.iter().any(matches)
            || (target.entry == Entry::Folder
                && target.below(ANYTHING_BELOW, Entry::File).readings.iter().any(matches))
    }

    /// Whether a word from a script could be such a path.
    pub(crate) fn could_be(&self, word: &str) -> bool {
        word.split(['/', '\\', ':']).any(|name| {
            self.names.matches(name)
                || (cfg!(windows) && self.names.matches(name.trim_end_matches('.')))
                || (name.ends_with('*') && self.names.matches(name.trim_end_matches('*')))
        })
    }
}

fn is_absolute(pattern: &str) -> bool {
    pattern.starts_with('/') || Path::new(pattern).is_absolute()
}

/// The names that come before the first with a wildcard.
fn literal_start(pattern: &str) -> &str {
    match pattern.find(WILDCARDS) {
        Some(at) => &pattern[..pattern[..at].rfind('/').unwrap_or(0)],
        None => pattern,
    }
}

/// The pattern as typed, and an absolute one with links followed too. For an allow only the links in the
/// home folder's path or in the first name count, such as `/tmp` on macOS, since an agent could make others.
fn spellings(typed: &str, follows_all_links: bool) -> Result<Vec<String>, String> {
    let pattern = typed.trim_start_matches("./");
    if pattern.is_empty() || pattern.split('/').any(|name| name == "..") || pattern.contains('\\') {
        return Err(format!("{typed:?} is no path pattern: use `/` between names, and no `..`"));
    }
    let (anchor, rest) = match (pattern.strip_prefix('~'), std::env::home_dir()) {
        (Some(rest), Some(home)) if rest.is_empty() || rest.starts_with('/') => (home, rest),
        _ if is_absolute(pattern) => {
            let start = literal_start(pattern);
            let first = &start[..start.match_indices('/').nth(1).map_or(start.len(), |(at, _)| at)];
            (PathBuf::from(first), &pattern[first.len()..])
        }
        _ => return Ok(vec![pattern.to_owned()]),
    };
    let mut spellings = vec![globset::escape(&slashed(&anchor)) + rest];
    let mut follow = |start: &Path, rest: &str| {
        spellings.extend(resolve(start).map(|real| globset::escape(&slashed(&real)) + rest));
    };
    follow(&anchor, rest);
    if follows_all_links {
        let (start, rest) = rest.split_at(literal_start(rest).len());
        follow(&anchor.join(start.trim_start_matches('/')), rest);
    }
    spellings.dedup();
    Ok(spellings)
}
