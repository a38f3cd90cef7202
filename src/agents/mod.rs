//! The user's agents, as the person sees them.

mod listing;
mod table;
mod watch;

use std::collections::{HashMap, HashSet};
use std::io;
use std::ops::Range;

use anyhow::{Context, bail};
use pi_bridge_agents::roster::{self, Ending, Order, Record, State};
use pi_bridge_agents::steering::{self, Receipt, Ways};
use pi_bridge_policy::{Sources, Wanted, project_of};
use pi_bridge_protocol::text::excerpt;
use serde::Serialize;

pub(crate) use self::listing::{Listing, sweep};
pub(crate) use self::table::{cells, table};
pub(crate) use self::watch::Watch;
use crate::history;

/// One agent of `ps --json`.
#[derive(Clone, Serialize)]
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
    pub(crate) can_tell: bool,
    pub(crate) can_stop: bool,
    /// When its last turn began and ended, unless it is in one.
    #[serde(skip)]
    last_turn: Option<Range<u64>>,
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
            last_turn: record.turn_began.filter(|_| record.ending.is_some()).map(|start| start..record.since),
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

/// Returns what came of it, in words. It blocks until that is known. The history names `place`, or else the command.
pub(crate) fn send(agent: &Record, order: &Order, place: Option<&str>) -> anyhow::Result<String> {
    let (name, verb) = (excerpt(&agent.agent, 60), if *order == Order::Stop { "stop" } else { "tell" });
    let receipt = steering::send(agent, order).with_context(|| format!("can't {verb} {name}"))?;
    let mut said = vec![match (order, receipt) {
        (Order::Tell(_), Receipt::Done) => format!("Delivered to {name}."),
        (Order::Tell(_), Receipt::Queued) => format!("Queued for {name}, which has not read it yet."),
        (Order::Stop, Receipt::Done) => format!("Stopped {name}."),
        (Order::Stop, Receipt::Queued) => format!("Asked {name} to stop. It is still in its current tool."),
    }];
    said.extend(
        pi_bridge_agents::named(&agent.kind).and_then(|kind| Some(format!("{}.", kind.caveat(agent)?))),
    );
    let is_kept = Sources::open(Wanted::of_user()).is_ok_and(|mut it| it.load(&mut drop).keeps_history());
    if is_kept && let Err(error) = history::add_order(agent, verb, place.unwrap_or(verb)) {
        said.push(format!("It went unrecorded: {error:#}."));
    }
    Ok(said.join(" "))
}

/// The one agent whose id starts with `start`.
pub(crate) fn find(start: &str) -> anyhow::Result<Record> {
    let mut found = roster::all().context("can't read ~/.pi-bridge/agents")?;
    found.retain(|record| !start.is_empty() && record.id.starts_with(&start.to_lowercase()));
    match (found.pop(), found.is_empty()) {
        (Some(record), true) => Ok(record),
        (Some(_), false) => bail!("several agents have an id that starts with {start}; give more of it"),
        (None, _) => bail!("no agent has the id {start}; `pi-bridge ps` lists them"),
    }
}
