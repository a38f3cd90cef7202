use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::view::{Field, FieldRole, Filled, Part, View, ViewChoice};
use super::{Kind, Misfit, Prompt, answer_to, pick, says_cancelled};
use crate::Payload;

/// A choice of one option, with a note in the person's own words.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SelectWithNote {
    /// The question.
    pub title: String,
    /// At least one option.
    pub options: Vec<ValuedOption>,
    /// The option to highlight first: itself, its value or its label. It is never chosen unasked.
    #[serde(default, skip_serializing_if = "Payload::is_null")]
    pub default_option: Payload,
}

/// An option that stands for a value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ValuedOption {
    /// What the person sees.
    pub label: String,
    /// What the asker gets.
    #[serde(default)]
    pub value: Payload,
}

/// The answer to a [`SelectWithNote`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NotedChoice {
    /// The chosen option's value.
    pub value: Payload,
    /// The person's note, which may be empty.
    #[serde(default)]
    pub note: String,
}

impl SelectWithNote {
    /// Asks for one of `options`, each a label and its value.
    pub fn new(
        title: impl Into<String>,
        options: impl IntoIterator<Item = (impl Into<String>, Payload)>,
    ) -> Self {
        let options = options.into_iter().map(|(label, value)| ValuedOption { label: label.into(), value });
        Self { title: title.into(), options: options.collect(), default_option: Payload::default() }
    }

    /// The index of the option to highlight first.
    fn default_index(&self) -> usize {
        let default = &self.default_option;
        let label = default.read::<ValuedOption>().map(|option| option.label).or_else(|_| default.read());
        let by_label = || self.labels().position(|each| label.as_deref().is_ok_and(|label| label == each));
        if default.is_null() { 0 } else { self.index_of(default).or_else(by_label).unwrap_or(0) }
    }

    fn labels(&self) -> impl Iterator<Item = &str> + Clone {
        self.options.iter().map(|option| option.label.as_str())
    }

    /// Compares values as JSON too, since an answerer may have written one anew.
    fn index_of(&self, value: &Payload) -> Option<usize> {
        let values = || self.options.iter().map(|option| &option.value);
        values().position(|each| each == value).or_else(|| {
            let wanted: Value = value.read().ok()?;
            values().position(|each| each.read::<Value>().is_ok_and(|each| each == wanted))
        })
    }
}

impl ValuedOption {
    /// The reply that chooses this option.
    pub fn reply(&self, note: &str) -> Payload {
        Payload::of(&NotedChoice { value: self.value.clone(), note: note.to_owned() })
    }
}

impl Prompt for SelectWithNote {
    const CONTENT_TYPE: &'static str = "select_with_note";
    type Answer = NotedChoice;

    fn read(&self, reply: &Payload) -> Result<Option<NotedChoice>, Misfit> {
        match answer_to::<Self, NotedChoice>(reply)? {
            Some(choice) if self.index_of(&choice.value).is_none() => Err(Misfit::not_among(
                choice.value.as_str(),
                self.options.iter().map(|option| option.value.as_str()),
            )),
            choice => Ok(choice),
        }
    }
}

impl Kind for SelectWithNote {
    fn dismissal() -> &'static str {
        "null"
    }

    fn is_dismissal(reply: &Payload) -> bool {
        reply.is_null() || says_cancelled(reply)
    }

    fn check(&self) -> Result<(), Misfit> {
        if self.options.is_empty() { Err(Misfit::new("it has no options")) } else { Ok(()) }
    }

    fn title(&self) -> &str {
        &self.title
    }

    fn view(&self) -> View {
        let part = Part {
            choices: self.labels().map(ViewChoice::new).collect(),
            start: self.default_index(),
            field: Some(Field::new(FieldRole::Note, "optional")),
            ..Part::titled(&self.title)
        };
        part.into()
    }

    fn reply_from_view(&self, filled: &[Filled]) -> Payload {
        self.options[filled[0].choices[0]].reply(filled[0].text())
    }

    fn reply_from_text(&self, text: &str) -> Result<Payload, Misfit> {
        pick(text, self.labels()).map(|at| self.options[at].reply(""))
    }

    fn describe(&self, reply: &Payload) -> Result<Option<String>, Misfit> {
        Ok(self.read(reply)?.map(|NotedChoice { value, note }| {
            let label = self.index_of(&value).map_or("", |at| &self.options[at].label);
            if note.is_empty() { label.to_owned() } else { format!("{label} ({note})") }
        }))
    }
}
