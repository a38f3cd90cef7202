//! Against other people's programs: Pi, the MCP SDK, Python and OpenSSH.

#[cfg(unix)]
mod gate;
#[cfg(unix)]
mod guards;
#[cfg(unix)]
mod guide;
#[cfg(unix)]
mod headless;
#[cfg(unix)]
mod mcp;
#[cfg(unix)]
mod mirrors;
pub(crate) mod model;
#[cfg(unix)]
mod night;
#[cfg(unix)]
mod packages;
#[cfg(unix)]
mod remote;
#[cfg(unix)]
pub(crate) mod root;
#[cfg(unix)]
mod rules;
#[cfg(unix)]
mod screens;
#[cfg(unix)]
mod sessions;
#[cfg(unix)]
mod steering;
#[cfg(unix)]
mod verdicts;

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::Value;

use self::model::{Turn, bash, say};
use crate::support::process::Launch;
use crate::support::{BINARY, World, repo};

const SETTINGS: &str = ".pi/agent/settings.json";

pub(crate) fn pi_example(name: &str) -> String {
    let path = repo("node_modules/@earendil-works/pi-coding-agent/examples/extensions").join(name);
    assert!(path.exists(), "Pi is not installed here; run these tests through scripts/test");
    path.to_str().unwrap().to_owned()
}

/// The folder of a package from npm.
fn package(name: &str) -> String {
    let path = repo("tests/packages/node_modules").join(name);
    assert!(path.exists(), "{name} is not installed here; run these tests through scripts/test");
    path.to_str().unwrap().to_owned()
}

/// Changes the settings of the world's Pi.
pub(crate) fn configure(world: &World, change: impl FnOnce(&mut Value)) {
    let mut settings: Value = fs::read_to_string(world.path(SETTINGS)).unwrap().parse().unwrap();
    change(&mut settings);
    world.write(SETTINGS, settings.to_string());
}

/// Installs our extension as the docs say to, beside these packages.
pub(crate) fn install(world: &World, packages: &[String]) {
    configure(world, |settings| settings["packages"] = packages.into());
    world.cli(&["setup", "pi"]).run().exits(0);
}

pub(crate) fn fixture(name: &str) -> String {
    repo("tests/fixtures").join(name).to_str().unwrap().to_owned()
}

/// A world whose Pi talks to a scripted model. The prompt `clean` makes it remove `target`.
pub(crate) fn world_with(mut scripts: Vec<(&'static str, Vec<Turn>)>) -> World {
    let world = World::new();
    world.write("target/file", "");
    scripts.push(("clean", vec![bash("The build is **stale**.", "rm -rf target"), say("Result: {result}")]));
    model::serve(&world.path(".pi/agent"), scripts);
    world
}

/// Pi or any other program, with the binary under test on its PATH.
pub(crate) fn with_binary(world: &World, program: impl AsRef<Path>, args: &[&str]) -> Command {
    let path = env::var_os("PATH").unwrap();
    let folders = [Path::new(BINARY).parent().unwrap().to_owned()].into_iter().chain(env::split_paths(&path));
    let mut command = world.program(program.as_ref());
    command.args(args).env("PATH", env::join_paths(folders).unwrap());
    command
}
