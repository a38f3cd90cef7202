//! The real agents on their own defaults, as `scripts/test-agents` installs and confines them. Their settings
//! only name the scripted model, and pass the questions of a first start.

mod all;
mod claude;
mod codex;
mod copilot;
mod model;
mod steering;

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use self::model::{Model, Script};
use crate::real::model::{bash, say};
use crate::real::world_with;
use crate::support::process::{Launch, Process};
use crate::support::pty::Pty;
use crate::support::{World, repo, until};

const NAMES: [&str; 4] = ["claude", "codex", "copilot", "opencode"];

const RULES: &str = "allow = [{ command = 'touch allowed *' }, { tool = ['edit', 'write'], path = '*.txt' }]
deny = [{ command = 'touch denied', reason = 'Not today.' }, { command = 'ls -R', reason = 'Too long.' },
  { path = 'secret.*', reason = 'Private.' }]
ask = [{ command = 'touch asked*' }]";

struct Agents {
    world: World,
    model: Model,
}

impl Agents {
    /// Each has the hooks in its settings, which Codex has yet to trust.
    fn new(scripts: Vec<Script>) -> Self {
        let interfaces = fs::read_to_string("/proc/net/route").unwrap();
        assert!(
            interfaces.lines().count() <= 1,
            "run this through scripts/test-agents, which leaves only loopback"
        );
        let world = world_with(vec![(
            "job",
            vec![bash("", "touch allowed allowed-pi"), bash("", "touch asked-pi"), say("Done.")],
        )]);
        let model = model::serve(scripts);
        for name in ["tmp/.keep", "work/.keep", "elsewhere/.keep"] {
            world.write(name, "");
        }
        world.repository("work");
        let (url, work, elsewhere) = (&model.url, json!(world.path("work")), json!(world.path("elsewhere")));
        let codex = format!(
            "model_provider = 'mock'\ncheck_for_update_on_startup = false
            model_providers.mock = {{ name = 'mock', base_url = '{url}/v1', env_key = 'MOCK_KEY', wire_api = 'responses' }}
            [projects.{work}]\ntrust_level = 'trusted'\n[projects.{elsewhere}]\ntrust_level = 'trusted'\n"
        );
        world.write(".codex/config.toml", codex);
        let claude = json!({
            "hasCompletedOnboarding": true, "customApiKeyResponses": { "approved": ["dummy"] },
            "projects": { work.as_str().unwrap(): { "hasTrustDialogAccepted": true } },
        });
        world.write(".claude.json", claude.to_string());
        world.write(".copilot/config.json", json!({ "trusted_folders": [work] }).to_string());
        let options = json!({ "baseURL": format!("{url}/v1"), "apiKey": "dummy" });
        let mock = json!({ "npm": "@ai-sdk/openai-compatible", "options": options, "models": { "m": {} } });
        world.write(
            ".config/opencode/opencode.json",
            json!({ "model": "mock/m", "provider": { "mock": mock } }).to_string(),
        );
        world.write("rules", RULES);
        for agent in NAMES {
            world.cli(&["setup", agent]).run().exits(0);
        }
        Self { world, model }
    }

    fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = self.world.program(repo("tests/agents/node_modules/.bin").join(program));
        command.args(args).current_dir(self.world.path("work")).env("TMPDIR", self.world.path("tmp"));
        command
            .envs(["MOCK_KEY", "ANTHROPIC_API_KEY", "COPILOT_PROVIDER_API_KEY"].map(|name| (name, "dummy")));
        command.env("ANTHROPIC_BASE_URL", &self.model.url).env("COPILOT_MODEL", "gpt-4.1");
        command.env("COPILOT_PROVIDER_BASE_URL", format!("{}/v1", self.model.url));
        let offline = [
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "COPILOT_OFFLINE",
            "DISABLE_AUTOUPDATER",
            "OPENCODE_DISABLE_AUTOUPDATE",
            "OPENCODE_DISABLE_MODELS_FETCH",
            "npm_config_offline",
        ];
        command.envs(offline.map(|name| (name, "true")));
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
        let mut config = self.world.lines(".codex/config.toml");
        for hook in listed["result"]["data"][0]["hooks"].as_array().unwrap() {
            config.push(format!("[hooks.state.{}]\ntrusted_hash = {}", hook["key"], hook["currentHash"]));
        }
        self.world.write(".codex/config.toml", config.join("\n"));
        self
    }

    fn start(&self, agent: &str, prompt: &str, options: &[&str]) -> Process {
        let headless = match agent {
            "codex" => "exec",
            "opencode" => "run",
            _ => "-p",
        };
        let mut process = self.command(agent, &[headless, prompt]).args(options).start();
        drop(process.child.stdin.take());
        process
    }

    fn open(&self, agent: &str, prompt: &str, options: &[&str]) -> Pty {
        let words: &[_] = match agent {
            "copilot" => &["-i", prompt],
            "opencode" => &["--prompt", prompt],
            _ => &[prompt],
        };
        Pty::new(self.command(agent, words).args(options), 120, 50)
    }

    fn has_made(&self, name: &str) -> bool {
        self.world.path("work").join(name).exists()
    }

    /// Waits until some tool's result has brought the model this text.
    #[track_caller]
    fn hears(&self, text: &str) {
        until(&format!("the model to hear {text:?}"), || self.has_heard(text).then_some(()));
    }

    fn has_heard(&self, text: &str) -> bool {
        self.model.requests.lock().unwrap().iter().any(|request| request.to_string().contains(text))
    }

    /// Gives `answer` to the one request that waits, which must show `text`.
    #[track_caller]
    fn answer(&self, text: &str, answer: &[&str]) -> Value {
        let pending = self.world.await_pending(1).remove(0);
        assert!(pending.to_string().contains(text), "{pending}");
        self.world.answer(&pending, answer).exits(0);
        pending
    }
}

impl Drop for Agents {
    fn drop(&mut self) {
        if self.world.path(".codex/app-server-daemon").exists() {
            _ = self.command("codex", &["app-server", "daemon", "stop"]).output();
        }
    }
}

/// An agent's own prompt ignores keys for a moment after it appears, and shows no sign of that.
fn press_until(window: &mut Pty, key: &str, is_taken: impl Fn() -> bool) {
    let mut pressed: Option<Instant> = None;
    until("the prompt to take the key", || {
        let is_done = is_taken();
        if !is_done && pressed.is_none_or(|at| at.elapsed() > Duration::from_secs(5)) {
            window.press(key);
            pressed = Some(Instant::now());
        }
        is_done.then_some(())
    });
}

fn call(name: &str, input: &Value) -> Value {
    json!({ "text": "My **part**.", "name": name, "input": input })
}

/// Codex's default model makes its calls from a script.
fn nested(tool: &str, input: &Value) -> Value {
    call("exec", &format!("text(await tools.{tool}({input}))").into())
}

fn shell(agent: &str, command: &str) -> Value {
    match agent {
        "codex" => nested("exec_command", &json!({ "cmd": command })),
        "claude" => call("Bash", &json!({ "command": command })),
        _ => call("bash", &json!({ "command": command, "description": "A command" })),
    }
}

fn escalated(command: &str) -> Value {
    nested(
        "exec_command",
        &json!({ "cmd": command, "sandbox_permissions": "require_escalated", "justification": "May I?" }),
    )
}

fn patch(file: &str) -> String {
    format!("*** Begin Patch\n*** Add File: {file}\n+hello\n*** End Patch")
}

fn write(agent: &str, file: &str) -> Value {
    match agent {
        "codex" => nested("apply_patch", &patch(file).into()),
        "claude" => call("Write", &json!({ "file_path": file, "content": "hello\n" })),
        "copilot" => call("create", &json!({ "path": file, "file_text": "hello\n" })),
        _ => call("write", &json!({ "filePath": file, "content": "hello\n" })),
    }
}
