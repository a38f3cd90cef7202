use std::path::Path;

use pi_bridge_protocol::dialog::Approval;

use crate::{Allowance, Case, Policy, Rules};

const RULES: &str = r#"
    [[allow]]
    command = ["git log *", "git *", "make *", "head *", "echo *", "printf *", "find *", "rg *", "rm -r out", "cd *"]

    [[deny]]
    command = ["git push *", "shred *"]

    [[ask]]
    command = "make deploy *"
"#;

fn check(rules: &str, tool: &str, command: &str) -> Option<bool> {
    Policy::from(rules.parse::<Rules>().unwrap()).decide(&case(tool, command), &mut drop).is_allowed()
}

fn case(tool: &str, command: &str) -> Case {
    Case::of_approval(&Approval::new(tool).command(command), ["a"].into_iter().collect(), Path::new("/"))
}

fn assert_all(expected: Option<bool>, commands: &[&str]) {
    for command in commands {
        assert_eq!(check(RULES, "bash", command), expected, "{command:?}");
    }
}

#[test]
fn plain_commands_are_allowed_when_every_part_is() {
    assert_all(
        Some(true),
        &[
            "make",
            " make \t -j4 ",
            "'ma'\"ke\" a\\ b",
            "make 2>&1 | head -n3",
            "make >/dev/null 2>&1 || echo 'failed; shred it'",
            "cd app &&\n  make;\n\ngit log;",
            "echo '$(id) `id` > x'",
            "echo \"\\$HOME\"",
            "head docs/*.md",
            "rm -r out",
            "git commit -m 'déjà vu'",
        ],
    );
}

#[test]
#[rustfmt::skip]
fn all_else_is_asked() {
    assert_all(None, &[
        "", " \n", ";", "make &&", "| make", "make ;; make", "make |& head", "makeself", "'git log' x",
        "rm -r out src", "rm -r", "make; id", "make & id", "make | sh", "make\rid", "make\u{a0}x", "make \u{202e}x",
        "make $(id)", "make `id`", "make \"`id`\"", "make $X", "make \"$X\"", "make $'a'", "make <(id)", "(make)",
        "{ make; }", "make {a,b}", "make \\\nx", "make # x", "make 'x", "make \"x", "make x\\", "! make",
        "make > x", "make >> /dev/null", "make >/dev/nullx", "make >/dev/null/../x", "make 2>&1x", "make &>/dev/null",
        "make < x", "make <<E\nE", ">/dev/null", "CC=x make", "CC=x; make", "time make", "head *", "head -*/x",
        "./make", "find . -delete", "find . -ex'ec' id ';'", "rg --pre id", "git log --outp=x", "git -c a=b log",
        "printf -v x y", "printf %n x", "make deploy now",
    ]);
}

#[test]
fn a_deny_finds_its_command_anywhere() {
    assert_all(
        Some(false),
        &[
            "git push",
            "make && git  'push' -f",
            "X=1 git push",
            "/usr/bin/shred a",
            "make > x; shred a",
            "if make; then git push; fi",
            "make deploy; git push",
        ],
    );
}

#[test]
fn a_denied_option_in_another_spelling_is_asked() {
    let rules = "allow = [{ tool = 'bash' }]\ndeny = [{ command = ['git push --force *', 'rm -rf *'] }]";
    for command in ["git push -f", "git push -uf a", "git push --force-with-lease", "git push --forc"]
        .into_iter()
        .chain(["rm -fr a", "rm -R -f a", "rm a --force --recursive"])
    {
        assert_eq!(check(rules, "bash", command), None, "{command}");
    }
    for command in ["git push -u a f", "git push --follow-tags", "git fetch -f", "rm -f r", "rm -r -- a"] {
        assert_eq!(check(rules, "bash", command), Some(true), "{command}");
    }
}

#[test]
fn what_may_be_a_denied_command_is_never_allowed() {
    let rules = "allow = [{ tool = 'bash' }]\ndeny = [{ command = 'git push *' }]";
    for command in
        ["git -C app push", "sh -c 'git push'", "env git push", "$GIT push", "echo push | xargs git $X"]
    {
        assert_ne!(check(rules, "bash", command), Some(true), "{command}");
    }
    assert_eq!(check(rules, "bash", "git status"), Some(true));
}

#[test]
fn only_bash_and_sh_are_understood() {
    for (tool, expected) in [("sh", Some(true)), ("Bash", Some(true)), ("zsh", None), ("powershell", None)] {
        assert_eq!(check(RULES, tool, "make"), expected, "{tool}");
    }
}

#[test]
fn a_prefix_is_suggested_only_where_it_says_what_will_run() {
    let prefix = |command| {
        let rules = Allowance::suggested(&case("bash", command));
        rules.get(1).map(ToString::to_string)
    };
    for (command, expected) in
        [("cargo test -q", "`cargo test *`"), ("ls -l", "`ls *`"), ("npm run lint x", "`npm run lint *`")]
    {
        assert_eq!(prefix(command).unwrap(), expected);
    }
    let commands = "rm -rf out, /bin/rm a, sudo ls, bash x.sh, python3.12 x.py, node x, env ls, npx x, npm exec x, \
                    uv run python, git -C x status, ls && ls, ls | head, ls $(id), find . -delete";
    for command in commands.split(", ") {
        assert_eq!(prefix(command), None, "{command}");
    }
}

/// Real shells run generated commands, with programs that only record that they ran.
#[cfg(unix)]
#[test]
fn whatever_is_allowed_runs_only_allowed_programs_and_writes_no_file() {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    #[rustfmt::skip]
    const PIECES: [&[&str]; 2] = [
        &[" ", " ", " a", " sub", " 'b c'", "; ok", " && only sub", " | ok", " || ok", "\nok", " 2>&1", " >/dev/null"],
        &["bad", " bad", "ok", "only", "'", "'", "\"", "\"", "\\", "$", "(", ")", "$(bad)", "`", "`bad`", "&", ";", "|",
          "<", ">", ">f", "2", "#", "\n", "\t", "\r", "=", "x=", "{", "}", ",", "*", "?", "[", "]", "~", "!", "%", "./",
          "-", "$'", "${x:=bad}"],
    ];
    let home = tempfile::tempdir().unwrap();
    let [bin, work, ran] = ["bin", "work", "ran"].map(|name| home.path().join(name));
    fs::create_dir(&bin).and_then(|()| fs::create_dir(&work)).unwrap();
    for name in ["ok", "only", "bad"] {
        fs::write(bin.join(name), format!("#!/bin/sh\nprintf '%s\\0' \"{name} $1\" >>\"$RAN\"\n")).unwrap();
        fs::set_permissions(bin.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    let policy = Policy::from("allow = [{ command = ['ok *', 'only sub *'] }]".parse::<Rules>().unwrap());
    let mut random = StdRng::seed_from_u64(1);
    let commands = std::iter::repeat_with(|| {
        let pieces = (0..random.random_range(1..9))
            .map(|_| *PIECES.choose(&mut random).unwrap().choose(&mut random).unwrap());
        ["ok "].into_iter().chain(pieces).collect::<String>()
    });
    let is_allowed =
        |command: &String| policy.decide(&case("bash", command), &mut drop).is_allowed() == Some(true);
    let is_tricky = |command: &String| {
        command.contains(['\'', '"', '\\']) && command.contains(['$', '`', '>', ';', '&', '|', '\n'])
    };
    let allowed: Vec<_> = commands.take(200_000).filter(is_tricky).filter(is_allowed).take(500).collect();
    assert_eq!(allowed.len(), 500);
    for (command, shell) in allowed.iter().flat_map(|command| [(command, "/bin/bash"), (command, "/bin/sh")])
    {
        fs::write(&ran, "").unwrap();
        let mut shell = std::process::Command::new(shell);
        let output = shell
            .args(["-c", command])
            .env_clear()
            .env("PATH", &bin)
            .env("RAN", &ran)
            .current_dir(&work)
            .output()
            .unwrap();
        let ran = fs::read_to_string(&ran).unwrap();
        assert!(output.stderr.is_empty() && !ran.is_empty(), "{command:?}: {output:?}");
        assert!(
            ran.split_terminator('\0').all(|it| it.starts_with("ok ") || it == "only sub"),
            "{command:?} ran {ran:?}"
        );
        assert_eq!(fs::read_dir(&work).unwrap().count(), 0, "{command:?}");
    }
}
