use std::sync::Arc;

use pi_bridge_core::{Bridge, BridgeEnv};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::Activity;
use crate::server::tokens::Tokens;

/// A named token that lasts as long as this value, and counts what is asked on it.
///
/// Dropping it revokes the token, closes its connections and withdraws their requests.
#[must_use = "dropping a grant revokes its token"]
pub struct Grant {
    pub(crate) bridge: Bridge,
    pub(crate) tokens: Arc<Tokens>,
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
    pub async fn until_waiting(&self, is_waiting: bool) {
        let mut activity = self.activity.clone();
        // The token's holder keeps the sender for as long as this grant lives.
        _ = activity.wait_for(|activity| (activity.waiting > 0) == is_waiting).await;
    }

    /// Revokes the token, and waits until the root has read what its holders had sent. After that,
    /// [`Self::activity`] is complete. Cancel safe.
    pub async fn close(&self) {
        self.revoke();
        _ = self.activity.clone().wait_for(|activity| activity.connections == 0).await;
    }

    fn revoke(&self) {
        if let Some(token) = self.bridge.token() {
            self.tokens.revoke(token);
        }
        self.stop.cancel();
    }
}

impl Drop for Grant {
    fn drop(&mut self) {
        self.revoke();
    }
}

impl std::fmt::Debug for Grant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Grant").field("bridge", &self.bridge).finish_non_exhaustive()
    }
}
