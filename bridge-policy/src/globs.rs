//! Globs that cost nothing until they are used. A hook loads every rule, and needs few of them.

use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobSet};

/// Any of several globs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Globs {
    literals: Vec<String>,
    patterns: Vec<Glob>,
    set: OnceLock<GlobSet>,
    ignores_case: bool,
}

/// Whether `*` matches a `/`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Star {
    CrossesSlashes,
    StopsAtSlashes,
}

impl Globs {
    pub(crate) fn new(ignores_case: bool) -> Self {
        Self { ignores_case, ..Self::default() }
    }

    pub(crate) fn add(&mut self, glob: &str, star: Star) -> Result<(), String> {
        let glob = if self.ignores_case { glob.to_lowercase() } else { glob.to_owned() };
        if glob.contains(['*', '?', '[', '{', '\\']) {
            let mut builder = GlobBuilder::new(&glob);
            builder.literal_separator(star == Star::StopsAtSlashes).backslash_escape(true);
            self.patterns.push(builder.build().map_err(|error| error.to_string())?);
        } else {
            self.literals.push(glob);
        }
        Ok(())
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        if self.ignores_case && text.chars().any(char::is_uppercase) {
            self.matches_as_it_is(&text.to_lowercase())
        } else {
            self.matches_as_it_is(text)
        }
    }

    fn matches_as_it_is(&self, text: &str) -> bool {
        let set = || self.set.get_or_init(|| GlobSet::new(&self.patterns).unwrap_or_default());
        self.literals.iter().any(|literal| literal == text)
            || (!self.patterns.is_empty() && set().is_match(text))
    }
}

/// Whether `text` is `pattern` with each `*` replaced by some text that `may_fill` accepts.
pub(crate) fn fills(pattern: &str, text: &str, may_fill: impl Fn(&str) -> bool) -> bool {
    let mut parts = pattern.split('*');
    let Some(mut rest) = text.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    for part in parts {
        match rest.split_once(part) {
            Some((filling, after)) if may_fill(filling) => rest = after,
            _ => return false,
        }
    }
    rest.strip_suffix(last).is_some_and(may_fill)
}
