//! `env`, `doctor`, `extension`, and what all commands share.

use std::collections::HashMap;
use std::fs;

use pi_bridge_core::var;
use serde_json::json;

use crate::support::process::Launch;
use crate::support::{World, handler, helper};

#[test]
fn every_help_has_an_example_and_misuse_exits_4() {
    let world = World::new();
    let subcommands = |help: &str| -> Vec<String> {
        let is_other = |group: &&str| {
            ["Options:", "Arguments:", "Example", "Usage:"].iter().any(|it| group.starts_with(it))
        };
        let is_top = help.contains("Start here:");
        let groups = help
            .split("\n\n")
            .filter(|group| if is_top { !is_other(group) } else { group.starts_with("Commands:") });
        let listed = groups.flat_map(str::lines);
        let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        names.filter(|name| !["", "help"].contains(name)).map(Into::into).collect()
    };
    let mut commands = vec![Vec::new()];
    let mut seen = Vec::new();
    while let Some(command) = commands.pop() {
        let help = world.cli(&[]).args(&command).arg("--help").run().exits(0).stdout.clone();
        assert!(help.contains("Example"), "{command:?}");
        world.cli(&[]).args(&command).arg("--no-such-flag").run().exits(4).prints("");
        commands.extend(subcommands(&help).into_iter().map(|name| [command.clone(), vec![name]].concat()));
        seen.push(command.join(" "));
    }
    assert!(seen.iter().any(|command| command == "rules check"), "the walk missed the nested commands");
}

#[test]
fn completions_know_the_options() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(World::new().cli(&["completions", shell]).run().exits(0).stdout.contains("work-timeout"));
    }
}

#[test]
fn env_finds_the_only_host_and_never_a_run() {
    let world = World::new();
    let env = |args: &[&str]| world.cli(&["env", "--agent", "tester", "--format", "json"]).args(args).run();
    let _run = world.with_fake_pi(&["run", "do: mark started; await never"]).start();
    world.await_mark("started");
    env(&[]).exits(1).says("no host is running");

    let host = world.host(&[&handler("t")]);
    let vars: HashMap<String, String> = serde_json::from_value(env(&[]).exits(0).json()).unwrap();
    let seen = world.cli(&["ask", "raw", "t", "1"]).envs(vars).run().exits(0).json();
    assert_eq!(seen["meta"]["agentPath"], json!(["tester"]));

    let _second = world.host(&[]);
    let listed = env(&[]).exits(1).says("choose one with --host ID").stderr.clone();
    let line =
        listed.lines().find(|line| line.contains(&format!("pid {} ", host.process.child.id()))).unwrap();
    assert_eq!(env(&["--host", &line.trim()[..4]]).exits(0).json()[var::SOCKET], host.endpoint);
}

#[test]
fn env_quotes_for_each_shell() {
    let world = World::new();
    let host = world.host(&[]);
    let name = r"it's ’$(x)` \";
    #[cfg(unix)]
    {
        let script = host.cli(&["env", "--agent", name]).run().stdout + "printenv PI_SUBAGENT_CHILD_AGENT";
        world.program("sh").run_with(script).prints(&format!("{name}\n"));
    }
    for (format, line) in [
        ("fish", r"set -gx PI_SUBAGENT_CHILD_AGENT 'it\'s ’$(x)` \\'"),
        ("powershell", r"$env:PI_SUBAGENT_CHILD_AGENT = 'it''s ’’$(x)` \'"),
    ] {
        assert_eq!(
            host.cli(&["env", "--agent", name, "--format", format]).run().stdout.lines().nth(2),
            Some(line)
        );
    }
}

#[test]
fn doctor_names_each_problem_with_its_fix_and_hides_the_token() {
    let world = World::new();
    let mut host = world.host(&[]);
    let mut doctor = host.cli(&["doctor"]);
    let mut check = |code, texts: &[&str]| {
        let report = doctor.env("PATH", world.path("bin")).run().exits(code).stdout.clone();
        assert!(texts.iter().all(|text| report.contains(text)) && !report.contains(&host.token), "{report}");
    };
    check(
        1,
        &["child, asking as subagent", "takes the token", "Fix: npm install -g", "Fix: pi-bridge setup pi"],
    );

    let extension = world.cli(&["extension"]).run().exits(0).stdout.trim().to_owned();
    assert_eq!(
        fs::canonicalize(&extension).unwrap(),
        fs::canonicalize(world.path(".pi-bridge/extension/pi-bridge.ts")).unwrap()
    );
    world.write(".pi/agent/settings.json", json!({ "packages": [extension] }).to_string());
    fs::create_dir(world.path("bin")).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(helper(), world.path("bin/pi")).unwrap();
    #[cfg(windows)]
    fs::copy(helper(), world.path("bin/pi.exe")).unwrap();
    check(0, &["9.9.9 at", "installed from", &format!("pid {}", host.process.child.id())]);

    host.process.kill();
    check(1, &["PROBLEM: no root is listening", "none is running"]);
}

#[test]
fn the_npm_packages_have_the_crates_version() {
    let manifest: serde_json::Value =
        std::fs::read_to_string(crate::support::repo("package.json")).unwrap().parse().unwrap();
    assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
}
