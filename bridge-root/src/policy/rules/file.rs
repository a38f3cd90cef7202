use std::fs;
use std::path::PathBuf;

use super::Rules;
use crate::policy::stamp::{Change, Stamp};

/// A rules file that is read again when it changes.
#[derive(Debug)]
pub(in crate::policy) struct Followed {
    path: PathBuf,
    stamp: Stamp,
    /// What it last held, or why it couldn't be read.
    seen: Option<Result<String, String>>,
    pub(in crate::policy) is_broken: bool,
}

impl Followed {
    pub(in crate::policy) fn new(path: PathBuf) -> Self {
        Self { path, stamp: Stamp::default(), seen: None, is_broken: false }
    }

    /// True if `rules` were replaced. A broken file leaves the old ones, which may then only refuse.
    pub(in crate::policy) fn refresh(&mut self, rules: &mut Rules, warn: &mut dyn FnMut(String)) -> bool {
        let change = self.stamp.change(&self.path);
        if change == Change::None {
            return false;
        }
        let text = fs::read_to_string(&self.path).map_err(|error| error.to_string());
        if text.is_err() {
            self.stamp.unsettle();
        }
        if self
            .seen
            .as_ref()
            .is_some_and(|seen| *seen == text || (text.is_err() && change == Change::Possible))
        {
            return false;
        }
        let parsed = match self.seen.insert(text) {
            // Saving empties a file for a moment, and its denies must not lapse meanwhile.
            Ok(text) if text.is_empty() && !rules.is_empty() => {
                Err("it is empty; to have no rules, leave a comment in it".into())
            }
            Ok(text) => text.parse::<Rules>().map_err(|error| error.to_string()),
            Err(error) => Err(error.clone()),
        };
        let (path, was_broken) =
            (self.path.display(), std::mem::replace(&mut self.is_broken, parsed.is_err()));
        match parsed {
            Ok(new) => *rules = new,
            Err(cause) => warn(format!("{path}: {cause}. No rule allows anything until it is mended")),
        }
        if was_broken && !self.is_broken {
            warn(format!("{path} is mended"));
        }
        !self.is_broken
    }
}
