use crossterm::event::{KeyCode, KeyEvent};
use pi_bridge_protocol::dialog::ViewChoice;
use ratatui::style::Style;
use ratatui::text::Span;

use crate::platform::keys::letter;
use crate::terminal::wrap::{self, Rows};

/// A cursor over numbered options.
#[derive(Clone, Copy)]
pub(super) struct List {
    pub(super) cursor: usize,
    /// Whether Enter may take the option under the cursor.
    pub(super) is_armed: bool,
    len: usize,
    /// The number typed so far, in a list too long for one digit.
    typed: usize,
}

impl List {
    pub(super) fn new(len: usize, cursor: usize, is_armed: bool) -> Self {
        Self { cursor, is_armed, len, typed: 0 }
    }

    /// Moves the cursor. True if the key was a digit that names an option beyond doubt.
    pub(super) fn key(&mut self, key: KeyEvent) -> bool {
        let typed = std::mem::take(&mut self.typed);
        match (key.code, letter(key).and_then(|c| c.to_digit(10))) {
            (KeyCode::Up, _) => self.cursor = self.cursor.saturating_sub(1),
            (KeyCode::Down, _) => self.cursor = (self.cursor + 1).min(self.len - 1),
            (KeyCode::Home, _) => self.cursor = 0,
            (KeyCode::End, _) => self.cursor = self.len - 1,
            (_, Some(digit)) => {
                let digit = digit as usize;
                let numbers = [typed * 10 + digit, digit];
                if let Some(number) = numbers.into_iter().find(|number| (1..=self.len).contains(number)) {
                    (self.cursor, self.typed) = (number - 1, number);
                    return self.len < 10;
                }
            }
            _ => {}
        }
        false
    }

    /// Whether the latest key was a digit of an option's number.
    pub(super) fn has_typed(self) -> bool {
        self.typed > 0
    }

    /// What starts option `at`'s row. The pointer shows the cursor even with no colour.
    pub(super) fn marker(&self, at: usize, check: &str) -> Span<'static> {
        let pointer = match (at == self.cursor, self.is_armed) {
            (true, true) => '❯',
            (true, false) => '·',
            (false, _) => ' ',
        };
        let digits = self.len.to_string().len();
        Span::styled(format!("{pointer} {:>digits$}. {check}", at + 1), self.style(at))
    }

    pub(super) fn option(&self, at: usize, check: &str, choice: &ViewChoice, width: usize) -> Rows {
        let detail = choice.description.iter().flat_map(|detail| wrap::lines(detail, Style::new().dim()));
        // The marker has the number already.
        let unnumbered =
            [". ", ") "].iter().find_map(|mark| choice.label.strip_prefix(&format!("{}{mark}", at + 1)));
        wrap::hang(
            &self.marker(at, check),
            wrap::lines(unnumbered.unwrap_or(&choice.label), self.style(at)).chain(detail),
            width,
        )
    }

    fn style(&self, at: usize) -> Style {
        if at == self.cursor && self.is_armed { Style::new().cyan().bold() } else { Style::new() }
    }
}
