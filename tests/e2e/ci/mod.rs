//! The tests that need more than `scripts/test` fetches. `.ci/run` provides it, and runs them.

#[cfg(target_os = "linux")]
mod agents;
mod browser;
mod front_page;
#[cfg(target_os = "linux")]
mod install;
#[cfg(target_os = "linux")]
mod namespace;
mod powershell;
#[cfg(target_os = "linux")]
mod service;
