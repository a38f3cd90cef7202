//! Draws a root Pi's dialogs and takes their keys, with the terminal's own code.
//!
//! Each [`Order`] gets one [`Frame`], and nothing happens between orders. The clock is the extension's:
//! only it can tell that no key is still waiting to be read.

use std::time::{Duration, Instant};

use crossterm::event::KeyCode;
use pi_bridge_protocol::screen::Drawing;
use pi_bridge_protocol::text::excerpt;
use pi_bridge_protocol::{Meta, Payload};
use pi_bridge_root::{AnswerError, Answerer, Request, RequestId};
use serde::{Deserialize, Serialize};

use super::keys;
use crate::platform::keys::Input;
use crate::terminal::{DialogQueue, Intent, Piece, Setting, Theme};

#[derive(Deserialize)]
pub(super) struct Order {
    /// The extension's number for the dialog.
    dialog: u64,
    /// In milliseconds.
    at: u64,
    /// The columns and rows that Pi has for it.
    size: (u16, u16),
    /// How many other requests wait.
    others: usize,
    step: Step,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Step {
    /// It takes the prompt's place, for the first time or again.
    Open {
        source: Source,
        is_typing: bool,
        theme: Theme,
    },
    /// Its rows have reached the terminal.
    Shown,
    /// Another dialog has taken the keys.
    Covered,
    Draw,
    /// The time that a frame named has come.
    Wake,
    /// By Pi's name for it.
    Key(String),
    Text(String),
    Paste(String),
    /// What a handler's own component shows now.
    Lines(Vec<String>),
    Close,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Source {
    /// A request that waits in the root, which gets the answer.
    Held(u64),
    /// What a handler asks while it works on one. The extension gets the answer.
    Own { content_type: String, payload: Payload, meta: Box<Meta> },
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Frame {
    dialog: u64,
    rows: Vec<Vec<Piece<String>>>,
    wake_at: Option<u64>,
    events: Vec<Event>,
}

/// What comes of a handler's own dialog.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
enum Event {
    Answered { reply: Payload, always: bool },
    Pressed { keys: String },
    Failed { reason: String },
}

pub(super) struct Dialogs {
    answerer: Answerer,
    queue: DialogQueue<u64>,
    theme: Theme,
    epoch: Instant,
}

impl Dialogs {
    pub(super) fn new(answerer: Answerer) -> Self {
        let mut queue = DialogQueue::new(Setting::Pi { others: 0 });
        queue.own_directory = std::env::current_dir().ok();
        Self { answerer, queue, theme: Theme::default(), epoch: Instant::now() }
    }

    /// It blocks while it saves a rule.
    pub(super) fn obey(&mut self, Order { dialog, at, size, others, step }: Order) -> Frame {
        let now = self.epoch + Duration::from_millis(at);
        let mut frame = Frame { dialog, ..Frame::default() };
        self.queue.setting = Setting::Pi { others };
        if let Err(reason) = self.take(step, now, &mut frame) {
            frame.events.push(Event::Failed { reason });
        }
        while self.queue.is_open(&dialog) {
            frame.rows = self.queue.draw(size.0.into(), size.1.into(), now).themed(&self.theme);
            let Some(intent) = self.queue.take_resize().or_else(|| self.queue.take_trial()) else {
                let wake_at = self.queue.next_change(now).map(|at| (at - self.epoch).as_millis());
                frame.wake_at = wake_at.and_then(|millis| u64::try_from(millis + 1).ok());
                break;
            };
            frame.events.extend(self.carry_out(intent));
        }
        frame
    }

    fn take(&mut self, step: Step, now: Instant, frame: &mut Frame) -> Result<(), String> {
        let dialog = frame.dialog;
        let mut inputs = Vec::new();
        match step {
            Step::Open { source, is_typing, theme } => {
                self.theme = theme;
                self.admit(dialog, source)?;
                self.queue.open(&dialog, is_typing, now);
            }
            Step::Close => _ = self.queue.leave(&dialog),
            _ if !self.queue.is_open(&dialog) => {}
            Step::Shown => self.queue.mark_shown(now),
            Step::Covered => self.queue.cover(now),
            Step::Draw => {}
            Step::Wake => frame.events.extend(self.queue.tick(now).and_then(|it| self.carry_out(it))),
            Step::Key(name) => inputs.push(Input::Key(keys::named(&name))),
            Step::Text(text) => inputs.extend(text.chars().map(|c| Input::Key(KeyCode::Char(c).into()))),
            Step::Paste(text) => inputs.push(Input::Paste(text)),
            Step::Lines(lines) => {
                let drawing = Drawing::read(&lines).map_err(|misfit| misfit.to_string())?;
                if let Some(request) = self.queue.request(&dialog) {
                    request.redraw(drawing);
                }
            }
        }
        for input in inputs {
            frame.events.extend(self.queue.input(&input, now).and_then(|intent| self.carry_out(intent)));
        }
        Ok(())
    }

    /// A dialog that was put off is there already, with all that was typed into it.
    fn admit(&mut self, dialog: u64, source: Source) -> Result<(), String> {
        if self.queue.request(&dialog).is_some() {
            return Ok(());
        }
        let request = match source {
            // If it has ended, the extension is about to hear so.
            Source::Held(id) => self.answerer.request(id.into()).ok(),
            Source::Own { content_type, payload, meta } => {
                let request = Request::detached(&content_type, payload, *meta);
                if request.dialog().is_none() && request.drawing().is_none() {
                    return Err(format!("the handler's {content_type} can't be shown"));
                }
                Some(request)
            }
        };
        if let Some(request) = request {
            self.queue.arrive(dialog, request);
        }
        Ok(())
    }

    fn carry_out(&mut self, intent: Intent<u64>) -> Option<Event> {
        let request = self.queue.request(intent.key()?)?;
        let (id, is_own) = (request.id(), request.id() == RequestId::default());
        let result = match intent {
            Intent::Answer { answer, always, .. } if is_own => match answer.reply_to(request) {
                Ok(reply) => return Some(Event::Answered { reply, always }),
                Err(error) => Err(error),
            },
            Intent::Drive { input, .. } if is_own => {
                return (!input.keys.is_empty()).then_some(Event::Pressed { keys: input.keys });
            }
            Intent::Answer { answer, always: true, .. } => self.answerer.answer_always(id, &answer),
            Intent::Answer { answer, always: false, .. } => self.answerer.answer(id, &answer),
            Intent::Drive { input, .. } => self.answerer.drive(id, input),
            Intent::Try { key, rule } => {
                let tried = self.answerer.would_settle(id, &rule).map_err(|error| error.to_string());
                self.queue.note_tried(&key, rule, tried);
                Ok(())
            }
            Intent::Agents | Intent::Interrupt => Ok(()),
        };
        match result {
            Ok(()) | Err(AnswerError::Ended) => {}
            Err(error) => self.queue.notice = Some(excerpt(&error.to_string(), 200)),
        }
        None
    }
}
