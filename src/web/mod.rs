//! The inbox as a page. Whoever can use it can run code as the user, so every data route needs a paired device.

mod board;
mod card;
pub(crate) mod devices;
mod markdown;
mod origins;
mod pairing;
mod routes;
#[cfg(test)]
mod typescript;

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use pi_bridge_root::{Payload, Update};
use qrcode::render::unicode::Dense1x2;
use serde::Serialize;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, mpsc, watch};
use tokio::task::JoinSet;

use self::board::Board;
use self::devices::Devices;
pub(crate) use self::origins::{Origins, PublicUrl};
use self::pairing::Pairing;
use crate::console::{self, Console};
use crate::hosts::feed::{Drive, Feed, News};
use crate::root::{PROGRAMS_AT_ONCE, Pending, Program, notify};

const CONNECTIONS: usize = 256;

/// How long a connection may take to send a request's head, or stay idle.
const HEAD_TIME: Duration = Duration::from_secs(10);

struct App {
    origins: Origins,
    pairing: Pairing,
    devices: Mutex<Devices>,
    board: watch::Sender<Board>,
    /// For the screens on the host with that id.
    drives: mpsc::Sender<(String, Drive)>,
}

impl App {
    fn devices(&self) -> MutexGuard<'_, Devices> {
        self.devices.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Returns only with an error.
pub(crate) async fn serve(
    listener: TcpListener,
    origins: Origins,
    notifier: Option<Program>,
    console: &Console,
) -> anyhow::Result<()> {
    let (drives, queue) = mpsc::channel(256);
    let devices = Mutex::new(Devices::new(origins.lasting()));
    let app =
        Arc::new(App { origins, pairing: Pairing::new(), devices, board: watch::Sender::default(), drives });
    tokio::select! {
        () = accept(listener, &app) => Ok(()),
        failed = follow_hosts(&app, queue, notifier, console) => failed,
        failed = print_links(&app) => failed,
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

/// What `--notify-command` reads.
#[derive(Serialize)]
struct Notice<'a> {
    #[serde(flatten)]
    entry: Pending<'a>,
    url: &'a str,
}

async fn follow_hosts(
    app: &App,
    mut drives: mpsc::Receiver<(String, Drive)>,
    notifier: Option<Program>,
    console: &Console,
) -> anyhow::Result<()> {
    let (mut hosts, mut notifying, turns) =
        (Feed::new(), JoinSet::new(), Arc::new(Semaphore::new(PROGRAMS_AT_ONCE)));
    // A host that stalls is followed anew, and its requests then arrive a second time.
    let mut told = HashSet::new();
    loop {
        let news = tokio::select! {
            news = hosts.next() => news?,
            Some((host, drive)) = drives.recv() => {
                hosts.drive(&host, drive);
                continue;
            }
            Some(_) = notifying.join_next() => continue,
        };
        match (&news, notifier.clone()) {
            (News::Update(host, Update::Arrived(request)), Some(program))
                if told.insert((host.clone(), request.id())) =>
            {
                let notice = Payload::of(&Notice {
                    entry: Pending::without_diff(Some(host), request),
                    url: &app.origins.page,
                });
                let (turns, console) = (Arc::clone(&turns), console.clone());
                notifying.spawn(async move {
                    let _turn = turns.acquire().await;
                    notify(&program, &notice, &console).await;
                });
            }
            (News::Update(host, Update::Left { id, .. }), _) => _ = told.remove(&(host.clone(), *id)),
            _ => {}
        }
        app.board.send_modify(|board| board.apply(news));
    }
}

async fn print_links(app: &App) -> anyhow::Result<()> {
    loop {
        let code = app.pairing.renew();
        let link = format!("{}#{code}", app.origins.page);
        let text = if io::stdout().is_terminal() {
            // Black on white in any theme, as a camera expects.
            let picture = qrcode::QrCode::new(&link)?
                .render::<Dense1x2>()
                .build()
                .replace('\n', "\x1b[0m\n\x1b[30;107m");
            format!(
                "\x1b[30;107m{picture}\x1b[0m\nOpen this link, or type its code on the page. It pairs one device:\n{link}"
            )
        } else {
            link
        };
        // Whoever wanted only the first link may have stopped reading.
        _ = tokio::task::spawn_blocking(|| console::print(text)).await;
        app.pairing.spent().await;
    }
}
