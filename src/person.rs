//! Keeps agents from running the commands that are a person's.

use anyhow::bail;
use pi_bridge_core::var;

/// Agents set one of these for the commands that they run.
const MARKS: &[&str] = &[
    "AI_AGENT",
    "CLAUDECODE",
    "CLAUDE_CODE_SESSION_ID",
    "CODEX_SESSION_ID",
    "CODEX_THREAD_ID",
    "COPILOT_AGENT_SESSION_ID",
    "COPILOT_CLI",
    "GEMINI_CLI",
    "OPENCODE",
    "PI_CODING_AGENT",
    "PI_SESSION_ID",
];

fn is_set(name: &str) -> bool {
    std::env::var_os(name).is_some_and(|value| !value.is_empty())
}

/// Whether an agent, or a script under some root, has started this process.
pub(crate) fn is_away() -> bool {
    is_set(var::SOCKET) || MARKS.iter().any(|name| is_set(name))
}

/// Refuses in an agent's shell, and inside a bridge. `refusal` says what can't be done.
pub(crate) fn only(refusal: &str) -> anyhow::Result<()> {
    if is_set(var::SOCKET) {
        bail!(
            "{refusal} from inside a bridge ({} is set), so that no agent approves itself. Use another terminal.",
            var::SOCKET
        );
    }
    no_agent(refusal)
}

/// Refuses only in an agent's shell.
pub(crate) fn no_agent(refusal: &str) -> anyhow::Result<()> {
    match MARKS.iter().find(|name| is_set(name)) {
        Some(name) => bail!(
            "{refusal} from an agent's shell ({name} is set), so that no agent approves itself. A person can run this \
             in another terminal."
        ),
        None => Ok(()),
    }
}
