use anyhow::{Context, anyhow};
use pi_bridge_agents::roster::{Order, Record};
use pi_bridge_agents::steering::{self, Receipt};
use pi_bridge_policy::{Sources, Wanted};
use pi_bridge_protocol::text::excerpt;

use crate::{agents, console, exit, history, person};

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
        let (record, receipt) = send(&self.id, &Order::Tell(self.text), "tell")?;
        console::print(match receipt {
            Receipt::Done => format!("Delivered to {}.", name(&record)),
            Receipt::Queued => format!("Queued for {}, which has not read it yet.", name(&record)),
        })?;
        if let Some(caveat) = pi_bridge_agents::named(&record.kind).and_then(|agent| agent.caveat(&record)) {
            console::complain(caveat);
        }
        Ok(0)
    }
}

impl Stop {
    pub(super) fn run(self) -> exit::Result {
        let (record, receipt) = send(&self.id, &Order::Stop, "stop")?;
        console::print(match receipt {
            Receipt::Done => format!("Stopped {}.", name(&record)),
            Receipt::Queued => format!("Asked {} to stop. It is still in its current tool.", name(&record)),
        })?;
        Ok(0)
    }
}

fn name(record: &Record) -> String {
    excerpt(&record.agent, 60).into()
}

fn send(id: &str, order: &Order, verb: &str) -> exit::Result<(Record, Receipt)> {
    person::only("agents can't be told or stopped")?;
    if id.is_empty() {
        return Err(exit::usage(anyhow!("the id is empty")));
    }
    let record = agents::find(id).map_err(exit::usage)?;
    let receipt =
        steering::send(&record, order).with_context(|| format!("can't {verb} {}", name(&record)))?;
    let is_kept =
        Sources::open(Wanted::of_user()).is_ok_and(|mut rules| rules.load(&mut drop).keeps_history());
    if is_kept && let Err(error) = history::add_order(&record, verb) {
        console::complain(format_args!("it went unrecorded: {error:#}"));
    }
    Ok((record, receipt))
}
