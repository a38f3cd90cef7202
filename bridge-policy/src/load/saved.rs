//! Rules that outlast their root: a file each, so that any number of roots can add and remove them at once.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use pi_bridge_core::dirs::{private_dir, state_dir};
use pi_bridge_core::files::Draft;
use pi_bridge_protocol::Payload;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::load::stamp::{Change, Stamp};
use crate::{Allowance, Remembered, without_secrets};

const VERSION: u32 = 1;

/// A rule that a person saved.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SavedRule {
    version: u32,
    /// What it is listed, logged and forgotten by.
    pub name: String,
    /// The main work tree of a Git repository, or else one directory. `None` is all projects.
    // It must be there as `null`, so that a damaged file can't come to hold everywhere.
    #[serde(deserialize_with = "Option::deserialize")]
    pub project: Option<PathBuf>,
    /// What it allows.
    pub rule: Allowance,
}

/// The folder of saved rules.
#[derive(Clone, Debug)]
pub struct SavedRules {
    folder: PathBuf,
}

impl SavedRules {
    /// The user's own, in `~/.pi-bridge/rules`.
    pub fn of_user() -> io::Result<Self> {
        Ok(Self::at(state_dir()?.join("rules")))
    }

    /// Those in `folder`, which is made when the first is saved.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// Every rule by name, or why its file can't be used. Such a file allows nothing, and is left alone.
    pub fn list(&self) -> io::Result<Vec<Result<SavedRule, String>>> {
        Ok(self.names()?.iter().filter_map(|name| self.read(name)).collect())
    }

    /// Removes a rule. False if there is none of that name.
    pub fn forget(&self, name: &str) -> io::Result<bool> {
        let found = self.names()?.into_iter().find(|known| known.eq_ignore_ascii_case(name.trim()));
        found.map_or(Ok(false), |name| fs::remove_file(self.file(&name)).map(|()| true))
    }

    /// Returns once the rule is on disk. Saving it again changes nothing.
    pub fn save(&self, project: Option<PathBuf>, rule: Allowance) -> io::Result<SavedRule> {
        let name = name_of(project.as_deref(), &rule)?;
        private_dir(&self.folder)?;
        let saved = SavedRule { version: VERSION, name: name.clone(), project, rule };
        Draft::new(&self.file(&name), serde_json::to_vec_pretty(&saved)?)?.synced()?.replace()?;
        Ok(saved)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.json"))
    }

    fn names(&self) -> io::Result<Vec<String>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let name = |entry: fs::DirEntry| Some(entry.file_name().to_str()?.strip_suffix(".json")?.to_owned());
        let mut names: Vec<_> = entries.flatten().filter_map(name).collect();
        names.sort();
        Ok(names)
    }

    /// `None` if it has just been forgotten.
    fn read(&self, name: &str) -> Option<Result<SavedRule, String>> {
        let file = self.file(name);
        let parsed = match fs::read_to_string(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
            Err(error) => Err(error.to_string()),
            Ok(text) => serde_json::from_str::<SavedRule>(text.trim_start_matches('\u{feff}'))
                .map_err(|it| it.to_string()),
        };
        let checked = parsed.and_then(|saved| match saved.version {
            VERSION => Remembered::of_saved(&saved).map(|_| SavedRule { name: name.to_owned(), ..saved }),
            version => Err(format!("its version is {version}")),
        });
        Some(checked.map_err(|cause| format!("the saved rule {} is ignored: {cause}", file.display())))
    }
}

/// A few of its words, and a hash of all that it is.
fn name_of(project: Option<&Path>, rule: &Allowance) -> io::Result<String> {
    let hash = hex::encode(&Sha256::digest(Payload::new(&(project, rule))?.as_str())[..6]);
    let text = without_secrets(&rule.to_string()).to_ascii_lowercase();
    let words =
        text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| (1..=16).contains(&word.len()));
    Ok(words.take(3).chain([&*hash]).collect::<Vec<_>>().join("-"))
}

/// A root's copy of the saved rules.
#[derive(Debug)]
pub(crate) struct Loaded {
    store: SavedRules,
    stamp: Stamp,
    /// By name. A name always stands for the same rule, so each file is read once.
    rules: BTreeMap<String, Option<Remembered>>,
}

impl Loaded {
    pub(crate) fn new(store: SavedRules) -> Self {
        Self { store, stamp: Stamp::default(), rules: BTreeMap::new() }
    }

    /// Every rule that can be used, unless they are the same as last time.
    pub(crate) fn reread(&mut self, warn: &mut dyn FnMut(String)) -> Option<BTreeMap<String, Remembered>> {
        let change = self.stamp.change(&self.store.folder);
        if change == Change::None {
            return None;
        }
        let names = self.store.names().inspect_err(|_| self.stamp.unsettle()).unwrap_or_default();
        if change == Change::Possible && names.iter().eq(self.rules.keys()) {
            return None;
        }
        let mut known = std::mem::take(&mut self.rules);
        for name in names {
            let rule = known.remove(&name).unwrap_or_else(|| {
                let saved = self.store.read(&name)?.map_err(&mut *warn).ok()?;
                Remembered::of_saved(&saved).ok()
            });
            self.rules.insert(name, rule);
        }
        Some(self.rules.iter().filter_map(|(name, rule)| Some((name.clone(), rule.clone()?))).collect())
    }
}
