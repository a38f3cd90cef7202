//! A tool call in the bridge's own terms, and the asking about it.

use std::sync::Mutex;

use pi_bridge_protocol::dialog::{Answers, Approval, Misfit, Prompt, Questions, Verdict};
use pi_bridge_protocol::wire::Message;
use pi_bridge_protocol::{AgentPath, Caution, Meta, Payload};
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
    /// The request for it, under the agent's name. `above` are the agents that have started this one.
    #[doc(hidden)]
    pub fn message(&self, above: AgentPath) -> Message {
        let path = above.ending_in(self.agent);
        let mut meta = Meta::default();
        meta.set_agent_path(
            self.subagent
                .iter()
                .filter(|name| !name.is_empty())
                .fold(path, |path, name| path.ending_in(name)),
        );
        meta.caution = self.is_incomplete.then_some(Caution::Person);
        meta.cwd.clone_from(&self.directory);
        meta.last_message.clone_from(&self.last_message);
        meta.cut_last_message();
        let mut message = match &self.subject {
            Subject::Approval(approval) => Message::request(Approval::CONTENT_TYPE, Payload::of(approval)),
            Subject::Questions(questions) => {
                Message::request(Questions::CONTENT_TYPE, Payload::of(questions))
            }
        };
        message.meta = Some(meta.into());
        message
    }

    /// What the reply to that request means.
    pub fn permission(&self, reply: &Payload) -> Result<Permission, Misfit> {
        let decided = match &self.subject {
            Subject::Questions(questions) => questions.read(reply)?.map(Permission::Answered),
            Subject::Approval(approval) => approval.read(reply)?.map(|verdict| match verdict {
                Verdict { approved: true, .. } => Permission::Allowed,
                Verdict { reason, .. } => {
                    Permission::Denied(reason.unwrap_or("This call was denied.".into()))
                }
            }),
        };
        Ok(decided
            .unwrap_or_else(|| Permission::Denied("The request was dismissed without an answer.".into())))
    }

    /// Whether the call has been dealt with in the agent itself, so that asking is pointless. It blocks on the disk.
    pub fn has_ended(&self) -> bool {
        self.end_watch.as_ref().is_some_and(|watch| watch.lock().is_ok_and(|mut has_ended| has_ended()))
    }
}

/// Models often send the list of questions as a string of JSON.
pub fn unquote_questions(arguments: &mut serde_json::Map<String, Value>) {
    if let Some(questions) = arguments.get_mut("questions")
        && let Some(Ok(list)) = questions.as_str().map(|text| text.parse::<Payload>()?.read())
    {
        *questions = list;
    }
}
