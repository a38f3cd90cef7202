use std::path::PathBuf;

use anyhow::{Context, anyhow};
use clap::Subcommand;
use pi_bridge_policy::{Case, Policy, SavedRules};
use pi_bridge_protocol::text::{visible, visible_json};
use pi_bridge_root::Payload;
use pi_bridge_root::dialog::Approval;

use crate::{console, exit};

/// Try a rules file, or manage the rules that you have saved
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pi-bridge rules check rules.toml --command 'git status && rm -rf src'")]
pub(super) struct Rules {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Print what a file would decide: allow, deny or ask, and then why
    #[command(after_help = "\
Examples:
  pi-bridge rules check rules.toml --command 'cargo test 2>&1 | tail'
  pi-bridge rules check rules.toml --tool write --path src/main.rs --agent task-3")]
    Check {
        /// The rules file
        file: PathBuf,
        /// The tool; by default edit for a path, and otherwise bash
        #[arg(long, value_name = "NAME")]
        tool: Option<String>,
        /// The command
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        command: Option<String>,
        /// The file that would change, from this directory; repeatable
        #[arg(long, allow_hyphen_values = true)]
        path: Vec<String>,
        /// The agent path, joined with /
        #[arg(long, value_name = "NAME", default_value = "pi")]
        agent: String,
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
            Action::Check { file, tool, command, path, agent } => {
                let rules = pi_bridge_policy::Rules::read(&file).map_err(exit::usage)?;
                let tool = tool.unwrap_or_else(|| {
                    if path.is_empty() || command.is_some() { "bash" } else { "edit" }.into()
                });
                let mut approval = Approval::new(tool).with_paths(path);
                approval.command = command;
                let case =
                    Case::of_approval(&approval, agent.split('/').collect(), &std::env::current_dir()?);
                console::print(visible(&Policy::from(rules).decide(&case, &mut drop).to_string()))?;
            }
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

fn list(json: bool) -> anyhow::Result<()> {
    let all = SavedRules::of_user()?.list().context("can't read ~/.pi-bridge/rules")?;
    let rules: Vec<_> = all.into_iter().filter_map(|rule| rule.map_err(console::complain).ok()).collect();
    if json {
        console::print(visible_json(Payload::new(&rules)?.compact().as_str()))?;
    } else if rules.is_empty() {
        console::complain("no rule is saved");
    } else {
        for saved in rules {
            console::print(visible(&format!(
                "{}  allows {} in {}",
                saved.name,
                saved.rule,
                saved.project.display()
            )))?;
        }
    }
    Ok(())
}
