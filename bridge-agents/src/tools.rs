//! Any agent's tools in the terms that Pi's gate uses, so that one rules file serves them all.

use std::path::Path;

use pi_bridge_protocol::Payload;
use pi_bridge_protocol::dialog::Approval;
use serde_json::{Map, Value};

use crate::call::Subject;
use crate::diff::{Diff, Replacement, SHOWN_BYTES};
use crate::{Error, Stage, patch, unquote_questions};

/// What a tool does. `name` is what rules call it, and any other text is a field of its input. Only those fields
/// are believed, since a model can add others, which its agent ignores.
#[derive(Clone, Copy)]
pub(crate) enum Class {
    /// It runs `command`.
    Shell {
        name: &'static str,
        folder: Option<&'static str>,
    },
    Read(&'static str),
    Search {
        name: &'static str,
        paths: &'static str,
        filter: &'static str,
    },
    Write {
        path: &'static str,
        content: &'static str,
    },
    /// Its input is one replacement, or has several as `edits`.
    Edit {
        path: &'static str,
        old: &'static str,
        new: &'static str,
        everywhere: &'static str,
    },
    /// It changes a file in a way that no diff shows.
    Change(&'static str),
    Patch(&'static str),
    /// It fetches `url`.
    Fetch,
    /// It asks for `plan` to be approved.
    Plan,
    /// At this stage it has questions for the person. The function puts its input in our form.
    Questions(Stage, fn(Value) -> Value),
    /// It only steers the agent or talks.
    Inert,
    /// It may do anything.
    Opaque,
}

/// The tools that an agent ships, by class.
pub struct Tools(pub(crate) &'static [(&'static [&'static str], Class)]);

/// Where a call is made.
pub(crate) struct Place<'a> {
    /// Where the agent began.
    pub(crate) start: Option<&'a str>,
    /// Where it is now.
    pub(crate) folder: Option<&'a str>,
}

impl Tools {
    /// Whether it is known what this tool does. Any other may do anything.
    pub fn has(&self, tool: &str) -> bool {
        self.class_of(tool).is_some()
    }

    fn class_of(&self, tool: &str) -> Option<Class> {
        self.0.iter().find(|(names, _)| names.contains(&tool)).map(|&(_, class)| class)
    }

    /// What isn't understood is shown as its input, under its own name.
    pub(crate) fn subject(
        &self,
        tool: &str,
        input: &Payload,
        stage: Stage,
        place: &Place<'_>,
    ) -> Result<Subject, Error> {
        let (class, mut fields) =
            (self.class_of(tool).unwrap_or(Class::Opaque), input.read().unwrap_or_default());
        if let Class::Questions(asked_at, convert) = class
            && asked_at == stage
        {
            unquote_questions(&mut fields);
            match Payload::from(convert(std::mem::take(&mut fields).into())).read() {
                Ok(questions) => return Ok(Subject::Questions(questions)),
                // The agent may still make sense of them.
                Err(_) if stage == Stage::Before => {}
                Err(error) => return Err(Error::NoCall(error.to_string())),
            }
        }
        let folder = Path::new(place.folder.or(place.start).unwrap_or("."));
        let mut approval = understand(class, tool, fields, folder, stage).unwrap_or_else(|| {
            let mut approval = Approval::new(tool).input(input.clone());
            approval.is_inert = matches!(class, Class::Inert | Class::Plan | Class::Questions(..));
            approval
        });
        let is_relative = |path: &str| Path::new(path).is_relative();
        let counts_from_folder = approval.command.is_some()
            || approval.paths().any(is_relative)
            || (matches!(class, Class::Search { .. }) && approval.path.is_none());
        if approval.folder.is_none() && counts_from_folder && place.folder != place.start {
            approval.folder = place.folder.map(Into::into);
        }
        if let size @ SHOWN_BYTES.. = approval.input.as_str().len() {
            approval.input = Payload::of(&format!("Too large to show: {size} bytes"));
            approval.is_summarized = true;
        }
        Ok(approval.into())
    }
}

fn understand(
    class: Class,
    tool: &str,
    mut fields: Map<String, Value>,
    folder: &Path,
    stage: Stage,
) -> Option<Approval> {
    let mut take = |name: &str| match fields.remove(name)? {
        Value::String(text) => Some(text),
        _ => None,
    };
    let approval = match class {
        Class::Shell { name, folder } => {
            let mut approval = Approval::new(name).command(take("command")?);
            (approval.description, approval.folder) = (take("description"), folder.and_then(take));
            fields.remove("timeout");
            approval
        }
        Class::Read(path) => Approval::new("read").path(take(path)?),
        Class::Search { name, paths, filter } => {
            // Rules read a search's filter from `glob`.
            let filter = fields.remove(filter).unwrap_or_default();
            fields.insert("glob".into(), filter);
            search(name, &fields.remove(paths).unwrap_or_default(), &fields)
        }
        Class::Change(path) => Approval::new("edit").path(take(path)?),
        Class::Fetch => Approval::new(tool).url(take("url")?),
        Class::Write { path, content } => {
            let (path, content) = (take(path)?, take(content).unwrap_or_default());
            Diff::of_write(folder, &path, &content).shown_in(Approval::new("write").path(&path))
        }
        Class::Edit { path, old, new, everywhere } => {
            let (path, input) = (take(path)?, Value::from(std::mem::take(&mut fields)));
            let several = input["edits"].as_array().filter(|_| input[new].is_null());
            let edits = several.map_or(std::slice::from_ref(&input), Vec::as_slice).iter();
            let edits = edits.map(|edit| Replacement {
                old: edit[old].as_str().unwrap_or_default(),
                new: edit[new].as_str().unwrap_or_default(),
                is_everywhere: edit[everywhere] == true || edit[everywhere] == "true",
            });
            Diff::of_edits(folder, &path, &edits.collect::<Vec<_>>())
                .shown_in(Approval::new("edit").path(&path))
        }
        Class::Patch(text) => patch::approval(&take(text)?, folder)?,
        // The first stage only needs to know whether a rule speaks of the tool.
        Class::Plan if stage == Stage::Before => return None,
        Class::Plan => {
            let mut approval = Approval::new(tool);
            (approval.plan, approval.is_inert) = (Some(take("plan")?), true);
            fields.remove("planFilePath");
            approval
        }
        Class::Questions(..) | Class::Inert | Class::Opaque => return None,
    };
    fields.retain(|_, value| !value.is_null());
    Some(if fields.is_empty() { approval } else { approval.input(Payload::of(&fields)) })
}

fn search(name: &str, named: &Value, fields: &Map<String, Value>) -> Approval {
    let named = named.as_array().map_or(std::slice::from_ref(named), Vec::as_slice).iter();
    let mut paths: Vec<_> =
        named.filter_map(Value::as_str).filter(|it| !it.is_empty()).map(String::from).collect();
    // A pattern for names may lead out of the folder.
    if let Some(pattern) = fields.get("pattern").and_then(Value::as_str).filter(|_| name == "glob")
        && (Path::new(pattern).has_root() || pattern.starts_with(".."))
    {
        let is_literal = |path: &&Path| !path.to_string_lossy().contains(['*', '?', '[', '{']);
        let whole = Path::new(paths.first().map_or("", String::as_str)).join(pattern);
        paths.extend(whole.ancestors().find(is_literal).map(|path| path.to_string_lossy().into_owned()));
    }
    Approval::new(name).with_paths(paths)
}

/// Options that are plain texts, in our form.
pub(crate) fn labelled(options: &Value) -> Value {
    options.as_array().into_iter().flatten().map(|label| serde_json::json!({ "label": label })).collect()
}
