//! An agent's Markdown as a tree of a few elements. The page builds those itself, and never parses HTML.

use std::collections::HashMap;
use std::ops::Range;

use linkify::{LinkFinder, LinkKind};
use pi_bridge_protocol::text::{SafeText, visible_lines};
use pulldown_cmark::{Alignment, Event, HeadingLevel, Options, Parser, Tag, TextMergeWithOffset};
use serde::Serialize;

/// Past either of these it is shown as plain text.
const BYTES: usize = 256 << 10;
const DEPTH: usize = 32;

const LOST: &str = "Parts of these lines aren't shown above:";

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "Markdown"))]
#[serde(untagged)]
pub(super) enum Node {
    Text(SafeText),
    Element(Element),
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "MarkdownElement", optional_fields))]
pub(super) struct Element {
    #[cfg_attr(test, ts(type = "keyof HTMLElementTagNameMap"))]
    tag: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    class: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    href: Option<SafeText>,
    /// A list's first number.
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<u64>,
    children: Vec<Node>,
}

fn element(tag: &'static str, children: Vec<Node>) -> Element {
    Element { tag, children, ..Element::default() }
}

/// After parsing, since an entity can spell a control character.
fn text(text: &str) -> Node {
    Node::Text(visible_lines(text))
}

pub(super) fn parse(markdown: &str) -> Vec<Node> {
    let plain = |source: &str| Node::Element(element("pre", vec![text(source)]));
    let parsed = if markdown.len() <= BYTES { tree(markdown) } else { None };
    let Some(mut nodes) = parsed else { return vec![plain(markdown)] };
    let lost = lines_with_lost_words(markdown, &nodes);
    if !lost.is_empty() {
        let heading = Element { class: Some("warning"), ..element("p", vec![text(LOST)]) };
        nodes.extend([Node::Element(heading), plain(&lost.join("\n"))]);
    }
    nodes
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.contains(char::is_alphabetic))
}

fn count_words<'a>(nodes: &'a [Node], counts: &mut HashMap<&'a str, isize>) {
    for node in nodes {
        let own = match node {
            Node::Text(text) => &**text,
            Node::Element(element) => {
                count_words(&element.children, counts);
                element.href.as_deref().unwrap_or_default()
            }
        };
        words(own).for_each(|word| *counts.entry(word).or_default() += 1);
    }
}

/// Markdown drops some text, such as a table's cell that a `|` has pushed past the last column. The agent will act
/// on all that it wrote, so the person must see it.
fn lines_with_lost_words<'a>(markdown: &'a str, nodes: &[Node]) -> Vec<&'a str> {
    let mut spare = HashMap::new();
    count_words(nodes, &mut spare);
    // Neither a ticked box nor a fence's language is shown.
    let needed = |line: &'a str| {
        let is_fence = line.trim_start().starts_with("```") || line.trim_start().starts_with("~~~");
        words(line)
            .skip(is_fence.into())
            .filter(move |word| !matches!(*word, "x" | "X") || !line.contains(&format!("[{word}]")))
    };
    markdown.lines().flat_map(needed).for_each(|word| *spare.entry(word).or_default() -= 1);
    markdown.lines().filter(|line| needed(line).any(|word| spare[word] < 0)).collect()
}

/// Whether the marks around this range belong to a path, as in `src/*.c lib/*.c` and `__init__.py`.
fn is_within_a_path(markdown: &str, range: &Range<usize>) -> bool {
    let after = &markdown[range.end..];
    markdown[..range.start].ends_with('/')
        || after.strip_prefix(['.', '/']).is_some_and(|rest| rest.starts_with(char::is_alphanumeric))
}

fn tree(markdown: &str) -> Option<Vec<Node>> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let (mut open, mut nodes) = (Vec::new(), Vec::new());
    for (event, range) in TextMergeWithOffset::new(Parser::new_ext(markdown, options).into_offset_iter()) {
        let made = match event {
            Event::Start(_) if open.len() == DEPTH => return None,
            Event::Start(tag) => {
                open.push((tag, std::mem::take(&mut nodes)));
                continue;
            }
            Event::End(_) => {
                let (tag, siblings) = open.pop()?;
                let children = std::mem::replace(&mut nodes, siblings);
                if matches!(tag, Tag::Emphasis | Tag::Strong) && is_within_a_path(markdown, &range) {
                    element("span", vec![text(&markdown[range])])
                } else {
                    closed(&tag, children, nodes.len(), &open)
                }
            }
            Event::Text(words) | Event::Html(words) | Event::InlineHtml(words) => {
                let is_literal =
                    open.iter().any(|(tag, _)| matches!(tag, Tag::Link { .. } | Tag::CodeBlock(_)));
                nodes.extend(if is_literal { vec![text(&words)] } else { with_links(&words) });
                continue;
            }
            Event::Code(code) => element("code", vec![text(&code)]),
            Event::TaskListMarker(is_done) => Element {
                class: Some("task"),
                ..element("span", vec![text(if is_done { "☑" } else { "☐" })])
            },
            Event::Rule => element("hr", Vec::new()),
            // Agents mean their line breaks.
            _ => element("br", Vec::new()),
        };
        nodes.push(Node::Element(made));
    }
    Some(nodes)
}

fn is_web_address(url: &str) -> bool {
    url.split_once("://").is_some_and(|(scheme, _)| ["http", "https"].contains(&&*scheme.to_lowercase()))
}

fn link(url: &str, children: Vec<Node>) -> Element {
    Element { href: Some(visible_lines(url)), ..element("a", children) }
}

fn with_links(words: &str) -> Vec<Node> {
    let node = |span: linkify::Span<'_>| match span.kind() {
        Some(LinkKind::Url) if is_web_address(span.as_str()) => {
            Node::Element(link(span.as_str(), vec![text(span.as_str())]))
        }
        _ => text(span.as_str()),
    };
    LinkFinder::new().spans(words).map(node).collect()
}

/// `place` counts its elder siblings, and `open` has its ancestors.
fn closed(tag: &Tag<'_>, mut children: Vec<Node>, place: usize, open: &[(Tag<'_>, Vec<Node>)]) -> Element {
    let name = match tag {
        Tag::Link { dest_url, .. } if is_web_address(dest_url) => return link(dest_url, children),
        // It can't be followed, but it is part of what was written.
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
            if !matches!(&children[..], [Node::Text(only)] if **only == **dest_url) {
                children.push(text(&format!(" ({dest_url})")));
            }
            "span"
        }
        Tag::List(start @ Some(_)) => return Element { start: *start, ..element("ol", children) },
        Tag::TableCell => return cell(children, place, open),
        Tag::Paragraph => "p",
        // The question is the page's `h2`.
        Tag::Heading { level: HeadingLevel::H1, .. } => "h3",
        Tag::Heading { level: HeadingLevel::H2, .. } => "h4",
        Tag::Heading { level: HeadingLevel::H3, .. } => "h5",
        Tag::Heading { .. } => "h6",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Table(_) => "table",
        Tag::TableHead | Tag::TableRow => "tr",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        _ => "span",
    };
    element(name, children)
}

fn cell(children: Vec<Node>, column: usize, open: &[(Tag<'_>, Vec<Node>)]) -> Element {
    let [.., (Tag::Table(columns), _), (row, _)] = open else { return element("td", children) };
    let class = match columns.get(column) {
        Some(Alignment::Right) => Some("right"),
        Some(Alignment::Center) => Some("centre"),
        _ => None,
    };
    Element { class, ..element(if *row == Tag::TableHead { "th" } else { "td" }, children) }
}
