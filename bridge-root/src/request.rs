use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use pi_bridge_protocol::dialog::{Approval, Block, Dialog, Filled, Misfit, Prompt, Secret, View, ViewChoice};
use pi_bridge_protocol::text::{SafeText, excerpt, visible};
use pi_bridge_protocol::wire::{Kind, Message};
use pi_bridge_protocol::{AgentPath, Caution, Feature, Meta, Payload};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;

use crate::live::Live;
use crate::{Allowance, Answer};

/// A request's number on its root. Numbers rise in order of arrival and are never used again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(pub(crate) u64);

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::str::FromStr for RequestId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

/// What a child sent: a request, or an event. Cloning is cheap.
///
/// Its text comes from an agent. Never print it raw, or put it in a shell command.
#[derive(Clone, Debug)]
pub struct Request(pub(crate) Arc<Parts>);

#[derive(Debug)]
pub(crate) struct Parts {
    pub(crate) id: RequestId,
    pub(crate) wire_id: String,
    pub(crate) is_event: bool,
    pub(crate) content_type: String,
    pub(crate) payload: Payload,
    pub(crate) meta: Meta,
    pub(crate) arrived: Instant,
    pub(crate) deadline: Option<Instant>,
    pub(crate) dialog: OnceLock<Result<Option<Dialog>, Misfit>>,
    pub(crate) referral: OnceLock<Referral>,
    pub(crate) live: OnceLock<watch::Sender<Live>>,
}

/// Why the rules left a request to somebody else.
#[derive(Clone, Debug, Default)]
pub(crate) struct Referral {
    pub(crate) caution: Option<Caution>,
    /// The rule that wants it asked, and any reason that it gives.
    pub(crate) asked_by: Option<String>,
    /// The rule that it may be a case of.
    pub(crate) unclear_for: Option<String>,
}

impl Request {
    pub(crate) fn new(id: RequestId, message: Message, now: Instant) -> Self {
        let is_event = message.kind == Kind::Event;
        Self(Arc::new(Parts {
            id,
            is_event,
            deadline: message.timeout.duration().filter(|_| !is_event).and_then(|wait| now.checked_add(wait)),
            wire_id: message.id,
            content_type: message.content_type,
            payload: message.payload,
            meta: message.meta.map(|meta| *meta).unwrap_or_default(),
            arrived: now,
            dialog: OnceLock::new(),
            referral: OnceLock::new(),
            live: OnceLock::new(),
        }))
    }

    /// Its number on this root.
    pub fn id(&self) -> RequestId {
        self.0.id
    }

    /// The id that the asker gave it, which is unique only on the asker's connection.
    pub fn wire_id(&self) -> &str {
        &self.0.wire_id
    }

    /// Whether it is an event, whose reply goes nowhere.
    pub fn is_event(&self) -> bool {
        self.0.is_event
    }

    /// Its content type.
    pub fn content_type(&self) -> &str {
        &self.0.content_type
    }

    /// Its payload, as it was sent.
    pub fn payload(&self) -> &Payload {
        &self.0.payload
    }

    /// What the asker says about itself.
    pub fn meta(&self) -> &Meta {
        &self.0.meta
    }

    /// Who asks: the name on its token, then whatever the asker claims. Never empty.
    pub fn agent_path(&self) -> &AgentPath {
        &self.0.meta.agent_path
    }

    /// What the asker calls its work, unless that is blank. It is only a claim.
    pub fn label(&self) -> Option<&str> {
        self.0.meta.label.as_deref().filter(|text| !text.trim().is_empty())
    }

    /// The agent path and any label, as one safe line: `lead/worker · fix the parser`.
    pub fn asker(&self) -> SafeText {
        let path = excerpt(&self.agent_path().to_string(), 200);
        self.label()
            .map_or_else(|| path.clone(), |label| visible(&format!("{path} · {}", excerpt(label, 60))))
    }

    /// The asker's last assistant message, unless it is blank.
    pub fn last_message(&self) -> Option<&str> {
        self.0.meta.last_message.as_deref().filter(|text| !text.trim().is_empty())
    }

    /// The payload as a built-in dialog, if it is one.
    pub fn dialog(&self) -> Option<Dialog> {
        self.as_dialog().cloned()
    }

    pub(crate) fn as_dialog(&self) -> Option<&Dialog> {
        self.parsed().as_ref().ok()?.as_ref()
    }

    pub(crate) fn parsed(&self) -> &Result<Option<Dialog>, Misfit> {
        self.0.dialog.get_or_init(|| Dialog::parse(self.content_type(), self.payload()))
    }

    /// Whether its reply must never be shown, kept or logged.
    pub fn is_secret(&self) -> bool {
        self.content_type() == Secret::CONTENT_TYPE
    }

    /// Whether an answer to it can count for later requests too.
    pub fn takes_always(&self) -> bool {
        !self.is_for_a_person()
    }

    /// Whether no handler or remembered answer may stand in for one.
    pub(crate) fn is_for_a_person(&self) -> bool {
        self.is_live() || self.is_secret()
    }

    pub(crate) fn approval(&self) -> Option<&Approval> {
        if let Dialog::Approval(approval) = self.as_dialog()? { Some(approval) } else { None }
    }

    pub(crate) fn refer(&self, referral: Referral) {
        _ = self.0.referral.set(referral);
    }

    /// The rule that wants a person to answer it, with any reason that the rule gives.
    pub fn asked_by(&self) -> Option<&str> {
        self.0.referral.get()?.asked_by.as_deref()
    }

    /// What must not answer it in a root above.
    pub(crate) fn caution(&self) -> Option<Caution> {
        let referral = self.0.referral.get();
        let unclear = referral.and_then(|it| it.unclear_for.as_ref()).map(|_| Caution::Person);
        self.meta().caution.max(referral.and_then(|it| it.caution)).max(unclear)
    }

    /// What a root must have announced to be sent it, since any other would mistreat it.
    pub(crate) fn needs(&self) -> impl Iterator<Item = Feature> {
        let needs = [(self.is_screen(), Feature::Screens), (self.is_mirrored(), Feature::Mirrors)];
        needs.into_iter().filter_map(|(is_needed, feature)| is_needed.then_some(feature))
    }

    /// What a front end draws. A type that is no built-in dialog is shown as its JSON.
    pub fn view(&self) -> View {
        if let Some(drawing) = self.drawing() {
            return View::of_screen(&drawing);
        }
        let mut view =
            self.as_dialog().map_or_else(|| View::of_json(self.content_type(), self.payload()), Dialog::view);
        let first = &mut view.parts[0];
        first.blocks.extend(
            self.asked_by().map(|rule| Block::Text(visible(&format!("Asked by the rule \"{rule}\"")))),
        );
        first.choices.extend(self.lasting_answers().iter().map(|(rule, is_saved)| {
            let span = if *is_saved { "saved for this project" } else { "for this run" };
            // A rule for one exact call would repeat all of that call.
            let rule = if rule.is_one_call() { "exactly this".to_owned() } else { rule.to_string() };
            ViewChoice::lasting(&format!("Always allow {rule}, {span}"))
        }));
        view
    }

    /// The rules that an approval's view offers after its own choices, and whether each is saved.
    fn lasting_answers(&self) -> Vec<(Allowance, bool)> {
        // No "always" could hold against a rule that asks.
        let approval = self.approval().filter(|_| self.asked_by().is_none() && self.meta().caution.is_none());
        let rules =
            approval.map(|it| Allowance::suggested(it, self.meta().cwd.as_deref())).unwrap_or_default();
        let spans = [false].into_iter().chain(self.meta().cwd.as_ref().map(|_| true));
        spans.flat_map(|is_saved| rules.iter().map(move |rule| (rule.clone(), is_saved))).collect()
    }

    /// The answer that a person gave by doing this with the [view](Self::view).
    pub fn interpret(&self, filled: &[Filled]) -> Result<Answer, Misfit> {
        let view = self.view();
        view.check(filled)?;
        let first_lasting = view.parts[0].choices.iter().position(|choice| choice.is_lasting);
        let lasting =
            first_lasting.zip(filled[0].choices.first()).and_then(|(first, at)| at.checked_sub(first));
        match (lasting, self.as_dialog()) {
            (Some(at), _) => {
                let chosen = self.lasting_answers().into_iter().nth(at);
                chosen
                    .map(|(rule, is_saved)| Answer::Allow { rule, is_saved })
                    .ok_or_else(|| Misfit::new("that choice has gone"))
            }
            (None, Some(dialog)) => dialog.reply_from_view(filled).map(Answer::Reply),
            (None, None) => filled[0]
                .text()
                .parse()
                .map(Answer::Reply)
                .map_err(|error| Misfit::new(format!("Not JSON: {error}"))),
        }
    }

    /// The dialog's title, or a screen's first words. For another type, the payload's `title` if it has one.
    pub fn title(&self) -> Option<String> {
        if let Some(drawing) = self.first_drawing() {
            let text = drawing.ok()?.text();
            return text
                .lines()
                .find(|line| line.contains(char::is_alphanumeric))
                .map(|line| line.trim().into());
        }
        self.as_dialog().map(|dialog| dialog.title().to_owned()).or_else(|| Some(self.titled()?.title))
    }

    /// How long ago it arrived.
    pub fn waited(&self) -> Duration {
        crate::now().saturating_duration_since(self.0.arrived)
    }

    /// How long it may still wait, or `None` for ever.
    pub fn time_left(&self) -> Option<Duration> {
        self.0.deadline.map(|deadline| deadline.saturating_duration_since(crate::now()))
    }

    /// What a rule matches: the title, then a line break and any message.
    pub(crate) fn text(&self) -> Option<String> {
        self.as_dialog().map(Dialog::text).or_else(|| {
            let Titled { title, message } = self.titled()?;
            Some(message.map_or_else(|| title.clone(), |message| format!("{title}\n{message}")))
        })
    }

    /// Whether it has a title or a message of which [`Self::text`] can make nothing.
    pub(crate) fn has_unreadable_text(&self) -> bool {
        #[derive(Deserialize)]
        struct Fields {
            title: Option<Payload>,
            message: Option<Payload>,
        }
        self.payload().as_str().starts_with('{')
            && self.payload().read::<Fields>().map_or(true, |it| it.title.or(it.message).is_some())
    }

    /// What `contains` looks through.
    pub(crate) fn all_texts(&self) -> Vec<String> {
        let (mut texts, json) = match self.as_dialog() {
            Some(dialog @ Dialog::Approval(it)) => {
                ([dialog.text()].into_iter().chain(it.diff.clone()).collect(), &it.input)
            }
            Some(dialog) => return vec![dialog.text()],
            None => (Vec::from_iter(self.drawing().map(|drawing| drawing.text())), self.payload()),
        };
        let mut values = vec![json.read().unwrap_or_else(|_| Value::from(json.as_str()))];
        while let Some(value) = values.pop() {
            match value {
                Value::String(text) => texts.push(text),
                Value::Array(items) => values.extend(items),
                Value::Object(fields) => values.extend(fields.into_iter().map(|(_, value)| value)),
                _ => {}
            }
        }
        texts
    }

    fn titled(&self) -> Option<Titled> {
        self.payload().read().ok()
    }
}

#[derive(Deserialize)]
struct Titled {
    title: String,
    message: Option<String>,
}

/// Makes a sender's claims into the path that everybody sees: `holder`, the name on its token,
/// comes first, and the claims only add to it.
pub(crate) fn resolve_agent_path(meta: &mut Meta, holder: Option<&str>) {
    let mut claimed = std::mem::take(&mut meta.agent_path);
    // The TypeScript bridge's children send `subagent` for no name at all.
    if let Some(name) =
        meta.agent_name.as_deref().filter(|&name| !name.is_empty() && name != AgentPath::UNNAMED)
    {
        claimed = claimed.ending_in(name);
    }
    let mut claims = claimed.names().iter().map(String::as_str).peekable();
    claims.next_if(|&first| Some(first) == holder);
    let path: AgentPath = holder.into_iter().chain(claims).collect();
    meta.set_agent_path(if path.is_empty() { path.child(AgentPath::UNNAMED) } else { path });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_only_adds_to_the_tokens_name() {
        for (holder, meta, path) in [
            (Some("lead"), r#"{"agentPath":["lead","worker"]}"#, "lead/worker"),
            (Some("lead"), r#"{"agentPath":["admin"]}"#, "lead/admin"),
            (Some("lead"), r#"{"agentName":"lead"}"#, "lead"),
            (Some("lead"), r#"{"agentName":"worker"}"#, "lead/worker"),
            (Some("lead"), r#"{"agentName":"subagent"}"#, "lead"),
            (None, r#"{"agentName":"b","agentPath":["a","b"]}"#, "a/b"),
            (None, "{}", "subagent"),
        ] {
            let mut meta: Meta = serde_json::from_str(meta).unwrap();
            resolve_agent_path(&mut meta, holder);
            assert_eq!(meta.agent_path.names().join("/"), path);
        }
    }
}
