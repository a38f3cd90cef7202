//! The items of a Markdown file's lists that are still to do.

use anyhow::ensure;
use pulldown_cmark::{Event, OffsetIter, Options, Parser, Tag, TagEnd};

use super::{Row, line_counter};

/// A deeper item is just part of the one that holds it.
const DEEPEST: usize = 32;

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
    let mut events = Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter();
    let items = items(text, &mut events, 0);
    ensure!(!items.is_empty() || text.trim().is_empty(), "it has no list; start each task with \"- \"");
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
