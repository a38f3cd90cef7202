use std::io::IsTerminal;

use anyhow::{Context, anyhow, ensure};
use clap::ArgGroup;
use pi_bridge_core::files;
use pi_bridge_policy::{Allowance, LastingRule, Span};
use pi_bridge_root::dialog::{Approval, Dialog, Filled, Misfit};
use pi_bridge_root::{Answer, AnswerError, Host, Payload, RemoteError, Request, RequestId};

use crate::{console, exit, hosts};

/// Answer one waiting request
#[derive(clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "they are flags")]
#[command(group = ArgGroup::new("answer").required(true))]
#[command(override_usage = "pi-bridge answer <ID> <VALUE | --stdin | --raw <JSON> | --dismiss> [OPTIONS]")]
#[command(after_help = "\
Examples:
  pi-bridge answer kxtb-3 yes
  pi-bridge answer kxtb-4 staging --always
  pi-bridge answer kxtb-6 no --reason \"Open a pull request instead.\"
  pi-bridge answer kxtb-7 yes --save --pattern 'cargo test *'
  pi-bridge answer kxtb-5 --raw '{\"retries\":2}'")]
pub(super) struct AnswerCommand {
    /// The request, as `pi-bridge pending` lists it
    id: String,

    /// Yes or no, one of the options, or free text. A plan also takes accept-edits, and some calls hand-back
    #[arg(group = "answer", allow_negative_numbers = true)]
    value: Option<String>,

    /// Read the answer from standard input, as a secret must be
    #[arg(long, group = "answer")]
    stdin: bool,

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

    /// With --save: save the rule for all projects
    #[arg(long, requires = "save")]
    all_projects: bool,

    /// What --save or --always allows, as words, a glob or a URL; one for each part that needs it. The default is just this call
    #[arg(long, requires_all = ["lasting", "value"], allow_hyphen_values = true)]
    pattern: Vec<String>,
}

impl AnswerCommand {
    pub(super) async fn run(self) -> exit::Result {
        let (id, hosts) = (&self.id, hosts::to_answer()?);
        let unknown = || format!("there is no request {id}; `pi-bridge pending` lists them");
        let parts = id.trim().split_once('-').and_then(|(host, number)| Some((host, number.parse().ok()?)));
        let (host, number) = parts.with_context(unknown)?;
        let host = hosts.iter().find(|each| each.id().eq_ignore_ascii_case(host));
        let host =
            host.with_context(|| format!("request {id} has ended, or never was: its host is not running"))?;

        let typed = self.stdin.then(read_answer).transpose().map_err(exit::usage)?;
        let added =
            self.send(&host.answering_as("answer"), number, typed).await.map_err(|error| match error {
                RemoteError::Answer(AnswerError::Ended) => anyhow!("request {id} has already ended"),
                RemoteError::Answer(AnswerError::Unknown) => anyhow!(unknown()),
                RemoteError::Answer(misfit) => anyhow!("{misfit}. Request {id} still waits."),
                other => other.into(),
            })?;
        if let Some((lasting, settled)) = added {
            let others =
                if settled > 0 { format!("; it settles {settled} more that waited") } else { String::new() };
            console::complain(format_args!("{}: always allow {}{others}", lasting.span, lasting.summary()));
        }
        Ok(0)
    }

    /// Returns any rule that it has added, and how many other requests that settles.
    async fn send(
        &self,
        host: &Host,
        id: RequestId,
        typed: Option<String>,
    ) -> Result<Option<(LastingRule, usize)>, RemoteError> {
        let mut answer = self
            .value
            .clone()
            .map(Answer::Text)
            .or(self.raw.clone().map(Answer::Reply))
            .unwrap_or(Answer::Dismiss);
        if typed.is_some() || self.raw.is_some() {
            let is_secret = host.find(id).await?.is_some_and(|request| request.is_secret());
            answer = match typed {
                Some(text) if is_secret => Answer::Filled(vec![Filled::new([], text)]),
                Some(text) => Answer::Text(text),
                None if is_secret => Err(AnswerError::from(Misfit::new("a secret takes --stdin")))?,
                None => answer,
            };
        }
        if self.reason.is_some() || self.save || !self.pattern.is_empty() {
            let request = host.find(id).await?.ok_or(AnswerError::Ended)?;
            answer = self.refine(&request, &answer)?;
        }
        let added = match &answer {
            Answer::Allow(lasting) => Some((lasting.clone(), host.would_settle(id, lasting).await?)),
            _ => None,
        };
        if self.always && self.pattern.is_empty() {
            host.answer_always(id, &answer).await
        } else {
            host.answer(id, &answer).await
        }?;
        Ok(added)
    }

    /// Adds a reason to an approval's no, or a rule to its yes.
    fn refine(&self, request: &Request, answer: &Answer) -> Result<Answer, AnswerError> {
        let Some(Dialog::Approval(approval)) = request.dialog() else {
            return Err(
                Misfit::new("--reason, --save and --pattern are for approvals, and this is none").into()
            );
        };
        let rules = match (answer.reply_to(request)? == Approval::allow(), &self.reason, &self.pattern[..]) {
            (false, Some(reason), _) => return Ok(Answer::Reply(Approval::deny(reason))),
            (true, Some(_), _) => return Err(Misfit::new("--reason goes with no").into()),
            (false, None, _) => return Err(Misfit::new("only a yes can make a rule").into()),
            (true, None, []) => {
                let narrowest = request.offers().first();
                narrowest.ok_or_else(|| Misfit::new("no rule could answer this in your place"))?.rules.clone()
            }
            (true, None, patterns) => {
                patterns.iter().map(|pattern| Allowance::from_pattern(approval, pattern)).collect()
            }
        };
        let span = match (self.save, self.all_projects) {
            (false, _) => Span::Run,
            (true, false) => Span::Project,
            (true, true) => Span::AllProjects,
        };
        Ok(Answer::Allow(LastingRule { rules, span }))
    }
}

fn read_answer() -> anyhow::Result<String> {
    if std::io::stdin().is_terminal() {
        return Ok(rpassword::prompt_password("Answer (not shown): ")?);
    }
    let text = files::read_text("-".as_ref())?;
    // As when the command before the pipe has failed.
    ensure!(!text.is_empty(), "standard input is empty; for an empty answer, send a line break");
    Ok(text.strip_suffix("\r\n").or_else(|| text.strip_suffix('\n')).unwrap_or(&text).to_owned())
}
