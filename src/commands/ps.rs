use anyhow::Context;
use pi_bridge_protocol::Payload;
use pi_bridge_protocol::text::visible_json;

use crate::{agents, console, exit, person};

/// List your agents, and what each is doing
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pi-bridge ps
  pi-bridge ps --json | jq -r '.[] | select(.state == \"idle\") | .lastMessage'")]
pub(super) struct Ps {
    /// Print an array of {id, agent, label, project, parent, state, ending, activity, lastMessage, sinceMs,
    /// canTell, canStop}
    #[arg(long)]
    json: bool,
}

impl Ps {
    pub(super) fn run(self) -> exit::Result {
        person::only("agents can't be listed")?;
        let rows = agents::tree().context("can't read ~/.pi-bridge/agents")?;
        if self.json {
            console::print(visible_json(Payload::of(&rows).as_str()))?;
        } else if rows.is_empty() {
            console::complain(
                "no agent is running; each shows here once `pi-bridge setup` has been run for it",
            );
        } else {
            console::print(agents::table(&rows).join("\n"))?;
        }
        Ok(0)
    }
}
