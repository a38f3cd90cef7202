//! What a launcher learns of the requests that its agent made.

use pi_bridge_protocol::Outcome;
use pi_bridge_protocol::text::excerpt;
use serde::{Deserialize, Serialize};

use crate::Request;
use crate::ending::Ending;

/// What the holders of one [`Grant`] have asked.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Activity {
    /// How many of their requests wait now.
    pub waiting: usize,
    /// How many got no decision: refused for want of an answerer, timed out, or failed.
    pub unanswered: usize,
    /// The first 1,000 requests to end, in that order.
    pub dialogs: Vec<DialogRecord>,
}

impl Activity {
    /// How many ended requests are listed. The counts go on past it.
    const MAX_DIALOGS: usize = 1000;

    pub(crate) fn note_end(&mut self, request: &Request, ending: &Ending, had_waited: bool) {
        let outcome = ending.outcome(request);
        self.waiting -= usize::from(had_waited);
        self.unanswered +=
            usize::from(matches!(outcome, Outcome::Unanswered | Outcome::TimedOut | Outcome::Failed));
        if self.dialogs.len() < Self::MAX_DIALOGS {
            self.dialogs.push(DialogRecord {
                agent: excerpt(&request.agent_path().to_string(), 200).into(),
                label: request.label().map(|label| excerpt(label, 200).into()),
                content_type: request.content_type().to_owned(),
                title: request.title().unwrap_or_default().chars().take(1000).collect(),
                outcome,
            });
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
}
