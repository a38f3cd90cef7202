//! What pi-bridge knows of each coding agent: its hooks, its tools and its settings.
//!
//! ```no_run
//! for agent in pi_bridge_agents::ALL {
//!     for edit in agent.set_up(true)? {
//!         println!("{} keeps its hooks in {}", agent.name(), edit.path.display());
//!     }
//! }
//! # Ok::<(), pi_bridge_agents::Error>(())
//! ```

mod call;
pub mod claude;
mod codex;
mod copilot;
mod diff;
mod events;
mod finding;
mod hook_command;
mod hooks_json;
mod notes;
mod opencode;
mod past;
mod patch;
pub mod pi;
mod processes;
mod settings;
mod tools;
mod transcript;

use std::io;
use std::path::PathBuf;

use futures_util::future::BoxFuture;
use pi_bridge_protocol::Payload;

pub use call::{Origin, Permission, Stage, ToolCall, unquote_questions};
pub use finding::{Checkup, Finding};
pub use hook_command::TIMEOUT;
pub use past::Visit;
pub use settings::Edit;
pub use tools::Tools;

/// Every agent that has a hook. Pi has an extension instead.
pub const ALL: &[&dyn Agent] = &[&claude::Claude, &codex::Codex, &copilot::Copilot, &opencode::Opencode];

/// An agent that brings its tool calls to the bridge by running `pi-bridge hook NAME`.
///
/// Its methods block on the disk.
pub trait Agent: Sync {
    /// What commands, rules and dialogs call it.
    fn name(&self) -> &'static str;

    /// The tools that it ships.
    fn tools(&self) -> &'static Tools;

    /// Reads what it gives its hook.
    fn read_call(&self, input: &Payload) -> Result<ToolCall, Error>;

    /// What its hook prints for a decision. With nothing, it goes on as if there were no hook.
    fn reply(&self, call: &ToolCall, permission: Permission) -> Option<Payload>;

    /// What its hook prints, in place of no decision, to have this text shown to the person.
    fn warning(&self, _text: &str) -> Option<Payload> {
        None
    }

    /// Its user settings with the hook, or without. Nothing is written yet.
    fn set_up(&self, is_wanted: bool) -> Result<Vec<Edit>, Error>;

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

fn read_object<T: serde::de::DeserializeOwned>(input: &Payload) -> Result<T, Error> {
    // Serde would read an array as the fields in order.
    if !input.as_str().starts_with('{') {
        return Err(Error::NoCall("it is not a JSON object".into()));
    }
    input.read().map_err(|error| Error::NoCall(error.to_string()))
}

/// Why an agent's input or settings can't be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The hook was given something else than a tool call.
    #[error("standard input is not a permission request: {0}")]
    NoCall(String),
    /// This settings file makes no sense, for this reason.
    #[error("{} is left alone, as it can't be used: {}", .0.display(), .1)]
    Unusable(PathBuf, String),
    /// A file can't be found, read or written.
    #[error(transparent)]
    Io(#[from] io::Error),
}
