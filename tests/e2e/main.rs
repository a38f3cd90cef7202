//! The product from outside: real processes, sockets and terminals.
//!
//! Tests that need Node, Python or sshd are ignored here, and run by `scripts/test` and `.ci/run`.

#![allow(clippy::unwrap_used, clippy::print_stderr, reason = "it is test code")]

mod support;

mod agents;
mod approvals;
mod ask;
mod batch;
#[cfg(unix)]
mod ci;
mod cli;
#[cfg(unix)]
mod dialogs;
mod docs;
mod effects;
mod faults;
mod history;
mod hook;
mod hook_setup;
mod host;
mod inbox;
#[cfg(unix)]
mod keyboard;
mod library;
#[cfg(unix)]
mod overnight;
mod policy;
#[cfg_attr(windows, expect(dead_code, reason = "most of its helpers serve the tests for Unix"))]
mod real;
mod report;
mod run;
mod schemas;
#[cfg(unix)]
mod secrets;
mod setup;
mod soak;
#[cfg(unix)]
mod stalls;
mod stored;
mod typescript_root;
mod web;
#[cfg(windows)]
mod windows;
mod wire;
#[cfg(unix)]
mod worktrees;
