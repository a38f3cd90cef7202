//! What the keyboard sent, as keys and pastes.

use std::time::Instant;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Input {
    Key(KeyEvent),
    Paste(String),
    /// A key that came while another program was reading the terminal too.
    #[cfg_attr(windows, expect(dead_code, reason = "only Unix can tell"))]
    Shared,
    Resize,
}

/// An input and when it came, which may be well before it is looked at.
pub(crate) type Timed = (Input, Instant);

/// The character that a key types, in lower case. Ctrl-Y is not a "y", and a full-width `２` is a "2".
pub(crate) fn letter(key: KeyEvent) -> Option<char> {
    const FULL_WIDTH_OFFSET: u32 = '！' as u32 - '!' as u32;
    let c = key
        .code
        .as_char()
        .filter(|_| !key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT))?;
    let narrow =
        if ('！'..='～').contains(&c) { char::from_u32(u32::from(c) - FULL_WIDTH_OFFSET)? } else { c };
    Some(narrow.to_ascii_lowercase())
}

pub(crate) fn control(key: KeyEvent) -> Option<char> {
    key.code.as_char().filter(|_| key.modifiers == KeyModifiers::CONTROL)
}

/// Whether it is Tab or an arrow, which no word has.
pub(crate) fn is_unlocking(key: KeyEvent) -> bool {
    matches!(key.code, KeyCode::Tab | KeyCode::Up | KeyCode::Down | KeyCode::Left | KeyCode::Right)
}

/// Reads a Unix terminal's bytes, which may split a key anywhere.
#[cfg(any(unix, test))]
#[derive(Default)]
pub(super) struct Decoder {
    unfinished: Vec<u8>,
}

#[cfg(any(unix, test))]
impl Decoder {
    const ESCAPE: u8 = 0x1b;
    const PASTE_START: &[u8] = b"\x1b[200~";

    pub(super) fn push(&mut self, byte: u8) -> Option<Input> {
        if byte == Self::ESCAPE && !self.is_in_paste() {
            // It starts a new key, so what came before is all that there was.
            let earlier = self.give_up();
            self.unfinished.push(byte);
            return earlier;
        }
        self.unfinished.push(byte);
        let parsed = terminput::Event::parse_from(&self.unfinished);
        if !matches!(parsed, Ok(None)) {
            self.unfinished.clear();
        }
        match parsed.ok()?? {
            terminput::Event::Key(key) => Self::key(key).map(Input::Key),
            terminput::Event::Paste(text) => Some(Input::Paste(text)),
            _ => None,
        }
    }

    /// Whether the rest of a key is due. A paste may take as long as it likes.
    pub(super) fn is_waiting(&self) -> bool {
        !self.unfinished.is_empty() && !self.is_in_paste()
    }

    /// No more has come: a lone escape is the Esc key, and half of anything else is nothing.
    pub(super) fn give_up(&mut self) -> Option<Input> {
        (std::mem::take(&mut self.unfinished) == [Self::ESCAPE]).then(|| Input::Key(KeyCode::Esc.into()))
    }

    fn is_in_paste(&self) -> bool {
        self.unfinished.starts_with(Self::PASTE_START)
    }

    fn key(key: terminput::KeyEvent) -> Option<KeyEvent> {
        let key = terminput_crossterm::to_crossterm_key(key);
        // What was typed before raw mode has a line feed for Enter.
        Some(if control(key) == Some('j') { KeyCode::Enter.into() } else { key }).filter(KeyEvent::is_press)
    }
}

/// Reads the keys that a Windows console had ready at one moment.
///
/// It reports AltGr as Ctrl and Alt together, and a paste as so many keys.
#[cfg(any(windows, test))]
pub(super) fn from_console(mut keys: Vec<KeyEvent>) -> Vec<Input> {
    const ALT_GR: KeyModifiers = KeyModifiers::CONTROL.union(KeyModifiers::ALT);
    for key in keys.iter_mut().filter(|key| key.modifiers.contains(ALT_GR) && key.code.as_char().is_some()) {
        key.modifiers.remove(ALT_GR);
    }
    let character = |key: &KeyEvent| match key.code {
        KeyCode::Enter => Some('\n'),
        KeyCode::Tab => Some('\t'),
        code => letter(*key).and(code.as_char()),
    };
    match keys.iter().map(character).collect::<Option<String>>() {
        Some(text) if keys.len() > 1 && text.contains('\n') => vec![Input::Paste(text)],
        _ => keys.into_iter().map(Input::Key).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(code: KeyCode) -> Input {
        Input::Key(code.into())
    }

    /// Each `|` is a pause long enough to end a key.
    fn decode(bytes: &str) -> Vec<Input> {
        let mut decoder = Decoder::default();
        let step = |byte| match byte {
            b'|' => decoder.is_waiting().then(|| decoder.give_up())?,
            _ => decoder.push(byte),
        };
        bytes.bytes().filter_map(step).collect()
    }

    #[test]
    fn an_escape_is_a_key_only_if_nothing_follows() {
        assert_eq!(
            decode("\x1b[B\x1b|\x1b\x1bOA"),
            [KeyCode::Down, KeyCode::Esc, KeyCode::Esc, KeyCode::Up].map(key)
        );
    }

    #[test]
    fn a_key_that_makes_no_sense_costs_no_other() {
        assert_eq!(
            decode("\x1b[Ey\x1b[|n\x1b[999;9z\x1b[\x1b[A"),
            [KeyCode::Char('y'), KeyCode::Char('n'), KeyCode::Up].map(key)
        );
    }

    #[test]
    fn a_slow_paste_stays_a_paste() {
        assert_eq!(decode("\x1b[200~y|\r\x1b[A日\x1b[201~"), [Input::Paste("y\r\x1b[A日".into())]);
    }

    #[test]
    fn a_windows_console_types_alt_gr_characters_and_pastes_line_breaks() {
        let alt_gr = KeyEvent::new(KeyCode::Char('@'), KeyModifiers::CONTROL | KeyModifiers::ALT);
        assert_eq!(from_console(vec![alt_gr]), [key(KeyCode::Char('@'))]);
        assert_eq!(from_console(vec![alt_gr, KeyCode::Enter.into()]), [Input::Paste("@\n".into())]);
        assert_eq!(from_console(vec![KeyCode::Enter.into()]), [key(KeyCode::Enter)]);
    }
}
