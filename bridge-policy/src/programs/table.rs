//! The readers and writers. Each row lists the options that are *safe*, so any other one asks.
//!
//! An option is safe if the program still only reads or writes the paths that its row says. See
//! [`super::options`] for how they are written.

use super::toolboxes::{GH, GIT};
use super::{plain_name, starts_with_name};
use crate::shell::Word;

pub(super) struct Row {
    pub(super) name: &'static str,
    pub(super) operands: Operands,
    pub(super) options: &'static [&'static str],
}

/// What a program's operands are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operands {
    /// With any, it would do something else.
    None,
    /// Any words at all, of which none is a path or does harm as an option.
    AnyText,
    /// Words that aren't paths.
    Text,
    /// Files that it reads.
    Files,
    /// A file that it reads, and then one that it writes.
    InputOutput,
    /// Files, or folders whose files it compares.
    Compared,
    /// Folders that it lists, or else the current one.
    Listed,
    /// The same at every depth.
    Walked,
    /// Files that it writes.
    Written,
    Awk,
    Copy,
    Date,
    Fd,
    Find,
    Gh,
    GhApi,
    /// Revisions and paths.
    Git,
    /// A key, and perhaps a value for it.
    GitConfig,
    GitGrep,
    /// Names, but only to pick from a list. Otherwise it would make them.
    GitList,
    Grep,
    Jq,
    Lookup,
    Move,
    Printf,
    Remove,
    Ripgrep,
    Sed,
    Test,
}

pub(super) const fn row(name: &'static str, operands: Operands, options: &'static [&'static str]) -> Row {
    Row { name, operands, options }
}

/// The row for a command, and the words after its name.
pub(super) fn find(words: &[Word]) -> Option<(&'static Row, &[Word])> {
    let program = plain_name(&words[0].text);
    rows().find_map(|row| Some((row, &words[starts_with_name(&program, words, row.name)?..])))
}

pub(super) fn rows() -> impl Iterator<Item = &'static Row> {
    [PRINTERS, READERS, WRITERS, GIT, GH].into_iter().flatten()
}

const CHECKSUM: &str = "-btz --binary --text --tag";

#[rustfmt::skip]
const PRINTERS: &[Row] = &[
    row("[",        Operands::Test,    &[]),
    row("basename", Operands::AnyText, &[]),
    row("command",  Operands::Lookup,  &["-vV"]),
    row("date",     Operands::Date,    &["-uR -d= -I[=] --utc --date= --iso-8601[=] --rfc-3339="]),
    row("dirname",  Operands::AnyText, &[]),
    row("echo",     Operands::AnyText, &[]),
    row("expr",     Operands::AnyText, &[]),
    row("false",    Operands::AnyText, &[]),
    row("hostname", Operands::None,    &["-s"]),
    row("id",       Operands::Text,    &["-ugGn"]),
    row("nproc",    Operands::None,    &["--all"]),
    row("printf",   Operands::Printf,  &[]),
    row("pwd",      Operands::None,    &["-LP"]),
    row("seq",      Operands::AnyText, &[]),
    row("sleep",    Operands::AnyText, &[]),
    row("test",     Operands::Test,    &[]),
    row("tr",       Operands::AnyText, &[]),
    row("true",     Operands::AnyText, &[]),
    row("type",     Operands::AnyText, &[]),
    row("uname",    Operands::None,    &["-amnoprsv"]),
    row("which",    Operands::AnyText, &[]),
    row("whoami",   Operands::None,    &[]),
];

#[rustfmt::skip]
const READERS: &[Row] = &[
    row("awk",       Operands::Awk,         &["-F= -v="]),
    row("base64",    Operands::Files,       &["-d -w= --decode --wrap="]),
    row("cat",       Operands::Files,       &["-AbeEnstTuv --number --number-nonblank --show-all --squeeze-blank"]),
    row("cksum",     Operands::Files,       &[]),
    row("cmp",       Operands::Files,       &["-bls -n= --quiet --silent"]),
    row("column",    Operands::Files,       &["-tx -s= -c="]),
    row("comm",      Operands::Files,       &["-123"]),
    row("cut",       Operands::Files,       &["-s -b= -c= -d= -f= --complement --delimiter= --fields= --output-delimiter="]),
    row("diff",      Operands::Compared,    &["-abBcipqsuwyN -U= -W= --brief --color[=] --side-by-side --unified[=]"]),
    row("du",        Operands::Walked,      &["-achkmsx -d= --apparent-size --exclude= --human-readable --max-depth= --summarize"]),
    row("egrep",     Operands::Grep,        &["-ivwxcLloqHhnrs -e= -m= -A= -B= -C="]),
    row("fd",        Operands::Fd,          &["-HIsigFap0u -d= -e= -E= -t= --hidden --no-ignore --glob --max-depth= --extension= --exclude= --type="]),
    row("file",      Operands::Files,       &["-biL --brief --mime --mime-type"]),
    row("find",      Operands::Find,        &[]),
    row("fold",      Operands::Files,       &["-bs -w="]),
    row("grep",      Operands::Grep,        &["-EFGPivwxcLloqHhnzaIrsbZ -e= -f< -m= -A= -B= -C= -# --extended-regexp --fixed-strings \
                                               --perl-regexp --ignore-case --invert-match --word-regexp --count --files-with-matches \
                                               --files-without-match --only-matching --quiet --line-number --null --text --color[=] \
                                               --max-count= --after-context= --before-context= --context= \
                                               --recursive --regexp= --no-filename --with-filename --no-messages --line-regexp \
                                               --line-buffered --binary-files= --include= --exclude= --exclude-dir="]),
    row("head",      Operands::Files,       &["-# -qv -c= -n= --bytes= --lines="]),
    row("hexdump",   Operands::Files,       &["-Ccvx -n= -s="]),
    row("jq",        Operands::Jq,          &["-acejnrsCMRS --arg== --argjson== --compact-output --exit-status --indent= --null-input \
                                               --raw-input --raw-output --slurp --sort-keys --tab"]),
    row("ls",        Operands::Listed,      &["-1aAcCdfFgGhiklmnopqrRsStux --all --almost-all --color[=] --directory --full-time \
                                               --group-directories-first --human-readable --recursive --sort= --time-style="]),
    row("md5sum",    Operands::Files,       &[CHECKSUM]),
    row("nl",        Operands::Files,       &["-b= -n= -s= -v= -w="]),
    row("od",        Operands::Files,       &["-abcvx -A= -j= -N= -t="]),
    row("paste",     Operands::Files,       &["-s -d="]),
    row("readlink",  Operands::Files,       &["-efmn"]),
    row("realpath",  Operands::Files,       &["-ems"]),
    row("rev",       Operands::Files,       &[]),
    row("rg",        Operands::Ripgrep,     &["-0.abcFHiIlnNopPqsSuUvwx -A= -B= -C= -e= -f< -g= -j= -m= -M= -r= -t= -T= --after-context= \
                                               --before-context= --case-sensitive --color= --column --context= --count --count-matches --files \
                                               --files-with-matches --files-without-match --fixed-strings --glob= --heading --hidden --iglob= \
                                               --ignore-case --invert-match --json --line-number --max-columns= --max-count= --max-depth= \
                                               --max-filesize= --multiline --multiline-dotall --no-filename --no-heading --no-ignore \
                                               --no-ignore-vcs --no-line-number --no-messages --only-matching --pcre2 --quiet --regexp= \
                                               --replace= --smart-case --sort= --stats --text --trim --type= --type-not= --vimgrep \
                                               --with-filename --word-regexp"]),
    row("sha1sum",   Operands::Files,       &[CHECKSUM]),
    row("sha256sum", Operands::Files,       &[CHECKSUM]),
    row("sha512sum", Operands::Files,       &[CHECKSUM]),
    row("shasum",    Operands::Files,       &["-bt -a="]),
    row("sort",      Operands::Files,       &["-bdfghMnrsuVz -k= -t= -o> --key= --numeric-sort --output> --reverse --unique --version-sort"]),
    row("stat",      Operands::Files,       &["-fLt -c= --format= --printf="]),
    row("strings",   Operands::Files,       &["-a -n="]),
    row("tac",       Operands::Files,       &[]),
    row("tail",      Operands::Files,       &["-# -fFqv -c= -n= --bytes= --lines="]),
    row("tree",      Operands::Walked,      &["-adfFhiC -I= -L= -P= --dirsfirst --noreport --prune"]),
    row("uniq",      Operands::InputOutput, &["-cdiu -f= -s= --count"]),
    row("wc",        Operands::Files,       &["-clLmw --bytes --chars --lines --words"]),
    row("xxd",       Operands::InputOutput, &["-bpu -c= -g= -l= -s="]),
];

#[rustfmt::skip]
const WRITERS: &[Row] = &[
    row("cp",    Operands::Copy,    &["-afnprRv --force --recursive --verbose"]),
    row("mkdir", Operands::Written, &["-pv --parents --verbose"]),
    row("mv",    Operands::Move,    &["-fnv --force --verbose"]),
    row("rm",    Operands::Remove,  &["-frRv --force --recursive --verbose"]),
    row("rmdir", Operands::Written, &["-v"]),
    row("sed",   Operands::Sed,     &["-Enrsuz -e= -i[=] --expression= --in-place[=] --quiet --regexp-extended"]),
    row("tee",   Operands::Written, &["-a --append"]),
    row("touch", Operands::Written, &["-acm"]),
];
