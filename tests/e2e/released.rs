//! What version 0.1.0 wrote, printed and sent. That build made every file in its fixtures folder.

use std::fs;

use pi_bridge_launch::TaskResult;
use serde_json::{Value, json};

use crate::support::process::Launch;
use crate::support::{World, repo};

fn fixture(name: &str) -> String {
    fs::read_to_string(repo("tests/fixtures/release-0.1.0").join(name)).unwrap()
}

fn json_lines(name: &str) -> Vec<Value> {
    fixture(name).lines().map(|line| line.parse().unwrap()).collect()
}

/// Checks that `new` has every field of `old`, with its value unless that differs from run to run.
#[track_caller]
fn assert_covers(new: &Value, old: &Value) {
    const VARYING: &[&str] = &["time", "waitedMs", "waitingMs", "remainingMs", "pid", "cwd"];
    let Value::Object(fields) = old else { return assert_eq!(new, old) };
    for (name, old) in fields {
        assert!(new.get(name).is_some(), "{name} has gone from {new}");
        if !VARYING.contains(&name.as_str()) {
            assert_covers(&new[name], old);
        }
    }
}

#[test]
fn no_command_flag_or_choice_has_gone() {
    let world = World::new();
    let names = |help: &str| -> Vec<String> {
        let listed =
            help.lines().filter_map(|line| line.strip_prefix("  ").filter(|rest| !rest.starts_with(' ')));
        let commands = listed.filter_map(|line| line.split_once("  ")).map(|(name, _)| name);
        let words = help.split(|c: char| c.is_whitespace() || ",[]<>:`".contains(c));
        let flags = words.filter(|word| word.starts_with('-') && word.len() > 1);
        let choices =
            help.lines().filter_map(|line| Some(line.trim().strip_prefix("- ")?.split_once(':')?.0));
        commands
            .filter(|name| name.chars().all(char::is_lowercase))
            .chain(flags)
            .chain(choices)
            .map(Into::into)
            .collect()
    };
    let files: Vec<_> = fs::read_dir(repo("tests/fixtures/release-0.1.0/help")).unwrap().flatten().collect();
    assert_eq!(files.len(), 21);
    for file in files {
        let name = file.path().file_stem().unwrap().to_str().unwrap().replace("pi-bridge", "");
        let help =
            world.cli(&[]).args(name.split_terminator('-')).arg("--help").run().exits(0).stdout.clone();
        let (old, new) = (fs::read_to_string(file.path()).unwrap(), names(&help));
        let old = old.split("\nExample").next().unwrap();
        let gone: Vec<_> = names(old).into_iter().filter(|name| !new.contains(name)).collect();
        assert!(gone.is_empty(), "{name}: {gone:?}");
    }
}

#[test]
fn rules_answerers_and_the_log_behave_as_they_did() {
    let world = World::new();
    world.write("rules", fixture("rules.toml"));
    world.write("log", fixture("log.jsonl"));
    let host = world.host(&["--ui", "inbox", "--rules", "rules", "--log", "log"]);
    let ask = |args: &[&str]| host.cli(&["ask"]).args(args).start();
    ask(&["confirm", "Run cargo test?"]).finish().exits(0);
    ask(&["select", "Deploy where?", "staging", "production"]).finish().prints("staging\n");
    ask(&["raw", "deploy.approve", r#"{"build":42}"#]).finish().prints("{\"retries\":2}\n");
    ask(&["input", "Name?", "--agent", "noisy"]).finish().exits(3);
    ask(&["confirm", "Run cargo test?", "--agent", "deployer", "--timeout", "50ms"]).finish().exits(2);

    let mut answerer = host.answerer();
    let mut askers = Vec::new();
    for entry in json_lines("answerer-frames.jsonl").iter().skip(1) {
        let mut frame: Value = entry["frame"].as_str().unwrap().parse().unwrap();
        if entry["from"] == "answerer" {
            answerer.send(&frame);
            continue;
        }
        match (frame["contentType"].as_str().unwrap(), frame["payload"]["payload"]["title"].as_str()) {
            (_, Some("First?")) => {
                askers.push(ask(&["confirm", "First?", "--context", "Why", "--timeout", "1h"]))
            }
            (_, Some(title)) => askers.push(ask(&["confirm", title])),
            ("ui.notify", _) => {
                ask(&["confirm", "First?"]).finish().exits(0);
                askers.push(ask(&["notify", "news"]));
            }
            _ => {}
        }
        if frame["type"] == "event" {
            frame.as_object_mut().unwrap().remove("id");
        }
        assert_covers(&answerer.receive(), &frame);
    }

    let (old, log) = (json_lines("log.jsonl"), world.json_lines("log"));
    assert_eq!((&log[..old.len()], log.len()), (&old[..], 2 * old.len()));
    log[old.len()..].iter().zip(&old).for_each(|(new, old)| assert_covers(new, old));
}

#[test]
fn results_are_read_whole_and_resumed() {
    for old in json_lines("results.jsonl") {
        let read: TaskResult = serde_json::from_value(old.clone()).unwrap();
        assert_covers(&read.to_string().parse().unwrap(), &old);
    }
    let world = World::new();
    world.write("tasks.jsonl", fixture("tasks.jsonl"));
    world.write("out", fixture("results.jsonl"));
    let resumed = world.with_fake_pi(&["batch", "tasks.jsonl", "--out", "out", "--resume"]).run();
    resumed.exits(1).says("0 done, 1 failed, 2 done before");
}

#[test]
fn a_host_record_is_read_and_is_still_written_so() {
    let world = World::new();
    let old: Value = fixture("host-record.json").parse().unwrap();
    let host = world.host(&[]);
    let new: Value = fs::read_to_string(world.host_record()).unwrap().parse().unwrap();
    assert!(old.as_object().unwrap().keys().all(|name| new.get(name).is_some()) && new["version"] == 1);
    drop(host);

    world.write(".pi-bridge/hosts/kxtb.json", fixture("host-record.json"));
    let record = fs::File::open(world.path(".pi-bridge/hosts/kxtb.json")).unwrap();
    record.lock_shared().unwrap();
    let variables = world.cli(&["env", "--agent", "a", "--format", "json"]).run().exits(0).json();
    assert_eq!(
        json!([
            variables["PI_SUBAGENT_UI_BRIDGE_ROOT_SOCKET"],
            variables["PI_SUBAGENT_UI_BRIDGE_AUTH_TOKEN"]
        ]),
        json!([old["endpoint"], old["askingToken"]])
    );
}
