use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize, Serializer};

use super::{Misfit, Prompt, answer_to, shaped};
use crate::Payload;
use crate::text::excerpt;

/// Several questions, answered together. The person may always type an answer of their own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Questions {
    /// At least one question, each with a text of its own.
    pub questions: Vec<Question>,
    /// The list as it arrived, unknown fields included, because a reply repeats it.
    #[serde(skip)]
    original: Option<Payload>,
}

/// One question of a form.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Question {
    /// The full question.
    pub question: String,
    /// A word or two that label it.
    #[serde(default)]
    pub header: String,
    /// The suggested answers.
    #[serde(default)]
    pub options: Vec<Choice>,
    /// Whether several options may be chosen.
    #[serde(default)]
    pub multi_select: bool,
}

/// A suggested answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Choice {
    /// The answer itself.
    pub label: String,
    /// What choosing it means.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

/// Answers by question text. Several choices are joined with `, ` in option order, typed text last.
pub type Answers = BTreeMap<String, String>;

impl Questions {
    /// Asks `questions` in order.
    pub fn new(questions: impl IntoIterator<Item = Question>) -> Self {
        Self { questions: questions.into_iter().collect(), original: None }
    }

    /// The reply that gives `answers`, in the order of the questions.
    pub fn reply(&self, answers: impl IntoIterator<Item = impl Into<String>>) -> Payload {
        #[derive(Serialize)]
        struct Reply<'a> {
            questions: Payload,
            #[serde(serialize_with = "in_order")]
            answers: Vec<(&'a str, String)>,
            cancelled: bool,
        }
        fn in_order<S: Serializer>(pairs: &[(&str, String)], serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_map(pairs.iter().map(|(question, answer)| (question, answer)))
        }
        Payload::of(&Reply {
            questions: self.original.clone().unwrap_or_else(|| Payload::of(&self.questions)),
            answers: self.texts().zip(answers.into_iter().map(Into::into)).collect(),
            cancelled: false,
        })
    }

    pub(super) fn parse(payload: &Payload) -> Result<Self, Misfit> {
        #[derive(Deserialize)]
        struct Original {
            questions: Payload,
        }
        let form = Self { original: Some(shaped::<Original>(payload)?.questions), ..shaped(payload)? };
        if form.questions.is_empty() {
            return Err(Misfit::new("it has no questions"));
        }
        if form.texts().collect::<HashSet<_>>().len() < form.questions.len() {
            return Err(Misfit::new(
                "two questions have the same text, so their answers can't be told apart",
            ));
        }
        Ok(form)
    }

    pub(super) fn describe(&self, answers: &Answers) -> String {
        self.texts().filter_map(|text| answers.get(text).map(String::as_str)).collect::<Vec<_>>().join("; ")
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.questions.iter().map(|each| each.question.as_str())
    }
}

impl Prompt for Questions {
    const CONTENT_TYPE: &'static str = "ask_user_question";
    type Answer = Answers;

    fn read(&self, reply: &Payload) -> Result<Option<Answers>, Misfit> {
        #[derive(Deserialize)]
        struct Reply {
            answers: Answers,
        }
        let Some(Reply { answers }) = answer_to::<Self, _>(reply)? else { return Ok(None) };
        let asked: HashSet<_> = self.texts().collect();
        match answers.keys().find(|text| !asked.contains(text.as_str())) {
            Some(stray) => Err(Misfit(format!("\"{}\" is not one of the questions", excerpt(stray, 60)))),
            None if answers.is_empty() => Err(Misfit::new("it answers none of the questions")),
            None => Ok(Some(answers)),
        }
    }
}

impl Question {
    /// Asks `question`, labelled `header`.
    pub fn new(header: impl Into<String>, question: impl Into<String>) -> Self {
        Self { question: question.into(), header: header.into(), options: Vec::new(), multi_select: false }
    }

    /// Suggests an answer.
    #[must_use]
    pub fn option(mut self, label: impl Into<String>, description: Option<&str>) -> Self {
        self.options.push(Choice { label: label.into(), description: description.map(Into::into) });
        self
    }

    /// Lets the person choose several options.
    #[must_use]
    pub fn multi_select(self) -> Self {
        Self { multi_select: true, ..self }
    }
}
