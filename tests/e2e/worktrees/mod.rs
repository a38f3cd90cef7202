//! `batch --worktree`, with real git and a fake Pi.

mod apart;
mod crashes;
mod review;
mod setup;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::World;
use crate::support::process::Launch;

const BATCH: [&str; 5] = ["batch", "tasks", "--cwd=repo", "--worktree", "--out=out"];

fn world_with(tasks: &[(&str, &str)]) -> World {
    let world = World::new();
    world.write("repo/.gitignore", "*.out\nnode_modules\n");
    world.write("repo/sub/file", "");
    world.repository("repo");
    list(&world, tasks);
    world
}

fn list(world: &World, tasks: &[(&str, &str)]) {
    let line =
        |(id, script): &(&str, &str)| json!({ "id": id, "prompt": format!("do: {script}") }).to_string();
    world.write("tasks", tasks.iter().map(line).collect::<Vec<_>>().join("\n"));
}

fn program(world: &World, path: &str, script: &str) {
    world.write(path, format!("#!/bin/sh\n{script}\n"));
    world.program("chmod").args(["+x", path]).run().exits(0);
}

/// The names of the tasks' folders that are there.
fn folders(world: &World) -> Vec<String> {
    let entries = |path| std::fs::read_dir(path).into_iter().flatten().map(Result::unwrap);
    let all = entries(world.path(".pi-bridge/worktrees")).flat_map(|repository| entries(repository.path()));
    let mut names: Vec<_> = all.map(|entry| entry.file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn result(world: &World, id: &str) -> Value {
    world.json_lines("out").into_iter().rfind(|result| result["id"] == id).unwrap()
}

#[test]
fn whatever_a_task_does_its_work_is_kept_and_the_checkout_is_untouched() {
    let world = world_with(&[
        ("fails", "sh echo a >>notes; exit 1"),
        ("-a b..~", "sh echo b >new && mkdir node_modules && touch node_modules/x; say x"),
        ("switches", "sh git checkout -q --detach && git checkout -q develop && echo c >>notes; say x"),
        ("ignored", "sh echo d >report.out; say x"),
        ("vendors", "sh echo g >vendor/new; say x"),
        (
            "conflicts",
            "sh echo h >notes && git -c user.email=a@example.com stash -q && echo i >notes && git -c user.email=a@example.com commit --no-gpg-sign -qnam i && ! git stash pop; say x",
        ),
        (
            "detaches",
            "sh git checkout -q --detach && git -c user.email=a@example.com commit --no-gpg-sign --allow-empty -qnm j && git checkout -q -; say x",
        ),
        ("strays", "sh git checkout -q --orphan other && echo e >new; say x"),
        ("unlinks", "sh rm -r .git && echo f >new; say x"),
    ]);
    // The home folder is a repository too, as some people's is.
    world.git(".", "init");
    world.git("repo", &format!("update-index --add --cacheinfo 160000,{},vendor", "1".repeat(40)));
    std::fs::create_dir(world.path("repo/vendor")).unwrap();
    world.git("repo", "commit --amend --no-edit");
    world.git("repo", "branch develop");
    world.write("repo/notes", "mine\n");
    for hook in ["commit-msg", "prepare-commit-msg"] {
        program(&world, &format!("repo/.git/hooks/{hook}"), r#"test -z "$PI_BRIDGE_HOOK" || exit 1"#);
    }
    program(&world, "repo/.git/hooks/pre-commit", "true");
    for setting in ["--unset user.email", "commit.gpgsign true", "user.useConfigOnly true"] {
        world.git("repo", &format!("config {setting}"));
    }
    world.with_fake_pi(&BATCH).run().exits(1).says("uncommitted changes");

    for (id, file, text) in
        [("fails", "notes", "start\na"), ("-a b..~", "new", "b"), ("switches", "notes", "start\nc")]
    {
        let result = result(&world, id);
        assert_eq!(world.git("repo", &format!("show {}:{file}", result["branch"].as_str().unwrap())), text);
        assert_eq!(
            json!([result["diffstat"], result["worktree"]]),
            json!([{ "files": 1, "insertions": 1, "deletions": 0 }, null])
        );
    }
    for (id, file, code) in [
        ("ignored", "report.out", 0),
        ("vendors", "vendor/new", 0),
        ("detaches", "notes", 0),
        ("conflicts", "notes", 1),
        ("strays", "new", 1),
        ("unlinks", "new", 1),
    ] {
        let result = result(&world, id);
        assert!(
            world.path(result["worktree"].as_str().expect(id)).join(file).exists()
                && result["exitCode"] == code,
            "{result}"
        );
    }
    assert_eq!(world.git("repo", "status --short --branch"), "## main\n M notes");
    assert_eq!([world.git("repo", "rev-list --count main develop"), world.git(".", "ls-files")], ["1", ""]);
}

#[test]
fn an_interrupted_task_goes_on_from_its_branch_and_the_rest_from_the_same_commit() {
    let world = world_with(&[]);
    let (started, go) = (world.path("started"), world.path("go"));
    let first = format!("do: sh echo run >>file; mark {}; await {}; say x", started.display(), go.display());
    world.write(
        "tasks",
        format!(
            "{}\n{}",
            json!({ "id": 1, "prompt": first, "cwd": "repo/sub" }),
            json!({ "id": 2, "prompt": "Nothing" })
        ),
    );
    let mut batch = world.with_fake_pi(&BATCH).arg("-j1").start();
    world.await_mark("started");
    batch.signal(Signal::INT);
    batch.finish().exits(130);
    assert_eq!(world.git("repo", "show pi-bridge/1:sub/file"), "run");

    world.write("go", "");
    world.git("repo", "commit --allow-empty -m later");
    world.with_fake_pi(&BATCH[..4]).run().exits(4).says("the branch pi-bridge/1 exists");
    world.write("other", "");
    let other = ["--out=other", "--resume", "--template=Another {}"];
    world.with_fake_pi(&BATCH[..4]).args(other).run().exits(4).says("the branch pi-bridge/1 exists");
    world.with_fake_pi(&BATCH).arg("--resume").run().exits(0).says("HEAD has moved");
    assert_eq!(world.git("repo", "show pi-bridge/1:sub/file"), "run\nrun");
    assert_eq!(world.git("repo", "log --format=%s pi-bridge/2"), "start");
    assert_eq!(world.git("repo", "log -1 --format=%b pi-bridge/1"), "pi-bridge task 1");
    assert_eq!(folders(&world), [""; 0]);
}

#[test]
fn what_would_mix_work_or_drop_a_gate_is_named_first() {
    let world = world_with(&[("a", "say x"), ("a-b", "say x"), ("A/b", "say x")]);
    let shared = |options: &[&str]| {
        world.with_fake_pi(&BATCH[..3]).args(options).run().stderr.matches("--worktree").count()
    };
    assert_eq!([shared(&[]), shared(&["-j2"]), shared(&["--tools=read,grep"])], [1, 0, 0]);
    world.with_fake_pi(&BATCH).run().exits(4).says("change an id");
    world.with_fake_pi(&["batch", "tasks", "--worktree"]).run().exits(4).says("not a git repository");
    world.write("repo/.pi/extensions/gate.ts", "");
    world.with_fake_pi(&BATCH).arg("--approve").run().exits(4).says("gate.ts isn't committed");
    world.git("repo", "add .");
    world.git("repo", "commit -m gate");
    world.with_fake_pi(&BATCH).run().exits(4).says("Add --approve");
    assert!(!world.path("out").exists());
}
