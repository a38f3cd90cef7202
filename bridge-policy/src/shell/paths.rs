//! Turns the words of a command into the paths that it reads, writes or may mean.

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf, is_separator};

use super::command::Invocation;
use super::walk::Walker;
use super::{Dialect, Word, is_stream};
use crate::effect::{Access, Accessor, Effect, Folder, Hides, Reach, Run};
use crate::places::{Disk, Entry, Target};
use crate::programs::{self, Use};
use crate::protected;
use crate::search::Search;
use crate::spelling::{from_posix, is_off_the_drives};

/// A longer word is text, and no path.
const PATH_BYTES: usize = 1024;

impl Walker<'_> {
    /// Adds to the effects of `run` what it does with one word.
    pub(super) fn note_use(&mut self, run: &mut Run, used: Use, invocation: &Invocation<'_>) {
        let folder = invocation.folder();
        let is_folder = |word: &Word| {
            self.access(word, folder, Reach::One).is_some_and(|it| it.target.entry == Entry::Folder)
        };
        match used {
            Use::Script { text, flag_at } => {
                let hides = if text.is_some() { Hides::Nothing } else { Hides::Code };
                run.own.push(Effect::unknown("runs a script that is given as text or on its input", hides));
                if let Some(text) = text {
                    run.own.extend(self.inner_script(&text, invocation.state.clone()));
                }
                run.form.risky_until = run.form.risky_until.max(flag_at.saturating_add(1));
                run.form.destructive_until = usize::MAX;
            }
            Use::Read(word, reach) => self.note_access(run, &word, folder, reach, false),
            Use::Write(word, reach) => self.note_access(run, &word, folder, reach, true),
            Use::WriteInto { place, name } => {
                let inside = Word::plain(format!(
                    "{}/{}",
                    place.text,
                    programs::base_name(name.text.trim_end_matches('/'))
                ));
                let is_folder = is_folder(&place) || place.text.ends_with('/');
                // An earlier command may have made the folder, or removed it.
                for (word, is_meant) in [(inside, is_folder), (place, !is_folder)] {
                    if is_meant || self.has_changed_disk {
                        self.note_access(run, &word, folder, Reach::One, true);
                    }
                }
            }
            Use::Move(word) => {
                let is_file =
                    self.access(&word, folder, Reach::One).is_some_and(|it| it.target.entry == Entry::File);
                let is_tree = is_folder(&word) || (self.has_changed_disk && !is_file);
                self.note_access(
                    run,
                    &word,
                    folder,
                    if is_tree { Reach::Contents(Search::default()) } else { Reach::One },
                    true,
                );
            }
        }
    }

    fn note_access(&self, run: &mut Run, word: &Word, folder: Option<&Path>, reach: Reach, is_write: bool) {
        if is_stream(&word.text, is_write) && !matches!(&*run.program, "mv" | "rm") {
            return;
        }
        match self.access(word, folder, reach) {
            Some(access) if is_write => run.own.push(Effect::Write(access)),
            Some(access) => run.own.push(Effect::Read(access)),
            None => {
                run.own.push(Effect::unknown("names a path that isn't known until it runs", Hides::Path));
                run.form.risky_until = usize::MAX;
            }
        }
    }

    /// A path of this shell's as the system spells it.
    pub(super) fn native<'p>(&self, path: &'p str) -> Cow<'p, str> {
        match self.dialect {
            // On Unix too, its cmdlets take a backslash for a slash.
            Dialect::PowerShell if cfg!(unix) => path.replace('\\', "/").into(),
            Dialect::PowerShell => path.into(),
            _ => from_posix(path),
        }
    }

    /// `None` if the path isn't known.
    pub(super) fn access(&self, word: &Word, folder: Option<&Path>, reach: Reach) -> Option<Access> {
        let path = self.native(&word.text);
        if !word.is_known() || (folder.is_none() && !Path::new(&*path).is_absolute()) {
            return None;
        }
        let target = self.places.target(folder, &path);
        let reach = if target.entry == Entry::File { Reach::One } else { reach };
        Some(Access { target, reach, by: Accessor::Command })
    }

    /// Notes the paths that these words of a command could be, some of which then need to be spelled out.
    pub(super) fn note_mentions(&self, run: &mut Run, places: Range<usize>, folder: Option<&Path>) {
        if let Folder::Other(target) = &run.folder {
            run.names_protected_file |= !run.form.writes_no_argument && protected::runs_by_itself(target);
            run.mentions.push(target.clone());
        }
        for at in places.filter(|at| !run.form.texts.contains(at)).collect::<Vec<_>>() {
            let is_name = at < run.form.name_words && run.words[at].is_name();
            for word in self.fill_globs(&run.words[at..=at], folder).iter().filter(|_| !is_name) {
                for target in paths_in(word, at).filter_map(|path| self.mention(path, folder)) {
                    self.note_mention(run, at, target, folder);
                }
            }
        }
    }

    fn note_mention(&self, run: &mut Run, at: usize, target: Target, folder: Option<&Path>) {
        let is_in_own_folder =
            folder.is_some_and(|it| !self.places.holds_home(it) && target.real().full.starts_with(it));
        // To run a program isn't to write it.
        run.names_protected_file |=
            at >= run.form.name_words && !run.form.writes_no_argument && protected::runs_by_itself(&target);
        if !self.places.is_in_reach(&target)
            && !is_in_own_folder
            && !target.is_temporary(self.places)
            && target.real().full.is_absolute()
        {
            run.form.outside_until = run.form.outside_until.max(at + 1);
        }
        if run.form.undoes_files && target.entry != Entry::Nothing {
            run.form.destructive_until = usize::MAX;
        }
        run.mentions.push(target);
    }

    /// A plain name counts only if it is there, and a path from the root only if its first folder is.
    fn mention(&self, path: &str, folder: Option<&Path>) -> Option<Target> {
        let path = &*self.native(path);
        let is_there = |path: &Path| {
            self.places.disk == Disk::Avoid || is_off_the_drives(path) || path.symlink_metadata().is_ok()
        };
        let is_path = if Path::new(path).has_root() {
            is_there(&Path::new(path).components().take(2).collect::<PathBuf>())
        } else {
            path.contains(|c| is_separator(c) || c == '.')
                || folder.is_some_and(|folder| is_there(&folder.join(path)))
        };
        (is_path && !is_stream(path, true)).then(|| self.places.target(folder, path))
    }
}

/// The word itself, and what follows an option's letter, a `=`, a `@` or a `:`.
fn paths_in(word: &Word, at: usize) -> impl Iterator<Item = &str> {
    let text = word.text.as_str();
    let whole = Some(text).filter(|_| !word.is_option() && (at > 0 || text.contains(is_separator)));
    // A drive's colon is part of its path.
    let value =
        text.split_once('=').map(|(_, value)| value).filter(|value| cfg!(windows) && value.contains(':'));
    let glued = text.get(2..).filter(|rest| {
        word.is_option() && !text.starts_with("--") && !text.contains('=') && rest.contains(['/', '.'])
    });
    let pieces =
        text.split(['=', '@', ':', ',']).filter(move |piece| *piece != text && !piece.starts_with('-'));
    let could_be_path = (!text.contains("://") || text.starts_with("file:"))
        && !text.contains('\n')
        && text.len() < PATH_BYTES
        && word.is_known();
    whole
        .into_iter()
        .chain(value)
        .chain(glued)
        .chain(pieces)
        .filter(move |path| could_be_path && !path.is_empty())
}
