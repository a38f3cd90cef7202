//! PowerShell's own commands. Many have the name of a Unix program, but other options.

use super::lexer::Token;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Does {
    /// Its operand is the folder to go to.
    Enter,
    /// Its operand is a file to read.
    Read,
    /// The same, after a pattern.
    Search,
    /// Its operand is a path to look at, or else the current folder.
    List,
    /// It only prints its operands, or reshapes its input.
    Print,
    /// It needs a rule for the command, and "always" offers only the exact one.
    Other,
    /// It runs code that it is given, or changes what later commands mean.
    Anything,
}

pub(super) struct Cmdlet {
    /// Its name, and then its aliases.
    names: &'static str,
    pub(super) does: Does,
    /// The parameters with which it does no more than that. One that takes a value ends in `=`.
    parameters: &'static str,
}

const fn cmdlet(names: &'static str, does: Does, parameters: &'static str) -> Cmdlet {
    Cmdlet { names, does, parameters }
}

/// In lower case.
#[rustfmt::skip]
pub(super) const CMDLETS: &[Cmdlet] = &[
    cmdlet("set-location cd chdir sl",    Does::Enter,  ""),
    cmdlet("push-location pushd",         Does::Enter,  ""),
    cmdlet("get-content cat gc type",     Does::Read,   "-raw -encoding= -first= -head= -last= -tail= -totalcount="),
    cmdlet("select-string sls",           Does::Search, "-casesensitive -list -notmatch -simplematch -context= -pattern="),
    cmdlet("get-childitem dir gci ls",    Does::List,   "-directory -file -force -name -recurse -depth="),
    cmdlet("get-item gi",                 Does::List,   "-force"),
    cmdlet("test-path",                   Does::List,   "-pathtype="),
    cmdlet("write-output echo write",     Does::Print,  ""),
    cmdlet("write-host",                  Does::Print,  "-nonewline"),
    cmdlet("get-location gl pwd",         Does::Print,  ""),
    cmdlet("get-date",                    Does::Print,  "-format="),
    cmdlet("start-sleep sleep",           Does::Print,  "-milliseconds= -seconds="),
    cmdlet("select-object select",        Does::Print,  "-unique -expandproperty= -first= -last= -property= -skip="),
    cmdlet("sort-object sort",            Does::Print,  "-descending -unique -property="),
    cmdlet("measure-object measure",      Does::Print,  "-character -line -word"),
    cmdlet("format-table ft",             Does::Print,  "-autosize"),
    cmdlet("format-list fl",              Does::Print,  ""),
    cmdlet("out-string",                  Does::Print,  ""),
    cmdlet("out-null",                    Does::Print,  ""),
    cmdlet("remove-item del erase rd ri rm rmdir", Does::Other, ""),
    cmdlet("copy-item copy cp cpi",       Does::Other,  ""),
    cmdlet("move-item mi move mv",        Does::Other,  ""),
    cmdlet("rename-item ren rni",         Does::Other,  ""),
    cmdlet("new-item md mkdir ni",        Does::Other,  ""),
    cmdlet("set-content sc",              Does::Other,  ""),
    cmdlet("add-content ac",              Does::Other,  ""),
    cmdlet("clear-content clc",           Does::Other,  ""),
    cmdlet("out-file",                    Does::Other,  ""),
    cmdlet("tee-object tee",              Does::Other,  ""),
    cmdlet("compare-object compare diff", Does::Other,  ""),
    cmdlet("stop-process kill spps",      Does::Other,  ""),
    cmdlet("invoke-webrequest curl iwr wget", Does::Other, ""),
    cmdlet("invoke-restmethod irm",       Does::Other,  ""),
    cmdlet("invoke-expression iex",       Does::Anything, ""),
    cmdlet("invoke-command icm",          Does::Anything, ""),
    cmdlet("invoke-item ii",              Does::Anything, ""),
    cmdlet("start-process saps start",    Does::Anything, ""),
    cmdlet("start-job sajb",              Does::Anything, ""),
    cmdlet("import-module ipmo",          Does::Anything, ""),
    cmdlet("import-alias ipal",           Does::Anything, ""),
    cmdlet("new-alias nal",               Does::Anything, ""),
    cmdlet("set-alias sal",               Does::Anything, ""),
    cmdlet("set-item si",                 Does::Anything, ""),
    cmdlet("set-variable set sv",         Does::Anything, ""),
    cmdlet("new-variable nv",             Does::Anything, ""),
    cmdlet("new-psdrive mount ndr",       Does::Anything, ""),
    cmdlet("pop-location popd",           Does::Anything, ""),
];

/// The cmdlet that this word calls, with or without its module's name in front.
pub(super) fn find(name: &str) -> Option<&'static Cmdlet> {
    let name = name.to_lowercase();
    let name = if name.starts_with("microsoft.powershell.") { name.rsplit('\\').next()? } else { &name };
    // On Unix that is the system's program, which reads and writes files.
    let is_program = cfg!(unix) && name == "sort";
    CMDLETS.iter().find(|cmdlet| !is_program && cmdlet.names().any(|known| known == name))
}

/// All the names of the cmdlet that this word calls.
pub(crate) fn cmdlet_names(word: &str) -> impl Iterator<Item = &'static str> + use<> {
    find(word).into_iter().flat_map(Cmdlet::names)
}

impl Cmdlet {
    pub(super) fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split(' ')
    }

    pub(super) fn parameters(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.parameters.split_ascii_whitespace()
    }

    /// The paths that it is given. `None` if it has a parameter that isn't known to be safe.
    pub(super) fn paths<'a>(&self, arguments: &[Token<'a>]) -> Option<Vec<&'a str>> {
        let (mut named, mut operands, mut has_pattern) = (Vec::new(), Vec::new(), false);
        let mut rest = arguments.iter();
        while let Some(word) = rest.next() {
            if word.is_quoted || !word.text.starts_with('-') {
                operands.push(word.text);
                continue;
            }
            let name = word.text.to_lowercase();
            let mut value =
                || rest.next().filter(|it| it.is_quoted || !it.text.starts_with('-')).map(|it| it.text);
            if self.does != Does::Print && matches!(&*name, "-path" | "-literalpath") {
                named.push(value()?);
            } else if self.parameters().find(|it| it.trim_end_matches('=') == name)?.ends_with('=') {
                value()?;
                has_pattern |= name == "-pattern";
            }
        }
        let texts = match self.does {
            Does::Print => operands.len(),
            Does::Search => usize::from(!has_pattern),
            _ => 0,
        };
        named.extend(operands.get(texts..)?);
        // A second one would be a filter, which can lead into another folder.
        (named.len() <= 1).then_some(named)
    }
}
