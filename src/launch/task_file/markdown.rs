//! The items of a Markdown file's lists that are still to do.

use std::iter::Peekable;

use anyhow::ensure;
use pulldown_cmark::{Event, OffsetIter, Options, Parser, Tag, TagEnd};

use super::{Row, line_counter};

/// A deeper item is just part of the one that holds it.
const DEEPEST: usize = 32;

struct Item<'a> {
    offset: usize,
    source: &'a str,
    is_ticked: Option<bool>,
    inner: Vec<Item<'a>>,
}

pub(super) fn rows(text: &str) -> anyhow::Result<Vec<Row>> {
    let options = Options::ENABLE_TASKLISTS | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let items = items(text, &mut Parser::new_ext(text, options).into_offset_iter().peekable(), 0);
    ensure!(!items.is_empty() || text.trim().is_empty(), "it has no list; start each task with \"- \"");
    let mut line_at = line_counter(text);
    let open = items.iter().flat_map(Item::to_do);
    Ok(open
        .map(|item| (item.offset, item.prompt()))
        .filter(|(_, prompt)| !prompt.is_empty())
        .map(|(offset, prompt)| Row::of_prompt(line_at(offset), &prompt))
        .collect())
}

/// Reads on to the end of the item that holds these, or of the file.
fn items<'a>(text: &'a str, events: &mut Peekable<OffsetIter<'a>>, depth: usize) -> Vec<Item<'a>> {
    let (mut found, mut ignored) = (Vec::new(), 0);
    while let Some((event, range)) = events.next() {
        match event {
            Event::Start(Tag::Item) if ignored == 0 && depth < DEEPEST => {
                events.next_if(|(event, _)| *event == Event::Start(Tag::Paragraph));
                let is_ticked = events.peek().and_then(|(event, _)| {
                    if let Event::TaskListMarker(is_ticked) = event { Some(*is_ticked) } else { None }
                });
                found.push(Item {
                    offset: range.start,
                    source: &text[range],
                    is_ticked,
                    inner: items(text, events, depth + 1),
                });
            }
            Event::End(TagEnd::Item) if ignored == 0 => break,
            Event::Start(Tag::Item | Tag::BlockQuote(_)) => ignored += 1,
            Event::End(TagEnd::Item | TagEnd::BlockQuote(_)) => ignored -= 1,
            _ => {}
        }
    }
    found
}

impl Item<'_> {
    /// An item is one task with all that it holds, unless it only groups items that have boxes.
    fn to_do(&self) -> Vec<&Self> {
        let prompt = self.prompt();
        match self.is_ticked {
            _ if prompt.starts_with("~~") && prompt.ends_with("~~") => Vec::new(),
            Some(false) => vec![self],
            None if !self.holds_a_box() => vec![self],
            None | Some(true) => {
                let boxed = self.inner.iter().filter(|item| item.is_ticked.is_some() || item.holds_a_box());
                boxed.flat_map(Self::to_do).collect()
            }
        }
    }

    fn holds_a_box(&self) -> bool {
        self.inner.iter().any(|item| item.is_ticked.is_some() || item.holds_a_box())
    }

    /// Its source, less the bullet, the box and the indent.
    fn prompt(&self) -> String {
        let rest =
            self.source.trim().split_once(char::is_whitespace).map_or("", |(_, rest)| rest.trim_start());
        let rest =
            if self.is_ticked.is_some() { rest.split_once(']').map_or("", |(_, rest)| rest) } else { rest };
        let indent_of = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
        let indent =
            rest.lines().skip(1).filter(|line| !line.trim().is_empty()).map(indent_of).min().unwrap_or(0);
        let lines: Vec<_> = rest.lines().map(|line| line[indent.min(indent_of(line))..].trim_end()).collect();
        lines.join("\n").trim().into()
    }
}
