//! `[[rule]]`: answers to dialogs by their text. The first that matches decides.

use std::sync::OnceLock;

use globset::{GlobBuilder, GlobMatcher};
use pi_bridge_protocol::dialog::{Approval, Confirm, Dialog, Misfit, Prompt, dismissal, is_dismissal};
use pi_bridge_protocol::{Inquiry, Payload};
use regex::Regex;
use serde::Deserialize;
use toml::Spanned;

use super::{Flaw, at, lookalike};
use crate::{Case, Stance};

#[derive(Clone, Debug)]
pub(super) struct Rule {
    content_type: Option<String>,
    agent: Option<GlobMatcher>,
    text: Option<Regex>,
    /// The same as it was probably meant, if it has a pasted character that only looks like a plain one.
    meant: Option<Regex>,
    /// The same with `.` matching a newline, compiled when it is first needed.
    across_lines: OnceLock<Option<Regex>>,
    effect: Effect,
}

#[derive(Clone, Debug)]
enum Effect {
    Text(String),
    Reply(Payload),
    Dismiss,
    /// Kept apart from text, so that `true` never fills in an input.
    Confirm(bool),
    Ask,
}

/// Conditions, all optional, and exactly one of `answer` and `action`.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct RuleEntry {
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

/// What the rules make of a request. Numbers count from 1.
pub(crate) enum Answering {
    /// A no to a confirm or an approval, or a dismissal.
    Refusal(usize, Payload),
    Reply(usize, Payload),
    Ask(usize),
    /// This rule may have been meant to stop it, so only a person may allow it.
    Doubt(usize),
    Nothing,
}

/// With `may_only_refuse`, a rule that would give any other answer is passed over.
pub(super) fn consult(
    rules: &[Rule],
    case: &Case,
    may_only_refuse: bool,
    warn: &mut dyn FnMut(String),
) -> Answering {
    if rules.is_empty() {
        return Answering::Nothing;
    }
    let Case { inquiry: request, agent, .. } = case;
    let text = std::cell::LazyCell::new(|| request.text());
    let content_type = request.content_type();
    // The rules that missed only by a flaw, each with its cause and the cure.
    let mut flawed: Vec<(usize, &Rule, String)> = Vec::new();
    let (mut found, mut is_held_back) = (None, false);
    for (number, rule) in (1..).zip(rules) {
        if found.is_some() {
            break;
        }
        if rule.content_type.as_deref().is_some_and(|wanted| wanted != content_type)
            || rule.agent.as_ref().is_some_and(|glob| !glob.is_match(agent))
        {
            continue;
        }
        if rule.text.is_some() && !text.as_deref().is_some_and(|text| rule.matches(text)) {
            flawed.extend(rule.near_miss(case, text.as_deref()).map(|flaw| (number, rule, flaw.to_owned())));
            continue;
        }
        match rule.reply_to(request) {
            None => found = Some(Answering::Ask(number)),
            Some(reply)
                if request.is_secret() && !reply.as_ref().is_ok_and(|it| is_dismissal(content_type, it)) => {}
            Some(Ok(reply)) if is_refusal(request, &reply) => found = Some(Answering::Refusal(number, reply)),
            Some(Ok(reply)) if rule.stance() == Stance::No && !may_only_refuse => {
                found = Some(Answering::Reply(number, reply));
            }
            Some(Ok(_))
                if may_only_refuse
                    || (content_type == Approval::CONTENT_TYPE && rule.content_type.is_none()) => {}
            Some(Ok(reply)) if flawed.iter().all(|(_, earlier, _)| rule.is_exception_to(earlier)) => {
                found = Some(Answering::Reply(number, reply));
            }
            Some(Ok(_)) => is_held_back = true,
            Some(Err(_)) if content_type == Approval::CONTENT_TYPE && rule.is_for_other_dialogs() => {}
            Some(Err(flaw)) if rule.stance() == Stance::Yes => {
                warn(format!(
                    "rule {number} is skipped, as its answer doesn't fit {agent}'s {content_type}: {flaw}"
                ));
            }
            Some(Err(flaw)) => {
                let cure = "Give it an answer that fits, or `action = \"dismiss\"`";
                flawed.push((number, rule, format!("its answer doesn't fit: {flaw}. {cure}")));
            }
        }
    }
    // A rule that has a twin for this kind of dialog needs no cure.
    for (number, _, flaw) in
        flawed.iter().filter(|(_, rule, _)| found.is_none() || rule.stance() != Stance::No)
    {
        let effect = if is_held_back { ", and no broader rule may answer in its place" } else { "" };
        warn(format!("rule {number} is skipped for {agent}'s {content_type}{effect}: {flaw}"));
    }
    // A default for some other kind of dialog says nothing against this one.
    let meant =
        flawed.iter().find(|(_, rule, _)| is_held_back || rule.text.is_some() || rule.agent.is_some());
    found.or(meant.map(|&(number, ..)| Answering::Doubt(number))).unwrap_or(Answering::Nothing)
}

impl Rule {
    /// `None` if its action is to ask.
    fn reply_to(&self, request: &Inquiry) -> Option<Result<Payload, Misfit>> {
        Some(match (&self.effect, request.content_type()) {
            (Effect::Ask, _) => return None,
            (Effect::Dismiss, content_type) => Ok(dismissal(content_type)),
            (Effect::Text(text), _) => request.reply_from_text(text),
            (Effect::Reply(reply), _) => request.check_reply(reply).map(|()| reply.clone()),
            (&Effect::Confirm(yes), Confirm::CONTENT_TYPE) => Ok(Confirm::reply(yes)),
            (&Effect::Confirm(yes), Approval::CONTENT_TYPE) => {
                Ok(if yes { Approval::allow() } else { Approval::deny("") })
            }
            (Effect::Confirm(_), _) => Err(Misfit::new("true and false answer only a confirm")),
        })
    }

    pub(super) fn stance(&self) -> Stance {
        match &self.effect {
            Effect::Confirm(true) => Stance::Yes,
            Effect::Confirm(false) | Effect::Ask | Effect::Dismiss => Stance::No,
            Effect::Text(text) => Stance::of_words(text),
            Effect::Reply(reply) => Stance::of_reply(reply),
        }
    }

    /// A refusal also matches what it was meant to, whichever side has a pasted character.
    fn matches(&self, text: &str) -> bool {
        self.text.as_ref().is_some_and(|regex| regex.is_match(text))
            || (self.stance() == Stance::No && self.was_meant_for(text))
    }

    fn was_meant_for(&self, text: &str) -> bool {
        let regex = self.meant.as_ref().or(self.text.as_ref().filter(|_| !text.is_ascii()));
        regex.is_some_and(|regex| regex.is_match(&lookalike::plain(text, "-")))
    }

    fn is_for_other_dialogs(&self) -> bool {
        self.content_type.is_none() && self.text.is_none() && self.stance() != Stance::No
    }

    /// Why a rule that doesn't say yes missed a text that its author would have expected it to match.
    fn near_miss(&self, case: &Case, text: Option<&str>) -> Option<&'static str> {
        let regex = self.meant.as_ref().or(self.text.as_ref()).filter(|_| self.stance() != Stance::Yes)?;
        let Some(text) = text else {
            let flaw =
                "its `match` can't read a title or message that isn't a string. Match on `type` or `agent`";
            return case.has_unreadable_text().then_some(flaw);
        };
        if self.was_meant_for(text) {
            return Some(
                "its `match` misses only by a pasted character that looks like a plain one. Retype it",
            );
        }
        let across_lines =
            || self.across_lines.get_or_init(|| Regex::new(&format!("(?s){regex}")).ok()).as_ref();
        let is_near = text.contains('\n')
            && (text.lines().any(|line| regex.is_match(line.trim()))
                || across_lines().is_some_and(|it| it.is_match(text)));
        is_near.then_some(
            "its `match` must cover the whole text, which has several lines. Write it as `(?s).*WORDS.*`",
        )
    }

    /// Whether this rule holds for no more than `earlier` does, and isn't just its opposite.
    fn is_exception_to(&self, earlier: &Self) -> bool {
        let conditions = |rule: &Self| {
            [
                rule.text.as_ref().map(ToString::to_string),
                rule.agent.as_ref().map(|it| it.glob().to_string()),
                rule.content_type.clone(),
            ]
        };
        let (own, theirs) = (conditions(self), conditions(earlier));
        own.iter().zip(&theirs).all(|(own, theirs)| theirs.is_none() || own == theirs)
            && (own != theirs || earlier.stance() != Stance::No)
    }

    pub(super) fn compile(entry: Spanned<RuleEntry>) -> Result<Self, Flaw> {
        let start = entry.span().start;
        let RuleEntry { content_type, agent, text, answer, action } = entry.into_inner();
        let effect = match (answer, action) {
            (Some(answer), None) => at(&answer, effect_of)?,
            (None, Some(Action::Dismiss)) => Effect::Dismiss,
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
        let pasted = text.as_ref().map(Spanned::get_ref).filter(|regex| lookalike::find(regex).is_some());
        Ok(Self {
            content_type,
            agent: agent.map(|glob| at(&glob, |glob| agent_glob(glob))).transpose()?,
            // A word processor makes one dash of two.
            meant: pasted.and_then(|regex| whole_text_regex(&lookalike::plain(regex, r"\-{1,2}")).ok()),
            text: text.map(|regex| at(&regex, |regex| whole_text_regex(regex))).transpose()?,
            across_lines: OnceLock::new(),
            effect,
        })
    }
}

/// Whether a reply is certain to let nothing happen. An option's words never say so: "No backup" may be a yes.
fn is_refusal(request: &Inquiry, reply: &Payload) -> bool {
    let takes_yes_or_no = matches!(request.content_type(), Confirm::CONTENT_TYPE | Approval::CONTENT_TYPE);
    is_dismissal(request.content_type(), reply) || (takes_yes_or_no && Stance::of_reply(reply) == Stance::No)
}

/// A pasted character in it also matches the plain one.
fn agent_glob(typed: &str) -> Result<GlobMatcher, String> {
    let either = |c: char| match lookalike::plain(c.encode_utf8(&mut [0; 4]), "-") {
        plain if plain.starts_with(c) => plain,
        plain => format!("{{{c},{plain}}}"),
    };
    let build = |glob: &str| GlobBuilder::new(glob).backslash_escape(true).empty_alternates(true).build();
    let glob = build(&typed.chars().map(either).collect::<String>()).or_else(|_| build(typed));
    Ok(glob.map_err(|error| error.to_string())?.compile_matcher())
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
        toml::Value::String(text) => Ok(Effect::Text(text.replace("\r\n", "\n"))),
        toml::Value::Boolean(yes) => Ok(Effect::Confirm(*yes)),
        toml::Value::Table(table) => Ok(Effect::Reply(Payload::of(table))),
        other => {
            Err(format!("`answer` takes a string, true, false or a table, not this {}", other.type_str()))
        }
    }
}

fn whole_text_regex(pattern: &str) -> Result<Regex, String> {
    // A file's line endings must not change what a pattern of several lines matches.
    let pattern = pattern.replace("\r\n", "\n");
    let compile = |pattern: &str| Regex::new(pattern).map_err(|error| error.to_string());
    // Alone first: `a)|(b` compiles once it is wrapped, and would then match half a text.
    compile(&pattern)?;
    compile(&format!(r"\A(?:{pattern})\z"))
}
