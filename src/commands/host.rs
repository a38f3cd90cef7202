use std::ffi::OsString;

use clap::builder::NonEmptyStringValueParser;
use pi_bridge_root::HostKind;

use super::env::Format;
use crate::platform::{self, Signals};
use crate::root::hosted::{Variables, supervise};
use crate::root::{RootOptions, RunningRoot};
use crate::{exit, person};

/// Start a root, and run a command whose processes can ask you questions
///
/// While no dialog is open, what you type reaches the command. For a full-screen command, use
/// `--ui inbox` and answer from another terminal.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pi-bridge host -- ./nightly.sh
  pi-bridge host --ui inbox --rules rules.toml --log decisions.jsonl -- make release
  pi-bridge host > bridge.env        serve until Ctrl-C, for whoever sources the file")]
pub(super) struct Host {
    /// The command's agent name, which starts the path of all that it asks
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    agent: Option<String>,

    /// With none, serve until Ctrl-C and print the variables to export
    #[arg(last = true)]
    command: Vec<OsString>,

    #[command(flatten)]
    root: RootOptions,
}

impl Host {
    pub(super) async fn run(self) -> exit::Result {
        let mut signals = if self.command.is_empty() { Signals::ending() } else { Signals::all() }?;
        let others = self.root.variables()?;
        if self.command.is_empty() {
            person::no_agent("a host for other agents can't be started")?;
        }
        let kind = match self.command[..] {
            // It must not get to answer for agents outside it.
            _ if person::is_away() => HostKind::Private,
            [] => HostKind::Open,
            _ => HostKind::Command,
        };
        let root = RunningRoot::open(&self.root, kind, &mut signals).await?;
        let env = self.agent.map_or_else(|| root.inner.bridge().env(), |name| root.inner.child_env(&name));
        let env: Variables = env.into_iter().chain(others).collect();
        if let [program, arguments @ ..] = &self.command[..] {
            return supervise(program, arguments, env, root, signals).await;
        }
        platform::raise_open_file_limit();
        let variables = Format::default().render(env);
        let printing = tokio::task::spawn_blocking(|| crate::console::print(variables));
        let printed = signals.unless_ended(printing).await;
        if let Ok(Ok(Ok(()))) = printed {
            root.console.warn("serving until Ctrl-C");
            signals.next().await;
        }
        root.close(signals).await;
        Ok(printed??.map(|()| 0)?)
    }
}
