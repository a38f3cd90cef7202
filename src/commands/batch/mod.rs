mod terms;

use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, anyhow, bail, ensure};
use pi_bridge_launch::{Earlier, Launch, Limit, Night, Results, Shield, Spending, Status, Task, Worktrees};
use pi_bridge_protocol::Payload;
use pi_bridge_protocol::text::{count, visible_json};

use self::terms::Terms;
use crate::agents::Listing;
use crate::launch::{self, BatchProgress, LaunchOptions, Launcher, ResultWriter};
use crate::platform::{self, Signals};
use crate::root::RunningRoot;
use crate::{console, exit};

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

/// How a batch that has started came out.
struct Ending {
    status: Status,
    limit: Option<Limit>,
    totals: String,
    writer: ResultWriter,
    spending: Spending,
}

impl Batch {
    pub(super) async fn run(self) -> exit::Result {
        let tasks = self.tasks().map_err(exit::usage)?;
        if self.dry_run {
            let (mut tasks, earlier) = (tasks, self.earlier().map_err(exit::usage)?);
            Night::resume(&earlier, &mut tasks);
            earlier.drop_done(&mut tasks, !self.options.allow_unanswered);
            tasks.iter().try_for_each(|task| console::print(visible_json(Payload::of(task).as_str())))?;
            return Ok(0);
        }
        self.run_tasks(tasks, false).await
    }

    /// Runs these tasks of an earlier batch again, and adds to its `results`.
    pub(super) async fn redo(self, tasks: Vec<Task>, results: PathBuf) -> exit::Result {
        Self { out: Some(results), resume: true, ..self }.run_tasks(tasks, true).await
    }

    async fn run_tasks(&self, mut listed: Vec<Task>, is_redo: bool) -> exit::Result {
        let earlier = self.earlier().map_err(exit::usage)?;
        let had_branches = earlier.results().into_iter().flatten().any(|it| it.branch.is_some());
        if self.resume && had_branches && !self.terms.worktree {
            return Err(exit::usage(anyhow!("this batch ran with --worktree; add that to resume it")));
        }
        if !is_redo {
            Night::resume(&earlier, &mut listed);
        }
        platform::raise_open_file_limit();
        let Launcher { root, launch, mut signals } = self.options.open(Some(&listed), self.resume).await?;
        let listing = Listing::begin("batch", self.file.display().to_string(), &signals);
        let ending = self.drive(&root, launch, &mut signals, (listed, is_redo), &earlier).await;
        listing.end(ending.as_ref().map_or(Status::Failed, |it| it.status), &signals);
        let (interruption, console) = (signals.exit_code(), root.console.clone());
        root.close(signals).await;
        let Ending { status, limit, totals, writer, spending } = ending?;
        writer.caught_up().await;
        console.flush(|| false);
        spending.close().await;

        if !self.options.quiet {
            console::complain(totals);
        }
        self.advise(
            limit,
            !is_redo && (interruption.is_some() || writer.error().is_some() || status != Status::Success),
        );
        match writer.error() {
            Some(error) => Err(anyhow!("stopped, as a result could not be written: {error}").into()),
            None => Ok(interruption.unwrap_or(status.code().into())),
        }
    }

    async fn drive(
        &self,
        root: &RunningRoot,
        launch: Launch,
        signals: &mut Signals,
        (listed, is_redo): (Vec<Task>, bool),
        earlier: &Earlier,
    ) -> exit::Result<Ending> {
        let (mut tasks, is_strict) = (listed.clone(), !self.options.allow_unanswered);
        earlier.drop_done(&mut tasks, is_strict);
        let worktrees =
            signals.unless_ended(self.terms.prepare(&launch, &tasks, earlier)).await?.map_err(exit::usage)?;
        worktrees.warnings().for_each(|warning| root.console.warn(warning));
        let (results, latest) = (self.results().map_err(exit::usage)?, self.earlier().map_err(exit::usage)?);
        // Another batch may have ended while this one waited for the file.
        latest.drop_done(&mut tasks, is_strict);
        let limited = self.out.as_deref().filter(|_| self.terms.max_cost.is_some());
        let mut spending = Spending::open(limited, earlier.results().and(latest.results()));
        let mut view = BatchProgress::new(
            root.console.clone(),
            tasks.len(),
            listed.len() - tasks.len(),
            self.options.quiet,
        );
        view.needs_prices = self.terms.max_cost.is_some();
        let mut batch = self.batch(root, launch, tasks, worktrees, spending.before());

        let outputs = self.out.as_deref().into_iter().chain(self.options.outputs());
        let _shield = Shield::raise(outputs.filter(|_| !self.terms.worktree)).await;
        if is_redo {
            Night::keep_redos(&latest, &listed).context("can't write in ~/.pi-bridge")?;
        } else {
            if let Err(exit) = Terms::try_out(&batch, &root.console, signals).await {
                spending.close().await;
                // The same command then works once the setup has been mended.
                _ = self.out.iter().filter(|_| earlier.results().is_none()).try_for_each(fs::remove_file);
                return Err(exit);
            }
            self.keep_options(earlier, &listed, root);
        }
        let writer = ResultWriter::new(results, root.console.clone());
        launch::drive_batch(root, signals, &mut batch, &mut view, &writer, &mut spending).await;
        Ok(Ending {
            status: batch.status(),
            limit: batch.limit_reached(),
            totals: view.close(),
            writer,
            spending,
        })
    }

    fn batch<'a>(
        &self,
        root: &'a RunningRoot,
        launch: Launch,
        tasks: Vec<Task>,
        worktrees: Worktrees,
        spent: f64,
    ) -> pi_bridge_launch::Batch<'a> {
        let at_once = tasks.len().min(self.jobs.map_or(1, NonZeroUsize::get));
        let batch = pi_bridge_launch::Batch::new(&root.inner, launch, tasks)
            .worktrees(worktrees)
            .fail_fast(self.fail_fast);
        let mut batch = self.terms.apply(batch, spent);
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
        batch
    }

    fn keep_options(&self, earlier: &Earlier, tasks: &[Task], root: &RunningRoot) {
        if self.out.is_some()
            && self.terms.worktree
            && let Err(error) = Night::keep(earlier, std::env::args_os().collect(), &self.file, tasks)
        {
            root.console.warn(format_args!(
                "`review` won't be able to redo a task: can't write in ~/.pi-bridge: {error}"
            ));
        }
    }

    fn advise(&self, limit: Option<Limit>, is_unfinished: bool) {
        match limit {
            Some(Limit::Cost) => console::complain(
                "stopped, as --max-cost was reached; it counts over all resumes, so resume with a higher one",
            ),
            Some(_) => console::complain("started no more tasks, as --max-failures was reached"),
            None => {}
        }
        match (&self.out, is_unfinished) {
            (Some(out), true) => console::complain(format_args!(
                "to go on, run the same command with --resume; it skips the successes in {}",
                out.display()
            )),
            (None, true) => console::complain("to be able to --resume a batch, give it --out FILE"),
            (_, false) => {}
        }
        if let Some(out) = self.out.as_ref().filter(|_| self.terms.worktree && !self.options.quiet) {
            console::complain(format_args!("to merge the work, run: pi-bridge review {}", out.display()));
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
