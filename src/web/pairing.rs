//! The code that pairs one device.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sha2::{Digest, Sha256};
use tokio::sync::Notify;
use tokio::time::Instant;

/// With nothing that looks like something else. Twelve of them make 59 bits.
const LETTERS: &[u8] = b"23456789ABCDEFGHJKMNPQRSTUVWXYZ";
const LENGTH: usize = 12;
pub(super) const CODE_TIME: Duration = Duration::from_mins(10);

/// After this many wrong codes in this time, even the right one has to wait.
const GUESSES: usize = 10;
const GUESS_TIME: Duration = Duration::from_mins(1);

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Refusal {
    Wrong,
    TooManyGuesses,
}

#[derive(Default)]
struct State {
    /// Its hash, so that comparing takes no time that tells, and its end.
    code: Option<([u8; 32], Instant)>,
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

    /// A new code, in place of any other.
    pub(super) fn renew(&self) -> String {
        let code = new_code();
        self.state().code = Some((hash(&code), Instant::now() + CODE_TIME));
        code
    }

    /// Returns once the code has been used, or has expired.
    pub(super) async fn spent(&self) {
        _ = tokio::time::timeout(CODE_TIME, self.used.notified()).await;
    }

    /// Uses the code up, however it was typed.
    pub(super) fn redeem(&self, typed: &str) -> Result<(), Refusal> {
        let (mut state, now) = (self.state(), Instant::now());
        state.misses.retain(|&at| now < at + GUESS_TIME);
        if state.misses.len() >= GUESSES {
            return Err(Refusal::TooManyGuesses);
        }
        let typed: String = typed.chars().filter(char::is_ascii_alphanumeric).collect();
        let hash = hash(&typed.to_ascii_uppercase());
        if super::invitation::accept(hash) {
            return Ok(());
        }
        if state.code.take_if(|(code, end)| *code == hash && now < *end).is_none() {
            state.misses.push(now);
            return Err(Refusal::Wrong);
        }
        self.used.notify_one();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_code_expires_and_guessing_only_delays_the_next() {
        let pairing = Pairing::new();
        let code = pairing.renew();
        pairing.spent().await;
        for _ in 0..GUESSES {
            assert_eq!(pairing.redeem(&code), Err(Refusal::Wrong));
        }
        let code = pairing.renew();
        assert_eq!(pairing.redeem(&code), Err(Refusal::TooManyGuesses));
        tokio::time::sleep(GUESS_TIME).await;
        assert_eq!(pairing.redeem(&format!(" {}-{}", &code[..6], code[6..].to_lowercase())), Ok(()));
    }
}
