//! `pi-bridge run` on its bad days, with a fake Pi.

use serde_json::{Value, json};

use crate::support::World;
use crate::support::process::{Done, Launch, await_end};

fn run(world: &World, script: &str, options: &[&str]) -> Done {
    world.with_fake_pi(&["run", "--json", &format!("do: {script}")]).args(options).run()
}

#[track_caller]
fn fails(done: &Done, code: i32, reason: &str) -> Value {
    let summary = done.exits(code).says(reason).json();
    assert!(summary["exitCode"] == code && summary["errorMessage"].as_str().unwrap().contains(reason));
    summary
}

#[test]
fn the_summary_has_every_field() {
    let world = World::new();
    let script = "print npm noise; warn careful; tool read; bad-tool bash; confirm Go?; say done";
    let summary = run(&world, script, &["--events", "events", "--allow-unanswered"]).exits(0).json();
    let expected = json!({
        "sessionId": "s1", "cwd": summary["cwd"].as_str(), "turns": 1, "toolCalls": 2, "toolErrors": 1,
        "toolErrorNames": ["bash"], "finalText": "done", "stopReason": "stop", "errorMessage": null,
        "rawLines": ["npm noise", "Go? Err(Unanswered)"], "skippedLines": 0, "piExitCode": 0, "timedOut": false,
        "exitCode": 0, "stderrTail": "careful\n", "durationMs": summary["durationMs"].as_u64(),
        "usage": { "input": 3, "output": 4, "cacheRead": 0, "cacheWrite": 0, "totalTokens": 7, "cost": 0.25 },
        "dialogs": [{ "agent": "pi", "type": "ui.confirm", "title": "Go?", "outcome": "unanswered" }], "unanswered": 1,
        "denied": 0, "blocked": 0, "model": null,
    });
    assert_eq!(summary, expected);
    assert_eq!(world.lines("events").len(), 11);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&world.path("events").metadata().unwrap()) & 0o777,
        0o600
    );
    world.with_fake_pi(&["run", "do: say done"]).run().exits(0).prints("done\n").says("1 turn");
}

#[test]
fn options_reach_pi_and_the_prompt_never_does_as_an_argument() {
    let world = World::new();
    let options =
        "--model m --tools a,b --thinking low -e npm:x --approve -- --extra".split(' ').collect::<Vec<_>>();
    let summary = run(&world, "args", &options).json();
    let (before, after) = summary["finalText"].as_str().unwrap().split_once("pi-bridge.ts").unwrap();
    assert!(before.starts_with("--mode json -p --no-session --model m --tools a,b --thinking low -e "));
    assert_eq!(after, " -e npm:x --approve --extra");

    let diff = format!("--help\n@file\n{}", "é".repeat(500_000));
    let done = world.with_fake_pi(&["run", "review", "-", "now"]).run_with(&diff);
    assert!(done.exits(0).stdout == format!("review {diff} now\n"));
    world.with_fake_pi(&["run", "-"]).run().exits(4).says("the prompt is empty");
}

#[test]
fn a_missing_pi_is_not_a_failed_one() {
    let world = World::new();
    world.cli(&["run", "hi"]).env("PATH", world.path("")).run().exits(127).says("npm install -g");
    fails(&run(&world, "warn no key; exit 127", &[]), 1, "no key");
    run(&world, "say x", &["--cwd", "missing"]).exits(4).says("not a directory");
}

#[test]
fn the_worst_failure_gives_the_exit_code() {
    let world = World::new();
    let strict = ["--fail-on-tool-error"];
    fails(&run(&world, "confirm Go?; say x", &strict), 5, "unanswered dialogs: 1");
    fails(&run(&world, "confirm Go?; bad-tool t; say x", &strict), 3, "tool errors: 1");
    fails(&run(&world, "confirm Go?; bad-tool t; say x; exit 9", &strict), 1, "Pi failed with");
    let summary =
        fails(&run(&world, "bad-tool t; hang", &[&strict[..], &["--timeout", "300"]].concat()), 2, "timeout");
    assert_eq!(summary["timedOut"], true);
}

#[test]
fn a_stream_that_cannot_be_read_is_never_an_empty_success() {
    let world = World::new();
    fails(&run(&world, "", &[]), 1, "no assistant message");
    fails(
        &run(&world, r#"print {"type":"message_end","message":{"role":"assistant","parts":[]}}"#, &[]),
        1,
        "shape",
    );
    fails(&run(&world, r#"say first; print {"type":"agent_start"}"#, &[]), 1, "in the middle of its work");
    fails(&run(&world, "say x; abort", &[]), 1, if cfg!(unix) { "killed by signal: 6" } else { "Pi failed" });
}

#[test]
fn odd_bytes_in_the_stream_lose_nothing() {
    let world = World::new();
    let start = br#"{"type":"message_end","message":{"role":"assistant","content":""#;
    world.write(
        "stream",
        [
            &b"\r\n"[..],
            &vec![b'x'; (64 << 20) + 1],
            b"\r\n",
            start,
            "a\u{2028}\\ud83d".as_bytes(),
            b"\xff\"}}",
        ]
        .concat(),
    );
    let summary = run(&world, "cat stream", &[]).exits(0).json();
    assert_eq!(
        (&summary["finalText"], &summary["skippedLines"]),
        (&json!("a\u{2028}\u{fffd}\u{fffd}"), &json!(1))
    );
}

#[test]
fn settled_work_succeeds_though_pi_or_its_child_lingers() {
    let world = World::new();
    assert_eq!(run(&world, "mark pi; say x; hang", &[]).exits(0).json()["finalText"], "x");
    await_end(world.await_mark("pi"));
    run(&world, "orphan left; await left; say x", &[]).exits(0);
    await_end(world.await_mark("left"));
}

#[test]
fn the_work_timeout_ends_work_but_not_a_wait() {
    let world = World::new();
    fails(&run(&world, "hang", &["--work-timeout", "300ms"]), 2, "work timeout was hit (300ms)");
    let args = ["run", "do: child leaf; confirm Go?; say x", "--ui", "inbox", "--work-timeout", "5s"];
    let mut run = world.with_fake_pi(&args).start();
    let has_outwaited = |pending: &Value| pending["waitingMs"].as_u64() > Some(5000);
    let pending = crate::support::until("a long wait", || world.pending().pop().filter(has_outwaited));
    world.answer(&pending, &["yes"]).exits(0);
    run.finish().exits(0);
}

#[test]
fn pi_stays_headless_where_nothing_could_answer() {
    let world = World::new();
    world.write("rules", "");
    for (options, is_headless) in [
        ("--ui none", true),
        ("--ui inbox --no-forward", true),
        ("--ui inbox", false),
        ("--ui none --rules rules", false),
        ("--ui none --fail-on-unanswered", false),
    ] {
        let summary = run(&world, "var PI_BRIDGE_NO_FORWARD", &options.split(' ').collect::<Vec<_>>()).json();
        assert_eq!(summary["finalText"] == "1", is_headless, "{options}");
    }
}

#[cfg(unix)]
#[test]
fn a_signal_asks_pi_to_end_then_kills_its_group_and_still_prints_the_summary() {
    use rustix::process::Signal;
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let world = World::new();
        let mut run =
            world.with_fake_pi(&["run", "--json", "do: trap got; tool t; orphan left; hang"]).start();
        let left = world.await_mark("left");
        run.signal(signal);
        assert_eq!(run.finish().exits(code).json()["toolCalls"], 1);
        assert_eq!(world.lines("got"), ["15"]);
        await_end(left);
    }
}

#[cfg(windows)]
#[test]
fn killing_the_launcher_ends_its_whole_job() {
    let world = World::new();
    let mut run = world.with_fake_pi(&["run", "do: orphan left; hang"]).start();
    let left = world.await_mark("left");
    run.kill();
    await_end(left);
}

#[cfg(target_os = "linux")]
#[test]
fn hundreds_of_megabytes_of_events_take_little_memory() {
    let world = World::new();
    let mut run = world.with_fake_pi(&["run", "do: flood 200; mark done; await go; say x"]).start();
    world.await_mark("done");
    assert!(run.peak_megabytes() < 50, "{}", run.peak_megabytes());
    world.write("go", "");
    run.finish().exits(0);
}
