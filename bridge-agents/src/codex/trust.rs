//! Whether Codex trusts our hook. It silently skips one that it doesn't.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use pi_bridge_launch::process::{Tree, resolve};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::NAME;
use crate::Checkup;
use crate::hook_command::parse_ours;

pub(super) const FIX: &str = "start `codex`, type /hooks, and trust all the pi-bridge hooks";

const ANSWER_TIME: Duration = Duration::from_secs(20);

pub(super) async fn check(checkup: &mut Checkup) {
    let is_trusted = |hook: &Value| ["trusted", "managed"].iter().any(|it| hook["trustStatus"] == *it);
    match tokio::time::timeout(ANSWER_TIME, as_codex_lists_it()).await.unwrap_or_else(|late| Err(late.into()))
    {
        Ok(hooks) if hooks.iter().all(|hook| hook["enabled"] == true && is_trusted(hook)) => {
            checkup.fact(NAME, "trusts the hook")
        }
        Ok(_) => checkup.problem(NAME, "it doesn't trust the hook, or has it turned off", FIX),
        Err(error) => checkup.problem(NAME, format!("can't tell whether it trusts the hook: {error}"), FIX),
    }
}

/// Only Codex can tell whether the hash that it has stored is this hook's.
async fn as_codex_lists_it() -> io::Result<Vec<Value>> {
    let mut command =
        tokio::process::Command::new(resolve("codex").map_err(|_| io::Error::other("codex is not on PATH"))?);
    command.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = Tree::spawn(command)?;
    let (Some(mut stdin), Some(stdout), _) = server.take_pipes() else {
        return Err(io::Error::other("it has no pipes"));
    };
    let client = json!({ "name": "pi-bridge", "version": env!("CARGO_PKG_VERSION") });
    let initialize = json!({ "id": 1, "method": "initialize", "params": { "clientInfo": client } });
    let list = json!({ "id": 2, "method": "hooks/list", "params": { "cwds": [] } });
    stdin.write_all(format!("{initialize}\n{list}\n").as_bytes()).await?;
    let mut lines = BufReader::new(stdout).lines();
    while let Some(line) = lines.next_line().await? {
        let response: Value = line.parse().unwrap_or_default();
        if response["id"] == list["id"] {
            let hooks = response["result"]["data"][0]["hooks"].as_array().into_iter().flatten();
            let ours: Vec<_> = hooks
                .filter(|hook| hook["command"].as_str().and_then(parse_ours).is_some())
                .cloned()
                .collect();
            return if ours.len() < 2 {
                Err(io::Error::other("it doesn't list the hooks"))
            } else {
                Ok(ours)
            };
        }
    }
    Err(io::Error::other("`codex app-server` ended"))
}
