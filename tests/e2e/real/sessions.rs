//! Subagents that are further sessions in their launcher's process.

use serde_json::{Value, json};

use super::model::{Turn, bash, call, say};
use super::packages::{gate_foreground_children, tintinweb_call};
use super::root::{ask, start, submit};
use super::{install, package, pi_example, with_binary, world_with};
use crate::support::process::Launch;

pub(super) const TINTINWEB: &str = "@tintinweb/pi-subagents";

#[test]
#[ignore = "needs Node"]
fn under_a_root_pi_they_ask_through_the_inbox_and_their_end_stops_nothing() {
    let delegate = |is_async| json!({ "agent": "delegate", "task": "clean", "async": is_async });
    for (launcher, tool, arguments) in [
        (TINTINWEB, "Agent", tintinweb_call("clean", false)),
        ("pi-subagents", "subagent", delegate(false)),
        ("pi-subagents", "subagent", delegate(true)),
    ] {
        let world = world_with(vec![("go on", vec![call(tool, arguments.clone()), say("Came back")])]);
        install(&world, &[package(launcher), pi_example("permission-gate.ts")]);
        if arguments["async"] == false {
            gate_foreground_children(&world);
        }
        let mut pty = start(&world, &["--bridge-log", "log", "--exclude-tools", "subagents_enable"]);
        submit(&mut pty, "go on");
        pty.shows(&["╭ subagent · ", "The build is stale.", "rm -rf target"]);
        world.await_pending(1);
        pty.answer_in_pi("Allow?", "y");
        crate::support::until("the command to run", || (!world.path("target").exists()).then_some(()));
        assert_eq!(world.json_lines("log")[0]["reply"]["value"], "Yes", "{launcher}");

        let mut asked = ask(&world, &["input", "Still there?"]);
        pty.answer_in_pi("Still there?", "here\r");
        asked.finish().exits(0).prints("here\n");
    }
}

#[test]
#[ignore = "needs Node"]
fn under_a_root_pi_they_can_use_packages_that_ask() {
    let options =
        json!([{ "label": "Red", "description": "warm" }, { "label": "Blue", "description": "cold" }]);
    let questions =
        json!({ "questions": [{ "question": "Which colour?", "header": "Colour", "options": options }] });
    let world = world_with(vec![
        ("go on", vec![call("Agent", tintinweb_call("ask and tidy", false)), say("Back: {result}")]),
        (
            "ask and tidy",
            vec![call("ask_user_question", questions), bash("", "rm -rf target"), say("Tidied")],
        ),
    ]);
    let config = json!({ "permission": { "*": "allow", "bash": { "*": "ask" } } });
    world.write(".pi/agent/extensions/pi-permission-system/config.json", config.to_string());
    let names = [TINTINWEB, "@gotgenes/pi-permission-system", "@juicesharp/rpiv-ask-user-question"];
    install(&world, &names.map(package));
    let mut pty = start(&world, &[]);
    submit(&mut pty, "go on");
    pty.shows(&["subagent", "Red — warm"]);
    pty.answer_in_pi("Which colour?", "1");
    pty.answer_in_pi("Permission Required", "1");
    pty.shows(&["Back: "]);
    assert!(!world.path("target").exists());
}

#[test]
#[ignore = "needs Node"]
fn a_subagents_session_that_loads_the_extension_neither_starts_nor_stops_the_root() {
    let world = world_with(vec![]);
    install(&world, &[]);
    let mut pty = start(&world, &[]);
    world.write("command", "sub-session");
    assert_eq!(world.await_lines("answers", 1), ["\"sub-session ended\""]);
    let members: Vec<_> = world.json_lines("ready").iter().map(|ready| ready["members"][0].clone()).collect();
    assert_eq!(members, ["registerHandler", "sendAndWait"]);
    let mut asked = ask(&world, &["input", "Still there?"]);
    pty.answer_in_pi("Still there?", "here\r");
    asked.finish().exits(0).prints("here\n");
}

#[test]
#[ignore = "needs Node"]
fn each_has_its_own_last_message_and_label() {
    let both = ["first task", "second task"].map(|task| ("Agent", tintinweb_call(task, false)));
    let world = world_with(vec![
        ("go on", vec![Turn::Calls(both.into()), say("done")]),
        ("first task", vec![bash("Removing a.", "rm -rf a"), say("ok")]),
        ("second task", vec![bash("Only reading.", "sudo -V"), say("ok")]),
    ]);
    install(&world, &[package(TINTINWEB), pi_example("permission-gate.ts")]);
    let mut run = with_binary(&world, "pi-bridge", &["run", "go on", "--ui=inbox"]).start();
    let pending = world.await_pending(2);
    for each in &pending {
        let is_removal = each["payload"]["title"].as_str().unwrap().contains("rm -rf a");
        assert_eq!(each["lastMessage"], if is_removal { "Removing a." } else { "Only reading." });
        assert_eq!(each["agentPath"], json!(["pi"]));
        world.answer(each, &["No"]).exits(0);
    }
    assert!(pending[0]["label"] != pending[1]["label"] && pending[0]["label"] != Value::Null);
    run.finish().exits(0);
}
