//! Patterns of words that deny a command, or ask about it. They match generously.

use std::str::FromStr;

use globset::{Glob, GlobMatcher};

use super::{Likeness, Sketch};
use crate::effect::Run;
use crate::globs::fills;
use crate::programs::{base_name, is_alias, plain_name};
use crate::shell::{Word, pattern_words};

/// In text that can't be parsed, a command's words lie within this many tokens of its program.
const NEARBY: usize = 16;

#[derive(Clone, Debug)]
pub(crate) struct WatchPattern {
    pieces: Vec<Piece>,
    /// Of the names that a call has, however it spells this command.
    pub(super) sketch: Sketch,
}

#[derive(Clone, Debug)]
enum Piece {
    Word(String),
    Glob(Box<GlobMatcher>),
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

    /// In any folder and letter case, and with or without an ending such as `.exe`.
    fn fits_program(&self, word: &str) -> bool {
        match self {
            Self::Word(text) if text.contains('/') => text == word,
            Self::Word(text) => plain_name(text) == plain_name(word),
            _ => self.fits(word) || self.fits(base_name(word)) || self.fits(&plain_name(word)),
        }
    }

    /// Whether the word could turn out to be this one, or names the same path.
    fn may_fit(&self, word: &Word) -> bool {
        let plain = |path: &'_ str| path.trim_start_matches("./").trim_end_matches('/').to_owned();
        match self {
            _ if word.has_unknown_text() || self.fits(&word.text) => true,
            Self::Word(text) if word.is_glob => {
                word.text.contains(['?', '[']) || fills(&word.text, text, |_| true)
            }
            Self::Word(text) => {
                (text.contains('/') || word.text.contains('/')) && plain(text) == plain(&word.text)
            }
            _ => word.is_glob,
        }
    }
}

impl FromStr for WatchPattern {
    type Err = String;

    fn from_str(pattern: &str) -> Result<Self, String> {
        let (_, words) = pattern_words(pattern)
            .map_err(|flaw| format!("{pattern:?} {flaw}; list each command on its own, or use `contains`"))?;
        let piece = |word: &Word| match &*word.text {
            text if !word.is_glob => Piece::Word(text.into()),
            "*" => Piece::AnyWords,
            // Some agents' settings spell a prefix as `git push:*`.
            text => Glob::new(&text.replace(":*", "*"))
                .map_or_else(|_| Piece::Word(text.into()), |glob| Piece::Glob(glob.compile_matcher().into())),
        };
        let is_glued = words.last().is_some_and(|last| last.is_glob && last.text.ends_with('*'));
        let has_aliases = is_alias(&words[0].text, "i", "install");
        let names =
            words.iter().take(if has_aliases { 1 } else { words.len() }).filter(|word| word.is_name());
        Ok(Self {
            pieces: words.iter().map(piece).chain(is_glued.then_some(Piece::AnyWords)).collect(),
            sketch: Sketch::of(names.map(|word| &*word.text)),
        })
    }
}

impl WatchPattern {
    pub(crate) fn likeness(&self, run: &Run) -> Likeness {
        // `pip3` is a `pip`.
        let family = run.program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let names = [&*run.program, family, &run.words[0].text];
        let is_program = names.iter().chain(&run.other_names).any(|name| self.pieces[0].fits_program(name));
        if is_program && self.matches(&run.words) {
            Likeness::Certain
        } else if ((is_program || run.has_short_name()) && self.may_match_arguments(run))
            || self.may_be_run_by(run)
            || self.is_joined_in(run)
        {
            Likeness::Possible
        } else {
            Likeness::None
        }
    }

    fn matches(&self, command: &[Word]) -> bool {
        // After a mismatch, only the latest `*` needs to take one more word.
        let (mut piece, mut word, mut retry) = (0, 0, None);
        while word < command.len() {
            match self.pieces.get(piece) {
                Some(Piece::AnyWords) => (piece, retry) = (piece + 1, Some((piece + 1, word))),
                Some(next) if piece == 0 || next.fits(&command[word].text) => {
                    (piece, word) = (piece + 1, word + 1)
                }
                _ => {
                    let Some((after, taken)) = retry else { return false };
                    (piece, word, retry) = (after, taken + 1, Some((after, taken + 1)));
                }
            }
        }
        self.pieces[piece..].iter().all(|piece| matches!(piece, Piece::AnyWords))
    }

    /// Whether the same program may be given the same in other words, as `rm -fr` is an `rm -rf`.
    fn may_match_arguments(&self, run: &Run) -> bool {
        // `git stash push` is no `git push`.
        if let (true, Some(Piece::Word(wanted)), Some(given)) =
            (run.form.is_known, self.pieces.get(1), run.words.get(1))
            && !wanted.starts_with('-')
            && *wanted != given.text
        {
            return is_alias(&run.program, wanted, &given.text);
        }
        let arguments = run
            .words
            .iter()
            .enumerate()
            .skip(1)
            .filter(|(at, _)| !run.form.texts.contains(at))
            .map(|(_, word)| word);
        let mut rest = arguments.clone();
        self.pieces[1..].iter().all(|piece| match piece {
            Piece::AnyWords => true,
            Piece::Word(option) if option.starts_with('-') => {
                arguments.clone().any(|word| word.may_hide_option() || is_parameter(run, option, &word.text))
                    || may_have_option(&arguments.clone().map(|word| &*word.text), option)
            }
            Piece::Word(wanted)
                if rest.clone().next().is_some_and(|given| is_alias(&run.program, wanted, &given.text)) =>
            {
                true
            }
            piece => arguments.clone().any(|word| word.may_split) || rest.any(|word| piece.may_fit(word)),
        })
    }

    /// As `docker-compose down` is a `docker compose down`.
    fn is_joined_in(&self, run: &Run) -> bool {
        let Some((first, second)) = run.program.split_once('-') else { return false };
        self.pieces[0].fits(first)
            && self.follows_in(&[&[second.to_owned()], run.tokens.get(1..).unwrap_or_default()].concat())
            && self.pieces.len() > 2
    }

    /// Whether `run` may run this command, as `watch git push` and `$GIT push` do.
    fn may_be_run_by(&self, run: &Run) -> bool {
        let program = &run.words[0];
        if !program.is_known() || program.is_glob {
            let has_own_words = self.pieces[1..].iter().any(|piece| !matches!(piece, Piece::AnyWords));
            return (has_own_words && self.follows_in(&run.tokens))
                || (program.is_glob
                    && self.pieces[0]
                        .may_fit(&Word { text: base_name(&program.text).into(), ..program.clone() }));
        }
        !run.form.runs_no_argument && self.is_among(run.tokens.get(1..).unwrap_or_default())
    }

    /// Whether these tokens have its program, and its words soon after.
    pub(crate) fn is_among(&self, tokens: &[String]) -> bool {
        (0..tokens.len())
            .any(|at| self.pieces[0].fits_program(&tokens[at]) && self.follows_in(&tokens[at + 1..]))
    }

    fn follows_in(&self, tokens: &[String]) -> bool {
        let nearby = tokens.iter().take(NEARBY).map(String::as_str);
        let mut rest = nearby.clone();
        self.pieces[1..].iter().all(|piece| match piece {
            Piece::AnyWords => true,
            Piece::Word(option) if option.starts_with('-') => may_have_option(&nearby, option),
            piece => rest.any(|token| piece.fits(token)),
        })
    }

    /// Whether any of these tokens could be its program.
    pub(crate) fn is_named_in(&self, tokens: &[String]) -> bool {
        tokens.iter().any(|token| self.pieces[0].fits_program(token))
    }
}

/// A cmdlet takes the start of a parameter's name for the whole, in any letter case.
fn is_parameter(run: &Run, option: &str, given: &str) -> bool {
    let (option, given) = (option.to_lowercase(), given.to_lowercase());
    !run.other_names.is_empty()
        && given.len() > 1
        && (option.starts_with(&given) || given.starts_with(&option))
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
