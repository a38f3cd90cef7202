//! Patterns of words. One that allows must match for certain; one that denies or asks matches generously.

use std::str::FromStr;

use globset::{GlobBuilder, GlobMatcher};

use crate::programs::{base_name, runs_others, wildcard_covers};
use crate::shell::{Script, Word};

fn is_star(word: &Word) -> bool {
    word.expands && word.text == "*"
}

#[derive(Clone, Debug)]
pub(crate) struct AllowPattern {
    words: Vec<Word>,
    /// Whether a last `*` stands for any further words.
    is_open: bool,
}

impl FromStr for AllowPattern {
    type Err = String;

    fn from_str(pattern: &str) -> Result<Self, String> {
        let trimmed = pattern.trim();
        if trimmed == "*" {
            return Ok(Self { words: Vec::new(), is_open: true });
        }
        let open =
            trimmed.strip_suffix('*').filter(|start| start.ends_with([' ', '\t']) && !start.ends_with("\\ "));
        let Script { mut commands, is_plain } = Script::read(open.unwrap_or(trimmed));
        match (commands.pop(), commands.is_empty()) {
            (Some(words), true) if is_plain => Ok(Self { words, is_open: open.is_some() }),
            (Some(_), false) => Err(format!("{pattern:?} is several commands; list each on its own")),
            _ => Err(format!(
                "{pattern:?} could never match: a pattern is plain words, and `*` stands last and apart, as in \"cargo test *\""
            )),
        }
    }
}

impl AllowPattern {
    pub(crate) fn covers(&self, command: &[Word]) -> bool {
        command == self.words
            || (self.is_open
                && command.starts_with(&self.words)
                && wildcard_covers(command, self.words.len()))
    }
}

/// How much a command is like one that is denied or asked about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Likeness {
    None,
    /// It may be one in other words, as `git -C app push` is a `git push`.
    Possible,
    Certain,
}

#[derive(Clone, Debug)]
enum Piece {
    Word(String),
    Glob(GlobMatcher),
    AnyWords,
}

impl Piece {
    fn fits(&self, word: &str) -> bool {
        match self {
            Self::Word(text) => text == word,
            Self::Glob(glob) => glob.is_match(word),
            Self::AnyWords => true,
        }
    }

    fn fits_program(&self, word: &str) -> bool {
        self.fits(word) || (word.contains('/') && self.fits(base_name(word)))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct WatchPattern(Vec<Piece>);

impl FromStr for WatchPattern {
    type Err = String;

    fn from_str(pattern: &str) -> Result<Self, String> {
        let [words] = &Script::read(pattern).commands[..] else {
            return Err(format!("{pattern:?} is not one command; list each on its own, or use `contains`"));
        };
        // The scan would drop the rest, and the pattern would then mean more than it says.
        if shlex::split(pattern).is_none_or(|typed| typed.len() != words.len()) {
            return Err(format!("{pattern:?} is not plain words; use `contains` for other text"));
        }
        // Some agents' settings spell a prefix as `git push:*`.
        let piece = |word: &Word| match GlobBuilder::new(&word.text.replace(":*", "*")).build() {
            _ if is_star(word) => Piece::AnyWords,
            Ok(glob) if word.expands => Piece::Glob(glob.compile_matcher()),
            _ => Piece::Word(word.text.clone()),
        };
        let is_glued = words.last().is_some_and(|last| last.expands && last.text.ends_with('*'));
        Ok(Self(words.iter().map(piece).chain(is_glued.then_some(Piece::AnyWords)).collect()))
    }
}

impl WatchPattern {
    pub(crate) fn likeness(&self, script: &Script) -> Likeness {
        let least = if script.is_plain { Likeness::None } else { Likeness::Possible };
        script.commands.iter().map(|command| self.likeness_of(command)).fold(least, Ord::max)
    }

    fn likeness_of(&self, command: &[Word]) -> Likeness {
        let is_wrapped = || runs_others(&command[0].text);
        if self.0[0].fits_program(&command[0].text) {
            if self.matches(command) {
                return Likeness::Certain;
            }
        } else if command.len() == 1 || !is_wrapped() {
            return Likeness::None;
        }
        let is_separator =
            |c: char| c.is_whitespace() || matches!(c, ';' | '&' | '|' | '(' | ')' | '\'' | '"' | '`');
        let all_words = command.iter().flat_map(|word| word.text.split(is_separator));
        let mut words = all_words.clone();
        let is_there = |piece: &Piece| match piece {
            Piece::AnyWords => true,
            Piece::Word(option) if option.starts_with('-') => may_have_option(&all_words, option),
            piece => words.any(|word| piece.fits_program(word)),
        };
        if self.0.iter().all(is_there) { Likeness::Possible } else { Likeness::None }
    }

    fn matches(&self, command: &[Word]) -> bool {
        // After a mismatch, only the latest `*` needs to take one more word.
        let (mut piece, mut word, mut retry) = (0, 0, None);
        while word < command.len() {
            let text = &command[word].text;
            match self.0.get(piece) {
                Some(Piece::AnyWords) => (piece, retry) = (piece + 1, Some((piece + 1, word))),
                Some(next) if next.fits(text) || (word == 0 && next.fits_program(text)) => {
                    (piece, word) = (piece + 1, word + 1)
                }
                _ => {
                    let Some((after, taken)) = retry else { return false };
                    (piece, word, retry) = (after, taken + 1, Some((after, taken + 1)));
                }
            }
        }
        self.0[piece..].iter().all(|piece| matches!(piece, Piece::AnyWords))
    }
}

/// Whether `option` may be among the words in another spelling, as `-rf` is in `-f --recursive`.
fn may_have_option<'a>(words: &(impl Iterator<Item = &'a str> + Clone), option: &str) -> bool {
    let mut given = words.clone().filter_map(|word| word.strip_prefix('-'));
    let has_letter = |word: &str, letter: char| match word.strip_prefix('-') {
        Some(name) => name.starts_with(letter.to_ascii_lowercase()),
        None => word.chars().any(|it| it.eq_ignore_ascii_case(&letter)),
    };
    match option.strip_prefix("--") {
        Some(name) => given.any(|word| match word.strip_prefix('-') {
            Some(other) => other.starts_with(name) || (!other.is_empty() && name.starts_with(other)),
            None => name.starts_with(|letter| has_letter(word, letter)),
        }),
        None => option[1..].chars().all(|letter| given.clone().any(|word| has_letter(word, letter))),
    }
}
