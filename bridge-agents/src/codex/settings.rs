//! Our hooks in `config.toml`, or in `hooks.json` for a user who has one. Each event is a list of groups, each
//! with a list of `hooks`.

use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, TableLike, Value, value};

use super::NAME;
use crate::events::{self, LIFE_OF_CODEX};
use crate::hook_command::{self, Installed, Shell, parse_ours};
use crate::settings::{self, SettingsFile};
use crate::{Edit, Error, hooks_json};

pub(super) const SHELL: Shell = if cfg!(windows) { Shell::PowerShell } else { Shell::Posix };

pub(super) fn folder() -> std::io::Result<std::path::PathBuf> {
    settings::folder("CODEX_HOME", ".codex")
}

fn read() -> Result<(SettingsFile, SettingsFile), Error> {
    Ok((
        SettingsFile::read(folder()?.join("config.toml"))?,
        SettingsFile::read(folder()?.join("hooks.json"))?,
    ))
}

pub(super) fn installed() -> Result<Installed, Error> {
    let (config, json) = read()?;
    Ok([in_toml(&config)?, hooks_json::installed(&json)?].concat())
}

/// Codex warns if both files have hooks, so ours go where the user's are.
pub(super) fn edits(is_wanted: bool) -> Result<Vec<Edit>, Error> {
    let wanted = hook_command::wanted(NAME, SHELL, &LIFE_OF_CODEX, &installed()?)?;
    let (config, json) = read()?;
    let is_json = !json.text.trim().is_empty();
    if is_wanted {
        hooks_json::as_agent_reads(&json)?;
    }
    let new_json =
        if is_wanted && is_json { hooks_json::with(&json, &wanted)? } else { hooks_json::without(&json)? };
    let new_config = edit(&config, (is_wanted && !is_json).then_some(&wanted))?;
    let mut edits = Vec::from_iter(is_json.then(|| Edit::new(new_json, json)));
    let mut of_config = Edit::new(new_config, config);
    of_config.is_left = is_json;
    edits.extend(Some(of_config).filter(|edit| edit.text.is_some() || !is_json));
    Ok(edits)
}

/// The tables of a TOML list, however it is written.
fn tables(list: &mut Item) -> Vec<&mut dyn TableLike> {
    match list {
        Item::ArrayOfTables(tables) => tables.iter_mut().map(|it| it as _).collect(),
        Item::Value(Value::Array(values)) => {
            values.iter_mut().filter_map(Value::as_inline_table_mut).map(|it| it as _).collect()
        }
        _ => Vec::new(),
    }
}

fn retain(list: &mut Item, is_kept: impl Fn(&dyn TableLike) -> bool) {
    match list {
        Item::ArrayOfTables(tables) => tables.retain(|it| is_kept(it)),
        Item::Value(Value::Array(values)) => {
            values.retain(|it| it.as_inline_table().is_none_or(|it| is_kept(it)))
        }
        _ => {}
    }
}

fn is_ours(hook: &dyn TableLike) -> bool {
    hook.get("command").and_then(Item::as_str).and_then(parse_ours).is_some()
}

fn groups_in<'d>(document: &'d mut DocumentMut, event: &str) -> Option<&'d mut Item> {
    document.as_table_mut().get_mut("hooks")?.as_table_like_mut()?.get_mut(event)
}

fn our_hooks<'d>(document: &'d mut DocumentMut, event: &str) -> Vec<&'d mut dyn TableLike> {
    let groups = groups_in(document, event).into_iter().flat_map(tables);
    let hooks = groups.filter_map(|group| group.get_mut("hooks")).flat_map(tables);
    hooks.filter(|hook| is_ours(&**hook)).collect()
}

/// The fields that are texts or whole numbers, which are all that we write.
fn fields_of(hook: &dyn TableLike) -> serde_json::Value {
    let plain =
        |item: &Item| item.as_str().map(serde_json::Value::from).or(item.as_integer().map(Into::into));
    hook.iter().filter_map(|(name, item)| Some((name, plain(item)?))).collect()
}

fn in_toml(settings: &SettingsFile) -> Result<Installed, Error> {
    let mut document = settings.toml()?;
    let of = |event| Some((event, fields_of(our_hooks(&mut document, event).pop()?)));
    Ok(events::all().filter_map(of).collect())
}

/// Ours go last, since Codex remembers which hooks are trusted by their places.
fn edit(settings: &SettingsFile, wanted: Option<&Installed>) -> Result<String, Error> {
    let installed = in_toml(settings)?;
    if wanted.map_or(installed.is_empty(), |wanted| *wanted == installed) {
        return Ok(settings.text.clone());
    }
    let mut document = settings.toml()?;
    match wanted {
        Some(wanted) => {
            for (event, fields) in wanted {
                set(&mut document, event, fields)
                    .ok_or_else(|| settings.unusable("its hooks have another shape"))?;
            }
        }
        None => installed.iter().for_each(|(event, _)| _ = remove(&mut document, event)),
    }
    // The editor writes line feeds alone.
    let text = document.to_string();
    Ok(if settings.text.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text })
}

fn set(document: &mut DocumentMut, event: &str, fields: &serde_json::Value) -> Option<()> {
    if our_hooks(document, event).is_empty() {
        add(document, event, fields["command"].as_str()?)?;
    }
    for hook in our_hooks(document, event) {
        let old = fields_of(hook);
        for (name, new) in fields.as_object()?.iter().filter(|&(name, new)| old[name] != *new) {
            hook.insert(name, new.as_str().map(value).or(new.as_i64().map(value))?);
        }
    }
    Some(())
}

fn remove(document: &mut DocumentMut, event: &str) -> Option<()> {
    let groups = groups_in(document, event)?;
    for hooks in tables(groups).into_iter().filter_map(|group| group.get_mut("hooks")) {
        retain(hooks, |hook| !is_ours(hook));
    }
    retain(groups, |group| group.get("hooks").is_none_or(|hooks| hooks.get(0).is_some()));
    if groups.get(0).is_none() {
        document.get_mut("hooks")?.as_table_like_mut()?.remove(event);
    }
    Some(())
}

fn add(document: &mut DocumentMut, event: &str, command: &str) -> Option<()> {
    let hook = Table::from_iter([("type", value("command")), ("command", value(command))]);
    let group = Table::from_iter([("hooks", ArrayOfTables::from_iter([hook]))]);
    let mut unwritten = Table::new();
    unwritten.set_implicit(true);
    let events = document.entry("hooks").or_insert(unwritten.into());
    let none_yet =
        if events.is_table() { ArrayOfTables::new().into() } else { value(toml_edit::Array::new()) };
    match events.as_table_like_mut()?.entry(event).or_insert(none_yet) {
        Item::ArrayOfTables(groups) => groups.push(group),
        groups => groups.as_array_mut()?.push(group.into_inline_table()),
    }
    Some(())
}
