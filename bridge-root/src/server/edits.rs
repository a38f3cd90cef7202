//! Notices an edit to the rules file as it is made, and asks a person about one that allows more.

use std::path::Path;
use std::sync::Arc;

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use pi_bridge_child::Client;
use pi_bridge_core::Bridge;
use pi_bridge_policy::PendingEdit;
use pi_bridge_protocol::dialog::{Approval, Prompt, Verdict};
use pi_bridge_protocol::wire::Message;
use pi_bridge_protocol::{Caution, Meta, Payload};
use tokio::sync::Notify;
use tokio::task::spawn_blocking;

use super::Server;

/// An edit that this root didn't see would later pass for one that was made while no root ran.
pub(super) fn watch(file: &Path, edited: Arc<Notify>) -> Option<RecommendedWatcher> {
    let files: Vec<_> = [std::path::absolute(file), file.canonicalize()].into_iter().flatten().collect();
    let names: Vec<_> = files.iter().filter_map(|file| Some(file.file_name()?.to_owned())).collect();
    let on_event = move |event: notify::Result<notify::Event>| {
        let is_ours = |path: &std::path::PathBuf| {
            path.file_name().is_some_and(|name| names.iter().any(|own| own == name))
        };
        if event.is_ok_and(|event| event.paths.iter().any(is_ours)) {
            edited.notify_one();
        }
    };
    let mut watcher =
        RecommendedWatcher::new(on_event, Config::default().with_event_kinds(EventKindMask::CORE)).ok()?;
    // Editors replace a file, so it is the folder that is watched.
    for folder in files.iter().filter_map(|file| file.parent()) {
        watcher.watch(folder, RecursiveMode::NonRecursive).ok()?;
    }
    Some(watcher)
}

impl Server {
    pub(super) async fn follow_edits(&self) {
        loop {
            self.rule_files.edited.notified().await;
            self.reload_rules().await;
        }
    }

    /// Asks about each edit once, on this root's own bridge. A newer edit withdraws the question.
    pub(super) async fn ask_about_edits(&self, bridge: Bridge) {
        let mut pending = self.rule_files.pending.subscribe();
        loop {
            let edit = pending.borrow_and_update().clone();
            let asking = async {
                if let Some(edit) = edit {
                    self.ask_about(edit, &bridge).await;
                }
                std::future::pending().await
            };
            tokio::select! {
                () = asking => {}
                _ = pending.changed() => {}
            }
        }
    }

    async fn ask_about(&self, edit: PendingEdit, bridge: &Bridge) {
        let approval =
            Approval::new("this change to the rules").path(edit.file.to_string_lossy()).diff(&edit.diff);
        let mut meta = Meta::default();
        meta.set_agent_path(["pi-bridge"].into_iter().collect());
        meta.cwd = std::env::current_dir().ok().map(|folder| folder.to_string_lossy().into_owned());
        meta.caution = Some(Caution::Stranger);
        meta.last_message = Some("This rules file has been edited, perhaps by an agent. Until you accept the edit, only what it tightens counts.".into());
        let mut message = Message::request(Approval::CONTENT_TYPE, Payload::of(&approval));
        message.meta = Some(meta.into());
        let reply = Client::new(bridge.clone()).relay(message).await.ok().flatten();
        if reply.is_some_and(|reply| reply.read().is_ok_and(|verdict: Verdict| verdict.approved)) {
            match spawn_blocking(move || edit.accept()).await {
                Ok(Err(error)) => self.warn(&format!("the edit can't be accepted: {error}")),
                _ => self.rule_files.edited.notify_one(),
            }
        }
    }
}
