//! A request as the rules see it.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use pi_bridge_protocol::dialog::{Approval, Dialog};
use pi_bridge_protocol::{Inquiry, Payload};
use serde::Deserialize;
use serde_json::Value;

use crate::effect::{Effect, Folder, Reach, Run};
use crate::places::{Disk, Places, shown};
use crate::rule::{Sketch, WatchedPaths};
use crate::shell::{Word, cmdlet_names, tokens};
use crate::{Rulebook, guard, tools};

/// A request, with all that the rules need to know of the disk.
#[derive(Debug)]
pub struct Case {
    pub(crate) inquiry: Arc<Inquiry>,
    /// The agent path, joined with `/`.
    pub(crate) agent: String,
    pub(crate) places: Places,
    /// An approval has at least one, and any other request none.
    pub(crate) effects: Vec<Effect>,
    pub(crate) sketch: Sketch,
    /// Why no rule may allow it, if none may.
    pub(crate) guarded: Option<&'static str>,
    /// The patterns that its searches were checked for.
    looked_for: Vec<Arc<WatchedPaths>>,
    texts: OnceLock<Vec<String>>,
    tokens: OnceLock<Vec<String>>,
    bare_call: OnceLock<Option<Box<Approval>>>,
}

impl Case {
    /// Only an approval needs the disk. The `book` says which files a search must be checked for.
    pub fn new(inquiry: Arc<Inquiry>, disk: Disk, book: &Rulebook) -> Self {
        let approval = inquiry.approval();
        let places =
            Places::new(inquiry.meta().cwd.as_deref(), if approval.is_some() { disk } else { Disk::Avoid });
        let mut effects = approval.map(|approval| tools::effects(approval, &places)).unwrap_or_default();
        let is_search = |effect: &Effect| matches!(effect, Effect::Read(it) | Effect::Write(it) if matches!(it.reach, Reach::Contents(_)));
        let mut looked_for = Vec::new();
        if disk == Disk::Read && effects.iter().any(|effect| effect.has(&is_search)) {
            looked_for = book.watched_paths().cloned().collect();
            look(&mut effects, &looked_for, &places);
        }
        let mut case = Self {
            agent: inquiry.meta().agent_path.to_string(),
            sketch: sketch_of(&effects),
            inquiry,
            places,
            effects,
            guarded: None,
            looked_for,
            texts: OnceLock::new(),
            tokens: OnceLock::new(),
            bare_call: OnceLock::new(),
        };
        case.guarded = guard::reason(&case, &book.paths);
        case
    }

    /// What a rule that is saved for it would hold for, if that is known.
    pub fn project(&self) -> Option<&Path> {
        self.places.project.as_deref()
    }

    /// The request's content type.
    pub fn content_type(&self) -> &str {
        self.inquiry.content_type()
    }

    /// What a rule for this run holds for. Askers that name no folder share the empty one.
    pub(crate) fn scope(&self) -> Option<&Path> {
        self.project().or((self.places.disk == Disk::Read).then(|| self.places.first_folder()))
    }

    pub(crate) fn tool(&self) -> &str {
        self.inquiry.approval().map_or("", |approval| &approval.tool)
    }

    /// What an exact rule calls a folder: its path from the project's top, or else its whole path.
    pub(crate) fn name_of(&self, folder: &Folder) -> Option<String> {
        let target = match folder {
            Folder::Start if self.places.start.is_none() => return Some(".".into()),
            Folder::Start => &self.places.first_target(),
            Folder::Other(target) if target.is_certain => target,
            Folder::Other(_) | Folder::Unknown => return None,
        };
        Some(match target.real().from_top.as_deref() {
            Some("") => ".".into(),
            Some(inside) => inside.into(),
            None => shown(&target.real().full),
        })
    }

    /// The approval, less what the agent says it is for.
    pub(crate) fn bare_call(&self) -> Option<&Approval> {
        let bare = || {
            let mut call = self.inquiry.approval()?.clone();
            (call.description, call.input) = (None, Payload::compact(&call.input));
            call.can_hand_back = false;
            // Two calls may have one summary.
            (!call.is_summarized).then(|| call.into())
        };
        self.bare_call.get_or_init(bare).as_deref()
    }

    /// Whether `run` names a file that this same call writes, which may then be a script.
    pub(crate) fn may_run_new_file(&self, run: &Run) -> bool {
        let writes_it = |effect: &Effect| matches!(effect, Effect::Write(it) if run.mentions.iter().any(|named| named.real() == it.target.real()));
        !run.form.runs_no_argument
            && !run.mentions.is_empty()
            && self.effects.iter().any(|effect| effect.has(&writes_it))
    }

    pub(crate) fn has_looked_for(&self, paths: &Arc<WatchedPaths>) -> bool {
        self.looked_for.iter().any(|own| Arc::ptr_eq(own, paths))
    }

    /// All in the call's text that could name a program or a path.
    pub(crate) fn tokens(&self) -> &[String] {
        self.tokens.get_or_init(|| {
            match self.inquiry.approval().and_then(|approval| approval.command.as_ref()) {
                Some(command) if tools::may_run_powershell(self.tool()) => {
                    let other_names =
                        tokens(command).flat_map(|token| cmdlet_names(&token)).map(String::from);
                    tokens(command).chain(other_names).collect()
                }
                Some(command) => tokens(command).collect(),
                None => self.texts().iter().flat_map(|text| tokens(text)).collect(),
            }
        })
    }

    /// The same for an unknown effect. One of a command that is fed nothing lies in that command's words.
    pub(crate) fn tokens_behind<'a>(&'a self, inside: Option<&'a Run>) -> &'a [String] {
        match inside {
            Some(run) if !run.has_input && run.words.iter().all(Word::is_known) => &run.tokens,
            _ => self.tokens(),
        }
    }

    /// Whether it has a title or a message that isn't text.
    pub(crate) fn has_unreadable_text(&self) -> bool {
        #[derive(Deserialize)]
        struct Fields {
            title: Option<Payload>,
            message: Option<Payload>,
        }
        let payload = self.inquiry.payload();
        payload.as_str().starts_with('{')
            && payload.read::<Fields>().map_or(true, |it| it.title.or(it.message).is_some())
    }

    /// What `contains` looks through.
    pub(crate) fn texts(&self) -> &[String] {
        self.texts.get_or_init(|| texts_of(&self.inquiry))
    }
}

fn sketch_of(effects: &[Effect]) -> Sketch {
    let mut sketch = Sketch::default();
    for effect in effects {
        effect.visit(None, &mut |effect, _| match effect {
            Effect::Run(run)
                if run.words.iter().all(|word| word.is_known() && !word.is_glob) && !run.has_short_name() =>
            {
                run.tokens.iter().for_each(|token| sketch.add(token));
                run.other_names.iter().for_each(|name| sketch.add(name));
            }
            Effect::Read(_) | Effect::Fetch(_) => {}
            // What is written may be a script that is then run.
            Effect::Run(_) | Effect::Write(_) | Effect::Unknown(_) => sketch = Sketch::ANYTHING,
        });
    }
    sketch
}

/// Finds what each search would come upon.
fn look(effects: &mut [Effect], watched: &[Arc<WatchedPaths>], places: &Places) {
    for effect in effects.iter_mut().filter(|_| !watched.is_empty()) {
        match effect {
            Effect::Run(run) => look(&mut run.own, watched, places),
            Effect::Read(access) | Effect::Write(access) => {
                if let Reach::Contents(search) = &mut access.reach {
                    search.look(&access.target, watched, places);
                }
            }
            Effect::Fetch(_) | Effect::Unknown(_) => {}
        }
    }
}

fn texts_of(inquiry: &Inquiry) -> Vec<String> {
    let mut texts = Vec::from_iter(inquiry.dialog().map(Dialog::text));
    let json = match inquiry.approval() {
        Some(approval) => {
            texts.extend(approval.diff.iter().chain(&approval.url).chain(&approval.plan).cloned());
            &approval.input
        }
        None if inquiry.dialog().is_some() => return texts,
        None => inquiry.payload(),
    };
    if let Some(Ok(drawing)) = inquiry.first_drawing() {
        texts.push(drawing.text());
    }
    let mut values = vec![json.read().unwrap_or_else(|_| Value::from(json.as_str()))];
    while let Some(value) = values.pop() {
        match value {
            Value::String(text) => texts.push(text),
            Value::Array(items) => values.extend(items),
            Value::Object(fields) => values.extend(fields.into_iter().map(|(_, value)| value)),
            _ => {}
        }
    }
    texts
}
