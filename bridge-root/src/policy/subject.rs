use std::path::Path;

use pi_bridge_protocol::dialog::Approval;

use super::paths::Target;
use super::shell::Script;

/// An approval, read once for all the rules.
pub(super) struct Subject<'a> {
    pub(super) approval: &'a Approval,
    pub(super) script: Option<Script>,
    pub(super) targets: Vec<Target>,
}

impl<'a> Subject<'a> {
    pub(super) fn new(approval: &'a Approval, directory: Option<&str>) -> Self {
        let is_known_shell = ["bash", "sh"].iter().any(|shell| approval.tool.eq_ignore_ascii_case(shell));
        let script = approval.command.as_deref().map(Script::read);
        Self {
            approval,
            script: script.map(|script| Script { is_plain: script.is_plain && is_known_shell, ..script }),
            targets: approval.paths().map(|path| Target::new(path, directory.map(Path::new))).collect(),
        }
    }

    /// The things that each need an allow: its commands and files, or else the call as a whole.
    pub(super) fn parts(&self) -> Vec<Part<'_>> {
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
}

#[derive(Clone, Copy)]
pub(super) enum Part<'a> {
    Command(&'a [super::shell::Word]),
    File(&'a Target),
    /// A call that can't be taken apart.
    Whole,
}
