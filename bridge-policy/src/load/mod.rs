//! Answers that are decided in advance.

mod followed;
mod ledger;
mod lookalike;
mod ordered;
mod outline;
pub(crate) mod saved;
pub(crate) mod sources;
mod stamp;
mod tables;

use std::str::FromStr;
use std::sync::Arc;

use pi_bridge_protocol::Vetting;
use serde::Deserialize;
use toml::Spanned;

pub use self::ledger::PendingEdit;
pub(crate) use self::ordered::Answering;
use self::ordered::{Rule, RuleEntry};
use self::tables::{Table, TableEntry};
use crate::rule::{Allow, Restriction};
use crate::{Case, Stance};

/// A rules file, parsed from TOML: a policy for approvals, and answers to other dialogs.
///
/// ```
/// let rules: pi_bridge_policy::Rules = r#"
///     [[allow]]
///     command = ["cargo test *", "git status *"]
///
///     [[rule]]
///     type = "ui.confirm"
///     match = 'Run cargo test\?'
///     answer = true
/// "#.parse()?;
/// # Ok::<(), pi_bridge_policy::RulesError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Rules {
    pub(crate) keeps_history: bool,
    ordered: Arc<[Rule]>,
    pub(crate) allow: Arc<[Allow]>,
    pub(crate) deny: Arc<[Restriction]>,
    pub(crate) ask: Arc<[Restriction]>,
}

/// Why a rules file can't be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// It can't be read. The error names it.
    #[error(transparent)]
    Unreadable(#[from] std::io::Error),
    /// The file with this name has a mistake.
    #[error("{0}: {1}")]
    Invalid(String, RulesError),
}

/// What is wrong with a rules file.
#[derive(Clone, Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
#[non_exhaustive]
pub struct RulesError {
    /// The line, counted from 1.
    pub line: usize,
    /// What is wrong there.
    pub cause: String,
}

/// A pi-bridge rules file.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct RulesFile {
    /// With `false`, decisions aren't recorded in `~/.pi-bridge/history.db`.
    history: Option<bool>,
    /// The rules, in order. The first that matches decides.
    #[serde(default)]
    #[cfg_attr(feature = "schema", schemars(with = "Vec<RuleEntry>"))]
    #[cfg_attr(feature = "schema", schemars(skip_serializing_if = "Vec::is_empty"))]
    rule: Vec<Spanned<RuleEntry>>,
    /// What needs no asking, unless a `deny` or an `ask` covers it.
    #[serde(default)]
    #[cfg_attr(
        feature = "schema",
        schemars(with = "Vec<TableEntry>", skip_serializing_if = "Vec::is_empty")
    )]
    allow: Vec<Spanned<TableEntry>>,
    /// What is refused, whatever else covers it.
    #[serde(default)]
    #[cfg_attr(
        feature = "schema",
        schemars(with = "Vec<TableEntry>", skip_serializing_if = "Vec::is_empty")
    )]
    deny: Vec<Spanned<TableEntry>>,
    /// What only a person may allow.
    #[serde(default)]
    #[cfg_attr(
        feature = "schema",
        schemars(with = "Vec<TableEntry>", skip_serializing_if = "Vec::is_empty")
    )]
    ask: Vec<Spanned<TableEntry>>,
}

/// A cause, and the byte offset that it is about.
type Flaw = (usize, String);

fn line_index(source: &str, offset: usize) -> usize {
    source.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// TOML's complaint, and any character in its line that only looks like a plain one.
fn explain(error: &toml::de::Error, source: &str) -> Flaw {
    let offset = error.span().map_or(0, |span| span.start);
    let cause = error.message().replace("expected a sequence", "expected double brackets, as in [[allow]]");
    let line = source.trim_start_matches('\u{feff}').lines().nth(line_index(source, offset));
    match line.and_then(lookalike::find) {
        Some(character) => (offset, format!("{cause}; the line has {character}")),
        None => (offset, cause),
    }
}

impl FromStr for Rules {
    type Err = RulesError;

    fn from_str(source: &str) -> Result<Self, RulesError> {
        Self::parse(source, "")
    }
}

impl Default for Rules {
    fn default() -> Self {
        Self { keeps_history: true, ordered: [].into(), allow: [].into(), deny: [].into(), ask: [].into() }
    }
}

impl Rules {
    /// `suffix` follows the name of each table that has none of its own.
    fn parse(source: &str, suffix: &str) -> Result<Self, RulesError> {
        let file = toml::from_str::<RulesFile>(source).map_err(|error| explain(&error, source));
        file.and_then(|file| Self::compile(file, suffix))
            .map_err(|(offset, cause)| RulesError { line: 1 + line_index(source, offset), cause })
    }

    fn compile(RulesFile { history, rule, allow, deny, ask }: RulesFile, suffix: &str) -> Result<Self, Flaw> {
        let mut starts: Vec<_> =
            [&allow, &deny, &ask].into_iter().flatten().map(|it| it.span().start).collect();
        starts.sort_unstable();
        let ordered: Arc<[_]> = rule.into_iter().map(Rule::compile).collect::<Result<_, _>>()?;
        let number = |start| ordered.len() + starts.partition_point(|&other| other <= start);
        let tables = |entries: Vec<Spanned<TableEntry>>, kind: &str| -> Vec<_> {
            let table = |(place, entry): (usize, Spanned<_>)| Table {
                name: format!("{kind} {place}{suffix}"),
                number: number(entry.span().start),
                entry,
            };
            (1..).zip(entries).map(table).collect()
        };
        Ok(Self {
            allow: tables(allow, "allow").into_iter().map(Table::into_allow).collect::<Result<_, _>>()?,
            deny: tables(deny, "deny").into_iter().map(Table::into_restriction).collect::<Result<_, _>>()?,
            ask: tables(ask, "ask").into_iter().map(Table::into_restriction).collect::<Result<_, _>>()?,
            ordered,
            keeps_history: history.unwrap_or(true),
        })
    }

    fn stances(&self) -> impl Iterator<Item = Stance> {
        self.ordered.iter().map(Rule::stance)
    }

    /// What its `[[rule]]`s say. With `may_only_refuse`, one that would give any other answer is passed over.
    pub(crate) fn answer(
        &self,
        case: &Case,
        may_only_refuse: bool,
        warn: &mut dyn FnMut(String),
    ) -> Answering {
        // They were written for subagents, and not for the Pi that a person sits in.
        // Nor were they written for the calls that an agent makes without asking.
        let is_unasked =
            case.inquiry.approval().is_some() && case.inquiry.meta().vetting == Some(Vetting::Unasked);
        let ordered = if case.inquiry.is_mirrored() || is_unasked { &[] } else { &*self.ordered };
        ordered::consult(ordered, case, may_only_refuse, warn)
    }

    /// The JSON Schema of a rules file.
    #[cfg(feature = "schema")]
    pub fn schema() -> schemars::Schema {
        schemars::schema_for!(RulesFile)
    }
}

fn at<T, U>(value: &Spanned<T>, compile: impl FnOnce(&T) -> Result<U, String>) -> Result<U, Flaw> {
    compile(value.get_ref()).map_err(|cause| (value.span().start, cause))
}

#[cfg(test)]
mod tests;
