//! opencode. It has plugins and no hooks, so ours is a plugin that runs the hook.

mod tools;

use std::path::PathBuf;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use pi_bridge_protocol::Payload;
use serde::Deserialize;
use serde_json::json;

use self::tools::TOOLS;
use crate::call::{Context, Subject};
use crate::life::{Moment, News};
use crate::roster::{Ending, Mailbox, Record};
use crate::settings::{self, SettingsFile};
use crate::steering::Ways;
use crate::tools::Place;
use crate::{Agent, Checkup, Edit, Error, Permission, Stage, ToolCall, Tools, hook_command};

const NAME: &str = "opencode";
const PLUGIN: &str = include_str!("plugin.ts");
const PROGRAM_LINE: &str = "const PROGRAM: string = ";

pub(crate) struct Opencode;

/// What the plugin sends.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    is_asking: bool,
    tool: String,
    args: Payload,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Session {
    directory: String,
    #[serde(rename = "session")]
    id: String,
    title: Option<String>,
    /// The session's agent, such as `build`, `plan` or `explore`.
    agent: Option<String>,
    /// For a subagent, the session that started it.
    parent: Option<String>,
    last_message: Option<String>,
    /// What has happened, if this is no call.
    news: Option<String>,
}

impl Session {
    fn ids(&self) -> Vec<String> {
        self.parent.iter().chain([&self.id]).cloned().collect()
    }

    fn subagent(&self) -> Option<String> {
        self.parent.as_ref().map(|_| self.agent.clone().unwrap_or_default())
    }
}

impl Agent for Opencode {
    fn name(&self) -> &'static str {
        NAME
    }

    fn tools(&self) -> &'static Tools {
        &TOOLS
    }

    fn read_call(&self, input: &Payload) -> Result<ToolCall, Error> {
        let (event, session): (Event, Session) = (crate::read_object(input)?, crate::read_object(input)?);
        let (ids, subagent) = (session.ids(), session.subagent());
        let stage = if event.is_asking { Stage::Asking } else { Stage::Before };
        let place = Place { start: Some(&session.directory), folder: Some(&session.directory) };
        let subject = TOOLS.subject(&event.tool, &event.args, stage, &place)?;
        let context =
            Context { last_message: session.last_message, session_name: session.title, end_watch: None };
        let mut call = ToolCall::new(NAME, stage, subject, Some(session.directory)).with_context(|| context);
        if session.agent.as_deref() == Some("plan") {
            call.keep_to_planning();
        }
        (call.session, call.subagent, call.has_own_prompt) = (ids, subagent, event.is_asking);
        Ok(call)
    }

    fn reply(&self, call: &ToolCall, permission: Permission) -> Option<Payload> {
        let reply = match (call.stage, permission, &call.subject) {
            (Stage::Asking, Permission::Allowed, _) => json!({ "isAllowed": true }),
            (Stage::Asking, Permission::Denied(refusal), _) => json!({ "refusal": refusal }),
            (Stage::Asking, Permission::Answered(answers), Subject::Questions(asked)) => {
                let answers = asked.questions.iter().map(|it| Vec::from_iter(answers.get(&it.question)));
                json!({ "answers": answers.collect::<Vec<_>>() })
            }
            (stage, other, _) => json!({ "refusal": other.refusal(stage)? }),
        };
        Some(reply.into())
    }

    fn read_news(&self, input: &Payload) -> Option<News> {
        let session: Session = crate::read_object(input).ok()?;
        let moment = match session.news.as_deref()? {
            "busy" => Moment::Prompted(String::new()),
            "called" => Moment::Called,
            "idle" => Moment::Finished(Ending::Done),
            "failed" => Moment::Finished(Ending::Failed),
            "stopped" => Moment::Finished(Ending::Stopped),
            "deleted" => Moment::Ended,
            _ => Moment::Nothing,
        };
        let news = News { subagent: session.subagent(), ..News::new(session.ids(), moment) };
        Some(News {
            cwd: Some(session.directory),
            label: session.title,
            last_message: session.last_message,
            ..news
        })
    }

    fn ways(&self, _: &Record) -> Ways {
        Ways::BY_MAIL
    }

    fn acknowledge(&self, mailbox: &Mailbox) -> Option<Payload> {
        Some(json!({ "mailbox": mailbox.0.to_str() }).into())
    }

    fn set_up(&self, is_wanted: bool) -> Result<Vec<Edit>, Error> {
        let plugin = plugin_for(&hook_command::program()?);
        Ok(vec![Edit::of_own(is_wanted.then_some(plugin), plugin_file()?)?])
    }

    fn check(&self) -> BoxFuture<'static, Checkup> {
        let found = |file: SettingsFile| {
            let quoted =
                file.text.lines().find_map(|line| line.strip_prefix(PROGRAM_LINE)?.strip_suffix(';'))?;
            let program: String = serde_json::from_str(quoted).ok()?;
            Some((PathBuf::from(&program), file.text.lines().eq(plugin_for(&program).lines())))
        };
        async move { hook_command::report(NAME, plugin_file().map(found)) }.boxed()
    }
}

fn plugin_for(program: &str) -> String {
    PLUGIN.replacen(&format!("{PROGRAM_LINE}\"\""), &format!("{PROGRAM_LINE}{}", json!(program)), 1)
}

fn plugin_file() -> Result<SettingsFile, Error> {
    SettingsFile::read(settings::folder("XDG_CONFIG_HOME", ".config")?.join("opencode/plugins/pi-bridge.ts"))
}
