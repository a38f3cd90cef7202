//! A rules file that is read again when it changes. An edit that tightens counts at once, and one that
//! loosens only once it is accepted.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use pi_bridge_core::files;

use super::ledger::{Ledger, PendingEdit, Store};
use super::stamp::{Change, Stamp};
use crate::book::InForce;
use crate::{LoadError, Rules};

/// The user's own file is accepted once it has been still for this long. Until then it may be half saved.
const STILL_TIME: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub(super) struct Followed {
    path: PathBuf,
    is_users: bool,
    /// What follows the name of each table that has none of its own.
    suffix: &'static str,
    /// `None` if nothing can be kept, or is to be.
    store: Option<Store>,
    /// `None` while there is no file of the user's.
    ledger: Option<Ledger>,
    /// Why the file can't be used just now.
    flaw: Option<String>,
    stamps: [Stamp; 2],
    /// It tells other roots that the file is in use.
    _lock: Option<File>,
}

impl Followed {
    /// A file that a root is told to use. With `is_trial`, nothing is written or locked.
    pub(super) fn named(path: &Path, text: &str, is_trial: bool) -> Self {
        let store = Store::of(path).ok();
        let lock = store.as_ref().filter(|_| !is_trial).and_then(|store| store.open_lock().ok());
        let is_unused = match &lock {
            Some(lock) => lock.try_lock().is_ok(),
            None => !store.as_ref().is_some_and(Store::is_in_use),
        };
        // Another root that is starting holds the lock alone until it has written the ledger.
        if let Some(lock) = lock.as_ref().filter(|_| !is_unused) {
            _ = lock.lock_shared();
        }
        let stored = store.as_ref().and_then(Store::read);
        // An edit that was made while no root used the file isn't an agent's.
        let ledger = stored
            .clone()
            .filter(|it| !is_unused || !it.later.is_empty())
            .unwrap_or_else(|| Ledger::of(text));
        let store = store.filter(|store| {
            lock.is_some() && (stored.as_ref() == Some(&ledger) || store.write(&ledger).is_ok())
        });
        if let Some(lock) = lock.as_ref().filter(|_| is_unused) {
            _ = lock.unlock().and_then(|()| lock.lock_shared());
        }
        Self {
            path: path.into(),
            is_users: false,
            suffix: "",
            store,
            ledger: Some(ledger),
            flaw: None,
            stamps: Default::default(),
            _lock: lock,
        }
    }

    /// The user's own file, which need not be there. With `is_trial` it counts as it is written.
    pub(super) fn users(path: PathBuf, suffix: &'static str, is_trial: bool) -> Self {
        let store = Store::of_users_file().ok().filter(|_| !is_trial);
        Self {
            path,
            is_users: true,
            suffix,
            store,
            ledger: None,
            flaw: None,
            stamps: Default::default(),
            _lock: None,
        }
    }

    /// Reads it again if it may have changed. True if what is in force has.
    pub(super) fn refresh(&mut self, warn: &mut dyn FnMut(String)) -> bool {
        let paths = [Some(&self.path), self.store.as_ref().map(|store| &store.path)];
        let changes: Vec<_> =
            self.stamps.iter_mut().zip(paths).filter_map(|(stamp, path)| Some(stamp.change(path?))).collect();
        let is_settling = self.is_users
            && self.ledger.as_ref().is_some_and(|it| !it.later.is_empty() || it.missing_since.is_some());
        if changes.iter().all(|&change| change == Change::None) && !is_settling {
            return false;
        }
        let stored = self.store.as_ref().and_then(Store::read);
        let mut ledger = stored.clone().or_else(|| self.ledger.clone());
        let flaw = match files::read_text(&self.path) {
            Err(error)
                if self.is_users
                    && matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
            {
                ledger.take_if(|ledger| is_still(*ledger.missing_since.get_or_insert_with(SystemTime::now)));
                None
            }
            Err(error) => {
                self.stamps[0].unsettle();
                // It looks the same, so the fault is ours, as for want of a descriptor.
                if changes[0] != Change::Certain {
                    return false;
                }
                Some(error.to_string())
            }
            Ok(text) => self.take_in(&text, &mut ledger).err(),
        };
        if let Some(store) = self.store.as_ref().filter(|_| ledger != stored) {
            let kept = store.swap(stored.as_ref(), ledger.as_ref());
            // A person may have just accepted the very edit that we were about to call pending.
            if matches!(kept, Ok(false)) {
                self.stamps[0].unsettle();
                return self.refresh(warn);
            }
            // What is stored is then behind what we know.
            self.store.take_if(|_| kept.is_err() && stored.is_some());
        }
        let was_pending = self.pending().is_some();
        let is_new = (&ledger, &flaw) != (&self.ledger, &self.flaw);
        self.tell(flaw.as_deref(), warn);
        (self.ledger, self.flaw) = (ledger, flaw);
        if self.pending().is_some() && (!was_pending || changes[0] == Change::Certain) {
            let path = self.path.display();
            warn(format!(
                "an edit to {path} allows more, and waits for a person: run `pi-bridge rules accept {path}`"
            ));
        }
        is_new
    }

    fn take_in(&self, text: &str, ledger: &mut Option<Ledger>) -> Result<(), String> {
        let is_known = |ledger: &Ledger| ledger.versions().any(|version| version == text);
        if !ledger.as_ref().is_some_and(is_known) {
            text.parse::<Rules>().map_err(|error| error.to_string())?;
            // Saving empties a file for a moment.
            if text.is_empty() && !self.is_users {
                return Err("it is empty; to have no rules, leave a comment in it".into());
            }
        }
        let has_settled =
            self.is_users && fs::metadata(&self.path).and_then(|it| it.modified()).is_ok_and(is_still);
        match ledger {
            Some(ledger) if !has_settled => {
                ledger.missing_since = None;
                ledger.note(text);
            }
            _ => *ledger = Some(Ledger::of(text)),
        }
        Ok(())
    }

    fn tell(&self, flaw: Option<&str>, warn: &mut dyn FnMut(String)) {
        let path = self.path.display();
        match flaw {
            _ if flaw == self.flaw.as_deref() => {}
            Some(cause) => warn(format!(
                "{path}: {cause}. Until it is mended, no rule allows anything, and a deny or an ask that you have just added doesn't hold"
            )),
            None => warn(format!("{path} is mended")),
        }
    }

    fn pending(&self) -> Option<PendingEdit> {
        self.ledger.as_ref().filter(|_| !self.is_users)?.pending(&self.path)
    }

    /// `None` if there is no such file.
    pub(super) fn in_force(&self) -> Option<InForce> {
        if self.ledger.is_none() && self.flaw.is_none() {
            return None;
        }
        let parsed =
            self.ledger.iter().flat_map(Ledger::versions).map(|text| Rules::parse(text, self.suffix));
        let versions: Result<Vec<_>, _> = parsed.collect();
        let flaw = self.flaw.clone().or_else(|| Some(versions.as_ref().err()?.to_string()));
        Some(InForce {
            path: Some(self.path.clone()),
            is_users: self.is_users,
            versions: versions.unwrap_or_default(),
            flaw,
            pending: self.pending(),
        })
    }
}

/// A clock that has been set back must not keep a file fresh for long.
fn is_still(since: SystemTime) -> bool {
    since.elapsed().unwrap_or_else(|ahead| ahead.duration()) >= STILL_TIME
}

/// Reads a file that must be right.
pub(super) fn read_checked(path: &Path) -> Result<(String, Rules), LoadError> {
    let text = files::read_text(path)?;
    let rules = text.parse().map_err(|error| LoadError::Invalid(files::name(path), error))?;
    Ok((text, rules))
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn an_edit_that_is_accepted_while_a_root_reads_it_stays_accepted() {
        const LOOSER: &str = "[[allow]]\ncommand = 'ls'";
        let folder = tempfile::tempdir().unwrap();
        let (path, next) = (folder.path().join("rules.toml"), folder.path().join("next"));
        let store = Store { path: folder.path().join("accepted/rules.json") };
        store.write(&Ledger::of("# nothing")).unwrap();
        fs::write(&next, LOOSER).unwrap();
        // A pipe holds the root between its reading of the ledger and its reading of the file.
        assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
        let mut root = Followed {
            is_users: false,
            store: Some(store.clone()),
            ..Followed::users(path.clone(), "", true)
        };
        std::thread::scope(|scope| {
            scope.spawn(|| root.refresh(&mut |_| {}));
            let mut pipe = File::create(&path).unwrap();
            store.write(&Ledger::of(LOOSER)).unwrap();
            fs::rename(&next, &path).unwrap();
            pipe.write_all(LOOSER.as_bytes()).unwrap();
        });
        assert_eq!((root.pending(), store.read()), (None, Some(Ledger::of(LOOSER))));
    }
}
