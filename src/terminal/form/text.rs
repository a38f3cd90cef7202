//! The forms that take typed text.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use pi_bridge_protocol::Payload;
use pi_bridge_protocol::dialog::{Editor, Input};
use pi_bridge_root::Request;
use ratatui::style::{Style, Stylize};

use super::field::Field;
use super::{Body, Form, title};
use crate::terminal::wrap::{self, Rows};

pub(super) struct TextForm {
    question: Rows,
    field: Field,
    kind: Kind,
}

enum Kind {
    Input,
    Editor,
    /// A type with no dialog of its own. The person writes the reply's JSON.
    Raw {
        complaint: Option<String>,
    },
}

impl TextForm {
    pub(super) fn input(input: &Input) -> Self {
        let field = Field::line(input.placeholder.as_deref().unwrap_or_default());
        Self { question: title(&input.title), field, kind: Kind::Input }
    }

    pub(super) fn editor(editor: &Editor) -> Self {
        let field = Field::lines(editor.prefill.as_deref().unwrap_or_default());
        Self { question: title(&editor.title), field, kind: Kind::Editor }
    }

    pub(super) fn raw(request: &Request) -> Self {
        let mut question = title(request.content_type());
        question.extend(wrap::lines(request.payload().as_str(), Style::new()));
        Self { question, field: Field::line("the reply, as JSON"), kind: Kind::Raw { complaint: None } }
    }
}

impl Form for TextForm {
    fn question(&self) -> Rows {
        self.question.clone()
    }

    fn body(&self, width: usize) -> Body {
        let mut body = self.field.body("❯ ".cyan(), true, width);
        if let Kind::Raw { complaint: Some(complaint) } = &self.kind {
            body.rows.extend(wrap::wrap(wrap::lines(complaint, Style::new().red()), width));
        }
        body
    }

    fn hints(&self) -> &'static [&'static str] {
        match self.kind {
            Kind::Editor => &["ctrl-s send", "enter new line"],
            Kind::Input | Kind::Raw { .. } => &["enter send"],
        }
    }

    fn is_typing(&self) -> bool {
        true
    }

    fn key(&mut self, key: KeyEvent) -> Option<Payload> {
        match (&mut self.kind, key.code) {
            (Kind::Input, KeyCode::Enter) => return Some(Input::reply(&self.field.text())),
            (Kind::Editor, KeyCode::Char('s')) if key.modifiers == KeyModifiers::CONTROL => {
                return Some(Editor::reply(&self.field.text()));
            }
            (Kind::Raw { complaint }, KeyCode::Enter) => match self.field.text().parse() {
                Ok(reply) => return Some(reply),
                Err(error) => *complaint = Some(format!("Not JSON: {error}")),
            },
            _ => self.field.key(key),
        }
        None
    }

    fn paste(&mut self, text: &str) {
        self.field.paste(text);
    }
}
