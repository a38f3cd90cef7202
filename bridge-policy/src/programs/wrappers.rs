//! The programs that run the command in their arguments.

use super::options::{Parsed, parse_leading};
use super::{is_the_usual_one, plain_name, starts_with_name, variables};
use crate::shell::{ANY_TEXT, Word};

/// The command inside another.
pub(crate) struct Inner {
    pub(crate) words: Vec<Word>,
    /// What the wrapper adds to its environment.
    pub(crate) variables: Vec<String>,
    /// The folders that the wrapper changes to, in turn.
    pub(crate) folders: Vec<Word>,
    /// How many more words come before its arguments than would without the wrapper.
    pub(crate) skipped: usize,
    pub(crate) wrapping: Wrapping,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wrapping {
    /// It changes nothing that matters, so a rule for the inner command covers it.
    Plain,
    /// It picks the program or its surroundings, as `uv run` does, and needs a rule of its own.
    Runner,
    /// It may change anything, as `sudo` or an option that we don't know may.
    Powerful,
}

struct Wrapper {
    name: &'static str,
    wrapping: Wrapping,
    /// The safe ones.
    options: &'static str,
    /// Others that take a value, which must be known to find the command.
    other_options: &'static str,
    /// How many operands come before the command.
    operands: usize,
}

const fn wrapper(
    name: &'static str,
    wrapping: Wrapping,
    options: &'static str,
    other_options: &'static str,
    operands: usize,
) -> Wrapper {
    Wrapper { name, wrapping, options, other_options, operands }
}

#[rustfmt::skip]
const WRAPPERS: &[Wrapper] = &[
    wrapper("command",     Wrapping::Plain,    "", "", 0),
    wrapper("env",         Wrapping::Plain,    "-C= --chdir=", "-u= --unset=", 0),
    wrapper("git",         Wrapping::Plain,    "-C= -P --no-pager --no-optional-locks", "-c= --config-env= --git-dir= --namespace= --work-tree=", 0),
    wrapper("gtimeout",    Wrapping::Plain,    "-k= -s=", "", 1),
    wrapper("nice",        Wrapping::Plain,    "-# -n=", "", 0),
    wrapper("nohup",       Wrapping::Plain,    "", "", 0),
    wrapper("stdbuf",      Wrapping::Plain,    "-e= -i= -o=", "", 0),
    wrapper("time",        Wrapping::Plain,    "-lpv", "-f= -o=", 0),
    wrapper("timeout",     Wrapping::Plain,    "-v -k= -s= --foreground --kill-after= --preserve-status --signal=", "", 1),
    wrapper("xargs",       Wrapping::Plain,    "-0rt -d= -I= -L= -n= -P= --no-run-if-empty --null", "-a= -E= -J= -s=", 0),
    wrapper("bundle exec", Wrapping::Runner,   "", "", 0),
    wrapper("bunx",        Wrapping::Runner,   "--bun", "-p=", 0),
    wrapper("hatch run",   Wrapping::Runner,   "", "", 0),
    wrapper("npm exec",    Wrapping::Runner,   "--no", "-p= -w= --package=", 0),
    wrapper("npx",         Wrapping::Runner,   "-y --no --no-install --yes", "-p= --package=", 0),
    wrapper("pdm run",     Wrapping::Runner,   "", "", 0),
    wrapper("pipenv run",  Wrapping::Runner,   "", "", 0),
    wrapper("pipx run",    Wrapping::Runner,   "", "--spec=", 0),
    wrapper("pixi run",    Wrapping::Runner,   "-e=", "", 0),
    wrapper("pnpm dlx",    Wrapping::Runner,   "", "--package=", 0),
    wrapper("pnpm exec",   Wrapping::Runner,   "", "", 0),
    wrapper("poetry run",  Wrapping::Runner,   "", "", 0),
    wrapper("uv run",      Wrapping::Runner,   "-mq -p= --all-extras --all-groups --dev --env-file= --extra= --frozen --group= --locked --no-project \
                                                --no-sync --package= --python= --quiet --with=", "--directory= --project=", 0),
    wrapper("uvx",         Wrapping::Runner,   "-q", "--from= --python= --with=", 0),
    wrapper("yarn dlx",    Wrapping::Runner,   "", "-p=", 0),
    wrapper("yarn exec",   Wrapping::Runner,   "", "", 0),
    wrapper("builtin",     Wrapping::Powerful, "", "", 0),
    wrapper("busybox",     Wrapping::Powerful, "", "", 0),
    wrapper("doas",        Wrapping::Powerful, "", "-u=", 0),
    wrapper("exec",        Wrapping::Powerful, "", "-a=", 0),
    wrapper("flock",       Wrapping::Powerful, "", "-w=", 1),
    wrapper("setsid",      Wrapping::Powerful, "", "", 0),
    wrapper("sudo",        Wrapping::Powerful, "", "-g= -p= -u= --user=", 0),
];

/// `None` if the command is no wrapper, or wraps nothing.
pub(crate) fn inner_command(words: &[Word]) -> Option<Inner> {
    let program = plain_name(&words[0].text);
    let (wrapper, length) =
        WRAPPERS.iter().find_map(|it| Some((it, starts_with_name(&program, words, it.name)?)))?;
    let (parsed, rest) = parse_leading(&[wrapper.options, wrapper.other_options], &words[length..]);
    let (operands, mut rest) = rest.split_at_checked(wrapper.operands)?;
    let mut assignments = Vec::new();
    while matches!(wrapper.name, "env" | "sudo")
        && rest
            .first()
            .is_some_and(|word| variables::is_name(variables::name_of(&word.text)) && word.text.contains('='))
    {
        assignments.extend(rest.split_off_first());
    }
    // It only looks the command up.
    let is_lookup =
        wrapper.name == "command" && words.get(1).is_some_and(|word| matches!(&*word.text, "-v" | "-V"));
    if rest.is_empty() || is_lookup || (wrapper.name == "git" && rest.len() + 1 == words.len()) {
        return None;
    }
    let is_safe = is_the_usual_one(&words[0])
        && !parse_leading(&[wrapper.options], &words[length..]).0.has_unknown
        && !operands.iter().any(|word| word.may_hide_option() || word.is_glob)
        && !words[..words.len() - rest.len()].iter().any(|word| word.may_split || word.is_glob);
    let inner_words = match wrapper.name {
        "git" => [&words[..1], rest].concat(),
        "xargs" => with_input(rest, &parsed),
        _ => rest.to_vec(),
    };
    Some(Inner {
        words: inner_words,
        variables: assignments.iter().map(|word| word.text.clone()).collect(),
        folders: parsed.values("-C --chdir --directory").cloned().collect(),
        skipped: words.len() - rest.len() - usize::from(wrapper.name == "git"),
        wrapping: if is_safe { wrapper.wrapping } else { Wrapping::Powerful },
    })
}

/// The command that `xargs` runs, with what it reads in its place.
fn with_input(words: &[Word], parsed: &Parsed) -> Vec<Word> {
    match parsed.values("-I").last() {
        // A later option may put xargs back to adding words.
        Some(mark) if mark.is_known() && !mark.text.is_empty() && !parsed.has("-L -n") => words
            .iter()
            .map(|word| Word { text: word.text.replace(&mark.text, &ANY_TEXT.to_string()), ..word.clone() })
            .collect(),
        Some(_) => vec![Word::anything()],
        None => words.iter().cloned().chain([Word::anything()]).collect(),
    }
}
