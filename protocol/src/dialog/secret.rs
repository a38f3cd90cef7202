use std::fmt;

use serde::{Deserialize, Serialize};

use super::input::read_value;
use super::view::{Block, Field, FieldRole, Filled, Part, View};
use super::{Input, Kind, Misfit, Prompt};
use crate::Payload;
use crate::text::visible;

/// A request for a password or the like. It is typed unseen, only a person answers it, and no log has the reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Secret {
    /// The question.
    pub title: String,
}

/// The answer to a [`Secret`]. `Debug` leaves it out.
#[derive(Clone, PartialEq, Eq)]
pub struct SecretText(String);

impl SecretText {
    /// The text itself.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for SecretText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SecretText(..)")
    }
}

impl Secret {
    /// Asks `title`.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into() }
    }
}

impl Prompt for Secret {
    const CONTENT_TYPE: &'static str = "ui.secret";
    type Answer = SecretText;

    fn read(&self, reply: &Payload) -> Result<Option<SecretText>, Misfit> {
        // The cause could quote it.
        Ok(read_value::<Self>(reply)
            .map_err(|_| Misfit::new("a secret's reply has a `value` of text"))?
            .map(SecretText))
    }
}

impl Kind for Secret {
    fn title(&self) -> &str {
        &self.title
    }

    fn view(&self) -> View {
        let blocks = vec![Block::Text(visible("The agent that asks can read what you type."))];
        let field = Some(Field { is_secret: true, ..Field::new(FieldRole::Answer, "") });
        Part { blocks, field, ..Part::titled(&self.title) }.into()
    }

    fn reply_from_view(&self, filled: &[Filled]) -> Payload {
        Input::reply(filled[0].text())
    }

    fn reply_from_text(&self, _: &str) -> Result<Payload, Misfit> {
        Err(Misfit::new("a secret never comes from an argument or a file; use `pi-bridge answer ID --stdin`"))
    }

    fn describe(&self, reply: &Payload) -> Result<Option<String>, Misfit> {
        Ok(self.read(reply)?.map(|_| "(a secret)".into()))
    }
}
