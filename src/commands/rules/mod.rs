mod check;
mod suggest;

use std::io::{self, ErrorKind, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use clap::Subcommand;
use pi_bridge_core::dirs::private_dir;
use pi_bridge_core::files::Draft;
use pi_bridge_policy::{PendingEdit, SavedRules, users_file};
use pi_bridge_protocol::text::{visible, visible_json, visible_lines};
use pi_bridge_root::Payload;

use crate::{console, exit, person};

const STARTER: &str = include_str!("starter.toml");

/// Start or try a rules file, or manage the rules that you have saved
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pi-bridge rules check rules.toml --command 'git status && rm -rf src'")]
pub(super) struct Rules {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Write a short rules file to start from. It never overwrites one
    #[command(after_help = "Example:\n  pi-bridge rules init")]
    Init {
        /// Where to write it, in place of ~/.pi-bridge/rules.toml
        file: Option<PathBuf>,
    },
    Check(check::Check),
    /// Print the few rules that would have saved the most questions, from your history and your agents' transcripts
    #[command(after_help = "Example:\n  pi-bridge rules suggest")]
    Suggest,
    /// Show an edit that loosens a --rules file, and let it count
    #[command(after_help = "Example:\n  pi-bridge rules accept rules.toml")]
    Accept {
        /// The rules file
        file: PathBuf,
    },
    /// List your saved rules
    #[command(after_help = "Example:\n  pi-bridge rules list")]
    List {
        /// Print an array of {version, name, project, rule}
        #[arg(long)]
        json: bool,
    },
    /// Remove a saved rule, in running hosts too
    #[command(after_help = "Example:\n  pi-bridge rules forget cargo-test-3fa2c19b07de")]
    Forget {
        /// The rule, as `pi-bridge rules list` names it
        name: String,
    },
}

impl Rules {
    pub(super) fn run(self) -> exit::Result {
        match self.action {
            Action::Check(_) | Action::List { .. } => {}
            Action::Suggest => person::only("the history can't be read")?,
            _ => person::only("rules can't be changed")?,
        }
        match self.action {
            Action::Suggest => return suggest::run(),
            Action::Accept { file } => return accept(&file),
            Action::Init { file } => init(file)?,
            Action::Check(check) => return check.run(),
            Action::List { json } => list(json)?,
            Action::Forget { name } => {
                if !SavedRules::of_user()?.forget(&name).context("can't remove the rule")? {
                    return Err(
                        anyhow!("no saved rule is called {name}; `pi-bridge rules list` names them").into()
                    );
                }
            }
        }
        Ok(0)
    }
}

fn init(file: Option<PathBuf>) -> anyhow::Result<()> {
    let file = if let Some(file) = file {
        std::path::absolute(file)?
    } else {
        let file = users_file()?;
        private_dir(file.parent().unwrap_or(&file)).context("can't use ~/.pi-bridge")?;
        file
    };
    match Draft::new(&file, STARTER).and_then(Draft::create) {
        Ok(_) => Ok(console::print(visible(&format!("Wrote {}. Edit it to taste.", file.display())))?),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            Err(anyhow!("{} already exists, and is left as it is", file.display()))
        }
        Err(error) => Err(error).with_context(|| format!("can't write {}", file.display())),
    }
}

fn accept(file: &Path) -> exit::Result {
    let Some(edit) = PendingEdit::of(file).map_err(exit::usage)? else {
        console::complain(format_args!("no edit to {} waits", file.display()));
        return Ok(0);
    };
    console::print(visible_lines(edit.diff.trim_end()))?;
    if io::stdin().is_terminal() {
        console::complain("accept this? Type yes or no");
        let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
        if !["y", "yes"].contains(&&*answer.trim().to_lowercase()) {
            return Err(anyhow!("the edit still waits").into());
        }
    }
    edit.accept().context("can't write in ~/.pi-bridge")?;
    console::complain(format_args!("accepted the edit to {}", file.display()));
    Ok(0)
}

fn list(json: bool) -> anyhow::Result<()> {
    let all = SavedRules::of_user()?.list().context("can't read ~/.pi-bridge/rules")?;
    let rules: Vec<_> = all.into_iter().filter_map(|rule| rule.map_err(console::complain).ok()).collect();
    if json {
        console::print(visible_json(Payload::new(&rules)?.compact().as_str()))?;
    } else if rules.is_empty() {
        console::complain("no rule is saved");
    } else {
        for saved in rules {
            let project =
                saved.project.map_or_else(|| "all projects".into(), |project| project.display().to_string());
            console::print(visible(&format!("{}  allows {} in {project}", saved.name, saved.rule)))?;
        }
    }
    Ok(())
}
