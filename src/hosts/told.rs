//! Which requests a notify command has been run for. A request arrives again whenever its host is followed anew,
//! as after a stall or our own restart.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::PathBuf;

use pi_bridge_core::dirs::{private_dir, state_dir};
use pi_bridge_core::files::Draft;
use pi_bridge_root::RequestId;

use crate::root::Program;

/// A file that is lost only has the command run again, so no failure is reported.
pub(super) struct Told {
    file: Option<PathBuf>,
    /// By host. Its requests arrive in the order of their numbers.
    latest: BTreeMap<String, u64>,
}

impl Told {
    pub(super) fn by(command: &Program) -> Self {
        let mut hasher = DefaultHasher::new();
        command.hash(&mut hasher);
        let file =
            state_dir().ok().map(|state| state.join(format!("notified/{:016x}.json", hasher.finish())));
        let stored = file.as_ref().and_then(|file| serde_json::from_slice(&fs::read(file).ok()?).ok());
        let mut told = Self { file, latest: stored.unwrap_or_default() };
        told.forget_ended_hosts();
        told
    }

    /// False if it was there already.
    pub(super) fn add(&mut self, host: &str, request: RequestId) -> bool {
        match self.latest.get(host) {
            Some(&latest) if u64::from(request) <= latest => return false,
            Some(_) => {}
            None => self.forget_ended_hosts(),
        }
        self.latest.insert(host.into(), request.into());
        _ = self.save();
        true
    }

    fn forget_ended_hosts(&mut self) {
        let running = super::all().unwrap_or_default();
        self.latest.retain(|id, _| running.iter().any(|host| host.id() == id));
    }

    fn save(&self) -> io::Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        private_dir(&file.with_file_name(""))?;
        Draft::new(file, serde_json::to_vec(&self.latest)?)?.replace()
    }
}
