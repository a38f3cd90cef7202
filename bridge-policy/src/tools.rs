//! The effects of a tool call.

use std::path::Path;

use pi_bridge_protocol::dialog::Approval;
use serde_json::Value;
use url::Url;

use crate::effect::{Access, Accessor, Effect, Hides, Reach};
use crate::places::{Entry, Places, Target};
use crate::search::{Filter, Search};
use crate::shell::{self, Dialect};

/// The fields in which a tool that we don't know is likely to have a command.
const COMMAND_FIELDS: &[&str] = &["command", "cmd", "script"];

pub(crate) fn effects(approval: &Approval, places: &Places) -> Vec<Effect> {
    let tool = approval.tool.to_lowercase();
    let first = places.first_folder();
    let folder = match &approval.folder {
        Some(folder) => Some(first.join(folder)).filter(|it| it.is_absolute()),
        None => Some(first.into()),
    };
    let mut effects = Vec::new();
    if let Some(command) = &approval.command {
        let dialects = dialects_of(&tool).unwrap_or_else(|| {
            let why = format!("is for {}, whose commands rules can't read", approval.tool);
            effects.push(Effect::unknown(why, Hides::Code));
            &[Dialect::Bash]
        });
        for &dialect in dialects {
            effects.extend(shell::effects(command, dialect, folder.as_deref(), places));
        }
    }
    let is_listing = approval.path.is_none() && matches!(&*tool, "grep" | "find" | "glob" | "ls");
    for path in approval.paths().chain(is_listing.then_some(".")) {
        effects.push(access(&tool, target(path, folder.as_deref(), places), approval));
    }
    if let Some(url) = &approval.url {
        effects.push(
            Url::parse(url)
                .map_or_else(|_| Effect::unknown("has a URL that can't be read", Hides::Code), Effect::Fetch),
        );
    }
    if effects.is_empty() && approval.is_inert {
        effects.push(Effect::unknown(format!("calls {}", approval.tool), Hides::Nothing));
    } else if effects.is_empty() {
        effects.push(Effect::unknown(format!("calls {}, which may do anything", approval.tool), Hides::Code));
        for command in commands_in(approval) {
            effects.extend(shell::effects(&command, Dialect::Bash, folder.as_deref(), places));
        }
    }
    effects
}

/// Some tools take a leading `~` for the home folder, and some don't.
fn target(path: &str, folder: Option<&Path>, places: &Places) -> Target {
    match path.strip_prefix('~') {
        Some(rest) => Target {
            is_certain: false,
            ..places.target(places.home.as_deref(), rest.trim_start_matches(std::path::is_separator))
        },
        None => places.target(folder, path),
    }
}

fn access(tool: &str, target: Target, approval: &Approval) -> Effect {
    let is_file = target.entry == Entry::File;
    let access = |reach, by| Access { target, reach: if is_file { Reach::One } else { reach }, by };
    match tool {
        "read" | "ls" => Effect::Read(access(Reach::One, Accessor::FileTool)),
        "find" | "glob" => Effect::Read(access(Reach::Names, Accessor::FileTool)),
        "grep" => Effect::Read(access(Reach::Contents(grep_search(approval)), Accessor::FileTool)),
        "edit" | "write" => Effect::Write(access(Reach::One, Accessor::FileTool)),
        _ => Effect::Write(access(Reach::One, Accessor::OtherTool)),
    }
}

/// Every agent's tool is `rg --hidden`.
fn grep_search(approval: &Approval) -> Search {
    let input: Value = approval.input.read().unwrap_or_default();
    let filters = input["glob"].as_str().map(|glob| match glob.strip_prefix('!') {
        Some(glob) => Filter::Exclude(glob.into()),
        // Some tools take several in one.
        None if glob.contains([' ', ',']) && !glob.contains('{') => Filter::Include("*".into()),
        None => Filter::Include(glob.into()),
    });
    Search { skips_ignored: true, filters: filters.into_iter().collect(), ..Search::default() }
}

pub(crate) fn commands_in(approval: &Approval) -> Vec<String> {
    let input: Value = approval.input.read().unwrap_or_default();
    let command = |field: &&str| match &input[*field] {
        Value::Array(words) => shlex::try_join(words.iter().filter_map(Value::as_str)).ok(),
        text => text.as_str().map(Into::into),
    };
    COMMAND_FIELDS.iter().filter_map(command).collect()
}

/// The shells that may run this tool's commands.
fn dialects_of(tool: &str) -> Option<&'static [Dialect]> {
    match tool {
        "bash" => Some(&[Dialect::Bash]),
        "sh" => Some(&[Dialect::Sh]),
        "powershell" | "pwsh" => Some(&[Dialect::PowerShell]),
        "bash-or-powershell" => Some(&[Dialect::Bash, Dialect::PowerShell]),
        _ => None,
    }
}

pub(crate) fn may_run_powershell(tool: &str) -> bool {
    dialects_of(&tool.to_lowercase()).is_some_and(|dialects| dialects.contains(&Dialect::PowerShell))
}
