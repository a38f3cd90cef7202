//! Whether Claude Code and Codex will really run our hook.

use std::process::Stdio;

use anyhow::{Context, bail};
use pi_bridge_launch::process::{Tree, resolve};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::{Report, VERSION_TIME};
use crate::hosts;
use crate::settings::hooks::{self, TRUST_IN_CODEX, parse_ours};

/// True if either has it.
pub(super) async fn check(report: &mut Report) -> bool {
    let in_claude = check_command(
        report,
        "claude",
        hooks::claude_settings().and_then(|it| hooks::command_in_claude(&it)),
    );
    let in_codex =
        check_command(report, "codex", hooks::codex_settings().and_then(|it| hooks::command_in_codex(&it)));
    if in_codex {
        match tokio::time::timeout(VERSION_TIME, as_codex_lists_it())
            .await
            .unwrap_or_else(|late| Err(late.into()))
        {
            Ok(hook)
                if hook["enabled"] == true
                    && ["trusted", "managed"].iter().any(|it| hook["trustStatus"] == *it) =>
            {
                report.fact("codex", "trusts the hook");
            }
            Ok(_) => {
                report.problem("codex", "it doesn't trust the hook, or has it turned off", TRUST_IN_CODEX)
            }
            Err(error) => report.problem(
                "codex",
                format!("can't tell whether it trusts the hook: {error:#}"),
                TRUST_IN_CODEX,
            ),
        }
    }
    let has_hook = in_claude || in_codex;
    if has_hook && hosts::to_ask(None).is_err_and(|error| !error.is::<hosts::NoHost>()) {
        let fix = "keep just one `pi-bridge host` that has no command";
        report.problem("hook", "it can't tell which host to ask", fix);
    }
    has_hook
}

fn check_command(report: &mut Report, agent: &str, command: anyhow::Result<Option<String>>) -> bool {
    let setup = format!("pi-bridge setup {agent}");
    match command.map(|command| parse_ours(&command?)) {
        Ok(None) => report.fact(agent, format!("has no hook; `{setup}` adds it")),
        Ok(Some((program, _))) if resolve(&program).is_ok() => {
            report.fact(agent, format!("has the hook, at {}", program.display()));
            return true;
        }
        Ok(Some((program, _))) => {
            report.problem(agent, format!("its hook {} has gone", program.display()), &setup)
        }
        Err(error) => report.problem(agent, format!("{error:#}"), "mend that file"),
    }
    false
}

/// Only Codex can tell whether the hash that it has stored is this hook's.
async fn as_codex_lists_it() -> anyhow::Result<Value> {
    let mut command = tokio::process::Command::new(resolve("codex").context("codex is not on PATH")?);
    command.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = Tree::spawn(command)?;
    let (Some(mut stdin), Some(stdout), _) = server.take_pipes() else { bail!("it has no pipes") };
    let client = json!({ "name": "pi-bridge", "version": env!("CARGO_PKG_VERSION") });
    let initialize = json!({ "id": 1, "method": "initialize", "params": { "clientInfo": client } });
    let list = json!({ "id": 2, "method": "hooks/list", "params": { "cwds": [] } });
    stdin.write_all(format!("{initialize}\n{list}\n").as_bytes()).await?;
    let mut lines = BufReader::new(stdout).lines();
    while let Some(line) = lines.next_line().await? {
        let response: Value = line.parse().unwrap_or_default();
        if response["id"] == list["id"] {
            let mut hooks = response["result"]["data"][0]["hooks"].as_array().into_iter().flatten();
            let ours = hooks.find(|hook| hook["command"].as_str().and_then(parse_ours).is_some());
            return ours.cloned().context("it doesn't list the hook");
        }
    }
    bail!("`codex app-server` ended")
}
