use crossterm::event::KeyEvent;
use pi_bridge_protocol::dialog;
use pi_bridge_protocol::text::SafeText;
use ratatui::style::{Styled, Stylize};
use ratatui::text::{Line, Span};
use ratatui_textarea::{CursorMove, DataCursor, TextArea};
use unicode_segmentation::UnicodeSegmentation;

use super::Body;
use crate::terminal::picture::{CARET, is_caret};
use crate::terminal::wrap;

/// Editable text. `TextArea` does the editing; the drawing is ours, so that a prefill's control
/// characters show as placeholders and still come back unchanged.
#[derive(Default)]
pub(super) struct Field {
    area: TextArea<'static>,
    placeholder: SafeText,
    is_multiline: bool,
    is_secret: bool,
}

impl Field {
    pub(super) fn new(field: &dialog::Field) -> Self {
        let mut area = TextArea::from(field.prefill.split('\n'));
        area.set_hard_tab_indent(field.prefill.contains('\t'));
        area.move_cursor(CursorMove::Bottom);
        area.move_cursor(CursorMove::End);
        Self {
            area,
            placeholder: field.placeholder.clone(),
            is_multiline: field.is_multiline,
            is_secret: field.is_secret,
        }
    }

    pub(super) fn is_multiline(&self) -> bool {
        self.is_multiline
    }

    pub(super) fn text(&self) -> String {
        self.area.lines().join(if self.is_multiline { "\n" } else { "" })
    }

    pub(super) fn key(&mut self, key: KeyEvent) {
        self.area.input(key);
    }

    /// Terminals paste line breaks as CR. In a one-line field they become spaces, and never send.
    pub(super) fn paste(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        self.area.insert_str(if self.is_multiline {
            text
        } else {
            text.trim_end_matches('\n').replace('\n', " ")
        });
    }

    pub(super) fn body(&self, marker: &Span<'static>, has_focus: bool, width: usize) -> Body {
        let DataCursor(cursor_row, cursor_column) = self.area.cursor();
        let masked = self.is_secret.then(|| {
            self.area.lines().iter().map(|line| "•".repeat(line.chars().count())).collect::<Vec<_>>()
        });
        let shown = masked.as_deref().unwrap_or(self.area.lines());
        let mut lines: Vec<Line<'_>> = shown.iter().map(|line| line.as_str().into()).collect();
        if has_focus {
            let line = &shown[cursor_row];
            let at = line.char_indices().nth(cursor_column).map_or(line.len(), |(at, _)| at);
            let (before, rest) = line.split_at(at);
            let under = rest.graphemes(true).next();
            let after = &rest[under.map_or(0, str::len)..];
            lines[cursor_row] =
                vec![before.into(), under.unwrap_or(" ").set_style(CARET), after.into()].into();
        }
        if self.area.is_empty() {
            lines[0].push_span((*self.placeholder).dim());
        }
        let rows = wrap::hang(marker, lines, width);
        let has_cursor = |row: &Line<'_>| row.iter().any(|span| is_caret(span.style));
        let focus = rows.iter().position(has_cursor).unwrap_or(0);
        Body { rows, focus: focus..focus + 1, ends: Vec::new() }
    }
}
