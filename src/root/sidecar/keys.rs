//! Pi's names for keys. Pi does the decoding, since it chose how the terminal encodes them.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

/// Reads a name such as `ctrl+s`. An unknown one is a key that means nothing.
pub(super) fn named(mut name: &str) -> KeyEvent {
    let mut modifiers = KeyModifiers::NONE;
    while let Some((modifier, rest)) = name.split_once('+').filter(|(_, rest)| !rest.is_empty()) {
        modifiers |= match modifier {
            "ctrl" => KeyModifiers::CONTROL,
            "alt" => KeyModifiers::ALT,
            "shift" => KeyModifiers::SHIFT,
            _ => return KeyCode::Null.into(),
        };
        name = rest;
    }
    let code = match name {
        // In Pi it closes a dialog, and ends nothing else.
        "c" if modifiers == KeyModifiers::CONTROL => return KeyCode::Esc.into(),
        "tab" if modifiers == KeyModifiers::SHIFT => KeyCode::BackTab,
        "tab" => KeyCode::Tab,
        "enter" => KeyCode::Enter,
        "escape" => KeyCode::Esc,
        "space" => KeyCode::Char(' '),
        "backspace" => KeyCode::Backspace,
        "delete" => KeyCode::Delete,
        "home" => KeyCode::Home,
        "end" => KeyCode::End,
        "pageUp" => KeyCode::PageUp,
        "pageDown" => KeyCode::PageDown,
        "up" => KeyCode::Up,
        "down" => KeyCode::Down,
        "left" => KeyCode::Left,
        "right" => KeyCode::Right,
        _ => name.parse().map_or(KeyCode::Null, KeyCode::Char),
    };
    KeyEvent::new(code, modifiers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_with_an_unknown_name_or_modifier_is_no_letter() {
        assert_eq!(named("ctrl+s"), KeyEvent::new(KeyCode::Char('s'), KeyModifiers::CONTROL));
        assert_eq!(named("alt++"), KeyEvent::new(KeyCode::Char('+'), KeyModifiers::ALT));
        assert_eq!(["super+y", "f5", ""].map(named), [KeyCode::Null.into(); 3]);
    }
}
