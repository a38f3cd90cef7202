//! `run` tells the truth about real Pi, and loses none of its work.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::model::{Turn, bash, call, say};
use super::{configure, fixture, pi_example, world_with};
use crate::support::process::Launch;

#[test]
#[ignore = "needs Node"]
fn an_answer_that_is_cut_off_and_a_command_that_throws_are_failures() {
    let world = world_with(vec![("long", vec![Turn::CutOff])]);
    world.cli(&["run", "long"]).run().exits(1).says("cut off");
    world
        .cli(&["run", "/broken", "-e", &fixture("slow-work.ts")])
        .run()
        .exits(1)
        .says("/broken failed: no such target");
}

#[test]
#[ignore = "needs Node"]
fn pi_is_ended_only_after_its_command_and_its_shutdown_handlers() {
    let world = world_with(vec![]);
    world.repository("repo");
    world.write("repo/new", "");
    world.write("repo/.git/hooks/pre-commit", "#!/bin/sh\nsleep 3");
    fs::set_permissions(world.path("repo/.git/hooks/pre-commit"), fs::Permissions::from_mode(0o755)).unwrap();
    let extensions = ["-e", &fixture("slow-work.ts"), "-e", &pi_example("auto-commit-on-exit.ts")];
    world.cli(&["run", "/twice", "--cwd=repo"]).args(extensions).run().exits(0).prints("second\n");
    assert_eq!(world.git("repo", "log -1 --format=%s"), "[pi] second");
}

#[test]
#[ignore = "needs Node"]
fn usage_counts_tools_and_compactions_and_warnings_are_shown() {
    let world = world_with(vec![
        ("[User]", vec![say("Summary")]),
        ("delegate", vec![call("delegate", json!({})), say("Done")]),
    ]);
    configure(&world, |settings| settings["compaction"] = json!({ "keepRecentTokens": 1 }));
    let done =
        world.cli(&["run", "/spend", "--json", "--thinking=wild", "-e", &fixture("slow-work.ts")]).run();
    let summary = done.exits(0).says("wild").json();
    // Two turns, the tool's own token, and the summary.
    assert_eq!(json!([summary["usage"]["totalTokens"], summary["model"]]), json!([46, "mock/m"]));
    assert!((summary["usage"]["cost"].as_f64().unwrap() - 1.03).abs() < 1e-9);
}

#[test]
#[ignore = "needs Node"]
fn each_option_about_sessions_and_files_works_or_is_refused() {
    let world = world_with(vec![]);
    let run = |args: &str| world.cli(&["run", "hi", "--json"]).args(args.split(' ')).run();
    let id = |args: &str| run(args).exits(0).json()["sessionId"].clone();
    assert_eq!(id("-- --session-dir kept --session-id mine"), "mine");
    assert_eq!(id("-- --session-dir kept --continue"), "mine");
    run("-- --resume").exits(4).says("needs a terminal");
    run("--session=s.jsonl -- --continue").exits(4).says("would do nothing");
    assert_eq!(id("--session=s.jsonl --cwd=target"), id("--session=s.jsonl --cwd=target/."));
    run("--session=s.jsonl --cwd=.").exits(4).says("began in");

    world.write("target/theirs.ts", "export default () => process.exit(9)");
    let missing = run("--cwd=target -e theirs.ts");
    assert_eq!(missing.exits(1).says("theirs.ts").json()["piExitCode"], 1);
    world.write("notes", "Attached words");
    assert!(run("--cwd=target --attach=notes").exits(0).stdout.contains("Attached words"));
}

#[test]
#[ignore = "needs Node"]
fn git_opens_no_editor() {
    let world = world_with(vec![("commit", vec![bash("", "git commit --allow-empty"), say("{result}")])]);
    world.repository("repo");
    let done = world.cli(&["run", "commit", "--cwd=repo"]).env("GIT_EDITOR", "sleep 600 #").run();
    assert!(done.exits(0).stdout.contains("empty commit message"));
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs Node"]
fn what_a_finished_tool_left_behind_ends_with_a_run_that_is_cut_short() {
    let turns = vec![
        bash("", "setsid sh -c 'echo $$ >left; exec sleep 600' >/dev/null 2>&1 &"),
        bash("", "echo $$ >next; sleep 600"),
    ];
    let world = world_with(vec![("serve", turns)]);
    let mut run = world.cli(&["run", "serve"]).start();
    let (left, _) = (world.await_mark("left"), world.await_mark("next"));
    run.signal(rustix::process::Signal::INT);
    assert_eq!(run.finish().exits(130).stderr.matches("interrupted").count(), 1);
    crate::support::process::await_end(left);
}

#[test]
#[ignore = "needs Node"]
fn a_projects_own_gate_is_never_skipped_unless_somebody_said_so() {
    let world = world_with(vec![]);
    world.write("project/.pi/extensions/gate.ts", fs::read(pi_example("permission-gate.ts")).unwrap());
    let run = |options: &[&str]| {
        world.write("project/target/file", "");
        world.cli(&["run", "clean", "--cwd=project"]).args(options).start()
    };
    let has_run = || !world.path("project/target").exists();
    run(&[]).finish().exits(4).says("--approve").says("--no-approve");
    world.write("tasks.jsonl", r#"{"prompt":"clean","cwd":"project"}"#);
    world.cli(&["batch", "tasks.jsonl"]).run().exits(4).says("--no-approve");
    assert!(!has_run());

    for (answers, code, runs) in [
        (&["--dismiss"][..], 4, false),
        (&["Trust it for this run, and load them", "No"], 0, false),
        (&["Run without them"], 0, true),
    ] {
        let mut started = run(&["--ui=inbox"]);
        for answer in answers {
            world.answer(&world.await_pending(1)[0], &[answer]).exits(0);
        }
        started.finish().exits(code);
        assert_eq!(has_run(), runs, "{answers:?}");
    }
    run(&["--no-approve"]).finish().exits(0);
    assert!(has_run());
    let above = fs::canonicalize(world.path("")).unwrap().display().to_string();
    world.write(".pi/agent/trust.json", json!({ above: true }).to_string());
    run(&[]).finish().exits(0);
    assert!(!has_run());
}

#[test]
#[ignore = "needs Node"]
fn a_gates_own_headless_block_is_counted_but_a_block_that_wanted_nobody_is_not() {
    let write = call("write", json!({ "path": ".env", "content": "" }));
    let world = world_with(vec![("write", vec![write, say("{result}")])]);
    let run = |prompt, gate: String| {
        world.cli(&["run", prompt, "--json", "-e", &gate]).env("CARELESS", "blind").run()
    };
    let done = run("clean", pi_example("permission-gate.ts"));
    assert_eq!(done.exits(0).says("1 call blocked for want of a person").json()["blocked"], 1);
    let summary = run("clean", fixture("careless.ts")).exits(0).json();
    assert!(
        summary["blocked"] == 1 && summary["finalText"].as_str().unwrap().contains("not a person's decision")
    );
    let summary = run("write", pi_example("protected-paths.ts")).exits(0).json();
    assert_eq!(json!([summary["toolErrors"], summary["blocked"]]), json!([1, 0]));
}
