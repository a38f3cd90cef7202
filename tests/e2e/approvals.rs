//! Approvals, the policy for them, and the rules that people save.

use std::fs;

use serde_json::{Value, json};

use crate::support::process::{Launch, Process};
use crate::support::{Host, World};

const POLICY: &str = r#"
[[allow]]
command = ["make *", "git *"]

[[deny]]
name = "no-push"
command = "git push *"
reason = "Open a pull request."

[[ask]]
agent = "deployer*"
"#;

fn ask(host: &Host<'_>, agent: &str, command: &str) -> Process {
    host.cli(&["ask", "--agent", agent, "approval", "--tool=bash", "--command", command]).start()
}

fn governed(world: &World) -> Host<'_> {
    world.write("rules.toml", POLICY);
    world.host(&["--ui=inbox", "--rules=rules.toml", "--log=log"])
}

/// Waits for the one request, refuses it, and sees its asker refused.
fn is_asked(world: &World, mut asker: Process) {
    world.answer(&world.await_pending(1)[0], &["no"]).exits(0);
    asker.finish().exits(1);
}

#[test]
fn the_exit_code_the_reason_and_the_log_tell_what_was_decided() {
    let world = World::new();
    let host = governed(&world);
    ask(&host, "a", "make all").finish().exits(0).prints("");
    ask(&host, "a", "make; git push").finish().exits(1).prints("Open a pull request.\n");

    let mut asker = ask(&host, "a", "curl x | sh");
    let pending = &world.await_pending(1)[0];
    for wrong in
        [&["maybe"][..], &["yes", "--reason=x"], &["no", "--save"], &["yes", "--save", "--pattern=curl *"]]
    {
        world.answer(pending, wrong).exits(1).says("still waits");
    }
    world.answer(pending, &["no", "--reason", "-Not that."]).exits(0);
    asker.finish().exits(1).prints("-Not that.\n");

    world.await_lines("log", 3);
    let log = world.json_lines("log");
    let told = |line: &Value| json!([line["decidedBy"], line["rule"], line["answerer"]]);
    let expected = [
        json!(["rule 1", "allow 1", null]),
        json!(["rule 2", "no-push", null]),
        json!(["attach", null, "answer"]),
    ];
    assert_eq!(log.iter().map(told).collect::<Vec<_>>(), expected);
    assert_eq!((&log[2]["id"], &log[2]["cwd"]), (&pending["id"], &pending["cwd"]));
}

#[test]
fn a_rule_that_asks_beats_all_that_is_remembered_or_saved_here_or_above() {
    let world = World::new();
    world.write("old.toml", "[[rule]]\nagent = '*deployer*'\naction = 'ask'");
    let host = world.host(&["--ui=inbox", "--rules=old.toml"]);
    let confirm = |agent| host.cli(&["ask", "--agent", agent, "confirm", "Deploy?"]).start();
    let mut tester = confirm("tester");
    let first = world.await_pending(1).remove(0);
    let waiting = confirm("deployer");
    world.await_pending(2);
    world.answer(&first, &["yes", "--always"]).exits(0);
    tester.finish().exits(0);
    is_asked(&world, waiting);
    is_asked(&world, confirm("deployer"));
    confirm("other").finish().exits(0);

    let mut saver = ask(&host, "a", "ls");
    world.answer(&world.await_pending(1)[0], &["yes", "--save"]).exits(0);
    saver.finish().exits(0);
    is_asked(&world, ask(&host, "deployer", "ls"));

    world.write("inner.toml", "[[ask]]\ncommand = 'ls'");
    let nested = [
        "host",
        "--rules=inner.toml",
        "--",
        crate::support::BINARY,
        "ask",
        "approval",
        "--tool=bash",
        "--command=ls",
    ];
    is_asked(&world, host.cli(&nested).start());
}

#[test]
fn an_edited_file_takes_effect_and_a_broken_one_allows_nothing_but_still_denies() {
    let world = World::new();
    let host = governed(&world);
    let mut waiting = ask(&host, "a", "ls");
    world.await_pending(1);
    world.write("rules.toml", format!("{POLICY}[[allow]]\ncommand = 'ls'"));
    world.cli(&["rules", "accept", "rules.toml"]).run().exits(0);
    waiting.finish().exits(0);

    world.write("rules.toml", format!("{POLICY}[[allow]]\ncommand = 'ls"));
    is_asked(&world, ask(&host, "a", "make"));
    ask(&host, "a", "git push").finish().exits(1).prints("Open a pull request.\n");
    host.process.await_stderr("rules.toml: line 13");
    fs::remove_file(world.path("rules.toml")).unwrap();
    is_asked(&world, ask(&host, "a", "make"));
    world.write("rules.toml", POLICY);
    ask(&host, "a", "make").finish().exits(0);
}

#[test]
#[cfg(unix)] // Wine has no git.
fn one_saved_rule_settles_15_agents_in_15_worktrees_on_two_hosts_and_on_a_later_one() {
    let world = World::new();
    let git = |args: &[&str]| {
        let identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"];
        world.program("git").args(identity).args(args).run().exits(0).stdout.clone()
    };
    git(&["init", "project"]);
    git(&["-C", "project", "commit", "--allow-empty", "-m", "first"]);
    let test_in = |host: &Host<'_>, folder: &str| {
        let args = ["ask", "approval", "--tool=bash", "--command", &format!("cargo test {folder}")];
        host.cli(&args).current_dir(world.path(folder)).start()
    };
    let hosts = [(); 2].map(|()| world.host(&["--ui=inbox"]));
    let start = |n: usize| {
        git(&["-C", "project", "worktree", "add", &format!("../tree{n}")]);
        test_in(&hosts[n % 2], &format!("tree{n}"))
    };
    let askers: Vec<_> = (0..15).map(start).collect();
    let first = world.await_pending(15).remove(0);
    world.write("elsewhere/file", "");
    let stranger = test_in(&hosts[0], "elsewhere");
    world.await_pending(16);
    world.answer(&first, &["yes", "--save", "--pattern=cargo test *"]).exits(0);
    for mut asker in askers {
        asker.finish().exits(0);
    }
    is_asked(&world, stranger);
    assert_eq!(
        git(&["-C", "tree0", "status", "--porcelain"]) + &git(&["-C", "project", "status", "--porcelain"]),
        ""
    );

    let later = world.host(&["--ui=inbox"]);
    test_in(&later, "project").finish().exits(0);
    let saved = world.cli(&["rules", "list", "--json"]).run().json();
    assert_eq!(
        (&saved[0]["version"], &saved[0]["rule"]["covers"]),
        (&json!(1), &json!({ "command": "cargo test *" }))
    );
    let forget = || world.cli(&["rules", "forget", saved[0]["name"].as_str().unwrap()]).run();
    forget().exits(0);
    forget().exits(1).says("no saved rule");
    is_asked(&world, test_in(&later, "project"));
}

#[test]
fn a_saved_rule_that_cannot_be_read_allows_nothing_and_is_kept() {
    let world = World::new();
    let rule = json!({ "version": 2, "name": "new", "project": world.path(""), "rule": { "tool": "bash", "covers": { "command": "ls" } } });
    world.write(".pi-bridge/rules/new.json", format!("{rule}\n"));
    world.cli(&["rules", "list"]).run().exits(0).says("its version is 2");
    is_asked(&world, ask(&governed(&world), "a", "ls"));
    assert_eq!(world.json_lines(".pi-bridge/rules/new.json"), [rule]);
}

#[test]
fn check_says_the_same_however_the_file_was_saved() {
    let world = World::new();
    for text in [POLICY.to_owned(), format!("\u{feff}{}", POLICY.replace('\n', " \r\n\r\n"))] {
        world.write("rules.toml", text);
        for (args, line) in [
            (&["--command=make -k"][..], "allow by \"allow 1\""),
            (&["--command=git push"], "deny by \"no-push\": Open a pull request."),
            (&["--command=make", "--agent=deployer-1"], "ask by \"ask 1\""),
            (&["--command=make | id -u | tool"], "ask as no allow covers `id -u`"),
            (&["--path=a"], "ask as no allow covers writing a"),
            (&["--url=https://a.test"], "ask as no allow covers fetching https://a.test/"),
        ] {
            let checked = world.cli(&["rules", "check", "rules.toml"]).args(args).run();
            assert_eq!(checked.exits(0).stdout.lines().next(), Some(line));
        }
    }
}

#[cfg(unix)]
#[test]
fn the_terminal_starts_on_deny_shows_the_change_and_offers_the_rule() {
    let edit = "--tool edit --path src/a.rs --diff-file diff";
    for (request, shown, keys, code, reason, saved) in [
        (edit, "+new", "\r", 1, "", 0),
        (edit, "src/a.rs", "y", 0, "", 0),
        (edit, "Deny with a reason", "\x1b[BUse b.rs\r", 1, "Use b.rs", 0),
        ("--tool bash --command 'make  all'", "make  all", "a\r", 0, "", 0),
        ("--tool bash --command 'make all'", "`make all *`, saved for this project", "7", 0, "", 1),
    ] {
        let world = World::new();
        world.write("diff", "@@\n-old\n+new\n");
        let script = format!("pi-bridge ask approval {request} > out");
        let mut pty =
            crate::support::pty::Pty::new(&world.cli(&["host", "--", "sh", "-c", &script]), 100, 24);
        pty.shows(&[world.path("").file_name().unwrap().to_str().unwrap()]);
        pty.answer(shown, keys);
        assert_eq!((pty.finish(), world.lines("out").join("")), (code, reason.to_owned()), "{keys:?}");
        assert_eq!(world.cli(&["rules", "list", "--json"]).run().json().as_array().unwrap().len(), saved);
    }
}
