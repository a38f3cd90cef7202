//! Secrets, and the programs that ask for them.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::process::Launch;
use crate::support::pty::Pty;
use crate::support::{BINARY, World, handler};

pub(crate) const SECRET: &str = "hunter2-zebra";

#[track_caller]
pub(crate) fn assert_no_file_has_it(folder: &Path) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|it| !it.is_symlink())
    {
        if path.is_dir() {
            assert_no_file_has_it(&path);
        } else if path.is_file() {
            assert!(
                !String::from_utf8_lossy(&fs::read(&path).unwrap()).contains(SECRET),
                "{}",
                path.display()
            );
        }
    }
}

#[test]
fn only_a_person_supplies_one_and_only_through_stdin() {
    let world = World::new();
    world.write("rules", "[[rule]]\nanswer = { value = 'x' }\n[[rule]]\nanswer = 'no'");
    let host = world.host(&["--ui=inbox", "--rules=rules", "--log=log", &handler("ui.secret")]);
    for _ in 0..2 {
        let mut asked = host.cli(&["host", "--log=inner", "--", BINARY, "ask", "secret", "Token?"]).start();
        let pending = &world.await_pending(1)[0];
        for refused in [&["x"][..], &["--raw", r#"{"value":"x"}"#]] {
            world.answer(pending, refused).exits(1).says("--stdin");
        }
        let answer = ["answer", pending["id"].as_str().unwrap(), "--stdin", "--always"];
        world.cli(&answer).run().exits(4).says("is empty");
        world.cli(&answer).run_with(format!("{SECRET}\r\n")).exits(0);
        asked.finish().exits(0).prints(&format!("{SECRET}\n"));
    }
    host.cli(&["ask", "secret", "Token?", "--default=x"]).run().exits(4);
    assert_eq!(world.json_lines("log")[0]["outcome"], "answered");
    assert_no_file_has_it(&world.path(""));
}

#[test]
#[ignore = "needs ssh-keygen and Git"]
fn ssh_keygen_and_git_are_answered_in_masked_dialogs() {
    let world = World::new();
    let script = "ssh-keygen -q -t ed25519 -f key && ssh-keygen -y -f key >public &&
        echo url=https://example.invalid | git credential fill | cksum >sum && pi-bridge ask secret Last?";
    let mut pty =
        Pty::new(&world.cli(&["host", "--askpass", "--log=log", "--", "sh", "-c", script]), 100, 24);
    for title in [
        "(empty for no passphrase)",
        "same passphrase again",
        "Enter passphrase:",
        "Username for",
        "Password for",
    ] {
        pty.answer(title, if title == "Username for" { "someone" } else { SECRET });
        pty.shows(&[if title == "Username for" {
            "someone"
        } else {
            "•••••••••••••"
        }]);
        pty.press("\r");
    }
    pty.shows(&["The agent that asks can read what you type."]);
    pty.answer("Last?", "\x1b");
    assert_eq!(pty.finish(), 3);
    let filled = format!("protocol=https\nhost=example.invalid\nusername=someone\npassword={SECRET}\n");
    assert_eq!(world.program("cksum").run_with(filled).stdout.trim(), world.lines("sum")[0]);
    world.program("ssh-keygen").args(["-y", "-P", SECRET, "-f", "key"]).run().exits(0);
    assert!(!pty.raw().contains("zebra"));
    assert_no_file_has_it(&world.path(""));
}

#[test]
fn askpass_exits_0_only_on_an_answer_and_leaves_the_users_variables_alone() {
    let world = World::new();
    let host = world.host(&["--ui=inbox"]);
    let run = |script: &str| {
        host.cli(&["host", "--askpass", "--", "sh", "-c", script]).env("GIT_ASKPASS", "mine").start()
    };
    run("echo $GIT_ASKPASS,$GIT_TERMINAL_PROMPT,$SSH_ASKPASS_REQUIRE").finish().prints("mine,,force\n");
    let emptied = host
        .cli(&["host", "--askpass", "--", "sh", "-c", "test -x \"$GIT_ASKPASS\""])
        .env("GIT_ASKPASS", "")
        .run();
    emptied.exits(0);
    for script in [
        "SSH_ASKPASS_PROMPT=confirm $SSH_ASKPASS 'Allow use of key?'",
        "$SUDO_ASKPASS 'Continue connecting (yes/no/[fingerprint])? '",
    ] {
        for (answer, code, printed) in [("yes", 0, "yes\n"), ("no", 1, ""), ("--dismiss", 1, "")] {
            let mut asked = run(script);
            let pending = &world.await_pending(1)[0];
            assert_eq!(pending["contentType"], json!("ui.confirm"));
            world.answer(pending, &[answer]).exits(0);
            asked.finish().exits(code).prints(printed);
        }
    }
    run("env -i $SSH_ASKPASS --help").finish().exits(1).prints("");
}
