//! The files that no wildcard covers.

use crate::places::{Target, slashed};

/// Folders and files whose contents later run by themselves, or tell an agent what it may do.
#[rustfmt::skip]
const RUN_BY_THEMSELVES: &[&str] = &[
    ".git", ".gitconfig", ".config/git", ".githooks", ".husky", ".pre-commit-config.yaml", "lefthook.yml",
    ".pi", ".claude", ".claude.json", ".mcp.json", ".codex", ".gemini", ".cursor",
    ".opencode", "opencode.json", "opencode.jsonc", ".config/opencode", ".copilot", ".github/hooks", ".github/copilot",
    ".vscode/mcp.json", ".vscode/settings.json", ".vscode/tasks.json",
    ".bashrc", ".bash_login", ".bash_profile", ".profile", ".zprofile", ".zshenv", ".zshrc", ".config/fish", ".envrc",
    ".cargo/config.toml", ".ssh", ".config/autostart", ".config/systemd", "library/launchagents",
    "documents/powershell", "documents/windowspowershell", ".config/powershell", "start menu/programs/startup",
];

/// What agents keep in those folders that is only work.
const ORDINARY: &[&str] =
    &[".claude/plans/", ".claude/projects/", ".claude/worktrees/", ".codex/worktrees/", ".cursor/worktrees/"];

/// Whether only a rule that spells out this path may allow a write to it.
pub(crate) fn runs_by_itself(target: &Target) -> bool {
    target.readings.iter().any(|reading| {
        let mut path = format!("/{}/", slashed(&reading.full).to_lowercase());
        for ordinary in ORDINARY {
            if path.contains(ordinary) {
                path = path.replace(ordinary, "work/");
            }
        }
        let has = |name: &&str| {
            path.match_indices(*name)
                .any(|(at, _)| path[..at].ends_with('/') && path[at + name.len()..].starts_with('/'))
        };
        // A folder with a `HEAD` can pass for a repository, and git then obeys the `config` beside it.
        let is_head =
            reading.full.ends_with("HEAD") || (!cfg!(target_os = "linux") && path.ends_with("/head/"));
        is_head || RUN_BY_THEMSELVES.iter().any(has)
    })
}
