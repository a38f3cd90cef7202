//! Carries what a person types to a command, a line at a time through a pipe.
//!
//! A console's own line editing can't be interrupted for a dialog, so the editing and the echo are ours.

#![expect(clippy::unused_self, clippy::unnecessary_wraps, reason = "the signatures are shared with Unix")]

use std::fs::File;
use std::io::{self, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent};
use pi_bridge_core::Writer;

use super::console_windows::ConsoleReader;
use super::keys::{Input, control, from_console, letter};

pub(crate) struct Typing {
    console: File,
    keys: ConsoleReader,
    /// `None` once the person has ended the input.
    pipe: Option<Writer<String>>,
    line: String,
    pub(crate) mid_line_at: Option<Instant>,
}

/// What the command must be started with.
pub(crate) struct CommandInput {
    pub(crate) stdin: Option<Stdio>,
}

pub(crate) struct Readiness;

impl Readiness {
    /// To ask the console would be to read it, so this only lets the time pass.
    pub(crate) fn wait(&self, time: Duration) -> bool {
        std::thread::sleep(time);
        false
    }
}

impl Typing {
    pub(crate) fn open() -> io::Result<(Self, Readiness, CommandInput)> {
        let (reader, mut writer) = io::pipe()?;
        let pipe = Writer::spawn(move |lines: Vec<String>| _ = writer.write_all(lines.concat().as_bytes()));
        let console = super::open_terminal()?;
        let typing = Self {
            console,
            keys: ConsoleReader::open()?,
            pipe: Some(pipe),
            line: String::new(),
            mid_line_at: None,
        };
        Ok((typing, Readiness, CommandInput { stdin: Some(reader.into()) }))
    }

    /// Passes on each line that has been typed. True if there were any keys.
    pub(crate) fn pass_on(&mut self, drops_blank_line: bool) -> io::Result<bool> {
        let mut has_keys = false;
        while self.keys.wait(Duration::ZERO)? {
            let Some(Input::Key(key)) = self.keys.read()? else { continue };
            if let [Input::Key(key)] = from_console(vec![key])[..] {
                has_keys = true;
                self.edit(key, drops_blank_line)?;
                self.mid_line_at = (!self.line.is_empty()).then(Instant::now);
            }
        }
        Ok(has_keys)
    }

    /// Half a line is kept, and the person can finish it later.
    pub(crate) fn stand_back(&mut self) -> io::Result<()> {
        self.pass_on(false).map(drop)
    }

    pub(crate) fn restore(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn edit(&mut self, key: KeyEvent, drops_blank_line: bool) -> io::Result<()> {
        match key.code {
            KeyCode::Enter if drops_blank_line && self.line.is_empty() => {}
            KeyCode::Enter => {
                let line = std::mem::take(&mut self.line) + "\r\n";
                if let Some(pipe) = &self.pipe {
                    pipe.send(line, 1);
                }
                self.console.write_all(b"\r\n")?;
            }
            KeyCode::Backspace if self.line.pop().is_some() => self.console.write_all(b"\x08 \x08")?,
            _ if control(key) == Some('z') && self.line.is_empty() => self.pipe = None,
            KeyCode::Char(c) if letter(key).is_some() => {
                self.line.push(c);
                write!(self.console, "{c}")?;
            }
            _ => {}
        }
        Ok(())
    }
}
