//! A screenful of rows, and the bytes that paint it.
//!
//! Terminals disagree about the width of many characters. So each piece of a row is written as one run
//! from a fixed column, and the terminal lays it out by its own measure, within the room that
//! [`super::wrap::width`] left. Nothing is ever written over a character that it drew wider than we expect.

use crossterm::style::{ContentStyle, ResetColor, SetAttributes, SetBackgroundColor, SetForegroundColor};
use crossterm::{Command, cursor, terminal};
use pi_bridge_protocol::screen::CURSOR;
use ratatui::backend::IntoCrossterm;
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use serde::Deserialize;

/// Marks the span that a text field's caret is at. It is never drawn.
pub(super) const CARET: Style = Style::new().rapid_blink();

/// Text, and the column that it starts at.
pub(crate) type Piece<Text = Line<'static>> = (usize, Text);

/// The escapes that Pi's theme has in place of our colours.
#[derive(Clone, Default, Deserialize)]
pub(crate) struct Theme {
    accent: String,
    warning: String,
    added: String,
    removed: String,
}

impl Theme {
    fn paint(&self, span: &Span<'_>, line_style: Style) -> String {
        let mut style = line_style.patch(span.style);
        let mut painter = Painter { bytes: Vec::new(), has_colour: true };
        if is_caret(style) {
            // Pi hides the real cursor, and only puts it there for an input method's sake.
            painter.bytes.extend(CURSOR.bytes());
            style = style.reversed();
            style.add_modifier.remove(CARET.add_modifier);
        }
        let themed = match style.fg {
            Some(Color::Cyan) => Some(&self.accent),
            Some(Color::Yellow) => Some(&self.warning),
            Some(Color::Green) => Some(&self.added),
            Some(Color::Red) => Some(&self.removed),
            _ => None,
        };
        if let Some(escape) = themed {
            style.fg = None;
            painter.bytes.extend(escape.bytes());
        }
        painter.text(&span.content, style.into_crossterm());
        if themed.is_some() {
            painter.send(ResetColor);
        }
        String::from_utf8_lossy(&painter.bytes).into_owned()
    }
}

#[derive(Default)]
pub(crate) struct Picture {
    rows: Vec<Vec<Piece>>,
}

impl Picture {
    pub(super) fn new(height: usize) -> Self {
        Self { rows: vec![Vec::new(); height] }
    }

    /// What falls below the last row is left out.
    pub(super) fn put(&mut self, column: usize, row: usize, line: impl Into<Line<'static>>) {
        if let Some(pieces) = self.rows.get_mut(row) {
            pieces.push((column, line.into()));
        }
    }

    /// The rows that are in use, for Pi to show.
    pub(crate) fn themed(&self, theme: &Theme) -> Vec<Vec<Piece<String>>> {
        let used = self.rows.iter().rposition(|row| !row.is_empty()).map_or(0, |last| last + 1);
        let paint = |(x, line): &Piece| (*x, line.iter().map(|span| theme.paint(span, line.style)).collect());
        self.rows[..used].iter().map(|row| row.iter().map(paint).collect()).collect()
    }

    /// The bytes that turn a screen which shows `old` into this. They are one synchronized update, so that
    /// a slow link doesn't show one dialog's question above another's options.
    pub(super) fn paint_over(&self, old: &Self, has_colour: bool) -> Vec<u8> {
        let mut painter = Painter { bytes: Vec::new(), has_colour };
        painter.send(terminal::BeginSynchronizedUpdate);
        painter.send(cursor::Hide);
        for (y, pieces) in self.rows.iter().enumerate().filter(|&(y, row)| old.rows.get(y) != Some(row)) {
            painter.go(0, y);
            painter.send(terminal::Clear(terminal::ClearType::CurrentLine));
            for piece in pieces {
                painter.piece(piece, y, usize::MAX);
            }
        }
        // Writing the text before the caret again leaves the cursor where this terminal has the caret.
        for (y, piece) in self.rows.iter().enumerate().flat_map(|(y, row)| row.iter().map(move |it| (y, it)))
        {
            if let Some(caret) = piece.1.iter().position(|span| is_caret(span.style)) {
                painter.piece(piece, y, caret);
                painter.send(cursor::Show);
            }
        }
        painter.send(terminal::EndSynchronizedUpdate);
        painter.bytes
    }
}

pub(super) fn is_caret(style: Style) -> bool {
    style.add_modifier.contains(CARET.add_modifier)
}

struct Painter {
    bytes: Vec<u8>,
    has_colour: bool,
}

impl Painter {
    fn send(&mut self, command: impl Command) {
        let mut codes = String::new();
        _ = command.write_ansi(&mut codes);
        self.bytes.extend(codes.bytes());
    }

    fn go(&mut self, x: usize, y: usize) {
        self.send(cursor::MoveTo(x.try_into().unwrap_or(u16::MAX), y.try_into().unwrap_or(u16::MAX)));
    }

    fn piece(&mut self, (x, line): &Piece, y: usize, spans: usize) {
        self.go(*x, y);
        for span in line.iter().take(spans) {
            let mut style = line.style.patch(span.style);
            style.add_modifier.remove(CARET.add_modifier);
            if !self.has_colour {
                (style.fg, style.bg) = (None, None);
            }
            self.text(&span.content, style.into_crossterm());
        }
    }

    /// On Windows, `PrintStyledContent` may call the console instead, and drops the text if that fails.
    fn text(&mut self, text: &str, style: ContentStyle) {
        if let Some(colour) = style.foreground_color {
            self.send(SetForegroundColor(colour));
        }
        if let Some(colour) = style.background_color {
            self.send(SetBackgroundColor(colour));
        }
        self.send(SetAttributes(style.attributes));
        self.bytes.extend(text.bytes());
        if style != ContentStyle::default() {
            self.send(ResetColor);
        }
    }
}
