//! The tool for Claude Code's `--permission-prompt-tool`. Claude Code calls it itself, and hides it from its model.

use pi_bridge_child::Payload;
use rmcp::model::{CallToolResult, ContentBlock, JsonObject, Tool};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::agents::transcript::{self, Tail};
use crate::agents::{Decision, ToolCall};
use crate::hosts::Found;

pub(super) const NAME: &str = "permit";

/// The one client that it is listed for.
pub(super) const CLIENT: &str = "claude-code";

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    tool_name: String,
    input: JsonObject,
}

pub(super) fn tool() -> Tool {
    super::tools::tool::<Arguments>(
        NAME,
        "For --permission-prompt-tool only. A call by a model permits nothing.",
    )
}

/// Claude Code has no prompt of its own to fall back on here, so every failure is a denial.
pub(super) async fn call(arguments: JsonObject, host: anyhow::Result<Found>) -> CallToolResult {
    let decided = async {
        let Arguments { tool_name, input } = serde_json::from_value(arguments.into())?;
        let (input, path) = (Payload::of(&input), transcript::of_claude_session().unwrap_or_default());
        let transcript = Tail::up_to(&path, &tool_name, &input).await;
        let directory = std::env::current_dir().ok().map(|it| it.to_string_lossy().into_owned());
        let call = ToolCall { tool: tool_name, input, directory, transcript };
        // Under the hook's name for it, so that the same rules apply.
        anyhow::Ok(call.decide(host?, &["claude"]).await?)
    };
    let decision =
        decided.await.unwrap_or_else(|error| Decision::deny(format!("Nobody was asked: {error}.")));
    CallToolResult::success(vec![ContentBlock::text(Payload::of(&decision).to_string())])
}
