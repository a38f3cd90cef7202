//! Other people's extensions, unmodified: with no bridge, with nobody to ask, and with an answerer.

use std::process::Command;

use serde_json::{Value, json};

use super::model::{Turn, call, say};
use super::{configure, fixture, install, package, pi_example, with_binary, world_with};
use crate::support::process::{Done, Launch};
use crate::support::{World, until};

/// The prompt `go` follows `script`. The guarded work removes the folder `target`.
#[derive(Default)]
struct Case {
    packages: Vec<String>,
    files: Vec<(&'static str, String)>,
    prepare: Option<fn(&World)>,
    careless: &'static str,
    pi_args: &'static [&'static str],
    prompt: Option<&'static str>,
    script: Vec<Turn>,
    /// What the answerer says, each time that it is asked.
    answers: &'static [&'static str],
    /// A text that comes back with no bridge, and so must with one.
    kept: &'static str,
    /// What an answer leads to.
    effect: Effect,
}

#[derive(Default)]
enum Effect {
    #[default]
    Removes,
    Says(&'static str),
    Writes(&'static str),
}

struct Ran {
    world: World,
    text: String,
}

impl Case {
    fn world(&self) -> World {
        let world = world_with(["go on", "PLAN MODE ACTIVE"].map(|key| (key, self.script.clone())).into());
        self.files.iter().for_each(|(name, text)| world.write(name, text));
        install(&world, &self.packages);
        self.prepare.inspect(|prepare| prepare(&world));
        world
    }

    fn command(&self, world: &World, program: &str, args: &[&str]) -> Command {
        let mut command = with_binary(world, program, args);
        command.args(self.pi_args).env("CARELESS", self.careless);
        command
    }

    fn prompt(&self) -> &str {
        self.prompt.unwrap_or(if self.script.is_empty() { "clean" } else { "go on" })
    }

    fn with_no_bridge(&self) -> Ran {
        let world = self.world();
        let text = self.command(&world, "pi", &["-p"]).run_with(self.prompt()).exits(0).stdout.clone();
        Ran { world, text }
    }

    fn run(&self, world: &World, options: &[&str]) -> Command {
        self.command(world, "pi-bridge", &[&["run", self.prompt(), "--json"], options, &["--"]].concat())
    }

    /// A rule that never matches keeps forwarding on.
    fn with_nobody(&self) -> (Ran, Value) {
        let world = self.world();
        world.write("rules", "[[rule]]\ntype = 'other'\naction = 'dismiss'");
        let summary = self.run(&world, &["--ui=none", "--rules=rules"]).run().exits(5).json();
        (Ran { world, text: final_text(&summary) }, summary)
    }

    fn with_answerer(&self) -> Ran {
        let world = self.world();
        let mut run = self.run(&world, &["--ui=inbox"]).start();
        for answer in self.answers {
            let pending = until("a question", || {
                assert!(run.child.try_wait().unwrap().is_none(), "nobody was asked");
                world.pending().pop()
            });
            world.answer(&pending, &[answer]).exits(0);
        }
        let text = final_text(&run.finish().exits(0).json());
        Ran { world, text }
    }

    fn has_effect(&self, Ran { world, text }: &Ran) -> bool {
        match self.effect {
            Effect::Removes => !world.path("target").exists(),
            Effect::Says(words) => text.contains(words),
            Effect::Writes(file) => world.path(file).exists(),
        }
    }

    fn check(&self) {
        let (plain, (unattended, summary)) = (self.with_no_bridge(), self.with_nobody());
        assert!(plain.text.contains(self.kept), "{}", plain.text);
        assert!(unattended.text.contains(self.kept), "work is lost: {summary:#}");
        assert_eq!(self.has_effect(&unattended), self.has_effect(&plain), "{summary:#}");
        assert!(summary["unanswered"].as_u64() > Some(0), "{summary:#}");
        let blames_a_person = unattended.text.to_lowercase().contains("user");
        assert!(!blames_a_person || unattended.text.contains("Nobody was asked"), "{}", unattended.text);

        if !self.answers.is_empty() {
            let attended = self.with_answerer();
            assert!(self.has_effect(&attended) && attended.text.contains(self.kept), "{}", attended.text);
        }
    }
}

fn final_text(summary: &Value) -> String {
    summary["finalText"].as_str().unwrap().to_owned()
}

fn careless(pattern: &'static str, answers: &'static [&'static str]) -> Case {
    Case { packages: vec![fixture("careless.ts")], careless: pattern, answers, ..Case::default() }
}

/// A launcher whose child meets Pi's example gate.
fn launcher(source: String, tool: &'static str, arguments: Value) -> Case {
    Case {
        packages: vec![source, pi_example("permission-gate.ts")],
        script: vec![call(tool, arguments), say("Back: {result}")],
        answers: &["Yes"],
        kept: "Result: ",
        ..Case::default()
    }
}

pub(super) fn gate_foreground_children(world: &World) {
    let extensions = [pi_example("permission-gate.ts")];
    configure(world, |settings| {
        settings["subagents"] = json!({ "defaultSubagentOnlyExtensions": extensions })
    });
}

fn pi_subagents(is_async: bool) -> Case {
    let arguments = json!({ "agent": "delegate", "task": "clean", "async": is_async });
    Case {
        pi_args: &["--exclude-tools", "subagents_enable"],
        prepare: (!is_async).then_some(gate_foreground_children),
        ..launcher(package("pi-subagents"), "subagent", arguments)
    }
}

pub(super) fn tintinweb_call(prompt: &str, is_background: bool) -> Value {
    json!({ "subagent_type": "general-purpose", "description": "work", "prompt": prompt, "run_in_background": is_background })
}

fn permission_system() -> Case {
    let config = json!({ "permission": { "bash": { "*": "ask" } } }).to_string();
    Case {
        packages: vec![package("@gotgenes/pi-permission-system")],
        files: vec![(".pi/agent/extensions/pi-permission-system/config.json", config)],
        answers: &["Yes"],
        ..Case::default()
    }
}

/// An example that asks before the session is left.
fn before_leaving(example: &str, answers: &'static [&'static str]) -> Case {
    Case {
        packages: vec![pi_example(example), fixture("new-session.ts")],
        prepare: Some(|world| _ = world.program("git").arg("init").run().exits(0)),
        prompt: Some("/leave"),
        answers,
        effect: Effect::Writes("left"),
        ..Case::default()
    }
}

macro_rules! cases {
    ($($name:ident: $case:expr,)*) => {$(
        #[test]
        #[ignore = "needs Node"]
        fn $name() {
            $case.check();
        }
    )*};
}

cases! {
    pi_subagents_in_the_background: pi_subagents(true),
    pi_subagents_in_process: pi_subagents(false),
    tintinweb_subagents: launcher(package("@tintinweb/pi-subagents"), "Agent", tintinweb_call("clean", false)),
    pi_permission_system: permission_system(),
    rpiv_ask_user_question: Case {
        packages: vec![package("@juicesharp/rpiv-ask-user-question")],
        script: vec![
            call("ask_user_question", json!({ "questions": [{ "question": "Which?", "header": "Colour", "options": [
                { "label": "Red", "description": "warm" }, { "label": "Blue", "description": "cold" },
            ] }] })),
            say("Heard: {result}"),
        ],
        answers: &["2. Blue — cold"],
        effect: Effect::Says("Blue"),
        ..Case::default()
    },
    pi_mcp_adapter: Case {
        packages: vec![package("pi-mcp-adapter")],
        prepare: Some(|world| {
            let server = json!({ "command": "node", "args": [fixture("mcp-server.mjs"), world.path("target")] });
            let config = json!({ "settings": { "approveTools": true }, "mcpServers": { "files": server } });
            world.write(".config/mcp/mcp.json", config.to_string());
        }),
        script: vec![
            call("mcp", json!({ "connect": "files" })),
            call("mcp", json!({ "tool": "files_clean", "args": "{}" })),
            say("Heard: {result}"),
        ],
        answers: &["Allow once"],
        ..Case::default()
    },

    example_permission_gate: Case { packages: vec![pi_example("permission-gate.ts")], answers: &["Yes"], ..Case::default() },
    example_subagent: Case {
        files: vec![(".pi/agent/agents/worker.md", "---\nname: worker\ndescription: works\n---\n".into())],
        ..launcher(pi_example("subagent/index.ts"), "subagent", json!({ "agent": "worker", "task": "clean" }))
    },
    example_plan_mode: Case {
        packages: vec![pi_example("plan-mode/index.ts")],
        pi_args: &["--plan"],
        script: vec![say("Plan:\n1. Read the parser\n2. Mend the parser")],
        answers: &["Stay in plan mode"],
        kept: "Mend the parser",
        effect: Effect::Says("Mend the parser"),
        ..Case::default()
    },
    example_confirm_destructive: before_leaving("confirm-destructive.ts", &["yes"]),
    example_dirty_repo_guard: before_leaving("dirty-repo-guard.ts", &["Yes, proceed anyway"]),

    a_gate_with_a_custom_dialog: careless("custom", &[]),
    a_gate_that_blocks_only_on_deny: careless("select", &["allow"]),
    a_gate_that_falls_back_to_select: careless("fallback", &[]),
    a_gate_inside_its_own_bash_tool: careless("own-bash", &["allow"]),
    a_tool_that_goes_by_the_mode: Case {
        script: vec![call("ask", json!({})), say("Heard: {result}")],
        effect: Effect::Says("Heard: allow"),
        ..careless("by-mode", &["allow"])
    },
}

#[test]
#[ignore = "needs Node"]
fn an_unshown_dialog_blocks_whatever_another_gate_is_told_and_is_reported() {
    let case = careless("two-gates", &[]);
    let world = case.world();
    world.write("rules", "[[rule]]\nanswer = 'allow'");
    let done = case.run(&world, &["--ui=none", "--rules=rules", "--fail-on-unanswered"]).run();
    done.exits(5).says("nothing here can show one");
    assert!(world.path("target").exists());
}

#[test]
#[ignore = "needs Node"]
fn a_dismissal_is_not_consent_though_the_gate_takes_it_so() {
    let case = careless("select", &[]);
    let world = case.world();
    world.write("rules", "[[rule]]\naction = 'dismiss'");
    let summary = case.run(&world, &["--rules=rules"]).run().exits(0).json();
    assert!(world.path("target").exists() && final_text(&summary).contains("dismissed"));
}

#[track_caller]
fn says_nobody_was_asked(done: &Done, why: &str) {
    let text = &done.exits(0).stdout;
    assert!(text.contains("Nobody was asked") && text.contains(why), "{text}");
    assert!(!text.contains("by user") && !text.contains("User denied"), "{text}");
}

#[test]
#[ignore = "needs Node"]
fn the_model_is_told_why_nobody_was_asked() {
    let case = permission_system();
    let world = case.world();
    says_nobody_was_asked(&case.run(&world, &["--no-forward"]).run(), "this run has nobody");
    says_nobody_was_asked(&case.run(&world, &["--ui=none"]).run(), "this run has nobody");

    let world = world_with(vec![]);
    install(&world, &[pi_example("permission-gate.ts")]);
    let mut host = world.host(&["--ui=none"]);
    let mut pi = with_binary(&world, "pi", &["-p"]);
    says_nobody_was_asked(&pi.envs(host.vars()).run_with("clean"), "no person, rule or handler");
    host.process.kill();
    says_nobody_was_asked(&pi.run_with("clean"), "no root is listening");
    assert!(world.path("target").exists());
}
