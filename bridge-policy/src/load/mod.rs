//! Answers that are decided in advance.

mod file;
mod lookalike;
mod ordered;
pub(crate) mod saved;
pub(crate) mod sources;
mod stamp;
mod tables;

use std::cell::LazyCell;
use std::str::FromStr;
use std::sync::Arc;

use globset::{GlobBuilder, GlobMatcher};
use pi_bridge_protocol::dialog::{Approval, dismissal};
use serde::Deserialize;
use toml::Spanned;

pub(super) use self::file::Followed;
pub use self::file::LoadError;
use self::ordered::{Finding, Rule, RuleEntry};
use self::tables::{Allow, Restriction, Table, TableEntry};
use super::case::Part;
use super::shell::Likeness;
use super::{Case, Settlement};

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
#[derive(Clone, Debug, Default)]
pub struct Rules {
    ordered: Arc<[Rule]>,
    allow: Arc<[Allow]>,
    deny: Arc<[Restriction]>,
    ask: Arc<[Restriction]>,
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
        let file = toml::from_str::<RulesFile>(source).map_err(|error| explain(&error, source));
        file.and_then(Self::compile)
            .map_err(|(offset, cause)| RulesError { line: 1 + line_index(source, offset), cause })
    }
}

/// What the rules say of a request, before any allow is looked for.
pub(super) enum Judgement {
    Settled(Settlement),
    /// The rule with this name wants it asked. With `is_for_person`, no rule above may allow it either.
    Ask {
        name: String,
        reason: Option<String>,
        is_for_person: bool,
    },
    /// It may be what the rule with this name denies or asks about.
    Unclear(String),
    Open,
}

impl Rules {
    fn compile(RulesFile { rule, allow, deny, ask }: RulesFile) -> Result<Self, Flaw> {
        fn tables<C: FromStr<Err = String>>(
            entries: Vec<Spanned<TableEntry>>,
            kind: &str,
            number: &dyn Fn(usize) -> usize,
        ) -> Result<Arc<[Table<C>]>, Flaw> {
            let compile = |(place, entry): (_, Spanned<_>)| {
                let number = number(entry.span().start);
                Table::compile(entry, kind, place, number)
            };
            (1..).zip(entries).map(compile).collect()
        }
        let mut starts: Vec<_> =
            [&allow, &deny, &ask].into_iter().flatten().map(|it| it.span().start).collect();
        starts.sort_unstable();
        let ordered: Arc<[_]> = rule.into_iter().map(Rule::compile).collect::<Result<_, _>>()?;
        let number = |start| ordered.len() + starts.partition_point(|&other| other <= start);
        Ok(Self {
            allow: tables(allow, "allow", &number)?,
            deny: tables(deny, "deny", &number)?,
            ask: tables(ask, "ask", &number)?,
            ordered,
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.ordered.is_empty() && self.allow.is_empty() && self.deny.is_empty() && self.ask.is_empty()
    }

    pub(super) fn judge(
        &self,
        case: &Case,
        may_only_refuse: bool,
        warn: &mut dyn FnMut(String),
    ) -> Judgement {
        let inquiry = &case.inquiry;
        let texts = LazyCell::new(|| case.all_texts());
        let denying = closest(&self.deny, |table| table.likeness(case, || &texts));
        let asking = closest(&self.ask, |table| table.likeness(case, || &texts));
        if let Some((Likeness::Certain, Table { name, number, reason, .. })) = denying {
            let title = inquiry.title().unwrap_or_else(|| inquiry.content_type().to_owned());
            warn(format!("the rule \"{name}\" denied {}: {title}", inquiry.asker()));
            let reply = match (inquiry.approval(), reason) {
                (Some(_), Some(reason)) => Approval::deny(reason),
                (Some(_), None) => Approval::deny(&format!("The rule \"{name}\" denies this.")),
                (None, _) => dismissal(inquiry.content_type()),
            };
            let settlement = Settlement::new(reply, Some(*number), Some(name.clone()));
            return Judgement::Settled(Settlement { is_denied: true, ..settlement });
        }
        let may_only_refuse = may_only_refuse || denying.is_some() || asking.is_some();
        let ask = |number, is_for_person| Judgement::Ask {
            name: format!("rule {number}"),
            reason: None,
            is_for_person,
        };
        // They were written for subagents, and not for the Pi that a person sits in.
        let ordered = if inquiry.is_mirrored() { &[] } else { &*self.ordered };
        match (ordered::consult(ordered, case, may_only_refuse, warn), asking) {
            (Finding::Reply(number, reply), _) => {
                Judgement::Settled(Settlement::new(reply, Some(number), None))
            }
            (_, Some((Likeness::Certain, Table { name, reason, .. }))) => {
                Judgement::Ask { name: name.clone(), reason: reason.clone(), is_for_person: true }
            }
            (Finding::Ask(number), _) => ask(number, may_only_refuse),
            (Finding::Doubt(number), _) => ask(number, true),
            (Finding::Nothing, _) => denying
                .or(asking)
                .map_or(Judgement::Open, |(_, table)| Judgement::Unclear(table.name.clone())),
        }
    }

    /// The number and name of the table that allows `part`.
    pub(super) fn allowing(&self, case: &Case, part: Part<'_>) -> Option<(usize, &str)> {
        self.allow.iter().find(|table| table.covers(case, part)).map(|table| (table.number, &*table.name))
    }

    /// The JSON Schema of a rules file.
    #[cfg(feature = "schema")]
    pub fn schema() -> schemars::Schema {
        schemars::schema_for!(RulesFile)
    }
}

/// The first of the tables that a request is most like.
fn closest(
    tables: &[Restriction],
    likeness: impl Fn(&Restriction) -> Likeness,
) -> Option<(Likeness, &Restriction)> {
    let alike = tables
        .iter()
        .map(|table| (likeness(table), table))
        .filter(|&(likeness, _)| likeness > Likeness::None);
    alike.min_by_key(|&(likeness, _)| std::cmp::Reverse(likeness))
}

fn at<T, U>(value: &Spanned<T>, compile: impl FnOnce(&T) -> Result<U, String>) -> Result<U, Flaw> {
    compile(value.get_ref()).map_err(|cause| (value.span().start, cause))
}

fn agent_glob(glob: &str) -> Result<GlobMatcher, String> {
    let glob = GlobBuilder::new(glob).backslash_escape(true).build().map_err(|error| error.to_string())?;
    Ok(glob.compile_matcher())
}

#[cfg(test)]
mod tests;
