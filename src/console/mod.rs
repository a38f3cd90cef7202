//! All that is printed for the person, kept out of the way of dialogs.

mod printer;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};

use pi_bridge_protocol::text::{SafeText, visible_lines};

pub(crate) use self::printer::Pause;
use self::printer::Printer;
use crate::platform;

/// Says what went wrong on stderr, when no root is open.
pub(crate) fn complain(message: impl Display) {
    // One write, since stderr has no buffer and other agents share it.
    let line = format!("pi-bridge: {}\n", visible_lines(&message.to_string()));
    _ = io::stderr().write_all(line.as_bytes());
}

/// Prints a result on stdout. A reader that has seen enough, such as `head`, is no failure.
pub(crate) fn print(text: impl Display) -> io::Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// Where a root prints. Clones share it, and no method waits for a reader unless it says so.
#[derive(Clone)]
pub(crate) struct Console {
    /// The terminal if we own it, and otherwise stderr.
    person: Printer,
    stderr: Printer,
    is_stdout_the_persons: bool,
}

impl Console {
    pub(crate) fn new(terminal: Option<File>) -> Self {
        let is_stderr_terminal = platform::is_our_terminal(&io::stderr());
        let is_stdout_the_persons =
            platform::is_our_terminal(&io::stdout()) && (terminal.is_some() || is_stderr_terminal);
        let terminal = terminal.map(Printer::new);
        let stderr =
            terminal.clone().filter(|_| is_stderr_terminal).unwrap_or_else(|| Printer::new(io::stderr()));
        Self { person: terminal.unwrap_or_else(|| stderr.clone()), stderr, is_stdout_the_persons }
    }

    /// Passes on a command's output as it is. It blocks until that is printed, or during a dialog
    /// until there is room to hold more.
    pub(crate) fn pass_on(&self, bytes: &[u8]) {
        self.person.write(bytes);
        self.person.flush(|| false);
        self.person.await_room();
    }

    /// Part of a line for the person. Its writer should wait while [`Self::is_full`].
    pub(crate) fn write(&self, text: &SafeText) {
        self.person.write(text.as_bytes());
    }

    pub(crate) fn is_full(&self) -> bool {
        self.person.is_full()
    }

    /// A line of its own for the person.
    pub(crate) fn tell(&self, line: impl Display) {
        self.person.line(visible_lines(&line.to_string()));
    }

    /// Ends the line, if one is unfinished.
    pub(crate) fn end_line(&self) {
        self.person.end_line();
    }

    /// A line on stderr, wherever that goes.
    pub(crate) fn log(&self, line: impl Display) {
        self.stderr.line(visible_lines(&line.to_string()));
    }

    /// The same, with a bell if stderr is the terminal.
    pub(crate) fn alert(&self, line: impl Display) {
        let bell = if platform::is_our_terminal(&io::stderr()) { "\x07" } else { "" };
        self.stderr.line(format_args!("{}{bell}", visible_lines(&line.to_string())));
    }

    pub(crate) fn warn(&self, message: impl Display) {
        self.log(format_args!("pi-bridge: {message}"));
    }

    /// A line on stdout, wherever that goes. It blocks until there is room for it.
    pub(crate) fn result(&self, line: impl Display) -> io::Result<()> {
        if self.is_stdout_the_persons {
            self.end_line();
            self.pass_on(format!("{}\n", visible_lines(&line.to_string())).as_bytes());
            return Ok(());
        }
        writeln!(io::stdout(), "{line}")
    }

    /// Replaces the rows that stay at the bottom.
    pub(crate) fn set_status(&self, rows: Vec<String>) {
        self.person.set_status(rows);
    }

    /// Blocks until the person's screen is still, and holds back its output until the guard is dropped.
    pub(crate) fn pause(&self) -> Pause {
        self.person.pause()
    }

    /// Blocks until all that isn't held has been printed, or until `give_up` says so.
    pub(crate) fn flush(&self, mut give_up: impl FnMut() -> bool) {
        self.person.flush(&mut give_up);
        self.stderr.flush(give_up);
    }
}
