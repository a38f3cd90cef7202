//! The terminal's guards, and "later", in a real Pi.

use std::thread::sleep;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::root::{DOWN, ask, installed_root, submit};
use crate::support::until;

const LATER: &str = "\x0c";

/// Longer than a lone key waits to count.
const SETTLED: Duration = Duration::from_millis(500);

#[test]
#[ignore = "needs Node"]
fn no_ordinary_line_answers_whether_it_was_begun_before_the_dialog_or_after() {
    let (world, mut pty) = installed_root(&[]);
    let lines: Vec<_> = include_str!("../../fixtures/typing.txt").lines().collect();
    let random = &mut StdRng::seed_from_u64(1);
    for case in 0..16 {
        let (line, title) = (lines.choose(random).unwrap(), format!("Case {case}?"));
        let is_early = random.random() && line.starts_with(char::is_alphanumeric) && line.is_ascii();
        let (early, rest) = line.split_at(usize::from(is_early));
        pty.press(early);
        let mut asked = ask(&world, &["select", &title, "Yes", "No", "Untouched"]);
        pty.shows(&[&title]);
        // Each word comes in one piece, so that a busy machine can't make its first letter a lone key.
        for word in format!("{rest}\r").split_inclusive(' ') {
            sleep(Duration::from_millis(random.random_range(0..500)));
            pty.press(word);
        }
        sleep(SETTLED);
        world.answer(&world.await_pending(1)[0], &["Untouched"]).exits(0);
        asked.finish().exits(0).prints("Untouched\n");
        pty.drops(&title);
        // Ctrl-U clears the draft.
        pty.press("\x15");
    }
}

#[test]
#[ignore = "needs Node"]
fn every_character_is_drawn_before_a_yes_at_any_size() {
    const SCRIPTS: [&str; 9] = ["ｶﾞ", "日本", "👨‍👩‍👧", "⚠️", "e\u{301}", "لا", "क्षि", " ", "word"];
    let random = &mut StdRng::seed_from_u64(1);
    let mut all_marks = 'Ⰰ'..;
    for mode in ["regular", "fullscreen"] {
        let (world, mut pty) = installed_root(&["--tui-mode", mode]);
        for _ in 0..4 {
            pty.resize(random.random_range(24..90), random.random_range(12..24));
            let marks: Vec<_> = all_marks.by_ref().take(10).collect();
            let piece = |mark| {
                format!("{}{mark}", SCRIPTS.choose(random).unwrap().repeat(random.random_range(1..25)))
            };
            let message: String = marks.iter().map(piece).collect();
            let mut asked =
                ask(&world, &["confirm", "Go?", "--message", &message, "--context", "why\n\nand why"]);
            pty.answer_in_pi("Go?", "");
            until("a yes", || {
                pty.press("y");
                sleep(2 * SETTLED);
                // On a busy machine, two keys may have come as a word.
                if pty.screen().contains("Locked") {
                    pty.press("\t");
                }
                asked.has_exited().then_some(())
            });
            asked.finish().exits(0);
            let drawn = pty.raw();
            assert!(marks.iter().all(|&mark| drawn.contains(mark)), "{message}");
        }
    }
}

#[test]
#[ignore = "needs Node"]
fn later_gives_the_prompt_back_and_loses_neither_a_request_nor_what_was_typed() {
    let (world, mut pty) = installed_root(&[]);
    let mut first = ask(&world, &["input", "Name?"]);
    pty.answer_in_pi("Name?", "half");
    let mut second = ask(&world, &["raw", "probe.key", "\"Second?\""]);
    pty.shows(&["half", "1 more waiting", "ctrl-l later"]);
    pty.press(LATER);
    pty.shows(&["2 waiting for you"]);
    world.await_pending(2);

    // What comes afterwards is shown, and what is answered elsewhere is no longer counted.
    let mut third = ask(&world, &["confirm", "Third?"]);
    pty.shows(&["Third?"]);
    pty.press(LATER);
    pty.shows(&["3 waiting for you"]);
    world.answer(&world.await_pending(3)[2], &["no"]).exits(0);
    third.finish().exits(1);
    pty.shows(&["2 waiting for you"]);

    pty.press("a draft");
    pty.shows(&["a draft"]);
    pty.press("\x1bi");
    pty.answer_in_pi("half", " and half\r");
    first.finish().exits(0).prints("half and half\n");
    pty.shows(&["Second?", "Ctrl-L for later"]);
    pty.press(LATER);
    pty.shows(&["1 waiting for you", "a draft"]);
    pty.press("\x15");
    submit(&mut pty, "/inbox ");
    pty.shows(&["Second?"]);
    sleep(SETTLED);
    pty.answer_in_pi("Second?", DOWN);
    second.finish().exits(0);
    pty.drops("waiting for you");
}

#[test]
#[ignore = "needs Node"]
fn a_handlers_own_dialogs_are_drawn_alike_and_its_editor_changes_only_what_was_changed() {
    let (world, mut pty) = installed_root(&[]);
    let mut asked = ask(&world, &["raw", "probe.edit", r#""co\u00adop\r\nx\u001b""#, "--context", "why"]);
    pty.shows(&["╭ worker", "why"]);
    pty.answer_in_pi("Edit it?", "y");
    pty.answer_in_pi("co<U+00AD>op", "!\x13");
    let reply: String = serde_json::from_str(&asked.finish().exits(0).stdout).unwrap();
    assert_eq!(reply, "co\u{ad}op\r\nx\x1b!");
}
