//! The report for a person. An agent's text is held to one line, so that it can't pose as the report's own.

use std::collections::BTreeMap;
use std::time::Duration;

use pi_bridge_protocol::text::count;
use pi_bridge_protocol::text::excerpt;

use super::{Morning, Ruling, TaskLine, Totals};
use crate::DialogRecord;

const HEADINGS: [(Ruling, &str); 5] = [
    (Ruling::Unanswered, "Unanswered"),
    (Ruling::Denied, "Denied or dismissed"),
    (Ruling::Approved, "Approved"),
    (Ruling::Answered, "Answered"),
    (Ruling::Withdrawn, "Withdrawn"),
];

pub(super) fn write(morning: &Morning<'_>) -> String {
    let mut lines = totals(&morning.totals);
    let mut section = |heading: &str, rows: Vec<String>| {
        lines.extend((!rows.is_empty()).then(|| format!("\n{heading}")));
        lines.extend(rows.iter().map(|row| format!("  {row}")));
    };
    let named = |id: Option<&str>| id.map(|id| format!("{}: ", excerpt(id, 60))).unwrap_or_default();
    let concerns = morning.look_at_first.iter();
    section(
        "Look at first",
        concerns.map(|it| format!("{}{}", named(it.name), excerpt(&it.why, 1000))).collect(),
    );
    section("Tasks", morning.tasks.iter().flat_map(task).collect());
    for (ruling, heading) in HEADINGS {
        section(
            heading,
            decisions(morning.decisions.iter().filter(|it| it.ruling == ruling).map(|it| &it.record)),
        );
    }
    lines.join("\n")
}

fn time(millis: u64) -> String {
    humantime::format_duration(Duration::from_secs(millis.div_ceil(1000))).to_string()
}

fn totals(it: &Totals) -> Vec<String> {
    let interrupted =
        if it.interrupted > 0 { format!(", {} interrupted", it.interrupted) } else { String::new() };
    vec![
        format!("{}: {} done, {} failed{interrupted}", count(it.tasks as u64, "task"), it.done, it.failed),
        format!(
            "{}: {}, {}, ${:.2}",
            count(it.runs as u64, "run"),
            time(it.duration_ms),
            count(it.usage.total_tokens, "token"),
            it.usage.cost
        ),
        format!("{} approved, {} denied, {} unanswered", it.approved, it.denied, it.unanswered),
    ]
}

fn task(task: &TaskLine<'_>) -> Vec<String> {
    let mut figures = vec![time(task.duration_ms), format!("${:.2}", task.cost)];
    figures.extend((task.runs > 1).then(|| count(task.runs as u64, "run")));
    figures.extend((task.verified == Some(true)).then(|| "verified".into()));
    figures.extend([task.model, task.agent].into_iter().flatten().map(|name| excerpt(name, 60).into()));
    let changes = task
        .diffstat
        .map(|it| format!(" ({}, +{} -{})", count(it.files, "file"), it.insertions, it.deletions));
    let places = [
        ("branch", task.branch, changes),
        ("worktree", task.worktree, None),
        ("transcript", task.session, None),
    ];
    let details = places.into_iter().filter_map(|(what, place, more)| {
        Some(format!("{what} {}{}", excerpt(place?, 1000), more.unwrap_or_default()))
    });
    let head = format!("{:<11} {}: {}", task.outcome, excerpt(task.name, 60), excerpt(task.prompt, 70));
    [head]
        .into_iter()
        .chain([figures.join(", ")].into_iter().chain(details).map(|line| format!("{:12}{line}", "")))
        .collect()
}

/// The same decision for many agents is one entry.
fn decisions<'a>(records: impl Iterator<Item = &'a DialogRecord>) -> Vec<String> {
    let mut same: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for record in records {
        let rule = record.rule.as_ref().map(|name| format!("the rule {name}").replace("rule rule", "rule"));
        let by = record.answerer.clone().or(rule).or_else(|| record.decided_by.clone());
        let answer = record.decision.clone().unwrap_or_else(|| record.outcome.to_string());
        let title = if record.title.is_empty() { &record.content_type } else { &record.title };
        same.entry((by, title, answer)).or_default().push(&record.agent);
    }
    let entry = |((by, title, answer), mut agents): ((Option<String>, &String, String), Vec<&str>)| {
        let times = if agents.len() > 1 { format!(", {} times", agents.len()) } else { String::new() };
        agents.sort_unstable();
        agents.dedup();
        let by = by.map(|by| format!(", by {}", excerpt(&by, 100))).unwrap_or_default();
        [
            excerpt(title, 1000).into(),
            format!("    {}{by}{times}: {}", excerpt(&answer, 200), excerpt(&agents.join(", "), 200)),
        ]
    };
    same.into_iter().flat_map(entry).collect()
}
