//! What a launcher learns of the requests that its agent made.

use pi_bridge_policy::Stance;
use pi_bridge_protocol::dialog::{Approval, Confirm, Prompt, Select};
use pi_bridge_protocol::text::excerpt;
use pi_bridge_protocol::wire::Message;
use pi_bridge_protocol::{AgentPath, Failure, Outcome, Payload};
use serde::{Deserialize, Serialize};

use crate::Request;
use crate::ending::Ending;

/// What the holders of one [`Grant`](crate::Grant) have asked.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Activity {
    /// How many of their requests wait now.
    pub waiting: usize,
    /// How many got no decision: refused for want of an answerer, timed out, or failed.
    pub unanswered: usize,
    /// How many were answered with a no.
    pub denied: usize,
    /// The first 1,000 requests to end, in that order.
    pub dialogs: Vec<DialogRecord>,
    pub(crate) connections: usize,
}

impl Activity {
    /// How many ended requests are listed. The counts go on past it.
    const MAX_DIALOGS: usize = 1000;

    pub(crate) fn note_end(&mut self, request: &Request, ending: &Ending, had_waited: bool) {
        let outcome = ending.outcome(request);
        self.waiting -= usize::from(had_waited);
        if ending.is_quiet {
            return;
        }
        self.unanswered +=
            usize::from(matches!(outcome, Outcome::Unanswered | Outcome::TimedOut | Outcome::Failed));
        self.denied += usize::from(ending.is_no(request));
        if self.dialogs.len() < Self::MAX_DIALOGS {
            self.dialogs.push(DialogRecord::new(request, ending));
        }
    }
}

/// A request that has ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct DialogRecord {
    /// The asker's agent path, joined with `/`.
    pub agent: String,
    /// The first 200 characters of the asker's label, if it gave one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The content type.
    #[serde(rename = "type")]
    pub content_type: String,
    /// The first 1,000 characters of its title.
    pub title: String,
    /// How it ended.
    pub outcome: Outcome,
    /// The start of its answer in words: `allowed`, `denied: REASON`, an option, or what was typed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decision: Option<String>,
    /// Whether the answer was a no.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub denied: bool,
    /// Who decided, as in the log.
    #[serde(default, rename = "decidedBy", skip_serializing_if = "Option::is_none")]
    pub decided_by: Option<String>,
    /// The name of the rule that decided, or that the answer made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// Where the person answered, as in the log.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answerer: Option<String>,
}

/// What a line of the log has of a record.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Logged {
    version: u32,
    agent_path: AgentPath,
    label: Option<String>,
    content_type: String,
    payload: Payload,
    outcome: Outcome,
    reply: Option<Payload>,
    decided_by: Option<String>,
    rule: Option<String>,
    answerer: Option<String>,
}

impl DialogRecord {
    /// Reads a line of a root's log, if it is one that this version knows.
    pub fn from_log_line(line: &str) -> Option<Self> {
        let logged =
            serde_json::from_str(line).ok().filter(|it: &Logged| it.version == crate::log::VERSION)?;
        let Logged {
            agent_path,
            label,
            content_type,
            payload,
            outcome,
            reply,
            decided_by,
            rule,
            answerer,
            ..
        } = logged;
        let request = Request::new(Message::request(&content_type, payload), crate::now());
        let ending =
            Ending { result: reply.ok_or_else(Failure::cancelled), ..Ending::failed(Failure::cancelled()) };
        let agent = excerpt(&agent_path.to_string(), 200).into();
        Some(Self { agent, label, outcome, decided_by, rule, answerer, ..Self::new(&request, &ending) })
    }

    /// Whether the answer was a yes, as far as the record shows.
    pub fn is_approved(&self) -> bool {
        let Some(decision) =
            self.decision.as_ref().filter(|_| self.outcome == Outcome::Answered && !self.denied)
        else {
            return false;
        };
        match &*self.content_type {
            Approval::CONTENT_TYPE | Confirm::CONTENT_TYPE => true,
            Select::CONTENT_TYPE => Stance::of_words(decision) == Stance::Yes,
            _ => false,
        }
    }

    pub(crate) fn new(request: &Request, ending: &Ending) -> Self {
        let start = |text: String| text.chars().take(1000).collect();
        let words = |reply| request.dialog()?.describe(reply).ok()?;
        Self {
            agent: excerpt(&request.agent_path().to_string(), 200).into(),
            label: request.label().map(|label| excerpt(label, 200).into()),
            content_type: request.content_type().to_owned(),
            title: request.title().map(start).unwrap_or_default(),
            outcome: ending.outcome(request),
            decision: ending.result.as_ref().ok().and_then(words).map(start),
            denied: ending.is_no(request),
            decided_by: ending.by.map(|by| by.to_string()),
            rule: ending.rule.clone(),
            answerer: ending.answerer().map(Into::into),
        }
    }
}
