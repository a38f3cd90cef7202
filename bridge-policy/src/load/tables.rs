//! `[[allow]]`, `[[deny]]` and `[[ask]]`: a policy for approvals, in which order doesn't matter.

use serde::Deserialize;
use toml::Spanned;

use super::{Flaw, at, lookalike};
use crate::globs::{Globs, Star};
use crate::rule::{
    Allow, AllowPattern, Allowed, AllowedPaths, Author, Permit, Restriction, Rule, Watch, Watched,
    WatchedPaths, Where,
};

/// One value, or a list of which any may match.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "expected a string, or a list of strings")]
enum Values {
    One(String),
    Any(Vec<String>),
}

impl Values {
    fn as_slice(&self) -> &[String] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::Any(values) => values,
        }
    }
}

/// Conditions, of which all that are given must hold.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table, such as [[allow]] with `command = …` below it")]
pub(super) struct TableEntry {
    /// Shown in the log and to the person.
    name: Option<String>,
    /// What a denied agent is told, or an asked person.
    reason: Option<String>,
    /// A glob on the tool's name, in any letter case. `read`, `write` and `edit` also name what commands do.
    #[cfg_attr(feature = "schema", schemars(with = "Option<Values>"))]
    tool: Option<Spanned<Values>>,
    /// Words. A last `*` stands for any further words.
    #[cfg_attr(feature = "schema", schemars(with = "Option<Values>"))]
    command: Option<Spanned<Values>>,
    /// A glob, from the folder where the agent began.
    #[cfg_attr(feature = "schema", schemars(with = "Option<Values>"))]
    path: Option<Spanned<Values>>,
    /// A URL, in which `*` stands for part of the path, or for the subdomains.
    #[cfg_attr(feature = "schema", schemars(with = "Option<Values>"))]
    url: Option<Spanned<Values>>,
    /// The folders in which an allow holds. For a command it is the project unless given.
    #[cfg_attr(feature = "schema", schemars(with = "Option<Values>"))]
    within: Option<Spanned<Values>>,
    /// With `true`, an allow's commands cover no more than they would if "always" had saved them.
    #[serde(default)]
    careful: bool,
    /// A glob on the agent path, joined with `/`.
    #[cfg_attr(feature = "schema", schemars(with = "Option<Values>"))]
    agent: Option<Spanned<Values>>,
    /// A plain substring. Not in `[[allow]]`.
    #[cfg_attr(feature = "schema", schemars(with = "Option<Values>"))]
    contains: Option<Spanned<Values>>,
}

fn each<T>(
    values: Option<&Spanned<Values>>,
    compile: impl Fn(&str) -> Result<T, String>,
) -> Result<Option<Vec<T>>, Flaw> {
    let compile = |value: &String| {
        if value.trim().is_empty() { Err("a value is empty".into()) } else { compile(value) }
    };
    values.map(|values| at(values, |values| values.as_slice().iter().map(compile).collect())).transpose()
}

/// A deny or an ask that silently never matched would leave its requests to a broader allow.
fn refuse_lookalike(value: &str) -> Result<(), String> {
    match lookalike::find(value) {
        Some(character) => Err(format!("{value:?} has {character}; retype it, or match around it")),
        None => Ok(()),
    }
}

fn globs(values: Option<&Spanned<Values>>, ignores_case: bool) -> Result<Option<Globs>, Flaw> {
    let Some(values) = values else { return Ok(None) };
    each(Some(values), |_| Ok(()))?;
    let mut globs = Globs::new(ignores_case);
    at(values, |values| {
        values.as_slice().iter().try_for_each(|glob| globs.add(glob.trim(), Star::CrossesSlashes))
    })?;
    Ok(Some(globs))
}

/// A table, and where it stands in its file.
pub(super) struct Table {
    pub(super) entry: Spanned<TableEntry>,
    /// Such as `deny 2`.
    pub(super) name: String,
    pub(super) number: usize,
}

impl Table {
    pub(super) fn into_allow(self) -> Result<Allow, Flaw> {
        let TableEntry { tool, command, path, url, within, agent, contains, .. } = self.entry.get_ref();
        if let Some(contains) = contains {
            return Err((
                contains.span().start,
                "`contains` can't allow: anything could follow the words".into(),
            ));
        }
        if [tool, command, path, url, agent].iter().all(|key| key.is_none()) {
            return Err((
                self.entry.span().start,
                "an `[[allow]]` needs a `tool`, `command`, `path`, `url` or `agent`".into(),
            ));
        }
        let author = if self.entry.get_ref().careful { Author::Dialog } else { Author::File };
        let allowed =
            if let Some(patterns) = each(command.as_ref(), |pattern| AllowPattern::new(pattern, author))? {
                Allowed::Commands(patterns)
            } else if let Some(globs) = path {
                Allowed::Paths(at(globs, |globs| AllowedPaths::new(globs.as_slice()))?.into())
            } else {
                each(url.as_ref(), str::parse)?.map_or(Allowed::Anything, Allowed::Urls)
            };
        let place = match within {
            Some(folders) => {
                each(Some(folders), |_| Ok(()))?;
                Where::Within(at(folders, |folders| AllowedPaths::folders(folders.as_slice()))?.into())
            }
            None if command.is_some() => Where::Project,
            None => Where::Anywhere,
        };
        self.into_rule(Permit { allowed, place })
    }

    pub(super) fn into_restriction(self) -> Result<Restriction, Flaw> {
        let TableEntry { tool, command, path, url, within, agent, contains, .. } = self.entry.get_ref();
        if let Some(within) = within {
            return Err((
                within.span().start,
                "`within` is for an `[[allow]]`: a deny or an ask holds everywhere".into(),
            ));
        }
        for values in [tool, command, path, url, agent, contains] {
            each(values.as_ref(), refuse_lookalike)?;
        }
        let watched = if let Some(patterns) = each(command.as_ref(), str::parse)? {
            Watched::Commands(patterns)
        } else if let Some(globs) = path {
            Watched::Paths(at(globs, |globs| WatchedPaths::new(globs.as_slice()))?.into())
        } else {
            each(url.as_ref(), str::parse)?.map_or(Watched::Anything, Watched::Urls)
        };
        let contains = each(contains.as_ref(), |words| Ok(words.replace("\r\n", "\n")))?;
        self.into_rule(Watch { watched, contains })
    }

    fn into_rule<About>(self, about: About) -> Result<Rule<About>, Flaw> {
        let start = self.entry.span().start;
        let TableEntry { name, reason, tool, command, path, url, agent, .. } = self.entry.into_inner();
        if [command, path, url].iter().flatten().count() > 1 {
            return Err((
                start,
                "`command`, `path` and `url` don't go together; give each a table of its own".into(),
            ));
        }
        Ok(Rule {
            name: name.filter(|name| !name.trim().is_empty()).unwrap_or(self.name),
            number: Some(self.number),
            reason: reason.map(|reason| reason.replace("\r\n", "\n")),
            tools: globs(tool.as_ref(), true)?,
            agents: globs(agent.as_ref(), false)?,
            about,
        })
    }
}
