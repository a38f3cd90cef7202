//! An agent's last message or plan, as rows.

use pi_bridge_protocol::text::visible_lines;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::wrap::{self, Rows};

/// How many bytes of padding and quote marks rendering may add, as [`growth`] reckons them.
const MAX_GROWTH: usize = 4 << 20;

pub(super) fn rows(markdown: &str, width: usize) -> Rows {
    wrap::wrap(lines(markdown), width)
}

pub(super) fn lines(markdown: &str) -> Rows {
    let markdown = visible_lines(markdown);
    if growth(&markdown) > MAX_GROWTH {
        return wrap::lines(&markdown, Style::new()).collect();
    }
    let owned = |line: Line<'_>| {
        let spans = line.spans.into_iter().map(|span| Span::styled(span.content.into_owned(), span.style));
        spans.collect::<Line>().style(line.style)
    };
    tui_markdown::from_str(&markdown).lines.into_iter().map(owned).collect()
}

/// Any line may be padded to a table's width, or given a mark for each quote or list around it. So
/// a small message could otherwise take gigabytes.
fn growth(markdown: &str) -> usize {
    const BYTES_PER_MARK: usize = 16;
    let nesting = |line: &str| line.bytes().take_while(|byte| b">-*+ \t.)0123456789".contains(byte)).count();
    let deepest = markdown.lines().map(nesting).max().unwrap_or_default();
    let tables: usize = markdown.lines().filter(|line| line.contains('|')).map(str::len).sum();
    markdown.lines().count().saturating_mul(tables + BYTES_PER_MARK * deepest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_that_would_balloon_is_shown_as_it_is() {
        assert_eq!(rows("**bold**", 80)[0].to_string(), "bold");
        let quotes = ">".repeat(20_000) + &"a  \n".repeat(20_000);
        let table = format!("|{}|\n|-|\n{}", "x".repeat(20_000), "a\n".repeat(20_000));
        for markdown in [quotes, table] {
            assert!(rows(&markdown, 80).len() < 21_000);
        }
    }
}
