//! A kill at any step loses nothing, and commits nothing that the task didn't do.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use pi_bridge_launch::process::resolve;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::support::process::await_end;

/// At its turn it kills the batch, git and itself: before git starts, or a moment after.
const KILLING_GIT: &str = r#"
echo "$*" >>"$HOME/calls"
test "$(wc -l <"$HOME/calls")" -eq "$KILL_AT" || exec "$REAL_GIT" "$@"
test "$DELAY" = 0 || { "$REAL_GIT" "$@" & sleep "$DELAY"; }
kill -KILL "$PPID" 0"#;

#[test]
fn a_kill_at_every_step_leaves_each_tasks_own_change_once_on_its_branch() {
    let world = World::new();
    for file in 0..2000 {
        world.write(&format!("repo/{}/{file}", file % 40), file.to_string());
    }
    world.write("repo/.gitignore", ".env\nbuilt\n");
    world.write("repo/.env", "");
    world.repository("repo");
    program(&world, "bin/git", KILLING_GIT);
    let path = format!("{}:{}", world.path("bin").display(), std::env::var("PATH").unwrap());
    let random = &mut StdRng::seed_from_u64(1);

    let mut kills = 0;
    for step in 1.. {
        let id = format!("t{step}");
        list(&world, &[(&id, &format!("sh test -e built -a -e .env && echo {id} >>notes; say x"))]);
        let batch = || {
            let mut batch = world.with_fake_pi(&BATCH[..4]);
            batch.args([
                &format!("--out={id}"),
                "--resume",
                "--setup=touch built",
                "--copy=.env",
                "--verify=true",
            ]);
            batch
        };
        world.write("calls", "");
        let delay =
            if random.random() { "0".into() } else { format!("0.0{:02}", random.random_range(1..30)) };
        let variables = [("PATH", &path), ("KILL_AT", &step.to_string()), ("DELAY", &delay)];
        if batch().envs(variables).env("REAL_GIT", resolve("git").unwrap()).run().code == Some(0) {
            break;
        }
        kills += 1;
        let killed_in = world.lines("calls").pop();
        batch().run().exits(0);
        let [result] = &world.json_lines(&id)[..] else { panic!("{killed_in:?}") };
        assert_eq!(json!([result["verified"], result["setAside"]]), json!([true, null]), "{killed_in:?}");
        let changes = world.git("repo", &format!("log --numstat --format=%b main..pi-bridge/{id}"));
        assert_eq!(changes, format!("pi-bridge task {id}\n\n\n1\t0\tnotes"), "{killed_in:?}");
        assert_eq!(folders(&world), [""; 0], "{killed_in:?}");
    }
    assert!(kills > 30, "{kills}");
    world.git("repo", "fsck --connectivity-only");
}

/// Starts a task that edits a file, and waits there until the file `go` is made.
fn start_waiting(world: &World, out: &str, words: &str) -> (crate::support::process::Process, u32) {
    let [started, go] = [&format!("{out}.started"), "go"].map(|name| world.path(name).display().to_string());
    list(world, &[("a", &format!("sh echo {words} >>notes; mark {started}; await {go}; say x"))]);
    let batch = world.with_fake_pi(&BATCH[..4]).args(["--out", out, "--resume"]).start();
    (batch, world.await_mark(&started))
}

fn folder(world: &World) -> std::path::PathBuf {
    fs::read_dir(world.path(".pi-bridge/worktrees")).unwrap().next().unwrap().unwrap().path().join("a")
}

#[test]
fn a_killed_task_goes_on_in_its_folder_whatever_locks_and_modes_are_left_there() {
    let world = world_with(&[]);
    let (mut batch, agent) = start_waiting(&world, "out", "once");
    batch.kill();
    crate::support::process::signal(agent, Signal::KILL);
    await_end(agent);
    for lock in [folder(&world).join(".git/index.lock"), world.path("repo/.git/refs/heads/pi-bridge/a.lock")]
    {
        fs::write(lock, "").unwrap();
    }
    let sealed = folder(&world).join("node_modules/sealed");
    fs::create_dir_all(sealed.join("inner")).unwrap();
    fs::set_permissions(sealed, fs::Permissions::from_mode(0o500)).unwrap();
    world.write("go", "");
    world.with_fake_pi(&BATCH).arg("--resume").run().exits(0);
    assert_eq!(world.git("repo", "show pi-bridge/a:notes"), "start\nonce\nonce");
    assert_eq!(folders(&world), [""; 0]);
}

#[test]
fn a_task_that_was_saved_but_never_reported_does_not_run_again() {
    let world = world_with(&[("a", "sh echo once >>notes; say x")]);
    world.with_fake_pi(&BATCH).run().exits(0);
    let first = result(&world, "a");
    world.write("out", "");
    world.with_fake_pi(&BATCH).arg("--resume").run().exits(0);
    assert_eq!(result(&world, "a")["startedAt"], first["startedAt"]);
    assert_eq!(world.git("repo", "show pi-bridge/a:notes"), "start\nonce");
}

#[test]
fn a_resume_never_takes_over_the_task_of_another_batch() {
    let world = world_with(&[("a", "exit 1")]);
    world.with_fake_pi(&BATCH).run().exits(1);
    world.git("repo", "branch -D pi-bridge/a");
    let (mut other, agent) = start_waiting(&world, "other", "theirs");
    list(&world, &[("a", "sh echo ours >>notes; say x")]);
    let resume = || world.with_fake_pi(&BATCH).arg("--resume").run();
    resume().exits(4).says("the branch pi-bridge/a exists");
    world.cli(&["review", "out", "drop", "a"]).run().exits(1).says("another batch's");
    world.git("repo", "branch -D pi-bridge/a");
    resume().exits(1).says("another batch is at work");

    other.kill();
    crate::support::process::signal(agent, Signal::KILL);
    resume().exits(0).says("a.kept-1");
    assert_eq!(
        fs::read_to_string(folder(&world).with_extension("kept-1").join("notes")).unwrap(),
        "start\ntheirs\n"
    );
    assert_eq!(world.git("repo", "show pi-bridge/a:notes"), "start\nours");
}

#[test]
fn a_commit_that_the_user_made_on_the_branch_is_never_replaced() {
    let world =
        world_with(&[("a", r#"sh echo kept >report.out && echo a >>notes && test -e "$HOME/go"; say x"#)]);
    world.with_fake_pi(&BATCH).run().exits(1);
    for args in ["checkout pi-bridge/a", "commit --allow-empty -m mine", "checkout main"] {
        world.git("repo", args);
    }
    world.write("go", "");
    world.with_fake_pi(&BATCH).arg("--resume").run().exits(0).says("a.kept-1");
    assert_eq!(world.git("repo", "log -1 --format=%s pi-bridge/a^"), "mine");
}

#[test]
fn a_disk_that_was_full_once_blocks_no_resume() {
    let world = world_with(&[("a", "sh echo a >>notes; say x")]);
    world.write("repo/large", "x".repeat(1 << 20));
    world.git("repo", "add .");
    world.git("repo", "commit -m large");
    let limited =
        format!(r#"ulimit -f 100; trap '' XFSZ; exec "{}" "$@""#, resolve("git").unwrap().display());
    program(&world, "bin/git", &limited);
    let path = format!("{}:{}", world.path("bin").display(), std::env::var("PATH").unwrap());
    world.with_fake_pi(&BATCH).env("PATH", path).run().exits(1).says("it got no worktree");
    world.with_fake_pi(&BATCH).arg("--resume").run().exits(0);
    assert_eq!(world.git("repo", "diff --name-status main pi-bridge/a"), "M\tnotes");
}
