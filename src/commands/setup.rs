use anyhow::Context;
use clap::builder::PossibleValuesParser;
use pi_bridge_agents as agents;

use crate::{console, exit, person};

/// Connect an agent to the bridge, by adding to its user settings
///
/// Everything else in the settings is kept, and running it again changes nothing.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pi-bridge setup pi
  pi-bridge setup claude
  pi-bridge setup opencode
  pi-bridge setup codex --remove --dry-run")]
pub(super) struct Setup {
    /// The agent. Pi gets the extension, ahead of its other packages, and the others get `pi-bridge hook`
    #[arg(ignore_case = true, value_parser = agent_names())]
    agent: String,

    /// Print the settings as they would be, and write nothing
    #[arg(long)]
    dry_run: bool,

    /// Take the bridge out again
    #[arg(long)]
    remove: bool,
}

fn agent_names() -> PossibleValuesParser {
    PossibleValuesParser::new(["pi"].into_iter().chain(agents::ALL.iter().map(|agent| agent.name())))
}

impl Setup {
    pub(super) fn run(self) -> exit::Result {
        if self.remove && !self.dry_run {
            person::only("the bridge can't be removed")?;
        }
        let edits = match agents::named(&self.agent) {
            Some(agent) => agent.set_up(!self.remove)?,
            None => vec![agents::pi::set_up(!self.remove, self.dry_run)?],
        };
        edits.iter().try_for_each(|edit| self.apply(edit))?;
        Ok(0)
    }

    fn apply(&self, edit: &agents::Edit) -> anyhow::Result<()> {
        let path = edit.path.display();
        match &edit.text {
            None => console::complain(format_args!("{path} needs no change")),
            Some(text) if self.dry_run => {
                console::complain(format_args!("{path} would become:"));
                console::print(text.trim_end())?;
            }
            Some(_) => {
                edit.write().with_context(|| format!("can't write {path}"))?;
                let done = if self.remove || edit.is_left { "removed from" } else { "added to" };
                console::complain(format_args!("{done} {path}. It takes effect when the agent next starts."));
            }
        }
        if let Some(advice) = &edit.advice {
            console::complain(advice);
        }
        Ok(())
    }
}
