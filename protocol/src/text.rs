//! Makes an agent's text safe to show.
//!
//! ```
//! use pi_bridge_protocol::text::visible;
//!
//! assert_eq!(visible("rm -rf ~\rls"), "rm -rf ~␍ls");
//! ```

use std::fmt::{self, Write};
use std::ops::Deref;

use serde::Serialize;

/// Text in which no character acts on a terminal, or hides or reorders the others. Only this
/// module's functions make it. It is still text and not markup, so HTML must escape it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline, description = ""))]
#[serde(transparent)]
pub struct SafeText(String);

impl Deref for SafeText {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for SafeText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

impl From<SafeText> for String {
    fn from(text: SafeText) -> Self {
        text.0
    }
}

impl PartialEq<&str> for SafeText {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

/// Whether a terminal would act on `c`, or `c` would hide or reorder the text around it.
fn misleads(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}')
        // Fillers, and tags that spell out ASCII, all drawn as nothing.
        || matches!(c, '\u{ad}' | '\u{180e}' | '\u{3164}' | '\u{ffa0}' | '\u{e0000}'..='\u{e007f}')
}

fn replace(text: &str, is_kept: fn(char) -> bool, placeholder: fn(char, &mut String)) -> SafeText {
    let (mut safe, mut copied) = (String::with_capacity(text.len()), 0);
    for (at, c) in suspects(text).filter(|&(_, c)| misleads(c) && !is_kept(c)) {
        safe += &text[copied..at];
        placeholder(c, &mut safe);
        copied = at + c.len_utf8();
    }
    SafeText(safe + &text[copied..])
}

/// The characters that aren't printable ASCII. Most text has few, so it is searched a block at a time.
fn suspects(text: &str) -> impl Iterator<Item = (usize, char)> {
    const BLOCK: usize = 64;
    let is_suspect = |byte: &u8| !(b' '..=b'~').contains(byte);
    let blocks = (0..).step_by(BLOCK).zip(text.as_bytes().chunks(BLOCK));
    let blocks =
        blocks.filter(move |(_, block)| block.iter().fold(false, |any, byte| any | is_suspect(byte)));
    let bytes =
        blocks.flat_map(|(start, block)| (start..).zip(block)).filter(move |(_, byte)| is_suspect(byte));
    bytes.filter_map(|(at, _)| Some((at, text.get(at..)?.chars().next()?)))
}

fn picture(c: char, out: &mut String) {
    match c {
        '\0'..='\x1f' => out.extend(char::from_u32(0x2400 + u32::from(c))),
        '\x7f' => out.push('␡'),
        _ => _ = write!(out, "<U+{:04X}>", u32::from(c)),
    }
}

/// Shows every control character and bidi override as a placeholder, such as `␛` or `<U+202E>`.
pub fn visible(text: &str) -> SafeText {
    replace(text, |_| false, picture)
}

/// Whether [`visible`] would leave `text` as it is.
pub fn is_visible(text: &str) -> bool {
    !suspects(text).any(|(_, c)| misleads(c))
}

/// Like [`visible`], but keeps line breaks and tabs. CRLF is a line break; a lone CR is not.
pub fn visible_lines(text: &str) -> SafeText {
    replace(&text.replace("\r\n", "\n"), |c| matches!(c, '\n' | '\t'), picture)
}

/// Like [`visible_lines`], but shows every CR, since to a shell that is part of a word.
pub fn visible_code(text: &str) -> SafeText {
    replace(text, |c| matches!(c, '\n' | '\t'), picture)
}

/// The same JSON value, with the characters that JSON allows raw but a terminal obeys escaped.
pub fn visible_json(json: &str) -> SafeText {
    // Valid JSON has these three only between tokens.
    let is_kept = |c| matches!(c, '\n' | '\t');
    replace(json, is_kept, |c, out| match c {
        '\r' => {}
        _ => c.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(out, "\\u{unit:04x}")),
    })
}

/// One safe line of at most `max_chars` characters, with runs of white space folded.
pub fn excerpt(text: &str, max_chars: usize) -> SafeText {
    let mut chars = text.split_ascii_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(max_chars).collect();
    if chars.next().is_some() {
        line.pop();
        line.push('…');
    }
    visible(&line)
}

/// A number with its noun: `1 file`, `2 files`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_overrides_become_placeholders() {
        assert_eq!(visible("a\x1b[2J\u{9b}\u{202e}\x7f\n"), "a␛[2J<U+009B><U+202E>␡␊");
        assert_eq!(visible("日本語 👨‍👩‍👧"), "日本語 👨‍👩‍👧");
    }

    #[test]
    fn a_lone_carriage_return_cannot_overwrite_a_line() {
        assert_eq!(visible_lines("rm -rf ~\rls\r\nok"), "rm -rf ~␍ls\nok");
    }

    #[test]
    fn escaped_json_keeps_its_value() {
        let json = "[\r\n\"\u{9b}\u{202e}\u{e0041}\"]";
        assert_eq!(visible_json(json), "[\n\"\\u009b\\u202e\\udb40\\udc41\"]");
    }

    #[test]
    fn excerpts_are_one_bounded_line() {
        assert_eq!(excerpt("  one\n\ntwo  ", 7), "one two");
        assert_eq!(excerpt("one two three", 7), "one tw…");
    }
}
