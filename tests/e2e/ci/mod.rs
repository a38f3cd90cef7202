//! The tests that need more than `scripts/test` fetches. `.ci/run` provides it, and runs them.

#[cfg(target_os = "linux")]
mod agents;
mod browser;
#[cfg(target_os = "linux")]
mod install;
#[cfg(target_os = "linux")]
mod namespace;
#[cfg(target_os = "linux")]
mod service;
