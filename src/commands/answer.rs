use anyhow::{Context, anyhow};
use clap::ArgGroup;
use pi_bridge_root::{Answer as Decision, AnswerError, Payload, RemoteError};

use crate::exit;
use crate::hosts;

/// Answer one waiting request
#[derive(clap::Args)]
#[command(group = ArgGroup::new("answer").required(true))]
#[command(override_usage = "pi-bridge answer <ID> <VALUE | --raw <JSON> | --dismiss> [--always]")]
#[command(after_help = "\
Examples:
  pi-bridge answer kxtb-3 yes
  pi-bridge answer kxtb-4 staging --always
  pi-bridge answer kxtb-5 --raw '{\"retries\":2}'")]
pub(super) struct Answer {
    /// The request, as `pi-bridge pending` lists it
    id: String,

    /// Yes or no, one of the options, or free text
    #[arg(group = "answer", allow_negative_numbers = true)]
    value: Option<String>,

    /// The reply's payload
    #[arg(long, value_name = "JSON", group = "answer", allow_negative_numbers = true)]
    raw: Option<Payload>,

    /// Decline to answer
    #[arg(long, group = "answer")]
    dismiss: bool,

    /// Give this answer to every identical request too, waiting or later, for that host's life
    #[arg(long)]
    always: bool,
}

impl Answer {
    pub(super) async fn run(self) -> exit::Result {
        let Self { id, value, raw, always, .. } = self;
        let hosts = hosts::to_answer()?;
        let unknown = || format!("there is no request {id}; `pi-bridge pending` lists them");
        let parts = id.trim().split_once('-').and_then(|(host, number)| Some((host, number.parse().ok()?)));
        let (host, number) = parts.with_context(unknown)?;
        let host = hosts.iter().find(|each| each.id().eq_ignore_ascii_case(host));
        let host =
            host.with_context(|| format!("request {id} has ended, or never was: its host is not running"))?;

        let decision = value.map(Decision::Text).or(raw.map(Decision::Reply)).unwrap_or(Decision::Dismiss);
        let sent = if always {
            host.answer_always(number, &decision).await
        } else {
            host.answer(number, &decision).await
        };
        sent.map_err(|error| match error {
            RemoteError::Answer(AnswerError::Ended) => anyhow!("request {id} has already ended"),
            RemoteError::Answer(AnswerError::Unknown) => anyhow!(unknown()),
            RemoteError::Answer(misfit) => anyhow!("{misfit}. Request {id} still waits."),
            other => other.into(),
        })?;
        Ok(0)
    }
}
