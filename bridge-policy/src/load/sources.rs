//! Reads the rules from disk, and again when they change.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::load::Followed;
use crate::load::saved::Loaded;
use crate::rule::{Watched, WatchedPaths};
use crate::{LoadError, Remembered, Rules, SavedRules};

/// The rules that were on disk at one moment.
#[derive(Clone, Debug, Default)]
pub struct Rulebook {
    pub(crate) rules: Rules,
    /// If so, these are the file's last good rules, and nothing is allowed unasked.
    pub(crate) is_broken: bool,
    /// By name.
    pub(crate) saved: BTreeMap<String, Remembered>,
    /// The rules files in use, as they were named and with their links followed.
    pub(crate) files: Vec<PathBuf>,
}

impl Rulebook {
    pub(crate) fn watched_paths(&self) -> impl Iterator<Item = &Arc<WatchedPaths>> {
        self.rules.deny.iter().chain(&*self.rules.ask).filter_map(|rule| match &rule.about.watched {
            Watched::Paths(paths) => Some(paths),
            _ => None,
        })
    }
}

/// Where rules are kept. Its methods block on the disk.
#[derive(Debug)]
pub struct Sources {
    file: Option<Followed>,
    saved: Option<Loaded>,
    book: Arc<Rulebook>,
}

impl Sources {
    /// Reads the rules file. One that is a pipe is read only this once.
    pub fn open(file: Option<&Path>, saved: Option<SavedRules>) -> Result<Self, LoadError> {
        let rules = file.map(Rules::read).transpose()?.unwrap_or_default();
        let names = file.into_iter().flat_map(|file| [std::path::absolute(file), dunce::canonicalize(file)]);
        let files = names.flatten().filter(|file| file.is_file()).collect();
        Ok(Self {
            file: file.and_then(Followed::new),
            saved: saved.map(Loaded::new),
            book: Rulebook { rules, files, ..Rulebook::default() }.into(),
        })
    }

    /// The rules as they are now. While nothing changes it is the same `Arc`, for the price of a `stat` each.
    pub fn load(&mut self, warn: &mut dyn FnMut(String)) -> Arc<Rulebook> {
        if let Some(edited) = self.file.as_mut().and_then(|file| file.reread(&self.book.rules, warn)) {
            let book = Arc::make_mut(&mut self.book);
            book.is_broken = edited.is_err();
            if let Ok(rules) = edited {
                book.rules = rules;
            }
        }
        if let Some(saved) = self.saved.as_mut().and_then(|saved| saved.reread(warn)) {
            Arc::make_mut(&mut self.book).saved = saved;
        }
        Arc::clone(&self.book)
    }
}
