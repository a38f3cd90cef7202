//! Tells the person of notifications, and that a request waits.

use std::time::Duration;

use pi_bridge_protocol::dialog::{Dialog, Level, Notify};
use pi_bridge_protocol::text::{SafeText, excerpt, visible_lines};
use pi_bridge_root::{AgentPath, Answerer, Payload, Request, Update};
use serde::Serialize;
use serde_json::json;
use tokio::task::JoinSet;

use super::Program;
use crate::console::Console;

pub(crate) const PROGRAMS_AT_ONCE: usize = 16;
const PROGRAM_TIME: Duration = Duration::from_mins(1);

/// How long the last notify commands may delay the exit.
const LAST_PROGRAMS_TIME: Duration = Duration::from_millis(200);

/// A waiting request, as `pending --json` lists it and `--notify-command` gets it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Pending<'a> {
    /// Null if the host could not leave a record, so that `answer` can't find it.
    pub(crate) id: Option<String>,
    agent_path: &'a AgentPath,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<&'a str>,
    content_type: &'a str,
    payload: Payload,
    last_message: Option<&'a str>,
    cwd: Option<&'a str>,
    waiting_ms: u128,
}

impl<'a> Pending<'a> {
    pub(crate) fn new(host_id: Option<&str>, request: &'a Request) -> Self {
        Self {
            id: host_id.map(|host| format!("{host}-{}", request.id())),
            agent_path: request.agent_path(),
            label: request.label(),
            content_type: request.content_type(),
            payload: request.drawing().map_or_else(
                || request.payload().compact(),
                |drawing| json!({ "lines": drawing.text().lines().collect::<Vec<_>>() }).into(),
            ),
            last_message: request.last_message(),
            cwd: request.meta().cwd.as_deref(),
            waiting_ms: request.waited().as_millis(),
        }
    }

    /// For a `--notify-command`, which often sends it far away. A diff has lines of the file around its change.
    pub(crate) fn without_diff(host_id: Option<&str>, request: &'a Request) -> Self {
        let mut pending = Self::new(host_id, request);
        if let Some(Dialog::Approval(approval)) = request.dialog() {
            let mut approval = approval.clone();
            approval.diff = None;
            pending.payload = Payload::of(&approval).compact();
        }
        pending
    }
}

/// A notification as safe text. Its further lines are indented, so that none passes for ours.
pub(crate) fn notification_line(event: &Request) -> Option<SafeText> {
    let Notify { message, level, .. } =
        event.payload().read().ok().filter(|_| event.content_type() == Notify::CONTENT_TYPE)?;
    let level = match level {
        Level::Warning => "warning: ",
        Level::Error => "error: ",
        _ => "",
    };
    let message = visible_lines(message.trim_end()).replace('\n', "\n  ");
    Some(visible_lines(&format!("• {}: {level}{message}", event.asker())))
}

pub(super) async fn notifications(mut events: Answerer, console: Console) {
    while let Some(update) = events.next().await {
        if let Update::Event(event) = update
            && let Some(line) = notification_line(&event)
        {
            console.log(line);
        }
    }
}

/// A line and a bell for each request that starts to wait in an inbox.
pub(super) async fn in_words(mut waits: Answerer, host_id: Option<String>, console: Console) {
    while let Some(update) = waits.next().await {
        let (Update::Arrived(request), Some(host)) = (update, &host_id) else { continue };
        let agent = request.asker();
        let title = excerpt(&request.title().unwrap_or_else(|| request.content_type().to_owned()), 80);
        console.alert(format_args!(
            "? {host}-{} {agent}: {title} (answer with `pi-bridge attach`)",
            request.id()
        ));
    }
}

/// Runs a `--notify-command` once.
pub(crate) async fn notify(program: &Program, input: &Payload, console: &Console) {
    match tokio::time::timeout(PROGRAM_TIME, program.run(input, console)).await {
        Ok(Ok(_)) => {}
        Ok(Err(error)) => console.warn(format_args!("--notify-command failed: {error}")),
        Err(_) => console.warn(format_args!("--notify-command was killed after {PROGRAM_TIME:?}")),
    }
}

pub(super) async fn by_program(
    mut waits: Answerer,
    program: Program,
    host_id: Option<String>,
    console: Console,
) {
    let mut running = JoinSet::new();
    while let Some(update) = waits.next().await {
        let Update::Arrived(request) = update else { continue };
        while running.try_join_next().is_some() {}
        let input = Payload::of(&Pending::without_diff(host_id.as_deref(), &request));
        let (program, console) = (program.clone(), console.clone());
        running.spawn(async move { notify(&program, &input, &console).await });
        if running.len() >= PROGRAMS_AT_ONCE {
            tokio::select! {
                _ = running.join_next() => {}
                () = waits.closed() => break,
            }
        }
    }
    _ = tokio::time::timeout(LAST_PROGRAMS_TIME, running.join_all()).await;
}
