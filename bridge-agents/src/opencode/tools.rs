//! The tools that opencode ships.

use serde_json::Value;

use crate::Stage;
use crate::tools::{Class, Tools};

/// On Windows its `bash` runs either, and doesn't say which.
const SHELL: &str = if cfg!(windows) { "bash-or-powershell" } else { "bash" };

#[rustfmt::skip]
pub(super) const TOOLS: Tools = Tools(&[
    (&["bash"], Class::Shell { name: SHELL, folder: Some("workdir") }),
    (&["read", "lsp"], Class::Read("filePath")),
    (&["grep"], Class::Search { name: "grep", paths: "path", filter: "include" }),
    (&["glob"], Class::Search { name: "glob", paths: "path", filter: "include" }),
    (&["write"], Class::Write { path: "filePath", content: "content" }),
    (&["edit"], Class::Edit { path: "filePath", old: "oldString", new: "newString", everywhere: "replaceAll" }),
    (&["apply_patch"], Class::Patch("patchText")),
    (&["webfetch"], Class::Fetch),
    (&["question"], Class::Questions(Stage::Asking, questions)),
    // What `skill` and `task` start makes its own calls, each of which comes to the hook.
    (&["invalid", "plan_enter", "plan_exit", "skill", "task", "todowrite", "websearch"], Class::Inert),
]);

fn questions(mut input: Value) -> Value {
    let questions = input.get_mut("questions").and_then(Value::as_array_mut).into_iter().flatten();
    for question in questions.filter_map(Value::as_object_mut) {
        let is_multiple = question.remove("multiple").is_some_and(|it| it == true);
        question.insert("multiSelect".into(), is_multiple.into());
    }
    input
}
