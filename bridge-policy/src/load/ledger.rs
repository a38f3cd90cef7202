//! Which version of a rules file has been accepted. It is kept in `~/.pi-bridge/accepted`, where no agent
//! may write, so that every process agrees and a restart forgets nothing.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use pi_bridge_core::dirs::{private_dir, state_dir};
use pi_bridge_core::files::Draft;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::followed::read_checked;
use super::outline::Outline;
use crate::LoadError;

/// What the ledger of the user's own file is called.
const USERS: &str = "user";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Ledger {
    pub(super) accepted: String,
    /// Versions that loosen it, oldest first. The last is the file's last good text. Any before that
    /// has a deny, an ask or a refusal that has been dropped since, and that still holds.
    pub(super) later: Vec<String>,
    /// When the user's own file was first found to be gone.
    pub(super) missing_since: Option<SystemTime>,
}

fn outline(text: &str) -> Outline {
    Outline::new(text, &text.parse().unwrap_or_default())
}

impl Ledger {
    pub(super) fn of(text: &str) -> Self {
        Self { accepted: text.into(), ..Self::default() }
    }

    pub(super) fn versions(&self) -> impl DoubleEndedIterator<Item = &String> {
        [&self.accepted].into_iter().chain(&self.later)
    }

    /// Takes in the file's new text. It is accepted only if it loosens nothing.
    pub(super) fn note(&mut self, text: &str) {
        if self.versions().next_back().is_some_and(|latest| latest == text) {
            return;
        }
        let new = outline(text);
        self.later.retain(|version| !new.keeps_restrictions_of(&outline(version)));
        if self.later.is_empty() && new.is_as_strict_as(&outline(&self.accepted)) {
            self.accepted = text.into();
        } else {
            self.later.push(text.into());
        }
    }

    /// The edit that waits for a person, if one does.
    pub(super) fn pending(&self, file: &Path) -> Option<PendingEdit> {
        let (after, between) = self.later.split_last()?;
        let diff = |before: &String| {
            let name = file.to_string_lossy();
            similar::TextDiff::from_lines(before, after).unified_diff().header(&name, &name).to_string()
        };
        Some(PendingEdit {
            file: file.into(),
            diff: [&self.accepted].into_iter().chain(between).map(diff).collect(),
            text: after.clone(),
        })
    }
}

/// Where the ledger of one rules file is kept.
#[derive(Clone, Debug)]
pub(super) struct Store {
    pub(super) path: PathBuf,
}

impl Store {
    pub(super) fn of_users_file() -> io::Result<Self> {
        Self::named(USERS)
    }

    pub(super) fn of(file: &Path) -> io::Result<Self> {
        // The file itself may become a link to another, and is still the same file to its roots.
        let file = std::path::absolute(file)?;
        let folder = dunce::canonicalize(file.parent().unwrap_or(&file))?;
        let path = folder.join(file.file_name().unwrap_or_default());
        Self::named(&hex::encode(&Sha256::digest(path.as_os_str().as_encoded_bytes())[..12]))
    }

    fn named(name: &str) -> io::Result<Self> {
        Ok(Self { path: state_dir()?.join("accepted").join(format!("{name}.json")) })
    }

    pub(super) fn read(&self) -> Option<Ledger> {
        serde_json::from_slice(&fs::read(&self.path).ok()?).ok()
    }

    pub(super) fn write(&self, ledger: &Ledger) -> io::Result<()> {
        let _turn = self.take_turn()?;
        self.put(Some(ledger))
    }

    /// Stores `new`, unless another process has stored something since `old` was read. Then it is false.
    pub(super) fn swap(&self, old: Option<&Ledger>, new: Option<&Ledger>) -> io::Result<bool> {
        let _turn = self.take_turn()?;
        if self.read().as_ref() != old {
            return Ok(false);
        }
        self.put(new).map(|()| true)
    }

    fn put(&self, ledger: Option<&Ledger>) -> io::Result<()> {
        match ledger {
            Some(ledger) => Draft::new(&self.path, serde_json::to_vec_pretty(ledger)?)?.synced()?.replace(),
            None => fs::remove_file(&self.path),
        }
    }

    /// Keeps other writers out until the result is dropped.
    fn take_turn(&self) -> io::Result<File> {
        let turn = self.open_beside("turn")?;
        turn.lock().map(|()| turn)
    }

    /// A file that each root which uses the rules keeps a shared lock on.
    pub(super) fn open_lock(&self) -> io::Result<File> {
        self.open_beside("lock")
    }

    fn open_beside(&self, extension: &str) -> io::Result<File> {
        private_dir(self.path.parent().unwrap_or(&self.path))?;
        let path = self.path.with_extension(extension);
        File::options().read(true).write(true).create(true).truncate(false).open(path)
    }

    pub(super) fn is_in_use(&self) -> bool {
        File::open(self.path.with_extension("lock"))
            .is_ok_and(|lock| matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock)))
    }
}

/// An edit to a rules file that allows more, and so waits for a person.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PendingEdit {
    /// The rules file.
    pub file: PathBuf,
    /// The change, as a unified diff.
    pub diff: String,
    text: String,
}

impl PendingEdit {
    /// The edit that waits in `file` now, if one does. It blocks on the disk.
    pub fn of(file: &Path) -> Result<Option<Self>, LoadError> {
        let (text, _) = read_checked(file)?;
        let store = Store::of(file)?;
        let Some(mut ledger) = store.read().filter(|ledger| !ledger.later.is_empty() || store.is_in_use())
        else {
            return Ok(None);
        };
        ledger.note(&text);
        Ok(ledger.pending(file))
    }

    /// Accepts the text that the diff leads to, and nothing that has been written since. It blocks on the disk.
    pub fn accept(&self) -> io::Result<()> {
        Store::of(&self.file)?.write(&Ledger::of(&self.text))
    }
}
