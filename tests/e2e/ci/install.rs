//! What `scripts/package` and `cargo install --git` give a user who has nothing else.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use pi_bridge_launch::process::resolve;
use rustix::process::Signal;

use crate::real::world_with;
use crate::support::process::{Launch, Process};
use crate::support::pty::Pty;
use crate::support::{World, repo};

const VERSION: &str = env!("CARGO_PKG_VERSION");

struct User {
    world: World,
    registry: (Process, String),
}

impl User {
    fn new() -> Self {
        let world = world_with(vec![]);
        fs::create_dir(world.path("bin")).unwrap();
        for name in ["node", "npm", "pi"] {
            symlink(resolve(name).unwrap(), world.path("bin").join(name)).unwrap();
        }
        let registry =
            world.program("node").args([repo("tests/fixtures/registry.mjs"), repo("dist")]).start();
        let address = registry.await_stdout("http").trim().into();
        Self { world, registry: (registry, address) }
    }

    /// With neither cargo nor the checkout's binary on its PATH.
    fn sh(&self, script: &str) -> Command {
        let mut shell = self.world.program("/bin/bash");
        shell.args(["-c", script]).env("PATH", format!("{}:/usr/bin:/bin", self.world.path("bin").display()));
        shell.env("npm_config_prefix", self.world.path("")).env("npm_config_registry", &self.registry.1);
        shell.env("DIST", repo("dist"));
        shell
    }

    fn does_the_main_job(&self) {
        self.sh("pi-bridge --version").run().prints(&format!("pi-bridge {VERSION}\n"));
        let mut pty = Pty::new(&self.sh("exec pi-bridge run clean --gate"), 80, 24);
        pty.shows(&["The build is stale.", "rm -rf target"]);
        pty.answer("Allow bash?", "y");
        assert_eq!(pty.finish(), 0);
        assert!(!self.world.path("target").exists());
    }

    /// A Pi's own gate holds its call only if its root has started.
    fn has_a_working_root(&self) {
        let mut pi = self.sh("exec pi --mode rpc --no-session --bridge-gate").start();
        pi.tell(&r#"{"type":"prompt","message":"clean"}"#);
        assert_eq!(self.world.await_pending(1)[0]["payload"]["command"], "rm -rf target");
    }
}

#[test]
#[ignore = "needs scripts/package"]
fn npm_gives_the_command_and_setup_names_the_binary_itself() {
    let user = User::new();
    user.sh("npm install -g --offline $DIST/*.tgz && pi-bridge setup claude && pi-bridge setup pi")
        .run()
        .exits(0);
    user.does_the_main_job();
    assert!(
        user.world.lines(".claude/settings.json").concat().contains("/pi-bridge-linux-x64/bin/pi-bridge")
    );
    user.sh("ldd lib/node_modules/pi-bridge-linux-x64/bin/pi-bridge | grep 'statically linked'")
        .run()
        .exits(0);
    fs::remove_file(user.world.path("bin/pi-bridge")).unwrap();
    user.has_a_working_root();
}

#[test]
#[ignore = "needs scripts/package"]
fn pi_install_alone_gives_a_working_root() {
    let user = User::new();
    user.sh("PI_OFFLINE= pi install npm:pi-bridge").run().exits(0);
    user.has_a_working_root();
}

#[test]
#[ignore = "needs scripts/package"]
fn the_launcher_passes_codes_signals_and_pipes_on_and_never_makes_up_a_success() {
    let user = User::new();
    user.sh("npm install -g pi-bridge --omit=optional").run().exits(0);
    user.sh("rm -rf lib/node_modules/pi-bridge/node_modules; pi-bridge ask confirm Go")
        .run()
        .exits(127)
        .says("no binary for linux on x64");
    user.sh("npm uninstall -g pi-bridge && npm install -g pi-bridge").run().exits(0);
    user.world.write("older.cjs", "delete process.execve");
    for node in ["", "--require=./older.cjs"] {
        let sh = |script: &str| user.sh(&format!("export NODE_OPTIONS={node}; {script}"));
        sh("pi-bridge host -- sh -c 'exit 42'").run().exits(42);
        sh("pi-bridge host -- sh -c 'kill -KILL $PPID'; exit $?").run().exits(137);
        assert_eq!(
            sh("pi-bridge batch /dev/fd/5 --dry-run 5< <(echo a)").run().exits(0).json()["prompt"],
            "a"
        );
        let mut host = sh("exec pi-bridge host -- sh -c 'echo up; exec sleep 600'").start();
        host.await_stdout("up");
        host.signal(Signal::TERM);
        host.finish().exits(143);

        let wait = "echo up; until rm go 2>/dev/null; do sleep 0.05; done";
        let mut host = sh(&format!("exec nohup pi-bridge host -- sh -c '{wait}'")).start();
        host.await_stdout("up");
        host.signal(Signal::HUP);
        user.world.write("go", "");
        host.finish().exits(0);
    }
}

#[test]
#[ignore = "compiles the last commit"]
fn cargo_installs_it_by_its_git_url() {
    let user = User::new();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "install",
        "--quiet",
        "--locked",
        "--debug",
        "--git",
        &format!("file://{}", repo("").display()),
    ]);
    cargo.arg("--root").arg(user.world.path("")).arg("--target-dir").arg(repo("target/by-url"));
    // This reuses the compiled dependencies.
    cargo.env("CARGO_BUILD_BUILD_DIR", repo("target"));
    // Cargo would also take an earlier commit's crates for ours, unless a wrapper with a new path sets them apart.
    user.world.write("wrapper", "#!/bin/sh\nexec \"$@\"\n");
    user.world.program("chmod").args(["+x", "wrapper"]).run().exits(0);
    cargo.env("RUSTC_WORKSPACE_WRAPPER", user.world.path("wrapper"));
    assert!(cargo.current_dir(user.world.path("")).status().unwrap().success());
    user.does_the_main_job();
}
