//! Which environment variables could change what a command runs.

use super::is_among;

/// These only change what is printed, or which of its own ways a program takes.
const HARMLESS: &str = "CARGO_INCREMENTAL CARGO_TERM_COLOR CGO_ENABLED CI CLICOLOR CLICOLOR_FORCE COLORTERM COLUMNS DEBIAN_FRONTEND DEBUG \
    FORCE_COLOR GH_PROMPT_DISABLED GIT_OPTIONAL_LOCKS GIT_TERMINAL_PROMPT GO111MODULE GOARCH GOMAXPROCS GOOS LANG LANGUAGE LC_ALL \
    LC_COLLATE LC_CTYPE LINES LOG_LEVEL NODE_ENV NODE_NO_WARNINGS NO_COLOR PYTHONDONTWRITEBYTECODE PYTHONHASHSEED PYTHONIOENCODING \
    PYTHONUNBUFFERED PYTHONUTF8 RUST_BACKTRACE RUST_LOG RUST_TEST_THREADS TERM TZ VERBOSE";

/// These name a program, and agents set them to one that does nothing.
const HELPERS: &str = "EDITOR GH_PAGER GIT_EDITOR GIT_PAGER GIT_SEQUENCE_EDITOR PAGER";

/// The shell itself acts on these or sets them, exported or not. So it does with all that start with `BASH`.
const STEERING: &str = "CDPATH DIRSTACK ENV EPOCHREALTIME EPOCHSECONDS EUID EXECIGNORE FUNCNAME GLOBIGNORE GROUPS HISTCMD IFS LINENO OLDPWD OPTARG \
    OPTIND PIPESTATUS POSIXLY_CORRECT PPID PROMPT_COMMAND PS4 PWD RANDOM REPLY SECONDS SHELLOPTS SRANDOM UID _ cdpath path";

/// A shell has often inherited these, and then a plain assignment reaches its commands too.
const INHERITED: &str = "BROWSER CC CFLAGS CLASSPATH CXX DATABASE_URL EDITOR GOBIN GOFLAGS GOPROXY GOROOT HOME KUBECONFIG LDFLAGS LESS LESSOPEN \
    MAKEFLAGS PAGER PATH SHELL TMPDIR USER VIRTUAL_ENV VISUAL";
const INHERITED_STARTS: &str = "AWS_ CARGO_ CONDA_ DOCKER_ DYLD_ GEM_ GH_ GITHUB_ GIT_ JAVA_ LD_ NODE_ NPM_ PERL PG PIP_ PYTHON RIPGREP_ RUBY RUST \
    SSH_ SSL_ UV_ XDG_ npm_";
const INHERITED_ENDS: &str = "_HOME _PROXY _proxy GOPATH MANPATH CONFIG_PATH";

pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Of `NAME=value`.
pub(crate) fn name_of(assignment: &str) -> &str {
    assignment.split_once('=').map_or(assignment, |(name, _)| name)
}

/// Whether an allow may skip this `NAME=value`. Any variable that isn't listed could change what runs.
pub(crate) fn is_harmless(assignment: &str) -> bool {
    let (name, value) = assignment.split_once('=').unwrap_or((assignment, ""));
    is_among(HARMLESS, name) || (is_among(HELPERS, name) && matches!(value, "" | ":" | "cat" | "true"))
}

pub(crate) fn steers_the_shell(name: &str) -> bool {
    name.starts_with("BASH") || is_among(STEERING, name)
}

pub(crate) fn is_likely_exported(name: &str) -> bool {
    is_among(INHERITED, name)
        || INHERITED_STARTS.split_ascii_whitespace().any(|start| name.starts_with(start))
        || INHERITED_ENDS.split_ascii_whitespace().any(|end| name.ends_with(end))
}
