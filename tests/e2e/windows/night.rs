//! A batch in checkouts of its own, and its review. There is no Git for Windows to run it with under Wine.

use crate::support::World;
use crate::support::process::Launch;

#[test]
#[ignore = "needs Git for Windows"]
fn with_git_each_task_gets_a_checkout_and_a_review_merges_it() {
    let world = World::new();
    world.repository("My repo");
    world.write("tasks.jsonl", "{\"id\":\"a\",\"prompt\":\"do: mark one; say x\"}\n{\"id\":\"b\",\"prompt\":\"do: mark two; say x\"}\n");
    let batch = [
        "batch",
        "tasks.jsonl",
        "--cwd=My repo",
        "--worktree",
        "--out=out",
        "--verify=if exist notes exit 0",
    ];
    world.with_fake_pi(&batch).run().exits(0);
    world.cli(&["review", "out", "merge", "a"]).run().exits(0);
    world.cli(&["review", "out", "drop", "b"]).run().exits(0);
    assert!(world.path("My repo/one").exists() && !world.path("My repo/two").exists());
    assert_eq!(world.git("My repo", "branch"), "* main");
}
