//! A batch's progress: a line per ended task, and on a terminal a live view below them.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::time::{Duration, Instant};

use pi_bridge_launch::{Event, Progress, Status, TaskResult};
use pi_bridge_protocol::text::{SafeText, excerpt};

use crate::console::Console;
use crate::launch::{figures, warnings};
use crate::platform;

pub(crate) struct BatchProgress {
    console: Console,
    is_quiet: bool,
    /// What Pis have said on stderr, since each would say the same of a bad option.
    warned: HashSet<String>,
    is_live: bool,
    /// Whether there is a limit on cost, which a model with no price escapes.
    pub(crate) needs_prices: bool,
    total: usize,
    skipped: usize,
    done: usize,
    failed: usize,
    interrupted: usize,
    cost: f64,
    started: Instant,
    running: BTreeMap<usize, Row>,
}

struct Row {
    agent: SafeText,
    tool: Option<SafeText>,
    is_waiting: bool,
    cost: f64,
}

#[derive(serde::Deserialize)]
struct Unpriced {
    /// The model's name.
    message: String,
}

impl BatchProgress {
    pub(crate) fn new(console: Console, total: usize, skipped: usize, quiet: bool) -> Self {
        Self {
            console,
            is_quiet: quiet,
            warned: HashSet::new(),
            is_live: !quiet && platform::is_our_terminal(&io::stderr()),
            needs_prices: false,
            total,
            skipped,
            done: 0,
            failed: 0,
            interrupted: 0,
            cost: 0.0,
            started: Instant::now(),
            running: BTreeMap::new(),
        }
    }

    pub(crate) fn is_live(&self) -> bool {
        self.is_live
    }

    pub(crate) fn note(&mut self, progress: &Progress) {
        match *progress {
            Progress::Started(index, ref agent) => {
                self.running.insert(
                    index,
                    Row { agent: excerpt(agent, 60), tool: None, is_waiting: false, cost: 0.0 },
                );
            }
            Progress::Event(_, Event::Other { ref kind, ref raw, .. }) if kind == "pi_bridge_unpriced" => {
                let model = raw.read().map_or_else(|_| "the model".into(), |Unpriced { message }| message);
                if self.needs_prices && self.warned.insert(model.clone()) {
                    let model = excerpt(&model, 100);
                    self.console.warn(format_args!(
                        "{model} has no price, so --max-cost can't stop it; give it a \"cost\" in Pi's models.json"
                    ));
                }
            }
            Progress::Event(index, ref event) => match (event, self.running.get_mut(&index)) {
                (Event::Message(message), Some(row)) => row.cost += message.usage.cost,
                (Event::ToolStart { name, .. }, Some(row)) => row.tool = Some(excerpt(name, 40)),
                (Event::ToolEnd { .. }, Some(row)) => row.tool = None,
                (Event::Waiting(is_waiting), Some(row)) => row.is_waiting = *is_waiting,
                _ => {}
            },
            Progress::Finished(index, ref result) => self.finish(index, result),
            _ => {}
        }
    }

    fn finish(&mut self, index: usize, result: &TaskResult) {
        let TaskResult { prompt, summary, .. } = result;
        *match summary.status {
            Status::Success => &mut self.done,
            Status::Interrupted => &mut self.interrupted,
            _ => &mut self.failed,
        } += 1;
        self.cost += summary.usage.cost;
        let (Some(row), console) = (self.running.remove(&index), &self.console) else { return };
        if let Some(said) =
            warnings(summary).map(|said| excerpt(said, 1000)).filter(|it| self.warned.insert(it.to_string()))
        {
            console.warn(format_args!("{} said: {said}", row.agent));
        }
        for folder in &result.set_aside {
            console
                .warn(format_args!("{}: an earlier folder, which may hold work, is now {folder}", row.agent));
        }
        if self.is_quiet {
            return;
        }
        let detail = match &summary.error_message {
            Some(error) if summary.status != Status::Interrupted => excerpt(error, 400).into(),
            _ => figures(summary),
        };
        let (ended, total) = (self.done + self.failed + self.interrupted, self.total);
        let doubt = result.doubt().filter(|_| summary.status == Status::Success);
        let doubt = doubt.map(|(_, why)| format!(", but {}", excerpt(&why, 400))).unwrap_or_default();
        console.log(format_args!(
            "[{ended}/{total}] {} {}: {} ({detail}){doubt}",
            row.agent,
            summary.status.verdict(),
            excerpt(prompt, 50)
        ));
    }

    pub(crate) fn draw(&self) {
        let waiting = self.running.values().filter(|row| row.is_waiting).count();
        let mut head = format!(
            "{}/{} done · {} failed · {} running",
            self.done,
            self.total,
            self.failed,
            self.running.len() - waiting
        );
        head.extend((waiting > 0).then(|| format!(" · {waiting} waiting for you")));
        head.extend([format!(
            " · ${:.2}",
            self.cost + self.running.values().map(|row| row.cost).sum::<f64>()
        )]);
        head.extend(self.time_left().map(|left| format!(" · {} left", humantime::format_duration(left))));
        let rows = self.running.values().map(|row| {
            let doing =
                if row.is_waiting { "waiting for you" } else { row.tool.as_deref().unwrap_or("thinking") };
            format!("▸ {}: {doing}", row.agent)
        });
        self.console.set_status([head].into_iter().chain(rows).collect());
    }

    /// At the pace so far.
    fn time_left(&self) -> Option<Duration> {
        let ended = self.done + self.failed;
        let millis =
            (self.started.elapsed().as_millis() * (self.total - ended) as u128).checked_div(ended as u128)?;
        Some(Duration::from_secs(u64::try_from(millis.div_ceil(1000)).ok()?))
    }

    /// Takes the live view down, and returns the totals in words.
    pub(crate) fn close(self) -> String {
        if !self.is_quiet {
            self.console.set_status(Vec::new());
        }
        let mut totals = format!("{} done, {} failed", self.done, self.failed);
        let others = [(self.total - self.done - self.failed, "not finished"), (self.skipped, "done before")];
        totals.extend(
            others.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}")),
        );
        totals.extend((self.cost > 0.0).then(|| format!(", ${:.2}", self.cost)));
        totals
    }
}
