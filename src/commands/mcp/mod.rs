mod tools;

use std::time::Duration;

use pi_bridge_child::Client;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult, PaginatedRequestParams,
    ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::sync::watch;

use self::tools::Call;
use crate::exit;
use crate::hosts;

/// Well inside the minute after which many clients give up on a silent call.
const PROGRESS_TIME: Duration = Duration::from_secs(5);

/// Serve MCP on stdin and stdout, so that any agent can ask you
///
/// The tools are `ask_user_question`, `confirm` and `notify`. Inside a bridge they ask its root.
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

struct Server {
    host: Option<String>,
    /// Its sender is dropped when stdin ends.
    stdin: watch::Receiver<()>,
}

impl Mcp {
    pub(super) async fn run(self) -> exit::Result {
        // At the end of its input `rmcp` lets calls run on for seconds, but their dialogs must close.
        let (is_open, stdin) = watch::channel(());
        let (mut feed, input) = tokio::io::duplex(64 * 1024);
        tokio::spawn(async move {
            _ = tokio::io::copy(&mut tokio::io::stdin(), &mut feed).await;
            drop(is_open);
        });
        Server { host: self.host, stdin }.serve((input, tokio::io::stdout())).await?.waiting().await?;
        Ok(0)
    }
}

impl Server {
    fn client(&self, context: &RequestContext<RoleServer>) -> anyhow::Result<Client> {
        let bridge = hosts::bridge_to_ask(self.host.as_deref())?;
        if !bridge.agent_path().is_empty() {
            return Ok(Client::new(bridge));
        }
        Ok(Client::new(
            bridge.named(&context.client_info().map_or_else(|| "mcp".into(), |client| client.name)),
        ))
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("pi-bridge", env!("CARGO_PKG_VERSION")))
            .with_instructions(tools::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::list()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = match Call::parse(&request.name, request.arguments.unwrap_or_default()) {
            Some(Ok(call)) => call,
            Some(Err(error)) => return Ok(tools::misused(&error).into()),
            None => {
                return Err(ErrorData::invalid_params(format!("there is no tool {:?}", request.name), None));
            }
        };
        let client = match self.client(&context) {
            Ok(client) => client,
            Err(error) => return Ok(tools::nobody_to_ask(&error).into()),
        };
        let (mut stdin, has_dialog) = (self.stdin.clone(), call.has_dialog());
        let withdrawn = || Err(ErrorData::internal_error("the question was withdrawn", None));
        tokio::select! {
            result = call.make(&client) => Ok(result.into()),
            () = context.ct.cancelled() => withdrawn(),
            _ = stdin.changed(), if has_dialog => withdrawn(),
            () = report_progress(&context), if has_dialog => withdrawn(),
        }
    }
}

/// Tells a client that asked for progress that the call is alive. Returns if the client has gone.
async fn report_progress(context: &RequestContext<RoleServer>) {
    let Some(token) = context.meta.get_progress_token() else { return std::future::pending().await };
    for step in 0_u32.. {
        let progress = ProgressNotificationParam::new(token.clone(), step.into());
        if context.peer.notify_progress(progress.with_message("Waiting for the person")).await.is_err() {
            return;
        }
        tokio::time::sleep(PROGRESS_TIME).await;
    }
}
