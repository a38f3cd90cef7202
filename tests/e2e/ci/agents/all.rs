//! What holds for every agent.

use serde_json::{Value, json};

use super::{Agents, NAMES, call, escalated, nested, shell, write};
use crate::real::with_binary;
use crate::support::process::Launch;

fn read(agent: &str, file: &str) -> Value {
    match agent {
        "codex" => nested("view_image", &json!({ "path": file })),
        "claude" => call("Read", &json!({ "file_path": file })),
        "copilot" => call("view", &json!({ "path": file })),
        _ => call("read", &json!({ "filePath": file })),
    }
}

fn question(agent: &str) -> Value {
    let options = ["Red", "Blue"].map(|label| json!({ "label": label, "description": "a colour" }));
    let questions = json!({ "questions": [{ "question": "Which?", "header": "Colour", "options": options, "multiSelect": false }] });
    match agent {
        "codex" => call(
            "request_user_input_async",
            &json!({ "questions": [{ "title": "Which?", "options": ["Red", "Blue"] }] }),
        ),
        "claude" => call("AskUserQuestion", &questions),
        "copilot" => call(
            "ask_user",
            &json!({ "message": "Which?", "requestedSchema": { "properties": { "colour": { "type": "string", "enum": ["Red", "Blue"] } } } }),
        ),
        _ => call("question", &questions),
    }
}

fn work(agent: &str) -> Vec<Value> {
    let commands = ["ls", "touch allowed", "ls -R", "touch asked"].map(|command| shell(agent, command));
    [&commands[..], &[read(agent, "secret.png"), write(agent, "secret.txt"), write(agent, "new.txt")]]
        .concat()
}

/// Answers the one question of [`work`], and checks all that came of it.
fn follow_work(agents: &Agents, agent: &str) {
    assert_eq!(agents.answer("touch asked", &["yes"])["agentPath"], json!([agent]));
    crate::support::until("new.txt", || agents.has_made("new.txt").then_some(()));
    assert_eq!(["allowed", "asked", "secret.txt"].map(|name| agents.has_made(name)), [true, true, false]);
    assert!(agents.has_heard("Too long") && agents.has_heard("Private") && !agents.has_heard("zebra"));
}

fn rules_hold_headless(agent: &str) {
    let agents = Agents::new(vec![("JOB", work(agent))]).trusted();
    agents.world.write("work/secret.png", "zebra");
    let _host = agents.world.host(&["--ui=inbox", "--rules=rules"]);
    let mut running = agents.start(agent, "JOB", &[]);
    follow_work(&agents, agent);
    running.finish().exits(0);
    let history = agents.world.cli(&["log"]).run().stdout;
    assert_eq!(history.matches("secret.").count(), 2, "{history}");
    assert_eq!(unclassed_tools(&agents, agent), [""; 0]);
}

fn rules_hold_and_a_question_is_answered_at_the_desk(agent: &str) {
    let agents = Agents::new(vec![("JOB", [work(agent), vec![question(agent)]].concat())]).trusted();
    agents.world.write("work/secret.png", "zebra");
    let _host = agents.world.host(&["--ui=inbox", "--rules=rules"]);
    let _window = agents.open(agent, "JOB", &[]);
    follow_work(&agents, agent);
    let asked = agents.answer("Which?", &["Green"]);
    assert!(asked["label"].as_str().unwrap().ends_with(" in work"), "{asked}");
    agents.hears("Green");
    assert_eq!(unclassed_tools(&agents, agent), [""; 0]);
}

macro_rules! for_each_agent {
    ($($agent:ident)*) => {$(
        mod $agent {
            #[test]
            #[ignore = "needs the agents"]
            fn rules_hold_headless() {
                super::rules_hold_headless(stringify!($agent));
            }

            #[test]
            #[ignore = "needs the agents"]
            fn rules_hold_and_a_question_is_answered_at_the_desk() {
                super::rules_hold_and_a_question_is_answered_at_the_desk(stringify!($agent));
            }
        }
    )*};
}

for_each_agent!(claude codex copilot opencode);

/// Of all the tools that the agent has offered its model.
fn unclassed_tools(agents: &Agents, agent: &str) -> Vec<String> {
    fn collect(tools: &Value, prefix: &str, names: &mut Vec<String>) {
        for tool in tools.as_array().into_iter().flatten().map(|tool| tool.get("function").unwrap_or(tool)) {
            let name = tool["name"].as_str().or(tool["type"].as_str()).unwrap();
            match tool.get("tools") {
                Some(inner) => collect(inner, if name == "functions" { "" } else { name }, names),
                None => names.push(format!("{prefix}{name}")),
            }
            // Codex describes what a script can call under headings.
            let headings =
                tool["description"].as_str().unwrap_or_default().lines().filter(|_| name == "exec");
            names.extend(
                headings.filter_map(|line| {
                    Some(line.strip_prefix("### `")?.split('`').next()?.replace("__", ""))
                }),
            );
        }
    }
    let mut names = Vec::new();
    for request in agents.model.requests.lock().unwrap().iter() {
        for holder in request["input"].as_array().into_iter().flatten().chain([request]) {
            collect(&holder["tools"], "", &mut names);
        }
        // Claude Code lists its rarer tools by name alone, a line each.
        let text = request["messages"].to_string();
        let deferred =
            text.split("deferred tools are now available").nth(1).unwrap_or_default().split("\\n").skip(1);
        names.extend(
            deferred
                .take_while(|name| !name.is_empty() && name.chars().all(char::is_alphanumeric))
                .map(String::from),
        );
    }
    assert!(names.len() > 5, "{names:?}");
    names.sort();
    names.dedup();
    names.retain(|name| !pi_bridge_agents::named(agent).unwrap().tools().has(name));
    names
}

#[test]
#[ignore = "needs the agents"]
fn with_no_host_the_users_denies_hold_and_an_ask_is_refused_and_once_uninstalled_nothing_is() {
    for agent in NAMES {
        let agents = Agents::new(vec![
            ("JOB", ["ls -R", "touch asked"].map(|it| shell(agent, it)).into()),
            ("LIST", vec![shell(agent, "ls -R")]),
        ]);
        let copy = agents.world.path("bin/pi-bridge");
        agents.world.write("bin/.keep", "");
        std::os::unix::fs::symlink(crate::support::BINARY, &copy).unwrap();
        agents.world.program(&copy).args(["setup", agent]).env("PATH", "/usr/bin:/bin").run().exits(0);
        let agents = agents.trusted();
        agents.world.write(".pi-bridge/rules.toml", super::RULES);
        agents.world.write("work/a/b/c/zebra", "");
        agents.start(agent, "JOB", &[]).finish();
        assert!(
            agents.has_heard("Too long") && agents.has_heard("nobody is at") && !agents.has_made("asked"),
            "{agent}"
        );

        std::fs::remove_file(&copy).unwrap();
        agents.world.write("bin/pi-bridge", "#!/bin/sh\nkill -KILL $$");
        std::fs::set_permissions(&copy, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        agents.start(agent, "LIST", &[]).finish();
        assert!(!agents.has_heard("zebra"), "a crash let {agent} go on");

        std::fs::remove_file(&copy).unwrap();
        agents.start(agent, "LIST", &[]).finish().exits(0);
        assert!(agents.has_heard("zebra"), "{agent}");
    }
}

#[test]
#[ignore = "needs the agents"]
fn a_rules_file_that_does_not_load_is_named_in_the_agents_window() {
    for agent in ["claude", "codex"] {
        let agents = Agents::new(vec![("JOB", vec![shell(agent, "ls")])]).trusted();
        agents.world.write(".pi-bridge/rules.toml", "[[deny]]\ncommand = git push");
        agents.open(agent, "JOB", &[]).shows(&["Heard:", "rules.toml"]);
    }
}

#[test]
#[ignore = "needs the agents"]
fn pi_and_a_subagent_of_each_wait_in_one_inbox_under_one_rules_file() {
    let spawn =
        json!({ "message": "codex_PART", "task_name": "part", "agent_type": "worker", "fork_turns": "none" });
    let task = |agent: &str, kind: &str| json!({ "description": "part", "prompt": format!("{agent}_PART"), "subagent_type": kind, "run_in_background": false });
    let part = |agent| {
        let allowed = format!("touch allowed allowed-{agent}");
        let allowed = if agent == "codex" { escalated(&allowed) } else { shell(agent, &allowed) };
        vec![allowed, shell(agent, "touch denied"), shell(agent, &format!("touch asked-{agent}"))]
    };
    let codex = |name, input| json!({ "namespace": "collaboration", "name": name, "input": input });
    let copilot = json!({ "name": "part", "description": "part", "prompt": "copilot_PART", "agent_type": "general-purpose", "mode": "sync" });
    let agents = Agents::new(vec![
        ("claude_JOB", vec![call("Agent", &task("claude", "general-purpose"))]),
        (
            "codex_JOB",
            vec![codex("spawn_agent", spawn), codex("wait_agent", json!({ "timeout_ms": 100_000 }))],
        ),
        ("copilot_JOB", vec![call("task", &copilot)]),
        ("opencode_JOB", vec![call("task", &task("opencode", "general"))]),
        ("claude_PART", part("claude")),
        ("codex_PART", part("codex")),
        ("copilot_PART", part("copilot")),
        ("opencode_PART", part("opencode")),
    ])
    .trusted();
    let world = &agents.world;
    let host = world.host(&["--ui=inbox", "--rules=rules"]);
    let mut running = Vec::new();
    for agent in NAMES {
        running.push(agents.start(agent, &format!("{agent}_JOB"), &[]));
        world.await_pending(running.len());
    }
    running.push(
        with_binary(world, "pi-bridge", &["run", "job", "--gate", "--cwd=work"]).envs(host.vars()).start(),
    );
    let mut waiting = world.await_pending(5);
    waiting.sort_by_key(|it| it["agentPath"].to_string());
    let seen: Vec<_> = waiting
        .iter()
        .map(|it| json!([it["agentPath"], it["payload"]["command"], it["lastMessage"]]))
        .collect();
    assert_eq!(
        json!(seen),
        json!([
            [["claude", "general-purpose"], "touch asked-claude", "My **part**."],
            [["codex", "worker"], "touch asked-codex", "My **part**."],
            [["copilot"], "touch asked-copilot", null],
            [["opencode", "general"], "touch asked-opencode", "My **part**."],
            [["pi"], "touch asked-pi", null],
        ])
    );
    for pending in &waiting {
        world.answer(pending, &["yes"]).exits(0);
    }
    for (process, name) in running.iter_mut().zip(NAMES.into_iter().chain(["pi"])) {
        process.finish().exits(0);
        assert!(
            agents.has_made(&format!("asked-{name}")) && agents.has_made(&format!("allowed-{name}")),
            "{name}"
        );
    }
    assert!(!agents.has_made("denied"));
}

#[test]
#[ignore = "needs the agents"]
fn an_edit_that_the_agent_asks_about_is_approved_by_a_rule_and_another_from_the_inbox() {
    for agent in ["codex", "opencode"] {
        let agents =
            Agents::new(vec![("JOB", vec![write(agent, "new.txt"), write(agent, "new.md")])]).trusted();
        agents.world.write("work/opencode.json", r#"{ "permission": { "edit": "ask" } }"#);
        let _host = agents.world.host(&["--ui=inbox", "--rules=rules"]);
        let _window = agents.open(agent, "JOB", if agent == "codex" { &["-s", "read-only"] } else { &[] });
        agents.answer("new.md", &["no", "--reason=Not that one."]);
        agents.hears("Not that one.");
        assert!(agents.has_made("new.txt") && !agents.has_made("new.md"), "{agent}");
    }
}
