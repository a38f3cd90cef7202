//! The user's agents, as the person sees them.

mod listing;

use std::collections::{HashMap, HashSet};
use std::io;

use anyhow::{Context, bail};
use pi_bridge_agents::roster::{self, Ending, Record, State};
use pi_bridge_agents::steering::Ways;
use pi_bridge_policy::project_of;
use serde::Serialize;

pub(crate) use self::listing::{Listing, sweep};

/// One agent of `ps --json`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Row {
    pub(crate) id: String,
    pub(crate) agent: String,
    pub(crate) label: Option<String>,
    pub(crate) project: String,
    parent: Option<String>,
    pub(crate) state: State,
    pub(crate) ending: Option<Ending>,
    pub(crate) activity: Option<String>,
    pub(crate) last_message: Option<String>,
    pub(crate) since_ms: u64,
    can_tell: bool,
    can_stop: bool,
    /// How many agents are above it.
    #[serde(skip)]
    pub(crate) depth: usize,
}

/// Every agent, each followed by those that it has started. It blocks on the disk.
pub(crate) fn tree() -> io::Result<Vec<Row>> {
    let (records, now) = (roster::all()?, roster::now());
    let ids: HashSet<_> = records.iter().map(|record| record.id.clone()).collect();
    let mut children: HashMap<_, Vec<_>> = HashMap::new();
    for record in records.into_iter().rev() {
        children.entry(record.parent.clone().filter(|id| ids.contains(id))).or_default().push(record);
    }
    let (mut rows, mut projects) = (Vec::new(), HashMap::new());
    let mut stack: Vec<_> = children.remove(&None).into_iter().flatten().map(|record| (record, 0)).collect();
    while let Some((record, depth)) = stack.pop() {
        let below = children.remove(&Some(record.id.clone())).into_iter().flatten();
        stack.extend(below.map(|child| (child, depth + 1)));
        let project = projects.entry(record.cwd.clone()).or_insert_with_key(|cwd| {
            project_of(cwd).map_or_else(|| cwd.clone(), |project| project.display().to_string())
        });
        let ways = Ways::of(&record);
        rows.push(Row {
            id: record.id,
            agent: record.agent,
            label: record.label,
            project: project.clone(),
            parent: record.parent.filter(|_| depth > 0),
            state: record.state,
            ending: record.ending,
            activity: record.activity,
            last_message: record.last_message,
            since_ms: now.saturating_sub(record.since),
            can_tell: ways.tell.is_ok(),
            can_stop: ways.stop.is_ok(),
            depth,
        });
    }
    Ok(rows)
}

/// The one agent whose id starts with `start`.
pub(crate) fn find(start: &str) -> anyhow::Result<Record> {
    let mut found = roster::all().context("can't read ~/.pi-bridge/agents")?;
    found.retain(|record| record.id.starts_with(&start.to_lowercase()));
    match (found.pop(), found.is_empty()) {
        (Some(record), true) => Ok(record),
        (Some(_), false) => bail!("several agents have an id that starts with {start}; give more of it"),
        (None, _) => bail!("no agent has the id {start}; `pi-bridge ps` lists them"),
    }
}
