//! Shells and interpreters, and where each gets its code.

use super::{Use, is_among, plain_name};
use crate::shell::{Word, is_stream};

const SHELLS: &str = "ash bash dash ksh sh zsh";

const INTERPRETERS: &str = "bun cmd csh deno expect fish gawk julia lua luajit mawk node nodejs nu osascript perl php powershell pwsh py pypy \
    python r rscript ruby tclsh tcsh ts-node tsx";

/// The options that leave it to run a file.
const SHELL_OPTIONS: &str = "-e -eu -ex -eux -l -n -u -x";
const INTERPRETER_OPTIONS: &str =
    "-B -I -O -u --enable-source-maps --experimental-strip-types --no-warnings --watch";

/// With one of these it runs nothing.
const QUESTIONS: &str = "-V --help --version";

/// Where the code comes from.
pub(super) enum Code {
    /// The word at this place names a file or a module.
    Named(usize),
    /// The option at this place gives it, or may.
    Option(usize),
    Input,
    Nowhere,
}

/// Its name with no version, as `python` of `python3.12`.
fn family(program: &Word) -> String {
    plain_name(&program.text).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').to_owned()
}

pub(super) fn is_interpreter(word: &Word) -> bool {
    let family = family(word);
    is_among(SHELLS, &family) || is_among(INTERPRETERS, &family)
}

/// `None` for any other program.
pub(super) fn code(words: &[Word]) -> Option<Code> {
    let family = family(&words[0]);
    let options = match &*family {
        shell if is_among(SHELLS, shell) => SHELL_OPTIONS,
        interpreter if is_among(INTERPRETERS, interpreter) => INTERPRETER_OPTIONS,
        _ => return None,
    };
    let has_subcommands = is_among("bun deno", &family);
    let is_skipped = |word: &Word| is_among(options, &word.text) || (has_subcommands && word.text == "run");
    let Some(at) = (1..words.len()).find(|&at| !is_skipped(&words[at])) else { return Some(Code::Input) };
    let word = &words[at];
    Some(match &*word.text {
        question
            if words.len() == 2
                && (is_among(QUESTIONS, question) || (question == "-v" && family == "node")) =>
        {
            Code::Nowhere
        }
        "-m" if family.starts_with("py") && words.get(at + 1).is_some_and(Word::is_known) => {
            Code::Named(at + 1)
        }
        // These take their program as an operand.
        _ if family.ends_with("awk") || is_among("cmd powershell", &family) => Code::Option(usize::MAX),
        "eval" | "exec" | "repl" => Code::Option(at),
        "-" => Code::Input,
        "--check" | "--test"
            if words[at + 1..].iter().all(|it| !it.is_option() || it.text.starts_with("--test-")) =>
        {
            Code::Named(at)
        }
        _ if word.is_option() => Code::Option(at),
        path if !word.is_known()
            || is_stream(path, false)
            || path.starts_with("/dev/")
            || path.starts_with("/proc/") =>
        {
            Code::Input
        }
        _ => Code::Named(at),
    })
}

/// The code that a command is handed, and that no rule for its name could know.
pub(crate) fn scripts(words: &[Word]) -> Option<Use> {
    if words[0].text == "eval" {
        let texts: Vec<_> = words[1..].iter().map(|word| &*word.text).collect();
        return Some(Use::Script { text: Some(texts.join(" ")), flag_at: usize::MAX });
    }
    match code(words)? {
        Code::Named(_) | Code::Nowhere => None,
        Code::Input => Some(Use::Script { text: None, flag_at: usize::MAX }),
        Code::Option(at) => {
            let is_command = |flag: &Word| {
                is_among(SHELLS, &family(&words[0])) && is_among("-c -ec -euc -lc -ic -xc", &flag.text)
            };
            let text = words
                .get(at)
                .filter(|flag| is_command(flag))
                .and_then(|_| words.get(at + 1))
                .filter(|text| !text.is_option());
            Some(Use::Script { text: text.map(|word| word.text.clone()), flag_at: at })
        }
    }
}
