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

use super::allowance::{Allowance, Compiled};
use super::stamp::{Change, Stamp};

const VERSION: u32 = 1;

/// A rule that a person saved for a project.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SavedRule {
    version: u32,
    /// What it is listed, logged and forgotten by.
    pub name: String,
    /// The main work tree of a Git repository, or else one directory.
    pub project: PathBuf,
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
    pub(crate) fn save(&self, project: PathBuf, rule: Allowance) -> io::Result<String> {
        let name = name_of(&project, &rule)?;
        private_dir(&self.folder)?;
        let saved = SavedRule { version: VERSION, name: name.clone(), project, rule };
        Draft::new(&self.file(&name), serde_json::to_vec_pretty(&saved)?)?.synced()?.replace()?;
        Ok(name)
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
            VERSION => saved.rule.compile().map(|_| SavedRule { name: name.to_owned(), ..saved }),
            version => Err(format!("its version is {version}")),
        });
        Some(checked.map_err(|cause| format!("the saved rule {} is ignored: {cause}", file.display())))
    }
}

/// A few of its words, and a hash of all that it is.
fn name_of(project: &Path, rule: &Allowance) -> io::Result<String> {
    let hash = hex::encode(&Sha256::digest(Payload::new(&(project, rule))?.as_str())[..6]);
    let text = rule.to_string().to_ascii_lowercase();
    let words =
        text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| (1..=16).contains(&word.len()));
    Ok(words.take(3).chain([&*hash]).collect::<Vec<_>>().join("-"))
}

/// What a saved rule holds for: all the work trees of a repository, or else just this directory.
pub(crate) fn project_of(directory: &str) -> PathBuf {
    let directory = fs::canonicalize(directory).unwrap_or_else(|_| directory.into());
    // A home folder that is kept in Git isn't one project.
    let home = std::env::home_dir().and_then(|home| fs::canonicalize(home).ok());
    let mut above = directory.ancestors().take_while(|folder| Some(*folder) != home.as_deref());
    let Some(top) = above.find(|folder| folder.join(".git").exists()) else { return directory };
    let pointed = |file: PathBuf, prefix| {
        let text = fs::read_to_string(&file).ok()?;
        fs::canonicalize(file.parent()?.join(text.trim().strip_prefix(prefix)?)).ok()
    };
    let common =
        pointed(top.join(".git"), "gitdir: ").map(|own| pointed(own.join("commondir"), "").unwrap_or(own));
    match common {
        Some(common) if common.ends_with(".git") => common.parent().unwrap_or(top).to_owned(),
        common => common.unwrap_or_else(|| top.to_owned()),
    }
}

/// A root's copy of the saved rules.
#[derive(Debug)]
pub(super) struct Loaded {
    pub(super) store: SavedRules,
    stamp: Stamp,
    /// By name. A name always stands for the same rule, so each file is read once.
    pub(super) rules: BTreeMap<String, Option<(PathBuf, Compiled)>>,
}

impl Loaded {
    pub(super) fn new(store: SavedRules) -> Self {
        Self { store, stamp: Stamp::default(), rules: BTreeMap::new() }
    }

    /// True if there is a new rule.
    pub(super) fn refresh(&mut self, warn: &mut dyn FnMut(String)) -> bool {
        if self.stamp.change(&self.store.folder) == Change::None {
            return false;
        }
        let (mut known, mut has_grown) = (std::mem::take(&mut self.rules), false);
        for name in self.store.names().inspect_err(|_| self.stamp.unsettle()).unwrap_or_default() {
            let rule = known.remove(&name).unwrap_or_else(|| {
                let saved = self.store.read(&name)?.map_err(&mut *warn).ok()?;
                has_grown = true;
                Some((saved.project, saved.rule.compile().ok()?))
            });
            self.rules.insert(name, rule);
        }
        has_grown
    }
}
