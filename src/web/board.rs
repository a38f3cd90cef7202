//! What waits, and how requests have ended. A page asks for what has changed since the version that it has, and gets
//! everything when that can't be told. So nothing can be missed.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use pi_bridge_agents::roster;
use pi_bridge_protocol::screen::Drawing;
use pi_bridge_protocol::text::{SafeText, excerpt, visible};
use pi_bridge_root::dialog::Dialog;
use pi_bridge_root::{DialogRecord, Host, Payload, Request, Update};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::{card, words};
use crate::agents::Row;
use crate::hosts::feed::News;
use crate::root::notification_line;

/// How many of each the board remembers.
const ENDINGS: usize = 1000;
const NOTES: usize = 20;

struct Waiting {
    host: String,
    request: Request,
    project: SafeText,
    likeness: String,
    arrived: Instant,
    /// The board's version when it arrived, or was last redrawn.
    version: u64,
}

/// One row of the page's list.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(super) struct Entry<'a> {
    id: &'a str,
    /// Requests that share it are identical, and can be answered together.
    likeness: &'a str,
    project: &'a SafeText,
    agent: SafeText,
    title: SafeText,
    waited_ms: u128,
    left_ms: Option<u128>,
    screen: Option<Arc<Drawing>>,
}

/// How a request that waited has ended.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(super) struct Ending {
    id: String,
    title: SafeText,
    verdict: SafeText,
    /// Who decided, if anybody did.
    by: Option<SafeText>,
    /// The id of the device that answered.
    device: Option<String>,
    /// The rules that decided, or that the answer made.
    rule: Option<SafeText>,
    is_yes: bool,
    #[serde(skip)]
    version: u64,
}

/// Something that needs no answer.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(super) struct Note {
    version: u64,
    time: String,
    text: SafeText,
    /// Whether it says that an agent has finished. Otherwise it is an agent's notification.
    is_finish: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(super) struct Changes<'a> {
    version: u64,
    /// Whether `waiting` has all that waits, and not only what is new or redrawn.
    is_whole: bool,
    /// Oldest first.
    waiting: Vec<Entry<'a>>,
    endings: Vec<&'a Ending>,
    notes: Vec<&'a Note>,
    hosts: Vec<SafeText>,
    /// Why a screen has refused keys.
    undriven: Option<&'a SafeText>,
}

pub(super) struct Board {
    /// It starts from the time, so that no page takes a new process's board for the old one's.
    pub(super) version: u64,
    /// What has changed since an earlier version than this is no longer known.
    known_since: u64,
    /// Each with its latest request's arrival.
    hosts: BTreeMap<String, (Host, Option<Instant>)>,
    waiting: HashMap<String, Waiting>,
    endings: VecDeque<Ending>,
    notes: VecDeque<Note>,
    undriven: Option<(SafeText, u64)>,
}

impl Default for Board {
    fn default() -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let version = now.as_micros().try_into().unwrap_or_default();
        Self {
            version,
            known_since: version,
            hosts: BTreeMap::new(),
            waiting: HashMap::new(),
            endings: VecDeque::new(),
            notes: VecDeque::new(),
            undriven: None,
        }
    }
}

impl Board {
    /// `project` is that of a request that arrives. False if no page could tell the difference.
    pub(super) fn apply(&mut self, news: News, project: &str) -> bool {
        if matches!(news, News::Update(_, Update::Decided(_))) {
            return false;
        }
        self.version += 1;
        match news {
            News::Found(host) => _ = self.hosts.insert(host.id().to_owned(), (host, None)),
            News::Gone(host) => {
                self.hosts.remove(&host);
                let own = self.waiting.iter().filter(|(_, each)| each.host == host);
                for id in own.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
                    self.end(id, visible("Its host has gone"), None);
                }
            }
            News::Update(host, Update::Arrived(request)) => self.arrive(host, request, project),
            News::Update(host, Update::Redrawn(request)) => {
                if let Some(waiting) = self.waiting.get_mut(&format!("{host}-{}", request.id())) {
                    (waiting.request, waiting.version) = (request, self.version);
                }
            }
            News::Update(host, Update::Left { id, outcome, record, .. }) => {
                let (kind, decision) =
                    record.as_ref().map_or(("", None), |it| (&it.content_type, it.decision.as_deref()));
                self.end(format!("{host}-{id}"), words::verdict(kind, outcome, decision), record.as_deref());
            }
            News::Update(_, Update::Event(event)) => {
                if let Some(line) = notification_line(&event) {
                    self.note(line.trim_start_matches("• "), false);
                }
            }
            News::Update(_, Update::Undriven(why)) => self.undriven = Some((visible(&why), self.version)),
            News::Update(..) => {}
        }
        true
    }

    fn arrive(&mut self, host: String, request: Request, project: &str) {
        let Some((_, latest)) = self.hosts.get_mut(&host) else { return };
        // Never before its host's earlier requests, though each wait is rounded to a millisecond.
        let arrived = Instant::now().checked_sub(request.waited()).max(*latest).unwrap_or_else(Instant::now);
        *latest = Some(arrived);
        let id = format!("{host}-{}", request.id());
        let likeness = likeness(&request).unwrap_or_else(|| id.clone());
        let (project, version) = (excerpt(&words::path(project), 500), self.version);
        self.waiting.insert(id, Waiting { host, request, project, likeness, arrived, version });
    }

    fn end(&mut self, id: String, verdict: SafeText, record: Option<&DialogRecord>) {
        let Some(Waiting { request, .. }) = self.waiting.remove(&id) else { return };
        let answerer = record.and_then(|it| it.answerer.as_deref());
        let rule = record.and_then(|it| it.rule.as_deref());
        self.endings.push_back(Ending {
            id,
            title: card::title(&request),
            verdict,
            by: words::decider(record.and_then(|it| it.decided_by.as_deref()), answerer, rule),
            device: answerer.and_then(super::devices::named_by).map(|(_, id)| id.into()),
            rule: rule.map(visible),
            is_yes: record.is_some_and(DialogRecord::is_approved),
            version: self.version,
        });
        if self.endings.len() > ENDINGS {
            self.known_since = self.endings.pop_front().map_or(self.version, |oldest| oldest.version);
        }
    }

    pub(super) fn note_finish(&mut self, agent: &Row) {
        self.version += 1;
        let [_, project, name, _, said] = crate::agents::cells(agent);
        let verb = if agent.ending == Some(roster::Ending::Done) { "finished" } else { "failed" };
        self.note(&format!("{name} has {verb} in {project}: {said}"), true);
    }

    fn note(&mut self, text: &str, is_finish: bool) {
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        self.notes.push_front(Note { version: self.version, time, text: excerpt(text, 600), is_finish });
        self.notes.truncate(NOTES);
    }

    pub(super) fn find(&self, id: &str) -> Option<(Host, Request)> {
        let waiting = self.waiting.get(id)?;
        Some((self.hosts.get(&waiting.host)?.0.clone(), waiting.request.clone()))
    }

    pub(super) fn are_identical(&self, one: &str, other: &str) -> bool {
        let likeness = |id| self.waiting.get(id).map(|each| &each.likeness);
        likeness(one).is_some() && likeness(one) == likeness(other)
    }

    pub(super) fn changes(&self, seen: u64) -> Changes<'_> {
        let is_whole = !(self.known_since..=self.version).contains(&seen);
        let is_new = |version| is_whole || version > seen;
        let mut waiting: Vec<_> = self.waiting.iter().filter(|(_, each)| is_new(each.version)).collect();
        waiting.sort_by_key(|(_, each)| (each.arrived, each.request.id()));
        let others = self.hosts.values().filter(|(host, _)| host.pid() != std::process::id());
        Changes {
            version: self.version,
            is_whole,
            waiting: waiting.into_iter().map(|(id, each)| each.entry(id)).collect(),
            endings: self.endings.iter().filter(|it| is_new(it.version)).collect(),
            notes: self.notes.iter().filter(|it| is_new(it.version)).collect(),
            hosts: others
                .map(|(host, _)| visible(&format!("{}, in {}", host.id(), words::path(host.cwd()))))
                .collect(),
            undriven: self.undriven.as_ref().filter(|it| !is_whole && is_new(it.1)).map(|(why, _)| why),
        }
    }
}

impl Waiting {
    fn entry<'a>(&'a self, id: &'a str) -> Entry<'a> {
        Entry {
            id,
            likeness: &self.likeness,
            project: &self.project,
            agent: excerpt(&self.request.asker(), 200),
            title: card::title(&self.request),
            waited_ms: self.request.waited().as_millis(),
            left_ms: self.request.time_left().map(|it| it.as_millis()),
            screen: self.request.drawing(),
        }
    }
}

/// A hash of all that decides what the request means. A call means the same whatever was said before it, but
/// "Proceed?" does not.
fn likeness(request: &Request) -> Option<String> {
    let is_call = matches!(request.dialog(), Some(Dialog::Approval(_)));
    let message = request.last_message().filter(|_| !is_call);
    let meaning =
        (request.content_type(), request.payload(), &request.meta().cwd, message, request.referral());
    request.takes_always().then(|| hex::encode(&Sha256::digest(Payload::of(&meaning).as_str())[..16]))
}
