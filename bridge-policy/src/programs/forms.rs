//! Which forms of a program are destructive or risky. These lists only ever make a rule allow less.

/// What they do depends wholly on their arguments, so "always" offers only the exact command.
pub(super) const EXACT_ONLY: &str = "\
    ansible apt apt-get bq brew chgrp chmod chown chroot claude clickhouse-client codex copilot cp cqlsh \
    crontab curl dd defaults doas dropdb duckdb ed emacs env ftp gemini gpg http install kill killall \
    launchctl ln mariadb mongo mongosh mount mv mysql nc ncat nvim open opencode openssl parallel patch \
    pg_restore pi pi-bridge pkexec pkill psql reboot redis-cli rimraf rm rmdir rsync runuser scp screen \
    script security service sftp shred shutdown socat sqlcmd sqlite3 ssh strace su sudo systemctl tar tee \
    telnet tmux trash truncate unlink unzip vi vim watch wget xargs xdg-open zip";

/// They build, test or check what they are given, and have no subcommands.
pub(super) const CHECKERS: &str = "\
    black eslint flake8 gofmt goimports isort jest lsof mocha mypy pgrep phpunit prettier ps pylint \
    pyright pytest rspec rubocop rustfmt shellcheck staticcheck tsc unittest vitest";

/// Of a program that we don't know, a subcommand, task or option with one of these in its name gets no wildcard.
pub(super) const DESTRUCTIVE_WORDS: &str = "\
    add apply clean cleanup clear cp dbshell del delete deploy deregister destroy dirty distclean down \
    downgrade drop erase eval exec execute expire fix flush force hard i install kill migrate mv nuke \
    overwrite privileged prod production prune publish purge push query rb reboot release remove rename \
    reset restart restore revert revoke rm rmi rollback set shell stop sync terminate truncate uninstall \
    unpublish upgrade upload wipe yank yes";

/// The options of git and gh that take a message.
pub(super) const TEXT_OPTIONS: &str = "-am -m --body --description --message --notes --title";

/// The options with which a program runs or writes something that its name doesn't say.
#[rustfmt::skip]
pub(super) const RISKY: &[(&str, &str)] = &[
    ("cargo",         "--config -Z"),
    ("fd",            "-x -X --exec --exec-batch"),
    ("find",          "-delete -exec -execdir -fls -fprint -fprint0 -fprintf -ok -okdir"),
    ("git",           "--config-env --exec --exec-path --ext-diff --extcmd --output --receive-pack --upload-pack ext::*"),
    ("git bisect",    "run"),
    ("git clone",     "-c -u --config --template"),
    ("git difftool",  "-x"),
    ("git grep",      "-O --open-files-in-pager"),
    ("git init",      "--template --separate-git-dir"),
    ("git rebase",    "-x"),
    ("git submodule", "foreach"),
    ("go",            "-exec -toolexec -vettool"),
    ("make",          "--eval -E *SHELL=*"),
    ("npm",           "--node-options --script-shell"),
    ("pytest",        "--basetemp"),
    ("rg",            "--hostname-bin --pre"),
    ("sort",          "--compress-program"),
    ("tar",           "-I --checkpoint-action --to-command --use-compress-program"),
    ("tree",          "-o"),
];

/// A subcommand whose destructive forms are known.
pub(super) struct Family {
    pub(super) name: &'static str,
    pub(super) kind: Kind,
    /// The options and operands that make it destructive. A `*` stands for any text.
    pub(super) destructive: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// It runs the project's own code, and may hand it its arguments.
    Tasks,
    /// The same, and its first operand names one of the project's scripts.
    Scripts,
    /// It changes a repository.
    Changes,
    /// The same, and it only reads the files that it names.
    Records,
    Checkout,
    Api,
    /// Any other subcommand of this program may be destructive.
    Others,
}

const fn family(name: &'static str, kind: Kind, destructive: &'static str) -> Family {
    Family { name, kind, destructive }
}

/// The first that fits counts.
#[rustfmt::skip]
pub(super) const FAMILIES: &[Family] = &[
    family("git add",          Kind::Records,  "-f --force"),
    family("git branch",       Kind::Changes,  "-C -d -D -f -m -M --delete --force --move"),
    family("git checkout",     Kind::Checkout, "-- -B -f -m -p --conflict --force --merge --ours --patch --pathspec-from-file --theirs . :* *.* *[* *?*"),
    family("git cherry-pick",  Kind::Changes,  "--abort --skip"),
    family("git clone",        Kind::Changes,  ""),
    family("git commit",       Kind::Records,  "-n --amend --no-verify"),
    family("git fetch",        Kind::Changes,  "-f -P -u --force --prune-tags --update-head-ok +*"),
    family("git init",         Kind::Changes,  ""),
    family("git merge",        Kind::Changes,  "--abort --no-verify"),
    family("git mv",           Kind::Changes,  "-f --force"),
    family("git pull",         Kind::Changes,  "-f --force +* *://* *@*:*"),
    family("git push",         Kind::Changes,  "-d -f --all --delete --force --force-with-lease --mirror --no-verify --prune --repo +* :* *://* *@*:*"),
    family("git rebase",       Kind::Changes,  "--abort --onto --root --skip"),
    family("git reset",        Kind::Records,  "--hard --keep --merge"),
    family("git revert",       Kind::Changes,  "--abort --skip"),
    family("git stash apply",  Kind::Changes,  ""),
    family("git stash pop",    Kind::Changes,  ""),
    family("git stash",        Kind::Changes,  "-a --all branch clear drop"),
    family("git switch",       Kind::Changes,  "-C -f --discard-changes --force --force-create"),
    family("git tag",          Kind::Changes,  "-d -f --delete --force"),
    family("git worktree add", Kind::Changes,  "-B -f --force"),
    family("git",              Kind::Others,   ""),
    family("gh api",           Kind::Api,      "--hostname --input"),
    family("gh issue comment", Kind::Records,  "--delete-last --edit-last"),
    family("gh issue create",  Kind::Records,  ""),
    family("gh issue edit",    Kind::Records,  ""),
    family("gh pr checkout",   Kind::Changes,  "-f --force"),
    family("gh pr comment",    Kind::Records,  "--delete-last --edit-last"),
    family("gh pr create",     Kind::Records,  ""),
    family("gh pr edit",       Kind::Records,  ""),
    family("gh pr ready",      Kind::Records,  ""),
    family("gh pr review",     Kind::Records,  "-a --approve"),
    family("gh run rerun",     Kind::Records,  ""),
    family("gh search",        Kind::Records,  ""),
    family("gh",               Kind::Others,   ""),
    family("cargo bench",      Kind::Tasks,    ""),
    family("cargo build",      Kind::Tasks,    ""),
    family("cargo check",      Kind::Tasks,    ""),
    family("cargo clippy",     Kind::Tasks,    "--allow-dirty --allow-staged"),
    family("cargo doc",        Kind::Tasks,    ""),
    family("cargo fmt",        Kind::Tasks,    ""),
    family("cargo nextest",    Kind::Tasks,    ""),
    family("cargo run",        Kind::Tasks,    ""),
    family("cargo test",       Kind::Tasks,    ""),
    family("cargo tree",       Kind::Records,  ""),
    family("docker compose run", Kind::Others, ""),
    family("docker compose up", Kind::Tasks,   "-V --force-recreate --remove-orphans --renew-anon-volumes"),
    family("docker container", Kind::Others,   ""),
    family("docker images",    Kind::Records,  ""),
    family("docker logs",      Kind::Records,  ""),
    family("docker ps",        Kind::Records,  ""),
    family("docker run",       Kind::Others,   ""),
    family("dotnet build",     Kind::Tasks,    ""),
    family("dotnet test",      Kind::Tasks,    ""),
    family("go build",         Kind::Tasks,    ""),
    family("go doc",           Kind::Records,  ""),
    family("go env",           Kind::Records,  "-u -w"),
    family("go list",          Kind::Records,  ""),
    family("go test",          Kind::Tasks,    ""),
    family("go vet",           Kind::Tasks,    ""),
    family("kubectl describe", Kind::Records,  ""),
    family("kubectl get",      Kind::Records,  "*ecret*"),
    family("kubectl logs",     Kind::Records,  ""),
    family("kubectl",          Kind::Others,   ""),
    family("mise run",         Kind::Scripts,  ""),
    family("npm ls",           Kind::Records,  ""),
    family("npm run",          Kind::Scripts,  ""),
    family("npm test",         Kind::Tasks,    ""),
    family("npm view",         Kind::Records,  ""),
    family("pip show",         Kind::Records,  ""),
    family("pnpm run",         Kind::Scripts,  ""),
    family("podman run",       Kind::Others,   ""),
    family("pnpm test",        Kind::Tasks,    ""),
    family("ruff check",       Kind::Tasks,    "--unsafe-fixes"),
    family("ruff format",      Kind::Tasks,    ""),
    family("yarn run",         Kind::Scripts,  ""),
    family("yarn test",        Kind::Tasks,    ""),
];
