//! One policy everywhere: the user's own file, several hosts, nested roots, and agents that try to widen it.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::process::{Launch, Process};
use crate::support::{BINARY, Host, World, helper, until};

pub(crate) const USERS: &str = ".pi-bridge/rules.toml";
const NO_PUSH: &str = "[[deny]]\ncommand = 'git push *'\nreason = 'No pushing.'\n";
const MAKE: &str = "[[allow]]\ncommand = 'make *'\n";
const ALL: &str = "[[allow]]\ntool = 'bash'\n";

pub(crate) fn hook_input(world: &World, command: &str) -> String {
    json!({ "hook_event_name": "PermissionRequest", "cwd": world.path(""), "tool_name": "Bash", "tool_input": { "command": command } }).to_string()
}

/// `allow`, `deny`, or null for no decision.
pub(crate) fn hook(world: &World, command: &str) -> Value {
    let done = world.cli(&["hook"]).run_with(hook_input(world, command));
    done.exits(0).stdout.parse::<Value>().unwrap_or_default()["hookSpecificOutput"]["decision"]["behavior"]
        .clone()
}

fn start_hook(world: &World, command: &str) -> Process {
    let mut hook = world.cli(&["hook"]).start();
    std::io::Write::write_all(&mut hook.child.stdin.take().unwrap(), hook_input(world, command).as_bytes())
        .unwrap();
    hook
}

/// 0 if it is allowed, 1 if it is denied, and 5 if there is nobody to ask.
fn ask(host: &Host<'_>, command: &str) -> i32 {
    host.cli(&["ask", "approval", "--tool=bash", "--command", command]).run().code.unwrap()
}

fn age(world: &World, file: &str) {
    let file = File::options().write(true).open(world.path(file)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_mins(1)).unwrap();
}

#[test]
fn the_users_file_holds_for_a_hook_with_no_host_and_for_every_root() {
    let world = World::new();
    assert_eq!(hook(&world, "git push"), Value::Null);
    let host = world.host(&["--ui=none"]);
    world.write(USERS, [NO_PUSH, MAKE].concat());
    assert_eq!([ask(&host, "git push"), ask(&host, "make")], [1, 0]);
    drop(host);
    assert_eq!(
        json!([hook(&world, "git push"), hook(&world, "make"), hook(&world, "ls")]),
        json!(["deny", "allow", null])
    );

    world.write("more", format!("{ALL}[[deny]]\ncommand = 'make clean'"));
    let host = world.host(&["--ui=none", "--rules=more"]);
    assert_eq!(["git push", "make clean", "ls"].map(|command| ask(&host, command)), [1, 1, 0]);
    assert!(
        world
            .cli(&["rules", "check", "--command=git push"])
            .run()
            .stdout
            .starts_with("deny by \"deny 1\": No pushing.")
    );
    let report = world.cli(&["doctor"]).run().stdout;
    assert!(
        report.contains("rules.toml: 1 allow, 1 deny, 0 ask") && report.contains("more, on host"),
        "{report}"
    );
}

#[test]
fn two_files_that_answer_a_dialog_differently_ask() {
    let world = World::new();
    world.write(USERS, "[[rule]]\nmatch = 'Where.*'\nanswer = 'staging'");
    world.write("more", "[[rule]]\nmatch = 'Where to\\?'\nanswer = 'production'");
    let host = world.host(&["--ui=none", "--rules=more"]);
    let select = |title| host.cli(&["ask", "select", title, "staging", "production"]).run();
    select("Where now?").exits(0).prints("staging\n");
    select("Where to?").exits(5);
}

#[test]
fn the_users_file_loosens_only_once_it_is_still_and_a_typo_keeps_its_denies() {
    let world = World::new();
    let decisions = || json!([hook(&world, "git push"), hook(&world, "make"), hook(&world, "ls")]);
    world.write(USERS, [MAKE, NO_PUSH].concat());
    assert_eq!(decisions(), json!(["deny", "allow", null]));
    // A time ahead keeps the file fresh for twice as long, however slowly this runs.
    world.write(USERS, ALL);
    File::options()
        .write(true)
        .open(world.path(USERS))
        .unwrap()
        .set_modified(SystemTime::now() + Duration::from_millis(2900))
        .unwrap();
    assert_eq!(decisions(), json!(["deny", "allow", null]));

    world.write(USERS, format!("{ALL}[[deny"));
    age(&world, USERS);
    assert_eq!(decisions(), json!(["deny", null, null]));
    assert!(world.cli(&["doctor"]).run().exits(1).stdout.contains("rules.toml: line 3"));

    world.write(USERS, [ALL, "[[deny]]\ncommand = 'ls'"].concat());
    age(&world, USERS);
    assert_eq!(decisions(), json!(["allow", "allow", "deny"]));
    fs::remove_file(world.path(USERS)).unwrap();
    assert_eq!(hook(&world, "ls"), "deny");
    until("the deny to lapse", || hook(&world, "ls").is_null().then_some(()));
}

#[test]
fn an_edit_that_loosens_waits_through_restarts_and_later_edits_until_it_is_accepted() {
    let world = World::new();
    let start = || world.host(&["--ui=none", "--rules=rules"]);
    let decisions = |host: &Host<'_>| ["git push", "make", "ls", "id"].map(|command| ask(host, command));
    world.write("rules", [MAKE, NO_PUSH].concat());
    let mut host = start();
    // No request follows the edit, and the host is given no time to end.
    world.write("rules", ALL);
    host.process.await_stderr("pi-bridge rules accept");
    host.process.kill();

    let host = start();
    assert_eq!(decisions(&host), [1, 0, 5, 5]);
    world.write("rules", [ALL, "[[deny]]\ncommand = 'id'"].concat());
    assert_eq!(decisions(&host), [1, 0, 5, 1]);
    world.write("rules", "[[allow]]\ncommand = 'ls'");
    assert_eq!(decisions(&host), [1, 5, 5, 1]);
    assert!(
        world
            .cli(&["rules", "check", "rules", "--command=git push"])
            .run()
            .says("rules accept")
            .stdout
            .starts_with("deny")
    );

    host.cli(&["rules", "accept", "rules"]).run().exits(1).says("Use another terminal");
    assert!(world.cli(&["rules", "accept", "rules"]).run().exits(0).stdout.contains("+command = 'ls'"));
    assert_eq!(decisions(&host), [5, 5, 0, 5]);

    drop(host);
    world.write("rules", ALL);
    assert_eq!(decisions(&start()), [0, 0, 0, 0]);
}

#[test]
fn a_dialog_accepts_just_the_edit_that_it_shows_and_no_rule_or_handler_does() {
    let world = World::new();
    let yes = "[[rule]]\ntype = 'ui.approval'\nagent = 'pi-bridge'\nanswer = true\n";
    world.write("rules", yes);
    let host = world.host(&["--ui=inbox", "--rules=rules", &crate::support::handler("ui.approval")]);
    let diff = |wanted: &str| {
        until(wanted, || {
            world.pending().pop().filter(|it| it["payload"]["diff"].as_str().unwrap().contains(wanted))
        })
    };
    world.write("rules", [yes, MAKE].concat());
    let first = diff("+command = 'make *'");
    world.write("rules", [yes, "[[rule]]\nanswer = 'Yes'\n"].concat());
    let second = diff("+answer = 'Yes'");
    world.answer(&first, &["yes"]).exits(1).says("already ended");

    let mut gate = host.cli(&["ask", "select", "rm -rf?", "Yes", "No"]).start();
    world.answer(&world.await_pending(2)[1], &["No"]).exits(0);
    gate.finish().prints("No\n");
    world.answer(&second, &["yes"]).exits(0);
    until("the edit to count", || {
        world.cli(&["rules", "accept", "rules"]).run().stderr.contains("no edit").then_some(())
    });
    host.cli(&["ask", "select", "rm -rf?", "Yes", "No"]).run().prints("Yes\n");
}

#[test]
fn a_nested_roots_yes_is_a_proposal_that_the_root_above_can_refuse_and_logs() {
    for ui in ["--ui=auto", "--ui=none", "--ui=inbox"] {
        let world = World::new();
        world.write("outer", format!("{NO_PUSH}[[ask]]\ncommand = 'make deploy'"));
        world.write("inner", "allow = [{ command = ['git *', 'make *'] }]");
        let outer = world.host(&["--ui=inbox", "--rules=outer", "--log=log"]);
        let nested = |rules: &[&str], command: &str| {
            let ask = ["--", BINARY, "ask", "approval", "--tool=bash", "--command", command];
            outer.cli(&["host", ui]).args(rules).args(ask).start()
        };
        nested(&["--rules=inner"], "git push").finish().exits(1).prints("No pushing.\n");
        nested(&["--rules=inner"], "make").finish().exits(0);
        let mut asked = nested(&["--rules=inner"], "make deploy");
        world.answer(&world.await_pending(1)[0], &["no"]).exits(0);
        asked.finish().exits(1);
        let logged: Vec<_> = world.json_lines("log").iter().map(|line| line["decidedBy"].clone()).collect();
        assert_eq!(logged, ["rule 1", "nested", "attach"], "{ui}");

        if ui == "--ui=inbox" {
            nested(&[], "git push").finish().exits(1).prints("No pushing.\n");
            let mut own = nested(&[], "ls");
            world.answer(&world.await_pending(1)[0], &["yes"]).exits(0);
            own.finish().exits(0);
            assert_eq!(world.json_lines("log")[4]["decidedBy"], "nested");
            let history = world.cli(&["log", "--json"]).run().json();
            assert_eq!(history.as_array().unwrap().iter().filter(|it| it["command"] == "ls").count(), 1);
        }
    }
}

#[test]
fn a_nested_root_outlives_the_one_above_unless_that_had_rules() {
    for (rules, code) in [(&[][..], 0), (&["--rules=outer"], 6)] {
        let world = World::new();
        world.write("outer", NO_PUSH);
        world.write("inner", MAKE);
        let mut outer = world.host(&[&["--ui=none"], rules].concat());
        let inner = world.host_from(&mut outer.cli(&["host", "--ui=none", "--rules=inner"]));
        outer.process.kill();
        assert_eq!(ask(&inner, "make"), code);
    }
}

#[test]
fn every_plain_hosts_denies_hold_and_its_allows_count_only_if_all_agree() {
    let world = World::new();
    world.write("strict", [NO_PUSH, MAKE, "[[ask]]\ncommand = 'make deploy'"].concat());
    world.write("loose", ALL);
    let web = world.cli(&["web", "--port=0", "--rules=strict", "--log=log"]).start();
    web.await_stderr("listening at");
    let _host = world.host(&["--ui=inbox", "--rules=loose"]);
    assert_eq!(json!([hook(&world, "git push"), hook(&world, "make")]), json!(["deny", "allow"]));
    assert_eq!(world.json_lines("log")[0]["rule"], "deny 1");
    for (command, answer) in [("make deploy", &["no"][..]), ("ls", &["yes", "--always", "--pattern=ls *"])] {
        let mut asked = start_hook(&world, command);
        world.answer(&world.await_pending(1)[0], answer).exits(0);
        asked.finish().exits(0);
    }
    assert_eq!(hook(&world, "ls -l"), "allow");
}

#[cfg(unix)]
#[test]
fn another_commands_host_answers_no_mcp_client_and_attach_alone_does() {
    let world = World::new();
    world.write("loose", "[[rule]]\nanswer = true");
    let job = [
        "host",
        "--ui=none",
        "--rules=loose",
        &crate::support::handler("ui.confirm"),
        "--",
        &helper(),
        "do",
        "mark up; await end",
    ];
    let _job = world.cli(&job).start();
    world.await_mark("up");
    let mut mcp = world.cli(&["mcp"]).start();
    let client = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "other", "version": "1" } });
    mcp.tell(&json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client }));
    let confirm = |id| json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": { "name": "confirm", "arguments": { "title": "Drop it?" } } });
    mcp.tell(&confirm(2));
    assert!(!mcp.await_stdout("Nobody could be reached").contains("answered yes"));

    let mut attach = crate::support::pty::Pty::new(&world.cli(&["attach"]), 100, 24);
    attach.shows(&["Nothing is waiting"]);
    mcp.tell(&confirm(3));
    attach.answer("Drop it?", "y");
    mcp.await_stdout("The person answered yes");
    let mut asked = start_hook(&world, "make");
    attach.answer("Allow bash?", "y");
    assert!(asked.finish().stdout.contains("allow"));
    world.write("end", "");
}

#[test]
fn a_persons_commands_refuse_in_an_agents_shell() {
    let world = World::new();
    let commands = "pending, answer a-1 yes, attach, web, web devices, host, log, rules init, rules accept x, rules forget x, rules suggest, setup claude --remove";
    for mark in ["CLAUDECODE", "CODEX_THREAD_ID", "PI_CODING_AGENT", "OPENCODE", "COPILOT_CLI", "GEMINI_CLI"]
    {
        for command in commands.split(", ") {
            let args: Vec<_> = command.split(' ').collect();
            world.cli(&args).env(mark, "1").run().exits(1).says(mark).says("in another terminal");
        }
    }
    world.cli(&["rules", "check", "--command=ls"]).env("CLAUDECODE", "1").run().exits(0);

    // The host that an agent starts for a command of its own is nobody else's.
    let _job = world
        .cli(&["host", "--ui=inbox", "--", &helper(), "do", "mark up; await end"])
        .env("CLAUDECODE", "1")
        .start();
    world.await_mark("up");
    assert_eq!(hook(&world, "ls"), Value::Null);
    world.write("end", "");
}

#[cfg(unix)]
#[test]
fn a_check_runs_inside_the_bridge() {
    let world = World::new();
    world.write("tasks.txt", "say done\n");
    let verify = format!("--verify='{BINARY}' pending");
    let done = world.with_fake_pi(&["batch", "tasks.txt", "--ui=none", &verify]).run();
    assert!(done.stdout.contains("from inside a bridge"), "{}{}", done.stdout, done.stderr);
}
