//! Telling an agent something, and stopping it. Both block until they know what came of it.

use std::io;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::roster::{Fate, Mailbox, Order, Record, State};

/// How long an agent that looks for orders by itself may take.
const PATIENCE: Duration = Duration::from_secs(5);

/// How long to wait for a busy agent, in case its tool is about to return.
const GLANCE: Duration = Duration::from_secs(1);
const LOOK_TIME: Duration = Duration::from_millis(20);

/// How an order reaches an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Way {
    /// It looks in its mailbox all the time.
    Mail,
    /// Its hook looks there when its current tool has returned.
    Hook,
    /// As Ctrl-C does.
    Signal,
    /// By the agent's own means.
    Own,
}

/// How an agent can be told and stopped just now, or else why it can't.
#[derive(Debug)]
#[non_exhaustive]
pub struct Ways {
    /// For a message.
    pub tell: Result<Way, &'static str>,
    /// For a stop.
    pub stop: Result<Way, &'static str>,
}

/// What came of an order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receipt {
    /// The message is in the agent's conversation, or the agent has stopped.
    Done,
    /// It waits for the agent's current tool to return.
    Queued,
}

impl Ways {
    pub(crate) const BY_MAIL: Self = Self { tell: Ok(Way::Mail), stop: Ok(Way::Mail) };

    pub(crate) const OF_A_SUBAGENT: Self = Self {
        tell: Err("only the agent that started it can tell it anything"),
        stop: Err("it can only be stopped with the agent that started it"),
    };

    /// For one that has a hook at each tool's end, and whose window can't be reached otherwise.
    pub(crate) fn by_hook(record: &Record) -> Self {
        Self {
            tell: if record.is_busy() { Ok(Way::Hook) } else { Err("only its own window can start a turn") },
            stop: if record.is_headless && cfg!(unix) {
                Ok(Way::Signal)
            } else {
                Err("only its own window can stop it")
            },
        }
    }

    /// Those of this agent.
    pub fn of(record: &Record) -> Self {
        let mut ways = match crate::named(&record.kind) {
            _ if record.state == State::Ended => {
                return Self { tell: Err("it has ended"), stop: Err("it has ended") };
            }
            Some(agent) => agent.ways(record),
            None if record.kind == "pi" => Self::BY_MAIL,
            None => Self { tell: Err("it is no agent; tell one of its tasks"), ..Self::BY_MAIL },
        };
        if !record.is_busy() {
            ways.stop = Err("it is idle");
        }
        ways
    }
}

/// An error says why nothing was delivered.
pub fn send(record: &Record, order: &Order) -> io::Result<Receipt> {
    let ways = Ways::of(record);
    let way = if *order == Order::Stop { ways.stop } else { ways.tell };
    match way.map_err(io::Error::other)? {
        Way::Mail => post(record, order, true),
        Way::Hook => post(record, order, false),
        Way::Signal => interrupt(record).map(|()| await_change(record, order)),
        Way::Own => {
            let agent = crate::named(&record.kind).ok_or(io::ErrorKind::Unsupported)?;
            agent.send(record, order).map(|()| await_change(record, order))
        }
    }
}

fn post(record: &Record, order: &Order, is_listening: bool) -> io::Result<Receipt> {
    let (letter, start) = (Mailbox::of(&record.id)?.post(order)?, Instant::now());
    loop {
        // A hook reports the end of a turn before it looks for orders, so one that came too late is seen to have.
        let now = current(record);
        let is_left_over = now.state == State::Ended || (!is_listening && !now.is_busy());
        let is_settled = |patience| {
            start.elapsed() > if record.is_busy() && *order != Order::Stop { GLANCE } else { patience }
        };
        match letter.fate() {
            Fate::Done => return Ok(Receipt::Done),
            Fate::Refused(reason) => return Err(io::Error::other(reason)),
            Fate::Posted if is_left_over && letter.withdraw() => return send(&now, order),
            Fate::Posted if !is_listening && start.elapsed() > GLANCE => return Ok(Receipt::Queued),
            Fate::Posted if start.elapsed() > PATIENCE && letter.withdraw() => {
                return Err(io::Error::other(
                    "it doesn't respond; it may be suspended, or need `pi-bridge setup` again",
                ));
            }
            Fate::Taken if is_settled(PATIENCE) => return Ok(Receipt::Queued),
            Fate::Posted | Fate::Taken => sleep(LOOK_TIME),
        }
    }
}

fn current(record: &Record) -> Record {
    let mut now = Record::with_id(&record.id).unwrap_or_else(|| record.clone());
    if !now.processes.iter().any(|process| process.is_running()) {
        now.state = State::Ended;
    } else if let Some(agent) = crate::named(&now.kind) {
        agent.bring_up_to_date(&mut now);
    }
    now
}

fn await_change(record: &Record, order: &Order) -> Receipt {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        let now = current(record);
        if if *order == Order::Stop { !now.is_busy() } else { now.turn_began != record.turn_began } {
            return Receipt::Done;
        }
        sleep(LOOK_TIME);
    }
    Receipt::Queued
}

#[cfg(unix)]
fn interrupt(record: &Record) -> io::Result<()> {
    use rustix::process::{Pid, Signal, kill_process};
    let running = record.processes.iter().find(|process| process.is_running());
    let pid = running.and_then(|process| Pid::from_raw(process.pid.try_into().ok()?));
    kill_process(pid.ok_or_else(|| io::Error::other("it has ended"))?, Signal::INT)?;
    Ok(())
}

#[cfg(not(unix))]
fn interrupt(_: &Record) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
