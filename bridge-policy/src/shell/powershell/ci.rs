//! Checks the reading against real PowerShell.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::cmdlets::{CMDLETS, Does, find};
use super::lexer::{Joiner, commands};

/// What `script` prints, given `input` as `$cases`. The programs `a` and `b` print their arguments.
fn pwsh(script: &str, input: &Value) -> Value {
    let folder = tempfile::tempdir().unwrap();
    for name in ["a", "b"] {
        let program = folder.path().join(name);
        fs::write(&program, format!("#!/bin/sh\nprintf '%s\\0' {name} \"$@\" >\"$HOME/ran-$$\"\n")).unwrap();
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    }
    fs::write(folder.path().join("cases"), input.to_string()).unwrap();
    let path = format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap());
    let whole =
        format!("$cases = Get-Content -Raw ~/cases | ConvertFrom-Json; mkdir ~/empty; cd ~/empty; {script}");
    let mut command = Command::new("pwsh");
    command.args(["-NoProfile", "-Command", &whole]).env_clear().env("HOME", folder.path()).env("PATH", path);
    command.envs([
        ("POWERSHELL_TELEMETRY_OPTOUT", "1"),
        ("POWERSHELL_UPDATECHECK", "Off"),
        ("LANG", "C.UTF-8"),
    ]);
    let output = command.output().expect("pwsh is not installed");
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

#[rustfmt::skip]
const PLAIN: &[&str] = &[
    "x", "-x", "--x=y.z", "--x:y", "1", "0x10", "1kb", "1.50", "-1", "é", "a/b", "\\", "x\\", "c:", "+", "=", "--", "x@y", "x~1",
    "..", "-", "'x y'", "\"x;y\"", "'$x'", "'a`b'", "'#'", "2>&1", "2>$null",
];

/// All that could be mistaken for part of a plain word.
#[rustfmt::skip]
const ODD: &[&str] = &[
    "'", "\"", "`", "$", "#", "@", ",", ".", ":", "--%", "(", ")", "{", "&", ";", "|", "<", ">", "–", "‘", "”", "\u{a0}", "''",
    "?", "\n", "\\;", "!", "%",
];

fn script(random: &mut StdRng) -> String {
    let mut script = String::new();
    for at in 0..random.random_range(1..=3) {
        if at > 0 {
            script += [";", " ; ", "|", " | ", "&&", " && ", "\n", "|\n"].choose(random).unwrap();
        }
        script += ["a", "b", "& 'a'", "& b"].choose(random).unwrap();
        for at in 0..random.random_range(0..6) {
            script += if at == 0 || random.random_bool(0.6) { " " } else { "" };
            script += if random.random_bool(0.85) { PLAIN } else { ODD }.choose(random).unwrap();
        }
    }
    script
}

/// The words of each command, as the programs print them. `None` unless all are `a` or `b`, and run.
fn read(script: &str) -> Option<Vec<String>> {
    let mut all = Vec::new();
    for command in commands(script)? {
        (matches!(command.words[0].text, "a" | "b") && command.joiner != Joiner::Or).then_some(())?;
        all.push(command.words.iter().flat_map(|word| [word.text, "\0"]).collect());
    }
    all.sort();
    Some(all)
}

#[test]
#[ignore = "needs pwsh"]
fn real_programs_get_just_the_words_that_were_read() {
    let mut random = StdRng::seed_from_u64(1);
    let count = std::env::var("SCRIPTS").map_or(500, |count| count.parse().unwrap());
    let generated = std::iter::repeat_with(|| script(&mut random));
    let scripts: Vec<_> = generated.filter(|script| read(script).is_some()).take(count).collect();
    let run = "ConvertTo-Json -Depth 5 @(foreach ($case in $cases) {
        try { Invoke-Expression $case *>$null } catch {}
        ,@(Get-Item ~/ran-* | ForEach-Object { [IO.File]::ReadAllText($_.FullName); Remove-Item $_ })
    })";
    let ran: Vec<Vec<String>> = serde_json::from_value(pwsh(run, &json!(scripts))).unwrap();
    assert_eq!(ran.len(), count);
    let mut refused = 0;
    for (script, mut ran) in scripts.iter().zip(ran) {
        ran.sort();
        // PowerShell runs nothing of a script that it refuses, as it does one that redirects twice.
        refused += usize::from(ran.is_empty());
        assert!(ran.is_empty() || Some(&ran) == read(script).as_ref(), "{script:?} ran {ran:?}");
    }
    assert!(refused < count / 10, "{refused} were refused");
}

#[test]
#[ignore = "needs pwsh"]
fn real_programs_of_powershells_own_have_these_parameters_and_no_other_alias() {
    let understood = || CMDLETS.iter().filter(|it| !matches!(it.does, Does::Other | Does::Anything));
    let names: Vec<_> = understood().filter_map(|it| it.names().next()).collect();
    let ask = "ConvertTo-Json -Depth 5 @(foreach ($name in $cases) { ,@(
        (Get-Command $name).Parameters.Values | ForEach-Object {
            $mark = if ($_.SwitchParameter) { '' } else { '=' }
            @($_.Name) + $_.Aliases | ForEach-Object { \"-$_$mark\".ToLower() }
        }
    ) })";
    let real: Vec<Vec<String>> = serde_json::from_value(pwsh(ask, &json!(names))).unwrap();
    for (cmdlet, real) in understood().zip(real) {
        assert_eq!(cmdlet.parameters().find(|it| !real.iter().any(|real| real == it)), None);
    }

    let aliases = pwsh(
        "ConvertTo-Json @(Get-Alias | ForEach-Object { ,@($_.Name, $_.Definition.ToLower()) })",
        &json!([]),
    );
    for [alias, name] in serde_json::from_value::<Vec<[String; 2]>>(aliases).unwrap() {
        let first_name = |name| find(name).and_then(|it| it.names().next());
        assert!(alias == "md" || first_name(&alias) == first_name(&name), "{alias} is {name}");
    }
}
