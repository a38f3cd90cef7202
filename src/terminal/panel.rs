//! One request on the screen: who asks and why, the form, and the keys. It knows what has been seen.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crossterm::event::{KeyCode, KeyEvent};
use pi_bridge_policy::LastingRule;
use pi_bridge_protocol::screen::{Drawing, ScreenInput};
use pi_bridge_protocol::text::visible;
use pi_bridge_root::{Answer, Request};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use super::always::Always;
use super::drawn;
use super::form::{Body, Form};
use super::guard::Meaning;
use super::layout::{self, Scroll};
use super::picture::Picture;
use super::wrap::{self, Rows, fit};
use crate::platform::keys::{control, letter};

/// On a smaller screen nothing can be approved.
const LEAST_WIDTH: usize = 12;
const LEAST_HEIGHT: usize = 5;

/// Below this height the footer is one row.
const FOOTER_HEIGHT: usize = 9;

/// From this height there may be blank rows between the parts.
const ROOMY_HEIGHT: usize = 18;

/// The part of the screen that a panel has. It starts at the top.
#[derive(Clone, Copy)]
pub(super) struct Area {
    pub(super) left: usize,
    pub(super) width: usize,
    pub(super) height: usize,
}

/// What the queue adds to a panel.
pub(super) struct Footer<'a> {
    pub(super) status: Vec<String>,
    pub(super) hints: &'a [&'static str],
    /// What to say in place of the hints, while keys don't count.
    pub(super) notice: Option<&'static str>,
}

/// What a key has led to.
pub(super) enum Act {
    Answer { answer: Answer, always: bool },
    Drive(ScreenInput),
}

#[expect(clippy::struct_excessive_bools, reason = "they are independent facts about what is drawn")]
pub(super) struct Panel {
    request: Request,
    form: Form,
    /// For a screen, what is drawn in the question's place. Its form is then empty.
    drawing: Option<Arc<Drawing>>,
    /// The columns and rows that a screen has, and whether it has yet to be told.
    room: (u16, u16),
    is_resized: bool,
    /// The directory, if it is worth showing.
    place: Option<String>,
    always: bool,
    pub(super) lasting: Always,
    /// Wrapping a megabyte takes a while, so it is done once per width and page.
    wrapped_for: Option<(usize, usize)>,
    context: Rows,
    question: Rows,
    context_view: Scroll,
    question_view: Scroll,
    body_view: Scroll,
    follows_focus: bool,
    is_legible: bool,
    has_box: bool,
    /// With no room for its box, the last message can take the question's place.
    is_on_context: bool,
    /// The pages whose question's end has been drawn, with `None`, and their choices that have been.
    seen: HashSet<(usize, Option<usize>)>,
}

impl Panel {
    /// A request from `own_directory` shows that only beside a command or a diff.
    pub(super) fn new(request: &Request, own_directory: Option<&Path>) -> Self {
        let form = Form::new(request.view());
        let cwd = request
            .meta()
            .cwd
            .as_deref()
            .filter(|&cwd| form.has_code() || own_directory != Some(cwd.as_ref()));
        Self {
            request: request.clone(),
            place: cwd.map(|cwd| format!("in {}", visible(cwd))),
            form,
            drawing: None,
            room: (0, 0),
            is_resized: false,
            always: false,
            lasting: Always::default(),
            wrapped_for: None,
            context: Rows::new(),
            question: Rows::new(),
            // A message's end is what led to the question.
            context_view: Scroll::at_end(),
            question_view: Scroll::default(),
            body_view: Scroll::default(),
            follows_focus: true,
            is_legible: false,
            has_box: false,
            is_on_context: false,
            seen: HashSet::new(),
        }
    }

    /// Undoes what stray keys may have done. With `is_all`, every key so far may have been one.
    pub(super) fn distrust(&mut self, is_all: bool) {
        self.always = false;
        if self.lasting.edited.take().is_some() || is_all {
            self.form = Form::new(self.request.view());
        }
        self.form.leave_lasting();
    }

    /// The rule that Enter would add.
    fn rule_in_hand(&self) -> Option<LastingRule> {
        match &self.lasting.edited {
            Some(offer) => {
                Some(offer.with_patterns(self.form.text().lines().filter(|line| !line.trim().is_empty())))
            }
            None => self.request.offers().get(self.form.lasting_at_cursor()?).cloned(),
        }
    }

    /// The offer under the cursor, if `e` would open its patterns.
    fn editable_offer(&self) -> Option<&LastingRule> {
        self.request.offers().get(self.form.lasting_at_cursor()?).filter(|offer| Always::is_editable(offer))
    }

    /// See [`Always::take_trial`].
    pub(super) fn take_trial(&mut self, changes: u64) -> Option<LastingRule> {
        self.lasting.take_trial(self.rule_in_hand(), changes)
    }

    pub(super) fn is_typing(&self) -> bool {
        self.form.is_typing()
    }

    pub(super) fn is_screen(&self) -> bool {
        self.request.is_screen()
    }

    /// A screen's size, if that has changed.
    pub(super) fn take_resize(&mut self) -> Option<Act> {
        std::mem::take(&mut self.is_resized).then(|| self.drive(String::new()))
    }

    fn drive(&self, keys: String) -> Act {
        Act::Drive(ScreenInput::new(self.room.0, self.room.1, keys))
    }

    fn meaning_in_screen(&self, key: KeyEvent, is_engaged: bool) -> Meaning {
        let is_cut = self.is_on_context
            || !self.has_box
            || self.question_view.marker().is_some()
            || self.context_view.marker().is_some();
        match (key.code, drawn::meaning(key, is_engaged)) {
            _ if drawn::is_dismissal(key) => Meaning::Dismiss,
            (KeyCode::PageUp | KeyCode::PageDown, _) if is_cut => Meaning::Scroll,
            (KeyCode::End, _) if !self.has_seen_question() => Meaning::Scroll,
            (_, meaning) if self.has_seen_question() => meaning,
            _ => Meaning::PageOn,
        }
    }

    fn has_seen_question(&self) -> bool {
        self.is_legible && !self.is_on_context && self.seen.contains(&(self.form.page(), None))
    }

    pub(super) fn meaning(&self, key: KeyEvent, is_engaged: bool) -> Meaning {
        if self.is_screen() {
            return self.meaning_in_screen(key, is_engaged);
        }
        let (meaning, choice) = match key.code {
            KeyCode::Esc if self.lasting.edited.is_some() => return Meaning::Move,
            KeyCode::Esc => return Meaning::Dismiss,
            KeyCode::PageUp | KeyCode::PageDown => return Meaning::Scroll,
            KeyCode::End if !self.has_seen_question() => return Meaning::Scroll,
            _ if self.is_always_key(key) || self.is_edit_key(key) => return Meaning::Mark,
            _ => self.form.meaning(key),
        };
        let commits = choice.is_some() || matches!(meaning, Meaning::Answer | Meaning::Advance);
        let named = choice.and_then(|at| self.form.choice(at));
        // A choice with a letter of its own says all in that letter.
        let has_seen_choice =
            named.is_none_or(|named| named.key.is_some()) || self.seen.contains(&(self.form.page(), choice));
        let is_informed =
            (self.has_seen_question() && has_seen_choice) || named.is_some_and(|it| it.is_refusal);
        if commits && !is_informed { Meaning::PageOn } else { meaning }
    }

    fn is_edit_key(&self, key: KeyEvent) -> bool {
        letter(key) == Some('e') && self.editable_offer().is_some()
    }

    fn is_always_key(&self, key: KeyEvent) -> bool {
        self.request.takes_always()
            && self.lasting.edited.is_none()
            && (control(key) == Some('r') || (letter(key) == Some('a') && !self.form.is_typing()))
    }

    pub(super) fn key(&mut self, key: KeyEvent) -> Option<Act> {
        self.follows_focus = true;
        match (self.meaning(key, true), key.code) {
            (Meaning::Dismiss, _) => {
                return Some(Act::Answer { answer: Answer::Dismiss, always: self.always });
            }
            (Meaning::Scroll, KeyCode::End) => {
                self.is_on_context = false;
                self.question_view.jump_to_end();
            }
            (Meaning::Scroll, code) => self.scroll(code == KeyCode::PageDown),
            (Meaning::PageOn, _) if !self.has_seen_question() => {
                _ = std::mem::take(&mut self.is_on_context) || self.question_view.page(true);
            }
            (Meaning::PageOn, _) => {
                if !self.form.meaning(key).1.is_some_and(|choice| self.form.move_to(choice)) {
                    self.follows_focus = false;
                    self.body_view.page(true);
                }
            }
            _ if self.is_screen() => return Some(self.drive(drawn::encode(key))),
            _ if self.is_always_key(key) => self.always = !self.form.move_to_lasting() && !self.always,
            _ if self.is_edit_key(key) => {
                let offer = self.editable_offer()?.clone();
                self.form = Form::new(self.lasting.edit(&offer, self.request.view()));
            }
            (_, KeyCode::Esc) => self.distrust(false),
            _ if self.lasting.edited.is_some() => {
                self.form.key(key)?;
                return Some(Act::Answer { answer: Answer::Allow(self.rule_in_hand()?), always: false });
            }
            _ => {
                let filled = self.form.key(key)?;
                // A root says what is wrong with an answer that makes no sense.
                let answer = self.request.interpret(&filled).unwrap_or(Answer::Filled(filled));
                return Some(Act::Answer { answer, always: self.always });
            }
        }
        None
    }

    /// Pages through the context, the question and the body as one text.
    fn scroll(&mut self, is_down: bool) {
        self.follows_focus = false;
        let is_context_drawn = self.has_box || self.is_on_context;
        if is_down {
            _ = (is_context_drawn && self.context_view.page(true))
                || std::mem::take(&mut self.is_on_context)
                || self.question_view.page(true)
                || self.body_view.page(true);
        } else if self.is_on_context || !(self.body_view.page(false) || self.question_view.page(false)) {
            if is_context_drawn {
                _ = self.context_view.page(false)
            } else {
                self.is_on_context = !self.context.is_empty()
            }
        }
    }

    pub(super) fn paste(&mut self, text: &str) -> Option<Act> {
        self.follows_focus = true;
        self.form.paste(text);
        (self.is_screen() && self.has_seen_question()).then(|| self.drive(drawn::encode_paste(text)))
    }

    pub(super) fn draw(&mut self, footer: &Footer<'_>, area: Area, picture: &mut Picture) {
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
            self.context = super::markdown::rows(markdown, width - 4);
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
        let hints = [more, &own, footer.hints, always, &["ctrl-c quit"]].concat();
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
