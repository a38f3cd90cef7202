use serde::{Deserialize, Serialize};

use super::view::{Block, Filled, Part, View, ViewChoice};
use super::{Kind, Misfit, Prompt, answer_to, yes_or_no};
use crate::Payload;
use crate::text::visible_lines;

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
}

impl Prompt for Confirm {
    const CONTENT_TYPE: &'static str = "ui.confirm";
    type Answer = bool;

    fn read(&self, reply: &Payload) -> Result<Option<bool>, Misfit> {
        Ok(answer_to::<Self, Confirmed>(reply)?.map(|answer| answer.confirmed))
    }
}

impl Kind for Confirm {
    fn title(&self) -> &str {
        &self.title
    }

    fn detail(&self) -> Vec<&str> {
        self.message.as_deref().filter(|message| !message.is_empty()).into_iter().collect()
    }

    fn view(&self) -> View {
        let blocks = self.detail().into_iter().map(|message| Block::Text(visible_lines(message))).collect();
        let choices = vec![ViewChoice::yes("Yes"), ViewChoice::no("No")];
        Part { blocks, choices, start: 1, ..Part::titled(&self.title) }.into()
    }

    fn reply_from_view(&self, filled: &[Filled]) -> Payload {
        Self::reply(filled[0].choices == [0])
    }

    fn reply_from_text(&self, text: &str) -> Result<Payload, Misfit> {
        yes_or_no("a confirm", text).map(Self::reply)
    }

    fn describe(&self, reply: &Payload) -> Result<Option<String>, Misfit> {
        Ok(self.read(reply)?.map(|yes| if yes { "Yes" } else { "No" }.into()))
    }
}
