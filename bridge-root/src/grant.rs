//! Tokens, who holds each, and what their holders have asked.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use pi_bridge_core::{Bridge, BridgeEnv, Token};
use pi_bridge_protocol::Outcome;
use pi_bridge_protocol::text::excerpt;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::inbox::Ending;
use crate::{Request, lock};

/// What a token allows. Asking and answering never go together.
#[derive(Clone)]
pub(crate) enum Right {
    Ask(Arc<Holder>),
    Answer,
}

#[derive(Default)]
pub(crate) struct Keyring(Mutex<HashMap<Option<u64>, (Token, Right)>>);

impl Keyring {
    pub(crate) fn add(&self, token: Token, right: Right) -> Token {
        lock(&self.0).insert(token.selector(), (token.clone(), right));
        token
    }

    pub(crate) fn check(&self, offered: &Token) -> Option<Right> {
        let keys = lock(&self.0);
        keys.get(&offered.selector()).filter(|(token, _)| token == offered).map(|(_, right)| right.clone())
    }

    fn revoke(&self, token: &Token) {
        lock(&self.0).remove(&token.selector());
    }
}

/// Whoever holds an asking token, and all its descendants.
pub(crate) struct Holder {
    pub(crate) name: Option<String>,
    /// Ends the token's connections: on revocation, or with the root.
    pub(crate) stop: CancellationToken,
    activity: Option<watch::Sender<Activity>>,
}

impl Holder {
    pub(crate) fn new(
        name: &str,
        stop: CancellationToken,
        activity: Option<watch::Sender<Activity>>,
    ) -> Arc<Self> {
        Arc::new(Self { name: (!name.is_empty()).then(|| name.to_owned()), stop, activity })
    }

    /// Whether a launcher keeps count of its requests.
    pub(crate) fn is_counted(&self) -> bool {
        self.activity.is_some()
    }

    pub(crate) fn note_wait(&self) {
        if let Some(activity) = &self.activity {
            activity.send_modify(|activity| activity.waiting += 1);
        }
    }

    pub(crate) fn note_end(&self, request: &Request, ending: &Ending, had_waited: bool) {
        let Some(activity) = &self.activity else { return };
        let outcome = ending.outcome(request);
        activity.send_modify(|activity| {
            activity.waiting -= usize::from(had_waited);
            activity.unanswered +=
                usize::from(matches!(outcome, Outcome::Unanswered | Outcome::TimedOut | Outcome::Failed));
            if activity.dialogs.len() < Activity::MAX_DIALOGS {
                activity.dialogs.push(DialogRecord {
                    agent: excerpt(&request.agent_path().to_string(), 200),
                    label: request.label().map(|label| excerpt(label, 200)),
                    content_type: request.content_type().to_owned(),
                    title: request.title().unwrap_or_default().chars().take(1000).collect(),
                    outcome,
                });
            }
        });
    }
}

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

/// A named token that lasts as long as this value, and counts what is asked on it.
///
/// Dropping it revokes the token, closes its connections and withdraws their requests.
#[must_use = "dropping a grant revokes its token"]
pub struct Grant {
    pub(crate) bridge: Bridge,
    pub(crate) keyring: Arc<Keyring>,
    pub(crate) stop: CancellationToken,
    pub(crate) activity: watch::Receiver<Activity>,
}

impl Grant {
    /// The variables for the agent's process.
    pub fn env(&self) -> BridgeEnv {
        self.bridge.env()
    }

    /// What has been asked so far.
    pub fn activity(&self) -> Activity {
        self.activity.borrow().clone()
    }

    /// Returns once some request waits, or with `false` once none does. Cancel safe.
    #[doc(hidden)]
    pub async fn until_waiting(&self, is_waiting: bool) {
        let mut activity = self.activity.clone();
        // The keyring keeps the sender for as long as this grant lives.
        _ = activity.wait_for(|activity| (activity.waiting > 0) == is_waiting).await;
    }
}

impl Drop for Grant {
    fn drop(&mut self) {
        if let Some(token) = self.bridge.token() {
            self.keyring.revoke(token);
        }
        self.stop.cancel();
    }
}

impl std::fmt::Debug for Grant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Grant").field("bridge", &self.bridge).finish_non_exhaustive()
    }
}
