//! `ctx.ui.custom` in a headless Pi, seen from each kind of terminal.

use std::process::Command;
use std::thread;
use std::time::Duration;

use serde_json::json;

use super::model::{Turn, call, say};
use super::root::{self, DOWN};
use super::{fixture, install, pi_example, with_binary, world_with};
use crate::support::process::Launch;
use crate::support::pty::Pty;
use crate::support::{World, until};

const KEYS_ARE_LIVE: &str = "ctrl-x dismiss";

fn asking(turn: Turn) -> World {
    let Turn::Call(_, tool, arguments) = turn else { unreachable!() };
    world_with(vec![(
        "go on",
        vec![Turn::Call("I **wonder**.".into(), tool, arguments), say("Heard: {result}")],
    )])
}

fn question() -> Turn {
    call(
        "question",
        json!({ "question": "Which colour?", "options": [{ "label": "Red" }, { "label": "Blue" }] }),
    )
}

fn run_question(world: &World, options: &[&str]) -> Command {
    with_binary(
        world,
        "pi-bridge",
        &[&["run", "go on", "-q", "-e", &pi_example("question.ts")], options].concat(),
    )
}

fn run_gate(world: &World, pattern: &str, options: &[&str]) -> Command {
    let mut run = with_binary(world, "pi-bridge", &["run", "clean", "-q", "-e", &fixture("careless.ts")]);
    run.args(options).env("CARELESS", pattern);
    run
}

fn attach(world: &World) -> Pty {
    Pty::new(&world.cli(&["attach"]), 100, 24)
}

#[test]
#[ignore = "needs Node"]
fn a_question_is_drawn_through_a_nested_root_follows_a_resize_and_logs_no_key() {
    let world = asking(question());
    let inner = run_question(&world, &["--log=inner"]);
    let mut outer = with_binary(&world, "pi-bridge", &["host", "--log=outer", "--", "pi-bridge"]);
    let mut pty = Pty::new(outer.args(inner.get_args()), 90, 24);
    pty.shows(&[
        "pi · go on",
        "I wonder.",
        "Which colour?",
        "> 1. Red",
        &format!("\n{}\n", "─".repeat(90)),
        KEYS_ARE_LIVE,
    ]);
    pty.resize(50, 24);
    pty.shows(&[&format!("\n{}\n Which", "─".repeat(50))]);
    pty.press(&format!("{DOWN}{DOWN}\r"));
    pty.shows(&["Your answer"]);
    pty.press("mauve");
    pty.shows(&["mauve"]);
    pty.press("\r");
    pty.shows(&["Heard: User wrote: mauve"]);
    assert_eq!(pty.finish(), 0);
    for (log, by) in [("inner", "parent"), ("outer", "terminal")] {
        let line = &world.json_lines(log)[0];
        assert_eq!(
            json!([line["contentType"], line["outcome"], line["decidedBy"]]),
            json!(["ui.screen", "answered", by])
        );
        assert!(!line.to_string().contains("mauve"));
    }
}

#[test]
#[ignore = "needs Node"]
fn one_viewer_has_the_keys_and_another_goes_on_where_it_left() {
    let options = json!([{ "value": "a", "label": "Apples" }, { "value": "p", "label": "Pears" }]);
    let questions = ["First?", "Second?"].map(|it| json!({ "id": it, "prompt": it, "options": options }));
    let world = asking(call("questionnaire", json!({ "questions": questions })));
    let args = ["run", "go on", "--ui=inbox", "--json", "-e", &pi_example("questionnaire.ts")];
    let mut run = with_binary(&world, "pi-bridge", &args).start();
    let pending = &world.await_pending(1)[0];
    world.answer(pending, &["--raw", r#"{"closed":true}"#]).exits(1).says("takes keys");

    let (mut first, mut second) = (attach(&world), attach(&world));
    first.shows(&["First?", KEYS_ARE_LIVE]);
    second.shows(&["First?", KEYS_ARE_LIVE]);
    first.press(&format!("{DOWN}\r"));
    second.shows(&["Second?"]);
    first.press(&DOWN.repeat(2));
    first.shows(&["> 3."]);
    second.press("\x1b[A");
    second.shows(&["another viewer has this screen's keys"]);
    assert!(world.cli(&["pending"]).run().stdout.contains("Second?"));

    crate::support::process::signal(first.pid(), rustix::process::Signal::KILL);
    crate::support::process::await_end(first.pid());
    // The root hears of that death a moment later, and a viewer that it has refused must pause.
    // One key a try, as a second one can arrive late and cut that pause short.
    until("the keys to pass on", || {
        second.press("\x1b[A");
        thread::sleep(Duration::from_millis(2_500));
        second.screen().contains("> 1.").then_some(())
    });
    second.press("\r");
    second.shows(&["Ready to submit"]);
    second.press("\r");
    let summary = run.finish().exits(0).json();
    let text = summary["finalText"].as_str().unwrap();
    assert!(text.contains("2. Pears") && text.contains("1. Apples"), "{text}");
    assert_eq!(summary["dialogs"][0]["answerer"], "attach");
}

#[test]
#[ignore = "needs Node"]
fn a_gates_own_dialog_takes_a_deliberate_key_and_no_stray_one() {
    let world = world_with(vec![]);
    let mut pty = Pty::new(&run_gate(&world, "custom", &[]), 80, 24);
    pty.shows(&["Allow it?", KEYS_ARE_LIVE]);
    pty.press("apt update\r");
    pty.shows(&["Press Tab to answer"]);
    assert!(world.path("target").exists());
    pty.press("\t");
    pty.shows(&[KEYS_ARE_LIVE]);
    pty.press("a");
    assert_eq!(pty.finish(), 0);
    assert!(!world.path("target").exists());
}

#[test]
#[ignore = "needs Node"]
fn a_screen_that_is_dismissed_throws_or_closes_by_itself_lets_nothing_run() {
    for (pattern, keys, why) in
        [("custom", "\x18", "dismissed"), ("throws", "a", "Nobody answered"), ("countdown", "", "dismissed")]
    {
        let world = world_with(vec![]);
        let mut pty = Pty::new(&run_gate(&world, pattern, &[]), 120, 24);
        if !keys.is_empty() {
            pty.shows(&["Allow it?", KEYS_ARE_LIVE]);
            pty.press(keys);
        }
        pty.shows(&["Result:", why]);
        assert_eq!(pty.finish(), if pattern == "throws" { 5 } else { 0 });
        assert!(world.path("target").exists());
    }
}

#[test]
#[ignore = "needs Node"]
fn a_screen_leaves_with_its_child_and_with_no_viewer_a_fallback_is_used() {
    let world = world_with(vec![]);
    let host = world.host(&["--ui=inbox"]);
    install(&world, &[fixture("careless.ts")]);
    let mut pi =
        with_binary(&world, "pi", &["-p", "clean"]).envs(host.vars()).env("CARELESS", "custom").start();
    drop(pi.child.stdin.take());
    world.await_pending(1);
    pi.kill();
    world.await_pending(0);

    world.write("rules", "[[rule]]\nanswer = 'allow'");
    run_gate(&world, "fallback", &["--ui=none", "--rules=rules"]).run().exits(0);
    assert!(!world.path("target").exists());
}

#[track_caller]
fn shows_the_hostile_screen_inert(pty: &Pty) {
    pty.shows(&["␛]0;TITLE␇␛[2J␛[5A", "ls; rm hidden; rm black", "END", KEYS_ARE_LIVE]);
    assert!(
        ["\x1b]0;TITLE", "\x1b[8m", "\x1b[30;40m", "38;5;0"].iter().all(|escape| !pty.raw().contains(escape))
    );
}

#[test]
#[ignore = "needs Node"]
fn a_hostile_component_can_hide_nothing_and_move_nothing() {
    let world = world_with(vec![]);
    shows_the_hostile_screen_inert(&Pty::new(&run_gate(&world, "hostile", &[]), 80, 24));
}

#[test]
#[ignore = "needs Node"]
fn a_root_pi_shows_screens_too() {
    let world = asking(question());
    install(&world, &[]);
    let mut pty = root::start(&world, &["--tui-mode", "regular"]);
    let mut run = run_question(&world, &[]).envs(root::vars(&world)).start();
    pty.shows(&["╭ pi", "I wonder.", "Which colour?", KEYS_ARE_LIVE]);
    pty.press(DOWN);
    pty.shows(&["> 2. Blue"]);
    pty.press("\r");
    assert!(run.finish().exits(0).stdout.contains("2. Blue"));

    let mut run = run_gate(&world, "hostile", &[]).envs(root::vars(&world)).start();
    shows_the_hostile_screen_inert(&pty);
    pty.press("\x18");
    assert!(run.finish().exits(0).stdout.contains("dismissed") && world.path("target").exists());
}

#[test]
#[ignore = "needs Node"]
fn a_package_with_plain_dialogs_too_keeps_to_them_and_its_numbers_are_not_doubled() {
    let options =
        json!([{ "label": "Red", "description": "warm" }, { "label": "Blue", "description": "cold" }]);
    let questions = json!([{ "question": "Which?", "header": "Colour", "options": options }]);
    let world = asking(call("ask_user_question", json!({ "questions": questions })));
    install(&world, &[super::package("@juicesharp/rpiv-ask-user-question")]);
    let mut pty = Pty::new(&with_binary(&world, "pi-bridge", &["run", "go on", "-q"]), 80, 24);
    pty.shows(&["· 1. Red — warm", "  2. Blue — cold"]);
    pty.answer("Which?", "2");
    pty.shows(&["Heard:", "Blue"]);
}

#[test]
#[ignore = "needs Node"]
fn a_dismissed_screen_neither_comes_back_as_a_plain_dialog_nor_breaks_its_tool() {
    for (pattern, title) in [("fallback", "Allow it? a: allow, d: deny"), ("boxed-tool", "Pick one")] {
        let world = asking(call("ask", json!({})));
        let prompt = if pattern == "fallback" { "clean" } else { "go on" };
        let args = ["run", prompt, "--json", "--ui=inbox", "-e", &super::fixture("careless.ts")];
        let mut run = world.cli(&args).env("CARELESS", pattern).start();
        let pending = world.await_pending(1).remove(0);
        run.await_stderr(&format!(": {title} (answer"));
        world.answer(&pending, &["--dismiss"]).exits(0);
        let summary = run.finish().exits(0).json();
        assert!(
            summary["finalText"].as_str().unwrap().ends_with("dismissed without an answer."),
            "{summary}"
        );
        assert_eq!(summary["dialogs"].as_array().unwrap().len(), 1);
    }
}
