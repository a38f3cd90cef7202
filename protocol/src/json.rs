//! JSON as JavaScript writes it.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// Replaces each lone surrogate escape with U+FFFD.
///
/// JavaScript writes one whenever it cuts a string in the middle of an emoji, and `serde_json`
/// refuses to read it into a `String`.
pub fn mend_surrogates(json: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("\\u"));
    let bytes = json.as_bytes();
    let mut mended = Cow::Borrowed(json);
    let mut from = 0;
    while let Some(at) = bytes.get(from..).and_then(|rest| ESCAPE.find(rest)) {
        let at = from + at;
        from = at + 2;
        if is_escaped(bytes, at) {
            continue;
        }
        match (escaped_unit(json, at), escaped_unit(json, at + ESCAPE_LEN)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => from = at + 2 * ESCAPE_LEN,
            (Some(0xD800..=0xDFFF), _) => mended.to_mut().replace_range(at..at + ESCAPE_LEN, "\\ufffd"),
            _ => {}
        }
    }
    mended
}

const ESCAPE_LEN: usize = "\\u0000".len();

fn escaped_unit(json: &str, at: usize) -> Option<u16> {
    u16::from_str_radix(json.get(at..at + ESCAPE_LEN)?.strip_prefix("\\u")?, 16).ok()
}

/// Reads a field that is only informative: one of the wrong shape counts as absent.
pub fn lenient<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned + Default,
{
    let raw = Box::<RawValue>::deserialize(deserializer)?;
    Ok(serde_json::from_str(raw.get()).unwrap_or_default())
}

/// Removes the white space between the tokens of valid JSON. `None` if there is none.
pub(crate) fn compact(json: &str) -> Option<String> {
    let (bytes, mut kept, mut copied, mut at) = (json.as_bytes(), String::new(), 0, 0);
    while let Some(&byte) = bytes.get(at) {
        if byte == b'"' {
            at = closing_quote(bytes, at);
        } else if byte.is_ascii_whitespace() {
            kept += &json[copied..at];
            copied = at + 1;
        }
        at += 1;
    }
    (copied > 0).then(|| kept + &json[copied..])
}

/// Starts a line for each of the outermost fields of compact JSON.
pub(crate) fn indent_fields(json: &str) -> String {
    let (bytes, mut text, mut copied, mut at, mut depth) = (json.as_bytes(), String::new(), 0, 0, 0_usize);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'"' => at = closing_quote(bytes, at),
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            b',' if depth == 1 && bytes[0] == b'{' => {
                text.extend([&json[copied..=at], "\n "]);
                copied = at + 1;
            }
            _ => {}
        }
        at += 1;
    }
    text + &json[copied..]
}

fn closing_quote(json: &[u8], opening: usize) -> usize {
    let mut quotes = memchr::memchr_iter(b'"', &json[opening + 1..]).map(|at| opening + 1 + at);
    quotes.find(|&at| !is_escaped(json, at)).unwrap_or(json.len())
}

fn is_escaped(json: &[u8], at: usize) -> bool {
    json[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_lone_surrogates_are_mended() {
        for (json, text) in [
            (r#""cut \ud83d""#, "cut \u{fffd}"),
            (r#""\uDE00 tail""#, "\u{fffd} tail"),
            (r#""\ud83d\ud83d\ude00""#, "\u{fffd}😀"),
            (r#""\\ud83d""#, r"\ud83d"),
            (r#""\\\ud83d\n""#, "\\\u{fffd}\n"),
        ] {
            assert_eq!(serde_json::from_str::<String>(&mend_surrogates(json)).unwrap(), text);
        }
    }

    #[test]
    fn compacting_keeps_strings_whole() {
        let json = "{ \"a b\" : [ 1,\r\n \"c \\\" d\\\\\" , 2 ] }";
        assert_eq!(compact(json).unwrap(), r#"{"a b":[1,"c \" d\\",2]}"#);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_utf16_reads_as_its_lossy_decoding(
            units in prop::collection::vec(prop_oneof![0xD7FE..0xE002_u16, Just(0x5C)], 0..12),
        ) {
            let mut json = String::from('"');
            for unit in &units {
                write!(json, "\\u{unit:04x}").unwrap();
            }
            json.push('"');
            let text: String = serde_json::from_str(&mend_surrogates(&json)).unwrap();
            prop_assert_eq!(text, String::from_utf16_lossy(&units));
        }

        #[test]
        fn mending_any_text_keeps_its_length(text in r#"[\\ud8cé"0]{0,24}"#) {
            prop_assert_eq!(mend_surrogates(&text).len(), text.len());
        }
    }
}
