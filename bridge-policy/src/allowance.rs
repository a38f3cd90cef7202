//! The rules that a person makes by answering "always".

use std::fmt;

use pi_bridge_protocol::Payload;
use pi_bridge_protocol::dialog::{Approval, Misfit};
use serde::{Deserialize, Serialize};

use crate::case::{Case, Part};
use crate::paths::PathPatterns;
use crate::shell::{AllowPattern, Word, safe_prefix};

/// A rule that a person makes by answering "always". It displays as the choice that they are offered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LastingRule {
    /// What it allows in the request's project.
    pub rule: Allowance,
    /// Whether it outlasts the root, among the saved rules.
    pub is_saved: bool,
}

impl LastingRule {
    pub(crate) fn offers(case: &Case) -> Vec<Self> {
        let rules = Allowance::suggested(case);
        let for_this_run = rules.iter().map(|rule| Self { rule: rule.clone(), is_saved: false });
        let saved = rules.iter().map(|rule| Self { rule: rule.clone(), is_saved: true });
        for_this_run.chain(saved.filter(|_| case.project().is_some())).collect()
    }
}

impl fmt::Display for LastingRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let span = if self.is_saved { "saved for this project" } else { "for this run" };
        match self.rule.covers {
            // The rule would repeat all of the call.
            Covers::Call(_) => write!(f, "Always allow exactly this, {span}"),
            _ => write!(f, "Always allow {}, {span}", self.rule),
        }
    }
}

/// What an "always" allows. It displays as the person is shown it, which is an agent's text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Allowance {
    tool: String,
    covers: Covers,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Covers {
    /// A pattern of words, as in `[[allow]]`.
    Command(String),
    /// A glob, as in `[[allow]]`.
    Path(String),
    /// This call and no other, whatever the agent says it is for.
    Call(Box<Approval>),
    AnyInput,
}

impl Allowance {
    /// The choices for a case, the narrowest first. An approval always has one.
    pub(crate) fn suggested(case: &Case) -> Vec<Self> {
        let Some(approval) = case.inquiry.approval() else { return Vec::new() };
        let candidates = match case.parts()[..] {
            [Part::Command(words)] => {
                let prefix = safe_prefix(words).and_then(|length| Some(spell(&words[..length])? + " *"));
                let exact = spell(words).map_or_else(|| Covers::call(approval), Covers::Command);
                [exact].into_iter().chain(prefix.map(Covers::Command)).collect()
            }
            [Part::File(target)] => target.inside().map_or_else(Vec::new, |path| {
                // A hidden folder, such as `.git`, may hold code that runs by itself.
                let folder = path.rsplit_once('/').filter(|_| !path.starts_with('.') && !path.contains("/."));
                let within = folder.map(|(folder, _)| format!("{}/**", globset::escape(folder)));
                [globset::escape(&path)].into_iter().chain(within).map(Covers::Path).collect()
            }),
            [Part::Whole] if case.script.is_none() => vec![Covers::call(approval), Covers::AnyInput],
            _ => Vec::new(),
        };
        let of = |covers| Self { tool: approval.tool.clone(), covers };
        let fitting: Vec<_> = candidates
            .into_iter()
            .map(of)
            .filter(|it| it.compile().is_ok_and(|it| it.covers_all(case)))
            .collect();
        if fitting.is_empty() { vec![of(Covers::call(approval))] } else { fitting }
    }

    /// A pattern of the person's own: words if `approval` has a command, and otherwise a glob.
    pub fn from_pattern(approval: &Approval, pattern: &str) -> Self {
        let covers = if approval.command.is_some() { Covers::Command } else { Covers::Path };
        Self { tool: approval.tool.clone(), covers: covers(pattern.trim().to_owned()) }
    }

    /// Refuses a rule that would not have allowed this case.
    pub fn check(&self, case: &Case) -> Result<(), Misfit> {
        let covers = self.compile().map_err(Misfit::new)?.covers_all(case);
        covers.then_some(()).ok_or_else(|| Misfit::new(format!("the rule {self} doesn't cover this request")))
    }

    pub(crate) fn compile(&self) -> Result<Compiled, String> {
        let matcher = match &self.covers {
            Covers::Command(pattern) => Matcher::Command(pattern.parse()?),
            Covers::Path(glob) => Matcher::Path(PathPatterns::new(std::slice::from_ref(glob), false)?),
            Covers::Call(_) | Covers::AnyInput => Matcher::Whole,
        };
        Ok(Compiled { allowance: self.clone(), matcher })
    }
}

impl Covers {
    fn call(approval: &Approval) -> Self {
        let mut call = approval.clone();
        (call.description, call.input) = (None, Payload::compact(&call.input));
        Self::Call(call.into())
    }
}

/// Words as a pattern that matches just them. Quoting would change one that expands.
fn spell(words: &[Word]) -> Option<String> {
    shlex::try_join(
        words.iter().map(|word| (!word.expands).then_some(&*word.text)).collect::<Option<Vec<_>>>()?,
    )
    .ok()
}

impl fmt::Display for Allowance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tool = &self.tool;
        match &self.covers {
            Covers::Command(pattern) => write!(f, "`{pattern}`"),
            Covers::Path(glob) => write!(f, "{tool} of `{glob}`"),
            Covers::Call(call) => match &call.command {
                Some(command) => write!(f, "exactly `{command}`"),
                None => write!(f, "exactly this call of {tool}"),
            },
            Covers::AnyInput => write!(f, "any call of {tool}"),
        }
    }
}

#[derive(Clone, Debug)]
enum Matcher {
    Command(AllowPattern),
    Path(PathPatterns),
    Whole,
}

#[derive(Clone, Debug)]
pub(crate) struct Compiled {
    pub(crate) allowance: Allowance,
    matcher: Matcher,
}

impl Compiled {
    pub(crate) fn covers(&self, case: &Case, part: Part<'_>) -> bool {
        let Some(approval) = case.inquiry.approval() else { return false };
        self.allowance.tool.eq_ignore_ascii_case(&approval.tool)
            && match (&self.matcher, part) {
                (Matcher::Command(pattern), Part::Command(words)) => pattern.covers(words),
                (Matcher::Path(patterns), Part::File(target)) => patterns.covers(target),
                (Matcher::Whole, Part::Whole) if self.allowance.covers == Covers::AnyInput => {
                    case.script.is_none()
                }
                (Matcher::Whole, _) => self.allowance.covers == Covers::call(approval),
                _ => false,
            }
    }

    /// Whether it names one thing that the person has seen, and so holds even where a deny is in doubt.
    pub(crate) fn is_exact(&self) -> bool {
        match &self.allowance.covers {
            Covers::Command(pattern) => !pattern.ends_with('*'),
            Covers::Call(_) => true,
            Covers::Path(_) | Covers::AnyInput => false,
        }
    }

    fn covers_all(&self, case: &Case) -> bool {
        case.parts().into_iter().all(|part| self.covers(case, part))
    }
}
