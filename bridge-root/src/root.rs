use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use pi_bridge_core::transport::Listener;
use pi_bridge_core::{Bridge, BridgeEnv, Token};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::ending::Decider;
use crate::hosts::Listing;
use crate::inbox::Interest;
use crate::server::Server;
use crate::server::listener::listen;
use crate::server::tokens::{Holder, Right, Tokens};
use crate::{Activity, Answerer, Builder, Grant, Hold, HostKind, Takes};

/// How long a shutdown waits for the events that were already received to be handled.
const LAST_EVENTS_TIME: Duration = Duration::from_secs(2);

/// How long the root's end waits for a log that has stalled.
const LAST_LINES_TIME: Duration = Duration::from_secs(1);

/// The top of a tree of agents: a socket, and the inbox behind it.
///
/// Dropping it stops everything at once; [`Root::shutdown`] tells the askers why first.
pub struct Root {
    endpoint: PathBuf,
    server: Arc<Server>,
    tokens: Arc<Tokens>,
    unnamed_token: Token,
    answering_token: Token,
    listing: Option<Listing>,
    stop: CancellationToken,
    listener: AbortOnDropHandle<()>,
    workers: JoinSet<()>,
    _timer: AbortOnDropHandle<()>,
}

impl Root {
    /// Starts to describe a root.
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(crate) fn serve(
        listener: Listener,
        server: Arc<Server>,
        workers: JoinSet<()>,
        unnamed_token: Token,
    ) -> Self {
        let (tokens, stop) = (Arc::new(Tokens::default()), CancellationToken::new());
        let endpoint = listener.endpoint().to_owned();
        let listening = listen(listener, Arc::clone(&server), Arc::clone(&tokens), stop.clone());
        let tending = Arc::clone(&server).tend(Bridge::new(&endpoint, unnamed_token.clone()));
        Self {
            endpoint,
            unnamed_token: tokens.add(unnamed_token, Right::Ask(Holder::new("", stop.clone(), None))),
            answering_token: tokens.add(Token::generate(), Right::Answer),
            listing: None,
            listener: AbortOnDropHandle::new(tokio::spawn(listening)),
            _timer: AbortOnDropHandle::new(tokio::spawn(tending)),
            server,
            tokens,
            stop,
            workers,
        }
    }

    /// The socket or pipe.
    pub fn endpoint(&self) -> &Path {
        &self.endpoint
    }

    /// A way in for children that name themselves, on a token that vouches for no name.
    pub fn bridge(&self) -> Bridge {
        Bridge::new(&self.endpoint, self.unnamed_token.clone())
    }

    /// The variables for a child called `name`, on a new token that lasts as long as the root.
    /// That name starts the agent path of all that the child and its descendants ask.
    pub fn child_env(&self, name: &str) -> BridgeEnv {
        self.issue(name, Holder::new(name, self.stop.clone(), None)).env()
    }

    /// Like [`Self::child_env`], for a launcher that will revoke the token or count its requests.
    pub fn grant(&self, name: &str) -> Grant {
        let (sender, activity) = watch::channel(Activity::default());
        let stop = self.stop.child_token();
        let bridge = self.issue(name, Holder::new(name, stop.clone(), Some(sender)));
        Grant { bridge, tokens: Arc::clone(&self.tokens), stop, activity }
    }

    fn issue(&self, name: &str, holder: Arc<Holder>) -> Bridge {
        Bridge::new(&self.endpoint, self.tokens.add(Token::generate(), Right::Ask(holder))).named(name)
    }

    /// An answerer in this process. The log credits its answers to `name`.
    pub fn answerer(&self, name: &'static str, takes: Takes) -> Answerer {
        Answerer::join(&self.server, Interest::Declared(takes), Decider::Answerer(name))
    }

    /// The token that lets another process list and answer requests. Never give it to a child.
    pub fn answering_token(&self) -> &Token {
        &self.answering_token
    }

    /// Changes which requests are held. Those that wait and no longer are, are refused.
    pub fn set_hold(&self, hold: Hold) {
        self.server.with_inbox(|inbox, _| inbox.set_hold(hold));
    }

    /// Lets the user's other terminals find this root through [`Host::all`](crate::Host::all),
    /// until it ends. Returns its id there.
    pub fn publish(&mut self, kind: HostKind) -> io::Result<&str> {
        let id = &self
            .listing
            .insert(Listing::publish(
                &self.endpoint,
                &self.answering_token,
                &self.unnamed_token,
                kind,
                self.server.rule_files.file.clone(),
            )?)
            .id;
        if let Some(log) = &self.server.log {
            _ = log.host.set(id.clone());
        }
        Ok(id)
    }

    /// Answers every waiting request with `shutting_down`, removes the socket, and lets the events
    /// already received reach their handlers. It takes 3 s at most.
    pub async fn shutdown(mut self) {
        self.listing = None;
        self.server.with_inbox(|inbox, _| inbox.shut());
        self.stop.cancel();
        _ = (&mut self.listener).await;
        self.server.close();
        let events = timeout(LAST_EVENTS_TIME, async { while self.workers.join_next().await.is_some() {} });
        // An edit that was made just now must not pass for one that was made while no root ran.
        let last_reading = async {
            if self.server.rule_files.file.is_some() {
                self.server.reload_rules().await;
            }
        };
        _ = tokio::join!(events, self.server.flush_log(LAST_LINES_TIME), last_reading);
        self.workers.shutdown().await;
    }
}

impl Drop for Root {
    fn drop(&mut self) {
        if self.server.is_closed() {
            return;
        }
        self.server.with_inbox(|inbox, _| inbox.shut());
        self.server.close();
        if let Some(log) = &self.server.log {
            log.flush_within(LAST_LINES_TIME);
        }
    }
}

impl fmt::Debug for Root {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Root").field("endpoint", &self.endpoint).finish_non_exhaustive()
    }
}
