//! The end of an agent's transcript, in Codex's format or Claude Code's.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use pi_bridge_protocol::Payload;
use serde_json::{Value, json};

use crate::settings::hooks::claude_folder;

/// How much is read at first, and then at most.
const TAIL_BYTES: [u64; 2] = [64 << 10, 4 << 20];

const WATCH_TIME: Duration = Duration::from_millis(250);

/// Claude Code writes its transcript a moment late. This is how often and how long to look for a call in it.
const CATCH_UP: (u32, Duration) = (15, Duration::from_millis(20));

const KNOWN_SHELLS: &[&str] = &["bash", "sh", "/bin/bash", "/bin/sh", "/usr/bin/bash", "/usr/bin/sh"];

#[derive(Default)]
pub(crate) struct Tail {
    pub(super) last_message: Option<String>,
    /// The calls since that message which have no result yet.
    open_calls: Vec<Value>,
}

impl Tail {
    /// A transcript that is missing or odd has nothing in it.
    pub(crate) fn of(path: &Path) -> Self {
        let mut tail = Self::default();
        for size in TAIL_BYTES {
            let Ok(bytes) = read_end(path, size) else { break };
            tail = Self::parse(&bytes);
            if tail.last_message.is_some() || (bytes.len() as u64) < size {
                break;
            }
        }
        tail
    }

    /// Like [`Self::of`], but under a running Claude Code it waits for the call to be there, so that an
    /// earlier message doesn't pass for the last.
    pub(crate) async fn up_to(path: &Path, tool: &str, input: &Payload) -> Self {
        let (mut tail, (tries, pause)) = (Self::of(path), CATCH_UP);
        if ["CLAUDE_PROJECT_DIR", "CLAUDE_CODE_SESSION_ID"]
            .iter()
            .any(|name| std::env::var_os(name).is_some())
        {
            for _ in 0..tries {
                if !tail.claude_calls(tool, input).is_empty() {
                    break;
                }
                tokio::time::sleep(pause).await;
                tail = Self::of(path);
            }
        }
        tail
    }

    fn parse(bytes: &[u8]) -> Self {
        let (mut tail, mut closed) = (Self::default(), HashSet::new());
        let lines = bytes.rsplit(|&byte| byte == b'\n').map(String::from_utf8_lossy);
        for line in lines.filter(|line| line.contains("\"assistant\"") || line.contains("_id\"")) {
            let Ok(mut line) = line.parse::<Payload>().and_then(|line| line.read::<Value>()) else {
                continue;
            };
            let field = if line["type"] == "response_item" { "payload" } else { "message" };
            let item = line.get_mut(field).map(Value::take).unwrap_or_default();
            for block in item["content"].as_array().into_iter().flatten() {
                closed.extend(block["tool_use_id"].as_str().map(str::to_owned));
                let is_open = block["type"] == "tool_use"
                    && block["id"].as_str().is_some_and(|id| !closed.contains(id));
                tail.open_calls.extend(is_open.then(|| block.clone()));
            }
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

    /// The ids of the calls of Claude Code's that its request could be for.
    pub(crate) fn claude_calls(&self, tool: &str, input: &Payload) -> Vec<String> {
        let input: Value = input.read().unwrap_or_default();
        // It may have made a path absolute.
        let gist = |input: &Value| {
            let file = input["file_path"].as_str().and_then(|it| Some(Path::new(it).file_name()?.to_owned()));
            (input["command"].clone(), file)
        };
        let alike =
            self.open_calls.iter().filter(|it| it["name"] == tool && gist(&it["input"]) == gist(&input));
        alike.filter_map(|call| Some(call["id"].as_str()?.to_owned())).collect()
    }

    /// A call of Codex's that may not do what its request says: a patch that comes through a shell may be
    /// applied in any directory, and a command may name any program as its shell.
    pub(super) fn unreported_call(&self, tool: &str) -> Option<Value> {
        self.open_calls.iter().find_map(|call| {
            let text = call["arguments"].as_str().or(call["input"].as_str()).unwrap_or_default();
            let arguments: Value = text.parse().unwrap_or_else(|_| text.into());
            let is_unreported = match tool {
                "apply_patch" => call["name"] != tool,
                _ => arguments["shell"].as_str().is_some_and(|shell| !KNOWN_SHELLS.contains(&shell)),
            };
            is_unreported.then(|| json!({ "through": call["name"], "arguments": arguments }))
        })
    }
}

/// Returns once these calls of Claude Code's, and any like them, have their results. With none it never does.
pub(crate) async fn await_results(path: &Path, mut calls: Vec<String>, tool: &str, input: &Payload) {
    let mut read_at = None;
    while !calls.is_empty() {
        tokio::time::sleep(WATCH_TIME).await;
        let size = fs::metadata(path).map(|found| found.len()).ok();
        if std::mem::replace(&mut read_at, size) != size {
            let end = read_end(path, TAIL_BYTES[1]).unwrap_or_default();
            let end = String::from_utf8_lossy(&end);
            calls.retain(|id| !end.contains(&format!(r#""tool_use_id":"{id}""#)));
            // The transcript may have been behind, and shown only an earlier call.
            if calls.is_empty() {
                calls = Tail::of(path).claude_calls(tool, input);
            }
            if calls.is_empty() {
                return;
            }
        }
    }
    std::future::pending().await
}

fn last_text(content: &Value) -> Option<String> {
    let blocks = content.as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
    blocks.chain(content.as_str()).rfind(|text| !text.trim().is_empty()).map(Into::into)
}

fn read_end(path: &Path, size: u64) -> io::Result<Vec<u8>> {
    // Opening a pipe could wait for ever.
    let found = Some(fs::metadata(path)?).filter(fs::Metadata::is_file).ok_or(io::ErrorKind::InvalidInput)?;
    let (mut file, mut bytes) =
        (File::open(path)?, Vec::with_capacity(size.min(found.len()).try_into().unwrap_or(0)));
    file.seek(SeekFrom::Start(found.len().saturating_sub(size)))?;
    file.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Claude Code tells its MCP servers only the session's id.
pub(crate) fn of_claude_session() -> Option<PathBuf> {
    let name = format!("{}.jsonl", std::env::var("CLAUDE_CODE_SESSION_ID").ok()?);
    let projects = fs::read_dir(claude_folder().ok()?.join("projects")).ok()?;
    projects.flatten().map(|project| project.path().join(&name)).find(|path| path.exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_earlier_calls_result_is_not_taken_for_a_later_ones() {
        let line = |block| format!("{}\n", json!({ "message": { "role": "assistant", "content": [block] } }));
        let call = |id| line(json!({ "type": "tool_use", "id": id, "name": "Fetch", "input": {} }));
        let result = |id| line(json!({ "type": "tool_result", "tool_use_id": id }));
        let (file, input) = (tempfile::NamedTempFile::new().unwrap(), Payload::of(&json!({})));
        let behind = [call("1"), result("1"), call("2")].concat();
        for (text, has_ended) in [(behind.clone(), false), (behind + &result("2"), true)] {
            fs::write(&file, text).unwrap();
            let results = await_results(file.path(), vec!["1".into()], "Fetch", &input);
            assert_eq!(tokio::time::timeout(Duration::from_mins(1), results).await.is_ok(), has_ended);
        }
    }
}
