//! From a key in a terminal to the redrawn dialog on it.

use std::io::{Read, Write};
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, PtySize, native_pty_system};
use serde_json::json;

use super::model::{self, bash, call, say};
use super::{BINARY, command, median, time};

const QUESTION: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/node_modules/@earendil-works/pi-coding-agent/examples/extensions/question.ts"
);

struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    output: Box<dyn Read + Send>,
    keyboard: Box<dyn Write + Send>,
    parser: vt100::Parser,
}

impl Terminal {
    fn start(home: &Path, args: &[&str]) -> Self {
        let mut program = CommandBuilder::from_argv(args.iter().map(Into::into).collect());
        program.env_clear();
        program.cwd(home);
        command(BINARY, home).get_envs().for_each(|(name, value)| program.env(name, value.unwrap()));
        let pair = native_pty_system().openpty(PtySize::default()).unwrap();
        Self {
            child: pair.slave.spawn_command(program).unwrap(),
            output: pair.master.try_clone_reader().unwrap(),
            keyboard: pair.master.take_writer().unwrap(),
            parser: vt100::Parser::default(),
        }
    }

    fn press_until(&mut self, keys: &str, text: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        while !self.parser.screen().contents().contains(text) {
            let mut chunk = [0; 8192];
            let size = self.output.read(&mut chunk).unwrap();
            self.parser.process(&chunk[..size]);
        }
    }

    fn measure(&mut self, what: &str, steps: [(&str, &str); 2]) {
        let sample = |&(keys, text): &(&str, &str)| {
            // As fast as a held key repeats.
            sleep(Duration::from_millis(30));
            time(|| self.press_until(keys, text))
        };
        println!("{what:<44} {:>10.2?}", median(steps.iter().cycle().take(200).map(sample).collect()));
    }
}

/// The component runs in a headless Pi.
pub(super) fn key(home: &Path) {
    let question = json!({ "question": "Which?", "options": [{ "label": "Red" }, { "label": "Blue" }] });
    model::serve(&home.join(".pi/agent"), vec![("go", vec![call("question", question), say("Done.")])]);
    let mut terminal = Terminal::start(home, &[BINARY, "run", "go", "-q", "-e", QUESTION]);
    terminal.press_until("", "ctrl-x dismiss");
    terminal.measure("a key, to the redrawn screen", [("\x1b[B", "> 2."), ("\x1b[A", "> 1.")]);
    terminal.press_until("\r", "Done.");
    terminal.child.wait().unwrap();
}

/// The key goes from Pi to the sidecar, and the rows come back.
pub(super) fn key_in_root(home: &Path) {
    model::serve(
        &home.join(".pi/agent"),
        vec![("go", vec![bash("Tidying.", "rm -rf target"), say("Done.")])],
    );
    assert!(command(BINARY, home).args(["setup", "pi"]).output().unwrap().status.success());
    let mut terminal = Terminal::start(home, &["pi", "--no-session", "go", "--bridge-gate"]);
    terminal.press_until("", "esc dismiss");
    terminal.measure("a key, to the redrawn dialog in a root Pi", [("\x1b[A", "❯ 1."), ("\x1b[B", "❯ 2.")]);
    terminal.child.kill().unwrap();
    terminal.child.wait().unwrap();
}
