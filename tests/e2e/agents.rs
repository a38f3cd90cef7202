//! The list of agents, as their hooks report to it.

use serde_json::{Value, json};

use crate::support::World;
use crate::support::process::Launch;
#[cfg(unix)]
use crate::support::{pty::Pty, until};

/// This process stands in for Claude Code. Returns what its hook prints.
fn report(world: &World, session: &str, event: &str, mut more: Value) -> String {
    (more["session_id"], more["hook_event_name"]) = (session.into(), event.into());
    more["cwd"] = json!(world.path("shop"));
    world.cli(&["hook", "claude"]).run_with(more.to_string()).exits(0).stdout.clone()
}

/// Starts a turn that seems to have gone on for `seconds`.
fn begin(world: &World, session: &str, seconds: u64) -> String {
    report(world, session, "UserPromptSubmit", json!({ "prompt": session }));
    let id = world.await_agent(&json!({ "label": session }));
    change(world, &id, "turnBegan", seconds);
    id
}

/// Moves a time of an agent's into the past.
fn change(world: &World, id: &str, time: &str, seconds: u64) {
    let file = format!(".pi-bridge/agents/{id}.json");
    let mut record: Value = std::fs::read_to_string(world.path(&file)).unwrap().parse().unwrap();
    record[time] = (record[time].as_u64().unwrap() - 1000 * seconds).into();
    world.write("draft", record.to_string());
    std::fs::rename(world.path("draft"), world.path(&file)).unwrap();
}

#[test]
fn a_subagent_is_under_its_parent_and_an_ended_agent_goes_with_its_last_message() {
    let world = World::new();
    world.cli(&["ps"]).run().exits(0).prints("").says("no agent is running");
    world.cli(&["tell", "abc", "Hello"]).run().exits(4).says("no agent has the id abc");
    let id = begin(&world, "Fix the cart", 0);
    report(&world, "Fix the cart", "SubagentStart", json!({ "agent_id": "1", "agent_type": "reviewer" }));
    world.write(".pi-bridge/agents/junk.json", "[");
    let table = world.cli(&["ps"]).run().exits(0).stdout.clone();
    let lines: Vec<_> = table.lines().map(|line| &line[10..line.rfind(' ').unwrap()]).collect();
    assert_eq!(lines, ["shop  claude (Fix the cart)  working", "shop  └ reviewer             working"]);
    let below = world.await_agent(&json!({ "parent": id, "canTell": false, "canStop": false }));
    world.cli(&["stop", &below]).run().exits(1).says("with the agent that started it");

    report(&world, "Fix the cart", "Stop", json!({ "last_assistant_message": "Private words" }));
    report(&world, "Fix the cart", "SessionEnd", json!({}));
    world.await_agent(&json!({ "state": "ended", "ending": "done", "lastMessage": "Private words" }));
    change(&world, &id, "since", 601);
    assert_eq!(world.agents().len(), 1);
    assert!(!world.path(&format!(".pi-bridge/agents/{id}.json")).exists());
}

#[test]
fn a_report_that_cant_be_written_fails_no_agent() {
    let world = World::new();
    world.write(".pi-bridge/agents", "");
    assert_eq!(report(&world, "a", "UserPromptSubmit", json!({ "prompt": "a" })), "");
}

#[test]
#[cfg(unix)]
fn attach_lists_the_agents_beside_its_requests_and_replies_to_one() {
    let world = World::new();
    begin(&world, "Fix the cart", 0);
    let mut pty = Pty::new(&world.cli(&["attach"]), 100, 24);
    pty.shows(&["Nothing is waiting.", "shop  claude (Fix the cart)  working"]);
    pty.press("\x01");
    pty.answer("Which agent?", "1");
    pty.answer("Reply", "1");
    pty.answer("Your message", "Mind the gap\r");
    pty.shows(&["Queued for claude", "Recent", "pi-bridge tell"]);
    assert!(report(&world, "Fix the cart", "PostToolUse", json!({})).contains("Mind the gap"));

    world.write("api/file", "");
    let host = world.host(&["--ui=inbox"]);
    let _asked = host.cli(&["ask", "confirm", "Go?"]).current_dir(world.path("api")).start();
    pty.shows(&["❯ api ", "Go?", "Agents (ctrl-a)", "shop claude"]);
}

#[test]
#[cfg(unix)]
fn the_end_of_a_long_turn_rings_and_notifies_and_that_of_a_short_one_does_not() {
    let world = World::new();
    for (session, seconds) in [("over", 60), ("long", 60), ("breaks", 60), ("short", 0)] {
        begin(&world, session, seconds);
    }
    report(&world, "over", "Stop", json!({}));
    report(&world, "short", "Stop", json!({}));
    let notify = ["attach", "--notify-finished", "--notify-command", "sh -c 'echo \"$(cat)\" >>told'"];
    let pty = Pty::new(&world.cli(&notify), 100, 24);
    pty.shows(&["claude (long)"]);
    report(&world, "short", "UserPromptSubmit", json!({}));
    report(&world, "short", "Stop", json!({}));
    report(&world, "long", "Stop", json!({ "last_assistant_message": "And the changelog?" }));
    world.await_lines("told", 1);
    report(&world, "breaks", "StopFailure", json!({}));
    world.await_lines("told", 2);
    let told: Vec<_> = world
        .json_lines("told")
        .iter()
        .map(|it| json!([it["kind"], it["label"], it["lastMessage"]]))
        .collect();
    assert_eq!(told, [json!(["finished", "long", "And the changelog?"]), json!(["failed", "breaks", null])]);
    until("the bell", || pty.raw().contains('\x07').then_some(()));
}
