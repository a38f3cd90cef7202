//! The history, a page of entries at a time.

use axum::Json;
use pi_bridge_policy::{Sources, Wanted};
use pi_bridge_protocol::text::{SafeText, excerpt, visible, visible_code};
use pi_bridge_root::{Outcome, Payload};
use serde::{Deserialize, Serialize};

use super::{Reply, off_thread};
use crate::history::{self, Entry, Only, Search};
use crate::web::devices::Device;
use crate::web::words;

const ENTRIES: u32 = 50;
const WORDS: usize = 20;

/// It comes as a body, to keep what is searched for out of a proxy's log.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Query {
    text: String,
    only: Only,
    /// An earlier reply's `next`.
    next: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "HistoryPage"))]
#[serde(rename_all = "camelCase")]
pub(in crate::web) struct Found {
    /// Newest first.
    entries: Vec<Decided>,
    /// What gets the older ones, if there may be any.
    next: Option<String>,
    is_turned_off: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(in crate::web) struct Decided {
    time: String,
    project: SafeText,
    folder: Option<SafeText>,
    agent: SafeText,
    /// The whole command, or whatever else was asked.
    subject: SafeText,
    verdict: SafeText,
    by: Option<SafeText>,
    /// The rule that the answer made.
    added_rule: Option<SafeText>,
    is_no: bool,
}

pub(super) async fn search(_: Device, Json(Query { text, only, next }): Json<Query>) -> Reply<Found> {
    off_thread(move || {
        let before = next.map(|id| id.parse()).transpose()?;
        let words = text.split_whitespace().take(WORDS).map(Into::into).collect();
        let entries = history::search(&Search { before, words, only, limit: ENTRIES })?;
        let is_kept =
            Sources::try_out(Wanted::of_user(), &mut drop).map_or(true, |book| book.keeps_history());
        Ok(Found {
            next: entries.get(ENTRIES as usize - 1).map(|last| last.id.to_string()),
            entries: entries.iter().map(decided).collect(),
            is_turned_off: history::is_turned_off() || !is_kept,
        })
    })
    .await
}

fn decided(entry: &Entry) -> Decided {
    let outcome = Payload::of(&entry.outcome).read().unwrap_or(Outcome::Failed);
    let (subject, verdict) = match &*entry.content_type {
        "agent.tell" => ("A message to the agent".into(), visible("Sent")),
        "agent.stop" => ("An order to stop".into(), visible("Sent")),
        kind => (history::subject(entry), words::verdict(kind, outcome, entry.decision.as_deref())),
    };
    Decided {
        time: format!("{:.0}", entry.time()),
        project: words::path(entry.project.as_deref().unwrap_or_default()),
        folder: entry.cwd.as_deref().map(words::path),
        agent: excerpt(&entry.agent, 200),
        subject: visible_code(&subject),
        verdict,
        by: words::decider(entry.decided_by.as_deref(), entry.answerer.as_deref(), entry.rule.as_deref()),
        added_rule: entry.answerer.as_ref().and(entry.rule.as_deref()).map(visible),
        is_no: matches!(entry.decision.as_deref(), Some("denied" | "no")),
    }
}
