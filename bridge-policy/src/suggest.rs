//! Finds the few rules that would have saved the most questions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use pi_bridge_protocol::dialog::Approval;
use toml::Value;

use crate::allowance::Covers;
use crate::{Allowance, Decision, Policy};

/// A rule that would have saved only one question is no pattern of work.
const LEAST_CALLS: usize = 2;

/// Counts the calls that a policy would ask about, by the rules that "always" would offer for each.
#[derive(Debug, Default)]
pub struct Tally {
    /// How many calls needed just this set of tables.
    needs: BTreeMap<BTreeSet<String>, usize>,
    asked: usize,
}

/// A table for a rules file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Suggestion {
    /// Its text, ready to paste.
    pub table: String,
    /// How many more calls need no question with it, given the suggestions before it.
    pub saves: usize,
}

impl Tally {
    /// Notes a call that was made `count` times in `directory`. It blocks on the disk.
    pub fn add(&mut self, policy: &Policy, call: &Approval, directory: &Path, count: usize) {
        let case = policy.examine(call, ["agent"].into_iter().collect(), directory);
        let Decision::Referred(referral) = policy.decide(&case, &mut drop) else { return };
        self.asked += count;
        let tables = referral
            .offers
            .last()
            .and_then(|widest| widest.rules.iter().map(table).collect::<Option<BTreeSet<_>>>());
        if let Some(tables) = tables {
            *self.needs.entry(tables).or_default() += count;
        }
    }

    /// How many of the calls would be asked about.
    pub fn asked(&self) -> usize {
        self.asked
    }

    /// At most `most` tables, the most useful first. Some calls need several, so one may save nothing until the next.
    pub fn suggest(&self, most: usize) -> Vec<Suggestion> {
        let mut open: Vec<_> = self.needs.iter().map(|(tables, &count)| (tables.clone(), count)).collect();
        let mut suggestions = Vec::new();
        while suggestions.len() < most {
            // A call's count is shared among the tables that it still needs.
            let mut worth: BTreeMap<&String, (usize, usize)> = BTreeMap::new();
            for (tables, count) in &open {
                for table in tables {
                    let (share, calls) = worth.entry(table).or_default();
                    (*share, *calls) = (*share + count * 1000 / tables.len(), *calls + count);
                }
            }
            let best = worth
                .into_iter()
                .filter(|(_, (_, calls))| *calls >= LEAST_CALLS)
                .max_by_key(|&(_, worth)| worth);
            let Some(table) = best.map(|(table, _)| table.clone()) else { break };
            let is_settled =
                |(tables, _): &mut (BTreeSet<String>, usize)| tables.remove(&table) && tables.is_empty();
            let saves = open.extract_if(.., is_settled).map(|(_, count)| count).sum();
            suggestions.push(Suggestion { table, saves });
        }
        while suggestions.pop_if(|last| last.saves == 0).is_some() {}
        suggestions
    }
}

/// `None` for an exact rule, which holds in one folder, and so has no form in a file.
fn table(rule: &Allowance) -> Option<String> {
    let line = |key: &str, value: &str| format!("{key} = {}\n", Value::from(value));
    let conditions = match &rule.covers {
        _ if rule.folder.is_some() => return None,
        // In a file, a `*` inside a word would be a wildcard.
        Covers::Command(pattern) if pattern.matches('*').count() > 1 => return None,
        Covers::Command(pattern) | Covers::Pattern(pattern) => {
            let within = rule.within.iter().map(|folder| line("within", &globset::escape(folder)));
            [line("command", pattern)].into_iter().chain(within).chain(["careful = true\n".into()]).collect()
        }
        Covers::Path(_) | Covers::Project | Covers::Temporary => {
            line("tool", &rule.tool) + &line("path", rule.pattern()?)
        }
        Covers::Url(pattern) => line("url", pattern),
        // A table for a tool would cover any command or path that it names too.
        Covers::AnyInput | Covers::Call(_) => return None,
    };
    Some(format!("[[allow]]\n{conditions}"))
}
