//! A real terminal as people and their shells treat it.

use std::thread::sleep;
use std::time::Duration;

use rustix::process::Signal;

use crate::support::peer::Peer;
use crate::support::process::{Launch, signal};
use crate::support::pty::Pty;
use crate::support::{BINARY, World, helper, until};

fn hosted(world: &World, script: &str) -> Pty {
    Pty::new(&world.cli(&["host", "--", "sh", "-c", script, &helper()]), 80, 24)
}

#[test]
fn a_command_typed_before_or_after_the_dialog_locks_it() {
    for (before, after) in [("git di", ""), ("", "cat deploy.yaml\r"), ("", "\x1b[200~y\x1b[201~")] {
        let world = World::new();
        let mut pty = hosted(&world, "$0 do 'mark up; await go'; pi-bridge ask confirm Go?");
        world.await_mark("up");
        pty.press(before);
        world.write("go", "");
        if !after.is_empty() {
            pty.answer("Go?", after);
        }
        assert!(!pty.shows(&["Press Tab"]).contains("ALWAYS"));
        pty.press("\t");
        pty.answer("Go?", "\r");
        assert_eq!(pty.finish(), 1);
    }
}

fn hosted_bash(world: &World, script: &str) -> Pty {
    Pty::new(&world.cli(&["host", "--", "bash", "-c", script, &helper()]), 80, 24)
}

const DELETE: &str = r#"read -rp "Delete data? [Y/n] " reply; echo "got ${reply:-default}" | tee got"#;

#[test]
fn a_scripts_own_prompts_get_what_the_person_types_and_nothing_else() {
    let world = World::new();
    let script = format!(
        "read -rsp Password: word; echo \" ${{#word}} long\"; pi-bridge ask confirm Go?; {DELETE}; \
         cat; read -rn1 -p Key: key; echo \" key $key\""
    );
    let mut pty = hosted_bash(&world, &script);
    pty.shows(&["Password:"]);
    until("the echo to go off", || (!pty.echoes()).then_some(()));
    pty.press("hunter2\r");
    pty.answer("Go?", "y");
    pty.shows(&["7 long", "Delete data?"]);
    until("the echo to come back", || pty.echoes().then_some(()));
    pty.press("n\r");
    pty.shows(&["got n"]);
    pty.press("\x04");
    pty.shows(&["Key:"]);
    pty.press("k");
    pty.shows(&["key k"]);
    assert_eq!(pty.finish(), 0);
    assert!(!pty.raw().contains("hunter2"));
}

#[test]
fn the_enter_after_a_dialogs_answer_takes_no_default_of_the_script() {
    // A busy machine can make the Enter late enough to count, so one attempt has to show it.
    until("an Enter to be dropped", || {
        let world = World::new();
        let mut pty = hosted_bash(&world, &format!("pi-bridge ask confirm Go?; {DELETE}"));
        pty.answer("Go?", "y");
        pty.shows(&["Delete data?"]);
        pty.press("\rn\r");
        pty.finish();
        (world.lines("got") == ["got n"]).then_some(())
    });
}

#[test]
fn half_an_answer_to_a_script_outlasts_a_dialog() {
    let world = World::new();
    let mut pty = hosted_bash(&world, &format!("$0 do 'await go; confirm Go?' & {DELETE}"));
    pty.shows(&["Delete data?"]);
    pty.press("n");
    pty.shows(&["] n"]);
    world.write("go", "");
    pty.shows(&["Press Tab"]);
    pty.press("\t");
    pty.answer("Go?", "n");
    pty.shows(&["Answered(false)"]);
    pty.press("o\r");
    pty.shows(&["got no"]);
}

#[test]
fn a_script_reads_no_end_of_input_when_its_host_is_killed() {
    let world = World::new();
    let mut pty = hosted_bash(&world, "echo $$ >script; read -r _; touch went-on");
    let script = world.await_mark("script");
    signal(pty.pid(), Signal::KILL);
    pty.finish();
    sleep(Duration::from_millis(300));
    assert!(!world.path("went-on").exists());
    signal(script, Signal::KILL);
}

#[test]
fn a_dialog_waits_for_a_passphrase_prompt_to_finish() {
    let world = World::new();
    let script = "$0 host -- $1 do 'mark up; await go; confirm Go?' > out & $1 do 'await up'; \
                  stty -echo; echo Passphrase:; read -r word; stty echo; echo \"$word\" > word; wait";
    let mut pty = Pty::new(world.program("sh").args(["-c", script, BINARY, &helper()]), 80, 24);
    pty.shows(&["Passphrase:"]);
    world.write("go", "");
    world.await_pending(1);
    pty.type_slowly("y1y1yyy\r");
    pty.answer("Go?", "n");
    assert_eq!(pty.finish(), 0);
    assert_eq!([world.lines("word"), world.lines("out")], [["y1y1yyy"], ["Go? Ok(Answered(false))"]]);
}

#[test]
fn a_split_arrow_moves_and_an_odd_key_holds_up_no_dialog() {
    let world = World::new();
    let mut pty = hosted(&world, "pi-bridge ask select First? a b > out; pi-bridge ask confirm Second?");
    pty.answer("First?", "\x1b");
    sleep(Duration::from_millis(20));
    pty.press("[B");
    pty.shows(&["❯ 2. b"]);
    pty.press("\x1b[E\x1b[");
    world.answer(&world.await_pending(1)[0], &["a"]).exits(0);
    pty.answer("2. No", "１");
    assert_eq!(pty.finish(), 0);
}

#[test]
fn ctrl_z_gives_the_terminal_back_and_the_host_serves_in_the_background() {
    for is_by_key in [true, false] {
        let world = World::new();
        let mut pty = Pty::new(world.program("bash").args(["--norc", "-i"]).env("PS1", "ready> "), 80, 24);
        pty.press(&format!(
            "{BINARY} host -- sh -c 'pi-bridge ask confirm Fir\\st?; pi-bridge ask confirm Sec\\ond?'\r"
        ));
        pty.answer("First?", if is_by_key { "\x1a" } else { "" });
        if !is_by_key {
            let record: serde_json::Value =
                std::fs::read_to_string(world.host_record()).unwrap().parse().unwrap();
            signal(record["pid"].as_u64().unwrap().try_into().unwrap(), Signal::TSTP);
        }
        pty.shows(&["Stopped"]);
        assert!(pty.is_restored());
        pty.press("bg\r");
        world.answer(&world.await_pending(1)[0], &["no"]).exits(0);
        until("the next", || world.pending().pop().filter(|it| it["payload"]["title"] == "Second?"));
        pty.press("echo still $((6 * 7))\r");
        pty.shows(&["still 42"]);

        pty.press("fg\r");
        pty.answer("Second?", "y");
        // What is typed before the host has ended goes to its command.
        pty.shows(&["Second? → Yes\nready>"]);
        pty.press("exit\r");
        assert_eq!(pty.finish(), 0);
    }
}

#[test]
fn a_dialog_is_shown_though_descriptors_have_run_out() {
    let world = World::new();
    let script = ["-c", "ulimit -n 50 && exec \"$0\" host > variables 2> errors", BINARY];
    let mut pty = Pty::new(world.program("sh").args(script), 80, 24);
    let variables = world.await_lines("variables", 2);
    let [endpoint, token] = [0, 1].map(|at| variables[at].split('\'').nth(1).unwrap());
    let mut asker = Peer::admitted(endpoint, token);
    let _crowd: Vec<_> = (0..60).map(|_| Peer::stranger(endpoint)).collect();
    until("the limit", || world.lines("errors").concat().contains("can't connect").then_some(()));
    asker.send(&crate::support::peer::request("1", "ui.confirm", serde_json::json!({ "title": "Go?" })));
    pty.answer("Go?", "n");
    assert_eq!(asker.receive()["payload"]["confirmed"], false);
}

#[test]
fn a_file_that_grows_too_large_restores_the_terminal() {
    let world = World::new();
    let mut pty = hosted(&world, "pi-bridge ask confirm Go?; sleep 100");
    pty.shows(&["Go?"]);
    signal(pty.pid(), Signal::XFSZ);
    assert_eq!(pty.finish(), 143);
}

#[test]
fn pending_shows_all_that_a_dialog_would() {
    let world = World::new();
    let host = world.host(&["--ui", "inbox"]);
    let form = r#"{"questions":[{"question":"Which?","options":[{"label":"a","description":"the first"}]}]}"#;
    let _asks = [
        &["editor", "Edit", "--prefill", "a draft", "--context", "the reason"][..],
        &["raw", "ask_user_question", form],
    ]
    .map(|args| host.cli(&["ask"]).args(args).start());
    let home = world.path("").components().as_path().display().to_string();
    assert_eq!(world.await_pending(2)[0]["cwd"], home);
    let listed = world.cli(&["pending"]).run().stdout;
    assert!(
        [&format!("in {home}"), "│ the reason", "> a draft", "a: the first"]
            .iter()
            .all(|it| listed.contains(it)),
        "{listed}"
    );
}
