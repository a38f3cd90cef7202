use std::ffi::OsString;
use std::io::{self, IsTerminal, PipeReader, Read};
use std::process::Stdio;
use std::time::Duration;

use anyhow::anyhow;
use clap::builder::NonEmptyStringValueParser;
use pi_bridge_launch::process::resolve_in;
use pi_bridge_root::HostKind;
use tokio::process::Command;
use tokio::sync::oneshot;

use super::env::Format;
use crate::console::Console;
use crate::exit;
use crate::platform::{self, SignalForwarder, Signals};
use crate::root::{RootOptions, RunningRoot};

type Variables = Vec<(&'static str, OsString)>;

/// After the command exits, how long something that it left behind may keep its output open.
const DRAIN_TIME: Duration = Duration::from_millis(200);

/// Start a root, and run a command whose processes can ask you questions
///
/// While dialogs use this terminal, the command can't read it. For an interactive command, use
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
        let kind = if self.command.is_empty() { HostKind::Open } else { HostKind::Command };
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

async fn supervise(
    program: &OsString,
    arguments: &[OsString],
    env: Variables,
    root: RunningRoot,
    mut signals: Signals,
) -> exit::Result {
    let console = root.console.clone();
    let Hosted { mut child, forwarder, output } = match Hosted::spawn(program, arguments, env, &root) {
        Ok(hosted) => hosted,
        Err(error) => {
            root.close(signals).await;
            let code =
                if error.kind() == io::ErrorKind::NotFound { exit::NOT_FOUND } else { exit::NOT_EXECUTABLE };
            return Err(exit::failure(code, anyhow!("can't run {}: {error}", program.display())));
        }
    };
    // Only now, so that the command keeps the limit that it would have had.
    platform::raise_open_file_limit();
    let drained = output.map(|output| pump(output, console.clone()));

    let mut status = forward_signals(&mut child, forwarder, &mut signals, true).await;
    let stopped = root.stop().await;
    let status = loop {
        match status {
            Some(status) => break status,
            None => status = forward_signals(&mut child, forwarder, &mut signals, false).await,
        }
    };
    stopped.finish(signals).await;
    if let Some(drained) = drained {
        // Held, so that the time goes to emptying the pipe and not to a slow terminal.
        let _held = console.pause();
        _ = tokio::time::timeout(DRAIN_TIME, drained).await;
    }
    console.flush(|| false);
    Ok(platform::exit_code(status?))
}

/// Waits for the command. With `until_hard`, a signal that it shouldn't live through ends the wait too.
async fn forward_signals(
    child: &mut tokio::process::Child,
    forwarder: SignalForwarder,
    signals: &mut Signals,
    until_hard: bool,
) -> Option<io::Result<std::process::ExitStatus>> {
    loop {
        let signal = tokio::select! {
            status = child.wait() => {
                // The command may have lived through a signal, and then done all its work.
                if until_hard {
                    signals.forget();
                }
                return Some(status);
            }
            signal = signals.next() => signal,
        };
        child.id().into_iter().for_each(|id| forwarder.pass_on(signal, id));
        if until_hard && signal.is_ending() && !signal.is_soft() {
            return None;
        }
    }
}

struct Hosted {
    child: tokio::process::Child,
    forwarder: SignalForwarder,
    /// What the command writes for the terminal, if that is ours.
    output: Option<PipeReader>,
}

impl Hosted {
    fn spawn(
        program: &OsString,
        arguments: &[OsString],
        env: Variables,
        root: &RunningRoot,
    ) -> io::Result<Self> {
        let path = crate::platform::path_with_own_folder();
        let mut command = Command::new(resolve_in(program, Some(&path))?);
        #[cfg(unix)]
        command.arg0(program);
        command.args(arguments).envs(env).env("PATH", path);
        let mut output = None;
        if root.owns_terminal() {
            if io::stdin().is_terminal() {
                command.stdin(Stdio::null());
            }
            // One pipe for both streams keeps them in order.
            let (reader, writer) = io::pipe()?;
            if platform::is_our_terminal(&io::stdout()) {
                command.stdout(writer.try_clone()?);
            }
            if platform::is_our_terminal(&io::stderr()) {
                command.stderr(writer);
            }
            output = Some(reader);
        }
        let forwarder = SignalForwarder::prepare(&mut command, root.owns_terminal());
        Ok(Self { child: command.spawn()?, forwarder, output })
    }
}

/// Copies the command's output to the console. The receiver fires at its end.
fn pump(mut output: PipeReader, console: Console) -> oneshot::Receiver<()> {
    let (done, drained) = oneshot::channel();
    std::thread::spawn(move || {
        let mut chunk = vec![0; 64 * 1024];
        while let Ok(size @ 1..) = output.read(&mut chunk) {
            console.pass_on(&chunk[..size]);
        }
        _ = done.send(());
    });
    drained
}
