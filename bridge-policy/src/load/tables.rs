//! `[[allow]]`, `[[deny]]` and `[[ask]]`: a policy for approvals, in which order doesn't matter.

use globset::{GlobBuilder, GlobMatcher};
use serde::Deserialize;
use toml::Spanned;

use super::{Flaw, agent_glob, at, lookalike};
use crate::case::{Case, Part};
use crate::paths::PathPatterns;
use crate::shell::{AllowPattern, Likeness, WatchPattern};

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
    /// A glob on the tool's name, in any letter case.
    #[cfg_attr(feature = "schema", schemars(with = "Option<Values>"))]
    tool: Option<Spanned<Values>>,
    /// Words. A last `*` stands for any further words.
    #[cfg_attr(feature = "schema", schemars(with = "Option<Values>"))]
    command: Option<Spanned<Values>>,
    /// A glob, from the request's directory.
    #[cfg_attr(feature = "schema", schemars(with = "Option<Values>"))]
    path: Option<Spanned<Values>>,
    /// A glob on the agent path, joined with `/`.
    #[cfg_attr(feature = "schema", schemars(with = "Option<Values>"))]
    agent: Option<Spanned<Values>>,
    /// A plain substring. Not in `[[allow]]`.
    #[cfg_attr(feature = "schema", schemars(with = "Option<Values>"))]
    contains: Option<Spanned<Values>>,
}

/// `C` is how its commands are matched.
#[derive(Clone, Debug)]
pub(super) struct Table<C> {
    /// Counted on from the last `[[rule]]`.
    pub(super) number: usize,
    /// Its own, or else such as `deny 2`.
    pub(super) name: String,
    pub(super) reason: Option<String>,
    tools: Option<Vec<GlobMatcher>>,
    commands: Option<Vec<C>>,
    paths: Option<PathPatterns>,
    agents: Option<Vec<GlobMatcher>>,
    contains: Option<Vec<String>>,
}

pub(super) type Allow = Table<AllowPattern>;
pub(super) type Restriction = Table<WatchPattern>;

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

impl<C: std::str::FromStr<Err = String>> Table<C> {
    /// It is the `place`th table of its `kind`.
    pub(super) fn compile(
        entry: Spanned<TableEntry>,
        kind: &str,
        place: usize,
        number: usize,
    ) -> Result<Self, Flaw> {
        let (start, is_allow) = (entry.span().start, kind == "allow");
        let TableEntry { name, reason, tool, command, path, agent, contains } = entry.into_inner();
        if let Some(contains) = contains.as_ref().filter(|_| is_allow) {
            return Err((
                contains.span().start,
                "`contains` can't allow: anything could follow the words".into(),
            ));
        }
        if is_allow && [&tool, &command, &path, &agent].iter().all(|key| key.is_none()) {
            return Err((start, "an `[[allow]]` needs a `tool`, `command`, `path` or `agent`".into()));
        }
        if command.is_some() && path.is_some() {
            return Err((
                start,
                "`command` and `path` don't go together; give each a table of its own".into(),
            ));
        }
        if !is_allow {
            for values in [&tool, &command, &path, &agent, &contains] {
                each(values.as_ref(), refuse_lookalike)?;
            }
        }
        let tool_glob = |glob: &str| {
            GlobBuilder::new(glob.trim()).case_insensitive(true).build().map(|it| it.compile_matcher())
        };
        Ok(Self {
            number,
            name: name.filter(|name| !name.trim().is_empty()).unwrap_or_else(|| format!("{kind} {place}")),
            reason: reason.map(|reason| reason.replace("\r\n", "\n")),
            tools: each(tool.as_ref(), |glob| tool_glob(glob).map_err(|error| error.to_string()))?,
            commands: each(command.as_ref(), str::parse)?,
            paths: path
                .map(|globs| at(&globs, |globs| PathPatterns::new(globs.as_slice(), !is_allow)))
                .transpose()?,
            agents: each(agent.as_ref(), agent_glob)?,
            contains: each(contains.as_ref(), |words| Ok(words.replace("\r\n", "\n")))?,
        })
    }

    fn holds_for(&self, case: &Case) -> bool {
        let matches = |globs: &Option<Vec<GlobMatcher>>, text| {
            globs.as_ref().is_none_or(|globs| globs.iter().any(|it| it.is_match(text)))
        };
        matches(&self.tools, case.tool()) && matches(&self.agents, &case.agent)
    }
}

impl Allow {
    pub(super) fn covers(&self, case: &Case, part: Part<'_>) -> bool {
        let is_covered = match (&self.commands, &self.paths, part) {
            (Some(patterns), _, Part::Command(words)) => patterns.iter().any(|pattern| pattern.covers(words)),
            (_, Some(patterns), Part::File(target)) => patterns.covers(target),
            (commands, paths, _) => commands.is_none() && paths.is_none(),
        };
        is_covered && self.holds_for(case)
    }
}

impl Restriction {
    /// `texts` is all that the request says.
    pub(super) fn likeness<'t>(&self, case: &Case, texts: impl FnOnce() -> &'t [String]) -> Likeness {
        let is_for_approvals = self.tools.is_some() || (self.contains.is_none() && self.agents.is_none());
        let likeness = match (&self.commands, &self.paths, case.inquiry.approval().and(Some(case))) {
            (None, None, None) if !is_for_approvals => Likeness::Certain,
            (_, _, None) => Likeness::None,
            (Some(patterns), _, Some(Case { script, .. })) => script
                .iter()
                .flat_map(|script| patterns.iter().map(|it| it.likeness(script)))
                .max()
                .unwrap_or(Likeness::None),
            (_, Some(patterns), Some(Case { targets, .. })) => match targets {
                _ if targets.iter().any(|target| patterns.touches(target)) => Likeness::Certain,
                _ if targets.iter().any(|target| !target.is_certain) => Likeness::Possible,
                _ => Likeness::None,
            },
            (None, None, Some(_)) => Likeness::Certain,
        };
        let holds = likeness > Likeness::None
            && self.holds_for(case)
            && self
                .contains
                .as_ref()
                .is_none_or(|all| texts().iter().any(|text| all.iter().any(|words| text.contains(words))));
        if holds { likeness } else { Likeness::None }
    }
}
