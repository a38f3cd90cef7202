//! The two hooks that Claude Code and Codex have in the same form.

use std::path::PathBuf;

use pi_bridge_protocol::Payload;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::call::Subject;
use crate::{Error, Permission, Stage, ToolCall, unquote_questions};

use crate::life::{Moment, News};
use crate::roster::Ending;

/// What an agent does whose turn goes on only in its helpers.
pub(crate) const BACKGROUND: &str = "background tasks";

/// The events that both agents have for their lives.
pub(crate) const LIFE: [&str; 6] =
    ["UserPromptSubmit", "PostToolUse", "Stop", "SubagentStart", "SubagentStop", "SessionEnd"];

/// Those that only Claude Code has, or only it has at launch; and those of Codex.
pub(crate) const LIFE_OF_CLAUDE: [&str; 2] = ["SessionStart", "StopFailure"];
pub(crate) const LIFE_OF_CODEX: [&str; 1] = ["Interrupt"];

/// Every event that may have a hook of ours.
pub(crate) fn all() -> impl Iterator<Item = &'static str> {
    [BEFORE, ASKING].into_iter().chain(LIFE).chain(LIFE_OF_CLAUDE).chain(LIFE_OF_CODEX)
}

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

/// Any other event of theirs.
#[derive(Default, Deserialize)]
#[serde(default)]
struct LifeEvent {
    hook_event_name: String,
    session_id: Option<String>,
    agent_id: Option<String>,
    agent_type: Option<String>,
    turn_id: Option<String>,
    cwd: Option<String>,
    prompt: String,
    last_assistant_message: Option<String>,
    background_tasks: Vec<Value>,
}

pub(crate) fn read_news(input: &Payload) -> Option<News> {
    let event: LifeEvent = crate::read_object(input).ok()?;
    // A shell in the background may be a server, which never ends.
    let has_helpers = event.background_tasks.iter().any(|task| task["type"] != "shell");
    let moment = match &*event.hook_event_name {
        "SessionStart" => Moment::Started,
        "UserPromptSubmit" | "SubagentStart" => Moment::Prompted(event.prompt),
        "PostToolUse" => Moment::Called,
        "Stop" if has_helpers => Moment::Doing(BACKGROUND.into()),
        "Stop" | "SubagentStop" => Moment::Finished(Ending::Done),
        "StopFailure" => Moment::Finished(Ending::Failed),
        "Interrupt" => Moment::Finished(Ending::Stopped),
        "SessionEnd" => Moment::Ended,
        _ => return None,
    };
    let subagent = event.agent_id.as_ref().map(|_| event.agent_type.unwrap_or_else(|| "subagent".into()));
    let news = News::new([event.session_id?].into_iter().chain(event.agent_id).collect(), moment);
    Some(News {
        subagent,
        cwd: event.cwd,
        turn: event.turn_id,
        last_message: event.last_assistant_message,
        ..news
    })
}

/// What a hook prints to have the model read `text`, after a tool or with `is_over` in place of the turn's end.
pub(crate) fn follow_up(text: &str, is_over: bool) -> Value {
    if is_over {
        return json!({ "decision": "block", "reason": text });
    }
    json!({ "hookSpecificOutput": { "hookEventName": "PostToolUse", "additionalContext": text } })
}
