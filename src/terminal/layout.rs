//! Shares out the screen's rows, and scrolls what doesn't fit its share.

use std::ops::Range;

use ratatui::style::Stylize;
use ratatui::text::Line;

/// Rows for the context, the question and the choices, given how many each wants.
///
/// The choices are served first and the context last, but each keeps a share.
pub(super) fn share(rows: usize, [context, question, body]: [usize; 3]) -> [usize; 3] {
    let least_context = context.min((rows / 4).max(1)).min(rows.saturating_sub(2));
    let rest = rows - least_context;
    let least_body = body.min(rest.div_ceil(2));
    let question = question.min(rest - least_body);
    let body = body.min(rest - question);
    [context.min(rows - question - body), question, body]
}

/// A view onto some rows.
#[derive(Clone, Copy, Default)]
pub(super) struct Scroll {
    top: usize,
    height: usize,
    len: usize,
}

impl Scroll {
    pub(super) fn at_end() -> Self {
        Self { top: usize::MAX, ..Self::default() }
    }

    /// A view that has scrolled to its end stays there.
    pub(super) fn resize(&mut self, len: usize, height: usize) {
        let was_at_end = self.top > 0 && self.below() == 0;
        (self.len, self.height) = (len, height);
        self.top = if was_at_end { self.last_top() } else { self.top.min(self.last_top()) };
    }

    /// Like `resize`, keeping a row for [`Self::rows_and_marker`] to say that there is more.
    pub(super) fn resize_with_marker(&mut self, len: usize, height: usize) {
        self.resize(len, height - usize::from(len > height && height > 1));
    }

    pub(super) fn reveal(&mut self, focus: &Range<usize>) {
        self.top = self.top.max(focus.end.saturating_sub(self.height)).min(focus.start).min(self.last_top());
    }

    /// Turns a page. False if there was none to turn.
    pub(super) fn page(&mut self, is_down: bool) -> bool {
        let (before, step) = (self.top, self.height.saturating_sub(1).max(1));
        self.top = if is_down {
            self.top.saturating_add(step).min(self.last_top())
        } else {
            self.top.saturating_sub(step)
        };
        self.top != before
    }

    pub(super) fn rows<'a>(&self, all: &'a [Line<'static>]) -> &'a [Line<'static>] {
        &all[self.top..self.len.min(self.top + self.height)]
    }

    pub(super) fn rows_and_marker(&self, all: &[Line<'static>]) -> Vec<Line<'static>> {
        self.rows(all).iter().cloned().chain(self.marker().map(|marker| marker.yellow().into())).collect()
    }

    /// Says how much is out of view, if anything is.
    pub(super) fn marker(&self) -> Option<String> {
        match (self.top, self.below()) {
            (0, 0) => None,
            (above, 0) => Some(format!("↑ {above} more (PgUp)")),
            (0, below) => Some(format!("↓ {below} more (PgDn)")),
            (above, below) => Some(format!("↑ {above} ↓ {below} more (PgUp PgDn)")),
        }
    }

    fn last_top(&self) -> usize {
        self.len.saturating_sub(self.height)
    }

    fn below(&self) -> usize {
        self.last_top().saturating_sub(self.top)
    }
}

/// Packs hints into at most `max_rows` rows, leaving out those that don't fit.
pub(super) fn pack(hints: &[&str], width: usize, max_rows: usize) -> Vec<Line<'static>> {
    let mut rows: Vec<String> = Vec::new();
    for &hint in hints {
        match rows.last_mut() {
            Some(row) if row.chars().count() + hint.chars().count() + 3 <= width => row.extend([" · ", hint]),
            _ => rows.push(hint.to_owned()),
        }
    }
    rows.into_iter().take(max_rows).map(|row| row.dim().into()).collect()
}
