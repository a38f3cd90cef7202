//! What a call would do, in the terms that rules judge.

use std::fmt;

use pi_bridge_protocol::text::excerpt;
use url::Url;

use crate::places::Target;
use crate::programs::Form;
use crate::protected;
use crate::search::Search;
use crate::shell::Word;

#[derive(Clone, Debug)]
pub(crate) enum Effect {
    Run(Box<Run>),
    Read(Access),
    Write(Access),
    Fetch(Url),
    Unknown(Unknown),
}

/// Something that can't be told in advance.
#[derive(Clone, Debug)]
pub(crate) struct Unknown {
    /// The words go on from "it".
    pub(crate) why: String,
    pub(crate) hides: Hides,
}

/// What a deny could miss because of an unknown effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hides {
    Nothing,
    Path,
    /// Any command, and so any path too.
    Code,
}

/// Where a command runs.
#[derive(Clone, Debug)]
pub(crate) enum Folder {
    /// Where the agent began.
    Start,
    Other(Target),
    /// Only running the script would tell.
    Unknown,
}

/// One simple command.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    /// The program and its arguments. There is always one.
    pub(crate) words: Vec<Word>,
    /// What the script puts in its environment, each as `NAME=value`.
    pub(crate) variables: Vec<String>,
    /// The first word with no folder, in lower case.
    pub(crate) program: String,
    /// What else its shell calls the same command, in lower case.
    pub(crate) other_names: Vec<&'static str>,
    /// All in its words and variables that could name a program or a path.
    pub(crate) tokens: Vec<String>,
    pub(crate) folder: Folder,
    pub(crate) nature: Nature,
    pub(crate) form: Form,
    /// What it is known to read, write or run. A rule for the command covers these too.
    pub(crate) own: Vec<Effect>,
    /// The paths that its words could be, where it isn't known what it does with them.
    pub(crate) mentions: Vec<Target>,
    /// Whether one of those is a file that runs by itself, which it may write.
    pub(crate) names_protected_file: bool,
    /// Whether a pipe, a file or a here-document feeds it.
    pub(crate) has_input: bool,
    /// As the script spells it.
    pub(crate) source: String,
}

/// How much is known of a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Nature {
    /// It only steers the shell, as `cd` does, and needs no rule.
    Free,
    /// It does no more than its own effects say, so rules for those cover it.
    Understood,
    /// It needs a rule for the command.
    Other,
}

/// A path that is read or written.
#[derive(Clone, Debug)]
pub(crate) struct Access {
    pub(crate) target: Target,
    pub(crate) reach: Reach,
    pub(crate) by: Accessor,
}

/// How much of a folder is meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    /// The file, or the folder's list of names.
    One,
    /// The names at every depth.
    Names,
    /// The files at every depth.
    Contents(Search),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Accessor {
    Command,
    /// One of the tools that every agent has for files.
    FileTool,
    /// A tool that names a path, and may do anything to it.
    OtherTool,
}

impl Effect {
    pub(crate) fn unknown(why: impl Into<String>, hides: Hides) -> Self {
        Self::Unknown(Unknown { why: why.into(), hides })
    }

    /// Calls `visit` with this effect and each of its own, and the command that has it.
    pub(crate) fn visit<'a>(
        &'a self,
        inside: Option<&'a Run>,
        visit: &mut impl FnMut(&'a Self, Option<&'a Run>),
    ) {
        visit(self, inside);
        if let Self::Run(run) = self {
            run.own.iter().for_each(|own| own.visit(Some(run), visit));
        }
    }

    /// Whether it may write a file that later runs by itself.
    pub(crate) fn writes_protected_file(&self) -> bool {
        self.has(&|effect| match effect {
            Self::Write(access) => protected::runs_by_itself(&access.target),
            Self::Run(run) => run.names_protected_file,
            _ => false,
        })
    }

    /// Whether `is_it` holds for this effect, or for one of its own.
    pub(crate) fn has(&self, is_it: &impl Fn(&Self) -> bool) -> bool {
        is_it(self) || matches!(self, Self::Run(run) if run.own.iter().any(|own| own.has(is_it)))
    }

    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Run(_) => "run",
            Self::Read(_) => "read",
            Self::Write(_) => "write",
            Self::Fetch(_) => "fetch",
            Self::Unknown(_) => "unknown",
        }
    }

    /// The command, the path, the URL or the reason.
    pub(crate) fn subject(&self) -> String {
        match self {
            Self::Run(run) => excerpt(&run.source, 200).into(),
            Self::Read(access) | Self::Write(access) => access.to_string(),
            Self::Fetch(url) => excerpt(url.as_str(), 200).into(),
            Self::Unknown(Unknown { why, .. }) => format!("it {why}"),
        }
    }
}

impl Run {
    /// Whether what it does may lie in what it is fed, as with `psql` or `sh`.
    pub(crate) fn depends_on_input(&self) -> bool {
        self.has_input && (self.form.destructive_until == usize::MAX || self.form.is_foreign)
    }

    /// On Windows, `DOCKER~1.EXE` may be any program with a longer name.
    pub(crate) fn has_short_name(&self) -> bool {
        cfg!(windows) && self.program.contains('~')
    }

    pub(crate) fn has_unknown(&self) -> bool {
        self.own.iter().any(|own| matches!(own, Effect::Unknown(_)))
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (written, real) = (&self.target.readings[0], self.target.real());
        f.write_str(&written.shown())?;
        if written != real {
            write!(f, ", which leads to {}", real.shown())?;
        }
        if self.reach != Reach::One {
            f.write_str(" and all that it holds")?;
        }
        Ok(())
    }
}
