//! The `pi-bridge` command.

mod agents;
mod askpass;
mod attach;
mod commands;
mod console;
mod durations;
mod exit;
mod history;
mod hosts;
mod launch;
mod mcp;
mod person;
mod platform;
mod root;
mod terminal;
mod web;

use std::process::ExitCode;

use pi_bridge_core::Bridge;

use crate::commands::Cli;
use crate::exit::Exit;

/// `ask confirm "$title" && deploy` must not deploy because the title looked like a call for help.
fn help_could_mean_yes() -> bool {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    let [command, kind, rest @ ..] = &words[..] else { return false };
    let is_plain_call =
        Bridge::from_env().is_none() && matches!(rest, [flag] if flag == "--help" || flag == "-h");
    command == "ask" && kind != "help" && !rest.is_empty() && !is_plain_call
}

fn main() -> ExitCode {
    if askpass::is_called() {
        run_to_exit(askpass::run());
    }
    let cli = match Cli::from_arguments() {
        Ok(cli) => cli,
        Err(error) => {
            _ = error.print();
            return if error.use_stderr() || help_could_mean_yes() {
                exit::USAGE.into()
            } else {
                ExitCode::SUCCESS
            };
        }
    };
    run_to_exit(cli.run())
}

fn run_to_exit(command: impl Future<Output = exit::Result>) -> ! {
    // One thread: the work is waiting, and waking another thread costs more than a request does.
    let result = tokio::runtime::Builder::new_current_thread().enable_all().build().map(|runtime| {
        let result = runtime.block_on(command);
        // A blocked read of stdin can't be interrupted, so it isn't waited for.
        runtime.shutdown_background();
        result
    });
    match result.unwrap_or_else(|error| Err(error.into())) {
        Ok(code) => std::process::exit(code),
        Err(Exit { code, error }) => {
            if let Some(error) = error {
                console::complain(format_args!("{error:#}"));
            }
            std::process::exit(code)
        }
    }
}
