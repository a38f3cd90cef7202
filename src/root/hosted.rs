//! The command that a host runs, with its signals passed on and its output kept clear of dialogs.

use std::ffi::OsString;
use std::io::{self, PipeReader, Read};
use std::time::Duration;

use anyhow::anyhow;
use pi_bridge_launch::process::resolve_in;
use tokio::process::Command;
use tokio::sync::oneshot;

use super::RunningRoot;
use crate::console::Console;
use crate::exit;
use crate::platform::{self, SignalForwarder, Signals};

pub(crate) type Variables = Vec<(&'static str, OsString)>;

/// After the command exits, how long something that it left behind may keep its output open.
const DRAIN_TIME: Duration = Duration::from_millis(200);

pub(crate) async fn supervise(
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
        if let Some(id) = child.id() {
            forwarder.pass_on(signal, id);
        }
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
        let is_typed = root.owns_terminal() && platform::is_our_terminal(&io::stdin());
        // The rest of it must last until the command has started.
        let mut input = is_typed.then(|| root.relay.start()).transpose()?;
        if let Some(stdin) = input.as_mut().and_then(|input| input.stdin.take()) {
            command.stdin(stdin);
        }
        if root.owns_terminal() {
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
