//! The command by which an agent's settings run our hook.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use pi_bridge_launch::process::{resolve, split_words};
use serde_json::{Value, json};

use crate::events::{ASKING, BEFORE, LIFE};
use crate::{Checkup, Error};

/// How long an agent is told to wait for the hook. Its default would end a question after minutes.
pub const TIMEOUT: Duration = Duration::from_hours(24);

/// The same for a hook that only reports. Should the disk stall, the agent goes on.
pub(crate) const REPORT_TIMEOUT: Duration = Duration::from_secs(2);

/// The shell that runs an agent's hooks.
#[derive(Clone, Copy)]
pub(crate) enum Shell {
    Posix,
    PowerShell,
}

/// Our hooks in an agent's settings, each with its event.
pub(crate) type Installed = Vec<(&'static str, Value)>;

/// The program of a hook's command, and the words after `hook`, if that hook is ours.
pub(crate) fn parse_ours(command: &str) -> Option<(PathBuf, Vec<String>)> {
    let words = split_words(command)?;
    let is_powershell = words.first()? == "if";
    let guard = match words.first()?.as_str() {
        "test" | "if" => words.iter().position(|word| word == "exec" || word == "&")? + 1,
        _ => 0,
    };
    let [program, hook, rest @ ..] = &words[guard..] else { return None };
    // The splitting has lost the quotes that are doubled.
    let quoted = command
        .split_once("{ & '")
        .and_then(|(_, rest)| rest.rsplit_once("' hook"))
        .filter(|_| is_powershell);
    let undoubled = |text: &str| {
        POWERSHELL_QUOTES
            .iter()
            .fold(text.to_owned(), |text, c| text.replace(&format!("{c}{c}"), &c.to_string()))
    };
    let program = &quoted.map_or_else(|| program.clone(), |(text, _)| undoubled(text));
    let rest = rest.iter().take_while(|&word| word != ";").cloned().collect();
    (Path::new(program).file_stem()? == "pi-bridge" && hook == "hook").then(|| (program.into(), rest))
}

/// This binary, by the link that leads to it if there is one: an upgrade keeps the link and removes its target.
pub(crate) fn program() -> io::Result<String> {
    let own = env::current_exe()?;
    let real = fs::canonicalize(&own)?;
    let names = ["pi-bridge".into()].into_iter().chain(env::args_os().next());
    let link = names.filter_map(|name| resolve(name).ok()).find(|path| {
        path.file_stem().is_some_and(|name| name == "pi-bridge")
            && fs::canonicalize(path).is_ok_and(|it| it == real)
    });
    let program = link.unwrap_or(own).into_os_string().into_string();
    let program = program.map_err(|_| io::Error::other("this program's path is not UTF-8"))?;
    // The agents' shells take forward slashes.
    Ok(if cfg!(windows) { program.replace('\\', "/") } else { program })
}

/// The command for this binary, with any options that the user gave the `old` one. It does nothing once the
/// binary has gone, since a hook that fails blocks every call.
pub(crate) fn for_agent(agent: &str, shell: Shell, old: Option<&str>) -> io::Result<String> {
    let program = program()?;
    let old_words = old.and_then(parse_ours).map(|(_, words)| words).unwrap_or_default();
    let options = old_words.iter().map(String::as_str).filter(|&word| word != agent);
    let words = shlex::try_join(["hook", agent].into_iter().chain(options)).map_err(io::Error::other)?;
    Ok(match shell {
        Shell::Posix => {
            let program = shlex::try_quote(&program).map_err(io::Error::other)?;
            format!("test -e {program} || exit 0; exec {program} {words}")
        }
        Shell::PowerShell => {
            let program = powershell_string(&program);
            format!("if (Test-Path -LiteralPath {program}) {{ & {program} {words} ; exit $LASTEXITCODE }}")
        }
    })
}

/// PowerShell ends a string at a typographic quote too.
const POWERSHELL_QUOTES: [char; 5] = ['\'', '‘', '’', '‚', '‛'];

/// The text as one word for PowerShell.
pub fn powershell_string(text: &str) -> String {
    let copies = |c| if POWERSHELL_QUOTES.contains(&c) { 2 } else { 1 };
    format!("'{}'", text.chars().flat_map(|c| std::iter::repeat_n(c, copies(c))).collect::<String>())
}

/// Our hook for each event, the agent's `own_events` included, as Claude Code and Codex take it. What the user has
/// changed in it stays.
pub(crate) fn wanted(
    agent: &str,
    shell: Shell,
    own_events: &[&'static str],
    installed: &Installed,
) -> io::Result<Installed> {
    let command = for_agent(agent, shell, installed.iter().find_map(|(_, hook)| hook["command"].as_str()))?;
    let plain = |event, timeout: Duration| {
        let old = installed.iter().find(|(its, _)| *its == event).map(|(_, hook)| hook.clone());
        let mut hook = old.unwrap_or_else(|| json!({ "type": "command", "timeout": timeout.as_secs() }));
        hook["command"] = command.as_str().into();
        hook
    };
    let hook = |event, status: &str| {
        let mut hook = plain(event, TIMEOUT);
        if hook["statusMessage"].is_null() {
            hook["statusMessage"] = status.into();
        }
        hook
    };
    let mut before = hook(BEFORE, "Checking with pi-bridge; any question is in `pi-bridge attach`");
    before["onFailure"] = "block".into();
    let calls = [(BEFORE, before), (ASKING, hook(ASKING, "Waiting for your answer in `pi-bridge attach`"))];
    let reports = LIFE.iter().chain(own_events).map(|&event| (event, plain(event, REPORT_TIMEOUT)));
    Ok(calls.into_iter().chain(reports).collect())
}

pub(crate) fn check(agent: &'static str, shell: Shell, installed: Result<Installed, Error>) -> Checkup {
    // To PowerShell, a quoted program with no `&` before it is only a text.
    let can_start = |hook: &Value| {
        matches!(shell, Shell::Posix)
            || !hook["command"].as_str().is_some_and(|it| it.starts_with(['\'', '"']))
    };
    let state = |hooks: Installed| {
        let (program, _) = parse_ours(hooks.first()?.1["command"].as_str()?)?;
        let is_whole = hooks.iter().any(|(event, hook)| *event == BEFORE && hook["onFailure"] == "block")
            && hooks.iter().any(|(event, _)| *event == ASKING)
            && hooks.iter().all(|(_, hook)| can_start(hook));
        Some((program, is_whole))
    };
    let reports = installed
        .as_ref()
        .is_ok_and(|hooks| LIFE.iter().all(|event| hooks.iter().any(|(its, _)| its == event)));
    let mut checkup = report(agent, installed.map(state));
    if checkup.is_set_up && !reports {
        checkup
            .fact(agent, format!("isn't shown by `ps`; `pi-bridge setup {agent}` adds the hooks for that"));
    }
    checkup
}

/// `found` is the hook's program, and whether the setup is all that this version writes.
pub(crate) fn report(agent: &'static str, found: Result<Option<(PathBuf, bool)>, Error>) -> Checkup {
    let mut checkup = Checkup::default();
    let setup = format!("pi-bridge setup {agent}");
    match found {
        Ok(None) => checkup.fact(agent, format!("has no hook; `{setup}` adds it")),
        Ok(Some((program, _))) if resolve(&program).is_err() => {
            checkup.problem(agent, format!("its hook {} has gone", program.display()), &setup);
        }
        Ok(Some((_, false))) => {
            checkup.problem(agent, "its hooks are incomplete or outdated, so a denied call may run", &setup);
        }
        Ok(Some((program, true))) => {
            checkup.fact(agent, format!("has the hook, at {}", program.display()));
            checkup.is_set_up = true;
        }
        Err(error) => checkup.problem(agent, error, "mend that file"),
    }
    checkup
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_command_is_taken_for_ours() {
        for ours in [
            "'/a b/pi-bridge' hook codex",
            "test -e '/a b/pi-bridge' || exit 0; exec '/a b/pi-bridge' hook codex",
            "if (Test-Path -LiteralPath '/a b/pi-bridge') { & '/a b/pi-bridge' hook codex ; exit $LASTEXITCODE }",
        ] {
            assert_eq!(parse_ours(ours), Some(("/a b/pi-bridge".into(), vec!["codex".into()])), "{ours}");
        }
        assert_eq!(parse_ours("mine && pi-bridge hook codex"), None);
        let program = "C:/Seán O'Neil’s/pi-bridge.exe";
        let command = format!(
            "if (Test-Path -LiteralPath {0}) {{ & {0} hook codex ; exit }}",
            powershell_string(program)
        );
        assert_eq!(parse_ours(&command), Some((program.into(), vec!["codex".into()])));
    }
}
