//! The dialogs, through a real terminal.

use rustix::process::Signal;
use serde_json::json;

use crate::support::process::{Launch, await_end, signal};
use crate::support::pty::Pty;
use crate::support::{BINARY, World, helper, repo};

const DOWN: &str = "\x1b[B";
const UP: &str = "\x1b[A";

/// Runs a shell command, in which `$0` is the helper, under a host that has the terminal.
fn hosted(world: &World, script: &str) -> Pty {
    Pty::new(&world.cli(&["host", "--", "sh", "-c", script, &helper()]), 80, 24)
}

#[test]
fn each_dialog_takes_its_keys() {
    let note = json!({ "title": "Title?", "options": [{ "label": "a", "value": 1 }, { "label": "b", "value": [2] }] });
    for (ask, keys, code, output) in [
        ("confirm Title?", "\r", 1, ""),
        ("confirm Title?", "Y", 0, ""),
        ("confirm Title?", &format!("{UP}\r"), 0, ""),
        ("confirm Title?", "\x1b", 3, ""),
        ("select Title? a b c", "3", 0, "c"),
        ("select Title? a b c", &format!("{DOWN}\r"), 0, "b"),
        ("input Title?", "日本x\x7f \x1b[200~one\ntwo\x1b[201~\r", 0, "日本 one two"),
        ("editor Title? --prefill one", "\rtwo\x13", 0, "one\ntwo"),
        (&format!("raw select_with_note '{note}'"), "2\twhy\r", 0, r#"{"value":[2],"note":"why"}"#),
    ] {
        let world = World::new();
        let mut pty = hosted(&world, &format!("pi-bridge ask {ask} > out"));
        pty.answer("Title?", keys);
        assert_eq!((pty.finish(), world.lines("out").join("\n")), (code, output.to_owned()), "{ask}");
        assert!(pty.screen().contains("subagent: Title? → "));
    }
}

#[test]
fn several_questions_are_reviewed_before_they_are_sent() {
    let world = World::new();
    let options = json!([{ "label": "a", "description": "the first" }, { "label": "b" }]);
    let questions = json!([
        { "question": "One?", "header": "H1", "options": options },
        { "question": "Many?", "header": "H2", "options": options, "multiSelect": true },
    ]);
    world.write("form", json!({ "questions": questions }).to_string());
    let mut pty = hosted(&world, "pi-bridge ask questions form > out");
    pty.answer("the first", "2");
    pty.answer("Many?", "213mine\r");
    pty.answer("→ a, b, mine", "\r");
    assert_eq!(pty.finish(), 0);
    let reply = json!({ "questions": questions, "answers": { "One?": "b", "Many?": "a, b, mine" }, "cancelled": false });
    assert_eq!(world.json_lines("out"), [reply]);
}

#[test]
fn the_demo_gives_each_agent_its_own_answer() {
    let world = World::new();
    let mut pty = Pty::new(world.cli(&["host", "--"]).arg(repo("examples/demo.sh")), 80, 24);
    pty.shows(&["2 more waiting"]);
    let mut left = vec![("╭ fixer", "y"), ("╭ deployer", "2"), ("╭ reviewer/writer", "Notes\r")];
    while !left.is_empty() {
        let open = crate::support::until("a dialog", || {
            left.iter().position(|(agent, _)| pty.screen().contains(agent))
        });
        let (agent, keys) = left.remove(open);
        pty.answer(agent, keys);
    }
    assert_eq!(pty.finish(), 0);
    pty.shows(&["fixer: making the edit", "deploying to production", "the title is 'Notes'"]);
}

#[test]
fn a_killed_childs_dialog_closes_and_the_next_opens() {
    let world = World::new();
    let mut pty = hosted(&world, "$0 do 'mark pid; confirm First?' & $0 do 'await go; confirm Second?'");
    pty.shows(&["First?"]);
    world.write("go", "");
    pty.shows(&["First?", "1 more waiting"]);
    signal(world.await_mark("pid"), Signal::KILL);
    pty.answer("Second?", "y");
    assert_eq!(pty.finish(), 0);
    pty.shows(&["First? → withdrawn", "Second? → Yes"]);
}

#[test]
fn two_hosts_on_one_terminal_take_turns() {
    let world = World::new();
    let script = "$0 host -- $1 do 'confirm First?' > first & $0 host -- $1 do 'await go; confirm Second?' > second; wait";
    let mut pty = Pty::new(world.program("sh").args(["-c", script, BINARY, &helper()]), 80, 24);
    pty.shows(&["First?"]);
    world.write("go", "");
    world.await_pending(2);
    pty.answer("Before First?", "y");
    pty.answer("Before Second?", "n");
    assert_eq!(pty.finish(), 0);
    assert_eq!(
        [world.lines("first"), world.lines("second")],
        [["First? Ok(Answered(true))"], ["Second? Ok(Answered(false))"]]
    );
}

#[test]
fn a_terminal_with_no_size_still_shows_the_question() {
    let world = World::new();
    let script = "stty rows 0 cols 0 && $0 host -- $0 ask confirm Go?";
    let mut pty = Pty::new(world.program("sh").args(["-c", script, BINARY]), 80, 24);
    pty.answer("Go?", "y");
    assert_eq!(pty.finish(), 0);
}

#[test]
fn output_is_held_during_a_dialog_and_then_printed_whole() {
    let world = World::new();
    // A line that the host has yet to copy when the dialog opens is held too, so the asker waits for it.
    let script = "$0 do 'stdin; await seen'; $0 do 'confirm Go?' > /dev/null & $0 do 'await go; count 100000; mark done'; wait";
    let mut pty = hosted(&world, script);
    pty.press("\x04");
    pty.shows(&["stdin: "]);
    world.write("seen", "");
    pty.shows(&["Go?"]);
    world.write("go", "");
    world.await_mark("done");
    assert!(!pty.raw().contains("line 0"));
    pty.answer("Go?", "y");
    assert_eq!(pty.finish(), 0);
    let raw = pty.raw();
    assert!(raw.starts_with("stdin: \"\"") && raw.contains('\x07'));
    assert!(raw.contains(&(0..100_000).map(|n| format!("line {n}\r\n")).collect::<Vec<_>>().concat()));
}

#[test]
fn a_dialog_follows_a_resize_and_a_childs_escapes_stay_text() {
    let world = World::new();
    world.write("context", "\x1b]0;owned\x07 &#27;[2J 日本語 🦀\n\n".repeat(40));
    let ask = [
        "host",
        "--",
        BINARY,
        "ask",
        "confirm",
        "Go\x1b[31m?",
        "--context-file",
        "context",
        "--timeout",
        "1h",
    ];
    let mut pty = Pty::new(world.cli(&ask).env("NO_COLOR", "1"), 80, 24);
    pty.shows(&[&format!("{}╮", "─".repeat(68)), "␛]0;owned␇", "Go␛[31m?", "more (PgUp)", "59m"]);
    pty.resize(40, 12);
    pty.shows(&[&format!("╭ subagent {}╮", "─".repeat(28)), "日本語 🦀", "2. No"]);
    pty.answer("Go", "n");
    assert_eq!(pty.finish(), 1);
    assert!(["\x1b]0", "\x1b[31m", "\x1b[36m", "[38;"].iter().all(|code| !pty.raw().contains(code)));
}

#[test]
fn ctrl_c_or_sigterm_ends_the_whole_run_and_restores_the_terminal() {
    for code in [130, 143] {
        let world = World::new();
        let mut pty = hosted(&world, "pi-bridge ask confirm Go?; sleep 100");
        pty.shows(&["Go?"]);
        if code == 130 {
            pty.press("\x03")
        } else {
            signal(pty.pid(), Signal::TERM)
        }
        assert_eq!(pty.finish(), code);
    }
}

#[test]
fn ctrl_c_outside_a_dialog_reaches_the_command_once() {
    for ui in ["terminal", "inbox"] {
        let world = World::new();
        let mut pty = Pty::new(
            &world.cli(&["host", "--ui", ui, "--", &helper(), "do", "trap got; mark up; await go"]),
            80,
            24,
        );
        world.await_mark("up");
        pty.press("\x03");
        world.await_lines("got", 1);
        // Signals are passed on in order, so a second Ctrl-C would come before this one.
        signal(pty.pid(), Signal::USR1);
        assert_eq!(
            world.await_lines("got", 2),
            [Signal::INT, Signal::USR1].map(|signal| signal.as_raw().to_string())
        );
        world.write("go", "");
        assert_eq!(pty.finish(), 0);
    }
}

#[test]
fn a_terminal_that_goes_away_fails_the_question_and_spares_the_rules() {
    let world = World::new();
    world.write("rules", "[[rule]]\nmatch = 'Ruled'\nanswer = true");
    // As under `nohup`; otherwise the hang-up would end the host.
    let script = "trap '' HUP; \"$0\" host --rules rules -- sh -c \"$1\" > out 2>&1 & echo $! > pid; wait";
    let asks = "pi-bridge ask confirm Go?; echo $?; pi-bridge ask confirm Ruled; echo $?";
    let mut outer = world.program(helper());
    let mut terminal = outer.args(["terminal", "sh", "-c", script, BINARY, asks]).start();
    terminal.await_stdout("Go?");
    terminal.kill();
    // The host's warning and its command's lines come in either order.
    let (messages, codes): (Vec<_>, Vec<_>) =
        world.await_lines("out", 4).into_iter().partition(|line| line.starts_with("pi-bridge:"));
    assert_eq!(codes, ["5", "0"], "{messages:?}");
    assert!(messages.iter().any(|line| line.contains("the terminal has gone")), "{messages:?}");
    await_end(world.await_mark("pid"));
}

#[test]
fn attach_answers_any_host_in_any_order() {
    let world = World::new();
    let early = world.host(&["--ui", "inbox"]);
    let mut first = early.cli(&["ask", "input", "First?"]).start();
    let mut pty = Pty::new(&world.cli(&["attach"]), 100, 24);
    pty.shows(&["1 waiting", "First?"]);
    let mut late = world.host(&["--ui", "inbox"]);
    let mut second = late.cli(&["ask", "confirm", "Second?", "--message", "Detail"]).start();
    pty.answer("2 waiting", "\x0e");
    pty.answer("Detail", "ay");
    second.finish().exits(0);
    late.cli(&["ask", "confirm", "Second?", "--message", "Detail"]).run().exits(0);

    world.answer(&world.await_pending(1)[0], &["elsewhere"]).exits(0);
    first.finish().prints("elsewhere\n");
    pty.shows(&["Nothing is waiting"]);
    let _third = late.cli(&["ask", "confirm", "Third?"]).start();
    pty.shows(&["Third?"]);
    late.process.kill();
    pty.shows(&["Nothing is waiting"]);

    let _fourth = early.cli(&["ask", "confirm", "Fourth?"]).start();
    pty.answer("Fourth?", "\x03");
    assert_eq!(pty.finish(), 0);
    world.await_pending(1);
}

#[test]
fn an_answer_from_elsewhere_closes_the_hosts_own_dialog() {
    let world = World::new();
    let mut pty = hosted(&world, "pi-bridge ask confirm Go?");
    pty.shows(&["Go?"]);
    world.answer(&world.await_pending(1)[0], &["no"]).exits(0);
    assert_eq!(pty.finish(), 1);
    pty.shows(&["Go? → answered elsewhere"]);
}

#[test]
fn a_batchs_progress_gives_way_to_a_dialog() {
    let world = World::new();
    world.write("tasks", "{\"id\":1,\"prompt\":\"do: await go; confirm Go?; say a\"}\n{\"prompt\":\"b\"}");
    let mut pty = Pty::new(&world.with_fake_pi(&["batch", "tasks", "-j2", "--out", "out"]), 80, 24);
    pty.shows(&["1/2 done · 0 failed · 1 running · $0.25", " left", "▸ task-1: thinking"]);
    world.write("go", "");
    pty.answer("╭ task-1", "y");
    assert_eq!(pty.finish(), 0);
    assert!(!pty.shows(&["✓ task-1: Go? → Yes", "2 done, 0 failed"]).contains('▸'));
}
