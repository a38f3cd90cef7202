//! Finding the user's running hosts, for the commands that ask or answer from outside them.

pub(crate) mod feed;

use std::fmt::Write;

use anyhow::{Context, bail, ensure};
use pi_bridge_core::var;
use pi_bridge_protocol::Caution;
use pi_bridge_root::{Bridge, Host, HostKind, Role};

#[derive(Debug, thiserror::Error)]
#[error("no host is running; start one in another terminal with `pi-bridge host` or `pi-bridge web`")]
pub(crate) struct NoHost;

pub(crate) fn all() -> anyhow::Result<Vec<Host>> {
    Host::all().context("can't list the running hosts in ~/.pi-bridge")
}

/// The hosts whose requests this process may see. An agent may see none: it could approve itself.
pub(crate) fn to_answer() -> anyhow::Result<Vec<Host>> {
    ensure!(
        matches!(Role::detect(), Role::Root),
        "requests can't be listed or answered from inside a bridge ({} is set), so that no agent \
         approves itself. Use another terminal.",
        var::SOCKET
    );
    all()
}

pub(crate) struct Found {
    pub(crate) bridge: Bridge,
    /// It keeps the rules of a host that was started for some other command from allowing anything.
    pub(crate) caution: Option<Caution>,
}

/// Where to ask: on the inherited bridge, else on the host named `id`, else on the only host of the best kind.
pub(crate) fn to_ask(id: Option<&str>) -> anyhow::Result<Found> {
    match (Role::detect(), id) {
        (Role::Child(bridge), None) => return Ok(Found { bridge, caution: None }),
        // Leaving would shed this agent's name, and the rules that go with it.
        (Role::Child(_), Some(_)) => bail!("--host can't be used inside a bridge ({} is set)", var::SOCKET),
        (Role::Root, _) => {}
    }
    let mut open: Vec<_> = all()?.into_iter().filter_map(|host| Some((host.bridge()?, host))).collect();
    let is_running = |kind: &HostKind| open.iter().any(|(_, host)| host.kind() == *kind);
    if let Some(best) =
        [HostKind::Open, HostKind::Fallback].into_iter().find(is_running).filter(|_| id.is_none())
    {
        open.retain(|(_, host)| host.kind() == best);
    }
    let mut named = open.iter().filter(|(_, host)| id.is_none_or(|id| id.eq_ignore_ascii_case(host.id())));
    let mut problem = match (named.next(), named.next(), id) {
        (Some((bridge, host)), None, _) => {
            let is_borrowed = id.is_none() && host.kind() == HostKind::Command;
            return Ok(Found { bridge: bridge.clone(), caution: is_borrowed.then_some(Caution::Person) });
        }
        _ if open.is_empty() => bail!(NoHost),
        (_, _, Some(id)) => format!("no running host has the id {id}; choose one of these:"),
        (_, _, None) => "several hosts are running; choose one with --host ID:".to_owned(),
    };
    for (_, host) in &open {
        write!(problem, "\n  {}", describe(host))?;
    }
    bail!(problem)
}

pub(crate) fn describe(host: &Host) -> String {
    format!("{}  pid {}  in {}", host.id(), host.pid(), host.cwd())
}
