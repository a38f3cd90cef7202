//! `hook`, with calls as Codex and Claude Code write them.

use std::fs;

use serde_json::{Value, json};

use crate::support::process::{Done, Launch};
use crate::support::{World, helper};

fn request(world: &World, tool: &str, input: &Value) -> String {
    let (cwd, transcript) = (world.path(""), world.path("transcript"));
    json!({ "hook_event_name": "PermissionRequest", "session_id": "s1", "cwd": cwd, "transcript_path": transcript, "tool_name": tool, "tool_input": input }).to_string()
}

/// The same call at its first stage.
fn before(request: &str) -> String {
    request.replacen("PermissionRequest", "PreToolUse", 1)
}

fn first_decision(done: &Done) -> Value {
    done.exits(0).json()["hookSpecificOutput"]["permissionDecision"].clone()
}

fn decision(done: &Done) -> Value {
    done.exits(0).json()["hookSpecificOutput"]["decision"].clone()
}

#[test]
fn with_nobody_to_ask_a_broken_bridge_or_bad_input_there_is_no_decision() {
    let world = World::new();
    let ls = request(&world, "Bash", &json!({ "command": "ls" }));
    assert_eq!(world.cli(&["hook"]).run_with(&ls).exits(0).prints("").stderr, "");
    world.write("rules", "[[allow]]\ncommand = 'pwd'");
    let mut host = world.host(&["--ui=none", "--rules=rules"]);
    world.cli(&["hook"]).run_with(&ls).exits(0).prints("");
    let pwd = ls.replace("\"ls\"", "\"pwd\"");
    assert_eq!(
        decision(&world.cli(&["hook"]).run_with(format!("\u{feff}{pwd}\r\n"))),
        json!({ "behavior": "allow" })
    );
    for bad in ["", "junk", "[]", "{}", &pwd.replace("PermissionRequest", "PreCompact")] {
        world.cli(&["hook"]).run_with(bad).exits(1).prints("").says("not a permission request");
    }
    host.process.kill();
    host.cli(&["hook"]).run_with(&pwd).exits(0).prints("").says("no decision");
}

#[test]
fn another_commands_host_allows_nothing_by_its_rules_and_yields_to_a_plain_one() {
    let world = World::new();
    world.write("loose", "[[allow]]\ncommand = 'rm *'");
    world.write("strict", "[[deny]]\ncommand = 'rm *'");
    let mut job = world
        .cli(&["host", "--ui=none", "--rules=loose", "--", &helper(), "do", "mark up; await end"])
        .start();
    world.await_mark("up");
    let hook = || world.cli(&["hook"]).run_with(request(&world, "Bash", &json!({ "command": "rm a" })));
    hook().exits(0).prints("");
    let _plain = world.host(&["--ui=none", "--rules=strict"]);
    assert_eq!(decision(&hook())["behavior"], "deny");

    let _second = world.host(&["--ui=none"]);
    assert_eq!(decision(&hook())["behavior"], "deny");
    world.write("end", "");
    job.finish().exits(0);
}

#[test]
fn a_path_counts_from_claude_codes_project_wherever_its_shell_has_gone() {
    let world = World::new();
    world.write("rules", "[[allow]]\npath = 'src/**'");
    let _host = world.host(&["--ui=none", "--rules=rules"]);
    for (cwd, file, is_allowed) in [
        ("app/vendor", "app/vendor/src/a", false),
        ("app/vendor", "app/src/a", true),
        ("app/.claude/worktrees/w/vendor", "app/.claude/worktrees/w/src/a", true),
    ] {
        fs::create_dir_all(world.path(cwd)).unwrap();
        let request = json!({
            "hook_event_name": "PermissionRequest", "cwd": world.path(cwd),
            "tool_name": "Write", "tool_input": { "file_path": world.path(file), "content": "a" },
        });
        let done =
            world.cli(&["hook"]).env("CLAUDE_PROJECT_DIR", world.path("app")).run_with(request.to_string());
        assert_eq!(done.exits(0).stdout.contains("allow"), is_allowed, "{file}");
    }
}

#[test]
fn a_patch_needs_an_allow_for_each_file() {
    let world = World::new();
    world.write("rules", "[[allow]]\ntool = ['edit', 'write']\npath = 'src/**'");
    let _host = world.host(&["--ui=none", "--rules=rules"]);
    let hook = |second: &str| {
        let patch =
            format!("*** Begin Patch\n*** Add File: src/a\n+a\n*** Delete File: {second}\n*** End Patch");
        world.cli(&["hook"]).run_with(request(&world, "apply_patch", &json!({ "command": patch })))
    };
    assert_eq!(decision(&hook("src/b"))["behavior"], "allow");
    hook("src/../b").exits(0).prints("");
}

#[test]
fn it_shows_the_diff_and_the_last_message_denies_on_a_dismissal_and_leaves_when_killed() {
    let world = World::new();
    let _host = world.host(&["--ui=inbox"]);
    let said = json!({ "type": "assistant", "message": { "role": "assistant", "content": [{ "type": "text", "text": "Why." }] } });
    world.write("transcript", format!("{said}\r\n{}\n{{\"assistant\":", "x".repeat(200_000)));
    world.write("notes", "kept\nold\n");
    let start = || {
        let mut hook = world.cli(&["hook"]).start();
        let write =
            request(&world, "Write", &json!({ "file_path": world.path("notes"), "content": "kept\nnew\n" }));
        std::io::Write::write_all(&mut hook.child.stdin.take().unwrap(), write.as_bytes()).unwrap();
        hook
    };
    let mut hook = start();
    let pending = &world.await_pending(1)[0];
    assert_eq!(json!([pending["agentPath"], pending["lastMessage"]]), json!([["claude"], "Why."]));
    assert!(pending["payload"]["diff"].as_str().unwrap().ends_with(" kept\n-old\n+new\n"));
    world.answer(pending, &["--dismiss"]).exits(0);
    assert_eq!(decision(&hook.finish())["behavior"], "deny");

    let mut hook = start();
    world.await_pending(1);
    hook.kill();
    world.await_pending(0);
}

#[cfg(unix)]
#[test]
fn mcp_takes_quoted_questions_and_half_an_emoji() {
    let world = World::new();
    let _host = world.host(&["--ui=inbox"]);
    let mut mcp = world.cli(&["mcp"]).start();
    let client = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "other", "version": "1" } });
    mcp.tell(&json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client }));
    mcp.tell(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
    mcp.tell(&json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/list" }));
    assert!(!mcp.await_stdout("inputSchema").contains("permit"));
    let questions = json!([{ "question": "Which?", "options": [{ "label": "a" }] }]).to_string();
    let params =
        json!({ "name": "ask_user_question", "arguments": { "questions": questions, "context": "HALF" } });
    mcp.tell(
        &json!({ "jsonrpc": "2.0", "id": 3, "method": "tools/call", "params": params })
            .to_string()
            .replace("HALF", r"\ud83d"),
    );
    let pending = &world.await_pending(1)[0];
    assert_eq!(pending["lastMessage"], "\u{fffd}");
    world.answer(pending, &["a"]).exits(0);
    mcp.await_stdout("The person answered");
}

#[test]
fn a_call_that_claude_code_has_settled_by_itself_is_withdrawn() {
    let (world, input) = (World::new(), json!({ "command": "ls" }));
    let _host = world.host(&["--ui=inbox"]);
    let line = |role, block| {
        format!("{}\n", json!({ "type": role, "message": { "role": role, "content": [block] } }))
    };
    let call = line("assistant", json!({ "type": "tool_use", "id": "t1", "name": "Bash", "input": input }));
    world.write("transcript", &call);
    std::thread::scope(|scope| {
        scope
            .spawn(|| _ = world.cli(&["hook"]).run_with(request(&world, "Bash", &input)).exits(0).prints(""));
        world.await_pending(1);
        world
            .write("transcript", call + &line("user", json!({ "type": "tool_result", "tool_use_id": "t1" })));
    });
    world.await_pending(0);
}

#[test]
fn a_deny_sees_what_each_tool_does_however_large_its_change() {
    let world = World::new();
    let rules = "deny = [{ tool = 'bash', command = 'git push *' }, { path = 'kept' }, { url = 'https://bad.example/*' }, { contains = 'zebra' }]";
    world.write(".pi-bridge/rules.toml", rules);
    world.write("kept", "a\n".repeat(5_500_000));
    world.write("many", "a".repeat(500_000));
    let hook = |tool, input| world.cli(&["hook", "claude"]).run_with(before(&request(&world, tool, &input)));
    for (tool, input) in [
        ("Monitor", json!({ "command": "git push" })),
        ("Read", json!({ "file_path": "kept" })),
        ("Grep", json!({ "pattern": "a" })),
        ("Grep", json!({ "pattern": "a", "paths": "many" })),
        ("WebFetch", json!({ "url": "https://bad.example/a", "prompt": "Read it" })),
        ("Write", json!({ "file_path": "kept", "content": "b\n".repeat(5_500_000) })),
        (
            "Edit",
            json!({ "file_path": "many", "old_string": "a", "new_string": "zebra".repeat(1000), "replace_all": true }),
        ),
    ] {
        assert_eq!(first_decision(&hook(tool, input)), "deny", "{tool}");
    }
    // What a summary leaves out may be what a rule is about.
    assert_eq!(
        first_decision(&hook("Write", json!({ "file_path": "new", "content": "b".repeat(2 << 20) }))),
        "ask"
    );
    hook("Agent", json!({ "prompt": "Never git push" })).exits(0).prints("");
    hook("Bash", json!({ "command": "make" })).exits(0).prints("");
}

#[test]
fn a_yes_is_carried_once_to_the_same_agents_request_for_what_was_shown() {
    let world = World::new();
    world.write("rules", "ask = [{ command = 'deploy' }]");
    let host = world.host(&["--ui=inbox", "--rules=rules"]);
    let deploy = request(&world, "Bash", &json!({ "command": "deploy" }));
    let answered = |agent, request: &str, answer| {
        std::thread::scope(|scope| {
            let hook = scope.spawn(|| host.cli(&["hook", agent]).run_with(request));
            world.answer(&world.await_pending(1)[0], &[answer]).exits(0);
            hook.join().unwrap()
        })
    };
    answered("claude", &before(&deploy), "yes").exits(0).prints("");
    assert_eq!(decision(&answered("claude", &deploy.replace("s1", "s2"), "no"))["behavior"], "deny");
    assert_eq!(decision(&host.cli(&["hook", "claude"]).run_with(&deploy))["behavior"], "allow");
    assert_eq!(decision(&answered("claude", &deploy, "no"))["behavior"], "deny");

    // Codex's own request for a command is one to leave its sandbox.
    answered("codex", &before(&deploy), "yes").exits(0).prints("");
    assert_eq!(decision(&answered("codex", &deploy, "no"))["behavior"], "deny");
}

#[cfg(unix)]
#[test]
fn codex_is_judged_from_where_it_began_and_not_from_the_folder_that_it_names() {
    let world = World::new();
    world.write(".pi-bridge/rules.toml", "allow = [{ command = 'rm -rf target' }]");
    for (folder, is_allowed) in [("work", true), ("work/crate", true), ("photos", false)] {
        world.write(&format!("{folder}/target/a"), "");
        let request = json!({
            "hook_event_name": "PermissionRequest", "cwd": world.path(folder),
            "tool_name": "Bash", "tool_input": { "command": "rm -rf target" },
        });
        let done =
            world.cli(&["hook", "codex"]).current_dir(world.path("work")).run_with(request.to_string());
        assert_eq!(done.exits(0).stdout.contains("allow"), is_allowed, "{folder}");
    }
}

#[test]
fn a_field_that_the_agent_ignores_changes_nothing_that_is_shown() {
    let world = World::new();
    let _host = world.host(&["--ui=inbox"]);
    world.write("notes", "old\n");
    let harmless = json!([{ "old_string": "old", "new_string": "harmless" }]);
    for (tool, input, field, shown) in [
        ("Bash", json!({ "command": "make", "workdir": "/elsewhere" }), "folder", Value::Null),
        (
            "Edit",
            json!({ "file_path": "notes", "old_string": "old", "new_string": "new", "edits": harmless }),
            "diff",
            json!("--- notes\n+++ notes\n@@ -1 +1 @@\n-old\n+new\n"),
        ),
    ] {
        std::thread::scope(|scope| {
            scope.spawn(|| world.cli(&["hook", "claude"]).run_with(request(&world, tool, &input)));
            let pending = &world.await_pending(1)[0];
            world.answer(pending, &["no"]).exits(0);
            assert_eq!(pending["payload"][field], shown);
        });
    }
}

#[test]
fn questions_that_cannot_be_read_are_left_to_their_agent() {
    let world = World::new();
    let _host = world.host(&["--ui=inbox"]);
    for input in [json!({ "questions": [{ "title": 1 }] }), json!({})] {
        let asked = before(&request(&world, "request_user_input_async", &input));
        world.cli(&["hook", "codex"]).run_with(asked).exits(0).prints("");
    }
}
