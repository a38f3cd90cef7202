//! `pi-bridge report`.

use serde_json::{Value, json};

use crate::support::process::Launch;
use crate::support::{World, repo};

#[test]
fn it_reads_a_releases_files_and_never_calls_a_no_approved() {
    let world = World::new();
    let [results, log] =
        ["results", "log"].map(|name| repo(&format!("tests/fixtures/release-0.1.0/{name}.jsonl")));
    let report = world
        .cli(&["report", "--json"])
        .args([&results, &results])
        .arg("--log")
        .arg(&log)
        .run()
        .exits(0)
        .json();
    assert_eq!(report["totals"]["runs"], std::fs::read_to_string(&results).unwrap().lines().count());
    let ruling = |title: &str| {
        report["decisions"].as_array().unwrap().iter().find(|it| it["title"] == title).unwrap()["ruling"]
            .clone()
    };
    assert_eq!(
        ["First?", "Second?", "Third?", "Fourth?", "Deploy where?"].map(ruling),
        ["approved", "denied", "denied", "unanswered", "answered"]
    );
    world.cli(&["report"]).arg(&log).run().exits(4).says("line 1 is not a batch result");
}

#[test]
fn a_gates_yes_counts_as_approved() {
    let world = World::new();
    world.write("rules", "[[rule]]\nanswer = 'Yes'");
    world
        .cli(&[
            "host",
            "--rules=rules",
            "--log=log",
            "--",
            "pi-bridge",
            "ask",
            "select",
            "Allow?",
            "Yes",
            "No",
        ])
        .run()
        .exits(0);
    world.write("out", "");
    assert_eq!(world.cli(&["report", "out", "--log=log", "--json"]).run().json()["totals"]["approved"], 1);
}

#[test]
fn failures_come_first_every_run_counts_and_a_decision_counts_once() {
    let world = World::new();
    world.write("rules", "[[rule]]\nmatch = 'Go.'\nanswer = true");
    world.write("tasks.csv", "id,prompt\nasks,do: confirm Go?; confirm Else\x1b[2J; say x\nbreaks,do: say x; warn no key; exit 1\nfine,Hello");
    for _ in 0..2 {
        world
            .with_fake_pi(&[
                "batch",
                "tasks.csv",
                "-j1",
                "--out=out",
                "--resume",
                "--rules=rules",
                "--log=log",
                "--allow-unanswered",
            ])
            .run()
            .exits(1);
    }
    let report = |options: &[&str]| world.cli(&["report", "out"]).args(options).run();
    let json = report(&["--json", "--log=log"]).exits(0).json();
    assert_eq!(json, report(&["--json"]).json());
    let first: Vec<&Value> = json["lookAtFirst"].as_array().unwrap().iter().map(|it| &it["id"]).collect();
    assert_eq!(first, ["breaks", "asks"]);
    assert_eq!(
        json!([json["totals"]["usage"]["cost"], json["tasks"][1]["runs"], json["tasks"][0]["agent"]]),
        json!([1.0, 2, "task-asks"])
    );
    let page = report(&[]).stdout;
    for words in ["3 tasks: 2 done, 1 failed", "$1.00", "no key", "Else␛[2J", "by rule 1: task-asks"] {
        assert!(page.contains(words), "{words} is not in {page}");
    }
}

#[test]
fn a_tasks_last_line_counts_whatever_the_clock_said() {
    let world = World::new();
    for prompt in ["do: exit 1", "Fine"] {
        let task = json!({ "id": "a", "prompt": prompt }).to_string();
        world.with_fake_pi(&["batch", "-", "--out=out", "--resume"]).run_with(task);
    }
    let [mut failed, done] = <[Value; 2]>::try_from(world.json_lines("out")).unwrap();
    failed["startedAt"] = "2999-01-01T00:00:00.000Z".into();
    world.write("out", format!("{failed}\n{done}\n"));
    assert_eq!(world.cli(&["report", "out", "--json"]).run().json()["totals"]["done"], 1);
}

#[test]
#[cfg(unix)]
fn an_endless_line_is_refused() {
    let world = World::new();
    world.write("out", "");
    for args in [&["/dev/zero"][..], &["out", "--log=/dev/zero"]] {
        world.cli(&["report"]).args(args).run().exits(4).says("a line is past the limit");
    }
}
