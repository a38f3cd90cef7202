//! Splits a command's arguments into options and operands, given the options that are safe.
//!
//! A list of options is text. `-abc` stands for three short ones and `--name` for a long one, and `-#` for
//! any number, as in `head -20`. What follows the name says what the option takes:
//!
//! | | |
//! |---|---|
//! | `=` | a value |
//! | `==` | two values |
//! | `[=]` | a value only if it is attached |
//! | `<` | a path that it reads |
//! | `>` | a path that it writes |

use crate::shell::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Takes {
    Nothing,
    Value,
    TwoValues,
    AttachedValue,
    Input,
    Output,
}

#[derive(Debug)]
pub(super) struct Given {
    /// With its dashes.
    pub(super) name: String,
    pub(super) takes: Takes,
    pub(super) value: Option<Word>,
}

#[derive(Debug, Default)]
pub(super) struct Parsed {
    pub(super) options: Vec<Given>,
    pub(super) operands: Vec<Word>,
    /// Whether some word is, or could turn out to be, an option that isn't listed.
    pub(super) has_unknown: bool,
}

impl Parsed {
    /// Each of the options with one of these names.
    pub(super) fn given(&self, names: &str) -> impl Iterator<Item = &Given> {
        self.options.iter().filter(move |option| super::is_among(names, &option.name))
    }

    pub(super) fn has(&self, names: &str) -> bool {
        self.given(names).next().is_some()
    }

    pub(super) fn values(&self, names: &str) -> impl Iterator<Item = &Word> {
        self.given(names).filter_map(|option| option.value.as_ref())
    }
}

/// Each entry of a list, as its name or letters and what it takes.
pub(super) fn entries(list: &str) -> impl Iterator<Item = (&str, Takes)> {
    list.split_ascii_whitespace().map(|entry| {
        let name = entry.trim_end_matches(['=', '[', ']', '<', '>']);
        let takes = match &entry[name.len()..] {
            "=" => Takes::Value,
            "==" => Takes::TwoValues,
            "[=]" => Takes::AttachedValue,
            "<" => Takes::Input,
            ">" => Takes::Output,
            _ => Takes::Nothing,
        };
        (name, takes)
    })
}

fn long(lists: &[&str], name: &str) -> Option<Takes> {
    lists.iter().flat_map(|list| entries(list)).find(|(known, _)| *known == name).map(|(_, takes)| takes)
}

fn short(lists: &[&str], letter: char) -> Option<Takes> {
    let letter = if letter.is_ascii_digit() && long(lists, "-#").is_some() { '#' } else { letter };
    let has_it = |(letters, _): &(&str, Takes)| !letters.starts_with("--") && letters[1..].contains(letter);
    lists.iter().flat_map(|list| entries(list)).find(has_it).map(|(_, takes)| takes)
}

/// Options may stand anywhere before a `--`.
pub(super) fn parse(lists: &[&str], mut words: &[Word]) -> Parsed {
    let mut parsed = Parsed::default();
    while let Some((word, rest)) = words.split_first() {
        words = rest;
        if word.text == "--" {
            parsed.operands.extend_from_slice(rest);
            break;
        }
        parsed.has_unknown |= word.may_hide_option();
        if word.is_option() {
            parsed.take_option(lists, word, &mut words);
        } else {
            parsed.operands.push(word.clone());
        }
    }
    parsed
}

/// Only the options before the first operand, as for a program that runs another. Also returns the rest.
pub(super) fn parse_leading<'w>(lists: &[&str], mut words: &'w [Word]) -> (Parsed, &'w [Word]) {
    let mut parsed = Parsed::default();
    while let Some((word, rest)) = words.split_first().filter(|(word, _)| word.is_option()) {
        words = rest;
        if word.text == "--" {
            break;
        }
        parsed.has_unknown |= word.may_hide_option();
        parsed.take_option(lists, word, &mut words);
    }
    (parsed, words)
}

impl Parsed {
    fn take_option(&mut self, lists: &[&str], word: &Word, rest: &mut &[Word]) {
        if word.text.starts_with("--") {
            let (name, attached) =
                word.text.split_once('=').map_or((&*word.text, None), |(name, it)| (name, Some(it)));
            match long(lists, name) {
                Some(Takes::Nothing) if attached.is_some() => self.has_unknown = true,
                Some(takes) => self.push(name.into(), takes, attached, rest),
                None => self.has_unknown = true,
            }
            return;
        }
        for (at, letter) in word.text.char_indices().skip(1) {
            let Some(takes) = short(lists, letter) else {
                self.has_unknown = true;
                continue;
            };
            let attached = Some(&word.text[at + letter.len_utf8()..])
                .filter(|it| !it.is_empty() && takes != Takes::Nothing);
            self.push(format!("-{letter}"), takes, attached, rest);
            if takes != Takes::Nothing {
                break;
            }
        }
    }

    fn push(&mut self, name: String, takes: Takes, attached: Option<&str>, rest: &mut &[Word]) {
        let mut value = attached.map(Word::plain);
        let wanted = match takes {
            Takes::Nothing | Takes::AttachedValue => 0,
            Takes::Value | Takes::Input | Takes::Output => usize::from(attached.is_none()),
            Takes::TwoValues => 2,
        };
        for _ in 0..wanted {
            let Some(word) = rest.split_off_first() else { break };
            // Another version of the program may not take it for a value, but for an option or a file.
            let is_like_option =
                word.is_option() && name != "-e" && !word.text[1..].starts_with(|c: char| c.is_ascii_digit());
            let is_like_far_file = takes == Takes::Value
                && !self.operands.is_empty()
                && (word.text.starts_with('/') || word.text.contains("../"));
            self.has_unknown |= word.may_split || is_like_option || is_like_far_file;
            value = Some(word.clone());
        }
        self.options.push(Given { name, takes, value });
    }
}
