//! Fits text to the terminal's columns. All that is drawn passes through here, and is made safe here.

use pi_bridge_protocol::text::{excerpt, visible, visible_lines};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthChar;

pub(super) type Rows = Vec<Line<'static>>;

/// The most columns that a terminal may give `text`.
///
/// Terminals differ over joined emoji, variation selectors and many marks, so each character counts for
/// itself and for at least one. That can only leave a row short.
pub(super) fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().map(|c| c.width().unwrap_or(1).max(1)).sum() }
}

/// The pieces that a row may end after: graphemes, or the characters of one that no row could hold.
fn cells(text: &str, room: usize) -> impl Iterator<Item = &str> {
    text.graphemes(true).flat_map(move |cell| {
        let is_too_wide = width(cell) > room;
        cell.split_inclusive(move |_| is_too_wide)
    })
}

/// A line for each of `text`'s.
pub(super) fn lines(text: &str, style: Style) -> impl Iterator<Item = Line<'static>> + use<> {
    let lines: Vec<_> =
        visible_lines(text).split('\n').map(|line| Line::styled(line.to_owned(), style)).collect();
    lines.into_iter()
}

/// Breaks lines into rows of at most `width` columns, between words where it can. Nothing is left out.
pub(super) fn wrap<'a>(lines: impl IntoIterator<Item = Line<'a>>, width: usize) -> Rows {
    let mut rows = Rows::new();
    for line in lines {
        let safe = |span: &Span<'_>| visible(&span.content.replace('\t', "    "));
        let spans: Vec<_> =
            line.spans.iter().map(|span| (safe(span), line.style.patch(span.style))).collect();
        let mut row: Vec<(&str, Style)> = Vec::new();
        let mut used = 0;
        for (text, style) in &spans {
            for cell in cells(text, width) {
                while used + self::width(cell) > width && !row.is_empty() {
                    let after_space = row.iter().rposition(|&(cell, _)| cell == " ").map(|at| at + 1);
                    // Indentation is no place to break, and a short word is no reason for a ragged row.
                    let end = after_space.filter(|&end| end > row.len() / 3).unwrap_or(row.len());
                    rows.push(join(row.drain(..end)));
                    used = row.iter().map(|(cell, _)| self::width(cell)).sum();
                }
                used += self::width(cell);
                row.push((cell, *style));
            }
        }
        rows.push(join(row.into_iter()));
    }
    rows
}

fn join<'a>(cells: impl Iterator<Item = (&'a str, Style)>) -> Line<'static> {
    let mut spans: Vec<Span<'static>> = Vec::new();
    for (cell, style) in cells {
        match spans.last_mut() {
            Some(span) if span.style == style => span.content.to_mut().push_str(cell),
            _ => spans.push(Span::styled(cell.to_owned(), style)),
        }
    }
    Line::from(spans)
}

/// Wraps `lines` beside `marker`, which starts the first row and indents the others.
pub(super) fn hang<'a>(
    marker: &Span<'static>,
    lines: impl IntoIterator<Item = Line<'a>>,
    width: usize,
) -> Rows {
    let indent = marker.width().min(width.saturating_sub(2));
    let mut marker =
        Some(Span::styled(marker.content.chars().take(indent).collect::<String>(), marker.style));
    let mut rows = wrap(lines, width.saturating_sub(indent));
    for row in &mut rows {
        row.spans.insert(0, marker.take().unwrap_or_else(|| " ".repeat(indent).into()));
    }
    rows
}

/// `text` as one safe line of at most `width` columns.
pub(crate) fn fit(text: &str, width: usize) -> String {
    cut(&excerpt(text, width + 1), width)
}

/// The same for a line that is safe already, and whose spaces matter.
pub(super) fn cut(line: &str, width: usize) -> String {
    if self::width(line) <= width {
        return line.into();
    }
    let mut used = 1;
    let fits = |cell: &&str| {
        used += self::width(cell);
        used <= width
    };
    line.graphemes(true).take_while(fits).chain((width > 0).then_some("…")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(text: &str, width: usize) -> Vec<String> {
        wrap(lines(text, Style::new()), width).iter().map(ToString::to_string).collect()
    }

    #[test]
    fn rows_break_between_words_and_keep_indentation() {
        assert_eq!(rows("  one two three\n\tx", 10), ["  one two ", "three", "    x"]);
    }

    #[test]
    fn wide_characters_never_pass_the_edge_or_get_lost() {
        let text = "日本語の 👨‍👩‍👧 テキスト⚠️ e\u{301}nd";
        for width in 2..20 {
            let rows = rows(text, width);
            assert!(rows.iter().all(|row| super::width(row) <= width), "{rows:?}");
            assert_eq!(rows.concat(), text);
            assert!(super::width(&fit(text, width)) <= width);
        }
    }
}
