use std::path::PathBuf;

use anyhow::{anyhow, ensure};
use pi_bridge_launch::{Batch, Progress, Status, Task};
use pi_bridge_protocol::text::{excerpt, visible_json};
use pi_bridge_root::Payload;

use crate::agents::Listing;
use crate::launch::{self, LaunchOptions, Launcher, TextStream};
use crate::{console, exit};

/// Run prompts in order, each able to use the answer of the one before
#[derive(clap::Args)]
#[command(after_help = "\
It stops at the first step that fails, and exits as `run` would for that step.

Examples:
  pi-bridge chain \"List the untested functions\" \"Write tests for these: {previous}\"
  pi-bridge chain --file steps.jsonl --json")]
pub(super) struct Chain {
    /// The prompts; {previous} stands for the final text of the step before
    #[arg(value_name = "STEP", required_unless_present = "file", conflicts_with = "file")]
    steps: Vec<String>,

    /// Read the steps from a task file, as `batch` does
    #[arg(long)]
    file: Option<PathBuf>,

    /// Print an array of every step's summary
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    options: LaunchOptions,
}

impl Chain {
    pub(super) async fn run(self) -> exit::Result {
        let steps = self.steps().map_err(exit::usage)?;
        let count = steps.len();
        let Launcher { root, launch, mut signals } = self.options.open(Some(&steps), false).await?;
        let mut stream = TextStream::new(&root.console, self.options.quiet);
        let listing = Listing::begin("chain", format!("{count} steps"), &signals);
        let mut chain = Batch::chain(&root.inner, launch, steps);
        let (mut results, mut step) = (Vec::new(), String::new());
        while let Some(progress) = launch::next_news(&root, &mut signals, &mut chain).await {
            match progress {
                Progress::Started(index, agent) => {
                    step = format!("step {} of {count} ({})", index + 1, excerpt(&agent, 60));
                    if !self.options.quiet {
                        root.console.warn(&step);
                    }
                }
                Progress::Event(_, event) => stream.show(&event),
                Progress::Finished(_, result) => {
                    if let Some(said) = launch::warnings(&result.summary) {
                        root.console.warn(format_args!("Pi said: {said}"));
                    }
                    let summary = &result.summary;
                    if summary.blocked > 0 || (!self.options.quiet && summary.denied + summary.unanswered > 0)
                    {
                        root.console
                            .warn(format_args!("{step} was refused something: {}", launch::figures(summary)));
                    }
                    results.push(result);
                }
                _ => {}
            }
        }
        let interruption = signals.exit_code();
        let status = chain.status();
        drop(chain);
        listing.end(status, &signals);
        root.console.end_line();
        root.close(signals).await;

        let last = results.last().map(|result| &result.summary);
        if self.json {
            console::print(visible_json(Payload::of(&results).as_str()))?;
        } else if status == Status::Success && interruption.is_none() && !stream.covers_stdout() {
            launch::print_text(last.map_or("", |summary| &summary.final_text))?;
        }
        if let Some(error) = last.and_then(|summary| summary.error_message.as_ref()) {
            console::complain(format_args!("stopped at {step}: {error}"));
        }
        Ok(interruption.unwrap_or(status.code().into()))
    }

    fn steps(&self) -> anyhow::Result<Vec<Task>> {
        let steps = self.file.as_deref().map_or_else(
            || Ok(Task::from_prompts(&self.steps)),
            |file| Task::read_file(file, None, &[], &console::complain),
        )?;
        let first = steps.first().ok_or_else(|| anyhow!("there are no steps"))?;
        ensure!(
            !first.prompt().contains("{previous}"),
            "step 1 uses {{previous}}, but no step comes before it"
        );
        match steps.iter().position(|step| step.prompt().trim().is_empty()) {
            Some(at) => Err(anyhow!("step {} is empty", at + 1)),
            None => Ok(steps),
        }
    }
}
