//! Tells a person who has turned to a dialog from one who is typing at something else.

use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent};

use crate::platform::keys::{is_unlocking, letter};

/// Nobody reacts to a dialog faster than this, or stops typing for less.
const QUIET_TIME: Duration = Duration::from_millis(300);

/// How long a lone key waits to see whether it was the start of a word.
const SETTLE_TIME: Duration = Duration::from_millis(400);

/// What a key would do in the open dialog.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    Nothing,
    /// Enter, on an option that the person hasn't moved to.
    Idle,
    /// It scrolls, which is harmless at any time.
    Scroll,
    /// It would answer, but turns a page since the question hasn't all been seen.
    PageOn,
    /// It moves, with a key that is no part of a word.
    Move,
    /// A character that chooses or toggles something, and doesn't answer yet.
    Mark,
    /// It goes into a text field.
    Text,
    /// It answers one question of several.
    Advance,
    Answer,
    Dismiss,
}

#[derive(Default)]
pub(super) struct Guard {
    shown_at: Option<Instant>,
    quiet_until: Option<Instant>,
    is_locked: bool,
    /// The person has done something that typing doesn't do.
    is_engaged: bool,
    /// A key that counts once nothing has followed it by this time.
    held: Option<(KeyEvent, Instant)>,
    /// The latest key that did something, and when it came.
    previous: Option<(Meaning, Instant)>,
}

impl Guard {
    pub(super) fn is_shown(&self) -> bool {
        self.shown_at.is_some()
    }

    pub(super) fn is_locked(&self) -> bool {
        self.is_locked
    }

    pub(super) fn engage(&mut self) {
        self.is_engaged = true;
    }

    pub(super) fn is_engaged(&self) -> bool {
        self.is_engaged
    }

    /// Whether keys are still taken for typing that was already under way.
    pub(super) fn is_quiet_time(&self, now: Instant) -> bool {
        self.quiet_until.is_none_or(|until| now < until)
    }

    /// Starts the quiet time, once the dialog has really reached the terminal.
    pub(super) fn mark_shown(&mut self, now: Instant) {
        if self.shown_at.is_none() {
            (self.shown_at, self.quiet_until) = (Some(now), Some(now + QUIET_TIME));
        }
    }

    /// When it will change by itself.
    pub(super) fn next_change(&self, now: Instant) -> Option<Instant> {
        self.held.map(|(_, due)| due).or(self.quiet_until.filter(|&until| until > now))
    }

    /// The key that was held, if its time has come.
    pub(super) fn take_due(&mut self, now: Instant) -> Option<KeyEvent> {
        let (key, _) = self.held.take_if(|(_, due)| *due <= now)?;
        self.is_engaged = true;
        Some(key)
    }

    pub(super) fn lock(&mut self, at: Instant) {
        (self.is_locked, self.held) = (true, None);
        self.prolong_quiet(at);
    }

    fn prolong_quiet(&mut self, at: Instant) {
        self.quiet_until = self.quiet_until.map(|until| until.max(at + QUIET_TIME));
    }

    /// Takes a key that was pressed at `at`, and returns the key to act on now, if any.
    pub(super) fn key(&mut self, key: KeyEvent, meaning: Meaning, at: Instant) -> Option<KeyEvent> {
        let is_enter = key.code == KeyCode::Enter;
        if let Some((held, _)) = self.held {
            // Out of habit, people follow `y` with Enter.
            match (is_enter, held.code) {
                (true, KeyCode::Char(_)) => return self.take_due(at + SETTLE_TIME),
                (true, _) => {}
                (false, _) => self.lock(at),
            }
            return None;
        }
        if self.shown_at.is_none_or(|shown| at < shown) {
            self.lock(at);
            return None;
        }
        if meaning == Meaning::Scroll {
            return Some(key);
        }
        if self.is_quiet_time(at) {
            self.is_locked |= !is_enter && !matches!(meaning, Meaning::Move | Meaning::Dismiss);
            self.prolong_quiet(at);
            return None;
        }
        if self.is_locked && meaning != Meaning::Dismiss {
            if is_unlocking(key) {
                self.is_locked = false
            } else {
                self.prolong_quiet(at)
            }
            return None;
        }
        self.admit(key, meaning, at)
    }

    fn admit(&mut self, key: KeyEvent, meaning: Meaning, at: Instant) -> Option<KeyEvent> {
        let previous = self.previous.replace((meaning, at));
        let follows =
            |earlier| previous.is_some_and(|(meaning, then)| meaning == earlier && at < then + SETTLE_TIME);
        let is_character = letter(key).is_some();
        match meaning {
            Meaning::Nothing => self.lock(at),
            Meaning::Idle => {}
            // As in "3 files", where the digit has moved into a text field.
            Meaning::Text if !self.is_engaged && follows(Meaning::Mark) => self.lock(at),
            // A key that is paging must stop at the end, and not run on into an answer.
            Meaning::Answer | Meaning::Advance if follows(Meaning::PageOn) => {
                self.previous = Some((Meaning::PageOn, at));
            }
            Meaning::Answer if is_character => self.held = Some((key, at + SETTLE_TIME)),
            Meaning::Answer | Meaning::Advance | Meaning::Dismiss if !self.is_engaged || self.is_locked => {
                self.held = Some((key, at + SETTLE_TIME));
            }
            _ => {
                self.is_engaged |= matches!(meaning, Meaning::Move | Meaning::Text);
                return Some(key);
            }
        }
        None
    }
}
