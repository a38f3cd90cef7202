//! Takes a call apart, and finds the allow for each part.

use crate::Case;
use crate::effect::{Effect, Nature, Reach, Run};
use crate::rule::Allow;

/// Something of a call that needs an allow.
pub(crate) struct Part<'a> {
    pub(crate) effect: &'a Effect,
    /// The command that has this effect, unless the call itself has.
    pub(crate) inside: Option<&'a Effect>,
    pub(crate) allow: Option<&'a Allow>,
}

impl Part<'_> {
    pub(crate) fn run_around(&self) -> Option<&Run> {
        if let Effect::Run(run) = self.inside? { Some(run) } else { None }
    }
}

/// A command with no allow of its own falls into its effects, if those are all that it does.
pub(crate) fn parts<'a>(case: &'a Case, allows: &[&'a Allow]) -> Vec<Part<'a>> {
    let mut parts = Vec::new();
    for effect in &case.effects {
        add(effect, None, case, allows, &mut parts);
    }
    parts
}

fn add<'a>(
    effect: &'a Effect,
    inside: Option<&'a Effect>,
    case: &Case,
    allows: &[&'a Allow],
    parts: &mut Vec<Part<'a>>,
) {
    if matches!(effect, Effect::Run(run) if run.nature == Nature::Free) {
        return;
    }
    let allow = allows.iter().copied().find(|allow| allow.covers(effect, case));
    match effect {
        Effect::Run(run)
            if allow.is_none()
                && run.nature == Nature::Understood
                && !run.own.is_empty()
                && !run.has_unknown() =>
        {
            run.own.iter().for_each(|own| add(own, Some(effect), case, allows, parts));
        }
        _ => parts.push(Part { effect, inside, allow }),
    }
}

/// Why none of `allows` covers a part, if there is more to say than that.
pub(crate) fn hint(part: &Part<'_>, case: &Case, allows: &[&Allow]) -> Option<String> {
    let near_miss = |effect| allows.iter().find_map(|allow| allow.near_miss(effect, case));
    near_miss(part.effect).or_else(|| near_miss(part.inside?)).or_else(|| match part.effect {
        Effect::Run(run) => run.own.iter().find(|own| matches!(own, Effect::Unknown(_))).map(Effect::subject),
        Effect::Write(_) if part.effect.writes_protected_file() => {
            Some("no wildcard covers a file that later runs by itself".into())
        }
        Effect::Write(access) if access.reach != Reach::One => {
            Some("no rule for paths covers a whole tree".into())
        }
        Effect::Read(access) | Effect::Write(access) if !access.target.is_certain => {
            Some("there is no telling where that path leads".into())
        }
        _ => None,
    })
}
