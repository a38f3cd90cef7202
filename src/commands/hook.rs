use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use pi_bridge_child::{Outcome, Payload};
use pi_bridge_core::files;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::agents::transcript::{Tail, await_results};
use crate::agents::{Decision, ToolCall};
use crate::{console, exit, hosts, platform};

const EVENT: &str = "PermissionRequest";

/// How soon the death of the agent withdraws its request.
const AGENT_WATCH_TIME: Duration = Duration::from_millis(250);

/// Bring a permission request of Codex or Claude Code to you, as their hook
///
/// It reads the request on stdin and prints the decision. With nobody to ask it prints none, and the
/// agent asks or refuses by itself.
#[derive(clap::Args)]
#[command(after_help = "\
Examples, which add it to an agent's settings:
  pi-bridge setup claude
  pi-bridge setup codex")]
pub(super) struct Hook {
    /// Which host, when several run
    #[arg(long, value_name = "ID")]
    host: Option<String>,
}

#[derive(Deserialize)]
struct HookInput {
    hook_event_name: String,
    tool_name: String,
    tool_input: Payload,
    cwd: Option<String>,
    transcript_path: Option<PathBuf>,
    agent_id: Option<String>,
    agent_type: Option<String>,
    /// Only Codex sends it.
    turn_id: Option<Payload>,
}

impl Hook {
    /// It always exits 0, since some exit codes are decisions.
    pub(super) async fn run(self) -> exit::Result {
        match self.decide().await {
            Ok(Some(decision)) => {
                console::print(
                    json!({ "hookSpecificOutput": { "hookEventName": EVENT, "decision": decision } }),
                )?;
            }
            Ok(None) => {}
            Err(error) => console::complain(format_args!("no decision: {error:#}")),
        }
        Ok(0)
    }

    async fn decide(self) -> anyhow::Result<Option<Decision>> {
        let request = read_request().context("standard input is not a permission request")?;
        let host = match hosts::to_ask(self.host.as_deref()) {
            Err(error) if error.is::<hosts::NoHost>() => return Ok(None),
            host => host?,
        };
        let agent = if request.turn_id.is_some() { "codex" } else { "claude" };
        let names = [agent, request.agent_type.as_deref().unwrap_or_default()];
        let path = request.transcript().unwrap_or_default();
        let transcript = match request.turn_id {
            Some(_) => Tail::of(&path),
            None => Tail::up_to(&path, &request.tool_name, &request.tool_input).await,
        };
        let calls = transcript.claude_calls(&request.tool_name, &request.tool_input);
        let (tool, input) = (request.tool_name.clone(), request.tool_input.clone());
        let call = ToolCall { tool, input, directory: request.directory(), transcript };
        tokio::select! {
            decided = call.decide(host, &names) => match decided {
                Err(error) if error.outcome() == Outcome::Unanswered => Ok(None),
                decided => Ok(Some(decided?)),
            },
            // Claude Code leaves its hook running when the person answers its own prompt.
            () = await_results(&path, calls, &request.tool_name, &request.tool_input) => Ok(None),
            () = agent_gone() => Ok(None),
        }
    }
}

fn read_request() -> anyhow::Result<HookInput> {
    let text = files::read_text(Path::new("-"))?;
    ensure!(text.trim_start().starts_with('{'), "it is not a JSON object");
    let request: HookInput = text.parse::<Payload>()?.read()?;
    ensure!(request.hook_event_name == EVENT, "this hook is for {EVENT} alone");
    Ok(request)
}

impl HookInput {
    /// Claude Code's directory follows its shell's `cd`, but rules for files count from its project or worktree.
    fn directory(&self) -> Option<String> {
        let cwd = self.cwd.as_deref()?;
        let input: Value = self.tool_input.read().unwrap_or_default();
        let file = input["file_path"].as_str().or(input["notebook_path"].as_str());
        let project = std::env::var_os("CLAUDE_PROJECT_DIR")
            .filter(|_| file.is_some_and(|it| Path::new(it).is_absolute()));
        let is_top = |folder: &&Path| {
            project.as_ref().is_some_and(|project| {
                folder == project
                    || folder.parent().is_some_and(|parent| parent.ends_with(".claude/worktrees"))
            })
        };
        Some(Path::new(cwd).ancestors().find(is_top).and_then(Path::to_str).unwrap_or(cwd).to_owned())
    }

    /// Claude Code names the main transcript even for a subagent.
    fn transcript(&self) -> Option<PathBuf> {
        let path = self.transcript_path.clone()?;
        Some(match (&self.agent_id, &self.turn_id) {
            (Some(id), None) => path.with_extension("").join("subagents").join(format!("agent-{id}.jsonl")),
            _ => path,
        })
    }
}

async fn agent_gone() {
    loop {
        tokio::time::sleep(AGENT_WATCH_TIME).await;
        if platform::is_stdout_abandoned() {
            return;
        }
    }
}
