//! Paired devices. One that lasts is a file, so that removing it takes effect at once in any process.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use pi_bridge_core::dirs::{private_dir, state_dir};
use pi_bridge_core::files::Draft;
use pi_bridge_protocol::text::excerpt;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const VERSION: u32 = 1;

/// When a device was last seen is known to within this.
const SEEN_TIME: Duration = Duration::from_mins(1);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Device {
    version: u32,
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) origin: String,
    pub(crate) paired: String,
    token_hash: String,
    /// On disk it is the time of the file, which can be set with no risk of bringing a removed one back.
    #[serde(skip, default = "SystemTime::now")]
    seen: SystemTime,
}

impl Device {
    /// What the log calls it.
    pub(super) fn answerer(&self) -> String {
        format!("web: {} ({})", self.name, self.id)
    }

    pub(crate) fn last_seen(&self) -> String {
        humantime::format_rfc3339_seconds(self.seen.max(SystemTime::UNIX_EPOCH)).to_string()
    }

    fn file(&self) -> io::Result<PathBuf> {
        Ok(folder()?.join(format!("{}.json", self.id)))
    }

    /// It fails if the device has just been revoked.
    fn open(&self) -> io::Result<File> {
        File::options().write(true).open(self.file()?)
    }
}

/// The name and the id in what the log calls a device.
pub(super) fn named_by(answerer: &str) -> Option<(&str, &str)> {
    answerer.strip_prefix("web: ")?.strip_suffix(')')?.rsplit_once(" (")
}

fn folder() -> io::Result<PathBuf> {
    Ok(state_dir()?.join("devices"))
}

fn hash(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}

fn tidy(name: &str) -> String {
    excerpt(if name.trim().is_empty() { "browser" } else { name }, 40).into()
}

/// The devices on disk, oldest first. A file that can't be read lets nobody in.
pub(crate) fn lasting() -> io::Result<Vec<Device>> {
    let files = fs::read_dir(folder()?).into_iter().flatten().flatten().map(|entry| entry.path());
    let read = |file: PathBuf| {
        let mut device: Device = serde_json::from_slice(&fs::read(&file).ok()?).ok()?;
        device.seen = fs::metadata(&file).ok()?.modified().ok()?;
        (device.version == VERSION && file.ends_with(format!("{}.json", device.id))).then_some(device)
    };
    let mut devices: Vec<_> = files.filter_map(read).collect();
    devices.sort_by(|a, b| (&a.paired, &a.id).cmp(&(&b.paired, &b.id)));
    Ok(devices)
}

/// `None` if there is no such device on disk.
pub(crate) fn revoke_lasting(id: &str) -> io::Result<Option<Device>> {
    let Some(device) = lasting()?.into_iter().find(|it| it.id.eq_ignore_ascii_case(id.trim())) else {
        return Ok(None);
    };
    fs::remove_file(device.file()?)?;
    Ok(Some(device))
}

pub(super) struct Devices {
    /// Devices paired here are kept on disk.
    lasting_origin: Option<String>,
    passing: Vec<Device>,
    /// By a token's hash, the name of the device that revoked it.
    revokers: HashMap<String, String>,
}

impl Devices {
    pub(super) fn new(lasting_origin: Option<String>) -> Self {
        Self { lasting_origin, passing: Vec::new(), revokers: HashMap::new() }
    }

    pub(super) fn all(&self) -> Vec<Device> {
        let stored = self.lasting_origin.iter().flat_map(|origin| {
            lasting().unwrap_or_default().into_iter().filter(move |device| device.origin == *origin)
        });
        stored.chain(self.passing.iter().cloned()).collect()
    }

    /// The device that has this token, which has now been seen.
    pub(super) fn admit(&mut self, token: &str) -> Option<Device> {
        let hash = hash(token);
        let device = self.all().into_iter().find(|device| device.token_hash == hash)?;
        if !device.seen.elapsed().is_ok_and(|time| time < SEEN_TIME) {
            match self.passing.iter_mut().find(|it| it.id == device.id) {
                Some(passing) => passing.seen = SystemTime::now(),
                None => _ = device.open().and_then(|file| file.set_modified(SystemTime::now())),
            }
        }
        Some(device)
    }

    /// Why a token that was sent to `host` is no device's.
    pub(super) fn why_unpaired(&self, token: &str, host: &str) -> String {
        let would_last = self
            .lasting_origin
            .as_ref()
            .is_some_and(|it| it.eq_ignore_ascii_case(&format!("https://{host}")));
        match self.revokers.get(&hash(token)) {
            Some(name) => format!("This device was unpaired from {name}."),
            None if would_last => {
                "This device was unpaired, with `pi-bridge web revoke` or from another device.".into()
            }
            None => "`pi-bridge web` has been restarted. Over plain HTTP, a pairing ends with it.".into(),
        }
    }

    /// Returns its token, which is kept nowhere here.
    pub(super) fn add(&mut self, name: &str, origin: &str) -> io::Result<String> {
        let token = hex::encode(rand::random::<[u8; 32]>());
        let device = Device {
            version: VERSION,
            id: hex::encode(rand::random::<[u8; 3]>()),
            name: tidy(name),
            origin: origin.into(),
            paired: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            token_hash: hash(&token),
            seen: SystemTime::now(),
        };
        if self.lasting_origin.as_deref() == Some(origin) {
            private_dir(&folder()?)?;
            Draft::new(&device.file()?, serde_json::to_vec_pretty(&device)?)?.synced()?.create()?;
        } else {
            self.passing.push(device);
        }
        Ok(token)
    }

    pub(super) fn rename(&mut self, id: &str, name: &str) -> io::Result<()> {
        if let Some(passing) = self.passing.iter_mut().find(|it| it.id == id) {
            passing.name = tidy(name);
            return Ok(());
        }
        let device = Device { name: tidy(name), ..self.find(id)? };
        let (mut file, mut json) = (device.open()?, serde_json::to_vec_pretty(&device)?);
        // One write in place, with spaces over the old end. A new file could undo a revocation.
        json.resize(json.len().max(file.metadata()?.len().try_into().unwrap_or_default()), b' ');
        file.write_all(&json)?;
        file.set_modified(device.seen)
    }

    pub(super) fn revoke(&mut self, id: &str, by: &Device) -> io::Result<()> {
        let device = self.find(id)?;
        self.passing.retain(|it| it.id != id);
        revoke_lasting(id)?;
        self.revokers.insert(device.token_hash, by.name.clone());
        Ok(())
    }

    fn find(&self, id: &str) -> io::Result<Device> {
        self.all()
            .into_iter()
            .find(|it| it.id == id)
            .ok_or_else(|| io::Error::other("it is no longer paired"))
    }
}
