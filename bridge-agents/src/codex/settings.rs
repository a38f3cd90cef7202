//! Our hook in `config.toml`. `hooks.PermissionRequest` is a list of groups, each with a list of `hooks`.

use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, TableLike, Value, value};

use super::NAME;
use crate::Error;
use crate::hook_command::{self, TIMEOUT, parse_ours};
use crate::permission_request::EVENT;
use crate::settings::{self, SettingsFile};

pub(super) fn folder() -> std::io::Result<std::path::PathBuf> {
    settings::folder("CODEX_HOME", ".codex")
}

pub(super) fn read() -> Result<SettingsFile, Error> {
    SettingsFile::read(folder()?.join("config.toml"))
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

fn command_if_ours(hook: &dyn TableLike) -> Option<String> {
    hook.get("command")?.as_str().filter(|command| parse_ours(command).is_some()).map(Into::into)
}

fn groups_in(document: &mut DocumentMut) -> Option<&mut Item> {
    document.as_table_mut().get_mut("hooks")?.as_table_like_mut()?.get_mut(EVENT)
}

fn our_hooks(document: &mut DocumentMut) -> Vec<&mut dyn TableLike> {
    let groups = groups_in(document).into_iter().flat_map(tables);
    let hooks = groups.filter_map(|group| group.get_mut("hooks")).flat_map(tables);
    hooks.filter(|hook| command_if_ours(&**hook).is_some()).collect()
}

pub(super) fn our_command(settings: &SettingsFile) -> Result<Option<String>, Error> {
    Ok(our_hooks(&mut settings.toml()?).pop().and_then(|hook| command_if_ours(hook)))
}

/// Ours goes last, since Codex remembers which hooks are trusted by their places.
pub(super) fn edit(settings: &SettingsFile, is_wanted: bool) -> Result<String, Error> {
    let mut document = settings.toml()?;
    match (is_wanted, our_command(settings)?) {
        (false, None) => return Ok(settings.text.clone()),
        (true, Some(old)) if hook_command::for_agent(NAME, Some(&old))? == old => {
            return Ok(settings.text.clone());
        }
        (true, Some(old)) => {
            for hook in our_hooks(&mut document) {
                hook.insert("command", value(hook_command::for_agent(NAME, Some(&old))?));
            }
        }
        (true, None) => add(&mut document, &hook_command::for_agent(NAME, None)?)
            .ok_or_else(|| settings.unusable("its hooks have another shape"))?,
        (false, Some(_)) => {
            let groups = groups_in(&mut document).ok_or_else(|| settings.unusable("its hooks have gone"))?;
            for hooks in tables(groups).into_iter().filter_map(|group| group.get_mut("hooks")) {
                retain(hooks, |hook| command_if_ours(hook).is_none());
            }
            retain(groups, |group| group.get("hooks").is_none_or(|hooks| hooks.get(0).is_some()));
        }
    }
    // The editor writes line feeds alone.
    let text = document.to_string();
    Ok(if settings.text.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text })
}

fn add(document: &mut DocumentMut, command: &str) -> Option<()> {
    let hook = Table::from_iter([
        ("type", value("command")),
        ("command", value(command)),
        ("timeout", value(i64::from(TIMEOUT))),
    ]);
    let group = Table::from_iter([("hooks", ArrayOfTables::from_iter([hook]))]);
    let mut unwritten = Table::new();
    unwritten.set_implicit(true);
    let events = document.entry("hooks").or_insert(unwritten.into());
    let none_yet =
        if events.is_table() { ArrayOfTables::new().into() } else { value(toml_edit::Array::new()) };
    match events.as_table_like_mut()?.entry(EVENT).or_insert(none_yet) {
        Item::ArrayOfTables(groups) => groups.push(group),
        groups => groups.as_array_mut()?.push(group.into_inline_table()),
    }
    Some(())
}
