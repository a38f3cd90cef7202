//! Which conversation Pi goes on from. Pi silently lets some of its options beat others.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use crate::{Event, LaunchError};

/// Pi's options that pick one conversation, and do nothing beside `--session` or `--no-session`.
const PICKING: [&str; 4] = ["--continue", "-c", "--session-id", "--fork"];

const HEADER_BYTES: u64 = 1 << 16;

/// The first of Pi's own `args` that picks a conversation.
pub(crate) fn picked_by(args: &[OsString]) -> Option<&'static str> {
    PICKING.into_iter().find(|flag| args.iter().any(|arg| arg == flag))
}

/// The arguments that go with `file` and Pi's own `args`.
pub(crate) fn arguments(
    file: Option<&Path>,
    cwd: Option<&Path>,
    args: &[OsString],
) -> Result<Vec<OsString>, LaunchError> {
    let has = |flag: &str| args.iter().any(|arg| arg == flag);
    let refuse = |cause: String| Err(LaunchError::Session(cause));
    if has("--resume") || has("-r") {
        return refuse("Pi's --resume needs a terminal; use its --continue".into());
    }
    if has("--session") {
        return refuse("--session is an option of pi-bridge, so put it before the --".into());
    }
    let chosen = picked_by(args).or(has("--session-dir").then_some("--session-dir"));
    let file = match (file, chosen) {
        (None, None) => return Ok(vec!["--no-session".into()]),
        (None, Some(_)) => return Ok(Vec::new()),
        (Some(_), Some(flag)) => {
            return refuse(format!("Pi's {flag} would do nothing beside a session file"));
        }
        (Some(file), None) => file,
    };
    match cwd.zip(folder_of(file)) {
        Some((cwd, stored)) if fs::canonicalize(cwd).ok() != fs::canonicalize(&stored).ok() => {
            refuse(format!(
                "the session {} began in {stored}, and Pi would work there, not in {}",
                file.display(),
                cwd.display()
            ))
        }
        _ => Ok(vec!["--session".into(), file.into()]),
    }
}

pub(crate) fn folder_of(file: &Path) -> Option<String> {
    let header = BufReader::new(File::open(file).ok()?.take(HEADER_BYTES)).lines().next()?.ok()?;
    if let Event::Session { cwd, .. } = Event::parse(header.as_bytes()) { cwd } else { None }
}
