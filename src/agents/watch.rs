//! Follows the agents, and notices which of them have finished.

use std::collections::HashMap;
use std::time::Duration;
use std::{future, thread};

use pi_bridge_agents::roster::Ending;
use tokio::sync::mpsc;

use super::Row;

const LOOK_TIME: Duration = Duration::from_millis(500);

/// After a shorter turn the person is still at that agent.
const LONG_TURN_MS: u64 = 6000;

/// The agents at one moment.
pub(crate) struct Look<T> {
    pub(crate) rows: Vec<Row>,
    /// Those that the person should hear have finished or failed since the last look.
    pub(crate) finished: Vec<Row>,
    pub(crate) more: T,
}

pub(crate) struct Watch<T>(mpsc::Receiver<Look<T>>);

impl<T: Send + 'static> Watch<T> {
    /// Each look also calls `more`, which may block.
    pub(crate) fn start(mut more: impl FnMut() -> T + Send + 'static) -> Self {
        let (sender, looks) = mpsc::channel(1);
        thread::spawn(move || {
            let mut known = None;
            loop {
                let rows = super::tree().unwrap_or_default();
                let finished = newly_finished(&rows, &mut known);
                if sender.blocking_send(Look { rows, finished, more: more() }).is_err() {
                    return;
                }
                thread::sleep(LOOK_TIME);
            }
        });
        Self(looks)
    }

    /// Cancel safe.
    pub(crate) async fn next(&mut self) -> Look<T> {
        match self.0.recv().await {
            Some(look) => look,
            None => future::pending().await,
        }
    }
}

/// `known` has the start of each agent's last turn that is over. What was over at the first look is no news.
fn newly_finished(rows: &[Row], known: &mut Option<HashMap<String, u64>>) -> Vec<Row> {
    let over = || rows.iter().filter_map(|row| Some((row, row.last_turn.as_ref()?)));
    let Some(before) = known.replace(over().map(|(row, turn)| (row.id.clone(), turn.start)).collect()) else {
        return Vec::new();
    };
    let is_news = |row: &Row, start| row.depth == 0 && before.get(&row.id) != Some(start);
    let worth_telling = over().filter(|(row, turn)| {
        is_news(row, &turn.start)
            && turn.end.saturating_sub(turn.start) >= LONG_TURN_MS
            && row.ending != Some(Ending::Stopped)
    });
    worth_telling.map(|(row, _)| row.clone()).collect()
}
