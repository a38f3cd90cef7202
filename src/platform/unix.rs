#![allow(unsafe_code, reason = "signal details, `mallopt` and `setsid` come only from libc")]

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::OnceLock;

use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2, SIGXFSZ};
use nix::unistd::{getpgrp, getsid};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{self, Pid, Resource};
use rustix::termios::tcgetpgrp;
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use tokio::process::Command;
use tokio::sync::mpsc;

use super::{Origin, Signal};

/// The controlling terminal, whatever the standard streams are.
pub(crate) fn open_terminal() -> io::Result<File> {
    File::options().read(true).write(true).open("/dev/tty")
}

pub(crate) fn is_foreground(terminal: &File) -> bool {
    try_is_foreground(terminal).unwrap_or(false)
}

/// An error means that the terminal has gone, or that a group outside our PID namespace has it.
/// All such groups have the id zero, so ours can't be told from another.
pub(super) fn try_is_foreground(terminal: &File) -> io::Result<bool> {
    Ok(tcgetpgrp(terminal)?.as_raw_pid() == getpgrp().as_raw())
}

/// The same for every process that has this controlling terminal.
pub(crate) fn terminal_id() -> io::Result<usize> {
    Ok(getsid(None)?.as_raw().cast_unsigned() as usize)
}

/// Whether `stream` is the controlling terminal, and not a file, a pipe or another terminal.
pub(crate) fn is_our_terminal(stream: &impl AsFd) -> bool {
    tcgetpgrp(stream).is_ok()
}

pub(crate) fn link_program(program: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(program, link)
}

/// Whether whoever read our standard output has gone.
pub(crate) fn is_stdout_abandoned() -> bool {
    let stdout = io::stdout();
    let mut polled = [PollFd::new(&stdout, PollFlags::OUT)];
    poll(&mut polled, Some(&Timespec::default())).is_ok()
        && polled[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
}

/// Lets a root hold a connection for each of thousands of children.
pub(crate) fn raise_open_file_limit() {
    let limit = process::getrlimit(Resource::Nofile);
    // macOS reports no ceiling, yet refuses much more than this.
    let wanted = limit.maximum.unwrap_or(24_576).min(1 << 16);
    if limit.current.is_some_and(|current| current < wanted) {
        _ = process::setrlimit(Resource::Nofile, process::Rlimit { current: Some(wanted), ..limit });
    }
}

/// Lets the allocator keep room for one large request and its parsed copy. Otherwise it gives the pages
/// back each time, and taking them again costs more than all the work on the request.
pub(crate) fn keep_large_buffers() {
    // SAFETY: the calls take no pointers.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 16 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 32 << 20);
    }
}

pub(crate) fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| crate::exit::by_signal(status.signal().unwrap_or(0)))
}

pub(super) fn listen(sender: mpsc::Sender<Signal>, all: bool) -> io::Result<()> {
    let others: &[_] = if all { &[SIGUSR1, SIGUSR2] } else { &[] };
    // Node forgets that a signal was ignored, so npm's launcher says when `nohup` may have started it.
    if std::env::var_os("PI_BRIDGE_NOHUP").is_some() {
        // SAFETY: no handler is installed.
        unsafe { libc::signal(SIGHUP, libc::SIG_IGN) };
    }
    // Under `nohup` a hang-up stays ignored, for us and for what we start.
    let hangup = (!is_ignored(SIGHUP)).then_some(&SIGHUP);
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(
        [SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGXFSZ].iter().chain(hangup).chain(others),
    )?;
    let forward = move || {
        for info in &mut signals {
            if info.si_signo == SIGTSTP && !all {
                stop_self();
                continue;
            }
            // SAFETY: the sender's id is set for these signals, and is zero when the kernel sent one.
            let sender_id = unsafe { info.si_pid() };
            let is_terminals = if cfg!(target_os = "macos") {
                is_terminals_on_macos(
                    info.si_signo,
                    Sender::of(sender_id),
                    open_terminal().is_ok_and(|it| is_foreground(&it)),
                )
            } else {
                // A sender outside our container has no id here either, but it has a code of zero.
                sender_id == 0 && info.si_code != 0
            };
            let origin = if is_terminals { Origin::Terminal } else { Origin::Process(sender_id) };
            if sender.blocking_send(Signal { number: info.si_signo, origin }).is_err() {
                _ = signal_hook::low_level::emulate_default_handler(info.si_signo);
            }
        }
    };
    std::thread::Builder::new().name("signals".into()).spawn(forward).map(drop)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sender {
    /// Another process of our session, such as a script or a host.
    Neighbour,
    Other,
}

impl Sender {
    fn of(id: i32) -> Self {
        let is_other = id != 0 && id.cast_unsigned() != std::process::id();
        let is_near = is_other && getsid(Some(nix::unistd::Pid::from_raw(id))) == getsid(None);
        if is_near { Self::Neighbour } else { Self::Other }
    }
}

/// There a key's signal names whichever process was running as the key came: us, the terminal's
/// emulator, or nobody. So only a sender in our own session proves that no key was pressed.
fn is_terminals_on_macos(signal: i32, sender: Sender, is_foreground: bool) -> bool {
    matches!(signal, SIGINT | SIGQUIT | SIGTSTP) && is_foreground && sender != Sender::Neighbour
}

/// Calls its argument, which stops this process, with whatever must happen before and after.
type AroundStop = fn(&dyn Fn());

static AROUND_STOP: OnceLock<AroundStop> = OnceLock::new();

/// For whoever draws on the terminal, which the shell will have during a stop.
pub(crate) fn around_stop(around: AroundStop) {
    _ = AROUND_STOP.set(around);
}

/// Returns when the shell continues us.
fn stop_self() {
    let stop = || _ = signal_hook::low_level::emulate_default_handler(SIGTSTP);
    match AROUND_STOP.get() {
        Some(around) => around(&stop),
        None => stop(),
    }
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and a null new action only reads the current one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Dies of `signal` if it came from beyond our parent, as when a host interrupts a whole script.
/// Bash ends a script only if the command that it waits for died of the signal too.
pub(crate) fn die_with_script(signal: Signal) {
    if matches!(signal.origin, Origin::Process(sender) if Pid::from_raw(sender) != process::getppid()) {
        _ = signal_hook::low_level::emulate_default_handler(signal.number);
    }
}

/// How a hosted command gets each signal exactly once.
#[derive(Clone, Copy)]
pub(crate) enum SignalForwarder {
    /// It has a session of its own, so it gets only what we pass on.
    Apart,
    /// It shares our terminal, and already has what the terminal sent.
    Beside,
}

impl SignalForwarder {
    pub(crate) fn prepare(command: &mut Command, owns_terminal: bool) -> Self {
        if !owns_terminal && open_terminal().is_ok() {
            return Self::Beside;
        }
        // SAFETY: `setsid` is async-signal-safe, and nothing here allocates.
        unsafe { command.pre_exec(|| Ok(process::setsid().map(drop)?)) };
        Self::Apart
    }

    pub(crate) fn pass_on(self, signal: Signal, command: u32) {
        let Some(pid) = Pid::from_raw(command.cast_signed()) else { return };
        // It is our file that is too large, and the command's core would be of no use.
        let number = if signal.number == SIGXFSZ { SIGTERM } else { signal.number };
        let Some(named) = process::Signal::from_named_raw(number) else { return };
        match (self, signal.number) {
            // A group with no terminal ignores `SIGTSTP`.
            (Self::Apart, SIGTSTP) => _ = process::kill_process_group(pid, process::Signal::STOP),
            (Self::Apart, _) if signal.is_ending() => _ = process::kill_process_group(pid, named),
            (Self::Beside, SIGINT | SIGQUIT | SIGTSTP) if signal.origin == Origin::Terminal => {}
            _ => _ = process::kill_process(pid, named),
        }
        if signal.number == SIGTSTP {
            stop_self();
            _ = match self {
                Self::Apart => process::kill_process_group(pid, process::Signal::CONT),
                Self::Beside => process::kill_process(pid, process::Signal::CONT),
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_macos_a_key_is_told_from_a_kill_though_both_name_a_process() {
        let mut apart = Command::new("sleep");
        SignalForwarder::prepare(&mut apart, true);
        let mut children = [apart.into_std(), std::process::Command::new("sleep")]
            .map(|mut it| it.arg("60").spawn().unwrap());
        let senders = [0, std::process::id(), children[0].id(), children[1].id()]
            .map(|id| Sender::of(id.cast_signed()));
        for child in &mut children {
            child.kill().unwrap();
            child.wait().unwrap();
        }
        assert_eq!(
            senders.map(|sender| is_terminals_on_macos(SIGINT, sender, true)),
            [true, true, true, false]
        );
        assert!(
            !is_terminals_on_macos(SIGINT, Sender::Other, false)
                && !is_terminals_on_macos(SIGTERM, Sender::Other, true)
        );
    }
}
