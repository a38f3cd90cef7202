//! Other programs' settings, which `setup` edits and `doctor` reads.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstObject, CstRootNode};
use pi_bridge_core::files::{self, Draft};

use crate::Error;

/// An agent's own folder: where `variable` says, or else `default` in the home folder.
pub(crate) fn folder(variable: &str, default: &str) -> io::Result<PathBuf> {
    let chosen = env::var_os(variable).filter(|folder| !folder.is_empty()).map(PathBuf::from);
    chosen.or_else(|| Some(env::home_dir()?.join(default))).ok_or_else(no_home)
}

pub(crate) fn no_home() -> io::Error {
    io::Error::other("there is no home folder")
}

/// A settings file as it was read.
pub(crate) struct SettingsFile {
    pub(crate) path: PathBuf,
    /// Empty if there is no such file.
    pub(crate) text: String,
}

impl SettingsFile {
    pub(crate) fn read(path: PathBuf) -> Result<Self, Error> {
        let text = if path.exists() { files::read_text(&path)? } else { String::new() };
        Ok(Self { path, text })
    }

    /// The file as a tree that prints as it was written. The object is its top level.
    pub(crate) fn json(&self) -> Result<(CstRootNode, CstObject), Error> {
        let strict = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let tree = CstRootNode::parse(&self.text, &strict).map_err(|error| self.unusable(error))?;
        let top = tree.object_value_or_create().ok_or_else(|| self.unusable("it is not a JSON object"))?;
        Ok((tree, top))
    }

    pub(crate) fn toml(&self) -> Result<toml_edit::DocumentMut, Error> {
        // The whole error would quote a line, which may hold a key.
        self.text.parse().map_err(|error: toml_edit::TomlError| {
            let before =
                &self.text.as_bytes()[..error.span().map_or(0, |span| span.start).min(self.text.len())];
            self.unusable(format!(
                "line {}: {}",
                before.split(|&byte| byte == b'\n').count(),
                error.message()
            ))
        })
    }

    pub(crate) fn unusable(&self, cause: impl std::fmt::Display) -> Error {
        Error::Unusable(self.path.clone(), cause.to_string())
    }
}

/// A change to a settings file, yet to be written. It keeps the file's layout, its mode, and any link to it.
#[non_exhaustive]
pub struct Edit {
    /// The file.
    pub path: PathBuf,
    /// All that it would hold, or `None` if it needs no change.
    pub text: Option<String>,
    /// What the user has to do besides.
    pub advice: Option<String>,
    /// Whether the hook moves out of this file, to another.
    pub is_left: bool,
    /// Whether the whole file is ours, and so goes when it is emptied.
    is_ours: bool,
}

impl Edit {
    pub(crate) fn new(text: String, before: SettingsFile) -> Self {
        Self {
            text: (text != before.text).then_some(text),
            path: before.path,
            advice: None,
            is_left: false,
            is_ours: false,
        }
    }

    /// For a file that only we write. Whatever else has its name is left alone.
    pub(crate) fn of_own(text: Option<String>, before: SettingsFile) -> Result<Self, Error> {
        if !before.text.trim().is_empty() && !before.text.contains("pi-bridge") {
            return Err(before.unusable("pi-bridge didn't write it"));
        }
        Ok(Self { is_ours: true, ..Self::new(text.unwrap_or_default(), before) })
    }

    /// Replaces the file in one step.
    pub fn write(&self) -> io::Result<()> {
        let Some(text) = &self.text else { return Ok(()) };
        if self.is_ours && text.is_empty() {
            return fs::remove_file(&self.path);
        }
        let target = fs::canonicalize(&self.path).unwrap_or_else(|_| self.path.clone());
        fs::create_dir_all(target.parent().unwrap_or(Path::new(".")))?;
        let draft = Draft::new(&target, text)?;
        if let Ok(metadata) = fs::metadata(&target) {
            if metadata.permissions().readonly() {
                return Err(io::Error::other("it is read-only"));
            }
            draft.file().set_permissions(metadata.permissions())?;
        }
        draft.synced()?.replace()
    }
}
