//! The dialogs of a Pi that has a terminal, answered there or from the inbox.

use serde_json::json;

use super::model::say;
use super::root::{DOWN, pi, start, submit};
use super::{fixture, install, pi_example, world_with};
use crate::support::pty::Pty;
use crate::support::{World, until};

fn await_removal(world: &World) {
    until("the command to run", || (!world.path("target").exists()).then_some(()));
}

#[test]
#[ignore = "needs Node"]
fn a_root_pis_own_gate_is_answered_here_or_elsewhere_and_never_by_a_rule() {
    let world = world_with(vec![]);
    install(&world, &[pi_example("permission-gate.ts")]);
    world.write("rules", "[[rule]]\nanswer = 'Yes'");
    let notify = "--bridge-notify-command=sh -c 'cat >>told'";
    let mut pty = start(&world, &["--bridge-rules=rules", "--bridge-log=log", notify]);
    submit(&mut pty, "clean");
    assert_eq!(world.await_pending(1)[0]["agentPath"], json!(["pi"]));
    assert!(!pty.shows(&["Allow?", "→ Yes"]).contains("asks"));
    pty.press(&format!("{DOWN}\r"));
    pty.shows(&["Result: Blocked by user"]);
    world.await_pending(0);

    for (answer, result) in [(&["No", "--always"][..], 2), (&["Yes"], 3)] {
        submit(&mut pty, &format!("clean {result}"));
        world.answer(&world.await_pending(1)[0], answer).exits(0);
        pty.drops("Allow?");
        until("the turn to end", || (pty.raw().matches("Result:").count() >= result).then_some(()));
    }
    await_removal(&world);
    let ends: Vec<_> =
        world.json_lines("log").iter().map(|it| json!([it["reply"]["value"], it["answerer"]])).collect();
    assert_eq!(json!(ends), json!([["No", "pi"], ["No", "answer"], ["Yes", "answer"]]));
    world.await_lines("told", 3);
}

#[test]
#[ignore = "needs Node"]
fn a_childs_own_screen_and_editor_are_held_by_its_root_and_outlive_it() {
    let world = world_with(vec![]);
    install(&world, &[fixture("careless.ts")]);
    let mut host = world.host(&["--ui=inbox"]);
    let open = |pattern: &str, starts| {
        let mut pty = Pty::new(pi(&world, &[]).envs(host.vars()).env("CARELESS", pattern), 80, 30);
        world.await_lines("ready", starts);
        submit(&mut pty, "clean");
        pty
    };
    let pty = open("custom", 1);
    world.answer(&world.await_pending(1)[0], &["--dismiss"]).exits(0);
    pty.shows(&["Result: The question about this call was dismissed"]);

    let pty = open("custom", 2);
    let mut attach = Pty::new(&world.cli(&["attach"]), 60, 24);
    attach.shows(&["Allow it? a: allow", "ctrl-x dismiss"]);
    attach.press("d");
    pty.shows(&["Result: Blocked by user"]);

    let pty = open("editor", 3);
    world.answer(&world.await_pending(1)[0], &["because"]).exits(0);
    pty.drops("draft");
    await_removal(&world);

    world.write("target/file", "");
    let mut pty = open("select", 4);
    world.await_pending(1);
    host.process.kill();
    pty.shows(&["Allow it?"]);
    pty.press("\r");
    await_removal(&world);
}

#[test]
#[ignore = "needs Node"]
fn what_next_is_held_but_a_menu_that_the_person_opens_is_not() {
    let world =
        world_with(vec![("PLAN MODE ACTIVE", vec![say("Plan:\n1. Read the parser\n2. Mend the parser")])]);
    install(&world, &[pi_example("plan-mode/index.ts"), pi_example("timed-confirm.ts")]);
    let mut pty = start(&world, &["--plan", "--bridge-log=log"]);
    submit(&mut pty, "/timed-select");
    pty.shows(&["Option A"]);
    pty.press("\r");
    pty.shows(&["Selected: Option A"]);
    submit(&mut pty, "think");
    world.answer(&world.await_pending(1)[0], &["Stay in plan mode"]).exits(0);
    pty.drops("what next");
    assert_eq!(world.json_lines("log").len(), 1);
}

#[test]
#[ignore = "needs Node"]
fn a_menu_that_opens_just_after_the_turn_is_held() {
    let world = world_with(vec![]);
    install(&world, &[fixture("careless.ts")]);
    let mut pty = Pty::new(pi(&world, &[]).env("CARELESS", "late-menu"), 80, 30);
    world.await_lines("ready", 1);
    submit(&mut pty, "think");
    pty.shows(&["Implement here"]);
    world.answer(&world.await_pending(1)[0], &["Stay"]).exits(0);
    pty.drops("Implement here");
}
