//! The prompts of git, ssh and sudo, as dialogs.
//!
//! Their variables name a program and take no arguments, so this binary is run through a link of another name.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, anyhow};
use pi_bridge_child::{Client, Reply};
use pi_bridge_core::dirs::{private_dir, state_dir};
use pi_bridge_protocol::dialog::Notify;

use crate::{console, exit, platform};

const NAME: &str = "pi-bridge-askpass";

pub(crate) fn is_called() -> bool {
    env::args_os()
        .next()
        .is_some_and(|program| Path::new(&program).file_stem().is_some_and(|name| name == NAME))
}

/// The variables that lead here, but for those that the user has set.
pub(crate) fn variables() -> anyhow::Result<Vec<(&'static str, OsString)>> {
    let program = link().context("--askpass can't link its program in ~/.pi-bridge")?.into_os_string();
    let is_unset = |name| env::var_os(name).is_none_or(|value| value.is_empty());
    let mut variables = vec![("SUDO_ASKPASS", program.clone())];
    if is_unset("GIT_ASKPASS") {
        variables.extend([("GIT_ASKPASS", program.clone()), ("GIT_TERMINAL_PROMPT", "0".into())]);
    }
    if is_unset("SSH_ASKPASS") {
        variables.extend([("SSH_ASKPASS", program), ("SSH_ASKPASS_REQUIRE", "force".into())]);
    }
    variables.retain(|(name, _)| is_unset(name));
    Ok(variables)
}

/// Each installed binary has a link of its own.
fn link() -> io::Result<PathBuf> {
    let (own, mut hasher) = (env::current_exe()?, DefaultHasher::new());
    (&own, env!("CARGO_PKG_VERSION")).hash(&mut hasher);
    let folder = state_dir()?.join("askpass").join(format!("{:016x}", hasher.finish()));
    private_dir(&folder)?;
    let link = folder.join(NAME).with_extension(env::consts::EXE_EXTENSION);
    platform::link_program(&own, &link).or_else(|error| if link.exists() { Ok(()) } else { Err(error) })?;
    Ok(link)
}

/// Exit 0 with no output would be a yes to ssh, and an empty password to git. So only an answer exits 0.
pub(crate) async fn run() -> exit::Result {
    let prompt = env::args_os().nth(1).unwrap_or_else(|| "Password:".into());
    let (prompt, client) = (prompt.to_string_lossy(), Client::from_env());
    let prompt = prompt.trim();
    let reply = match env::var("SSH_ASKPASS_PROMPT").as_deref() {
        Ok("none") => return Ok(client.notify(&Notify::new(prompt)).await.map(|()| exit::FAILURE.into())?),
        Ok("confirm") => confirm(&client, prompt).await?,
        _ if prompt.contains("(yes/no") => confirm(&client, prompt).await?,
        _ if prompt.starts_with("Username for ") => answer(client.input(prompt).await?)?,
        _ => answer(client.secret(prompt).await?)?.expose().to_owned(),
    };
    console::print(reply)?;
    Ok(0)
}

async fn confirm(client: &Client, prompt: &str) -> anyhow::Result<String> {
    answer(client.confirm(prompt).await?)?.then(|| "yes".into()).context("the person said no")
}

fn answer<T>(reply: Reply<T>) -> anyhow::Result<T> {
    match reply {
        Reply::Answered(answer) => Ok(answer),
        Reply::Dismissed => Err(anyhow!("the person dismissed the prompt")),
        Reply::NoReply => Err(anyhow!("nobody could be asked: there is no bridge")),
    }
}
