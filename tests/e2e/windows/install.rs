//! The npm tarballs, and the service.

use std::{env, fs};

use crate::real::world_with;
use crate::support::process::Launch;
use crate::support::{BINARY, World, repo, until};

#[test]
#[ignore = "needs Node"]
fn npm_gives_the_command_and_setup_names_the_binary_itself() {
    let world = world_with(vec![]);
    let exe = std::path::absolute(BINARY).unwrap();
    for binary in [&[][..], &["win32-x64", exe.to_str().unwrap()]] {
        world.program("node").arg(repo("npm/pack.mjs")).arg("dist").args(binary).run().exits(0);
    }
    let tarballs = fs::read_dir(world.path("dist")).unwrap().map(|it| it.unwrap().path());
    let mut npm = world.program("npm.cmd");
    npm.args(["install", "-g", "--offline", "--prefix"])
        .arg(world.path("My npm"))
        .args(tarballs)
        .run()
        .exits(0);
    let shim = world.path(r"My npm\pi-bridge.cmd");
    if env::var_os("WINEPREFIX").is_some() {
        // Wine's cmd silently stops at it.
        let text =
            fs::read_to_string(&shim).unwrap().replace("goto #_undefined_# 2>NUL || title %COMSPEC% & ", "");
        fs::write(&shim, text).unwrap();
    }
    world.program(&shim).args(["run", "hello"]).run().exits(0).says("done");
    world.program(&shim).args(["ask", "confirm", "Go?"]).run().exits(5);
    world.program(&shim).args(["setup", "codex"]).run().exits(0);
    assert!(world.lines(".codex/config.toml").concat().contains("/pi-bridge-win32-x64/bin/pi-bridge.exe"));
}

#[test]
fn the_command_that_the_task_scheduler_is_given_serves() {
    let world = World::new();
    let task = world.cli(&["setup", "web", "--port=0", "--dry-run"]).run().exits(0).stdout.clone();
    let field = |name: &str| task.split_once(&format!("<{name}>")).unwrap().1.split_once('<').unwrap().0;
    let mut command = world.program(field("Command"));
    let _service = std::os::windows::process::CommandExt::raw_arg(&mut command, field("Arguments")).start();
    until("a link", || world.cli(&["web", "pair"]).run().stdout.contains("/#").then_some(()));
}
