//! The file in which a running Claude Code keeps its name and its state. It is undocumented, so it only adds comfort.

use std::{env, fs};

use serde_json::Value;

pub(super) fn read() -> Value {
    let read = || {
        let pid: u32 = env::var("CLAUDE_PID").ok()?.parse().ok()?;
        let file = super::settings::folder().ok()?.join("sessions").join(format!("{pid}.json"));
        fs::read_to_string(file).ok()?.parse().ok()
    };
    read().unwrap_or_default()
}

/// Returns true once Claude Code has shown its own prompt, and gone on. That may have been between two looks, so
/// any later change of its state counts too.
pub(super) fn prompt_watch() -> impl FnMut() -> bool {
    let (first_change, mut has_waited) = (read()["statusUpdatedAt"].clone(), false);
    move || {
        let session = read();
        has_waited |= session["status"] == "waiting" || session["statusUpdatedAt"] != first_change;
        has_waited && (session["status"] == "busy" || session["status"] == "idle")
    }
}
