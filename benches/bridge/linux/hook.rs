//! `pi-bridge hook`, decided by the user's rules with no host, and recorded in the history.

use std::fs::{self, File};
use std::path::Path;

use serde_json::json;

use super::{BINARY, command, compare, time};

pub(super) fn answered(home: &Path) {
    fs::create_dir(home.join(".pi-bridge")).unwrap();
    let starter = include_str!("../../../src/commands/rules/starter.toml");
    fs::write(home.join(".pi-bridge/rules.toml"), format!("{starter}[[allow]]\ncommand = 'cargo test *'"))
        .unwrap();
    let said =
        json!({ "type": "assistant", "message": { "role": "assistant", "content": "Words. ".repeat(130) } });
    let line = format!("{said}\n");
    let request = json!({
        "hook_event_name": "PermissionRequest", "cwd": home, "transcript_path": home.join("transcript"),
        "tool_name": "Bash", "tool_input": { "command": "cargo test" },
    });
    fs::write(home.join("request"), request.to_string()).unwrap();
    for (what, bytes) in [("hook", 10_000), ("hook, with a 100 MB transcript", 100_000_000)] {
        fs::write(home.join("transcript"), line.repeat(bytes / line.len())).unwrap();
        let samples = |program: &str| {
            let sample = |_| {
                let mut hook = command(program, home);
                hook.arg("hook").stdin(File::open(home.join("request")).unwrap());
                time(|| assert_eq!(hook.output().unwrap().stdout.is_empty(), program != BINARY))
            };
            (0..50).map(sample).collect()
        };
        compare(what, 20, || samples(BINARY), || samples("/bin/true"));
    }
}
