//! Other programs' settings, which `setup` edits and `doctor` reads.

pub(crate) mod hooks;
pub(crate) mod pi;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstObject, CstRootNode};
use pi_bridge_core::files::{self, Draft};

/// A settings file as it was read. An edit keeps its layout, its mode, and any link that leads to it.
pub(crate) struct SettingsFile {
    pub(crate) path: PathBuf,
    /// Empty if there is no such file.
    pub(crate) text: String,
}

impl SettingsFile {
    pub(crate) fn read(path: PathBuf) -> anyhow::Result<Self> {
        let text = if path.exists() { files::read_text(&path)? } else { String::new() };
        Ok(Self { path, text })
    }

    /// The file as a tree that prints as it was written. The object is its top level.
    fn json(&self) -> anyhow::Result<(CstRootNode, CstObject)> {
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

    fn toml(&self) -> anyhow::Result<toml_edit::DocumentMut> {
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

    fn unusable(&self, cause: impl std::fmt::Display) -> anyhow::Error {
        anyhow!("{} is left alone, as it can't be understood: {cause}", self.path.display())
    }

    /// Replaces the file in one step.
    pub(crate) fn write(&self, text: &str) -> anyhow::Result<()> {
        let replace = || {
            let target = fs::canonicalize(&self.path).unwrap_or_else(|_| self.path.clone());
            let folder = target.parent().unwrap_or(Path::new("."));
            fs::create_dir_all(folder)?;
            let draft = Draft::new(&target, text)?;
            if let Ok(metadata) = fs::metadata(&target) {
                if metadata.permissions().readonly() {
                    return Err(io::Error::other("it is read-only"));
                }
                draft.file().set_permissions(metadata.permissions())?;
            }
            draft.synced()?.replace()
        };
        replace().with_context(|| format!("can't write {}", self.path.display()))
    }
}
