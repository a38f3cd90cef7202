use anyhow::anyhow;
use pi_bridge_agents::roster::Order;

use crate::{agents, console, exit, person};

/// Send one of your agents a message
///
/// An idle agent starts a turn with it, and a busy one gets it after its current tool.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  pi-bridge tell 3fa9 'Yes, update the changelog too'")]
pub(super) struct Tell {
    /// Its id in `pi-bridge ps`, or the start of that
    id: String,

    /// The message
    #[arg(allow_hyphen_values = true)]
    text: String,
}

/// Interrupt an agent's turn, or end a headless run as Ctrl-C would
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  pi-bridge stop 3fa9")]
pub(super) struct Stop {
    /// Its id in `pi-bridge ps`, or the start of that
    id: String,
}

impl Tell {
    pub(super) fn run(self) -> exit::Result {
        if self.text.trim().is_empty() {
            return Err(exit::usage(anyhow!("the message is empty")));
        }
        send(&self.id, &Order::Tell(self.text))
    }
}

impl Stop {
    pub(super) fn run(self) -> exit::Result {
        send(&self.id, &Order::Stop)
    }
}

fn send(id: &str, order: &Order) -> exit::Result {
    person::only("agents can't be told or stopped")?;
    console::print(agents::send(&agents::find(id).map_err(exit::usage)?, order, None)?)?;
    Ok(0)
}
