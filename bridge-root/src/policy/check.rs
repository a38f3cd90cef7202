//! What a rules file would decide, in words.

use std::fmt;
use std::path::Path;

use pi_bridge_protocol::dialog::{Approval, Prompt};
use pi_bridge_protocol::wire::Message;
use pi_bridge_protocol::{AgentPath, Meta, Payload};

use super::subject::{Part, Subject};
use super::{Policy, Rules};
use crate::ending::Ending;
use crate::request::{Referral, Request, RequestId};

/// What [`Rules::check`] finds. It displays as `allow`, `deny` or `ask`, and then the rule and why.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ruling {
    /// `None` means that somebody would be asked.
    pub is_allowed: Option<bool>,
    why: String,
}

impl fmt::Display for Ruling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decision = self.is_allowed.map_or("ask", |is_allowed| if is_allowed { "allow" } else { "deny" });
        write!(f, "{decision} {}", self.why)
    }
}

impl Rules {
    /// What these rules alone would do if `agent` asked for `approval` in `directory`.
    pub fn check(&self, approval: &Approval, agent: AgentPath, directory: &Path) -> Ruling {
        let (mut message, mut meta) =
            (Message::request(Approval::CONTENT_TYPE, Payload::of(approval)), Meta::default());
        meta.set_agent_path(agent);
        meta.cwd = Some(directory.to_string_lossy().into_owned());
        message.meta = Some(meta.into());
        let request = Request::new(RequestId::default(), message, crate::now());
        let (is_allowed, why) =
            match (Policy { rules: self.clone(), ..Policy::default() }).answer_unasked(&request, &mut drop) {
                Ok(Ending { result, by, rule, .. }) => {
                    let verdict = result.ok().and_then(|reply| approval.read(&reply).ok()?);
                    let reason = verdict
                        .as_ref()
                        .and_then(|it| it.reason.as_ref())
                        .map(|it| format!(": {it}"))
                        .unwrap_or_default();
                    let name = rule.or(by.map(|by| by.to_string())).unwrap_or_default();
                    (Some(verdict.is_some_and(|verdict| verdict.approved)), format!("by \"{name}\"{reason}"))
                }
                Err(Referral { asked_by: Some(name), .. }) => (None, format!("by \"{name}\"")),
                Err(referral) => (None, self.why_not_allowed(&request, approval, referral.unclear_for)),
            };
        Ruling { is_allowed, why }
    }

    fn why_not_allowed(&self, request: &Request, approval: &Approval, unclear_for: Option<String>) -> String {
        let (subject, agent) =
            (Subject::new(approval, request.meta().cwd.as_deref()), request.agent_path().to_string());
        let uncovered =
            subject.parts().into_iter().find(|&part| self.allowing(&agent, &subject, part).is_none());
        match uncovered {
            Some(Part::Command(words)) => {
                format!(
                    "as no allow covers `{}`",
                    words.iter().map(|word| &*word.text).collect::<Vec<_>>().join(" ")
                )
            }
            Some(Part::File(_)) => "as no allow covers that path, and wherever it leads".into(),
            Some(Part::Whole) if subject.script.is_some() => {
                "as it is more than plain words for bash or sh, so no pattern can allow it".into()
            }
            Some(Part::Whole) => "as no allow covers that tool".into(),
            None => format!("as it may be what \"{}\" is about", unclear_for.unwrap_or_default()),
        }
    }
}
