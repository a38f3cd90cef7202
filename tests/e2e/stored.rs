//! What users have stored with a release. That release's binary wrote the files in its fixtures folder.

use std::fs;

use pi_bridge_launch::TaskResult;
use serde_json::Value;

use crate::support::process::Launch;
use crate::support::{World, repo};

fn fixture(name: &str) -> String {
    fs::read_to_string(repo("tests/fixtures").join(name)).unwrap()
}

fn json_lines(name: &str) -> Vec<Value> {
    fixture(name).lines().map(|line| line.parse().unwrap()).collect()
}

/// Checks that `new` has every field of `old`, with its value unless that differs from run to run.
#[track_caller]
fn assert_covers(new: &Value, old: &Value) {
    const VARYING: &[&str] = &["time", "waitedMs", "cwd"];
    let Value::Object(fields) = old else { return assert_eq!(new, old) };
    for (name, old) in fields {
        assert!(new.get(name).is_some(), "{name} has gone from {new}");
        if !VARYING.contains(&name.as_str()) {
            assert_covers(&new[name], old);
        }
    }
}

#[test]
fn ordered_rules_answer_as_they_did_and_the_log_is_added_to() {
    let world = World::new();
    world.write("rules", fixture("release-0.1.0/rules.toml"));
    world.write("log", fixture("release-0.1.0/log.jsonl"));
    let host = world.host(&["--ui", "inbox", "--rules", "rules", "--log", "log"]);
    let ask = |args: &[&str]| host.cli(&["ask"]).args(args).start();
    ask(&["confirm", "Run cargo test?"]).finish().exits(0);
    ask(&["select", "Deploy where?", "staging", "production"]).finish().prints("staging\n");
    ask(&["raw", "deploy.approve", r#"{"build":42}"#]).finish().prints("{\"retries\":2}\n");
    ask(&["input", "Name?", "--agent", "noisy"]).finish().exits(3);
    ask(&["confirm", "Run cargo test?", "--agent", "deployer", "--timeout", "50ms"]).finish().exits(2);

    let (old, log) = (json_lines("release-0.1.0/log.jsonl"), world.json_lines("log"));
    assert_eq!((&log[..old.len()], log.len()), (&old[..], old.len() + 5));
    log[old.len()..].iter().zip(&old).for_each(|(new, old)| assert_covers(new, old));
}

#[test]
fn results_are_read_whole_and_resumed() {
    for old in json_lines("release-0.1.0/results.jsonl") {
        let read: TaskResult = serde_json::from_value(old.clone()).unwrap();
        assert_covers(&read.to_string().parse().unwrap(), &old);
    }
    let world = World::new();
    world.write("tasks.jsonl", fixture("release-0.1.0/tasks.jsonl"));
    world.write("out", fixture("release-0.1.0/results.jsonl"));
    let resumed = world.with_fake_pi(&["batch", "tasks.jsonl", "--out", "out", "--resume"]).run();
    resumed.exits(1).says("0 done, 1 failed, 2 done before");
}
