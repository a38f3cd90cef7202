//! What a rules file says, in pieces that can be compared with those of another version.

use std::collections::BTreeSet;

use toml::{Table, Value};

use crate::{Rules, Stance};

#[derive(Debug, Default)]
pub(super) struct Outline {
    /// One for each pattern of each table, with the table's other conditions.
    allows: BTreeSet<String>,
    denies: BTreeSet<String>,
    asks: BTreeSet<String>,
    ordered: Vec<(String, Stance)>,
    keeps_history: bool,
}

impl Outline {
    /// `rules` were parsed from `text`.
    pub(super) fn new(text: &str, rules: &Rules) -> Self {
        let file: Table = text.parse().unwrap_or_default();
        let entries = |key| file.get(key).and_then(Value::as_array).into_iter().flatten();
        let pieces = |key| entries(key).filter_map(Value::as_table).flat_map(pieces_of).collect();
        Self {
            allows: pieces("allow"),
            denies: pieces("deny"),
            asks: pieces("ask"),
            ordered: entries("rule").map(ToString::to_string).zip(rules.stances()).collect(),
            keeps_history: rules.keeps_history,
        }
    }

    /// Whether it denies, asks about and refuses all that `older` does.
    pub(super) fn keeps_restrictions_of(&self, older: &Self) -> bool {
        older.denies.is_subset(&self.denies)
            && older.asks.iter().all(|ask| self.asks.contains(ask) || self.denies.contains(ask))
            && older.ordered.iter().all(|rule| rule.1 != Stance::No || self.ordered.contains(rule))
    }

    /// Whether it is certain to let nothing happen that `older` doesn't.
    pub(super) fn is_as_strict_as(&self, older: &Self) -> bool {
        // The first `[[rule]]` that matches speaks, so all that may differ is a new refusal or a yes that has gone.
        let own = self.ordered.iter().filter(|rule| rule.1 != Stance::No || older.ordered.contains(rule));
        let theirs = older.ordered.iter().filter(|rule| rule.1 != Stance::Yes || self.ordered.contains(rule));
        self.keeps_restrictions_of(older)
            && self.allows.is_subset(&older.allows)
            && own.eq(theirs)
            && self.keeps_history >= older.keeps_history
    }
}

fn pieces_of(table: &Table) -> Vec<String> {
    let mut pieces = vec![String::new()];
    for key in ["tool", "command", "path", "url", "within", "agent", "contains", "careful"] {
        let Some(value) = table.get(key) else { continue };
        let values = value.as_array().map_or(std::slice::from_ref(value), |values| values);
        pieces = pieces
            .iter()
            .flat_map(|start| values.iter().map(move |value| format!("{start} {key}={value}")))
            .collect();
    }
    pieces
}
