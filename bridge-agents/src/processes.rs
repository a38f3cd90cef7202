//! The agents' own processes, for what their hooks aren't told.

use std::path::Path;

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

/// An agent runs its hook through a shell or two at most.
const DEPTH: usize = 4;

pub(crate) fn is_named(process: &Process, name: &str) -> bool {
    process.cmd().first().and_then(|program| Path::new(program).file_stem()).is_some_and(|it| it == name)
}

fn with_command() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always)
}

/// A running agent.
pub(crate) struct Running {
    pub(crate) pid: u32,
    pub(crate) words: Vec<String>,
}

/// The nearest program of this name that has started this one.
pub(crate) fn above(name: &str) -> Option<Running> {
    let (mut system, mut pid) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    for _ in 0..=DEPTH {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, with_command());
        let process = system.process(pid)?;
        if is_named(process, name) {
            let words = process.cmd().iter().map(|word| word.to_string_lossy().into_owned()).collect();
            return Some(Running { pid: pid.as_u32(), words });
        }
        pid = process.parent()?;
    }
    None
}

/// Every process. Those of this name have their folders and their variables, where we may read them.
pub(crate) fn all_with_details_of(name: &str) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::All, false, with_command());
    let named: Vec<_> =
        system.processes().values().filter(|it| is_named(it, name)).map(Process::pid).collect();
    let details = with_command().with_cwd(UpdateKind::Always).with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&named), false, details);
    Some(system)
}
