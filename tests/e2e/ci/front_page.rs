//! The code that the README and the Node page show, as a user would build it.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::json;

use crate::support::process::Launch;
use crate::support::{World, repo};

fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(repo(page)).unwrap();
    text.split(&format!("```{language}\n"))
        .skip(1)
        .map(|rest| rest.split_once("```").unwrap().0.into())
        .collect()
}

#[test]
#[ignore = "compiles a crate"]
fn the_readmes_launcher_answers_its_child() {
    let world = World::new();
    symlink(repo(""), world.path("pi-bridge")).unwrap();
    let package = "[package]\nname = 'mine'\nedition = '2024'\n[profile.dev]\ndebug = false\n";
    world.write("mine/Cargo.toml", format!("{package}{}", blocks("README.md", "toml")[0]));
    world.write("mine/Cargo.lock", fs::read(repo("Cargo.lock")).unwrap());
    for code in blocks("README.md", "rust") {
        world.write(&format!("mine/{}", code[3..].split_once(':').unwrap().0), &code);
    }
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--offline", "--target-dir"]).arg(repo("target/readme"));
    assert!(cargo.current_dir(world.path("mine")).status().unwrap().success());
    let [launcher, child] = ["launcher", "child"].map(|name| repo("target/readme/debug").join(name));
    world.program(launcher).arg(&child).run().exits(0).prints("worker asks: \"Rebuild the cache?\"\n");
    world.program(child).run().exits(0).prints("");
}

#[test]
#[ignore = "needs scripts/package and Node 20"]
fn the_installed_client_has_types_and_asks_on_node_20() {
    let world = World::new();
    world.write("package.json", "{}");
    let tarball = repo(concat!("dist/pi-bridge-", env!("CARGO_PKG_VERSION"), ".tgz"));
    world.program("npm").args(["install", "--offline", "--omit=optional"]).arg(tarball).run().exits(0);
    assert_eq!(
        fs::read_dir(world.path("node_modules"))
            .unwrap()
            .flatten()
            .filter(|it| it.path().join("package.json").exists())
            .count(),
        1
    );
    world.write("client.mts", fs::read(repo("tests/fixtures/client.mts")).unwrap());
    world
        .program("tsc")
        .args(["--strict", "--module", "nodenext", "--target", "es2022", "client.mts"])
        .run()
        .exits(0);
    let node = |script| {
        let mut node = world.program(repo(".tools/node20/bin/node"));
        node.arg(script);
        node
    };
    let unbridged =
        "null\n".repeat(6) + "{\"approved\":false,\"outcome\":\"no_bridge\"}\n" + &"null\n".repeat(3);
    node("client.mjs").run().exits(0).prints(&unbridged);

    let host = world.host(&["--ui=inbox"]);
    let mut client = node("client.mjs").envs(host.vars()).env("PI_SUBAGENT_CHILD_AGENT", "lead").start();
    let first = &world.await_pending(1)[0];
    assert_eq!(json!([first["agentPath"], first["lastMessage"]]), json!([["lead"], "All **pass**."]));
    for answer in
        [&["yes"][..], &["live"], &["--dismiss"], &["b"], &["L"], &["no", "--reason=Not now."], &["--raw=7"]]
    {
        world.answer(&world.await_pending(1)[0], answer).exits(0);
    }
    let printed = [
        r#""[\"lead\",\"worker\"]""#,
        "true",
        r#""live""#,
        r#""undefined""#,
        r#""b""#,
        r#"{"Size?":"L"}"#,
        r#"{"approved":false,"outcome":"answered","reason":"Not now."}"#,
        r#"{"payload":7}"#,
        r#""timed_out""#,
    ];
    let done = client.finish();
    assert_eq!(done.exits(0).stdout.lines().take(9).collect::<Vec<_>>(), printed);
    assert!(done.stdout.ends_with("\"AbortError\"\n"), "{done:?}");
    host.process.await_stderr("Done.");

    world.write("deploy.mjs", &blocks("docs/node.md", "js")[0]);
    world.write("deploy.sh", "#!/bin/sh\necho $PI_SUBAGENT_CHILD_AGENT");
    world.program("chmod").args(["+x", "deploy.sh"]).run().exits(0);
    let mut deploy = node("deploy.mjs").envs(host.vars()).start();
    world.answer(&world.await_pending(1)[0], &["yes"]).exits(0);
    deploy.finish().exits(0).prints("deployer\n");
}
