//! A quick way to pass over the patterns that have nothing to do with a call.

/// Which pairs of letters some words have, hashed into 256 bits.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sketch([u64; 4]);

impl Sketch {
    /// Of a call whose words aren't all known.
    pub(crate) const ANYTHING: Self = Self([u64::MAX; 4]);

    pub(crate) fn add(&mut self, word: &str) {
        for pair in word.as_bytes().windows(2) {
            let bit =
                pair[0].to_ascii_lowercase().wrapping_mul(31).wrapping_add(pair[1].to_ascii_lowercase());
            self.0[usize::from(bit / 64)] |= 1 << (bit % 64);
        }
    }

    pub(crate) fn of<'w>(words: impl IntoIterator<Item = &'w str>) -> Self {
        let mut sketch = Self::default();
        for word in words {
            sketch.add(word);
        }
        sketch
    }

    /// False only if some word of `other` is in none of these words.
    pub(crate) fn may_have(&self, other: &Self) -> bool {
        self.0.iter().zip(other.0).all(|(own, wanted)| own & wanted == wanted)
    }
}
