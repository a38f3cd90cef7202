//! All that the page shows. A page asks for the state, and never for events, so nothing can be missed.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::OnceLock;
use std::time::{Instant, SystemTime};

use pi_bridge_protocol::text::{SafeText, excerpt, visible};
use pi_bridge_root::{DialogRecord, Host, Payload, Request, Update};
use serde::Serialize;

use super::card;
use crate::hosts::feed::News;
use crate::root::notification_line;

const RECENT: usize = 50;

/// A snapshot carries about this much of new cards. The page fetches any others one by one.
const CARD_BYTES: usize = 2 << 20;

struct Waiting {
    host: String,
    request: Request,
    arrived: Instant,
    /// The board's version when its card last changed.
    version: u64,
    card: OnceLock<Payload>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(super) struct Recent {
    time: String,
    text: SafeText,
    /// Who decided. A notification has nobody.
    by: Option<SafeText>,
}

pub(super) struct Board {
    /// It starts from the time, so that no page takes a new process's board for the old one's.
    pub(super) version: u64,
    hosts: BTreeMap<String, Host>,
    waiting: HashMap<String, Waiting>,
    recent: VecDeque<Recent>,
    /// Why a screen last refused keys, and at which version.
    undriven: Option<(SafeText, u64)>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(super) struct Snapshot<'a> {
    version: u64,
    hosts: Vec<SafeText>,
    waiting: Vec<Entry<'a>>,
    #[cfg_attr(test, ts(as = "Vec<Recent>"))]
    recent: &'a VecDeque<Recent>,
    undriven: Option<&'a SafeText>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(super) struct Entry<'a> {
    id: &'a str,
    version: u64,
    waited_ms: u128,
    left_ms: Option<u128>,
    #[cfg_attr(test, ts(as = "Option<card::Card>"))]
    card: Option<&'a Payload>,
}

impl Default for Board {
    fn default() -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let version = now.as_micros().try_into().unwrap_or_default();
        Self {
            version,
            hosts: BTreeMap::new(),
            waiting: HashMap::new(),
            recent: VecDeque::new(),
            undriven: None,
        }
    }
}

impl Board {
    pub(super) fn apply(&mut self, news: News) {
        self.version += 1;
        match news {
            News::Found(host) => _ = self.hosts.insert(host.id().to_owned(), host),
            News::Gone(host) => {
                self.hosts.remove(&host);
                self.waiting.retain(|_, each| each.host != host);
            }
            News::Update(host, Update::Arrived(request) | Update::Redrawn(request)) => {
                let id = format!("{host}-{}", request.id());
                let arrived =
                    self.waiting.get(&id).map_or_else(|| self.arrival(&host, &request), |it| it.arrived);
                self.waiting.insert(
                    id,
                    Waiting { host, request, arrived, version: self.version, card: OnceLock::new() },
                );
            }
            News::Update(host, Update::Left { id, .. }) => _ = self.waiting.remove(&format!("{host}-{id}")),
            // The root above reports that one itself.
            News::Update(_, Update::Decided(record)) if record.decided_by.as_deref() == Some("parent") => {}
            News::Update(_, Update::Decided(record)) => self.note_decision(*record),
            News::Update(_, Update::Event(event)) => {
                if let Some(line) = notification_line(&event) {
                    self.note(line.trim_start_matches("• "), None);
                }
            }
            News::Update(_, Update::Undriven(reason)) => {
                self.undriven = Some((visible(&reason), self.version))
            }
            News::Update(..) => {}
        }
    }

    /// Never before its host's earlier requests, though each wait is rounded to a millisecond.
    fn arrival(&self, host: &str, request: &Request) -> Instant {
        let earlier = self.waiting.values().filter(|each| each.host == host).map(|each| each.arrived);
        earlier.chain(Instant::now().checked_sub(request.waited())).max().unwrap_or_else(Instant::now)
    }

    fn note_decision(&mut self, record: DialogRecord) {
        let verdict = record.decision.unwrap_or_else(|| record.outcome.to_string());
        let by = record.answerer.or(record.rule.map(|name| format!("the rule {name}"))).or(record.decided_by);
        let text = format!("{}: {} → {}", record.agent, excerpt(&record.title, 120), excerpt(&verdict, 120));
        self.note(&text, Some(by.as_deref().unwrap_or("nobody")));
    }

    fn note(&mut self, text: &str, by: Option<&str>) {
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        self.recent.push_front(Recent { time, text: excerpt(text, 600), by: by.map(visible) });
        self.recent.truncate(RECENT);
    }

    pub(super) fn find(&self, id: &str) -> Option<(Host, Request)> {
        let waiting = self.waiting.get(id)?;
        Some((self.hosts.get(&waiting.host)?.clone(), waiting.request.clone()))
    }

    pub(super) fn card(&self, id: &str) -> Option<&Payload> {
        self.waiting.get(id).map(|waiting| waiting.card.get_or_init(|| card::of(&waiting.request)))
    }

    /// Everything, oldest first, but for the cards that a page at version `seen` has.
    pub(super) fn snapshot(&self, seen: u64) -> Snapshot<'_> {
        let mut waiting: Vec<_> = self.waiting.iter().collect();
        waiting.sort_by_key(|(_, each)| (each.arrived, each.request.id()));
        let mut bytes = 0;
        let entry = |(id, Waiting { request, version, .. }): (_, &Waiting)| {
            let card = (*version > seen && bytes < CARD_BYTES).then(|| self.card(id)).flatten();
            bytes += card.map_or(0, |card| card.as_str().len());
            let (waited_ms, left_ms) =
                (request.waited().as_millis(), request.time_left().map(|it| it.as_millis()));
            Entry { id, version: *version, waited_ms, left_ms, card }
        };
        Snapshot {
            version: self.version,
            hosts: self.hosts.values().map(|host| visible(&crate::hosts::describe(host))).collect(),
            waiting: waiting.into_iter().map(|(id, each)| (id.as_str(), each)).map(entry).collect(),
            recent: &self.recent,
            undriven: self
                .undriven
                .as_ref()
                .filter(|(_, version)| seen > 0 && *version > seen)
                .map(|(why, _)| why),
        }
    }
}
