//! `pi-bridge review`, by its subcommands.

use super::*;
use crate::support::process::Done;

fn review(world: &World, args: &[&str]) -> Done {
    world.cli(&["review", "out"]).args(args).run()
}

#[test]
fn a_conflict_is_foretold_and_changes_nothing_and_a_review_leaves_nothing_to_clean_up() {
    let world = world_with(&[]);
    let items = ["echo one >notes", "echo two >notes", "echo x >new && echo y >new.out"]
        .map(|it| format!("- [ ] do: sh {it}; say x\r\n"));
    world.write("todo.md", items.concat());
    let night = |out: &str| {
        world.with_fake_pi(&["batch", "todo.md", "--cwd=repo", "--worktree", "-j1", "--out", out]).run()
    };
    let done = night("out");
    let [one, two, three] =
        [0, 1, 2].map(|at| world.json_lines("out")[at]["name"].as_str().unwrap().to_owned());
    assert!(one.starts_with("do-sh-echo-one-notes-say-x-") && done.exits(0).stderr.contains(&one));
    let objects = world.git("repo", "count-objects");
    assert!(review(&world, &[]).stdout.contains(&format!("{two}: conflicts with {one} in notes")));
    assert_eq!(world.git("repo", "count-objects"), objects);
    assert!(review(&world, &["diff", &one]).exits(0).stdout.contains("-start\n+one"));

    review(&world, &["merge", &one]).exits(0);
    review(&world, &["merge", &one]).exits(1).says("merged or dropped already");
    assert!(world.cli(&["report", "out"]).run().stdout.contains("conflicts with main in notes"));
    review(&world, &["merge", &two]).exits(1).says("conflicts in notes");
    world.write("repo/new", "mine");
    review(&world, &["merge", &three]).exits(1).says("nothing was merged");
    assert_eq!(world.git("repo", "status --short"), "?? new");
    std::fs::remove_file(world.path("repo/new")).unwrap();
    let merged = review(&world, &["merge", &three]).exits(0).stdout.clone();
    assert!(world.path(merged.trim_end().rsplit(' ').next().unwrap()).join("new.out").exists(), "{merged}");
    let dropped = review(&world, &["drop", &two]).exits(0).stdout.clone();
    assert_eq!(world.git("repo", "branch"), "* main");
    assert_eq!([world.lines("repo/notes"), world.lines("repo/new")], [["one"], ["x"]]);
    let ticked = items[0].replace("[ ]", "[x]") + &items[1] + &items[2].replace("[ ]", "[x]");
    assert_eq!(std::fs::read_to_string(world.path("todo.md")).unwrap(), ticked);

    night("next").exits(0).says("1 done");
    world.cli(&["review", "next", "drop", &two]).run().exits(0);
    world.git("repo", dropped.trim_end().split_once(": git ").unwrap().1);
    assert_eq!(world.git("repo", &format!("show pi-bridge/{two}:notes")), "two");
}

#[test]
fn a_redo_goes_on_from_the_branch_with_the_batchs_own_options_or_not_at_all() {
    let world = world_with(&[("a", "sh echo run >>notes && echo $PI_BRIDGE_GATE >gate; say x; exit 0; ")]);
    world.with_fake_pi(&BATCH).args(["--gate", "--verify=test -e gate"]).run().exits(0);
    // An agent may be able to write the results, and the list.
    world.write("out", world.lines("out")[0].replace("echo run", "echo forged") + "\n");
    list(&world, &[]);
    let elsewhere = world.path("repo/sub");
    world
        .cli(&["review", "../../out", "redo", "a", "--comment", "-Once more"])
        .current_dir(elsewhere)
        .run()
        .exits(0);
    assert_eq!(world.git("repo", "show pi-bridge/a:notes pi-bridge/a:gate"), "start\nrun\nrun\n1");
    assert_eq!(
        json!([result(&world, "a")["comment"], result(&world, "a")["verified"]]),
        json!(["-Once more", true])
    );

    std::fs::rename(world.path("out"), world.path("moved")).unwrap();
    world.cli(&["review", "moved", "redo", "a", "--comment=x"]).run().exits(4).says("without its gate");
    world.cli(&["review", "moved", "merge", "b"]).run().exits(4).says("no task is called b");
    world.cli(&["review", "moved", "merge", "a"]).run().exits(0);
}

#[test]
fn a_task_that_only_asked_is_flagged_with_its_question() {
    let world =
        world_with(&[("asks", "say Shall I use tabs?"), ("works", "sh touch new; say Anything else?")]);
    world.with_fake_pi(&BATCH).run().exits(0).says("but it asks: Shall I use tabs?");
    let report = world.cli(&["report", "out", "--json"]).run().json();
    let why = "done, but it asks: Shall I use tabs?; it changed nothing";
    assert_eq!(report["lookAtFirst"], json!([{ "id": "asks", "name": "asks", "why": why }]));
    review(&world, &["merge", "asks"]).exits(1).says("no change to merge");
}

#[test]
fn a_resume_finishes_a_redo_that_failed() {
    let world = world_with(&[("a", r#"sh test ! -e "$HOME/fail" && echo run >>notes; say x; exit 0; "#)]);
    world.with_fake_pi(&BATCH).run().exits(0);
    world.write("fail", "");
    review(&world, &["redo", "a", "--comment=Rename it"]).exits(1);
    std::fs::remove_file(world.path("fail")).unwrap();
    world
        .with_fake_pi(&BATCH[..3])
        .args(["--out=out", "--resume"])
        .run()
        .exits(4)
        .says("ran with --worktree");
    world.with_fake_pi(&BATCH).arg("--resume").run().exits(0);
    assert_eq!(result(&world, "a")["comment"], "Rename it");
    world.with_fake_pi(&BATCH).arg("--resume").run().exits(0).says("1 done before");
}

#[test]
fn an_item_that_failed_isnt_taken_for_a_merged_one_with_the_same_words() {
    let world = world_with(&[]);
    world.write("todo.md", "- [ ] do: sh mkdir \"$HOME/once\" && echo run >>notes; say x\n".repeat(2));
    let night =
        || world.with_fake_pi(&["batch", "todo.md"]).args(&BATCH[2..]).args(["-j1", "--resume"]).run();
    night().exits(1);
    let [first, second] = [0, 1].map(|at| world.json_lines("out")[at]["id"].as_str().unwrap().to_owned());
    review(&world, &["merge", &first]).exits(0);
    std::fs::remove_dir(world.path("once")).unwrap();
    night().exits(0);
    assert_eq!(result(&world, &second)["exitCode"], 0);
}

#[test]
fn a_merge_brings_the_tree_that_was_checked_and_never_into_the_tasks_own_branch() {
    let world = world_with(&[("a", "sh git reset -q --hard HEAD~ && echo x >new; say x")]);
    world.write("repo/bug", "");
    world.git("repo", "add bug");
    world.git("repo", "commit -m bug");
    world.with_fake_pi(&BATCH).arg("--verify=test ! -e bug").run().exits(0);
    world.git("repo", "switch pi-bridge/a");
    review(&world, &["merge", "a"]).exits(1).says("switch to the branch to merge into");
    review(&world, &["redo", "a", "--comment=x"]).exits(4).says("is checked out in");
    world.git("repo", "switch main");
    review(&world, &["merge", "a"]).exits(0);
    assert!(world.path("repo/new").exists() && !world.path("repo/bug").exists());
}

#[test]
fn a_task_that_was_killed_can_be_dropped() {
    let world = world_with(&[]);
    let started = world.path("started");
    list(&world, &[("a", &format!("sh echo x >new; mark {}; await never", started.display()))]);
    world.write("repo/.env", "TOKEN=1");
    let mut batch = world.with_fake_pi(&BATCH).arg("--copy=.env").start();
    world.await_mark("started");
    batch.signal(Signal::KILL);
    batch.finish();
    let dropped = review(&world, &["drop", "a"]).exits(0).stdout.clone();
    let kept = world.path(dropped.trim_end().rsplit(' ').next().unwrap());
    assert!(kept.join("new").exists() && !kept.join(".env").exists(), "{dropped}");
    assert_eq!(world.git("repo", "branch"), "* main");
}
