//! Rules that judge what a call does, as a person meets them: in a home folder, in dialogs and in `rules check`.
#![cfg(unix)]

use std::fs;

use serde_json::{Value, json};

use crate::support::process::{Launch, Process};
use crate::support::pty::Pty;
use crate::support::{Host, World, repo};

fn check(world: &World, folder: &str, command: &str) -> Value {
    let mut check = world.cli(&["rules", "check", "--json", "--command", command]);
    check.arg(world.path("rules.toml")).current_dir(world.path(folder)).run().exits(0).json()
}

fn ask(world: &World, host: &Host<'_>, command: &str) -> Process {
    host.cli(&["ask", "approval", "--tool=bash", "--command", command]).current_dir(world.path("app")).start()
}

fn with_project() -> World {
    let world = World::new();
    world.repository("app");
    world
}

#[test]
fn check_prints_what_the_manual_shows() {
    let (world, manual) = (with_project(), fs::read_to_string(repo("docs/rules.md")).unwrap());
    let block = |start: &str| manual.split_once(start).unwrap().1.split_once("```").unwrap().0;
    world.write("rules.toml", block("```toml\n"));
    let command = "cargo test > src/log && git push";
    let mut printed = world.cli(&["rules", "check", "../rules.toml", "--command", command]);
    printed.current_dir(world.path("app")).run().exits(0).prints(block(&format!("--command '{command}'\n")));

    let checked = check(&world, "app", "git status | sh");
    assert_eq!((&checked["decision"], &checked["rule"]), (&json!("ask"), &Value::Null));
    assert_eq!(
        checked["effects"][0],
        json!({ "effect": "run", "subject": "git status", "decision": "allow", "rule": "allow 1", "why": null })
    );
}

#[test]
fn the_starter_file_allows_reading_asks_about_secrets_and_is_never_overwritten() {
    let world = with_project();
    world.cli(&["rules", "init", "rules.toml"]).run().exits(0);
    world.write("app/api/.env.staging", "");
    for (command, decision) in [
        ("git log | head", "allow"),
        ("cat .env.example", "allow"),
        ("cat .env", "ask"),
        ("grep -r KEY .", "ask"),
        ("touch a", "ask"),
    ] {
        assert_eq!(check(&world, "app", command)["decision"], decision, "{command}");
    }
    world.cli(&["rules", "init"]).run().exits(0);
    world.write(".pi-bridge/rules.toml", "# mine\n");
    world.cli(&["rules", "init"]).run().exits(1).says("already exists");
    assert_eq!(world.lines(".pi-bridge/rules.toml"), ["# mine"]);
}

#[test]
fn the_home_is_never_covered_as_a_project_and_our_own_files_need_a_person() {
    let world = with_project();
    world.write("rules.toml", "allow = [{ tool = ['read', 'write'], path = '**' }, { command = 'make *' }]");
    for (folder, command, decision) in [
        ("app", "cat notes", "allow"),
        ("", "cat app/notes", "ask"),
        ("", "echo > a", "ask"),
        ("", "make", "allow"),
    ] {
        assert_eq!(check(&world, folder, command)["decision"], decision, "{command}");
    }
    world.write("rules.toml", "allow = [{ tool = 'bash' }]");
    world.write(".pi-bridge/hosts/a.json", "");
    for command in [
        "cat ~/.pi-bridge/hosts/*.json",
        "grep -r token ~",
        "cp notes ~/.pi-bridge/rules/a.json",
        "echo >> ../rules.toml",
        "vim ~/rules.toml",
        "echo >> ~/.bashrc",
    ] {
        assert_eq!(check(&world, "app", command)["decision"], "ask", "{command}");
    }
    assert_eq!(check(&world, "app", "cat ../rules.toml; rg token ~")["decision"], "allow");
}

#[test]
fn always_offers_one_other_folder_and_never_the_home_or_its_secrets() {
    let world = with_project();
    world.repository("lib");
    let host = world.host(&["--ui=inbox"]);
    for (command, widest) in [
        ("cat ~/lib/src/a", "read of `~/lib/**`"),
        ("git -C ~/lib commit", "`git commit *` in ~/lib"),
        ("echo > /tmp/a", "editing in temporary folders"),
        ("ls ~", "`ls /tmp/"),
        ("echo > ~/a", "edit of `~/a`"),
        ("cat ~/.ssh/config", "`cat /tmp/"),
        ("cd && make all", "`make all` in ~/"),
    ] {
        let mut asker = ask(&world, &host, command);
        let pending = world.await_pending(1).remove(0);
        let listed = world.cli(&["pending"]).run().stdout;
        let offer = listed.lines().find(|line| line.ends_with("saved for all projects")).unwrap();
        assert!(offer.trim().starts_with(&format!("Always allow {widest}")), "{command}: {offer}");
        world.answer(&pending, &["no"]).exits(0);
        asker.finish().exits(1);
    }
}

#[test]
fn a_pattern_is_edited_in_the_terminal_which_says_what_it_would_settle() {
    let world = with_project();
    let host = world.host(&["--ui=inbox"]);
    let mut askers = Vec::new();
    for command in ["true && npm run test:unit", "npm run test:e2e", "npm run lint"] {
        askers.push(ask(&world, &host, command));
        world.await_pending(askers.len());
    }
    let mut pty = Pty::new(&world.cli(&["attach"]), 140, 30);
    pty.shows(&["No rule covers:", "▸ npm run test:unit", "3 waiting"]);
    pty.answer("`npm run test:unit *` and reading in the project, saved for all projects", "a");
    pty.type_slowly("aaaa");
    pty.shows(&["e edit"]);
    pty.press("e");
    pty.shows(&["Always, saved for all projects: settles nothing else", "ctrl-s send"]);
    pty.press("\x1b[A\x05\x7f\x7f\x7f");
    pty.shows(&["doesn't cover this request"]);
    pty.press("\x7f\x7f\x7f*");
    pty.shows(&["npm run test:*", "settles 1 other waiting request"]);
    pty.press("\x13");
    for asker in &mut askers[..2] {
        asker.finish().exits(0);
    }
    let left = world.await_pending(1).remove(0);
    let saved = world.cli(&["rules", "list"]).run().stdout;
    assert!(saved.contains("allows `npm run test:*` in all projects"), "{saved}");
    world
        .answer(&left, &["yes", "--save", "--all-projects", "--pattern=npm run *"])
        .exits(0)
        .says("saved for all projects");
}
