//! A batch's checks, retries, limits and shards, with a fake Pi.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::process::{Done, Launch, await_end};
use crate::support::{BINARY, World, helper};

fn batch(world: &World, tasks: &str, options: &[&str]) -> Done {
    world.with_fake_pi(&["batch", "-", "--out=out", "--resume"]).args(options).run_with(tasks)
}

fn numbered(count: usize) -> String {
    (0..count).map(|n| n.to_string()).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_task_succeeds_only_if_its_check_does_and_a_retry_is_told_why() {
    let world = World::new();
    let check = "test -e tried || exec touch tried; test -e second || { touch second; echo $PI_BRIDGE_TASK_ID is red; exit 7; }";
    batch(&world, r#"{"id":"a","prompt":"Fix"}"#, &["--verify", check, "--retries=3"]).exits(0);
    batch(&world, "Other", &["--verify=true && false", "--retries=1"]).exits(1).says("the check failed");
    batch(&world, r#"{"prompt":"Slow","timeout":"2s"}"#, &["--verify=sleep 600"]).exits(1).says("(2s)");
    batch(&world, "Any", &["--verify= "]).exits(4);

    let results = world.json_lines("out");
    let figures = |it: &Value| json!([it["attempts"], it["verified"], it["usage"]["cost"], it["prompt"]]);
    assert_eq!(
        [figures(&results[0]), figures(&results[1])],
        [json!([2, true, 0.5, "Fix"]), json!([2, false, 0.5, "Other"])]
    );
    assert!(results[0]["finalText"].as_str().unwrap().ends_with("exit status: 7\na is red"));
    assert_eq!(world.path("out").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_check_that_is_interrupted_has_not_passed() {
    let world = World::new();
    world.write("tasks", "One");
    let mut batch = world
        .with_fake_pi(&[
            "batch",
            "tasks",
            "--verify=test -e tried || exec touch tried; echo $$ >check; sleep 600",
        ])
        .start();
    let check = world.await_mark("check");
    batch.signal(Signal::INT);
    assert_eq!(batch.finish().exits(130).json()["exitCode"], 130);
    await_end(check);
}

#[test]
fn limits_leave_a_batch_that_resumes_and_cost_counts_over_resumes() {
    let world = World::new();
    for (limit, code, results) in [("0.5", 1, 2), ("0.5", 1, 2), ("$1", 1, 4), ("1.5", 0, 6)] {
        let done = batch(&world, &numbered(6), &["-j1", "--max-cost", limit]);
        assert_eq!(
            (done.exits(code).stderr.contains("--max-cost"), world.lines("out").len()),
            (code == 1, results)
        );
    }
    batch(&world, &"do: exit 1\n".repeat(9), &["-j1", "--max-failures=2"]).exits(1).says("--max-failures");
    assert_eq!(world.lines("out").len(), 8);
    assert!(world.cli(&["report", "out"]).run().stdout.contains("hasn't finished: 7 tasks"));
    assert!(!world.path("out.spent").exists());
}

#[test]
fn what_a_killed_task_had_spent_counts_too() {
    let world = World::new();
    let task = r#"do: print {"type":"entry_appended","entry":{"usage":{"cost":3}}}; await go; say x"#;
    world.write("tasks", task);
    let mut killed = world.with_fake_pi(&["batch", "tasks", "--out=out", "--max-cost=9"]).start();
    crate::support::until("the total", || world.lines("out.spent").concat().starts_with("3.0").then_some(()));
    killed.kill();
    world.write("go", "");
    batch(&world, task, &["--max-cost=2"]).exits(1).says("--max-cost");
    assert!(world.lines("out").is_empty());
}

#[test]
fn a_resume_reruns_what_went_unanswered() {
    let world = World::new();
    let tasks = "do: confirm Go?; say x\nPlain";
    batch(&world, tasks, &["--ui=inbox", "--answer-timeout=10ms", "--allow-unanswered"]).exits(0);
    batch(&world, tasks, &["--dry-run", "--allow-unanswered"]).exits(0).prints("");
    world.write("rules", "[[rule]]\nanswer = true");
    for _ in 0..2 {
        batch(&world, tasks, &["--rules=rules"]).exits(0);
        assert_eq!(world.lines("out").len(), 3);
    }
}

#[test]
fn shards_split_the_tasks_whatever_their_order_and_a_dry_run_starts_nothing() {
    let world = World::new();
    let share = |tasks: &str, shard: &str| {
        let done = batch(&world, tasks, &["--dry-run", "--shard", shard]);
        let mut lines: Vec<_> = done.exits(0).stdout.lines().map(String::from).collect();
        lines.sort();
        lines
    };
    let (tasks, options) = (numbered(30), ["1/3", "2/3", "3/3"]);
    let shares = options.map(|shard| share(&tasks, shard));
    assert_eq!(
        shares,
        options.map(|shard| share(&tasks.lines().rev().collect::<Vec<_>>().join("\n"), shard))
    );
    let mut all = shares.concat();
    all.sort();
    assert_eq!([&share(&tasks, "1/1"), &share(&all.join("\n"), "1/1")], [&all; 2]);
    assert_eq!(shares.map(|share| share.len()), [9, 10, 11]);
    batch(&world, "a", &["--shard=0/3"]).exits(4).says("from 1 to N");
    assert!(!world.path("out").exists());
}

#[test]
fn a_pipe_is_read_as_stdin_is() {
    let world = World::new();
    let script = r#"exec "$0" batch <(echo '{"prompt":"do: args","tools":"read"}') --pi "$1""#;
    let result = world.program("bash").args(["-c", script, BINARY, &helper()]).run().exits(0).json();
    assert!(result["finalText"].as_str().unwrap().contains("--tools read"));
}

#[test]
fn with_few_open_files_tasks_wait_for_a_place() {
    let world = World::new();
    world.write("rules", "[[rule]]\nanswer = true");
    let script =
        r#"ulimit -n 64; exec "$0" batch - -j16 --out=out --rules=rules --fail-on-unanswered --pi "$1""#;
    let mut batch = world.program("sh");
    batch
        .args(["-c", script, BINARY, &helper()])
        .run_with("do: confirm Go?; say x\n".repeat(200))
        .exits(0)
        .says("ulimit -n");
    assert!(
        world.json_lines("out").iter().filter(|it| it["dialogs"][0]["outcome"] == "answered").count() == 200
    );
}

#[test]
fn tasks_that_can_write_in_one_folder_take_turns_and_others_go_ahead() {
    let world = World::new();
    for folder in ["a/inner", "b"] {
        world.write(&format!("{folder}/file"), "");
    }
    let task =
        |folder, script: &str| json!({ "cwd": folder, "prompt": format!("do: {script}; say x") }).to_string();
    let alone = r#"sh mkdir "$HOME/busy" && sleep 0.2 && rmdir "$HOME/busy""#;
    let tasks = [
        task("a", &format!("await ../go; {alone}")),
        task("a/inner", alone),
        task("a", alone),
        task("b", "mark ../go"),
    ];
    let done = batch(&world, &tasks.join("\n"), &[]);
    assert_eq!(done.exits(0).stderr.matches("side by side").count(), 1);
}

#[test]
fn at_the_limit_on_cost_the_running_tasks_stop_and_the_batch_resumes() {
    let world = World::new();
    let spends = r#"do: print {"type":"entry_appended","entry":{"usage":{"cost":15}}}; await go; say x"#;
    let tasks = format!("{spends}\n{spends}");
    batch(&world, &tasks, &["-j2", "--max-cost=20"]).exits(1).says("--max-cost was reached").says("--resume");
    assert!(world.json_lines("out").iter().all(|it| it["errorMessage"] == "stopped at the limit on cost"));
    world.write("go", "");
    batch(&world, &tasks, &["-j2", "--max-cost=100"]).exits(0).says("2 done");
}
