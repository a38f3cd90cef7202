//! What a person has allowed, in the form that decides.

use std::path::{Path, PathBuf};

use pi_bridge_protocol::dialog::Misfit;

use crate::allowance::Covers;
use crate::effect::Effect;
use crate::rule::{Allow, Allowed, Where};
use crate::{Allowance, Case, LastingRule, SavedRule, Span, cover};

/// One rule from an "always", ready to be [added](crate::Policy::add) to a policy.
#[derive(Clone, Debug)]
pub struct Remembered {
    /// `None` for all projects.
    project: Option<PathBuf>,
    pub(crate) allow: Allow,
    pub(crate) is_saved: bool,
    /// As the person was shown it.
    pub(crate) shown: String,
}

impl Remembered {
    fn new(project: Option<&Path>, rule: &Allowance, saved_as: Option<&str>) -> Result<Self, String> {
        let shown = rule.to_string();
        let allow = rule.compile(saved_as.unwrap_or(&shown).to_owned())?;
        // On Windows a stored path may start with `\\?\`.
        let project = project.map(|project| dunce::simplified(project).into());
        Ok(Self { project, allow, is_saved: saved_as.is_some(), shown })
    }

    /// A rule that is on disk. It may block, to follow the links in a path.
    pub fn of_saved(saved: &SavedRule) -> Result<Self, String> {
        Self::new(saved.project.as_deref(), &saved.rule, Some(&saved.name))
    }

    /// What the log calls it.
    pub fn name(&self) -> &str {
        &self.allow.name
    }

    pub(crate) fn holds_for(&self, case: &Case) -> bool {
        case.scope().is_some_and(|scope| self.project.as_ref().is_none_or(|project| project == scope))
    }
}

impl LastingRule {
    /// The same, with the folder of this case added to each exact rule that names none.
    #[must_use]
    pub fn placed_in(&self, case: &Case) -> Self {
        let placed = |rule: &Allowance| {
            let is_unplaced = rule.folder.is_none() && matches!(rule.covers, Covers::Command(_));
            let folder = is_unplaced.then(|| folder_of_exact(rule, case)).flatten();
            Allowance { folder: folder.or(rule.folder.clone()), ..rule.clone() }
        };
        Self { rules: self.rules.iter().map(placed).collect(), span: self.span }
    }

    /// Its rules as they would hold if the person gave it for this case. It may block on the disk.
    pub fn compile(&self, case: &Case) -> Result<Vec<Remembered>, Misfit> {
        let project = match self.span {
            Span::Run => case.scope(),
            Span::Project | Span::AllProjects => case.project(),
        };
        let project = project.ok_or_else(|| Misfit::new("the request's project isn't known"))?;
        let project = Some(project).filter(|_| self.span != Span::AllProjects);
        self.rules.iter().map(|rule| Remembered::new(project, rule, None).map_err(Misfit::new)).collect()
    }
}

/// Where the command runs that an exact rule spells out.
fn folder_of_exact(rule: &Allowance, case: &Case) -> Option<String> {
    let mut allow = rule.compile(String::new()).ok()?;
    matches!(&allow.about.allowed, Allowed::Commands(patterns) if patterns[0].is_exact()).then_some(())?;
    allow.about.place = Where::Anywhere;
    cover::parts(case, &[&allow]).iter().find_map(|part| match part.effect {
        Effect::Run(run) if part.allow.is_some() => case.name_of(&run.folder),
        _ => None,
    })
}
