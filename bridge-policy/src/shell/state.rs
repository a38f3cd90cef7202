//! What is known of the shell at one point of a script.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::{ANY_NUMBER, ANY_TEXT};

/// Past this many folders that the shell may be in, its folder counts as unknown.
const FOLDERS: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct State {
    /// Each folder that it may be in. `None` is any.
    pub(super) folders: Vec<Option<PathBuf>>,
    /// What the script has set, as far as each value is known.
    pub(super) values: BTreeMap<String, String>,
    /// Which of those may reach the commands that it runs.
    pub(super) exported: BTreeSet<String>,
    /// Whether the script never gets here. What follows is judged all the same.
    pub(super) is_unreached: bool,
}

/// The shell after a command, by how that ended.
pub(super) struct Ends {
    pub(super) passed: State,
    pub(super) failed: State,
}

impl State {
    /// What is known if the script may have come either way.
    pub(super) fn or(mut self, other: Self) -> Self {
        if self.is_unreached != other.is_unreached {
            return if self.is_unreached { other } else { self };
        }
        for folder in other.folders {
            if !self.folders.contains(&folder) {
                self.folders.push(folder);
            }
        }
        if self.folders.len() > FOLDERS || self.folders.contains(&None) {
            self.folders = vec![None];
        }
        let names: BTreeSet<_> = self.values.keys().chain(other.values.keys()).cloned().collect();
        for name in names {
            let value = match (self.values.get(&name), other.values.get(&name)) {
                (Some(own), Some(theirs)) if own == theirs => continue,
                (Some(own), Some(theirs)) if is_number(own) && is_number(theirs) => ANY_NUMBER,
                _ => ANY_TEXT,
            };
            self.values.insert(name, value.into());
        }
        self.exported.extend(other.exported);
        self
    }

    /// After something that may have set any variable.
    pub(super) fn forget_values(&mut self) {
        self.values.values_mut().for_each(|value| *value = ANY_TEXT.into());
    }

    pub(super) fn unreached(&self) -> Self {
        Self { is_unreached: true, ..self.clone() }
    }
}

impl Ends {
    pub(super) fn either_way(state: State) -> Self {
        Self { passed: state.clone(), failed: state }
    }

    pub(super) fn merged(self) -> State {
        self.passed.or(self.failed)
    }

    pub(super) fn or(self, other: Self) -> Self {
        Self { passed: self.passed.or(other.passed), failed: self.failed.or(other.failed) }
    }
}

pub(super) fn is_number(value: &str) -> bool {
    !value.is_empty() && value.chars().all(|c| c.is_ascii_digit() || c == ANY_NUMBER)
}
