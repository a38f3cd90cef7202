use crate::console;
use anyhow::{Context, anyhow};
use clap::ArgGroup;
use pi_bridge_root::dialog::{Approval, Dialog, Misfit};
use pi_bridge_root::{
    Allowance, Answer as Decision, AnswerError, Host, Payload, RemoteError, Request, RequestId,
};

use crate::exit;
use crate::hosts;

/// Answer one waiting request
#[derive(clap::Args)]
#[command(group = ArgGroup::new("answer").required(true))]
#[command(override_usage = "pi-bridge answer <ID> <VALUE | --raw <JSON> | --dismiss> [OPTIONS]")]
#[command(after_help = "\
Examples:
  pi-bridge answer kxtb-3 yes
  pi-bridge answer kxtb-4 staging --always
  pi-bridge answer kxtb-6 no --reason \"Open a pull request instead.\"
  pi-bridge answer kxtb-7 yes --save --pattern 'cargo test *'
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
    #[arg(long, group = "lasting")]
    always: bool,

    /// With no, on an approval: what to tell the agent
    #[arg(long, value_name = "TEXT", requires = "value", allow_hyphen_values = true, conflicts_with_all = ["save", "pattern"])]
    reason: Option<String>,

    /// With yes, on an approval: save a rule that allows it in this project from now on
    #[arg(long, group = "lasting", requires = "value")]
    save: bool,

    /// What --save or --always allows, as words or a glob; the default is just this command or file
    #[arg(long, requires_all = ["lasting", "value"], allow_hyphen_values = true)]
    pattern: Option<String>,
}

impl Answer {
    pub(super) async fn run(self) -> exit::Result {
        let (id, hosts) = (&self.id, hosts::to_answer()?);
        let unknown = || format!("there is no request {id}; `pi-bridge pending` lists them");
        let parts = id.trim().split_once('-').and_then(|(host, number)| Some((host, number.parse().ok()?)));
        let (host, number) = parts.with_context(unknown)?;
        let host = hosts.iter().find(|each| each.id().eq_ignore_ascii_case(host));
        let host =
            host.with_context(|| format!("request {id} has ended, or never was: its host is not running"))?;

        let sent = self.send(&host.answering_as("answer"), number).await.map_err(|error| match error {
            RemoteError::Answer(AnswerError::Ended) => anyhow!("request {id} has already ended"),
            RemoteError::Answer(AnswerError::Unknown) => anyhow!(unknown()),
            RemoteError::Answer(misfit) => anyhow!("{misfit}. Request {id} still waits."),
            other => other.into(),
        })?;
        if let Decision::Allow { rule, is_saved: true } = sent {
            console::complain(format_args!("saved for this project: always allow {rule}"));
        }
        Ok(0)
    }

    async fn send(&self, host: &Host, id: RequestId) -> Result<Decision, RemoteError> {
        let mut decision = self
            .value
            .clone()
            .map(Decision::Text)
            .or(self.raw.clone().map(Decision::Reply))
            .unwrap_or(Decision::Dismiss);
        if self.reason.is_some() || self.save || self.pattern.is_some() {
            let request = host.find(id).await?.ok_or(AnswerError::Ended)?;
            decision = self.refine(&request, &decision)?;
        }
        if self.always && self.pattern.is_none() {
            host.answer_always(id, &decision).await
        } else {
            host.answer(id, &decision).await
        }?;
        Ok(decision)
    }

    /// Adds a reason to an approval's no, or a rule to its yes.
    fn refine(&self, request: &Request, decision: &Decision) -> Result<Decision, AnswerError> {
        let Some(Dialog::Approval(approval)) = request.dialog() else {
            return Err(
                Misfit::new("--reason, --save and --pattern are for approvals, and this is none").into()
            );
        };
        let rule = match (decision.reply_to(request)? == Approval::allow(), &self.reason, &self.pattern) {
            (false, Some(reason), _) => return Ok(Decision::Reply(Approval::deny(reason))),
            (true, Some(_), _) => return Err(Misfit::new("--reason goes with no").into()),
            (false, None, _) => return Err(Misfit::new("only a yes can make a rule").into()),
            (true, None, Some(pattern)) => Allowance::from_pattern(&approval, pattern),
            (true, None, None) => {
                Allowance::suggested(&approval, request.meta().cwd.as_deref()).swap_remove(0)
            }
        };
        Ok(Decision::Allow { rule, is_saved: self.save })
    }
}
