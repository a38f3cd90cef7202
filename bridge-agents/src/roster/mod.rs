//! The user's agents: a file for each in `~/.pi-bridge/agents`. An agent writes its own, and whoever reads the list
//! marks those whose process has gone.
//!
//! They are files and not rows, so that Pi's extension reports with no process of ours, no agent waits for another's
//! lock, and a last message is really gone with its agent. All of it blocks on the disk.

mod mail;
mod process;
mod record;

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::{fs, thread};

use pi_bridge_core::dirs::{private_dir, state_dir};
use pi_bridge_core::files::Draft;
use sha2::{Digest, Sha256};

pub(crate) use self::mail::Fate;
pub use self::mail::{Mailbox, Order};
pub use self::process::Callers;
pub(crate) use self::process::Process;
pub use self::record::{Ending, Record, State, now};

/// The variable that gives an agent's descendants its id.
pub const PARENT: &str = "PI_BRIDGE_PARENT";

/// How long an agent that has ended stays, in milliseconds.
const ENDED_TIME: u64 = 10 * 60 * 1000;

/// How far up to look for the agent that has started another.
const DEEPEST: usize = 16;

/// With more agents than this, it pays to read them on two threads.
const MANY: usize = 100;

/// The parent of each process that has been looked at, if it still runs. One process may hold many agents.
type Parents = HashMap<Process, Option<u32>>;

fn folder() -> io::Result<PathBuf> {
    Ok(state_dir()?.join("agents"))
}

pub(crate) fn id_of(names: &[&str], process: &Process) -> String {
    hex::encode(&Sha256::digest(format!("{names:?} {process:?}"))[..4])
}

impl Record {
    pub(crate) fn with_id(id: &str) -> Option<Self> {
        Self::read(&folder().ok()?.join(id).with_extension("json"), &mut Vec::new())
    }

    fn read(path: &Path, bytes: &mut Vec<u8>) -> Option<Self> {
        bytes.clear();
        fs::File::open(path).ok()?.take(1 << 20).read_to_end(bytes).ok()?;
        let record: Self = serde_json::from_slice(bytes).ok()?;
        (record.version == record::VERSION && path.file_stem()? == record.id.as_str()).then_some(record)
    }

    /// Puts it on the list, in place of what was known.
    pub fn publish(&self) -> io::Result<()> {
        let folder = folder()?;
        private_dir(&folder)?;
        Draft::new(&folder.join(&self.id).with_extension("json"), serde_json::to_vec(self)?)?.replace()
    }

    /// How it is now, and the process above it. `None` if its time on the list is up.
    fn checked(mut self, path: &Path, parents: &mut Parents) -> Option<(Self, Option<u32>)> {
        let mut running = self.processes.iter().filter(|_| self.state != State::Ended);
        let above = running.find_map(|&it| *parents.entry(it).or_insert_with(|| Some(it.facts()?.parent)));
        if above.is_none() && self.state != State::Ended {
            // It may have said its last word since the file was read.
            self = Self::read(path, &mut Vec::new())?;
            self.ending = if self.is_busy() { Some(Ending::Killed) } else { self.ending };
            self.enter(State::Ended);
            self.activity = None;
            _ = self.publish();
        }
        if self.state == State::Ended && now().abs_diff(self.since) > ENDED_TIME {
            _ = fs::remove_dir_all(path.with_extension("mail"));
            _ = fs::remove_file(path);
            return None;
        }
        if let Some(agent) = crate::named(&self.kind) {
            agent.bring_up_to_date(&mut self);
        }
        Some((self, above))
    }
}

/// Every agent as it is now, oldest process first. It notes who has been killed, and forgets who ended long ago.
pub fn all() -> io::Result<Vec<Record>> {
    let entries = match fs::read_dir(folder()?) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == "json"));
    let check = |paths: &[PathBuf]| {
        let (mut bytes, mut parents) = (Vec::with_capacity(32 << 10), Parents::new());
        let checked = |path: &PathBuf| Record::read(path, &mut bytes)?.checked(path, &mut parents);
        paths.iter().filter_map(checked).collect::<Vec<_>>()
    };
    let mut found = thread::scope(|scope| {
        let (ours, theirs) = paths.split_at(if paths.len() > MANY { paths.len() / 2 } else { paths.len() });
        let other = (!theirs.is_empty()).then(|| scope.spawn(|| check(theirs)));
        let mut found = check(ours);
        found.extend(other.and_then(|it| it.join().ok()).unwrap_or_default());
        found
    });
    found.sort_by_cached_key(|(it, _)| (it.processes.first().map(Process::order), it.id.clone()));
    Ok(with_parents(found))
}

/// Only our own launchers pass their ids on. Another agent's child is known by the processes above it.
fn with_parents(found: Vec<(Record, Option<u32>)>) -> Vec<Record> {
    let mut owners: HashMap<u32, Option<String>> = HashMap::new();
    for (record, _) in found.iter().filter(|(it, above)| above.is_some() && !it.is_within) {
        for process in &record.processes {
            owners.entry(process.pid).and_modify(|shared| *shared = None).or_insert(Some(record.id.clone()));
        }
    }
    let mut parents = HashMap::new();
    let mut owner_above = |mut pid: u32| {
        for _ in 0..DEEPEST {
            if let Some(owner) = owners.get(&pid) {
                return owner.clone();
            }
            pid = (*parents.entry(pid).or_insert_with(|| process::facts(pid).map(|it| it.parent)))?;
        }
        None
    };
    let link = |(mut record, above): (Record, Option<u32>)| {
        if !record.is_within {
            record.parent = above.and_then(&mut owner_above).or(record.parent);
        }
        record
    };
    found.into_iter().map(link).collect()
}
