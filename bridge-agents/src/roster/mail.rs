//! Orders for one agent. Each is a file, whose name says how far it has come.
//!
//! The sender writes `NAME.order`. The agent renames that to `NAME.taken`, so that only one side can have it, and
//! removes it once it has been carried out. Or it writes `NAME.refused` first, with the reason.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use pi_bridge_core::dirs::private_dir;
use pi_bridge_core::files::Draft;
use serde::{Deserialize, Serialize};

/// What the person wants of an agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "text", rename_all = "lowercase")]
pub enum Order {
    /// That it reads this.
    Tell(String),
    /// That it stops.
    Stop,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Posted,
    Taken,
    Done,
    Refused(String),
}

/// The folder of one agent's orders.
#[derive(Clone, Debug)]
pub struct Mailbox(pub(crate) PathBuf);

/// An order that has been posted.
pub(crate) struct Letter(PathBuf);

impl Mailbox {
    /// That of the agent with this id.
    pub fn of(id: &str) -> io::Result<Self> {
        Ok(Self(super::folder()?.join(id).with_extension("mail")))
    }

    pub(crate) fn post(&self, order: &Order) -> io::Result<Letter> {
        private_dir(&self.0)?;
        let time = std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let path = self.0.join(format!("{time}-{}.order", std::process::id()));
        Draft::new(&path, serde_json::to_vec(order)?)?.replace()?;
        Ok(Letter(path))
    }

    /// Gives `carry_out` every order that waits, oldest first. They count as done once it has succeeded.
    pub fn take<T>(&self, carry_out: impl FnOnce(Vec<Order>) -> io::Result<T>) -> Option<T> {
        let mut files: Vec<_> = fs::read_dir(&self.0).ok()?.flatten().map(|entry| entry.path()).collect();
        files.sort();
        let take = |file: PathBuf| {
            let taken = Some(file.with_extension("taken"))
                .filter(|_| file.extension().is_some_and(|it| it == "order"))?;
            fs::rename(&file, &taken).ok()?;
            Some((serde_json::from_slice(&fs::read(&taken).ok()?).ok()?, taken))
        };
        let (orders, files): (Vec<Order>, Vec<_>) = files.into_iter().filter_map(take).unzip();
        let done = (!orders.is_empty()).then(|| carry_out(orders))?;
        for file in files {
            _ = if done.is_ok() {
                fs::remove_file(file)
            } else {
                fs::rename(&file, file.with_extension("order"))
            };
        }
        done.ok()
    }

    /// Makes this process the one that waits here, until the result is dropped. `None` if another is.
    pub(crate) fn listen(&self) -> Option<File> {
        private_dir(&self.0).ok()?;
        File::create(self.0.join("listener")).ok().filter(|file| file.try_lock().is_ok())
    }
}

impl Letter {
    /// It looks in the order of the steps, and so misses none.
    pub(crate) fn fate(&self) -> Fate {
        if self.0.exists() {
            return Fate::Posted;
        }
        if self.0.with_extension("taken").exists() {
            return Fate::Taken;
        }
        fs::read_to_string(self.0.with_extension("refused")).map_or(Fate::Done, Fate::Refused)
    }

    /// False if the agent has taken it already.
    pub(crate) fn withdraw(&self) -> bool {
        fs::remove_file(&self.0).is_ok()
    }
}
