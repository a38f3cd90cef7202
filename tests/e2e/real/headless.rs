//! Real Pi as a child.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::model::{Turn, bash, say};
use super::{fixture, pi_example, with_binary, world_with};
use crate::support::process::{Launch, await_end};
use crate::support::pty::Pty;
use crate::support::{World, example, repo};

fn gate() -> String {
    format!("--extension={}", pi_example("permission-gate.ts"))
}

fn probe() -> String {
    format!("--extension={}", fixture("probe.ts"))
}

#[test]
#[ignore = "needs Node"]
fn an_unmodified_gate_asks_on_the_terminal_under_the_last_message() {
    let world = world_with(vec![]);
    let mut pty = Pty::new(&world.cli(&["run", "clean the build", &gate()]), 80, 24);
    pty.shows(&["╭ pi ", "│ The build is stale.", "Dangerous command:", "rm -rf target"]);
    pty.answer("Allow?", "y");
    assert_eq!(pty.finish(), 0);
    pty.shows(&["→ bash rm -rf target", "→ Yes", "Result: ", "2 turns, 1 tool call, 1 dialog"]);
    assert!(!world.path("target").exists());
}

#[test]
#[ignore = "needs Node"]
fn with_nobody_to_ask_the_gate_blocks() {
    let world = world_with(vec![]);
    let run = |option| world.cli(&["run", "clean", &gate(), "--json", "--ui", "none", option]).run();
    let headless = run("--fail-on-tool-error").exits(3).json();
    assert_eq!(headless["finalText"], "Result: Dangerous command blocked (no UI for confirmation)");
    assert_eq!((&headless["dialogs"], &headless["usage"]["totalTokens"]), (&json!([]), &json!(30)));

    let refused = run("--fail-on-unanswered").exits(5).json();
    assert_eq!(refused["dialogs"][0]["outcome"], "unanswered");
    assert!(
        refused["finalText"].as_str().unwrap().starts_with("Result: This call was blocked. Nobody was asked")
    );
    assert!(world.path("target").exists());
}

#[test]
#[ignore = "needs Node"]
fn the_example_rule_allows_its_one_command() {
    // Should the rule fail, `~` is the scratch home.
    let commands = ["rm -rf target; rm -rf ~", "rm -rf target\nrm -rf ~", "rm -rf target"];
    let turns = commands.iter().map(|command| bash("", command)).chain([say("done")]);
    let world = world_with(vec![("tidy", turns.collect())]);
    let done = world
        .cli(&["run", "tidy", &gate(), "--json", "--rules"])
        .arg(repo("examples/permission-gate.toml"))
        .run();
    let summary = done.exits(5).json();
    let outcomes: Vec<_> =
        summary["dialogs"].as_array().unwrap().iter().map(|dialog| &dialog["outcome"]).collect();
    assert_eq!(outcomes, ["unanswered", "unanswered", "answered"]);
    assert!(!world.path("target").exists());
}

#[test]
#[ignore = "needs Node"]
fn every_dialog_is_forwarded_once_even_from_session_start() {
    let world = world_with(vec![]);
    world.write("rules", "rule = [{ type = 'ui.confirm', answer = true }, { answer = 'b' }]");
    let second_copy = format!("--extension={}", repo("extension/src/index.ts").display());
    let mut run = world.cli(&["run", "/dialogs", &probe(), &second_copy, "--rules", "rules", "--json"]);
    let summary = run.env("PROBE_AT_START", "1").run().exits(0).says("• pi: warning: all done").json();
    assert_eq!(json!(world.json_lines("answers")), json!([true, "b", true, "b", "b"]));
    assert_eq!((summary["dialogs"].as_array().unwrap().len(), world.lines("ready").len()), (5, 1));
}

#[test]
#[ignore = "needs Node"]
fn a_dialog_that_fails_or_is_given_up_resolves_as_dismissed() {
    let world = world_with(vec![]);
    world.cli(&["run", "/dialogs", &probe(), "--fail-on-unanswered"]).run().exits(5);
    let summary = world.cli(&["run", "/give-up", &probe(), "--ui", "inbox", "--json"]).run().exits(5).json();
    assert_eq!(json!(world.json_lines("answers")), json!([null, false, null, null, false, null]));
    assert_eq!(
        [&summary["dialogs"][0]["outcome"], &summary["dialogs"][1]["outcome"]],
        ["timed_out", "cancelled"]
    );
}

#[test]
#[ignore = "needs Node"]
fn send_and_wait_works_as_in_the_typescript_bridge() {
    let world = world_with(vec![]);
    world.write("rules", "rule = [{ type = 'ruled', answer = { n = 1 } }]");
    world.cli(&["run", "/send", &probe(), "--ui", "inbox", "--rules", "rules"]).run().exits(5);
    let answers =
        json!([{ "payload": { "n": 1 } }, "Error: handler timed out", "AbortError: The request was aborted"]);
    assert_eq!(json!(world.json_lines("answers")), answers);
    assert_eq!(world.json_lines("ready")[0]["members"], json!(["sendAndWait"]));
}

#[test]
#[ignore = "needs Node"]
fn with_no_bridge_the_extension_changes_nothing() {
    let world = world_with(vec![]);
    let args =
        ["-p", "-e", &pi_example("permission-gate.ts"), "-e", &fixture("../../extension/src/index.ts")];
    let done = with_binary(&world, "pi", &args).run_with("clean");
    assert_eq!(
        done.exits(0).prints("Result: Dangerous command blocked (no UI for confirmation)\n").stderr,
        ""
    );
}

#[test]
#[ignore = "needs Node"]
fn the_exit_code_follows_the_model_and_not_pi() {
    let world = world_with(vec![
        ("denied", vec![Turn::Fail(401)]),
        ("flaky", vec![Turn::Fail(500), say("recovered")]),
    ]);
    assert_eq!(
        world.cli(&["run", "denied", "--json"]).run().exits(1).says("scripted failure").json()["piExitCode"],
        0
    );
    world.cli(&["run", "flaky"]).run().exits(0).prints("recovered\n");
    World::new().cli(&["run", "hello"]).run().exits(1).prints("").says("API key");
}

#[test]
#[ignore = "needs Node"]
fn any_prompt_reaches_the_model_and_a_session_goes_on() {
    let world = world_with(vec![]);
    let prompts = ["--version".into(), "@file\nline\u{2028}two".into(), "word ".repeat(200_000) + "end"];
    let run = |prompt: &String| {
        world.cli(&["run", "-", "--json", "--session", "s.jsonl"]).run_with(prompt).exits(0).json()
    };
    let summaries = prompts.each_ref().map(run);
    assert!(summaries.iter().zip(&prompts).all(|(summary, prompt)| summary["finalText"] == *prompt));
    assert_eq!(summaries[0]["sessionId"], summaries[2]["sessionId"]);
}

#[test]
#[ignore = "needs Node"]
fn pi_and_its_tools_end_with_the_launcher_even_if_that_is_killed() {
    for signal in [Signal::INT, Signal::KILL] {
        let world =
            world_with(vec![("slow", vec![bash("", "echo $PPID > pi; echo $$ > tool; exec sleep 300")])]);
        let run = world.cli(&["run", "slow"]).start();
        let processes = ["pi", "tool"].map(|name| world.await_mark(name));
        run.signal(signal);
        processes.into_iter().for_each(await_end);
    }
}

#[test]
#[ignore = "needs Node"]
fn an_rpc_child_asks_the_bridge_and_not_its_client() {
    let world = world_with(vec![]);
    let host = world.host(&["--ui", "inbox"]);
    let args = [
        "--mode",
        "rpc",
        "-e",
        &pi_example("permission-gate.ts"),
        "-e",
        &fixture("../../extension/src/index.ts"),
    ];
    let mut pi =
        with_binary(&world, "pi", &args).envs(host.vars()).env("PI_SUBAGENT_CHILD_AGENT", "rpc").start();
    pi.tell(&json!({ "type": "prompt", "message": "clean" }));
    let pending = &world.await_pending(1)[0];
    assert_eq!(
        (&pending["agentPath"], &pending["lastMessage"]),
        (&json!(["rpc"]), &json!("The build is **stale**."))
    );
    world.answer(pending, &["Yes"]).exits(0);
    assert!(!pi.await_stdout("agent_settled").contains("extension_ui_request"));
    assert!(!world.path("target").exists());
}

#[test]
#[ignore = "needs Node"]
fn a_batch_and_a_chain_bring_each_dialog_to_one_inbox() {
    let world = world_with(vec![]);
    world.write("tasks", "clean a\nplain\nclean b");
    let mut batch = world.cli(&["batch", "tasks", "-j3", &gate(), "--ui", "inbox", "--out", "out"]).start();
    for pending in world.await_pending(2) {
        world.answer(&pending, &[if pending["label"] == "clean a" { "No" } else { "Yes" }]).exits(0);
    }
    batch.finish().exits(0);
    let mut results = world.json_lines("out");
    results.sort_by_key(|result| result["prompt"].to_string());
    assert_eq!(results.iter().map(|result| &result["toolErrors"]).collect::<Vec<&Value>>(), [1, 0, 0]);

    let mut chain = world.cli(&["chain", "clean", "Heard <{previous}>", &gate(), "--ui", "inbox"]).start();
    world.answer(&world.await_pending(1)[0], &["No"]).exits(0);
    chain.finish().exits(0).prints("Heard <Result: Blocked by user>\n");
}

#[test]
#[ignore = "needs Node"]
fn the_example_verifier_sends_work_back_until_it_passes() {
    let world = world_with(vec![
        ("Report:\n\nsecond try", vec![say("PASS")]),
        ("Report:\n\nfirst try", vec![say("The tests are missing.")]),
        ("The tests are missing.", vec![say("second try")]),
        ("Add a flag", vec![say("first try")]),
    ]);
    world
        .program(example("build_and_verify"))
        .arg("Add a flag")
        .run()
        .exits(0)
        .prints("Passed in round 2.\n");
}
