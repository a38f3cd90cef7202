use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use pi_bridge_child::Client;
use pi_bridge_core::transport::Listener;
use pi_bridge_core::{Bridge, Token};
use pi_bridge_policy::{LoadError, SavedRules, Sources};
use pi_bridge_protocol::text::excerpt;
use tokio::task::JoinSet;

use crate::ending::Decider;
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
    rules_file: Option<PathBuf>,
    saved_rules: Option<SavedRules>,
    hold: Hold,
    answer_timeout: Option<Duration>,
    parent: Option<Bridge>,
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

    /// Answers by the rules in this file, as it is when each request comes. While it is broken, the
    /// last good rules may refuse, and nothing is allowed unasked.
    pub fn rules_file(self, path: impl Into<PathBuf>) -> Self {
        Self { rules_file: Some(path.into()), ..self }
    }

    /// Allows approvals by the rules that people have saved, and lets them save more.
    pub fn saved_rules(self, saved: SavedRules) -> Self {
        Self { saved_rules: Some(saved), ..self }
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
    pub fn pass_up(self, parent: Bridge) -> Self {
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
        let rule_files = open_rules(self.rules_file, self.saved_rules).await?;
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
        let router = Router { hold: self.hold, handlers, parent: parent_features };
        let server = Server::new(Inbox::new(router, self.answer_timeout), rule_files, log, warn);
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

async fn open_rules(file: Option<PathBuf>, saved: Option<SavedRules>) -> Result<RuleFiles, LoadError> {
    let open =
        move || Ok(RuleFiles::new(Sources::open(file.as_deref(), saved.clone())?, file.is_some(), saved));
    tokio::task::spawn_blocking(open).await.map_err(io::Error::from)?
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
