//! Redirections, which no rule for a command covers.

use rable::{Node, NodeKind};

use super::Word;
use super::expand::{has_only_variables, source};
use super::state::{Ends, State};
use super::walk::Walker;
use crate::effect::{Effect, Hides, Reach};

/// What `<(…)` stands for.
pub(super) const PIPE: &str = "/dev/fd/63";

/// Whether reading or writing this path touches no file of its own.
pub(crate) fn is_stream(path: &str, is_write: bool) -> bool {
    let streams: &[_] =
        if is_write { &["/dev/stdout", "/dev/stderr"] } else { &["/dev/stdin", "/dev/zero", "/dev/urandom"] };
    path == "/dev/null" || path == PIPE || streams.contains(&path)
}

/// Whether the shell ends a here-document where the parser has. It also ends one at `EOF)`, reads the quotes
/// of a delimiter in its own way, and joins continued lines first.
pub(super) fn ends_plainly(delimiter: &str, content: &str, is_quoted: bool) -> bool {
    let joined = if is_quoted { content.into() } else { content.replace("\\\n", "") };
    let is_like_end = |line: &str| {
        line.trim_start()
            .strip_prefix(delimiter)
            .is_some_and(|rest| rest.is_empty() || rest.contains([')', '`']))
    };
    !delimiter.is_empty()
        && delimiter.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
        && !joined.lines().any(is_like_end)
        && (is_quoted || !content.ends_with("\\\n"))
}

impl Walker<'_> {
    /// Reads the redirections, and then with `body` the command that has them.
    pub(super) fn redirected(
        &mut self,
        redirects: &[Node],
        state: &State,
        body: impl FnOnce(&mut Self) -> Ends,
    ) -> Ends {
        let (had_input, first) = (self.has_input, self.effects.len());
        let had_changed_disk = self.has_changed_disk;
        for redirect in redirects {
            self.redirect(&redirect.kind, state);
        }
        // A command's own words are expanded before its redirections make any file.
        let opens_a_file = std::mem::replace(&mut self.has_changed_disk, had_changed_disk);
        let count = self.effects.len() - first;
        let mut ends = body(self);
        // People read the command first.
        self.effects[first..].rotate_left(count);
        self.has_input = had_input;
        self.has_changed_disk |= opens_a_file;
        // If a redirection fails, the command doesn't run.
        if !redirects.is_empty() {
            ends.failed = ends.failed.or(state.clone());
        }
        ends
    }

    fn redirect(&mut self, redirect: &NodeKind, state: &State) {
        match redirect {
            NodeKind::HereDoc { delimiter, content, quoted, fd: -1 | 0, .. } => {
                if !ends_plainly(delimiter, content, *quoted) {
                    self.doubt("has a here-document whose end isn't plain");
                }
                self.has_input = true;
                if !quoted && !has_only_variables(content) {
                    self.here_document(content, state);
                }
            }
            NodeKind::Redirect { op, target, fd, varfd: None } => self.open(op, target, *fd, state),
            _ => self.doubt("has a redirection that rules don't follow"),
        }
    }

    /// Its text is expanded as if it stood in double quotes.
    fn here_document(&mut self, content: &str, state: &State) {
        let effects = self.inner_script(&format!(": \"{content}\""), state.clone());
        // A quote in it would end that string, though it is only text here.
        if content.contains('"') || effects.is_empty() {
            self.doubt("has a here-document with both commands and quotes");
        }
        self.has_changed_disk = true;
        self.effects.extend(effects);
    }

    fn open(&mut self, operator: &str, target: &Node, descriptor: i32, state: &State) {
        // Bash splits the target and fills in its glob, and dash does neither.
        let whole = Word::plain(self.text(target, state));
        let mut words = vec![whole];
        let spelled = source(target);
        if spelled.contains(['*', '?', '[', '{', '$', '`']) && words[0].is_known() {
            let count = self.effects.len();
            let split = self.words_anywhere([target], state);
            self.effects.truncate(count);
            words.extend(split.into_iter().filter(|word| word.text != words[0].text).collect::<Vec<_>>());
        }
        let is_output = |text: &str| text == "1" || text == "2";
        let is_write = match (operator, descriptor) {
            (">&-", _) => return,
            (">&", -1 | 1 | 2) if words.iter().all(|word| is_output(&word.text)) => return,
            ("<<<", -1 | 0) => {
                self.has_input = true;
                return self.needs_bash();
            }
            ("<", -1 | 0) => false,
            (">" | ">>" | ">|", -1 | 1 | 2) => true,
            ("&>" | "&>>", _) => {
                self.needs_bash();
                true
            }
            // With other descriptors, `/dev/stdout` could come to mean a file that was only opened to be read.
            _ => {
                self.doubt("has a redirection that rules don't follow");
                operator != "<"
            }
        };
        self.has_input |= !is_write;
        for word in words.iter().filter(|word| !is_stream(&word.text, is_write)) {
            if word.text.starts_with("/dev/tcp/") || word.text.starts_with("/dev/udp/") {
                self.note_unknown("opens a network connection", Hides::Nothing);
            }
            for folder in &state.folders {
                match self.access(word, folder.as_deref(), Reach::One) {
                    Some(access) if is_write => self.effects.push(Effect::Write(access)),
                    Some(access) => self.effects.push(Effect::Read(access)),
                    None => {
                        self.note_unknown("redirects to a path that isn't known until it runs", Hides::Path)
                    }
                }
            }
            self.has_changed_disk |= is_write;
        }
    }
}
