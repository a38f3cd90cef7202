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

#[test]
fn what_the_setup_made_stays_out_whatever_the_agent_or_the_check_does_around_it() {
    let world = world_with(&[
        ("adds", "sh echo x >new && git add -A && git reset -q file && git commit -qm all; say x"),
        ("stashes", "sh echo x >new && git stash -qu && git stash pop -q; say x"),
        ("unignores", "sh echo x >new && git rm -q ../.gitignore; say x"),
        ("edits", "sh echo x >gen/conf && echo x >gen/new; say x"),
        ("moves", "sh mv .env app.env; say x"),
        ("chmods", "sh chmod +x gen/conf file; say x"),
    ]);
    let setup =
        "--setup=mkdir gen node_modules && touch node_modules/x && echo made | tee gen/conf a.out >>file";
    batch(&world, &[setup, "--verify=touch gen/checked.out"]).exits(1).says("committed the copy of sub/.env");
    let changed =
        |id| world.git("repo", &format!("diff --name-only main pi-bridge/{id}")).replace("sub/", "");
    assert_eq!(
        ["adds", "stashes", "unignores", "edits", "moves", "chmods"].map(changed),
        ["new", "new", ".gitignore\ngen/checked.out\nnew", "gen/conf\ngen/new", "", "file\ngen/conf"]
    );
}

#[test]
fn a_resumes_setup_never_overwrites_the_work_of_an_earlier_run() {
    let world = world_with(&[]);
    let script =
        |kept| format!(r#"sh test -e "$HOME/go" || (echo mine >file && touch {kept} && false); say x"#);
    list(&world, &[("new", &script("file")), ("old", &script("a.out"))]);
    batch(&world, &["--setup=echo made >file"]).exits(1);
    assert_eq!(folders(&world), ["old"]);
    world.write("go", "");
    batch(&world, &["--setup=echo made >file", "--resume"]).exits(0);
    assert_eq!(world.git("repo", "show pi-bridge/new:sub/file pi-bridge/old:sub/file"), "mine\nmine");
}

#[test]
fn a_copy_that_was_committed_stays_off_the_branch_after_a_resume_without_it() {
    let world = world_with(&[("a", "sh test ! -e .env || (git add -f .env && git commit -qm oops); say x")]);
    batch(&world, &[]).exits(1);
    world
        .with_fake_pi(&["batch", "tasks", "--cwd=repo/sub", "--worktree", "--out=out", "--resume"])
        .run()
        .exits(0);
    assert_eq!(world.git("repo", "log --format=%s pi-bridge/a"), "start");
    assert_eq!(folders(&world), ["a.kept-1"]);
}

#[test]
fn a_hook_that_the_setup_installs_is_the_tasks_own_and_may_tidy_the_work() {
    let world = world_with(&[("a", "sh echo untidy >new; say x")]);
    program(&world, "tidy", "grep -q untidy sub/new || exit 0\necho tidy >sub/new\nexit 1");
    let setup = r#"--setup=cd "$(git rev-parse --git-path hooks)" && cp "$HOME/tidy" pre-commit"#;
    std::fs::create_dir_all(world.path("repo/.git/hooks")).unwrap();
    batch(&world, &[setup]).exits(0);
    assert_eq!(world.git("repo", "show pi-bridge/a:sub/new"), "tidy");
    assert!(!world.path("repo/.git/hooks/pre-commit").exists());
}
