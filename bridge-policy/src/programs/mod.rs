//! What is known of particular programs. It only ever makes a rule allow less, and is never complete.

use crate::shell::Word;

/// Built-ins that run their arguments, or change what later commands mean.
const SHELL_CHANGERS: &[&str] = &[
    ".",
    "alias",
    "bind",
    "builtin",
    "command",
    "compgen",
    "complete",
    "declare",
    "enable",
    "eval",
    "exec",
    "export",
    "fc",
    "getopts",
    "hash",
    "history",
    "jobs",
    "let",
    "local",
    "mapfile",
    "read",
    "readarray",
    "readonly",
    "set",
    "shopt",
    "source",
    "trap",
    "typeset",
    "unset",
    "wait",
];

/// Shells, interpreters and wrappers: what follows them may be any command.
const RUNNERS: &[&str] = &[
    "ash",
    "awk",
    "bash",
    "bun",
    "bunx",
    "busybox",
    "chroot",
    "cmd",
    "csh",
    "dash",
    "deno",
    "doas",
    "env",
    "expect",
    "fish",
    "flock",
    "gawk",
    "ionice",
    "java",
    "julia",
    "ksh",
    "lua",
    "luajit",
    "mawk",
    "nice",
    "node",
    "nodejs",
    "nohup",
    "npx",
    "nu",
    "osascript",
    "parallel",
    "perl",
    "php",
    "pipx",
    "pkexec",
    "powershell",
    "pwsh",
    "py",
    "pypy",
    "python",
    "r",
    "rscript",
    "ruby",
    "runuser",
    "script",
    "sed",
    "setsid",
    "sh",
    "ssh",
    "stdbuf",
    "strace",
    "su",
    "sudo",
    "tclsh",
    "tcsh",
    "timeout",
    "ts-node",
    "tsx",
    "uvx",
    "watch",
    "xargs",
    "zsh",
];

const DESTROYERS: &[&str] =
    &["chmod", "chown", "dd", "kill", "mkfs", "mv", "pkill", "rm", "rmdir", "shred", "truncate", "unlink"];

/// Programs whose first plain word says what they do.
const TOOLBOXES: &[&str] =
    &["cargo", "docker", "gh", "git", "go", "kubectl", "npm", "pip", "pnpm", "uv", "yarn"];

/// The flags with which a program that otherwise reads runs or writes something.
const RISKY_FLAGS: &[(&str, &[&str])] = &[
    ("cargo", &["--config", "-Z"]),
    ("fd", &["-x", "-X", "--exec", "--exec-batch"]),
    ("find", &["-delete", "-exec", "-execdir", "-fls", "-fprint", "-fprint0", "-fprintf", "-ok", "-okdir"]),
    (
        "git",
        &[
            "--config-env",
            "--exec",
            "--exec-path",
            "--ext-diff",
            "--open-files-in-pager",
            "--output",
            "--receive-pack",
            "--upload-pack",
            "-O",
        ],
    ),
    ("go", &["-exec", "-toolexec", "--exec", "--toolexec"]),
    ("rg", &["--hostname-bin", "--pre"]),
    ("sed", &["-i", "--in-place"]),
    ("sort", &["-o", "--compress-program", "--output"]),
    ("tar", &["-I", "--checkpoint-action", "--to-command", "--use-compress-program"]),
    ("test", &["-v"]),
    ("[", &["-v"]),
    ("printf", &["-v"]),
    ("tree", &["-o"]),
];

pub(crate) fn base_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

/// Whether `program` is in `list`, whatever its folder, letter case or version.
fn is_among(list: &[&str], program: &str) -> bool {
    let name = base_name(program).split('.').find(|part| !part.is_empty()).unwrap_or(program);
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit());
    list.iter().any(|known| known.eq_ignore_ascii_case(name))
}

pub(crate) fn runs_others(program: &str) -> bool {
    is_among(RUNNERS, program) || is_among(SHELL_CHANGERS, program) || is_among(&["find"], program)
}

/// Whether a `*` may stand for the words of `command` from `start` on.
pub(crate) fn wildcard_covers(command: &[Word], start: usize) -> bool {
    let (program, wild) = (base_name(&command[0].text), &command[start.max(1)..]);
    let flags = RISKY_FLAGS.iter().find(|(name, _)| *name == program).map_or(&[][..], |(_, flags)| flags);
    let is_risky = |word: &Word| match program {
        // `%n` assigns to a variable.
        "printf"
            if word.text.split('%').skip(1).any(|it| {
                it.trim_start_matches(|c: char| !c.is_alphabetic() || "hjlLtz".contains(c)).starts_with('n')
            }) =>
        {
            true
        }
        // Before its subcommand, `-c` sets any configuration.
        "git" if start <= 1 && word.text == "-c" => true,
        _ => flags.iter().any(|flag| spells(&word.text, flag)),
    };
    let changes_shell = SHELL_CHANGERS.contains(&program) && (start == 0 || !wild.is_empty());
    !changes_shell && !wild.iter().any(is_risky)
}

/// Whether a program may take `word` for `flag`: with a value, cut short, or among other letters.
fn spells(word: &str, flag: &str) -> bool {
    let name = word.split('=').next().unwrap_or(word);
    match (flag.strip_prefix("--"), flag.len()) {
        (Some(_), _) => name.len() > 2 && flag.starts_with(name),
        (None, 2) => word.starts_with('-') && !word.starts_with("--") && word.contains(&flag[1..]),
        (None, _) => name == flag,
    }
}

/// How many words of `command` make a prefix that is fit to suggest, if any do.
pub(crate) fn safe_prefix(command: &[Word]) -> Option<usize> {
    let program = &command.first()?.text;
    if [RUNNERS, SHELL_CHANGERS, DESTROYERS].iter().any(|list| is_among(list, program)) {
        return None;
    }
    let name = |at: usize| {
        let is_name = |text: &&str| {
            text.starts_with(char::is_alphabetic)
                && text.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c))
        };
        command.get(at).map(|word| word.text.as_str()).filter(is_name)
    };
    match name(1) {
        Some("exec" | "x" | "dlx" | "rm" | "eval") => None,
        Some("run") => name(2).filter(|script| !runs_others(script)).map(|_| 3),
        Some(_) => Some(2),
        None => (!is_among(TOOLBOXES, program)).then_some(1),
    }
}
