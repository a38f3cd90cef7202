//! `web pair`, which gets a code to the `web` that runs. Only the code's hash is ever on the disk.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use pi_bridge_core::dirs::{private_dir, state_dir};
use pi_bridge_core::files::Draft;

use super::pairing::{CODE_TIME, hash, new_code};

fn file(name: &str) -> io::Result<PathBuf> {
    Ok(state_dir()?.join("web").join(name))
}

/// Has `web pair` name this page, until the result is dropped. Of several, the first has that honour.
pub(super) fn announce(page: &str) -> io::Result<File> {
    private_dir(&file("")?)?;
    let lock = File::create(file("lock")?)?;
    lock.try_lock()?;
    Draft::new(&file("page")?, page)?.replace()?;
    Ok(lock)
}

/// A link that pairs one device, in place of any that this gave before.
pub(crate) fn invite() -> anyhow::Result<String> {
    let is_running =
        File::open(file("lock")?).is_ok_and(|lock| matches!(lock.try_lock(), Err(TryLockError::WouldBlock)));
    ensure!(is_running, "no `web` is running; start one with `pi-bridge web` or `pi-bridge setup web`");
    let (page, code) = (fs::read_to_string(file("page")?)?, new_code());
    let written = Draft::new(&file("invitation")?, hash(&code)).and_then(Draft::replace);
    written.context("can't write in ~/.pi-bridge/web")?;
    Ok(format!("{page}#{code}"))
}

/// Whether there is a fresh invitation whose code has this hash.
pub(super) fn has(hash: [u8; 32]) -> bool {
    let is_right = |path: PathBuf| {
        let age = fs::metadata(&path)?.modified()?.elapsed().unwrap_or_default();
        Ok(age < CODE_TIME && fs::read(&path)? == hash)
    };
    file("invitation").and_then(is_right).unwrap_or(false)
}

pub(super) fn withdraw() -> io::Result<()> {
    fs::remove_file(file("invitation")?)
}
