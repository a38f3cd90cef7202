//! What pi-bridge knows of each coding agent: its hooks, its tools and its settings.
//!
//! ```no_run
//! for agent in pi_bridge_agents::ALL {
//!     let edit = agent.set_up(true)?;
//!     println!("{} keeps its hooks in {}", agent.name(), edit.path.display());
//! }
//! # Ok::<(), pi_bridge_agents::Error>(())
//! ```

mod call;
pub mod claude;
mod codex;
mod diff;
mod finding;
mod hook_command;
mod past;
mod permission_request;
pub mod pi;
mod settings;
mod transcript;

use std::io;
use std::path::PathBuf;

use futures_util::future::BoxFuture;
use pi_bridge_protocol::Payload;

pub use call::{Permission, ToolCall, unquote_questions};
pub use finding::{Checkup, Finding};
pub use past::Visit;
pub use settings::Edit;

/// Every agent that has a hook. Pi has an extension instead.
pub const ALL: &[&dyn Agent] = &[&claude::Claude, &codex::Codex];

/// An agent that brings its tool calls to the bridge by running `pi-bridge hook NAME`.
///
/// Its methods block on the disk.
pub trait Agent: Sync {
    /// What commands, rules and dialogs call it.
    fn name(&self) -> &'static str;

    /// Reads what it gives its hook.
    fn read_call(&self, input: &Payload) -> Result<ToolCall, Error>;

    /// What its hook prints for a decision.
    fn reply(&self, call: &ToolCall, permission: Permission) -> Payload;

    /// Its user settings with the hook, or without. Nothing is written yet.
    fn set_up(&self, is_wanted: bool) -> Result<Edit, Error>;

    /// Whether it will really run the hook.
    fn check(&self) -> BoxFuture<'static, Checkup>;

    /// Visits the commands, edits and fetches in its transcripts of the last 90 days.
    fn past_calls(&self, _visit: Visit<'_>) {}
}

/// Visits the past calls of every agent, Pi included. It blocks on the disk.
pub fn past_calls(visit: Visit<'_>) {
    pi::past_calls(visit);
    for agent in ALL {
        agent.past_calls(visit);
    }
}

/// The agent with this name, in any letter case.
pub fn named(name: &str) -> Option<&'static dyn Agent> {
    ALL.iter().copied().find(|agent| agent.name().eq_ignore_ascii_case(name))
}

/// Whose input this is, for a hook whose command names no agent.
pub fn sender_of(input: &Payload) -> &'static dyn Agent {
    if codex::has_sent(input) { &codex::Codex } else { &claude::Claude }
}

/// Why an agent's input or settings can't be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The hook was given something else than a tool call.
    #[error("standard input is not a permission request: {0}")]
    NoCall(String),
    /// This settings file makes no sense, for this reason.
    #[error("{} is left alone, as it can't be understood: {}", .0.display(), .1)]
    Unusable(PathBuf, String),
    /// A file can't be found, read or written.
    #[error(transparent)]
    Io(#[from] io::Error),
}
