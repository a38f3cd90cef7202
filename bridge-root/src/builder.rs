use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use pi_bridge_child::Client;
use pi_bridge_core::transport::Listener;
use pi_bridge_core::{Bridge, Token};
use pi_bridge_policy::{LoadError, SavedRules, Wanted};
use pi_bridge_protocol::Feature;
use pi_bridge_protocol::text::excerpt;
use tokio::task::JoinSet;

use crate::ending::Decider;
use crate::history::{Historian, Note};
use crate::inbox::{Inbox, Interest, Route, Router};
use crate::log::Log;
use crate::server::workers::{self, Dispatch};
use crate::server::{RuleFiles, Server, Warn, relay};
use crate::{Answerer, Handler, Hold, Request, Root, Takes};

/// How many events the handlers may work on at once.
const EVENTS_AT_ONCE: usize = 16;

/// Why a root could not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The rules file can't be read, or has a mistake.
    #[error(transparent)]
    Rules(#[from] LoadError),
    /// The log could not be opened.
    #[error("can't open the log {}", .0.display())]
    Log(PathBuf, #[source] io::Error),
    /// The chosen socket or pipe could not be opened.
    #[error("can't listen at {}", .0.display())]
    Socket(PathBuf, #[source] io::Error),
    /// No private place for a socket or pipe was found.
    #[error("can't open a socket")]
    Listen(#[source] io::Error),
}

/// The options of a [`Root`].
#[derive(Default)]
#[must_use]
pub struct Builder {
    handlers: HashMap<String, Handler>,
    rules: Wanted,
    hold: Hold,
    answer_timeout: Option<Duration>,
    parent: Option<Bridge>,
    passes_up: bool,
    historian: Option<Historian>,
    socket: Option<PathBuf>,
    log: Option<PathBuf>,
    warn: Option<Warn>,
    unnamed_token: Option<Token>,
}

impl Builder {
    /// Gives `content_type` to `handler`, in place of any earlier one.
    pub fn handle(mut self, content_type: impl Into<String>, handler: Handler) -> Self {
        self.handlers.insert(content_type.into(), handler);
        self
    }

    /// Answers by the rules in this file. An edit that tightens them counts at once, and one that loosens
    /// them once a person has accepted it. While the file is broken, its last good rules may refuse, and
    /// nothing is allowed unasked.
    pub fn rules_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.rules.file = Some(path.into());
        self
    }

    /// Goes by the user's own `~/.pi-bridge/rules.toml` too, whenever there is one.
    pub fn users_rules(mut self) -> Self {
        self.rules.users_file = true;
        self
    }

    /// Allows approvals by the rules that people have saved, and lets them save more.
    pub fn saved_rules(mut self, saved: SavedRules) -> Self {
        self.rules.saved = Some(saved);
        self
    }

    /// Hears of each request that this root holds for a person or decides, unless its rules say
    /// `history = false`. It is called on the runtime's thread, and must not block.
    pub fn history(self, note: impl Fn(Note) + Send + Sync + 'static) -> Self {
        Self { historian: Some(Arc::new(note)), ..self }
    }

    /// Keeps requests waiting for an [`Answerer`], rather than refusing them.
    pub fn hold(self, hold: Hold) -> Self {
        Self { hold, ..self }
    }

    /// Times out any request that has waited this long, whatever its asker allows.
    pub fn answer_timeout(self, longest: Duration) -> Self {
        Self { answer_timeout: Some(longest), ..self }
    }

    /// Sends whatever the rules and handlers leave to the root above, behind `parent`'s agent path.
    /// It is [below](Self::below) that root too.
    pub fn pass_up(self, parent: Bridge) -> Self {
        Self { passes_up: true, ..self.below(parent) }
    }

    /// Keeps its questions here, but lets the root above refuse them, ask about them, and log each yes.
    pub fn below(self, parent: Bridge) -> Self {
        Self { parent: Some(parent), ..self }
    }

    /// Listens at `path` rather than at a new private one. Only a dead socket there is replaced.
    pub fn socket(self, path: impl Into<PathBuf>) -> Self {
        Self { socket: Some(path.into()), ..self }
    }

    /// Appends a JSON line to `path` for each request as it ends, before its reply is sent.
    pub fn log(self, path: impl Into<PathBuf>) -> Self {
        Self { log: Some(path.into()), ..self }
    }

    /// Hears of failed handlers, skipped rules and dropped children. Each line is safe to print.
    pub fn on_warning(self, warn: impl Fn(&str) + Send + Sync + 'static) -> Self {
        // Agents' words end up in warnings.
        Self { warn: Some(Arc::new(move |warning| warn(&excerpt(warning, 1000)))), ..self }
    }

    /// Takes over the token of a root that has crashed, so that its children can come back.
    pub fn unnamed_token(self, token: Token) -> Self {
        Self { unnamed_token: Some(token), ..self }
    }

    /// Opens the socket and starts serving, on the current Tokio runtime.
    pub async fn start(self) -> Result<Root, StartError> {
        let warn = self.warn.unwrap_or_else(|| Arc::new(|_| {}));
        let rule_files = open_rules(self.rules).await?;
        let log = match self.log {
            Some(path) => Some(open_log(path, Arc::clone(&warn)).await?),
            None => None,
        };
        let listener = match self.socket {
            Some(path) => Listener::bind_at(&path).await.map_err(|error| StartError::Socket(path, error))?,
            None => Listener::bind_fresh().await.map_err(StartError::Listen)?,
        };
        let handlers = self.handlers.iter().map(|(name, handler)| (name.clone(), handler.route)).collect();
        let parent_features = match &self.parent {
            Some(parent) => Some(Client::new(parent.clone()).features().await.unwrap_or_default()),
            None => None,
        };
        let above = parent_features.filter(|features| features.has(Feature::Vetting));
        let router =
            Router { hold: self.hold, handlers, parent: parent_features.filter(|_| self.passes_up), above };
        let server =
            Server::new(Inbox::new(router, self.answer_timeout), rule_files, log, self.historian, warn);
        server.reload_rules().await;

        let mut workers = JoinSet::new();
        if !self.handlers.is_empty() {
            let join = |interest| Answerer::join(&server, interest, Decider::Handler);
            let handlers = self.handlers;
            // The inbox routes here only the types that have a handler.
            let dispatch: Dispatch =
                Arc::new(move |request: Request| (handlers[request.content_type()].start)(request));
            workers
                .spawn(workers::take_turns(join(Interest::Requests(Route::Serial)), Arc::clone(&dispatch)));
            workers
                .spawn(workers::run_all(join(Interest::Requests(Route::Concurrent)), Arc::clone(&dispatch)));
            workers.spawn(workers::run_events(
                join(Interest::Events(Route::Concurrent)),
                dispatch,
                EVENTS_AT_ONCE,
            ));
        }
        if let Some(parent) = self.parent {
            let join = |interest| Answerer::join(&server, interest, Decider::Parent);
            let dispatch = relay::dispatch(parent, join(Interest::Declared(Takes::Types(Vec::new()))));
            workers.spawn(workers::run_all(join(Interest::Requests(Route::Parent)), Arc::clone(&dispatch)));
            // One at a time keeps notifications in order.
            workers.spawn(workers::run_events(join(Interest::Events(Route::Parent)), dispatch, 1));
        }
        Ok(Root::serve(listener, server, workers, self.unnamed_token.unwrap_or_else(Token::generate)))
    }
}

async fn open_rules(wanted: Wanted) -> Result<RuleFiles, LoadError> {
    tokio::task::spawn_blocking(|| RuleFiles::open(wanted)).await.map_err(io::Error::from)?
}

async fn open_log(path: PathBuf, warn: Warn) -> Result<Log, StartError> {
    let opened = path.clone();
    let log = tokio::task::spawn_blocking(move || Log::open(&opened, move |warning| warn(warning))).await;
    log.unwrap_or_else(|error| Err(error.into())).map_err(|error| StartError::Log(path, error))
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("handlers", &self.handlers)
            .field("hold", &self.hold)
            .finish_non_exhaustive()
    }
}
