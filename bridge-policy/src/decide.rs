//! Judges a case by every rule in force. Nothing here touches a file or a clock.

use std::fmt;
use std::sync::Arc;

use pi_bridge_protocol::dialog::{Approval, Verdict};
use pi_bridge_protocol::{Caution, Payload};
use serde::{Deserialize, Serialize};

use crate::case::Part;
use crate::load::Judgement;
use crate::memory::Memory;
use crate::{Allowance, Case, LastingRule, Rulebook, Rules, SavedRule};

/// What the policy makes of a case. It displays as `allow`, `deny` or `ask`, and then the rule and why.
#[derive(Clone, Debug)]
pub enum Decision {
    /// It has its answer, and needs nobody.
    Settled(Settlement),
    /// Somebody must be asked.
    Referred(Referral),
}

/// An answer that nobody was asked for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settlement {
    /// The reply to send.
    pub reply: Payload,
    /// The rule's number in its file. With none, a person once said "always".
    pub number: Option<usize>,
    /// The rule's name, or the names of several that each allowed a part.
    pub name: Option<String>,
    /// Whether a `[[deny]]` gave it, which for a plain dialog looks like any dismissal.
    pub is_denied: bool,
}

/// Why the rules left a request to somebody else, and what that person could add to them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Referral {
    /// What must not answer it in a root above.
    pub caution: Option<Caution>,
    /// The rule that wants it asked, and any reason that it gives.
    pub asked_by: Option<String>,
    /// The rules that "always" could add, the narrowest first.
    pub offers: Vec<LastingRule>,
    /// Why no rule allows it, where none asks.
    why: String,
}

/// The rules in force, and what people have said "always" to.
#[derive(Debug, Default)]
pub struct Policy {
    book: Arc<Rulebook>,
    /// Whether the book may be out of date.
    is_stale: bool,
    memory: Memory,
}

impl From<Rules> for Policy {
    fn from(rules: Rules) -> Self {
        Self { book: Rulebook { rules, ..Rulebook::default() }.into(), ..Self::default() }
    }
}

impl Policy {
    /// Goes by these rules from now on. True if that may settle a request that waits.
    pub fn adopt(&mut self, book: Arc<Rulebook>) -> bool {
        let is_new = self.is_stale || !Arc::ptr_eq(&self.book, &book);
        (self.book, self.is_stale) = (book, false);
        is_new
    }

    /// For when the rules could not be read again. Until others are adopted, they may only refuse.
    pub fn distrust(&mut self) {
        self.is_stale = true;
    }

    /// Gives `reply` to every later request that is identical to this one.
    pub fn remember(&mut self, case: &Case, reply: Payload) {
        self.memory.remember(&case.inquiry, reply);
    }

    /// Allows what `rule` covers in this case's project, for as long as this policy lasts.
    pub fn allow_for_this_run(&mut self, case: &Case, rule: &Allowance) {
        if let (Some(project), Ok(rule)) = (&case.project, rule.compile()) {
            self.memory.allow(project.clone(), rule);
        }
    }

    /// Takes in a rule that has just been saved, ahead of the next reading of the disk.
    pub fn add_saved(&mut self, saved: SavedRule) {
        if let Ok(rule) = saved.rule.compile() {
            Arc::make_mut(&mut self.book).saved.insert(saved.name, (saved.project, rule));
        }
    }

    /// `warn` hears of a deny, and of a rule that was skipped for a flaw.
    pub fn decide(&self, case: &Case, warn: &mut dyn FnMut(String)) -> Decision {
        let own_caution = case.inquiry.meta().caution;
        let caution = own_caution.max((self.book.is_broken || self.is_stale).then_some(Caution::Person));
        let unclear_for = match self.book.rules.judge(case, caution >= Some(Caution::Person), warn) {
            Judgement::Settled(settlement) => return Decision::Settled(settlement),
            Judgement::Ask { name, reason, is_for_person } => {
                return Decision::Referred(Referral {
                    caution: caution.max(Some(if is_for_person { Caution::Person } else { Caution::Fresh })),
                    asked_by: Some(reason.map_or_else(|| name.clone(), |reason| format!("{name}: {reason}"))),
                    ..Referral::default()
                });
            }
            Judgement::Unclear(name) => Some(name),
            Judgement::Open => None,
        };
        if let Some(settlement) = self.allow(case, caution, unclear_for.is_none()) {
            return Decision::Settled(settlement);
        }
        if let Some(reply) = self.memory.answer_to(&case.inquiry).filter(|_| caution.is_none()) {
            return Decision::Settled(Settlement::new(reply.clone(), None, None));
        }
        Decision::Referred(Referral {
            caution: caution.max(unclear_for.is_some().then_some(Caution::Person)),
            asked_by: None,
            offers: if own_caution.is_none() { LastingRule::offers(case) } else { Vec::new() },
            why: self.why_not_allowed(case, &unclear_for.unwrap_or_default()),
        })
    }

    /// An approval's allow, if each of its parts has a table, or a rule that a person made.
    fn allow(&self, case: &Case, caution: Option<Caution>, is_clear: bool) -> Option<Settlement> {
        case.inquiry.approval()?;
        let by_table = |part| {
            let (number, name) = self.book.rules.allowing(case, part)?;
            (is_clear && caution < Some(Caution::Person)).then(|| (Some(number), name.to_owned()))
        };
        let by_person = |part| {
            let saved = self.book.saved.iter().map(|(name, (project, rule))| (project, rule, Some(name)));
            let mut rules =
                saved.chain(self.memory.allowances().map(|(project, rule)| (project, rule, None)));
            let (_, rule, name) = rules.find(|&(project, rule, _)| {
                (is_clear || rule.is_exact())
                    && Some(project) == case.project.as_ref()
                    && rule.covers(case, part)
            })?;
            caution.is_none().then(|| (None, name.cloned().unwrap_or_else(|| rule.allowance.to_string())))
        };
        let allows = case.parts().into_iter().map(|part| by_table(part).or_else(|| by_person(part)));
        let (numbers, mut names): (Vec<_>, Vec<_>) = allows.collect::<Option<_>>()?;
        names.dedup();
        Some(Settlement::new(Approval::allow(), *numbers.first()?, Some(names.join(", "))))
    }

    fn why_not_allowed(&self, case: &Case, unclear_for: &str) -> String {
        match case.parts().into_iter().find(|&part| self.book.rules.allowing(case, part).is_none()) {
            Some(Part::Command(words)) => {
                let words: Vec<_> = words.iter().map(|word| &*word.text).collect();
                format!("no allow covers `{}`", words.join(" "))
            }
            Some(Part::File(_)) => "no allow covers that path, and wherever it leads".into(),
            Some(Part::Whole) if case.script.is_some() => {
                "it is more than plain words for bash or sh, so no pattern can allow it".into()
            }
            Some(Part::Whole) => "no allow covers that tool".into(),
            None => format!("it may be what \"{unclear_for}\" is about"),
        }
    }
}

impl Settlement {
    pub(crate) fn new(reply: Payload, number: Option<usize>, name: Option<String>) -> Self {
        Self { reply, number, name, is_denied: false }
    }
}

impl Decision {
    /// For an approval, whether it may run. `None` means that somebody would be asked.
    pub fn is_allowed(&self) -> Option<bool> {
        match self {
            Self::Settled(settlement) => Some(settlement.reply.read().is_ok_and(|it: Verdict| it.approved)),
            Self::Referred(_) => None,
        }
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Settled(Settlement { reply, number, name, .. }) => {
                let decision = if self.is_allowed() == Some(true) { "allow" } else { "deny" };
                let name = name.clone().or(number.map(|number| format!("rule {number}"))).unwrap_or_default();
                write!(f, "{decision} by \"{name}\"")?;
                match reply.read() {
                    Ok(Verdict { reason: Some(reason), .. }) => write!(f, ": {reason}"),
                    _ => Ok(()),
                }
            }
            Self::Referred(Referral { asked_by: Some(name), .. }) => write!(f, "ask by \"{name}\""),
            Self::Referred(Referral { why, .. }) => write!(f, "ask as {why}"),
        }
    }
}
