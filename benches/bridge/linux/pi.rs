//! What `pi-bridge run` adds to Pi.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;

use super::host::Host;
use super::model::{self, bash, say};
use super::{BINARY, command, compare, median, time};

const STREAM_BYTES: usize = 500_000_000;

pub(super) fn run_to_end(command: &mut Command, prompt: &str) -> Duration {
    time(|| {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(prompt.as_bytes()).unwrap();
        io::copy(&mut child.stdout.take().unwrap(), &mut io::sink()).unwrap();
        assert!(child.wait().unwrap().success());
    })
}

/// Repeats the records in the file that the prompt names, and then answers.
pub(super) fn act_as_pi() {
    let records = fs::read(io::read_to_string(io::stdin()).unwrap()).unwrap();
    let chunk = records.repeat(65_536_usize.div_ceil(records.len()));
    let mut stdout = File::options().write(true).open("/dev/stdout").unwrap();
    (0..STREAM_BYTES / chunk.len()).for_each(|_| stdout.write_all(&chunk).unwrap());
    println!("{}", json!({ "type": "message_end", "message": { "role": "assistant", "content": "done" } }));
    println!("{}", json!({ "type": "agent_settled" }));
}

pub(super) fn events(home: &Path) {
    let text = "A line of the answer, with \"a quote\" in it.\n".repeat(100);
    model::serve(&home.join(".pi/agent"), vec![("go", vec![bash(&text, "seq 1000"), say(&text)])]);
    let session =
        command("pi", home).args(["--mode", "json", "-p", "--no-session", "go"]).output().unwrap().stdout;
    let session = String::from_utf8(session).unwrap();
    let delta = session.split_inclusive('\n').find(|line| line.contains("text_delta")).unwrap();
    let delta = delta.replace(&json!(text).to_string(), r#"" word""#);

    let this = std::env::current_exe().unwrap();
    for (what, records) in [("a recorded session", session), ("one-word deltas", delta)] {
        fs::write(home.join("records"), records).unwrap();
        let (mut ours, mut floor) = (command(BINARY, home), command(&this, home));
        ours.args(["run", "-", "--quiet", "--pi"]).arg(&this);
        let speed = |command: &mut Command| {
            STREAM_BYTES as f64
                / 1e6
                / median((0..5).map(|_| run_to_end(command, "records")).collect()).as_secs_f64()
        };
        let (ours, floor) = (speed(&mut ours), speed(floor.arg("--mode")));
        println!("{:<44} {ours:>5.0} MB/s   floor {floor:>5.0} MB/s", format!("Pi's events, {what}"));
    }
}

pub(super) fn run(home: &Path) {
    model::serve(&home.join(".pi/agent"), vec![("go", vec![bash("Looking.", "true"), say("Done.")])]);
    let (mut ours, mut bare) = (command(BINARY, home), command("pi", home));
    ours.args(["run", "-", "--quiet", "--ui", "inbox"]);
    bare.args(["--mode", "json", "-p", "--no-session"]);
    compare(
        "run, against bare Pi",
        20,
        || vec![run_to_end(&mut ours, "go")],
        || vec![run_to_end(&mut bare, "go")],
    );
}

/// What the extension adds to a child Pi that starts, gets one answer and exits.
pub(super) fn start(home: &Path) {
    model::serve(&home.join(".pi/agent"), vec![]);
    let host = Host::start(home, &["--ui", "inbox"]);
    let extension = command(BINARY, home).arg("extension").output().unwrap().stdout;
    // Pi loads its compiler for the first extension, whichever that is.
    fs::write(home.join("other.ts"), "export default function (): void {}").unwrap();
    let arguments = ["--mode", "json", "-p", "--no-session"];
    for (what, others) in [("beside another", &["-e", "other.ts"][..]), ("alone", &[])] {
        let (mut ours, mut bare) = (command("pi", home), command("pi", home));
        ours.args(arguments).args(others).arg("-e").arg(str::from_utf8(&extension).unwrap().trim());
        ours.envs(host.variables());
        bare.args(arguments).args(others);
        let what = format!("a child's start, {what}");
        compare(&what, 40, || vec![run_to_end(&mut ours, "hi")], || vec![run_to_end(&mut bare, "hi")]);
    }
}
