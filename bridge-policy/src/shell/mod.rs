//! Reads a script as its shell would run it, and lists its effects.
//!
//! The parser for bash is a library's. What it hands over is checked again here: whatever isn't understood becomes
//! an unknown effect, and the reading goes on, since a deny should still find its command.

mod builtins;
mod command;
mod expand;
mod glob;
mod paths;
mod powershell;
mod redirect;
mod state;
mod walk;
mod word;

use std::path::Path;
use std::thread;

use pi_bridge_protocol::text::is_visible;

pub(crate) use self::expand::pattern_words;
pub(crate) use self::powershell::cmdlet_names;
pub(crate) use self::redirect::is_stream;
use self::walk::Walker;
pub(crate) use self::word::{ANY_NUMBER, ANY_TEXT, Word, tokens};
use crate::effect::{Effect, Hides};
use crate::places::{Disk, Places};

const SCRIPT_BYTES: usize = 64 << 10;
const BRACKETS: usize = 2048;

/// The parser reads a `$(…)` again for each that it stands in. So this bounds a script's size times the
/// square of their number.
const SUBSTITUTION_WORK: usize = 4 << 20;

/// A script this small can't nest deeply enough to fill an ordinary stack.
const SHALLOW_BYTES: usize = 256;
const SHALLOW_BRACKETS: usize = 12;

/// Enough for the deepest script within the limits. Only what is used takes memory.
const STACK_BYTES: usize = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Bash,
    /// It may be dash, which reads bash's additions as something else.
    Sh,
    PowerShell,
}

/// All that `script` could do if it started in `folder`. There is always something.
pub(crate) fn effects(script: &str, dialect: Dialect, folder: Option<&Path>, places: &Places) -> Vec<Effect> {
    if dialect == Dialect::PowerShell {
        return powershell::effects(script, folder, places);
    }
    with_stack_for(script, places, || Walker::new(dialect, places).read(script, folder))
        .unwrap_or_else(|| vec![Effect::unknown("is too long or too deeply nested to be read", Hides::Code)])
}

/// Calls `read` where the script can't overflow the stack. `None` if it is past the limits.
fn with_stack_for<T: Send>(script: &str, places: &Places, read: impl FnOnce() -> T + Send) -> Option<T> {
    if is_shallow(script) {
        return Some(read());
    }
    // Whoever must avoid the disk can't wait for a long script either.
    if places.disk == Disk::Avoid || !is_within_limits(script) {
        return None;
    }
    thread::scope(|scope| {
        thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, read).ok()?.join().ok()
    })
}

fn is_shallow(script: &str) -> bool {
    script.len() <= SHALLOW_BYTES && script.matches(['(', '{', '!']).count() <= SHALLOW_BRACKETS
}

fn is_within_limits(script: &str) -> bool {
    let substitutions: usize = ["$(", "<(", ">("].iter().map(|start| script.matches(start).count()).sum();
    script.len() <= SCRIPT_BYTES
        && script.matches(['(', '{']).count() <= BRACKETS
        && script.len() * substitutions * substitutions <= SUBSTITUTION_WORK
}

/// The script's commands, or why there is no telling.
fn parse(script: &str) -> Result<Vec<rable::Node>, &'static str> {
    if script.contains([ANY_TEXT, ANY_NUMBER]) {
        return Err("has a control character");
    }
    // The parser is young, and bad input must never end a root.
    match std::panic::catch_unwind(|| rable::parse(script, false)) {
        Ok(Ok(nodes)) => Ok(nodes),
        _ => Err("isn't valid bash"),
    }
}

/// Such a character means something else to the shell than to the person who reads it.
fn has_hidden_character(script: &str) -> bool {
    !script.split(['\n', '\t']).all(is_visible)
}
