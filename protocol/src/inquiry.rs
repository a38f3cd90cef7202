use std::sync::OnceLock;

use serde::Deserialize;

use crate::dialog::{Approval, Dialog, Misfit, Prompt, Secret, is_dismissal};
use crate::screen::{self, Drawing};
use crate::text::{SafeText, excerpt, visible};
use crate::wire::screens::Screen;
use crate::{Caution, Meta, Payload};

const ONLY_KEYS: &str = "a screen takes keys, in `pi-bridge attach`, and otherwise only a dismissal";

/// What is asked, and by whom, apart from how it travels. Its payload is parsed once, when first needed.
///
/// Its text comes from an agent. Never print it raw, or put it in a shell command.
#[derive(Debug)]
pub struct Inquiry {
    content_type: String,
    payload: Payload,
    meta: Meta,
    dialog: OnceLock<Result<Option<Dialog>, Misfit>>,
}

/// The fields by which a type of somebody's own can be named and matched.
#[derive(Deserialize)]
struct Titled {
    title: String,
    message: Option<String>,
}

impl Inquiry {
    /// A payload of this content type, from the asker that `meta` describes.
    pub fn new(content_type: impl Into<String>, payload: Payload, meta: Meta) -> Self {
        Self { content_type: content_type.into(), payload, meta, dialog: OnceLock::new() }
    }

    /// Its content type.
    pub fn content_type(&self) -> &str {
        &self.content_type
    }

    /// Its payload, as it was sent.
    pub fn payload(&self) -> &Payload {
        &self.payload
    }

    /// What the asker says about itself.
    pub fn meta(&self) -> &Meta {
        &self.meta
    }

    /// What the asker calls its work, unless that is blank. It is only a claim.
    pub fn label(&self) -> Option<&str> {
        self.meta.label.as_deref().filter(|text| !text.trim().is_empty())
    }

    /// The agent path and any label, as one safe line: `lead/worker · fix the parser`.
    pub fn asker(&self) -> SafeText {
        let path = excerpt(&self.meta.agent_path.to_string(), 200);
        match self.label() {
            Some(label) => visible(&format!("{path} · {}", excerpt(label, 60))),
            None => path,
        }
    }

    /// The payload as a built-in dialog, if it is a valid one.
    pub fn dialog(&self) -> Option<&Dialog> {
        self.parsed().as_ref().ok()?.as_ref()
    }

    /// The tool call that it asks about, if it is an approval.
    pub fn approval(&self) -> Option<&Approval> {
        if let Dialog::Approval(approval) = self.dialog()? { Some(approval) } else { None }
    }

    /// Refuses a dialog or a screen that nobody could answer.
    pub fn check(&self) -> Result<(), Misfit> {
        self.parsed().as_ref().map_err(Misfit::clone)?;
        self.first_drawing().transpose().map(drop)
    }

    /// The reply for what a person would type: yes or no, an option's label, or free text.
    pub fn reply_from_text(&self, text: &str) -> Result<Payload, Misfit> {
        match self.dialog() {
            Some(dialog) => dialog.reply_from_text(text),
            None if self.is_screen() => Err(Misfit::new(ONLY_KEYS)),
            None => Err(Misfit::new("this is not a built-in dialog, so it takes a raw reply")),
        }
    }

    /// Refuses a reply that is neither an answer to it nor a dismissal.
    pub fn check_reply(&self, reply: &Payload) -> Result<(), Misfit> {
        match self.dialog() {
            Some(dialog) => dialog.describe(reply).map(drop),
            None if self.is_screen() && !is_dismissal(&self.content_type, reply) => {
                Err(Misfit::new(ONLY_KEYS))
            }
            None => Ok(()),
        }
    }

    fn parsed(&self) -> &Result<Option<Dialog>, Misfit> {
        self.dialog.get_or_init(|| Dialog::parse(&self.content_type, &self.payload))
    }

    /// Whether its reply must never be shown, kept or logged.
    pub fn is_secret(&self) -> bool {
        self.content_type == Secret::CONTENT_TYPE
    }

    /// Whether it is a `ui.screen`, which takes keys rather than an answer.
    pub fn is_screen(&self) -> bool {
        self.content_type == screen::CONTENT_TYPE
    }

    /// Whether it is open on its asker's own screen too.
    pub fn is_mirrored(&self) -> bool {
        self.meta.caution == Some(Caution::Mirrored)
    }

    /// What a screen showed before any key, which is all that is logged of it.
    pub fn first_drawing(&self) -> Option<Result<Drawing, Misfit>> {
        self.is_screen().then(|| match self.payload.read::<Screen>() {
            Ok(screen) => Drawing::read(&screen.lines),
            Err(_) => Err(Misfit::new("a screen has `lines` of text")),
        })
    }

    /// The dialog's title, or a screen's first words. For another type, the payload's `title` if it has one.
    pub fn title(&self) -> Option<String> {
        if let Some(drawing) = self.first_drawing() {
            let text = drawing.ok()?.text();
            let is_border = |c: char| c.is_whitespace() || matches!(c, '─'..='▟' | '-' | '=' | '+' | '|');
            return text
                .lines()
                .find(|line| line.contains(char::is_alphanumeric))
                .map(|line| line.trim_matches(is_border).into());
        }
        match self.dialog() {
            Some(dialog) => Some(dialog.title().to_owned()),
            None => Some(self.payload.read::<Titled>().ok()?.title),
        }
    }

    /// All that is asked: the title, then a line break and any message.
    pub fn text(&self) -> Option<String> {
        if let Some(dialog) = self.dialog() {
            return Some(dialog.text());
        }
        Some(match self.payload.read().ok()? {
            Titled { title, message: Some(message) } => format!("{title}\n{message}"),
            Titled { title, message: None } => title,
        })
    }
}
