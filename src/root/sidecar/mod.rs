//! The root behind an interactive Pi. Only the extension runs it.
//!
//! It reads a JSON line of `Start` on stdin, prints one of `Ready`, follows each further `Order`, and
//! exits when stdin ends, which it does however Pi dies.

mod dialogs;
mod keys;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use pi_bridge_protocol::dialog::Dialog;
use pi_bridge_root::{Hold, HostKind, Payload, Takes, Token};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::task::JoinSet;

use self::dialogs::Dialogs;
use super::{RootOptions, not_started};
use crate::console::{self, Console};
use crate::exit;
use crate::platform::{self, Signals};

#[derive(Deserialize)]
struct Start {
    /// The types that Pi's extensions handle, besides the built-in dialogs.
    types: Vec<String>,
    /// After a crash: what running children still hold, so that they can come back.
    revive: Option<Revival>,
}

#[derive(Deserialize)]
struct Revival {
    endpoint: PathBuf,
    token: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Order {
    /// Other types, in place of those of [`Start`].
    Hold(Vec<String>),
    Dialog(dialogs::Order),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Ready<'a> {
    endpoint: &'a Path,
    token: &'a str,
    answering_token: &'a str,
    variables: BTreeMap<&'a str, String>,
}

fn hold(types: Vec<String>) -> Hold {
    Hold::Types(Dialog::CONTENT_TYPES.iter().map(ToString::to_string).chain(types).collect())
}

/// On a thread of its own, so that a huge message or a slow disk holds up no other request.
fn spawn_drawing(mut dialogs: Dialogs) -> mpsc::Sender<dialogs::Order> {
    let (orders, received) = mpsc::channel();
    let runtime = tokio::runtime::Handle::current();
    std::thread::spawn(move || {
        let _entered = runtime.enter();
        received.into_iter().try_for_each(|order| console::print(Payload::of(&dialogs.obey(order))))
    });
    orders
}

pub(crate) async fn serve(options: &RootOptions) -> exit::Result {
    let mut signals = Signals::ending()?;
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    let Some(first) = lines.next_line().await? else { return Ok(0) };
    // The cause could quote a token.
    let Start { types, revive } = serde_json::from_str(&first).map_err(|_| {
        anyhow::anyhow!("the extension and the binary differ in version; run `pi-bridge extension`")
    })?;
    let variables = options.variables()?.into_iter();
    let variables = variables.map(|(name, value)| (name, value.to_string_lossy().into_owned())).collect();
    let console = Console::new(None);
    let (builder, history) = options.builder(&console);
    let mut builder = builder.hold(hold(types));
    if let Some(Revival { endpoint, token }) = revive {
        builder = builder.socket(endpoint).unnamed_token(token.into());
    }
    let mut root = signals.unless_ended(builder.start()).await?.map_err(not_started)?;
    // A home that can't be written costs only answering from another terminal.
    let host_id = root.publish(HostKind::Private).ok().inspect(|id| history.set_host(id)).map(Into::into);
    let mut notifier = JoinSet::new();
    options.spawn_notifier(&root, host_id, &console, &mut notifier);
    platform::raise_open_file_limit();
    // An upgrade of the binary reaches an installed extension by its next load.
    _ = pi_bridge_extension::refresh();

    let bridge = root.bridge();
    let (token, answering_token) =
        (bridge.token().map_or("", Token::expose), root.answering_token().expose());
    let printed =
        console::print(Payload::of(&Ready { endpoint: root.endpoint(), token, answering_token, variables }));
    let drawing = spawn_drawing(Dialogs::new(root.answerer("attach", Takes::Types(Vec::new())).at("pi")));
    while printed.is_ok() {
        tokio::select! {
            line = lines.next_line() => match line.ok().flatten().and_then(|line| serde_json::from_str(&line).ok()) {
                Some(Order::Hold(types)) => root.set_hold(hold(types)),
                Some(Order::Dialog(order)) => if drawing.send(order).is_err() {
                    break;
                },
                None => break,
            },
            _ = signals.next() => break,
        }
    }
    root.shutdown().await;
    history.flush();
    console.flush(signals.bound_the_end());
    Ok(printed.map(|()| 0)?)
}
