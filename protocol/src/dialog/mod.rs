//! The built-in dialogs, and what counts as an answer to each.

mod approval;
mod confirm;
mod editor;
mod input;
mod notify;
mod questions;
mod secret;
mod select;
mod select_with_note;
mod view;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::approval::{Approval, Verdict};
pub use self::confirm::Confirm;
pub use self::editor::Editor;
pub use self::input::Input;
pub use self::notify::{Level, Notify};
pub use self::questions::{Answers, Choice, Question, Questions};
pub use self::secret::{Secret, SecretText};
pub use self::select::Select;
pub use self::select_with_note::{NotedChoice, SelectWithNote, ValuedOption};
pub use self::view::{Block, Field, FieldRole, Filled, Part, View, ViewChoice};
use crate::Payload;
use crate::text::excerpt;

/// A request with a typed answer.
pub trait Prompt: Serialize {
    /// The content type on the wire.
    const CONTENT_TYPE: &'static str;

    /// What the person decided.
    type Answer;

    /// Reads a reply. `None` means that the person dismissed the dialog.
    fn read(&self, reply: &Payload) -> Result<Option<Self::Answer>, Misfit>;
}

/// A reply that is no answer to its dialog, or a dialog that nobody could answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Misfit(String);

impl Misfit {
    /// A misfit with this reason.
    pub fn new(reason: impl Into<String>) -> Self {
        Self(reason.into())
    }

    fn not_among<'a>(value: &str, options: impl Iterator<Item = &'a str>) -> Self {
        let options: Vec<_> = options.map(|option| format!("\"{}\"", excerpt(option, 60))).take(20).collect();
        Self(format!("\"{}\" is not one of the options: {}", excerpt(value, 60), options.join(", ")))
    }
}

/// All that differs from one kind of dialog to another.
trait Kind {
    fn parse(payload: &Payload) -> Result<Self, Misfit>
    where
        Self: DeserializeOwned,
    {
        shaped(payload)
    }

    /// The JSON of the reply that dismisses it.
    fn dismissal() -> &'static str
    where
        Self: Sized,
    {
        CANCELLED
    }

    fn is_dismissal(reply: &Payload) -> bool
    where
        Self: Sized,
    {
        says_cancelled(reply)
    }

    /// Refuses a dialog that nobody could answer.
    fn check(&self) -> Result<(), Misfit> {
        Ok(())
    }

    fn title(&self) -> &str;

    /// The lines that follow the title in the text that rules match.
    fn detail(&self) -> Vec<&str> {
        Vec::new()
    }

    fn view(&self) -> View;

    /// `filled` has passed [`View::check`].
    fn reply_from_view(&self, filled: &[Filled]) -> Payload;

    fn reply_from_text(&self, text: &str) -> Result<Payload, Misfit>;

    fn describe(&self, reply: &Payload) -> Result<Option<String>, Misfit>;
}

const CANCELLED: &str = r#"{"cancelled":true}"#;

/// Declares [`Dialog`], and everything that goes from a content type to a kind.
macro_rules! dialogs {
    ($($(#[$doc:meta])* $kind:ident,)*) => {
        /// Any built-in dialog.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Dialog {
            $($(#[$doc])* $kind($kind),)*
        }

        impl Dialog {
            /// The content types of the built-in dialogs.
            pub const CONTENT_TYPES: &[&str] = &[$($kind::CONTENT_TYPE,)*];

            /// The schema of each one's payload, by content type.
            #[cfg(feature = "schema")]
            pub fn schemas(generator: &mut schemars::SchemaGenerator) -> Vec<(&'static str, schemars::Schema)> {
                vec![$(($kind::CONTENT_TYPE, generator.subschema_for::<$kind>()),)*]
            }

            fn parse_unchecked(content_type: &str, payload: &Payload) -> Option<Result<Self, Misfit>> {
                match content_type {
                    $($kind::CONTENT_TYPE => Some($kind::parse(payload).map(Self::$kind)),)*
                    _ => None,
                }
            }

            fn kind(&self) -> &dyn Kind {
                match self {
                    $(Self::$kind(kind) => kind,)*
                }
            }
        }

        /// The reply that dismisses a request of this type.
        pub fn dismissal(content_type: &str) -> Payload {
            let json = match content_type {
                $($kind::CONTENT_TYPE => $kind::dismissal(),)*
                _ => CANCELLED,
            };
            json.parse().unwrap_or_default()
        }

        /// Whether `reply` dismisses a request of this type, built in or not.
        pub fn is_dismissal(content_type: &str, reply: &Payload) -> bool {
            match content_type {
                $($kind::CONTENT_TYPE => $kind::is_dismissal(reply),)*
                // Another type's replies are its own business, short of this exact shape.
                _ => reply.as_str().len() < 64 && reply.compact().as_str() == CANCELLED,
            }
        }
    };
}

dialogs! {
    /// `ui.confirm`
    Confirm,
    /// `ui.select`
    Select,
    /// `ui.input`
    Input,
    /// `ui.editor`
    Editor,
    /// `ask_user_question`
    Questions,
    /// `select_with_note`
    SelectWithNote,
    /// `ui.approval`
    Approval,
    /// `ui.secret`
    Secret,
}

impl Dialog {
    /// Reads a request. `None` means that its type is not a built-in dialog.
    pub fn parse(content_type: &str, payload: &Payload) -> Result<Option<Self>, Misfit> {
        let checked = |dialog: Result<Self, Misfit>| dialog.and_then(|it| it.kind().check().map(|()| it));
        let dialog = Self::parse_unchecked(content_type, payload).map(checked).transpose();
        dialog.map_err(|misfit| Misfit(format!("not a valid {content_type}: {misfit}")))
    }

    /// The title, or the first of several questions.
    pub fn title(&self) -> &str {
        self.kind().title()
    }

    /// All that is asked: the title, then a line break and any message; or a question per line.
    pub fn text(&self) -> String {
        [vec![self.title()], self.kind().detail()].concat().join("\n")
    }

    /// What a front end draws.
    pub fn view(&self) -> View {
        self.kind().view()
    }

    /// Checks a reply, and puts its answer in words. `None` means that it is a dismissal.
    pub fn describe(&self, reply: &Payload) -> Result<Option<String>, Misfit> {
        self.kind().describe(reply)
    }

    /// The reply for what a person typed: yes or no, an option's label, or free text.
    pub fn reply_from_text(&self, text: &str) -> Result<Payload, Misfit> {
        self.kind().reply_from_text(text)
    }

    /// The reply for what a person did with each part of the [view](Self::view).
    pub fn reply_from_view(&self, filled: &[Filled]) -> Result<Payload, Misfit> {
        self.view().check(filled).map(|()| self.kind().reply_from_view(filled))
    }
}

fn yes_or_no(dialog: &str, text: &str) -> Result<bool, Misfit> {
    match text.to_ascii_lowercase().as_str() {
        "yes" | "true" => Ok(true),
        "no" | "false" => Ok(false),
        _ => Err(Misfit(format!("{dialog} takes yes, no, true or false, not \"{}\"", excerpt(text, 60)))),
    }
}

fn says_cancelled(reply: &Payload) -> bool {
    #[derive(Deserialize)]
    struct Dismissal {
        cancelled: bool,
    }
    shaped(reply).is_ok_and(|Dismissal { cancelled }| cancelled)
}

/// Reads a JSON object. Serde alone would take `[true]` for `{"confirmed":true}`.
fn shaped<T: DeserializeOwned>(payload: &Payload) -> Result<T, Misfit> {
    if !payload.as_str().starts_with('{') {
        return Err(Misfit::new("expected a JSON object"));
    }
    payload.read().map_err(|error| Misfit::new(excerpt(&error.to_string(), 200)))
}

/// Reads a reply to a `P`, unless it is a dismissal.
fn answer_to<P: Prompt, T: DeserializeOwned>(reply: &Payload) -> Result<Option<T>, Misfit> {
    if is_dismissal(P::CONTENT_TYPE, reply) { Ok(None) } else { shaped(reply).map(Some) }
}

/// The label that `text` names: an exact match, or else the only one that differs just in case.
fn pick<'a>(text: &str, labels: impl Iterator<Item = &'a str> + Clone) -> Result<usize, Misfit> {
    let folded = text.to_lowercase();
    let mut alike = labels.clone().enumerate().filter(|(_, label)| label.to_lowercase() == folded);
    match (labels.clone().position(|label| label == text), alike.next(), alike.next()) {
        (Some(at), ..) | (None, Some((at, _)), None) => Ok(at),
        _ => Err(Misfit::not_among(text, labels)),
    }
}

#[cfg(test)]
mod tests;
