//! Pi's `settings.json`: which packages it loads, and in what order.

use std::path::{Path, PathBuf};
use std::{fs, io};

use jsonc_parser::cst::{CstInputValue, CstNode};
use pi_bridge_core::dirs::agent_dir;
use pi_bridge_core::files;
use serde_json::Value;

use crate::Error;
use crate::settings::{SettingsFile, no_home};

const OUR_NAME: &str = "pi-bridge";
const OTHER_BRIDGE: &str = "avtc-pi-subagent-ui-bridge";

pub(super) fn user_settings() -> Result<SettingsFile, Error> {
    SettingsFile::read(agent_dir().ok_or_else(no_home)?.join("settings.json"))
}

/// The settings with our extension as the first package. One that is there already is moved.
pub(super) fn with_extension(settings: &SettingsFile, unpacked: &Path) -> Result<String, Error> {
    let (tree, top) = settings.json()?;
    let packages = top
        .array_value_or_create("packages")
        .ok_or_else(|| settings.unusable("\"packages\" is not a list"))?;
    let ours = packages.elements().into_iter().enumerate().find(|(_, entry)| {
        Source::of(entry, settings).is_some_and(|source| source.is_ours() && !source.is_missing())
    });
    match ours {
        Some((0, _)) => {}
        Some((_, entry)) => {
            packages.insert(0, input_value(entry.to_serde_value().unwrap_or_default()));
            entry.remove();
        }
        None => {
            let is_listed = |entry: &CstNode| Source::of(entry, settings).is_some_and(|it| it.is_ours());
            packages.elements().into_iter().filter(is_listed).for_each(CstNode::remove);
            packages.insert(
                0,
                unpacked
                    .to_str()
                    .ok_or_else(|| io::Error::other("the extension's path is not UTF-8"))?
                    .into(),
            );
        }
    }
    Ok(tree.to_string())
}

pub(super) fn without_extension(settings: &SettingsFile) -> Result<String, Error> {
    let (tree, top) = settings.json()?;
    let entries = ["packages", "extensions"].map(|key| top.array_value(key).map(|list| list.elements()));
    let is_ours = |entry: &CstNode| Source::of(entry, settings).is_some_and(|source| source.is_ours());
    let ours: Vec<_> = entries.into_iter().flatten().flatten().filter(is_ours).collect();
    if ours.is_empty() {
        return Ok(settings.text.clone());
    }
    ours.into_iter().for_each(CstNode::remove);
    Ok(tree.to_string())
}

fn input_value(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => value.into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input_value).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.into_iter().map(|(key, value)| (key, input_value(value))).collect())
        }
    }
}

/// What Pi would load here, in its order: extensions before packages, and the project's before the user's.
pub(super) fn sources() -> Result<Vec<Source>, Error> {
    let files = [SettingsFile::read(".pi/settings.json".into())?, user_settings()?];
    let mut sources = Vec::new();
    for key in ["extensions", "packages"] {
        for file in &files {
            let (_tree, top) = file.json()?;
            let entries = top.array_value(key).map(|list| list.elements()).unwrap_or_default();
            let is_movable = key == "packages" && file.path == files[1].path;
            sources
                .extend(entries.iter().filter_map(|it| Some(Source { is_movable, ..Source::of(it, file)? })));
        }
    }
    Ok(sources)
}

/// An entry of `packages` or `extensions`.
pub(super) struct Source {
    /// As the settings spell it.
    pub(super) text: String,
    /// Whether `setup` can put our extension ahead of it.
    pub(super) is_movable: bool,
    /// The package's name, where the entry alone gives it.
    name: Option<String>,
    /// Where its files are.
    path: PathBuf,
}

impl Source {
    fn of(entry: &CstNode, settings: &SettingsFile) -> Option<Self> {
        let entry = entry.to_serde_value()?;
        let text = entry.get("source").unwrap_or(&entry).as_str()?.trim().to_owned();
        let folder = settings.path.parent()?;
        let (name, path) = if let Some(spec) = text.strip_prefix("npm:") {
            let name = without_version(spec);
            (Some(name.to_owned()), folder.join("npm/node_modules").join(name))
        } else if let Some(place) = git_place(&text) {
            (place.rsplit('/').next().map(Into::into), folder.join("git").join(&place))
        } else if let Some(rest) = text.strip_prefix("~/") {
            (None, std::env::home_dir()?.join(rest))
        } else {
            (None, folder.join(&text))
        };
        Some(Self { text, is_movable: false, name, path })
    }

    pub(super) fn is_ours(&self) -> bool {
        let package = if self.path.ends_with("extension/src/index.ts") {
            self.path.ancestors().nth(3).unwrap_or(&self.path)
        } else {
            &self.path
        };
        self.path.ends_with(".pi-bridge/extension/pi-bridge.ts")
            || manifest(package)["name"].as_str().or(self.name.as_deref()) == Some(OUR_NAME)
    }

    /// Pi fetches a package that it lacks, but skips a local path that has gone.
    pub(super) fn is_missing(&self) -> bool {
        self.name.is_none() && fs::metadata(&self.path).is_err()
    }

    /// Whether it is the TypeScript bridge, or loads that as one of its own extensions.
    pub(super) fn has_other_bridge(&self) -> bool {
        let manifest = manifest(&self.path);
        self.text.contains(OTHER_BRIDGE)
            || manifest["name"] == OTHER_BRIDGE
            || manifest["pi"]["extensions"].to_string().contains(OTHER_BRIDGE)
    }
}

fn manifest(package: &Path) -> Value {
    files::read_lossy(&package.join("package.json"))
        .ok()
        .and_then(|text| text.parse().ok())
        .unwrap_or_default()
}

/// A scope starts with `@` too.
fn without_version(spec: &str) -> &str {
    spec.rsplit_once('@').filter(|(name, _)| !name.is_empty()).map_or(spec, |(name, _)| name)
}

/// `host/owner/repository`, if `text` names a Git repository.
fn git_place(text: &str) -> Option<String> {
    let url = text.split_once("://").map(|(_, rest)| rest).or_else(|| text.strip_prefix("git:"))?;
    let url = url.strip_prefix("git@").unwrap_or(url);
    let place = url.split(['@', '#']).next()?.trim_end_matches('/').trim_end_matches(".git");
    Some(place.replacen(':', "/", 1))
}
