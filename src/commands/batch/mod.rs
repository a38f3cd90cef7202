mod terms;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, anyhow, bail, ensure};
use pi_bridge_launch::{Earlier, Limit, Results, Spending, Status, Task};
use pi_bridge_protocol::Payload;
use pi_bridge_protocol::text::{count, visible_json};

use self::terms::Terms;
use crate::launch::{self, BatchProgress, LaunchOptions, Launcher, ResultWriter};
use crate::{console, exit, platform};

/// Run Pi on each task of a file, several at a time, with all their dialogs in one place
#[derive(clap::Args)]
#[command(after_help = "\
It exits as `run` would for the worst task.

Examples:
  pi-bridge batch urls.txt --template 'Re-extract {}' --jobs 8 --out results.jsonl
  pi-bridge batch todo.md --worktree --verify 'cargo test' --max-cost 20 --out night.jsonl --resume")]
#[expect(clippy::struct_excessive_bools, reason = "they are independent flags")]
pub(super) struct Batch {
    /// A prompt per line, a .md list, or .csv, .tsv, .json or .jsonl with the fields id, prompt, agent, model, tools, cwd, session and timeout; - for stdin
    file: PathBuf,

    /// Put each prompt in place of {} in this text, and a table's columns in place of {name}
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    template: Option<String>,

    /// Take only the items under this heading of a Markdown file; repeatable
    #[arg(long = "section", value_name = "NAME")]
    sections: Vec<String>,

    /// How many tasks work at once, even in one folder; the default is 4, but in one folder 1
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    /// Write the results to this new file, not to stdout
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Add to the --out file, and skip the tasks that it records as successes
    #[arg(long, requires = "out")]
    resume: bool,

    /// Stop everything at the first failure
    #[arg(long)]
    fail_fast: bool,

    /// Print the tasks that would run, as JSON lines, and start nothing
    #[arg(long)]
    dry_run: bool,

    /// Results are always JSON
    #[arg(long, hide = true)]
    json: bool,

    #[command(flatten)]
    terms: Terms,

    #[command(flatten)]
    options: LaunchOptions,
}

impl Batch {
    pub(super) async fn run(self) -> exit::Result {
        let mut tasks = self.tasks().map_err(exit::usage)?;
        let earlier = self.earlier().map_err(exit::usage)?;
        let listed = tasks.len();
        earlier.drop_done(&mut tasks, !self.options.allow_unanswered);
        if self.dry_run {
            tasks.iter().try_for_each(|task| console::print(visible_json(Payload::of(task).as_str())))?;
            return Ok(0);
        }
        platform::raise_open_file_limit();
        let prepared = self.terms.prepare(&self.options.launch(), &tasks, earlier.results()).await;
        let worktrees = prepared.map_err(exit::usage)?;
        let Launcher { root, launch, mut signals } = self.options.open(Some(&tasks), self.resume).await?;
        // Another batch may have ended while this one waited for the file.
        let (results, latest) = match self.results().and_then(|results| Ok((results, self.earlier()?))) {
            Ok(opened) => opened,
            Err(error) => {
                root.close(signals).await;
                return Err(exit::usage(error));
            }
        };
        latest.drop_done(&mut tasks, !self.options.allow_unanswered);
        let limited = self.out.as_deref().filter(|_| self.terms.max_cost.is_some());
        let mut spending = Spending::open(limited, earlier.results().and(latest.results()));
        let at_once = tasks.len().min(self.jobs.map_or(1, NonZeroUsize::get));
        let mut view =
            BatchProgress::new(root.console.clone(), tasks.len(), listed - tasks.len(), self.options.quiet);
        let batch = pi_bridge_launch::Batch::new(&root.inner, launch, tasks)
            .worktrees(worktrees)
            .fail_fast(self.fail_fast);
        let mut batch = self.terms.apply(batch, spending.before());
        if let Some(jobs) = self.jobs {
            batch = batch.jobs(jobs);
        }
        if let Some(folder) = batch.settle_turns() {
            root.console.warn(format_args!(
                "tasks that can write in {} take turns; to run them side by side, add --worktree, or -j N if they \
                 keep to different files",
                folder.display()
            ));
        }
        if batch.capacity() < at_once {
            root.console.warn(format_args!(
                "the limit on open files (`ulimit -n`) leaves room for {} at once",
                count(batch.capacity() as u64, "task")
            ));
        }

        let writer = ResultWriter::new(results, root.console.clone());
        launch::drive_batch(&root, &mut signals, &mut batch, &mut view, &writer, &mut spending).await;
        let (status, limit) = (batch.status(), batch.limit_reached());
        drop(batch);
        let totals = view.close();
        let (interruption, console) = (signals.exit_code(), root.console.clone());
        root.close(signals).await;
        writer.caught_up().await;
        console.flush(|| false);
        spending.close().await;
        let write_error = writer.error();

        if !self.options.quiet {
            console::complain(totals);
        }
        if let Some(limit) = limit {
            console::complain(if limit == Limit::Cost {
                "started no more tasks, as --max-cost was reached; it counts over all resumes, so raise it"
            } else {
                "started no more tasks, as --max-failures was reached"
            });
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
        if let Some(option) = self.options.launch().shared_conversation() {
            bail!("tasks can't share one {option}; use --sessions DIR, or give each task a \"session\"");
        }
        if let Some(out) = &self.out {
            ensure!(!self.options.writes_to(out), "--out can't share its file with --events or --log");
            ensure!(
                self.resume || !out.exists(),
                "{} exists; add --resume to go on from it, or name a new file",
                out.display()
            );
        }
        let mut tasks =
            Task::read_file(&self.file, self.template.as_deref(), &self.sections, &console::complain)?;
        tasks.retain(|task| self.terms.shard.is_none_or(|shard| shard.has(task)));
        Ok(tasks)
    }

    fn earlier(&self) -> anyhow::Result<Earlier> {
        let Some(path) = &self.out else { return Ok(Earlier::default()) };
        Earlier::read(path).with_context(|| format!("can't use {} for results", path.display()))
    }

    fn results(&self) -> anyhow::Result<Option<Results>> {
        let Some(path) = &self.out else { return Ok(None) };
        let opened = if self.resume { Results::resume(path) } else { Results::create(path) };
        opened.map(Some).with_context(|| format!("can't use {} for results", path.display()))
    }
}
