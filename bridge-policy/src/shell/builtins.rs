//! The commands that only steer the shell itself.

use std::fs;
use std::path::{Path, PathBuf};

use super::state::{Ends, State};
use super::walk::Walker;
use super::{ANY_TEXT, Word};
use crate::places::{Disk, without_dots};
use crate::programs::variables;

impl Walker<'_> {
    /// The shell afterwards, if the command is one that needs no rule. `state` has one folder.
    pub(super) fn steer(&mut self, words: &[Word], mut state: State) -> Option<Ends> {
        let texts: Vec<_> = words.iter().map(|word| word.text.as_str()).collect();
        match texts[..] {
            ["cd"] => return Some(self.change_folder(&Word::plain(self.value("HOME", &state)), state)),
            ["cd" | "pushd", _] | ["cd", "--", _] => {
                return Some(self.change_folder(&words[words.len() - 1], state));
            }
            ["popd"] => state.folders = vec![None],
            [":", ..] | ["wait"] => {}
            ["exit"] | ["exit", _] if !words.iter().any(|word| word.may_split) => state = state.unreached(),
            ["break" | "continue", ..] => {
                self.jumped = Some(self.jumped.take().into_iter().fold(state.clone(), State::or))
            }
            ["set", ref options @ ..] if are_plain_options(options) => {}
            ["export", ref rest @ ..]
                if rest.iter().all(|it| variables::is_name(variables::name_of(it))) && !rest.is_empty() =>
            {
                for text in rest {
                    let name = variables::name_of(text);
                    let value = text
                        .split_once('=')
                        .map_or_else(|| self.value(name, &state), |(_, value)| value.into());
                    self.assign(name, value, &mut state);
                    state.exported.insert(name.into());
                }
            }
            ["read", "-r", ref names @ ..] | ["read", ref names @ ..]
                if names.iter().all(|it| variables::is_name(it)) =>
            {
                for name in names {
                    self.assign(name, ANY_TEXT.into(), &mut state);
                }
            }
            _ => return None,
        }
        Some(Ends::either_way(state))
    }

    pub(super) fn assign(&mut self, name: &str, value: String, state: &mut State) {
        if !variables::is_name(name) || variables::steers_the_shell(name) {
            self.doubt(format!("sets {name}, which changes how the shell reads what follows"));
        }
        if variables::is_likely_exported(name) {
            state.exported.insert(name.into());
        }
        state.values.insert(name.into(), value);
    }

    pub(super) fn change_folder(&self, word: &Word, state: State) -> Ends {
        let word = &Word { text: self.native(&word.text).into(), ..word.clone() };
        let folder = folder_after(word, state.folders[0].as_deref());
        let folder = folder.filter(|folder| !self.places.is_on_another_share(folder));
        // The `.` needs the right to enter it.
        let is_sure = !self.has_changed_disk
            && self.places.disk == Disk::Read
            && !word.text.contains("..")
            && folder
                .as_ref()
                .is_some_and(|folder| fs::metadata(folder.join(".")).is_ok_and(|it| it.is_dir()));
        let failed = if is_sure { state.unreached() } else { state.clone() };
        // Where the path as it is written leads nowhere, bash follows the links in it.
        let followed = state.folders[0].as_ref().filter(|_| folder.is_some() && word.text.contains(".."));
        let followed = followed.map(|from| from.join(&word.text)).filter(|it| {
            self.places.disk == Disk::Avoid
                || dunce::canonicalize(it).is_ok_and(|real| {
                    Some(real) != folder.as_ref().and_then(|it| dunce::canonicalize(it).ok())
                })
        });
        let mut passed = State { folders: [folder].into_iter().chain(followed.map(Some)).collect(), ..state };
        passed.values.remove("PWD");
        Ends { passed, failed }
    }
}

fn folder_after(word: &Word, folder: Option<&Path>) -> Option<PathBuf> {
    if !word.is_known() || word.is_glob || word.text.starts_with(['-', '+']) {
        return None;
    }
    Some(without_dots(&folder.unwrap_or(Path::new("")).join(&word.text)))
        .filter(|folder| folder.is_absolute())
}

/// Such as `-euo pipefail`. Others change what later words mean.
fn are_plain_options(options: &[&str]) -> bool {
    let is_plain = |option: &&str| match option.strip_prefix(['-', '+']) {
        Some(letters) => !letters.is_empty() && letters.chars().all(|letter| "euxo".contains(letter)),
        None => ["pipefail", "errexit", "nounset"].contains(option),
    };
    options.first().is_some_and(|first| first.starts_with(['-', '+'])) && options.iter().all(is_plain)
}
