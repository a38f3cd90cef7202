//! What an allow covers.

use pi_bridge_protocol::dialog::Approval;

use super::{AllowPattern, AllowedPaths, Rule, UrlPattern};
use crate::Case;
use crate::effect::{Access, Accessor, Effect, Folder, Nature, Reach, Run};
use crate::protected;

pub(crate) type Allow = Rule<Permit>;

#[derive(Clone, Debug)]
pub(crate) struct Permit {
    pub(crate) allowed: Allowed,
    pub(crate) place: Where,
}

#[derive(Clone, Debug)]
pub(crate) enum Allowed {
    /// Whatever its tools do.
    Anything,
    Commands(Vec<AllowPattern>),
    Paths(Box<AllowedPaths>),
    ProjectFiles,
    TemporaryFiles,
    Urls(Vec<UrlPattern>),
    /// This call and no other.
    Call(Box<Approval>),
    /// Any call of its tool that names no command, path or URL.
    AnyInput,
}

/// The folders in which it holds.
#[derive(Clone, Debug)]
pub(crate) enum Where {
    Anywhere,
    Project,
    Within(Box<AllowedPaths>),
    /// The one that [`Case::name_of`] calls so.
    Exactly(String),
    /// An exact rule that names no folder. What destroys something is taken to be meant for the project's top.
    Unrecorded,
}

impl Allow {
    pub(crate) fn holds_for(&self, case: &Case) -> bool {
        let is_unrelated = matches!(&self.about.allowed, Allowed::Commands(patterns) if !patterns.iter().any(|it| case.sketch.may_have(&it.sketch)));
        !is_unrelated && self.agents.as_ref().is_none_or(|agents| agents.matches(&case.agent))
    }

    pub(crate) fn covers(&self, effect: &Effect, case: &Case) -> bool {
        match (&self.about.allowed, effect) {
            (Allowed::Commands(patterns), Effect::Run(run)) => {
                patterns
                    .iter()
                    .any(|it| matches!(it.fit(run, || effect.writes_protected_file()), Some(Ok(()))))
                    && self.names_caller(case)
                    && self.holds_in(&run.folder, run.form.destructive_until > 0, case)
            }
            (Allowed::Commands(_), _) => false,
            (Allowed::Call(call), _) => {
                let is_destructive =
                    |effect: &Effect| matches!(effect, Effect::Run(run) if run.form.destructive_until > 0);
                case.bare_call() == Some(&**call)
                    && self.holds_in(&Folder::Start, case.effects.iter().any(is_destructive), case)
            }
            (Allowed::AnyInput, _) => {
                let names_nothing =
                    |it: &Approval| it.command.is_none() && it.url.is_none() && it.paths().next().is_none();
                self.names_caller(case) && case.inquiry.approval().is_some_and(names_nothing)
            }
            (Allowed::Anything, _) if self.names_caller(case) => !effect.writes_protected_file()
                && !effect.has(
                    &|effect| matches!(effect, Effect::Run(run) if !self.holds_in(&run.folder, false, case)),
                )
                && (matches!(effect, Effect::Run(_)) || self.covers_in_place(effect, case)),
            (_, Effect::Run(run)) => {
                self.is_for_files(case) && only_prints(run) && self.holds_in(&Folder::Start, false, case)
            }
            (_, Effect::Read(access) | Effect::Write(access)) => {
                (self.names_caller(case) || self.names_kind_of(effect))
                    && self.covers_path(access, matches!(effect, Effect::Write(_)), case)
                    && self.holds_in(&Folder::Start, false, case)
            }
            (Allowed::Anything, Effect::Fetch(_)) => {
                self.names_kind_of(effect) && self.holds_in(&Folder::Start, false, case)
            }
            (Allowed::Urls(patterns), Effect::Fetch(url)) => {
                (self.names_caller(case) || self.names_kind_of(effect))
                    && patterns.iter().any(|it| it.covers(url))
                    && self.holds_in(&Folder::Start, false, case)
            }
            _ => false,
        }
    }

    /// For a table with only `within`, which holds for the paths in those folders.
    fn covers_in_place(&self, effect: &Effect, case: &Case) -> bool {
        match (effect, &self.about.place) {
            (Effect::Read(access) | Effect::Write(access), Where::Within(folders)) => {
                folders.covers(&access.target, &case.places)
            }
            _ => self.holds_in(&Folder::Start, false, case),
        }
    }

    fn is_for_files(&self, case: &Case) -> bool {
        match self.about.allowed {
            Allowed::Paths(_) if self.names_caller(case) => true,
            Allowed::Urls(_) => false,
            _ => self.names_any(&["read", "edit", "write"]),
        }
    }

    fn covers_path(&self, Access { target, reach, by }: &Access, is_write: bool, case: &Case) -> bool {
        let places = &case.places;
        if is_write && *reach != Reach::One {
            return false;
        }
        match &self.about.allowed {
            Allowed::Paths(paths) if is_write && protected::runs_by_itself(target) => paths.names(target),
            _ if is_write && protected::runs_by_itself(target) => false,
            Allowed::Paths(paths) if *reach == Reach::One => paths.covers(target, places),
            Allowed::Paths(paths) => paths.covers_tree(target, places),
            Allowed::Anything => *by != Accessor::Command || places.is_near(target),
            Allowed::ProjectFiles => places.is_near(target),
            Allowed::TemporaryFiles => target.is_temporary(places),
            _ => false,
        }
    }

    fn holds_in(&self, folder: &Folder, is_destructive: bool, case: &Case) -> bool {
        let is_in_project = match folder {
            Folder::Start => true,
            Folder::Other(target) => target.is_in_project(),
            Folder::Unknown => false,
        };
        match (&self.about.place, folder) {
            (Where::Anywhere, _) => true,
            (Where::Within(folders), Folder::Start) => folders.holds(&case.places.first_target()),
            (Where::Within(folders), Folder::Other(target)) => folders.holds(target),
            (Where::Exactly(name), _) => case.name_of(folder).as_ref() == Some(name),
            (Where::Unrecorded, _) if is_destructive => case.name_of(folder).as_deref() == Some("."),
            (Where::Project | Where::Unrecorded | Where::Within(_), _) => is_in_project,
        }
    }

    /// Why it doesn't cover a command that starts with the words of one of its patterns.
    pub(crate) fn near_miss(&self, effect: &Effect, case: &Case) -> Option<String> {
        let (Allowed::Commands(patterns), Effect::Run(run), true) =
            (&self.about.allowed, effect, self.names_caller(case))
        else {
            return None;
        };
        patterns.iter().find_map(|pattern| {
            Some(match (pattern.fit(run, || effect.writes_protected_file())?, &run.folder) {
                (Err(shortfall), _) => pattern.explain(shortfall, run),
                (Ok(()), Folder::Unknown) => format!(
                    "`{}` holds only in some folders, and this one isn't known until it runs",
                    pattern.typed()
                ),
                (Ok(()), Folder::Start) => format!("`{}` doesn't hold in this folder", pattern.typed()),
                (Ok(()), Folder::Other(target)) => {
                    format!("`{}` doesn't hold in {}", pattern.typed(), target.real().shown())
                }
            })
        })
    }
}

/// Such as `echo`, or `tail` in a pipe. Any rule for files covers it.
fn only_prints(run: &Run) -> bool {
    run.nature == Nature::Understood && run.own.is_empty()
}
