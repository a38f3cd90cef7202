//! The permission requests of Codex and Claude Code, as dialogs.

mod approval;
pub(crate) mod transcript;

use std::path::Path;

use pi_bridge_child::{Client, Error, Outcome, Payload, Reply};
use pi_bridge_protocol::dialog::{Prompt, Questions};
use pi_bridge_protocol::wire::Message;
use pi_bridge_protocol::{Caution, Meta};
use serde::Serialize;
use serde_json::Value;

use self::transcript::Tail;
use crate::hosts::Found;

/// A tool call that an agent wants to make.
pub(crate) struct ToolCall {
    pub(crate) tool: String,
    pub(crate) input: Payload,
    pub(crate) directory: Option<String>,
    pub(crate) transcript: Tail,
}

/// As both agents read it.
#[derive(Serialize)]
#[serde(tag = "behavior", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub(crate) enum Decision {
    Allow {
        #[serde(skip_serializing_if = "Option::is_none")]
        updated_input: Option<Value>,
    },
    Deny {
        message: String,
    },
}

impl Decision {
    pub(crate) fn deny(message: impl Into<String>) -> Self {
        Self::Deny { message: message.into() }
    }
}

impl ToolCall {
    /// Asks under these agent names. An error means that nobody was asked.
    pub(crate) async fn decide(self, host: Found, names: &[&str]) -> Result<Decision, Error> {
        let bridge = names.iter().fold(host.bridge, |bridge, name| bridge.named(name));
        let mut meta = Meta::default();
        meta.caution = host.is_borrowed.then_some(Caution::Person);
        meta.set_agent_path(bridge.agent_path().clone());
        (meta.cwd, meta.last_message) = (self.directory.clone(), self.transcript.last_message.clone());
        meta.cut_last_message();
        let client = Client::new(bridge);
        let decided = if self.tool == "AskUserQuestion" {
            self.ask_questions(&client, meta).await
        } else {
            self.ask_approval(&client, meta).await
        };
        match decided {
            Ok(Reply::Answered(decision)) => Ok(decision),
            Ok(_) => Ok(Decision::deny("The request was dismissed without an answer.")),
            Err(error) if error.outcome() == Outcome::TimedOut => {
                Ok(Decision::deny("Nobody answered in time."))
            }
            Err(error) => Err(error),
        }
    }

    async fn ask_approval(&self, client: &Client, mut meta: Meta) -> Result<Reply<Decision>, Error> {
        let mut approval =
            approval::of(&self.tool, &self.input, Path::new(self.directory.as_deref().unwrap_or(".")));
        // Codex's request leaves out what could change its meaning, so no rule may go by it alone.
        if let Some(call) = self.transcript.unreported_call(&self.tool) {
            (approval.input, meta.caution) = (call.into(), Some(Caution::Person));
        }
        ask(client, &approval, meta, |verdict| match (verdict.approved, verdict.reason) {
            (true, _) => Decision::Allow { updated_input: None },
            (false, reason) => Decision::deny(reason.as_deref().unwrap_or("This call was denied.")),
        })
        .await
    }

    async fn ask_questions(&self, client: &Client, meta: Meta) -> Result<Reply<Decision>, Error> {
        let invalid = |error: serde_json::Error| Error::Invalid(error.to_string());
        let mut input: serde_json::Map<_, _> = self.input.read().map_err(invalid)?;
        unquote_questions(&mut input);
        let questions: Questions = Payload::of(&input).read().map_err(invalid)?;
        ask(client, &questions, meta, |answers| {
            input.insert("answers".into(), serde_json::json!(answers));
            Decision::Allow { updated_input: Some(input.into()) }
        })
        .await
    }
}

async fn ask<P: Prompt>(
    client: &Client,
    prompt: &P,
    meta: Meta,
    decide: impl FnOnce(P::Answer) -> Decision,
) -> Result<Reply<Decision>, Error> {
    let mut message = Message::request(P::CONTENT_TYPE, Payload::of(prompt));
    message.meta = Some(meta.into());
    let Some(reply) = client.relay(message).await? else { return Ok(Reply::NoReply) };
    Ok(prompt.read(&reply)?.map(decide).map_or(Reply::Dismissed, Reply::Answered))
}

/// Models often send the list of questions as a string of JSON.
pub(crate) fn unquote_questions(arguments: &mut serde_json::Map<String, Value>) {
    if let Some(questions) = arguments.get_mut("questions")
        && let Some(Ok(list)) = questions.as_str().map(|text| text.parse::<Payload>()?.read())
    {
        *questions = list;
    }
}
