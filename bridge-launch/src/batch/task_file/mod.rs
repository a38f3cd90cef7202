//! Task files as people have them. Each format gives rows, and the rows become tasks in one way.

mod markdown;
mod sections;
mod table;
mod tick;

use std::path::Path;

use anyhow::{Context, bail, ensure};
use pi_bridge_core::files;
use serde_json::json;
use serde_json::value::RawValue;

pub(crate) use self::tick::tick;
use crate::Task;

/// A task, as its file has it.
struct Row {
    line: usize,
    /// As in a `.jsonl` file.
    object: String,
    /// A table's cells, under their columns' names.
    cells: Vec<(String, String)>,
}

impl Row {
    fn of_object(line: usize, object: impl Into<String>) -> Self {
        Self { line, object: object.into(), cells: Vec::new() }
    }

    fn of_prompt(line: usize, prompt: &str) -> Self {
        Self::of_object(line, json!({ "prompt": prompt }).to_string())
    }
}

#[derive(PartialEq, Eq)]
enum Format {
    Plain,
    Json,
    Table,
    Markdown,
}

/// Why a task file can't be used. It names the file, and any line.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TaskFileError(String);

impl Task {
    /// Reads a task file, or standard input for `-`. Each prompt takes the place of `{}` in any `template`,
    /// and `note` hears of what is left out. With any `sections`, only the items under those headings count.
    pub fn read_file(
        path: &Path,
        template: Option<&str>,
        sections: &[String],
        note: &dyn Fn(String),
    ) -> Result<Vec<Self>, TaskFileError> {
        let name = files::name(path);
        let text = files::read_text(path).map_err(|error| TaskFileError(error.to_string()))?;
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let tasks = parse(&text, &extension, template, sections, &|words| note(format!("{name}: {words}")));
        tasks.map_err(|error| TaskFileError(format!("{name}: {error:#}")))
    }
}

fn normalized(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n").replace("\n\u{feff}", "\n")
}

fn parse(
    text: &str,
    extension: &str,
    template: Option<&str>,
    sections: &[String],
    note: &dyn Fn(String),
) -> anyhow::Result<Vec<Task>> {
    // UTF-16 with no byte order mark is valid UTF-8, with a NUL beside each letter.
    ensure!(!text.contains('\0'), "it has NUL bytes; save it as UTF-8");
    let text = normalized(text);
    let format = if sections.is_empty() { format_of(&text, extension, note)? } else { Format::Markdown };
    ensure!(
        format == Format::Table || template.is_none_or(|template| template.contains("{}")),
        "--template has no {{}} to put each prompt in"
    );
    let rows = match format {
        Format::Plain => plain(&text, note),
        Format::Json if text.trim_start().starts_with('[') => array(&text)?,
        Format::Json => lines(&text).map(|(line, object)| Row::of_object(line, object)).collect(),
        Format::Table => table::rows(&text, template, note)?,
        Format::Markdown => markdown::rows(&text, sections, note)?,
    };
    let tasks = Task::from_objects(rows.iter().map(|row| (row.line, row.object.as_str())))?;
    let Some(template) = template else { return Ok(tasks) };
    let wrap = |(task, row): (Task, &Row)| {
        task.wrapped_with(
            template,
            &row.cells.iter().map(|(name, cell)| (&**name, &**cell)).collect::<Vec<_>>(),
        )
    };
    Ok(tasks.into_iter().zip(&rows).map(wrap).collect())
}

fn format_of(text: &str, extension: &str, note: &dyn Fn(String)) -> anyhow::Result<Format> {
    let (format, kind) = match extension {
        "jsonl" | "ndjson" | "json" => return Ok(Format::Json),
        "csv" | "tsv" => return Ok(Format::Table),
        "md" | "markdown" => return Ok(Format::Markdown),
        "yaml" | "yml" => bail!("YAML isn't read; use .jsonl, .json, .csv, .md, or a prompt on each line"),
        // Standard input and pipes have no name to go by. Taken for prompts, these would lose their fields.
        _ if looks_like_json(text) => return Ok(Format::Json),
        _ if extension != "txt" && table::header_row(text) == Some(0) => {
            (Format::Table, "a table, since it has a header")
        }
        _ if lines(text).any(|(_, line)| markdown::is_boxed_item(line)) => {
            (Format::Markdown, "Markdown, since it has a checklist")
        }
        _ => match (table::header_row(text), extension) {
            (Some(0), "txt") => (Format::Plain, "a prompt on each line; for a table, end its name in .csv"),
            (None, _) | (_, "txt") => return Ok(Format::Plain),
            (Some(_), _) => bail!(
                "a line after its first looks like a table's header; save it as .csv for a table, or as .txt \
                 for a prompt on each line"
            ),
        },
    };
    note(format!("read as {kind}"));
    Ok(format)
}

/// Broken JSON counts, so that its fault is named.
fn looks_like_json(text: &str) -> bool {
    let first = lines(text).map(|(_, line)| line).find(|line| !is_comment(line)).unwrap_or_default();
    let has_objects =
        (first.starts_with('{') || first.starts_with("[{")) && text.to_lowercase().contains("\"prompt\"");
    has_objects || first == "[" || (first.starts_with('[') && array(text).is_ok())
}

fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty())
}

fn is_comment(line: &str) -> bool {
    line.split_whitespace().next() == Some("#") && !line.contains('\n')
}

fn note_comments(lines: &[usize], note: &dyn Fn(String)) {
    match lines {
        [] => {}
        [line] => note(format!("skipped line {line}, which starts with \"# \"")),
        [first, ..] => {
            note(format!("skipped {} lines that start with \"# \", from line {first}", lines.len()))
        }
    }
}

fn plain(text: &str, note: &dyn Fn(String)) -> Vec<Row> {
    let (comments, prompts): (Vec<_>, Vec<_>) = lines(text).partition(|(_, line)| is_comment(line));
    note_comments(&comments.iter().map(|&(line, _)| line).collect::<Vec<_>>(), note);
    prompts.into_iter().map(|(line, prompt)| Row::of_prompt(line, prompt)).collect()
}

/// Each element is a task's object, or just its prompt.
fn array(text: &str) -> anyhow::Result<Vec<Row>> {
    let elements: Vec<&RawValue> = serde_json::from_str(text).context("it is not a JSON array")?;
    let mut line_at = line_counter(text);
    let row = |element: &RawValue| {
        let line = line_at(element.get().as_ptr().addr() - text.as_ptr().addr());
        match serde_json::from_str::<String>(element.get()) {
            Ok(prompt) => Row::of_prompt(line, &prompt),
            Err(_) => Row::of_object(line, element.get().replace('\n', " ")),
        }
    };
    Ok(elements.into_iter().map(row).collect())
}

/// Gives the line of each offset, for offsets that never go back.
fn line_counter(text: &str) -> impl FnMut(usize) -> usize {
    let (mut line, mut counted) = (1, 0);
    move |offset| {
        line += text[counted..offset].matches('\n').count();
        counted = offset;
        line
    }
}

#[cfg(test)]
mod tests;
