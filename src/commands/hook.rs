use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use clap::builder::PossibleValuesParser;
use pi_bridge_agents as agents;
use pi_bridge_child::Payload;
use pi_bridge_core::files;

use crate::hosts::Asker;
use crate::{console, exit, platform};

/// How soon a request is withdrawn when its agent has died or gone on.
const WATCH_TIME: Duration = Duration::from_millis(250);

/// Bring a permission request of Codex or Claude Code to you, as their hook
///
/// It reads the request on stdin and prints the decision. With nobody to ask it prints none, and the
/// agent asks or refuses by itself.
#[derive(clap::Args)]
#[command(after_help = "\
Examples, which add it to an agent's settings:
  pi-bridge setup claude
  pi-bridge setup codex")]
pub(super) struct Hook {
    /// The agent that runs it; without this, the request's fields tell
    #[arg(value_parser = PossibleValuesParser::new(agents::ALL.iter().map(|agent| agent.name())))]
    agent: Option<String>,

    /// Which host, when several run
    #[arg(long, value_name = "ID")]
    host: Option<String>,
}

impl Hook {
    /// It always exits 0, since some exit codes are decisions.
    pub(super) async fn run(self) -> exit::Result {
        let asker = Asker::new(self.host.clone());
        match self.decide(&asker).await {
            Ok(Some(reply)) => console::print(reply)?,
            Ok(None) => {}
            Err(error) => console::complain(format_args!("no decision: {error:#}")),
        }
        asker.finish();
        Ok(0)
    }

    async fn decide(self, asker: &Asker) -> anyhow::Result<Option<Payload>> {
        let input = files::read_text(Path::new("-"))?
            .parse()
            .context("standard input is not a permission request")?;
        let agent =
            self.agent.as_deref().and_then(agents::named).unwrap_or_else(|| agents::sender_of(&input));
        let call = agent.read_call(&input)?;
        tokio::select! {
            decided = asker.permit(&call) => Ok(decided?.map(|permission| agent.reply(&call, permission))),
            () = abandoned(|| call.has_ended()) => Ok(None),
        }
    }
}

/// Returns once nobody reads our answer any more, or `has_ended` says so.
pub(super) async fn abandoned(has_ended: impl Fn() -> bool) {
    loop {
        tokio::time::sleep(WATCH_TIME).await;
        if platform::is_stdout_abandoned() || has_ended() {
            return;
        }
    }
}
