//! The web inbox in real Chromium. The cases are in `tests/browser`, since Playwright is a Node library.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;

use serde_json::json;

use crate::real::model::{bash, call, say};
use crate::real::{with_binary, world_with};
use crate::support::process::Launch;
use crate::support::{World, repo, until};

fn passes(file: &str) {
    let edit = json!({ "path": "notes", "edits": [{ "oldText": "old", "newText": "new" }] });
    let question =
        json!({ "question": "Which colour?", "options": [{ "label": "Red" }, { "label": "Blue" }] });
    let world = world_with(vec![
        ("tidy", vec![call("edit", edit), bash("The build is **stale**.", "rm -rf target"), say("{result}")]),
        ("paint", vec![call("question", question), say("{result}")]),
    ]);
    let done = with_binary(&world, "node", &[repo("tests/browser").join(file).to_str().unwrap()]).run();
    assert_eq!(done.code, Some(0), "{}{}", done.stdout, done.stderr);
}

#[test]
#[ignore = "needs Chromium"]
fn every_kind_is_answered_through_to_its_asker() {
    passes("kinds.mjs");
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_keeps_up_with_devices_hosts_and_the_network() {
    passes("inbox.mjs");
}

#[test]
#[ignore = "needs curl"]
fn the_manuals_ntfy_recipe_pushes_a_link_to_the_page() {
    let (world, ntfy) = (World::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let manual = std::fs::read_to_string(repo("docs/web.md")).unwrap();
    let between = |start, end| manual.split_once(start).unwrap().1.split_once(end).unwrap().0;
    let stand_in = format!("url = \"http://{}", ntfy.local_addr().unwrap());
    world.write("ntfy.conf", stand_in + between("url = \"https://ntfy.sh", "```"));
    let _web =
        world.cli(&["web", "--port=0", "--notify-command", between("--notify-command '", "'")]).start();
    let host = world.host(&["--ui=inbox"]);
    let _asked = host.cli(&["ask", "confirm", "Go?"]).start();

    ntfy.set_nonblocking(true).unwrap();
    let push = until("a push", || ntfy.accept().ok()).0;
    push.set_nonblocking(false).unwrap();
    let head: Vec<_> =
        BufReader::new(push).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    assert!(
        head[0].starts_with("POST /") && head.iter().any(|it| it.starts_with("Click: https://")),
        "{head:?}"
    );
}
