//! The built-in dialogs, and what counts as an answer to each.

mod basic;
mod notify;
mod questions;
mod select_with_note;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::basic::{Confirm, Editor, Input, Select};
pub use self::notify::{Level, Notify};
pub use self::questions::{Answers, Choice, Question, Questions};
pub use self::select_with_note::{NotedChoice, SelectWithNote, ValuedOption};
use crate::Payload;
use crate::text::excerpt;

/// A request with a typed answer.
pub trait Prompt: Serialize {
    /// The content type on the wire.
    const CONTENT_TYPE: &'static str;

    /// What the person decided.
    type Answer;

    /// Reads a reply. `None` means that the person dismissed the dialog.
    fn read(&self, reply: &Payload) -> Result<Option<Self::Answer>, Misfit>;
}

/// A reply that is no answer to its dialog, or a dialog that nobody could answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Misfit(String);

impl Misfit {
    /// A misfit with this reason.
    pub fn new(reason: impl Into<String>) -> Self {
        Self(reason.into())
    }

    fn not_among<'a>(value: &str, options: impl Iterator<Item = &'a str>) -> Self {
        let options: Vec<_> = options.map(|option| format!("\"{}\"", excerpt(option, 60))).take(20).collect();
        Self(format!("\"{}\" is not one of the options: {}", excerpt(value, 60), options.join(", ")))
    }
}

/// Any built-in dialog.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Dialog {
    /// `ui.confirm`
    Confirm(Confirm),
    /// `ui.select`
    Select(Select),
    /// `ui.input`
    Input(Input),
    /// `ui.editor`
    Editor(Editor),
    /// `ask_user_question`
    Questions(Questions),
    /// `select_with_note`
    SelectWithNote(SelectWithNote),
}

impl Dialog {
    /// The content types of the built-in dialogs.
    pub const CONTENT_TYPES: &[&str] = &[
        Confirm::CONTENT_TYPE,
        Select::CONTENT_TYPE,
        Input::CONTENT_TYPE,
        Editor::CONTENT_TYPE,
        Questions::CONTENT_TYPE,
        SelectWithNote::CONTENT_TYPE,
    ];

    /// Reads a request. `None` means that its type is not a built-in dialog.
    pub fn parse(content_type: &str, payload: &Payload) -> Result<Option<Self>, Misfit> {
        let dialog = match content_type {
            Confirm::CONTENT_TYPE => shaped(payload).map(Self::Confirm),
            Select::CONTENT_TYPE => shaped(payload).and_then(Select::checked).map(Self::Select),
            Input::CONTENT_TYPE => shaped(payload).map(Self::Input),
            Editor::CONTENT_TYPE => shaped(payload).map(Self::Editor),
            Questions::CONTENT_TYPE => Questions::parse(payload).map(Self::Questions),
            SelectWithNote::CONTENT_TYPE => {
                shaped(payload).and_then(SelectWithNote::checked).map(Self::SelectWithNote)
            }
            _ => return Ok(None),
        };
        dialog.map(Some).map_err(|misfit| Misfit(format!("not a valid {content_type}: {misfit}")))
    }

    /// The title, or the first of several questions.
    pub fn title(&self) -> &str {
        match self {
            Self::Confirm(Confirm { title, .. })
            | Self::Select(Select { title, .. })
            | Self::Input(Input { title, .. })
            | Self::Editor(Editor { title, .. })
            | Self::SelectWithNote(SelectWithNote { title, .. }) => title,
            Self::Questions(form) => form.questions.first().map_or("", |first| &first.question),
        }
    }

    /// All that is asked: the title, then a line break and any message; or a question per line.
    pub fn text(&self) -> String {
        match self {
            Self::Confirm(Confirm { title, message: Some(message) }) if !message.is_empty() => {
                format!("{title}\n{message}")
            }
            Self::Questions(form) => {
                form.questions.iter().map(|each| each.question.as_str()).collect::<Vec<_>>().join("\n")
            }
            _ => self.title().to_owned(),
        }
    }

    /// Checks a reply, and puts its answer in words. `None` means that it is a dismissal.
    pub fn describe(&self, reply: &Payload) -> Result<Option<String>, Misfit> {
        Ok(match self {
            Self::Confirm(confirm) => confirm.read(reply)?.map(|yes| if yes { "Yes" } else { "No" }.into()),
            Self::Select(select) => select.read(reply)?,
            Self::Input(input) => input.read(reply)?,
            Self::Editor(editor) => editor.read(reply)?,
            Self::Questions(form) => form.read(reply)?.map(|answers| form.describe(&answers)),
            Self::SelectWithNote(select) => select.read(reply)?.map(|choice| select.describe(&choice)),
        })
    }

    /// The reply for what a person typed: yes or no, an option's label, or free text.
    pub fn reply_from_text(&self, text: &str) -> Result<Payload, Misfit> {
        match self {
            Self::Confirm(_) => Confirm::parse_answer(text).map(Confirm::reply),
            Self::Select(select) => pick(text, select.options.iter().map(String::as_str))
                .map(|at| Select::reply(&select.options[at])),
            Self::Input(_) | Self::Editor(_) => Ok(Input::reply(text)),
            Self::Questions(form) if form.questions.len() == 1 => Ok(form.reply([text])),
            Self::Questions(_) => Err(Misfit::new("several questions take a raw reply, not one value")),
            Self::SelectWithNote(select) => {
                pick(text, select.labels()).map(|at| select.options[at].reply(""))
            }
        }
    }
}

/// The reply that dismisses a request of this type.
pub fn dismissal(content_type: &str) -> Payload {
    let json = match content_type {
        Questions::CONTENT_TYPE => r#"{"questions":[],"answers":{},"cancelled":true}"#,
        SelectWithNote::CONTENT_TYPE => "null",
        _ => r#"{"cancelled":true}"#,
    };
    json.parse().unwrap_or_default()
}

/// Whether `reply` dismisses a request of this type, built in or not.
pub fn is_dismissal(content_type: &str, reply: &Payload) -> bool {
    match content_type {
        Questions::CONTENT_TYPE | SelectWithNote::CONTENT_TYPE => reply.is_null() || says_cancelled(reply),
        _ if Dialog::CONTENT_TYPES.contains(&content_type) => says_cancelled(reply),
        // Another type's replies are its own business, short of this exact shape.
        _ => reply.as_str().len() < 64 && reply.compact() == dismissal(content_type),
    }
}

fn says_cancelled(reply: &Payload) -> bool {
    #[derive(Deserialize)]
    struct Dismissal {
        cancelled: bool,
    }
    shaped(reply).is_ok_and(|Dismissal { cancelled }| cancelled)
}

/// Reads a JSON object. Serde alone would take `[true]` for `{"confirmed":true}`.
fn shaped<T: DeserializeOwned>(payload: &Payload) -> Result<T, Misfit> {
    if !payload.as_str().starts_with('{') {
        return Err(Misfit::new("expected a JSON object"));
    }
    payload.read().map_err(|error| Misfit(excerpt(&error.to_string(), 200)))
}

/// Reads a reply to a `P`, unless it is a dismissal.
fn answer_to<P: Prompt, T: DeserializeOwned>(reply: &Payload) -> Result<Option<T>, Misfit> {
    if is_dismissal(P::CONTENT_TYPE, reply) { Ok(None) } else { shaped(reply).map(Some) }
}

/// The label that `text` names: an exact match, or else the only one that differs just in case.
fn pick<'a>(text: &str, labels: impl Iterator<Item = &'a str> + Clone) -> Result<usize, Misfit> {
    let folded = text.to_lowercase();
    let mut alike = labels.clone().enumerate().filter(|(_, label)| label.to_lowercase() == folded);
    match (labels.clone().position(|label| label == text), alike.next(), alike.next()) {
        (Some(at), ..) | (None, Some((at, _)), None) => Ok(at),
        _ => Err(Misfit::not_among(text, labels)),
    }
}

#[cfg(test)]
mod tests;
