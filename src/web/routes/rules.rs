//! The rules in force, and forgetting a saved one.

use std::path::Path as FilePath;

use anyhow::{Context, ensure};
use axum::extract::Path;
use pi_bridge_core::files::read_text;
use pi_bridge_policy::{PendingEdit, SavedRule, SavedRules, users_file};
use pi_bridge_protocol::text::{SafeText, visible, visible_lines};
use serde::Serialize;

use super::{Reply, off_thread};
use crate::hosts;
use crate::web::devices::Device;
use crate::web::words;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(in crate::web) struct InForce {
    files: Vec<RulesFile>,
    saved: Vec<ListedRule>,
    /// The saved rules that can't be used, and why.
    problems: Vec<SafeText>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(in crate::web) struct RulesFile {
    path: SafeText,
    /// The hosts that were given it. The user's own holds everywhere, and has none.
    hosts: Vec<String>,
    text: SafeText,
    /// Why the text isn't what holds.
    problem: Option<SafeText>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(in crate::web) struct ListedRule {
    name: String,
    allows: SafeText,
    /// Null is all projects.
    project: Option<SafeText>,
}

pub(super) async fn list(_: Device) -> Reply<InForce> {
    off_thread(|| {
        let (mut saved, mut problems) = (Vec::new(), Vec::new());
        for rule in SavedRules::of_user()?.list().context("can't read ~/.pi-bridge/rules")? {
            match rule {
                Ok(rule) => saved.push(listed(rule)),
                Err(problem) => problems.push(visible(&problem)),
            }
        }
        Ok(InForce { files: files()?, saved, problems })
    })
    .await
}

fn listed(saved: SavedRule) -> ListedRule {
    let project = saved.project.map(words::path);
    ListedRule { name: saved.name, allows: visible(&saved.rule.to_string()), project }
}

fn files() -> anyhow::Result<Vec<RulesFile>> {
    let (users, hosts) = (users_file()?, hosts::all()?);
    let mut named: Vec<_> =
        hosts.iter().filter_map(|host| host.rules_file()).filter(|it| *it != users).collect();
    named.sort_unstable();
    named.dedup();
    let given_to =
        |path| hosts.iter().filter(|it| it.rules_file() == Some(path)).map(|it| it.id().into()).collect();
    let own = users.exists().then(|| file(&users, Vec::new()));
    Ok(own.into_iter().chain(named.into_iter().map(|path| file(path, given_to(path)))).collect())
}

fn file(path: &FilePath, hosts: Vec<String>) -> RulesFile {
    // Reading a pipe would wait, or take its text from the host.
    let (text, problem) = match path
        .is_file()
        .then(|| (read_text(path).unwrap_or_default(), PendingEdit::of(path)))
    {
        None => (String::new(), Some("It is a pipe or has gone, so its rules can't be shown.".into())),
        Some((text, Ok(None))) => (text, None),
        Some((text, Ok(Some(_)))) => {
            let command = format!("pi-bridge rules accept {}", path.display());
            (text, Some(format!("An edit loosens it. What that allows counts only after `{command}`.")))
        }
        Some((text, Err(error))) => (
            text,
            Some(format!(
                "{error}. Until it is mended, its last good denies hold, but no allow does, nor a new deny."
            )),
        ),
    };
    RulesFile {
        path: words::path(path),
        hosts,
        text: visible_lines(&text),
        problem: problem.as_deref().map(visible),
    }
}

pub(super) async fn forget(_: Device, Path(name): Path<String>) -> Reply<()> {
    off_thread(move || {
        ensure!(
            SavedRules::of_user()?.forget(&name).context("can't remove the rule")?,
            "that rule is no longer saved"
        );
        Ok(())
    })
    .await
}
