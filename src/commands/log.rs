use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Context;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use pi_bridge_policy::project_of;
use pi_bridge_protocol::text::{visible, visible_json};
use serde::Serialize;

use crate::history::{self, Entry, Filter, WAITING, line};
use crate::{console, exit, hosts, person};

/// Print what was asked and decided in the last 90 days, oldest first
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pi-bridge log --since 1d
  pi-bridge log --since 2026-03-01 --project . --agent claude --json")]
pub(super) struct Log {
    /// Such as 2h, 1d, yesterday, or a local date and time
    #[arg(long, value_name = "DURATION|DATE", value_parser = parse_since)]
    since: Option<SystemTime>,

    /// Only the project that this folder is in
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,

    /// Only this agent, and those below it
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,

    /// Print an array of entries
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Timed<'a> {
    time: String,
    #[serde(flatten)]
    entry: &'a Entry,
}

fn parse_since(text: &str) -> anyhow::Result<SystemTime> {
    let text = text.trim();
    let local = match &*text.to_lowercase() {
        "today" => ZonedDateTime::now().start_of_day()?,
        "yesterday" => ZonedDateTime::now().yesterday()?.start_of_day()?,
        lower => match (humantime::parse_duration(lower), text.parse::<Timestamp>()) {
            (Ok(ago), _) => return Ok(SystemTime::now().checked_sub(ago).unwrap_or(SystemTime::UNIX_EPOCH)),
            (_, Ok(moment)) => return Ok(moment.try_into()?),
            _ => text
                .parse::<DateTime>()
                .ok()
                .context("write it like 2h, 1d, yesterday, 2026-03-01 or \"2026-03-01 09:30\"")?
                .to_zoned_datetime(TimeZone::system())?,
        },
    };
    Ok(local.timestamp().try_into()?)
}

impl Log {
    pub(super) fn run(self) -> exit::Result {
        person::only("the history can't be read")?;
        let folder = self.project.map(std::path::absolute).transpose()?;
        let project = folder.map(|folder| {
            project_of(&folder.to_string_lossy()).unwrap_or(folder).to_string_lossy().into_owned()
        });
        let filter = Filter { since: self.since, project, agent: self.agent };
        let (running, zone) = (hosts::all().unwrap_or_default(), TimeZone::system());
        let (mut out, mut count) = (BufWriter::new(io::stdout().lock()), 0);
        let read = history::read(&filter, &mut |mut entry| {
            // Its host was killed, and could record no end.
            if entry.outcome == WAITING
                && !running.iter().any(|host| Some(host.id()) == entry.host.as_deref())
            {
                entry.outcome = "failed".into();
            }
            count += 1;
            if self.json {
                let timed =
                    serde_json::to_string(&Timed { time: format!("{:.3}", entry.time()), entry: &entry })?;
                Ok(write!(out, "{}{}", if count == 1 { "[" } else { ",\n" }, visible_json(&timed))?)
            } else {
                Ok(writeln!(out, "{}", visible(&line(&entry, &zone)))?)
            }
        });
        let end = match (self.json, count) {
            (true, 0) => "[]\n",
            (true, _) => "]\n",
            (false, _) => "",
        };
        let ended = out.write_all(end.as_bytes()).and_then(|()| out.flush());
        match read.and(ended.map_err(Into::into)) {
            Err(error)
                if error
                    .downcast_ref::<io::Error>()
                    .is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe) => {}
            Err(error) => return Err(error.into()),
            Ok(()) if count == 0 && !self.json => console::complain("the history has no such entry"),
            Ok(()) => {}
        }
        Ok(0)
    }
}
