//! The inbox as a page. Whoever can use it can run code as the user, so every data route needs a paired device.

mod board;
mod card;
mod connections;
pub(crate) mod devices;
mod diff;
pub(crate) mod invitation;
mod markdown;
mod marks;
mod origins;
mod pairing;
mod routes;
pub(crate) mod service;
#[cfg(test)]
mod typescript;

mod words;

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pi_bridge_policy::project_of;
use pi_bridge_root::{Hold, Root, Update};
use qrcode::render::unicode::Dense1x2;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, watch};

use self::board::Board;
use self::devices::Devices;
pub(crate) use self::origins::{Origins, PublicUrl};
use self::pairing::{Pairing, Shown};
use crate::agents::Watch;
use crate::console::{self, Console};
use crate::hosts::feed::{Drive, Feed, News};
use crate::hosts::notifier::{Notifier, NotifyOptions};
use crate::root::RunningRoot;

/// How long the disk may take to say which project a folder is in, and for how many folders that is remembered.
const PROJECT_TIME: Duration = Duration::from_millis(500);
const PROJECTS: usize = 1000;

/// A page that has asked for nothing in this time is closed.
const AWAY_TIME: Duration = Duration::from_secs(3);

struct App {
    origins: Origins,
    pairing: Pairing,
    devices: Mutex<Devices>,
    board: watch::Sender<Board>,
    /// It changes whenever a page starts or ends a wait for the board.
    polls: watch::Sender<()>,
    /// For the screens on the host with that id.
    drives: mpsc::Sender<(String, Drive)>,
}

impl App {
    fn devices(&self) -> MutexGuard<'_, Devices> {
        self.devices.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Returns only with an error. As a service it prints no link, which would end up in a log.
pub(crate) async fn serve(
    listener: TcpListener,
    origins: Origins,
    notify: NotifyOptions,
    is_service: bool,
    root: &RunningRoot,
) -> anyhow::Result<()> {
    let (drives, queue) = mpsc::channel(256);
    let devices = Mutex::new(Devices::new(origins.lasting()));
    let _announced = invitation::announce(&origins.page);
    let (board, polls) = (watch::Sender::default(), watch::Sender::default());
    let app = Arc::new(App { origins, pairing: Pairing::new(), devices, board, polls, drives });
    let may_be_forgotten = is_service && notify.notify_command.is_none();
    if may_be_forgotten {
        root.inner.set_hold(Hold::AlsoPrompted);
    }
    tokio::select! {
        biased;
        () = hold_while_attended(&app, &root.inner), if may_be_forgotten => Ok(()),
        failed = follow_hosts(&app, queue, notify, &root.console) => failed,
        failed = print_links(&app), if !is_service => failed,
        () = connections::accept(listener, routes::router(&app)) => Ok(()),
    }
}

async fn follow_hosts(
    app: &App,
    mut drives: mpsc::Receiver<(String, Drive)>,
    notify: NotifyOptions,
    console: &Console,
) -> anyhow::Result<()> {
    let mut notifier = Notifier::new(notify, Some(app.origins.page.clone()), console.clone());
    let (mut hosts, mut agents, mut projects) = (Feed::new(), Watch::start(|| ()), HashMap::new());
    loop {
        tokio::select! {
            news = hosts.next() => {
                let news = news?;
                notifier.hear(&news);
                let project = project(&news, &mut projects).await;
                app.board.send_if_modified(|board| board.apply(news, &project));
            }
            Some((host, drive)) = drives.recv() => {
                hosts.drive(&host, drive);
            }
            look = agents.next() => {
                notifier.hear_finished(&look.finished);
                for agent in &look.finished {
                    app.board.send_modify(|board| board.note_finish(agent));
                }
            }
        }
    }
}

/// That of the request that has arrived, if one has. `known` is by folder.
async fn project(news: &News, known: &mut HashMap<String, String>) -> String {
    let News::Update(_, Update::Arrived(request)) = news else { return String::new() };
    let Some(folder) = request.meta().cwd.clone() else { return String::new() };
    if let Some(project) = known.get(&folder) {
        return project.clone();
    }
    let start = folder.clone();
    let found =
        tokio::time::timeout(PROJECT_TIME, tokio::task::spawn_blocking(move || project_of(&start))).await;
    let project = match found {
        Ok(Ok(Some(project))) => project.display().to_string(),
        _ => folder.clone(),
    };
    if known.len() == PROJECTS {
        known.clear();
    }
    known.insert(folder, project.clone());
    project
}

/// A service that nobody looks at must leave no agent waiting.
async fn hold_while_attended(app: &App, root: &Root) {
    let mut polls = app.polls.subscribe();
    loop {
        _ = polls.changed().await;
        root.set_hold(Hold::Everything);
        // A page that waits for news has a receiver of the board.
        while tokio::time::timeout(AWAY_TIME, polls.changed()).await.is_ok() || app.board.receiver_count() > 0
        {
        }
        root.set_hold(Hold::AlsoPrompted);
    }
}

async fn print_links(app: &App) -> anyhow::Result<()> {
    loop {
        let text = link_text(format!("{}#{}", app.origins.page, app.pairing.renew(Shown::InTheTerminal)))?;
        // Whoever wanted only the first link may have stopped reading.
        _ = tokio::task::spawn_blocking(|| console::print(text)).await;
        app.pairing.spent().await;
    }
}

/// On a terminal, with its QR code.
pub(crate) fn link_text(link: String) -> anyhow::Result<String> {
    if !io::stdout().is_terminal() {
        return Ok(link);
    }
    // Black on white in any theme, as a camera expects.
    let picture =
        qrcode::QrCode::new(&link)?.render::<Dense1x2>().build().replace('\n', "\x1b[0m\n\x1b[30;107m");
    Ok(format!(
        "\x1b[30;107m{picture}\x1b[0m\nOpen this link, or type its code on the page. It pairs one device:\n{link}"
    ))
}
