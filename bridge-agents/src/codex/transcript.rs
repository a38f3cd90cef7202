//! Codex's transcript: its last message, and what its requests leave out.

use std::collections::HashSet;
use std::path::Path;

use pi_bridge_protocol::dialog::Approval;
use serde_json::Value;

use super::tools::SHELL;
use crate::patch;
use crate::transcript::{MOST_BYTES, Tail, last_text, read_end};

/// Those that read a command as rules do.
const KNOWN_SHELLS: &[&str] = if cfg!(windows) {
    &["powershell", "powershell.exe", "pwsh", "pwsh.exe"]
} else {
    &["bash", "sh", "/bin/bash", "/bin/sh", "/usr/bin/bash", "/usr/bin/sh"]
};

pub(super) fn read(path: &Path) -> Tail {
    Tail::read(path, parse)
}

fn parse(records: &mut dyn Iterator<Item = Value>) -> Tail {
    let mut tail = Tail::default();
    let mut closed = HashSet::new();
    for mut record in records.filter(|record| record["type"] == "response_item") {
        let item = record["payload"].take();
        match (item["call_id"].as_str(), item["name"].is_string()) {
            (Some(id), false) => _ = closed.insert(id.to_owned()),
            (Some(id), true) if !closed.contains(id) => tail.open_calls.push(item),
            (None, _) if item["role"] == "assistant" => tail.last_message = last_text(&item["content"]),
            _ => {}
        }
        if tail.last_message.is_some() {
            break;
        }
    }
    tail
}

pub(super) fn calls_in(record: &Value) -> Vec<Approval> {
    let item = &record["payload"];
    let text = text_of(item);
    match item["name"].as_str() {
        Some("apply_patch") => patch::files(text).into_iter().collect(),
        // Most models nest their calls in a script, and write each command there as a string.
        Some("exec") => {
            let string = |rest: &str| {
                serde_json::Deserializer::from_str(rest.trim_start_matches(['"', ' ']).strip_prefix(':')?)
                    .into_iter::<String>()
                    .next()?
                    .ok()
            };
            text.split("cmd")
                .skip(1)
                .filter_map(string)
                .map(|command| Approval::new(SHELL).command(command))
                .collect()
        }
        Some("exec_command" | "shell" | "shell_command") => {
            let arguments: Value = text.parse().unwrap_or_default();
            let command = [&arguments["cmd"], &arguments["command"], &arguments["command"][2]]
                .into_iter()
                .find_map(Value::as_str);
            command.map(|command| Approval::new(SHELL).command(command)).into_iter().collect()
        }
        _ => Vec::new(),
    }
}

fn text_of(call: &Value) -> &str {
    call["arguments"].as_str().or(call["input"].as_str()).unwrap_or_default()
}

fn shown(call: &Value) -> Value {
    format!("{} {}", call["name"].as_str().unwrap_or_default(), text_of(call)).into()
}

/// An open call that names some other program as its shell, which no request tells.
pub(super) fn call_with_other_shell(tail: &Tail) -> Option<Value> {
    // It reads a script as well as JSON.
    let is_other = |rest: &str| {
        let value = rest.trim_start_matches(['"', '\'', ' ']).strip_prefix(':');
        let shell = value.map(|value| value.trim_start().split(['"', '\'', '`']).nth(1).unwrap_or_default());
        shell.is_some_and(|shell| !KNOWN_SHELLS.contains(&shell))
    };
    tail.open_calls.iter().find(|call| text_of(call).split("shell").skip(1).any(is_other)).map(shown)
}

pub(super) fn call_other_than(tail: &Tail, tool: &str) -> Option<Value> {
    tail.open_calls.iter().find(|call| call["name"] != tool).map(shown)
}

/// The first stage of a command doesn't tell this.
pub(super) fn asks_to_leave_sandbox(tail: &Tail) -> bool {
    tail.open_calls.iter().any(|call| text_of(call).contains("require_escalated"))
}

pub(super) fn name_of_session(id: &str) -> Option<String> {
    let index = read_end(&super::settings::folder().ok()?.join("session_index.jsonl"), MOST_BYTES).ok()?;
    let entry: Value =
        String::from_utf8_lossy(&index).lines().rfind(|line| line.contains(id))?.parse().ok()?;
    entry["thread_name"].as_str().map(Into::into)
}
