//! Our hooks in a JSON file of Claude Code or Codex. Each event in `hooks` is a list of groups, each with `hooks`.

use jsonc_parser::cst::{CstArray, CstInputValue, CstObject};
use jsonc_parser::json;
use serde_json::Value;

use crate::hook_command::{Installed, parse_ours};
use crate::settings::SettingsFile;
use crate::{Error, events};

/// Each of our hooks, after its group.
fn our_hooks(groups: &CstArray) -> Vec<(CstObject, CstObject)> {
    let objects = |list: &CstArray| list.elements().into_iter().filter_map(|it| it.as_object());
    let is_ours = |hook: &CstObject| {
        hook.to_serde_value().is_some_and(|it| it["command"].as_str().and_then(parse_ours).is_some())
    };
    let in_group = |group: CstObject| {
        let hooks = group.array_value("hooks").into_iter().flat_map(move |hooks| objects(&hooks));
        hooks.filter(is_ours).map(move |hook| (group.clone(), hook))
    };
    objects(groups).flat_map(in_group).collect()
}

pub(crate) fn installed(settings: &SettingsFile) -> Result<Installed, Error> {
    let (_tree, top) = settings.json()?;
    let of = |event| {
        let groups = top.object_value("hooks")?.array_value(event)?;
        Some((event, our_hooks(&groups).pop()?.1.to_serde_value()?))
    };
    Ok(events::all().filter_map(of).collect())
}

/// Both agents ignore a whole file that isn't plain JSON, such as one with a comment.
pub(crate) fn as_agent_reads(settings: &SettingsFile) -> Result<Value, Error> {
    if settings.text.trim().is_empty() {
        return Ok(Value::Null);
    }
    let cause = |error| format!("the agent ignores a file that has a comment or a trailing comma ({error})");
    settings.text.parse().map_err(|error: serde_json::Error| settings.unusable(cause(error)))
}

pub(crate) fn with(settings: &SettingsFile, wanted: &Installed) -> Result<String, Error> {
    let (tree, top) = settings.json()?;
    let events =
        top.object_value_or_create("hooks").ok_or_else(|| settings.unusable("\"hooks\" is not an object"))?;
    for (event, fields) in wanted {
        let groups = events
            .array_value_or_create(event)
            .ok_or_else(|| settings.unusable(format!("\"{event}\" is not a list")))?;
        if our_hooks(&groups).is_empty() {
            let command = fields["command"].as_str().unwrap_or_default();
            groups.append(json!({ "hooks": [{ "type": "command", "command": command }] }));
        }
        for (_, hook) in our_hooks(&groups) {
            let old = hook.to_serde_value().unwrap_or_default();
            for (name, new) in
                fields.as_object().into_iter().flatten().filter(|&(name, new)| old[name] != *new)
            {
                let new = match new {
                    Value::String(text) => text.as_str().into(),
                    Value::Bool(is_on) => CstInputValue::Bool(*is_on),
                    number => CstInputValue::Number(number.to_string()),
                };
                match hook.get(name) {
                    Some(field) => field.set_value(new),
                    None => _ = hook.append(name, new),
                }
            }
        }
    }
    Ok(tree.to_string())
}

pub(crate) fn without(settings: &SettingsFile) -> Result<String, Error> {
    let installed = installed(settings)?;
    let (tree, top) = settings.json()?;
    let Some(events) = top.object_value("hooks").filter(|_| !installed.is_empty()) else {
        return Ok(settings.text.clone());
    };
    for (event, groups) in
        installed.iter().filter_map(|&(event, _)| Some((event, events.array_value(event)?)))
    {
        for (group, hook) in our_hooks(&groups) {
            let is_alone = group.array_value("hooks").is_some_and(|hooks| hooks.elements().len() == 1);
            if is_alone { group.remove() } else { hook.remove() }
        }
        let emptied = if events.properties().len() == 1 { top.get("hooks") } else { events.get(event) };
        if let Some(emptied) = emptied.filter(|_| groups.elements().is_empty()) {
            emptied.remove();
        }
    }
    Ok(tree.to_string())
}
