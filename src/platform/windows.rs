#![allow(unsafe_code, reason = "the console's code page and events come only from Win32")]

use std::fs::File;
use std::io::{self, IsTerminal};
use std::process::ExitStatus;
use std::sync::LazyLock;

use pi_bridge_agents::roster::Callers;
use tokio::process::Command;
use tokio::signal::windows as events;
use tokio::sync::mpsc;
use windows_sys::Win32::System::Console::{
    CTRL_C_EVENT, FreeConsole, GenerateConsoleCtrlEvent, GetConsoleWindow, SetConsoleOutputCP,
};

use super::{Origin, SIGINT, SIGTERM, Signal};

const UTF_8: u32 = 65001;

/// The console, whatever the standard streams are, ready for UTF-8 and escape codes.
pub(crate) fn open_terminal() -> io::Result<File> {
    let console = File::options().read(true).write(true).open("CONOUT$")?;
    // SAFETY: the call takes no pointers.
    unsafe { SetConsoleOutputCP(UTF_8) };
    crossterm::ansi_support::supports_ansi();
    Ok(console)
}

/// Services and CI steps have a console that nobody sees, and no standard stream on it.
pub(crate) fn is_foreground(_: &File) -> bool {
    io::stdin().is_terminal() || io::stdout().is_terminal() || io::stderr().is_terminal()
}

/// The same for every process on this console.
pub(crate) fn terminal_id() -> io::Result<usize> {
    // SAFETY: the call takes no pointers.
    let window = unsafe { GetConsoleWindow() };
    if window.is_null() { Err(io::ErrorKind::NotFound.into()) } else { Ok(window.addr()) }
}

pub(crate) fn is_our_terminal(stream: &impl IsTerminal) -> bool {
    stream.is_terminal()
}

/// Windows has no such limit.
pub(crate) fn raise_open_file_limit() {}

/// Windows' allocator has no such setting.
pub(crate) fn keep_large_buffers() {}

pub(crate) fn exit_code(status: ExitStatus) -> i32 {
    const ENDED_BY_CTRL_C: u32 = 0xC000_013A;
    match status.code() {
        Some(code) if code.cast_unsigned() == ENDED_BY_CTRL_C => crate::exit::by_signal(SIGINT),
        code => code.unwrap_or(1),
    }
}

pub(super) fn listen(sender: mpsc::Sender<Signal>, _all: bool) -> io::Result<()> {
    let (mut ctrl_c, mut ctrl_break) = (events::ctrl_c()?, events::ctrl_break()?);
    // Tokio keeps the process alive through these two, for the few seconds that Windows allows.
    let (mut close, mut shutdown) = (events::ctrl_close()?, events::ctrl_shutdown()?);
    tokio::spawn(async move {
        loop {
            let number = tokio::select! {
                _ = ctrl_c.recv() => SIGINT,
                _ = ctrl_break.recv() => SIGINT,
                _ = close.recv() => SIGTERM,
                _ = shutdown.recv() => SIGTERM,
                () = sender.closed() => return,
            };
            _ = sender.send(Signal { number, origin: Origin::Terminal }).await;
        }
    });
    Ok(())
}

/// Windows' shells see Ctrl-C for themselves.
pub(crate) fn die_with_script(_: Signal) {}

/// The console tells all its processes of an event, so only a dialog's Ctrl-C needs passing on.
#[derive(Clone, Copy)]
pub(crate) struct SignalForwarder;

impl SignalForwarder {
    pub(crate) fn prepare(_: &mut Command, _owns_terminal: bool) -> Self {
        Self
    }

    #[expect(clippy::unused_self, reason = "the signature is shared with Unix")]
    pub(crate) fn pass_on(self, signal: Signal, _command: u32) {
        if signal.origin == Origin::Dialog {
            // SAFETY: the call takes no pointers.
            unsafe { GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0) };
        }
    }
}

/// A symbolic link would need a privilege.
pub(crate) fn link_program(program: &std::path::Path, link: &std::path::Path) -> io::Result<()> {
    std::fs::hard_link(program, link).or_else(|_| std::fs::copy(program, link).map(drop))
}

/// Whether whoever read our standard output has gone. Windows tells only a writer, so this goes by the program that
/// started this one and the shells between, as they were at the first call.
pub(crate) fn is_stdout_abandoned() -> bool {
    static CALLERS: LazyLock<Callers> = LazyLock::new(Callers::find);
    CALLERS.has_one_ended()
}

/// A task that starts at login gets a console window, and closing that would end it.
pub(crate) fn leave_console() {
    // SAFETY: the call takes no pointers, and writing to a standard stream that has gone does nothing.
    unsafe { FreeConsole() };
}
