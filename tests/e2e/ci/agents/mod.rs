//! Real Codex and real Claude Code, as `scripts/test-agents` installs and confines them.

mod model;

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use self::model::Script;
use crate::real::model::{bash, say};
use crate::real::{with_binary, world_with};
use crate::support::process::{Launch, Process};
use crate::support::{BINARY, World, repo};

const RULES: &str = "allow = [{ command = 'touch allowed *' }, { tool = ['edit', 'write'], path = '*.txt' }]
deny = [{ command = 'touch denied', reason = 'Not today.' }]";

struct Agents {
    world: World,
    url: String,
}

impl Agents {
    /// Both have the hook in their settings, which Codex has yet to trust.
    fn new(scripts: Vec<Script>) -> Self {
        let interfaces = fs::read_to_string("/proc/net/route").unwrap();
        assert!(
            interfaces.lines().count() <= 1,
            "run this through scripts/test-agents, which leaves only loopback"
        );
        let (world, url) = (
            world_with(vec![(
                "job",
                vec![bash("", "touch allowed allowed-pi"), bash("", "touch pi"), say("Done.")],
            )]),
            model::serve(scripts),
        );
        let config = format!(
            "model = 'gpt-5.5'\nmodel_provider = 'mock'\ncheck_for_update_on_startup = false\nweb_search = 'disabled'
            analytics.enabled = false\nfeedback.enabled = false
            features = {{ plugins = false, apps = false, daemon_auto_start = false }}
            model_providers.mock = {{ name = 'mock', base_url = '{url}/v1', env_key = 'MOCK_KEY', wire_api = 'responses' }}\n"
        );
        world.write(".codex/config.toml", config);
        for name in ["tmp/.keep", "work/.keep", "elsewhere/.keep"] {
            world.write(name, "");
        }
        world.write("rules", RULES);
        for agent in ["codex", "claude"] {
            world.cli(&["setup", agent]).run().exits(0);
        }
        Self { world, url }
    }

    fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = self.world.program(repo("tests/agents/node_modules/.bin").join(program));
        command.args(args).current_dir(self.world.path("work")).env("TMPDIR", self.world.path("tmp"));
        command.envs([
            ("MOCK_KEY", "dummy"),
            ("ANTHROPIC_API_KEY", "dummy"),
            ("ANTHROPIC_BASE_URL", &self.url),
        ]);
        command.envs([("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"), ("DISABLE_AUTOUPDATER", "1")]);
        command
    }

    /// As a person does with `/hooks`.
    fn trusted(self) -> Self {
        let mut server = self.command("codex", &["app-server"]).start();
        server.tell(&json!({ "id": 1, "method": "initialize", "params": { "clientInfo": { "name": "test", "version": "1" } } }));
        server.tell(&json!({ "id": 2, "method": "hooks/list", "params": { "cwds": [] } }));
        let listed = server.await_stdout("currentHash");
        let listed: Value =
            listed.lines().find(|line| line.contains("currentHash")).unwrap().parse().unwrap();
        drop(server.child.stdin.take());
        server.finish();
        let hook = &listed["result"]["data"][0]["hooks"][0];
        let config = self.world.lines(".codex/config.toml").join("\n");
        self.world.write(
            ".codex/config.toml",
            format!("{config}\n[hooks.state.{}]\ntrusted_hash = {}\n", hook["key"], hook["currentHash"]),
        );
        self
    }

    fn start(&self, agent: &str, prompt: &str, options: &[&str]) -> Process {
        let headless: &[_] = if agent == "codex" {
            &["exec", "--skip-git-repo-check"]
        } else {
            &["-p", "--permission-mode", "manual"]
        };
        let mut process = self.command(agent, headless).args(options).start();
        process.tell(&prompt);
        drop(process.child.stdin.take());
        process
    }

    fn has_made(&self, name: &str) -> bool {
        self.world.path("work").join(name).exists()
    }
}

fn shell(agent: &str, text: &str, command: &str) -> Value {
    if agent == "claude" {
        return json!({ "text": text, "name": "Bash", "input": { "command": command } });
    }
    let input =
        json!({ "cmd": command, "sandbox_permissions": "require_escalated", "justification": "May I?" });
    json!({ "text": text, "name": "exec_command", "input": input })
}

fn patch(file: &str) -> String {
    format!("*** Begin Patch\n*** Add File: {file}\n+hello\n*** End Patch")
}

#[test]
#[ignore = "needs the agents"]
fn each_runs_what_is_allowed_hears_why_not_and_with_no_host_refuses_by_itself() {
    for (agent, write) in [
        ("codex", json!({ "name": "apply_patch", "input": patch("new.txt") })),
        ("claude", json!({ "name": "Write", "input": { "file_path": "new.txt", "content": "hello\n" } })),
    ] {
        let steps = vec![shell(agent, "One.", "touch allowed"), shell(agent, "Two.", "touch denied"), write];
        let agents = Agents::new(vec![("JOB", steps)]).trusted();
        agents.start(agent, "JOB", &[]).finish().exits(0);
        assert!(!agents.has_made("allowed") && !agents.has_made("new.txt"));

        let _host = agents.world.host(&["--ui=none", "--rules=rules"]);
        let said = agents.start(agent, "JOB", &[]).finish().exits(0).stdout.clone();
        assert!(said.contains("Not today."), "{said}");
        assert_eq!(
            ["allowed", "denied", "new.txt"].map(|name| agents.has_made(name)),
            [true, false, true],
            "{said}"
        );
    }
}

#[test]
#[ignore = "needs the agents"]
fn pi_and_a_subagent_of_each_wait_in_one_inbox_under_one_rules_file() {
    let spawn =
        json!({ "message": "CODEX_PART", "task_name": "part", "agent_type": "worker", "fork_turns": "none" });
    let task = json!({ "description": "part", "prompt": "CLAUDE_PART", "subagent_type": "general-purpose", "run_in_background": false });
    let part = |agent| {
        vec![
            shell(agent, "First.", &format!("touch allowed allowed-{agent}")),
            shell(agent, "My **part**.", &format!("touch {agent}")),
        ]
    };
    let codex = |name, input| json!({ "namespace": "collaboration", "name": name, "input": input });
    let agents = Agents::new(vec![
        (
            "CODEX_JOB",
            vec![codex("spawn_agent", spawn), codex("wait_agent", json!({ "timeout_ms": 100_000 }))],
        ),
        ("CLAUDE_JOB", vec![json!({ "name": "Agent", "input": task })]),
        ("CODEX_PART", part("codex")),
        ("CLAUDE_PART", part("claude")),
    ])
    .trusted();
    let world = &agents.world;
    let host = world.host(&["--ui=inbox", "--rules=rules"]);
    let mut running = [
        agents.start("codex", "CODEX_JOB", &["--enable", "multi_agent_v2"]),
        agents.start("claude", "CLAUDE_JOB", &[]),
        with_binary(world, "pi-bridge", &["run", "job", "--gate", "--cwd=work"]).envs(host.vars()).start(),
    ];
    let mut waiting = world.await_pending(3);
    waiting.sort_by_key(|it| it["agentPath"].to_string());
    let seen: Vec<_> = waiting
        .iter()
        .map(|it| json!([it["agentPath"], it["payload"]["command"], it["lastMessage"]]))
        .collect();
    assert_eq!(
        json!(seen),
        json!([
            [["claude", "general-purpose"], "touch claude", "My **part**."],
            [["codex", "worker"], "touch codex", "My **part**."],
            [["pi"], "touch pi", null],
        ])
    );
    for pending in &waiting {
        world.answer(pending, &["yes"]).exits(0);
    }
    for (process, name) in running.iter_mut().zip(["codex", "claude", "pi"]) {
        process.finish().exits(0);
        assert!(agents.has_made(name) && agents.has_made(&format!("allowed-{name}")));
    }
}

#[test]
#[ignore = "needs the agents"]
fn no_rule_allows_what_codex_would_do_elsewhere_or_in_another_shell() {
    let through_a_shell = format!("cd ../elsewhere && apply_patch <<'END'\n{}\nEND", patch("new.txt"));
    let mut other_shell = shell("codex", "Now.", "touch allowed");
    other_shell["input"]["shell"] = "/bin/dash".into();
    let sandboxed = |command| json!({ "name": "exec_command", "input": { "cmd": command } });
    let agents = Agents::new(vec![("JOB", vec![sandboxed(through_a_shell), other_shell])]).trusted();
    let _host = agents.world.host(&["--ui=inbox", "--rules=rules"]);
    let mut codex = agents.start("codex", "JOB", &[]);
    for shown in ["cd ../elsewhere", "/bin/dash"] {
        let pending = &agents.world.await_pending(1)[0];
        assert!(pending["payload"]["input"].to_string().contains(shown), "{pending}");
        agents.world.answer(pending, &["no"]).exits(0);
    }
    codex.finish().exits(0);
    assert!(!agents.world.path("elsewhere/new.txt").exists() && !agents.has_made("allowed"));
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
fn the_permit_tool_carries_claude_codes_permissions_and_questions() {
    let options = ["Red", "Blue"].map(|label| json!({ "label": label, "description": "a colour" }));
    let questions =
        json!([{ "question": "Which?", "header": "Colour", "options": options, "multiSelect": false }]);
    let ask = json!({ "text": "I wonder.", "name": "AskUserQuestion", "input": { "questions": questions } });
    let agents = Agents::new(vec![(
        "JOB",
        vec![shell("claude", "One.", "touch allowed"), shell("claude", "Two.", "touch denied"), ask],
    )]);
    agents.world.cli(&["setup", "claude", "--remove"]).run().exits(0);
    let _host = agents.world.host(&["--ui=inbox", "--rules=rules"]);
    let config = json!({ "mcpServers": { "person": { "command": BINARY, "args": ["mcp"] } } }).to_string();
    let mut claude = agents.start(
        "claude",
        "JOB",
        &["--permission-prompt-tool", "mcp__person__permit", "--mcp-config", &config],
    );
    let pending = &agents.world.await_pending(1)[0];
    assert_eq!(
        json!([pending["contentType"], pending["agentPath"]]),
        json!(["ask_user_question", ["claude"]])
    );
    agents.world.answer(pending, &["Blue"]).exits(0);
    let said = claude.finish().exits(0).stdout.clone();
    assert!(said.contains("Not today.") && said.contains("Blue"), "{said}");
    assert!(agents.has_made("allowed") && !agents.has_made("denied"));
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
