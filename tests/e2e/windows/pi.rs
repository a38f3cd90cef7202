//! Real Pi.

use serde_json::json;

use super::Console;
use crate::real::model::{bash, call, say};
use crate::real::{fixture, install, pi_example, with_binary, world_with};
use crate::support::process::Launch;
use crate::support::{BINARY, until};

#[test]
#[ignore = "needs Node"]
fn a_run_forwards_its_dialog_and_is_listed_told_and_recorded() {
    let world =
        world_with(vec![("wipe", vec![bash("Stale.", "sudo true; echo ran"), say("Result: {result}")])]);
    let gate = pi_example("permission-gate.ts");
    let mut run = with_binary(&world, BINARY, &["run", "wipe", "--ui=inbox", "-e", &gate]).start();
    let pending = &world.await_pending(1)[0];
    assert_eq!(pending["lastMessage"], "Stale.");
    let id = world.await_agent(&json!({ "state": "waiting" }));
    world.cli(&["tell", &id, "And the docs"]).run().exits(0);
    world.answer(pending, &["No"]).exits(0);
    run.finish().exits(0).prints("And the docs\n");
    assert!(world.cli(&["log"]).run().stdout.contains("→ No, by you (answer)"));
}

#[test]
#[ignore = "needs Node"]
fn stop_ends_a_run() {
    let world =
        world_with(vec![("hang", vec![bash("", "while :; do :; done"), say("Not reached: {result}")])]);
    let mut run = with_binary(&world, BINARY, &["run", "hang"]).start();
    let id = world.await_agent(&json!({ "activity": "bash: while" }));
    world.cli(&["stop", &id]).run().exits(0);
    assert_ne!(run.finish().code, Some(0));
    world.await_agent(&json!({ "state": "ended", "ending": "stopped" }));
}

#[test]
#[ignore = "needs Node"]
fn the_gate_knows_windows_paths() {
    let world = world_with(vec![]);
    world.write(".ssh/config", "kept");
    world.write("My Wörk/.keep", "");
    let (home, write) = (world.path("").display().to_string(), |path: &str| {
        call("write", json!({ "path": path, "content": "x" }))
    });
    let denied = [
        r"src\.env.",
        ".ENV",
        &format!(r"\\?\{home}.ssh\config"),
        r"~\.ssh\config",
        r"..\.ssh\config::$DATA",
    ];
    let mut turns: Vec<_> = denied.map(write).into();
    turns.extend([
        bash("", "Git.exe push"),
        write(r"SRC\a.rs"),
        write(&format!(r"{home}notes\a")),
        bash("", "echo ran"),
        say("{result}"),
    ]);
    crate::real::model::serve(&world.path(".pi/agent"), vec![("go", turns)]);
    world.write(
        "rules",
        "allow = [{ path = ['src/**', '~/notes/**'] }, { command = 'echo *' }]
        deny = [{ path = ['.env', '~/.ssh/**'] }, { command = 'git push *' }]",
    );
    let options = ["run", "go", "--gate", "--ui=none", "--rules=rules", "--cwd=My Wörk", "--json"];
    let summary = with_binary(&world, BINARY, &options).run().exits(0).json();
    assert!(summary["finalText"].as_str().unwrap().trim().ends_with("ran"), "{summary}");
    let decisions: Vec<_> =
        summary["dialogs"].as_array().unwrap().iter().map(|it| it["denied"] == true).collect();
    assert_eq!(decisions, [[true; 6].as_slice(), &[false; 3]].concat(), "{summary}");
    assert!(world.path("My Wörk/src/a.rs").exists() && world.path("notes/a").exists());
    assert!(!world.path("My Wörk/src/.env").exists());
    assert_eq!(std::fs::read_to_string(world.path(".ssh/config")).unwrap(), "kept");
}

#[test]
#[ignore = "needs Node"]
fn a_root_pi_shows_its_childs_question() {
    let delegate = call("subagent", json!({ "agent": "worker", "task": "elevate" }));
    let world = world_with(vec![
        ("delegate", vec![delegate, say("Back: {result}")]),
        ("elevate", vec![bash("", "echo sudo >ran"), say("Done.")]),
    ]);
    world.write(".pi/agent/agents/worker.md", "---\nname: worker\ndescription: works\n---\n");
    install(&world, &[pi_example("permission-gate.ts"), pi_example("subagent/index.ts")]);
    let pi = with_binary(&world, "pi.cmd", &["--no-session", "-e", &fixture("probe.ts"), "delegate"]);
    let mut console = Console::new(&world, &pi);
    assert_eq!(world.await_pending(1)[0]["agentPath"], json!(["subagent"]));
    console.press_until("y", || world.pending().is_empty());
    until("the command", || world.path("ran").exists().then_some(()));
    world.await_agent(&json!({ "agent": "pi", "state": "idle", "lastMessage": "Back: Done." }));
    console.press("\x04");
    console.helper.finish().exits(0);
}
