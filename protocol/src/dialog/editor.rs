use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::input::read_value;
use super::view::{Field, FieldRole, Filled, Part, View};
use super::{Input, Kind, Misfit, Prompt};
use crate::Payload;
use crate::text::visible_lines;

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
        Self::reply(&filled[0].text.as_deref().map_or_else(|| prefill.into(), |text| restored(text, prefill)))
    }

    fn reply_from_text(&self, text: &str) -> Result<Payload, Misfit> {
        Ok(Self::reply(text))
    }

    fn describe(&self, reply: &Payload) -> Result<Option<String>, Misfit> {
        self.read(reply)
    }
}

/// Browsers and Pi's editor turn CRLF into LF, and show what is invisible as placeholders. This undoes both.
fn restored(text: &str, prefill: &str) -> String {
    let is_crlf = prefill.contains("\r\n") && !prefill.replace("\r\n", "").contains('\n');
    let lines = || prefill.split_inclusive('\n');
    // A line that is there as it is takes the place of one that only looks the same.
    let shown = lines().map(|line| (visible_lines(line).into(), line));
    let originals: HashMap<String, _> = shown.chain(lines().map(|line| (line.into(), line))).collect();
    let hidden: BTreeSet<_> = prefill.replace("\r\n", "\n").chars().map(String::from).collect();
    let placeholders: Vec<_> = hidden
        .iter()
        .map(|real| (visible_lines(real), real))
        .filter(|(shown, _)| !prefill.contains(&**shown))
        .collect();
    let edited = |line: &str| {
        let line = if is_crlf { line.replace("\r\n", "\n").replace('\n', "\r\n") } else { line.into() };
        placeholders.iter().fold(line, |line, (shown, real)| line.replace(&**shown, real))
    };
    text.split_inclusive('\n')
        .map(|line| originals.get(line).map_or_else(|| edited(line), |&it| it.into()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_person_changed_is_changed() {
        for (prefill, typed, expected) in [
            ("co\u{ad}op\nb", "co<U+00AD>op!\nb", "co\u{ad}op!\nb"),
            ("a\r\nb\nc\x1b", "a\nB\nc␛", "a\r\nB\nc\x1b"),
            ("a\r\nb", "a\nnew\nb", "a\r\nnew\r\nb"),
            ("\u{ad}\nsee <U+00AD>\n", "<U+00AD>\nsee <U+00AD>!\n", "\u{ad}\nsee <U+00AD>!\n"),
        ] {
            assert_eq!(restored(typed, prefill), expected);
        }
    }
}
