//! The one kind of rule for tool calls: who it is about, and what. Tables, saved rules and the rules
//! for a run all load into it.

mod allow;
mod allowed_command;
mod paths;
mod sketch;
mod urls;
mod watch;
mod watched_command;

pub(crate) use self::allow::{Allow, Allowed, Permit, Where};
pub(crate) use self::allowed_command::{AllowPattern, Author};
pub(crate) use self::paths::{AllowedPaths, WatchedPaths};
pub(crate) use self::sketch::Sketch;
pub(crate) use self::urls::UrlPattern;
pub(crate) use self::watch::{Likeness, Restriction, Watch, Watched};
pub(crate) use self::watched_command::WatchPattern;
use crate::Case;
use crate::effect::{Accessor, Effect};
use crate::globs::Globs;

/// `About` is what it allows, or what it watches for.
#[derive(Clone, Debug)]
pub(crate) struct Rule<About> {
    /// Its own, or else such as `deny 2`.
    pub(crate) name: String,
    /// Counted on from its file's last `[[rule]]`. One that a person made with "always" has none.
    pub(crate) number: Option<usize>,
    pub(crate) reason: Option<String>,
    pub(crate) tools: Option<Globs>,
    pub(crate) agents: Option<Globs>,
    pub(crate) about: About,
}

impl<About> Rule<About> {
    /// Whether its `tool`, if it has one, names the tool that is called.
    fn names_caller(&self, case: &Case) -> bool {
        self.tools.as_ref().is_none_or(|tools| tools.matches(case.tool()))
    }

    /// Whether its `tool` names this kind of effect, whatever makes it.
    fn names_kind_of(&self, effect: &Effect) -> bool {
        match effect {
            Effect::Read(_) => self.names_any(&["read"]),
            Effect::Write(access) => access.by != Accessor::OtherTool && self.names_any(&["edit", "write"]),
            Effect::Fetch(_) => self.names_any(&["fetch"]),
            Effect::Run(_) => self.names_any(&["bash"]),
            Effect::Unknown(_) => false,
        }
    }

    fn names_any(&self, kinds: &[&str]) -> bool {
        self.tools.as_ref().is_some_and(|tools| kinds.iter().any(|kind| tools.matches(kind)))
    }
}
