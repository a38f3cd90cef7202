//! One request on the screen: who asks and why, the form, and the keys.

use std::time::Duration;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use pi_bridge_root::{Answer, Request};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Padding, Paragraph, Widget};

use super::form::{Form, letter};
use super::layout::{self, Scroll};
use super::wrap::{self, Rows, fit};

/// Below this height the context's box gives way to the question.
const BOX_MIN_HEIGHT: u16 = 9;

/// From this height there is room for blank rows between the parts.
const ROOMY_HEIGHT: u16 = 18;

pub(super) struct Panel {
    request: Request,
    form: Form,
    always: bool,
    /// Wrapping a megabyte takes a while, so it is done once per width and page.
    wrapped_for: (usize, usize),
    context: Rows,
    question: Rows,
    /// The context, the question and the body. Paging runs through them as one text.
    scrolls: [Scroll; 3],
    follows_focus: bool,
}

/// What the queue adds to a panel.
pub(super) struct Footer<'a> {
    pub(super) status: Vec<String>,
    pub(super) hints: &'a [&'static str],
    pub(super) is_armed: bool,
}

impl Panel {
    pub(super) fn new(request: &Request) -> Self {
        Self {
            request: request.clone(),
            form: Form::new(request.view()),
            always: false,
            wrapped_for: (0, 0),
            context: Rows::new(),
            question: Rows::new(),
            // A message's end is what led to the question.
            scrolls: [Scroll::at_end(), Scroll::default(), Scroll::default()],
            follows_focus: true,
        }
    }

    /// Takes a key. Returns the answer if it gives one, and whether that is for always.
    pub(super) fn key(&mut self, key: KeyEvent) -> Option<(Answer, bool)> {
        let is_always_key = (key.code, key.modifiers) == (KeyCode::Char('r'), KeyModifiers::CONTROL)
            || (letter(key) == Some('a') && !self.form.is_typing());
        self.follows_focus = !matches!(key.code, KeyCode::PageUp | KeyCode::PageDown);
        match key.code {
            KeyCode::Esc => return Some((Answer::Dismiss, self.always)),
            KeyCode::PageDown => _ = self.scrolls.iter_mut().any(|scroll| scroll.page(true)),
            KeyCode::PageUp => _ = self.scrolls.iter_mut().rev().any(|scroll| scroll.page(false)),
            _ if is_always_key => self.always = !self.always,
            _ => return self.form.key(as_enter(key)).map(|filled| (Answer::Filled(filled), self.always)),
        }
        None
    }

    pub(super) fn paste(&mut self, text: &str) {
        self.follows_focus = true;
        self.form.paste(text);
    }

    pub(super) fn draw(&mut self, footer: Footer<'_>, area: Rect, buffer: &mut Buffer) {
        let width = usize::from(area.width);
        self.rewrap(width);
        let body = self.form.body(width);
        let footer = self.footer(footer, area);
        let has_box = !self.context.is_empty() && area.height >= BOX_MIN_HEIGHT;
        let gap = usize::from(area.height >= ROOMY_HEIGHT);
        let fixed = if has_box { 2 } else { 1 } + footer.len() + 3 * gap;
        let wanted = [if has_box { self.context.len() } else { 0 }, self.question.len(), body.rows.len()];
        let heights = layout::share(usize::from(area.height).saturating_sub(fixed), wanted);

        let [context_view, question_view, body_view] = &mut self.scrolls;
        context_view.resize(wanted[0], heights[0]);
        question_view.resize_with_marker(wanted[1], heights[1]);
        body_view.resize_with_marker(wanted[2], heights[2]);
        if self.follows_focus {
            body_view.reveal(&body.focus);
        }

        let agent = self.request.asker();
        let head = Rect { height: if has_box { rows(heights[0] + 2) } else { 1 }, ..area }.intersection(area);
        if has_box {
            let more = context_view.marker().map(|marker| format!(" {marker} ")).unwrap_or_default();
            let block = Block::bordered()
                .border_type(BorderType::Rounded)
                .border_style(Style::new().cyan())
                .padding(Padding::horizontal(1))
                .title(format!(" {} ", fit(&agent, width.saturating_sub(4))).bold())
                .title_bottom(Line::from(more.yellow()).right_aligned());
            Paragraph::new(context_view.rows(&self.context).to_vec()).block(block).render(head, buffer);
        } else {
            Line::from(vec![fit(&agent, width.saturating_sub(5)).cyan().bold(), " asks".dim()])
                .render(head, buffer);
        }

        let mut rest = Rows::new();
        for (view, all, height) in
            [(question_view, &self.question, heights[1]), (body_view, &body.rows, heights[2])]
        {
            rest.resize(rest.len() + gap, Line::default());
            rest.extend(view.rows_and_marker(all).into_iter().take(height));
        }
        rest.resize(rest.len() + gap, Line::default());
        rest.extend(footer);
        Paragraph::new(rest)
            .render(Rect { y: head.bottom(), height: area.height - head.height, ..area }, buffer);
    }

    fn rewrap(&mut self, width: usize) {
        let (old_width, old_page) = std::mem::replace(&mut self.wrapped_for, (width, self.form.page()));
        if old_width != width
            && let Some(markdown) = self.request.last_message()
        {
            self.context = super::markdown::rows(markdown, width.saturating_sub(4));
        }
        if old_page != self.form.page() {
            self.scrolls[1..].fill(Scroll::default());
        }
        if (old_width, old_page) != self.wrapped_for {
            self.question = wrap::wrap(self.form.question(), width);
        }
    }

    fn footer(&self, Footer { mut status, hints: more_hints, is_armed }: Footer<'_>, area: Rect) -> Rows {
        status.extend(self.request.time_left().map(|left| format!("{} left", whole_seconds(left))));
        status.extend(self.always.then(|| "ALWAYS for this request".to_owned()));
        let width = usize::from(area.width);
        let always = if self.form.is_typing() { "ctrl-r always" } else { "a always" };
        let hints = [self.form.hints(), &["esc dismiss"], more_hints, &[always, "ctrl-c quit"]].concat();
        let mut hints = layout::pack(&hints, width, if area.height >= BOX_MIN_HEIGHT { 2 } else { 1 });
        if !is_armed {
            // The same number of rows, so that nothing moves when the keys come alive.
            hints.fill(Line::default());
            hints[0] = "…".dim().into();
        }
        let status = (!status.is_empty()).then(|| fit(&status.join(" · "), width).yellow().into());
        status.into_iter().chain(hints).collect()
    }
}

/// Ctrl-J and Ctrl-M are Enter by other names.
fn as_enter(key: KeyEvent) -> KeyEvent {
    match (key.code, key.modifiers) {
        (KeyCode::Char('j' | 'm'), KeyModifiers::CONTROL) => KeyCode::Enter.into(),
        _ => key,
    }
}

fn rows(count: usize) -> u16 {
    count.try_into().unwrap_or(u16::MAX)
}

fn whole_seconds(duration: Duration) -> humantime::FormattedDuration {
    humantime::format_duration(Duration::from_secs(duration.as_secs()))
}
