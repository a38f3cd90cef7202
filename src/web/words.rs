//! The page's plain words for a folder, and for how a request ended.

use std::env;
use std::path::{Path, PathBuf};

use pi_bridge_protocol::text::{SafeText, excerpt, visible};
use pi_bridge_root::Outcome;
use pi_bridge_root::dialog::{Approval, Prompt};

/// With `~` for the home folder, since a phone's lines are short.
pub(super) fn path(path: impl AsRef<Path>) -> SafeText {
    let within_home = env::home_dir().and_then(|home| path.as_ref().strip_prefix(home).ok());
    let short = within_home.map_or_else(|| path.as_ref().into(), |rest| Path::new("~").join(rest));
    visible(&short.components().collect::<PathBuf>().to_string_lossy())
}

/// `decision` is the answer in words, as the log has it.
pub(super) fn verdict(content_type: &str, outcome: Outcome, decision: Option<&str>) -> SafeText {
    let words = match (outcome, decision) {
        (Outcome::Answered, Some(words)) if content_type == Approval::CONTENT_TYPE => {
            let (first, rest) = words.split_at_checked(1).unwrap_or_default();
            return excerpt(&(first.to_uppercase() + rest), 80);
        }
        (Outcome::Answered, Some(words)) => return visible(&format!("Answered “{}”", excerpt(words, 80))),
        (Outcome::Answered, None) => "Answered",
        (Outcome::Dismissed, _) => "Dismissed",
        (Outcome::Cancelled, _) => "Withdrawn by its agent",
        (Outcome::TimedOut, _) => "Timed out",
        (Outcome::Unanswered, _) => "Nobody could be asked",
        _ => "Failed",
    };
    visible(words)
}

/// What follows "by", from the log's fields of the same names.
pub(super) fn decider(
    decided_by: Option<&str>,
    answerer: Option<&str>,
    rule: Option<&str>,
) -> Option<SafeText> {
    let words = match (answerer, rule, decided_by) {
        (Some("terminal"), ..) => "you, in the agent's terminal".into(),
        (Some("pi"), ..) => "you, in Pi".into(),
        (Some(command @ ("attach" | "answer" | "tell" | "stop")), ..) => {
            format!("you, with pi-bridge {command}")
        }
        (Some(answerer), ..) => match super::devices::named_by(answerer) {
            Some((name, _)) => format!("you, on {name}"),
            None => answerer.into(),
        },
        (None, Some(rule), _) => format!("the rule “{rule}”"),
        (None, None, Some("remembered")) => "your earlier answer to the same".into(),
        (None, None, Some("handler")) => "a handler".into(),
        (None, None, Some("parent")) => "the root above".into(),
        (None, None, other) => other?.into(),
    };
    Some(excerpt(&words, 200))
}
