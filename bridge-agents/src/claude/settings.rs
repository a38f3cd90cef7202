//! Our hook in `settings.json`. `hooks.PermissionRequest` is a list of groups, each with a list of `hooks`.

use std::io;
use std::path::PathBuf;

use jsonc_parser::cst::{CstArray, CstObject};
use jsonc_parser::json;

use super::NAME;
use crate::Error;
use crate::hook_command::{self, TIMEOUT, parse_ours};
use crate::permission_request::EVENT;
use crate::settings::{self, SettingsFile};

pub(super) fn folder() -> io::Result<PathBuf> {
    settings::folder("CLAUDE_CONFIG_DIR", ".claude")
}

pub(super) fn read() -> Result<SettingsFile, Error> {
    SettingsFile::read(folder()?.join("settings.json"))
}

/// Each of our hooks, with its group and its command.
fn our_hooks(groups: &CstArray) -> Vec<(CstObject, CstObject, String)> {
    let objects = |list: &CstArray| list.elements().into_iter().filter_map(|it| it.as_object());
    let ours = |group: CstObject| {
        group.array_value("hooks").into_iter().flat_map(move |hooks| objects(&hooks)).filter_map(
            move |hook| {
                let command = hook.to_serde_value()?["command"].as_str()?.to_owned();
                parse_ours(&command).map(|_| (group.clone(), hook, command))
            },
        )
    };
    objects(groups).flat_map(ours).collect()
}

pub(super) fn our_command(settings: &SettingsFile) -> Result<Option<String>, Error> {
    let (_tree, top) = settings.json()?;
    let groups = top.object_value("hooks").and_then(|hooks| hooks.array_value(EVENT));
    Ok(groups.and_then(|groups| Some(our_hooks(&groups).pop()?.2)))
}

pub(super) fn edit(settings: &SettingsFile, is_wanted: bool) -> Result<String, Error> {
    if !is_wanted && our_command(settings)?.is_none() {
        return Ok(settings.text.clone());
    }
    let (tree, top) = settings.json()?;
    let events =
        top.object_value_or_create("hooks").ok_or_else(|| settings.unusable("\"hooks\" is not an object"))?;
    let groups = events
        .array_value_or_create(EVENT)
        .ok_or_else(|| settings.unusable(format!("\"{EVENT}\" is not a list")))?;
    let ours = our_hooks(&groups);
    if is_wanted && ours.is_empty() {
        let (command, timeout) = (hook_command::for_agent(NAME, None)?, TIMEOUT);
        groups.append(json!({ "hooks": [{ "type": "command", "command": command, "timeout": timeout }] }));
    }
    for (group, hook, old) in ours {
        if is_wanted {
            let new = hook_command::for_agent(NAME, Some(&old))?;
            if let Some(command) = hook.get("command").filter(|_| new != old) {
                command.set_value(new.as_str().into());
            }
        } else if group.array_value("hooks").is_some_and(|hooks| hooks.elements().len() == 1) {
            group.remove();
        } else {
            hook.remove();
        }
    }
    if groups.elements().is_empty() {
        let emptied = if events.properties().len() == 1 { top.get("hooks") } else { events.get(EVENT) };
        if let Some(emptied) = emptied {
            emptied.remove();
        }
    }
    Ok(tree.to_string())
}
