//! `setup` and `doctor` for the agents that have hooks.

use std::fs;

use serde_json::json;

use crate::support::World;
use crate::support::process::Launch;

#[test]
fn setup_adds_the_hook_once_and_removes_it_without_a_trace() {
    let theirs = r#"{ "matcher": "Bash", "hooks": [{ "type": "command", "command": "theirs" }] }"#;
    let toml = "[[hooks.PermissionRequest]]\n[[hooks.PermissionRequest.hooks]]\ntype = 'command'\ncommand = 'theirs'\n";
    for (agent, file, text) in [
        ("claude", ".claude/settings.json", "{\r\n  \"model\": \"m\"\r\n}\r\n".to_owned()),
        (
            "claude",
            ".claude/settings.json",
            format!("{{\n  \"hooks\": {{\n    \"PermissionRequest\": [\n      {theirs}\n    ]\n  }}\n}}\n"),
        ),
        ("codex", ".codex/config.toml", "# Mine.\r\nmodel = 'm' # why\r\n".to_owned()),
        ("codex", ".codex/config.toml", format!("# Mine.\n{toml}\n[tui]\nx = 1\n")),
        (
            "codex",
            ".codex/config.toml",
            "hooks.PermissionRequest = [{ hooks = [{ command = 'theirs' }] }]\n".to_owned(),
        ),
    ] {
        let world = World::new();
        world.write(file, &text);
        let (read, setup) = (
            || fs::read_to_string(world.path(file)).unwrap(),
            |flags: &[&str]| world.cli(&["setup", agent]).args(flags).run(),
        );
        assert!(setup(&["--dry-run"]).exits(0).stdout.contains(&format!(" hook {agent}")) && read() == text);
        setup(&[]).exits(0).says(if agent == "codex" { "/hooks" } else { "added to" });
        setup(&[]).exits(0).says("needs no change");
        assert!(read().rfind("theirs") < read().rfind("86400"), "{}", read());
        setup(&["--remove"]).exits(0);
        assert_eq!(read(), text);

        world.write(file, "key = SECRET {");
        assert!(!setup(&[]).exits(1).says("left alone").stderr.contains("SECRET"));
        assert_eq!(read(), "key = SECRET {");
    }
}

#[test]
fn settings_that_claude_code_would_ignore_are_a_problem() {
    let (world, file) = (World::new(), ".claude/settings.json");
    world.cli(&["setup", "claude"]).run().exits(0);
    let good = fs::read_to_string(world.path(file)).unwrap();
    for (first, cause) in [
        ("// Mine.\n", "a comment"),
        ("\"a\": [1,],", "trailing comma"),
        ("\"disableAllHooks\": true,", "disableAllHooks"),
    ] {
        world.write(file, good.replacen('{', &format!("{{{first}"), 1));
        world.cli(&["setup", "claude"]).run().exits(1).says(cause);
        assert!(world.cli(&["doctor"]).run().exits(1).stdout.contains(cause));
        world.cli(&["setup", "claude", "--remove"]).run().exits(0).says("removed from");
    }
}

#[test]
fn an_earlier_setup_is_noticed_and_completed_with_its_options() {
    let world = World::new();
    let command = shlex::try_join([crate::support::BINARY, "hook", "claude", "--host", "mine"]).unwrap();
    let hook = json!({ "type": "command", "command": command, "timeout": 7 });
    world.write(
        ".claude/settings.json",
        json!({ "hooks": { "PermissionRequest": [{ "hooks": [hook] }] } }).to_string(),
    );
    assert!(world.cli(&["doctor"]).run().exits(1).stdout.contains("a denied call may run"));
    world.cli(&["setup", "claude"]).run().exits(0);
    let settings = fs::read_to_string(world.path(".claude/settings.json")).unwrap();
    assert_eq!(
        [settings.matches("hook claude --host mine").count(), settings.matches("86400").count()],
        [10, 1]
    );
    let report = world.cli(&["doctor"]).run().stdout;
    assert!(report.contains("has the hook") && report.contains("nobody is there to answer"), "{report}");
}

#[test]
fn codex_gets_its_hooks_in_the_file_where_the_user_has_theirs() {
    let world = World::new();
    let read = |name| fs::read_to_string(world.path(".codex").join(name)).unwrap();
    world.write(".codex/config.toml", "model = 'm'\n");
    world.cli(&["setup", "codex"]).run().exits(0);
    world.write(".codex/hooks.json", r#"{ "hooks": { "Stop": [] } }"#);
    world.cli(&["setup", "codex"]).run().exits(0).says("removed from");
    assert_eq!(read("config.toml"), "model = 'm'\n");
    assert_eq!(read("hooks.json").matches("hook codex").count(), 9);
}

#[test]
fn opencode_and_copilot_each_get_a_file_that_goes_again() {
    for (agent, file) in
        [("opencode", ".config/opencode/plugins/pi-bridge.ts"), ("copilot", ".copilot/hooks/pi-bridge.json")]
    {
        let world = World::new();
        let setup = |flags: &[&str]| world.cli(&["setup", agent]).args(flags).run();
        setup(&[]).exits(0).says("added to");
        setup(&[]).exits(0).says("needs no change");
        assert!(world.cli(&["doctor"]).run().stdout.contains("has the hook"));
        setup(&["--remove"]).exits(0);
        assert!(!world.path(file).exists());

        world.write(file, "mine");
        setup(&["--remove"]).exits(1).says("didn't write it");
    }
}
