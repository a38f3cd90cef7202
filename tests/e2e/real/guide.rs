//! Runs the commands of docs/guide.md, which must print what it shows.

use std::fs;
use std::process::Command;

use regex::Regex;
use serde_json::json;

use super::model::{bash, say};
use super::{with_binary, world_with};
use crate::support::process::Launch;
use crate::support::pty::Pty;
use crate::support::{World, repo, until};
use crate::web::Web;

/// What differs from one day to the next: times, ids, the port and the code.
const VARYING: &str =
    r"\d{4}-\d\d-\d\d \d\d:\d\d|\b\d+[sm]\b|\b[0-9a-f]{6,12}\b|\b[a-z]{4}-\d+\b|1:\d+|#\w+|─+";

struct Guide {
    world: World,
    /// Each command with its output, the last first.
    steps: Vec<(String, String)>,
}

impl Guide {
    fn shell(&self, command: &str) -> Command {
        with_binary(&self.world, "sh", &["-c", &format!("exec 2>&1; cd shop; exec {command}")])
    }

    fn masked(&self, text: &str) -> String {
        let text = text.replace(self.world.path("").to_str().unwrap(), "~/");
        let text = Regex::new(VARYING).unwrap().replace_all(&text, "…");
        text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
    }

    /// Runs the next command, with the id of the request that waits.
    #[track_caller]
    fn step(&mut self) {
        let (command, shown) = self.steps.pop().unwrap();
        let id = self.world.pending().pop().map(|it| it["id"].as_str().unwrap().to_owned());
        let done = self.shell(&command.replace("kxtb-1", &id.unwrap_or_default())).run();
        assert_eq!(self.masked(&done.exits(0).stdout), self.masked(&shown), "{command}");
    }

    fn asking(&self, command: &str) -> Pty {
        let terminal = Pty::new(&self.shell(command), 80, 30);
        terminal.shows(&["Allow bash?", "esc dismiss"]);
        terminal
    }
}

#[test]
#[ignore = "needs Node"]
fn each_command_prints_what_the_guide_shows() {
    let world = world_with(vec![
        ("Run the tests", vec![bash("I'll run the test suite.", "npm test"), say("All 12 tests pass.")]),
        ("Publish it", vec![bash("", "npm publish"), say("I was told not to.")]),
    ]);
    world.write("shop/package.json", r#"{ "private": true, "scripts": { "test": "echo passed" } }"#);
    let text = fs::read_to_string(repo("docs/guide.md")).unwrap();
    let blocks = text.split("```console").skip(1).map(|rest| rest.split_once("\n```").unwrap().0);
    let step = |text: &str| {
        text.split_once('\n').map_or((text.into(), String::new()), |(a, b)| (a.into(), b.into()))
    };
    let mut steps: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).map(step).collect();
    steps.reverse();
    let mut guide = Guide { world, steps };
    guide.step();

    let (run, shown) = guide.steps.pop().unwrap();
    let mut terminal = guide.asking(&run);
    assert!(guide.masked(&terminal.screen()).starts_with(&guide.masked(&shown)), "{}", terminal.screen());
    terminal.press("y");
    assert_eq!(terminal.finish(), 0);

    let mut terminal = guide.asking(&run);
    for _ in 0..3 {
        guide.step();
    }
    assert_eq!(terminal.finish(), 0);

    let mut terminal = guide.asking(&run.replace("Run the tests", "Publish it"));
    guide.world.await_agent(&json!({ "state": "waiting" }));
    guide.step();

    let (serve, shown) = guide.steps.pop().unwrap();
    let mut web =
        Web::of(guide.world.cli(&serve.split(' ').skip(1).collect::<Vec<_>>()).arg("--port=0").start());
    assert_eq!(guide.masked(&web.printed()), guide.masked(&shown));
    let token = web.pair("Linux");
    assert_eq!(
        web.call(&web.await_request(&token), &token, &json!({ "filled": [{ "choices": [1] }] })).0,
        200
    );
    assert_eq!(terminal.finish(), 0);
    drop(web);

    until("the history", || guide.world.cli(&["log"]).run().stdout.contains("denied").then_some(()));
    while !guide.steps.is_empty() {
        guide.step();
    }
    assert!(!fs::read_to_string(guide.world.path(".pi/agent/settings.json")).unwrap().contains("pi-bridge"));
}
