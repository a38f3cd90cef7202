//! Our own gate, in real Pi.

use serde_json::json;

use super::model::{bash, call, say};
use super::packages::tintinweb_call;
use super::root::{start, submit};
use super::{install, package, with_binary, world_with};
use crate::secrets::{SECRET, assert_no_file_has_it};
use crate::support::process::Launch;

#[test]
#[ignore = "needs Node"]
fn an_allowed_command_runs_unasked_an_edit_shows_its_diff_and_a_reason_reaches_the_model() {
    let edit = json!({ "path": "./notes", "edits": [{ "oldText": "old", "newText": "new" }] });
    let turns = vec![
        call("read", json!({ "path": "notes" })),
        bash("", "touch made"),
        call("edit", edit),
        bash("", "rm -rf target"),
        say("{result}"),
    ];
    let world = world_with(vec![("work", turns)]);
    world.write("notes", "kept\nold\n");
    world.write(
        "rules",
        "allow = [{ command = 'touch *' }]\ndeny = [{ command = 'rm *', reason = 'Use cargo clean.' }]",
    );
    let args = ["run", "work", "--gate", "--rules=rules", "--ui=inbox", "--json"];
    let mut run = with_binary(&world, "pi-bridge", &args).start();
    let pending = &world.await_pending(1)[0];
    assert_eq!(pending["payload"]["path"], "notes");
    assert!(pending["payload"]["diff"].as_str().unwrap().ends_with(" kept\n-old\n+new\n"));
    assert!(world.path("made").exists() && world.lines("notes") == ["kept", "old"]);
    world.answer(pending, &["yes"]).exits(0);

    let summary = run.finish().exits(0).json();
    assert_eq!(summary["finalText"], "This call was denied: Use cargo clean.");
    let decisions: Vec<_> = summary["dialogs"].as_array().unwrap().iter().map(|it| &it["decision"]).collect();
    assert_eq!(
        json!([decisions, summary["denied"]]),
        json!([["allowed", "allowed", "denied: Use cargo clean."], 1])
    );
    assert!(world.path("target").exists() && world.lines("notes") == ["kept", "new"]);
}

#[test]
#[ignore = "needs Node"]
fn it_holds_in_a_process_below_and_in_a_session_within() {
    for inner in [bash("", "pi -p clean </dev/null"), call("Agent", tintinweb_call("clean", false))] {
        let world = world_with(vec![("go on", vec![inner, say("{result}")])]);
        install(&world, &[package("@tintinweb/pi-subagents")]);
        world.write("rules", "allow = [{ tool = 'Agent' }, { tool = 'bash' }]\ndeny = [{ contains = 'rm -rf', reason = 'Keep it.' }]");
        let done = with_binary(&world, "pi-bridge", &["run", "go on", "--gate", "--rules=rules"]).run();
        assert!(done.stdout.contains("denied: Keep it.") && world.path("target").exists(), "{}", done.stdout);
    }
}

#[test]
#[ignore = "needs Node"]
fn with_nobody_to_ask_or_no_gate_nothing_runs() {
    let world = world_with(vec![]);
    let done = with_binary(&world, "pi-bridge", &["run", "clean", "--gate", "--ui=none"]).run();
    assert!(done.stdout.contains("Nobody was asked"), "{}", done.stdout);
    with_binary(&world, "pi", &["--bridge-gate", "-p", "clean"]).run().exits(1).says("bridge-gate");
    install(&world, &[]);
    let done = with_binary(&world, "pi", &["--bridge-gate", "-p", "clean"]).run();
    assert!(done.stdout.contains("there is no bridge"), "{}{}", done.stdout, done.stderr);
    assert!(world.path("target").exists());
}

#[test]
#[ignore = "needs Node"]
fn a_root_pi_asks_before_its_own_calls() {
    let world = world_with(vec![]);
    install(&world, &[]);
    let mut pty = start(&world, &["--bridge-gate", "--bridge-log", "log"]);
    submit(&mut pty, "clean");
    pty.shows(&["rm -rf target", "Always allow `rm -rf target`, for this run"]);
    assert!(!pty.screen().contains(" *`"));
    pty.answer_in_pi("Allow bash?", "\x1b[BNot today\r");
    pty.shows(&["Result: This call was denied: Not today"]);
    assert!(world.path("target").exists());
    assert_eq!(world.json_lines("log")[0]["answerer"], "pi");

    submit(&mut pty, "clean up");
    pty.answer_in_pi("Allow bash?", "5");
    crate::support::until("the command to run", || (!world.path("target").exists()).then_some(()));
    assert!(world.cli(&["rules", "list"]).run().stdout.contains("allows `rm -rf target` in"));
}

#[test]
#[ignore = "needs Node"]
fn a_root_pi_masks_the_password_that_its_git_asks_for() {
    let fill = "echo url=https://me@example.invalid | git credential fill | grep -c zebra";
    let world = world_with(vec![("sign in", vec![bash("", fill), say("Found: {result}")])]);
    install(&world, &[]);
    let mut pty = start(&world, &["--bridge-askpass", "--bridge-log=log"]);
    submit(&mut pty, "sign in");
    pty.answer_in_pi("Password for", SECRET);
    pty.shows(&["•••••••••••••"]);
    pty.press("\r");
    pty.shows(&["Found: 1"]);
    assert!(!pty.raw().contains("hunter"));
    assert_no_file_has_it(&world.path(""));
}

#[test]
#[ignore = "needs Node"]
fn a_write_is_asked_about_again_if_its_file_changes_while_it_waits() {
    let write = call("write", json!({ "path": "notes", "content": "new\n" }));
    let world = world_with(vec![("work", vec![write, say("{result}")])]);
    world.write("notes", "old\n");
    let mut run = with_binary(&world, "pi-bridge", &["run", "work", "--gate", "--ui=inbox"]).start();
    let first = &world.await_pending(1)[0];
    world.write("notes", "old\nmine\n");
    world.answer(first, &["yes"]).exits(0);
    let second = &world.await_pending(1)[0];
    assert!(second["payload"]["diff"].as_str().unwrap().ends_with("-old\n-mine\n+new\n"));
    world.answer(second, &["no"]).exits(0);
    run.finish().exits(0);
    assert_eq!(world.lines("notes"), ["old", "mine"]);
}
