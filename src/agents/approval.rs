//! Puts another agent's tool call in the terms that Pi's gate uses, so that one rules file serves both.

use std::fs;
use std::path::Path;
use std::time::Duration;

use pi_bridge_protocol::Payload;
use pi_bridge_protocol::dialog::Approval;
use pi_bridge_protocol::limits::FRAME_BYTES;
use serde::Deserialize;
use serde_json::{Map, Value};
use similar::TextDiff;

/// Past this a diff is still right, but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_millis(200);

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

/// What isn't understood is shown as its input, under its own name.
pub(super) fn of(tool: &str, input: &Payload, directory: &Path) -> Approval {
    let fields: Map<_, _> = input.read().unwrap_or_default();
    let text = |name: &str| fields.get(name).and_then(Value::as_str);
    let understood = match tool {
        "Bash" | "PowerShell" => command(&tool.to_lowercase(), fields.clone()),
        "Write" => input.read().ok().and_then(|Write { file_path, content }| {
            let diff = diff(&file_path, &contents(&directory.join(&file_path))?, &content);
            Some(Approval::new("write").path(file_path).diff(diff))
        }),
        "Edit" | "MultiEdit" => {
            let edits =
                fields.get("edits").map_or_else(|| input.read().map(|one| vec![one]), Vec::deserialize);
            text("file_path").zip(edits.ok()).map(|(path, edits)| edit(path, &edits, directory))
        }
        "NotebookEdit" => {
            text("notebook_path").map(|path| with_input(Approval::new("edit").path(path), input))
        }
        "apply_patch" => text("command").and_then(patch),
        _ => None,
    };
    understood.unwrap_or_else(|| with_input(Approval::new(tool), input))
}

fn with_input(mut approval: Approval, input: &Payload) -> Approval {
    approval.input = input.clone();
    approval
}

fn command(shell: &str, mut fields: Map<String, Value>) -> Option<Approval> {
    let mut approval = Approval::new(shell).command(fields.remove("command")?.as_str()?);
    approval.description = fields.remove("description").and_then(|it| Some(it.as_str()?.to_owned()));
    fields.retain(|name, value| name != "timeout" && !value.is_null());
    Some(if fields.is_empty() { approval } else { with_input(approval, &Payload::of(&fields)) })
}

fn edit(path: &str, edits: &[Edit], directory: &Path) -> Approval {
    let apply = |text: String, Edit { old_string, new_string, replace_all }: &Edit| {
        let count = if *replace_all { usize::MAX } else { 1 };
        (!old_string.is_empty() && text.contains(old_string))
            .then(|| text.replacen(old_string, new_string, count))
    };
    let whole = contents(&directory.join(path))
        .and_then(|before| Some(diff(path, &before, &edits.iter().try_fold(before.clone(), apply)?)));
    // The agent matches more loosely than we do, so the edit may apply all the same.
    let pieces = || edits.iter().map(|edit| diff(path, &edit.old_string, &edit.new_string)).collect();
    Approval::new("edit").path(path).diff(whole.unwrap_or_else(pieces))
}

/// Every line that could be a header counts as one: a path too many can only lead to asking.
fn patch(text: &str) -> Option<Approval> {
    let (mut approval, mut only_adds) = (Approval::new("edit").diff(text), true);
    for header in text.lines().filter_map(|line| line.trim().strip_prefix("***")) {
        match header.trim().split_once(':').map_or((header.trim(), ""), |(verb, path)| (verb, path.trim())) {
            ("Begin Patch" | "End Patch" | "End of File", "") => {}
            (verb @ ("Add File" | "Update File" | "Delete File" | "Move to"), path) => {
                (approval, only_adds) = (approval.path(path), only_adds && verb == "Add File");
            }
            _ => return None,
        }
    }
    if only_adds {
        approval.tool = "write".into();
    }
    approval.path.is_some().then_some(approval)
}

/// Empty for a file that isn't there. Only an ordinary file is read, since a pipe could wait for ever.
fn contents(file: &Path) -> Option<String> {
    let Ok(found) = fs::metadata(file) else { return Some(String::new()) };
    let bytes = (found.is_file() && found.len() <= FRAME_BYTES as u64).then(|| fs::read(file).ok())??;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn diff(path: &str, before: &str, after: &str) -> String {
    TextDiff::configure()
        .timeout(DIFF_TIME)
        .diff_lines(before, after)
        .unified_diff()
        .header(path, path)
        .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_names_every_file_that_it_touches_however_its_headers_are_spaced() {
        let text = "*** Begin Patch\r\n*** Update File: src/a\r\n*** Move to: ../b\r\n@@\r\n-x\r\n+y\r\n  *** Delete File: c \r\n*** End Patch";
        assert_eq!(patch(text).unwrap().paths().collect::<Vec<_>>(), ["src/a", "../b", "c"]);
        assert_eq!(patch("*** Begin Patch\n*** Add File: a\n+x\n*** End Patch").unwrap().tool, "write");
        assert_eq!(patch("*** Begin Patch\n*** Workdir: /\n*** Add File: a\n+x\n*** End Patch"), None);
    }

    #[test]
    fn an_edit_shows_all_that_it_replaces() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("f"), "a\nkept\na\n").unwrap();
        let input = r#"{"file_path":"f","old_string":"a","new_string":"b","replace_all":true}"#;
        let diff = of("Edit", &input.parse().unwrap(), folder.path()).diff.unwrap();
        assert!(diff.ends_with("-a\n+b\n kept\n-a\n+b\n"), "{diff}");
    }
}
