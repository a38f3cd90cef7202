mod hooks;

use std::process::Stdio;
use std::time::Duration;

use pi_bridge_child::{Client, ConnectError, Error};
use pi_bridge_core::var;
use pi_bridge_launch::Launch;
use pi_bridge_protocol::text::{excerpt, visible};
use pi_bridge_root::Role;

use crate::hosts;
use crate::settings::pi;
use crate::{console, exit};

const VERSION_TIME: Duration = Duration::from_secs(20);
const SETUP: &str = "pi-bridge setup pi";
const INSTALL_PI: &str = "npm install -g @earendil-works/pi-coding-agent";

/// Before this version Pi had another package name, and the extension stands aside.
const OLDEST_PI: [u32; 2] = [0, 74];

/// Check this process's bridge, your hosts, and each agent's setup, and say how to fix each problem
#[derive(clap::Args)]
#[command(after_help = "\
It exits 1 if it finds a problem.

Examples:
  pi-bridge doctor
  pi-bridge host -- pi-bridge doctor")]
pub(super) struct Doctor {}

#[derive(Default)]
struct Report {
    lines: Vec<String>,
    has_problem: bool,
}

impl Report {
    fn fact(&mut self, topic: &str, text: impl AsRef<str>) {
        self.lines.push(format!("{topic:<10} {}", visible(text.as_ref())));
    }

    fn problem(&mut self, topic: &str, text: impl std::fmt::Display, fix: &str) {
        self.fact(topic, format!("PROBLEM: {text}"));
        self.fact("", format!("Fix: {fix}"));
        self.has_problem = true;
    }
}

pub(super) async fn run() -> exit::Result {
    let mut report = Report::default();
    check_bridge(&mut report).await;
    check_hosts(&mut report);
    if hooks::check(&mut report).await && Launch::new().find_program().is_err() {
        report.fact("pi", "not installed, which the other agents don't need");
    } else {
        check_pi(&mut report).await;
        check_extension(&mut report);
    }
    console::print(report.lines.join("\n"))?;
    Ok(report.has_problem.into())
}

async fn check_bridge(report: &mut Report) {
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

fn check_hosts(report: &mut Report) {
    match hosts::all() {
        Ok(hosts) if hosts.is_empty() => report.fact("host", "none is running"),
        Ok(hosts) => hosts.iter().for_each(|host| report.fact("host", hosts::describe(host))),
        Err(error) => report.problem("host", format!("{error:#}"), "make ~/.pi-bridge a folder that you own"),
    }
}

async fn check_pi(report: &mut Report) {
    let Ok(pi) = Launch::new().find_program() else {
        return report.problem("pi", "not found on PATH", INSTALL_PI);
    };
    let mut command = tokio::process::Command::new(&pi);
    let asked = command.arg("--version").stdin(Stdio::null()).kill_on_drop(true).output();
    match tokio::time::timeout(VERSION_TIME, asked).await {
        Ok(Ok(output)) if output.status.success() => {
            let version = excerpt(&String::from_utf8_lossy(&[output.stdout, output.stderr].concat()), 60);
            let found = format!("{version} at {}", pi.display());
            let numbers: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
            if numbers.len() >= 2 && numbers[..] < OLDEST_PI[..] {
                report.problem("pi", format!("{found} is too old for the extension"), INSTALL_PI);
            } else {
                report.fact("pi", found);
            }
        }
        _ => report.problem(
            "pi",
            format!("`{} --version` fails", pi.display()),
            "check that Node is 22.19 or later",
        ),
    }
}

fn check_extension(report: &mut Report) {
    let sources = match pi::sources() {
        Ok(sources) => sources,
        Err(error) => return report.problem("extension", format!("{error:#}"), "mend that file"),
    };
    let Some(ours) = sources.iter().position(|source| source.is_ours() && !source.is_missing()) else {
        let problem =
            "not installed. `run`, `batch` and `chain` work without that, but any other Pi needs it";
        return report.problem("extension", problem, SETUP);
    };
    report.fact("extension", format!("installed from {}", sources[ours].text));
    for rival in sources[..ours].iter().filter(|source| source.has_other_bridge()) {
        let problem = format!("{} loads the TypeScript bridge first, which turns ours off", rival.text);
        let by_hand =
            "list that among the packages of your user settings instead, and run `pi-bridge setup pi`";
        report.problem("extension", problem, if rival.is_movable { SETUP } else { by_hand });
    }
}
