//! A key in a terminal, to a component in real Pi, and its new frame back on that terminal.

use std::io::{Read, Write};
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use serde_json::json;

use super::model::{self, call, say};
use super::{BINARY, command, median, time};

const QUESTION: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/node_modules/@earendil-works/pi-coding-agent/examples/extensions/question.ts"
);

pub(super) fn key(home: &Path) {
    let question = json!({ "question": "Which?", "options": [{ "label": "Red" }, { "label": "Blue" }] });
    model::serve(&home.join(".pi/agent"), vec![("go", vec![call("question", question), say("Done.")])]);
    let mut run =
        CommandBuilder::from_argv([BINARY, "run", "go", "-q", "-e", QUESTION].map(Into::into).into());
    run.env_clear();
    command(BINARY, home).get_envs().for_each(|(name, value)| run.env(name, value.unwrap()));
    let pair = native_pty_system().openpty(PtySize::default()).unwrap();
    let mut child = pair.slave.spawn_command(run).unwrap();
    let (mut output, mut keyboard) =
        (pair.master.try_clone_reader().unwrap(), pair.master.take_writer().unwrap());
    let mut terminal = vt100::Parser::default();
    let mut press_until = |keys: &str, text: &str| {
        keyboard.write_all(keys.as_bytes()).unwrap();
        while !terminal.screen().contents().contains(text) {
            let mut chunk = [0; 8192];
            let size = output.read(&mut chunk).unwrap();
            terminal.process(&chunk[..size]);
        }
    };
    press_until("", "ctrl-x dismiss");
    let sample = |&(keys, text): &(&str, &str)| {
        // As fast as a held key repeats.
        sleep(Duration::from_millis(30));
        time(|| press_until(keys, text))
    };
    let times = [("\x1b[B", "> 2."), ("\x1b[A", "> 1.")].iter().cycle().take(200).map(sample).collect();
    println!("{:<44} {:>10.2?}", "a key, to the redrawn screen", median(times));
    press_until("\r", "Done.");
    child.wait().unwrap();
}
