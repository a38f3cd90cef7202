use std::time::SystemTime;

use pi_bridge_agents::{self as agents, Checkup, Finding};
use pi_bridge_child::{Client, ConnectError, Error};
use pi_bridge_core::var;
use pi_bridge_policy::{PendingEdit, Sources, Wanted};
use pi_bridge_protocol::text::visible;
use pi_bridge_root::Role;

use crate::history::{self, Filter};
use crate::{console, exit, hosts};

/// Check your setup, and say how to fix each problem
///
/// It checks this process's bridge, your hosts, your rules and each agent's settings.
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
    check_rules(&mut own);
    check_history(&mut own);
    let mut checkups = vec![own];
    for agent in agents::ALL {
        checkups.push(agent.check().await);
    }
    let has_hook = checkups.iter().any(|checkup| checkup.is_set_up);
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

fn check_rules(report: &mut Checkup) {
    let book = match Sources::try_out(Wanted::of_user(), &mut |warning| {
        report.problem("rules", warning, "remove that file")
    }) {
        Ok(book) => book,
        Err(error) => {
            return report.problem(
                "rules",
                error,
                "mend it. Until then its last good denies hold, but no allow does, nor a new deny",
            );
        }
    };
    match book.tables() {
        Some([allows, denies, asks]) => report
            .fact("rules", format!("~/.pi-bridge/rules.toml: {allows} allow, {denies} deny, {asks} ask")),
        None => {
            report.fact("rules", "you have no ~/.pi-bridge/rules.toml; `pi-bridge rules init` writes one")
        }
    }
    report.fact("rules", format!("{} saved; `pi-bridge rules list` shows them", book.saved_count()));
    for host in hosts::all().unwrap_or_default() {
        if let Some(file) = host.rules_file() {
            report.fact("rules", format!("{}, on host {}", file.display(), host.id()));
            if file.is_file() && PendingEdit::of(file).is_ok_and(|edit| edit.is_some()) {
                report.problem(
                    "rules",
                    "an edit to that file waits for you",
                    &format!("pi-bridge rules accept {}", file.display()),
                );
            }
        }
    }
    if history::is_turned_off() || !book.keeps_history() {
        report.fact("history", "turned off");
    }
}

fn check_history(report: &mut Checkup) {
    let latest = Filter { since: Some(SystemTime::now()), ..Filter::default() };
    if let Err(error) = history::read(&latest, &mut |_| Ok(())) {
        report.problem(
            "history",
            error.root_cause(),
            "move ~/.pi-bridge/history.db away, and a new one is started",
        );
    }
}

fn check_hosts(report: &mut Checkup) {
    match hosts::all() {
        Ok(hosts) if hosts.is_empty() => report
            .fact("host", "none is running, so nobody is there to answer; `pi-bridge attach` starts one"),
        Ok(hosts) => hosts.iter().for_each(|host| report.fact("host", hosts::describe(host))),
        Err(error) => report.problem("host", format!("{error:#}"), "make ~/.pi-bridge a folder that you own"),
    }
}
