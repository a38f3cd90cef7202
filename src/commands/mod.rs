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

use clap::{Parser, Subcommand};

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
  pi-bridge run \"clean the build\" --gate
  pi-bridge host -- pi-bridge ask confirm \"Can you see this?\"
  pi-bridge attach";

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
