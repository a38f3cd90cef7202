//! CSV and TSV, as spreadsheets save them.

use std::cmp::Reverse;

use anyhow::{Context, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};
use serde_json::{Map, Value};

use super::{Row, is_comment, line_counter, note_comments};

const FIELDS: [&str; 8] = ["prompt", "id", "agent", "model", "tools", "cwd", "session", "timeout"];
const SEPARATORS: [u8; 4] = *b",;\t|";

/// How many rows of titles may stand above the header.
const TITLE_ROWS: usize = 20;

/// A last row of our own, which a quote that never closes would swallow. No task file has a NUL.
const END: &str = "\0";

fn records(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    let mut reader = ReaderBuilder::new();
    reader.has_headers(false).flexible(true).trim(Trim::All).delimiter(separator);
    reader
        .from_reader(text.as_bytes())
        .into_records()
        .flatten()
        .filter(|record| record.iter().any(|cell| !cell.is_empty()))
}

fn names(record: &StringRecord) -> Vec<String> {
    record.iter().map(str::to_lowercase).collect()
}

/// The place of a row of single words, one of them `prompt`.
pub(super) fn header_row(text: &str) -> Option<usize> {
    let is_header = |names: Vec<String>| {
        let is_known = |name: &String| FIELDS[1..].contains(&name.as_str());
        let looks_it = names.iter().any(is_known) || (names.len() > 1 && !names.concat().contains(' '));
        looks_it && names.iter().any(|name| name == "prompt")
    };
    let find = |separator| records(text, separator).take(TITLE_ROWS + 1).position(|it| is_header(names(&it)));
    SEPARATORS.into_iter().filter_map(find).min()
}

/// The separator, and the place of the row that it splits into the most names that we know.
fn find_header(text: &str, placeholders: &[String]) -> Option<(u8, usize)> {
    let is_text = |name: &String| name == "prompt" || placeholders.contains(name);
    let candidates = SEPARATORS.into_iter().flat_map(|separator| {
        records(text, separator).take(TITLE_ROWS + 1).enumerate().filter_map(move |(at, record)| {
            let names = names(&record);
            let known = names.iter().filter(|name| is_text(name) || FIELDS.contains(&name.as_str())).count();
            // With one column, nothing separates.
            let separator = if names.len() == 1 { 0x1f } else { separator };
            names.iter().any(is_text).then_some((Reverse(known), at, Reverse(names.len()), separator))
        })
    });
    candidates.min().map(|(_, at, _, separator)| (separator, at))
}

pub(super) fn rows(text: &str, template: Option<&str>, note: &dyn Fn(String)) -> anyhow::Result<Vec<Row>> {
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let braced = template.unwrap_or_default().split('{').skip(1).filter_map(|piece| piece.split_once('}'));
    let placeholders: Vec<_> =
        braced.map(|(name, _)| name.to_lowercase()).filter(|name| !name.is_empty()).collect();
    let (separator, at) = find_header(text, &placeholders)
        .context("it needs a header with a column named prompt, or one that --template names in braces")?;
    let text = format!("{text}\n{END}");
    let mut line_at = line_counter(&text);
    // A record's position is before any blank lines that precede it.
    let start = |record: &StringRecord| {
        let rest = record.position().and_then(|at| text.get(usize::try_from(at.byte()).ok()?..));
        text.len() - rest.unwrap_or_default().trim_start_matches('\n').len()
    };
    let mut records: Vec<_> =
        records(&text, separator).map(|record| (line_at(start(&record)), record)).collect();
    for ((line, record), (_, next)) in records.iter().zip(records.iter().skip(1)).skip(at + 1) {
        // The reader takes `"a" b` for `a b`.
        let written = &text[start(record)..start(next)];
        let is_whole = |cell: &str| written.contains(cell) || written.contains(&cell.replace('"', "\"\""));
        ensure!(
            is_comment(&record[0]) || record.iter().all(is_whole),
            "line {line} has text after a closing quote; put quotes around the whole cell, and double those in it"
        );
    }
    if let Some((line, _)) = records.pop().filter(|(_, last)| last.as_slice() != END) {
        bail!("line {line}: a quote opens and never closes");
    }
    let columns = names(&records.get(at).context("its header can't be read")?.1);
    check_columns(&columns, template, &placeholders, note)?;
    if at > 0 {
        note(format!("skipped what is above the header on line {}", records[at].0));
    }

    let body =
        records.drain(at + 1..).filter(|(_, record)| names(record) != columns && record.as_slice() != "```");
    let (comments, body): (Vec<_>, Vec<_>) = body.partition(|(_, record)| is_comment(&record[0]));
    note_comments(&comments.iter().map(|&(line, _)| line).collect::<Vec<_>>(), note);
    body.iter().map(|(line, record)| row(*line, record, &columns, &placeholders)).collect()
}

fn check_columns(
    columns: &[String],
    template: Option<&str>,
    placeholders: &[String],
    note: &dyn Fn(String),
) -> anyhow::Result<()> {
    let has = |name: &str| columns.iter().any(|column| column == name);
    for (at, name) in columns.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        if FIELDS.contains(&name.as_str()) || placeholders.contains(name) {
            ensure!(!columns[..at].contains(name), "two columns are named {name}");
        } else {
            note(format!("the column {name:?} is no task field, and --template doesn't use it"));
        }
    }
    for name in placeholders.iter().filter(|name| name.chars().all(char::is_alphanumeric) && !has(name)) {
        note(format!("no column is named {name}, so {{{name}}} stays as it is"));
    }
    let Some(template) = template else { return Ok(()) };
    ensure!(has("prompt") || !template.contains("{}"), "--template has {{}}, but no column is named prompt");
    ensure!(
        template.contains("{}") || placeholders.iter().any(|name| has(name)),
        "--template has no {{}}, and names no column"
    );
    Ok(())
}

fn row(
    line: usize,
    record: &StringRecord,
    columns: &[String],
    placeholders: &[String],
) -> anyhow::Result<Row> {
    let is_half_quoted = |cell: &str| cell.starts_with('"') && cell.matches('"').count() == 1;
    ensure!(!record.iter().any(is_half_quoted), "line {line} has a space between a separator and a quote");
    let mut past_the_header =
        record.iter().skip(columns.iter().rposition(|name| !name.is_empty()).map_or(0, |at| at + 1));
    ensure!(
        past_the_header.all(str::is_empty),
        "line {line} has more cells than the header; put quotes around a cell that has the separator in it"
    );
    let cell = |(at, name): (usize, &String)| (name.clone(), record.get(at).unwrap_or_default().to_owned());
    let cells: Vec<_> = columns.iter().enumerate().filter(|(_, name)| !name.is_empty()).map(cell).collect();
    let filled = cells.iter().filter(|(_, cell)| !cell.is_empty());
    let fields = filled.clone().filter(|(name, _)| FIELDS.contains(&name.as_str()));
    let mut object: Map<_, _> = fields.map(|(name, cell)| (name.clone(), Value::from(&**cell))).collect();
    if !columns.iter().any(|name| name == "prompt") {
        // The template is the prompt. This stands in for it, so that a task's id comes from its cells.
        let mut used: Vec<_> = filled
            .filter(|(name, _)| placeholders.contains(name))
            .map(|(name, cell)| format!("{name}: {cell}"))
            .collect();
        used.sort();
        object.insert("prompt".into(), used.join("\n").into());
    }
    object.entry("prompt").or_insert("".into());
    Ok(Row { line, object: Value::from(object).to_string(), cells })
}
