//! Interactive Codexes share one daemon, whose hooks all get the variables of the first to start. So under that
//! daemon, the bridge is the one that the session's own window has.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use pi_bridge_core::Bridge;
use sysinfo::Process;

use super::NAME;
use crate::Origin;
use crate::processes::{self, Running};

/// A Codex with one of these words is no window on the daemon.
const OWN_SESSIONS: &[&str] = &["app-server", "exec", "mcp-server", "queue", "sandbox", "--no-daemon"];

/// No request names its window, so that is told by the folder where the session began.
pub(super) fn origin(start: Option<&str>) -> Origin {
    if !processes::above(NAME).is_some_and(|codex| is_daemon(&codex)) {
        return Origin::Inherited;
    }
    let system = processes::all_with_details_of(NAME);
    let windows: Vec<_> =
        system.iter().flat_map(|all| all.processes().values()).filter(|process| is_window(process)).collect();
    let start = start.and_then(|start| fs::canonicalize(start).ok());
    let here: Vec<_> =
        windows.iter().copied().filter(|it| start.is_some() && folder_of(it) == start).collect();
    let bridges = if here.is_empty() { &windows } else { &here };
    let bridges: Vec<_> =
        bridges.iter().map(|window| Bridge::from_vars(|name| variable(window, name))).collect();
    let identity =
        |it: &Option<Bridge>| it.as_ref().map(|it| (it.endpoint().to_owned(), it.agent_path().clone()));
    let is_certain = !here.is_empty() && bridges.iter().all(|it| identity(it) == identity(&bridges[0]));
    match bridges.into_iter().flatten().next() {
        Some(bridge) if !is_certain => Origin::Perhaps(bridge),
        bridge => Origin::Known(bridge),
    }
}

pub(super) fn is_daemon(codex: &Running) -> bool {
    codex.words.iter().any(|word| word == "--managed-daemon")
}

/// The ids of the windows that were started in `folder`.
pub(super) fn windows_in(folder: &str) -> Vec<u32> {
    let (system, folder) = (processes::all_with_details_of(NAME), fs::canonicalize(folder).ok());
    let all = system.iter().flat_map(|all| all.processes().values());
    all.filter(|it| is_window(it) && folder_of(it) == folder).map(|window| window.pid().as_u32()).collect()
}

fn is_window(process: &Process) -> bool {
    let shares = |name| variable(process, name) == std::env::var_os(name);
    processes::is_named(process, NAME)
        && !process.cmd().iter().any(|word| OWN_SESSIONS.iter().any(|own| word == own))
        && shares("HOME")
        && shares("CODEX_HOME")
}

fn folder_of(window: &Process) -> Option<PathBuf> {
    let words: Vec<_> = window.cmd().iter().filter_map(|word| word.to_str()).collect();
    let chosen = words.iter().enumerate().find_map(|(at, &word)| match word {
        "-C" | "--cd" => words.get(at + 1).copied(),
        _ => word.strip_prefix("--cd=").or(word.strip_prefix("-C")),
    });
    fs::canonicalize(window.cwd()?.join(Path::new(chosen.unwrap_or(".")))).ok()
}

fn variable(process: &Process, name: &str) -> Option<OsString> {
    let value = |pair: &OsString| Some(pair.to_str()?.strip_prefix(name)?.strip_prefix('=')?.into());
    process.environ().iter().find_map(value)
}
