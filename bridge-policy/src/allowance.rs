//! The rules that a person makes by answering "always", as they are shown and stored.

use std::fmt;

use pi_bridge_protocol::dialog::Approval;
use serde::{Deserialize, Serialize};

use crate::globs::{Globs, Star};
use crate::rule::{Allow, AllowPattern, Allowed, AllowedPaths, Author, Permit, Where};

/// What a person allows with one "always". It displays as the choice that they are offered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LastingRule {
    /// One for each part of the call that nothing covered yet.
    pub rules: Vec<Allowance>,
    /// How long and where they hold.
    pub span: Span,
}

/// How long and where an "always" holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Span {
    /// In the request's project, until the root ends.
    Run,
    /// In the request's project, among the saved rules.
    Project,
    /// In every project, among the saved rules.
    AllProjects,
}

/// One thing that an "always" allows. It displays as the person is shown it, which is an agent's text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Allowance {
    pub(crate) tool: String,
    pub(crate) covers: Covers,
    /// The one folder in which an exact rule holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) folder: Option<String>,
    /// The folder in which a pattern holds, in place of the project.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) within: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Covers {
    /// Words, of which only a last `*` is a wildcard.
    Command(String),
    /// The same, with a `*` inside a word too.
    Pattern(String),
    /// A glob, as in `[[allow]]`.
    Path(String),
    Project,
    Temporary,
    Url(String),
    /// This call and no other, whatever the agent says it is for.
    Call(Box<Approval>),
    AnyInput,
}

impl LastingRule {
    /// What its rules allow, in a few words.
    pub fn summary(&self) -> String {
        let texts: Vec<_> = self.rules.iter().map(ToString::to_string).collect();
        match texts.split_last() {
            Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
            _ => texts.concat(),
        }
    }

    /// The same with other patterns, one for each of its rules that [has one](Allowance::pattern).
    #[must_use]
    pub fn with_patterns<'a>(&self, patterns: impl IntoIterator<Item = &'a str>) -> Self {
        let mut patterns = patterns.into_iter();
        let edited = |rule: &Allowance| match rule
            .pattern()
            .and_then(|old| patterns.next().filter(|new| new.trim() != old))
        {
            Some(pattern) => rule.with_pattern(pattern),
            None => rule.clone(),
        };
        Self { rules: self.rules.iter().map(edited).collect(), span: self.span }
    }
}

impl Allowance {
    pub(crate) fn new(tool: &str, covers: Covers) -> Self {
        Self { tool: tool.into(), covers, folder: None, within: None }
    }

    /// A pattern of the person's own: words if `approval` has a command, a URL if it has one, and otherwise a glob.
    pub fn from_pattern(approval: &Approval, pattern: &str) -> Self {
        let covers = match approval {
            Approval { command: Some(_), .. } => Covers::Command,
            Approval { url: Some(_), .. } => Covers::Url,
            _ => Covers::Path,
        };
        Self::new(&approval.tool, covers(String::new())).with_pattern(pattern)
    }

    /// What a person could edit of it.
    pub fn pattern(&self) -> Option<&str> {
        match &self.covers {
            Covers::Command(pattern)
            | Covers::Pattern(pattern)
            | Covers::Path(pattern)
            | Covers::Url(pattern) => Some(pattern),
            Covers::Project => Some("**"),
            Covers::Temporary => Some("/tmp/**"),
            Covers::Call(_) | Covers::AnyInput => None,
        }
    }

    fn with_pattern(&self, pattern: &str) -> Self {
        let pattern = pattern.trim().to_owned();
        let (covers, is_exact) = match &self.covers {
            Covers::Command(_) | Covers::Pattern(_) => match AllowPattern::new(&pattern, Author::Dialog) {
                Ok(parsed) if parsed.has_wildcard_word() => (Covers::Pattern(pattern), false),
                parsed => (Covers::Command(pattern), parsed.is_ok_and(|it| it.is_exact())),
            },
            Covers::Url(_) => (Covers::Url(pattern), false),
            _ => (Covers::Path(pattern), false),
        };
        // A wider pattern holds in all the project, but one for a folder outside stays there.
        let folder = self
            .folder
            .clone()
            .filter(|folder| is_exact || folder.starts_with('~') || std::path::Path::new(folder).has_root());
        Self { tool: self.tool.clone(), covers, folder, within: self.within.clone() }
    }

    /// It may block on the disk, to follow the links in a path.
    pub(crate) fn compile(&self, name: String) -> Result<Allow, String> {
        let command = |pattern: &str, author| {
            let pattern = AllowPattern::new(pattern, author)?;
            let place = if pattern.is_exact() { Where::Unrecorded } else { Where::Project };
            Ok::<_, String>((Allowed::Commands(vec![pattern]), place))
        };
        let (allowed, place) = match &self.covers {
            Covers::Command(pattern) => command(pattern, Author::DialogWithLiteralWords)?,
            Covers::Pattern(pattern) => command(pattern, Author::Dialog)?,
            Covers::Path(glob) => (Allowed::Paths(AllowedPaths::new(&[glob])?.into()), Where::Anywhere),
            Covers::Project => (Allowed::ProjectFiles, Where::Anywhere),
            Covers::Temporary => (Allowed::TemporaryFiles, Where::Anywhere),
            Covers::Url(pattern) => (Allowed::Urls(vec![pattern.parse()?]), Where::Anywhere),
            Covers::Call(call) => (Allowed::Call(call.clone()), Where::Unrecorded),
            Covers::AnyInput => (Allowed::AnyInput, Where::Anywhere),
        };
        let place = match (&self.folder, &self.within) {
            (Some(folder), _) => Where::Exactly(folder.clone()),
            (None, Some(within)) => Where::Within(AllowedPaths::folders(&[globset::escape(within)])?.into()),
            (None, None) => place,
        };
        let mut tools = Globs::new(true);
        tools.add(&globset::escape(&self.tool.replace('\\', "\\\\")), Star::CrossesSlashes)?;
        Ok(Allow {
            name,
            number: None,
            reason: None,
            tools: Some(tools),
            agents: None,
            about: Permit { allowed, place },
        })
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Run => "for this run",
            Self::Project => "saved for this project",
            Self::AllProjects => "saved for all projects",
        })
    }
}

impl fmt::Display for LastingRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.rules[..] {
            // The rule would repeat all of the call.
            [Allowance { covers: Covers::Call(_), .. }] => {
                write!(f, "Always allow exactly this, {}", self.span)
            }
            _ => write!(f, "Always allow {}, {}", self.summary(), self.span),
        }
    }
}

impl fmt::Display for Allowance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tool = &self.tool;
        let doing = if tool == "read" { "reading" } else { "editing" };
        match &self.covers {
            Covers::Command(pattern) | Covers::Pattern(pattern) => write!(f, "`{pattern}`"),
            Covers::Path(glob) => write!(f, "{tool} of `{glob}`"),
            Covers::Project => write!(f, "{doing} in the project"),
            Covers::Temporary => write!(f, "{doing} in temporary folders"),
            Covers::Url(pattern) => write!(f, "fetching `{pattern}`"),
            Covers::Call(call) => match &call.command {
                Some(command) => write!(f, "exactly `{command}`"),
                None => write!(f, "exactly this call of {tool}"),
            },
            Covers::AnyInput => write!(f, "any call of {tool}"),
        }?;
        match self.folder.as_ref().filter(|folder| *folder != ".").or(self.within.as_ref()) {
            Some(folder) => write!(f, " in {folder}"),
            None => Ok(()),
        }
    }
}
