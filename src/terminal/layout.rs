//! Shares out the screen's rows, and scrolls what doesn't fit its share.

use std::ops::Range;

use ratatui::style::Stylize;
use ratatui::text::Line;

use super::wrap::fit;

/// Rows for the question and the body, given how many each wants. The body gives way, down to one row.
pub(super) fn share(rows: usize, question: usize, body: usize) -> (usize, usize) {
    // A question that must scroll anyway needn't take everything.
    let body = body.min(if question < rows { rows - question } else { (rows / 3).max(1) });
    (question.min(rows.saturating_sub(body)), body)
}

/// A view onto some rows.
#[derive(Clone, Copy, Default)]
pub(super) struct Scroll {
    top: usize,
    height: usize,
    len: usize,
    has_marker_row: bool,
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

    /// Like `resize`, but from `least` rows up one of them says how much is out of view.
    pub(super) fn resize_with_marker(&mut self, len: usize, height: usize, least: usize) {
        self.has_marker_row = len > height && height >= least;
        self.resize(len, height - usize::from(self.has_marker_row));
    }

    pub(super) fn shows(&self, row: usize) -> bool {
        (self.top..self.top + self.height).contains(&row)
    }

    pub(super) fn shows_end(&self) -> bool {
        self.height > 0 && self.below() == 0
    }

    pub(super) fn jump_to_end(&mut self) {
        self.top = self.last_top();
    }

    /// Whether rows are out of view with nothing to say so.
    pub(super) fn is_cut_silently(&self) -> bool {
        self.len > self.height && !self.has_marker_row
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

    pub(super) fn rows_and_marker(&self, all: &[Line<'static>], width: usize) -> Vec<Line<'static>> {
        self.rows(all)
            .iter()
            .cloned()
            .chain(
                self.marker()
                    .filter(|_| self.has_marker_row)
                    .map(|marker| fit(&marker, width).yellow().into()),
            )
            .collect()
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
    rows.into_iter().take(max_rows).map(|row| fit(&row, width).dim().into()).collect()
}
