//! Checks each row of the table against the real program, as Debian builds it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::programs::files::{FIND_FLAGS, FIND_TESTS};
use crate::programs::is_among;
use crate::programs::options::{Takes, entries};
use crate::programs::table::{Operands, Row, rows};

/// What programs say of an option that they don't have.
const UNKNOWN: &[&str] = &[
    "illegal option",
    "invalid option",
    "not an option",
    "unexpected argument",
    "unknown flag",
    "unknown option",
    "unknown predicate",
    "unknown shorthand",
    "unknown switch",
    "unrecognized",
    "wasn't expected",
];

/// Each option of a row, spelled alone.
fn options(row: &Row) -> Vec<(String, Takes)> {
    if row.operands == Operands::Find {
        let takes =
            |list: &'static str, takes| list.split_ascii_whitespace().map(move |name| (name.into(), takes));
        return takes(FIND_FLAGS, Takes::Nothing)
            .chain(takes(FIND_TESTS, Takes::Value))
            .filter(|(name, _): &(String, _)| name.len() > 1)
            .collect();
    }
    let spell = |(name, takes): (&str, Takes)| match name {
        long if long.starts_with("--") => vec![(long.to_owned(), takes)],
        letters => letters[1..]
            .chars()
            .map(|letter| (format!("-{}", if letter == '#' { '1' } else { letter }), takes))
            .collect(),
    };
    row.options.iter().flat_map(|list| entries(list)).flat_map(spell).collect()
}

fn snapshot(folder: &Path, files: &mut BTreeMap<PathBuf, Vec<u8>>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            snapshot(&path, files);
        // Git refreshes its cache of the files' times.
        } else if !path.ends_with(".git/index") {
            files.insert(path.clone(), fs::read(path).unwrap());
        }
    }
}

/// What it says on standard error. With no login, gh stops once it has read its options.
fn run(folder: &Path, home: &Path, words: &[&str]) -> String {
    let mut command = Command::new("timeout");
    command
        .args(["1", "bash", "-c", "\"$@\"", "-"])
        .args(words)
        .current_dir(folder)
        .stdin(Stdio::null())
        .env_clear();
    let output = command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", home).output().unwrap();
    assert_ne!(output.status.code(), Some(127), "{} isn't installed", words[0]);
    String::from_utf8_lossy(&output.stderr).to_lowercase()
}

#[test]
#[ignore = "needs every program in the table"]
fn real_programs_have_each_option_and_a_reader_changes_nothing() {
    let [project, home] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let run = |words: &[&str]| run(project.path(), home.path(), words);
    for name in ["1", "a"] {
        fs::write(project.path().join(name), "1\n").unwrap();
    }
    run(&[
        "sh",
        "-c",
        "git init -q && git config user.name t && git config user.email t@example.com && git add . && git commit -qm a && echo >>a && git stash -q",
    ]);
    let mut wrong = Vec::new();
    for row in rows() {
        let is_writer = is_among("cp mkdir mv rm rmdir sed tee touch", row.name);
        for (option, takes) in options(row) {
            let mut before = BTreeMap::new();
            snapshot(project.path(), &mut before);
            let values: &[_] = match takes {
                // These are refused with nothing after them.
                Takes::AttachedValue if option == "--format" => continue,
                Takes::Nothing if option == "--merge-base" => continue,
                Takes::Nothing | Takes::AttachedValue => &[],
                Takes::Value | Takes::Input => &["1"],
                Takes::TwoValues => &["a", "1"],
                Takes::Output => &["/dev/null"],
            };
            let command = [row.name.split(' ').collect(), vec![&*option], values.to_vec()].concat();
            let said = run(&command);
            let mut after = BTreeMap::new();
            snapshot(project.path(), &mut after);
            // An option that takes a value swallows one that would be refused, and any other doesn't.
            let probe = [&command[..command.len() - values.len().min(1)], &["--unheard-of"]].concat();
            let is_refusal = |line: &str| UNKNOWN.iter().any(|words| line.contains(words));
            let is_probe_refused =
                run(&probe).lines().any(|line| is_refusal(line) && line.contains("unheard-of"));
            let checks_at_once = run(&[&command[..], &["--unheard-of"]].concat())
                .lines()
                .any(|line| is_refusal(line) && line.contains("unheard-of"));
            if said.lines().any(|line| {
                is_refusal(line) && line.contains(option.trim_start_matches('-')) && !line.contains("'1'")
            }) {
                wrong.push(format!("{command:?}: {}", said.lines().next().unwrap()));
            } else if before != after && !is_writer {
                wrong.push(format!("{command:?} changed a file"));
            } else if checks_at_once && !values.is_empty() && is_probe_refused && !is_among("fd rg", row.name)
            {
                wrong.push(format!("{command:?} takes no value"));
            } else if values.is_empty()
                && ["requires a value", "requires an argument", "needs an argument", "missing argument to"]
                    .iter()
                    .any(|it| {
                        said.contains(it) && said.contains(&format!("{}'", option.trim_start_matches('-')))
                    })
            {
                wrong.push(format!("{command:?} takes a value"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
