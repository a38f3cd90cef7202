//! What a batch adds to git, and how the report grows.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use serde_json::json;

use super::{BINARY, command, compare, time};

const FILES: usize = 5000;
const TASKS: usize = 8;

const AGENT: &str = r#"#!/bin/sh
echo change >>0/0
echo '{"type":"message_end","message":{"role":"assistant","content":"done"}}'
echo '{"type":"agent_settled"}'
"#;

fn sh(home: &Path, script: &str) {
    let mut shell = command("sh", home);
    assert!(
        shell.args(["-ec", script, BINARY]).stdout(Stdio::null()).status().unwrap().success(),
        "{script}"
    );
}

pub(super) fn checkouts(home: &Path) {
    for file in 0..FILES {
        let folder = home.join(format!("repo/{}", file % 100));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(file.to_string()), format!("line {file}\n").repeat(200)).unwrap();
    }
    fs::write(home.join("agent"), AGENT).unwrap();
    fs::write(home.join(".gitconfig"), "[user]\nname = a\nemail = a@example.com\n[gc]\nauto = 0").unwrap();
    sh(home, "chmod +x agent; cd repo; git init -q; git add .; git commit -qm start; git gc -q");
    let each_task = |script: &str| {
        let taken = time(|| sh(home, script));
        sh(
            home,
            "cd repo; git branch --list 'pi-bridge/*' --format='%(refname:short)' | xargs git branch -qD",
        );
        vec![taken / u32::try_from(TASKS).unwrap()]
    };
    let ours = format!("seq {TASKS} | $0 batch - -q -j1 --cwd=repo --worktree --pi=./agent");
    let floor = format!(
        "for n in $(seq {TASKS}); do git -C repo worktree add -qb pi-bridge/$n ../tree; cd tree; ../agent; git add -A; \
         git commit -qm $n; cd ..; git -C repo worktree remove ../tree; done"
    );
    compare("a task's checkout, commit and removal", 5, || each_task(&ours), || each_task(&floor));
}

pub(super) fn report(home: &Path) {
    let mut result: serde_json::Value = {
        fs::write(home.join("agent"), AGENT).unwrap();
        sh(home, "chmod +x agent; mkdir 0; echo a | $0 batch - -q --pi=./agent --out=one");
        fs::read_to_string(home.join("one")).unwrap().parse().unwrap()
    };
    for count in [1000, 10_000] {
        let (mut results, mut log) = (Vec::new(), Vec::new());
        for task in 0..count {
            let agent = format!("task-{task}");
            result["id"] = task.to_string().into();
            result["dialogs"] =
                json!([{ "agent": agent, "type": "ui.confirm", "title": "Test?", "outcome": "answered" }]);
            results.push(result.to_string());
            let line = json!({ "version": 1, "agentPath": [agent], "contentType": "ui.confirm", "payload": { "title": "Test?" },
                               "outcome": "answered", "reply": { "confirmed": true } });
            log.push(line.to_string());
        }
        log.reverse();
        fs::write(home.join(format!("{count}")), results.join("\n")).unwrap();
        fs::write(home.join(format!("{count}.log")), log.join("\n")).unwrap();
    }
    let of = |count: usize| vec![time(|| sh(home, &format!("$0 report {count} --log {count}.log")))];
    compare("report, of 10,000 tasks against 1,000", 9, || of(10_000), || of(1000));
}
