//! Claude Code's transcript: its last message, and which calls have their results.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, thread};

use pi_bridge_protocol::Payload;
use pi_bridge_protocol::dialog::Approval;
use serde_json::Value;

use crate::past;
use crate::transcript::{MOST_BYTES, Tail, last_text, read_end};

/// It is written a moment late. This is how often and how long to look for a call in it.
const CATCH_UP_TRIES: u32 = 15;
const CATCH_UP_PAUSE: Duration = Duration::from_millis(20);

/// One call, as its transcript shows it.
pub(super) struct CallRecord {
    path: PathBuf,
    tool: String,
    input: Value,
    /// The calls that it could be. A request doesn't have its id.
    ids: Vec<String>,
    size_seen: Option<u64>,
    pub(super) last_message: Option<String>,
}

impl CallRecord {
    /// Under a running Claude Code it waits for the call to be there, so that an earlier message doesn't
    /// pass for the last.
    pub(super) fn find(path: PathBuf, tool: &str, input: &Payload) -> Self {
        let input = input.read().unwrap_or_default();
        let mut record =
            Self { path, tool: tool.into(), input, ids: Vec::new(), size_seen: None, last_message: None };
        record.read();
        if ["CLAUDE_PROJECT_DIR", "CLAUDE_CODE_SESSION_ID"].iter().any(|name| env::var_os(name).is_some()) {
            for _ in 0..CATCH_UP_TRIES {
                if !record.ids.is_empty() {
                    break;
                }
                thread::sleep(CATCH_UP_PAUSE);
                record.read();
            }
        }
        record
    }

    fn read(&mut self) {
        // Claude Code may have made a path absolute.
        let gist = |input: &Value| {
            let file = input["file_path"].as_str().and_then(|it| Some(Path::new(it).file_name()?.to_owned()));
            (input["command"].clone(), file)
        };
        let Tail { last_message, open_calls } = Tail::read(&self.path, parse);
        let alike = open_calls
            .iter()
            .filter(|it| it["name"] == *self.tool && gist(&it["input"]) == gist(&self.input));
        self.ids = alike.filter_map(|call| Some(call["id"].as_str()?.to_owned())).collect();
        self.last_message = last_message;
    }

    /// Whether it, and any call like it, has its result by now. One that was never found never has.
    pub(super) fn has_result(&mut self) -> bool {
        let size = fs::metadata(&self.path).map(|found| found.len()).ok();
        if self.ids.is_empty() || std::mem::replace(&mut self.size_seen, size) == size {
            return false;
        }
        let end = read_end(&self.path, MOST_BYTES).unwrap_or_default();
        let end = String::from_utf8_lossy(&end);
        self.ids.retain(|id| !end.contains(&format!(r#""tool_use_id":"{id}""#)));
        // The transcript may have been behind, and shown only an earlier call.
        if self.ids.is_empty() {
            self.read();
        }
        self.ids.is_empty()
    }
}

fn parse(records: &mut dyn Iterator<Item = Value>) -> Tail {
    let mut tail = Tail::default();
    let mut closed = HashSet::new();
    for record in records {
        let message = &record["message"];
        for block in message["content"].as_array().into_iter().flatten() {
            closed.extend(block["tool_use_id"].as_str().map(str::to_owned));
            if block["type"] == "tool_use" && block["id"].as_str().is_some_and(|id| !closed.contains(id)) {
                tail.open_calls.push(block.clone());
            }
        }
        if message["role"] == "assistant"
            && let Some(text) = last_text(&message["content"])
        {
            tail.last_message = Some(text);
            break;
        }
    }
    tail
}

pub(super) fn calls_in(record: &Value) -> Vec<Approval> {
    let call = |block: &Value| {
        let text = |field: &str| block["input"][field].as_str();
        match block["name"].as_str()? {
            "Bash" => Some(Approval::new("bash").command(text("command")?)),
            "Edit" | "MultiEdit" => Some(Approval::new("edit").path(text("file_path")?)),
            "Write" => Some(Approval::new("write").path(text("file_path")?)),
            "WebFetch" => Some(Approval::new("WebFetch").url(text("url")?)),
            _ => None,
        }
    };
    past::blocks(record, "tool_use").filter_map(call).collect()
}

/// Claude Code tells its MCP servers only the session's id.
pub(super) fn of_this_session() -> Option<PathBuf> {
    let name = format!("{}.jsonl", env::var("CLAUDE_CODE_SESSION_ID").ok()?);
    let projects = fs::read_dir(super::settings::folder().ok()?.join("projects")).ok()?;
    projects.flatten().map(|project| project.path().join(&name)).find(|path| path.exists())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_earlier_calls_result_is_not_taken_for_a_later_ones() {
        let line = |block| format!("{}\n", json!({ "message": { "role": "assistant", "content": [block] } }));
        let call = |id| line(json!({ "type": "tool_use", "id": id, "name": "Fetch", "input": {} }));
        let result = |id| line(json!({ "type": "tool_result", "tool_use_id": id }));
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, call("1")).unwrap();
        let mut record = CallRecord::find(file.path().into(), "Fetch", &json!({}).into());

        let caught_up = [call("1"), result("1"), call("2")].concat();
        fs::write(&file, &caught_up).unwrap();
        assert!(!record.has_result());
        fs::write(&file, caught_up + &result("2")).unwrap();
        assert!(record.has_result());
    }
}
