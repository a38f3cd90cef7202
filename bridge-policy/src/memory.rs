//! What people have said "always" to. The oldest are forgotten first, which only means being asked again.

use std::collections::{HashMap, VecDeque};

use pi_bridge_protocol::{Inquiry, Payload};
use sha2::{Digest, Sha256};

use crate::Remembered;

const ANSWERS: usize = 10_000;
const ANSWER_BYTES: usize = 32 << 20;
const ALLOWANCES: usize = 1000;

/// What makes two requests the same question: their type, directory and payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct MemoKey([u8; 32]);

impl MemoKey {
    fn of(request: &Inquiry) -> Self {
        let head = Payload::of(&(request.content_type(), &request.meta().cwd));
        Self(
            Sha256::new()
                .chain_update(head.as_str())
                .chain_update(request.payload().compact().as_str())
                .finalize()
                .into(),
        )
    }
}

#[derive(Debug, Default)]
pub(crate) struct Memory {
    answers: HashMap<MemoKey, Payload>,
    order: VecDeque<MemoKey>,
    bytes: usize,
    /// For this run.
    allowances: VecDeque<Remembered>,
}

impl Memory {
    pub(crate) fn remember(&mut self, request: &Inquiry, reply: Payload) {
        let key = MemoKey::of(request);
        self.bytes += reply.as_str().len();
        match self.answers.insert(key, reply) {
            Some(old) => self.bytes -= old.as_str().len(),
            None => self.order.push_back(key),
        }
        while self.order.len() > ANSWERS || self.bytes > ANSWER_BYTES {
            let oldest = self.order.pop_front().and_then(|key| self.answers.remove(&key));
            self.bytes -= oldest.map_or(0, |reply| reply.as_str().len());
        }
    }

    pub(crate) fn answer_to(&self, request: &Inquiry) -> Option<&Payload> {
        (!self.answers.is_empty()).then(|| self.answers.get(&MemoKey::of(request)))?
    }

    pub(crate) fn allow(&mut self, rule: Remembered) {
        self.allowances.push_back(rule);
        if self.allowances.len() > ALLOWANCES {
            self.allowances.pop_front();
        }
    }

    pub(crate) fn allowances(&self) -> impl Iterator<Item = &Remembered> {
        self.allowances.iter()
    }
}

#[cfg(test)]
mod tests {
    use pi_bridge_protocol::Meta;

    use super::*;

    #[test]
    fn the_oldest_answers_are_forgotten_past_either_bound() {
        let request = |n: usize| Inquiry::new("t", Payload::of(&n), Meta::default());
        for (reply, kept) in [(Payload::default(), ANSWERS), (Payload::of(&"x".repeat(9 << 20)), 3)] {
            let mut memory = Memory::default();
            (0..=kept).for_each(|n| memory.remember(&request(n), reply.clone()));
            assert!(memory.answer_to(&request(0)).is_none() && memory.answer_to(&request(1)).is_some());
        }
    }
}
