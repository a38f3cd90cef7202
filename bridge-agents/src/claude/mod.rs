//! Claude Code.

mod settings;
mod tools;
mod transcript;

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use pi_bridge_protocol::Payload;
use serde_json::Value;

use self::transcript::CallRecord;
use crate::permission_request::{self, PermissionRequest};
use crate::{Agent, Checkup, Edit, Error, Permission, ToolCall, Visit, hook_command, past};

const NAME: &str = "claude";

pub(crate) struct Claude;

impl Agent for Claude {
    fn name(&self) -> &'static str {
        NAME
    }

    fn read_call(&self, input: &Payload) -> Result<ToolCall, Error> {
        let request = PermissionRequest::read(input)?;
        let transcript = transcript_of(&request).unwrap_or_default();
        let directory = directory_of(&request);
        let call = call(&request.tool_name, request.tool_input, directory, transcript)?;
        Ok(ToolCall { subagent: request.agent_type, ..call })
    }

    fn reply(&self, call: &ToolCall, permission: Permission) -> Payload {
        permission_request::reply(call, permission)
    }

    fn set_up(&self, is_wanted: bool) -> Result<Edit, Error> {
        let file = settings::read()?;
        Ok(Edit::new(settings::edit(&file, is_wanted)?, file))
    }

    fn check(&self) -> BoxFuture<'static, Checkup> {
        async { hook_command::check(NAME, settings::read().and_then(|file| settings::our_command(&file))) }
            .boxed()
    }

    fn past_calls(&self, visit: Visit<'_>) {
        if let Ok(folder) = settings::folder() {
            past::read(&folder.join("projects"), transcript::calls_in, visit);
        }
    }
}

/// Reads a call that comes through `--permission-prompt-tool`, in this process's directory. It blocks on the disk.
pub fn read_prompt_tool_call(tool: &str, input: Payload) -> Result<ToolCall, Error> {
    let directory = env::current_dir().ok().map(|it| it.to_string_lossy().into_owned());
    call(tool, input, directory, transcript::of_this_session().unwrap_or_default())
}

/// What that tool returns for a decision.
pub fn prompt_tool_reply(call: &ToolCall, permission: Permission) -> Payload {
    permission_request::decision(call, permission).into()
}

/// What it returns when there is no decision.
pub fn prompt_tool_denial(reason: &str) -> Payload {
    permission_request::denial(reason).into()
}

fn call(
    tool: &str,
    input: Payload,
    directory: Option<String>,
    transcript: PathBuf,
) -> Result<ToolCall, Error> {
    let mut record = CallRecord::find(transcript, tool, &input);
    Ok(ToolCall {
        agent: NAME,
        subagent: None,
        subject: tools::subject(tool, &input, Path::new(directory.as_deref().unwrap_or(".")))?,
        input,
        directory,
        last_message: record.last_message.take(),
        is_incomplete: false,
        // Claude Code leaves its hook running when the person answers its own prompt.
        end_watch: Some(Mutex::new(Box::new(move || record.has_result()))),
    })
}

/// Its directory follows its shell's `cd`, but rules for files count from its project or worktree.
fn directory_of(request: &PermissionRequest) -> Option<String> {
    let cwd = request.cwd.as_deref()?;
    let input: Value = request.tool_input.read().unwrap_or_default();
    let file = input["file_path"].as_str().or(input["notebook_path"].as_str());
    let project =
        env::var_os("CLAUDE_PROJECT_DIR").filter(|_| file.is_some_and(|it| Path::new(it).is_absolute()));
    let Some(project) = project else { return Some(cwd.into()) };
    let is_top = |folder: &&Path| {
        *folder == project || folder.parent().is_some_and(|parent| parent.ends_with(".claude/worktrees"))
    };
    Some(Path::new(cwd).ancestors().find(is_top).and_then(Path::to_str).unwrap_or(cwd).to_owned())
}

/// It names the main transcript even for a subagent.
fn transcript_of(request: &PermissionRequest) -> Option<PathBuf> {
    let main = request.transcript_path.clone()?;
    Some(match &request.agent_id {
        Some(id) => main.with_extension("").join("subagents").join(format!("agent-{id}.jsonl")),
        None => main,
    })
}
