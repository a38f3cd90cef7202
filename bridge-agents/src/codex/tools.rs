//! The tools that Codex ships. Its hooks call a command `Bash`, and drop the dots from a name.

use std::convert::identity;

use serde_json::{Value, json};

use crate::Stage;
use crate::tools::{Class, Tools, labelled};

pub(super) const SHELL: &str = if cfg!(windows) { "powershell" } else { "bash" };

#[rustfmt::skip]
pub(super) const TOOLS: Tools = Tools(&[
    (&["Bash", "exec_command"], Class::Shell { name: SHELL, folder: None }),
    (&["apply_patch"], Class::Patch("command")),
    (&["view_image"], Class::Read("path")),
    (&["request_user_input_async"], Class::Questions(Stage::Before, questions)),
    (&["request_user_input", "message_userrequest_user_input"], Class::Questions(Stage::Before, identity)),
    // What these start makes its own calls, each of which comes to the hook.
    (&["exec", "spawn_agent", "collaborationspawn_agent", "collaborationfollowup_task", "collaborationsend_message"], Class::Inert),
    (&[
        "clockcurr_time", "clocksleep", "collaborationinterrupt_agent", "collaborationlist_agents",
        "collaborationwait_agent", "goalscreate_goal", "goalsget_goal", "goalsupdate_goal", "list_agent_models",
        "list_mcp_resource_templates", "list_mcp_resources", "create_goal", "get_goal", "update_goal",
        "send_message_to_user_async", "update_plan", "wait", "web_search",
    ], Class::Inert),
    (&["read_mcp_resource", "write_stdin"], Class::Opaque),
]);

fn questions(mut input: Value) -> Value {
    let question = |it: &Value| json!({ "question": it["title"], "options": labelled(&it["options"]) });
    json!({ "questions": input["questions"].take().as_array().into_iter().flatten().map(question).collect::<Value>() })
}
