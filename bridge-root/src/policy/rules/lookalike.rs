//! Characters that web pages and word processors put in place of typed ones.

/// Names the first of them in `text`.
pub(super) fn find(text: &str) -> Option<&'static str> {
    text.chars().find_map(|c| match c {
        '‘' | '’' | '“' | '”' => Some("a curly quote"),
        '\u{2010}'..='\u{2015}' | '\u{2212}' => Some("a typographic dash"),
        '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}' => Some("an invisible character"),
        _ if c.is_whitespace() && !c.is_ascii() => Some("a no-break or other special space"),
        _ => None,
    })
}
