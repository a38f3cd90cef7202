//! An agent's Markdown as a tree of a few elements. The page builds those itself, and never parses HTML.

use linkify::{LinkFinder, LinkKind};
use pi_bridge_protocol::text::{SafeText, visible_lines};
use pulldown_cmark::{Alignment, Event, HeadingLevel, Options, Parser, Tag, TextMergeStream};
use serde::Serialize;

/// Past either of these it is shown as plain text.
const BYTES: usize = 256 << 10;
const DEPTH: usize = 32;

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
    let parsed = if markdown.len() <= BYTES { tree(markdown) } else { None };
    parsed.unwrap_or_else(|| vec![Node::Element(element("pre", vec![text(markdown)]))])
}

fn tree(markdown: &str) -> Option<Vec<Node>> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let (mut open, mut nodes) = (Vec::new(), Vec::new());
    for event in TextMergeStream::new(Parser::new_ext(markdown, options)) {
        let made = match event {
            Event::Start(_) if open.len() == DEPTH => return None,
            Event::Start(tag) => {
                open.push((tag, std::mem::take(&mut nodes)));
                continue;
            }
            Event::End(_) => {
                let (tag, siblings) = open.pop()?;
                let children = std::mem::replace(&mut nodes, siblings);
                closed(&tag, children, nodes.len(), &open)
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
