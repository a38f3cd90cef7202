//! The items of a Markdown file's lists that are still to do.

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::{bail, ensure};
use pulldown_cmark::{Event, HeadingLevel, OffsetIter, Options, Parser, Tag, TagEnd};
use regex::Regex;

use super::{Row, line_counter};

/// A deeper item is just part of the one that holds it.
const DEEPEST: usize = 32;

/// How people start an item: with a bullet and any space, a bullet or number and a box, `-Word` or `•`.
static ITEM_START: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(\s*[-*+]\s|\s*([-*+•]|\d+[.)])\s*\[[\sxX]?\]|-\p{L}|•)").expect("the pattern is valid")
});

struct Item<'a> {
    offset: usize,
    /// Its source, less the bullet and the box.
    text: &'a str,
    is_ticked: Option<bool>,
    inner: Vec<Item<'a>>,
}

/// A line such as `- [ ] text`.
pub(super) fn is_boxed_item(line: &str) -> bool {
    line.starts_with(['-', '*', '+']) && Item::read(0, line, Vec::new()).is_ticked.is_some()
}

pub(super) fn rows(text: &str, note: &dyn Fn(String)) -> anyhow::Result<Vec<Row>> {
    let mut items = items(text, &mut events(text), 0);
    ensure!(!items.is_empty() || text.trim().is_empty(), "it has no list; start each task with \"- \"");
    let (aside, prose) = (sections_set_aside(text), first_paragraph(text));
    let is_aside = |offset: &usize| {
        aside.get(aside.partition_point(|it| it.end <= *offset)).is_some_and(|it| it.contains(offset))
    };
    if let Some(offset) = mistyped_items(text).find(|offset| !is_aside(offset)) {
        bail!(
            "line {} looks like an item, but Markdown reads it as text; start it with \"-\" and a plain space, \
             in line with the other items",
            line_counter(text)(offset)
        );
    }
    let skipped: Vec<_> = items.extract_if(.., |item| is_aside(&item.offset)).collect();
    if let Some(item) = skipped.iter().flat_map(Item::to_do).next() {
        note(format!(
            "skipped the items under headings like Done, Notes and Someday, such as that on line {}",
            line_counter(text)(item.offset)
        ));
    }
    if let Some(offset) = prose {
        note(format!(
            "text outside the list, as on line {}, reaches no task; --template gives words to them all",
            line_counter(text)(offset)
        ));
    }
    let open: Vec<_> =
        items.iter().flat_map(Item::to_do).filter(|item| !item.text.trim().is_empty()).collect();
    if let Some(plain) =
        open.iter().find(|item| item.is_ticked.is_none()).filter(|_| items.iter().any(Item::has_a_box))
    {
        note(format!(
            "items with no box are tasks too, such as that on line {}",
            line_counter(text)(plain.offset)
        ));
    }
    let mut line_at = line_counter(text);
    Ok(open.iter().map(|item| Row::of_prompt(line_at(item.offset), &item.prompt())).collect())
}

fn events(text: &str) -> OffsetIter<'_> {
    Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter()
}

/// The blocks that no other holds.
fn blocks(text: &str) -> impl Iterator<Item = (Tag<'_>, Range<usize>)> {
    let mut end = 0;
    events(text).filter_map(move |(event, range)| match event {
        Event::Start(tag) if range.start >= end => {
            end = range.end;
            Some((tag, range))
        }
        _ => None,
    })
}

fn first_paragraph(text: &str) -> Option<usize> {
    blocks(text).find(|(tag, _)| *tag == Tag::Paragraph).map(|(_, range)| range.start)
}

/// Lines of text that were meant as items. Each would be lost, or would join the task above it.
fn mistyped_items(text: &str) -> impl Iterator<Item = usize> {
    let starts = events(text).filter_map(|(event, range)| match event {
        Event::SoftBreak | Event::HardBreak => Some(range.end),
        Event::Start(Tag::Paragraph) => {
            let before = text[..range.start].trim_end_matches([' ', '\t']);
            (before.is_empty() || before.ends_with('\n')).then_some(before.len())
        }
        _ => None,
    });
    starts.filter(|&start| text[start..].lines().next().is_some_and(|line| ITEM_START.is_match(line)))
}

/// The sections, in order, whose headings say that they aren't to be done now.
fn sections_set_aside(text: &str) -> Vec<Range<usize>> {
    let (mut sections, mut open) = (Vec::new(), None);
    for (tag, range) in blocks(text) {
        let Tag::Heading { level, .. } = tag else { continue };
        if let Some((_, start)) = open.take_if(|(outer, _)| level <= *outer) {
            sections.push(start..range.start);
        }
        let heading = text[range.clone()].to_lowercase();
        let words: Vec<_> = heading.split(|c: char| !c.is_alphabetic()).filter(|it| !it.is_empty()).collect();
        let is_aside = match words[..] {
            ["done" | "completed" | "finished" | "archive" | "archived" | "later"]
            | ["someday", ..]
            | ["do", "not", "do", ..]
            | ["don" | "won", "t", "do", ..] => true,
            // As a title, it names the whole file.
            ["notes"] => level != HeadingLevel::H1,
            _ => false,
        };
        open = open.or(is_aside.then_some((level, range.start)));
    }
    sections.extend(open.map(|(_, start)| start..text.len()));
    sections
}

/// Reads on to the end of the item that holds these, or of the file.
fn items<'a>(text: &'a str, events: &mut OffsetIter<'a>, depth: usize) -> Vec<Item<'a>> {
    let (mut found, mut ignored) = (Vec::new(), 0);
    while let Some((event, range)) = events.next() {
        match event {
            Event::Start(Tag::Item) if ignored == 0 && depth < DEEPEST => {
                found.push(Item::read(range.start, &text[range], items(text, events, depth + 1)));
            }
            Event::End(TagEnd::Item) if ignored == 0 => break,
            Event::Start(Tag::Item | Tag::BlockQuote(_)) => ignored += 1,
            Event::End(TagEnd::Item | TagEnd::BlockQuote(_)) => ignored -= 1,
            _ => {}
        }
    }
    found
}

impl<'a> Item<'a> {
    /// People write more boxes than the standard has: `[]`, `[ x]`, and `[-]` for what is dropped.
    fn read(offset: usize, source: &'a str, inner: Vec<Self>) -> Self {
        let text = source.trim().split_once(char::is_whitespace).map_or("", |(_, rest)| rest.trim_start());
        let boxed = text.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let is_box = |&(mark, rest): &(&str, &str)| {
            ["", "x", "X", "-", "~", "✓", "✔"].contains(&mark.trim()) && !rest.starts_with(['(', '['])
        };
        match boxed.filter(is_box) {
            Some((mark, text)) => Self { offset, text, is_ticked: Some(!mark.trim().is_empty()), inner },
            None => Self { offset, text, is_ticked: None, inner },
        }
    }

    /// An item is one task with all that it holds, unless it only groups items that have boxes.
    fn to_do(&self) -> Vec<&Self> {
        match self.is_ticked {
            _ if self.text.trim_start().starts_with("~~") => Vec::new(),
            None if self.has_a_box() => self.inner.iter().flat_map(Self::to_do).collect(),
            None | Some(false) => vec![self],
            Some(true) => self.inner.iter().filter(|item| item.has_a_box()).flat_map(Self::to_do).collect(),
        }
    }

    fn has_a_box(&self) -> bool {
        self.is_ticked.is_some() || self.inner.iter().any(Self::has_a_box)
    }

    fn prompt(&self) -> String {
        let indent_of = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
        let later = self.text.lines().skip(1).filter(|line| !line.trim().is_empty());
        let indent = later.map(indent_of).min().unwrap_or(0);
        let lines: Vec<_> =
            self.text.lines().map(|line| line[indent.min(indent_of(line))..].trim_end()).collect();
        lines.join("\n").trim().into()
    }
}
