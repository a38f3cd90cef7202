//! A live view of what waits on all the user's hosts.

use std::collections::HashMap;
use std::time::Duration;

use pi_bridge_root::screen::ScreenInput;
use pi_bridge_root::{Host, RequestId, Update};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Interval, MissedTickBehavior};

/// How often the list of hosts is read again.
const RESCAN_TIME: Duration = Duration::from_millis(400);

/// How many updates, or keys for one host, may wait to be taken.
const BACKLOG: usize = 256;

/// What has happened on the host with this id.
pub(crate) enum News {
    Found(Host),
    Update(String, Update),
    /// Its requests have gone with it.
    Gone(String),
}

/// Keys or a size, for a screen.
pub(crate) struct Drive {
    pub(crate) id: RequestId,
    pub(crate) input: ScreenInput,
    pub(crate) viewer: String,
}

/// What waits to go to one host's screens. It closes when it overflows, so that no key arrives
/// without those before it. The host is then followed anew.
struct Inputs(Option<mpsc::Sender<Drive>>);

impl Inputs {
    fn push(&mut self, drive: Drive) -> bool {
        self.0.take_if(|sender| sender.try_send(drive).is_err());
        self.0.is_some()
    }
}

struct Followed {
    host: Host,
    inputs: Inputs,
}

pub(crate) struct Feed {
    hosts: HashMap<String, Followed>,
    /// A task follows each host, so that a stalled one freezes nothing.
    tasks: JoinSet<()>,
    sender: mpsc::Sender<News>,
    news: mpsc::Receiver<News>,
    rescan: Interval,
}

impl Feed {
    pub(crate) fn new() -> Self {
        let (sender, news) = mpsc::channel(BACKLOG);
        let mut rescan = tokio::time::interval(RESCAN_TIME);
        rescan.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self { hosts: HashMap::new(), tasks: JoinSet::new(), sender, news, rescan }
    }

    /// Cancel safe.
    pub(crate) async fn next(&mut self) -> anyhow::Result<News> {
        loop {
            tokio::select! {
                Some(news) = self.news.recv() => {
                    if let News::Gone(id) = &news {
                        self.hosts.remove(id);
                    }
                    return Ok(news);
                }
                _ = self.rescan.tick() => self.follow_new_hosts()?,
            }
        }
    }

    pub(crate) fn host(&self, id: &str) -> Option<&Host> {
        Some(&self.hosts.get(id)?.host)
    }

    /// False if the host has gone, or has stalled.
    pub(crate) fn drive(&mut self, host: &str, drive: Drive) -> bool {
        self.hosts.get_mut(host).is_some_and(|host| host.inputs.push(drive))
    }

    fn follow_new_hosts(&mut self) -> anyhow::Result<()> {
        while self.tasks.try_join_next().is_some() {}
        for host in super::all()? {
            self.hosts.entry(host.id().to_owned()).or_insert_with(|| {
                let (inputs, queue) = mpsc::channel(BACKLOG);
                self.tasks.spawn(follow(host.clone(), queue, self.sender.clone()));
                Followed { host, inputs: Inputs(Some(inputs)) }
            });
        }
        Ok(())
    }
}

async fn follow(host: Host, mut inputs: mpsc::Receiver<Drive>, news: mpsc::Sender<News>) {
    if let Ok(mut watch) = host.watch().await {
        _ = news.send(News::Found(host.clone())).await;
        loop {
            tokio::select! {
                update = watch.next() => match update {
                    Some(update) => _ = news.send(News::Update(host.id().to_owned(), update)).await,
                    None => break,
                },
                drive = inputs.recv() => {
                    let Some(Drive { id, input, viewer }) = drive else { break };
                    if watch.drive(id, input, &viewer).await.is_err() {
                        break;
                    }
                }
            }
        }
    }
    _ = news.send(News::Gone(host.id().to_owned())).await;
}

#[cfg(test)]
mod tests {
    use tokio::sync::mpsc::error::TryRecvError;

    use super::*;

    #[test]
    fn no_key_follows_one_that_found_no_room() {
        let press = |keys| Drive {
            id: "1".parse().unwrap(),
            input: ScreenInput::new(80, 24, keys),
            viewer: "test".into(),
        };
        let (sender, mut queue) = mpsc::channel(1);
        let mut inputs = Inputs(Some(sender));
        assert!(inputs.push(press("x")));
        assert!(!inputs.push(press("\x1b[B")));
        assert_eq!(queue.try_recv().unwrap().input.keys, "x");
        assert!(!inputs.push(press("\r")), "there is room again");
        assert_eq!(queue.try_recv().err(), Some(TryRecvError::Disconnected));
    }
}
