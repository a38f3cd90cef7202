use std::path::PathBuf;

use pi_bridge_policy::{Finding, Policy, Sources, Wanted};
use pi_bridge_protocol::text::{visible, visible_json};
use pi_bridge_root::Payload;
use pi_bridge_root::dialog::Approval;
use serde::Serialize;

use crate::{console, exit};

/// Print what the rules would decide, and then each effect of the call with its rule
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pi-bridge rules check --command 'cargo test 2>&1 | tail'
  pi-bridge rules check rules.toml --tool write --path src/main.rs --agent task-3")]
pub(super) struct Check {
    /// A rules file, as for --rules. Your own ~/.pi-bridge/rules.toml and your saved rules always count
    file: Option<PathBuf>,
    /// The tool; by default edit for a path, fetch for a URL, and otherwise bash
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// The command
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    command: Option<String>,
    /// The file that the tool names, from this directory; repeatable
    #[arg(long, allow_hyphen_values = true)]
    path: Vec<String>,
    /// The address that it would fetch
    #[arg(long)]
    url: Option<String>,
    /// The agent path, joined with /
    #[arg(long, value_name = "NAME", default_value = "pi")]
    agent: String,
    /// Print {decision, rule, reason, effects}
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Checked {
    decision: &'static str,
    rule: Option<String>,
    reason: Option<String>,
    effects: Vec<Finding>,
}

impl Check {
    pub(super) fn run(self) -> exit::Result {
        let wanted = Wanted { file: self.file, ..Wanted::of_user() };
        let book = Sources::try_out(wanted, &mut console::complain).map_err(exit::usage)?;
        let policy = Policy::from(book);
        let usual_tool = match (&self.command, &self.url) {
            (None, Some(_)) => "fetch",
            (None, None) if !self.path.is_empty() => "edit",
            _ => "bash",
        };
        let mut approval =
            Approval::new(self.tool.unwrap_or_else(|| usual_tool.into())).with_paths(self.path);
        (approval.command, approval.url) = (self.command, self.url);
        let case = policy.examine(&approval, self.agent.split('/').collect(), &std::env::current_dir()?);
        let (decision, effects) = (policy.decide(&case, &mut drop), policy.explain(&case));
        if self.json {
            let checked = Checked {
                decision: decision.word(),
                rule: decision.rule(),
                reason: decision.reason(),
                effects,
            };
            console::print(visible_json(Payload::new(&checked)?.as_str()))?;
        } else {
            console::print(visible(&decision.to_string()))?;
            for effect in effects {
                console::print(visible(&format!("  {effect}")))?;
            }
        }
        Ok(0)
    }
}
