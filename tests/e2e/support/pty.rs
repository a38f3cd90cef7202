//! A real terminal, and what a person would see on it.

use std::io::Write;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::until;

/// What a terminal goes on showing during a synchronized update, so that no test reads half a frame.
#[derive(Default)]
struct LastFrame(Option<vt100::Screen>);

impl vt100::Callbacks for LastFrame {
    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        prefix: Option<u8>,
        _: Option<u8>,
        params: &[&[u16]],
        action: char,
    ) {
        if let (Some(b'?'), [[2026]], 'h' | 'l') = (prefix, params, action) {
            self.0 = (action == 'h').then(|| screen.clone());
        }
    }
}

struct Seen {
    parser: vt100::Parser<LastFrame>,
    bytes: Vec<u8>,
}

pub(crate) struct Pty {
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    seen: Arc<Mutex<Seen>>,
    reader: JoinHandle<()>,
}

impl Pty {
    pub(crate) fn new(command: &Command, cols: u16, rows: u16) -> Self {
        let pair = native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(command.get_current_dir().unwrap());
        builder.env_clear();
        builder.env("TERM", "xterm-256color");
        command.get_envs().for_each(|(name, value)| builder.env(name, value.unwrap()));
        let child = pair.slave.spawn_command(builder).unwrap();

        let (rows, cols) = (rows.try_into().unwrap(), cols.try_into().unwrap());
        let parser = vt100::Parser::new_with_callbacks(rows, cols, 0, LastFrame::default());
        let seen = Arc::new(Mutex::new(Seen { parser, bytes: Vec::new() }));
        let (mut output, sink) = (pair.master.try_clone_reader().unwrap(), Arc::clone(&seen));
        let reader = thread::spawn(move || {
            let mut chunk = vec![0; 1 << 16];
            while let Ok(size @ 1..) = output.read(&mut chunk) {
                let mut seen = sink.lock().unwrap();
                seen.parser.process(&chunk[..size]);
                seen.bytes.extend(&chunk[..size]);
            }
        });
        Self { keyboard: pair.master.take_writer().unwrap(), master: pair.master, child, seen, reader }
    }

    pub(crate) fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub(crate) fn screen(&self) -> String {
        let parser = &self.seen.lock().unwrap().parser;
        let screen = parser.callbacks().0.as_ref().unwrap_or(parser.screen());
        screen.rows(0, screen.size().1.into()).collect::<Vec<_>>().join("\n")
    }

    /// Every byte that reached the terminal.
    pub(crate) fn raw(&self) -> String {
        String::from_utf8_lossy(&self.seen.lock().unwrap().bytes).into_owned()
    }

    /// Waits for a screen that has all of `texts`.
    #[track_caller]
    pub(crate) fn shows(&self, texts: &[&str]) -> String {
        until(&format!("{texts:?}"), || {
            let (has_ended, screen) = (self.reader.is_finished(), self.screen());
            let is_there = texts.iter().all(|text| screen.contains(text));
            assert!(is_there || !has_ended, "{texts:?} never came");
            is_there.then_some(screen)
        })
    }

    #[track_caller]
    pub(crate) fn drops(&self, text: &str) {
        until(&format!("{text:?} to go"), || (!self.screen().contains(text)).then_some(()));
    }

    pub(crate) fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for one of our dialogs to take keys, and then presses them.
    #[track_caller]
    pub(crate) fn answer(&mut self, title: &str, keys: &str) {
        self.shows(&[title, "esc dismiss"]);
        self.press(keys);
    }

    /// The same for any dialog in Pi, Pi's own too, which don't say when they take keys.
    #[track_caller]
    pub(crate) fn answer_in_pi(&mut self, title: &str, keys: &str) {
        self.shows(&[title]);
        thread::sleep(Duration::from_millis(900));
        until(&format!("{title:?} to take keys"), || {
            let screen = self.screen();
            let is_quiet_time = screen.contains("\n…") || screen.contains("you were typing…");
            (screen.contains(title) && !is_quiet_time).then_some(())
        });
        self.press(keys);
    }

    /// Types at a person's pace.
    pub(crate) fn type_slowly(&mut self, keys: &str) {
        for key in keys.chars() {
            self.press(&key.to_string());
            thread::sleep(Duration::from_millis(40));
        }
    }

    pub(crate) fn echoes(&self) -> bool {
        self.master.get_termios().unwrap().local_flags.bits() & libc::ECHO != 0
    }

    /// Whether no dialog has the screen.
    pub(crate) fn is_restored(&self) -> bool {
        !self.seen.lock().unwrap().parser.screen().alternate_screen()
    }

    /// Blanks the screen too, so that a test sees only what the program draws afterwards.
    pub(crate) fn resize(&self, cols: u16, rows: u16) {
        let parser = &mut self.seen.lock().unwrap().parser;
        parser.screen_mut().set_size(rows.try_into().unwrap(), cols.try_into().unwrap());
        parser.process(b"\x1b[?2026l\x1b[2J");
        self.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
    }

    /// Waits for the exit code, and checks that the terminal is as it was found.
    #[track_caller]
    pub(crate) fn finish(&mut self) -> u32 {
        let status = until("the process to exit", || self.child.try_wait().unwrap());
        until("the terminal to close", || self.reader.is_finished().then_some(()));
        let screen = self.seen.lock().unwrap().parser.screen().clone();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        let modes = self.master.get_termios().unwrap().local_flags.bits();
        assert_eq!(modes & (libc::ECHO | libc::ICANON), libc::ECHO | libc::ICANON);
        status.exit_code()
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("--- screen\n{}", self.screen());
        }
        if self.child.try_wait().unwrap().is_none() {
            _ = self.child.kill();
        }
    }
}
