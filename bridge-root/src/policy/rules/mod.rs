//! Answers that are decided in advance.

use std::str::FromStr;

use globset::{GlobBuilder, GlobMatcher};
use pi_bridge_protocol::Payload;
use pi_bridge_protocol::dialog::{Confirm, Dialog, Prompt};
use regex::Regex;
use serde::Deserialize;
use toml::Spanned;

use crate::{Answer, Request};

/// An ordered list of rules, parsed from TOML. The first that matches decides.
///
/// ```
/// let rules: pi_bridge_root::Rules = r#"
///     [[rule]]
///     type = "ui.confirm"
///     match = 'Run cargo test\?'
///     answer = true
/// "#.parse()?;
/// # Ok::<(), pi_bridge_root::RulesError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Rules(Vec<Rule>);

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

#[derive(Clone, Debug)]
struct Rule {
    content_type: Option<String>,
    agent: Option<GlobMatcher>,
    text: Option<Regex>,
    effect: Effect,
}

#[derive(Clone, Debug)]
enum Effect {
    Answer(Answer),
    /// Kept apart from text, so that `true` never fills in an input.
    Confirm(bool),
    Ask,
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
}

/// Conditions, all optional, and exactly one of `answer` and `action`.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct RuleEntry {
    /// The content type.
    #[serde(rename = "type")]
    content_type: Option<String>,
    /// A glob on the agent path, joined with `/`.
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    agent: Option<Spanned<String>>,
    /// A regex for the whole text: the title, then a newline and any message.
    #[serde(rename = "match")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    text: Option<Spanned<String>>,
    /// Text or an option; true or false for a confirm; or a table, as a raw reply.
    #[cfg_attr(feature = "schema", schemars(with = "Option<Payload>"))]
    answer: Option<Spanned<toml::Value>>,
    action: Option<Action>,
}

/// Dismiss the request, or skip the later rules and ask.
#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
enum Action {
    Dismiss,
    Ask,
}

/// A cause, and the byte offset that it is about.
type Flaw = (usize, String);

impl FromStr for Rules {
    type Err = RulesError;

    fn from_str(source: &str) -> Result<Self, RulesError> {
        let file = toml::from_str::<RulesFile>(source)
            .map_err(|error| (error.span().map_or(0, |span| span.start), error.message().to_owned()));
        let rules = file.and_then(|file| file.rule.into_iter().map(Rule::compile).collect());
        rules.map(Self).map_err(|(offset, cause)| RulesError {
            line: 1 + source.bytes().take(offset).filter(|&byte| byte == b'\n').count(),
            cause,
        })
    }
}

impl Rules {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The deciding rule's number and its reply, or `None` to go on and ask.
    pub(crate) fn reply_to(
        &self,
        request: &Request,
        mut warn: impl FnMut(String),
    ) -> Option<(usize, Payload)> {
        let text = std::cell::LazyCell::new(|| request.text());
        for (number, rule) in (1..).zip(&self.0) {
            let matches = rule.content_type.as_deref().is_none_or(|wanted| wanted == request.content_type())
                && rule.agent.as_ref().is_none_or(|glob| glob.is_match(request.agent_path().to_string()))
                && rule
                    .text
                    .as_ref()
                    .is_none_or(|regex| text.as_deref().is_some_and(|text| regex.is_match(text)));
            let reply = match &rule.effect {
                _ if !matches => continue,
                Effect::Ask => return None,
                Effect::Answer(answer) => answer.reply_to(request).map_err(|error| error.to_string()),
                Effect::Confirm(yes) if request.content_type() == Confirm::CONTENT_TYPE => {
                    Ok(Confirm::reply(*yes))
                }
                Effect::Confirm(_) => Err("true and false answer only a confirm".to_owned()),
            };
            match reply {
                Ok(reply) => return Some((number, reply)),
                Err(cause) => {
                    let (content_type, agent) = (request.content_type(), request.agent_path());
                    warn(format!(
                        "rule {number} is skipped, as its answer doesn't fit {agent}'s {content_type}: {cause}"
                    ));
                }
            }
        }
        None
    }

    /// The JSON Schema of a rules file.
    #[cfg(feature = "schema")]
    pub fn schema() -> schemars::Schema {
        schemars::schema_for!(RulesFile)
    }
}

impl Rule {
    fn compile(entry: Spanned<RuleEntry>) -> Result<Self, Flaw> {
        let start = entry.span().start;
        let RuleEntry { content_type, agent, text, answer, action } = entry.into_inner();
        let effect = match (answer, action) {
            (Some(answer), None) => at(&answer, effect_of)?,
            (None, Some(Action::Dismiss)) => Effect::Answer(Answer::Dismiss),
            (None, Some(Action::Ask)) => Effect::Ask,
            _ => return Err((start, "a rule needs exactly one of `answer` and `action`".into())),
        };
        // Such a rule would never match, and a later one would answer in its place.
        if let Some(typed) = &content_type
            && let Some(known) = built_in_type_like(typed)
            && known != typed
        {
            return Err((start, format!("the type {typed:?} must be written {known:?}")));
        }
        Ok(Self {
            content_type,
            agent: agent.map(|glob| at(&glob, |glob| agent_glob(glob))).transpose()?,
            text: text.map(|regex| at(&regex, |regex| whole_text_regex(regex))).transpose()?,
            effect,
        })
    }
}

fn at<T, U>(value: &Spanned<T>, compile: impl FnOnce(&T) -> Result<U, String>) -> Result<U, Flaw> {
    compile(value.get_ref()).map_err(|cause| (value.span().start, cause))
}

/// The built-in type that `typed` names, give or take letter case, spaces and the `ui.` prefix.
fn built_in_type_like(typed: &str) -> Option<&'static str> {
    let typed = typed.trim().to_ascii_lowercase();
    Dialog::CONTENT_TYPES
        .iter()
        .copied()
        .find(|known| *known == typed || known.strip_prefix("ui.") == Some(&typed))
}

fn effect_of(answer: &toml::Value) -> Result<Effect, String> {
    match answer {
        toml::Value::String(text) => Ok(Effect::Answer(Answer::Text(text.replace("\r\n", "\n")))),
        toml::Value::Boolean(yes) => Ok(Effect::Confirm(*yes)),
        toml::Value::Table(table) => Ok(Effect::Answer(Answer::Reply(Payload::of(table)))),
        other => {
            Err(format!("`answer` takes a string, true, false or a table, not this {}", other.type_str()))
        }
    }
}

fn agent_glob(glob: &str) -> Result<GlobMatcher, String> {
    let glob = GlobBuilder::new(glob).backslash_escape(true).build().map_err(|error| error.to_string())?;
    Ok(glob.compile_matcher())
}

fn whole_text_regex(pattern: &str) -> Result<Regex, String> {
    // A file's line endings must not change what a pattern of several lines matches.
    let pattern = pattern.replace("\r\n", "\n");
    let compile = |pattern: &str| Regex::new(pattern).map_err(|error| error.to_string());
    // Alone first: `a)|(b` compiles once it is wrapped, and would then match half a text.
    compile(&pattern)?;
    compile(&format!(r"\A(?:{pattern})\z"))
}

#[cfg(test)]
mod tests;
