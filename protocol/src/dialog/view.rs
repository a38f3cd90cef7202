//! What a front end draws, and what it hands back. A front end knows no kind of dialog, and builds no reply.

use serde::{Deserialize, Serialize};

use super::Misfit;
use crate::Payload;
use crate::screen::Drawing;
use crate::text::{SafeText, visible, visible_lines};

/// A request as a person sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct View {
    /// At least one. A form has one for each question.
    pub parts: Vec<Part>,
}

/// One question.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Part {
    /// In a form, a word or two that label it. They may be empty.
    pub header: Option<SafeText>,
    /// The question.
    pub title: SafeText,
    /// What must be seen with it before it is answered.
    pub blocks: Vec<Block>,
    /// What there is to choose from, if anything.
    pub choices: Vec<ViewChoice>,
    /// Whether several may be chosen.
    pub is_multiple: bool,
    /// The choice to highlight first. It is never chosen unasked.
    pub start: usize,
    /// Where the person can type, if anywhere.
    pub field: Option<Field>,
}

/// A piece of a question. It is exhaustive, since a front end that skipped one would hide what is approved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "kind", content = "text", rename_all = "lowercase")]
pub enum Block {
    /// Plain text.
    Text(SafeText),
    /// A command or other code, to be shown character for character.
    Command(SafeText),
    /// A unified diff.
    Diff(SafeText),
    /// A document, such as a plan.
    Markdown(SafeText),
}

/// One of a question's choices.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "Choice"))]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ViewChoice {
    /// Its name.
    pub label: SafeText,
    /// What choosing it means.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub description: Option<SafeText>,
    /// A lower-case letter that chooses it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub key: Option<char>,
    /// Whether it certainly means no, and so may be chosen before the whole question has been seen.
    pub is_refusal: bool,
    /// Whether it adds a rule, which then answers later requests too.
    pub is_lasting: bool,
}

/// A place to type.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Field {
    /// How its text goes with the choices.
    pub role: FieldRole,
    /// A hint for while it is empty.
    pub placeholder: SafeText,
    /// The text to start from. **It is not safe to show as it is**, since it must come back unchanged.
    pub prefill: String,
    /// Whether it takes line breaks.
    pub is_multiline: bool,
    /// Whether what is typed must be masked.
    pub is_secret: bool,
}

/// How a field's text goes with its question's choices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum FieldRole {
    /// There are no choices: the text is the answer, and may be empty.
    Answer,
    /// The text may stand in for a choice, as one more at the end of the list.
    Alternative,
    /// The text goes along with a choice.
    Note,
}

/// What a person did with one [`Part`].
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Filled {
    /// The places of the choices that they made, from 0.
    pub choices: Vec<usize>,
    /// The field's text, or `None` if they left it as it was.
    pub text: Option<String>,
}

impl View {
    /// A request of a type that has no dialog: its JSON, and a field for the reply's.
    pub fn of_json(content_type: &str, payload: &Payload) -> Self {
        let part = Part {
            blocks: vec![Block::Command(visible_lines(payload.as_str()))],
            field: Some(Field::new(FieldRole::Answer, "the reply, as JSON")),
            ..Part::titled(content_type)
        };
        part.into()
    }

    /// A screen's text, for where its keys can't be given. It offers no answer.
    pub fn of_screen(drawing: &Drawing) -> Self {
        let blocks = vec![Block::Command(visible_lines(&drawing.text()))];
        Part { blocks, ..Part::titled("A screen of the agent's own") }.into()
    }

    /// Refuses what is not a whole answer to this view.
    pub fn check(&self, filled: &[Filled]) -> Result<(), Misfit> {
        if filled.len() != self.parts.len() {
            return Err(Misfit::new(format!("it takes {} answers, not {}", self.parts.len(), filled.len())));
        }
        match self.parts.iter().zip(filled).position(|(part, filled)| !part.is_answered_by(filled)) {
            Some(at) => Err(Misfit::new(format!("question {} has no answer that it offers", at + 1))),
            None => Ok(()),
        }
    }
}

impl From<Part> for View {
    fn from(part: Part) -> Self {
        Self { parts: vec![part] }
    }
}

impl Part {
    pub(super) fn titled(title: &str) -> Self {
        Self { title: visible_lines(title), ..Self::default() }
    }

    /// How its field goes with its choices, if it has one.
    pub fn role(&self) -> Option<FieldRole> {
        self.field.as_ref().map(|field| field.role)
    }

    /// Whether `filled` is a whole answer to it.
    pub fn is_answered_by(&self, filled: &Filled) -> bool {
        match (&filled.choices[..], self.role()) {
            ([], Some(FieldRole::Answer)) => true,
            ([], Some(FieldRole::Alternative)) => !filled.text().trim().is_empty(),
            ([], Some(FieldRole::Note) | None) => false,
            (choices, _) => {
                (self.is_multiple || choices.len() == 1) && choices.iter().all(|&at| at < self.choices.len())
            }
        }
    }
}

impl Block {
    /// Its text.
    pub fn text(&self) -> &SafeText {
        let (Self::Text(text) | Self::Command(text) | Self::Diff(text) | Self::Markdown(text)) = self;
        text
    }
}

impl ViewChoice {
    pub(super) fn new(label: &str) -> Self {
        Self {
            label: visible_lines(label),
            description: None,
            key: None,
            is_refusal: false,
            is_lasting: false,
        }
    }

    /// A choice that adds the rule which its label describes.
    pub fn lasting(label: &str) -> Self {
        Self { label: visible(label), is_lasting: true, ..Self::new("") }
    }

    pub(super) fn yes(label: &str) -> Self {
        Self { key: Some('y'), ..Self::new(label) }
    }

    pub(super) fn no(label: &str) -> Self {
        Self { key: Some('n'), is_refusal: true, ..Self::new(label) }
    }
}

impl Field {
    pub(super) fn new(role: FieldRole, placeholder: &str) -> Self {
        let placeholder = visible(&placeholder.replace(['\r', '\n'], " "));
        Self { role, placeholder, prefill: String::new(), is_multiline: false, is_secret: false }
    }
}

impl Filled {
    /// These choices, and this text in the field.
    pub fn new(choices: impl IntoIterator<Item = usize>, text: impl Into<Option<String>>) -> Self {
        Self { choices: choices.into_iter().collect(), text: text.into() }
    }

    /// What was typed, if anything.
    pub fn text(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }
}

/// It leaves the text out, which may be a secret.
impl std::fmt::Debug for Filled {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Filled").field("choices", &self.choices).finish_non_exhaustive()
    }
}
