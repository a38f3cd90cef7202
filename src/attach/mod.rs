//! The inbox of all the user's hosts, on this terminal.

use anyhow::Context;
use pi_bridge_protocol::text::visible;
use pi_bridge_root::{Hold, HostKind, RequestId, Update};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use crate::console::Console;
use crate::exit;
use crate::hosts;
use crate::hosts::feed::{Drive, Feed, News};
use crate::platform::{self, Signals};
use crate::root::{RootOptions, notification_line};
use crate::terminal::{DialogQueue, Intent, Screen, Setting, Terminal};

type Queue = DialogQueue<(String, RequestId)>;

pub(crate) async fn run() -> exit::Result {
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
    let shown = show_until_ended(terminal, signals).await;
    root.shutdown().await;
    history.flush();
    shown
}

async fn show_until_ended(terminal: Terminal, mut signals: Signals) -> exit::Result {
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

async fn show(terminal: &Terminal) -> anyhow::Result<()> {
    let (mut feed, mut queue) = (Feed::new(), Queue::new(Setting::List));
    // A task carries each answer. The dialog closes when the host says that its request has ended.
    let mut answers = JoinSet::new();
    let mut trials = JoinSet::new();
    loop {
        terminal.await_free().await.context("the terminal has gone")?;
        let Some(mut screen) = Screen::take(terminal) else { continue };
        loop {
            tokio::select! {
                biased;
                news = feed.next() => apply(news?, &mut queue, &screen),
                Some(sent) = answers.join_next() => if let Ok(Err(error)) = sent {
                    refused(&mut queue, error);
                },
                Some(trial) = trials.join_next() => if let Ok((key, rule, tried)) = trial {
                    queue.note_tried(&key, rule, tried);
                },
                intent = screen.attend(&mut queue) => match intent {
                    Some(Intent::Answer { key: (host, id), answer, always }) => {
                        let Some(host) = feed.host(&host).cloned() else { continue };
                        answers.spawn(async move {
                            if always { host.answer_always(id, &answer).await } else { host.answer(id, &answer).await }
                        });
                    }
                    Some(Intent::Drive { key: (host, id), input }) => if !feed.drive(&host, Drive { id, input, viewer: "attach".into() }) {
                        refused(&mut queue, "its host takes no keys");
                    },
                    Some(Intent::Try { key, rule }) => {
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

fn apply(news: News, queue: &mut Queue, screen: &Screen) {
    match news {
        News::Update(host, Update::Arrived(request)) => {
            screen.ring();
            queue.arrive((host, request.id()), request);
        }
        News::Update(host, Update::Left { id, .. }) => _ = queue.leave(&(host, id)),
        News::Update(_, Update::Event(event)) => queue.notice = notification_line(&event),
        News::Update(_, Update::Undriven(reason)) => refused(queue, reason),
        News::Update(..) | News::Found(_) => {}
        News::Gone(host) => {
            for key in queue.keys().filter(|key| key.0 == host).cloned().collect::<Vec<_>>() {
                queue.leave(&key);
            }
        }
    }
}

fn refused(queue: &mut Queue, reason: impl std::fmt::Display) {
    queue.notice = Some(visible(&format!("Not sent: {reason}")));
}
