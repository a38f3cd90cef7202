//! Whether a process still runs, and who started it.

use serde::{Deserialize, Serialize};

/// An agent runs its hook through one or two of these.
const SHELLS: [&str; 8] = ["sh", "bash", "dash", "zsh", "fish", "pwsh", "powershell", "cmd"];

const MOST_SHELLS: usize = 16;

/// Ids are used again, so its start is part of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Process {
    pub(crate) pid: u32,
    /// On Linux, in ticks since the boot. Elsewhere, in seconds since 1970.
    started: u64,
}

pub(super) struct Facts {
    name: String,
    pub(super) parent: u32,
    started: u64,
}

/// The shells above this process, and then the program that started them.
#[derive(Debug)]
pub struct Callers {
    running: Vec<Process>,
    was_one_gone: bool,
}

impl Callers {
    /// As they are now.
    pub fn find() -> Self {
        let mut running = Vec::new();
        let mut below = facts(std::process::id());
        // Windows names a parent that has ended, whose id a younger process may have by now.
        while let Some(child) = below
            && let Some(parent) = facts(child.parent).filter(|it| it.started <= child.started)
        {
            let is_last =
                !SHELLS.contains(&parent.name.to_lowercase().trim_end_matches(".exe")) || parent.parent <= 1;
            running.push(Process { pid: child.parent, started: parent.started });
            if is_last || running.len() == MOST_SHELLS {
                return Self { running, was_one_gone: false };
            }
            below = Some(parent);
        }
        Self { running, was_one_gone: true }
    }

    /// Of those that were found. One that was missing from the start may have been a mere launcher.
    pub fn has_one_ended(&self) -> bool {
        !self.running.iter().all(|process| process.is_running())
    }
}

impl Process {
    pub(crate) fn with_id(pid: u32) -> Self {
        Self { pid, started: facts(pid).map_or(0, |it| it.started) }
    }

    /// What sorts the oldest first.
    pub(super) fn order(&self) -> (u64, u32) {
        (self.started, self.pid)
    }

    /// The nearest program above this one that is no shell.
    pub(crate) fn of_the_caller() -> Option<Self> {
        let callers = Callers::find();
        callers.running.last().copied().filter(|_| !callers.was_one_gone)
    }

    /// `None` once it has ended.
    pub(super) fn facts(self) -> Option<Facts> {
        // Node knows its own start only roughly.
        let slack = if cfg!(target_os = "linux") { 0 } else { 5 };
        facts(self.pid).filter(|it| it.started.abs_diff(self.started) <= slack)
    }

    pub(crate) fn is_running(self) -> bool {
        self.facts().is_some()
    }
}

/// `ps` asks this of a thousand, and a hook at every call. `sysinfo` would take several times as long.
#[cfg(target_os = "linux")]
pub(super) fn facts(pid: u32) -> Option<Facts> {
    use std::io::Read;
    let mut bytes = [0; 1024];
    let size = std::fs::File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut bytes).ok()?;
    let line = String::from_utf8_lossy(&bytes[..size]);
    let (name, rest) = line.split_once('(')?.1.rsplit_once(") ")?;
    let mut fields = rest.split(' ');
    fields.next().filter(|&state| state != "Z")?;
    Some(Facts {
        name: name.into(),
        parent: fields.next()?.parse().ok()?,
        started: fields.nth(17)?.parse().ok()?,
    })
}

#[cfg(not(target_os = "linux"))]
pub(super) fn facts(pid: u32) -> Option<Facts> {
    use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};
    let (mut system, pid) = (System::new().ok()?, Pid::from_u32(pid));
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, ProcessRefreshKind::nothing());
    let process = system.process(pid).filter(|it| it.status() != ProcessStatus::Zombie)?;
    let (name, parent) = (process.name().to_string_lossy().into(), process.parent().map_or(0, Pid::as_u32));
    Some(Facts { name, parent, started: process.start_time() })
}
