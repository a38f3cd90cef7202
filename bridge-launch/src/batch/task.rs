//! What a batch or a chain is to do, and the files that say so.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use pi_bridge_protocol::Payload;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Launch, names, template};

/// One prompt, and what differs for it from the batch's [`Launch`]. It serializes as its line of a task file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Task {
    id: String,
    #[serde(skip)]
    name: String,
    /// What tells a chain's step from the others: its own id, or else its number.
    #[serde(skip)]
    label: String,
    #[serde(skip)]
    pub(super) comment: Option<String>,
    #[serde(flatten)]
    spec: Spec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a \"prompt\"")]
struct Spec {
    #[serde(skip_serializing)]
    id: Option<Id>,
    prompt: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<Tools>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cwd: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timeout: Option<Timeout>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(untagged, expecting = "\"id\" must be a string or a whole number")]
enum Id {
    Text(String),
    Number(i64),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "\"tools\" must be a string or an array of strings")]
enum Tools {
    Joined(String),
    List(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "serde_json::Value", into = "String")]
struct Timeout(Duration);

impl TryFrom<serde_json::Value> for Timeout {
    type Error = String;

    fn try_from(value: serde_json::Value) -> Result<Self, String> {
        let parsed =
            value.as_str().and_then(|text| humantime::parse_duration(&text.trim().to_lowercase()).ok());
        parsed
            .map(Self)
            .ok_or_else(|| format!("the timeout {value} must have a unit, as in \"90s\" or \"1h30m\""))
    }
}

impl From<Timeout> for String {
    fn from(Timeout(limit): Timeout) -> Self {
        humantime::format_duration(limit).to_string()
    }
}

/// What is wrong with a line of a task file.
#[derive(Clone, Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub(crate) struct TaskError {
    /// Counted from 1.
    line: usize,
    cause: String,
}

impl Task {
    /// A task for each prompt.
    pub fn from_prompts(prompts: impl IntoIterator<Item = impl Into<String>>) -> Vec<Self> {
        let mut ids = Ids::default();
        prompts
            .into_iter()
            .map(|prompt| ids.task(Spec { prompt: prompt.into(), ..Spec::default() }))
            .collect()
    }

    /// A task for each `{id?, prompt, agent?, model?, tools?, cwd?, session?, timeout?}`, which comes with
    /// the line that an error should name.
    pub(crate) fn from_objects<'a>(
        objects: impl IntoIterator<Item = (usize, &'a str)>,
    ) -> Result<Vec<Self>, TaskError> {
        let (mut ids, mut first_lines) = (Ids::default(), HashMap::new());
        let read = |(line, text)| {
            let task = ids.task(Spec::parse(text).map_err(|cause| TaskError { line, cause })?);
            match first_lines.insert(task.id.clone(), line) {
                Some(first) => {
                    Err(TaskError { line, cause: format!("the id {:?} is on line {first} too", task.id) })
                }
                None => Ok(task),
            }
        };
        objects.into_iter().map(read).collect()
    }

    /// Its own id; or else one made from its contents, so that it holds wherever the line moves.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// What its branch, its agent and the report call it: its own id, or else words from its prompt.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The same task, to be done again with what its reviewer said.
    pub(crate) fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// What Pi is asked.
    pub fn prompt(&self) -> &str {
        &self.spec.prompt
    }

    /// Puts the prompt in place of each `{}` in `template`, and each of the `values` in place of
    /// `{its name}`, in any letter case. None of them becomes a `/command` there.
    pub(crate) fn wrapped_with(self, template: &str, values: &[(&str, &str)]) -> Self {
        let prompt = template::fill(template, &[&[("", self.prompt())], values].concat());
        self.with_prompt(prompt)
    }

    /// Each [undecided project](Launch::undecided_project) that one of the tasks would work in.
    pub fn undecided_projects(tasks: &[Self], launch: &Launch) -> BTreeSet<PathBuf> {
        let mut places = HashSet::new();
        let distinct = tasks.iter().filter(|task| places.insert((&task.spec.cwd, &task.spec.session)));
        distinct.filter_map(|task| task.apply_to(launch.clone()).undecided_project()).collect()
    }

    /// The folder that it could change under `launch`, unless it has only Pi's read-only tools.
    pub(super) fn writes_in<'a>(&'a self, launch: &'a Launch) -> Option<&'a Path> {
        let is_read_only = |tool: &str| ["", "read", "grep", "find", "ls"].contains(&tool.trim());
        let tools = self.spec.tools.as_ref().map(Tools::joined).or_else(|| launch.tools.clone());
        (!tools.is_some_and(|tools| tools.split(',').all(is_read_only))).then(|| self.folder(launch))
    }

    pub(crate) fn folder<'a>(&'a self, launch: &'a Launch) -> &'a Path {
        self.spec.cwd.as_deref().or(launch.cwd.as_deref()).unwrap_or(Path::new("."))
    }

    pub(crate) fn with_prompt(mut self, prompt: String) -> Self {
        self.spec.prompt = prompt;
        self
    }

    /// The agent's name: the task's own choice, or else `stem` and what tells this task apart.
    pub(crate) fn agent(&self, stem: &str, is_step: bool) -> String {
        self.spec
            .agent
            .clone()
            .unwrap_or_else(|| format!("{stem}-{}", if is_step { &self.label } else { &self.name }))
    }

    pub(crate) fn apply_to(&self, mut launch: Launch) -> Launch {
        let Spec { model, tools, cwd, session, timeout, .. } = &self.spec;
        if let &Some(Timeout(limit)) = timeout {
            launch.timeout = (!limit.is_zero()).then_some(limit);
        }
        if let Some(model) = model {
            launch = launch.model(model);
        }
        if let Some(tools) = tools {
            launch = launch.tools(tools.joined());
        }
        if let Some(folder) = cwd {
            launch = launch.cwd(folder);
        }
        if let Some(file) = session {
            launch = launch.session(file);
        }
        launch
    }
}

impl Spec {
    fn parse(line: &str) -> Result<Self, String> {
        if !line.starts_with('{') {
            return Err("each task must be one JSON object with a \"prompt\"".into());
        }
        let spec: Self = line.parse::<Payload>().and_then(|json| json.read()).map_err(|error| {
            // The line within a line is always 1, and would only mislead.
            error.to_string().replace(" at line 1 column ", " at column ")
        })?;
        match &spec.cwd {
            _ if spec.prompt.trim().is_empty() => Err("the prompt is empty".into()),
            Some(cwd) if !cwd.is_dir() => Err(format!("the cwd {} is not a directory", cwd.display())),
            _ => Ok(spec),
        }
    }
}

impl Tools {
    fn joined(&self) -> String {
        match self {
            Self::Joined(names) => names.clone(),
            Self::List(names) => names.join(","),
        }
    }
}

#[derive(Default)]
struct Ids {
    count: usize,
    repeats: HashMap<String, usize>,
    names: HashSet<String>,
}

impl Ids {
    fn task(&mut self, spec: Spec) -> Task {
        self.count += 1;
        let own = spec.id.as_ref().map(|id| match id {
            Id::Text(text) => text.clone(),
            Id::Number(number) => number.to_string(),
        });
        let label = own.clone().unwrap_or_else(|| self.count.to_string());
        let id = own.clone().unwrap_or_else(|| self.derive(&spec));
        let readable =
            || Some(names::readable(&spec.prompt, &id)).filter(|name| self.names.insert(name.clone()));
        Task { name: own.or_else(readable).unwrap_or_else(|| id.clone()), id, label, comment: None, spec }
    }

    /// Stored results depend on this recipe, so it must never change.
    fn derive(&mut self, Spec { prompt, agent, model, tools, cwd, session, .. }: &Spec) -> String {
        let contents = Payload::of(&(prompt, agent, model, tools.as_ref().map(Tools::joined), cwd, session));
        let id = hex::encode(&Sha256::digest(contents.as_str())[..6]);
        match *self.repeats.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => id,
            repeat => format!("{id}-{repeat}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(tasks: &[Task]) -> Vec<&str> {
        tasks.iter().map(Task::id).collect()
    }

    #[test]
    fn a_derived_id_is_fixed_for_good_and_counts_repeats() {
        assert_eq!(
            ids(&Task::from_prompts(["a", "b", "a"])),
            ["965610f5a448", "7c6bcc9162fa", "965610f5a448-2"]
        );
    }

    #[test]
    fn a_task_with_no_id_is_named_by_its_first_words() {
        let tasks = Task::from_prompts(["Fix the `parser`, so that it reads CRLF too", "a", "a", "?"]);
        assert!(
            tasks[0].name().starts_with("fix-the-parser-so-that-it-reads-") && tasks[0].name().len() == 38
        );
        assert_eq!(
            [tasks[1].name(), tasks[2].name(), tasks[3].name()],
            ["a-965610", "a-965610-2", &tasks[3].id[..6]]
        );
    }

    #[test]
    fn a_bad_line_is_named() {
        for (line, cause) in [
            (r#"{"prompt":"b","modle":"x"}"#, "unknown field `modle`"),
            (r#"{"id":"1","prompt":"b"}"#, "the id \"1\" is on line 1 too"),
            (r#"{"prompt":" "}"#, "the prompt is empty"),
            (r#"{"prompt":"b","cwd":"no/such/dir"}"#, "not a directory"),
            (r#"{"prompt":"b","tools":7}"#, "\"tools\" must be"),
            (r#"{"prompt":"b","timeout":30}"#, "must have a unit"),
            (r#"{"prompt":"b""#, "EOF while parsing an object at column 13"),
            (r#"[null,"b"]"#, "one JSON object"),
        ] {
            let error = Task::from_objects([(1, r#"{"id":1,"prompt":"a"}"#), (3, line)]).unwrap_err();
            assert!(error.line == 3 && error.cause.contains(cause), "{error}");
        }
    }
}
