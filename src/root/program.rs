//! The user's own programs: `--handler` and `--notify-command`.

use std::process::Stdio;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use pi_bridge_launch::process::{Tree, resolve, split_words};
use pi_bridge_protocol::limits::FRAME_BYTES;
use pi_bridge_protocol::text::visible_lines;
use pi_bridge_root::{Handler, Meta, Payload, Request};
use serde::Serialize;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use crate::console::Console;

/// After a program exits, how long something that it left behind may keep its output open.
const DRAIN_TIME: Duration = Duration::from_millis(200);

/// How much of a program's stderr is passed on.
const STDERR_BYTES: usize = 64 * 1024;

/// A command as words. No shell is involved, and an agent's text only ever reaches its stdin.
#[derive(Clone, Hash)]
pub(crate) struct Program {
    path: Arc<std::path::Path>,
    arguments: Arc<[String]>,
}

impl FromStr for Program {
    type Err = anyhow::Error;

    fn from_str(command: &str) -> anyhow::Result<Self> {
        let words = split_words(command).context("a quote is not closed")?;
        let [name, arguments @ ..] = &words[..] else { bail!("the command is empty") };
        let path = resolve(name).map_err(|error| anyhow!("can't run {name}: {error}"))?;
        Ok(Self { path: path.into(), arguments: arguments.into() })
    }
}

#[derive(Clone)]
pub(super) struct HandlerSpec {
    pub(super) content_type: String,
    pub(super) program: Program,
}

impl FromStr for HandlerSpec {
    type Err = anyhow::Error;

    fn from_str(spec: &str) -> anyhow::Result<Self> {
        let parts = spec.split_once('=').filter(|(content_type, _)| !content_type.trim().is_empty());
        let (content_type, command) = parts.context("write it as TYPE=COMMAND")?;
        Ok(Self { content_type: content_type.trim().to_owned(), program: command.parse()? })
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct HandlerInput<'a> {
    id: &'a str,
    content_type: &'a str,
    payload: Payload,
    meta: &'a Meta,
}

impl Program {
    pub(super) fn into_handler(self, console: Console) -> Handler {
        Handler::raw(move |request: Request| {
            let (program, console) = (self.clone(), console.clone());
            async move {
                let (id, content_type, meta) = (request.wire_id(), request.content_type(), request.meta());
                let input = HandlerInput { id, content_type, payload: request.payload().compact(), meta };
                let output = program.run(&Payload::of(&input), &console).await?;
                match String::from_utf8_lossy(&output).trim_start_matches('\u{feff}').trim() {
                    text if text.is_empty() || request.is_event() => Ok(Payload::default()),
                    text => text.parse().map_err(|error| format!("its output is not JSON: {error}").into()),
                }
            }
        })
    }

    /// Runs with a line of JSON on stdin, and returns stdout. Dropping the future kills the program.
    pub(super) async fn run(&self, input: &Payload, console: &Console) -> anyhow::Result<Vec<u8>> {
        let name = self.path.display();
        let mut command = Command::new(&*self.path);
        command.args(&*self.arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut tree = Tree::spawn(command).map_err(|error| anyhow!("can't run {name}: {error}"))?;
        let (Some(mut stdin), Some(stdout), Some(stderr)) = tree.take_pipes() else {
            bail!("{name} has no pipes")
        };

        let (mut output, mut complaints) = (Vec::new(), Vec::new());
        let status = {
            // A program need not read its input.
            let feed = async move { _ = stdin.write_all(format!("{input}\n").as_bytes()).await };
            let pipes = async {
                tokio::join!(
                    feed,
                    keep(stdout, &mut output, FRAME_BYTES + 1),
                    keep(stderr, &mut complaints, STDERR_BYTES)
                )
            };
            let mut pipes = std::pin::pin!(pipes);
            tokio::select! {
                _ = &mut pipes => tree.wait().await?,
                status = tree.wait() => {
                    _ = tokio::time::timeout(DRAIN_TIME, pipes).await;
                    status?
                }
            }
        };
        tree.release();
        if !complaints.trim_ascii().is_empty() {
            console.log(visible_lines(String::from_utf8_lossy(&complaints).trim_end()));
        }
        ensure!(status.success(), "{name} ended with {status}");
        ensure!(output.len() <= FRAME_BYTES, "its output is past the frame limit of {FRAME_BYTES} bytes");
        Ok(output)
    }
}

/// Keeps the first `limit` bytes of a pipe, and reads on so that its writer never blocks.
async fn keep(mut pipe: impl AsyncRead + Unpin, kept: &mut Vec<u8>, limit: usize) {
    _ = (&mut pipe).take(limit as u64).read_to_end(kept).await;
    _ = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
}
