//! The calls that could widen the policy, and so always need a person.

use std::path::{Path, PathBuf};

use crate::Case;
use crate::effect::{Access, Effect, Hides, Reach, Run};
use crate::places::{Target, slashed};
use crate::programs::plain_name;

const STATE: &str = "it reaches pi-bridge's own tokens, rules or history";
const RULES: &str = "it could change a rules file that is in use";
const ANSWERING: &str = "it runs a pi-bridge command that only a person may run";

/// What anybody may read in our own folder.
const PUBLIC: &[&str] = &["extension", "rules.toml"];

/// The commands that answer, pair, see or steer agents, read the history or change rules.
const OWN_COMMANDS: &[&str] = &[
    "accept", "answer", "attach", "forget", "init", "log", "pending", "ps", "setup", "stop", "suggest",
    "tell", "web",
];

/// Why only a person may allow this call, if that is so. `files` are the rules files in use.
pub(crate) fn reason(case: &Case, files: &[PathBuf]) -> Option<&'static str> {
    let guard =
        Guard { case, files, state: case.places.home.as_ref().map(|home| lowered(&home.join(".pi-bridge"))) };
    let mut found = None;
    for effect in &case.effects {
        effect.visit(None, &mut |effect, inside| found = found.or_else(|| guard.check(effect, inside)));
    }
    found
}

struct Guard<'a> {
    case: &'a Case,
    files: &'a [PathBuf],
    state: Option<PathBuf>,
}

impl Guard<'_> {
    fn check(&self, effect: &Effect, inside: Option<&Run>) -> Option<&'static str> {
        match effect {
            Effect::Read(access) => self.check_access(access, false),
            Effect::Write(access) => self.check_access(access, true),
            Effect::Run(run) if !run.form.runs_no_argument && is_answering(&run.tokens) => Some(ANSWERING),
            Effect::Run(run) => {
                run.mentions.iter().find_map(|target| self.check_path(target, !run.form.writes_no_argument))
            }
            Effect::Unknown(unknown) if unknown.hides != Hides::Nothing => {
                self.check_text(self.case.tokens_behind(inside))
            }
            Effect::Unknown(_) | Effect::Fetch(_) => None,
        }
    }

    fn check_access(&self, Access { target, reach, .. }: &Access, is_write: bool) -> Option<&'static str> {
        let Reach::Contents(search) = reach else { return self.check_path(target, is_write) };
        let folder = lowered(&target.real().full);
        if !search.skips_hidden && self.state.as_ref().is_some_and(|state| state.starts_with(&folder)) {
            Some(STATE)
        } else if is_write && self.files.iter().any(|file| lowered(file).starts_with(&folder)) {
            Some(RULES)
        } else {
            self.check_path(target, is_write)
        }
    }

    fn check_path(&self, target: &Target, is_write: bool) -> Option<&'static str> {
        target.readings.iter().find_map(|reading| {
            let path = lowered(&reading.full);
            match self.state.as_ref().and_then(|state| path.strip_prefix(state).ok()) {
                _ if is_write && self.files.iter().any(|file| lowered(file) == path) => Some(RULES),
                Some(inside) if inside.starts_with("worktrees") => None,
                Some(inside) if is_write || !PUBLIC.iter().any(|public| inside.starts_with(public)) => {
                    Some(STATE)
                }
                _ => None,
            }
        })
    }

    fn check_text(&self, tokens: &[String]) -> Option<&'static str> {
        let is_state =
            |token: &String| token.to_lowercase().replace(".pi-bridge/worktrees/", "").contains(".pi-bridge");
        let is_file =
            |token: &String| self.files.iter().any(|file| file.file_name() == Path::new(token).file_name());
        if tokens.iter().any(is_state) {
            Some(STATE)
        } else if tokens.iter().any(is_file) {
            Some(RULES)
        } else {
            is_answering(tokens).then_some(ANSWERING)
        }
    }
}

fn is_answering(tokens: &[String]) -> bool {
    let is_ours = |token: &String| {
        token.len() >= "pi-bridge".len() && plain_name(token).split('@').next() == Some("pi-bridge")
    };
    let is_own_command = |rest: &[String]| {
        rest.iter()
            .find(|word| !word.starts_with('-') && *word != "rules")
            .is_some_and(|word| OWN_COMMANDS.contains(&&**word))
    };
    (0..tokens.len()).any(|at| is_ours(&tokens[at]) && is_own_command(&tokens[at + 1..]))
}

/// Some disks ignore letter case.
fn lowered(path: &Path) -> PathBuf {
    slashed(path).to_lowercase().into()
}
