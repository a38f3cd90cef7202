//! Makes an agent's text safe to put on a terminal.

use std::borrow::Cow;
use std::fmt::Write;

/// Whether a terminal would act on `c`, or `c` would hide or reorder the text around it.
fn misleads(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{2069}' | '\u{feff}')
}

fn replace(text: &str, is_kept: fn(char) -> bool, placeholder: fn(char, &mut String)) -> Cow<'_, str> {
    let is_safe = |c| !misleads(c) || is_kept(c);
    if text.chars().all(is_safe) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_safe(c) { safe.push(c) } else { placeholder(c, &mut safe) }
    }
    safe.into()
}

fn picture(c: char, out: &mut String) {
    match c {
        '\0'..='\x1f' => out.extend(char::from_u32(0x2400 + u32::from(c))),
        '\x7f' => out.push('␡'),
        _ => _ = write!(out, "<U+{:04X}>", u32::from(c)),
    }
}

/// Shows every control character and bidi override as a placeholder, such as `␛` or `<U+202E>`.
pub fn visible(text: &str) -> Cow<'_, str> {
    replace(text, |_| false, picture)
}

/// Like [`visible`], but keeps line breaks and tabs. CRLF is a line break; a lone CR is not.
pub fn visible_lines(text: &str) -> String {
    replace(&text.replace("\r\n", "\n"), |c| matches!(c, '\n' | '\t'), picture).into_owned()
}

/// The same JSON value, with the characters that JSON allows raw but a terminal obeys escaped.
pub fn visible_json(json: &str) -> Cow<'_, str> {
    // Valid JSON has these three only between tokens.
    let is_kept = |c| matches!(c, '\n' | '\t');
    replace(json, is_kept, |c, out| match c {
        '\r' => {}
        _ => _ = write!(out, "\\u{:04x}", u32::from(c)),
    })
}

/// One safe line of at most `max_chars` characters, with runs of white space folded.
pub fn excerpt(text: &str, max_chars: usize) -> String {
    let mut chars = text.split_ascii_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(max_chars).collect();
    if chars.next().is_some() {
        line.pop();
        line.push('…');
    }
    visible(&line).into_owned()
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
        let json = "[\r\n\"\u{9b}\u{202e}\"]";
        assert_eq!(visible_json(json), "[\n\"\\u009b\\u202e\"]");
    }

    #[test]
    fn excerpts_are_one_bounded_line() {
        assert_eq!(excerpt("  one\n\ntwo  ", 7), "one two");
        assert_eq!(excerpt("one two three", 7), "one tw…");
    }
}
