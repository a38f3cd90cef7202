use std::io;
use std::path::{Path, PathBuf};

use pi_bridge_core::files;

use super::{Rules, RulesError};
use crate::load::stamp::{Change, Stamp};

/// Why a rules file can't be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// It can't be read. The error names it.
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    /// The file with this name has a mistake.
    #[error("{0}: {1}")]
    Invalid(String, RulesError),
}

impl Rules {
    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Self, LoadError> {
        files::read_text(path)?.parse().map_err(|error| LoadError::Invalid(files::name(path), error))
    }
}

/// A rules file that is read again when it changes.
#[derive(Debug)]
pub(crate) struct Followed {
    path: PathBuf,
    stamp: Stamp,
    /// What it last held, or why it couldn't be read.
    seen: Option<Result<String, String>>,
    is_broken: bool,
}

impl Followed {
    /// `None` for a pipe, which can be read only once.
    pub(crate) fn new(path: &Path) -> Option<Self> {
        (path.is_file() && !files::is_stdin(path)).then(|| Self {
            path: path.into(),
            stamp: Stamp::default(),
            seen: None,
            is_broken: false,
        })
    }

    /// What has taken the place of `rules`, if anything has. An error means that the file is broken.
    pub(crate) fn reread(
        &mut self,
        rules: &Rules,
        warn: &mut dyn FnMut(String),
    ) -> Option<Result<Rules, String>> {
        let change = self.stamp.change(&self.path);
        if change == Change::None {
            return None;
        }
        let text = std::fs::read_to_string(&self.path).map_err(|error| error.to_string());
        if text.is_err() {
            self.stamp.unsettle();
        }
        if self
            .seen
            .as_ref()
            .is_some_and(|seen| *seen == text || (text.is_err() && change == Change::Possible))
        {
            return None;
        }
        let parsed = match self.seen.insert(text) {
            // Saving empties a file for a moment, and its denies must not lapse meanwhile.
            Ok(text) if text.is_empty() && !rules.is_empty() => {
                Err("it is empty; to have no rules, leave a comment in it".into())
            }
            Ok(text) => text.parse::<Rules>().map_err(|error| error.to_string()),
            Err(error) => Err(error.clone()),
        };
        let path = self.path.display();
        match &parsed {
            Ok(_) if self.is_broken => warn(format!("{path} is mended")),
            Ok(_) => {}
            Err(cause) => warn(format!("{path}: {cause}. No rule allows anything until it is mended")),
        }
        self.is_broken = parsed.is_err();
        Some(parsed)
    }
}
