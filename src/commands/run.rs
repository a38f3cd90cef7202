use std::path::Path;

use pi_bridge_core::files;
use pi_bridge_launch::{Status, Summary};
use pi_bridge_protocol::text::visible_json;
use pi_bridge_root::Payload;

use crate::launch::{self, LaunchOptions, Launcher, TextStream};
use crate::{console, exit};

/// Run Pi headless on one prompt, with its dialogs brought to you
#[derive(clap::Args)]
#[command(after_help = "\
Exit codes:
  0 success   1 Pi or the model failed   2 timed out   3 a tool failed   4 usage error
  5 a dialog went unanswered   127 Pi could not be started   130 Ctrl-C

Examples:
  pi-bridge run \"clean the build\" --gate
  git diff | pi-bridge run review - --tools read,grep --timeout 10m --json")]
pub(super) struct Run {
    /// The prompt, as one word or several; a - among them stands for stdin
    #[arg(required = true)]
    prompt: Vec<String>,

    /// Print the summary as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    options: LaunchOptions,
}

impl Run {
    pub(super) async fn run(self) -> exit::Result {
        let prompt = self.prompt().map_err(exit::usage)?;
        let Launcher { root, launch, mut signals } = self.options.open(None, false).await?;
        let mut stream = TextStream::new(&root.console, self.options.quiet);
        let mut run = match launch.spawn_under(&root.inner, prompt) {
            Ok(run) => run,
            Err(error) => {
                root.close(signals).await;
                return Err(launch::not_started(error));
            }
        };
        while let Some(event) = launch::next_news(&root, &mut signals, &mut run).await {
            stream.show(&event);
        }
        let interruption = signals.exit_code();
        let summary = run.finish().await;
        root.console.end_line();
        root.close(signals).await;
        self.report(&summary, &stream)?;
        Ok(interruption
            .filter(|_| summary.status == Status::Interrupted)
            .unwrap_or(summary.status.code().into()))
    }

    fn prompt(&self) -> anyhow::Result<String> {
        let stdin = self
            .prompt
            .iter()
            .any(|word| word == "-")
            .then(|| files::read_lossy(Path::new("-")))
            .transpose()?;
        let words: Vec<_> = self
            .prompt
            .iter()
            .map(|word| stdin.as_ref().filter(|_| word == "-").unwrap_or(word).as_str())
            .collect();
        Ok(words.join(" "))
    }

    fn report(&self, summary: &Summary, stream: &TextStream) -> std::io::Result<()> {
        if self.json {
            console::print(visible_json(Payload::of(summary).as_str()))?;
        } else if !stream.covers_stdout() {
            launch::print_text(&summary.final_text)?;
        }
        if let Some(warnings) = launch::warnings(summary) {
            console::complain(format_args!("Pi said: {warnings}"));
        }
        let has_verdict = !self.json && !self.options.quiet;
        if let Some(error) =
            summary.error_message.as_ref().filter(|it| !has_verdict || *it != summary.status.verdict())
        {
            console::complain(error);
        }
        if has_verdict {
            console::complain(format_args!("{}: {}", summary.status.verdict(), launch::figures(summary)));
        } else if let Some(blocked) = launch::blocked(summary) {
            console::complain(blocked);
        }
        Ok(())
    }
}
