//! The inbox of all the user's hosts, on this terminal.

mod overview;
mod steering;

use std::time::Instant;

use anyhow::Context;
use pi_bridge_agents::roster::Order;
use pi_bridge_protocol::text::{SafeText, visible};
use pi_bridge_root::{Hold, HostKind, RequestId, Update};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use self::steering::{Next, Step};
use crate::agents::{self, Watch};
use crate::console::Console;
use crate::exit;
use crate::hosts;
use crate::hosts::feed::{Drive, Feed, News};
use crate::hosts::notifier::{Notifier, NotifyOptions};
use crate::platform::{self, Signals};
use crate::root::{RootOptions, notification_line};
use crate::terminal::{DialogQueue, Intent, Screen, Setting, Terminal};

/// A request goes by its host and its id. `None` is our own dialog about the agents.
type Queue = DialogQueue<Option<(String, RequestId)>>;

pub(crate) async fn run(notify: NotifyOptions) -> exit::Result {
    hosts::to_answer()?;
    let signals = Signals::ending()?;
    let terminal = platform::open_terminal().and_then(Terminal::new);
    let terminal = terminal.context("attach needs a terminal; without one, use `pending` and `answer`")?;
    // Hooks and MCP clients ask here when no plain host runs. Its warnings would be drawn over.
    let (builder, history) = RootOptions::inbox(None, None).builder(&Console::new(None));
    let mut root = builder.on_warning(|_| {}).hold(Hold::Everything).start().await?;
    if let Ok(id) = root.publish(HostKind::Fallback) {
        history.set_host(id);
    }
    let shown = show_until_ended(terminal, notify, signals).await;
    root.shutdown().await;
    history.flush();
    shown
}

async fn show_until_ended(terminal: Terminal, notify: NotifyOptions, mut signals: Signals) -> exit::Result {
    let (stop, stopped) = oneshot::channel::<()>();
    // A thread of its own, so that signals work while the terminal stalls.
    let mut showing = tokio::task::spawn_blocking(move || {
        Handle::current().block_on(async {
            tokio::select! {
                shown = show(&terminal, notify) => shown,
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

async fn show(terminal: &Terminal, notify: NotifyOptions) -> anyhow::Result<()> {
    let (mut feed, mut queue) = (Feed::new(), Queue::new(Setting::List));
    let (mut watch, mut notifier) =
        (Watch::start(overview::recent_decisions()), Notifier::new(notify, None, Console::new(None)));
    let (mut rows, mut step) = (Vec::new(), None::<Step>);
    // A task carries each answer. The dialog closes when the host says that its request has ended.
    let mut answers = JoinSet::new();
    let (mut trials, mut orders) = (JoinSet::new(), JoinSet::new());
    loop {
        terminal.await_free().await.context("the terminal has gone")?;
        let Some(mut screen) = Screen::take(terminal) else { continue };
        loop {
            tokio::select! {
                biased;
                news = feed.next() => {
                    let news = news?;
                    notifier.hear(&news);
                    apply(news, &mut queue, &screen);
                }
                look = watch.next() => {
                    notifier.hear_finished(&look.finished);
                    if !look.finished.is_empty() {
                        screen.ring();
                    }
                    (queue.overview, rows) = (overview::of(&look.rows, look.more), look.rows);
                }
                Some(Ok(said)) = orders.join_next() => queue.notice = Some(said),
                Some(sent) = answers.join_next() => if let Ok(Err(error)) = sent {
                    refused(&mut queue, error);
                },
                Some(trial) = trials.join_next() => if let Ok((key, rule, tried)) = trial {
                    queue.note_tried(&Some(key), rule, tried);
                },
                intent = screen.attend(&mut queue) => match intent {
                    Some(Intent::Agents) => {
                        // One that is open may hold typing.
                        step = step.or_else(|| open(Step::first(&rows), &mut queue));
                        match step {
                            Some(_) => queue.open(&None, false, Instant::now()),
                            None => queue.notice = Some(visible("No agent can be told or stopped.")),
                        }
                    }
                    Some(Intent::Answer { key: None, answer, .. }) => {
                        queue.leave(&None);
                        match step.take().and_then(|step| step.after(&answer)) {
                            Some(Next::Ask(next)) => step = open(Some(*next), &mut queue),
                            Some(Next::Send(id, order)) => _ = orders.spawn_blocking(move || send(&id, &order)),
                            None => {}
                        }
                    }
                    Some(Intent::Drive { key: None, .. } | Intent::Try { key: None, .. }) => {}
                    Some(Intent::Answer { key: Some((host, id)), answer, always }) => {
                        let Some(host) = feed.host(&host).cloned() else { continue };
                        answers.spawn(async move {
                            if always { host.answer_always(id, &answer).await } else { host.answer(id, &answer).await }
                        });
                    }
                    Some(Intent::Drive { key: Some((host, id)), input }) => if !feed.drive(&host, Drive { id, input, viewer: "attach".into() }) {
                        refused(&mut queue, "its host takes no keys");
                    },
                    Some(Intent::Try { key: Some(key), rule }) => {
                        let Some(host) = feed.host(&key.0).cloned() else { continue };
                        trials.abort_all();
                        trials.spawn(async move {
                            let tried = host.would_settle(key.1, &rule).await.map_err(|error| error.to_string());
                            (key, rule, tried)
                        });
                    }
                    Some(Intent::Interrupt) => return Ok(()),
                    None => break,
                },
            }
        }
    }
}

fn open(step: Option<Step>, queue: &mut Queue) -> Option<Step> {
    queue.arrive(None, step.as_ref()?.request());
    queue.open(&None, false, Instant::now());
    step
}

/// Returns what came of it.
fn send(id: &str, order: &Order) -> SafeText {
    let sent = agents::find(id).and_then(|agent| agents::send(&agent, order, Some("attach")));
    visible(&sent.unwrap_or_else(|error| format!("Not sent: {error:#}")))
}

fn apply(news: News, queue: &mut Queue, screen: &Screen) {
    match news {
        News::Update(host, Update::Arrived(request)) => {
            screen.ring();
            queue.arrive(Some((host, request.id())), request);
        }
        News::Update(host, Update::Left { id, .. }) => _ = queue.leave(&Some((host, id))),
        News::Update(_, Update::Event(event)) => queue.notice = notification_line(&event),
        News::Update(_, Update::Undriven(reason)) => refused(queue, reason),
        News::Update(..) | News::Found(_) => {}
        News::Gone(host) => {
            for key in queue.keys().flatten().filter(|key| key.0 == host).cloned().collect::<Vec<_>>() {
                queue.leave(&Some(key));
            }
        }
    }
}

fn refused(queue: &mut Queue, reason: impl std::fmt::Display) {
    queue.notice = Some(visible(&format!("Not sent: {reason}")));
}
