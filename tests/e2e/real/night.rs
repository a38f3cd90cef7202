//! Twelve real Pis on one file, killed half way.

use serde_json::json;

use super::model::{call, say};
use super::world_with;
use crate::support::process::Launch;

const IDS: [&str; 12] = ["aa", "bb", "cc", "dd", "ee", "ff", "gg", "hh", "ii", "jj", "kk", "ll"];

#[test]
#[ignore = "needs Node"]
fn they_end_as_twelve_branches_with_one_tasks_work_each() {
    let script = |id| {
        (
            id,
            vec![call("write", json!({ "path": "notes", "content": format!("start\n{id}\n") })), say("Done")],
        )
    };
    let world = world_with(IDS.map(script).into());
    world.repository("repo");
    world.write("tasks.csv", format!("id\n{}", IDS.join("\n")));
    world.write("rules", "[[allow]]\ntool = 'write'\npath = 'notes'");
    let mut batch = world.cli(&[
        "batch",
        "tasks.csv",
        "--template=Note {id}",
        "--cwd=repo",
        "--worktree",
        "--gate",
        "--rules=rules",
    ]);
    batch.args([
        "--verify=grep -x $PI_BRIDGE_TASK_ID notes",
        "--sessions=kept",
        "--log=log",
        "--out=out",
        "--resume",
    ]);
    let mut first = batch.start();
    world.await_lines("log", 6);
    first.kill();
    batch.run().exits(0);

    let branches = world.git("repo", "branch --list pi-bridge/* --format=%(refname:short)");
    assert_eq!(branches.lines().collect::<Vec<_>>(), IDS.map(|id| format!("pi-bridge/{id}")));
    for id in IDS {
        assert_eq!(world.git("repo", &format!("show pi-bridge/{id}:notes")), format!("start\n{id}"));
    }
    assert_eq!(world.git("repo", "status --short --branch"), "## main");
    assert_eq!(world.git("repo", "worktree list").lines().count(), 1);

    let report = world.cli(&["report", "out", "--log=log", "--json"]).run().exits(0).json();
    let (totals, results) = (&report["totals"], world.json_lines("out"));
    let cost: f64 = results.iter().map(|result| result["usage"]["cost"].as_f64().unwrap()).sum();
    assert_eq!(
        json!([totals["done"], totals["runs"], totals["approved"]]),
        json!([12, results.len(), world.lines("log").len()])
    );
    assert!(cost > 0.2 && (totals["usage"]["cost"].as_f64().unwrap() - cost).abs() < 1e-9);
    for task in report["tasks"].as_array().unwrap() {
        assert!(
            world
                .lines(task["session"].as_str().unwrap())
                .concat()
                .contains(task["prompt"].as_str().unwrap())
        );
    }
}
