//! Characters that web pages and word processors put in place of typed ones.

use pi_bridge_protocol::text::is_visible;

/// Names the first of them in `text`.
pub(super) fn find(text: &str) -> Option<&'static str> {
    text.chars().find_map(|c| match c {
        '‘' | '’' | '“' | '”' => Some("a curly quote"),
        '\u{2010}'..='\u{2015}' | '\u{2212}' => Some("a typographic dash"),
        _ if c.is_ascii() => None,
        _ if c.is_whitespace() => Some("a no-break or other special space"),
        _ if !is_visible(c.encode_utf8(&mut [0; 4])) => Some("an invisible character"),
        _ => None,
    })
}

/// `text` as it was probably typed, with each typographic dash as `dash`.
pub(super) fn plain(text: &str, dash: &str) -> String {
    let mut plain = String::new();
    for c in text.chars() {
        match c {
            '‘' | '’' => plain.push('\''),
            '“' | '”' => plain.push('"'),
            '\u{2010}'..='\u{2015}' | '\u{2212}' => plain.push_str(dash),
            _ if c.is_ascii() => plain.push(c),
            _ if c.is_whitespace() => plain.push(' '),
            _ if !is_visible(c.encode_utf8(&mut [0; 4])) => {}
            _ => plain.push(c),
        }
    }
    plain
}
