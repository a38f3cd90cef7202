use serde::{Deserialize, Serialize};

use super::input::read_value;
use super::view::{Field, FieldRole, Filled, Part, View};
use super::{Input, Kind, Misfit, Prompt};
use crate::Payload;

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

impl Kind for Editor {
    fn title(&self) -> &str {
        &self.title
    }

    fn view(&self) -> View {
        let prefill = self.prefill.clone().unwrap_or_default();
        let field = Field { prefill, is_multiline: true, ..Field::new(FieldRole::Answer, "") };
        Part { field: Some(field), ..Part::titled(&self.title) }.into()
    }

    fn reply_from_view(&self, filled: &[Filled]) -> Payload {
        let prefill = self.prefill.as_deref().unwrap_or_default();
        // Browsers and Pi's editor turn CRLF into LF, so one edit would change every line.
        let is_crlf = prefill.contains("\r\n") && !prefill.replace("\r\n", "").contains('\n');
        match filled[0].text.as_deref() {
            Some(text) if is_crlf => Self::reply(&text.replace("\r\n", "\n").replace('\n', "\r\n")),
            text => Self::reply(text.unwrap_or(prefill)),
        }
    }

    fn reply_from_text(&self, text: &str) -> Result<Payload, Misfit> {
        Ok(Self::reply(text))
    }

    fn describe(&self, reply: &Payload) -> Result<Option<String>, Misfit> {
        self.read(reply)
    }
}
