//! The two hooks that Claude Code and Codex have in the same form.

use std::path::PathBuf;

use pi_bridge_protocol::Payload;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::call::Subject;
use crate::{Error, Permission, Stage, ToolCall, unquote_questions};

/// It comes first for every call.
pub(crate) const BEFORE: &str = "PreToolUse";
/// It comes where the agent would ask.
pub(crate) const ASKING: &str = "PermissionRequest";

#[derive(Deserialize)]
pub(crate) struct Event {
    hook_event_name: String,
    pub(crate) tool_name: String,
    pub(crate) tool_input: Payload,
    pub(crate) cwd: Option<String>,
    pub(crate) transcript_path: Option<PathBuf>,
    pub(crate) session_id: Option<String>,
    pub(crate) agent_id: Option<String>,
    agent_type: Option<String>,
    permission_mode: Option<String>,
}

impl Event {
    pub(crate) fn read(input: &Payload) -> Result<Self, Error> {
        let event: Self = crate::read_object(input)?;
        if [BEFORE, ASKING].contains(&&*event.hook_event_name) {
            Ok(event)
        } else {
            Err(Error::NoCall(format!("this hook is for {BEFORE} and {ASKING} alone")))
        }
    }

    pub(crate) fn stage(&self) -> Stage {
        if self.hook_event_name == BEFORE { Stage::Before } else { Stage::Asking }
    }

    pub(crate) fn into_call(self, agent: &'static str, subject: Subject, start: Option<String>) -> ToolCall {
        let mut call = ToolCall::new(agent, self.stage(), subject, start);
        call.session = self.session_id.into_iter().chain(self.agent_id).collect();
        (call.subagent, call.input) = (self.agent_type, self.tool_input);
        if self.permission_mode.as_deref() == Some("plan") {
            call.keep_to_planning();
        }
        call
    }
}

/// For the agent's own request. With none, its own prompt or refusal follows.
pub(crate) fn decision(call: &ToolCall, permission: Permission) -> Option<Value> {
    let is_plan = matches!(&call.subject, Subject::Approval(approval) if approval.plan.is_some());
    Some(match permission {
        // A yes to a plan is ignored unless it repeats the plan.
        Permission::Allowed if is_plan => json!({ "behavior": "allow", "updatedInput": call.input }),
        Permission::Allowed => json!({ "behavior": "allow" }),
        Permission::AllowedWithEdits => {
            let mode = json!({ "type": "setMode", "mode": "acceptEdits", "destination": "session" });
            json!({ "behavior": "allow", "updatedInput": call.input, "updatedPermissions": [mode] })
        }
        Permission::Denied(message) => denial(&message),
        Permission::Answered(answers) => {
            let mut input: Map<_, _> = call.input.read().unwrap_or_default();
            unquote_questions(&mut input);
            input.insert("answers".into(), json!(answers));
            json!({ "behavior": "allow", "updatedInput": input })
        }
        Permission::HandedBack | Permission::Unanswered(_) | Permission::Unopposed => return None,
    })
}

pub(crate) fn denial(message: &str) -> Value {
    json!({ "behavior": "deny", "message": message })
}

pub(crate) fn reply_to_asking(call: &ToolCall, permission: Permission) -> Option<Payload> {
    let output = json!({ "hookEventName": ASKING, "decision": decision(call, permission)? });
    Some(json!({ "hookSpecificOutput": output }).into())
}

pub(crate) fn warning(text: &str) -> Payload {
    json!({ "systemMessage": text }).into()
}

/// It never allows, since that would skip the agent's own checks.
pub(crate) fn reply_before(decision: &str, reason: &str) -> Payload {
    let output = json!({ "hookEventName": BEFORE, "permissionDecision": decision, "permissionDecisionReason": reason });
    json!({ "hookSpecificOutput": output }).into()
}
