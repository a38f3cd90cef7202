//! The command by which real PowerShell starts the hook.

use std::fs;

use serde_json::{Value, json};

use crate::support::process::Launch;
use crate::support::{BINARY, World};

/// Codex gets the same command on Windows as Copilot does everywhere.
#[test]
#[ignore = "needs pwsh"]
fn it_starts_a_hook_whose_path_has_a_space_an_accent_and_quotes() {
    let world = World::new();
    let program = world.path("Seán O'Neil’s $x/pi-bridge");
    fs::create_dir(program.parent().unwrap()).unwrap();
    world.program("cp").arg(BINARY).arg(&program).run().exits(0);
    world.program(&program).args(["setup", "copilot"]).run().exits(0);
    world.write(".pi-bridge/rules.toml", "deny = [{ command = 'git push *', reason = 'Not today.' }]");
    let file = fs::read_dir(world.path(".copilot/hooks")).unwrap().next().unwrap().unwrap().path();
    let hooks: Value = fs::read_to_string(file).unwrap().parse().unwrap();
    let command = hooks["hooks"]["preToolUse"][0]["powershell"].as_str().unwrap();
    let call = json!({ "toolName": "powershell", "toolArgs": { "command": r"echo hi \; Git.exe push" }, "cwd": world.path("") });
    let mut pwsh = world.program("pwsh");
    pwsh.args(["-NoProfile", "-Command", command])
        .envs([("POWERSHELL_TELEMETRY_OPTOUT", "1"), ("LANG", "C.UTF-8")]);
    let done = pwsh.run_with(call.to_string());
    assert!(done.exits(0).stdout.contains("Not today."), "{done:?}");
}
