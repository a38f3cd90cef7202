use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use pi_bridge_launch::{Progress, Results, Status, Task};

use crate::launch::{self, BatchProgress, LaunchOptions, Launcher, ResultWriter};
use crate::{console, exit, platform};

const REDRAW_TIME: Duration = Duration::from_millis(250);

/// Run Pi on each line of a file, several at a time, with all their dialogs in one place
#[derive(clap::Args)]
#[command(after_help = "\
It exits as `run` would for the worst task.

Examples:
  pi-bridge batch urls.txt --template 'Re-extract {}' --jobs 8 --out results.jsonl
  pi-bridge batch urls.txt --template 'Re-extract {}' --jobs 8 --out results.jsonl --resume")]
pub(super) struct Batch {
    /// A prompt per line, or in a .jsonl file {id?, prompt, agent?, model?, tools?, cwd?, session?}; - for stdin
    file: PathBuf,

    /// Put each prompt in place of {} in this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    template: Option<String>,

    /// How many tasks work at once
    #[arg(long, short, value_name = "N", default_value = "4")]
    jobs: NonZeroUsize,

    /// Write the results to this new file, not to stdout
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Add to the --out file, and skip the tasks that it records as successes
    #[arg(long, requires = "out")]
    resume: bool,

    /// Stop everything at the first failure
    #[arg(long)]
    fail_fast: bool,

    /// Results are always JSON
    #[arg(long, hide = true)]
    json: bool,

    #[command(flatten)]
    options: LaunchOptions,
}

impl Batch {
    pub(super) async fn run(self) -> exit::Result {
        let mut tasks = self.tasks().map_err(exit::usage)?;
        let Launcher { root, launch, mut signals } = self.options.open(self.resume).await?;
        let results = match self.results() {
            Ok(results) => results,
            Err(error) => {
                root.close(signals).await;
                return Err(exit::usage(error));
            }
        };
        platform::raise_open_file_limit();
        let listed = tasks.len();
        tasks.retain(|task| results.as_ref().is_none_or(|results| !results.has_succeeded(task)));
        let mut view =
            BatchProgress::new(root.console.clone(), tasks.len(), listed - tasks.len(), self.options.quiet);
        let mut batch = pi_bridge_launch::Batch::new(&root.inner, launch, tasks)
            .jobs(self.jobs)
            .fail_fast(self.fail_fast);

        let mut writer = ResultWriter::new(results, root.console.clone());
        let mut redraw = tokio::time::interval(REDRAW_TIME);
        redraw.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            batch.hold_starts(writer.is_behind());
            tokio::select! {
                biased;
                () = writer.progress(), if writer.is_behind() => {
                    // Work whose result can't be kept is wasted.
                    if writer.error.is_some() {
                        batch.stop();
                    }
                }
                _ = redraw.tick(), if view.is_live() => view.draw(),
                progress = launch::next_news(&root, &mut signals, &mut batch) => {
                    let Some(progress) = progress else { break };
                    view.note(&progress);
                    if let Progress::Finished(_, result) = progress {
                        writer.write(result);
                    }
                }
            }
        }
        let status = batch.status();
        drop(batch);
        let totals = view.close();
        let (interruption, console) = (signals.exit_code(), root.console.clone());
        root.close(signals).await;
        while writer.is_behind() {
            writer.progress().await;
        }
        console.flush(|| false);
        let write_error = writer.error;

        if !self.options.quiet {
            console::complain(totals);
        }
        if interruption.is_some() || write_error.is_some() || status != Status::Success {
            console::complain(match &self.out {
                Some(out) => format!(
                    "to go on, run the same command with --resume; it skips the successes in {}",
                    out.display()
                ),
                None => "to be able to --resume a batch, give it --out FILE".to_owned(),
            });
        }
        match write_error {
            Some(error) => Err(anyhow!("stopped, as a result could not be written: {error}").into()),
            None => Ok(interruption.unwrap_or(status.code().into())),
        }
    }

    fn tasks(&self) -> anyhow::Result<Vec<Task>> {
        ensure!(
            self.options.session.is_none(),
            "tasks can't share one --session; give each a \"session\" in a .jsonl file"
        );
        if let Some(out) = &self.out {
            ensure!(!self.options.writes_to(out), "--out can't share its file with --events or --log");
            ensure!(
                self.resume || !out.exists(),
                "{} exists; add --resume to go on from it, or name a new file",
                out.display()
            );
        }
        let tasks = launch::read_tasks(&self.file)?;
        let Some(template) = &self.template else { return Ok(tasks) };
        ensure!(template.contains("{}"), "--template has no {{}} to put each prompt in");
        Ok(tasks.into_iter().map(|task| task.wrapped_in(template)).collect())
    }

    fn results(&self) -> anyhow::Result<Option<Results>> {
        let Some(path) = &self.out else { return Ok(None) };
        let opened = if self.resume { Results::resume(path) } else { Results::create(path) };
        opened.map(Some).with_context(|| format!("can't use {} for results", path.display()))
    }
}
