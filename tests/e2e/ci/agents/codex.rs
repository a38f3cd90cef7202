//! Codex's folders, sandbox and daemon.

use serde_json::json;

use super::{Agents, escalated, nested, patch, press_until, shell};
use crate::support::process::Launch;
use crate::support::pty::Pty;
use crate::support::{BINARY, repo, until};

#[test]
#[ignore = "needs the agents"]
fn no_rule_allows_what_it_would_do_elsewhere_or_in_another_shell() {
    let through_a_shell = format!("cd ../elsewhere && apply_patch <<'END'\n{}\nEND", patch("new.txt"));
    let with = |field: &str, value: &str| {
        let input = json!({ "cmd": "touch allowed", "sandbox_permissions": "require_escalated", "justification": "May I?", field: value });
        nested("exec_command", &input)
    };
    let steps =
        vec![shell("codex", &through_a_shell), with("shell", "/bin/dash"), with("workdir", "../elsewhere")];
    let agents = Agents::new(vec![("JOB", steps)]).trusted();
    let _host = agents.world.host(&["--ui=inbox", "--rules=rules"]);
    let mut codex = agents.start("codex", "JOB", &["-s", "read-only"]);
    for shown in ["/elsewhere", "/bin/dash", "/elsewhere"] {
        agents.answer(shown, &["no"]);
    }
    codex.finish().exits(0);
    assert!(
        ["elsewhere/new.txt", "elsewhere/allowed", "work/allowed"]
            .iter()
            .all(|it| !agents.world.path(it).exists())
    );
}

#[test]
#[ignore = "needs the agents"]
fn a_yes_that_showed_the_way_out_of_the_sandbox_is_not_asked_for_again() {
    let agents = Agents::new(vec![("JOB", vec![escalated("touch asked ../elsewhere/made")])]).trusted();
    let _host = agents.world.host(&["--ui=inbox", "--rules=rules"]);
    let mut codex = agents.start("codex", "JOB", &[]);
    agents.answer("outside it", &["yes"]);
    codex.finish().exits(0);
    assert!(agents.world.path("elsewhere/made").exists());
}

#[test]
#[ignore = "needs the agents"]
fn its_window_says_where_the_question_is_and_takes_it_back() {
    let agents = Agents::new(vec![("JOB", vec![escalated("touch mine")])]).trusted();
    let _host = agents.world.host(&["--ui=inbox"]);
    let mut window = agents.open("codex", "JOB", &[]);
    window.shows(&["Waiting for your answer in"]);
    agents.answer("touch mine", &["hand-back"]);
    window.shows(&["Would you like to run"]);
    until("the record", || agents.world.cli(&["log"]).run().stdout.contains("handed back").then_some(()));
    assert!(!agents.has_made("mine"));
    press_until(&mut window, "y", || agents.has_made("mine"));
}

#[test]
#[ignore = "needs the agents"]
fn under_one_daemon_each_has_only_the_bridge_of_its_own_window() {
    let jobs = [("FIRST", "first"), ("SECOND", "second"), ("THIRD", "third")];
    let agents = Agents::new(jobs.map(|(key, file)| (key, vec![escalated(&format!("touch {file}"))])).into())
        .trusted();
    let world = &agents.world;
    world.write("lax", "allow = [{ command = 'touch *', within = '/' }]");
    let mut lax = world.host(&["--ui=none", "--rules=lax"]);
    let first = Pty::new(agents.command("codex", &["FIRST"]).envs(lax.vars()), 120, 50);
    first.shows(&["Heard:"]);
    assert!(agents.has_made("first") && world.path(".codex/app-server-daemon").exists());

    // It has no rules, so the two hosts don't agree on a yes.
    let _plain = world.host(&["--ui=inbox"]);
    let second = Pty::new(agents.command("codex", &["SECOND"]).current_dir(world.path("elsewhere")), 120, 50);
    agents.answer("touch second", &["no"]);
    second.shows(&["Heard:"]);
    assert!(!world.path("elsewhere/second").exists());

    drop(first);
    lax.process.kill();
    let third = agents.open("codex", "THIRD", &[]);
    agents.answer("touch third", &["yes"]);
    third.shows(&["Heard:"]);
    assert!(agents.has_made("third"));
}

#[test]
#[ignore = "needs the agents"]
fn a_question_that_outlasts_its_turn_is_withdrawn_and_not_recorded_as_allowed() {
    let mut step = escalated("touch late");
    step["input"] =
        format!("// @exec: {{\"yield_time_ms\": 5000}}\n{}", step["input"].as_str().unwrap()).into();
    let agents = Agents::new(vec![("JOB", vec![step])]).trusted();
    let _host = agents.world.host(&["--ui=inbox"]);
    let mut codex = agents.start("codex", "JOB", &[]);
    agents.world.await_pending(1);
    codex.finish().exits(0);
    agents.world.await_pending(0);
    let history = until("the record", || {
        Some(agents.world.cli(&["log"]).run().stdout).filter(|it| it.contains("touch late"))
    });
    assert!(
        agents.has_heard("Script running") && !agents.has_made("late") && !history.contains("allowed"),
        "{history}"
    );
}

#[test]
#[ignore = "needs the agents"]
fn inside_the_sandbox_of_codex_ask_names_that_as_the_cause() {
    let agents = Agents::new(vec![]);
    let host = agents.world.host(&["--ui=inbox"]);
    let mut sandboxed = agents.command("codex", &["sandbox", "--", BINARY, "ask", "confirm", "Go?"]);
    sandboxed.envs(host.vars()).run().exits(6).says("a sandbox, such as Codex's, forbids it");
}

#[test]
#[ignore = "needs the agents"]
fn doctor_knows_whether_codex_trusts_the_hook() {
    let doctor = |agents: &Agents| {
        let path = format!(
            "{}:{}",
            repo("tests/agents/node_modules/.bin").display(),
            std::env::var("PATH").unwrap()
        );
        agents.world.cli(&["doctor"]).env("PATH", path).env("TMPDIR", agents.world.path("tmp")).run().stdout
    };
    let agents = Agents::new(vec![]);
    assert!(doctor(&agents).contains("it doesn't trust the hook"));
    assert!(doctor(&agents.trusted()).contains("trusts the hook"));
}
