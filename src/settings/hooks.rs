//! Our `PermissionRequest` hook in the user settings of Claude Code and Codex. Both have the same shape:
//! `hooks.PermissionRequest` is a list of groups, each with a list of `hooks`.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Context;
use jsonc_parser::cst::{CstArray, CstObject};
use jsonc_parser::json;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, TableLike, Value, value};

use super::SettingsFile;
use crate::platform;

const EVENT: &str = "PermissionRequest";

/// A day, in seconds. The default would end a question after ten minutes.
const TIMEOUT: i32 = 86_400;

pub(crate) const TRUST_IN_CODEX: &str = "start `codex`, type /hooks, and trust the pi-bridge hook";

fn folder(variable: &str, default: &str) -> anyhow::Result<PathBuf> {
    let chosen = env::var_os(variable).filter(|folder| !folder.is_empty()).map(PathBuf::from);
    chosen.or_else(|| Some(env::home_dir()?.join(default))).context("there is no home folder")
}

pub(crate) fn claude_folder() -> anyhow::Result<PathBuf> {
    folder("CLAUDE_CONFIG_DIR", ".claude")
}

pub(crate) fn claude_settings() -> anyhow::Result<SettingsFile> {
    SettingsFile::read(claude_folder()?.join("settings.json"))
}

pub(crate) fn codex_settings() -> anyhow::Result<SettingsFile> {
    SettingsFile::read(folder("CODEX_HOME", ".codex")?.join("config.toml"))
}

/// The program of a hook's command, and the words after `hook`, if that hook is ours.
pub(crate) fn parse_ours(command: &str) -> Option<(PathBuf, Vec<String>)> {
    let [program, hook, rest @ ..] = &platform::split_words(command)?[..] else { return None };
    (Path::new(program).file_stem()? == "pi-bridge" && hook == "hook").then(|| (program.into(), rest.into()))
}

/// The command for this binary, with any options that the user gave the `old` one.
fn command(old: Option<&str>) -> anyhow::Result<String> {
    let program = env::current_exe()?;
    let program = program.to_str().context("this program's path is not UTF-8")?;
    // Both agents' shells take forward slashes.
    let program = if cfg!(windows) { program.replace('\\', "/") } else { program.into() };
    let options = old.and_then(parse_ours).map(|(_, options)| options).unwrap_or_default();
    Ok(shlex::try_join([&*program, "hook"].into_iter().chain(options.iter().map(String::as_str)))?)
}

/// Each of our hooks in Claude Code's settings, with its group and its command.
fn in_claude(groups: &CstArray) -> Vec<(CstObject, CstObject, String)> {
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

pub(crate) fn command_in_claude(settings: &SettingsFile) -> anyhow::Result<Option<String>> {
    let (_tree, top) = settings.json()?;
    let groups = top.object_value("hooks").and_then(|hooks| hooks.array_value(EVENT));
    Ok(groups.and_then(|groups| Some(in_claude(&groups).pop()?.2)))
}

pub(crate) fn edit_claude(settings: &SettingsFile, is_wanted: bool) -> anyhow::Result<String> {
    if !is_wanted && command_in_claude(settings)?.is_none() {
        return Ok(settings.text.clone());
    }
    let (tree, top) = settings.json()?;
    let events =
        top.object_value_or_create("hooks").ok_or_else(|| settings.unusable("\"hooks\" is not an object"))?;
    let groups = events
        .array_value_or_create(EVENT)
        .ok_or_else(|| settings.unusable(format!("\"{EVENT}\" is not a list")))?;
    let ours = in_claude(&groups);
    if is_wanted && ours.is_empty() {
        let (command, timeout) = (command(None)?, TIMEOUT);
        groups.append(json!({ "hooks": [{ "type": "command", "command": command, "timeout": timeout }] }));
    }
    for (group, hook, old) in ours {
        if is_wanted {
            let new = command(Some(&old))?;
            hook.get("command").filter(|_| new != old).inspect(|it| it.set_value(new.as_str().into()));
        } else if group.array_value("hooks").is_some_and(|hooks| hooks.elements().len() == 1) {
            group.remove();
        } else {
            hook.remove();
        }
    }
    if groups.elements().is_empty() {
        let emptied = if events.properties().len() == 1 { top.get("hooks") } else { events.get(EVENT) };
        emptied.into_iter().for_each(jsonc_parser::cst::CstObjectProp::remove);
    }
    Ok(tree.to_string())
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

fn our_command(hook: &dyn TableLike) -> Option<String> {
    hook.get("command")?.as_str().filter(|command| parse_ours(command).is_some()).map(Into::into)
}

fn codex_groups(document: &mut DocumentMut) -> Option<&mut Item> {
    document.as_table_mut().get_mut("hooks")?.as_table_like_mut()?.get_mut(EVENT)
}

fn in_codex(document: &mut DocumentMut) -> Vec<&mut dyn TableLike> {
    let groups = codex_groups(document).into_iter().flat_map(tables);
    let hooks = groups.filter_map(|group| group.get_mut("hooks")).flat_map(tables);
    hooks.filter(|hook| our_command(&**hook).is_some()).collect()
}

pub(crate) fn command_in_codex(settings: &SettingsFile) -> anyhow::Result<Option<String>> {
    Ok(in_codex(&mut settings.toml()?).pop().and_then(|hook| our_command(hook)))
}

/// Ours goes last, since Codex remembers which hooks are trusted by their places.
pub(crate) fn edit_codex(settings: &SettingsFile, is_wanted: bool) -> anyhow::Result<String> {
    let mut document = settings.toml()?;
    match (is_wanted, command_in_codex(settings)?) {
        (false, None) => return Ok(settings.text.clone()),
        (true, Some(old)) if command(Some(&old))? == old => return Ok(settings.text.clone()),
        (true, Some(old)) => {
            for hook in in_codex(&mut document) {
                hook.insert("command", value(command(Some(&old))?));
            }
        }
        (true, None) => add_to_codex(&mut document, &command(None)?)
            .ok_or_else(|| settings.unusable("its hooks have another shape"))?,
        (false, Some(_)) => {
            let groups = codex_groups(&mut document).context("the hooks have gone")?;
            for hooks in tables(groups).into_iter().filter_map(|group| group.get_mut("hooks")) {
                retain(hooks, |hook| our_command(hook).is_none());
            }
            retain(groups, |group| group.get("hooks").is_none_or(|hooks| hooks.get(0).is_some()));
        }
    }
    // The editor writes line feeds alone.
    let text = document.to_string();
    Ok(if settings.text.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text })
}

fn add_to_codex(document: &mut DocumentMut, command: &str) -> Option<()> {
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
