use pi_bridge_agents::{self as agents, Checkup, Finding};
use pi_bridge_child::{Client, ConnectError, Error};
use pi_bridge_core::var;
use pi_bridge_protocol::text::visible;
use pi_bridge_root::Role;

use crate::{console, exit, hosts};

/// Check this process's bridge, your hosts, and each agent's setup, and say how to fix each problem
#[derive(clap::Args)]
#[command(after_help = "\
It exits 1 if it finds a problem.

Examples:
  pi-bridge doctor
  pi-bridge host -- pi-bridge doctor")]
pub(super) struct Doctor {}

pub(super) async fn run() -> exit::Result {
    let mut own = Checkup::default();
    check_bridge(&mut own).await;
    check_hosts(&mut own);
    let mut checkups = vec![own];
    for agent in agents::ALL {
        checkups.push(agent.check().await);
    }
    let has_hook = checkups.iter().any(|checkup| checkup.is_set_up);
    if has_hook && hosts::to_ask(None).is_err_and(|error| !error.is::<hosts::NoHost>()) {
        let fix = "keep just one `pi-bridge host` that has no command";
        checkups[0].problem("hook", "it can't tell which host to ask", fix);
    }
    checkups.push(agents::pi::check(has_hook).await);

    let findings = || checkups.iter().flat_map(|checkup| &checkup.findings);
    console::print(findings().map(describe).collect::<Vec<_>>().join("\n"))?;
    Ok(findings().any(|finding| finding.fix.is_some()).into())
}

fn describe(Finding { topic, text, fix, .. }: &Finding) -> String {
    match fix {
        None => format!("{topic:<10} {}", visible(text)),
        Some(fix) => format!("{topic:<10} PROBLEM: {}\n{:10} Fix: {}", visible(text), "", visible(fix)),
    }
}

async fn check_bridge(report: &mut Checkup) {
    let role = Role::detect();
    match &role {
        Role::Root => report.fact("role", "root: no bridge is above this process"),
        Role::Child(bridge) => report.fact("role", format!("child, asking as {}", bridge.agent_path())),
    }
    for name in [var::SOCKET, var::TOKEN, var::AGENT, var::AGENT_PATH] {
        let value = match std::env::var_os(name).filter(|value| !value.is_empty()) {
            None => "unset".into(),
            Some(_) if name == var::TOKEN => "set (hidden)".into(),
            Some(value) => value.to_string_lossy().into_owned(),
        };
        report.fact("variable", format!("{name}: {value}"));
    }
    let Role::Child(bridge) = role else { return };
    match Client::new(bridge).connect().await {
        Ok(()) => report.fact("root", "answers, and takes the token"),
        Err(error @ Error::Connect(ConnectError::Silent(_))) => {
            report.problem("root", error, "continue it with `fg`, or restart it")
        }
        Err(error) => report.problem(
            "root",
            error,
            &format!("start this again under a live root, or unset {}", var::SOCKET),
        ),
    }
}

fn check_hosts(report: &mut Checkup) {
    match hosts::all() {
        Ok(hosts) if hosts.is_empty() => report.fact("host", "none is running"),
        Ok(hosts) => hosts.iter().for_each(|host| report.fact("host", hosts::describe(host))),
        Err(error) => report.problem("host", format!("{error:#}"), "make ~/.pi-bridge a folder that you own"),
    }
}
