use std::path::PathBuf;
use std::{env, fs, io};

use anyhow::Context;
use clap::ValueEnum;

use crate::settings::{SettingsFile, hooks, pi};
use crate::{console, exit};

/// Connect an agent to the bridge, by adding to its user settings
///
/// Everything else in the settings is kept, and running it again changes nothing.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pi-bridge setup pi
  pi-bridge setup claude
  pi-bridge setup codex --remove --dry-run")]
pub(super) struct Setup {
    /// The agent
    #[arg(ignore_case = true)]
    agent: Agent,

    /// Print the settings as they would be, and write nothing
    #[arg(long)]
    dry_run: bool,

    /// Take the bridge out again
    #[arg(long)]
    remove: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Agent {
    /// Install the extension, ahead of the other packages
    Pi,
    /// Add `pi-bridge hook` to Claude Code
    Claude,
    /// Add `pi-bridge hook` to Codex
    Codex,
}

impl Setup {
    pub(super) fn run(self) -> exit::Result {
        let (settings, text) = self.edit()?;
        let path = settings.path.display();
        if text == settings.text {
            console::complain(format_args!("{path} needs no change"));
        } else if self.dry_run {
            console::complain(format_args!("{path} would become:"));
            console::print(text.trim_end())?;
        } else {
            settings.write(&text)?;
            let done = if self.remove { "removed from" } else { "added to" };
            console::complain(format_args!("{done} {path}. It takes effect when the agent next starts."));
        }
        if matches!(self.agent, Agent::Codex) && !self.remove {
            console::complain(format_args!(
                "Codex silently skips a hook until you trust it: {}. `pi-bridge doctor` checks that.",
                hooks::TRUST_IN_CODEX
            ));
        }
        Ok(0)
    }

    fn edit(&self) -> anyhow::Result<(SettingsFile, String)> {
        let (settings, edit): (_, fn(&_, _) -> _) = match self.agent {
            Agent::Pi => return self.edit_pi(),
            Agent::Claude => (hooks::claude_settings()?, hooks::edit_claude),
            Agent::Codex => (hooks::codex_settings()?, hooks::edit_codex),
        };
        let text = edit(&settings, !self.remove)?;
        Ok((settings, text))
    }

    fn edit_pi(&self) -> anyhow::Result<(SettingsFile, String)> {
        let settings = pi::user_settings()?;
        let text = if self.remove {
            pi::without_extension(&settings)?
        } else {
            let entry = if self.dry_run { pi_bridge_extension::path() } else { install_extension() };
            pi::with_extension(&settings, &entry.context("can't unpack the extension in ~/.pi-bridge")?)?
        };
        Ok((settings, text))
    }
}

/// The file beside it tells the extension which binary to start.
fn install_extension() -> io::Result<PathBuf> {
    let entry = pi_bridge_extension::install()?;
    fs::write(entry.with_file_name("binary"), env::current_exe()?.as_os_str().as_encoded_bytes())?;
    Ok(entry)
}
