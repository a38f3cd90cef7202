use std::collections::HashMap;
use std::time::Duration;

use anyhow::Context;
use pi_bridge_protocol::text::visible;
use pi_bridge_root::{Answer, Host, RequestId, Update};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use crate::exit;
use crate::hosts;
use crate::platform::{self, Signals};
use crate::root::notification_line;
use crate::terminal::{DialogQueue, Intent, Screen, Terminal};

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

struct AllHosts {
    queue: DialogQueue<(String, RequestId)>,
    hosts: HashMap<String, Host>,
    /// One task follows each host, and one carries each answer, so that a stalled host freezes nothing.
    tasks: JoinSet<()>,
    news: mpsc::Sender<News>,
}

impl Attach {
    pub(super) async fn run(self) -> exit::Result {
        hosts::to_answer()?;
        let mut signals = Signals::ending()?;
        let terminal = platform::open_terminal().and_then(Terminal::new);
        let terminal =
            terminal.context("attach needs a terminal; without one, use `pending` and `answer`")?;
        let (stop, stopped) = oneshot::channel::<()>();
        // A thread of its own, so that signals work while the terminal stalls.
        let mut showing = tokio::task::spawn_blocking(move || {
            Handle::current().block_on(async {
                tokio::select! {
                    shown = show(&terminal) => shown,
                    _ = stopped => Ok(()),
                }
            })
        });
        let Ok(shown) = signals.unless_ended(&mut showing).await else {
            let code = signals.exit_code();
            let _bound = signals.bound_the_end();
            drop(stop);
            _ = showing.await;
            return Ok(code.unwrap_or_default());
        };
        shown??;
        Ok(0)
    }
}

async fn show(terminal: &Terminal) -> anyhow::Result<()> {
    let (sender, mut news) = mpsc::channel(64);
    let mut all = AllHosts {
        queue: DialogQueue::new(true),
        hosts: HashMap::new(),
        tasks: JoinSet::new(),
        news: sender,
    };
    let mut rescan = tokio::time::interval(RESCAN_TIME);
    rescan.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        terminal.await_free().await.context("the terminal has gone")?;
        let Some(mut screen) = Screen::take(terminal) else { continue };
        loop {
            tokio::select! {
                biased;
                Some(news) = news.recv() => {
                    if matches!(news, News::Update(_, Update::Arrived(_))) {
                        screen.ring();
                    }
                    all.apply(news);
                }
                _ = rescan.tick() => all.follow_new_hosts()?,
                intent = screen.attend(&mut all.queue) => match intent {
                    Some(Intent::Answer { key, answer, always }) => all.answer(&key, answer, always),
                    Some(Intent::Interrupt) => return Ok(()),
                    None => break,
                },
            }
        }
    }
}

impl AllHosts {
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
            News::Update(host, Update::Arrived(request)) => self.queue.arrive((host, request.id()), request),
            News::Update(host, Update::Left { id, .. }) => _ = self.queue.leave(&(host, id)),
            News::Update(_, Update::Event(event)) => self.queue.notice = notification_line(&event),
            News::Update(..) => {}
            News::Refused(reason) => self.queue.notice = Some(visible(&format!("Not sent: {reason}"))),
            News::Gone(host) => {
                let orphans: Vec<_> = self.queue.keys().filter(|key| key.0 == host).cloned().collect();
                for key in &orphans {
                    self.queue.leave(key);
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
            let sent =
                if always { host.answer_always(id, &answer).await } else { host.answer(id, &answer).await };
            if let Err(error) = sent {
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
