//! Gives a hosted command the keys while no dialog wants them.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::queue::LATE_ENTER_TIME;
use crate::platform::typing::{CommandInput, Typing};

/// How soon to look again at the command's modes, or at a terminal that somebody else has.
const LOOK_TIME: Duration = Duration::from_millis(50);

/// Clones share it. It does nothing until it is started.
#[derive(Clone, Default)]
pub(crate) struct Relay(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    typing: Option<Typing>,
    is_paused: bool,
    is_ended: bool,
    resumed_at: Option<Instant>,
}

/// The command gets the keys again once this is dropped.
pub(crate) struct Paused {
    relay: Relay,
    /// When the person last typed, if that left half a line.
    pub(crate) mid_line_at: Option<Instant>,
}

impl Relay {
    pub(crate) fn start(&self) -> io::Result<CommandInput> {
        let (typing, readiness, input) = Typing::open()?;
        self.state().typing = Some(typing);
        let relay = self.clone();
        let pass_keys = move || {
            loop {
                let is_ready = readiness.wait(LOOK_TIME);
                match relay.pass_on() {
                    Some(false) if is_ready => std::thread::sleep(LOOK_TIME),
                    Some(_) => {}
                    None => break,
                }
            }
        };
        std::thread::Builder::new().name("typing".into()).spawn(pass_keys)?;
        Ok(input)
    }

    /// `None` once no more will come. The command's input stays open, since nobody has ended it.
    fn pass_on(&self) -> Option<bool> {
        let mut state = self.state();
        // An Enter that follows a dialog's `y` must not take the default of the command's next prompt.
        let drops_blank_line = state.resumed_at.is_some_and(|at| at.elapsed() < LATE_ENTER_TIME);
        match (state.is_ended, state.is_paused) {
            (true, _) => None,
            (false, true) => Some(false),
            (false, false) => state.typing.as_mut()?.pass_on(drops_blank_line).ok(),
        }
    }

    pub(crate) fn pause(&self) -> Paused {
        let mut state = self.state();
        state.is_paused = true;
        let is_ended = state.is_ended;
        let mid_line_at = state.typing.as_mut().filter(|_| !is_ended).and_then(|typing| {
            _ = typing.stand_back();
            typing.mid_line_at
        });
        Paused { relay: self.clone(), mid_line_at }
    }

    /// What is typed from now on is the shell's.
    pub(crate) fn end(&self) {
        let mut state = self.state();
        state.is_ended = true;
        _ = state.typing.as_mut().map(Typing::restore);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        let mut state = self.relay.state();
        (state.is_paused, state.resumed_at) = (false, Some(Instant::now()));
    }
}
