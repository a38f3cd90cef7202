mod walk;

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Context, anyhow};
use clap::Parser;
use clap::builder::NonEmptyStringValueParser;
use crossterm::style::Stylize;
use pi_bridge_launch::Earlier;
use pi_bridge_launch::review::{self, Branch, Closed};
use pi_bridge_protocol::text::visible_lines;

use super::report::Report;
use super::{Cli, Command};
use crate::platform::Signals;
use crate::{console, exit};

/// Go through a batch's branches, and merge, redo or drop each
///
/// On a terminal it shows each task in turn. Elsewhere it prints the report.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pi-bridge review night.jsonl
  pi-bridge review night.jsonl merge fix-the-parser-3fa9c1
  pi-bridge review night.jsonl redo docs --comment 'Keep the old heading'")]
pub(super) struct Review {
    /// The --out file of a batch that ran with --worktree
    results: PathBuf,

    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print what a task changed
    #[command(after_help = "Example:\n  pi-bridge review night.jsonl diff docs")]
    Diff(Which),
    /// Merge a task into the current branch, tick its item, and remove its branch and folder
    #[command(after_help = "Example:\n  pi-bridge review night.jsonl merge docs")]
    Merge(Which),
    /// Remove a task's branch and folder, and say how to get the work back
    #[command(after_help = "Example:\n  pi-bridge review night.jsonl drop docs")]
    Drop(Which),
    /// Have the agent go on from the task's branch, with the batch's options
    #[command(
        after_help = "Example:\n  pi-bridge review night.jsonl redo docs --comment 'Keep the old heading'"
    )]
    Redo {
        #[command(flatten)]
        which: Which,

        /// What to tell it after the prompt
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = NonEmptyStringValueParser::new())]
        comment: String,
    },
}

#[derive(clap::Args)]
struct Which {
    /// The task's name in the report, or its id
    id: String,
}

impl Review {
    pub(super) async fn run(self) -> exit::Result {
        let named = self.results.display();
        let batch = Earlier::read(&self.results)
            .with_context(|| format!("can't read {named}"))
            .map_err(exit::usage)?;
        batch.results().ok_or_else(|| exit::usage(anyhow!("there is no file {named}")))?;
        let review = review::Review::new(batch);
        let branch = async |Which { id }: &Which| {
            exit::Result::Ok(review.branch(review.task(id).map_err(exit::usage)?).await?)
        };
        match &self.action {
            Some(Action::Diff(which)) => print_diff(&branch(which).await?.diff().await?)?,
            Some(Action::Merge(which)) => {
                console::print(visible_lines(&merge(&review, &branch(which).await?).await?))?
            }
            Some(Action::Drop(which)) => {
                console::print(visible_lines(&discard(&branch(which).await?).await?))?
            }
            Some(Action::Redo { which, comment }) => {
                return self.redo(&review, vec![(branch(which).await?.result.id, comment.clone())]).await;
            }
            None if io::stdin().is_terminal() && io::stdout().is_terminal() => {
                // Were they dropped before the redo, a signal would end the process at once.
                let mut signals = Signals::ending()?;
                return self.redo(&review, walk::walk(&review, &mut signals).await?).await;
            }
            None => {
                Report::of(self.results.clone()).run().await?;
                console::complain(
                    "add diff, merge, redo or drop and a task's name, or run this on a terminal",
                );
            }
        }
        Ok(0)
    }

    /// Each is a task's id and its comment.
    async fn redo(&self, review: &review::Review, redos: Vec<(String, String)>) -> exit::Result {
        if redos.is_empty() {
            return Ok(0);
        }
        let night = review.night().ok_or_else(|| exit::usage(anyhow!(NO_OPTIONS)))?;
        let results = std::path::absolute(&self.results)?;
        let entered = std::env::set_current_dir(&night.folder);
        entered.with_context(|| format!("can't go to {}, where the batch ran", night.folder.display()))?;
        let Ok(Cli { command: Command::Batch(batch) }) = Cli::try_parse_from(&night.arguments) else {
            return Err(exit::usage(anyhow!(NO_OPTIONS)));
        };
        let tasks: anyhow::Result<_> = redos.iter().map(|(id, comment)| night.redo(id, comment)).collect();
        Box::pin(batch.redo(tasks.map_err(exit::usage)?, results)).await
    }
}

const NO_OPTIONS: &str = "nothing is redone, since the batch's options aren't known here, and it would run without \
    its gate and rules. Run the batch's own command once with --resume, which keeps them";

/// Returns what to tell the person.
async fn merge(review: &review::Review, branch: &Branch) -> anyhow::Result<String> {
    let closed = review.merge(branch).await?;
    let ticked = closed
        .ticked
        .as_ref()
        .map(|list| format!(", and ticked it in {}", list.display()))
        .unwrap_or_default();
    Ok(format!("Merged {}{ticked}.{}", branch.result.name(), remarks(&closed)))
}

async fn discard(branch: &Branch) -> anyhow::Result<String> {
    let closed = branch.discard().await?;
    let name = shlex::try_quote(&branch.name).unwrap_or_default();
    Ok(format!(
        "Dropped {}. Until git prunes it, this brings it back: git branch {name} {}{}",
        branch.result.name(),
        branch.commit,
        remarks(&closed)
    ))
}

fn remarks(closed: &Closed) -> String {
    let kept =
        closed.kept.iter().map(|kept| format!("Its folder may hold more, and is now {}", kept.display()));
    kept.chain(closed.warnings.iter().map(|warning| format!("But {warning}")))
        .flat_map(|line| ["\n  ".into(), line])
        .collect()
}

/// As it is for a script, and safe and coloured for a terminal.
fn print_diff(diff: &str) -> io::Result<()> {
    if !io::stdout().is_terminal() {
        return console::print(diff);
    }
    visible_lines(diff).lines().try_for_each(|line| match line.chars().next() {
        Some('+') => console::print(line.green()),
        Some('-') => console::print(line.red()),
        Some('@') => console::print(line.cyan()),
        _ => console::print(line),
    })
}
