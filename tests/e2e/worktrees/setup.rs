//! `--setup` and `--copy`, and the trial that comes before any spending.

use super::*;

const SETUP: &str = "--setup=cp .env built.out && echo log >setup.log && echo touched >>file";

fn batch(world: &World, options: &[&str]) -> crate::support::process::Done {
    world.write("repo/sub/.env", "TOKEN=1\n");
    world
        .with_fake_pi(&["batch", "tasks", "--cwd=repo/sub", "--worktree", "--out=out", "--copy=.env"])
        .args(options)
        .run()
}

#[test]
fn neither_a_copy_nor_what_the_setup_made_is_committed_or_keeps_a_folder() {
    let world = world_with(&[
        ("plain", "sh grep -q TOKEN built.out && echo x >new; say x"),
        ("forces", "sh git add -f .env && echo mine >>file; say x"),
        ("builds", "sh echo mine >>built.out; say x"),
        ("commits", "sh git add -f .env && git commit -qm oops; say x"),
    ]);
    batch(&world, &[SETUP, "--verify=touch checked.out"]).exits(1).says("committed the copy of sub/.env");
    let changed = |id| world.git("repo", &format!("diff --name-only main pi-bridge/{id}"));
    assert_eq!(["plain", "forces", "builds", "commits"].map(changed), ["sub/new", "sub/file", "", ""]);
    assert_eq!(folders(&world), ["builds", "commits"]);
    for id in ["builds", "commits"] {
        assert!(!world.path(result(&world, id)["worktree"].as_str().unwrap()).join("sub/.env").exists());
    }
}

#[test]
fn removing_a_copy_never_follows_a_link_to_the_users_own_file() {
    let world = world_with(&[(
        "a",
        r#"sh cd .. && mv sub moved && rm moved/.env && ln -s "$HOME/repo/sub" sub; say x"#,
    )]);
    batch(&world, &[]);
    assert_eq!(world.lines("repo/sub/.env"), ["TOKEN=1"]);
}

#[test]
fn what_cant_be_copied_or_set_up_stops_the_batch_and_a_failing_check_does_not() {
    let world = world_with(&[("a", r#"sh touch "$HOME/paid" mended; say x"#)]);
    for (copy, cause) in
        [("missing", "there is no"), ("../../tasks", "stays in the checkout"), ("file", "is committed")]
    {
        batch(&world, &["--copy", copy]).exits(4).says(cause);
    }
    batch(&world, &["--setup=echo no network; exit 3"])
        .exits(1)
        .says("no task was started")
        .says("no network");
    assert!(!world.path("paid").exists() && folders(&world).is_empty());
    assert_eq!(world.git("repo", "branch"), "* main");
    batch(&world, &["--verify=test -e mended || { echo 3 red; exit 1; }"]).exits(0).says("3 red");
}

#[test]
fn ctrl_c_during_the_trial_leaves_no_copy_behind() {
    let world = world_with(&[("a", "say x")]);
    world.write("repo/.env", "");
    let mut batch = world
        .with_fake_pi(&BATCH)
        .args(["--copy=.env", r#"--setup=echo $$ >"$HOME/setup"; sleep 600"#])
        .start();
    world.await_mark("setup");
    batch.signal(Signal::INT);
    batch.finish().exits(130);
    assert_eq!(folders(&world), [""; 0]);
}
