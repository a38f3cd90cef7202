//! The tools that Copilot CLI ships.

use serde_json::{Value, json};

use crate::Stage;
use crate::tools::{Class, Tools, labelled};

#[rustfmt::skip]
pub(super) const TOOLS: Tools = Tools(&[
    (&["bash"], Class::Shell { name: "bash", folder: None }),
    (&["powershell"], Class::Shell { name: "powershell", folder: None }),
    (&["view"], Class::Read("path")),
    (&["grep", "rg"], Class::Search { name: "grep", paths: "paths", filter: "glob" }),
    (&["glob"], Class::Search { name: "glob", paths: "paths", filter: "glob" }),
    (&["create"], Class::Write { path: "path", content: "file_text" }),
    (&["edit"], Class::Edit { path: "path", old: "old_str", new: "new_str", everywhere: "replace_all" }),
    (&["apply_patch"], Class::Patch("input")),
    (&["web_fetch"], Class::Fetch),
    (&["ask_user"], Class::Questions(Stage::Before, questions)),
    // What these start makes its own calls, each of which comes to the hook.
    (&["skill", "task", "write_agent"], Class::Inert),
    (&[
        "exit_plan_mode", "fetch_copilot_cli_documentation", "list_agents", "list_bash", "read_agent", "read_bash",
        "report_intent", "session_store_sql", "sql", "stop_bash", "task_complete",
    ], Class::Inert),
    (&["write_bash"], Class::Opaque),
]);

/// It asks with a message and a form, which is a JSON schema. Each field becomes a question.
fn questions(mut input: Value) -> Value {
    let form = input.pointer_mut("/requestedSchema/properties").map(Value::take).unwrap_or_default();
    let message = input["message"].as_str().unwrap_or_default();
    let question = |(name, field): (&String, &Value)| {
        let title = field["title"].as_str().unwrap_or(name);
        let text = [message, title, field["description"].as_str().unwrap_or_default()].join("\n");
        let is_multiple = field["type"] == "array";
        json!({ "question": text.trim(), "header": title, "options": options(field), "multiSelect": is_multiple })
    };
    json!({ "questions": form.as_object().into_iter().flatten().map(question).collect::<Value>() })
}

fn options(field: &Value) -> Value {
    let one = field.get("items").unwrap_or(field);
    match one["oneOf"].as_array().or(one["anyOf"].as_array()) {
        Some(titled) => {
            titled.iter().map(|it| json!({ "label": it.get("title").unwrap_or(&it["const"]) })).collect()
        }
        None if field["type"] == "boolean" => labelled(&json!(["Yes", "No"])),
        None => labelled(one.get("enumNames").unwrap_or(&one["enum"])),
    }
}
