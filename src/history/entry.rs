//! One request in the history, with all that must not be kept taken out.

use std::time::{SystemTime, UNIX_EPOCH};

use pi_bridge_agents::roster::Record;
use pi_bridge_policy::{project_of, without_secrets};
use pi_bridge_root::dialog::{Dialog, Verdict};
use pi_bridge_root::{End, Note, Outcome, Payload};
use serde::{Deserialize, Serialize};

/// The outcome of a request that has yet to end.
pub(crate) const WAITING: &str = "waiting";

const TEXT_CHARS: usize = 2000;
const COMMAND_CHARS: usize = 50_000;
const PATHS: usize = 50;

/// How many random bits follow the time in an id.
const SALT_BITS: u32 = 12;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Entry {
    pub(crate) id: i64,
    pub(crate) host: Option<String>,
    pub(crate) project: Option<String>,
    pub(crate) cwd: Option<String>,
    /// The agent path, joined with `/`.
    pub(crate) agent: String,
    pub(crate) content_type: String,
    pub(crate) question: String,
    pub(crate) tool: Option<String>,
    pub(crate) command: Option<String>,
    pub(crate) paths: Vec<String>,
    pub(crate) url: Option<String>,
    /// As in the log, or [`WAITING`].
    pub(crate) outcome: String,
    /// `allowed`, `denied`, `handed back`, `yes`, `no` or the option. Never what a person has typed.
    pub(crate) decision: Option<String>,
    pub(crate) decided_by: Option<String>,
    pub(crate) rule: Option<String>,
    pub(crate) answerer: Option<String>,
    pub(crate) waited_ms: i64,
}

/// The first id of this moment.
pub(crate) fn id_at(time: SystemTime) -> i64 {
    let micros = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
    i64::try_from(micros << SALT_BITS).unwrap_or(i64::MAX)
}

fn cleaned(text: &str) -> String {
    cleaned_to(text, TEXT_CHARS)
}

fn cleaned_to(text: &str, chars: usize) -> String {
    // The cut comes last, so that it can't leave half a credential that no longer looks like one.
    let start = &text[..text.floor_char_boundary(chars + 64 * TEXT_CHARS)];
    let mut kept = without_secrets(start);
    if let Some((end, _)) = kept.char_indices().nth(chars) {
        kept.replace_range(end.., "…");
    }
    kept
}

impl Entry {
    pub(super) fn of_order(agent: &Record, verb: &str, place: &str) -> Self {
        Self {
            id: id_at(SystemTime::now()) | rand::random_range(0..1 << SALT_BITS),
            project: project_of(&agent.cwd).map(|project| project.to_string_lossy().into_owned()),
            cwd: Some(cleaned(&agent.cwd)),
            agent: cleaned(&agent.agent),
            content_type: format!("agent.{verb}"),
            question: format!("pi-bridge {verb}"),
            outcome: "answered".into(),
            decision: Some("sent".into()),
            decided_by: Some("person".into()),
            answerer: Some(place.into()),
            ..Self::default()
        }
    }

    /// It blocks on the disk, to find the project.
    pub(super) fn new(Note { inquiry, time, salt, end, .. }: &Note, host: Option<&str>) -> Self {
        let (approval, cwd) = (inquiry.approval(), inquiry.meta().cwd.as_deref());
        let question = match approval {
            Some(approval) => format!("Allow {}?", approval.tool),
            None => inquiry.title().unwrap_or_default(),
        };
        let outcome = end.as_ref().and_then(|end| Payload::of(&end.outcome).read().ok());
        Self {
            id: id_at(*time) | i64::from(salt % (1 << SALT_BITS)),
            host: host.map(Into::into),
            project: cwd.and_then(project_of).map(|project| project.to_string_lossy().into_owned()),
            cwd: cwd.map(|cwd| cwd.chars().take(TEXT_CHARS).collect()),
            agent: inquiry.meta().agent_path.to_string().chars().take(TEXT_CHARS).collect(),
            content_type: inquiry.content_type().into(),
            question: cleaned(&question),
            tool: approval.map(|it| it.tool.chars().take(TEXT_CHARS).collect()),
            command: approval.and_then(|it| it.command.as_deref()).map(|it| cleaned_to(it, COMMAND_CHARS)),
            paths: approval
                .iter()
                .flat_map(|it| it.paths())
                .take(PATHS)
                .map(|path| path.chars().take(TEXT_CHARS).collect())
                .collect(),
            url: approval.and_then(|it| it.url.as_deref()).map(cleaned),
            outcome: outcome.unwrap_or_else(|| WAITING.into()),
            decision: end.as_ref().and_then(|end| decision(inquiry.dialog(), end)),
            decided_by: end.as_ref().and_then(|end| end.decided_by.clone()),
            rule: end.as_ref().and_then(|end| end.rule.as_deref()).map(cleaned),
            answerer: end.as_ref().and_then(|end| end.answerer.clone()),
            waited_ms: end.as_ref().map_or(0, |end| end.waited.as_millis().try_into().unwrap_or(i64::MAX)),
        }
    }

    pub(crate) fn time(&self) -> jiff::Timestamp {
        jiff::Timestamp::from_microsecond(self.id >> SALT_BITS).unwrap_or_default()
    }
}

fn hands_back(reply: &Payload) -> bool {
    reply.read().is_ok_and(|it: Verdict| it.hands_back && !it.approved)
}

fn decision(dialog: Option<&Dialog>, end: &End) -> Option<String> {
    match dialog? {
        Dialog::Approval(_) | Dialog::Confirm(_) if end.outcome != Outcome::Answered => None,
        Dialog::Approval(_) if end.reply.as_ref().is_some_and(hands_back) => Some("handed back".into()),
        Dialog::Approval(_) => Some(if end.is_no { "denied" } else { "allowed" }.into()),
        Dialog::Confirm(_) => Some(if end.is_no { "no" } else { "yes" }.into()),
        select @ Dialog::Select(_) => select.describe(end.reply.as_ref()?).ok()?.as_deref().map(cleaned),
        _ => None,
    }
}
