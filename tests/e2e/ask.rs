//! `pi-bridge ask`: what it prints, and each of its exit codes.

use pi_bridge_core::transport::Listener;
use pi_bridge_core::var;
use serde_json::json;

use crate::support::process::Launch;
use crate::support::{World, block_on, handler};

const RULES: &str = r#"
rule = [
    { match = "yes", answer = true },
    { match = "no", answer = false },
    { match = "shrug", action = "dismiss" },
    { match = "text", answer = "b" },
]"#;

#[test]
fn each_answer_has_its_output_and_exit_code() {
    let world = World::new();
    world.write("rules.toml", RULES);
    world.write("form.json", "\u{feff}{\"questions\":[\r\n{\"question\":\"text\"}]}\r\n");
    let host = world.host(&["--rules", "rules.toml"]);
    for (args, code, stdout) in [
        ("confirm yes", 0, ""),
        ("confirm no --default yes", 1, ""),
        ("confirm shrug --default yes", 3, ""),
        ("select text a b", 0, "b\n"),
        ("input text", 0, "b\n"),
        ("editor text", 0, "b\n"),
        (
            "questions form.json",
            0,
            "{\"questions\":[{\"question\":\"text\"}],\"answers\":{\"text\":\"b\"},\"cancelled\":false}\n",
        ),
        ("confirm no --json", 1, "{\"outcome\":\"answered\",\"payload\":{\"confirmed\":false}}\n"),
        ("input shrug --json", 3, "{\"outcome\":\"dismissed\",\"payload\":{\"cancelled\":true}}\n"),
        ("confirm other --json", 5, "{\"outcome\":\"unanswered\",\"payload\":null}\n"),
        ("confirm other --default YES", 0, ""),
        ("confirm other --default False", 1, ""),
        ("select other a b --default a", 0, "a\n"),
    ] {
        host.cli(&["ask"]).args(args.split(' ')).run().exits(code).prints(stdout);
    }
}

#[test]
fn the_context_and_the_name_travel_with_the_question() {
    let world = World::new();
    let host = world.host(&[&handler("t")]);
    let args = ["ask", "raw", "t", "[1]", "--agent", "tester", "--context-file", "-"];
    let seen = host.cli(&args).run_with("**why**").exits(0).json();
    assert_eq!((&seen["payload"], &seen["meta"]["agentPath"]), (&json!([1]), &json!(["tester"])));
    assert_eq!(seen["meta"]["lastMessage"], "**why**");

    let seen = host.cli(&args).run_with("x".repeat(11 << 20) + "end").exits(0).json();
    let cut = seen["meta"]["lastMessage"].as_str().unwrap();
    assert!(cut.len() == 1 << 20 && cut.starts_with("[… cut]") && cut.ends_with("end"));
}

#[test]
fn a_timeout_exits_2_unless_a_default_stands_in() {
    let world = World::new();
    let host = world.host(&["--ui", "inbox"]);
    let ask = ["ask", "input", "Name?", "--timeout", "50ms"];
    host.cli(&ask).run().exits(2).prints("").says("nobody answered in time");
    let report = host.cli(&ask).args(["--default", "x", "--json"]).run().exits(0).json();
    assert_eq!(report, json!({ "outcome": "timed_out", "payload": { "value": "x" } }));
    world.await_pending(0);
}

#[test]
fn misuse_exits_4() {
    let world = World::new();
    for (args, cause) in [
        ("select title", "required"),
        ("confirm title --timeout 5", "add a unit"),
        ("confirm title --default maybe", "--default"),
        ("select title a b --default c", "not one of the options"),
        ("raw t {", "not JSON"),
        ("questions missing.json", "can't read missing.json"),
        ("raw t - --context-file -", "both"),
    ] {
        world.cli(&["ask"]).args(args.split(' ')).run().exits(4).prints("").says(cause);
    }
}

#[test]
fn a_title_that_looks_like_a_call_for_help_is_no_yes() {
    let world = World::new();
    world.cli(&["ask", "confirm", "-hard reset?"]).run().exits(4);
    world.host(&[]).cli(&["ask", "confirm", "--help"]).run().exits(4);
    world.cli(&["ask", "confirm", "--", "--help"]).run().exits(5);
}

#[cfg(target_os = "linux")]
#[test]
fn an_answer_that_cannot_be_printed_is_no_no() {
    let (world, full) = (World::new(), std::fs::File::create("/dev/full").unwrap());
    let status = world
        .cli(&["ask", "confirm", "Go?", "--default", "yes", "--json"])
        .stdout(full)
        .output()
        .unwrap()
        .status;
    assert_eq!(status.code(), Some(6));
}

#[test]
fn with_no_bridge_nobody_is_asked() {
    let world = World::new();
    world.cli(&["ask", "confirm", "Go?"]).env(var::SOCKET, "").run().exits(5).says("nobody could be asked");
    assert_eq!(world.cli(&["ask", "notify", "Hi"]).run().exits(0).prints("").stderr, "");
}

#[cfg(unix)]
#[test]
fn an_error_is_one_write_so_that_siblings_cannot_split_it() {
    // Each write arrives as a datagram of its own.
    let (stderr, writes) = std::os::unix::net::UnixDatagram::pair().unwrap();
    let world = World::new();
    world.cli(&["ask", "confirm", "Go?"]).stderr(std::os::fd::OwnedFd::from(stderr)).output().unwrap();
    let mut buffer = [0; 1024];
    writes.set_nonblocking(true).unwrap();
    let length = writes.recv(&mut buffer).unwrap();
    let first = String::from_utf8_lossy(&buffer[..length]);
    assert!(first.starts_with("pi-bridge: nobody could be asked") && first.ends_with('\n'), "{first:?}");
}

#[test]
fn a_broken_bridge_exits_6_with_its_cause_whatever_the_default() {
    let world = World::new();
    let mut host = world.host(&["--ui", "inbox"]);
    let ask = ["ask", "confirm", "Go?", "--default", "yes", "--timeout", "1h"];
    host.cli(&ask).env(var::TOKEN, "").run().exits(6).says("the launcher must pass on both");
    let refused = host.cli(&ask).env(var::TOKEN, "not-the-secret").run();
    assert!(!refused.exits(6).says("refused the token").stderr.contains("not-the-secret"));
    let large = format!("\"{}\"", "x".repeat(10 << 20));
    host.cli(&["ask", "raw", "t", "-"])
        .run_with(large)
        .exits(6)
        .says("past the frame limit of 10485760 bytes");

    let mut waiting = host.cli(&ask).start();
    world.await_pending(1);
    host.process.kill();
    waiting.finish().exits(6).says("lost the connection");
    host.cli(&ask).run().exits(6).says("no root is listening");

    let _silent = block_on(Listener::bind_at(&world.endpoint())).unwrap();
    host.cli(&ask).env(var::SOCKET, world.endpoint()).run().exits(6).says("did not answer within 2.5s");
}

#[cfg(unix)]
#[test]
fn a_stopped_root_is_a_failure_and_not_a_timeout() {
    let world = World::new();
    let host = world.host(&[]);
    host.process.signal(rustix::process::Signal::STOP);
    host.cli(&["ask", "confirm", "Go?", "--timeout", "1ms", "--default", "yes"])
        .run()
        .exits(6)
        .says("stopped or hung");
}

#[cfg(unix)]
#[test]
fn ctrl_c_exits_130_and_withdraws_the_question() {
    let world = World::new();
    let host = world.host(&["--ui", "inbox"]);
    let mut ask = host.cli(&["ask", "confirm", "Go?", "--default", "yes"]).start();
    world.await_pending(1);
    ask.signal(rustix::process::Signal::INT);
    ask.finish().exits(130);
    world.await_pending(0);
}
