//! The tool for Claude Code's `--permission-prompt-tool`. Claude Code calls it itself, and hides it from its model.

use anyhow::ensure;
use pi_bridge_agents::{Permission, claude};
use pi_bridge_child::Payload;
use rmcp::model::{CallToolResult, ContentBlock, JsonObject, Tool};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::hosts::{Asker, NO_HOST};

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
pub(super) async fn call(arguments: JsonObject, asker: &Asker) -> CallToolResult {
    let decided = async {
        let Arguments { tool_name, input } = serde_json::from_value(arguments.into())?;
        let read = move || claude::read_prompt_tool_call(&tool_name, Payload::of(&input));
        let call = tokio::task::spawn_blocking(read).await??;
        let permission = match call.take_carried() {
            Some(carried) => carried,
            None => asker.permit(&call).await?,
        };
        ensure!(!matches!(permission, Permission::Unanswered(_)), NO_HOST);
        Ok(claude::prompt_tool_reply(&call, permission))
    };
    let reply = decided
        .await
        .unwrap_or_else(|error| claude::prompt_tool_denial(&format!("Nobody was asked: {error}.")));
    CallToolResult::success(vec![ContentBlock::text(reply.to_string())])
}
