//! The inbox as a page. Whoever can use it can run code as the user, so every data route needs a paired device.

mod board;
mod card;
pub(crate) mod devices;
pub(crate) mod invitation;
mod markdown;
mod origins;
mod pairing;
mod routes;
pub(crate) mod service;
#[cfg(test)]
mod typescript;

use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::future::OptionFuture;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use pi_bridge_root::{Hold, Root};
use qrcode::render::unicode::Dense1x2;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use self::board::Board;
use self::devices::Devices;
pub(crate) use self::origins::{Origins, PublicUrl};
use self::pairing::Pairing;
use crate::agents::Watch;
use crate::console::{self, Console};
use crate::hosts::feed::{Drive, Feed};
use crate::hosts::notifier::{Notifier, NotifyOptions};
use crate::root::RunningRoot;

const CONNECTIONS: usize = 256;

/// How long a connection may take to send a request's head, or stay idle.
const HEAD_TIME: Duration = Duration::from_secs(10);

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
        () = accept(listener, &app) => Ok(()),
    }
}

async fn accept(listener: TcpListener, app: &Arc<App>) {
    let (service, mut connections) = (TowerToHyperService::new(routes::router(app)), JoinSet::new());
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).max_buf_size(64 << 10);
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < CONNECTIONS => match accepted {
                Ok((stream, _)) => {
                    _ = stream.set_nodelay(true);
                    // A peer that stops reading would otherwise keep its place for ever.
                    let serving = http.serve_connection(TokioIo::new(stream), service.clone());
                    connections.spawn(tokio::time::timeout(Duration::from_hours(1), serving));
                }
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            },
        }
    }
}

async fn follow_hosts(
    app: &App,
    mut drives: mpsc::Receiver<(String, Drive)>,
    notify: NotifyOptions,
    console: &Console,
) -> anyhow::Result<()> {
    let mut agents = notify.notify_finished.then(|| Watch::start(|| ()));
    let (mut hosts, mut notifier) =
        (Feed::new(), Notifier::new(notify, Some(app.origins.page.clone()), console.clone()));
    loop {
        tokio::select! {
            news = hosts.next() => {
                let news = news?;
                notifier.hear(&news);
                app.board.send_modify(|board| board.apply(news));
            }
            Some((host, drive)) = drives.recv() => {
                hosts.drive(&host, drive);
            }
            Some(look) = OptionFuture::from(agents.as_mut().map(Watch::next)) => notifier.hear_finished(&look.finished),
        }
    }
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
        let text = link_text(format!("{}#{}", app.origins.page, app.pairing.renew()))?;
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
