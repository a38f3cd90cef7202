use std::collections::HashMap;
use std::time::Duration;

use anyhow::Context;
use pi_bridge_root::{Answer, Host, RequestId, Update};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::hosts;
use crate::exit;
use crate::platform::Signals;
use crate::station::notification_line;
use crate::terminal::{Desk, Intent, Screen, Turn};

/// How often the list of hosts is read again.
const RESCAN_TIME: Duration = Duration::from_millis(400);

/// Answer the requests of all your hosts, live and in any order
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pi-bridge attach
  ssh -t workstation pi-bridge attach")]
pub(super) struct Attach {}

enum News {
    Update(String, Update),
    Gone(String),
    Refused(String),
}

struct Inbox {
    desk: Desk<(String, RequestId)>,
    hosts: HashMap<String, Host>,
    /// One task follows each host, and one carries each answer, so that a stalled host freezes nothing.
    tasks: JoinSet<()>,
    news: mpsc::Sender<News>,
}

impl Attach {
    pub(super) async fn run(self) -> exit::Result {
        hosts::to_answer()?;
        let turn = Turn::wait().await;
        let mut signals = Signals::ending()?;
        let mut screen =
            Screen::take(turn).context("attach needs a terminal; without one, use `pending` and `answer`")?;
        let (sender, mut news) = mpsc::channel(64);
        let mut inbox =
            Inbox { desk: Desk::new(true), hosts: HashMap::new(), tasks: JoinSet::new(), news: sender };
        let mut rescan = tokio::time::interval(RESCAN_TIME);
        rescan.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                signal = signals.next() => return Ok(exit::by_signal(signal.number)),
                Some(news) = news.recv() => {
                    if matches!(news, News::Update(_, Update::Arrived(_))) {
                        screen.ring()?;
                    }
                    inbox.apply(news);
                }
                _ = rescan.tick() => inbox.follow_new_hosts()?,
                intent = screen.attend(&mut inbox.desk) => match intent? {
                    Intent::Answer { key, answer, always } => inbox.answer(&key, answer, always),
                    Intent::Interrupt => return Ok(0),
                },
            }
        }
    }
}

impl Inbox {
    fn follow_new_hosts(&mut self) -> anyhow::Result<()> {
        while self.tasks.try_join_next().is_some() {}
        for host in hosts::all()? {
            if self.hosts.insert(host.id().to_owned(), host.clone()).is_none() {
                self.tasks.spawn(follow(host, self.news.clone()));
            }
        }
        Ok(())
    }

    fn apply(&mut self, news: News) {
        match news {
            News::Update(host, Update::Arrived(request)) => self.desk.arrive((host, request.id()), request),
            News::Update(host, Update::Left { id, .. }) => _ = self.desk.leave(&(host, id)),
            News::Update(_, Update::Event(event)) => self.desk.notice = notification_line(&event),
            News::Update(..) => {}
            News::Refused(reason) => self.desk.notice = Some(format!("Not sent: {reason}")),
            News::Gone(host) => {
                let orphans: Vec<_> = self.desk.keys().filter(|key| key.0 == host).cloned().collect();
                for key in &orphans {
                    self.desk.leave(key);
                }
                self.hosts.remove(&host);
            }
        }
    }

    /// The dialog closes when the host says that the request has ended, and not before.
    fn answer(&mut self, (host, id): &(String, RequestId), answer: Answer, always: bool) {
        let Some(host) = self.hosts.get(host).cloned() else { return };
        let (id, news) = (*id, self.news.clone());
        self.tasks.spawn(async move {
            if let Err(error) = host.offer(id, &answer, always).await {
                _ = news.send(News::Refused(error.to_string())).await;
            }
        });
    }
}

async fn follow(host: Host, news: mpsc::Sender<News>) {
    if let Ok(mut watch) = host.watch().await {
        while let Some(update) = watch.next().await {
            _ = news.send(News::Update(host.id().to_owned(), update)).await;
        }
    }
    _ = news.send(News::Gone(host.id().to_owned())).await;
}
