//! Paired devices. One that lasts is a file, so that removing it takes effect at once in any process.

use std::path::PathBuf;
use std::time::SystemTime;
use std::{fs, io};

use pi_bridge_core::dirs::{private_dir, state_dir};
use pi_bridge_core::files::Draft;
use pi_bridge_protocol::text::excerpt;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const VERSION: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Device {
    version: u32,
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) origin: String,
    pub(crate) paired: String,
    token_hash: String,
}

impl Device {
    /// What the log calls it.
    pub(super) fn answerer(&self) -> String {
        format!("web: {} ({})", self.name, self.id)
    }
}

fn folder() -> io::Result<PathBuf> {
    Ok(state_dir()?.join("devices"))
}

/// The devices on disk, oldest first. A file that can't be read lets nobody in.
pub(crate) fn lasting() -> io::Result<Vec<Device>> {
    let files = fs::read_dir(folder()?).into_iter().flatten().flatten().map(|entry| entry.path());
    let read = |file: PathBuf| {
        let device: Device = serde_json::from_slice(&fs::read(&file).ok()?).ok()?;
        (device.version == VERSION && file.ends_with(format!("{}.json", device.id))).then_some(device)
    };
    let mut devices: Vec<_> = files.filter_map(read).collect();
    devices.sort_by(|a, b| a.paired.cmp(&b.paired));
    Ok(devices)
}

/// False if there is no such device on disk.
pub(crate) fn revoke_lasting(id: &str) -> io::Result<bool> {
    let Some(device) = lasting()?.into_iter().find(|it| it.id.eq_ignore_ascii_case(id.trim())) else {
        return Ok(false);
    };
    fs::remove_file(folder()?.join(format!("{}.json", device.id))).map(|()| true)
}

pub(super) struct Devices {
    /// Devices paired here are kept on disk.
    lasting_origin: Option<String>,
    passing: Vec<Device>,
}

impl Devices {
    pub(super) fn new(lasting_origin: Option<String>) -> Self {
        Self { lasting_origin, passing: Vec::new() }
    }

    pub(super) fn all(&self) -> Vec<Device> {
        let stored = self.lasting_origin.iter().flat_map(|origin| {
            lasting().unwrap_or_default().into_iter().filter(move |device| device.origin == *origin)
        });
        stored.chain(self.passing.iter().cloned()).collect()
    }

    pub(super) fn with_token(&self, token: &str) -> Option<Device> {
        let hash = hex::encode(Sha256::digest(token));
        self.all().into_iter().find(|device| device.token_hash == hash)
    }

    /// Returns its token, which is kept nowhere here.
    pub(super) fn add(&mut self, name: &str, origin: &str) -> io::Result<String> {
        let token = hex::encode(rand::random::<[u8; 32]>());
        let device = Device {
            version: VERSION,
            id: hex::encode(rand::random::<[u8; 3]>()),
            name: excerpt(if name.trim().is_empty() { "browser" } else { name }, 40).into(),
            origin: origin.into(),
            paired: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            token_hash: hex::encode(Sha256::digest(&token)),
        };
        if self.lasting_origin.as_deref() == Some(origin) {
            let folder = folder()?;
            private_dir(&folder)?;
            let path = folder.join(format!("{}.json", device.id));
            Draft::new(&path, serde_json::to_vec_pretty(&device)?)?.synced()?.create()?;
        } else {
            self.passing.push(device);
        }
        Ok(token)
    }

    pub(super) fn revoke(&mut self, id: &str) -> io::Result<()> {
        self.passing.retain(|device| device.id != id);
        revoke_lasting(id).map(drop)
    }
}
