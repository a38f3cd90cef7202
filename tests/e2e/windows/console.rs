//! Dialogs and Ctrl-C on a console, and a hook whose agent goes.

use serde_json::json;

use super::Console;
use crate::support::process::{Launch, await_end};
use crate::support::{BINARY, World, until};

fn hosted<'a>(world: &'a World, question: &[&str]) -> Console<'a> {
    let console = Console::new(
        world,
        world.cli(&["host", "--ui=terminal", "--log=log", "--", BINARY, "ask"]).args(question),
    );
    world.await_pending(1);
    console
}

#[test]
fn a_key_answers_a_dialog() {
    let world = World::new();
    let mut console = hosted(&world, &["confirm", "Go?"]);
    console.press_until("y", || !world.lines("log").is_empty());
    console.helper.finish().exits(0);
}

#[test]
fn an_emoji_is_typed_whole() {
    let world = World::new();
    let mut console = hosted(&world, &["input", "Name?"]);
    until("the dialog to take keys", || console.screen().contains("dismiss").then_some(()));
    console.press("é😀x\x08日\r");
    console.helper.finish().exits(0);
    assert_eq!(world.json_lines("log")[0]["reply"]["value"], "é😀日");
}

#[test]
fn ctrl_c_is_never_taken_for_a_failure() {
    for _ in 0..8 {
        let world = World::new();
        let mut console =
            Console::new(&world, &world.with_fake_pi(&["run", "do: mark pid; hang", "--ui=none"]));
        let pi = world.await_mark("pid");
        console.press("\x03");
        console.helper.finish().exits(130);
        await_end(pi);
    }
}

#[test]
fn an_argument_with_a_line_break_gets_advice() {
    let done = World::new().with_fake_pi(&["run", "hi", "--", "--append-system-prompt", "a\nb"]).run();
    done.says("Put that text in a file");
}

#[test]
fn a_hooks_question_ends_with_its_agent() {
    let world = World::new();
    let _host = world.host(&["--ui=inbox"]);
    let call = json!({ "hook_event_name": "PermissionRequest", "tool_name": "Bash", "tool_input": { "command": "ls" } });
    world.write("call", call.to_string());
    world.write("hook.cmd", format!("@\"{BINARY}\" hook codex <call\r\n"));
    let mut agent = world.program(crate::support::helper()).args(["do", r"start .\hook.cmd; hang"]).start();
    world.await_pending(1);
    agent.kill();
    world.await_pending(0);
}
