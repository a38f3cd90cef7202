//! Codex.

mod settings;
mod tools;
mod transcript;
mod trust;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use pi_bridge_protocol::Payload;
use serde::Deserialize;

use crate::call::Subject;
use crate::permission_request::{self, PermissionRequest};
use crate::{Agent, Checkup, Edit, Error, Permission, ToolCall, Visit, hook_command, past};

const NAME: &str = "codex";

pub(crate) struct Codex;

impl Agent for Codex {
    fn name(&self) -> &'static str {
        NAME
    }

    fn read_call(&self, input: &Payload) -> Result<ToolCall, Error> {
        let request = PermissionRequest::read(input)?;
        let tail = transcript::read(&request.transcript_path.unwrap_or_default());
        let mut approval = tools::approval(&request.tool_name, &request.tool_input);
        let unreported = transcript::unreported_call(&tail, &request.tool_name);
        let is_incomplete = unreported.is_some();
        if let Some(call) = unreported {
            approval.input = call.into();
        }
        Ok(ToolCall {
            agent: NAME,
            subagent: request.agent_type,
            subject: Subject::Approval(approval),
            input: request.tool_input,
            directory: request.cwd,
            last_message: tail.last_message,
            is_incomplete,
            end_watch: None,
        })
    }

    fn reply(&self, call: &ToolCall, permission: Permission) -> Payload {
        permission_request::reply(call, permission)
    }

    fn set_up(&self, is_wanted: bool) -> Result<Edit, Error> {
        let file = settings::read()?;
        let mut edit = Edit::new(settings::edit(&file, is_wanted)?, file);
        if is_wanted {
            edit.advice = Some(format!(
                "Codex silently skips a hook until you trust it: {}. `pi-bridge doctor` checks that.",
                trust::FIX
            ));
        }
        Ok(edit)
    }

    fn check(&self) -> BoxFuture<'static, Checkup> {
        let check = async {
            let mut checkup =
                hook_command::check(NAME, settings::read().and_then(|file| settings::our_command(&file)));
            if checkup.is_set_up {
                trust::check(&mut checkup).await;
            }
            checkup
        };
        check.boxed()
    }

    fn past_calls(&self, visit: Visit<'_>) {
        if let Ok(folder) = settings::folder() {
            past::read(&folder.join("sessions"), transcript::calls_in, visit);
        }
    }
}

/// Of the agents that a bare `pi-bridge hook` serves, only Codex has turns with ids, and patches.
pub(crate) fn has_sent(input: &Payload) -> bool {
    #[derive(Deserialize)]
    struct Marks {
        turn_id: Option<Payload>,
        tool_name: String,
    }
    input.read().is_ok_and(|marks: Marks| marks.turn_id.is_some() || marks.tool_name == "apply_patch")
}
