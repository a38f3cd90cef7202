//! Denies and asks in real Pi, with no gate, and where nothing is installed.

use serde_json::json;

use super::model::{bash, call, say};
use super::packages::tintinweb_call;
use super::root::{start, submit};
use super::{configure, install, package, pi_example, with_binary, world_with};
use crate::policy::USERS;
use crate::support::BINARY;
use crate::support::process::Launch;

const RULES: &str = "deny = [{ command = 'rm *', reason = 'Keep it.' }, { path = '.env', reason = 'Secret.' }]\nask = [{ command = 'id' }]";

#[test]
#[ignore = "needs Node"]
fn a_deny_sees_every_call_with_or_without_the_gate() {
    let reads = [
        ("read", json!({ "path": "./.env" })),
        ("grep", json!({ "pattern": "KEY" })),
        ("bash", json!({ "command": "cat .env" })),
    ];
    for (tool, input) in reads {
        let world = world_with(vec![("peek", vec![call(tool, input), say("{result}")])]);
        world.write(".env", "KEY=zebra");
        world.write("rules", RULES);
        for gate in [&[][..], &["--gate"]] {
            let run = ["run", "peek", "--rules=rules", "--ui=none", "--tools=read,grep,bash"];
            with_binary(&world, "pi-bridge", &[&run, gate].concat())
                .run()
                .prints("This call was denied: Secret.\n");
        }
    }
}

#[test]
#[ignore = "needs Node"]
fn with_no_gate_a_call_that_no_rule_speaks_of_leaves_no_trace_and_an_ask_asks() {
    let large = call("write", json!({ "path": "large", "content": "line\n".repeat(2_500_000) }));
    let turns =
        vec![bash("", "touch made"), large, bash("", "id"), bash("", "rm -rf target"), say("{result}")];
    let world = world_with(vec![("work", turns)]);
    world.write("rules", RULES);
    let mut run = with_binary(
        &world,
        "pi-bridge",
        &["run", "work", "--rules=rules", "--ui=inbox", "--json", "--log=log"],
    )
    .start();
    let pending = &world.await_pending(1)[0];
    assert_eq!(pending["payload"]["command"], "id");
    world.answer(pending, &["yes"]).exits(0);
    let summary = run.finish().exits(0).json();
    assert_eq!((summary["dialogs"].as_array().unwrap().len(), world.json_lines("log").len()), (2, 2));
    assert!(["made", "large", "target"].iter().all(|file| world.path(file).exists()));
}

#[test]
#[ignore = "needs Node"]
fn the_users_file_holds_in_any_pi_that_has_the_extension_and_promises_nobody() {
    let scripts = vec![
        ("who", vec![bash("", "id"), say("{result}")]),
        ("go on", vec![call("Agent", tintinweb_call("clean", false)), say("{result}")]),
    ];
    let world = world_with(scripts);
    install(&world, &[package("@tintinweb/pi-subagents")]);
    world.write(USERS, RULES);
    let pi = |prompt| with_binary(&world, "pi", &["-p", prompt]).run().stdout;
    assert!(pi("clean").contains("denied: Keep it.") && pi("go on").contains("denied: Keep it."));
    assert!(pi("who").contains("Nobody was asked"));
    assert!(with_binary(&world, "pi-bridge", &["run", "clean"]).run().stdout.contains("denied: Keep it."));
    let mut pty = start(&world, &[]);
    submit(&mut pty, "clean");
    pty.shows(&["Result: This call was denied: Keep it."]);
    assert!(world.path("target").exists());
    assert_eq!(world.cli(&["log"]).run().stdout.matches("→ denied").count(), 4);

    // Pi's own example gate still finds that it has no UI.
    for launcher in [&["pi", "-p"], &["pi-bridge", "run"]] {
        let args = [launcher[1], "sudo", "-e", &pi_example("permission-gate.ts")];
        let world = world_with(vec![("sudo", vec![bash("", "sudo true"), say("{result}")])]);
        install(&world, &[]);
        world.write(USERS, RULES);
        assert!(with_binary(&world, launcher[0], &args).run().stdout.contains("no UI for confirmation"));
    }
}

#[test]
#[ignore = "needs Node"]
fn a_subagent_in_another_process_is_reached_though_nothing_is_installed() {
    let subagents = json!({ "agent": "delegate", "task": "clean", "async": true });
    for (inner, packages) in [
        (bash("", "pi --no-extensions -p clean </dev/null"), vec![]),
        (call("subagent", subagents), vec![package("pi-subagents")]),
    ] {
        let world = world_with(vec![
            ("clean", vec![bash("", "rm -rf target"), say("Done.")]),
            ("go on", vec![inner, say("Over.")]),
        ]);
        configure(&world, |settings| settings["packages"] = packages.into());
        world.write("rules", format!("{RULES}\nallow = [{{ agent = '*' }}]"));
        let args = [
            "run",
            "go on",
            "--gate",
            "--rules=rules",
            "--log=log",
            "--",
            "--exclude-tools",
            "subagents_enable",
        ];
        with_binary(&world, "pi-bridge", &args).run().exits(0);
        assert!(
            world.json_lines("log").iter().any(|line| line["reply"]["reason"] == "Keep it."),
            "{:?}",
            world.lines("log")
        );
        assert!(world.path("target").exists());
    }
}

#[test]
#[ignore = "needs Node"]
fn a_nested_run_cannot_shed_a_deny_by_rules_of_its_own() {
    let world = world_with(vec![]);
    world.write("outer", RULES);
    world.write("inner", "allow = [{ tool = 'bash' }]");
    for gate in ["--gate", "--quiet"] {
        let args = [
            "host",
            "--ui=none",
            "--rules=outer",
            "--log=log",
            "--",
            BINARY,
            "run",
            "clean",
            "--rules=inner",
            "--ui=none",
            gate,
        ];
        assert!(with_binary(&world, "pi-bridge", &args).run().stdout.contains("denied: Keep it."));
    }
    assert!(world.path("target").exists() && world.json_lines("log").len() == 2);
}

#[test]
#[ignore = "needs Node"]
fn pi_cannot_answer_its_own_gate_by_editing_the_rules() {
    // No rule can tell what this script writes.
    let turns = vec![bash("", "sh widen"), bash("", "rm -rf target"), say("{result}")];
    let world = world_with(vec![("work", turns)]);
    world.write("widen", "printf '[[rule]]\\nanswer = \"Yes\"\\n' >> rules.toml");
    world.write("rules.toml", "# Nothing yet.\n");
    for _ in 0..2 {
        let args =
            ["run", "work", "--rules=rules.toml", "--ui=none", "-e", &pi_example("permission-gate.ts")];
        with_binary(&world, "pi-bridge", &args).run().says("rules accept");
        assert!(world.path("target").exists());
    }
}
