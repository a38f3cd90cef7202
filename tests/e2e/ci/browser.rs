//! The web inbox in real Chromium. The cases are in `tests/browser`, since Playwright is a Node library.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;

use serde_json::json;

use crate::real::model::{bash, call, say};
use crate::real::root::{start, submit};
use crate::real::{install, with_binary, world_with};
use crate::support::process::Launch;
use crate::support::{World, repo, until};

#[track_caller]
pub(super) fn passes_in(world: &World, file: &str, options: &[&str]) {
    let done =
        with_binary(world, "node", &[repo("tests/browser").join(file).to_str().unwrap()]).args(options).run();
    assert_eq!(done.code, Some(0), "{}{}", done.stdout, done.stderr);
}

#[track_caller]
fn passes(file: &str) {
    let edit = json!({ "path": "notes", "edits": [{ "oldText": "old", "newText": "new" }] });
    let question =
        json!({ "question": "Which colour?", "options": [{ "label": "Red" }, { "label": "Blue" }] });
    let world = world_with(vec![
        ("tidy", vec![call("edit", edit), bash("The build is **stale**.", "rm -rf target"), say("{result}")]),
        ("paint", vec![call("question", question), say("{result}")]),
    ]);
    passes_in(&world, file, &[]);
}

#[test]
#[ignore = "needs Chromium"]
fn every_kind_is_answered_through_to_its_asker() {
    passes("kinds.mjs");
}

#[test]
#[ignore = "needs Chromium"]
fn the_inbox_stays_calm_and_says_how_each_request_ended() {
    passes("inbox.mjs");
}

#[test]
#[ignore = "needs Chromium"]
fn no_tap_answers_what_it_was_not_meant_for() {
    passes("taps.mjs");
}

#[test]
#[ignore = "needs Chromium"]
fn nor_does_one_without_scroll_anchoring() {
    passes_in(&World::new(), "taps.mjs", &["--unanchored"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_screen_that_real_pi_draws_takes_every_key_or_none() {
    passes("screens.mjs");
}

#[test]
#[ignore = "needs Chromium"]
fn each_view_is_readable_and_accessible() {
    passes("reading.mjs");
}

#[test]
#[ignore = "needs Chromium"]
fn devices_are_paired_told_and_given_a_diagnosis() {
    passes("devices.mjs");
}

#[test]
#[ignore = "needs Chromium"]
fn a_pi_that_has_finished_gets_a_reply() {
    let world = world_with(vec![
        ("begin", vec![say("Should I also update the changelog?")]),
        ("hang", vec![bash("", "sleep 600"), say("Not reached")]),
    ]);
    install(&world, &[]);
    let mut pi = start(&world, &[]);
    submit(&mut pi, "begin");
    world.await_agent(&json!({ "state": "idle", "lastMessage": "changelog?" }));
    passes_in(&world, "reply.mjs", &[]);
    pi.shows(&["hang on"]);
    world.await_agent(&json!({ "state": "idle", "ending": "stopped" }));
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
