//! What batches did, approved and spent, and what to look at first.

mod log;
mod page;

use std::collections::HashMap;

use serde::Serialize;

pub use self::log::read_log;
use crate::{DialogRecord, Diffstat, Outcome, Status, TaskResult, Usage};

use pi_bridge_protocol::text::{count, excerpt};

/// The report. It serializes as `report --json` prints it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Morning<'a> {
    totals: Totals,
    look_at_first: Vec<Concern<'a>>,
    tasks: Vec<TaskLine<'a>>,
    decisions: Vec<RuledDialog>,
}

/// `done` and `failed` count tasks by their last runs. The time and the usage are of every run.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Totals {
    tasks: usize,
    done: usize,
    failed: usize,
    interrupted: usize,
    /// Tasks that their batch stopped before, or was killed in.
    unfinished: usize,
    runs: usize,
    duration_ms: u64,
    usage: Usage,
    approved: usize,
    denied: usize,
    unanswered: usize,
}

#[derive(Serialize)]
struct Concern<'a> {
    /// The task's; none for the batch as a whole.
    id: Option<&'a str>,
    name: Option<&'a str>,
    why: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct TaskLine<'a> {
    id: &'a str,
    name: &'a str,
    prompt: &'a str,
    outcome: &'static str,
    exit_code: Status,
    error_message: Option<&'a str>,
    agent: Option<&'a str>,
    model: Option<&'a str>,
    started_at: Option<&'a str>,
    runs: usize,
    duration_ms: u64,
    cost: f64,
    verified: Option<bool>,
    branch: Option<&'a str>,
    diffstat: Option<Diffstat>,
    worktree: Option<&'a str>,
    session: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Ruling {
    Unanswered,
    Denied,
    Approved,
    /// An answer that is neither a yes nor a no, as far as its record shows.
    Answered,
    Withdrawn,
}

#[derive(Serialize)]
struct RuledDialog {
    ruling: Ruling,
    #[serde(flatten)]
    record: DialogRecord,
}

impl From<DialogRecord> for RuledDialog {
    fn from(record: DialogRecord) -> Self {
        let ruling = match record.outcome {
            _ if record.denied => Ruling::Denied,
            Outcome::Dismissed => Ruling::Denied,
            Outcome::Answered if record.is_approved() => Ruling::Approved,
            Outcome::Answered => Ruling::Answered,
            Outcome::Cancelled => Ruling::Withdrawn,
            _ => Ruling::Unanswered,
        };
        Self { ruling, record }
    }
}

impl<'a> Morning<'a> {
    /// From the results of one batch or of its shards, the decisions that were `logged`, and any
    /// [conflicts](crate::review::conflicts).
    pub fn gather(
        files: &'a [Vec<TaskResult>],
        logged: Vec<DialogRecord>,
        conflicts: &HashMap<String, String>,
    ) -> Self {
        let (tasks, runs) = (runs_by_task(files), files.iter().flatten());
        let decisions = decisions(runs.clone().flat_map(|run| &run.summary.dialogs), logged);
        let ruled = |ruling| decisions.iter().filter(|decision| decision.ruling == ruling).count();
        let lasts = || tasks.iter().filter_map(|runs| runs.last().copied());
        let ended = |status| lasts().filter(|last| last.summary.status == status).count();
        let mut totals = Totals {
            tasks: tasks.len(),
            done: ended(Status::Success),
            failed: tasks.len() - ended(Status::Success) - ended(Status::Interrupted),
            interrupted: ended(Status::Interrupted),
            unfinished: files
                .iter()
                .filter_map(|file| file.last())
                .map(|last| last.remaining)
                .fold(0, usize::saturating_add),
            approved: ruled(Ruling::Approved),
            denied: ruled(Ruling::Denied),
            unanswered: ruled(Ruling::Unanswered),
            ..Totals::default()
        };
        for run in runs {
            totals.runs += 1;
            totals.duration_ms = totals.duration_ms.saturating_add(run.summary.duration_ms);
            totals.usage += run.summary.usage;
        }
        let empty = files.iter().filter(|file| file.is_empty()).count();
        let of_batch = [
            (totals.unfinished > 0).then(|| {
                format!(
                    "the batch hasn't finished: {} still to run, with --resume",
                    count(totals.unfinished as u64, "task")
                )
            }),
            (empty > 0).then(|| format!("no task has ended in {}", count(empty as u64, "results file"))),
        ];
        let of_batch = of_batch.into_iter().flatten().map(|why| (0, Concern { id: None, name: None, why }));
        let mut concerns: Vec<_> =
            of_batch.chain(lasts().flat_map(|last| concerns(last, conflicts.get(&last.id)))).collect();
        concerns.sort_by_key(|&(rank, _)| rank);
        Self {
            totals,
            look_at_first: concerns.into_iter().map(|(_, concern)| concern).collect(),
            tasks: tasks.iter().filter_map(|runs| task_line(runs)).collect(),
            decisions,
        }
    }

    /// As text for a person. It is not yet safe for a terminal.
    pub fn page(&self) -> String {
        page::write(self)
    }
}

/// By the order of the lines, since clocks jump and differ. In one file an id is one task, whose prompt may have been edited. Two files share a task only if they share its prompt too.
fn runs_by_task(files: &[Vec<TaskResult>]) -> Vec<Vec<&TaskResult>> {
    let (mut tasks, mut places) = (Vec::new(), HashMap::new());
    for file in files {
        let prompts: HashMap<_, _> = file.iter().map(|run| (&run.id, &run.prompt)).collect();
        for run in file {
            let at = *places.entry((&run.id, prompts[&run.id])).or_insert(tasks.len());
            tasks.resize_with(tasks.len().max(at + 1), Vec::new);
            tasks[at].push(run);
        }
    }
    tasks
}

/// The log's, and then whichever of the results' it lacks. A root above puts its own names in front of an agent's.
fn decisions<'a>(
    recorded: impl Iterator<Item = &'a DialogRecord>,
    logged: Vec<DialogRecord>,
) -> Vec<RuledDialog> {
    let mut places: HashMap<_, Vec<_>> = HashMap::new();
    for (at, record) in logged.iter().enumerate().rev() {
        let below = record.agent.match_indices('/').map(|(slash, _)| &record.agent[slash + 1..]);
        for agent in below.chain([&*record.agent]) {
            places.entry((&*record.title, record.outcome, agent)).or_default().push(at);
        }
    }
    let mut is_matched = vec![false; logged.len()];
    let mut is_logged = |own: &'a DialogRecord| {
        let same = places.get_mut(&(&*own.title, own.outcome, &*own.agent));
        same.is_some_and(|same| {
            std::iter::from_fn(|| same.pop()).any(|at| !std::mem::replace(&mut is_matched[at], true))
        })
    };
    let others: Vec<_> = recorded.filter(|own| !is_logged(own)).cloned().collect();
    logged.into_iter().chain(others).map(RuledDialog::from).collect()
}

/// What about a task wants a look. The lower its rank, the sooner.
fn concerns<'a>(
    last: &'a TaskResult,
    conflict: Option<&String>,
) -> impl Iterator<Item = (u8, Concern<'a>)> + use<'a> {
    let ending = match last.summary.status {
        Status::Success => last.doubt().map(|(rank, why)| (rank, format!("done, but {why}"))),
        Status::Interrupted => {
            Some((2, last.summary.error_message.clone().unwrap_or_else(|| "interrupted".into())))
        }
        status => Some((0, last.summary.error_message.clone().unwrap_or_else(|| status.verdict().into()))),
    };
    let aside = last
        .set_aside
        .iter()
        .map(|folder| (4, format!("an earlier folder, which may hold work, is now {folder}")));
    let all: Vec<_> = ending.into_iter().chain(conflict.map(|why| (3, why.clone()))).chain(aside).collect();
    all.into_iter().map(|(rank, why)| (rank, Concern { id: Some(&last.id), name: Some(last.name()), why }))
}

impl TaskResult {
    /// Why a task that succeeded may not be done after all, as words to follow "but"; and how much that matters, from 1 down.
    pub fn doubt(&self) -> Option<(u8, String)> {
        let (summary, has_changed) = (&self.summary, self.diffstat.map(|it| it.files > 0));
        let question = closing_question(&summary.final_text).filter(|_| has_changed != Some(true));
        let refusals = [
            (summary.unanswered, "unanswered dialog"),
            (summary.blocked, "blocked call"),
            (summary.denied, "denial"),
        ];
        let refusals = refusals
            .into_iter()
            .filter(|&(number, _)| number > 0)
            .map(|(number, noun)| count(number as u64, noun));
        let doubts = [
            question.map(|question| (1, format!("it asks: {}", excerpt(question, 200)))),
            Some(refusals.collect::<Vec<_>>().join(" and ")).filter(|it| !it.is_empty()).map(|refusals| {
                (if summary.unanswered + summary.blocked > 0 { 1 } else { 3 }, format!("after {refusals}"))
            }),
            self.worktree.as_ref().map(|kept| (4, format!("it left files that its branch lacks in {kept}"))),
            (has_changed == Some(false)).then(|| (5, "it changed nothing".into())),
        ];
        let (ranks, words): (Vec<u8>, Vec<_>) = doubts.into_iter().flatten().unzip();
        Some((ranks.into_iter().min()?, words.join("; ")))
    }
}

/// The last line that asks something, if no more than a list of choices or a parting line follows it.
fn closing_question(text: &str) -> Option<&str> {
    const LAST_LINES: usize = 6;
    let asks = |line: &&str| {
        line.split_whitespace().any(|word| word.trim_end_matches(['*', '_', ')', '"']).ends_with(['?', '？']))
    };
    text.lines().rev().filter(|line| !line.trim().is_empty()).take(LAST_LINES).find(asks)
}

fn task_line<'a>(runs: &[&'a TaskResult]) -> Option<TaskLine<'a>> {
    let last = *runs.last()?;
    Some(TaskLine {
        id: &last.id,
        name: last.name(),
        prompt: &last.prompt,
        outcome: last.summary.status.verdict(),
        exit_code: last.summary.status,
        error_message: last.summary.error_message.as_deref(),
        agent: last.agent.as_deref(),
        model: last.summary.model.as_deref(),
        started_at: last.started_at.as_deref(),
        runs: runs.len(),
        duration_ms: runs.iter().map(|run| run.summary.duration_ms).fold(0, u64::saturating_add),
        cost: runs.iter().map(|run| run.summary.usage.cost).sum(),
        verified: last.verified,
        branch: last.branch.as_deref(),
        diffstat: last.diffstat,
        worktree: last.worktree.as_deref(),
        session: last.session.as_deref(),
    })
}
