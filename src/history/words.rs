//! An entry in words.

use jiff::tz::TimeZone;
use pi_bridge_protocol::text::excerpt;

use super::Entry;

/// Not yet safe to show.
pub(crate) fn line(entry: &Entry, zone: &TimeZone) -> String {
    let project =
        entry.project.as_deref().and_then(|project| project.rsplit(['/', '\\']).next()).unwrap_or("-");

    let result = entry.decision.clone().unwrap_or_else(|| entry.outcome.replace('_', " "));
    let time = zone.to_datetime(entry.time());
    format!(
        "{} {:02}:{:02}  {project}  {}  {}  → {result}{}",
        time.date(),
        time.hour(),
        time.minute(),
        entry.agent,
        excerpt(&subject(entry), 200),
        decider(entry)
    )
}

/// What was asked for, whole. Not yet safe to show.
pub(crate) fn subject(entry: &Entry) -> String {
    match (&entry.tool, entry.command.as_ref().or(entry.url.as_ref())) {
        (Some(_), Some(text)) => text.clone(),
        (Some(tool), None) => format!("{tool} {}", entry.paths.join(" ")),
        (None, _) => entry.question.clone(),
    }
}

fn decider(entry: &Entry) -> String {
    match (entry.decided_by.as_deref(), &entry.answerer, &entry.rule) {
        (_, Some(place), Some(rule)) => format!(", by you ({place}), and always: {rule}"),
        (_, Some(place), None) => format!(", by you ({place})"),
        (_, None, Some(rule)) => format!(", by \"{rule}\""),
        (Some("remembered"), ..) => ", as you said always".into(),
        (Some("handler"), ..) => ", by a handler".into(),
        (Some("parent"), ..) => ", by the root above".into(),
        (Some(rule), ..) => format!(", by {rule}"),
        (None, ..) => String::new(),
    }
}
