//! A word of a command, as far as it is known before the command runs.

/// Stands in a word for text that only running the script would tell. No script that is read has one.
pub(crate) const ANY_TEXT: char = '\0';

/// The same for a number or a hash, which is one word and no option.
pub(crate) const ANY_NUMBER: char = '\u{1}';

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Word {
    /// With its quotes removed, and its variables and `~` filled in.
    pub(crate) text: String,
    /// Whether it has a wildcard that isn't quoted.
    pub(crate) is_glob: bool,
    /// Whether what isn't known of it may become any number of words.
    pub(crate) may_split: bool,
}

/// The words in text that can't be parsed: all that could name a program or a path there.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = String> {
    let is_separator = |c: char| c.is_whitespace() || c.is_control() || ";&|()'\"`,[]{}=<>$".contains(c);
    text.split(is_separator)
        .map(|token| token.trim_matches('\\'))
        .filter(|token| !token.is_empty())
        .map(Into::into)
}

impl Word {
    pub(crate) fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Any words at all.
    pub(crate) fn anything() -> Self {
        Self { text: ANY_TEXT.into(), is_glob: false, may_split: true }
    }

    pub(crate) fn is_known(&self) -> bool {
        !self.text.contains([ANY_TEXT, ANY_NUMBER])
    }

    /// Whether more of it is unknown than a number.
    pub(crate) fn has_unknown_text(&self) -> bool {
        self.text.contains(ANY_TEXT)
    }

    /// Whether it could turn out to be an option that can't be named yet.
    pub(crate) fn may_hide_option(&self) -> bool {
        let known_start = self.text.split(ANY_TEXT).next().unwrap_or_default();
        let is_name_open =
            known_start.is_empty() || (known_start.starts_with('-') && !known_start.contains('='));
        self.may_split || (self.text.contains(ANY_TEXT) && is_name_open)
    }

    pub(crate) fn is_option(&self) -> bool {
        self.text.len() > 1 && self.text.starts_with('-')
    }

    /// Whether it looks like a subcommand or the name of a task, such as `test:unit`.
    pub(crate) fn is_name(&self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_alphabetic())
            && self.text.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c))
    }
}
