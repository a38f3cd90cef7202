//! Whether Pi will load a project's own files. Headless, it skips them silently unless that has been decided.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

use pi_bridge_core::files;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) fn argument(is_trusted: bool) -> &'static str {
    if is_trusted { "--approve" } else { "--no-approve" }
}

/// What Pi's own arguments say. The last counts.
pub(crate) fn of_arguments(args: &[OsString]) -> Option<bool> {
    args.iter().rev().find_map(|arg| match arg.to_str()? {
        "--approve" | "-a" => Some(true),
        "--no-approve" | "-na" => Some(false),
        _ => None,
    })
}

/// What the person has told Pi about `folder`, the nearest folder above it, or all projects.
pub(crate) fn saved(agent_dir: &Path, folder: &Path) -> Option<bool> {
    let entries: HashMap<String, Option<bool>> = read(&agent_dir.join("trust.json")).unwrap_or_default();
    let is_same = |name: &str, folder: &Path| {
        folder
            .to_str()
            .is_some_and(|it| if cfg!(windows) { it.eq_ignore_ascii_case(name) } else { it == name })
    };
    let nearest = folder.ancestors().find_map(|folder| {
        entries.iter().find_map(|(name, decision)| decision.filter(|_| is_same(name, folder)))
    });
    nearest.or_else(|| {
        match read::<Value>(&agent_dir.join("settings.json"))?["defaultProjectTrust"].as_str()? {
            "always" => Some(true),
            "never" => Some(false),
            _ => None,
        }
    })
}

/// Whether the project has code for Pi, among which may be a permission gate.
pub(crate) fn has_extensions(folder: &Path, args: &[OsString]) -> bool {
    let own = folder.join(".pi");
    let settings: Value = read(&own.join("settings.json")).unwrap_or_default();
    let lists_some = |key: &str| settings[key].as_array().is_some_and(|list| !list.is_empty());
    let has_files = fs::read_dir(own.join("extensions")).is_ok_and(|mut files| files.next().is_some());
    let loads_any = !args.iter().any(|arg| arg == "--no-extensions" || arg == "-ne");
    loads_any && (has_files || lists_some("extensions") || lists_some("packages"))
}

fn read<T: DeserializeOwned>(file: &Path) -> Option<T> {
    serde_json::from_str(&files::read_text(file).ok()?).ok()
}
