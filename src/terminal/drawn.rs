//! A screen that its agent draws: its rows for this terminal, and this terminal's keys for it.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use pi_bridge_protocol::screen::{self, Colour, Drawing, Run};
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;

use super::guard::Meaning;
use super::picture::CARET;
use crate::platform::keys::{control, is_unlocking};

pub(super) const HINTS: &[&str] = &["ctrl-x dismiss"];

/// Esc belongs to the agent's component.
pub(super) fn is_dismissal(key: KeyEvent) -> bool {
    control(key) == Some('x')
}

/// Nothing is known of its keys, so until the person has turned to it any may be its answer.
pub(super) fn meaning(key: KeyEvent, is_engaged: bool) -> Meaning {
    match key.code {
        _ if is_unlocking(key) => Meaning::Move,
        KeyCode::Enter => Meaning::Answer,
        _ if is_engaged => Meaning::Text,
        _ => Meaning::Answer,
    }
}

pub(super) fn lines(drawing: &Drawing) -> impl Iterator<Item = Line<'static>> {
    drawing.rows.iter().map(|row| {
        let mut spans: Vec<_> = row.iter().flat_map(spans).collect();
        // Padding would wrap wherever we measure a character wider than its author did.
        while let Some(last) = spans.pop_if(|last| last.style == Style::new() && last.content.ends_with(' '))
        {
            spans.extend(
                Some(last.content.trim_end_matches(' '))
                    .filter(|it| !it.is_empty())
                    .map(|it| it.to_owned().into()),
            );
        }
        Line::from(spans)
    })
}

fn spans(run: &Run) -> Vec<Span<'static>> {
    let style = style(run.style);
    if !run.has_cursor {
        return vec![Span::styled(run.text.to_string(), style)];
    }
    let mut cells = run.text.graphemes(true);
    let under = Span::styled(cells.next().unwrap_or(" ").to_owned(), style.patch(CARET));
    vec![under, Span::styled(cells.as_str().to_owned(), style)]
}

fn style(style: screen::Style) -> Style {
    let colour = |colour| match colour {
        Colour::Indexed(index) => Color::Indexed(index),
        Colour::Rgb(red, green, blue) => Color::Rgb(red, green, blue),
    };
    let effects = [
        (style.is_bold, Modifier::BOLD),
        (style.is_dim, Modifier::DIM),
        (style.is_italic, Modifier::ITALIC),
        (style.is_underlined, Modifier::UNDERLINED),
        (style.is_reversed, Modifier::REVERSED),
        (style.is_struck, Modifier::CROSSED_OUT),
    ];
    let add_modifier = effects.into_iter().filter_map(|(is_on, effect)| is_on.then_some(effect)).collect();
    Style { fg: style.foreground.map(colour), bg: style.background.map(colour), add_modifier, ..Style::new() }
}

/// A key as an xterm sends it.
pub(super) fn encode(key: KeyEvent) -> String {
    let is_held = |modifier| key.modifiers.contains(modifier);
    let held = 1
        + u8::from(is_held(KeyModifiers::SHIFT))
        + 2 * u8::from(is_held(KeyModifiers::ALT))
        + 4 * u8::from(is_held(KeyModifiers::CONTROL));
    let cursor = |last: char| if held > 1 { format!("\x1b[1;{held}{last}") } else { format!("\x1b[{last}") };
    let typed = |c: char| if is_held(KeyModifiers::ALT) { format!("\x1b{c}") } else { c.into() };
    match key.code {
        KeyCode::Char(c) if is_held(KeyModifiers::CONTROL) => {
            u8::try_from(c).map(|byte| typed((byte & 0x1f).into())).unwrap_or_default()
        }
        KeyCode::Char(c) => typed(c),
        KeyCode::Enter => typed('\r'),
        KeyCode::Tab => typed('\t'),
        KeyCode::Esc => typed('\x1b'),
        KeyCode::Backspace => typed('\x7f'),
        KeyCode::Up => cursor('A'),
        KeyCode::Down => cursor('B'),
        KeyCode::Right => cursor('C'),
        KeyCode::Left => cursor('D'),
        KeyCode::End => cursor('F'),
        KeyCode::Home => cursor('H'),
        KeyCode::BackTab => "\x1b[Z".into(),
        KeyCode::Delete => "\x1b[3~".into(),
        KeyCode::PageUp => "\x1b[5~".into(),
        KeyCode::PageDown => "\x1b[6~".into(),
        _ => String::new(),
    }
}

/// With no escape inside, so that it can't end early and go on as keys.
pub(super) fn encode_paste(text: &str) -> String {
    format!("\x1b[200~{}\x1b[201~", text.replace('\x1b', ""))
}
