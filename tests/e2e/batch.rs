//! `pi-bridge batch` and `chain`, with a fake Pi.

use std::collections::HashSet;
use std::fs;

use serde_json::{Value, json};

use crate::support::World;
use crate::support::process::Launch;
#[cfg(unix)]
use crate::support::process::await_end;

fn sorted(results: &[Value], field: &str) -> Vec<String> {
    let mut values: Vec<_> =
        results.iter().map(|result| result[field].as_str().unwrap().to_owned()).collect();
    values.sort();
    values
}

fn json_lines(values: &[Value]) -> String {
    values.iter().map(Value::to_string).collect::<Vec<_>>().join("\n")
}

#[test]
fn each_line_is_wrapped_once_and_stays_text() {
    let world = World::new();
    let done = world
        .with_fake_pi(&["batch", "-", "--template", "{} now"])
        .run_with("\u{feff}a {}\r\n\r\n/deploy\r\n");
    let results: Vec<Value> =
        done.exits(0).says("[2/2] task-").stdout.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(sorted(&results, "finalText"), ["Input:\n\n/deploy now", "a {} now"]);
    assert!(results.iter().all(|result| result["version"] == 1 && result["prompt"] == result["finalText"]));
}

#[test]
fn nothing_runs_after_a_bad_line_or_over_an_existing_file() {
    let world = World::new();
    world.write("tasks.JSONL", "{\"prompt\":\"do: mark ran\"}\n{\"promt\":\"b\"}");
    world
        .with_fake_pi(&["batch", "tasks.JSONL"])
        .run()
        .exits(4)
        .says("tasks.JSONL: line 2: unknown field `promt`");
    world.write("out", "precious\n");
    world.write("events", "precious\n");
    for (options, cause) in [
        (&["--events", "events"][..], "--resume"),
        (&["--events", "events", "--resume"], "line 1"),
        (&["--events", "./out", "--resume"], "can't share"),
        (&["--log", "out", "--resume"], "can't share"),
    ] {
        world
            .with_fake_pi(&["batch", "-", "--out", "out"])
            .args(options)
            .run_with("do: mark ran")
            .exits(4)
            .says(cause);
    }
    assert_eq!(["out", "events", "ran"].map(|file| world.lines(file).concat()), ["precious", "precious", ""]);
}

#[test]
fn a_waiting_task_stalls_no_other_and_keeps_its_own_dialogs() {
    let world = World::new();
    let tasks = [
        json!({ "id": "asks", "prompt": "do: confirm Go?; args", "agent": "named", "model": "big", "tools": ["a", "b"] }),
        json!({ "id": "free", "prompt": "b" }),
    ];
    world.write("tasks.jsonl", json_lines(&tasks));
    let mut batch =
        world.with_fake_pi(&["batch", "tasks.jsonl", "--jobs", "1", "--ui", "inbox", "--out", "out"]).start();
    world.await_lines("out", 1);
    world.answer(&world.await_pending(1)[0], &["no"]).exits(0);
    batch.finish().exits(0);

    let [free, asks] = &world.json_lines("out")[..] else { panic!() };
    assert_eq!((&free["id"], &free["dialogs"]), (&json!("free"), &json!([])));
    assert_eq!(
        asks["dialogs"],
        json!([{ "agent": "named", "type": "ui.confirm", "title": "Go?", "outcome": "answered", "decision": "No",
                 "denied": true, "decidedBy": "attach", "answerer": "answer" }])
    );
    assert!(asks["finalText"].as_str().unwrap().contains("--model big --tools a,b"));
}

#[test]
fn a_failure_stops_the_rest_only_when_asked_to() {
    let world = World::new();
    let tasks = "do: bad-tool t; say x\ndo: exit 1\nc";
    let batch = ["batch", "-", "--jobs", "1", "--fail-on-tool-error"];
    assert_eq!(world.with_fake_pi(&batch).run_with(tasks).exits(1).stdout.lines().count(), 3);
    let done = world.with_fake_pi(&batch).arg("--fail-fast").run_with(tasks);
    assert_eq!(done.exits(3).says("2 not finished").stdout.lines().count(), 1);
}

#[test]
fn a_batch_killed_again_and_again_loses_and_repeats_no_success() {
    let world = World::new();
    let mut tasks: Vec<_> = (0..60).map(|n| format!("do: mark ran-{n}; say {n}")).collect();
    let batch = || world.with_fake_pi(&["batch", "tasks", "--out", "out", "--resume"]).start();
    let runs = |result: &Value| world.lines(&format!("ran-{}", result["finalText"].as_str().unwrap())).len();
    // A dying batch may still record the failure of a task that dies with it. That task runs again.
    let successes =
        || world.json_lines("out").into_iter().filter(|it| it["exitCode"] == 0).collect::<Vec<_>>();
    let mut recorded = Vec::new();
    for round in 0..15 {
        tasks.rotate_left(7);
        world.write("tasks", tasks.join("\n"));
        let mut killed = batch();
        world.await_lines("out", (recorded.len() + round % 3).min(60));
        killed.kill();
        // Every other time, the kill tore the last line.
        let whole = world.lines("out").into_iter().map(|line| line + "\n").collect::<String>();
        world.write("out", whole + &r#"{"version":1,"id":"a"#[..round % 2 * (round + 1)]);
        recorded.extend(successes()[recorded.len()..].iter().map(|result| (result.clone(), runs(result))));
    }
    batch().finish().exits(0);

    let results = successes();
    assert_eq!((results.len(), sorted(&results, "finalText").iter().collect::<HashSet<_>>().len()), (60, 60));
    assert!(
        recorded.iter().zip(&results).all(|((kept, count), result)| kept == result && runs(result) == *count)
    );
}

#[test]
fn resuming_runs_what_failed_or_was_edited() {
    let world = World::new();
    let batch = ["batch", "-", "--out", "out", "--resume", "--jobs", "1"];
    let task = |id, prompt| json!({ "id": id, "prompt": prompt });
    let mut tasks = [task(1, "same"), task(2, "old"), task(3, "do: cat file; say mended")];
    world.with_fake_pi(&batch).run_with(json_lines(&tasks)).exits(1).says("--resume");
    world.write("file", "");
    tasks[1] = task(2, "new");
    world.with_fake_pi(&batch).run_with(json_lines(&tasks)).exits(0).says("1 done before");
    assert_eq!(sorted(&world.json_lines("out")[3..], "finalText"), ["mended", "new"]);
}

#[test]
fn results_of_format_1_resume() {
    let world = World::new();
    fs::copy(crate::support::repo("tests/fixtures/results-v1.jsonl"), world.path("out")).unwrap();
    world
        .with_fake_pi(&["batch", "-", "--out", "out", "--resume"])
        .run_with("b\na")
        .exits(0)
        .says("0 done, 0 failed, 2 done before");
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_every_child_and_says_how_to_resume() {
    let world = World::new();
    world.write("tasks", "do: mark a; hang\ndo: mark b; hang\ndo: mark c");
    let mut batch = world.with_fake_pi(&["batch", "tasks", "--jobs", "2", "--out", "out"]).start();
    let children = ["a", "b"].map(|name| world.await_mark(name));
    batch.signal(rustix::process::Signal::INT);
    batch.finish().exits(130).says("task-do-mark-a-hang-").says("0 tool calls)").says("--resume");
    children.into_iter().for_each(await_end);
    assert!(world.lines("c").is_empty());
}

#[cfg(unix)]
#[test]
fn a_closed_stdout_stops_the_batch_with_the_reason() {
    let world = World::new();
    world.write("tasks", "a\ndo: hang");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = world.with_fake_pi(&["batch", "tasks", "-j2"]).stdout(writer).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("a result could not be written"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_thousand_tasks_leak_no_memory_process_or_descriptor() {
    let world = World::new();
    let task = |n| match n {
        100 | 1000 => format!("do: mark at-{n}; await go-{n}; say x\n"),
        _ => format!("do: mark pids; confirm Go?; say {}\n", "x".repeat(1000)),
    };
    world.write("tasks", (1..=1000).map(task).collect::<String>());
    let mut batch = world
        .with_fake_pi(&["batch", "tasks", "--jobs", "1", "--out", "out", "--quiet", "--allow-unanswered"])
        .start();
    let [early, late] = [100, 1000].map(|n| {
        world.await_mark(&format!("at-{n}"));
        let held = (batch.peak_megabytes(), batch.descriptors());
        world.write(&format!("go-{n}"), "");
        held
    });
    batch.finish().exits(0);
    assert!(late.0 <= early.0 + 1 && late.1 <= early.1 + 1, "{early:?} {late:?}");
    assert_eq!(world.lines("out").len(), 1000);
    world.lines("pids").iter().for_each(|pid| await_end(pid.parse().unwrap()));
}

#[test]
fn a_chain_passes_each_answer_on_as_text() {
    let world = World::new();
    let steps = ["chain", "do: say /x {", "{previous}previous}", "<{previous}>"];
    world.with_fake_pi(&steps).run().exits(0).prints("<Input:\n\n/x {previous}>\n");
    let summaries = world.with_fake_pi(&steps).arg("--json").run().exits(0).json();
    assert_eq!((summaries.as_array().unwrap().len(), &summaries[0]["finalText"]), (3, &json!("/x {")));
}

#[test]
fn a_chain_names_a_step_that_was_refused_something() {
    let world = World::new();
    let chain = || world.with_fake_pi(&["chain", "do: confirm Go?; say x", "b", "--ui=none"]);
    assert!(!chain().run().exits(5).stderr.contains("step 2 of 2"));
    let done = chain().arg("--allow-unanswered").run();
    assert_eq!(done.exits(0).says("1 unanswered dialog").stderr.matches("was refused something").count(), 1);
}

#[test]
fn a_chain_stops_at_its_first_failure_and_names_the_step() {
    let world = World::new();
    let steps = [
        json!({ "prompt": "a" }),
        json!({ "prompt": "do: exit 1", "agent": "checker" }),
        json!({ "prompt": "do: mark ran" }),
    ];
    world.write("steps.jsonl", json_lines(&steps));
    world
        .with_fake_pi(&["chain", "--file", "steps.jsonl"])
        .run()
        .exits(1)
        .prints("")
        .says("stopped at step 2 of 3 (checker)");
    assert!(world.lines("ran").is_empty());
}
