//! Claude Code's tools in the terms that Pi's gate uses, so that one rules file serves both.

use std::path::Path;

use pi_bridge_protocol::Payload;
use pi_bridge_protocol::dialog::Approval;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::call::Subject;
use crate::diff::{contents, unified};
use crate::permission_request::command;
use crate::{Error, unquote_questions};

#[derive(Deserialize)]
struct Write {
    file_path: String,
    content: String,
}

#[derive(Deserialize)]
struct Edit {
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
}

pub(super) fn subject(tool: &str, input: &Payload, directory: &Path) -> Result<Subject, Error> {
    if tool != "AskUserQuestion" {
        return Ok(Subject::Approval(approval(tool, input, directory)));
    }
    let mut fields = input.read().unwrap_or_default();
    unquote_questions(&mut fields);
    Payload::of(&fields).read().map(Subject::Questions).map_err(|error| Error::NoCall(error.to_string()))
}

/// What isn't understood is shown as its input, under its own name.
fn approval(tool: &str, input: &Payload, directory: &Path) -> Approval {
    let fields: Map<_, _> = input.read().unwrap_or_default();
    let text = |name: &str| fields.get(name).and_then(Value::as_str);
    let understood = match tool {
        "Bash" | "PowerShell" => command(&tool.to_lowercase(), input),
        "Write" => input.read().ok().and_then(|Write { file_path, content }| {
            let diff = unified(&file_path, &contents(&directory.join(&file_path))?, &content);
            Some(Approval::new("write").path(file_path).diff(diff))
        }),
        "Edit" | "MultiEdit" => {
            let edits =
                fields.get("edits").map_or_else(|| input.read().map(|one| vec![one]), Vec::deserialize);
            text("file_path").zip(edits.ok()).map(|(path, edits)| edit(path, &edits, directory))
        }
        "NotebookEdit" => {
            text("notebook_path").map(|path| Approval::new("edit").path(path).input(input.clone()))
        }
        _ => None,
    };
    understood.unwrap_or_else(|| Approval::new(tool).input(input.clone()))
}

fn edit(path: &str, edits: &[Edit], directory: &Path) -> Approval {
    let apply = |text: String, Edit { old_string, new_string, replace_all }: &Edit| {
        let count = if *replace_all { usize::MAX } else { 1 };
        (!old_string.is_empty() && text.contains(old_string))
            .then(|| text.replacen(old_string, new_string, count))
    };
    let whole = contents(&directory.join(path))
        .and_then(|before| Some(unified(path, &before, &edits.iter().try_fold(before.clone(), apply)?)));
    // The agent matches more loosely than we do, so the edit may apply all the same.
    let pieces = || edits.iter().map(|edit| unified(path, &edit.old_string, &edit.new_string)).collect();
    Approval::new("edit").path(path).diff(whole.unwrap_or_else(pieces))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn an_edit_shows_all_that_it_replaces() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("f"), "a\nkept\na\n").unwrap();
        let input = r#"{"file_path":"f","old_string":"a","new_string":"b","replace_all":true}"#;
        let diff = approval("Edit", &input.parse().unwrap(), folder.path()).diff.unwrap();
        assert!(diff.ends_with("-a\n+b\n kept\n-a\n+b\n"), "{diff}");
    }
}
