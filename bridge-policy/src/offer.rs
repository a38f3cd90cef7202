//! The rules that "always" offers: one for each part of a call that nothing covers yet.

use std::path::Path;

use url::{Position, Url};

use crate::allowance::Covers;
use crate::cover::Part;
use crate::effect::{Access, Accessor, Effect, Folder, Nature, Reach, Run};
use crate::places::{Entry, Places, Target, shown};
use crate::programs::variables;
use crate::shell::{ANY_NUMBER, ANY_TEXT, Word};
use crate::{Allowance, Case, LastingRule, Span, tools};

/// A longer command is offered as "exactly this", and so is a call with more parts.
const PATTERN_BYTES: usize = 200;
const PARTS: usize = 8;

const RESERVED_WORDS: &str =
    "case coproc do done elif else esac fi for function if in select then time until while";

/// No folder in these is offered, since they hold a system's settings or other people's files.
const SYSTEM_FOLDERS: &[&str] =
    &["/Users", "/boot", "/dev", "/etc", "/home", "/private/etc", "/proc", "/root", "/run", "/sys", "/var"];

/// The hidden folders of a home hold its secrets, but for these, which hold packages and agents' notes.
const HIDDEN_BUT_PLAIN: &[&str] = &[
    ".cargo/git",
    ".cargo/registry",
    ".claude/plans",
    ".m2/repository",
    ".nvm/versions",
    ".pyenv/versions",
    ".rustup/toolchains",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Width {
    Exact,
    Wide,
}

/// The narrowest first, and last the widest that lasts.
pub(crate) fn offers(case: &Case, open: &[&Part<'_>]) -> Vec<LastingRule> {
    let Some(call) = case.bare_call().filter(|_| case.scope().is_some()) else { return Vec::new() };
    let whole = Allowance {
        folder: case.name_of(&Folder::Start),
        ..Allowance::new(&call.tool, Covers::Call(call.clone().into()))
    };
    // One rule for the call says more plainly what several exact ones would.
    let exact =
        rules_for(case, open, Width::Exact).filter(|rules| rules.len() == 1).unwrap_or_else(|| vec![whole]);
    let mut widths = vec![exact];
    widths.extend(rules_for(case, open, Width::Wide).filter(|wide| *wide != widths[0]));
    let spans = [Span::Run, Span::Project].into_iter().take(if case.project().is_some() { 2 } else { 1 });
    let mut offers: Vec<_> = spans
        .flat_map(|span| widths.iter().map(move |rules| LastingRule { rules: rules.clone(), span }))
        .collect();
    if case.project().is_some() {
        offers.extend(widths.pop().map(|rules| LastingRule { rules, span: Span::AllProjects }));
    }
    offers
}

/// `None` if some part can have no rule of its own.
fn rules_for(case: &Case, open: &[&Part<'_>], width: Width) -> Option<Vec<Allowance>> {
    let mut rules = Vec::new();
    let mut printers = Vec::new();
    for part in open {
        let rule = match (part.effect, part.run_around()) {
            (Effect::Run(run), _)
                if run.nature == Nature::Understood && run.own.is_empty() && width == Width::Wide =>
            {
                printers.push(run);
                continue;
            }
            (Effect::Run(run), _) => for_command(part.effect, run, case, width),
            (Effect::Read(access) | Effect::Write(access), around) => {
                let is_write = matches!(part.effect, Effect::Write(_));
                let wide = if width == Width::Wide && !part.effect.writes_protected_file() {
                    for_area(access, is_write, &case.places)
                } else {
                    None
                };
                wide.or_else(|| match around {
                    Some(run) => exact_command(run, case),
                    None => exact_path(access, is_write, case),
                })
            }
            (Effect::Fetch(url), _) => {
                for_url(url, width).map(|pattern| Allowance::new(case.tool(), Covers::Url(pattern)))
            }
            (Effect::Unknown(_), _) => for_other_tool(case).filter(|_| width == Width::Wide),
        }?;
        if !rules.contains(&rule) {
            rules.push(rule);
        }
    }
    // Any rule for files covers a command that only prints.
    let is_for_files =
        |rule: &Allowance| matches!(rule.covers, Covers::Project | Covers::Temporary | Covers::Path(_));
    if !printers.is_empty() && !rules.iter().any(is_for_files) {
        if case.places.has_narrow_project() {
            rules.push(Allowance::new("read", Covers::Project));
        } else {
            for run in printers {
                let rule = prefix(run, case).or_else(|| exact_command(run, case))?;
                rules.extend(Some(rule).filter(|rule| !rules.contains(rule)));
            }
        }
    }
    (rules.len() <= PARTS).then_some(rules)
}

fn for_other_tool(case: &Case) -> Option<Allowance> {
    let call = case.inquiry.approval()?;
    let has_command = call.command.is_some() || !tools::commands_in(call).is_empty();
    (!has_command && call.url.is_none()).then(|| Allowance::new(&call.tool, Covers::AnyInput))
}

fn for_url(url: &Url, width: Width) -> Option<String> {
    let is_plain = url.has_host()
        && url.username().is_empty()
        && url.password().is_none()
        && !url.as_str().contains('*')
        && !url.path().contains('%');
    is_plain.then(|| match width {
        Width::Exact => url[..Position::AfterQuery].to_owned(),
        Width::Wide => format!("{}/*", &url[..Position::BeforePath]),
    })
}

fn for_command(effect: &Effect, run: &Run, case: &Case, width: Width) -> Option<Allowance> {
    let is_wide = width == Width::Wide && !effect.writes_protected_file();
    is_wide.then(|| prefix(run, case)).flatten().or_else(|| exact_command(run, case))
}

fn prefix(run: &Run, case: &Case) -> Option<Allowance> {
    let form = &run.form;
    let needs = form.destructive_until.max(form.outside_until);
    if !form.has_prefix || run.depends_on_input() || form.risky_until > 0 || needs > form.name_words {
        return None;
    }
    let within = match &run.folder {
        Folder::Start => None,
        Folder::Other(target) if target.is_in_project() => None,
        Folder::Other(target) => Some(shown(area_of(target, &case.places)?)),
        Folder::Unknown => return None,
    };
    let mut words = run.words.get(..form.name_words)?.to_vec();
    let mut covers: fn(String) -> Covers = Covers::Command;
    if let Some(last) = words
        .last_mut()
        .filter(|last| form.has_numbered_name && form.outside_until == 0 && is_plain(&last.text))
    {
        let is_number =
            |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_digit() || c == ANY_NUMBER);
        // The first three name the repository.
        let names: Vec<_> = last
            .text
            .split('/')
            .enumerate()
            .map(|(at, name)| if at > 2 && is_number(name) { "*" } else { name })
            .collect();
        *last = Word { is_glob: names.contains(&"*"), text: names.join("/"), may_split: false };
        covers = if last.is_glob { Covers::Pattern } else { covers };
    }
    Some(Allowance { within, ..Allowance::new(case.tool(), covers(spell(run, &words)? + " *")) })
}

fn exact_command(run: &Run, case: &Case) -> Option<Allowance> {
    // As a pattern's last word, a lone `*` would stand for any words.
    let pattern = spell(run, &run.words)
        .filter(|pattern| !run.depends_on_input() && pattern != "*" && !pattern.ends_with(" *"))?;
    Some(Allowance {
        folder: Some(case.name_of(&run.folder)?),
        ..Allowance::new(case.tool(), Covers::Command(pattern))
    })
}

fn is_plain(text: &str) -> bool {
    !text.is_empty()
        && text.chars().all(|c| c.is_alphanumeric() || c == ANY_NUMBER || "+,-./:=@_".contains(c))
}

/// The variables of `run` and these words, as a pattern that matches just them.
fn spell(run: &Run, words: &[Word]) -> Option<String> {
    let quote =
        |text: &str| if is_plain(text) { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) };
    let mut spelled = Vec::new();
    for variable in run.variables.iter().filter(|it| !variables::is_harmless(it)) {
        let (name, value) = variable
            .split_once('=')
            .filter(|(name, _)| variables::is_name(name) && !variables::steers_the_shell(name))?;
        spelled.push(format!("{name}={}", quote(value)));
    }
    for (at, word) in words.iter().enumerate() {
        // Bash would take the first word for an assignment, or for one of its own.
        let is_special =
            at == 0 && (word.text.contains('=') || RESERVED_WORDS.split(' ').any(|it| it == word.text));
        spelled.push(match word {
            Word { is_glob: true, text, .. } => {
                Some(text.clone()).filter(|text| at > 0 && is_plain(&text.replace(['*', '?'], "x")))?
            }
            Word { text, .. } if is_special => format!("'{}'", Some(text).filter(|text| is_plain(text))?),
            Word { text, .. } => quote(text),
        });
    }
    let is_showable = |pattern: &String| {
        pattern.len() <= PATTERN_BYTES
            && !pattern.contains([ANY_TEXT, ANY_NUMBER])
            && pi_bridge_protocol::text::is_visible(pattern)
    };
    Some(spelled.join(" ")).filter(is_showable)
}

fn tool_for(access: &Access, is_write: bool, case: &Case) -> String {
    match access.by {
        Accessor::OtherTool => case.tool().into(),
        _ => if is_write { "edit" } else { "read" }.into(),
    }
}

fn exact_path(access: &Access, is_write: bool, case: &Case) -> Option<Allowance> {
    let [only] = &access.target.readings[..] else { return None };
    let path = only.from_start.clone().unwrap_or_else(|| shown(&only.full));
    let is_spellable = !path.is_empty()
        && !path.contains(['\\', '*', '?'])
        && (only.from_start.is_none() || !path.starts_with('~'));
    (access.target.is_certain && access.reach == Reach::One && is_spellable)
        .then(|| Allowance::new(&tool_for(access, is_write, case), Covers::Path(globset::escape(&path))))
}

/// Reading or editing in the project, in the temporary folders, or in one other folder.
fn for_area(Access { target, reach, by }: &Access, is_write: bool, places: &Places) -> Option<Allowance> {
    let covers = match target {
        _ if *by == Accessor::OtherTool || (is_write && *reach != Reach::One) => return None,
        _ if places.is_near(target) => Covers::Project,
        _ if target.is_temporary(places) => Covers::Temporary,
        _ => Covers::Path(format!("{}/**", globset::escape(&shown(area_of(target, places)?)))),
    };
    Some(Allowance::new(if is_write { "edit" } else { "read" }, covers))
}

/// The folder to offer for a path outside the project: its repository, or else the folder that it is in.
fn area_of<'t>(target: &'t Target, places: &Places) -> Option<&'t Path> {
    let full = &target.real().full;
    let own = if target.entry == Entry::Folder { Some(&**full) } else { full.parent() };
    let folder = target.other_repository.as_deref().or(own)?;
    let is_plain = match places.home.as_ref().and_then(|home| folder.strip_prefix(home).ok()) {
        Some(inside) if inside.to_string_lossy().starts_with('.') => {
            HIDDEN_BUT_PLAIN.iter().any(|plain| inside.starts_with(plain))
        }
        Some(inside) => !inside.starts_with("Library") && !inside.starts_with("AppData"),
        None => {
            target.is_temporary(places)
                || (folder.components().count() > 2
                    && !SYSTEM_FOLDERS.iter().any(|it| folder.starts_with(it)))
        }
    };
    let is_spellable = folder.to_str().is_some_and(|text| cfg!(windows) || !text.contains('\\'));
    let holds_all =
        target.is_certain && target.readings.iter().all(|reading| reading.full.starts_with(folder));
    (is_plain && is_spellable && holds_all && !places.holds_home(folder)).then_some(folder)
}
