//! A diff as rows. Agents also send what only looks like one, so no line is refused, and none is left out.

use pi_bridge_protocol::text::{SafeText, visible};
use serde::Serialize;

use super::marks::{self, Piece};

/// Words are compared in this many pairs of lines, of at most this length.
const COMPARED_LINES: usize = 1000;
const COMPARED_BYTES: usize = 1000;

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "DiffFile"))]
pub(super) struct File {
    pub(super) path: Option<SafeText>,
    rows: Vec<Row>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "DiffRow"))]
pub(super) struct Row {
    kind: Kind,
    /// In the new file, or for a removed line in the old one.
    number: Option<u64>,
    pieces: Vec<Piece>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "DiffKind"))]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    Kept,
    Added,
    Removed,
    /// A hunk's head, or anything else that is no line of the file.
    Other,
}

/// The lines that a hunk's head has announced for one side, and that have yet to come.
type Lines = std::ops::Range<u64>;

pub(super) fn parse(diff: &str) -> Vec<File> {
    let (mut files, mut file) = (Vec::new(), File::default());
    let (mut old, mut new) = (Lines::default(), Lines::default());
    let mut lines = diff.split('\n').peekable();
    while let Some(line) = lines.next() {
        // Within a hunk, `--- a` is the removal of `-- a`.
        if old.is_empty()
            && new.is_empty()
            && let Some(from) = line.strip_prefix("--- ")
            && let Some(to) = lines.next_if(|next| next.starts_with("+++ ")).map(|next| &next[4..])
        {
            let path = if from == to { visible(to) } else { visible(&format!("{from} → {to}")) };
            files.push(std::mem::replace(&mut file, File { path: Some(path), rows: Vec::new() }));
            continue;
        }
        let (kind, number, text) = match line.split_at_checked(1) {
            Some(("+", text)) => (Kind::Added, new.next(), text),
            Some(("-", text)) => (Kind::Removed, old.next(), text),
            Some((" ", text)) => (Kind::Kept, old.next().and(new.next()), text),
            _ => {
                if let Some(sides) = hunk(line) {
                    (old, new) = sides;
                }
                (Kind::Other, None, line)
            }
        };
        file.rows.push(Row { kind, number, pieces: marks::none(text) });
    }
    files.push(file);
    files.retain(|file| file.path.is_some() || !file.rows.is_empty());
    mark_words(&mut files);
    files
}

/// Reads `@@ -3,2 +3 @@`.
fn hunk(head: &str) -> Option<(Lines, Lines)> {
    let (old, new) = head.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
    let side = |text: &str| {
        let (first, count) = text.split_once(',').unwrap_or((text, "1"));
        let first: u32 = first.parse().ok()?;
        Some(first.into()..u64::from(first) + u64::from(count.parse::<u32>().ok()?))
    };
    side(old).zip(side(new))
}

/// Compares each removed line with the added line that has the same place in its run.
fn mark_words(files: &mut [File]) {
    let is_same_change =
        |a: &Row, b: &Row| a.kind == b.kind || (a.kind, b.kind) == (Kind::Removed, Kind::Added);
    let changes = files.iter_mut().flat_map(|file| file.rows.chunk_by_mut(is_same_change));
    let pairs = changes.flat_map(|rows| {
        let (removed, added) = rows.split_at_mut(rows.partition_point(|row| row.kind == Kind::Removed));
        removed.iter_mut().zip(added)
    });
    for (old, new) in pairs.take(COMPARED_LINES) {
        let (before, after) = (&old.pieces[0].text, &new.pieces[0].text);
        if before.len().max(after.len()) <= COMPARED_BYTES
            && let Some(marked) = marks::changed_words(before, after)
        {
            [old.pieces, new.pieces] = marked;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(diff: &str) -> Vec<String> {
        let row = |row: &Row| {
            format!("{:?} {} {}", row.kind, row.number.unwrap_or(0), marks::bracketed(&row.pieces))
        };
        let file = |file: &File| {
            file.path.iter().map(ToString::to_string).chain(file.rows.iter().map(row)).collect::<Vec<_>>()
        };
        parse(diff).iter().flat_map(file).collect()
    }

    #[test]
    fn lines_get_their_numbers_and_changed_words_their_marks() {
        assert_eq!(
            drawn(
                "--- a\n+++ a\n@@ -7,2 +9,3 @@ fn f\n x\n-pay(12, usd)\n+pay(1240, usd)\n+é\n--- b\n+++ c\n@@ -0,0 +1 @@\n+y"
            ),
            [
                "a",
                "Other 0 @@ -7,2 +9,3 @@ fn f",
                "Kept 9 x",
                "Removed 8 pay([12], usd)",
                "Added 10 pay([1240], usd)",
                "Added 11 é",
                "b → c",
                "Other 0 @@ -0,0 +1 @@",
                "Added 1 y"
            ]
        );
    }

    #[test]
    fn no_line_of_a_file_passes_for_a_header_and_what_is_no_diff_is_kept() {
        assert_eq!(drawn("@@ -1 +1 @@\n--- a\n+++ b")[1..], ["Removed 1 -- a", "Added 1 ++ b"]);
        assert_eq!(
            drawn("*** Add File: a\n\né\n+x"),
            ["Other 0 *** Add File: a", "Other 0 ", "Other 0 é", "Added 0 x"]
        );
    }
}
