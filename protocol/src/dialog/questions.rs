use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize, Serializer};

use super::view::{Field, FieldRole, Filled, Part, View, ViewChoice};
use super::{Kind, Misfit, Prompt, answer_to, says_cancelled, shaped};
use crate::Payload;
use crate::text::{excerpt, visible, visible_lines};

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
        if let Some(stray) = answers.keys().find(|text| !asked.contains(text.as_str())) {
            return Err(Misfit(format!("\"{}\" is not one of the questions", excerpt(stray, 60))));
        }
        match self.texts().find(|text| !answers.contains_key(*text)) {
            Some(open) => Err(Misfit(format!("it has no answer to \"{}\"", excerpt(open, 60)))),
            None => Ok(Some(answers)),
        }
    }
}

impl Kind for Questions {
    fn parse(payload: &Payload) -> Result<Self, Misfit> {
        #[derive(Deserialize)]
        struct Original {
            questions: Payload,
        }
        Ok(Self { original: Some(shaped::<Original>(payload)?.questions), ..shaped(payload)? })
    }

    fn dismissal() -> &'static str {
        r#"{"questions":[],"answers":{},"cancelled":true}"#
    }

    fn is_dismissal(reply: &Payload) -> bool {
        reply.is_null() || says_cancelled(reply)
    }

    fn check(&self) -> Result<(), Misfit> {
        match self.texts().collect::<HashSet<_>>().len() {
            0 => Err(Misfit::new("it has no questions")),
            distinct if distinct < self.questions.len() => {
                Err(Misfit::new("two questions have the same text, so their answers can't be told apart"))
            }
            _ => Ok(()),
        }
    }

    fn title(&self) -> &str {
        self.texts().next().unwrap_or_default()
    }

    fn detail(&self) -> Vec<&str> {
        self.texts().skip(1).collect()
    }

    fn view(&self) -> View {
        let choice = |option: &Choice| ViewChoice {
            description: option.description.as_deref().map(visible_lines),
            ..ViewChoice::new(&option.label)
        };
        let part = |question: &Question| Part {
            header: Some(visible(&question.header)),
            choices: question.options.iter().map(choice).collect(),
            is_multiple: question.multi_select,
            field: Some(Field::new(FieldRole::Alternative, "Type your own answer")),
            ..Part::titled(&question.question)
        };
        View { parts: self.questions.iter().map(part).collect() }
    }

    fn reply_from_view(&self, filled: &[Filled]) -> Payload {
        self.reply(self.questions.iter().zip(filled).map(|(question, filled)| {
            let options = question.options.iter().enumerate();
            let chosen = options.filter(|(at, _)| filled.choices.contains(at));
            let mut words: Vec<_> = chosen.map(|(_, option)| option.label.as_str()).collect();
            if (question.multi_select || words.is_empty()) && !filled.text().trim().is_empty() {
                words.push(filled.text().trim());
            }
            words.join(", ")
        }))
    }

    fn reply_from_text(&self, text: &str) -> Result<Payload, Misfit> {
        match self.questions.len() {
            1 => Ok(self.reply([text])),
            _ => Err(Misfit::new("several questions take a raw reply, not one value")),
        }
    }

    fn describe(&self, reply: &Payload) -> Result<Option<String>, Misfit> {
        let in_order =
            |answers: Answers| self.texts().map(|text| &*answers[text]).collect::<Vec<_>>().join("; ");
        Ok(self.read(reply)?.map(in_order))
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
