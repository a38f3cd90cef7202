//! Finding the user's running hosts, for the commands that ask or answer from outside them.

mod asking;
pub(crate) mod feed;
pub(crate) mod notifier;
mod told;

use anyhow::{Context, anyhow, bail};
use pi_bridge_core::var;
use pi_bridge_root::{Bridge, Host, HostKind};

pub(crate) use self::asking::{Asker, Ruling};
use crate::person;

pub(crate) const NO_HOST: &str =
    "no host is running; start one in another terminal with `pi-bridge attach` or `pi-bridge web`";

pub(crate) fn all() -> anyhow::Result<Vec<Host>> {
    Host::all().context("can't list the running hosts in ~/.pi-bridge")
}

/// The hosts whose requests this process may see. An agent may see none: it could approve itself.
pub(crate) fn to_answer() -> anyhow::Result<Vec<Host>> {
    person::only("requests can't be listed or answered")?;
    all()
}

/// The open host with this id.
fn named<'h>(hosts: &'h [Host], id: &str) -> anyhow::Result<&'h Host> {
    let open: Vec<_> = hosts.iter().filter(|host| host.kind() != HostKind::Private).collect();
    match open.iter().find(|host| id.eq_ignore_ascii_case(host.id())) {
        Some(host) => Ok(host),
        None if open.is_empty() => bail!(NO_HOST),
        None => Err(choose_from(&format!("no running host has the id {id}; choose one of these:"), &open)),
    }
}

fn choose_from(problem: &str, hosts: &[&Host]) -> anyhow::Error {
    let lines: Vec<_> = hosts.iter().map(|host| describe(host)).collect();
    anyhow!("{problem}\n  {}", lines.join("\n  "))
}

/// The inherited bridge, else that of the host named `id`, else that of the best kind of host. With
/// `must_be_only`, two of that kind are an error.
pub(crate) fn bridge(id: Option<&str>, must_be_only: bool) -> anyhow::Result<Bridge> {
    match (Bridge::from_env(), id) {
        (Some(bridge), None) => return Ok(bridge),
        // Leaving would shed this agent's name, and the rules that go with it.
        (Some(_), Some(_)) => bail!("--host can't be used inside a bridge ({} is set)", var::SOCKET),
        (None, _) => {}
    }
    let all = all()?;
    let of_kind = |kind| {
        Some(all.iter().filter(|host| host.kind() == kind).collect::<Vec<_>>())
            .filter(|hosts| !hosts.is_empty())
    };
    let best = [HostKind::Open, HostKind::Fallback, HostKind::Command]
        .into_iter()
        .find_map(of_kind)
        .context(NO_HOST)?;
    let host = match id {
        Some(id) => named(&all, id)?,
        None if best.len() > 1 && must_be_only => {
            return Err(choose_from("several hosts are running; choose one with --host ID:", &best));
        }
        None => best[0],
    };
    host.bridge().context(NO_HOST)
}

pub(crate) fn describe(host: &Host) -> String {
    format!("{}  pid {}  in {}", host.id(), host.pid(), host.cwd())
}
