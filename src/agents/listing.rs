//! Puts a batch or a chain on the list of agents, above its tasks.

use std::thread;
use std::time::Duration;

use pi_bridge_agents::roster::{self, Ending, Mailbox, Order, Record};
use pi_bridge_launch::Status;

use crate::platform::Signals;

const LOOK_TIME: Duration = Duration::from_millis(250);

/// It shows as failed once it is dropped, unless it was [ended](Self::end).
pub(crate) struct Listing(Record, Ending);

impl Listing {
    /// From now on `pi-bridge stop` acts as Ctrl-C does.
    pub(crate) fn begin(kind: &str, label: String, signals: &Signals) -> Self {
        let (record, interrupt) = (Record::of_this_process(kind, label), signals.interrupter());
        if let (Ok(()), Ok(mailbox)) = (record.publish(), Mailbox::of(&record.id)) {
            thread::spawn(move || {
                while mailbox.take(|orders| Ok(orders.contains(&Order::Stop))) != Some(true) {
                    thread::sleep(LOOK_TIME);
                }
                interrupt();
            });
        }
        Self(record, Ending::Failed)
    }

    pub(crate) fn end(mut self, status: Status, signals: &Signals) {
        self.1 = match status {
            _ if signals.exit_code().is_some() => Ending::Stopped,
            Status::Success => Ending::Done,
            _ => Ending::Failed,
        };
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        self.0.finish(self.1);
        _ = self.0.publish();
    }
}

/// Forgets the agents that ended long ago, since nobody may ever run `ps`. Nothing waits for it.
pub(crate) fn sweep() {
    thread::spawn(roster::all);
}
