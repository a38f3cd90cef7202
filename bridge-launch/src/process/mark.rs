//! Finds what a run has left behind, in whichever session or group.

/// A variable that one run's descendants inherit. Its name is the unique part, so that nested runs keep it.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Mark(String);

impl Mark {
    pub(crate) fn new() -> Self {
        Self(format!("PI_BRIDGE_RUN_{}", uuid::Uuid::new_v4().simple()))
    }

    pub(crate) fn variable(&self) -> (&str, &str) {
        (&self.0, "1")
    }

    /// It blocks. Only Linux shows who has the mark; on Windows the job object has ended them.
    pub(crate) fn kill_bearers(&self) {
        let entry = format!("{}=", self.0);
        // One may fork between the look and the kill.
        for _ in 0..10 {
            if !kill_those_with(entry.as_bytes()) {
                break;
            }
        }
    }
}

#[cfg(target_os = "linux")]
fn kill_those_with(entry: &[u8]) -> bool {
    use rustix::process::{Pid, Signal, kill_process};
    let kill = |process: std::fs::DirEntry| {
        let pid = Pid::from_raw(process.file_name().to_str()?.parse().ok()?)?;
        let environment = std::fs::read(process.path().join("environ")).ok()?;
        environment.split(|&byte| byte == 0).find(|variable| variable.starts_with(entry))?;
        kill_process(pid, Signal::KILL).ok()
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(kill).count() > 0
}

#[cfg(not(target_os = "linux"))]
fn kill_those_with(_: &[u8]) -> bool {
    false
}
