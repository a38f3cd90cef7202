//! The items of a Markdown file's lists that are still to do. Whatever looks like one and isn't taken is named.

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::{bail, ensure};
use pulldown_cmark::{CodeBlockKind, Event, OffsetIter, Parser, Tag, TagEnd};
use regex::Regex;

use super::sections::Sections;
use super::{Row, line_counter};

/// A deeper item is just part of the one that holds it.
const DEEPEST: usize = 32;

/// How many lines a note lists by number.
const LINES_NAMED: usize = 20;

/// How people start an item: with a bullet and any space, a bullet or number and a box, `-Word` or `•`.
static ITEM_START: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(\s*[-*+]\s|\s*([-*+•]|\d+[.)])\s*\[[\sxX]?\]|-\p{L}|•)").expect("the pattern is valid")
});

/// An item that isn't ticked, wherever it stands.
static OPEN_ITEM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^[ \t>]*([-*+]|\d+[.)])[ \t]+(\[ ?\]|[^\[\s])").expect("the pattern is valid")
});

/// Settings for a site generator. Without a `key:` at its start, `---` is only a rule.
static FRONT_MATTER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\A---\n[\w-]+:.*\n(?s:.*?\n)??---(\n|\z)").expect("the pattern is valid"));

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    None,
    Open,
    Ticked,
    /// Such as `[~]` or `[-]`, which mean different things to different people.
    Other,
}

struct Item<'a> {
    offset: usize,
    /// Its source, less the bullet and the box.
    text: &'a str,
    mark: Mark,
    inner: Vec<Item<'a>>,
}

/// A line such as `- [ ] text`.
pub(super) fn is_boxed_item(line: &str) -> bool {
    line.starts_with(['-', '*', '+'])
        && matches!(Item::read(0, line, Vec::new()).mark, Mark::Open | Mark::Ticked)
}

/// With any `wanted` sections, only the items in those count.
pub(super) fn rows(text: &str, wanted: &[String], note: &dyn Fn(String)) -> anyhow::Result<Vec<Row>> {
    let text = &without_front_matter(text);
    let sections = Sections::of(text, blocks(text), wanted)?;
    let name = |why: &str, offsets: Vec<usize>| name_lines(text, &offsets, why, note);
    let hidden = hidden_items(text, &sections)?;
    let all = items(text);
    ensure!(!all.is_empty() || text.trim().is_empty(), "it has no list; start each task with \"- \"");
    let chosen: Vec<_> = all.iter().filter(|item| sections.is_wanted(item.offset)).collect();
    let has_boxes = chosen.iter().any(|item| item.has_a_box());
    let mut open: Vec<_> = chosen.into_iter().flat_map(Item::to_do).collect();
    if !has_boxes {
        sections.refuse_several(open.iter().map(|item| item.offset))?;
    }
    let mut leave_out = |why: &str, is_left: &dyn Fn(&Item<'_>) -> bool| {
        name(why, open.extract_if(.., |item| is_left(item)).map(|item| item.offset).collect());
    };
    leave_out("under a heading like Done or Someday, which --section can name", &|it| {
        sections.is_aside(it.offset)
    });
    leave_out("with a box that is neither empty nor ticked", &|item| item.mark == Mark::Other);
    leave_out("with no box, in a list that has boxes", &|item| has_boxes && item.mark == Mark::None);
    name("in a quote, a comment or a block of code", hidden);
    if let Some((_, prose)) = blocks(text).find(|(tag, _)| *tag == Tag::Paragraph) {
        note(format!(
            "text outside the list, as on line {}, reaches no task; --template gives words to them all",
            line_counter(text)(prose.start)
        ));
    }
    let mut line_at = line_counter(text);
    Ok(open.iter().map(|item| Row::of_prompt(line_at(item.offset), &item.prompt())).collect())
}

/// The line and the prompt of every item that could be a task, in any section.
pub(super) fn open_items(text: &str) -> Vec<(usize, String)> {
    let text = &without_front_matter(text);
    let mut line_at = line_counter(text);
    items(text).iter().flat_map(Item::to_do).map(|item| (line_at(item.offset), item.prompt())).collect()
}

fn without_front_matter(text: &str) -> String {
    let end =
        FRONT_MATTER.find(text).filter(|it| !it.as_str().lines().any(is_boxed_item)).map_or(0, |it| it.end());
    "\n".repeat(text[..end].matches('\n').count()) + &text[end..]
}

fn name_lines(text: &str, offsets: &[usize], why: &str, note: &dyn Fn(String)) {
    let mut line_at = line_counter(text);
    let lines: Vec<_> = offsets.iter().take(LINES_NAMED).map(|&at| format!("line {}", line_at(at))).collect();
    let more = if offsets.len() > LINES_NAMED {
        format!(" and {} more", offsets.len() - LINES_NAMED)
    } else {
        String::new()
    };
    if !lines.is_empty() {
        note(format!("skipped what is {why}: {}{more}", lines.join(", ")));
    }
}

/// The blocks that no other holds.
fn blocks(text: &str) -> impl Iterator<Item = (Tag<'_>, Range<usize>)> {
    let mut end = 0;
    Parser::new(text).into_offset_iter().filter_map(move |(event, range)| match event {
        Event::Start(tag) if range.start >= end => {
            end = range.end;
            Some((tag, range))
        }
        _ => None,
    })
}

/// The items that their writer has put out of the list. One that Markdown hides by accident is an error.
fn hidden_items(text: &str, sections: &Sections) -> anyhow::Result<Vec<usize>> {
    let counts = |offset: &usize| sections.is_wanted(*offset) && !sections.is_aside(*offset);
    let refuse = |offset, cause: &str| {
        bail!("line {} looks like an item, but Markdown reads it as {cause}", line_counter(text)(offset))
    };
    if let Some(offset) = mistyped_items(text).find(counts) {
        return refuse(offset, "text; start it with \"-\" and a plain space, in line with the other items");
    }
    let mut hidden = Vec::new();
    for (tag, range) in blocks(text) {
        let source = text[range.clone()].trim();
        let accident = match tag {
            Tag::CodeBlock(CodeBlockKind::Indented) => {
                Some("code; take away the tab or the spaces before it")
            }
            Tag::CodeBlock(_) => {
                (!is_closed_fence(source)).then_some("code, since the fence above it never closes")
            }
            Tag::HtmlBlock if source.starts_with("<!--") && source.ends_with("-->") => None,
            Tag::HtmlBlock => Some("HTML; put a blank line after the tag above it, or close the comment"),
            Tag::BlockQuote(_) => None,
            _ => continue,
        };
        let mut found =
            OPEN_ITEM.find_iter(&text[range.clone()]).map(|it| range.start + it.start()).filter(counts);
        match accident.and_then(|cause| Some((found.next()?, cause))) {
            Some((offset, cause)) => return refuse(offset, cause),
            None => hidden.extend(found),
        }
    }
    Ok(hidden)
}

fn is_closed_fence(source: &str) -> bool {
    let last = source.lines().skip(1).last().unwrap_or_default().trim();
    last.len() >= 3 && last.chars().all(|c| source.starts_with(c))
}

/// Lines of text that were meant as items. Each would be lost, or would join the task above it.
fn mistyped_items(text: &str) -> impl Iterator<Item = usize> {
    let starts = Parser::new(text).into_offset_iter().filter_map(|(event, range)| match event {
        Event::SoftBreak | Event::HardBreak => Some(range.end),
        Event::Start(Tag::Paragraph) => {
            let before = text[..range.start].trim_end_matches([' ', '\t']);
            (before.is_empty() || before.ends_with('\n')).then_some(before.len())
        }
        _ => None,
    });
    starts.filter(|&start| text[start..].lines().next().is_some_and(|line| ITEM_START.is_match(line)))
}

fn items(text: &str) -> Vec<Item<'_>> {
    items_within(text, &mut Parser::new(text).into_offset_iter(), 0)
}

/// Reads on to the end of the item that holds these, or of the file.
fn items_within<'a>(text: &'a str, events: &mut OffsetIter<'a>, depth: usize) -> Vec<Item<'a>> {
    let (mut found, mut ignored) = (Vec::new(), 0);
    while let Some((event, range)) = events.next() {
        match event {
            Event::Start(Tag::Item) if ignored == 0 && depth < DEEPEST => {
                found.push(Item::read(range.start, &text[range], items_within(text, events, depth + 1)));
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
    /// People write more boxes than the standard has, such as `[]` and `[ x]`.
    fn read(offset: usize, source: &'a str, inner: Vec<Self>) -> Self {
        let text = source.trim().split_once(char::is_whitespace).map_or("", |(_, rest)| rest.trim_start());
        let boxed = text.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let (mark, rest) = boxed.filter(|(_, rest)| !rest.starts_with(['(', '['])).unwrap_or(("none", text));
        let (mark, text) = match mark.trim() {
            "" => (Mark::Open, rest),
            "x" | "X" | "✓" | "✔" => (Mark::Ticked, rest),
            "-" | "~" | "/" | ">" | "?" | "!" | "." => (Mark::Other, rest),
            _ => (Mark::None, text),
        };
        Self { offset, text, mark, inner }
    }

    /// An item is one task with all that it holds, unless it only groups items that have boxes.
    fn to_do(&self) -> Vec<&Self> {
        let boxed_within = || self.inner.iter().filter(|item| item.has_a_box()).flat_map(Self::to_do);
        match self.mark {
            _ if self.text.trim_start().starts_with("~~") || self.text.trim().is_empty() => Vec::new(),
            Mark::None if self.has_a_box() => self.inner.iter().flat_map(Self::to_do).collect(),
            Mark::None | Mark::Open => vec![self],
            Mark::Other => [self].into_iter().chain(boxed_within()).collect(),
            Mark::Ticked => boxed_within().collect(),
        }
    }

    fn has_a_box(&self) -> bool {
        self.mark != Mark::None || self.inner.iter().any(Self::has_a_box)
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
