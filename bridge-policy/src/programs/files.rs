//! Which files a reader or writer touches, by its operands and options.

use super::options::{Parsed, Takes};
use super::table::{Operands, Row};
use super::{Description, Use, is_among, languages, toolboxes};
use crate::effect::Reach;
use crate::search::{Filter, Search};
use crate::shell::Word;

pub(super) fn describe(row: &Row, parsed: Parsed) -> Description {
    let operands = &parsed.operands[..];
    let mut described = match row.operands {
        Operands::AnyText => return only_if(true),
        Operands::Text | Operands::Find | Operands::Test | Operands::Printf => only_if(true),
        Operands::None => only_if(operands.is_empty()),
        Operands::Lookup => only_if(parsed.has("-v -V")),
        // Any other operand sets the clock.
        Operands::Date => only_if(operands.iter().all(|word| word.text.starts_with('+'))),
        Operands::Files => doing(reads(operands, &Reach::One)),
        Operands::InputOutput => {
            let (input, output) = operands.split_at(operands.len().min(1));
            doing([reads(input, &Reach::One), writes(output, &Reach::One)].concat())
        }
        Operands::Compared => doing(reads(operands, &Reach::Contents(Search::default()))),
        Operands::Listed if !parsed.has("-R --recursive") => doing(reads_or_here(operands, &Reach::One)),
        Operands::Listed | Operands::Walked => doing(reads_or_here(operands, &Reach::Names)),
        Operands::Fd => doing(reads_or_here(operands.get(1..).unwrap_or_default(), &Reach::Names)),
        Operands::Written => doing(writes(operands, &Reach::One)),
        Operands::Remove => doing(writes(operands, &reach_of(&parsed))),
        Operands::Copy | Operands::Move => copy(&parsed, row.operands == Operands::Move),
        Operands::Grep => doing(grep(&parsed)),
        Operands::Ripgrep => doing(ripgrep(&parsed)),
        Operands::Sed => sed(&parsed),
        Operands::Awk => with_program(operands, languages::awk_only_reads),
        Operands::Jq => with_program(operands, languages::jq_only_reads),
        Operands::Git => doing(toolboxes::git(operands)),
        Operands::GitConfig => toolboxes::git_config(&parsed),
        Operands::GitGrep => doing(git_grep(&parsed)),
        Operands::GitList => toolboxes::git_list(&parsed),
        Operands::Gh => toolboxes::gh(&parsed, row.name),
        Operands::GhApi => toolboxes::gh_api(&parsed),
    };
    for option in parsed.options {
        match (option.takes, option.value) {
            (Takes::Input, Some(path)) => described.uses.push(Use::Read(path, Reach::One)),
            (Takes::Output, Some(path)) => described.uses.push(Use::Write(path, Reach::One)),
            _ => {}
        }
    }
    described.is_complete &= !parsed.has_unknown;
    described
}

fn only_if(is_complete: bool) -> Description {
    Description { uses: Vec::new(), is_complete }
}

fn doing(uses: Vec<Use>) -> Description {
    Description { uses, is_complete: true }
}

fn reads(paths: &[Word], reach: &Reach) -> Vec<Use> {
    paths.iter().filter(|path| path.text != "-").map(|path| Use::Read(path.clone(), reach.clone())).collect()
}

fn reads_or_here(paths: &[Word], reach: &Reach) -> Vec<Use> {
    if paths.is_empty() { reads(&[Word::plain(".")], reach) } else { reads(paths, reach) }
}

fn writes(paths: &[Word], reach: &Reach) -> Vec<Use> {
    paths.iter().map(|path| Use::Write(path.clone(), reach.clone())).collect()
}

fn reach_of(parsed: &Parsed) -> Reach {
    if parsed.has("-a -r -R --recursive") { Reach::Contents(Search::default()) } else { Reach::One }
}

fn copy(parsed: &Parsed, is_move: bool) -> Description {
    let Some((place, sources)) = parsed.operands.split_last() else { return only_if(false) };
    let mut uses = Vec::new();
    for source in sources {
        uses.push(Use::Read(source.clone(), reach_of(parsed)));
        uses.push(match reach_of(parsed) {
            Reach::One => Use::WriteInto { place: place.clone(), name: source.clone() },
            tree => Use::Write(Word { text: format!("{}/", place.text), ..place.clone() }, tree),
        });
        uses.extend(is_move.then(|| Use::Move(source.clone())));
    }
    // A glob's matches may be fewer than were found, so the last that was found may not be the place.
    Description { uses, is_complete: !sources.is_empty() && !place.is_glob }
}

/// The operands after the pattern, unless an option has given that.
fn searched(parsed: &Parsed) -> &[Word] {
    let has_pattern = parsed.has("-e -f --regexp --files");
    parsed.operands.get(usize::from(!has_pattern)..).unwrap_or_default()
}

fn grep(parsed: &Parsed) -> Vec<Use> {
    // An option that we don't know may be `-R`.
    if !parsed.has("-r --recursive") && !parsed.has_unknown {
        return reads(searched(parsed), &Reach::One);
    }
    let filters = parsed.options.iter().filter_map(|option| {
        let glob = option.value.as_ref()?;
        match &*option.name {
            "--include" if glob.is_known() => Some(Filter::Include(glob.text.clone())),
            "--include" => Some(Filter::Include("*".into())),
            "--exclude" => Some(Filter::Exclude(glob.text.clone())),
            "--exclude-dir" => Some(Filter::ExcludeFolder(glob.text.clone())),
            _ => None,
        }
    });
    reads_or_here(
        searched(parsed),
        &Reach::Contents(Search { filters: filters.collect(), ..Search::default() }),
    )
}

fn ripgrep(parsed: &Parsed) -> Vec<Use> {
    if parsed.has("--files") {
        return reads_or_here(searched(parsed), &Reach::Names);
    }
    let unrestricted = parsed.given("-u").count();
    let filters = parsed.given("-g --glob --iglob").filter_map(|option| {
        let glob = option.value.as_ref()?;
        Some(match glob.text.strip_prefix('!') {
            Some(excluded) => Filter::Exclude(excluded.into()),
            None if glob.is_known() && option.name != "--iglob" => Filter::Include(glob.text.clone()),
            None => Filter::Include("*".into()),
        })
    });
    let search = Search {
        skips_hidden: !parsed.has_unknown && unrestricted < 2 && !parsed.has("-. --hidden"),
        skips_ignored: !parsed.has_unknown && unrestricted == 0 && !parsed.has("--no-ignore --no-ignore-vcs"),
        filters: filters.collect(),
        found: Vec::new(),
    };
    reads_or_here(searched(parsed), &Reach::Contents(search))
}

fn git_grep(parsed: &Parsed) -> Vec<Use> {
    let tracked = Reach::Contents(Search { skips_ignored: !parsed.has_unknown, ..Search::default() });
    [toolboxes::git(searched(parsed)), reads(&[Word::plain(".")], &tracked)].concat()
}

fn script_if(is_script: bool) -> Option<Use> {
    is_script.then_some(Use::Script { text: None, flag_at: usize::MAX })
}

/// A program in a small language, and then the files that it reads.
fn with_program(operands: &[Word], only_reads: fn(&str) -> bool) -> Description {
    let Some((program, files)) = operands.split_first() else { return only_if(true) };
    let is_script = !program.is_known() || !only_reads(&program.text);
    doing(reads(files, &Reach::One).into_iter().chain(script_if(is_script)).collect())
}

fn sed(parsed: &Parsed) -> Description {
    let mut operands = &parsed.operands[..];
    let in_place = parsed.given("-i --in-place").last();
    let mut suffix = in_place.and_then(|option| option.value.clone());
    let mut is_complete = true;
    // The sed of macOS takes the word after `-i` for the suffix of a backup.
    if in_place.is_some() && suffix.is_none() {
        match operands.split_first() {
            Some((first, rest)) if first.text.is_empty() => operands = rest,
            _ => is_complete = !cfg!(target_os = "macos"),
        }
    }
    let mut scripts: Vec<_> = parsed.values("-e --expression").collect();
    if scripts.is_empty() {
        scripts.extend(operands.split_off_first());
    }
    let is_script =
        parsed.has_unknown || !scripts.iter().all(|script| languages::sed_only_edits(&script.text));
    let mut uses =
        if in_place.is_some() { writes(operands, &Reach::One) } else { reads(operands, &Reach::One) };
    if let Some(Word { text: suffix, .. }) = suffix.take() {
        is_complete &= !suffix.contains(['/', '*']);
        let backups: Vec<_> =
            operands.iter().map(|file| Word::plain(format!("{}{suffix}", file.text))).collect();
        uses.extend(writes(&backups, &Reach::One));
    }
    uses.extend(script_if(is_script));
    Description { uses, is_complete }
}

/// The tests and actions of `find` that only pick and print, with no argument and with one.
pub(super) const FIND_FLAGS: &str = "( ) ! -a -and -depth -empty -executable -false -ls -not -o -or -print -print0 -prune -quit -readable -true -xdev";
pub(super) const FIND_TESTS: &str = "-amin -cmin -ctime -group -iname -ipath -iregex -maxdepth -mindepth -mmin -mtime -name -newer -newermt -path \
    -perm -printf -regex -size -type -user -wholename";

pub(super) fn find(arguments: &[Word]) -> Description {
    let is_expression = |word: &Word| word.is_option() || matches!(&*word.text, "(" | "!");
    let (paths, mut expression) =
        arguments.split_at(arguments.iter().position(is_expression).unwrap_or(arguments.len()));
    let mut is_complete = !paths.iter().any(Word::may_hide_option);
    while let Some(word) = expression.split_off_first() {
        // The shell may turn a glob into several words, and then `find` refuses them.
        is_complete &= is_among(FIND_FLAGS, &word.text)
            || (is_among(FIND_TESTS, &word.text)
                && expression.split_off_first().is_some_and(|value| !value.may_split));
    }
    let reach = if is_complete { Reach::Names } else { Reach::Contents(Search::default()) };
    Description { uses: reads_or_here(paths, &reach), is_complete }
}

/// `test` and `[`. Only fixed shapes count, since `-v` evaluates its operand.
pub(super) fn test(name: &str, mut arguments: &[Word]) -> Description {
    if name == "[" {
        arguments.split_off_last();
    }
    if arguments.len() > 2 && arguments[0].text == "!" {
        arguments = &arguments[1..];
    }
    match arguments {
        _ if arguments.iter().any(|word| word.may_split) => only_if(false),
        [] | [_] => only_if(true),
        [operator, path] if is_among("-d -e -f -h -L -r -s -w -x", &operator.text) => {
            doing(reads(std::slice::from_ref(path), &Reach::One))
        }
        [operator, _] => only_if(is_among("! -n -z", &operator.text)),
        [_, operator, _] => only_if(is_among("= == != -eq -ne -lt -le -gt -ge", &operator.text)),
        _ => only_if(false),
    }
}

/// With `-v`, or with `%n` in its format, it assigns to a variable, which can run a command.
pub(super) fn printf(arguments: &[Word]) -> Description {
    let assigns = |conversion: &str| {
        conversion.trim_start_matches(|c: char| !c.is_alphabetic() || "hjlLtz".contains(c)).starts_with('n')
    };
    only_if(arguments.first().is_some_and(|format| {
        let text = format.text.replace("%%", "");
        format.is_known() && !format.is_glob && !format.is_option() && !text.split('%').skip(1).any(assigns)
    }))
}
