//! The user's running roots, found through a private record that each keeps while it lives.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use pi_bridge_core::dirs::{private_dir, state_dir};
use pi_bridge_core::files::Draft;
use pi_bridge_core::{Bridge, Token};
use serde::{Deserialize, Serialize};
use tempfile::TempPath;

/// What kind of program a listed root is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum HostKind {
    /// It serves anybody: other programs of the user's may find it and ask.
    Open,
    /// It serves its own children only. The user can still answer them.
    Private,
    /// It is open, but is meant to be asked only when no open host runs.
    Fallback,
    /// It is open, but was started for one command. It is meant to be asked only when no other runs.
    Command,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    kind: HostKind,
    rules_file: Option<PathBuf>,
    pid: u32,
    cwd: String,
    endpoint: PathBuf,
    answering_token: String,
    /// A private host has none.
    asking_token: Option<String>,
}

/// One of the user's running roots.
#[derive(Clone, Debug)]
pub struct Host {
    id: String,
    pid: u32,
    cwd: String,
    pub(crate) endpoint: PathBuf,
    pub(crate) answering_token: Token,
    asking_token: Option<Token>,
    kind: HostKind,
    rules_file: Option<PathBuf>,
    pub(super) answerer: Option<String>,
}

impl Host {
    /// Lists the running roots by id, and sweeps the records of dead ones.
    pub fn all() -> io::Result<Vec<Self>> {
        let entries = match fs::read_dir(folder()?) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let mut hosts: Vec<_> = entries.filter_map(|entry| Self::read(&entry.ok()?.path())).collect();
        hosts.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(hosts)
    }

    fn read(path: &Path) -> Option<Self> {
        let id = path.file_name()?.to_str()?.strip_suffix(".json")?.to_owned();
        let file = File::open(path).ok()?;
        // The system drops a root's lock however it dies, and unlike a pid a lock is never reused.
        if file.try_lock().is_ok() {
            drop(file);
            _ = fs::remove_file(path);
            return None;
        }
        let record: Record = serde_json::from_reader(io::BufReader::new(file)).ok()?;
        Some(Self {
            id,
            pid: record.pid,
            cwd: record.cwd,
            endpoint: record.endpoint,
            answering_token: record.answering_token.into(),
            kind: record.kind,
            rules_file: record.rules_file,
            asking_token: record.asking_token.map(Token::from),
            answerer: None,
        })
    }

    /// A name that is short enough to type.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The root's process id.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// The directory that it was started in.
    pub fn cwd(&self) -> &str {
        &self.cwd
    }

    /// What kind of program it is.
    pub fn kind(&self) -> HostKind {
        self.kind
    }

    /// The rules file that it has been given, if any.
    pub fn rules_file(&self) -> Option<&Path> {
        self.rules_file.as_deref()
    }

    /// The way to ask on this root, if it is [open](HostKind::Open).
    pub fn bridge(&self) -> Option<Bridge> {
        Some(Bridge::new(&self.endpoint, self.asking_token.clone()?))
    }
}

/// Apart from the sockets, whose folder people share with containers.
fn folder() -> io::Result<PathBuf> {
    Ok(state_dir()?.join("hosts"))
}

/// A root's own record. Dropping it takes the root off the list.
pub(crate) struct Listing {
    pub(crate) id: String,
    _path: TempPath,
    _lock: File,
}

impl Listing {
    pub(crate) fn publish(
        endpoint: &Path,
        answering: &Token,
        asking: &Token,
        kind: HostKind,
        rules_file: Option<PathBuf>,
    ) -> io::Result<Self> {
        let folder = folder()?;
        private_dir(&folder)?;
        Host::all()?;
        let record = Record {
            kind,
            rules_file,
            pid: std::process::id(),
            cwd: std::env::current_dir().unwrap_or_default().to_string_lossy().into_owned(),
            endpoint: endpoint.into(),
            answering_token: answering.expose().to_owned(),
            asking_token: (kind != HostKind::Private).then(|| asking.expose().to_owned()),
        };
        loop {
            let id = short_id();
            let path = folder.join(format!("{id}.json"));
            let draft = Draft::new(&path, serde_json::to_vec(&record)?)?;
            // It gets its name once it is locked. The lock is shared, or Windows would bar readers.
            draft.file().lock_shared()?;
            match draft.create() {
                Ok(file) => return Ok(Self { id, _path: TempPath::try_from_path(path)?, _lock: file }),
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error),
            }
        }
    }
}

fn short_id() -> String {
    // No vowels, so no words; and nothing that looks like a digit.
    const LETTERS: &[u8] = b"bcdfghjkmnpqrstvwxz";
    (0..4).map(|_| char::from(LETTERS[rand::random_range(..LETTERS.len())])).collect()
}
