//! Real Pi as the root, on a real terminal.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::model::{Turn, say};
use super::{fixture, install, pi_example, with_binary, world_with};
use crate::support::process::{Launch, Process, await_end, signal};
use crate::support::pty::Pty;
use crate::support::{World, repo, until};

pub(super) const DOWN: &str = "\x1b[B";
const UP: &str = "\x1b[A";

pub(super) fn pi(world: &World, args: &[&str]) -> Command {
    with_binary(world, "pi", &[&["--no-session", "-e", &fixture("probe.ts")], args].concat())
}

/// Starts an interactive Pi, and waits until it takes keys.
pub(crate) fn start(world: &World, args: &[&str]) -> Pty {
    let pty = Pty::new(&pi(world, args), 80, 30);
    world.await_lines("ready", 1);
    pty
}

pub(super) fn installed_root(args: &[&str]) -> (World, Pty) {
    let world = world_with(vec![]);
    install(&world, &[]);
    let pty = start(&world, args);
    (world, pty)
}

/// The variables that the root gives its children.
pub(super) fn vars(world: &World) -> HashMap<String, String> {
    let ready: Value = world.await_lines("ready", 1)[0].parse().unwrap();
    serde_json::from_value(ready["vars"].clone()).unwrap()
}

pub(super) fn ask(world: &World, args: &[&str]) -> Process {
    world.cli(&["ask", "--agent", "worker"]).args(args).envs(vars(world)).start()
}

pub(crate) fn submit(pty: &mut Pty, text: &str) {
    pty.press(text);
    pty.shows(&[text]);
    pty.press("\r");
}

fn delegate(task: &str) -> Vec<Turn> {
    vec![
        Turn::Call(String::new(), "subagent", json!({ "agent": "worker", "task": task })),
        say("Back: {result}"),
    ]
}

#[test]
#[ignore = "needs Node"]
fn pis_own_launcher_and_gate_reach_the_root_from_a_child_and_a_grandchild() {
    let world = world_with(vec![("one level", delegate("clean")), ("two levels", delegate("one level"))]);
    world.write(".pi/agent/agents/worker.md", "---\nname: worker\ndescription: works\n---\n");
    install(&world, &[]);
    for example in ["permission-gate.ts", "subagent/index.ts"] {
        with_binary(&world, "pi", &["install", &pi_example(example)]).run().exits(0);
    }
    let mut pty = start(&world, &[]);
    submit(&mut pty, "one level");
    pty.shows(&["╭ subagent", "The build is stale.", "rm -rf target"]);
    pty.answer_in_pi("Allow?", &format!("{DOWN}\r"));
    pty.shows(&["Back: Result: Blocked by user"]);
    assert!(world.path("target").exists());

    submit(&mut pty, "two levels");
    pty.answer_in_pi("╭ subagent/subagent", "y");
    pty.shows(&["Back: Back: Result:"]);
    assert!(!world.path("target").exists());
}

#[test]
#[ignore = "needs Node"]
fn it_installs_from_a_git_url() {
    let world = world_with(vec![]);
    let git = |args: &[&str]| _ = world.program("git").args(args).run().exits(0);
    world.write("origin/extension/.keep", "");
    world.program("cp").arg("-R").arg(repo("extension/src")).arg("origin/extension").run().exits(0);
    for name in ["package.json", "package-lock.json"] {
        world.write(&format!("origin/{name}"), fs::read(repo(name)).unwrap());
    }
    // Git sends the URL to the local copy, and npm has nothing to fetch.
    let rewrite = format!(
        "[url \"{}\"]\ninsteadOf = https://localhost/someone/pi-bridge\n",
        world.path("origin").display()
    );
    world.write(".gitconfig", rewrite + "[user]\nname = test\nemail = test@localhost");
    git(&["init", "origin"]);
    git(&["-C", "origin", "add", "."]);
    git(&["-C", "origin", "commit", "-m", "test"]);
    let mut install = with_binary(&world, "pi", &["install", "https://localhost/someone/pi-bridge"]);
    install.env_remove("PI_OFFLINE").env("npm_config_offline", "true").run().exits(0);

    let mut pty = start(&world, &[]);
    let mut asked = ask(&world, &["input", "Name?"]);
    pty.answer_in_pi("Name?", "typed\r");
    asked.finish().exits(0).prints("typed\n");
}

#[test]
#[ignore = "needs Node"]
fn each_built_in_dialog_and_an_extensions_own_is_answered_in_pi() {
    let (world, mut pty) = installed_root(&[]);
    let options = json!([{ "label": "a", "value": 1 }, { "label": "b", "value": 2 }]);
    let note = json!({ "title": "Title?", "options": options }).to_string();
    let exact = r#"{"title":"Title?","defaultOption":9007199254740993,"options":[
        {"label":"a","value":9007199254740992},{"label":"b","value":1.0},{"label":"c","value":9007199254740993}]}"#;
    let questions = json!([{ "question": "Title?", "options": options, "multiSelect": true }]);
    let form = json!({ "questions": questions }).to_string();
    let [up_enter, down_enter] = [UP, DOWN].map(|arrow| format!("{arrow}\r"));
    // Each step names what is on the screen once the step before has had its effect.
    for (args, steps, code, output) in [
        (&["confirm", "Title?"][..], &[("Title?", "\r")][..], 1, ""),
        (&["confirm", "Title?"], &[("Title?", &up_enter)], 0, ""),
        (&["confirm", "Title?"], &[("Title?", "\x1b")], 3, ""),
        (&["select", "Title?", "a", "b"], &[("Title?", &down_enter)], 0, "b\n"),
        (
            &["editor", "Title?", "--prefill", "one"],
            &[("Title?", " two"), ("one two", "\x13")],
            0,
            "one two\n",
        ),
        (
            &["raw", "select_with_note", &note],
            &[("Title?", DOWN), ("❯ 2. b", "\twhy\r")],
            0,
            "{\"value\":2,\"note\":\"why\"}\n",
        ),
        (
            &["raw", "ask_user_question", &form],
            &[("[ ] a", " "), ("[x] a", "2"), ("[x] b", "\r"), ("→ a, b", "\r")],
            0,
            "{\"Title?\":\"a, b\"},\"cancelled\":false}\n",
        ),
        (
            &["raw", "select_with_note", exact],
            &[("Title?", "\t\r")],
            0,
            "{\"value\":9007199254740993,\"note\":\"\"}\n",
        ),
        (&["raw", "select_with_note", exact], &[("Title?", &up_enter)], 0, "{\"value\":1.0,\"note\":\"\"}\n"),
        (&["raw", "probe.key", "\"Title?\""], &[("Title?", "k")], 0, "{\"key\":\"k\"}\n"),
    ] {
        let mut asked = ask(&world, args);
        pty.shows(&["worker asks"]);
        for (shown, keys) in steps {
            pty.answer_in_pi(shown, keys);
        }
        let printed = asked.finish().exits(code).stdout.clone();
        assert_eq!(
            printed.split_once("\"answers\":").map_or(&*printed, |(_, answers)| answers),
            output,
            "{args:?}"
        );
        pty.drops("worker asks");
    }
    ask(&world, &["raw", "nobody.handles", "1"]).finish().exits(5);
    ask(&world, &["notify", "news"]).finish().exits(0);
    pty.shows(&["worker: news"]);
}

#[test]
#[ignore = "needs Node"]
fn wide_long_and_hostile_text_is_shown_safely_in_both_modes() {
    for mode in ["regular", "fullscreen"] {
        let (world, mut pty) = installed_root(&["--tui-mode", mode]);
        let line = |n| format!("line-{n:03} {}\n\n", "日本語🦀".repeat(12));
        let context = "\x1b]0;owned\x07\x1b[2J &#27;]0;owned&#7;\n\n".to_owned()
            + &(0..120).map(line).collect::<String>();
        let mut asked =
            ask(&world, &["select", "Go\x1b]0;owned\x07?", "a\x1b]0;owned\x07", "b", "--context", &context]);
        pty.shows(&["╭ worker", "line-119", "more (PgUp)", "Go␛]0;owned␇?", "1. a␛]0"]);
        pty.answer("Go", &"\x1b[5~".repeat(100));
        pty.shows(&["line-000", "␛]0;owned␇␛[2J", "more (PgDn)", "Go␛"]);
        pty.answer_in_pi("Go", &format!("{DOWN}\r"));
        asked.finish().exits(0).prints("b\n");
        assert!(!pty.raw().contains("\x1b]0;owned"));
        let _nested = ask(&world, &["confirm", "Nested?", "--context", &(">".repeat(20_000) + "deep")]);
        pty.shows(&["deep", "Nested?"]);
    }
}

#[test]
#[ignore = "needs Node"]
fn children_stay_connected_through_a_reload_and_a_new_session() {
    let (world, mut pty) = installed_root(&[]);
    let mut asked = ask(&world, &["raw", "probe.key", "\"Waiting\""]);
    for (count, command) in [(2, "run-reload"), (3, "run-new")] {
        pty.shows(&["Waiting for worker"]);
        world.write("command", command);
        world.await_lines("ready", count);
    }
    pty.answer_in_pi("Waiting for worker", "k");
    asked.finish().exits(0).prints("{\"key\":\"k\"}\n");
}

#[test]
#[ignore = "needs Node"]
fn a_dialog_closes_when_its_child_dies_gives_up_or_is_answered_elsewhere() {
    let (world, pty) = installed_root(&[]);
    let mut killed = ask(&world, &["editor", "Killed?", "--context", "why"]);
    pty.shows(&["Killed?"]);
    let mut cancelled = ask(&world, &["raw", "probe.key", "\"Cancelled?\""]);
    pty.shows(&["1 more waiting"]);
    killed.kill();
    assert!(!pty.shows(&["Cancelled?", "worker asks"]).contains('╭'));
    cancelled.signal(Signal::INT);
    cancelled.finish();
    pty.drops("Cancelled?");

    let mut elsewhere = ask(&world, &["confirm", "Elsewhere?"]);
    pty.shows(&["Elsewhere?"]);
    world.answer(&world.await_pending(1)[0], &["yes"]).exits(0);
    elsewhere.finish().exits(0);
    pty.drops("Elsewhere?");
}

#[test]
#[ignore = "needs Node"]
fn the_roots_own_dialog_comes_first_and_wears_no_childs_name() {
    let (world, mut pty) = installed_root(&[]);
    submit(&mut pty, "/own");
    pty.shows(&["The root's own?"]);
    let mut asked = ask(&world, &["confirm", "The child's?", "--context", "why"]);
    world.await_pending(1);
    pty.answer_in_pi("The root's own?", "");
    assert!(!pty.screen().contains("worker"));
    pty.press("\r");
    pty.shows(&["The child's?"]);

    world.write("command", "own");
    assert!(!pty.shows(&["The root's own?"]).contains("worker"));
    pty.press("\r\r");
    pty.answer_in_pi("The child's?", &format!("\t{UP}\r"));
    asked.finish().exits(0);
    assert_eq!(world.json_lines("answers"), ["mine", "mine"]);
}

#[test]
#[ignore = "needs Node"]
fn neither_quick_enters_nor_a_prompt_being_typed_answer_unseen() {
    let (world, mut pty) = installed_root(&[]);
    let three = [1, 2, 3].map(|_| ask(&world, &["select", "Which?", "a", "b"]));
    pty.answer_in_pi("2 more waiting", &format!("{DOWN}\r\r\r"));
    pty.shows(&["1 more waiting"]);
    world.await_pending(2);
    drop(three);
    pty.drops("Which?");

    pty.press("half a prompt");
    pty.shows(&["half a prompt"]);
    let mut asked = ask(&world, &["select", "Which?", "a", "b"]);
    pty.answer_in_pi("Press Tab", " and the rest\r");
    pty.answer_in_pi("Press Tab", &format!("\t{DOWN}\r"));
    asked.finish().exits(0).prints("b\n");
    pty.shows(&["half a prompt"]);
}

#[test]
#[ignore = "needs Node"]
fn the_sidecar_follows_rules_comes_back_and_ends_with_pi() {
    let world = world_with(vec![]);
    world.write("rules", "[[rule]]\nanswer = true");
    install(&world, &[]);
    let pty = start(&world, &["--bridge-rules", "rules", "--bridge-log", "log"]);
    let record = || fs::read_to_string(world.host_record()).unwrap().parse::<Value>().unwrap();
    let pid = |record: &Value| u32::try_from(record["pid"].as_u64().unwrap()).unwrap();
    signal(pid(&record()), Signal::KILL);
    pty.shows(&["the host died"]);
    until("the host to return", || {
        sleep(Duration::from_millis(50));
        (ask(&world, &["confirm", "Go?"]).finish().code == Some(0)).then_some(())
    });
    assert_eq!(world.json_lines("log")[0]["decidedBy"], "rule 1");

    until("its record", || {
        world.cli(&["doctor"]).env("PATH", "").run().stdout.contains(" pid ").then_some(())
    });
    let (record, path) = (record(), world.host_record());
    signal(pty.pid(), Signal::KILL);
    await_end(pid(&record));
    assert!(!Path::new(record["endpoint"].as_str().unwrap()).exists() && !path.exists());
}

#[test]
#[ignore = "needs Node"]
fn an_rpc_root_gives_its_client_plain_dialogs_with_the_context_as_text() {
    let world = world_with(vec![]);
    install(&world, &[]);
    let mut pi = pi(&world, &["--mode", "rpc"]).start();
    ask(&world, &["raw", "probe.key", "1"]).finish().exits(6);
    let abandoned = ask(&world, &["editor", "Abandoned?"]);
    pi.await_stdout("Abandoned?");
    drop(abandoned);
    world.await_pending(0);

    let mut asked = ask(&world, &["select", "Which?", "a", "b", "--context", "why"]);
    let output = pi.await_stdout("Which?");
    let request: Value = output.lines().find(|line| line.contains("Which?")).unwrap().parse().unwrap();
    assert_eq!(request["title"], "worker asks\n\nwhy\n\nWhich?");
    pi.tell(&json!({ "type": "extension_ui_response", "id": request["id"], "value": "b" }));
    asked.finish().exits(0).prints("b\n");
}

#[test]
#[ignore = "needs Node"]
fn without_the_binary_or_beside_the_other_bridge_it_says_so() {
    let world = world_with(vec![]);
    let (ours, theirs) = (fixture("../../extension/src/index.ts"), fixture("other-bridge.ts"));
    let rpc = |first, second| pi(&world, &["--mode", "rpc", "-e", first, "-e", second]);
    rpc(&ours, &theirs).env("PI_BRIDGE_BIN", "missing").start().await_stdout("can't run missing");
    assert!(world.lines("other-bridge").is_empty());
    rpc(&theirs, &ours).start().await_stdout("Run `pi-bridge setup pi`");
    assert_eq!((world.lines("other-bridge").len(), world.lines("ready").len()), (1, 0));
}

#[test]
#[ignore = "needs Node"]
fn a_handlers_dialog_keeps_its_timeout_and_signal_and_a_quick_handler_waits_for_none() {
    let (world, pty) = installed_root(&[]);
    for how in ["timeout", "signal"] {
        ask(&world, &["raw", "probe.give-up", &json!(how).to_string()])
            .finish()
            .exits(0)
            .prints("\"gave up\"\n");
    }
    pty.drops("Give up?");
    let _open = ask(&world, &["confirm", "Open?"]);
    pty.shows(&["Open?"]);
    ask(&world, &["raw", "probe.echo", "7"]).finish().exits(0).prints("7\n");
}

#[test]
#[ignore = "needs Node"]
fn an_old_pi_starts_with_one_notice_and_doctor_names_its_version() {
    let world = world_with(vec![]);
    install(&world, &[]);
    let old = format!("{}/dist/cli.js", super::package("@mariozechner/pi-coding-agent"));
    let done = with_binary(&world, &old, &["-p"]).run_with("hello");
    assert_eq!(done.exits(0).prints("hello\n").stderr.matches("pi-bridge is off").count(), 1);

    fs::create_dir(world.path("bin")).unwrap();
    std::os::unix::fs::symlink(old, world.path("bin/pi")).unwrap();
    let path = format!("{}:{}", world.path("bin").display(), std::env::var("PATH").unwrap());
    let report = world.cli(&["doctor"]).env("PATH", path).run().exits(1).stdout.clone();
    assert!(report.contains("PROBLEM: 0.73.1"), "{report}");
}

#[test]
#[ignore = "needs Node"]
fn setup_gets_ahead_of_a_package_that_bundles_the_other_bridge() {
    let world = world_with(vec![]);
    let bundled = "node_modules/avtc-pi-subagent-ui-bridge/index.ts";
    world.write(&format!("bundler/{bundled}"), fs::read(fixture("other-bridge.ts")).unwrap());
    world.write(
        "bundler/package.json",
        json!({ "name": "bundler", "pi": { "extensions": [bundled] } }).to_string(),
    );
    let extension = world.cli(&["extension"]).run().exits(0).stdout.trim().to_owned();
    for source in ["./bundler", &extension] {
        with_binary(&world, "pi", &["install", source]).run().exits(0);
    }
    assert!(world.cli(&["doctor"]).run().exits(1).stdout.contains("Fix: pi-bridge setup pi"));

    world.cli(&["setup", "pi"]).run().exits(0);
    world.cli(&["doctor"]).run().exits(0);
    let _pi = pi(&world, &["--mode", "rpc"]).start();
    world.await_lines("ready", 1);
    assert!(world.lines("other-bridge").is_empty());
}

#[test]
#[ignore = "needs Node"]
fn a_short_window_shows_the_command_and_the_selected_option_or_takes_no_yes() {
    for mode in ["regular", "fullscreen"] {
        let (world, mut pty) = installed_root(&["--tui-mode", mode]);
        let title = "Dangerous command:\n\n  rm -rf victim\n\nAllow?";
        let question = ["select", title, "Yes", "No", "--context", &"why\n\n".repeat(3)];
        let mut asked = ask(&world, &question);
        pty.shows(&["╭ worker"]);
        // The last message gives way first, and then the options.
        for (cols, rows, rest) in [
            (80, 15, ["╭ worker", "more (Pg", "2. No"]),
            (80, 12, ["worker asks", "PgUp: why", "↑↓ more"]),
            (24, 18, ["╭ worker", "more (Pg", "2. No"]),
        ] {
            pty.resize(cols, rows);
            pty.shows(&[["Dangerous command:", "rm -rf victim", "1. Yes"], rest].concat());
        }
        pty.resize(8, 3);
        pty.answer_in_pi("Too", "y");
        pty.answer_in_pi("Too", "\x1b");
        asked.finish().exits(3);
        pty.drops("Too");

        let mut asked = ask(&world, &question);
        pty.shows(&["Too"]);
        pty.resize(80, 24);
        pty.answer_in_pi("rm -rf victim", "n");
        asked.finish().exits(0).prints("No\n");
    }
}

#[test]
#[ignore = "needs Node"]
fn it_rings_notifies_reports_that_it_is_blocked_and_remembers_always() {
    let world = world_with(vec![]);
    install(&world, &[]);
    let notify = format!("--bridge-notify-command='{}' handle notified", crate::support::helper());
    let mut pty = Pty::new(pi(&world, &[&notify]).env("PI_PROGRAM_STATUS", "1"), 80, 30);
    let question = ["confirm", "Go?", "--context", &"*a ".repeat(10_000)];
    let mut asked = ask(&world, &question);
    pty.answer_in_pi("Go?", "stop, do not do that\r");
    pty.answer_in_pi("Press Tab", "\tay");
    asked.finish().exits(0);
    ask(&world, &question).finish().exits(0);

    let raw = pty.raw();
    let is_bell =
        |(at, _)| raw[..at].rfind("\x1b]").is_none_or(|start| raw[start..at].contains(['\x07', '\\']));
    assert!(raw.match_indices('\x07').any(is_bell) && raw.contains("state=blocked"));
    assert!(world.await_lines("notified", 1)[0].contains("Go?"));
}
