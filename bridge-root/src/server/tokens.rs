//! The tokens that a root takes, and who holds each.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use pi_bridge_core::Token;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::ending::Ending;
use crate::{Activity, Request, lock};

/// What a token allows. Asking and answering never go together.
#[derive(Clone)]
pub(crate) enum Right {
    Ask(Arc<Holder>),
    Answer,
}

#[derive(Default)]
pub(crate) struct Tokens(Mutex<HashMap<Option<u64>, (Token, Right)>>);

impl Tokens {
    pub(crate) fn add(&self, token: Token, right: Right) -> Token {
        lock(&self.0).insert(selector(&token), (token.clone(), right));
        token
    }

    pub(crate) fn check(&self, offered: &Token) -> Option<Right> {
        let keys = lock(&self.0);
        keys.get(&selector(offered)).filter(|(token, _)| token == offered).map(|(_, right)| right.clone())
    }

    pub(crate) fn revoke(&self, token: &Token) {
        lock(&self.0).remove(&selector(token));
    }
}

/// The part of a token that may be looked up in variable time, so that only one token is compared.
fn selector(token: &Token) -> Option<u64> {
    u64::from_str_radix(token.expose().get(..16)?, 16).ok()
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

    pub(crate) fn note_connected(&self) {
        self.note(|activity| activity.connections += 1);
    }

    pub(crate) fn note_disconnected(&self) {
        self.note(|activity| activity.connections -= 1);
    }

    pub(crate) fn note_wait(&self) {
        self.note(|activity| activity.waiting += 1);
    }

    pub(crate) fn note_end(&self, request: &Request, ending: &Ending, had_waited: bool) {
        self.note(|activity| activity.note_end(request, ending, had_waited));
    }

    fn note(&self, change: impl FnOnce(&mut Activity)) {
        if let Some(activity) = &self.activity {
            activity.send_modify(change);
        }
    }
}
