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
