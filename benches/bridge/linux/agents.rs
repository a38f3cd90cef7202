//! The list of agents.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::{BINARY, compare, time};

pub(super) fn ps(home: &Path) {
    let run = |args: &[&str], input: &str| {
        fs::write(home.join("input"), input).unwrap();
        let mut command = Command::new(BINARY);
        command.args(args).env_clear().env("HOME", home).stdin(fs::File::open(home.join("input")).unwrap());
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    };
    let report = |session: usize, event: &str| {
        let said = "Should I also update the changelog? ".repeat(10);
        let news = json!({ "hook_event_name": event, "session_id": session.to_string(), "cwd": home, "last_assistant_message": said });
        run(&["hook", "codex"], &news.to_string());
    };
    let change = || {
        report(0, "UserPromptSubmit");
        time(|| {
            report(0, "Stop");
            assert!(run(&["ps"], "").contains(" idle "));
        })
    };
    let floor = || (0..10).map(|_| time(|| assert!(Command::new("/bin/true").output().is_ok()))).collect();
    compare("a change of state, from its hook to the end of ps", 20, || vec![change()], floor);
    (0..1000).for_each(|session| report(session, "UserPromptSubmit"));
    let list = || time(|| assert_eq!(run(&["ps"], "").lines().count(), 1000));
    compare("ps, of 1,000 agents in one process", 20, || vec![list()], floor);

    // A record goes by the process that it names, so each is given a `sleep` of its own.
    let mut sleepers = Vec::new();
    for file in fs::read_dir(home.join(".pi-bridge/agents")).unwrap().flatten().map(|it| it.path()) {
        let Ok(mut record) = fs::read_to_string(&file).map(|text| text.parse::<Value>().unwrap()) else {
            continue;
        };
        let sleeper = Command::new("sleep").arg("600").spawn().unwrap();
        let stat = fs::read_to_string(format!("/proc/{}/stat", sleeper.id())).unwrap();
        let started: u64 = stat.split(' ').nth(21).unwrap().parse().unwrap();
        record["processes"] = json!([{ "pid": sleeper.id(), "started": started }]);
        fs::write(file, record.to_string()).unwrap();
        sleepers.push(sleeper);
    }
    compare("ps, of 1,000 agents in a process each", 20, || vec![list()], floor);
    for mut sleeper in sleepers {
        sleeper.kill().and_then(|()| sleeper.wait()).unwrap();
    }
}
