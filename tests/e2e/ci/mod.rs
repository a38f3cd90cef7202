//! The tests that need more than `scripts/test` fetches. `.ci/run` provides it, and runs them.

mod release;
