//! The command by which an agent's settings run our hook.

use std::path::{Path, PathBuf};
use std::{env, io};

use pi_bridge_launch::process::{resolve, split_words};

use crate::{Checkup, Error};

/// A day, in seconds. The default would end a question after ten minutes.
pub(crate) const TIMEOUT: i32 = 86_400;

/// The program of a hook's command, and the words after `hook`, if that hook is ours.
pub(crate) fn parse_ours(command: &str) -> Option<(PathBuf, Vec<String>)> {
    let [program, hook, rest @ ..] = &split_words(command)?[..] else { return None };
    (Path::new(program).file_stem()? == "pi-bridge" && hook == "hook").then(|| (program.into(), rest.into()))
}

/// The command for this binary, with any options that the user gave the `old` one.
pub(crate) fn for_agent(agent: &str, old: Option<&str>) -> io::Result<String> {
    let program = env::current_exe()?;
    let program = program.to_str().ok_or_else(|| io::Error::other("this program's path is not UTF-8"))?;
    // The agents' shells take forward slashes.
    let program = if cfg!(windows) { program.replace('\\', "/") } else { program.into() };
    let old_words = old.and_then(parse_ours).map(|(_, words)| words).unwrap_or_default();
    let options = old_words.iter().map(String::as_str).filter(|&word| word != agent);
    shlex::try_join([&*program, "hook", agent].into_iter().chain(options)).map_err(io::Error::other)
}

/// `command` is what the agent's settings have for our hook.
pub(crate) fn check(agent: &'static str, command: Result<Option<String>, Error>) -> Checkup {
    let mut checkup = Checkup::default();
    let setup = format!("pi-bridge setup {agent}");
    match command.map(|command| parse_ours(&command?)) {
        Ok(None) => checkup.fact(agent, format!("has no hook; `{setup}` adds it")),
        Ok(Some((program, _))) if resolve(&program).is_ok() => {
            checkup.fact(agent, format!("has the hook, at {}", program.display()));
            checkup.is_set_up = true;
        }
        Ok(Some((program, _))) => {
            checkup.problem(agent, format!("its hook {} has gone", program.display()), &setup)
        }
        Err(error) => checkup.problem(agent, error, "mend that file"),
    }
    checkup
}
