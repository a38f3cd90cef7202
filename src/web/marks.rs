//! Text in which some pieces stand out.

use pi_bridge_protocol::text::{SafeText, visible_code};
use serde::Serialize;
use similar::{ChangeTag, TextDiff};

/// How many of a referral's marks are looked for.
const MARKS: usize = 50;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(super) struct Piece {
    pub(super) text: SafeText,
    pub(super) is_marked: bool,
}

/// Joins the neighbours that are marked alike.
fn pieces<'a>(parts: impl IntoIterator<Item = (&'a str, bool)>) -> Vec<Piece> {
    let mut joined: Vec<(String, bool)> = Vec::new();
    for (text, is_marked) in parts {
        match joined.last_mut() {
            Some(last) if last.1 == is_marked => last.0 += text,
            _ => joined.push((text.into(), is_marked)),
        }
    }
    joined.into_iter().map(|(text, is_marked)| Piece { text: visible_code(&text), is_marked }).collect()
}

pub(super) fn none(text: &str) -> Vec<Piece> {
    pieces([(text, false)])
}

/// Marks the parts that a referral names, where the command spells them as it does.
pub(super) fn in_command(command: &str, marks: &[String]) -> Vec<Piece> {
    let mut is_marked = vec![false; command.len()];
    for mark in marks.iter().take(MARKS) {
        let subject = ["reading ", "writing ", "fetching "].iter().find_map(|verb| mark.strip_prefix(verb));
        let subject = subject.unwrap_or(mark).trim_end_matches('…');
        for (start, found) in command.match_indices(subject) {
            let end = start + found.len();
            let is_within_a_word = command[..start].ends_with(char::is_alphanumeric)
                || (command[end..].starts_with(char::is_alphanumeric) && !mark.ends_with('…'));
            if !is_within_a_word {
                is_marked[start..end].fill(true);
            }
        }
    }
    pieces(command.char_indices().map(|(at, c)| (&command[at..at + c.len_utf8()], is_marked[at])))
}

/// Two versions of a line with the words that differ marked. `None` if they have too little in common.
pub(super) fn changed_words(old: &str, new: &str) -> Option<[Vec<Piece>; 2]> {
    let (old, new) = (words(old), words(new));
    let diff = TextDiff::from_slices(&old, &new);
    let side = |other| {
        let own = diff.iter_all_changes().filter(move |change| change.tag() != other);
        pieces(own.map(|change| (change.value(), change.tag() != ChangeTag::Equal)))
    };
    (diff.ratio() >= 0.5).then(|| [side(ChangeTag::Insert), side(ChangeTag::Delete)])
}

/// As code has them: `a.b(c)` is six.
fn words(line: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut rest = line;
    while let Some(first) = rest.chars().next() {
        let end = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        let (word, after) = rest.split_at(end.max(first.len_utf8()));
        words.push(word);
        rest = after;
    }
    words
}

#[cfg(test)]
pub(super) fn bracketed(pieces: &[Piece]) -> String {
    pieces
        .iter()
        .map(|it| if it.is_marked { format!("[{}]", it.text) } else { it.text.to_string() })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_keeps_every_character_and_only_whole_words_are_marked() {
        let marks =
            ["rm é".into(), "writing out".into(), "it isn't known".into(), "curl htt…".into(), String::new()];
        let marked = in_command("farm é && rm é >out; outer | curl http://a", &marks);
        assert_eq!(bracketed(&marked), "farm é && [rm é] >[out]; outer | [curl htt]p://a");
    }
}
