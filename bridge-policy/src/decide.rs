//! Judges a case by every rule in force. Deciding touches neither a file nor a clock.

use std::path::Path;
use std::sync::Arc;

use pi_bridge_protocol::dialog::{Approval, Misfit, Prompt, dismissal};
use pi_bridge_protocol::{AgentPath, Caution, Inquiry, Meta, Payload};

use crate::book::{InForce, Version};
use crate::cover::{self, Part};
use crate::effect::Effect;
use crate::load::Answering;
use crate::memory::Memory;
use crate::rule::{Allow, Likeness, Restriction};
use crate::{Case, Decision, Disk, Finding, Referral, Remembered, Rulebook, Rules, Settlement, offer};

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
        Arc::new(Rulebook { files: vec![InForce::fixed(rules)], ..Rulebook::default() }).into()
    }
}

impl From<Arc<Rulebook>> for Policy {
    fn from(book: Arc<Rulebook>) -> Self {
        Self { book, ..Self::default() }
    }
}

impl Policy {
    /// The rules from disk that it goes by.
    pub fn book(&self) -> &Arc<Rulebook> {
        &self.book
    }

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

    /// Takes in what a person has allowed. A rule that was saved holds ahead of the next reading of the disk.
    pub fn add(&mut self, rules: Vec<Remembered>) {
        for rule in rules {
            if rule.is_saved {
                Arc::make_mut(&mut self.book).saved.insert(rule.allow.name.clone(), rule);
            } else {
                self.memory.allow(rule);
            }
        }
    }

    /// The case of `agent` asking for `approval` in `directory`. It blocks on the disk.
    pub fn examine(&self, approval: &Approval, agent: AgentPath, directory: &Path) -> Case {
        let mut meta = Meta::default();
        meta.set_agent_path(agent);
        meta.cwd = Some(directory.to_string_lossy().into_owned());
        Case::new(
            Inquiry::new(Approval::CONTENT_TYPE, Payload::of(approval), meta).into(),
            Disk::Read,
            &self.book,
        )
    }

    /// `warn` hears of a deny, and of a rule that was skipped for a flaw.
    pub fn decide(&self, case: &Case, warn: &mut dyn FnMut(String)) -> Decision {
        self.decide_with(case, &[], warn)
    }

    /// Whether only this policy's own rules file gives the case its answer, and nothing that the user has
    /// everywhere or has said in person.
    pub fn is_own_answer(&self, case: &Case) -> bool {
        let shared =
            Self { book: self.book.shared().into(), is_stale: self.is_stale, memory: Memory::default() };
        let by_memory: Vec<_> = self.memory.allowances().cloned().collect();
        self.memory.answer_to(&case.inquiry).is_none()
            && matches!(shared.decide_with(case, &by_memory, &mut drop), Decision::Referred(_))
    }

    /// Whether a rules file can't be read just now, so that nothing may be allowed unasked.
    pub fn is_broken(&self) -> bool {
        self.book.is_broken() || self.is_stale
    }

    /// Whether the case would be allowed if these rules were added.
    pub fn would_allow(&self, case: &Case, added: &[Remembered]) -> bool {
        self.decide_with(case, added, &mut drop).is_allowed() == Some(true)
    }

    /// Refuses rules that, with those in force, would not cover the case, or of which one has nothing to do with it.
    pub fn check(&self, case: &Case, added: &[Remembered]) -> Result<(), Misfit> {
        let is_of_use =
            |rule: &Remembered| cover::parts(case, &[&rule.allow]).iter().any(|part| part.allow.is_some());
        let allows = self.allows(case, added, None);
        let parts = cover::parts(case, &allows);
        let open = parts.iter().find(|part| part.allow.is_none());
        match (added.iter().find(|rule| !is_of_use(rule)), open) {
            (None, None) if !added.is_empty() && !parts.is_empty() => Ok(()),
            (useless, open) => {
                let rule = useless.or(added.first()).map(|rule| &*rule.shown).unwrap_or_default();
                let why = open.map(|part| format!(": {}", why_open(part, case, &allows))).unwrap_or_default();
                Err(Misfit::new(format!("the rule {rule} doesn't cover this request{why}")))
            }
        }
    }

    fn decide_with(&self, case: &Case, added: &[Remembered], warn: &mut dyn FnMut(String)) -> Decision {
        let denying = closest(self.book.denies(), |rule| rule.likeness(case));
        if let Some((Likeness::Certain, rule)) = denying {
            return Decision::Settled(denial(rule, case, warn));
        }
        let asking = closest(self.book.asks(), |rule| rule.likeness(case));
        let own_caution = case.inquiry.meta().caution;
        let is_doubted = self.is_broken() || denying.or(asking).is_some() || case.guarded.is_some();
        let caution = own_caution.max(is_doubted.then_some(Caution::Person));
        let ask_by = |number, least| Referral {
            caution: caution.max(Some(least)),
            asked_by: Some(format!("rule {number}")),
            ..Referral::default()
        };
        Decision::Referred(
            match (self.book.answer(case, caution >= Some(Caution::Person), warn), asking, denying.or(asking))
            {
                (Answering::Refusal(number, reply) | Answering::Reply(number, reply), ..) => {
                    return Decision::Settled(Settlement::new(reply, Some(number), None));
                }
                (_, Some((Likeness::Certain, rule)), _) => {
                    let asked_by = rule
                        .reason
                        .as_ref()
                        .map_or_else(|| rule.name.clone(), |reason| format!("{}: {reason}", rule.name));
                    Referral {
                        caution,
                        asked_by: Some(asked_by),
                        marks: marks_of(rule, case),
                        ..Referral::default()
                    }
                }
                (Answering::Ask(number), ..) => ask_by(number, Caution::Fresh),
                (Answering::Doubt(number), ..) => ask_by(number, Caution::Person),
                (Answering::Nothing, _, Some((_, rule))) => Referral {
                    caution,
                    doubt: Some(may_be_about(rule)),
                    marks: marks_of(rule, case),
                    ..Referral::default()
                },
                (Answering::Nothing, _, None) if case.guarded.is_some() && self.book.has_file() => {
                    Referral { caution, doubt: case.guarded.map(Into::into), ..Referral::default() }
                }
                (Answering::Nothing, _, None) => return self.allow_or_ask(case, added, caution),
            },
        )
    }

    /// For a case that no rule denies, asks about or answers.
    fn allow_or_ask(&self, case: &Case, added: &[Remembered], caution: Option<Caution>) -> Decision {
        let allows = self.allows(case, added, caution);
        let parts = cover::parts(case, &allows);
        let open: Vec<_> = parts.iter().filter(|part| part.allow.is_none()).collect();
        if open.is_empty() && !parts.is_empty() {
            let mut names = Vec::new();
            for allow in parts.iter().filter_map(|part| part.allow) {
                names.extend(Some(&*allow.name).filter(|name| !names.contains(name)));
            }
            let number = parts[0].allow.and_then(|allow| allow.number);
            return Decision::Settled(Settlement::new(Approval::allow(), number, Some(names.join(", "))));
        }
        if let Some(reply) = self.memory.answer_to(&case.inquiry).filter(|_| caution.is_none()) {
            return Decision::Settled(Settlement::new(reply.clone(), None, None));
        }
        let Some(first) = open.first() else {
            return Decision::Referred(Referral { caution, ..Referral::default() });
        };
        let obstacle = case
            .guarded
            .or(self.is_broken().then_some("a rules file can't be read just now"))
            .map(String::from);
        Decision::Referred(Referral {
            caution,
            marks: marks(case, open.iter().map(|part| part.inside.unwrap_or(part.effect))),
            why: obstacle.clone().or_else(|| Some(why_open(first, case, &allows))),
            hint: obstacle.or_else(|| open.iter().find_map(|part| cover::hint(part, case, &allows))),
            offers: if caution.is_none() { offer::offers(case, &open) } else { Vec::new() },
            ..Referral::default()
        })
    }

    /// Those that hold for this agent and project, and that `caution` leaves. While an edit isn't accepted,
    /// they are those of whichever version leaves some of the call open.
    fn allows<'a>(
        &'a self,
        case: &Case,
        added: &'a [Remembered],
        caution: Option<Caution>,
    ) -> Vec<&'a Allow> {
        let of = |version| -> Vec<_> {
            let written = self
                .book
                .allows(version)
                .filter(|allow| caution < Some(Caution::Person) && allow.holds_for(case));
            let remembered = added.iter().chain(self.book.saved.values()).chain(self.memory.allowances());
            written
                .chain(
                    remembered
                        .filter(|rule| caution.is_none() && rule.holds_for(case))
                        .map(|rule| &rule.allow),
                )
                .collect()
        };
        let accepted = of(Version::Accepted);
        if self.book.has_versions() && cover::parts(case, &accepted).iter().all(|part| part.allow.is_some()) {
            return of(Version::Latest);
        }
        accepted
    }

    /// What the rules say of each effect of a call.
    pub fn explain(&self, case: &Case) -> Vec<Finding> {
        let allows = self.allows(case, &[], None);
        let finding = |part: &Part<'_>| {
            let likeness = |rule: &Restriction| {
                let own = rule.likeness_of(part.effect, part.run_around(), case);
                own.max(
                    part.inside
                        .filter(|_| !rule.is_about_paths())
                        .map_or(own, |run| rule.likeness_of(run, None, case)),
                )
            };
            let (decision, rule, why) = match (
                closest(self.book.denies(), likeness),
                closest(self.book.asks(), likeness),
                part.allow,
            ) {
                (Some((Likeness::Certain, rule)), ..) => ("deny", Some(&rule.name), None),
                (_, Some((Likeness::Certain, rule)), _) => ("ask", Some(&rule.name), None),
                (Some((_, rule)), ..) | (_, Some((_, rule)), _) => {
                    ("ask", Some(&rule.name), Some(may_be_about(rule)))
                }
                (None, None, Some(allow)) => ("allow", Some(&allow.name), None),
                (None, None, None) => (
                    "ask",
                    None,
                    Some(cover::hint(part, case, &allows).unwrap_or_else(|| "no allow covers it".into())),
                ),
            };
            Finding {
                effect: part.effect.kind(),
                subject: part.effect.subject(),
                decision,
                rule: rule.cloned(),
                why,
            }
        };
        cover::parts(case, &allows).iter().map(finding).collect()
    }
}

/// The first of the rules that a request is most like.
fn closest<'r>(
    rules: impl Iterator<Item = &'r Restriction>,
    likeness: impl Fn(&Restriction) -> Likeness,
) -> Option<(Likeness, &'r Restriction)> {
    let alike = rules.map(|rule| (likeness(rule), rule)).filter(|&(likeness, _)| likeness > Likeness::None);
    alike.min_by_key(|&(likeness, _)| std::cmp::Reverse(likeness))
}

fn denial(
    Restriction { name, number, reason, .. }: &Restriction,
    case: &Case,
    warn: &mut dyn FnMut(String),
) -> Settlement {
    let inquiry = &case.inquiry;
    let title = inquiry.title().unwrap_or_else(|| inquiry.content_type().to_owned());
    warn(format!("the rule \"{name}\" denied {}: {title}", inquiry.asker()));
    let reply = match (inquiry.approval(), reason) {
        (Some(_), Some(reason)) => Approval::deny(reason),
        (Some(_), None) => Approval::deny(&format!("The rule \"{name}\" denies this.")),
        (None, _) => dismissal(inquiry.content_type()),
    };
    Settlement { is_denied: true, ..Settlement::new(reply, *number, Some(name.clone())) }
}

fn may_be_about(rule: &Restriction) -> String {
    format!("it may be what \"{}\" is about", rule.name)
}

fn why_open(part: &Part<'_>, case: &Case, allows: &[&Allow]) -> String {
    match (cover::hint(part, case, allows), part.inside.unwrap_or(part.effect)) {
        (Some(hint), _) => hint,
        (None, run @ Effect::Run(_)) => format!("no allow covers `{}`", run.subject()),
        (None, unknown @ Effect::Unknown(_)) => unknown.subject(),
        (None, other) => format!("no allow covers {}", mark(other)),
    }
}

fn marks_of(rule: &Restriction, case: &Case) -> Vec<String> {
    let alike = case.effects.iter().filter(|effect| rule.likeness_of(effect, None, case) > Likeness::None);
    marks(case, alike)
}

/// These effects in words, unless they are all that the call has.
fn marks<'a>(case: &Case, effects: impl Iterator<Item = &'a Effect>) -> Vec<String> {
    let mut marks = Vec::new();
    let mut says_more = case.effects.len() > 1;
    for effect in effects {
        says_more |= match effect {
            Effect::Read(access) | Effect::Write(access) => access.target.readings.len() > 1,
            Effect::Unknown(_) => case.inquiry.approval().is_some_and(|call| call.command.is_some()),
            Effect::Run(_) | Effect::Fetch(_) => false,
        };
        marks.extend(Some(mark(effect)).filter(|mark| !marks.contains(mark)));
    }
    if says_more { marks } else { Vec::new() }
}

fn mark(effect: &Effect) -> String {
    match effect {
        Effect::Run(_) | Effect::Unknown(_) => effect.subject(),
        Effect::Read(_) => format!("reading {}", effect.subject()),
        Effect::Write(_) => format!("writing {}", effect.subject()),
        Effect::Fetch(_) => format!("fetching {}", effect.subject()),
    }
}
