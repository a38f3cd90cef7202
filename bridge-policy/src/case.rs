//! A request as the rules see it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pi_bridge_protocol::dialog::{Approval, Dialog, Prompt};
use pi_bridge_protocol::{AgentPath, Inquiry, Meta, Payload};
use serde::Deserialize;
use serde_json::Value;

use crate::paths::{Target, project_of};
use crate::shell::{Script, Word};

/// Whether the disk may be asked where a path leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disk {
    /// It may, which blocks.
    Read,
    /// It may not, as when it has stalled. No path is then certain, so no rule for paths allows anything.
    Avoid,
}

/// A request, with all that the rules need to know of the disk.
#[derive(Debug)]
pub struct Case {
    pub(crate) inquiry: Arc<Inquiry>,
    /// The agent path, joined with `/`.
    pub(crate) agent: String,
    pub(crate) script: Option<Script>,
    pub(crate) targets: Vec<Target>,
    pub(crate) project: Option<PathBuf>,
}

/// Something of a call that needs an allow.
#[derive(Clone, Copy)]
pub(crate) enum Part<'a> {
    Command(&'a [Word]),
    File(&'a Target),
    /// A call that can't be taken apart.
    Whole,
}

impl Case {
    /// Only an approval needs the disk.
    pub fn new(inquiry: Arc<Inquiry>, disk: Disk) -> Self {
        let directory = inquiry.meta().cwd.as_deref();
        let (mut script, mut targets, mut project) = (None, Vec::new(), None);
        if let Some(approval) = inquiry.approval() {
            let is_known_shell = ["bash", "sh"].iter().any(|shell| approval.tool.eq_ignore_ascii_case(shell));
            script = approval.command.as_deref().map(Script::read);
            script = script.map(|script| Script { is_plain: script.is_plain && is_known_shell, ..script });
            targets =
                approval.paths().map(|path| Target::new(path, directory.map(Path::new), disk)).collect();
            project = (disk == Disk::Read).then(|| project_of(directory.unwrap_or_default()));
        }
        Self { agent: inquiry.meta().agent_path.to_string(), script, targets, project, inquiry }
    }

    /// The case of `agent` asking for `approval` in `directory`. It blocks on the disk.
    pub fn of_approval(approval: &Approval, agent: AgentPath, directory: &Path) -> Self {
        let mut meta = Meta::default();
        meta.set_agent_path(agent);
        meta.cwd = Some(directory.to_string_lossy().into_owned());
        Self::new(Inquiry::new(Approval::CONTENT_TYPE, Payload::of(approval), meta).into(), Disk::Read)
    }

    /// What a rule that is saved for it would hold for, if that is known.
    pub fn project(&self) -> Option<&Path> {
        self.project.as_deref().filter(|_| self.inquiry.meta().cwd.is_some())
    }

    pub(crate) fn tool(&self) -> &str {
        self.inquiry.approval().map_or("", |approval| &approval.tool)
    }

    /// Its commands and files, or else the call as a whole.
    pub(crate) fn parts(&self) -> Vec<Part<'_>> {
        let commands = match &self.script {
            Some(script) if script.is_plain => {
                script.commands.iter().map(|command| Part::Command(command)).collect()
            }
            Some(_) => vec![Part::Whole],
            None if self.targets.is_empty() => vec![Part::Whole],
            None => Vec::new(),
        };
        commands.into_iter().chain(self.targets.iter().map(Part::File)).collect()
    }

    /// Whether it has a title or a message that isn't text.
    pub(crate) fn has_unreadable_text(&self) -> bool {
        #[derive(Deserialize)]
        struct Fields {
            title: Option<Payload>,
            message: Option<Payload>,
        }
        let payload = self.inquiry.payload();
        payload.as_str().starts_with('{')
            && payload.read::<Fields>().map_or(true, |it| it.title.or(it.message).is_some())
    }

    /// What `contains` looks through.
    pub(crate) fn all_texts(&self) -> Vec<String> {
        let mut texts = Vec::from_iter(self.inquiry.dialog().map(Dialog::text));
        let json = match self.inquiry.approval() {
            Some(approval) => {
                texts.extend(approval.diff.clone());
                &approval.input
            }
            None if self.inquiry.dialog().is_some() => return texts,
            None => self.inquiry.payload(),
        };
        if let Some(Ok(drawing)) = self.inquiry.first_drawing() {
            texts.push(drawing.text());
        }
        let mut values = vec![json.read().unwrap_or_else(|_| Value::from(json.as_str()))];
        while let Some(value) = values.pop() {
            match value {
                Value::String(text) => texts.push(text),
                Value::Array(items) => values.extend(items),
                Value::Object(fields) => values.extend(fields.into_iter().map(|(_, value)| value)),
                _ => {}
            }
        }
        texts
    }
}
