//! Codex's transcript: its last message, and what its requests leave out.

use std::collections::HashSet;
use std::path::Path;

use pi_bridge_protocol::dialog::Approval;
use serde_json::{Value, json};

use super::tools;
use crate::transcript::{Tail, last_text};

const KNOWN_SHELLS: &[&str] = &["bash", "sh", "/bin/bash", "/bin/sh", "/usr/bin/bash", "/usr/bin/sh"];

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
    let text = item["arguments"].as_str().or(item["input"].as_str()).unwrap_or_default();
    match item["name"].as_str() {
        Some("apply_patch") => tools::patch(text).into_iter().collect(),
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
                .map(|command| Approval::new("bash").command(command))
                .collect()
        }
        Some("exec_command" | "shell" | "shell_command") => {
            let arguments: Value = text.parse().unwrap_or_default();
            let command = [&arguments["cmd"], &arguments["command"], &arguments["command"][2]]
                .into_iter()
                .find_map(Value::as_str);
            command.map(|command| Approval::new("bash").command(command)).into_iter().collect()
        }
        _ => Vec::new(),
    }
}

/// A call that may not do what its request says: a patch that comes through a shell may be
/// applied in any directory, and a command may name any program as its shell.
pub(super) fn unreported_call(tail: &Tail, tool: &str) -> Option<Value> {
    tail.open_calls.iter().find_map(|call| {
        let text = call["arguments"].as_str().or(call["input"].as_str()).unwrap_or_default();
        let arguments: Value = text.parse().unwrap_or_else(|_| text.into());
        let is_unreported = match tool {
            "apply_patch" => call["name"] != tool,
            _ => arguments["shell"].as_str().is_some_and(|shell| !KNOWN_SHELLS.contains(&shell)),
        };
        is_unreported.then(|| json!({ "through": call["name"], "arguments": arguments }))
    })
}
