//! Tasks harm neither one another nor the user.

use super::*;

#[test]
fn each_task_has_its_own_stash_and_the_sources_remotes_and_settings() {
    let stash = |own: &str, other: &str| {
        format!(
            r#"sh echo {own} >>notes && git stash -q && touch "$HOME/{own}"; sh until test -e "$HOME/{other}" || ! sleep 0.05
             do true
             done && git stash pop -q && ! git stash pop; say x"#
        )
    };
    let shows = "sh git push -q origin HEAD:refs/heads/pushed && git diff --quiet main && git config alias.odd >seen; say x";
    let world = world_with(&[("a", &stash("a", "b")), ("b", &stash("b", "a")), ("shows", shows)]);
    world.git(".", "init --bare origin.git");
    world.git("repo", "remote add origin ../origin.git");
    world.git("repo", "config --unset user.email");
    world.git("repo", r#"config alias.odd "x\y"#);
    world.write("work", "[user]\nemail = work@example.com");
    let folder = std::fs::canonicalize(world.path("repo")).unwrap();
    world.write(
        ".gitconfig",
        format!(
            "[safe]\nbareRepository = explicit\n[includeIf \"gitdir:{}/\"]\npath = work",
            folder.display()
        ),
    );
    world.write("repo/notes", "mine\n");
    world.git("repo", "stash");
    world.with_fake_pi(&BATCH).run().exits(0);

    for id in ["a", "b"] {
        assert_eq!(world.git("repo", &format!("show pi-bridge/{id}:notes")), format!("start\n{id}"));
    }
    assert_eq!(world.git("repo", "show stash:notes"), "mine");
    assert_eq!(world.git("repo", "show pi-bridge/shows:seen"), r#""x\y"#);
    assert_eq!(world.git("repo", "log -1 --format=%ae pi-bridge/a"), "work@example.com");
    assert_eq!(
        [world.git(".", "--git-dir=origin.git branch"), world.git("repo", "branch --list pushed")],
        ["  pushed", ""]
    );
    assert_eq!(folders(&world), [""; 0]);
}

#[test]
fn a_stash_or_a_branch_that_a_task_leaves_keeps_its_folder() {
    let world = world_with(&[
        ("stashes", "sh echo a >>notes && git stash -q; say x"),
        (
            "branches",
            "sh git checkout -qb side && git commit -q --allow-empty -m side && git checkout -q -; say x",
        ),
    ]);
    world.with_fake_pi(&BATCH).run().exits(0).says("it left files that its branch lacks");
    assert_eq!(folders(&world), ["branches", "stashes"]);
}

#[test]
fn a_filter_with_its_key_in_the_repository_and_a_saved_rule_apply_there() {
    let asks = "sh pi-bridge ask approval --tool=bash --command='make all' && cat hidden >seen && echo more >>hidden; say x";
    let world = world_with(&[("a", asks)]);
    // As git-crypt does, it finds its key through the checkout's own `.git`.
    world.write("repo/.git/git-crypt/keys/default", "n-za-m");
    program(
        &world,
        "crypt",
        r#"key=$(cat "$(git rev-parse --git-path git-crypt)/keys/default") && tr a-z "$key""#,
    );
    for setting in ["clean", "smudge"] {
        world.git("repo", &format!("config filter.crypt.{setting} {}", world.path("crypt").display()));
    }
    world.git("repo", "config filter.crypt.required true");
    world.write("repo/.gitattributes", "hidden filter=crypt");
    world.write("repo/hidden", "plain\n");
    world.git("repo", "add .");
    world.git("repo", "commit -m hidden");
    let host = world.host(&["--ui=inbox"]);
    let mut asker = host
        .cli(&["ask", "approval", "--tool=bash", "--command=make all"])
        .current_dir(world.path("repo"))
        .start();
    world.answer(&world.await_pending(1)[0], &["yes", "--save"]).exits(0);
    asker.finish().exits(0);

    let mut batch = world.with_fake_pi(&BATCH);
    batch.run().exits(0);
    assert_eq!(world.git("repo", "show pi-bridge/a:seen pi-bridge/a:hidden"), "plain\ncynva\nzber");
}

#[test]
fn the_users_hook_sees_our_commit_and_a_refusal_keeps_the_work() {
    let world = world_with(&[("leaks", "sh echo secret >key; say x"), ("fine", "sh echo x >other; say x")]);
    // As with husky, the hooks are in a folder that only the user's checkout has.
    let hook =
        "test ! -e slow || sleep 600\n! git diff --cached | grep secret || { echo no keys here; exit 1; }";
    program(&world, "repo/node_modules/hooks/pre-commit", hook);
    world.git("repo", "config core.hooksPath node_modules/hooks");
    let slow = r#"{"id":"slow","timeout":"3s","prompt":"do: sh touch slow; say x"}"#;
    let tasks = std::fs::read_to_string(world.path("tasks")).unwrap() + "\n" + slow;
    world.write("tasks", tasks);
    world
        .with_fake_pi(&BATCH)
        .arg("--verify=true")
        .run()
        .exits(1)
        .says("no keys here")
        .says("hook took longer");
    assert_eq!(
        ["leaks", "fine", "slow"].map(|id| result(&world, id)["diffstat"]["files"].clone()),
        [0, 1, 0]
    );
    assert!(world.path(result(&world, "leaks")["worktree"].as_str().unwrap()).join("key").exists());
}

#[test]
fn nested_repositories_sparse_checkouts_and_submodules_lose_nothing() {
    let nest = "git init -q inner && echo x >inner/file && git -C inner add . && git -C inner -c user.name=a -c user.email=a@example.com commit -qm x";
    let world = world_with(&[
        ("empty", "sh git init -q inner && git init -q inner/deeper && echo x >inner/deeper/file; say x"),
        ("linked", &format!("sh {nest} && git add inner 2>/dev/null && git commit -qm link; say x")),
        ("outside", "sh mkdir far && echo x >far/file; say x"),
        (
            "submodule",
            "sh git -c protocol.file.allow=always submodule update -q --init && cp sub/lib/notes copy; say x",
        ),
    ]);
    world.repository("lib");
    world.git(
        "repo",
        &format!("-c protocol.file.allow=always submodule add {} sub/lib", world.path("lib").display()),
    );
    world.write("repo/other/file", "");
    world.git("repo", "add .");
    world.git("repo", "commit -m more");
    world.git("repo", "sparse-checkout set sub inner");
    world.with_fake_pi(&BATCH).run().exits(0);
    for (id, file) in [
        ("empty", "inner/deeper/file"),
        ("linked", "inner/file"),
        ("outside", "far/file"),
        ("submodule", "copy"),
    ] {
        assert_eq!(
            world.git("repo", &format!("diff --name-status main pi-bridge/{id}")),
            format!("A\t{file}")
        );
    }
    assert_eq!(folders(&world), ["empty", "linked"]);
}

#[test]
fn no_git_command_of_a_task_takes_the_results_away() {
    let world = world_with(&[
        ("first", "say x"),
        ("stashes", "sh touch new && git stash -qu && test -e out && git stash pop -q; say x"),
        ("stashes-all", "sh git stash -qa && git stash pop -q; say x"),
        ("cleans", "sh git clean -qfdx; say x"),
    ]);
    let before = world.lines("repo/.git/info/exclude");
    world.with_fake_pi(&["batch", "tasks", "--cwd=repo", "--out=repo/out"]).run().exits(0);
    assert_eq!((world.json_lines("repo/out").len(), world.lines("repo/.git/info/exclude")), (4, before));
}

#[test]
fn a_tasks_folder_is_trusted_exactly_as_its_source_is() {
    let world = world_with(&[("a", "args")]);
    let [home, repo] =
        ["", "repo"].map(|it| std::fs::canonicalize(world.path(it)).unwrap().display().to_string());
    for (is_trusted, flag) in [(true, " --approve"), (false, " --no-approve")] {
        world.write(".pi/agent/trust.json", json!({ &home: !is_trusted, &repo: is_trusted }).to_string());
        let result = world.with_fake_pi(&BATCH[..4]).run().exits(0).json();
        assert!(result["finalText"].as_str().unwrap().ends_with(flag), "{result}");
        world.git("repo", "branch -D pi-bridge/a");
    }
}

#[test]
fn a_task_has_its_own_store_of_large_files_and_hands_over_what_it_adds() {
    let store = r#"cd .git && mkdir -p "$(git config lfs.storage)" && cd "$(git config lfs.storage)""#;
    let prunes =
        format!("sh touch new && {store} && rm -rf objects && mkdir objects && touch objects/tasks; say x");
    let world = world_with(&[("a", &prunes)]);
    world.write("repo/.git/lfs/objects/mine", "");
    world.with_fake_pi(&BATCH).run().exits(0);
    assert!(["mine", "tasks"].iter().all(|name| world.path("repo/.git/lfs/objects").join(name).exists()));
}
