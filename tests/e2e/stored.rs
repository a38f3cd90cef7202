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
    let resumed =
        world.with_fake_pi(&["batch", "tasks.jsonl", "--out", "out", "--resume", "--allow-unanswered"]).run();
    resumed.exits(1).says("0 done, 1 failed, 2 done before");
}

#[test]
fn tables_decide_as_they_did() {
    let world = World::new();
    world.write("shop/rules.toml", fixture("release-0.2.0/rules.toml"));
    for case in json_lines("release-0.2.0/rules-checked.jsonl") {
        let args = case["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap());
        let mut check = world.cli(&["rules", "check", "rules.toml"]);
        let printed = check.args(args).current_dir(world.path("shop")).run().exits(0).stdout.clone();
        assert_eq!(printed.split_whitespace().next(), case["decision"].as_str(), "{case}");
    }
}

/// The log has the approvals that the rules were saved for.
#[test]
fn saved_rules_allow_what_they_were_saved_for() {
    let world = World::new();
    world.write("shop/notes", "");
    let project = Value::from(fs::canonicalize(world.path("shop")).unwrap().to_str().unwrap()).to_string();
    for file in fs::read_dir(repo("tests/fixtures/release-0.2.0/saved-rules")).unwrap().flatten() {
        let rule = fs::read_to_string(file.path()).unwrap().replace("\"/tmp/home/shop\"", &project);
        world.write(&format!(".pi-bridge/rules/{}", file.file_name().display()), rule);
    }
    let host = world.host(&["--ui=none", "--log=log"]);
    let old = json_lines("release-0.2.0/log.jsonl");
    for entry in &old {
        let mut ask = host.cli(&["ask", "raw", "ui.approval", &entry["payload"].to_string()]);
        ask.current_dir(world.path("shop")).run().exits(0).prints("{\"approved\":true}\n");
    }
    let rules = |log: &[Value]| log.iter().map(|entry| entry["rule"].clone()).collect::<Vec<_>>();
    assert_eq!(rules(&world.json_lines("log")), rules(&old));
    assert_eq!(world.cli(&["rules", "list"]).run().exits(0).stdout.lines().count(), old.len());
}

/// One task finished, one left an ignored file, one failed, one was killed at work, and one never started.
#[cfg(unix)]
#[test]
fn a_night_that_was_killed_half_way_is_resumed_with_all_its_work() {
    use sha2::{Digest, Sha256};

    let world = World::new();
    let night = |name: &str| fixture(&format!("release-0.2.0/night/{name}"));
    world.git(".", "init -b main shop");
    world
        .program("git")
        .args(["-C", "shop", "fast-import"])
        .run_with(night("repository.fast-export"))
        .exits(0);
    world.git("shop", "checkout -f main");
    let hash = Sha256::digest(world.path("shop/.git").to_str().unwrap());
    let folder = world.path(".pi-bridge/worktrees").join(hex::encode(&hash[..4])).display().to_string();
    for id in ["kept", "killed"] {
        world.git("shop", &format!("worktree add {folder}/{id} pi-bridge/{id}"));
    }
    let files = repo("tests/fixtures/release-0.2.0/night/worktrees").join(".");
    world.program("cp").arg("-R").arg(files).arg(&folder).run().exits(0);
    for name in ["tasks.jsonl", "results.jsonl", "results.jsonl.spent"] {
        world.write(name, night(name).replace("/tmp/home/.pi-bridge/worktrees/f6b12e2a", &folder));
    }

    world.write("go", "");
    let batch = ["batch", "tasks.jsonl", "--cwd=shop", "--worktree", "--max-cost=20", "--out=results.jsonl"];
    world.with_fake_pi(&batch).arg("--resume").run().exits(0).says("3 done, 0 failed, 2 done before");
    for (file, text) in [
        ("finished:finished", "finished"),
        ("kept:kept", "kept"),
        ("failed:failed", "failed\nfailed"),
        ("killed:notes", "start\nkilled"),
        ("killed:new", "new"),
        ("unstarted:unstarted", "unstarted"),
    ] {
        assert_eq!(world.git("shop", &format!("show pi-bridge/{file}")), text);
    }
    // Nothing says that its folder was whole, so that is moved aside as it was.
    let killed = world.json_lines("results.jsonl").into_iter().find(|it| it["id"] == "killed").unwrap();
    assert_eq!(killed["setAside"], serde_json::json!([format!("{folder}/killed.kept-1")]));
    assert_eq!(world.git(&format!("{folder}/killed.kept-1"), "status --short"), " M notes\n?? new");

    // Its results don't say where their repository is, and its branch is checked out in its folder.
    let base = world.git("shop", "rev-parse main");
    assert!(night("results.jsonl").contains(&base));
    let done =
        world.cli(&["review", "../results.jsonl", "merge", "kept"]).current_dir(world.path("shop")).run();
    assert!(done.exits(0).stdout.contains("kept.kept-1"));
    assert_eq!(
        [world.lines("shop/kept"), world.lines(&format!("{folder}/kept.kept-1/report.out"))],
        [["kept"], ["report"]]
    );
    assert_eq!(world.git("shop", "branch --list pi-bridge/kept"), "");
}
