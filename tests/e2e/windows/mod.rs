//! Real programs for Windows, under Wine or on Windows itself. Wine garbles a console's drawing, so these tests go by
//! what a key has done.

mod console;
mod install;
mod night;
mod pi;

use std::os::windows::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use crate::support::process::{Launch, Process};
use crate::support::{World, helper, until};

/// A command on a console of its own.
struct Console<'a> {
    world: &'a World,
    helper: Process,
}

impl<'a> Console<'a> {
    fn new(world: &'a World, command: &Command) -> Self {
        let mut outer = world.program(helper());
        outer
            .arg("console")
            .arg(command.get_program())
            .args(command.get_args())
            .creation_flags(CREATE_NO_WINDOW);
        outer.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        Self { world, helper: outer.start() }
    }

    fn screen(&self) -> String {
        self.world.lines("screen").concat()
    }

    fn press(&mut self, keys: &str) {
        self.helper.tell(&json!(keys));
    }

    /// A dialog takes no key for a moment after it appears, and only its drawing says when that is over.
    #[track_caller]
    fn press_until(&mut self, keys: &str, is_taken: impl Fn() -> bool) {
        let mut pressed = Instant::now();
        until("the dialog to take the key", || {
            let is_done = is_taken();
            if !is_done && pressed.elapsed() > Duration::from_secs(3) {
                self.press(keys);
                pressed = Instant::now();
            }
            is_done.then_some(())
        });
    }
}

impl Drop for Console<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- screen\n{}", self.screen());
        }
        drop(self.helper.child.stdin.take());
        _ = self.helper.child.wait();
    }
}
