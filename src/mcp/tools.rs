//! The MCP tools. A model reads every description, argument comment and result in this file.

use std::fmt::Display;

use pi_bridge_child::{Error, Outcome, Payload};
use pi_bridge_protocol::Meta;
use pi_bridge_protocol::dialog::{Confirm, Level, Misfit, Notify, Prompt, Question, Questions};
use pi_bridge_protocol::wire::Message;
use rmcp::model::{CallToolResult, ContentBlock, JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::hosts::{self, Asker, NO_HOST, Ruling};

pub(super) const INSTRUCTIONS: &str = "These tools reach the person who is running you, even if you are a \
    headless subagent. They can't see your conversation, so put what they need to know in `context`.";

const NOT_CONSENT: &str = "This is not consent: do nothing that needed their answer.";

#[derive(Deserialize, JsonSchema)]
pub(super) struct AskArguments {
    /// One to four questions, each with two to four options. Leave out "Other": the person can
    /// always type an answer of their own.
    questions: Vec<Question>,
    /// Markdown shown above the questions: what you are doing, and why you need to know.
    #[serde(default)]
    context: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ConfirmArguments {
    /// A short question that yes or no answers, such as "Delete the staging database?".
    title: String,
    /// Exactly what happens on a yes, such as the command that you would run.
    #[serde(default)]
    message: String,
    /// Markdown shown above the question: what you are doing, and why you need this.
    #[serde(default)]
    context: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct NotifyArguments {
    /// A sentence or two that make sense on their own.
    message: String,
    /// How much it matters.
    #[serde(default)]
    level: Level,
    /// Markdown background, which not every screen shows.
    #[serde(default)]
    context: String,
}

pub(super) fn list() -> Vec<Tool> {
    vec![
        tool::<AskArguments>(
            "ask_user_question",
            "Ask the person one or more questions, and wait for the answers. Use it for a decision that is \
             theirs to make, or a fact that you can't find out yourself. It may take minutes.",
        ),
        tool::<ConfirmArguments>(
            "confirm",
            "Ask the person for a yes or no, and wait for it. Use it before an action that is risky or hard \
             to undo. Go ahead only if the result says that they answered yes. It may take minutes.",
        ),
        tool::<NotifyArguments>(
            "notify",
            "Show the person a short message. It returns at once, and no answer comes back.",
        ),
    ]
}

pub(super) fn tool<Arguments: JsonSchema>(name: &'static str, description: &'static str) -> Tool {
    // Some providers refuse `$ref` in a tool's schema.
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<Arguments>();
    schema.remove("title");
    Tool::new(name, description, std::mem::take(schema.ensure_object()))
        .with_annotations(ToolAnnotations::new().read_only(true))
}

pub(super) enum Call {
    Ask(AskArguments),
    Confirm(ConfirmArguments),
    Notify(NotifyArguments),
}

impl Call {
    /// `None` if there is no such tool.
    pub(super) fn parse(tool: &str, mut arguments: JsonObject) -> Option<serde_json::Result<Self>> {
        // Models write null for an argument that they mean to leave out.
        arguments.retain(|_, value| !value.is_null());
        pi_bridge_agents::unquote_questions(&mut arguments);
        let arguments = Value::Object(arguments);
        Some(match tool {
            "ask_user_question" => serde_json::from_value(arguments).map(Self::Ask),
            "confirm" => serde_json::from_value(arguments).map(Self::Confirm),
            "notify" => serde_json::from_value(arguments).map(Self::Notify),
            _ => return None,
        })
    }

    pub(super) fn has_dialog(&self) -> bool {
        !matches!(self, Self::Notify(_))
    }

    pub(super) async fn make(self, asker: &Asker, meta: Meta) -> CallToolResult {
        match self {
            Self::Ask(AskArguments { questions, context }) => {
                let answered = |answers| {
                    let text = format!("The person answered: {}", Payload::of(&answers));
                    success(text, json!({ "outcome": Outcome::Answered, "answers": answers }))
                };
                ask(asker, &Questions::new(questions), with_context(meta, context))
                    .await
                    .map_or_else(|other| other, answered)
            }
            Self::Confirm(ConfirmArguments { title, message, context }) => {
                let mut confirm = Confirm::new(title);
                confirm.message = Some(message).filter(|message| !message.is_empty());
                let answered = |yes| {
                    let text = if yes {
                        "The person answered yes."
                    } else {
                        "The person answered no. Do not do it."
                    };
                    success(text, json!({ "outcome": Outcome::Answered, "confirmed": yes }))
                };
                ask(asker, &confirm, with_context(meta, context)).await.map_or_else(|other| other, answered)
            }
            Self::Notify(NotifyArguments { message, level, context }) => {
                let mut event =
                    Message::event(Notify::CONTENT_TYPE, Payload::of(&Notify::new(message).level(level)));
                event.meta = Some(with_context(meta, context).into());
                match asker.tell(event).await {
                    Ok(()) => {
                        CallToolResult::success(vec![ContentBlock::text("Sent. It may not have been read.")])
                    }
                    Err(error) => failed(&error),
                }
            }
        }
    }
}

fn with_context(mut meta: Meta, context: String) -> Meta {
    meta.last_message = Some(context);
    meta.cut_last_message();
    meta
}

/// The error is what to tell the model in place of an answer.
async fn ask<P: Prompt>(asker: &Asker, prompt: &P, meta: Meta) -> Result<P::Answer, CallToolResult> {
    let mut message = Message::request(P::CONTENT_TYPE, Payload::of(prompt));
    message.meta = Some(meta.into());
    match asker.ask(message).await.map_err(|error| failed(&error))? {
        Ruling::Reply(reply) => {
            prompt.read(&reply).map_err(|misfit| failed(&Error::from(misfit).into()))?.ok_or_else(|| {
                success(
                    format!("The person dismissed the question without answering. {NOT_CONSENT}"),
                    json!({ "outcome": Outcome::Dismissed }),
                )
            })
        }
        _ if asker.bridge.is_none() && hosts::all().is_ok_and(|hosts| hosts.is_empty()) => {
            Err(nobody_to_ask(&NO_HOST))
        }
        _ => Err(nobody_to_ask(&"nobody attends the bridge")),
    }
}

fn failed(error: &anyhow::Error) -> CallToolResult {
    match error.downcast_ref::<Error>() {
        Some(error) => failure(error.outcome(), format_args!("No answer came: {error}")),
        None if error.is::<Misfit>() => failure(Outcome::Failed, format_args!("No answer came: {error}")),
        None => nobody_to_ask(error),
    }
}

fn nobody_to_ask(reason: &impl Display) -> CallToolResult {
    failure(Outcome::Unanswered, format_args!("Nobody could be reached: {reason}"))
}

pub(super) fn misused(error: &serde_json::Error) -> CallToolResult {
    failure(Outcome::Failed, format_args!("Nothing was sent, as the arguments are wrong: {error}"))
}

fn success(text: impl Into<String>, facts: Value) -> CallToolResult {
    let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
    result.structured_content = Some(facts);
    result
}

fn failure(outcome: Outcome, reason: impl Display) -> CallToolResult {
    let mut result = success(format!("{reason}. {NOT_CONSENT}"), json!({ "outcome": outcome }));
    result.is_error = Some(true);
    result
}
