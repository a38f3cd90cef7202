//! A tool call in the bridge's own terms, and the asking about it.

use std::sync::Mutex;

use pi_bridge_child::{Bridge, Client, Error, Outcome};
use pi_bridge_protocol::dialog::{Answers, Approval, Prompt, Questions};
use pi_bridge_protocol::wire::Message;
use pi_bridge_protocol::{Caution, Meta, Payload};
use serde_json::Value;

/// What the person is shown.
pub(crate) enum Subject {
    Approval(Approval),
    Questions(Questions),
}

/// Tells whether the agent has gone on by itself.
pub(crate) type EndWatch = Mutex<Box<dyn FnMut() -> bool + Send>>;

/// A tool call that an agent wants to make.
pub struct ToolCall {
    pub(crate) agent: &'static str,
    /// The subagent's type, if one makes the call.
    pub(crate) subagent: Option<String>,
    pub(crate) subject: Subject,
    /// As the agent sent it.
    pub(crate) input: Payload,
    pub(crate) directory: Option<String>,
    pub(crate) last_message: Option<String>,
    /// Whether the request leaves out something that could change its meaning, so that no rule may allow it.
    pub(crate) is_incomplete: bool,
    pub(crate) end_watch: Option<EndWatch>,
}

/// What was decided about a call.
#[derive(Debug)]
#[non_exhaustive]
pub enum Permission {
    /// It may run.
    Allowed,
    /// It may not, for this reason.
    Denied(String),
    /// It asked questions, and these are their answers.
    Answered(Answers),
}

impl ToolCall {
    /// Asks on `bridge`, under the agent's name. An error means that nobody was asked.
    pub async fn ask(&self, bridge: Bridge, caution: Option<Caution>) -> Result<Permission, Error> {
        let bridge = bridge.named(self.agent).named(self.subagent.as_deref().unwrap_or_default());
        let mut meta = Meta::default();
        meta.set_agent_path(bridge.agent_path().clone());
        meta.caution = caution.max(self.is_incomplete.then_some(Caution::Person));
        meta.cwd.clone_from(&self.directory);
        meta.last_message.clone_from(&self.last_message);
        meta.cut_last_message();
        let client = Client::new(bridge);
        let decided = match &self.subject {
            Subject::Questions(questions) => ask(&client, questions, meta, Permission::Answered).await,
            Subject::Approval(approval) => {
                ask(&client, approval, meta, |verdict| match (verdict.approved, verdict.reason) {
                    (true, _) => Permission::Allowed,
                    (false, reason) => Permission::Denied(reason.unwrap_or("This call was denied.".into())),
                })
                .await
            }
        };
        match decided {
            Err(error) if error.outcome() == Outcome::TimedOut => {
                Ok(Permission::Denied("Nobody answered in time.".into()))
            }
            decided => decided,
        }
    }

    /// Whether the call has been dealt with in the agent itself, so that asking is pointless. It blocks on the disk.
    pub fn has_ended(&self) -> bool {
        self.end_watch.as_ref().is_some_and(|watch| watch.lock().is_ok_and(|mut has_ended| has_ended()))
    }
}

async fn ask<P: Prompt>(
    client: &Client,
    prompt: &P,
    meta: Meta,
    decide: impl FnOnce(P::Answer) -> Permission,
) -> Result<Permission, Error> {
    let mut message = Message::request(P::CONTENT_TYPE, Payload::of(prompt));
    message.meta = Some(meta.into());
    let answer = match client.relay(message).await? {
        Some(reply) => prompt.read(&reply)?,
        None => None,
    };
    Ok(answer
        .map_or_else(|| Permission::Denied("The request was dismissed without an answer.".into()), decide))
}

/// Models often send the list of questions as a string of JSON.
pub fn unquote_questions(arguments: &mut serde_json::Map<String, Value>) {
    if let Some(questions) = arguments.get_mut("questions")
        && let Some(Ok(list)) = questions.as_str().map(|text| text.parse::<Payload>()?.read())
    {
        *questions = list;
    }
}
