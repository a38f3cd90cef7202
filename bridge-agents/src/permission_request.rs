//! The `PermissionRequest` hook, which Claude Code and Codex have in the same form.

use std::path::PathBuf;

use pi_bridge_protocol::Payload;
use pi_bridge_protocol::dialog::Approval;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{Error, Permission, ToolCall, unquote_questions};

pub(crate) const EVENT: &str = "PermissionRequest";

#[derive(Deserialize)]
pub(crate) struct PermissionRequest {
    hook_event_name: String,
    pub(crate) tool_name: String,
    pub(crate) tool_input: Payload,
    pub(crate) cwd: Option<String>,
    pub(crate) transcript_path: Option<PathBuf>,
    pub(crate) agent_id: Option<String>,
    pub(crate) agent_type: Option<String>,
}

impl PermissionRequest {
    pub(crate) fn read(input: &Payload) -> Result<Self, Error> {
        // Serde would read an array as the fields in order.
        if !input.as_str().starts_with('{') {
            return Err(Error::NoCall("it is not a JSON object".into()));
        }
        match input.read::<Self>() {
            Ok(request) if request.hook_event_name == EVENT => Ok(request),
            Ok(_) => Err(Error::NoCall(format!("this hook is for {EVENT} alone"))),
            Err(error) => Err(Error::NoCall(error.to_string())),
        }
    }
}

pub(crate) fn decision(call: &ToolCall, permission: Permission) -> Value {
    match permission {
        Permission::Allowed => json!({ "behavior": "allow" }),
        Permission::Denied(message) => denial(&message),
        Permission::Answered(answers) => {
            let mut input: Map<_, _> = call.input.read().unwrap_or_default();
            unquote_questions(&mut input);
            input.insert("answers".into(), json!(answers));
            json!({ "behavior": "allow", "updatedInput": input })
        }
    }
}

pub(crate) fn denial(message: &str) -> Value {
    json!({ "behavior": "deny", "message": message })
}

pub(crate) fn reply(call: &ToolCall, permission: Permission) -> Payload {
    json!({ "hookSpecificOutput": { "hookEventName": EVENT, "decision": decision(call, permission) } }).into()
}

/// A call of a shell tool, with whatever else its input has.
pub(crate) fn command(shell: &str, input: &Payload) -> Option<Approval> {
    let mut fields: Map<_, _> = input.read().ok()?;
    let mut approval = Approval::new(shell).command(fields.remove("command")?.as_str()?);
    approval.description = fields.remove("description").and_then(|it| Some(it.as_str()?.to_owned()));
    fields.retain(|name, value| name != "timeout" && !value.is_null());
    Some(if fields.is_empty() { approval } else { approval.input(Payload::of(&fields)) })
}
