//! `pi-bridge host` with real children.

use serde_json::json;

use crate::support::process::Launch;
use crate::support::{BINARY, World, example, handler, helper};

#[test]
fn it_exits_as_its_command_did_and_leaves_redirected_streams_alone() {
    let world = World::new();
    let done = world.cli(&["host", "--", &helper(), "do", "stdin; warn err; exit 42"]).run_with("piped");
    assert_eq!(done.exits(42).prints("stdin: \"piped\"\n").stderr, "err\n");
    world.cli(&["host", "--", "no-such-program"]).run().exits(127).says("can't run no-such-program");
    world.cli(&["host", "--handler", "t=no-such-program"]).run().exits(4).says("can't run no-such-program");
}

#[test]
fn a_notification_sent_just_before_exit_arrives() {
    let world = World::new();
    // By its bare name, which the host puts on the command's PATH.
    for _ in 0..10 {
        let args = ["host", "--agent", "job", "--", "pi-bridge", "ask", "notify", "bye\u{1b}[2J"];
        assert_eq!(world.cli(&args).run().exits(0).stderr, "• job: bye␛[2J\n");
    }
}

#[test]
fn a_question_comes_up_three_levels_past_blocked_parents() {
    let world = World::new();
    let script = "child middle; child leaf; confirm Go?";
    let mut host =
        world.cli(&["host", "--ui", "inbox", "--agent", "top", "--", &helper(), "do", script]).start();
    host.await_stderr("top/middle/leaf: Go?");
    let pending = &world.await_pending(1)[0];
    assert_eq!(pending["lastMessage"], "Before Go?");
    world.answer(pending, &["yes"]).exits(0);
    host.finish().exits(0).prints("Go? Ok(Answered(true))\n");
}

#[test]
fn fifty_children_each_get_their_own_reply() {
    let world = World::new();
    let host = world.host(&["--ui", "inbox"]);
    let mut children: Vec<_> = (0..50).map(|n| host.cli(&["ask", "input", &n.to_string()]).start()).collect();
    for pending in world.await_pending(50).iter().rev() {
        world.answer(pending, &[&format!("for {}", pending["payload"]["title"].as_str().unwrap())]).exits(0);
    }
    for (n, child) in children.iter_mut().enumerate() {
        child.finish().exits(0).prints(&format!("for {n}\n"));
    }
}

#[test]
fn a_nested_host_passes_up_what_it_does_not_answer() {
    let world = World::new();
    world.write("rules.toml", "[[rule]]\nmatch = 'Local'\nanswer = false");
    let mut outer = world.host(&["--ui", "inbox"]);
    let nested = ["host", "--rules", "rules.toml", "--agent", "inner", "--socket"];
    let inner =
        world.host_from(outer.cli(&nested).arg(world.endpoint()).env("PI_SUBAGENT_CHILD_AGENT", "outer"));
    inner.cli(&["ask", "confirm", "Local"]).run().exits(1);
    inner.cli(&["ask", "confirm", "Slow", "--timeout", "50ms"]).run().exits(2);
    inner.cli(&["ask", "notify", "news"]).run().exits(0);
    outer.process.await_stderr("• outer/inner: news");

    let ask = || inner.cli(&["ask", "confirm", "Up", "--agent", "leaf"]).start();
    let mut answered = ask();
    outer.process.await_stderr("leaf: Up");
    let pending = &world.await_pending(1)[0];
    assert_eq!(pending["agentPath"], json!(["outer", "inner", "leaf"]));
    world.answer(pending, &["yes"]).exits(0);
    answered.finish().exits(0);

    let killed = ask();
    world.await_pending(1);
    drop(killed);
    world.await_pending(0);

    let mut stranded = ask();
    world.await_pending(1);
    outer.process.kill();
    stranded.finish().exits(6).says("the root above is gone");
    outer
        .cli(&["host", "--", BINARY, "ask", "confirm", "Go?"])
        .run()
        .exits(5)
        .says("not passing questions up");
}

#[test]
fn a_chosen_socket_replaces_only_a_dead_one() {
    let world = World::new();
    let socket = format!("--socket={}", world.endpoint().display());
    let mut first = world.host(&[&socket]);
    world.cli(&["host", &socket]).run().exits(1).says("another process is listening");
    first.process.kill();
    world.host(&[&socket, &handler("t")]).cli(&["ask", "raw", "t", "1"]).run().exits(0);

    world.write("notes", "mine\n");
    world.cli(&["host", "--socket", "notes"]).run().exits(1).says("can't listen at notes");
    assert_eq!(world.lines("notes"), ["mine"]);
}

#[test]
fn a_long_or_unwritable_home_still_works() {
    let world = World::new();
    // Nothing can be made under a file, even by the superuser.
    world.write("file", "");
    for home in [world.path(&"h".repeat(200)), world.path("file")] {
        let mut command = world.cli(&["host", &handler("t"), "--", BINARY, "ask", "raw", "t", "7"]);
        command.envs(["HOME", "USERPROFILE", "PI_CODING_AGENT_DIR"].map(|name| (name, &home)));
        assert_eq!(command.run().exits(0).json()["payload"], 7);
    }
}

#[test]
fn the_example_launcher_answers_the_example_child() {
    let done = World::new().program(example("launcher")).arg(example("child")).run_with("y\n");
    done.exits(0).prints("Deleting the cache.\n").says("worker asks");
    World::new()
        .program(example("child"))
        .run()
        .exits(0)
        .prints("Nobody could be asked, so the cache stays.\n");
}

#[cfg(windows)]
#[test]
fn a_cmd_shim_starts_by_its_bare_name() {
    let world = World::new();
    world.write("bin/tool.cmd", "@exit /b 7\r\n");
    world.cli(&["host", "--", "tool"]).env("PATH", world.path("bin")).run().exits(7);
}

#[cfg(unix)]
mod unix {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;
    use std::path::Path;

    use rustix::process::Signal;

    use super::*;
    use crate::support::peer::request;
    use crate::support::repo;

    #[test]
    fn the_socket_is_private_and_goes_with_the_host() {
        let world = World::new();
        let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        let mut killed = world.host(&[]);
        killed.process.kill();
        let mut host = world.host(&["--ui", "inbox", "--log", "log"]);
        let (socket, record) = (Path::new(&host.endpoint), world.host_record());
        assert!(!Path::new(&killed.endpoint).exists());
        assert_eq!(socket.parent().unwrap(), world.path(".pi/agent/subagent-ui-bridge"));
        assert_eq!(
            [socket.parent().unwrap(), socket, &record, &world.path("log")].map(mode),
            [0o700, 0o600, 0o600, 0o600]
        );

        let mut asker = host.asker();
        asker.send(&request("1", "t", json!(1)));
        asker.sync();
        host.process.signal(Signal::TERM);
        assert_eq!(asker.receive()["errorCode"], "shutting_down");
        host.process.finish().exits(0);
        assert!(!socket.exists() && !record.exists());
    }

    #[test]
    fn the_command_gets_each_signal_once() {
        let world = World::new();
        let mut host = world.cli(&["host", "--", &helper(), "do", "trap got; mark ready; await go"]).start();
        world.await_mark("ready");
        let signals = [Signal::USR1, Signal::INT, Signal::TERM];
        for (count, signal) in (1..).zip(signals) {
            host.signal(signal);
            world.await_lines("got", count);
        }
        world.write("go", "");
        host.finish().exits(0);
        assert_eq!(world.lines("got"), signals.map(|signal| signal.as_raw().to_string()));
        world.cli(&["host", "--", &helper(), "do", "abort"]).run().exits(128 + Signal::ABORT.as_raw());
    }

    #[test]
    fn with_no_terminal_the_demo_says_that_nobody_could_be_asked() {
        World::new().cli(&["host", "--"]).arg(repo("examples/demo.sh")).run().says("nobody could be asked");
    }
}
