//! Today's binary beside the released one, which `scripts/compat` builds.

use std::process::Command;

use crate::support::process::Launch;
use crate::support::{BINARY, World};

fn released() -> String {
    std::env::var("PI_BRIDGE_RELEASED").expect("run this through scripts/compat")
}

fn command(world: &World, binary: &str, args: &[&str]) -> Command {
    let mut command = world.program(binary);
    command.args(args);
    command
}

#[test]
#[ignore = "needs the released binary"]
fn either_build_can_be_the_root_a_nested_root_the_child_or_the_answerer() {
    let builds = [BINARY.to_owned(), released()];
    for mix in 0..16 {
        let [root, nested, child, answerer] = [0, 1, 2, 3].map(|role| builds[(mix >> role) & 1].as_str());
        let world = World::new();
        let host = world.host_from(&mut command(&world, root, &["host", "--ui", "inbox"]));
        let ask = |args: &[&str]| {
            command(&world, nested, &["host", "--", child, "ask"]).args(args).envs(host.vars()).start()
        };
        let answer = |args: &[&str]| {
            let id = world.await_pending(1)[0]["id"].as_str().unwrap().to_owned();
            assert_eq!(command(&world, answerer, &["pending", "--json"]).run().json()[0]["id"], id);
            command(&world, answerer, &["answer", &id]).args(args).run()
        };

        let mut select = ask(&["select", "Where?", "a", "b"]);
        answer(&["c"]).exits(1).says("still waits");
        answer(&["b", "--always"]).exits(0);
        select.finish().exits(0).prints("b\n");
        ask(&["select", "Where?", "a", "b"]).finish().exits(0).prints("b\n");

        let mut confirm = ask(&["confirm", "Go?"]);
        let unknown = world.await_pending(1)[0]["id"].as_str().unwrap().to_owned() + "99";
        command(&world, answerer, &["answer", &unknown, "yes"]).run().exits(1).says("there is no request");
        answer(&["--dismiss"]).exits(0);
        confirm.finish().exits(3);
    }
}

#[test]
#[ignore = "needs the released binary"]
fn no_secret_goes_through_a_released_root_or_to_a_released_answerer() {
    let (world, old) = (World::new(), released());
    for [root, nested] in [[&old, BINARY], [BINARY, &old]] {
        let host = world.host_from(&mut command(&world, root, &["host", "--ui", "inbox"]));
        let mut ask = command(&world, nested, &["host", "--", BINARY, "ask", "secret", "Token?"]);
        ask.envs(host.vars()).run().exits(5).says("too old to keep a secret");
    }
    let host = world.host(&["--ui=inbox"]);
    let _asked = host.cli(&["ask", "secret", "Token?"]).start();
    world.await_pending(1);
    command(&world, &old, &["pending", "--json"]).run().prints("[]\n");
}
