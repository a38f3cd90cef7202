//! An MCP server whose tools ask the person.

mod permit;
mod tools;

use std::sync::Arc;
use std::time::Duration;

use pi_bridge_protocol::Meta;
use pi_bridge_protocol::json::mend_surrogates;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::sync::watch;

use self::tools::Call;
use crate::hosts::Asker;

/// Well inside the minute after which many clients give up on a silent call.
const PROGRESS_TIME: Duration = Duration::from_secs(5);

struct Server {
    asker: Arc<Asker>,
    /// Its sender is dropped when stdin ends.
    stdin: watch::Receiver<()>,
}

/// Serves until stdin ends. `host` is the one to ask, if several run.
pub(crate) async fn serve(host: Option<String>) -> anyhow::Result<()> {
    // At the end of its input `rmcp` lets calls run on for seconds, but their dialogs must close.
    let (is_open, stdin) = watch::channel(());
    let (mut feed, input) = tokio::io::duplex(64 * 1024);
    tokio::spawn(async move {
        let mut lines = BufReader::new(tokio::io::stdin()).split(b'\n');
        while let Ok(Some(line)) = lines.next_segment().await {
            // `rmcp` would drop a call that has half an emoji, and leave its caller waiting.
            let line = mend_surrogates(&String::from_utf8_lossy(&line)).into_owned() + "\n";
            if feed.write_all(line.as_bytes()).await.is_err() {
                break;
            }
        }
        drop(is_open);
    });
    let asker = Arc::new(Asker::new(host));
    Server { asker: Arc::clone(&asker), stdin }.serve((input, tokio::io::stdout())).await?.waiting().await?;
    asker.finish();
    Ok(())
}

impl Server {
    fn meta(&self, context: &RequestContext<RoleServer>) -> Meta {
        let (mut meta, path) = (Meta::default(), self.asker.agent_path());
        meta.set_agent_path(if path.is_empty() { path.child(client_name(context)) } else { path });
        meta.cwd = std::env::current_dir().ok().map(|folder| folder.to_string_lossy().into_owned());
        meta.pid = Some(std::process::id());
        meta
    }

    /// Makes a call for as long as its caller wants it.
    async fn attend(
        &self,
        call: impl Future<Output = CallToolResult>,
        has_dialog: bool,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut stdin = self.stdin.clone();
        let withdrawn = || Err(ErrorData::internal_error("the question was withdrawn", None));
        tokio::select! {
            result = call => Ok(result.into()),
            () = context.ct.cancelled() => withdrawn(),
            _ = stdin.changed(), if has_dialog => withdrawn(),
            () = report_progress(context), if has_dialog => withdrawn(),
        }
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
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let permit = (client_name(&context) == permit::CLIENT).then(permit::tool);
        Ok(ListToolsResult::with_all_items(tools::list().into_iter().chain(permit).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = request.arguments.unwrap_or_default();
        if request.name == permit::NAME {
            return self.attend(permit::call(arguments, &self.asker), true, &context).await;
        }
        let call = match Call::parse(&request.name, arguments) {
            Some(Ok(call)) => call,
            Some(Err(error)) => return Ok(tools::misused(&error).into()),
            None => {
                return Err(ErrorData::invalid_params(format!("there is no tool {:?}", request.name), None));
            }
        };
        let has_dialog = call.has_dialog();
        self.attend(call.make(&self.asker, self.meta(&context)), has_dialog, &context).await
    }
}

fn client_name(context: &RequestContext<RoleServer>) -> String {
    context.client_info().map_or_else(|| "mcp".into(), |client| client.name)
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
