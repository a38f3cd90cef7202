//! Carries what a person types to a command that has no terminal of its own.
//!
//! The command reads a pseudo-terminal, since a shell shows no prompt for a pipe. The real terminal still
//! does the editing and the echo, and takes on the modes that the command sets, as for a password.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::process::Stdio;
use std::time::{Duration, Instant};

use filedescriptor::{POLLIN, pollfd};
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex};

use super::tty::{LINE_MODES, block_background_stop};

/// The modes that follow the command's. Ctrl-C stays the host's, which passes it on.
const FOLLOWED: LocalModes = LocalModes::ECHO.union(LocalModes::ICANON);

pub(crate) struct Typing {
    /// It never waits: another reader may take the bytes first.
    terminal: File,
    usual_modes: LocalModes,
    /// Those that we have set in their place.
    set_modes: Option<LocalModes>,
    ours: File,
    theirs: OwnedFd,
    /// What the command has had no room for.
    unsent: Vec<u8>,
    pub(crate) mid_line_at: Option<Instant>,
}

/// What the command must be started with.
pub(crate) struct CommandInput {
    pub(crate) stdin: Option<Stdio>,
    /// The command inherits our end too, so that it reads no end of input even if we are killed.
    _inherited: OwnedFd,
}

pub(crate) struct Readiness(File);

impl Readiness {
    /// Whether something has been typed by the end of `time`.
    pub(crate) fn wait(&self, time: Duration) -> bool {
        let mut ready = [pollfd { fd: self.0.as_raw_fd(), events: POLLIN, revents: 0 }];
        filedescriptor::poll(&mut ready, Some(time)).is_ok_and(|count| count > 0)
    }
}

impl Typing {
    pub(crate) fn open() -> io::Result<(Self, Readiness, CommandInput)> {
        let terminal = super::open_terminal()?;
        let ours = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&ours, rustix::io::FdFlags::CLOEXEC)?;
        pty::grantpt(&ours).and_then(|()| pty::unlockpt(&ours))?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let theirs = rustix::fs::open(pty::ptsname(&ours, Vec::new())?, flags, Mode::empty())?;
        termios::tcsetwinsize(&theirs, termios::tcgetwinsize(&terminal)?)?;
        rustix::io::ioctl_fionbio(&terminal, true).and_then(|()| rustix::io::ioctl_fionbio(&ours, true))?;
        let input =
            CommandInput { stdin: Some(theirs.try_clone()?.into()), _inherited: rustix::io::dup(&ours)? };
        let readiness = Readiness(terminal.try_clone()?);
        let typing = Self {
            usual_modes: termios::tcgetattr(&terminal)?.local_modes & LINE_MODES,
            terminal,
            set_modes: None,
            ours: ours.into(),
            theirs,
            unsent: Vec::new(),
            mid_line_at: None,
        };
        Ok((typing, readiness, input))
    }

    /// Passes on what has been typed, unless somebody else has the terminal. True if there was anything.
    pub(crate) fn pass_on(&mut self, drops_blank_line: bool) -> io::Result<bool> {
        block_background_stop();
        if !self.is_ours()? {
            return Ok(false);
        }
        let wanted = termios::tcgetattr(&self.theirs)?.local_modes | !FOLLOWED;
        self.set(self.usual_modes & wanted)?;
        // The real terminal has shown the echo already.
        _ = self.ours.read(&mut [0; 4096]);
        self.take(drops_blank_line)
    }

    /// Leaves the terminal as it was. Half a line goes to the command, where the person can finish it later.
    pub(crate) fn stand_back(&mut self) -> io::Result<()> {
        block_background_stop();
        if !self.is_ours()? {
            return Ok(());
        }
        while self.take(false)? {}
        self.set(self.usual_modes - FOLLOWED)?;
        let taken = self.take(false);
        self.restore().and(taken.map(drop))
    }

    pub(crate) fn restore(&mut self) -> io::Result<()> {
        if self.is_ours()? { self.set(self.usual_modes) } else { Ok(()) }
    }

    /// A pager, pinentry or another host's dialog shows by the modes that it sets.
    fn is_ours(&self) -> io::Result<bool> {
        let modes = termios::tcgetattr(&self.terminal)?.local_modes & LINE_MODES;
        let is_expected = self.set_modes == Some(modes) || (modes == self.usual_modes && modes == LINE_MODES);
        Ok(super::unix::try_is_foreground(&self.terminal)? && is_expected)
    }

    fn set(&mut self, modes: LocalModes) -> io::Result<()> {
        let mut all = termios::tcgetattr(&self.terminal)?;
        if all.local_modes & LINE_MODES != modes {
            all.local_modes = (all.local_modes - LINE_MODES) | modes;
            termios::tcsetattr(&self.terminal, OptionalActions::Now, &all)?;
        }
        self.set_modes = (modes != self.usual_modes).then_some(modes);
        Ok(())
    }

    fn take(&mut self, drops_blank_line: bool) -> io::Result<bool> {
        let mut chunk = [0; 4096];
        let read = if self.unsent.is_empty() { self.terminal.read(&mut chunk).ok() } else { None };
        match read.map(|size| &chunk[..size]) {
            Some(b"\n") if drops_blank_line => {}
            // A terminal that has gone reads like Ctrl-D, but is then nobody's.
            Some([])
                if self.is_ours()? && self.set_modes.is_none_or(|it| it.contains(LocalModes::ICANON)) =>
            {
                self.unsent.push(termios::tcgetattr(&self.theirs)?.special_codes[SpecialCodeIndex::VEOF]);
            }
            Some([]) | None => {}
            Some(typed) => {
                self.mid_line_at = (!typed.ends_with(b"\n")).then(Instant::now);
                self.unsent.extend(typed);
            }
        }
        let sent = if self.unsent.is_empty() { 0 } else { self.ours.write(&self.unsent).unwrap_or(0) };
        self.unsent.drain(..sent);
        Ok(sent > 0)
    }
}
