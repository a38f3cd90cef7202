use std::cmp::Reverse;
use std::time::Duration;

use futures_util::future::join_all;
use pi_bridge_protocol::text::{excerpt, visible, visible_json, visible_lines};
use pi_bridge_root::{ConnectError, Payload, RemoteError, Request};

use crate::hosts;
use crate::{console, exit, root};

/// List the requests that wait on all your hosts, oldest first
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pi-bridge pending
  pi-bridge pending --json | jq -r '.[].id'")]
pub(super) struct Pending {
    /// Print an array of {id, agentPath, label, contentType, payload, lastMessage, cwd, waitingMs}
    #[arg(long)]
    json: bool,
}

impl Pending {
    pub(super) async fn run(self) -> exit::Result {
        let hosts = hosts::to_answer()?;
        let mut waiting = Vec::new();
        for (host, listed) in
            hosts.iter().zip(join_all(hosts.iter().map(pi_bridge_root::Host::pending)).await)
        {
            match listed {
                Ok(requests) => waiting.extend(requests.into_iter().map(|request| (host.id(), request))),
                // It has just exited.
                Err(RemoteError::Connect(ConnectError::Unreachable { .. })) => {}
                Err(error) => console::complain(format_args!("host {} is left out: {error}", host.id())),
            }
        }
        waiting.sort_by_cached_key(|(_, request)| Reverse(request.waited().as_secs()));
        let entries = waiting.iter().map(|(host, request)| root::Pending::new(Some(host), request));
        if self.json {
            console::print(visible_json(Payload::of(&entries.collect::<Vec<_>>()).as_str()))?;
        } else if waiting.is_empty() {
            console::complain("nothing is waiting");
        } else {
            for (entry, (_, request)) in entries.zip(&waiting) {
                console::print(describe(&entry.id.unwrap_or_default(), request))?;
            }
        }
        Ok(0)
    }
}

/// The whole question, since an answer may be given on the strength of this alone.
fn describe(id: &str, request: &Request) -> String {
    let mut lines: Vec<_> = request.meta().cwd.iter().map(|cwd| format!("in {}", visible(cwd))).collect();
    // Marked, so that the agent's prose can't pass for the question.
    let quoted = |text: &str, mark: &str| {
        format!("{mark}{}", visible_lines(text.trim_end()).replace('\n', &format!("\n{mark}")))
    };
    lines.extend(request.last_message().map(|message| quoted(message, "│ ")));
    for part in request.view().parts {
        lines.push(
            part.header.filter(|it| !it.is_empty()).map(|it| format!("[{it}] ")).unwrap_or_default()
                + &part.title,
        );
        lines.extend(part.blocks.iter().map(|block| block.text().to_string()));
        let (lasting, plain): (Vec<_>, Vec<_>) = part.choices.iter().partition(|choice| choice.is_lasting);
        let labels: Vec<_> = plain.iter().map(|choice| &*choice.label).collect();
        let several = if part.is_multiple { " (any of them)" } else { "" };
        lines.extend((!labels.is_empty()).then(|| format!("[{}]{several}", labels.join(" | "))));
        lines.extend(
            part.choices.iter().filter_map(|it| Some(format!("{}: {}", it.label, it.description.as_ref()?))),
        );
        lines.extend(lasting.iter().map(|choice| choice.label.to_string()));
        if let Some(field) = part.field {
            lines.extend((!field.placeholder.is_empty()).then(|| format!("({})", field.placeholder)));
            lines.extend((!field.prefill.is_empty()).then(|| quoted(&field.prefill, "> ")));
        }
    }
    format!(
        "{id}  {}  {}  {}\n    {}",
        request.asker(),
        excerpt(request.content_type(), 60),
        humantime::format_duration(Duration::from_secs(request.waited().as_secs())),
        lines.join("\n").replace('\n', "\n    "),
    )
}
