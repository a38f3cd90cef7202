use std::collections::{HashMap, HashSet};
use std::path::Path;

use pi_bridge_agents as agents;
use pi_bridge_policy::{Policy, Sources, Tally, Wanted};
use pi_bridge_protocol::dialog::Approval;
use pi_bridge_protocol::text::{count, visible_lines};
use pi_bridge_root::Payload;

use crate::history::{self, Entry, Filter};
use crate::{console, exit};

const MOST_RULES: usize = 12;

/// How often each call was made, by its folder and its JSON.
type Calls = HashMap<(String, String), usize>;

fn key(folder: &str, call: &Approval) -> (String, String) {
    let mut bare = Approval::new(&call.tool).with_paths(call.paths());
    (bare.command, bare.url, bare.folder) = (call.command.clone(), call.url.clone(), call.folder.clone());
    (folder.into(), Payload::of(&bare).as_str().into())
}

pub(super) fn run() -> exit::Result {
    let policy =
        Policy::from(Sources::try_out(Wanted::of_user(), &mut console::complain).map_err(exit::usage)?);
    let mut calls = Calls::new();
    agents::past_calls(&mut |folder, call| *calls.entry(key(folder, &call)).or_default() += 1);
    let (recorded, denied) = recorded_calls();
    // A call may be in both a transcript and the history.
    for (call, times) in recorded {
        calls.entry(call).and_modify(|known| *known = times.max(*known)).or_insert(times);
    }
    let mut tally = Tally::default();
    for ((folder, call), times) in calls.iter().filter(|(call, _)| !denied.contains(call)) {
        tally.add(&policy, &serde_json::from_str(call)?, Path::new(folder), *times);
    }
    let suggestions = tally.suggest(MOST_RULES);
    let asked = count(tally.asked() as u64, "past call");
    if suggestions.is_empty() {
        console::complain(format_args!(
            "nothing to suggest: no rule would save questions about the {asked} that your rules leave open"
        ));
        return Ok(0);
    }
    let saved: usize = suggestions.iter().map(|it| it.saves).sum();
    console::print(format!(
        "# Your rules leave {asked} open, and these would allow {saved} of them.\n# Paste the ones that you want at the end of ~/.pi-bridge/rules.toml."
    ))?;
    for suggestion in suggestions {
        let worth = if suggestion.saves == 0 {
            "Needed by those below".into()
        } else {
            format!("Saves {}", count(suggestion.saves as u64, "question"))
        };
        console::print(visible_lines(&format!("\n# {worth}\n{}", suggestion.table.trim_end())))?;
    }
    Ok(0)
}

/// The calls in the history, and those of them that were ever denied.
fn recorded_calls() -> (Calls, HashSet<(String, String)>) {
    let (mut calls, mut denied) = (Calls::new(), HashSet::new());
    let read =
        history::read(&Filter::default(), &mut |Entry {
                                                    cwd, tool, command, paths, url, decision, ..
                                                }| {
            let Some((folder, tool)) = cwd.zip(tool) else { return Ok(()) };
            let mut call = Approval::new(tool).with_paths(paths);
            (call.command, call.url) = (command, url);
            // What was handed back may have been refused in the agent itself.
            if matches!(decision.as_deref(), Some("denied" | "handed back")) {
                denied.insert(key(&folder, &call));
            } else if !call.command.as_ref().is_some_and(|command| command.contains("•••")) {
                *calls.entry(key(&folder, &call)).or_default() += 1;
            }
            Ok(())
        });
    if let Err(error) = read {
        console::complain(format_args!("{error:#}"));
    }
    (calls, denied)
}
