//! The history of decisions, `log`, and `rules suggest`.

use std::fs;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::policy::{USERS, hook, hook_input};
use crate::support::process::Launch;
use crate::support::{World, until};

const DATABASE: &str = ".pi-bridge/history.db";

fn governed() -> World {
    let world = World::new();
    world.write(
        USERS,
        "allow = [{ command = 'make *' }]\ndeny = [{ name = 'no-push', command = 'git push *' }]",
    );
    world
}

fn log(world: &World, filters: &[&str]) -> Vec<Value> {
    serde_json::from_value(world.cli(&["log", "--json"]).args(filters).run().exits(0).json()).unwrap()
}

fn commands(world: &World, filters: &[&str]) -> Vec<Value> {
    log(world, filters).iter().map(|entry| entry["command"].clone()).collect()
}

#[test]
fn roots_and_hooks_record_who_decided_what_and_the_log_filters_it() {
    let world = governed();
    world.write("shop/.git/HEAD", "");
    world.write("shop/src/a", "");
    hook(&world, "git push");
    let mut host = world.host(&["--ui=inbox"]);
    let ask = |args: &[&str]| {
        host.cli(&["ask", "--agent=tester"]).args(args).current_dir(world.path("shop/src")).start()
    };
    let mut asker = ask(&["approval", "--tool=bash", "--command=rm a"]);
    world.answer(&world.await_pending(1)[0], &["yes"]).exits(0);
    asker.finish();
    let _left = ask(&["confirm", "Deploy?"]);
    until("three entries", || (log(&world, &[]).len() == 3).then_some(()));
    host.process.kill();

    let printed = world.cli(&["log", "--since=1h"]).run().stdout;
    let lines: Vec<_> = printed.lines().map(|line| line.splitn(3, "  ").nth(2).unwrap()).collect();
    assert_eq!(
        lines,
        [
            "claude  git push  → denied, by \"no-push\"",
            "tester  rm a  → allowed, by you (answer)",
            "tester  Deploy?  → failed"
        ]
    );
    assert_eq!(commands(&world, &["--project=shop/src"]), [json!("rm a"), Value::Null]);
    assert_eq!(commands(&world, &["--agent=claude", "--since=yesterday"]), ["git push"]);
    assert_eq!(
        (
            commands(&world, &["--since=2020-01-31"]).len(),
            commands(&world, &["--since=2200-01-31 09:30"]).len()
        ),
        (3, 0)
    );
    world.cli(&["log", "--since=soon"]).run().exits(4).says("write it like");
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&fs::metadata(world.path(DATABASE)).unwrap()) & 0o777,
        0o600
    );
}

#[test]
fn it_keeps_no_secret_typed_answer_or_file_contents() {
    let world = World::new();
    let host = world.host(&["--ui=inbox"]);
    world.write("diff", "+zebra");
    for (args, answer) in [
        (&["input", "Name?"][..], &["zebra"][..]),
        (&["editor", "Text?", "--prefill=zebra"], &["zebra"]),
        (&["confirm", "Go?", "--message=zebra"], &["yes"]),
        (&["approval", "--tool=edit", "--path=a", "--diff-file=diff"], &["no", "--reason=zebra"]),
        (&["approval", "--tool=bash", "--command=cat > a <<E\nzebra\nE"], &["yes"]),
        (
            &["approval", "--tool=bash", "--command=PGPASSWORD=zebra psql"],
            &["yes", "--always", "--pattern=PGPASSWORD=zebra psql"],
        ),
    ] {
        let mut asker = host.cli(&["ask"]).args(args).start();
        world.answer(&world.await_pending(1)[0], answer).exits(0);
        asker.finish();
    }
    until("six ends", || {
        (log(&world, &[]).iter().filter(|it| it["outcome"] == "answered").count() == 6).then_some(())
    });
    for file in [DATABASE, ".pi-bridge/history.db-wal"] {
        assert!(
            !String::from_utf8_lossy(&fs::read(world.path(file)).unwrap_or_default()).contains("zebra"),
            "{file}"
        );
    }
}

#[test]
fn it_drops_entries_after_90_days_and_can_be_turned_off() {
    let world = governed();
    hook(&world, "make old");
    let database = Connection::open(world.path(DATABASE)).unwrap();
    database.execute("UPDATE entries SET id = id - (91 * 86400000000 << 12)", []).unwrap();
    hook(&world, "make new");
    assert_eq!(
        database
            .query_row("SELECT group_concat(command) FROM entries", [], |row| row.get::<_, String>(0))
            .unwrap(),
        "make new"
    );

    world.cli(&["hook"]).env("PI_BRIDGE_HISTORY", "off").run_with(hook_input(&world, "make quiet")).exits(0);
    assert_eq!(commands(&world, &[]), ["make new"]);

    let world = World::new();
    world.write(USERS, "history = false\nallow = [{ command = 'make *' }]");
    assert_eq!(hook(&world, "make"), "allow");
    world.host(&["--ui=none"]).cli(&["ask", "confirm", "Go?"]).run().exits(5);
    assert!(!world.path(DATABASE).exists());
}

#[test]
fn fifty_writers_lose_nothing_though_others_are_killed_among_them() {
    let world = governed();
    std::thread::scope(|scope| {
        for writer in 0..50 {
            let world = &world;
            scope.spawn(move || {
                let mut doomed = world.cli(&["hook"]).start();
                std::io::Write::write_all(
                    &mut doomed.child.stdin.take().unwrap(),
                    hook_input(world, "make doomed").as_bytes(),
                )
                .unwrap();
                // From its start to well past its write, in uneven steps.
                std::thread::sleep(std::time::Duration::from_micros(writer * writer * 197));
                doomed.kill();
                assert_eq!(hook(world, &format!("make {writer}")), "allow");
            });
        }
    });
    assert_eq!(commands(&world, &[]).iter().filter(|command| *command != "make doomed").count(), 50);
    let check =
        Connection::open(world.path(DATABASE))
            .unwrap()
            .query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0));
    assert_eq!(check.unwrap(), "ok");
}

#[test]
fn a_database_that_is_locked_holds_up_no_decision_and_loses_no_entry() {
    let world = governed();
    hook(&world, "make first");
    let holder = Connection::open(world.path(DATABASE)).unwrap();
    holder.execute_batch("BEGIN EXCLUSIVE").unwrap();
    assert_eq!(hook(&world, "make second"), "allow");
    drop(holder);
    assert_eq!(commands(&world, &[]), ["make first", "make second"]);
}

#[test]
fn a_damaged_database_changes_no_decision_is_reported_once_and_is_left_alone() {
    let world = governed();
    let junk = "junk".repeat(5000);
    world.write(DATABASE, &junk);
    assert_eq!(json!([hook(&world, "make"), hook(&world, "git push")]), json!(["allow", "deny"]));
    let mut host = world.host(&["--ui=none"]);
    for _ in 0..3 {
        host.cli(&["ask", "approval", "--tool=bash", "--command=make"]).run().exits(0);
        host.process.await_stderr("going unrecorded");
    }
    host.process.kill();
    assert_eq!(host.process.finish().stderr.matches("going unrecorded").count(), 1);
    world.cli(&["log"]).run().exits(1).says("move it away");
    assert_eq!(fs::read_to_string(world.path(DATABASE)).unwrap(), junk);
}

/// Mounts are private to the namespace, which needs root or user namespaces.
#[cfg(target_os = "linux")]
mod ci {
    use super::*;

    #[test]
    #[ignore = "needs unshare"]
    fn namespace_with_a_full_disk_and_then_a_read_only_home_changes_no_decision_and_keeps_the_entries() {
        let world = governed();
        world.write("make", hook_input(&world, "make"));
        world.write("push", hook_input(&world, "git push"));
        let script = r#"
            mkdir small; mount -t tmpfs -o size=1m none small; cp -r .pi-bridge small; export HOME=$PWD/small
            both() { "$0" hook <make; "$0" hook <push; "$0" host --ui=none -- "$0" ask approval --tool=bash --command=make && echo allow; }
            both
            cat /dev/zero >small/filler; both; rm small/filler
            mount -o remount,ro small; both; mount -o remount,rw small
            "$0" log >kept"#;
        let done = world
            .program("unshare")
            .args(["--map-root-user", "--mount", "sh", "-c", script, crate::support::BINARY])
            .run();
        let decisions: Vec<_> = done.exits(0).stdout.lines().map(|line| line.contains("allow")).collect();
        assert_eq!(decisions, [true, false, true].repeat(3), "{}", done.stderr);
        assert!(
            done.stderr.contains("going unrecorded") && world.lines("kept").len() >= 3,
            "{}",
            done.stderr
        );
    }
}

#[test]
fn suggest_reads_the_history_and_each_agents_transcripts_and_offers_no_more_than_always() {
    let world = governed();
    world.write("app/.git/HEAD", "");
    let (app, lines) = (world.path("app"), |records: Vec<Value>| {
        records.iter().map(|it| format!("{it}\r\n")).collect::<Vec<_>>().concat()
    });
    let said = |block: Value| json!({ "cwd": app, "message": { "role": "assistant", "content": [block] } });
    let pi = ["cargo test a", "cargo test b | tail", "cargo test c", "make", "rm -rf a", "rm -rf a"];
    let pi = pi.map(|command| {
        said(json!({ "type": "toolCall", "name": "bash", "arguments": { "command": command } }))
    });
    world.write(".pi/agent/sessions/app/a.jsonl", lines(pi.into()));
    let claude = ["git branch a", "git branch b", "ls"]
        .map(|command| said(json!({ "type": "tool_use", "name": "Bash", "input": { "command": command } })));
    world.write(".claude/projects/app/a.jsonl", lines(claude.into()) + "{\"name\": torn");
    let call = |name, text| json!({ "type": "response_item", "payload": { "name": name, "input": text } });
    let codex = vec![
        json!({ "type": "session_meta", "payload": { "cwd": app } }),
        call("exec", "text(await tools.exec_command({cmd: \"npm test\"}))"),
        call("exec_command", r#"{"cmd":"npm test -- a"}"#),
    ];
    world.write(".codex/sessions/2026/01/02/a.jsonl", lines(codex));
    for command in ["go vet a", "go vet b"] {
        hook(&world, command);
    }

    let before = fs::read_to_string(world.path(USERS)).unwrap();
    let suggested = world.cli(&["rules", "suggest"]).run().exits(0).stdout.clone();
    assert!(
        suggested.starts_with("# Your rules leave 12 past calls open, and these would allow 10 of them."),
        "{suggested}"
    );
    assert_eq!(fs::read_to_string(world.path(USERS)).unwrap(), before);
    world.write("pasted", suggested);
    for (command, decision) in [
        ("cargo test | tail; npm test; go vet; git branch c", "allow"),
        ("git branch -D main", "ask"),
        ("rm -rf a", "ask"),
    ] {
        let checked =
            world.cli(&["rules", "check", "../pasted", "--command", command]).current_dir(&app).run();
        assert!(checked.stdout.starts_with(decision), "{command}: {}{}", checked.stdout, checked.stderr);
    }
}
