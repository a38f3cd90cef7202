//! Patterns of words that allow a command. They must match for certain.

use super::Sketch;
use crate::effect::Run;
use crate::globs::fills;
use crate::programs::variables;
use crate::shell::{ANY_NUMBER, Word, pattern_words};

#[derive(Clone, Debug)]
pub(crate) struct AllowPattern {
    typed: String,
    /// Each as `NAME=value`.
    variables: Vec<String>,
    words: Vec<Word>,
    /// Whether a last `*` stands for any further words.
    is_open: bool,
    author: Author,
    pub(super) sketch: Sketch,
}

/// Who wrote a pattern. One from a dialog was chosen with a single command in sight, and so covers less.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Author {
    File,
    Dialog,
    /// The same, and a `*` inside a word is only the shell's glob.
    DialogWithLiteralWords,
}

/// Why a pattern doesn't cover a command that starts with its words.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Shortfall<'a> {
    Variable(&'a str),
    /// The word at this place, or past the end, the whole command.
    Risky(usize),
    Destructive(usize),
    Outside(usize),
    Protected,
    Input,
}

impl AllowPattern {
    pub(crate) fn new(pattern: &str, author: Author) -> Result<Self, String> {
        let typed = pattern.trim();
        let open = typed
            .strip_suffix('*')
            .filter(|start| start.is_empty() || (start.ends_with([' ', '\t']) && !start.ends_with("\\ ")));
        let (variables, words) = match open.unwrap_or(typed) {
            "" if open.is_some() => Ok((Vec::new(), Vec::new())),
            start => pattern_words(start),
        }
        .map_err(|flaw| format!("{pattern:?} {flaw}; write one command a pattern, as in \"cargo test *\""))?;
        // A command that "always" has spelled out may have a glob of its own.
        if author != Author::DialogWithLiteralWords
            && words.iter().any(|word| word.is_glob && word.text == "*")
        {
            return Err(format!(
                "{pattern:?} could never match: a `*` for whole words stands last and apart, as in \"cargo test *\""
            ));
        }
        let sketch = Sketch::of(words.iter().filter(|word| word.is_name()).map(|word| &*word.text));
        Ok(Self { sketch, typed: typed.into(), variables, words, is_open: open.is_some(), author })
    }

    pub(crate) fn has_wildcard_word(&self) -> bool {
        self.words.iter().any(|word| word.is_glob && word.text.contains('*'))
    }

    /// Whether it names one command.
    pub(crate) fn is_exact(&self) -> bool {
        !self.is_open && (self.author == Author::DialogWithLiteralWords || !self.has_wildcard_word())
    }

    /// `None` if the command doesn't start with its words.
    pub(crate) fn fit<'a>(
        &self,
        run: &'a Run,
        writes_protected_file: impl FnOnce() -> bool,
    ) -> Option<Result<(), Shortfall<'a>>> {
        let is_long_enough =
            run.words.len() == self.words.len() || (self.is_open && run.words.len() > self.words.len());
        if !is_long_enough {
            return None;
        }
        // How many of the command's words it spells out before any wildcard.
        let mut spelled = if run.words.len() > self.words.len() { self.words.len() } else { usize::MAX };
        for (at, (own, word)) in self.words.iter().zip(&run.words).enumerate() {
            if own.text != word.text || own.is_glob != word.is_glob {
                self.stands_for(own, word, run).then_some(())?;
                spelled = spelled.min(at);
            }
        }
        self.variables.iter().all(|variable| run.variables.contains(variable)).then_some(())?;
        let skipped =
            run.variables.iter().find(|it| !variables::is_harmless(it) && !self.variables.contains(it));
        let named = if self.is_exact() { usize::MAX } else { self.words.len() };
        let spelled = spelled.min(named);
        let is_from_dialog = self.author != Author::File;
        Some(match skipped {
            Some(variable) => Err(Shortfall::Variable(variables::name_of(variable))),
            None if spelled < run.form.risky_until => Err(Shortfall::Risky(run.form.risky_until - 1)),
            None if !self.is_exact() && writes_protected_file() => Err(Shortfall::Protected),
            None if !is_from_dialog => Ok(()),
            None if named < run.form.destructive_until => {
                Err(Shortfall::Destructive(run.form.destructive_until - 1))
            }
            None if spelled < run.form.outside_until => Err(Shortfall::Outside(run.form.outside_until - 1)),
            None if run.depends_on_input() => Err(Shortfall::Input),
            None => Ok(()),
        })
    }

    /// Whether a `*` inside `own` makes it match `word`.
    fn stands_for(&self, own: &Word, word: &Word, run: &Run) -> bool {
        let may_fill = |filling: &str| {
            !filling.contains("..")
                && !filling
                    .chars()
                    .any(|c| c.is_whitespace() || (c.is_control() && c != ANY_NUMBER) || "/\\?#%".contains(c))
        };
        own.is_glob
            && self.author != Author::DialogWithLiteralWords
            && run.form.destructive_until != usize::MAX
            && !word.is_glob
            && (own.is_option() || !word.text.starts_with('-'))
            && word.text.matches("..").count() <= own.text.matches("..").count()
            && fills(&own.text, &word.text, may_fill)
    }

    /// Says why it doesn't cover `run`.
    pub(crate) fn explain(&self, shortfall: Shortfall<'_>, run: &Run) -> String {
        let part = |at: usize| match run.words.get(at) {
            Some(word) => format!("`{}`", word.text),
            None => format!("this form of `{}`", run.program),
        };
        let what = match shortfall {
            Shortfall::Variable(name) => format!("the variable {name}, which could change what runs"),
            Shortfall::Risky(_) if run.words.iter().any(|word| !word.is_known()) => {
                "a word that isn't known until it runs".into()
            }
            Shortfall::Risky(at) => format!("{}, which could run or write anything", part(at)),
            Shortfall::Destructive(at) => format!("{}, which could destroy something", part(at)),
            Shortfall::Outside(at) if at < run.words.len() => {
                format!("{}, which lies outside the project", part(at))
            }
            Shortfall::Outside(_) => "a path outside the project".into(),
            Shortfall::Protected => "a write to a file that later runs by itself".into(),
            Shortfall::Input => "the input that it is fed".into(),
        };
        format!("`{}` doesn't cover {what}", self.typed)
    }

    pub(crate) fn typed(&self) -> &str {
        &self.typed
    }
}
