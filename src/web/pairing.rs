//! The codes that each pair one device.

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sha2::{Digest, Sha256};
use tokio::sync::Notify;
use tokio::time::Instant;

use super::invitation;

/// With nothing that looks like something else. Twelve of them make 59 bits.
const LETTERS: &[u8] = b"23456789ABCDEFGHJKMNPQRSTUVWXYZ";
const LENGTH: usize = 12;
pub(super) const CODE_TIME: Duration = Duration::from_mins(10);

/// After this many wrong codes in this time, even the right one has to wait.
const GUESSES: usize = 10;
const GUESS_TIME: Duration = Duration::from_mins(1);

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("That code is wrong, used or expired. `pi-bridge web pair` prints a new one.")]
    Wrong,
    #[error("Too many wrong codes. Wait a minute, and try again.")]
    TooManyGuesses,
    #[error("The device can't be saved: {0}. The code still works.")]
    Unsaved(#[from] io::Error),
}

/// Where a code is shown. Each place has one at a time.
#[derive(Clone, Copy)]
pub(super) enum Shown {
    InTheTerminal,
    OnAPage,
}

#[derive(Default)]
struct State {
    /// By where it is shown: its hash, so that comparing takes no time that tells, and its end.
    codes: [Option<([u8; 32], Instant)>; 2],
    misses: Vec<Instant>,
}

pub(super) fn new_code() -> String {
    (0..LENGTH).map(|_| char::from(LETTERS[rand::random_range(..LETTERS.len())])).collect()
}

pub(super) fn hash(code: &str) -> [u8; 32] {
    Sha256::digest(code).into()
}

pub(super) struct Pairing {
    state: Mutex<State>,
    used: Notify,
}

impl Pairing {
    pub(super) fn new() -> Self {
        Self { state: Mutex::default(), used: Notify::new() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A new code, in place of any other that was shown there.
    pub(super) fn renew(&self, shown: Shown) -> String {
        let code = new_code();
        self.state().codes[shown as usize] = Some((hash(&code), Instant::now() + CODE_TIME));
        code
    }

    /// Returns once the terminal's code has been used, or has expired.
    pub(super) async fn spent(&self) {
        _ = tokio::time::timeout(CODE_TIME, self.used.notified()).await;
    }

    /// Calls `admit` if the code is right, however it was typed. If that succeeds, the code is used up.
    pub(super) fn redeem<T>(&self, typed: &str, admit: impl FnOnce() -> io::Result<T>) -> Result<T, Refusal> {
        let (mut state, now) = (self.state(), Instant::now());
        state.misses.retain(|&at| now < at + GUESS_TIME);
        if state.misses.len() >= GUESSES {
            return Err(Refusal::TooManyGuesses);
        }
        let typed: String = typed.chars().filter(char::is_ascii_alphanumeric).collect();
        let hash = hash(&typed.to_ascii_uppercase());
        let place = state.codes.iter().position(|it| it.is_some_and(|(code, end)| code == hash && now < end));
        if place.is_none() && !invitation::has(hash) {
            state.misses.push(now);
            return Err(Refusal::Wrong);
        }
        let admitted = admit()?;
        match place {
            Some(place) => state.codes[place] = None,
            None => invitation::withdraw()?,
        }
        if place == Some(Shown::InTheTerminal as usize) {
            self.used.notify_one();
        }
        Ok(admitted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_code_expires_and_guessing_only_delays_the_next() {
        let pairing = Pairing::new();
        let code = pairing.renew(Shown::InTheTerminal);
        pairing.spent().await;
        for _ in 0..GUESSES {
            assert!(matches!(pairing.redeem(&code, || Ok(())), Err(Refusal::Wrong)));
        }
        let code = pairing.renew(Shown::InTheTerminal);
        assert!(matches!(pairing.redeem(&code, || Ok(())), Err(Refusal::TooManyGuesses)));
        tokio::time::sleep(GUESS_TIME).await;
        pairing.redeem(&format!(" {}-{}", &code[..6], code[6..].to_lowercase()), || Ok(())).unwrap();
    }

    #[tokio::test]
    async fn a_code_outlasts_a_failed_try_and_a_code_for_another_place() {
        let pairing = Pairing::new();
        let code = pairing.renew(Shown::InTheTerminal);
        pairing.renew(Shown::OnAPage);
        let full_disk = || Err::<(), _>(io::ErrorKind::StorageFull.into());
        assert!(matches!(pairing.redeem(&code, full_disk), Err(Refusal::Unsaved(_))));
        pairing.redeem(&code, || Ok(())).unwrap();
    }
}
