//! What is known of particular programs. A program that isn't known needs a rule for its command.

mod files;
mod form;
mod forms;
mod interpreters;
mod languages;
mod options;
mod table;
mod toolboxes;
pub(crate) mod variables;
mod wrappers;

pub(crate) use self::form::Form;
pub(crate) use self::interpreters::scripts;
use self::table::Operands;
pub(crate) use self::toolboxes::git_setting;
pub(crate) use self::wrappers::{Inner, Wrapping, inner_command};
use crate::effect::Reach;
use crate::shell::Word;

/// Built-ins that run their arguments in the shell itself, or change what later commands mean.
const SHELL_CHANGERS: &str = ". alias bind cd compgen complete declare enable eval exec export fc getopts hash history \
    jobs let local mapfile popd pushd read readarray readonly set shopt source trap typeset unalias unset wait";

/// Something that a command does with one of its words.
#[derive(Clone, Debug)]
pub(crate) enum Use {
    Read(Word, Reach),
    Write(Word, Reach),
    /// It writes `place`, or if that is a folder, the file in it that is called like `name`.
    WriteInto {
        place: Word,
        name: Word,
    },
    /// It takes a file, or a whole folder, away from here.
    Move(Word),
    /// It runs code that it is given. `text` is that code if it is a shell's, and `flag_at` the word that asks for it.
    Script {
        text: Option<String>,
        flag_at: usize,
    },
}

/// What a known reader or writer does.
#[derive(Debug, Default)]
pub(crate) struct Description {
    pub(crate) uses: Vec<Use>,
    /// Whether it does nothing else. It may, with an option that isn't known to be safe.
    pub(crate) is_complete: bool,
}

/// `None` if the program is no reader or writer that we know.
pub(crate) fn describe(words: &[Word]) -> Option<Description> {
    let (row, arguments) = table::find(words)?;
    let mut described = match row.operands {
        Operands::Find => files::find(arguments),
        Operands::Test => files::test(row.name, arguments),
        Operands::Printf => files::printf(arguments),
        _ => files::describe(row, options::parse(row.options, arguments)),
    };
    described.is_complete &= is_the_usual_one(&words[0]);
    Some(described)
}

/// Whether later commands may run in another folder, or with other variables, than the script shows.
pub(crate) fn changes_shell(words: &[Word]) -> bool {
    match (&*words[0].text, &words[1..]) {
        ("command" | "builtin", rest) => {
            !rest.first().is_some_and(|first| matches!(&*first.text, "-v" | "-V"))
                && rest
                    .iter()
                    .position(|word| !word.is_option())
                    .is_some_and(|at| changes_shell(&rest[at..=at]))
        }
        ("printf", rest) => {
            rest.first().is_some_and(|first| first.text.starts_with("-v") || first.may_hide_option())
        }
        (program, _) => !words[0].is_known() || is_among(SHELL_CHANGERS, program),
    }
}

pub(crate) fn base_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// A program's name with no folder, `@version` or Windows ending, in lower case, as some systems would find it.
pub(crate) fn plain_name(program: &str) -> String {
    let mut name = base_name(program).to_lowercase();
    name.truncate(name.rfind('@').filter(|&at| at > 0).unwrap_or(name.len()));
    let whole = name.trim_end_matches(['.', ' ']);
    let stem = [".exe", ".cmd", ".bat", ".com", ".ps1"].iter().find_map(|ending| whole.strip_suffix(ending));
    name.truncate(stem.map_or(name.len(), str::len));
    name
}

/// Whether `given` is another name of the subcommand `wanted`.
pub(crate) fn is_alias(program: &str, wanted: &str, given: &str) -> bool {
    const ALIASES: &[&str] = &["add i in install", "r remove rm un uninstall", "run run-script", "t test"];
    matches!(program, "bun" | "npm" | "pnpm" | "yarn")
        && ALIASES.iter().any(|names| is_among(names, wanted) && is_among(names, given))
}

/// `./cat` may be anything, whatever it is called.
fn is_the_usual_one(program: &Word) -> bool {
    let name = ["/bin/", "/usr/bin/"].iter().find_map(|folder| program.text.strip_prefix(folder));
    name.unwrap_or(&program.text) == plain_name(&program.text)
}

/// The tables keep their lists as words with spaces between them.
fn is_among(list: &str, word: &str) -> bool {
    list.contains(word) && list.split_ascii_whitespace().any(|known| known == word)
}

/// How many of `words` spell `name`, such as `git stash list`, if they start with it.
fn starts_with_name(program: &str, words: &[Word], name: &str) -> Option<usize> {
    if name.as_bytes().first() != program.as_bytes().first() {
        return None;
    }
    let rest = name.strip_prefix(program).filter(|rest| rest.is_empty() || rest.starts_with(' '))?;
    let mut length = 1;
    for part in rest.split_ascii_whitespace() {
        words.get(length).filter(|word| word.text == part)?;
        length += 1;
    }
    Some(length)
}

#[cfg(test)]
mod tests;
