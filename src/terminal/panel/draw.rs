//! Lays a panel out, and notes what that has put on the screen.

use std::ops::Range;
use std::time::Duration;

use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use super::Panel;
use crate::terminal::form::Body;
use crate::terminal::picture::Picture;
use crate::terminal::wrap::{self, Rows, fit};
use crate::terminal::{drawn, layout, markdown};

/// On a smaller screen nothing can be approved.
const LEAST_WIDTH: usize = 12;
const LEAST_HEIGHT: usize = 5;

/// Below this height the footer is one row.
const FOOTER_HEIGHT: usize = 9;

/// From this height there may be blank rows between the parts.
const ROOMY_HEIGHT: usize = 18;

/// The part of the screen that a panel has. It starts at the top.
#[derive(Clone, Copy)]
pub(crate) struct Area {
    pub(crate) left: usize,
    pub(crate) width: usize,
    pub(crate) height: usize,
}

/// What the queue adds to a panel.
pub(crate) struct Footer<'a> {
    pub(crate) status: Vec<String>,
    /// Those that go before the hint for "always", and those that go after.
    pub(crate) hints: [&'a [&'static str]; 2],
    /// What to say in place of the hints, while keys don't count.
    pub(crate) notice: Option<&'static str>,
}

impl Panel {
    pub(in crate::terminal) fn draw(&mut self, footer: &Footer<'_>, area: Area, picture: &mut Picture) {
        let Area { left, width, height } = area;
        self.is_legible = width >= LEAST_WIDTH && height >= LEAST_HEIGHT;
        if !self.is_legible {
            let key = if self.is_screen() { "Ctrl-X" } else { "Esc" };
            let notice = format!("Too small for a question. {key} dismisses it.");
            let rows = wrap::wrap(wrap::lines(&notice, Style::new()), width);
            return rows.into_iter().enumerate().for_each(|(y, row)| picture.put(left, y, row));
        }
        let changed = self.rewrap(width);
        let body = if self.is_screen() { Body::default() } else { self.form.body(width) };
        let footer_height = self.footer(footer, area).len();
        let rows = height - 1 - footer_height;
        if self.is_screen() {
            let room = (width.try_into().unwrap_or(u16::MAX), rows.try_into().unwrap_or(u16::MAX));
            self.is_resized |= std::mem::replace(&mut self.room, room) != room;
        }
        let (question_height, body_height) = layout::share(rows, self.question.len(), body.rows.len());
        let spare = rows - question_height - body_height;
        let gap = usize::from(height >= ROOMY_HEIGHT && spare > 3 + self.context.len().min(4));
        let context_height = self.context.len().min((spare - 3 * gap).saturating_sub(1));
        self.has_box = context_height > 0;
        self.is_on_context &= !self.has_box;

        let mut lines = vec![Line::default(); gap];
        if self.is_on_context {
            self.context_view.resize_with_marker(self.context.len(), question_height, 2);
            lines.extend(self.context_view.rows_and_marker(&self.context, width));
        } else {
            self.question_view.resize_with_marker(self.question.len(), question_height, 2);
            if let Some(changed) = changed.filter(|_| self.follows_focus && self.has_seen_question()) {
                self.question_view.reveal(&changed);
            }
            lines.extend(self.question_view.rows_and_marker(&self.question, width));
        }
        lines.resize(2 * gap + question_height, Line::default());
        lines.extend(self.body_rows(&body, body_height, width));
        lines.resize(lines.len() + gap, Line::default());
        lines.extend(self.footer(footer, area).into_iter().take(footer_height));
        self.note_seen(&body);

        let top = self.draw_head(context_height, area, picture);
        lines.into_iter().enumerate().for_each(|(y, line)| picture.put(left, top + y, line));
    }

    fn body_rows(&mut self, body: &Body, height: usize, width: usize) -> Rows {
        self.body_view.resize_with_marker(body.rows.len(), height, 3);
        if self.follows_focus {
            self.body_view.reveal(&body.focus);
        }
        self.body_view.rows_and_marker(&body.rows, width)
    }

    fn note_seen(&mut self, body: &Body) {
        let page = self.form.page();
        if !self.is_on_context && self.question_view.shows_end() {
            self.seen.insert((page, None));
        }
        let drawn = body.ends.iter().enumerate().filter(|&(_, end)| self.body_view.shows(end - 1));
        self.seen.extend(drawn.map(|(choice, _)| (page, Some(choice))));
    }

    /// Who asks, above their last message if that has rows. Returns how many rows it took.
    fn draw_head(
        &mut self,
        context_height: usize,
        Area { left, width, .. }: Area,
        picture: &mut Picture,
    ) -> usize {
        let name = fit(&self.request.asker(), width - 6);
        let place = self
            .place
            .as_ref()
            .filter(|_| self.is_place_in_head(width))
            .map(|it| format!(" {it} "))
            .unwrap_or_default();
        if context_height == 0 {
            let room = width - 5 - wrap::width(&name) - wrap::width(&place);
            let hint = Some(" (PgUp: why)").filter(|hint| !self.context.is_empty() && hint.len() <= room);
            let rest = format!(" asks{}{}", place.trim_end(), hint.unwrap_or_default());
            picture.put(left, 0, vec![name.cyan().bold(), rest.dim()]);
            return 1;
        }
        self.context_view.resize(self.context.len(), context_height);
        let more = self
            .context_view
            .marker()
            .map(|marker| format!(" {} ", fit(&marker, width - 4)))
            .unwrap_or_default();
        let rule = |taken: &str| "─".repeat(width.saturating_sub(2 + wrap::width(taken))).cyan();
        let (name, bottom) = (format!(" {name} "), context_height + 1);
        picture.put(
            left,
            0,
            vec!["╭".cyan(), name.clone().cyan().bold(), rule(&(name + &place)), place.dim()],
        );
        picture.put(left, bottom, vec!["╰".cyan(), rule(&more), more.yellow()]);
        for (y, row) in (1..).zip(self.context_view.rows(&self.context)) {
            picture.put(left, y, "│".cyan());
            picture.put(left + 2, y, row.clone());
            picture.put(left + width - 1, y, "│".cyan());
        }
        picture.put(left + width - 1, 0, "╮".cyan());
        picture.put(left + width - 1, bottom, "╯".cyan());
        bottom + 1
    }

    fn is_place_in_head(&self, width: usize) -> bool {
        self.place
            .as_ref()
            .is_some_and(|place| wrap::width(&self.request.asker()) + wrap::width(place) + 8 <= width)
    }

    /// Returns the rows that a screen's new frame has changed.
    fn rewrap(&mut self, width: usize) -> Option<Range<usize>> {
        let old = self.wrapped_for.replace((width, self.form.page()));
        let old_drawing = std::mem::replace(&mut self.drawing, self.request.drawing());
        if old == self.wrapped_for && old_drawing == self.drawing {
            return None;
        }
        if old.is_none_or(|(old_width, _)| old_width != width)
            && let Some(markdown) = self.request.last_message()
        {
            self.context = markdown::rows(markdown, width - 4);
        }
        let place =
            self.place.clone().filter(|_| !self.is_place_in_head(width)).map(|place| place.dim().into());
        let question =
            self.drawing.as_ref().map_or_else(|| self.form.question(), |it| drawn::lines(it).collect());
        let before =
            std::mem::replace(&mut self.question, wrap::wrap(place.into_iter().chain(question), width));
        // A screen that grows may have gone on to another question.
        if self.is_screen() && self.question.len() > before.len() {
            self.seen.clear();
        }
        if old != self.wrapped_for {
            (self.question_view, self.body_view) = Default::default();
            return None;
        }
        let mut changed = (0..self.question.len()).filter(|&at| before.get(at) != self.question.get(at));
        let first = changed.next()?;
        Some(first..changed.next_back().unwrap_or(first) + 1)
    }

    fn footer(&self, footer: &Footer<'_>, Area { width, height, .. }: Area) -> Rows {
        // What changes an answer comes first, so that nothing pushes it off the row.
        let mut status: Vec<_> =
            self.always.then(|| "ALWAYS for this request".to_owned()).into_iter().collect();
        status.extend(self.rule_in_hand().and_then(|rule| self.lasting.status(&rule)));
        status.extend(self.request.time_left().map(|left| format!("{} left", whole_seconds(left))));
        status.extend(footer.status.iter().cloned());
        let status = (!status.is_empty()).then(|| fit(&status.join(" · "), width).yellow().into());

        let always: &[_] = match (self.request.takes_always(), self.form.is_typing()) {
            _ if self.lasting.edited.is_some() => &[],
            _ if self.editable_offer().is_some() => &["e edit", "a next"],
            (false, _) => &[],
            (true, true) => &["ctrl-r always"],
            (true, false) => &["a always"],
        };
        let own = if self.is_screen() {
            drawn::HINTS.to_vec()
        } else {
            [self.form.hints(), &[if self.lasting.edited.is_some() { "esc back" } else { "esc dismiss" }]]
                .concat()
        };
        let more: &[_] = if self.body_view.is_cut_silently() { &["↑↓ more choices"] } else { &[] };
        let hints = [more, &own, footer.hints[0], always, footer.hints[1]].concat();
        let mut hints = layout::pack(&hints, width, if height >= FOOTER_HEIGHT { 2 } else { 1 });
        if let Some(notice) = footer.notice {
            // The same number of rows, so that nothing moves when the keys come alive.
            hints.fill(Line::default());
            hints[0] = fit(notice, width).yellow().into();
        }
        match status {
            Some(status) if height >= FOOTER_HEIGHT => [vec![status], hints].concat(),
            Some(status) if self.always => vec![status],
            _ => hints,
        }
    }
}

fn whole_seconds(duration: Duration) -> humantime::FormattedDuration {
    humantime::format_duration(Duration::from_secs(duration.as_secs()))
}
