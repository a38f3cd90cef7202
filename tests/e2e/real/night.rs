//! Twelve real Pis on one file, killed half way.

use serde_json::json;

use super::model::{bash, call, say};
use super::world_with;
use crate::support::process::Launch;
use crate::support::pty::Pty;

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

#[test]
#[ignore = "needs Node"]
fn twelve_that_need_a_setup_and_a_copy_are_reviewed_on_a_terminal_to_a_merged_main() {
    let script =
        |id| (id, vec![bash("", &format!("cat node_modules/tool .env >{id}")), say("Wrote **it**.")]);
    let mut scripts = vec![("Mind the end", vec![bash("", "echo redone >>bb"), say("Redone.")])];
    scripts.extend(IDS.map(script));
    let world = world_with(scripts);
    world.write("repo/.gitignore", ".env\nnode_modules\n");
    world.write("repo/.env", "key\n");
    world.repository("repo");
    world.write("todo.md", IDS.map(|id| format!("- [ ] Write {id}\n")).concat());
    let batch =
        ["batch", "todo.md", "--cwd=repo", "--worktree", "--out=out", "--copy=.env", "--verify=test -e .env"];
    world.cli(&batch).arg("--setup=mkdir -p node_modules && echo tool >node_modules/tool").run().exits(0);

    let order: Vec<_> =
        world.json_lines("out").iter().map(|it| it["prompt"].as_str().unwrap().to_owned()).collect();
    let mut pty = Pty::new(&world.cli(&["review", "out"]), 80, 40);
    for (number, prompt) in (1..).zip(&order) {
        let title = format!("{number} of 12");
        pty.shows(&[&title, prompt, "Wrote **it**.", "Check: passed", "+tool", "+key"]);
        pty.answer(&title, if prompt == "Write bb" { "\rr" } else { "m" });
        if prompt == "Write bb" {
            pty.answer("differently", "Mind the end\r");
        }
    }
    assert_eq!(pty.finish(), 0);
    let mut pty = Pty::new(&world.cli(&["review", "out"]), 80, 40);
    pty.shows(&["1 of 1", "Your comment: Mind the end", "+redone"]);
    pty.answer("1 of 1", "m");
    assert_eq!(pty.finish(), 0);

    assert_eq!(world.git("repo", "ls-files").lines().count(), 14);
    assert_eq!([world.git("repo", "branch"), world.git("repo", "status --short")], ["* main", ""]);
    assert_eq!(world.lines("repo/bb"), ["tool", "key", "redone"]);
    assert!(world.lines("todo.md").iter().all(|item| item.starts_with("- [x]")));
    world.cli(&batch[..4]).run().exits(0).says("0 done");
}

#[test]
#[ignore = "needs Node"]
fn a_limit_on_cost_says_when_the_model_has_no_price() {
    let world = world_with(vec![]);
    let batch = || world.cli(&["batch", "-", "--max-cost=5"]).run_with("Hello").exits(0).stderr.clone();
    assert!(!batch().contains("no price"));
    let mut models: serde_json::Value =
        std::fs::read_to_string(world.path(".pi/agent/models.json")).unwrap().parse().unwrap();
    models["providers"]["mock"]["models"][0].as_object_mut().unwrap().remove("cost");
    world.write(".pi/agent/models.json", models.to_string());
    assert!(batch().contains("mock/m has no price"));
}
