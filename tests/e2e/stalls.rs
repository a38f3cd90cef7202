//! Readers that stop reading. They may hold up output, but no deadline, signal or answerer.

use std::fs::File;
use std::io::{BufRead, BufReader, PipeReader, PipeWriter};
use std::process::{Child, Command, Stdio};

use rustix::process::Signal;
use serde_json::json;

use crate::support::peer::{request, with};
use crate::support::process::{Launch, await_end, signal};
use crate::support::{World, helper, until};

/// A pipe that is full already.
fn stalled_pipe() -> (PipeReader, PipeWriter) {
    use std::io::Write;
    let (reader, mut writer) = std::io::pipe().unwrap();
    rustix::io::ioctl_fionbio(&writer, true).unwrap();
    while writer.write(b"\n").is_ok() {}
    rustix::io::ioctl_fionbio(&writer, false).unwrap();
    (reader, writer)
}

fn fifo(world: &World, name: &str) {
    world.program("mkfifo").arg(name).run().exits(0);
}

#[track_caller]
fn ends_on_sigterm(child: &mut Child) {
    signal(child.id(), Signal::TERM);
    until("the process to exit", || child.try_wait().unwrap());
}

fn spawn(command: &mut Command, stdout: impl Into<Stdio>, stderr: impl Into<Stdio>) -> Child {
    command.stdin(Stdio::null()).stdout(stdout).stderr(stderr).spawn().unwrap()
}

#[test]
fn a_stalled_log_holds_replies_and_nothing_else() {
    let world = World::new();
    fifo(&world, "log");
    let log = File::options().read(true).write(true).open(world.path("log")).unwrap();
    world.write("rules", "[[rule]]\ntype = 'large'\nanswer = { ok = true }");
    let mut host = world.host(&["--ui", "inbox", "--log", "log", "--rules", "rules"]);
    let mut asker = host.asker();
    let large = request("1", "large", json!("x".repeat(1 << 20)));
    asker.send(&large);
    asker.send(&request("2", "held", json!(null)));
    asker.send(&with(request("3", "expires", json!(null)), "timeoutMs", 100));
    until("the deadline", || {
        matches!(&world.pending()[..], [only] if only["contentType"] == "held").then_some(())
    });

    assert!(BufReader::new(&log).lines().next().unwrap().unwrap().contains("rule 1"));
    assert_eq!(asker.receive()["payload"]["ok"], true);
    asker.send(&large);
    ends_on_sigterm(&mut host.process.child);
}

#[test]
fn a_log_or_events_pipe_that_is_never_opened_leaves_signals_working() {
    for option in ["--log", "--events"] {
        let world = World::new();
        fifo(&world, "pipe");
        let mut run = world.with_fake_pi(&["run", "hello", option, "pipe"]).start();
        // A second thread listens for signals, and a third opens the pipe.
        #[cfg(target_os = "linux")]
        until("it to wait", || {
            (std::fs::read_dir(format!("/proc/{}/task", run.child.id())).unwrap().count() > 2).then_some(())
        });
        ends_on_sigterm(&mut run.child);
    }
}

#[test]
fn unread_stderr_stops_no_request_and_no_signal() {
    let world = World::new();
    let (_unread, stderr) = stalled_pipe();
    let script = "shout; confirm Go?; mark done; hang";
    let mut host = spawn(&mut world.cli(&["host", "--", &helper(), "do", script]), Stdio::null(), stderr);
    let command = world.await_mark("done");
    ends_on_sigterm(&mut host);
    await_end(command);
}

#[test]
fn unread_stderr_costs_an_interrupted_run_no_summary() {
    let world = World::new();
    let (_unread, stderr) = stalled_pipe();
    let mut run = world.with_fake_pi(&["run", "do: shout; mark up; hang", "--json"]);
    let mut run = spawn(&mut run, File::create(world.path("out")).unwrap(), stderr);
    world.await_mark("up");
    ends_on_sigterm(&mut run);
    assert_eq!(world.json_lines("out")[0]["exitCode"], 130);
}

#[test]
fn a_batch_whose_reader_pauses_still_times_out_and_starts_nothing() {
    let world = World::new();
    let (_unread, stdout) = stalled_pipe();
    world.write("tasks", "do: await slow; say quick\ndo: mark slow; hang\ndo: mark third");
    let mut batch =
        spawn(&mut world.with_fake_pi(&["batch", "tasks", "-j2", "--timeout", "2s"]), stdout, Stdio::null());
    await_end(world.await_mark("slow"));
    ends_on_sigterm(&mut batch);
    assert!(!world.path("third").exists());
}

#[test]
fn unread_events_make_pi_wait_and_its_timeout_holds() {
    let world = World::new();
    fifo(&world, "events");
    let _unread = File::options().read(true).write(true).open(world.path("events")).unwrap();
    let script = "do: flood 100; mark flooded; hang";
    world.with_fake_pi(&["run", script, "--events", "events", "--timeout", "1s"]).run().exits(2);
    assert!(!world.path("flooded").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_a_dialog_holds_is_bounded_and_none_is_lost() {
    let world = World::new();
    let script = "$0 do 'confirm Go?' > /dev/null & $0 do 'await go; mark writer; flood 24; mark done'; wait";
    let mut pty =
        crate::support::pty::Pty::new(&world.cli(&["host", "--", "sh", "-c", script, &helper()]), 80, 24);
    pty.shows(&["Go?"]);
    world.write("go", "");
    let io = format!("/proc/{}/io", world.await_mark("writer"));
    let written =
        || std::fs::read_to_string(&io).unwrap().split_whitespace().nth(3).unwrap().parse::<usize>().unwrap();
    until("the backlog to fill", || (written() > 15 << 20).then_some(()));
    pty.shows(&["esc dismiss"]);
    assert!(written() < 18 << 20 && !world.path("done").exists());
    pty.press("y");
    assert_eq!(pty.finish(), 0);
    assert_eq!(pty.raw().matches("message_update").count(), 24);
}

#[test]
fn a_pipe_named_git_in_an_askers_folder_holds_up_nothing() {
    let world = World::new();
    world.write("odd/notes", "");
    fifo(&world, "odd/.git");
    let host = world.host(&["--ui=inbox"]);
    let ask = || {
        host.cli(&["ask", "approval", "--tool=bash", "--command=make"]).current_dir(world.path("odd")).start()
    };
    let mut first = ask();
    world.answer(&world.await_pending(1)[0], &["yes", "--save"]).exits(0);
    first.finish().exits(0);
    ask().finish().exits(0);
}

/// A pipe with no writer is read as a stalled mount is: never.
#[test]
fn while_the_rules_file_has_stalled_its_denies_hold_and_the_rest_is_asked() {
    let world = World::new();
    world.write("rules", "allow = [{ command = 'make' }]\ndeny = [{ command = 'git push' }]");
    let host = world.host(&["--ui=inbox", "--rules=rules"]);
    fifo(&world, "pipe");
    std::fs::rename(world.path("pipe"), world.path("rules")).unwrap();
    let ask = |command| host.cli(&["ask", "approval", "--tool=bash", "--command", command]).start();
    let mut allowed = ask("make");
    ask("git push").finish().exits(1);
    world.answer(&world.await_pending(1)[0], &["no"]).exits(0);
    allowed.finish().exits(1);
}
