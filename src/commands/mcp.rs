use crate::{exit, mcp};

/// Serve MCP on stdin and stdout, so that any agent can ask you
///
/// The tools are `ask_user_question`, `confirm` and `notify`, and for Claude Code `permit`. Inside a bridge they ask its root.
/// Outside one, each call looks for your running `host`.
#[derive(clap::Args)]
#[command(after_help = "\
Example, in an MCP client's settings:
  {\"mcpServers\": {\"person\": {\"command\": \"pi-bridge\", \"args\": [\"mcp\"]}}}")]
pub(super) struct Mcp {
    /// Which host, when several run
    #[arg(long, value_name = "ID")]
    host: Option<String>,
}

impl Mcp {
    pub(super) async fn run(self) -> exit::Result {
        mcp::serve(self.host).await?;
        Ok(0)
    }
}
