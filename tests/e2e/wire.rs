//! The host, as a peer that knows only the wire protocol sees it.

use pi_bridge_protocol::limits::{FRAME_BYTES, HANDSHAKE_FRAME_BYTES};
use serde_json::{Value, json};

use crate::support::peer::{Peer, auth, cancel, event, frame, request, with};
use crate::support::process::await_end;
use crate::support::{World, handler};

fn echo(id: &str) -> Value {
    request(id, "t", json!(id))
}

/// A request whose handler runs `script` first.
fn scripted(id: &str, script: &str) -> Value {
    request(id, "t", json!({ "do": script }))
}

fn error_of(response: &Value) -> [&str; 3] {
    assert!(response["payload"].is_null());
    ["id", "errorCode", "error"].map(|field| response[field].as_str().unwrap())
}

#[test]
fn a_request_may_follow_the_token_in_one_write() {
    let world = World::new();
    let host = world.host(&[&handler("t")]);
    let mut peer = Peer::stranger(&host.endpoint);
    let meta = json!({ "agentName": "worker", "lastMessage": "why", "sessionFile": "s.jsonl" });
    peer.write(&[frame(&auth(&host.token)), frame(&with(echo("1"), "meta", meta.clone()))].concat());

    assert_eq!(peer.receive()["payload"]["protocol"], 2);
    let seen = with(echo("1"), "meta", with(meta, "agentPath", ["worker"]));
    let response = peer.receive();
    assert_eq!([&response["id"], &response["type"], &response["contentType"]], ["1", "response", "t"]);
    assert_eq!(with(response["payload"].clone(), "type", "request"), seen);
}

#[test]
fn a_stranger_is_closed_without_a_word() {
    let world = World::new();
    let host = world.host(&[&handler("t")]);
    let padded = |size: usize| {
        let auth = auth(&host.token).to_string();
        frame(&(" ".repeat(size - auth.len()) + &auth))
    };
    let firsts =
        [auth("wrong"), auth(&host.token[..79]), echo("1"), json!(null), json!([]), event("auth", json!(7))];
    for first in firsts.iter().map(frame).chain([padded(HANDSHAKE_FRAME_BYTES + 1)[..4].to_vec()]) {
        let mut peer = Peer::stranger(&host.endpoint);
        peer.write(&first);
        assert_eq!(peer.next_text(), None);
    }
    let mut peer = Peer::stranger(&host.endpoint);
    peer.write(&padded(HANDSHAKE_FRAME_BYTES));
    assert_eq!(peer.receive()["contentType"], "auth_ack");
}

#[test]
fn a_bad_frame_closes_only_its_connection() {
    let world = World::new();
    let host = world.host(&[&handler("t")]);
    let mut good = host.asker();
    for bad in [
        frame("{nope"),
        frame(""),
        frame(&json!({ "type": "request", "contentType": "t" })),
        frame(&json!({ "id": "1", "type": "request" })),
        frame(&request("1", &"t".repeat(257), json!(1))),
        u32::try_from(FRAME_BYTES + 1).unwrap().to_be_bytes().into(),
    ] {
        let mut peer = host.asker();
        peer.write(&bad);
        assert_eq!(peer.next_text(), None);
    }
    assert_eq!(good.call(&echo("1"))["payload"]["payload"], "1");
    assert!(!host.process.await_stderr("limit of 10485760 bytes").contains(&host.token));
}

#[test]
fn unknown_things_are_ignored() {
    let world = World::new();
    let host = world.host(&[&handler("t")]);
    let mut peer = host.asker();
    for ignored in [
        with(echo("1"), "type", "gossip"),
        with(echo("2"), "type", "response"),
        event("x", json!(1)),
        cancel("?"),
    ] {
        peer.send(&ignored);
    }
    assert_eq!(peer.call(&with(with(echo("3"), "novel", true), "meta", Value::Null))["id"], "3");
}

#[test]
fn errors_keep_the_typescript_bridges_texts_and_add_codes() {
    let world = World::new();
    let host = world.host(&[&handler("t")]);
    let mut peer = host.asker();
    for (request, code, text) in [
        (request("1", "x\u{1b}", json!(1)), "no_handler", "No handler registered for contentType \"x?\""),
        (scripted("1", "exit 1"), "handler_failed", "Internal handler error"),
        (scripted("1", "print nonsense"), "handler_failed", "Internal handler error"),
        (with(scripted("1", "hang"), "timeoutMs", 20.5), "timed_out", "handler timed out"),
        (
            request("1", "ui.select", json!({ "title": "?", "options": [] })),
            "invalid_request",
            "not a valid ui.select: it has no options",
        ),
    ] {
        assert_eq!(error_of(&peer.call(&request)), ["1", code, text]);
    }
    assert_eq!(
        peer.call(&scripted("2", "exit 0")),
        json!({ "id": "2", "type": "response", "contentType": "t", "payload": null })
    );
}

#[test]
fn handlers_take_turns_and_skip_what_ended_in_the_queue() {
    let world = World::new();
    let host = world.host(&[&format!("{} seen", handler("t"))]);
    let mut peer = host.asker();
    peer.send(&scripted("first", "await go"));
    for message in [echo("cancelled"), with(echo("expired"), "timeoutMs", 1), echo("second"), echo("third")] {
        peer.send(&message);
    }
    assert_eq!(error_of(&peer.receive())[..2], ["expired", "timed_out"]);
    assert_eq!(error_of(&peer.call(&cancel("cancelled"))), ["cancelled"; 3]);
    assert_eq!(error_of(&peer.call(&request("refused", "x", json!(1))))[..2], ["refused", "no_handler"]);

    world.write("go", "");
    let order = ["first", "second", "third"];
    assert_eq!(order.map(|_| peer.receive()["id"].clone()), order);
    assert_eq!(world.json_lines("seen").iter().map(|seen| &seen["id"]).collect::<Vec<_>>(), order);
}

#[test]
fn a_cancel_or_a_disconnect_kills_the_handler_and_frees_the_queue() {
    let world = World::new();
    let host = world.host(&[&handler("t")]);
    let (mut first, mut second, mut third) = (host.asker(), host.asker(), host.asker());
    first.send(&scripted("1", "mark first; hang"));
    let handler = world.await_mark("first");
    second.send(&scripted("1", "mark second; hang"));
    third.send(&cancel("1"));
    third.sync();
    first.sync();

    assert_eq!(error_of(&first.call(&cancel("1")))[1], "cancelled");
    await_end(handler);
    let handler = world.await_mark("second");
    drop(second);
    await_end(handler);
    assert_eq!(third.call(&echo("1"))["payload"]["payload"], "1");
}

#[test]
fn an_event_reaches_its_handler_while_a_request_is_open() {
    let world = World::new();
    let host = world.host(&[&format!("{} seen", handler("t"))]);
    let mut peer = host.asker();
    peer.send(&scripted("1", "hang"));
    peer.send(&event("t", json!("news")));
    assert!(world.await_lines("seen", 2).iter().any(|line| line.contains("news")));
    peer.sync();
}

#[test]
fn payloads_pass_untouched_but_for_half_an_emoji() {
    let world = World::new();
    let host = world.host(&[&handler("t")]);
    let mut peer = host.asker();
    let payload = r#"{"z":18446744073709551617000,"a":1.0,"cut":"\ud83d"}"#;
    peer.send(&format!(r#"{{"id":"1","type":"request","contentType":"t","payload":{payload}}}"#));
    assert!(peer.next_text().unwrap().contains(&payload.replace("d83d", "fffd")));

    let large = "x".repeat(9_000_000);
    assert!(peer.call(&request("2", "t", json!(large)))["payload"]["payload"] == large);
}

#[test]
fn an_id_in_use_is_refused_and_the_first_request_lives_on() {
    let world = World::new();
    let host = world.host(&[&handler("t")]);
    let mut peer = host.asker();
    peer.send(&scripted("1", "await go"));
    assert_eq!(error_of(&peer.call(&echo("1")))[1], "invalid_request");
    world.write("go", "");
    assert_eq!(peer.receive()["payload"]["payload"]["do"], "await go");
    assert_eq!(peer.call(&echo("1"))["payload"]["payload"], "1");
}

#[test]
fn a_root_says_whether_asking_has_a_point() {
    let world = World::new();
    let announces = |host: &crate::support::Host<'_>| {
        let ack = Peer::stranger(&host.endpoint).call(&auth(&host.token));
        ack["payload"]["features"].as_array().unwrap().contains(&json!("dialogs"))
    };
    for (options, wanted) in [("--ui=none", false), ("--ui=inbox", true), ("--log=log", true)] {
        let outer = world.host(&[options]);
        let inner = world.host_from(&mut outer.cli(&["host"]));
        assert_eq!([announces(&outer), announces(&inner)], [wanted; 2], "{options}");
    }
}

#[test]
fn an_unshown_dialog_is_logged_at_the_top_and_no_rule_or_inbox_takes_it() {
    let world = World::new();
    world.write("rules", "[[rule]]\nanswer = { value = 'yes' }");
    let outer = world.host(&["--ui", "inbox", "--rules", "rules", "--log", "log"]);
    let inner = world.host_from(&mut outer.cli(&["host"]));
    let response = inner.asker().call(&request("1", "ui.unshown", json!({ "title": "No screen" })));
    assert_eq!(
        [&response["errorCode"], &world.json_lines("log")[0]["outcome"]],
        ["no_handler", "unanswered"]
    );
    outer.process.await_stderr("subagent: No screen");
}
