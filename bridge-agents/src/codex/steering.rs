//! Codex's own ways to start a turn and to interrupt one.

use std::io;
use std::process::{Command, Stdio};

use pi_bridge_launch::process::resolve;

use crate::roster::Record;

pub(super) fn queue(record: &Record, text: &str) -> io::Result<()> {
    let mut codex = Command::new(resolve("codex").map_err(|_| io::Error::other("codex is not on PATH"))?);
    codex.args(["queue", &format!("--thread={}", record.session), &format!("--message={text}")]);
    let output =
        codex.envs(record.own_files.iter().map(|home| ("CODEX_HOME", home))).stdin(Stdio::null()).output()?;
    if output.status.success() {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "`codex queue` failed: {:.500}",
        String::from_utf8_lossy(&output.stderr).trim()
    )))
}

/// Asks the daemon, as a window does on Esc.
#[cfg(unix)]
pub(super) fn interrupt(record: &Record) -> io::Result<()> {
    use std::os::unix::net::UnixStream;
    use std::time::Duration;

    use serde_json::{Value, json};

    let home = record.own_files.as_ref().ok_or(io::ErrorKind::NotFound)?;
    let stream =
        UnixStream::connect(home.join("app-server-control/app-server-control.sock").canonicalize()?)?;
    stream.set_read_timeout(Some(Duration::from_secs(10)))?;
    let (mut socket, _) = tungstenite::client("ws://localhost/", stream)
        .map_err(|error| io::Error::other(error.to_string()))?;
    let client = json!({ "name": "pi-bridge", "version": env!("CARGO_PKG_VERSION") });
    let turn = json!({ "threadId": record.session, "turnId": record.turn });
    for (id, method, params) in
        [(1, "initialize", json!({ "clientInfo": client })), (2, "turn/interrupt", turn)]
    {
        socket
            .send(json!({ "id": id, "method": method, "params": params }).to_string().into())
            .map_err(io::Error::other)?;
        let response = loop {
            let message: Value =
                serde_json::from_slice(&socket.read().map_err(io::Error::other)?.into_data())
                    .unwrap_or_default();
            if message["id"] == id && message["method"].is_null() {
                break message;
            }
        };
        if let Some(refusal) = response["error"]["message"].as_str() {
            return Err(io::Error::other(format!("Codex said: {refusal}")));
        }
    }
    Ok(())
}

#[cfg(not(unix))]
pub(super) fn interrupt(_: &Record) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
