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
mod life;
mod notes;
mod opencode;
mod past;
mod patch;
pub mod pi;
mod processes;
pub mod roster;
mod settings;
pub mod steering;
mod tools;
mod transcript;

use std::io;
use std::path::PathBuf;

use futures_util::future::BoxFuture;
use pi_bridge_protocol::Payload;

pub use call::{Origin, Permission, Stage, ToolCall, unquote_questions};
pub use finding::{Checkup, Finding};
pub use hook_command::{TIMEOUT, powershell_string};
pub use life::News;
pub use past::Visit;
pub use settings::Edit;
pub use tools::Tools;

use crate::roster::{Mailbox, Order, Record};
use crate::steering::Ways;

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

    /// Reads what it gives its hook, if that is about its life and no call.
    fn read_news(&self, input: &Payload) -> Option<News>;

    /// Which of a session's ids tell it from the others in its process.
    fn identify<'s>(&self, session: &'s [String]) -> &'s [String] {
        session
    }

    /// Adds what its hook can find out at the start or the end of a turn.
    fn describe(&self, _record: &mut Record) {}

    /// Adds what has happened since its last hook.
    fn bring_up_to_date(&self, _record: &mut Record) {}

    /// How one that hasn't ended can be told and stopped.
    fn ways(&self, record: &Record) -> Ways;

    /// What its hook prints after any news, if the agent looks in its mailbox by itself.
    fn acknowledge(&self, _mailbox: &Mailbox) -> Option<Payload> {
        None
    }

    /// What its hook prints to pass on a message or a stop: after a tool, or with `is_over` at the turn's end.
    fn pass_on(&self, _text: Option<&str>, _is_stop: bool, _is_over: bool) -> Option<Payload> {
        None
    }

    /// If the agent doesn't wait for this hook, blocks until there is a message to wake it with.
    fn listen(&self, _news: &News, _record: &Record) -> Option<String> {
        None
    }

    /// Carries out an order by [its own means](steering::Way::Own).
    fn send(&self, _record: &Record, _order: &Order) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// What the person should know of a message that they have just sent it.
    fn caveat(&self, _record: &Record) -> Option<&'static str> {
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
