//! What a deny or an ask is about, and how much a call is like that.

use std::sync::Arc;

use super::{Rule, UrlPattern, WatchPattern, WatchedPaths};
use crate::Case;
use crate::effect::{Access, Accessor, Effect, Hides, Nature, Reach, Run};

/// A deny or an ask.
pub(crate) type Restriction = Rule<Watch>;

#[derive(Clone, Debug)]
pub(crate) struct Watch {
    pub(crate) watched: Watched,
    /// Substrings, of which the request must have one.
    pub(crate) contains: Option<Vec<String>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Watched {
    Anything,
    Commands(Vec<WatchPattern>),
    Paths(Arc<WatchedPaths>),
    Urls(Vec<UrlPattern>),
}

/// How much a call is like one that is denied or asked about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Likeness {
    #[default]
    None,
    /// It may be one in other words.
    Possible,
    Certain,
}

impl Likeness {
    fn certain_if(holds: bool) -> Self {
        if holds { Self::Certain } else { Self::None }
    }

    fn possible_if(holds: bool) -> Self {
        if holds { Self::Possible } else { Self::None }
    }
}

impl Restriction {
    pub(crate) fn likeness(&self, case: &Case) -> Likeness {
        if matches!(&self.about.watched, Watched::Commands(patterns) if !patterns.iter().any(|it| case.sketch.may_have(&it.sketch)))
        {
            return Likeness::None;
        }
        if case.inquiry.approval().is_some() {
            return case
                .effects
                .iter()
                .map(|effect| self.likeness_of(effect, None, case))
                .max()
                .unwrap_or_default();
        }
        let is_for_any_dialog =
            self.tools.is_none() && (self.about.contains.is_some() || self.agents.is_some());
        Likeness::certain_if(
            matches!(self.about.watched, Watched::Anything)
                && is_for_any_dialog
                && self.holds_for(case)
                && self.has_its_words(case),
        )
    }

    /// Of one effect and its own. `inside` is the command that has it.
    pub(crate) fn likeness_of(&self, effect: &Effect, inside: Option<&Run>, case: &Case) -> Likeness {
        let mut closest = Likeness::None;
        effect.visit(inside, &mut |effect, inside| closest = closest.max(self.compare(effect, inside, case)));
        if closest == Likeness::None || !self.holds_for(case) {
            Likeness::None
        } else if self.has_its_words(case) {
            closest
        } else {
            Likeness::possible_if(case.inquiry.approval().is_some_and(|call| call.is_summarized))
        }
    }

    pub(crate) fn is_about_paths(&self) -> bool {
        matches!(self.about.watched, Watched::Paths(_))
    }

    /// Any run of names in the agent path counts, so that an agent can't get out by being started deeper.
    fn holds_for(&self, case: &Case) -> bool {
        let names = case.inquiry.meta().agent_path.names();
        let runs = || {
            (0..names.len()).flat_map(|from| (from..names.len()).map(move |to| names[from..=to].join("/")))
        };
        self.agents
            .as_ref()
            .is_none_or(|agents| agents.matches(&case.agent) || runs().any(|path| agents.matches(&path)))
    }

    fn has_its_words(&self, case: &Case) -> bool {
        self.about
            .contains
            .as_ref()
            .is_none_or(|all| case.texts().iter().any(|text| all.iter().any(|words| text.contains(words))))
    }

    fn compare(&self, effect: &Effect, inside: Option<&Run>, case: &Case) -> Likeness {
        let is_named = || self.names_caller(case) || self.names_kind_of(effect);
        let is_in_shell =
            || self.names_any(&["bash"]) && case.inquiry.approval().is_some_and(|it| it.command.is_some());
        let is_about_files = || self.names_caller(case) || self.names_any(&["read", "edit", "write"]);
        match (&self.about.watched, effect) {
            (Watched::Anything, Effect::Unknown(unknown)) if !is_named() => {
                Likeness::possible_if(unknown.hides == Hides::Path && is_about_files())
            }
            (Watched::Anything, _) => Likeness::certain_if(is_named()),
            (Watched::Commands(patterns), Effect::Run(run)) if is_named() => {
                let may_run_new_file = case.may_run_new_file(run);
                let likeness = |it: &WatchPattern| {
                    it.likeness(run)
                        .max(Likeness::possible_if(may_run_new_file && it.is_among(case.tokens())))
                };
                patterns.iter().map(likeness).max().unwrap_or_default()
            }
            (Watched::Commands(patterns), Effect::Unknown(unknown))
                if unknown.hides == Hides::Code && (self.names_caller(case) || is_in_shell()) =>
            {
                Likeness::possible_if(
                    patterns.iter().any(|pattern| pattern.is_named_in(case.tokens_behind(inside))),
                )
            }
            (Watched::Paths(paths), Effect::Read(access) | Effect::Write(access)) if is_named() => {
                compare_access(paths, access, case)
            }
            // Such a tool may do anything with its path.
            (Watched::Paths(paths), Effect::Write(access))
                if access.by == Accessor::OtherTool && is_about_files() =>
            {
                compare_access(paths, access, case).min(Likeness::Possible)
            }
            (Watched::Paths(paths), Effect::Run(run)) if is_about_files() => {
                let matters =
                    !run.form.writes_no_argument || self.names_caller(case) || self.names_any(&["read"]);
                let has_unknown_word = run.nature == Nature::Other
                    && run
                        .words
                        .iter()
                        .enumerate()
                        .any(|(at, word)| word.has_unknown_text() && !run.form.texts.contains(&at));
                let is_named_in_text = || case.tokens().iter().any(|token| paths.could_be(token));
                Likeness::possible_if(
                    matters
                        && (run.mentions.iter().any(|target| paths.touches(target))
                            || (has_unknown_word && is_named_in_text())),
                )
            }
            (Watched::Paths(paths), Effect::Unknown(unknown))
                if unknown.hides != Hides::Nothing && is_about_files() =>
            {
                Likeness::possible_if(case.tokens_behind(inside).iter().any(|token| paths.could_be(token)))
            }
            (Watched::Urls(patterns), Effect::Fetch(url)) if is_named() => {
                Likeness::certain_if(patterns.iter().any(|it| it.touches(url)))
            }
            (Watched::Urls(patterns), Effect::Run(run))
                if run.nature == Nature::Other && !run.form.writes_no_argument =>
            {
                self.compare_words(patterns, &run.tokens, case)
            }
            (Watched::Urls(patterns), Effect::Unknown(unknown)) if unknown.hides == Hides::Code => {
                self.compare_words(patterns, case.tokens_behind(inside), case)
            }
            _ => Likeness::None,
        }
    }

    fn compare_words(&self, patterns: &[UrlPattern], tokens: &[String], case: &Case) -> Likeness {
        let is_named = self.names_caller(case) || self.names_any(&["fetch"]);
        Likeness::possible_if(
            is_named && tokens.iter().any(|token| patterns.iter().any(|it| it.could_be(token))),
        )
    }
}

fn compare_access(paths: &Arc<WatchedPaths>, access: &Access, case: &Case) -> Likeness {
    let found = if let Reach::Contents(search) = &access.reach { Some(&search.found) } else { None };
    if paths.touches(&access.target) || found.into_iter().flatten().any(|target| paths.touches(target)) {
        return Likeness::Certain;
    }
    // A rule that is newer than the case wasn't looked for.
    Likeness::possible_if(!access.target.is_certain || (found.is_some() && !case.has_looked_for(paths)))
}
