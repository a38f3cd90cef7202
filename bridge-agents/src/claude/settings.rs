//! Our hooks in `settings.json`.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use super::NAME;
use crate::events::LIFE_OF_CLAUDE;
use crate::hook_command::{self, Installed, Shell};
use crate::settings::{self, SettingsFile};
use crate::{Edit, Error, hooks_json};

const LISTENING_TIME: Duration = Duration::from_hours(7 * 24);

pub(super) fn folder() -> io::Result<PathBuf> {
    settings::folder("CLAUDE_CONFIG_DIR", ".claude")
}

fn read() -> Result<SettingsFile, Error> {
    SettingsFile::read(folder()?.join("settings.json"))
}

/// Fails if Claude Code would run no hook from this file.
fn check_effect(file: &SettingsFile) -> Result<(), Error> {
    if hooks_json::as_agent_reads(file)?["disableAllHooks"] == true {
        return Err(file.unusable("\"disableAllHooks\" turns every hook off"));
    }
    Ok(())
}

pub(super) fn installed() -> Result<Installed, Error> {
    let file = read()?;
    let installed = hooks_json::installed(&file)?;
    if !installed.is_empty() {
        check_effect(&file)?;
    }
    Ok(installed)
}

pub(super) fn edit(is_wanted: bool) -> Result<Edit, Error> {
    let file = read()?;
    if !is_wanted {
        return Ok(Edit::new(hooks_json::without(&file)?, file));
    }
    // On Windows too, Claude Code runs its hooks in Bash.
    let mut wanted =
        hook_command::wanted(NAME, Shell::Posix, &LIFE_OF_CLAUDE, &hooks_json::installed(&file)?)?;
    // These go on to listen for the person's message, in the background.
    for (_, hook) in
        wanted.iter_mut().filter(|(event, _)| ["SessionStart", "UserPromptSubmit"].contains(event))
    {
        (hook["asyncRewake"], hook["timeout"]) = (true.into(), LISTENING_TIME.as_secs().into());
        (hook["rewakeSummary"], hook["rewakeMessage"]) =
            ("A message from pi-bridge".into(), "From pi-bridge:".into());
    }
    check_effect(&file)?;
    Ok(Edit::new(hooks_json::with(&file, &wanted)?, file))
}
