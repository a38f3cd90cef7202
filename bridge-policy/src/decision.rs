//! What the policy makes of a case, and how that is put into words.

use std::fmt;

use pi_bridge_protocol::dialog::{Block, Verdict};
use pi_bridge_protocol::text::{visible, visible_code};
use pi_bridge_protocol::wire::vetting::Stand;
use pi_bridge_protocol::{Caution, Payload};
use serde::{Deserialize, Serialize};

use crate::{LastingRule, Stance};

/// A dialog marks this many parts, and counts the rest.
const MARKS: usize = 4;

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
    /// Why only a person may allow it, where no rule asks outright.
    pub doubt: Option<String>,
    /// The parts of the call that it is asked for. None is listed if that would be all of it.
    pub marks: Vec<String>,
    /// Why no rule allows it, where none asks or doubts.
    pub why: Option<String>,
    /// More about that, where an allow nearly fits or none could.
    pub hint: Option<String>,
    /// The rules that "always" could add, the narrowest first.
    pub offers: Vec<LastingRule>,
}

/// What the rules say of one effect of a call.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// `run`, `read`, `write`, `fetch` or `unknown`.
    pub effect: &'static str,
    /// The command, the path or the URL; or what isn't known.
    pub subject: String,
    /// `allow`, `deny` or `ask`.
    pub decision: &'static str,
    /// The rule that decided, if one did.
    pub rule: Option<String>,
    /// Why it is asked, where no rule asks outright.
    pub why: Option<String>,
}

impl Settlement {
    pub(crate) fn new(reply: Payload, number: Option<usize>, name: Option<String>) -> Self {
        Self { reply, number, name, is_denied: false }
    }
}

impl Referral {
    /// What a dialog says about why it asks.
    pub fn blocks(&self) -> Vec<Block> {
        let has_marks = !self.marks.is_empty();
        let heading = match (&self.asked_by, &self.doubt) {
            (Some(rule), _) => format!("Asked by the rule \"{rule}\""),
            (None, Some(doubt)) => format!("Asked as {doubt}"),
            (None, None) if self.why.is_none() => return Vec::new(),
            (None, None) => if has_marks { "No rule covers" } else { "No rule covers this" }.to_owned(),
        };
        let more = self
            .marks
            .len()
            .checked_sub(MARKS)
            .filter(|&more| more > 0)
            .map(|more| format!("and {more} more"));
        let hint = self.hint.as_ref().map(|hint| format!("({hint})"));
        let marks =
            self.marks.iter().take(MARKS).map(|mark| Block::Command(visible_code(&format!("▸ {mark}"))));
        let heading = Block::Text(visible(&if has_marks { heading + ":" } else { heading }));
        [heading]
            .into_iter()
            .chain(marks)
            .chain(more.iter().chain(&hint).map(|text| Block::Text(visible(text))))
            .collect()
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

    /// Whether a rule speaks against the request: it refuses it, or wants a person to see it.
    pub fn objects(&self) -> bool {
        match self {
            Self::Settled(settlement) => {
                settlement.is_denied || Stance::of_reply(&settlement.reply) == Stance::No
            }
            Self::Referred(referral) => referral.asked_by.is_some() || referral.doubt.is_some(),
        }
    }

    /// What it is to an asker that only wants an opinion.
    pub fn stand(&self) -> Stand {
        match (self, self.objects()) {
            (Self::Settled(_), true) => Stand::Refuses,
            (Self::Settled(_), false) => Stand::Knows,
            (Self::Referred(_), true) => Stand::Asks,
            (Self::Referred(_), false) => Stand::Open,
        }
    }

    /// For an approval, `allow`, `deny` or `ask`.
    pub fn word(&self) -> &'static str {
        match self.is_allowed() {
            Some(true) => "allow",
            Some(false) => "deny",
            None => "ask",
        }
    }

    /// The name of the rule that decided, if one did.
    pub fn rule(&self) -> Option<String> {
        match self {
            Self::Settled(Settlement { number, name, .. }) => {
                name.clone().or(number.map(|number| format!("rule {number}")))
            }
            Self::Referred(referral) => referral.asked_by.clone(),
        }
    }

    /// The reason that a deny gives, or why it is asked where no rule asks outright.
    pub fn reason(&self) -> Option<String> {
        match self {
            Self::Settled(settlement) => settlement.reply.read::<Verdict>().ok()?.reason,
            Self::Referred(referral) => referral.doubt.clone().or(referral.why.clone()),
        }
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.word(), self.rule(), self.reason()) {
            (word, Some(rule), Some(reason)) => write!(f, "{word} by \"{rule}\": {reason}"),
            (word, Some(rule), None) => write!(f, "{word} by \"{rule}\""),
            (word, None, Some(reason)) => write!(f, "{word} as {reason}"),
            (word, None, None) => f.write_str(word),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<5}  {:<7}  {}", self.decision, self.effect, self.subject)?;
        match (&self.rule, &self.why) {
            (_, Some(why)) => write!(f, "  ({why})"),
            (Some(rule), None) => write!(f, "  (by \"{rule}\")"),
            (None, None) => Ok(()),
        }
    }
}
