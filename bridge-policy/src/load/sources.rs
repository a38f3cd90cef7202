//! Reads the rules from disk, and again when they change.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pi_bridge_core::dirs::state_dir;
use pi_bridge_core::files;

use super::followed::{Followed, read_checked};
use super::saved::Loaded;
use crate::book::InForce;
use crate::{LoadError, Rulebook, SavedRules};

/// `~/.pi-bridge/rules.toml`, which need not be there.
pub fn users_file() -> io::Result<PathBuf> {
    Ok(state_dir()?.join("rules.toml"))
}

/// Which rules to go by.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    /// Whether the [user's own file](users_file) is among them.
    pub users_file: bool,
    /// One more file. If it is a pipe, it is read only once.
    pub file: Option<PathBuf>,
    /// The rules that people have saved.
    pub saved: Option<SavedRules>,
}

impl Wanted {
    /// All that is the user's: their own file, and what they have saved.
    pub fn of_user() -> Self {
        Self { users_file: true, file: None, saved: SavedRules::of_user().ok() }
    }
}

/// Where rules are kept. Its methods block on the disk.
#[derive(Debug)]
pub struct Sources {
    followed: Vec<Followed>,
    saved: Option<Loaded>,
    book: Arc<Rulebook>,
}

impl Sources {
    /// Starts to use these rules. Until it is dropped, an edit that loosens the named file needs a person.
    pub fn open(wanted: Wanted) -> Result<Self, LoadError> {
        Self::new(wanted, false)
    }

    /// The rules as a root would find them, except that the user's own file needs no time to be still.
    /// Nothing is written.
    pub fn try_out(wanted: Wanted, warn: &mut dyn FnMut(String)) -> Result<Arc<Rulebook>, LoadError> {
        if let Some(file) = users_file().ok().filter(|file| wanted.users_file && file.exists()) {
            read_checked(&file)?;
        }
        Ok(Self::new(wanted, true)?.load(warn))
    }

    fn new(wanted: Wanted, is_trial: bool) -> Result<Self, LoadError> {
        let users = users_file().ok().filter(|_| wanted.users_file);
        let is_users = |file: &PathBuf| {
            users
                .as_deref()
                .is_some_and(|users| names_of(users).any(|name| names_of(file).any(|other| name == other)))
        };
        let file = wanted
            .file
            .as_ref()
            .map(|file| read_checked(file).map(|read| (file, read)))
            .transpose()?
            .filter(|(file, _)| !is_users(file));
        let (mut followed, mut book) = (Vec::new(), Rulebook::default());
        let suffix = if file.is_some() { " of ~/.pi-bridge/rules.toml" } else { "" };
        match file {
            Some((file, (text, _))) if file.is_file() && !files::is_stdin(file) => {
                book.paths.extend(names_of(file));
                followed.push(Followed::named(file, &text, is_trial));
            }
            Some((_, (_, rules))) => book.files.push(InForce::fixed(rules)),
            None => {}
        }
        if let Some(users) = users {
            book.paths.extend(
                dunce::canonicalize(&users)
                    .ok()
                    .filter(|real| real.file_name() != users.file_name() || users.is_symlink()),
            );
            followed.push(Followed::users(users, suffix, is_trial));
        }
        book.files.extend(followed.iter().filter_map(Followed::in_force));
        Ok(Self { followed, saved: wanted.saved.map(Loaded::new), book: book.into() })
    }

    /// The rules as they are now. While nothing changes it is the same `Arc`, for the price of a few `stat`s.
    pub fn load(&mut self, warn: &mut dyn FnMut(String)) -> Arc<Rulebook> {
        let mut has_changed = false;
        for file in &mut self.followed {
            has_changed |= file.refresh(warn);
        }
        if has_changed {
            let files = &mut Arc::make_mut(&mut self.book).files;
            files.retain(|file| file.path.is_none());
            files.extend(self.followed.iter().filter_map(Followed::in_force));
        }
        if let Some(saved) = self.saved.as_mut().and_then(|saved| saved.reread(warn)) {
            Arc::make_mut(&mut self.book).saved = saved;
        }
        Arc::clone(&self.book)
    }
}

/// As it was named, and with its links followed.
fn names_of(file: &Path) -> impl Iterator<Item = PathBuf> {
    [std::path::absolute(file), dunce::canonicalize(file)].into_iter().flatten()
}
