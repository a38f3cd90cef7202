//! An agent's Markdown as a tree of a few elements. The page builds those itself, and never parses HTML.

use pi_bridge_protocol::text::{SafeText, visible_lines};
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde::Serialize;

/// Past either of these it is shown as plain text.
const BYTES: usize = 64 << 10;
const DEPTH: usize = 32;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "Markdown"))]
#[serde(untagged)]
pub(super) enum Node {
    Text(SafeText),
    Element {
        #[cfg_attr(test, ts(type = "keyof HTMLElementTagNameMap"))]
        tag: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        href: Option<SafeText>,
        children: Vec<Node>,
    },
}

fn element(tag: &'static str, children: Vec<Node>) -> Node {
    Node::Element { tag, href: None, children }
}

/// After parsing, since an entity can spell a control character.
fn text(text: &str) -> Node {
    Node::Text(visible_lines(text))
}

pub(super) fn parse(markdown: &str) -> Vec<Node> {
    (markdown.len() <= BYTES)
        .then(|| tree(markdown))
        .flatten()
        .unwrap_or_else(|| vec![element("pre", vec![text(markdown)])])
}

fn tree(markdown: &str) -> Option<Vec<Node>> {
    let (mut open, mut nodes) = (Vec::new(), Vec::new());
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        let node = match event {
            Event::Start(_) if open.len() == DEPTH => return None,
            Event::Start(tag) => {
                open.push((tag, std::mem::take(&mut nodes)));
                continue;
            }
            Event::End(_) => {
                let (tag, siblings) = open.pop()?;
                closed(&tag, std::mem::replace(&mut nodes, siblings))
            }
            Event::Code(code) => element("code", vec![text(&code)]),
            Event::Text(words) | Event::Html(words) | Event::InlineHtml(words) => text(&words),
            Event::HardBreak => element("br", Vec::new()),
            Event::Rule => element("hr", Vec::new()),
            _ => text(" "),
        };
        nodes.push(node);
    }
    Some(nodes)
}

fn closed(tag: &Tag<'_>, children: Vec<Node>) -> Node {
    let name = match tag {
        Tag::Link { dest_url, .. }
            if ["http://", "https://"].iter().any(|scheme| dest_url.starts_with(scheme)) =>
        {
            return Node::Element { tag: "a", href: Some(visible_lines(dest_url)), children };
        }
        Tag::Paragraph => "p",
        // A real heading could pass for the question.
        Tag::Heading { .. } => return element("p", vec![element("strong", children)]),
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
        Tag::List(Some(_)) => "ol",
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Table(_) => "table",
        Tag::TableHead | Tag::TableRow => "tr",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        _ => "span",
    };
    element(name, children)
}
