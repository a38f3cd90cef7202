//! The four dialogs that mirror Pi's `ctx.ui`.

use serde::{Deserialize, Serialize};

use super::{Misfit, Prompt, answer_to};
use crate::Payload;
use crate::text::excerpt;

/// A yes-or-no question.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Confirm {
    /// The question.
    pub title: String,
    /// Detail shown under it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Confirmed {
    confirmed: bool,
}

impl Confirm {
    /// Asks `title`.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), message: None }
    }

    /// Adds detail under the title.
    #[must_use]
    pub fn message(self, message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), ..self }
    }

    /// The reply that says yes or no.
    pub fn reply(confirmed: bool) -> Payload {
        Payload::of(&Confirmed { confirmed })
    }

    pub(super) fn parse_answer(text: &str) -> Result<bool, Misfit> {
        match text.to_ascii_lowercase().as_str() {
            "yes" | "true" => Ok(true),
            "no" | "false" => Ok(false),
            _ => {
                Err(Misfit(format!("a confirm takes yes, no, true or false, not \"{}\"", excerpt(text, 60))))
            }
        }
    }
}

impl Prompt for Confirm {
    const CONTENT_TYPE: &'static str = "ui.confirm";
    type Answer = bool;

    fn read(&self, reply: &Payload) -> Result<Option<bool>, Misfit> {
        Ok(answer_to::<Self, Confirmed>(reply)?.map(|answer| answer.confirmed))
    }
}

/// A choice of one option.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Select {
    /// The question.
    pub title: String,
    /// At least one option.
    pub options: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Valued {
    value: String,
}

impl Select {
    /// Asks for one of `options`.
    pub fn new(title: impl Into<String>, options: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { title: title.into(), options: options.into_iter().map(Into::into).collect() }
    }

    /// The reply that chooses `option`.
    pub fn reply(option: &str) -> Payload {
        Input::reply(option)
    }

    pub(super) fn checked(self) -> Result<Self, Misfit> {
        if self.options.is_empty() { Err(Misfit::new("it has no options")) } else { Ok(self) }
    }
}

impl Prompt for Select {
    const CONTENT_TYPE: &'static str = "ui.select";
    type Answer = String;

    fn read(&self, reply: &Payload) -> Result<Option<String>, Misfit> {
        match read_value::<Self>(reply)? {
            Some(value) if !self.options.contains(&value) => {
                Err(Misfit::not_among(&value, self.options.iter().map(String::as_str)))
            }
            value => Ok(value),
        }
    }
}

/// A request for one line of text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Input {
    /// The question.
    pub title: String,
    /// A hint shown while the field is empty. It is never the answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placeholder: Option<String>,
}

impl Input {
    /// Asks `title`.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), placeholder: None }
    }

    /// Shows a hint while the field is empty.
    #[must_use]
    pub fn placeholder(self, placeholder: impl Into<String>) -> Self {
        Self { placeholder: Some(placeholder.into()), ..self }
    }

    /// The reply that gives `text`.
    pub fn reply(text: &str) -> Payload {
        Payload::of(&Valued { value: text.to_owned() })
    }
}

impl Prompt for Input {
    const CONTENT_TYPE: &'static str = "ui.input";
    type Answer = String;

    fn read(&self, reply: &Payload) -> Result<Option<String>, Misfit> {
        read_value::<Self>(reply)
    }
}

/// A request for several lines of text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Editor {
    /// The question.
    pub title: String,
    /// The text to start from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prefill: Option<String>,
}

impl Editor {
    /// Asks `title`.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), prefill: None }
    }

    /// Starts the editor with `text` in it.
    #[must_use]
    pub fn prefill(self, text: impl Into<String>) -> Self {
        Self { prefill: Some(text.into()), ..self }
    }

    /// The reply that gives `text`.
    pub fn reply(text: &str) -> Payload {
        Input::reply(text)
    }
}

impl Prompt for Editor {
    const CONTENT_TYPE: &'static str = "ui.editor";
    type Answer = String;

    fn read(&self, reply: &Payload) -> Result<Option<String>, Misfit> {
        read_value::<Self>(reply)
    }
}

fn read_value<P: Prompt>(reply: &Payload) -> Result<Option<String>, Misfit> {
    Ok(answer_to::<P, Valued>(reply)?.map(|answer| answer.value))
}
