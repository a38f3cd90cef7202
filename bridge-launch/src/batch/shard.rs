use std::num::NonZeroU32;
use std::str::FromStr;

use sha2::{Digest, Sha256};

use crate::Task;

/// One machine's share of a batch, written as `2/8`.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    number: NonZeroU32,
    count: NonZeroU32,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(number, count): (&str, &str)| {
            Some(Self { number: number.trim().parse().ok()?, count: count.trim().parse().ok()? })
        };
        text.split_once('/')
            .and_then(parse)
            .filter(|it| it.number <= it.count)
            .ok_or("write it like 2/8, with K from 1 to N")
    }
}

impl Shard {
    /// Whether the task is in this share. That depends on its id alone, and never changes.
    pub fn has(self, task: &Task) -> bool {
        let hash = Sha256::digest(task.id());
        u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]) % self.count + 1 == self.number.get()
    }
}
