//! Hides a batch's own files from git while its tasks work in the same checkout.

use std::fs;
use std::path::{Path, PathBuf};

use pi_bridge_core::files::Draft;

use crate::git::{self, Git};

/// Until it is dropped, a task's `git stash -u`, `git clean` or `git add -A` passes over the files.
#[derive(Debug, Default)]
#[must_use]
pub struct Shield {
    /// Each `info/exclude`, and what was added to it.
    entries: Vec<(PathBuf, String)>,
}

impl Shield {
    /// Does nothing for a file outside a checkout. What a kill leaves, the next shield of that file takes away.
    pub async fn raise(files: impl IntoIterator<Item = &Path>) -> Self {
        let mut shield = Self::default();
        for file in files {
            if let Some((list, entry)) = entry_for(file).await {
                rewrite(&list, |text| text.replace(&entry, "") + &entry);
                shield.entries.push((list, entry));
            }
        }
        shield
    }
}

impl Drop for Shield {
    fn drop(&mut self) {
        for (list, entry) in &self.entries {
            rewrite(list, |text| text.replace(entry, ""));
        }
    }
}

async fn entry_for(file: &Path) -> Option<(PathBuf, String)> {
    let file = std::path::absolute(file).ok()?;
    let git = Git::around(file.parent()?);
    let place = git.path(&["--show-prefix"]).await.ok()?.join(file.file_name()?);
    let list = git.path(&["--git-path", "info/exclude"]).await.ok()?;
    Some((list, format!("\n# While a pi-bridge batch writes it:\n{}\n", git::pattern(&place))))
}

fn rewrite(list: &Path, change: impl FnOnce(&str) -> String) {
    let text = match fs::read_to_string(list) {
        Ok(text) => text,
        Err(_) if !list.exists() && fs::create_dir_all(list.with_file_name("")).is_ok() => String::new(),
        Err(_) => return,
    };
    _ = Draft::replace_alike(list, change(&text));
}
