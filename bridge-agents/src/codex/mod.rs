//! Codex.

mod daemon;
mod settings;
mod steering;
mod tools;
mod transcript;
mod trust;

use std::path::Path;
use std::{env, fs, io};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use pi_bridge_protocol::Payload;
use serde::Deserialize;
use serde_json::{Map, Value};

use self::tools::TOOLS;
use crate::call::Context;
use crate::events::{self, Event};
use crate::notes::Note;
use crate::roster::{Order, Process, Record};
use crate::steering::{Way, Ways};
use crate::tools::Place;
use crate::{Agent, Checkup, Edit, Error, Permission, Stage, ToolCall, Tools, Visit, hook_command, past};
use crate::{News, processes};

const PATCH: &str = "apply_patch";

const NAME: &str = "codex";

pub(crate) struct Codex;

impl Agent for Codex {
    fn name(&self) -> &'static str {
        NAME
    }

    fn tools(&self) -> &'static Tools {
        &TOOLS
    }

    fn read_call(&self, input: &Payload) -> Result<ToolCall, Error> {
        let event = Event::read(input)?;
        let (stage, start) = (event.stage(), start_of(&event));
        let tail = transcript::read(event.transcript_path.as_deref().unwrap_or(Path::new("")));
        let (folder, is_folder_known) = match &*event.tool_name {
            PATCH => folder_of_patch(&event, start.as_deref()),
            _ => (event.cwd.clone(), true),
        };
        let place = Place { start: start.as_deref(), folder: folder.as_deref() };
        let subject = TOOLS.subject(&event.tool_name, &event.tool_input, stage, &place)?;

        let is_command = event.tool_name == "Bash";
        let is_elsewhere = event.tool_name == PATCH && folder != start;
        let unreported = match (is_command, is_folder_known) {
            (true, _) => transcript::call_with_other_shell(&tail),
            (false, false) => transcript::call_other_than(&tail, PATCH),
            (false, true) => None,
        };
        let leaves_sandbox =
            is_command && (stage == Stage::Asking || transcript::asks_to_leave_sandbox(&tail));
        let (session, last_message) = (event.session_id.clone(), tail.last_message);
        let mut call = event.into_call(NAME, subject, start).with_context(move || Context {
            last_message,
            session_name: session.and_then(|id| transcript::name_of_session(&id)),
            end_watch: None,
        });
        call.origin = daemon::origin(call.start.as_deref());
        call.needs_person |= unreported.is_some() || is_elsewhere;
        if let Some(approval) = call.approval() {
            approval.can_hand_back = stage == Stage::Asking;
            // It takes the user's own shell, unless the call names another.
            if approval.tool == "bash"
                && env::var_os("SHELL").is_some_and(|it| Path::new(&it).ends_with("pwsh"))
            {
                approval.tool = "bash-or-powershell".into();
            }
            let mut fields: Map<String, Value> = approval.input.read().unwrap_or_default();
            let added = unreported.map(|call| ("through".into(), call));
            let added =
                added.into_iter().chain(leaves_sandbox.then(|| ("sandbox".into(), "outside it".into())));
            let size = fields.len();
            fields.extend(added);
            if fields.len() > size {
                approval.input = Payload::of(&fields);
            }
        }
        Ok(call)
    }

    fn reply(&self, call: &ToolCall, permission: Permission) -> Option<Payload> {
        if call.stage == Stage::Asking {
            return events::reply_to_asking(call, permission);
        }
        permission.refusal(call.stage).map(|reason| events::reply_before("deny", &reason))
    }

    fn warning(&self, text: &str) -> Option<Payload> {
        Some(events::warning(text))
    }

    fn read_news(&self, input: &Payload) -> Option<News> {
        events::read_news(input)
    }

    fn describe(&self, record: &mut Record) {
        record.label = transcript::name_of_session(&record.session).or(record.label.take());
        if !record.is_busy() {
            return;
        }
        let Some(codex) = processes::above(NAME) else { return };
        record.own_files = settings::folder().and_then(std::path::absolute).ok();
        record.is_headless = codex.words.iter().any(|word| word == "exec" || word == "e");
        record.is_served = daemon::is_daemon(&codex);
        // The daemon outlives its windows, doesn't say when one has gone, and has another's variables.
        let windows = if record.is_served { daemon::windows_in(&record.cwd) } else { Vec::new() };
        record.parent.take_if(|_| record.is_served);
        if !windows.is_empty() {
            record.processes = windows.into_iter().map(Process::with_id).collect();
        }
    }

    fn ways(&self, record: &Record) -> Ways {
        let mut ways = if record.is_within { return Ways::OF_A_SUBAGENT } else { Ways::by_hook(record) };
        ways.tell = ways.tell.or(Ok(Way::Own));
        if record.is_served && cfg!(unix) {
            ways.stop = Ok(Way::Own);
        }
        ways
    }

    fn pass_on(&self, text: Option<&str>, _is_stop: bool, is_over: bool) -> Option<Payload> {
        Some(events::follow_up(text?, is_over).into())
    }

    fn send(&self, record: &Record, order: &Order) -> io::Result<()> {
        match order {
            Order::Tell(text) => steering::queue(record, text),
            Order::Stop => steering::interrupt(record),
        }
    }

    fn set_up(&self, is_wanted: bool) -> Result<Vec<Edit>, Error> {
        let mut edits = settings::edits(is_wanted)?;
        if let Some(last) = edits.last_mut().filter(|_| is_wanted) {
            last.advice = Some(format!(
                "Codex silently skips a hook until you trust it: {}. `pi-bridge doctor` checks that.",
                trust::FIX
            ));
        }
        Ok(edits)
    }

    fn check(&self) -> BoxFuture<'static, Checkup> {
        let check = async {
            let mut checkup = hook_command::check(NAME, settings::SHELL, settings::installed());
            if checkup.is_set_up {
                trust::check(&mut checkup).await;
            }
            checkup
        };
        check.boxed()
    }

    fn past_calls(&self, visit: Visit<'_>) {
        if let Ok(folder) = settings::folder() {
            past::read(&folder.join("sessions"), transcript::calls_in, visit);
        }
    }
}

/// A request's `cwd` is the model's choice for that call, but Codex runs the hook where the session began.
fn start_of(event: &Event) -> Option<String> {
    let here = env::current_dir().ok()?;
    let is_here = |cwd: &&String| {
        fs::canonicalize(cwd).is_ok_and(|cwd| fs::canonicalize(&here).is_ok_and(|it| it == cwd))
    };
    event.cwd.as_ref().filter(is_here).cloned().or_else(|| here.to_str().map(Into::into))
}

/// Where a patch is applied, and whether that is known. One that comes through a shell may be applied anywhere,
/// and only its first stage says where.
fn folder_of_patch(event: &Event, start: Option<&str>) -> (Option<String>, bool) {
    let input: Value = event.tool_input.read().unwrap_or_default();
    let [session, patch] =
        [event.session_id.as_deref(), input["command"].as_str()].map(Option::unwrap_or_default);
    // The two are kept apart, so that a like patch in the usual folder can't hide one elsewhere.
    let [usual, other] = ["patch", "patch elsewhere"].map(|kind| Note::named(&[kind, session, patch]));
    if event.stage() == Stage::Before {
        let note = if event.cwd.as_deref() == start { &usual } else { &other };
        let is_noted = note.as_ref().is_some_and(|note| note.write(event.cwd.as_deref().unwrap_or_default()));
        if !is_noted {
            _ = usual.and_then(|usual| usual.take());
        }
        return (event.cwd.clone(), true);
    }
    match [other, usual].into_iter().flatten().find_map(|note| note.read()) {
        Some(folder) => (Some(folder), true),
        None => (event.cwd.clone(), false),
    }
}

/// Of the agents that a bare `pi-bridge hook` serves, only Codex has turns with ids, and patches.
pub(crate) fn has_sent(input: &Payload) -> bool {
    #[derive(Deserialize)]
    struct Marks {
        turn_id: Option<Payload>,
        tool_name: String,
    }
    input.read().is_ok_and(|marks: Marks| marks.turn_id.is_some() || marks.tool_name == PATCH)
}
