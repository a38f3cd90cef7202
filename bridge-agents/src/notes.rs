//! What one run of the hook tells the next about the same call. Each note is a file in `~/.pi-bridge/calls`.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use pi_bridge_core::dirs;
use pi_bridge_core::files::Draft;
use sha2::{Digest, Sha256};

use crate::hook_command::TIMEOUT;

/// An agent's own request follows its first stage at once, so an older answer was not for it.
const ANSWER_LIFE: Duration = Duration::from_mins(5);

pub(crate) struct Note(PathBuf);

impl Note {
    pub(crate) fn named(parts: &[&str]) -> Option<Self> {
        let hash = parts.iter().fold(Sha256::new(), |hash, part| hash.chain_update(Sha256::digest(part)));
        Some(Self(dirs::state_dir().ok()?.join("calls").join(hex::encode(hash.finalize()))))
    }

    /// False if it can't be kept. A missing note only ever leads to asking.
    pub(crate) fn write(&self, text: &str) -> bool {
        let write = || {
            let folder = self.0.parent().ok_or(io::ErrorKind::InvalidInput)?;
            dirs::private_dir(folder)?;
            let all = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
            for old in all.filter(|note| is_older(note, TIMEOUT)) {
                _ = fs::remove_file(old);
            }
            Draft::new(&self.0, text)?.replace()
        };
        write().is_ok()
    }

    pub(crate) fn read(&self) -> Option<String> {
        fs::read_to_string(&self.0).ok()
    }

    /// Of several that try at once, only one gets it.
    pub(crate) fn take(&self) -> Option<String> {
        let (text, is_stale) = (self.read()?, is_older(&self.0, ANSWER_LIFE));
        fs::remove_file(&self.0).ok().filter(|()| !is_stale).map(|()| text)
    }
}

fn is_older(file: &Path, age: Duration) -> bool {
    fs::metadata(file).and_then(|it| it.modified()).is_ok_and(|at| at.elapsed().is_ok_and(|it| it > age))
}
