//! One request, as the page draws it. All its text is safe from control characters.

use pi_bridge_policy::{LastingRule, Referral, Span};
use pi_bridge_protocol::dialog::{Block, Dialog, Part, View};
use pi_bridge_protocol::text::{SafeText, excerpt, visible, visible_lines};
use pi_bridge_root::Request;
use serde::Serialize;

use super::diff::{self, File};
use super::markdown::{self, Node};
use super::marks::{self, Piece};

/// A phone can't draw much more, and nobody could read it there.
const VIEW_BYTES: usize = 1 << 20;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "CardData"))]
#[serde(rename_all = "camelCase")]
pub(super) struct Card {
    folder: Option<SafeText>,
    last_message: Option<Vec<Node>>,
    /// None for a screen, and for what is too large to be shown whole. Their blocks are in `blocks`.
    parts: Vec<Part>,
    /// For each part.
    blocks: Vec<Vec<Shown>>,
    /// The rules that the first part's last choices add.
    offers: Vec<Offer>,
    /// Whether to offer the same answer for later requests. An approval has `offers` for that.
    takes_always: bool,
}

/// A block, ready to be drawn.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", content = "content", rename_all = "lowercase")]
pub(super) enum Shown {
    Text(SafeText),
    Command(Vec<Piece>),
    Diff(Vec<File>),
    Markdown(Vec<Node>),
    /// The lines that say why the rules ask.
    Reason(Vec<SafeText>),
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(super) struct Offer {
    /// What a person can edit of it.
    patterns: Vec<SafeText>,
    is_saved: bool,
}

/// It may take a while over a large diff.
pub(super) fn of(request: &Request) -> Card {
    let mut parts = whole_view(request).map(|view| view.parts).unwrap_or_default();
    // A field that is left as it was sends no text, so the real one comes back unchanged.
    for field in parts.iter_mut().filter_map(|part| part.field.as_mut()) {
        field.prefill = visible_lines(&field.prefill).into();
    }
    let blocks_of = |(at, part): (usize, &mut Part)| {
        shown(std::mem::take(&mut part.blocks), request.referral().filter(|_| at == 0))
    };
    let is_approval = matches!(request.dialog(), Some(Dialog::Approval(_)));
    Card {
        folder: request.meta().cwd.as_deref().map(super::words::path),
        last_message: request.last_message().map(markdown::parse),
        takes_always: request.takes_always() && !is_approval && !parts.is_empty(),
        blocks: parts.iter_mut().enumerate().map(blocks_of).collect(),
        parts,
        offers: request.offers().iter().map(offer).collect(),
    }
}

/// The blocks of a `referral` are the last.
fn shown(mut blocks: Vec<Block>, referral: Option<&Referral>) -> Vec<Shown> {
    let reason = referral.map(Referral::blocks).unwrap_or_default();
    blocks.truncate(blocks.len() - reason.len());
    let marks = referral.map_or(&[][..], |it| &it.marks);
    let show = |block| match block {
        Block::Text(text) => Shown::Text(text),
        Block::Command(text) => Shown::Command(marks::in_command(&text, marks)),
        Block::Diff(text) => Shown::Diff(diff::parse(&text)),
        Block::Markdown(text) => Shown::Markdown(markdown::parse(&text)),
    };
    let mut shown: Vec<_> = blocks.into_iter().map(show).collect();
    // A diff names its file itself.
    if let [Shown::Command(pieces), Shown::Diff(files), ..] = &shown[..]
        && let ([path], [file]) = (&pieces[..], &files[..])
        && file.path.as_ref() == Some(&path.text)
    {
        shown.remove(0);
    }
    if !reason.is_empty() {
        shown.push(Shown::Reason(reason.iter().map(|block| block.text().clone()).collect()));
    }
    shown
}

fn offer(rule: &LastingRule) -> Offer {
    let patterns = rule.rules.iter().filter_map(|rule| rule.pattern()).map(visible).collect();
    Offer { patterns, is_saved: rule.span != Span::Run }
}

/// What it asks, in a line.
pub(super) fn title(request: &Request) -> SafeText {
    let title = request.title().unwrap_or_else(|| request.content_type().into());
    match request.dialog() {
        Some(Dialog::Approval(call)) if call.plan.is_some() => excerpt(&format!("Plan: {title}"), 160),
        Some(Dialog::Approval(call)) if call.command.is_none() && title != call.tool => {
            excerpt(&format!("{} {title}", call.tool), 160)
        }
        _ => excerpt(&title, 160),
    }
}

/// Without one, the page can only dismiss the request.
pub(super) fn whole_view(request: &Request) -> Option<View> {
    (!request.is_screen() && request.payload().as_str().len() <= VIEW_BYTES).then(|| request.view())
}
