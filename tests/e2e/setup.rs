//! `setup`, on settings as people have them.

use std::fs;

use serde_json::{Value, json};

use crate::support::World;
use crate::support::process::Launch;

const PI: &str = ".pi/agent/settings.json";

fn read(world: &World, name: &str) -> String {
    fs::read_to_string(world.path(name)).unwrap()
}

fn packages(world: &World) -> Value {
    read(world, PI).parse::<Value>().unwrap()["packages"].take()
}

#[test]
fn pi_gets_the_extension_first_and_keeps_every_other_byte() {
    let world = World::new();
    let before = "{\r\n\t\"z\": 1.0,\r\n\t\"packages\": [\r\n\t\t\"npm:pi-bridge-helper\"\r\n\t],\r\n\t\"a\": 9007199254740993\r\n}";
    world.write(PI, before);
    assert!(world.cli(&["setup", "pi", "--dry-run"]).run().exits(0).stdout.contains("pi-bridge.ts"));
    assert!(read(&world, PI) == before && !world.path(".pi-bridge").exists());

    world.cli(&["setup", "pi"]).run().exits(0).says("added to");
    assert!(fs::exists(packages(&world)[0].as_str().unwrap()).unwrap());
    world.cli(&["setup", "pi"]).run().exits(0).says("needs no change");
    world.cli(&["setup", "pi", "--remove"]).run().exits(0);
    assert_eq!(read(&world, PI), before);
}

#[test]
fn an_install_from_npm_or_git_is_moved_and_not_doubled() {
    for ours in
        [json!("npm:pi-bridge@0.2.0"), json!({ "source": "git:git@example.com:someone/pi-bridge.git@v1" })]
    {
        let world = World::new();
        world.write(PI, json!({ "packages": ["npm:@other/pi-bridge", ours] }).to_string());
        world.cli(&["setup", "pi"]).run().exits(0);
        assert_eq!(packages(&world), json!([ours, "npm:@other/pi-bridge"]));
    }
}

#[test]
fn settings_that_make_no_sense_are_left_alone() {
    let world = World::new();
    world.cli(&["setup", "pi", "--remove"]).run().exits(0);
    assert!(!world.path(PI).exists());
    for text in ["{\"packages\": [", "[]", "{\"packages\": \"npm:x\"}"] {
        world.write(PI, text);
        world.cli(&["setup", "pi"]).run().exits(1).says("is left alone");
        assert_eq!(read(&world, PI), text);
    }
}

#[cfg(unix)]
#[test]
fn a_linked_settings_file_stays_a_link() {
    let world = World::new();
    world.write("dotfiles/pi.json", "{}");
    fs::create_dir_all(world.path(".pi/agent")).unwrap();
    std::os::unix::fs::symlink(world.path("dotfiles/pi.json"), world.path(PI)).unwrap();
    world.cli(&["setup", "pi"]).run().exits(0);
    assert!(world.path(PI).is_symlink() && read(&world, "dotfiles/pi.json").contains("pi-bridge.ts"));
}

#[test]
fn doctor_takes_no_namesake_for_the_extension() {
    let world = World::new();
    world.write("pi-bridge/notes/package.json", r#"{"name":"notes"}"#);
    let sources = [json!("npm:pi-bridge-helper"), json!(world.path("pi-bridge/notes"))];
    world.write(PI, json!({ "packages": sources }).to_string());
    let report = world.cli(&["doctor"]).env("PATH", "").run().exits(1).stdout.clone();
    assert!(report.contains("not installed") && report.contains("work without that"), "{report}");
}
