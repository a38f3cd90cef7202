//! How much of a command a pattern must spell out, and how much of it "always" may offer to leave open.

use super::forms::{self, Family, Kind};
use super::interpreters::{self, Code};
use super::table::{self, Operands};
use super::{Description, Wrapping, changes_shell, is_among, plain_name, starts_with_name};
use crate::shell::Word;

/// Each `_until` counts the leading words that a pattern must spell out. With `usize::MAX` it must be exact.
#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts about a command")]
pub(crate) struct Form {
    /// For any pattern: what makes it run or write something that its name doesn't say.
    pub(crate) risky_until: usize,
    /// For one that "always" made: what makes it destroy something.
    pub(crate) destructive_until: usize,
    /// For one that "always" made: the paths outside the project.
    pub(crate) outside_until: usize,
    /// How many leading words say what it does.
    pub(crate) name_words: usize,
    /// Whether "always" may offer those words and a `*`.
    pub(crate) has_prefix: bool,
    /// Whether a `*` may be offered in place of each number in the last of those words.
    pub(crate) has_numbered_name: bool,
    /// The places of the words that are only text, such as a commit's message.
    pub(crate) texts: Vec<usize>,
    /// Whether its name is known to say what it does, whatever words follow.
    pub(crate) is_known: bool,
    /// Whether nothing at all is known of the program.
    pub(crate) is_foreign: bool,
    /// Whether it is known not to run its arguments.
    pub(crate) runs_no_argument: bool,
    /// Whether it is known not to write the files that it names.
    pub(crate) writes_no_argument: bool,
    /// Whether naming a file throws away the changes to it.
    pub(crate) undoes_files: bool,
}

impl Form {
    /// Only an exact pattern covers it.
    pub(crate) fn exact() -> Self {
        Self { risky_until: usize::MAX, destructive_until: usize::MAX, ..Self::default() }
    }

    /// `described` is what is known of it as a reader or a writer.
    pub(crate) fn of(words: &[Word], described: Option<&Description>) -> Self {
        let program = plain_name(&words[0].text);
        let family =
            forms::FAMILIES.iter().find_map(|it| Some((it, starts_with_name(&program, words, it.name)?)));
        let is_complete = described.is_some_and(|it| it.is_complete);
        let mut form = match (family, interpreters::code(words)) {
            _ if changes_shell(words) => return Self::exact(),
            _ if is_among(forms::EXACT_ONLY, &program) || program.starts_with("mkfs") => {
                Self { destructive_until: usize::MAX, ..Self::named(1) }
            }
            (Some((_, length)), _) if is_complete => {
                Self { is_known: true, has_prefix: false, ..Self::named(length) }
            }
            (Some((family, length)), _) if family.kind != Kind::Others => {
                Self::of_family(family, length, words)
            }
            (_, Some(Code::Named(at))) => Self::of_unknown(words, at),
            (_, Some(_)) => Self { has_prefix: false, ..Self::named(1) },
            (None, None) if described.is_some() || is_among(forms::CHECKERS, &program) => Self::named(1),
            (None, None) => Self::of_unknown(words, 0),
            (Some(_), None) => match table::find(words) {
                // A reader with an option that we don't know.
                Some((row, arguments))
                    if !matches!(row.operands, Operands::GitConfig | Operands::GitList) =>
                {
                    Self { is_known: true, ..Self::named(words.len() - arguments.len()) }
                }
                _ => Self { destructive_until: usize::MAX, name_words: 2, ..Self::default() },
            },
        };
        form.runs_no_argument |= is_complete;
        if matches!(&*program, "git" | "gh") {
            form.texts = (1..words.len()).filter(|&at| is_text(&words[at - 1], &words[at])).collect();
        }
        if !is_complete {
            form.note_risks(&program, words);
        }
        form
    }

    fn named(name_words: usize) -> Self {
        Self { name_words, has_prefix: true, ..Self::default() }
    }

    fn of_family(family: &Family, length: usize, words: &[Word]) -> Self {
        let arguments = words.iter().enumerate().skip(length);
        let is_destructive = |&(at, word): &(usize, &Word)| {
            !is_text(&words[at - 1], word)
                && family.destructive.split_ascii_whitespace().any(|mark| spells(&word.text, mark))
        };
        let mut form = Self::named(length);
        form.destructive_until = arguments.clone().rfind(is_destructive).map_or(0, |(at, _)| at + 1);
        form.has_prefix = form.destructive_until == 0;
        form.is_known = true;
        form.runs_no_argument = !matches!(family.kind, Kind::Tasks | Kind::Scripts);
        form.writes_no_argument = family.kind == Kind::Records;
        match family.kind {
            Kind::Checkout => {
                let operands = arguments.filter(|(_, word)| !word.is_option()).count();
                form.undoes_files = !words.iter().any(|word| word.text == "-b");
                if form.undoes_files && (operands > 1 || words.iter().any(|word| word.text.contains('*'))) {
                    form.destructive_until = usize::MAX;
                }
            }
            Kind::Api => form.note_request(words),
            Kind::Scripts => match words.iter().skip(length).position(|word| !word.is_option()) {
                Some(at) if !is_destructive_name(&words[length + at]) => form.name_words = length + at + 1,
                at => (form.has_prefix, form.destructive_until) = (false, at.map_or(0, |at| length + at + 1)),
            },
            _ => {}
        }
        form
    }

    /// For `gh api`, which may change anything at the address that it is given.
    fn note_request(&mut self, words: &[Word]) {
        let is_method = |word: &Word| is_among("-X --method", &word.text);
        let at = if words.get(2).is_some_and(is_method) { 4 } else { 2 };
        let is_mild = |pair: &[Word]| !is_method(&pair[0]) || is_among("GET PATCH POST", &pair[1].text);
        let has_attached_method = words
            .iter()
            .any(|word| !is_method(word) && (spells(&word.text, "-X") || word.text.starts_with("--method")));
        let is_deep = words.get(at).is_some_and(|address| {
            address.text.trim_start_matches('/').starts_with("repos/")
                && address.text.matches('/').count() > 3
        });
        if is_deep && words.windows(2).all(is_mild) && !has_attached_method {
            (self.name_words, self.destructive_until, self.has_numbered_name) = (at + 1, at + 1, true);
        } else {
            self.destructive_until = usize::MAX;
        }
    }

    /// For a program that we don't know, whose name is the word at `start`. Any later word that looks like a
    /// name may be its subcommand, so a prefix runs to the last of them.
    fn of_unknown(words: &[Word], start: usize) -> Self {
        let program = Word::plain(plain_name(&words[start].text));
        if is_among(forms::CHECKERS, &program.text) {
            return Self::named(start + 1);
        }
        let rest = &words[start + 1..];
        let own = rest.split(|word| word.text == "--").next().unwrap_or_default();
        let last_name = own.iter().rposition(Word::is_name);
        let mut form = Self { is_foreign: true, ..Self::named(start + 1 + last_name.map_or(0, |at| at + 1)) };
        // It may run a sentence, an address or another program's name as a command or a query.
        let is_like_code = |word: &Word| {
            word.text.contains(char::is_whitespace)
                || word.text.contains("://")
                || (word.is_name()
                    && (interpreters::is_interpreter(word) || is_among(forms::EXACT_ONLY, &word.text)))
        };
        let last = rest.iter().rposition(|word| is_destructive_name(word) || is_like_code(word));
        form.destructive_until = last
            .map(|at| start + 1 + at)
            .or(is_destructive_name(&program).then_some(start))
            .map_or(0, |at| at + 1);
        // With no sign that it takes files, a `*` right after it would cover any subcommand that it has.
        let takes_files = rest.iter().any(|word| !word.is_option() && word.text.contains(['.', '/']));
        // The real thing is not what the person saw.
        let is_rehearsal =
            rest.iter().any(|word| is_among("-h --help --dry-run --dryrun --noop", &word.text));
        form.has_prefix =
            form.destructive_until == 0 && !is_rehearsal && (last_name.is_some() || start > 0 || takes_files);
        form
    }

    fn note_risks(&mut self, program: &str, words: &[Word]) {
        for (name, flags) in forms::RISKY {
            let Some(length) = starts_with_name(program, words, name) else { continue };
            let is_risky = |at: &usize| {
                !self.texts.contains(at)
                    && flags.split_ascii_whitespace().any(|flag| spells(&words[*at].text, flag))
            };
            if let Some(at) = (length..words.len()).rfind(is_risky) {
                // What such an option takes may be any command.
                (self.risky_until, self.destructive_until) = (self.risky_until.max(at + 1), usize::MAX);
                self.runs_no_argument = false;
            }
        }
        for (at, word) in words.iter().enumerate().filter(|(at, _)| !self.texts.contains(at)) {
            if word.may_hide_option() {
                self.risky_until = usize::MAX;
            } else if word.has_unknown_text() {
                self.outside_until = self.outside_until.max(at + 1);
            }
        }
        // For these an option that we don't know is one that evaluates its operand.
        if is_among("[ printf test", program) {
            self.risky_until = usize::MAX;
        }
    }

    /// The form of the same command behind a wrapper that adds `skipped` words.
    pub(crate) fn behind(&self, skipped: usize, wrapping: Wrapping) -> Self {
        let moved = |until: usize| if until == 0 { 0 } else { until.saturating_add(skipped) };
        Self {
            risky_until: moved(self.risky_until),
            // A prefix that stops short of the inner program would cover any.
            destructive_until: if wrapping == Wrapping::Powerful {
                usize::MAX
            } else {
                moved(self.destructive_until).max(skipped + 1)
            },
            outside_until: moved(self.outside_until),
            name_words: self.name_words + skipped,
            texts: Vec::new(),
            is_known: false,
            runs_no_argument: wrapping != Wrapping::Powerful,
            undoes_files: false,
            ..*self
        }
    }
}

/// Whether a subcommand, a task or a long option has a destructive word in its name.
fn is_destructive_name(word: &Word) -> bool {
    let name = word.text.split('=').next().unwrap_or_default().to_lowercase();
    let is_name = !name.contains(['/', ' ', '.'])
        && (name.starts_with("--") || !name.starts_with('-'))
        && name != "--release";
    is_name && name.split(['-', '_', ':']).any(|part| is_among(forms::DESTRUCTIVE_WORDS, part))
}

/// Whether `word` is the text that the option `before` it takes.
fn is_text(before: &Word, word: &Word) -> bool {
    let is_attached = word
        .text
        .split_once('=')
        .is_some_and(|(name, _)| name.starts_with("--") && is_among(forms::TEXT_OPTIONS, name));
    // An option there may mean that the one before takes no text after all.
    let is_like_option = word.is_option() && !word.text.contains(char::is_whitespace);
    let is_field = is_among("-f -F", &before.text)
        && word
            .text
            .strip_prefix("body=")
            .is_some_and(|body| before.text == "-f" || !body.starts_with(['@', '\0']));
    !word.may_split
        && !word.is_glob
        && (is_attached || is_field || (is_among(forms::TEXT_OPTIONS, &before.text) && !is_like_option))
}

/// Whether a program may take `word` for `mark`: with a value, cut short, or among other letters. A mark
/// that isn't an option is a whole word, or with a `*` the start or the middle of one.
fn spells(word: &str, mark: &str) -> bool {
    let name = word.split('=').next().unwrap_or(word);
    match mark.as_bytes() {
        b"--" => word == mark,
        [b'-', b'-', ..] => name.len() > 2 && mark.starts_with(name),
        [b'-', letter] => {
            word.starts_with('-') && !word.starts_with("--") && name.as_bytes().contains(letter)
        }
        [b'-', ..] => name == mark || name.strip_prefix('-') == Some(mark),
        _ => !word.starts_with('-') && crate::globs::fills(mark, word, |_| true),
    }
}
