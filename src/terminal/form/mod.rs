//! The part of a dialog that differs by type: what it asks, what it offers, and what keys do.

mod choice;
mod field;
mod list;
mod questions;
mod text;

use std::ops::Range;

use crossterm::event::KeyEvent;
use pi_bridge_protocol::Payload;
use pi_bridge_protocol::dialog::Dialog;
use pi_bridge_root::Request;
use ratatui::style::Style;

use self::choice::{ConfirmForm, NoteForm, SelectForm};
pub(super) use self::list::letter;
use self::questions::QuestionsForm;
use self::text::TextForm;
use super::wrap::{self, Rows};

pub(super) trait Form: Send {
    /// Which page shows. The question changes only with it.
    fn page(&self) -> usize {
        0
    }

    fn question(&self) -> Rows;

    fn body(&self, width: usize) -> Body;

    /// The keys, most needed first.
    fn hints(&self) -> &'static [&'static str];

    /// Whether letters go into a text field.
    fn is_typing(&self) -> bool {
        false
    }

    /// Takes a key, and returns the reply if it completes the form.
    fn key(&mut self, key: KeyEvent) -> Option<Payload>;

    fn paste(&mut self, _text: &str) {}
}

/// The choices or the text field, wrapped.
#[derive(Default)]
pub(super) struct Body {
    pub(super) rows: Rows,
    /// The rows that must be in view.
    pub(super) focus: Range<usize>,
}

impl Body {
    fn append(&mut self, part: Self, has_focus: bool) {
        if has_focus {
            self.focus = self.rows.len() + part.focus.start..self.rows.len() + part.focus.end;
        }
        self.rows.extend(part.rows);
    }
}

impl From<Rows> for Body {
    fn from(rows: Rows) -> Self {
        Self { focus: 0..rows.len(), rows }
    }
}

pub(super) fn for_request(request: &Request) -> Box<dyn Form> {
    match request.dialog() {
        Some(Dialog::Confirm(confirm)) => Box::new(ConfirmForm::new(confirm)),
        Some(Dialog::Select(select)) => Box::new(SelectForm::new(select)),
        Some(Dialog::Input(input)) => Box::new(TextForm::input(&input)),
        Some(Dialog::Editor(editor)) => Box::new(TextForm::editor(&editor)),
        Some(Dialog::Questions(questions)) => Box::new(QuestionsForm::new(questions)),
        Some(Dialog::SelectWithNote(select)) => Box::new(NoteForm::new(select)),
        _ => Box::new(TextForm::raw(request)),
    }
}

fn title(text: &str) -> Rows {
    wrap::lines(text, Style::new().bold()).collect()
}
