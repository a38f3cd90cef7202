//! What an agent's hooks say of its life. Each report is best effort, and none can fail the agent.

use std::io;
use std::path::PathBuf;

use pi_bridge_protocol::Payload;
use pi_bridge_protocol::text::excerpt;

use crate::roster::{self, Ending, Mailbox, Order, Process, Record, State};
use crate::{Agent, ToolCall};

const LABEL_CHARS: usize = 60;
const ACTIVITY_CHARS: usize = 200;

/// Something that has happened to an agent.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct News {
    /// The session's id, and then any subagent's.
    pub(crate) session: Vec<String>,
    /// The subagent's type.
    pub(crate) subagent: Option<String>,
    pub(crate) cwd: Option<String>,
    pub(crate) turn: Option<String>,
    pub(crate) label: Option<String>,
    pub(crate) last_message: Option<String>,
    pub(crate) own_files: Option<PathBuf>,
    pub(crate) moment: Moment,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Moment {
    /// It says nothing of the agent's state.
    Nothing,
    Started,
    /// With the prompt, if that is known.
    Prompted(String),
    Doing(String),
    Waiting(String),
    /// A tool has returned.
    Called,
    Finished(Ending),
    Ended,
}

impl News {
    pub(crate) fn new(session: Vec<String>, moment: Moment) -> Self {
        Self {
            session,
            subagent: None,
            cwd: None,
            turn: None,
            label: None,
            last_message: None,
            own_files: None,
            moment,
        }
    }

    /// That it is making this call, or with `is_waiting` that it needs a person for it.
    pub fn of_call(call: &ToolCall, is_waiting: bool) -> Self {
        let moment =
            if is_waiting { Moment::Waiting(call.question()) } else { Moment::Doing(call.summary()) };
        Self::new(call.session.clone(), moment)
    }

    /// Puts it on the list. Returns the agent's record, unless it has none.
    pub fn report(&self, agent: &dyn Agent) -> Option<Record> {
        let process = Process::of_the_caller()?;
        let names: Vec<_> = [agent.name()]
            .into_iter()
            .chain(agent.identify(&self.session).iter().map(String::as_str))
            .collect();
        let known = Record::with_id(&roster::id_of(&names, &process));
        let is_opening = matches!(self.moment, Moment::Started | Moment::Prompted(_));
        // With only the hooks for its calls, it would seem to work for ever.
        let mut record =
            known.clone().or_else(|| is_opening.then(|| self.first_record(agent, &names, process)))?;
        if !self.apply(&mut record) {
            return known;
        }
        if (is_opening || self.is_finish()) && !record.is_within {
            agent.describe(&mut record);
        }
        record.publish().ok()?;
        if known.is_none() {
            // Nobody else may ever look, and an ended agent's last message must not stay.
            _ = roster::all();
        }
        Some(record)
    }

    fn first_record(&self, agent: &dyn Agent, names: &[&str], process: Process) -> Record {
        let mut record = Record::new(names, agent.name(), process);
        record.cwd = self.cwd.clone().unwrap_or_default();
        if let Some(kind) = &self.subagent {
            let parent = roster::id_of(&names[..names.len() - 1], &process);
            record.processes = Record::with_id(&parent).map_or(record.processes, |it| it.processes);
            (record.parent, record.agent, record.is_within) =
                (Some(parent), excerpt(kind, LABEL_CHARS).into(), true);
        }
        record
    }

    fn is_finish(&self) -> bool {
        matches!(self.moment, Moment::Finished(_))
    }

    /// False if it comes too late to mean anything.
    fn apply(&self, record: &mut Record) -> bool {
        let short = |text: &str, chars| Some(String::from(excerpt(text, chars))).filter(|it| !it.is_empty());
        match &self.moment {
            Moment::Nothing => return false,
            Moment::Started if record.is_busy() => return false,
            Moment::Started => record.enter(State::Idle),
            Moment::Prompted(prompt) => {
                if !record.is_busy() {
                    record.session = self.session.first().cloned().unwrap_or_default();
                }
                record.enter(State::Working);
                (record.activity, record.label) =
                    (None, record.label.take().or_else(|| short(prompt, LABEL_CHARS)));
            }
            Moment::Called if !record.is_busy() => return false,
            Moment::Called | Moment::Doing(_) | Moment::Waiting(_) => {
                let (state, activity) = match &self.moment {
                    Moment::Waiting(question) => (State::Waiting, &**question),
                    Moment::Doing(call) => (State::Working, &**call),
                    _ => (State::Working, ""),
                };
                record.enter(state);
                record.activity = short(activity, ACTIVITY_CHARS);
            }
            // An error or an interruption may be followed by a plain end.
            Moment::Finished(_) if !record.is_busy() && record.ending.is_some() => return false,
            Moment::Finished(ending) => record.finish(*ending),
            Moment::Ended => {
                record.ending = if record.is_busy() { Some(Ending::Stopped) } else { record.ending };
                record.enter(State::Ended);
                record.activity = None;
            }
        }
        record.own_files = self.own_files.clone().or(record.own_files.take());
        record.turn = self.turn.clone().or(record.turn.take());
        record.label =
            self.label.as_deref().and_then(|label| short(label, LABEL_CHARS)).or(record.label.take());
        record.say(self.last_message.as_deref().unwrap_or_default());
        true
    }

    /// Gives the agent any orders that wait, if this is a moment when its hook can. `print` writes the hook's output.
    pub fn hand_over(
        &self,
        agent: &dyn Agent,
        mut record: Record,
        print: impl FnOnce(Payload) -> io::Result<()>,
    ) {
        let Ok(mailbox) = Mailbox::of(&record.id) else { return };
        if let Some(reply) = agent.acknowledge(&mailbox) {
            _ = print(reply);
            return;
        }
        let is_over = self.moment == Moment::Finished(Ending::Done);
        let is_own = !record.is_within && self.session.first() == Some(&record.session);
        if !is_own || !(is_over || self.moment == Moment::Called) {
            return;
        }
        mailbox.take(|orders| {
            let (text, is_stop) = (messages(&orders), orders.contains(&Order::Stop));
            if is_stop {
                record.finish(Ending::Stopped);
            } else if text.is_some() {
                record.enter(State::Working);
            }
            _ = record.publish();
            agent.pass_on(text.as_deref(), is_stop, is_over).map_or(Ok(()), print)
        });
    }
}

/// What the model is to read, if any of the orders is a message.
pub(crate) fn messages(orders: &[Order]) -> Option<String> {
    let texts: Vec<_> = orders
        .iter()
        .filter_map(|order| if let Order::Tell(text) = order { Some(&**text) } else { None })
        .collect();
    (!texts.is_empty())
        .then(|| format!("A message for you, sent with `pi-bridge tell`:\n\n{}", texts.join("\n\n")))
}
