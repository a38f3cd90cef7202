//! Claude Code.

mod session;
mod settings;
mod tools;
mod transcript;

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use self::session::Session;
use self::tools::TOOLS;
use self::transcript::CallRecord;
use crate::call::Context;
use crate::events::{self, Event};
use crate::life::{self, Moment, News};
use crate::roster::{Mailbox, Record, State};
use crate::steering::{Way, Ways};
use crate::tools::Place;
use crate::{Agent, Checkup, Edit, Error, Permission, Stage, ToolCall, Tools, Visit, hook_command, past};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use pi_bridge_protocol::Payload;

const NAME: &str = "claude";

/// How often a hook that listens looks for the person's message.
const LOOK_TIME: Duration = Duration::from_millis(250);

pub(crate) struct Claude;

impl Agent for Claude {
    fn name(&self) -> &'static str {
        NAME
    }

    fn tools(&self) -> &'static Tools {
        &TOOLS
    }

    fn read_call(&self, input: &Payload) -> Result<ToolCall, Error> {
        let event = Event::read(input)?;
        let (stage, start) = (event.stage(), start_of(&event));
        let place = Place { start: start.as_deref(), folder: event.cwd.as_deref() };
        let subject = TOOLS.subject(&event.tool_name, &event.tool_input, stage, &place)?;
        // A subagent's request may wait behind another's prompt.
        let has_prompt_open = stage == Stage::Asking && event.agent_id.is_none();
        let context = context(transcript_of(&event), &event.tool_name, &event.tool_input, has_prompt_open);
        let mut call = event.into_call(NAME, subject, start).with_context(context);
        call.has_own_prompt = has_prompt_open && Session::own().has_window();
        if let Some(approval) = call.approval() {
            approval.can_hand_back = stage == Stage::Before;
        }
        Ok(call)
    }

    fn reply(&self, call: &ToolCall, permission: Permission) -> Option<Payload> {
        if call.stage == Stage::Asking {
            return events::reply_to_asking(call, permission);
        }
        permission
            .refusal_or_prompt(call.stage)
            .map(|(decision, reason)| events::reply_before(decision, &reason))
    }

    fn warning(&self, text: &str) -> Option<Payload> {
        Some(events::warning(text))
    }

    fn read_news(&self, input: &Payload) -> Option<News> {
        let mut news = events::read_news(input)?;
        news.cwd = env::var("CLAUDE_PROJECT_DIR").ok().or(news.cwd);
        Some(news)
    }

    fn describe(&self, record: &mut Record) {
        let session = Session::own();
        record.label = session.chosen_name().or(record.label.take());
        (record.own_files, record.is_served) = (session::own_file(), session.can_be_woken());
        record.is_headless = crate::processes::above(NAME)
            .is_some_and(|it| it.words.iter().any(|word| word == "-p" || word == "--print"));
        // The hook for a prompt runs in the background, and a short turn may be over first.
        if record.is_busy() && session.is_idle() && session.has_window() {
            record.state = State::Idle;
        }
    }

    fn bring_up_to_date(&self, record: &mut Record) {
        if record.activity.as_deref() != Some(events::BACKGROUND) {
            Session::read(record.own_files.as_deref()).correct(record);
        }
    }

    fn ways(&self, record: &Record) -> Ways {
        let mut ways = if record.is_within { return Ways::OF_A_SUBAGENT } else { Ways::by_hook(record) };
        if record.is_served {
            ways.tell = ways.tell.or(Ok(Way::Mail));
        }
        Ways { stop: ways.stop.or(Ok(Way::Hook)), ..ways }
    }

    fn pass_on(&self, text: Option<&str>, is_stop: bool, is_over: bool) -> Option<Payload> {
        let mut reply = text.map(|text| events::follow_up(text, is_over)).unwrap_or_default();
        if is_stop {
            (reply["continue"], reply["stopReason"]) = (false.into(), "Stopped from pi-bridge".into());
        }
        Some(reply.into())
    }

    fn listen(&self, news: &News, record: &Record) -> Option<String> {
        let is_in_background =
            matches!(news.moment, Moment::Started | Moment::Prompted(_)) && !record.is_within;
        let mailbox = Mailbox::of(&record.id).ok().filter(|_| is_in_background && record.is_served)?;
        let _alone = mailbox.listen()?;
        while record.processes.iter().all(|it| it.is_running())
            && Record::with_id(&record.id)?.state != State::Ended
        {
            // While it works, the hook at a tool's end gives it the message.
            if let Some(text) = Session::own()
                .is_idle()
                .then(|| mailbox.take(|orders| Ok(life::messages(&orders))))
                .flatten()
                .flatten()
            {
                return Some(text);
            }
            std::thread::sleep(LOOK_TIME);
        }
        None
    }

    fn caveat(&self, record: &Record) -> Option<&'static str> {
        (!record.is_busy())
            .then_some("Claude Code passes it on as a notice, which doesn't count as your consent")
    }

    fn set_up(&self, is_wanted: bool) -> Result<Vec<Edit>, Error> {
        Ok(vec![settings::edit(is_wanted)?])
    }

    fn check(&self) -> BoxFuture<'static, Checkup> {
        async { hook_command::check(NAME, hook_command::Shell::Posix, settings::installed()) }.boxed()
    }

    fn past_calls(&self, visit: Visit<'_>) {
        if let Ok(folder) = settings::folder() {
            past::read(&folder.join("projects"), transcript::calls_in, visit);
        }
    }
}

/// Reads a call that comes through `--permission-prompt-tool`, in this process's directory. It blocks on the disk.
pub fn read_prompt_tool_call(tool: &str, input: Payload) -> Result<ToolCall, Error> {
    let start = env::current_dir().ok().map(|it| it.to_string_lossy().into_owned());
    let place = Place { start: start.as_deref(), folder: start.as_deref() };
    let mut call =
        ToolCall::new(NAME, Stage::Asking, TOOLS.subject(tool, &input, Stage::Asking, &place)?, start);
    let context = context(transcript::of_this_session(), tool, &input, false)();
    call.session.extend(env::var("CLAUDE_CODE_SESSION_ID"));
    call.input = input;
    Ok(call.with_context(|| context))
}

/// What that tool returns for a decision.
pub fn prompt_tool_reply(call: &ToolCall, permission: Permission) -> Payload {
    events::decision(call, permission).map_or_else(|| prompt_tool_denial("Nobody was asked."), Into::into)
}

/// What it returns when there is no decision.
pub fn prompt_tool_denial(reason: &str) -> Payload {
    events::denial(reason).into()
}

fn context(
    transcript: Option<PathBuf>,
    tool: &str,
    input: &Payload,
    has_prompt_open: bool,
) -> impl FnOnce() -> Context + use<> {
    let (tool, input) = (tool.to_owned(), input.clone());
    move || {
        let mut is_answered = session::prompt_watch();
        let mut record = CallRecord::find(transcript.unwrap_or_default(), &tool, &input);
        Context {
            last_message: record.last_message.take(),
            session_name: Session::own().name(),
            // Claude Code leaves its hook running when the person answers its own prompt.
            end_watch: Some(Mutex::new(Box::new(move || {
                (has_prompt_open && is_answered()) || record.has_result()
            }))),
        }
    }
}

/// Its `cwd` follows its shell's `cd`. It began in its project, or has moved to a worktree of that.
fn start_of(event: &Event) -> Option<String> {
    let Ok(project) = env::var("CLAUDE_PROJECT_DIR") else { return event.cwd.clone() };
    let worktrees = Path::new(&project).join(".claude/worktrees");
    let mut above = event.cwd.iter().flat_map(|cwd| Path::new(cwd).ancestors());
    let worktree = above.find(|folder| folder.parent() == Some(&worktrees)).and_then(Path::to_str);
    Some(worktree.map_or(project, Into::into))
}

/// It names the main transcript even for a subagent.
fn transcript_of(event: &Event) -> Option<PathBuf> {
    let main = event.transcript_path.clone()?;
    Some(match &event.agent_id {
        Some(id) => main.with_extension("").join("subagents").join(format!("agent-{id}.jsonl")),
        None => main,
    })
}
