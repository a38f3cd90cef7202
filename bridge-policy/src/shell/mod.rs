//! Reads a command as bash and sh would, as far as a small subset goes.
//!
//! The subset is plain and quoted words, `&&`, `||`, `;`, `|`, newlines, `2>&1` and `>/dev/null`. Past
//! that the scan goes on as well as it can, since a deny should still find its command, but the result
//! is not [plain](Script::is_plain) and no pattern allows it.

use pi_bridge_protocol::text::is_visible;

pub(super) use crate::programs::safe_prefix;
pub(super) use crate::rule::command::{AllowPattern, Likeness, WatchPattern};

/// These only discard or join output. Each must be a whole word.
const REDIRECTIONS: &[&str] =
    &["2>&1", ">/dev/null", "> /dev/null", "1>/dev/null", "1> /dev/null", "2>/dev/null", "2> /dev/null"];

const KEYWORDS: &[&str] = &[
    "!", "case", "coproc", "do", "done", "elif", "else", "esac", "fi", "for", "function", "if", "in",
    "select", "then", "time", "until", "while",
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Word {
    pub(super) text: String,
    /// Whether the shell turns it into something else, as with `src/*.rs` or `~/notes`.
    pub(super) expands: bool,
}

/// One program and its arguments.
pub(super) type Command = Vec<Word>;

#[derive(Clone, Debug)]
pub(super) struct Script {
    pub(super) commands: Vec<Command>,
    /// Whether the shell will run these commands and do nothing else.
    pub(super) is_plain: bool,
}

impl Script {
    pub(super) fn read(text: &str) -> Self {
        let is_plain = text.split(['\n', '\t']).all(is_visible);
        let script = Self { commands: Vec::new(), is_plain };
        let mut scanner =
            Scanner { rest: text, script, command: Vec::new(), is_due: false, has_here_document: false };
        scanner.run();
        scanner.script.is_plain &= !scanner.is_due && !scanner.script.commands.is_empty();
        scanner.script
    }
}

struct Scanner<'a> {
    rest: &'a str,
    script: Script,
    command: Command,
    /// Whether an operator or a redirection still needs its command.
    is_due: bool,
    has_here_document: bool,
}

fn ends_word(c: char) -> bool {
    " \t\n;&|()<>`".contains(c)
}

impl Scanner<'_> {
    fn take(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    fn take_char(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let c = chars.next()?;
        self.rest = chars.as_str();
        Some(c)
    }

    fn doubt(&mut self) {
        self.script.is_plain = false;
    }

    fn run(&mut self) {
        loop {
            self.rest = self.rest.trim_start_matches([' ', '\t']);
            let Some(next) = self.rest.chars().next() else { break };
            if self.take_redirection() {
                self.script.is_plain &= !self.command.is_empty();
            } else if self.take("&&") || self.take("||") || self.take("|") {
                self.end_command(true);
                self.is_due = true;
            } else if self.take(";") {
                self.end_command(true);
            } else if self.take("\n") {
                self.end_command(false);
                if self.has_here_document {
                    return;
                }
            } else if next == '#' {
                self.doubt();
                self.rest = self.rest.trim_start_matches(|c| c != '\n');
            } else if matches!(next, '<' | '>') {
                self.doubt();
                self.has_here_document |= self.rest.starts_with("<<") && !self.rest.starts_with("<<<");
                self.rest = self.rest.trim_start_matches(['<', '>', '&', ' ']);
                self.word();
            } else if ends_word(next) {
                self.doubt();
                self.take_char();
                self.end_command(false);
            } else {
                self.argument();
            }
        }
        self.end_command(false);
    }

    fn take_redirection(&mut self) -> bool {
        let is_whole = |rest: &&str| rest.chars().next().is_none_or(|c| " \t\n;&|".contains(c));
        let rest = REDIRECTIONS.iter().find_map(|known| self.rest.strip_prefix(known).filter(is_whole));
        rest.map(|rest| self.rest = rest).is_some()
    }

    fn end_command(&mut self, is_needed: bool) {
        if self.command.is_empty() {
            self.script.is_plain &= !is_needed;
        } else {
            self.script.commands.push(std::mem::take(&mut self.command));
            self.is_due = false;
        }
    }

    fn argument(&mut self) {
        let word = self.word();
        // In `a>/dev/null` or `3>/dev/null`, it isn't clear whose the redirection is.
        if self.rest.starts_with(['<', '>']) {
            self.doubt();
        }
        let is_first = self.command.is_empty();
        if is_first && (word.text.contains('=') || KEYWORDS.contains(&&*word.text) || word.text == "{") {
            return self.doubt();
        }
        // `%1` resumes a job.
        self.script.is_plain &= !(is_first && (word.expands || word.text.starts_with('%')));
        self.command.push(word);
    }

    fn word(&mut self) -> Word {
        let mut word = Word::default();
        while let Some(c) = self.rest.chars().next().filter(|&c| !ends_word(c)) {
            self.take_char();
            match c {
                '\'' => self.single_quoted(&mut word.text),
                '"' => self.double_quoted(&mut word.text),
                '\\' => match self.take_char() {
                    Some('\n') | None => self.doubt(),
                    Some(escaped) => word.text.push(escaped),
                },
                '*' | '?' | '[' => {
                    // With no folder in front, a file named like a flag would become one.
                    self.script.is_plain &= word.text.contains('/') && !word.text.starts_with('-');
                    word.expands = true;
                    word.text.push(c);
                }
                _ => {
                    word.expands |= c == '~' && (word.text.is_empty() || word.text.ends_with(['=', ':']));
                    self.script.is_plain &= !"${}".contains(c);
                    word.text.push(c);
                }
            }
        }
        word
    }

    fn single_quoted(&mut self, text: &mut String) {
        let quoted = self.rest.split_once('\'');
        self.script.is_plain &= quoted.is_some();
        let (inside, rest) = quoted.unwrap_or((self.rest, ""));
        text.push_str(inside);
        self.rest = rest;
    }

    fn double_quoted(&mut self, text: &mut String) {
        loop {
            match self.take_char() {
                Some('"') => return,
                None => return self.doubt(),
                Some('\\') if self.take("\n") => self.doubt(),
                Some('\\') if self.rest.starts_with(['"', '\\', '$', '`']) => text.extend(self.take_char()),
                Some(c) => {
                    self.script.is_plain &= !"$`".contains(c);
                    text.push(c);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests;
