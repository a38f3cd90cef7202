//! A tool call in the bridge's own terms, and the asking about it.

use std::path::Path;
use std::sync::{LazyLock, Mutex};

use pi_bridge_core::Bridge;
use pi_bridge_protocol::dialog::{Answers, Approval, Misfit, Prompt, Questions, Verdict};
use pi_bridge_protocol::text::excerpt;
use pi_bridge_protocol::wire::Message;
use pi_bridge_protocol::{AgentPath, Caution, Meta, Payload, Vetting};
use serde_json::Value;

use crate::notes::Note;

/// The tools that a rule may approve while the agent is only to plan.
const LOOKING: &[&str] = &["read", "grep", "glob"];

/// What the person is shown.
pub(crate) enum Subject {
    Approval(Box<Approval>),
    Questions(Questions),
}

/// Where an agent is with a call when it runs our hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// It has yet to consult its own settings. Only a deny or an ask has a say.
    Before,
    /// It may or may not go on to ask. A rule may allow the call, and nobody is asked.
    Undecided,
    /// It needs a person.
    Asking,
    /// It is about to put questions to the person, and can hear their answers only as a refusal's reason.
    Intercepted,
}

/// Which root a call belongs to.
#[derive(Debug)]
pub enum Origin {
    /// The one that the hook's own variables name, if any.
    Inherited,
    /// This one, or none, whatever those variables say.
    Known(Option<Bridge>),
    /// Perhaps this one. Its denies and asks hold, and it may allow nothing by itself.
    Perhaps(Bridge),
}

/// Tells whether the agent has gone on by itself.
pub(crate) type EndWatch = Mutex<Box<dyn FnMut() -> bool + Send>>;

/// What only matters if a person is asked.
#[derive(Default)]
pub(crate) struct Context {
    pub(crate) last_message: Option<String>,
    pub(crate) session_name: Option<String>,
    pub(crate) end_watch: Option<EndWatch>,
}

/// A tool call that an agent wants to make.
pub struct ToolCall {
    pub(crate) agent: &'static str,
    /// The subagent's type, if one makes the call.
    pub(crate) subagent: Option<String>,
    /// The session's id, and then any subagent's.
    pub(crate) session: Vec<String>,
    /// Where the agent is with it.
    pub stage: Stage,
    /// Whose rules judge it.
    pub origin: Origin,
    pub(crate) subject: Subject,
    /// As the agent sent it.
    pub(crate) input: Payload,
    /// The folder where the agent began.
    pub(crate) start: Option<String>,
    /// Whether no rule may allow it, as when the request leaves out something that could change its meaning.
    pub(crate) needs_person: bool,
    /// Whether the agent shows a prompt of its own while it waits for us.
    pub(crate) has_own_prompt: bool,
    /// Who asks and for what, in terms that both its stages share, for an agent that words the two differently.
    pub(crate) gist: Option<String>,
    context: LazyLock<Context, Box<dyn FnOnce() -> Context + Send>>,
}

/// What was decided about a call.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Permission {
    /// It may run.
    Allowed,
    /// It is a plan, which may be carried out with no questions about its edits.
    AllowedWithEdits,
    /// It may not, for this reason.
    Denied(String),
    /// It asked questions, and these are their answers.
    Answered(Answers),
    /// The person will answer in the agent's own prompt.
    HandedBack,
    /// It needs a person, and none can be reached, for this reason.
    Unanswered(String),
    /// The bridge has nothing to say about it.
    Unopposed,
}

impl From<Approval> for Subject {
    fn from(approval: Approval) -> Self {
        Self::Approval(approval.into())
    }
}

impl ToolCall {
    pub(crate) fn new(agent: &'static str, stage: Stage, subject: Subject, start: Option<String>) -> Self {
        let is_question = matches!(subject, Subject::Questions(_));
        Self {
            agent,
            subagent: None,
            session: Vec::new(),
            stage: if is_question && stage == Stage::Before { Stage::Intercepted } else { stage },
            origin: Origin::Inherited,
            needs_person: matches!(&subject, Subject::Approval(it) if it.plan.is_some()),
            subject,
            input: Payload::default(),
            start,
            has_own_prompt: false,
            gist: None,
            context: LazyLock::new(Box::new(Context::default)),
        }
    }

    pub(crate) fn with_context(self, read: impl FnOnce() -> Context + Send + 'static) -> Self {
        Self { context: LazyLock::new(Box::new(read)), ..self }
    }

    pub(crate) fn approval(&mut self) -> Option<&mut Approval> {
        if let Subject::Approval(approval) = &mut self.subject { Some(approval) } else { None }
    }

    /// Its tool, and what that works on.
    pub(crate) fn summary(&self) -> String {
        let Subject::Approval(approval) = &self.subject else { return self.question() };
        let subject = [&approval.command, &approval.path, &approval.url].into_iter().flatten().next();
        subject.map_or_else(|| approval.tool.clone(), |subject| format!("{}: {subject:.1000}", approval.tool))
    }

    /// What a person is asked about it.
    pub(crate) fn question(&self) -> String {
        match &self.subject {
            Subject::Approval(_) => format!("Allow {}?", self.summary()),
            Subject::Questions(asked) => {
                asked.questions.first().map(|it| it.question.clone()).unwrap_or_default()
            }
        }
    }

    /// A command may edit files too, so only what merely looks is left to the rules.
    pub(crate) fn keep_to_planning(&mut self) {
        let looks =
            |call: &mut Approval| LOOKING.contains(&&*call.tool) || call.url.is_some() || call.is_inert;
        self.needs_person |= self.approval().is_some_and(|call| !looks(call));
    }

    /// The request for it, under the agent's name. `above` are the agents that have started this one.
    #[doc(hidden)]
    pub fn message(&self, above: AgentPath) -> Message {
        let names = self.subagent.iter().filter(|name| !name.is_empty());
        let mut meta = Meta::default();
        meta.set_agent_path(names.fold(above.ending_in(self.agent), |path, name| path.ending_in(name)));
        meta.caution = match self.origin {
            Origin::Perhaps(_) => Some(Caution::Stranger),
            _ => self.needs_person.then_some(Caution::Person),
        };
        meta.vetting = (self.stage == Stage::Before).then_some(Vetting::Unasked);
        meta.has_own_prompt = self.has_own_prompt;
        meta.cwd.clone_from(&self.start);
        let mut message = match &self.subject {
            Subject::Approval(approval) => Message::request(Approval::CONTENT_TYPE, Payload::of(approval)),
            Subject::Questions(questions) => {
                Message::request(Questions::CONTENT_TYPE, Payload::of(questions))
            }
        };
        message.meta = Some(meta.into());
        message
    }

    /// Adds what a person wants to see with it. It blocks on the disk.
    #[doc(hidden)]
    pub fn add_context(&self, meta: &mut Meta) {
        meta.last_message.clone_from(&self.context.last_message);
        meta.cut_last_message();
        meta.label = self.label();
    }

    /// The session's name, or else the end of its id, and its repository.
    fn label(&self) -> Option<String> {
        let id = self.session.first()?;
        let short_id = || format!("#{}", &id[id.floor_char_boundary(id.len().saturating_sub(4))..]);
        let name =
            self.context.session_name.as_deref().map_or_else(short_id, |name| excerpt(name, 40).into());
        let start = Path::new(self.start.as_deref().unwrap_or_default());
        let top = start.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(start);
        Some(top.file_name().map_or_else(|| name.clone(), |top| format!("{name} in {}", top.display())))
    }

    /// What the reply to that request means.
    pub fn permission(&self, reply: &Payload) -> Result<Permission, Misfit> {
        let decided = match &self.subject {
            Subject::Questions(questions) => questions.read(reply)?.map(Permission::Answered),
            Subject::Approval(approval) => approval.read(reply)?.map(|verdict| match verdict {
                Verdict { approved: true, accepts_edits: true, .. } if approval.plan.is_some() => {
                    Permission::AllowedWithEdits
                }
                Verdict { approved: true, .. } => Permission::Allowed,
                Verdict { hands_back: true, .. } if approval.can_hand_back => Permission::HandedBack,
                Verdict { reason, .. } => {
                    Permission::Denied(reason.unwrap_or("This call was denied.".into()))
                }
            }),
        };
        Ok(decided
            .unwrap_or_else(|| Permission::Denied("The request was dismissed without an answer.".into())))
    }

    /// What the person said of this very call at its first stage. It counts once, and a new call voids it.
    pub fn take_carried(&self) -> Option<Permission> {
        match self.note()?.take().filter(|_| self.stage != Stage::Before)?.as_str() {
            "yes" => Some(Permission::Allowed),
            "handed back" => Some(Permission::HandedBack),
            _ => None,
        }
    }

    /// Keeps what the person said at the first stage, so that the agent's own request doesn't ask again.
    pub fn carry(&self, permission: &Permission) {
        let word = match (self.stage, permission) {
            (Stage::Before, Permission::Allowed) => "yes",
            (Stage::Before, Permission::HandedBack) => "handed back",
            _ => return,
        };
        if let Some(note) = self.note() {
            note.write(word);
        }
    }

    /// It is named after all that the dialog shows, so a call that would do more has another.
    fn note(&self) -> Option<Note> {
        let Subject::Approval(approval) = &self.subject else { return None };
        let shown = || {
            let mut shown = approval.clone();
            // Two calls may have one summary.
            let whole = approval.is_summarized.then_some(&self.input);
            (shown.description, shown.can_hand_back) = (None, false);
            (!self.session.is_empty()).then(|| Payload::of(&(&self.session, shown, whole)).to_string())
        };
        Note::named(&["answer", self.agent, &self.gist.clone().or_else(shown)?])
    }

    /// Whether the call has been dealt with in the agent itself, so that asking is pointless. It blocks on the disk.
    pub fn has_ended(&self) -> bool {
        let watch = LazyLock::get(&self.context).and_then(|context| context.end_watch.as_ref());
        watch.is_some_and(|watch| watch.lock().is_ok_and(|mut has_ended| has_ended()))
    }
}

impl Permission {
    /// The reason to refuse a call with at its first stage, in an agent whose own prompt can't be forced.
    pub(crate) fn refusal(self, stage: Stage) -> Option<String> {
        match (stage, self) {
            (Stage::Intercepted, Self::Answered(answers)) => Some(format!(
                "The user has already answered in their pi-bridge inbox, so this tool was not run. Their answers: {}",
                Payload::of(&answers)
            )),
            (Stage::Before, Self::Denied(reason)) if reason.trim().is_empty() => {
                Some("This call was denied.".into())
            }
            (Stage::Before, Self::Denied(reason) | Self::Unanswered(reason)) => Some(reason),
            _ => None,
        }
    }

    /// The same as `deny` or `ask` and a reason, in an agent whose prompt can be.
    pub(crate) fn refusal_or_prompt(self, stage: Stage) -> Option<(&'static str, String)> {
        match (stage, self) {
            (Stage::Before, Self::Unanswered(reason)) => Some(("ask", reason)),
            (Stage::Before, Self::HandedBack) => {
                Some(("ask", "A pi-bridge rule asks about this call.".into()))
            }
            (_, other) => Some(("deny", other.refusal(stage)?)),
        }
    }
}

/// Models often send the list of questions as a string of JSON.
pub fn unquote_questions(arguments: &mut serde_json::Map<String, Value>) {
    if let Some(questions) = arguments.get_mut("questions")
        && let Some(Ok(list)) = questions.as_str().map(|text| text.parse::<Payload>()?.read())
    {
        *questions = list;
    }
}
