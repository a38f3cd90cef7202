//! The forms that pick one option.

use crossterm::event::{KeyCode, KeyEvent};
use pi_bridge_protocol::Payload;
use pi_bridge_protocol::dialog::{Confirm, Select, SelectWithNote};
use ratatui::style::{Style, Stylize};

use super::field::Field;
use super::list::{List, letter};
use super::{Body, Form, title};
use crate::terminal::wrap::{self, Rows};

pub(super) struct ConfirmForm {
    confirm: Confirm,
    list: List,
}

impl ConfirmForm {
    const YES: usize = 0;
    const NO: usize = 1;

    pub(super) fn new(confirm: Confirm) -> Self {
        Self { confirm, list: List::new(2, Self::NO) }
    }
}

impl Form for ConfirmForm {
    fn question(&self) -> Rows {
        let message = self.confirm.message.iter().filter(|message| !message.is_empty());
        let mut lines = title(&self.confirm.title);
        lines.extend(message.flat_map(|message| wrap::lines(message, Style::new())));
        lines
    }

    fn body(&self, width: usize) -> Body {
        self.list.body(["Yes", "No"], width)
    }

    fn hints(&self) -> &'static [&'static str] {
        &["y/n answer", "↑↓ move", "enter choose"]
    }

    fn key(&mut self, key: KeyEvent) -> Option<Payload> {
        match (key.code, letter(key)) {
            (_, Some('y')) => return Some(Confirm::reply(true)),
            (_, Some('n')) => return Some(Confirm::reply(false)),
            (KeyCode::Left, _) => self.list.cursor = Self::YES,
            (KeyCode::Right, _) => self.list.cursor = Self::NO,
            _ => {}
        }
        (self.list.key(key) || key.code == KeyCode::Enter)
            .then(|| Confirm::reply(self.list.cursor == Self::YES))
    }
}

pub(super) struct SelectForm {
    select: Select,
    list: List,
}

impl SelectForm {
    pub(super) fn new(select: Select) -> Self {
        Self { list: List::new(select.options.len(), 0), select }
    }

    fn option_named(&self, word: &str) -> Option<&String> {
        self.select.options.iter().find(|option| option.eq_ignore_ascii_case(word))
    }
}

impl Form for SelectForm {
    fn question(&self) -> Rows {
        title(&self.select.title)
    }

    fn body(&self, width: usize) -> Body {
        self.list.body(self.select.options.iter().map(String::as_str), width)
    }

    fn hints(&self) -> &'static [&'static str] {
        if self.select.options.len() < 10 {
            &["↑↓ move", "enter or digit choose"]
        } else {
            &["↑↓ or number move", "enter choose"]
        }
    }

    fn key(&mut self, key: KeyEvent) -> Option<Payload> {
        // Permission gates ask yes or no through a select.
        let option = match letter(key) {
            Some('y') => self.option_named("yes"),
            Some('n') => self.option_named("no"),
            _ if self.list.key(key) || key.code == KeyCode::Enter => {
                self.select.options.get(self.list.cursor)
            }
            _ => None,
        };
        option.map(|option| Select::reply(option))
    }
}

pub(super) struct NoteForm {
    select: SelectWithNote,
    list: List,
    note: Field,
    is_typing: bool,
}

impl NoteForm {
    pub(super) fn new(select: SelectWithNote) -> Self {
        let list = List::new(select.options.len(), select.default_index());
        Self { select, list, note: Field::line("optional"), is_typing: false }
    }
}

impl Form for NoteForm {
    fn question(&self) -> Rows {
        title(&self.select.title)
    }

    fn body(&self, width: usize) -> Body {
        let mut body = self.list.body(self.select.options.iter().map(|option| option.label.as_str()), width);
        body.append(self.note.body("  Note: ".dim(), self.is_typing, width), self.is_typing);
        body
    }

    fn hints(&self) -> &'static [&'static str] {
        if self.is_typing {
            &["tab options", "enter send"]
        } else {
            &["↑↓ move", "tab add a note", "enter send"]
        }
    }

    fn is_typing(&self) -> bool {
        self.is_typing
    }

    fn key(&mut self, key: KeyEvent) -> Option<Payload> {
        match key.code {
            KeyCode::Enter => return Some(self.select.options[self.list.cursor].reply(&self.note.text())),
            KeyCode::Tab | KeyCode::BackTab => self.is_typing = !self.is_typing,
            KeyCode::Up | KeyCode::Down => _ = self.list.key(key),
            _ if self.is_typing => self.note.key(key),
            _ => _ = self.list.key(key),
        }
        None
    }

    fn paste(&mut self, text: &str) {
        self.is_typing = true;
        self.note.paste(text);
    }
}
