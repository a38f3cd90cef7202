//! Answering from elsewhere, by rule and once for all; and the record of it.

use std::collections::HashMap;
use std::thread;

use serde_json::{Value, json};

use crate::support::peer::{Peer, event, request};
use crate::support::process::Launch;
use crate::support::{World, helper};

fn offer(id: &Value, answer: &Value) -> Value {
    request("offer", "bridge.answer", json!({ "id": id, "answer": answer }))
}

#[test]
fn pending_lists_every_hosts_requests() {
    let world = World::new();
    world.cli(&["pending"]).run().exits(0).prints("").says("nothing is waiting");
    let (one, two) = (world.host(&["--ui", "inbox"]), world.host(&["--ui", "inbox", "--agent", "b"]));
    let _first = one.cli(&["ask", "select", "Pick\u{1b}]0;x\u{7}", "x", "y", "--context", "why"]).start();
    let pending = world.await_pending(1).remove(0);
    let expected = json!({
        "id": pending["id"], "agentPath": ["subagent"], "contentType": "ui.select", "lastMessage": "why", "cwd": world.path("").components().as_path(),
        "payload": { "title": "Pick\u{1b}]0;x\u{7}", "options": ["x", "y"] }, "waitingMs": pending["waitingMs"].as_u64(),
    });
    assert_eq!(pending, expected);

    let _second = two.cli(&["ask", "raw", "deploy", "7"]).start();
    world.await_pending(2);
    let listed = world.cli(&["pending"]).run().stdout;
    assert!(listed.contains("Pick␛]0;x␇\n    [x | y]") && listed.contains("  b  deploy"), "{listed}");
}

#[test]
fn an_answer_must_fit_and_come_in_time() {
    let world = World::new();
    let host = world.host(&["--ui", "inbox"]);
    let mut ask = host.cli(&["ask", "select", "Where?", "staging", "production"]).start();
    let pending = &world.await_pending(1)[0];
    for misfit in [&["moon"][..], &["--raw", r#"{"value":"moon"}"#], &["--raw", "true"]] {
        world.answer(pending, misfit).exits(1).says("still waits");
    }
    world.answer(pending, &["Staging"]).exits(0);
    ask.finish().exits(0).prints("staging\n");
    world.answer(pending, &["--dismiss"]).exits(1).says("has already ended");
    world
        .answer(&json!({ "id": format!("{}0", pending["id"].as_str().unwrap()) }), &["x"])
        .exits(1)
        .says("there is no request");
    world.answer(pending, &[]).exits(4);
}

#[test]
fn two_answerers_racing_answer_each_request_once() {
    let world = World::new();
    let host = world.host(&["--ui", "inbox"]);
    // It never reads, and must hold up nobody.
    let mut stalled = host.answerer();
    stalled.send(&request("w", "bridge.watch", Value::Null));
    let mut asker = host.asker();
    (1..=1000).for_each(|id| asker.send(&request(&id.to_string(), "t", json!("x".repeat(1000)))));
    asker.sync();

    let race = |name: &'static str, mut peer: Peer| {
        let wins =
            move |id: &i32| peer.call(&offer(&json!(id), &json!({ "reply": name })))["errorCode"] != "ended";
        thread::spawn(move || {
            (1..=1000).filter(wins).map(|id| (id.to_string(), json!(name))).collect::<Vec<_>>()
        })
    };
    let racers = [race("a", host.answerer()), race("b", host.answerer())];
    let wins = racers.map(|racer| racer.join().unwrap()).concat();
    let reply = |_| {
        let response = asker.receive();
        (response["id"].as_str().unwrap().to_owned(), response["payload"].clone())
    };
    let replies: HashMap<_, _> = (0..1000).map(reply).collect();
    assert_eq!((wins.len(), replies), (1000, wins.into_iter().collect()));
    asker.sync();
}

#[test]
fn one_always_settles_fifteen_identical_requests_and_no_other() {
    let world = World::new();
    world.write("elsewhere/file", "");
    let host = world.host(&["--ui", "inbox", "--log", "log"]);
    let ask = |title| host.cli(&["ask", "confirm", title]);
    let mut waiting: Vec<_> = (0..10).map(|_| ask("Run tests?").start()).collect();
    let first = world.await_pending(10).remove(0);
    let _other_title = ask("Run tests!").start();
    world.await_pending(11);
    world.answer(&first, &["yes", "--always"]).exits(0);
    waiting.extend((0..5).map(|_| ask("Run tests?").start()));
    for ask in &mut waiting {
        ask.finish().exits(0);
    }
    let _other_directory = ask("Run tests?").current_dir(world.path("elsewhere")).start();
    world.await_pending(2);

    let deciders: Vec<_> = world.json_lines("log").iter().map(|line| line["decidedBy"].clone()).collect();
    assert_eq!(deciders, [vec!["attach"], vec!["remembered"; 14]].concat());
}

#[test]
fn an_agent_cannot_approve_itself() {
    let world = World::new();
    let host = world.host(&["--ui", "inbox"]);
    let (mut asker, mut answerer) = (host.asker(), host.answerer());
    asker.send(&request("1", "ui.confirm", json!({ "title": "Go?" })));
    for attempt in [request("w", "bridge.watch", json!({})), offer(&json!(1), &json!({ "text": "yes" }))] {
        assert_eq!(asker.call(&attempt)["errorCode"], "invalid_request");
    }
    assert_eq!(answerer.call(&request("1", "t", json!(1)))["errorCode"], "invalid_request");

    let id = world.await_pending(1)[0]["id"].as_str().unwrap().to_owned();
    for args in
        [&["pending"][..], &["answer", &id, "yes"], &["attach"], &["ps"], &["tell", "a", "b"], &["stop", "a"]]
    {
        host.cli(args).run().exits(1).prints("").says("Use another terminal");
    }
    // A child's event never passes for the root's word to an answerer.
    assert_eq!(answerer.call(&request("w", "bridge.watch", json!({})))["contentType"], "bridge.arrived");
    assert_eq!(answerer.receive()["id"], "w");
    asker.send(&event("bridge.left", json!({ "id": 1, "outcome": "answered" })));
    asker.send(&event("news", json!(1)));
    assert_eq!(answerer.receive()["contentType"], "news");
}

#[test]
fn the_answering_token_is_in_no_childs_environment() {
    let world = World::new();
    let mut host = world.cli(&["host", "--", &helper(), "do", "environment; print end; await go"]).start();
    let environment = host.await_stdout("\nend");
    let record: Value = std::fs::read_to_string(world.host_record()).unwrap().parse().unwrap();
    world.write("go", "");
    host.finish().exits(0);
    assert!(environment.contains(record["askingToken"].as_str().unwrap()));
    assert!(!environment.contains(record["answeringToken"].as_str().unwrap()));
}

#[test]
fn with_no_ui_a_request_is_refused_even_with_an_answerer_attached() {
    let world = World::new();
    let host = world.host(&["--ui", "none"]);
    let mut answerer = host.answerer();
    answerer.call(&request("w", "bridge.watch", Value::Null));
    host.cli(&["ask", "confirm", "Go?"]).run().exits(5);
}

#[test]
fn a_rule_reaches_a_grandchild_and_the_log_records_it() {
    let world = World::new();
    world.write("rules.toml", "\u{feff}[[rule]]\r\nagent = 'top/*/leaf'\r\nanswer = true\r\n");
    world.write("log", "torn");
    let script = "confirm Top?; child middle; child leaf; confirm Leaf?";
    let args =
        ["host", "--rules", "rules.toml", "--log", "log", "--agent", "top", "--", &helper(), "do", script];
    world.cli(&args).run().exits(0).prints("Top? Err(Unanswered)\nLeaf? Ok(Answered(true))\n");

    let [torn, refused, ruled] = &world.lines("log")[..] else { panic!("{:?}", world.lines("log")) };
    let (refused, ruled): (Value, Value) = (refused.parse().unwrap(), ruled.parse().unwrap());
    assert_eq!(
        [&json!(torn), &refused["outcome"], &refused["errorCode"]],
        ["torn", "unanswered", "no_handler"]
    );
    humantime::parse_rfc3339(ruled["time"].as_str().unwrap()).unwrap();
    let expected = json!({
        "version": 1, "time": ruled["time"], "agentPath": ["top", "middle", "leaf"], "contentType": "ui.confirm",
        "payload": { "title": "Leaf?" }, "outcome": "answered", "reply": { "confirmed": true },
        "decidedBy": "rule 1", "waitedMs": ruled["waitedMs"].as_u64(), "rule": null, "always": false, "answerer": null,
        "id": format!("{}-2", ruled["host"].as_str().unwrap()), "host": ruled["host"], "cwd": ruled["cwd"].as_str(),
    });
    assert_eq!(ruled, expected);
}

#[test]
fn a_bad_rules_file_or_log_stops_the_start() {
    let world = World::new();
    world.write("rules.toml", "[[rule]]\nanswer = true\nmacth = 'x'");
    let start =
        |option, file| world.cli(&["host", option, file, "--", &helper(), "do", "print started"]).run();
    start("--rules", "rules.toml").exits(4).prints("").says("rules.toml: line 3: unknown field `macth`");
    start("--log", "no/such/folder").exits(1).prints("").says("can't open the log");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_log_is_reported_and_stops_nothing() {
    let world = World::new();
    let host = world.host(&["--log", "/dev/full", &crate::support::handler("t")]);
    host.cli(&["ask", "raw", "t", "1"]).run().exits(0);
    host.process.await_stderr("decisions are going unrecorded");
}

#[test]
fn the_notify_command_hears_of_a_wait_and_delays_nothing() {
    let world = World::new();
    let host = world.host(&["--ui", "inbox", "--notify-command", &format!("'{}' handle seen", helper())]);
    let mut ask = host.cli(&["ask", "raw", "t", r#"{"do":"await never"}"#]).start();
    let announced: Value = world.await_lines("seen", 1)[0].parse().unwrap();
    world.answer(&announced, &["--raw", "[7]"]).exits(0);
    ask.finish().exits(0).prints("[7]\n");

    let _edit = host
        .cli(&["ask", "raw", "ui.approval", r#"{"tool":"edit","path":".env","diff":" KEY=zebra\n+A=1"}"#])
        .start();
    let announced = &world.await_lines("seen", 2)[1];
    assert!(announced.contains(".env") && !announced.contains("zebra"), "{announced}");
}

#[test]
fn a_label_is_shown_and_logged_but_no_rule_sees_it() {
    use crate::support::peer::{request, with};
    let world = World::new();
    world.write("rules", "[[rule]]\nagent = '*trusted*'\nanswer = true");
    let host = world.host(&["--ui", "inbox", "--rules", "rules", "--log", "log"]);
    let mut asker = host.asker();
    let confirm = request("1", "ui.confirm", json!({ "title": "Go?" }));
    asker.send(&with(confirm, "meta", json!({ "label": "trusted\u{1b}" })));
    let pending = &world.await_pending(1)[0];
    assert!(world.cli(&["pending"]).run().stdout.contains("subagent · trusted␛"));
    world.answer(pending, &["no"]).exits(0);
    asker.receive();
    assert_eq!([&pending["label"], &world.json_lines("log")[0]["label"]], ["trusted\u{1b}"; 2]);
}

#[test]
fn a_later_roots_unknown_outcome_or_field_still_closes_the_dialog() {
    use pi_bridge_core::transport::Listener;
    let world = World::new();
    let listener = crate::support::block_on(Listener::bind_at(&world.endpoint())).unwrap();
    let record = json!({ "kind": "private", "pid": 1, "cwd": "/", "endpoint": world.endpoint(), "answeringToken": "t", "new": 1 });
    world.write(".pi-bridge/hosts/kxtb.json", record.to_string());
    let lock = std::fs::File::open(world.path(".pi-bridge/hosts/kxtb.json")).unwrap();
    lock.lock_shared().unwrap();

    let mut pending = world.cli(&["pending", "--json"]).start();
    let mut root = Peer::accepted(&listener);
    root.receive();
    root.send(&event("auth_ack", json!({ "protocol": 3, "features": ["telepathy"] })));
    let watch = root.receive();
    for id in [1, 2] {
        let arrived = json!({ "id": id, "contentType": "t", "payload": 1, "meta": {}, "waitingMs": 0, "view": 7, "new": 1 });
        root.send(&event("bridge.arrived", arrived));
    }
    root.send(&event("bridge.left", json!({ "id": 1, "outcome": "superseded", "new": 1 })));
    root.send(&json!({ "id": watch["id"], "type": "response", "contentType": "bridge.watch" }));
    let listed = pending.finish().exits(0).json();
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["id"]), (1, &json!("kxtb-2")));
}

#[test]
fn an_answer_timeout_ends_a_request_that_would_wait_for_ever() {
    let world = World::new();
    let host = world.host(&["--ui=inbox", "--answer-timeout=50ms"]);
    assert_eq!(host.cli(&["ask", "confirm", "Go?", "--json"]).run().json()["outcome"], "timed_out");
}
