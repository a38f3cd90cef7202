//! Children in other languages and on other machines.

use std::net::{TcpListener, TcpStream};
use std::process::Command;

use serde_json::json;

use crate::support::process::{Launch, Process};
use crate::support::pty::Pty;
use crate::support::{BINARY, World, helper, repo, until};

#[test]
#[ignore = "needs Python"]
fn the_python_client_asks_and_never_takes_a_failure_for_yes() {
    let world = World::new();
    let client = || {
        let mut python = world.program("python3");
        python.arg(repo("examples/client.py")).env("PI_SUBAGENT_CHILD_AGENT", "py");
        python
    };
    client().run().exits(0).prints("not publishing\n");
    client()
        .envs(world.host(&[]).vars())
        .run()
        .exits(1)
        .prints("")
        .says("Nobody could be asked: the root has no");
    let dead = client().env(pi_bridge_core::var::SOCKET, world.endpoint()).run();
    assert!(dead.exits(1).stderr.starts_with("Nobody could be asked: ") && dead.stderr.lines().count() == 1);

    let host = world.host(&["--ui", "inbox"]);
    let mut asked = client().envs(host.vars()).start();
    let pending = &world.await_pending(1)[0];
    assert_eq!(
        (&pending["agentPath"], &pending["lastMessage"]),
        (&json!(["py"]), &json!("All **tests** pass."))
    );
    world.answer(pending, &["yes"]).exits(0);
    asked.finish().exits(0).prints("publishing\n");
}

/// Starts an sshd of our own on loopback, and writes the `config` that leads there as `far`.
fn sshd(world: &World) -> Process {
    for key in ["host_key", "key"] {
        world.program("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", key]).run().exits(0);
    }
    let (home, address) = (
        world.path("").display().to_string(),
        TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap(),
    );
    let server = format!(
        "ListenAddress {address}\nHostKey {home}host_key\nAuthorizedKeysFile {home}key.pub\nPidFile none\n\
         StrictModes no\nSetEnv HOME={home}\n"
    );
    let client = format!(
        "Host far\nHostName 127.0.0.1\nPort {}\nIdentityFile {home}key\nUserKnownHostsFile {home}known\n\
         StrictHostKeyChecking accept-new\nBatchMode yes\nLogLevel error\n",
        address.port()
    );
    world.write("sshd_config", server);
    world.write("config", client);
    let mut sshd =
        world.program("/usr/sbin/sshd").args(["-D", "-e", "-f", &format!("{home}sshd_config")]).start();
    until("sshd", || {
        assert!(sshd.child.try_wait().unwrap().is_none());
        TcpStream::connect(address).ok()
    });
    sshd
}

fn ssh(world: &World) -> Command {
    let mut ssh = world.program("ssh");
    ssh.args(["-F", "config"]);
    ssh
}

#[test]
#[ignore = "needs sshd"]
fn ssh_forwards_a_question_and_a_cut_link_withdraws_it() {
    let world = World::new();
    let (_sshd, host) = (sshd(&world), world.host(&["--ui", "inbox"]));
    // As docs/remote.md does it: the token travels on stdin.
    let ask = |socket: &str| {
        let far = world.path(socket).display().to_string();
        let script = format!(
            "read -r PI_SUBAGENT_UI_BRIDGE_AUTH_TOKEN; export PI_SUBAGENT_UI_BRIDGE_AUTH_TOKEN \
             PI_SUBAGENT_UI_BRIDGE_ROOT_SOCKET={far} PI_SUBAGENT_CHILD_AGENT=far; {BINARY} ask input Name?; echo $? >> {far}.code"
        );
        let forward = format!("{far}:{}", host.endpoint);
        let mut ssh =
            ssh(&world).args(["-o", "ExitOnForwardFailure=yes", "-R", &forward, "far", &script]).start();
        ssh.tell(&host.token);
        ssh
    };
    let mut answered = ask("one");
    let mut attach = Pty::new(ssh(&world).args(["-t", "far", BINARY, "attach"]), 40, 12);
    attach.answer("far asks", "by phone\r");
    answered.finish().exits(0).prints("by phone\n");

    let mut cut = ask("two");
    attach.shows(&["far asks"]);
    world.await_pending(1);
    cut.kill();
    attach.shows(&["Nothing is waiting"]);
    assert_eq!(world.await_lines("two.code", 1), ["6"]);
}

#[test]
#[ignore = "needs sshd and GNU parallel"]
fn ssh_forwards_the_questions_of_shards_that_gnu_parallel_starts() {
    let world = World::new();
    let (_sshd, host) = (sshd(&world), world.host(&["--ui=inbox"]));
    let home = world.path("").display().to_string();
    world.write("bin/ssh", format!("#!/bin/sh\nexec /usr/bin/ssh -F {home}config \"$@\""));
    world.program("chmod").args(["+x", "bin/ssh"]).run().exits(0);
    let tasks: Vec<_> = (1..12).map(|n| format!("do: say {n}")).collect();
    world.write("tasks", tasks.join("\n") + "\ndo: confirm Go?; exit 9");

    let batch =
        format!("cd {home} && {BINARY} batch tasks --pi {} --shard {{#}}/3 --out shard{{#}}", helper());
    let mut parallel = world.program("parallel");
    parallel
        .args(["-q", "-j0"])
        .arg(repo("examples/over-ssh.sh"))
        .args(["{}", &batch, ":::", "far", "far", "far"]);
    let mut parallel = parallel.env("PATH", format!("{home}bin:/usr/bin:/bin")).envs(host.vars()).start();
    let pending = &world.await_pending(1)[0];
    assert_eq!(pending["agentPath"], json!(["far", "task-do-confirm-go-exit-9-2cede0"]));
    world.answer(pending, &["yes"]).exits(0);
    // GNU parallel exits with the number of jobs that failed.
    parallel.finish().exits(1);
    let totals = &world.cli(&["report", "shard1", "shard2", "shard3", "--json"]).run().json()["totals"];
    assert_eq!(
        json!([totals["runs"], totals["done"], totals["failed"], totals["approved"]]),
        json!([12, 11, 1, 1])
    );
}
