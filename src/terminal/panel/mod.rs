//! One request on the screen: who asks and why, the form, and the keys. It knows what has been seen.

mod draw;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent};
use pi_bridge_policy::LastingRule;
use pi_bridge_protocol::screen::{Drawing, ScreenInput};
use pi_bridge_protocol::text::visible;
use pi_bridge_root::{Answer, Request};

pub(super) use self::draw::{Area, Footer};
use super::always::Always;
use super::drawn;
use super::form::Form;
use super::guard::Meaning;
use super::layout::Scroll;
use super::wrap::Rows;
use crate::platform::keys::{control, letter};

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
        let commits =
            choice.is_some() || matches!(meaning, Meaning::Idle | Meaning::Answer | Meaning::Advance);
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
            (Meaning::Idle, _) => {}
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
}
