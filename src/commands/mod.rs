//! One module per command.

mod answer;
mod ask;
mod attach;
mod batch;
mod chain;
mod completions;
mod doctor;
mod env;
mod extension;
mod hook;
mod host;
mod judge;
mod log;
mod mcp;
mod pending;
mod ps;
mod report;
mod review;
mod rules;
mod run;
mod setup;
mod sidecar;
mod steer;
mod web;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::exit;

/// Lets any agent, at any depth, ask the person at the top.
#[derive(Parser)]
#[command(name = "pi-bridge", bin_name = "pi-bridge", version, max_term_width = 100, after_help = EXAMPLES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  pi-bridge setup pi
  pi-bridge attach
  pi-bridge host -- pi-bridge ask confirm \"Can you see this?\"

`pi-bridge COMMAND --help` says more about each.";

/// The commands as `--help` lists them, with those that a newcomer needs first.
const GROUPS: [(&str, &[&str]); 5] = [
    ("Start here", &["setup", "attach", "web", "rules", "doctor"]),
    ("See and answer your agents", &["ps", "tell", "stop", "pending", "answer", "log"]),
    ("Run Pi headless", &["run", "batch", "chain", "report", "review"]),
    ("Ask from your own scripts", &["host", "ask", "env"]),
    ("For agents' and shells' settings", &["hook", "mcp", "extension", "completions"]),
];

/// Clap has headings for options, but none for commands.
fn grouped_help(cli: &clap::Command) -> String {
    let line = |name: &&str| {
        let about = cli.find_subcommand(name).and_then(clap::Command::get_about);
        format!("  {name:<13}{}\n", about.map(ToString::to_string).unwrap_or_default())
    };
    let groups =
        GROUPS.map(|(heading, names)| format!("{heading}:\n{}", names.iter().map(line).collect::<String>()));
    format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{}\nOptions:\n{{options}}{{after-help}}",
        groups.join("\n")
    )
}

#[derive(Subcommand)]
enum Command {
    Run(run::Run),
    Batch(Box<batch::Batch>),
    Report(report::Report),
    Review(review::Review),
    Chain(chain::Chain),
    Host(host::Host),
    Ask(ask::Ask),
    Env(env::Env),
    Pending(pending::Pending),
    Answer(answer::AnswerCommand),
    Attach(attach::Attach),
    Ps(ps::Ps),
    Tell(steer::Tell),
    Stop(steer::Stop),
    Web(web::Web),
    Rules(rules::Rules),
    Log(log::Log),
    Setup(setup::Setup),
    Extension(extension::Extension),
    Hook(hook::Hook),
    Mcp(mcp::Mcp),
    Doctor(doctor::Doctor),
    Completions(completions::Completions),
    #[command(hide = true)]
    Sidecar(sidecar::Sidecar),
    #[command(hide = true)]
    Judge(judge::Judge),
}

impl Cli {
    pub(crate) fn from_arguments() -> Result<Self, clap::Error> {
        let cli = Self::command();
        let template = grouped_help(&cli);
        Self::from_arg_matches_mut(&mut cli.help_template(template).try_get_matches()?)
    }

    pub(crate) async fn run(self) -> exit::Result {
        match self.command {
            Command::Run(command) => Box::pin(command.run()).await,
            Command::Batch(command) => Box::pin(command.run()).await,
            Command::Review(command) => Box::pin(command.run()).await,
            Command::Chain(command) => command.run().await,
            Command::Extension(_) => extension::run(),
            Command::Report(command) => command.run().await,
            Command::Rules(command) => command.run(),
            Command::Log(command) => command.run(),
            Command::Judge(_) => judge::run().await,
            Command::Setup(command) => command.run(),
            Command::Hook(command) => command.run().await,
            Command::Mcp(command) => command.run().await,
            Command::Doctor(_) => doctor::run().await,
            Command::Completions(command) => command.run(),
            Command::Sidecar(command) => command.run().await,
            Command::Host(command) => command.run().await,
            Command::Ask(command) => command.run().await,
            Command::Env(command) => command.run(),
            Command::Pending(command) => command.run().await,
            Command::Answer(command) => command.run().await,
            Command::Ps(command) => command.run(),
            Command::Tell(command) => command.run(),
            Command::Stop(command) => command.run(),
            Command::Web(command) => command.run().await,
            Command::Attach(command) => command.run().await,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn help_lists_every_command_that_is_not_hidden() {
        let cli = Cli::command();
        let shown = cli.get_subcommands().filter(|it| !it.is_hide_set()).map(clap::Command::get_name);
        let grouped = GROUPS.iter().flat_map(|(_, names)| names.iter().copied());
        assert_eq!(grouped.collect::<BTreeSet<_>>(), shown.collect());
    }
}
