//! A screen that its agent draws: its rows for this terminal, and this terminal's keys for it.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use pi_bridge_protocol::screen::{self, Colour, Drawing, Run};
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};
use terminput::{Encoding, Event, KittyFlags};
use unicode_segmentation::UnicodeSegmentation;

use super::guard::Meaning;
use super::picture::CARET;
use crate::platform::keys::{control, is_unlocking};

pub(super) const HINTS: &[&str] = &["ctrl-x dismiss"];

/// Esc belongs to the agent's component.
pub(super) fn is_dismissal(key: KeyEvent) -> bool {
    control(key) == Some('x')
}

/// Nothing is known of its keys, so until the person has turned to it any may be its answer, and Enter
/// would pick whatever it starts on.
pub(super) fn meaning(key: KeyEvent, is_engaged: bool) -> Meaning {
    match key.code {
        _ if is_unlocking(key) => Meaning::Move,
        KeyCode::Enter if is_engaged => Meaning::Answer,
        KeyCode::Enter => Meaning::Nothing,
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
    // No terminal has bytes for these, and the encoder would make some up.
    if key.modifiers.contains(KeyModifiers::CONTROL) && key.code.as_char().is_some_and(|c| !c.is_ascii()) {
        return String::new();
    }
    let mut bytes = [0; 16];
    let event = terminput_crossterm::to_terminput_key(key).map(Event::Key);
    // To an xterm Shift-Enter is Enter, which would send a text in place of breaking its line.
    let is_modified_enter = key.code == KeyCode::Enter && !key.modifiers.is_empty();
    let encoding = if is_modified_enter {
        Encoding::Kitty(KittyFlags::DISAMBIGUATE_ESCAPE_CODES)
    } else {
        Encoding::Xterm
    };
    let size = event.ok().and_then(|event| event.encode(&mut bytes, encoding).ok());
    String::from_utf8_lossy(&bytes[..size.unwrap_or(0)]).into_owned()
}

/// With no escape inside, so that it can't end early and go on as keys.
pub(super) fn encode_paste(text: &str) -> String {
    format!("\x1b[200~{}\x1b[201~", text.replace('\x1b', ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_reach_a_screen_as_an_xterm_sends_them() {
        for (code, modifiers, bytes) in [
            (KeyCode::Char('é'), KeyModifiers::NONE, "é"),
            (KeyCode::Char('Y'), KeyModifiers::SHIFT, "Y"),
            (KeyCode::Char('a'), KeyModifiers::CONTROL, "\x01"),
            (KeyCode::Char('b'), KeyModifiers::ALT, "\x1bb"),
            (KeyCode::Char('ÿ'), KeyModifiers::CONTROL, ""),
            (KeyCode::Enter, KeyModifiers::NONE, "\r"),
            (KeyCode::Enter, KeyModifiers::SHIFT, "\x1b[13;2u"),
            (KeyCode::Esc, KeyModifiers::NONE, "\x1b"),
            (KeyCode::Backspace, KeyModifiers::NONE, "\x7f"),
            (KeyCode::BackTab, KeyModifiers::SHIFT, "\x1b[Z"),
            (KeyCode::Down, KeyModifiers::NONE, "\x1b[B"),
            (KeyCode::Left, KeyModifiers::CONTROL, "\x1b[1;5D"),
            (KeyCode::Home, KeyModifiers::NONE, "\x1b[H"),
            (KeyCode::Delete, KeyModifiers::NONE, "\x1b[3~"),
            (KeyCode::PageDown, KeyModifiers::NONE, "\x1b[6~"),
        ] {
            assert_eq!(encode(KeyEvent::new(code, modifiers)), bytes, "{code:?}");
        }
    }
}
