//! The rules that were on disk at one moment.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::load::Answering;
use crate::rule::{Allow, Restriction, Watched, WatchedPaths};
use crate::{Case, PendingEdit, Remembered, Rules, Stance};

/// The rules that were on disk at one moment.
#[derive(Clone, Debug, Default)]
pub struct Rulebook {
    pub(crate) files: Vec<InForce>,
    /// By name.
    pub(crate) saved: BTreeMap<String, Remembered>,
    /// The rules files that lie outside `~/.pi-bridge`, as they were named and with their links followed.
    pub(crate) paths: Vec<PathBuf>,
}

/// What holds of one rules file.
#[derive(Clone, Debug)]
pub(crate) struct InForce {
    pub(crate) path: Option<PathBuf>,
    pub(crate) is_users: bool,
    /// The accepted one, and then any that aren't yet. What one of them refuses is refused, and only
    /// what the first and the last both allow is allowed.
    pub(crate) versions: Vec<Rules>,
    /// Why it can't be used just now. These are then its last good rules, and nothing is allowed unasked.
    pub(crate) flaw: Option<String>,
    pub(crate) pending: Option<PendingEdit>,
}

/// Which version of each file to go by.
#[derive(Clone, Copy)]
pub(crate) enum Version {
    Accepted,
    Latest,
}

impl InForce {
    pub(crate) fn fixed(rules: Rules) -> Self {
        Self { path: None, is_users: false, versions: vec![rules], flaw: None, pending: None }
    }

    fn rules(&self, version: Version) -> Option<&Rules> {
        match version {
            Version::Accepted => self.versions.first(),
            Version::Latest => self.versions.last(),
        }
    }

    fn answer(&self, case: &Case, may_only_refuse: bool, warn: &mut dyn FnMut(String)) -> Answering {
        let Some((latest, earlier)) = self.versions.split_last() else { return Answering::Nothing };
        let mut answers = vec![latest.answer(case, may_only_refuse, warn)];
        answers.extend(earlier.iter().map(|rules| rules.answer(case, may_only_refuse, &mut drop)));
        let is_silent = |answer: Option<&Answering>| matches!(answer, Some(Answering::Nothing));
        let is_shared = !is_silent(answers.first()) && !is_silent(answers.get(1));
        match strictest(answers) {
            Answering::Reply(_, reply) if !is_shared && Stance::of_reply(&reply) != Stance::No => {
                Answering::Nothing
            }
            answer => answer,
        }
    }
}

impl Rulebook {
    /// Whether it has a rules file.
    pub fn has_file(&self) -> bool {
        !self.files.is_empty()
    }

    /// The edit that waits for a person, if one does.
    pub fn pending(&self) -> Option<&PendingEdit> {
        self.files.iter().find_map(|file| file.pending.as_ref())
    }

    /// False if a file says `history = false`.
    pub fn keeps_history(&self) -> bool {
        self.files
            .iter()
            .all(|file| file.versions.is_empty() || file.versions.iter().any(|rules| rules.keeps_history))
    }

    /// How many allows, denies and asks its files have, if it has any.
    pub fn tables(&self) -> Option<[usize; 3]> {
        self.has_file()
            .then(|| [self.allows(Version::Latest).count(), self.denies().count(), self.asks().count()])
    }

    /// How many saved rules it has.
    pub fn saved_count(&self) -> usize {
        self.saved.len()
    }

    pub(crate) fn is_broken(&self) -> bool {
        self.files.iter().any(|file| file.flaw.is_some())
    }

    pub(crate) fn has_versions(&self) -> bool {
        self.files.iter().any(|file| file.versions.len() > 1)
    }

    /// The same with only what every root of this user has.
    pub(crate) fn shared(&self) -> Self {
        Self { files: self.files.iter().filter(|file| file.is_users).cloned().collect(), ..self.clone() }
    }

    fn every_version(&self) -> impl Iterator<Item = &Rules> {
        self.files.iter().flat_map(|file| file.versions.iter().rev())
    }

    pub(crate) fn denies(&self) -> impl Iterator<Item = &Restriction> {
        self.every_version().flat_map(|rules| &*rules.deny)
    }

    pub(crate) fn asks(&self) -> impl Iterator<Item = &Restriction> {
        self.every_version().flat_map(|rules| &*rules.ask)
    }

    pub(crate) fn allows(&self, version: Version) -> impl Iterator<Item = &Allow> {
        self.files.iter().filter_map(move |file| file.rules(version)).flat_map(|rules| &*rules.allow)
    }

    /// What the `[[rule]]`s of all files say.
    pub(crate) fn answer(
        &self,
        case: &Case,
        may_only_refuse: bool,
        warn: &mut dyn FnMut(String),
    ) -> Answering {
        strictest(self.files.iter().map(|file| file.answer(case, may_only_refuse, warn)).collect())
    }

    pub(crate) fn watched_paths(&self) -> impl Iterator<Item = &Arc<WatchedPaths>> {
        self.denies().chain(self.asks()).filter_map(|rule| match &rule.about.watched {
            Watched::Paths(paths) => Some(paths),
            _ => None,
        })
    }
}

/// A refusal beats asking, and two different answers ask.
fn strictest(answers: Vec<Answering>) -> Answering {
    let mut strictest = Answering::Nothing;
    for answer in answers {
        strictest = match (strictest, answer) {
            (refusal @ Answering::Refusal(..), _) | (_, refusal @ Answering::Refusal(..)) => refusal,
            (doubt @ Answering::Doubt(_), _) | (_, doubt @ Answering::Doubt(_)) => doubt,
            (ask @ Answering::Ask(_), _) | (_, ask @ Answering::Ask(_)) => ask,
            (Answering::Reply(number, one), Answering::Reply(_, other))
                if one.compact() != other.compact() =>
            {
                Answering::Doubt(number)
            }
            (Answering::Nothing, answer) | (answer, _) => answer,
        };
    }
    strictest
}
