use std::collections::BTreeMap;
use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::view::{Block, Field, FieldRole, Filled, Part, View, ViewChoice};
use super::{Kind, Misfit, Prompt, answer_to, yes_or_no};
use crate::Payload;
use crate::text::{visible, visible_code, visible_lines};

/// A request to use a tool, in a form that rules can understand.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Approval {
    /// The tool. Rules read a command only if this is `bash`, `sh`, `powershell`, `pwsh` or `bash-or-powershell`.
    pub tool: String,
    /// The command that it would run, exactly.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The file that it would read or change. A relative path counts from the asker's directory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Any further files that it would change. Each needs an allow of its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_paths: Vec<String>,
    /// The address that it would fetch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The folder that it would run in, if the agent has named one for this call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// The change, as a unified diff.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// Its arguments, where the fields above don't say all.
    #[serde(default, skip_serializing_if = "Payload::is_null")]
    pub input: Payload,
    /// What the agent says it is for. Rules never see it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The plan that the agent wants to carry out, as Markdown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<String>,
    /// Whether the tool only steers the agent, as a to-do list does, and so runs, reads and writes nothing.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_inert: bool,
    /// Whether its diff or its input was too large, and is only summarized.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_summarized: bool,
    /// Whether the agent has a prompt of its own, which it shows only if the question is handed back.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub can_hand_back: bool,
}

/// The answer to an [`Approval`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Verdict {
    /// Whether the tool may run.
    pub approved: bool,
    /// Why not, in words for the agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// With a yes to a plan: the agent need not ask about its edits.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub accepts_edits: bool,
    /// With a no: the person will answer in the agent's own prompt instead.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub hands_back: bool,
}

impl Approval {
    /// Asks to use `tool`.
    pub fn new(tool: impl Into<String>) -> Self {
        Self { tool: tool.into(), ..Self::default() }
    }

    /// Names the command.
    #[must_use]
    pub fn command(self, command: impl Into<String>) -> Self {
        Self { command: Some(command.into()), ..self }
    }

    /// Names one more file.
    #[must_use]
    pub fn path(mut self, path: impl Into<String>) -> Self {
        match self.path {
            None => self.path = Some(path.into()),
            Some(_) => self.other_paths.push(path.into()),
        }
        self
    }

    /// Names several more.
    #[must_use]
    pub fn with_paths(self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        paths.into_iter().fold(self, Self::path)
    }

    /// Names the address.
    #[must_use]
    pub fn url(self, url: impl Into<String>) -> Self {
        Self { url: Some(url.into()), ..self }
    }

    /// Shows the change.
    #[must_use]
    pub fn diff(self, diff: impl Into<String>) -> Self {
        Self { diff: Some(diff.into()), ..self }
    }

    /// Gives the arguments that the other fields leave out.
    #[must_use]
    pub fn input(self, input: Payload) -> Self {
        Self { input, ..self }
    }

    /// Every file that it names.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.path.iter().chain(&self.other_paths).map(String::as_str)
    }

    /// The reply that lets the tool run.
    pub fn allow() -> Payload {
        Payload::of(&Verdict { approved: true, ..Verdict::default() })
    }

    /// The reply that doesn't. A blank reason is left out.
    pub fn deny(reason: &str) -> Payload {
        let reason = Some(reason.trim().to_owned()).filter(|reason| !reason.is_empty());
        Payload::of(&Verdict { reason, ..Verdict::default() })
    }

    /// What it offers after yes and no, each with the word for it and its reply.
    fn further_choices(&self) -> Vec<(&'static str, ViewChoice, Verdict)> {
        let accept = Verdict { approved: true, accepts_edits: true, ..Verdict::default() };
        let hand_back = Verdict { hands_back: true, ..Verdict::default() };
        let accept = ("accept-edits", ViewChoice::new("Approve, and accept its edits"), accept);
        let hand_back = ("hand-back", ViewChoice::new("Answer in the agent's own prompt"), hand_back);
        self.plan
            .is_some()
            .then_some(accept)
            .into_iter()
            .chain(self.can_hand_back.then_some(hand_back))
            .collect()
    }
}

/// A tool's input, a field to a line. A text's further lines are indented, so that none can pass for a field.
fn named_fields(input: &Payload) -> String {
    let Ok(fields) = input.read::<BTreeMap<String, Payload>>() else { return input.indented() };
    let field = |(name, value): (&String, &Payload)| {
        let value = value.read::<String>().unwrap_or_else(|_| value.indented());
        format!("{name}: {value}").replace('\n', "\n    ")
    };
    fields.iter().map(field).collect::<Vec<_>>().join("\n")
}

impl Prompt for Approval {
    const CONTENT_TYPE: &'static str = "ui.approval";
    type Answer = Verdict;

    fn read(&self, reply: &Payload) -> Result<Option<Verdict>, Misfit> {
        answer_to::<Self, _>(reply)
    }
}

impl Kind for Approval {
    fn check(&self) -> Result<(), Misfit> {
        if self.tool.trim().is_empty() { Err(Misfit::new("it names no tool")) } else { Ok(()) }
    }

    fn title(&self) -> &str {
        let heading =
            self.plan.as_deref().and_then(|plan| plan.trim_start_matches(['#', ' ', '\n']).lines().next());
        self.command
            .as_deref()
            .or(self.paths().next())
            .or(self.url.as_deref())
            .or(heading)
            .unwrap_or(&self.tool)
    }

    fn detail(&self) -> Vec<&str> {
        self.paths().skip(usize::from(self.command.is_none())).collect()
    }

    fn view(&self) -> View {
        let blocks = (self.command.iter().map(|command| Block::Command(visible_code(command))))
            .chain(self.paths().map(|path| Block::Command(visible(path))))
            .chain(self.url.iter().map(|url| Block::Command(visible(url))))
            .chain(self.folder.iter().map(|folder| Block::Text(visible(&format!("It runs in {folder}")))))
            .chain(self.diff.iter().map(|diff| Block::Diff(visible_lines(diff.trim_end_matches('\n')))))
            .chain((!self.input.is_null()).then(|| Block::Command(visible_code(&named_fields(&self.input)))))
            .chain(self.plan.iter().map(|plan| Block::Markdown(visible_lines(plan))))
            .chain(
                self.description.iter().map(|text| Block::Text(visible(&format!("The agent says: {text}")))),
            );
        let (title, yes, no, with_words) = match self.plan {
            Some(_) => ("Approve this plan?".into(), "Approve", "Send back", "Send back with a comment"),
            None => (format!("Allow {}?", self.tool), "Allow", "Deny", "Deny with a reason"),
        };
        let further = self.further_choices().into_iter().map(|(_, choice, _)| choice);
        let part = Part {
            title: visible(&title),
            blocks: blocks.collect(),
            choices: [ViewChoice::yes(yes), ViewChoice::no(no)].into_iter().chain(further).collect(),
            start: 1,
            field: Some(Field::new(FieldRole::Alternative, with_words)),
            ..Part::default()
        };
        part.into()
    }

    fn reply_from_view(&self, filled: &[Filled]) -> Payload {
        match filled[0].choices[..] {
            [0] => Self::allow(),
            [at] if at >= 2 => Payload::of(&self.further_choices()[at - 2].2),
            _ => Self::deny(filled[0].text()),
        }
    }

    fn reply_from_text(&self, text: &str) -> Result<Payload, Misfit> {
        if let Some((.., verdict)) =
            self.further_choices().iter().find(|(word, ..)| word.eq_ignore_ascii_case(text))
        {
            return Ok(Payload::of(verdict));
        }
        let is_allowed = match text.to_ascii_lowercase().as_str() {
            "allow" => true,
            "deny" => false,
            _ => yes_or_no("an approval", text)?,
        };
        Ok(if is_allowed { Self::allow() } else { Self::deny("") })
    }

    fn describe(&self, reply: &Payload) -> Result<Option<String>, Misfit> {
        Ok(self.read(reply)?.map(|verdict| match verdict {
            Verdict { approved: true, accepts_edits: true, .. } => "allowed, with its edits".into(),
            Verdict { approved: true, .. } => "allowed".into(),
            Verdict { hands_back: true, .. } => "handed back to the agent".into(),
            Verdict { reason: Some(reason), .. } => format!("denied: {reason}"),
            Verdict { reason: None, .. } => "denied".into(),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn input_is_shown_as_fields_and_no_line_of_a_text_passes_for_one() {
        let input = r#"{"body":"a\nto: me","id":9007199254740993123456}"#.parse().unwrap();
        assert_eq!(named_fields(&input), "body: a\n    to: me\nid: 9007199254740993123456");
    }
}
