//! Copilot CLI.

mod tools;

use std::env;
use std::path::Path;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use pi_bridge_protocol::Payload;
use pi_bridge_protocol::dialog::Approval;
use serde::Deserialize;
use serde_json::{Value, json};

use self::tools::TOOLS;
use crate::diff::Diff;
use crate::hook_command::{self, REPORT_TIMEOUT, Shell, TIMEOUT, parse_ours};
use crate::life::{Moment, News};
use crate::roster::{Ending, Record};
use crate::settings::{self, SettingsFile};
use crate::steering::Ways;
use crate::tools::Place;
use crate::transcript::Tail;
use crate::{Agent, Checkup, Edit, Error, Permission, Stage, ToolCall, Tools, processes};

const NAME: &str = "copilot";
const EVENTS: [&str; 2] = ["preToolUse", "permissionRequest"];

const LIFE: [&str; 6] =
    ["userPromptSubmitted", "postToolUse", "notification", "agentStop", "errorOccurred", "sessionEnd"];

pub(crate) struct Copilot;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    /// Only a `permissionRequest` has one.
    hook_name: Option<String>,
    session_id: Option<String>,
    cwd: Option<String>,
    tool_name: String,
    #[serde(alias = "toolInput")]
    tool_args: Payload,
}

impl Agent for Copilot {
    fn name(&self) -> &'static str {
        NAME
    }

    fn tools(&self) -> &'static Tools {
        &TOOLS
    }

    fn read_call(&self, input: &Payload) -> Result<ToolCall, Error> {
        let event: Event = crate::read_object(input)?;
        // It comes before Copilot's own rules, even for `ls`, so it doesn't mean that Copilot would ask.
        let stage =
            if event.hook_name.as_deref() == Some(EVENTS[1]) { Stage::Undecided } else { Stage::Before };
        let start = env::var("COPILOT_PROJECT_DIR").ok().or(event.cwd.clone());
        let place = Place { start: start.as_deref(), folder: event.cwd.as_deref() };
        let arguments = unquoted(event.tool_args);
        let subject = match reported_edit(&arguments)
            .filter(|_| stage == Stage::Undecided && event.tool_name == "edit")
        {
            Some(edit) => edit.into(),
            None => TOOLS.subject(&event.tool_name, &arguments, stage, &place)?,
        };
        let mut call = ToolCall::new(NAME, stage, subject, start);
        call.session.extend(event.session_id);
        let folder = Path::new(event.cwd.as_deref().unwrap_or_default());
        // A subagent's two stages name different sessions.
        let asker = processes::above(NAME).map_or_else(|| call.session.concat(), |it| it.pid.to_string());
        call.gist = call.approval().and_then(|approval| {
            approval.can_hand_back = stage == Stage::Before;
            let file =
                approval.path.as_ref().filter(|_| approval.diff.is_some() && approval.other_paths.is_empty());
            let file = file.map(|file| format!("{asker} edits {}", folder.join(file).display()));
            file.or(approval.command.as_ref().map(|command| format!("{asker} runs {command}")))
        });
        Ok(call)
    }

    fn reply(&self, call: &ToolCall, permission: Permission) -> Option<Payload> {
        let reply = match (call.stage, permission) {
            (Stage::Undecided, Permission::Allowed) if call.gist.is_some() && !may_have_own_denies() => {
                json!({ "behavior": "allow" })
            }
            (Stage::Undecided, Permission::Denied(message)) => {
                json!({ "behavior": "deny", "message": message })
            }
            (stage, other) => {
                let (decision, reason) = other.refusal_or_prompt(stage)?;
                json!({ "permissionDecision": decision, "permissionDecisionReason": reason })
            }
        };
        Some(reply.into())
    }

    /// Its events have no names, and are told apart by their fields.
    fn read_news(&self, input: &Payload) -> Option<News> {
        let event: Value = input.read().ok()?;
        let text = |field: &str| event[field].as_str().map(String::from);
        let moment = match () {
            () if event["toolResult"].is_object() => Moment::Called,
            () if event["toolName"].is_string() => return None,
            () if event["prompt"].is_string() => Moment::Prompted(text("prompt")?),
            () if event["stopReason"].is_string() => Moment::Finished(Ending::Done),
            () if event["recoverable"] == false => Moment::Finished(Ending::Failed),
            () if event["reason"].is_string() => Moment::Ended,
            () => match event["notification_type"].as_str() {
                Some("permission_prompt" | "elicitation_dialog") => Moment::Waiting(text("message")?),
                _ => Moment::Nothing,
            },
        };
        Some(News {
            cwd: text("cwd"),
            own_files: text("transcriptPath").map(Into::into),
            ..News::new(vec![text("sessionId")?], moment)
        })
    }

    /// Its subagents' events name other sessions, and don't say whose.
    fn identify<'s>(&self, _: &'s [String]) -> &'s [String] {
        &[]
    }

    fn describe(&self, record: &mut Record) {
        record.is_headless = processes::above(NAME)
            .is_some_and(|it| it.words.iter().any(|word| word == "-p" || word == "--prompt"));
    }

    /// It writes its last message down only after the hook for the turn's end.
    fn bring_up_to_date(&self, record: &mut Record) {
        if let Some(said) =
            record.own_files.as_ref().and_then(|path| Tail::read(path, last_message).last_message)
        {
            record.say(&said);
        }
    }

    fn ways(&self, record: &Record) -> Ways {
        Ways::by_hook(record)
    }

    fn pass_on(&self, text: Option<&str>, _is_stop: bool, is_over: bool) -> Option<Payload> {
        Some(
            if is_over {
                json!({ "decision": "block", "reason": text? })
            } else {
                json!({ "additionalContext": text? })
            }
            .into(),
        )
    }

    fn set_up(&self, is_wanted: bool) -> Result<Vec<Edit>, Error> {
        let command = |shell| hook_command::for_agent(NAME, shell, None);
        let (bash, powershell) = (command(Shell::Posix)?, command(Shell::PowerShell)?);
        let hook = |time: std::time::Duration| json!([{ "type": "command", "bash": bash, "powershell": powershell, "timeoutSec": time.as_secs() }]);
        let events = EVENTS
            .map(|event| (event, hook(TIMEOUT)))
            .into_iter()
            .chain(LIFE.map(|event| (event, hook(REPORT_TIMEOUT))));
        let hooks = json!({ "version": 1, "hooks": events.collect::<Value>() });
        Ok(vec![Edit::of_own(is_wanted.then(|| format!("{hooks:#}\n")), hooks_file()?)?])
    }

    fn check(&self) -> BoxFuture<'static, Checkup> {
        let found = |file: SettingsFile| {
            let hooks = crate::hooks_json::as_agent_reads(&file)?;
            let [before, request] =
                EVENTS.map(|event| parse_ours(hooks["hooks"][event][0]["bash"].as_str()?));
            let is_whole = before.is_some() && request.is_some();
            Ok(before.or(request).map(|(program, _)| (program, is_whole)))
        };
        async move { hook_command::report(NAME, hooks_file().and_then(found)) }.boxed()
    }
}

fn hooks_file() -> Result<SettingsFile, Error> {
    SettingsFile::read(settings::folder("COPILOT_HOME", ".copilot")?.join("hooks").join("pi-bridge.json"))
}

fn last_message(records: &mut dyn Iterator<Item = Value>) -> Tail {
    let mut said = records.filter(|record| record["type"] == "assistant.message");
    Tail {
        last_message: said.find_map(|record| crate::transcript::last_text(&record["data"]["content"])),
        ..Tail::default()
    }
}

/// The arguments may come as a string of JSON, and a patch comes as its bare text.
fn unquoted(arguments: Payload) -> Payload {
    let Ok(text) = arguments.read::<String>() else { return arguments };
    text.parse().unwrap_or_else(|_| json!({ "input": text }).into())
}

/// Its request for any change to a file has only the path and a diff.
fn reported_edit(arguments: &Payload) -> Option<Approval> {
    let arguments: Value = arguments.read().ok()?;
    let path = arguments["file_path"].as_str().filter(|path| Path::new(path).is_absolute())?;
    let tool = if Path::new(path).exists() { "edit" } else { "write" };
    Some(Diff::verbatim(arguments["diff"].as_str()?).shown_in(Approval::new(tool).path(path)))
}

/// A hook's yes overrides `--deny-tool`, so under that flag Copilot decides by itself.
fn may_have_own_denies() -> bool {
    processes::above(NAME).is_some_and(|copilot| copilot.words.iter().any(|word| word.starts_with("--deny-")))
}
