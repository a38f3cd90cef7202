//! One question of a view: its choices, its field, and what has been done with them.

use crossterm::event::{KeyCode, KeyEvent};
use pi_bridge_protocol::dialog::{FieldRole, Filled, Part};
use ratatui::style::Stylize;

use super::Body;
use super::field::Field;
use super::list::List;
use crate::platform::keys::{control, letter};
use crate::terminal::guard::Meaning;

pub(super) struct Page {
    pub(super) part: Part,
    /// Over the rows in `order`.
    list: List,
    /// Each row's choice, or one past the last for a field that is an alternative to them. The field
    /// comes before any choice that adds a rule, so that the way to it leads over no yes.
    order: Vec<usize>,
    chosen: Vec<bool>,
    field: Field,
    is_noting: bool,
}

impl Page {
    pub(super) fn new(part: Part) -> Self {
        let rows = part.choices.len() + usize::from(part.role() == Some(FieldRole::Alternative));
        let mut order: Vec<_> = (0..rows).collect();
        order.sort_by_key(|&at| part.choices.get(at).is_some_and(|choice| choice.is_lasting));
        // A stray Enter can do no harm on a refusal.
        let is_armed = part.choices.get(part.start).is_none_or(|choice| choice.is_refusal);
        Self {
            list: List::new(rows, part.start, is_armed),
            order,
            chosen: vec![false; part.choices.len()],
            field: part.field.as_ref().map(Field::new).unwrap_or_default(),
            is_noting: false,
            part,
        }
    }

    pub(super) fn is_of_form(&self) -> bool {
        self.part.header.is_some()
    }

    pub(super) fn is_typing(&self) -> bool {
        self.is_noting || self.cursor() == self.chosen.len()
    }

    pub(super) fn filled(&self) -> Filled {
        Filled::new((0..self.chosen.len()).filter(|&at| self.chosen[at]), self.field.text())
    }

    pub(super) fn is_answered(&self) -> bool {
        self.part.is_answered_by(&self.filled())
    }

    /// Whether the field's text is part of the answer.
    fn has_own_answer(&self) -> bool {
        !self.field.text().trim().is_empty() && (self.part.is_multiple || !self.chosen.contains(&true))
    }

    /// The answer so far, for the review.
    pub(super) fn words(&self) -> String {
        let labels = self.filled().choices.into_iter().map(|at| self.part.choices[at].label.to_string());
        labels
            .chain(self.has_own_answer().then(|| self.field.text().trim().to_owned()))
            .collect::<Vec<_>>()
            .join(", ")
    }

    pub(super) fn hints(&self) -> &'static [&'static str] {
        match self.part.role() {
            Some(FieldRole::Answer) if self.field.is_multiline() => &["ctrl-s send", "enter new line"],
            Some(FieldRole::Answer) => &["enter send"],
            Some(FieldRole::Note) if !self.list.is_armed => &["↑↓ or digit choose", "tab add a note"],
            _ if !self.list.is_armed => &["↑↓ or digit choose"],
            Some(FieldRole::Note) if self.is_noting => &["tab options", "enter send"],
            Some(FieldRole::Note) => &["↑↓ move", "tab add a note", "enter send"],
            _ if self.is_yes_or_no() && !self.is_typing() => &["y/n answer", "↑↓ move", "enter choose"],
            Some(FieldRole::Alternative) => &["↑↓ move", "enter send"],
            None if self.chosen.len() < 10 => &["↑↓ move", "enter or digit choose"],
            None => &["↑↓ or number move", "enter choose"],
        }
    }

    pub(super) fn is_armed(&self) -> bool {
        self.list.is_armed
    }

    fn is_yes_or_no(&self) -> bool {
        self.part.choices.get(1).is_some_and(|choice| choice.is_refusal)
    }

    fn is_send(&self, key: KeyEvent) -> bool {
        if self.field.is_multiline() { control(key) == Some('s') } else { key.code == KeyCode::Enter }
    }

    fn named_by(&self, key: KeyEvent) -> Option<usize> {
        letter(key).and_then(|c| self.part.choices.iter().position(|choice| choice.key == Some(c)))
    }

    /// What `key` would do, and the choice that it would make, if any.
    pub(super) fn meaning(&self, key: KeyEvent) -> (Meaning, Option<usize>) {
        let choice = |row: usize| self.order.get(row).copied().filter(|&at| at < self.chosen.len());
        if self.is_send(key) && !self.list.is_armed {
            return (Meaning::Idle, None);
        }
        if self.is_send(key) {
            return (Meaning::Answer, choice(self.list.cursor).filter(|_| !self.part.is_multiple));
        }
        let mut list = self.list;
        match key.code {
            KeyCode::Up
            | KeyCode::Down
            | KeyCode::Left
            | KeyCode::Right
            | KeyCode::Home
            | KeyCode::End
            | KeyCode::Tab
            | KeyCode::BackTab => (Meaning::Move, None),
            _ if self.is_typing() => (Meaning::Text, None),
            KeyCode::Char(' ') if self.is_of_form() => (Meaning::Mark, choice(list.cursor)),
            _ if self.named_by(key).is_some() => (Meaning::Answer, self.named_by(key)),
            _ if !letter(key).is_some_and(|c| c.is_ascii_digit()) => (Meaning::Nothing, None),
            _ => match (list.key(key), choice(list.cursor)) {
                (true, Some(at)) if self.part.is_multiple => (Meaning::Mark, Some(at)),
                (true, Some(at)) if self.part.role() != Some(FieldRole::Note) => (Meaning::Answer, Some(at)),
                _ if list.has_typed() => (Meaning::Mark, None),
                _ => (Meaning::Nothing, None),
            },
        }
    }

    pub(super) fn cursor(&self) -> usize {
        self.order.get(self.list.cursor).copied().unwrap_or_default()
    }

    pub(super) fn move_to(&mut self, choice: usize) {
        self.list.cursor = self.order.iter().position(|&at| at == choice).unwrap_or_default();
    }

    /// True once the question is answered and the person wants to go on.
    pub(super) fn key(&mut self, key: KeyEvent) -> bool {
        let role = self.part.role();
        // The guard lets no key through that means nothing, and no Enter before this.
        self.list.is_armed |= key.code != KeyCode::Tab || role == Some(FieldRole::Note);
        match key.code {
            _ if self.is_send(key) => {
                if !self.part.is_multiple || !self.is_answered() {
                    self.choose_only_cursor();
                }
                return self.is_answered();
            }
            _ if role == Some(FieldRole::Answer) => self.field.key(key),
            KeyCode::Tab | KeyCode::BackTab if role == Some(FieldRole::Note) => self.is_noting ^= true,
            KeyCode::Up | KeyCode::Down => _ = self.list.key(key),
            _ if self.is_typing() => self.field.key(key),
            KeyCode::Left | KeyCode::Right if self.is_yes_or_no() => {
                self.list.cursor = usize::from(key.code == KeyCode::Right);
            }
            KeyCode::Char(' ') if self.is_of_form() => self.pick(),
            _ => {
                let named = self.named_by(key);
                self.move_to(named.unwrap_or(self.cursor()));
                // A note may follow, so there a digit only moves.
                if (named.is_some() || self.list.key(key))
                    && !self.is_typing()
                    && role != Some(FieldRole::Note)
                {
                    self.pick();
                    return !self.part.is_multiple;
                }
            }
        }
        false
    }

    fn pick(&mut self) {
        if self.part.is_multiple { self.chosen[self.list.cursor] ^= true } else { self.choose_only_cursor() }
    }

    fn choose_only_cursor(&mut self) {
        self.chosen = (0..self.chosen.len()).map(|at| at == self.cursor()).collect();
    }

    pub(super) fn paste(&mut self, text: &str) {
        match self.part.role() {
            None => return,
            Some(FieldRole::Note) => self.is_noting = true,
            Some(FieldRole::Answer | FieldRole::Alternative) => self.move_to(self.chosen.len()),
        }
        self.field.paste(text);
    }

    pub(super) fn body(&self, width: usize) -> Body {
        let check = |is_chosen| match (self.is_of_form(), self.part.is_multiple, is_chosen) {
            (false, ..) => "",
            (_, true, true) => "[x] ",
            (_, true, false) => "[ ] ",
            (_, false, true) => "(•) ",
            (_, false, false) => "( ) ",
        };
        let mut body = Body::default();
        for (row, &at) in self.order.iter().enumerate() {
            if let Some(choice) = self.part.choices.get(at) {
                body.append(
                    self.list.option(row, check(self.chosen[at]), choice, width).into(),
                    row == self.list.cursor,
                );
                body.ends.push(body.rows.len());
            } else {
                let marker = self.list.marker(row, check(self.has_own_answer()));
                body.append(self.field.body(&marker, self.is_typing(), width), self.is_typing());
            }
        }
        let marker = match self.part.role() {
            None | Some(FieldRole::Alternative) => return body,
            Some(FieldRole::Answer) => "❯ ".cyan(),
            Some(FieldRole::Note) => "  Note: ".dim(),
        };
        body.append(self.field.body(&marker, self.is_typing(), width), self.is_typing());
        body
    }
}
