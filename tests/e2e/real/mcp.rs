//! `pi-bridge mcp`, with other people's clients.

use serde_json::{Value, json};

use super::model::{Turn, say};
use super::{fixture, with_binary, world_with};
use crate::support::process::{Launch, Process};
use crate::support::{BINARY, World, until};

struct Sdk {
    process: Process,
    lines_read: usize,
}

impl Sdk {
    fn start(world: &World) -> Self {
        Self {
            process: world.program("node").args([&fixture("mcp-client.mjs"), BINARY]).start(),
            lines_read: 0,
        }
    }

    fn call(&mut self, name: &str, arguments: &Value) {
        self.process.tell(&json!({ "name": name, "arguments": arguments }));
    }

    fn next(&mut self) -> Value {
        let line =
            until("a result", || self.process.await_stdout("{").lines().nth(self.lines_read)?.parse().ok());
        self.lines_read += 1;
        line
    }
}

#[test]
#[ignore = "needs Node"]
fn the_sdk_asks_through_whichever_host_is_running() {
    let world = World::new();
    let mut sdk = Sdk::start(&world);
    let tools = sdk.next();
    assert_eq!([0, 1, 2].map(|at| &tools["tools"][at]["name"]), ["ask_user_question", "confirm", "notify"]);

    let confirm = json!({ "title": "Go?", "message": null, "context": "why" });
    for ui in [None, Some("none")] {
        let _host = ui.map(|ui| world.host(&["--ui", ui]));
        sdk.call("confirm", &confirm);
        let result = sdk.next();
        assert_eq!(
            (&result["isError"], &result["structuredContent"]),
            (&json!(true), &json!({ "outcome": "unanswered" }))
        );
        assert!(result["content"][0]["text"].as_str().unwrap().contains("This is not consent"));
    }

    let host = world.host(&["--ui", "inbox"]);
    let form =
        json!({ "questions": [{ "question": "Which?", "options": [{ "label": "a" }] }], "context": "why" });
    for (tool, arguments, answer, facts) in [
        ("confirm", &confirm, "yes", json!({ "outcome": "answered", "confirmed": true })),
        ("confirm", &confirm, "no", json!({ "outcome": "answered", "confirmed": false })),
        ("confirm", &confirm, "--dismiss", json!({ "outcome": "dismissed" })),
        (
            "ask_user_question",
            &form,
            "mine",
            json!({ "outcome": "answered", "answers": { "Which?": "mine" } }),
        ),
    ] {
        sdk.call(tool, arguments);
        let pending = &world.await_pending(1)[0];
        assert_eq!([&pending["agentPath"][0], &pending["lastMessage"]], ["sdk", "why"]);
        sdk.process.await_stderr("Waiting for the person");
        world.answer(pending, &[answer]).exits(0);
        assert_eq!(sdk.next()["structuredContent"], facts);
    }
    sdk.call("notify", &json!({ "message": "news", "level": "error" }));
    assert_eq!(sdk.next()["isError"], false);
    host.process.await_stderr("• sdk: error: news");
    sdk.call("confirm", &json!({}));
    assert_eq!(sdk.next()["isError"], true);

    sdk.call("confirm", &confirm);
    world.await_pending(1);
    sdk.process.tell(&"cancel");
    world.await_pending(0);
}

#[test]
fn closing_stdin_withdraws_the_dialog() {
    let world = World::new();
    let host = world.host(&["--ui", "inbox", "--log", "log"]);
    let mut server = host.cli(&["mcp"]).start();
    let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "raw", "version": "1" } });
    server.tell(&json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello }));
    server.tell(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
    server.tell(&json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": { "name": "confirm", "arguments": { "title": "Go?" } } }));
    world.await_pending(1);
    server.child.stdin.take();
    assert!(server.finish().exits(0).stdout.contains("withdrawn"));
    assert!(world.await_lines("log", 1)[0].contains(r#""outcome":"cancelled""#));
}

#[test]
#[ignore = "needs Node"]
fn pi_asks_through_its_built_in_mcp_support() {
    let call = Turn::Call(String::new(), "mcp__person__confirm", json!({ "title": "Go?" }));
    let world = world_with(vec![("ask", vec![call, say("{result}")])]);
    let server = json!({ "command": "pi-bridge", "args": ["mcp"], "exposure": "direct" });
    world.write(".pi/agent/mcp.json", json!({ "mcpServers": { "person": server } }).to_string());
    let _host = world.host(&["--ui", "inbox"]);
    let mut pi = with_binary(&world, "pi", &["-p", "ask"]).start();
    pi.child.stdin.take();
    world.answer(&world.await_pending(1)[0], &["yes"]).exits(0);
    assert!(pi.finish().exits(0).stdout.contains("The person answered yes."));
}
