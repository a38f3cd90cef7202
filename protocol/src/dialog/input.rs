use serde::{Deserialize, Serialize};

use super::view::{Field, FieldRole, Filled, Part, View};
use super::{Kind, Misfit, Prompt, answer_to};
use crate::Payload;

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

#[derive(Serialize, Deserialize)]
struct Valued {
    value: String,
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

impl Kind for Input {
    fn title(&self) -> &str {
        &self.title
    }

    fn view(&self) -> View {
        let field = Field::new(FieldRole::Answer, self.placeholder.as_deref().unwrap_or_default());
        Part { field: Some(field), ..Part::titled(&self.title) }.into()
    }

    fn reply_from_view(&self, filled: &[Filled]) -> Payload {
        Self::reply(filled[0].text())
    }

    fn reply_from_text(&self, text: &str) -> Result<Payload, Misfit> {
        Ok(Self::reply(text))
    }

    fn describe(&self, reply: &Payload) -> Result<Option<String>, Misfit> {
        self.read(reply)
    }
}

pub(super) fn read_value<P: Prompt>(reply: &Payload) -> Result<Option<String>, Misfit> {
    Ok(answer_to::<P, Valued>(reply)?.map(|answer| answer.value))
}
