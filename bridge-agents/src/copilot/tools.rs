//! The tools that Copilot CLI ships.

use serde_json::{Value, json};

use crate::Stage;
use crate::tools::{Class, Tools, labelled};

#[rustfmt::skip]
pub(super) const TOOLS: Tools = Tools(&[
    (&["bash"], Class::Shell("bash")),
    (&["powershell"], Class::Shell("powershell")),
    (&["view"], Class::Read("path")),
    (&["grep", "rg"], Class::Search("grep")),
    (&["glob"], Class::Search("glob")),
    (&["create"], Class::Write { path: "path", content: "file_text" }),
    (&["edit"], Class::Edit { path: "path", old: "old_str", new: "new_str", everywhere: "replace_all" }),
    (&["apply_patch"], Class::Patch("input")),
    (&["web_fetch"], Class::Fetch),
    (&["ask_user"], Class::Questions(Stage::Before, questions)),
    // What these start makes its own calls, each of which comes to the hook.
    (&["skill", "task", "write_agent"], Class::Inert),
    (&[
        "exit_plan_mode", "fetch_copilot_cli_documentation", "list_agents", "list_bash", "read_agent", "read_bash",
        "report_intent", "session_store_sql", "sql", "stop_bash",
    ], Class::Inert),
    (&["write_bash"], Class::Opaque),
]);

fn questions(mut input: Value) -> Value {
    let question = input["question"].take();
    json!({ "questions": [{ "question": question, "options": labelled(&input["choices"]) }] })
}
