use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::Context;
use pi_bridge_core::files;
use pi_bridge_launch::report::{self, Morning};
use pi_bridge_launch::{DialogRecord, Payload, Results, TaskResult, review};
use pi_bridge_protocol::text::{visible_json, visible_lines};

use crate::{console, exit};

/// Print what batches did, approved and spent, and what to look at first
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pi-bridge report night.jsonl --log decisions.jsonl
  pi-bridge report shard-*.jsonl --json")]
pub(super) struct Report {
    /// The results of one batch, or of its shards; - for stdin
    #[arg(required = true, value_name = "RESULTS")]
    files: Vec<PathBuf>,

    /// The batch's --log, which also has the decisions of tasks that were killed; repeatable
    #[arg(long = "log", value_name = "FILE")]
    logs: Vec<PathBuf>,

    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Report {
    pub(super) fn of(results: PathBuf) -> Self {
        Self { files: vec![results], logs: Vec::new(), json: false }
    }

    pub(super) async fn run(self) -> exit::Result {
        let files = read_each(&self.files, results).map_err(exit::usage)?;
        let logged = read_each(&self.logs, decisions).map_err(exit::usage)?.concat();
        let morning = Morning::gather(&files, logged, &review::conflicts(files.iter().flatten()).await);
        console::print(if self.json {
            visible_json(Payload::of(&morning).as_str())
        } else {
            visible_lines(&morning.page())
        })?;
        Ok(0)
    }
}

/// A file that is named twice counts once.
fn read_each<T>(
    paths: &[PathBuf],
    read: fn(&Path, &mut dyn BufRead) -> anyhow::Result<T>,
) -> anyhow::Result<Vec<T>> {
    let mut seen = std::collections::HashSet::new();
    let one = |path: &PathBuf| {
        let done = if files::is_stdin(path) {
            read(path, &mut io::stdin().lock())
        } else {
            File::open(path).map_err(Into::into).and_then(|file| read(path, &mut BufReader::new(file)))
        };
        done.with_context(|| format!("can't read {}", files::name(path)))
    };
    paths
        .iter()
        .filter(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.into())))
        .map(one)
        .collect()
}

fn results(_: &Path, file: &mut dyn BufRead) -> anyhow::Result<Vec<TaskResult>> {
    Ok(Results::read(file)?)
}

fn decisions(path: &Path, file: &mut dyn BufRead) -> anyhow::Result<Vec<DialogRecord>> {
    Ok(report::read_log(file, &|note| console::complain(format_args!("{}: {note}", files::name(path))))?)
}
