//! `ps`, `tell` and `stop` with real Pi.

use rustix::process::Signal;
use serde_json::json;

use super::model::{Turn, bash, say};
use super::packages::tintinweb_call;
use super::root::{start, submit};
use super::sessions::TINTINWEB;
use super::{install, package, with_binary, world_with};
use crate::support::process::{Launch, signal};

/// It also ends with the world, should its Pi have been killed.
const UNTIL_GO: &str = "until test -e go -o ! -e target; do sleep 0.05; done";

#[test]
#[ignore = "needs Node"]
fn a_pi_in_a_terminal_is_listed_told_and_stopped() {
    let world = world_with(vec![
        ("begin", vec![bash("", "touch asked"), say("Should I also update the \x1b[31mchangelog?")]),
        ("carry on", vec![bash("", UNTIL_GO), say("Not reached")]),
        ("hang", vec![bash("", "sleep 600"), say("Not reached")]),
    ]);
    world.write(".pi-bridge/rules.toml", "ask = [{ command = 'touch asked' }]");
    install(&world, &[]);
    let mut pty = start(&world, &[]);
    let id = world.await_agent(&json!({ "agent": "pi", "state": "idle", "canStop": false }));
    submit(&mut pty, "begin");
    world.await_agent(&json!({ "state": "waiting", "activity": "touch asked", "label": "begin" }));
    world.answer(&world.await_pending(1)[0], &["yes"]).exits(0);
    world.await_agent(&json!({ "state": "idle", "lastMessage": "changelog?" }));
    let table = world.cli(&["ps"]).run().exits(0).stdout.clone();
    assert!(
        table.starts_with(&id) && table.contains("pi (begin)  idle") && !table.contains('\x1b'),
        "{table}"
    );
    world.cli(&["stop", &id]).run().exits(1).says("it is idle");

    world.cli(&["tell", &id[..4], "carry on"]).run().exits(0).prints("Delivered to pi.\n");
    world.await_agent(&json!({ "state": "working", "activity": "bash: until" }));
    assert!(world.cli(&["tell", &id, "hang now"]).run().exits(0).stdout.starts_with("Queued"));
    world.write("go", "");
    world.await_agent(&json!({ "activity": "bash: sleep 600" }));
    world.cli(&["stop", &id]).run().exits(0).prints("Stopped pi.\n");
    world.await_agent(&json!({ "state": "idle", "ending": "stopped" }));
    let history = world.cli(&["log", "--json"]).run().exits(0).stdout.clone();
    assert!(
        history.contains("agent.tell") && history.contains("agent.stop") && !history.contains("carry on")
    );

    world.write(".pi-bridge/rules.toml", "");
    std::fs::remove_file(world.path("go")).unwrap();
    world.cli(&["tell", &id, "carry on"]).run().exits(0);
    world.await_agent(&json!({ "activity": "bash: until" }));
    signal(pty.pid(), Signal::KILL);
    world.await_agent(&json!({ "state": "ended", "ending": "killed", "canTell": false }));
}

#[test]
#[ignore = "needs Node"]
fn a_stuck_subagent_is_stopped_without_its_sibling() {
    let both = ["stuck task", "slow task"].map(|task| ("Agent", tintinweb_call(task, false)));
    let world = world_with(vec![
        ("go on", vec![Turn::Calls(both.into()), say("All back")]),
        ("stuck task", vec![bash("", "sleep 600"), say("Not reached")]),
        ("slow task", vec![bash("", UNTIL_GO), say("Sibling done")]),
    ]);
    install(&world, &[package(TINTINWEB)]);
    let mut run = with_binary(&world, "pi-bridge", &["run", "go on"]).start();
    let parent = world.await_agent(&json!({ "agent": "pi", "state": "working" }));
    let stuck = world.await_agent(&json!({ "parent": parent, "activity": "sleep 600" }));
    let sibling = world.await_agent(&json!({ "parent": parent, "activity": "until" }));
    world.cli(&["stop", &stuck]).run().exits(0);
    world.await_agent(&json!({ "id": stuck, "ending": "stopped" }));
    world.await_agent(&json!({ "id": sibling, "state": "working" }));
    world.write("go", "");
    run.finish().exits(0);
    world.await_agent(&json!({ "id": sibling, "ending": "done", "lastMessage": "Sibling done" }));
    world.await_agent(&json!({ "id": parent, "state": "ended", "ending": "done" }));
}

#[test]
#[ignore = "needs Node"]
fn a_stopped_run_or_task_is_no_success_and_is_not_retried() {
    let world =
        world_with(vec![("hang", vec![bash("", "echo work >>notes; sleep 600"), say("Not reached")])]);
    let stop_the_stuck = || {
        let id = world.await_agent(&json!({ "activity": "sleep 600" }));
        world.cli(&["stop", &id]).run().exits(0);
    };
    let mut run = with_binary(&world, "pi-bridge", &["run", "hang"]).start();
    stop_the_stuck();
    run.finish().exits(130);

    world.write("tasks", "hang\nhang again\nnever");
    let mut batch = with_binary(&world, "pi-bridge", &["batch", "tasks", "--retries=1", "--out=out"]).start();
    let whole = world.await_agent(&json!({ "agent": "batch", "canTell": false }));
    world.await_agent(&json!({ "parent": whole, "activity": "sleep 600" }));
    stop_the_stuck();
    world.await_agent(&json!({ "label": "hang again", "activity": "sleep 600" }));
    world.cli(&["stop", &whole]).run().exits(0);
    batch.finish().exits(130);
    assert!(world.json_lines("out").iter().all(|it| it["exitCode"] == 130 && it["attempts"] == 1));
    world.await_agent(&json!({ "id": whole, "ending": "stopped" }));

    world.write("tasks", "hang");
    let mut batch = with_binary(&world, "pi-bridge", &["batch", "tasks"]).start();
    stop_the_stuck();
    batch.finish().exits(1);
}
