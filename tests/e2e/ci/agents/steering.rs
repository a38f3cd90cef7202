//! `ps`, `tell` and `stop` with each agent in its own window, and no host.

use rustix::process::Signal;
use serde_json::json;

use super::{Agents, NAMES, shell};
use crate::support::process::Launch;
use crate::support::pty::Pty;
use crate::support::repo;

/// Some are started by a script of Node's.
fn kill(window: &Pty) {
    let group = rustix::process::Pid::from_raw(window.pid().try_into().unwrap()).unwrap();
    rustix::process::kill_process_group(group, Signal::KILL).unwrap();
}

/// It works, is told something meanwhile, is told something when idle, is stopped, and is killed.
fn a_working_day(agent: &str, options: &[&str]) {
    let until = |file| format!("until test -e {file}; do sleep 0.05; done");
    let scripts =
        vec![("JOB", vec![shell(agent, &until("go"))]), ("AGAIN", vec![shell(agent, &until("more"))])];
    let agents = Agents::new(scripts).trusted();
    let (world, window) = (&agents.world, agents.open(agent, "JOB", options));
    let id = world
        .await_agent(&json!({ "agent": agent, "state": "working", "activity": "-e go", "project": "work" }));
    assert!(world.cli(&["tell", &id, "Mind the gap"]).run().exits(0).stdout.starts_with("Queued"));
    world.write("work/go", "");
    agents.hears("Mind the gap");
    world.await_agent(&json!({ "id": id, "state": "idle", "lastMessage": "Heard" }));
    if agent == "copilot" {
        world.cli(&["tell", &id, "AGAIN"]).run().exits(1).says("only its own window");
    } else {
        let path = format!(
            "{}:{}",
            repo("tests/agents/node_modules/.bin").display(),
            std::env::var("PATH").unwrap()
        );
        world.cli(&["tell", &id, "AGAIN"]).env("PATH", path).run().exits(0);
        world.await_agent(&json!({ "id": id, "state": "working", "activity": "-e more", "canStop": true }));
        world.cli(&["stop", &id]).run().exits(0);
        world.write("work/more", "");
        world.await_agent(&json!({ "id": id, "state": "idle", "ending": "stopped" }));
    }
    kill(&window);
    world.await_agent(&json!({ "id": id, "state": "ended" }));
}

#[test]
#[ignore = "needs the agents"]
fn claude_code_is_listed_told_and_stopped() {
    a_working_day("claude", &["--allowedTools", "Bash"]);
}

#[test]
#[ignore = "needs the agents"]
fn codex_is_listed_told_and_stopped() {
    a_working_day("codex", &["--sandbox", "danger-full-access"]);
}

#[test]
#[ignore = "needs the agents"]
fn opencode_is_listed_told_and_stopped() {
    a_working_day("opencode", &[]);
}

#[test]
#[ignore = "needs the agents"]
fn copilot_is_listed_and_told_while_it_works() {
    a_working_day("copilot", &["--allow-all-tools"]);
}

#[test]
#[ignore = "needs the agents"]
fn an_agent_at_its_own_prompt_is_waiting() {
    let agents = Agents::new(vec![("JOB", vec![shell("claude", "touch other")])]);
    let window = agents.open("claude", "JOB", &["--permission-mode", "manual"]);
    window.shows(&["Do you want to proceed?"]);
    agents.world.await_agent(&json!({ "state": "waiting", "activity": "touch other" }));
    kill(&window);
    agents.world.await_agent(&json!({ "state": "ended", "ending": "killed" }));
}

#[test]
#[ignore = "needs the agents"]
fn each_is_waiting_while_its_question_does_and_then_killed() {
    for agent in NAMES {
        let agents = Agents::new(vec![("JOB", vec![shell(agent, "touch asked")])]).trusted();
        let _host = agents.world.host(&["--ui=inbox", "--rules=rules"]);
        let window = agents.open(agent, "JOB", &[]);
        agents.world.await_agent(&json!({ "agent": agent, "state": "waiting", "activity": "touch asked" }));
        kill(&window);
        agents.world.await_agent(&json!({ "agent": agent, "state": "ended", "ending": "killed" }));
    }
}
