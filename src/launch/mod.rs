//! What `run`, `batch` and `chain` share: their options, and the root that their Pis run under.

mod driver;
mod progress;
mod results;
mod stream;
mod trust;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow};
use clap::builder::NonEmptyStringValueParser;
use pi_bridge_core::files;
use pi_bridge_launch::{Launch, LaunchError, Status, Summary, Task};
use pi_bridge_protocol::text::{count, visible_lines};
use pi_bridge_root::HostKind;

pub(crate) use self::driver::{drive_batch, next_news};
pub(crate) use self::progress::BatchProgress;
pub(crate) use self::results::ResultWriter;
pub(crate) use self::stream::TextStream;
use crate::console::{self, Console};
use crate::durations;
use crate::exit::{self, Exit};
use crate::platform::Signals;
use crate::root::{RootOptions, RunningRoot};

#[derive(clap::Args)]
#[command(next_help_heading = "Pi options")]
#[expect(clippy::struct_excessive_bools, reason = "they are independent flags")]
pub(crate) struct LaunchOptions {
    /// The model, as Pi names it
    #[arg(long)]
    model: Option<String>,

    /// The tools that Pi may use, separated by commas
    #[arg(long, value_name = "LIST")]
    tools: Option<String>,

    /// The thinking level, as Pi names it
    #[arg(long, value_name = "LEVEL")]
    thinking: Option<String>,

    /// Load this extension; repeatable
    #[arg(long = "extension", short, value_name = "PATH")]
    extensions: Vec<PathBuf>,

    /// Give the model this file with the prompt; repeatable
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,

    /// Pi's working directory
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,

    /// Trust the project, which runs the code in its .pi folder
    #[arg(long)]
    approve: bool,

    /// Don't trust the project: work without its extensions, and any permission gate among them
    #[arg(long, conflicts_with = "approve")]
    no_approve: bool,

    /// Keep the conversation in this file, and go on from what it holds
    #[arg(long, value_name = "FILE")]
    session: Option<PathBuf>,

    /// The name that questions appear under
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    agent: Option<String>,

    /// The Pi program, if it isn't `pi` on PATH
    #[arg(long, value_name = "PATH")]
    pi: Option<PathBuf>,

    /// End each Pi after this long: 90s, 1h30m, or a bare number of milliseconds
    #[arg(long, value_name = "DURATION", value_parser = durations::parse_or_millis)]
    timeout: Option<Duration>,

    /// The same, but not counting the time that it waits for a person
    #[arg(long, value_name = "DURATION", value_parser = durations::parse)]
    work_timeout: Option<Duration>,

    /// Exit 3 if a tool fails or is blocked
    #[arg(long)]
    fail_on_tool_error: bool,

    /// Have extensions open their dialogs even where nobody can answer, so that one gives exit 5
    #[arg(long)]
    fail_on_unanswered: bool,

    /// Count a run as a success even if a dialog went unanswered
    #[arg(long, conflicts_with = "fail_on_unanswered")]
    pub(crate) allow_unanswered: bool,

    /// Ask before every tool call but the read-only ones, in Pi and the Pis below it
    #[arg(long)]
    gate: bool,

    /// Leave Pi headless, so that extensions use their defaults and ask nothing
    #[arg(long)]
    no_forward: bool,

    /// Copy Pi's raw event stream to this file
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,

    /// Show no progress
    #[arg(long, short)]
    pub(crate) quiet: bool,

    /// Further arguments for Pi
    #[arg(last = true, value_name = "PI ARGS")]
    args: Vec<OsString>,

    #[command(flatten)]
    root: RootOptions,
}

/// A root that is open, and how to start Pis under it.
pub(crate) struct Launcher {
    pub(crate) root: RunningRoot,
    pub(crate) launch: Launch,
    pub(crate) signals: Signals,
}

impl LaunchOptions {
    /// For these tasks, or with none for one run. When it resumes earlier work, the `--events` file keeps
    /// what it holds.
    pub(crate) async fn open(&self, tasks: Option<&[Task]>, is_resuming: bool) -> exit::Result<Launcher> {
        let mut launch = self.launch();
        for (name, value) in self.root.variables()? {
            launch = launch.env(name, value);
        }
        launch.check().map_err(not_started)?;
        if let Some(missing) = self.attach.iter().find(|file| !file.is_file()) {
            return Err(exit::usage(anyhow!("there is no file {} to attach", missing.display())));
        }
        let mut signals = Signals::ending()?;
        crate::agents::sweep();
        // Exit 1 is for Pi's failures. A root that can't start is the fault of its options.
        let root = RunningRoot::open(&self.root, HostKind::Private, &mut signals).await.map_err(|exit| {
            if exit.error.is_some() { Exit { code: exit::USAGE.into(), ..exit } } else { exit }
        })?;
        let settled = signals.unless_ended(trust::settle(launch, tasks, &root.inner)).await;
        launch = match settled.and_then(|settled| settled.map_err(exit::usage)) {
            Ok(launch) => launch,
            Err(exit) => {
                root.close(signals).await;
                return Err(exit);
            }
        };
        if let Some(path) = &self.events {
            let mut options = File::options();
            options.create(true).write(true).append(is_resuming).truncate(!is_resuming);
            let file = path.clone();
            let opened = signals
                .unless_ended(tokio::task::spawn_blocking(move || files::open_private(&mut options, &file)))
                .await??;
            let file =
                opened.with_context(|| format!("can't write {}", path.display())).map_err(exit::usage)?;
            launch = launch.copy_events(EventFile { file: Some(file), console: root.console.clone() });
        }
        // Where nothing could answer, a gate's own default for CI beats a refused dialog.
        let forward = !self.no_forward && (root.can_answer || self.fail_on_unanswered);
        Ok(Launcher { launch: launch.forward(forward), root, signals })
    }

    /// The files of `--events` and `--log`.
    pub(crate) fn outputs(&self) -> impl Iterator<Item = &Path> {
        self.events.iter().chain(&self.root.log).map(AsRef::as_ref)
    }

    pub(crate) fn writes_to(&self, file: &Path) -> bool {
        let absolute = |path: &Path| std::path::absolute(path).ok();
        self.outputs().any(|path| absolute(path) == absolute(file))
    }

    pub(crate) fn launch(&self) -> Launch {
        let mut launch = Launch::new()
            .gate(self.gate)
            .fail_on_tool_error(self.fail_on_tool_error)
            .fail_on_unanswered(!self.allow_unanswered)
            .env("PATH", crate::platform::path_with_own_folder())
            .args(self.approve.then_some("--approve"))
            .args(self.no_approve.then_some("--no-approve"))
            .args(&self.args);
        if let Some(program) = &self.pi {
            launch = launch.program(program);
        }
        if let Some(name) = &self.agent {
            launch = launch.agent(name);
        }
        if let Some(model) = &self.model {
            launch = launch.model(model);
        }
        if let Some(tools) = &self.tools {
            launch = launch.tools(tools);
        }
        if let Some(level) = &self.thinking {
            launch = launch.thinking(level);
        }
        if let Some(folder) = &self.cwd {
            launch = launch.cwd(folder);
        }
        if let Some(file) = &self.session {
            launch = launch.session(file);
        }
        for path in &self.extensions {
            launch = launch.extension(path);
        }
        for file in &self.attach {
            launch = launch.attach(file);
        }
        // Zero is the usual way to say "no limit".
        if let Some(limit) = self.timeout.filter(|limit| !limit.is_zero()) {
            launch = launch.timeout(limit);
        }
        if let Some(limit) = self.work_timeout.filter(|limit| !limit.is_zero()) {
            launch = launch.work_timeout(limit);
        }
        launch
    }
}

pub(crate) fn not_started(error: LaunchError) -> Exit {
    let is_misuse = matches!(error, LaunchError::Cwd(_) | LaunchError::EmptyPrompt | LaunchError::Session(_));
    exit::failure(if is_misuse { exit::USAGE } else { Status::NotStarted.code() }, error)
}

/// Reports its first failure, and lets the run go on.
struct EventFile {
    file: Option<File>,
    console: Console,
}

impl Write for EventFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(Err(error)) = self.file.as_mut().map(|file| file.write_all(bytes)) {
            self.console.warn(format_args!("the --events file is incomplete: {error}"));
            self.file = None;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Prints an agent's text on stdout: the very text for a script, and made safe for a terminal.
pub(crate) fn print_text(text: &str) -> io::Result<()> {
    match text.trim_end_matches('\n') {
        "" => Ok(()),
        text if io::stdout().is_terminal() => console::print(visible_lines(text)),
        text => console::print(text),
    }
}

/// What Pi said on stderr, unless the run's error has it.
pub(crate) fn warnings(summary: &Summary) -> Option<&str> {
    let said = summary.stderr_tail.trim();
    (!summary.error_message.as_deref().unwrap_or_default().contains(said)).then_some(said)
}

/// What gates blocked by their own defaults, if they did.
pub(crate) fn blocked(summary: &Summary) -> Option<String> {
    (summary.blocked > 0)
        .then(|| format!("{} blocked for want of a person", count(summary.blocked as u64, "call")))
}

/// A run's figures on one line.
pub(crate) fn figures(summary: &Summary) -> String {
    let mut parts = vec![
        format!("{:.1}s", Duration::from_millis(summary.duration_ms).as_secs_f64()),
        count(summary.turns, "turn"),
        count(summary.tool_calls, "tool call"),
    ];
    let optional = [
        (summary.tool_errors, "tool error"),
        (summary.dialogs.len() as u64, "dialog"),
        (summary.denied as u64, "denial"),
        (summary.unanswered as u64, "unanswered dialog"),
        (summary.skipped_lines, "skipped line"),
        (summary.usage.total_tokens, "token"),
    ];
    parts.extend(
        optional.into_iter().filter(|&(number, _)| number > 0).map(|(number, noun)| count(number, noun)),
    );
    parts.extend(blocked(summary));
    parts.extend((summary.usage.cost > 0.0).then(|| format!("${:.4}", summary.usage.cost)));
    parts.join(", ")
}
