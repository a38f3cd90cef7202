//! The `--notify-command` of `attach` and `web`, which speaks for all the user's hosts and agents.

use std::sync::Arc;

use pi_bridge_agents::roster::Ending;
use pi_bridge_root::{Payload, Update};
use serde::Serialize;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use super::feed::News;
use super::told::Told;
use crate::agents::Row;
use crate::console::Console;
use crate::root::{PROGRAMS_AT_ONCE, Pending, Program, notify};

#[derive(clap::Args)]
pub(crate) struct NotifyOptions {
    /// Run this program, with the request's JSON on stdin, when a request starts to wait on any host
    #[arg(long, value_name = "COMMAND")]
    pub(crate) notify_command: Option<Program>,

    /// Also run it when an agent finishes or fails a long turn, with that agent's entry of `ps --json`
    #[arg(long, requires = "notify_command")]
    pub(crate) notify_finished: bool,
}

/// What the command reads.
#[derive(Serialize)]
struct Notice<'a, T> {
    kind: &'a str,
    #[serde(flatten)]
    entry: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<&'a str>,
}

pub(crate) struct Notifier {
    options: NotifyOptions,
    /// The page's address, if there is one.
    url: Option<String>,
    console: Console,
    /// There is none without a command.
    told: Option<Told>,
    turns: Arc<Semaphore>,
    running: JoinSet<()>,
}

impl Notifier {
    pub(crate) fn new(options: NotifyOptions, url: Option<String>, console: Console) -> Self {
        let turns = Arc::new(Semaphore::new(PROGRAMS_AT_ONCE));
        let told = options.notify_command.as_ref().map(Told::by);
        Self { options, url, console, told, turns, running: JoinSet::new() }
    }

    pub(crate) fn hear(&mut self, news: &News) {
        if let (News::Update(host, Update::Arrived(request)), Some(told)) = (news, &mut self.told)
            && told.add(host, request.id())
        {
            self.run("request", Pending::without_diff(Some(host), request));
        }
    }

    pub(crate) fn hear_finished(&mut self, agents: &[Row]) {
        if self.options.notify_finished {
            for agent in agents {
                self.run(if agent.ending == Some(Ending::Done) { "finished" } else { "failed" }, agent);
            }
        }
    }

    fn run(&mut self, kind: &str, entry: impl Serialize) {
        let Some(program) = self.options.notify_command.clone() else { return };
        while self.running.try_join_next().is_some() {}
        let notice = Payload::of(&Notice { kind, entry, url: self.url.as_deref() });
        let (turns, console) = (Arc::clone(&self.turns), self.console.clone());
        self.running.spawn(async move {
            let _turn = turns.acquire().await;
            notify(&program, &notice, &console).await;
        });
    }
}
