use serde::{Deserialize, Serialize};

use super::input::read_value;
use super::view::{Filled, Part, View, ViewChoice};
use super::{Input, Kind, Misfit, Prompt, pick};
use crate::Payload;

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

impl Select {
    /// Asks for one of `options`.
    pub fn new(title: impl Into<String>, options: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { title: title.into(), options: options.into_iter().map(Into::into).collect() }
    }

    /// The reply that chooses `option`.
    pub fn reply(option: &str) -> Payload {
        Input::reply(option)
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

impl Kind for Select {
    fn check(&self) -> Result<(), Misfit> {
        if self.options.is_empty() { Err(Misfit::new("it has no options")) } else { Ok(()) }
    }

    fn title(&self) -> &str {
        &self.title
    }

    fn view(&self) -> View {
        // Permission gates ask yes or no through a select.
        let choice = |label: &String| {
            let key =
                [("yes", 'y'), ("no", 'n')].into_iter().find(|(word, _)| label.eq_ignore_ascii_case(word));
            ViewChoice { key: key.map(|(_, key)| key), ..ViewChoice::new(label) }
        };
        Part { choices: self.options.iter().map(choice).collect(), ..Part::titled(&self.title) }.into()
    }

    fn reply_from_view(&self, filled: &[Filled]) -> Payload {
        Self::reply(&self.options[filled[0].choices[0]])
    }

    fn reply_from_text(&self, text: &str) -> Result<Payload, Misfit> {
        pick(text, self.options.iter().map(String::as_str)).map(|at| Self::reply(&self.options[at]))
    }

    fn describe(&self, reply: &Payload) -> Result<Option<String>, Misfit> {
        self.read(reply)
    }
}
