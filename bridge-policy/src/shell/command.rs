//! One simple command: its words, and what the program that they name would do.

use std::path::Path;

use rable::Node;

use super::expand::source;
use super::state::{Ends, State};
use super::walk::Walker;
use super::{ANY_TEXT, Word, tokens};
use crate::effect::{Access, Effect, Folder, Hides, Nature, Reach, Run};
use crate::programs::{self, Form, Inner, Wrapping, variables};

/// How many commands may wrap one another, as in `sudo env timeout 5 make`.
const WRAPPERS: usize = 8;

/// A command whose words are known.
pub(super) struct Invocation<'a> {
    words: Vec<Word>,
    variables: Vec<String>,
    pub(super) state: &'a State,
    depth: usize,
}

impl<'a> Invocation<'a> {
    /// With no variables of its own.
    pub(super) fn plain(words: Vec<Word>, state: &'a State) -> Self {
        Self { words, variables: Vec::new(), state, depth: 0 }
    }

    pub(super) fn folder(&self) -> Option<&Path> {
        self.state.folders[0].as_deref()
    }
}

impl Walker<'_> {
    pub(super) fn command(
        &mut self,
        assignments: &[Node],
        words: &[Node],
        redirects: &[Node],
        state: &State,
    ) -> Ends {
        let in_folder = |folder| {
            let state = State { folders: vec![folder], ..state.clone() };
            self.redirected(redirects, &state, |walker| walker.command_in(assignments, words, state.clone()))
        };
        let ends = state.folders.iter().cloned().map(in_folder).reduce(Ends::or);
        ends.unwrap_or_else(|| Ends::either_way(state.clone()))
    }

    /// `state` has one folder.
    fn command_in(&mut self, assignments: &[Node], nodes: &[Node], mut state: State) -> Ends {
        let is_export = nodes.first().is_some_and(|first| source(first) == "export");
        let mut words = Vec::new();
        for node in nodes {
            if is_export && variables::is_name(variables::name_of(source(node))) {
                words.push(Word::plain(self.text(node, &state)));
            } else {
                words.extend(self.words(node, &state));
            }
        }
        let mut assigned = state.clone();
        let mut own_variables = Vec::new();
        for node in assignments {
            let text = self.text(node, &assigned);
            let (name, value) = text.split_once('=').unwrap_or((&text, ""));
            // For `read` alone it only says where a line is split.
            if name != "IFS" || words.first().is_none_or(|first| first.text != "read") {
                self.assign(name, value.into(), &mut assigned);
                own_variables.push(text);
            }
        }
        // With no command the variables stay, and a word that isn't known may turn out to be none.
        if words.is_empty() {
            return Ends::either_way(assigned);
        }
        let source = assignments.iter().chain(nodes).map(source).collect::<Vec<_>>().join(" ");
        let exported = state.exported.iter().map(|name| format!("{name}={}", self.value(name, &state)));
        let variables = exported.chain(own_variables).collect();
        // Variables in front of `read` reach no program.
        let may_steer = assignments.is_empty() || words[0].text == "read";
        if may_steer && let Some(ends) = self.steer(&words, state.clone()) {
            let run = self.bare_run(&Invocation::plain(words, &state), source);
            self.effects.push(Effect::Run(
                Run { nature: Nature::Free, form: Form { runs_no_argument: true, ..Form::default() }, ..run }
                    .into(),
            ));
            return ends;
        }
        let changes_shell = programs::changes_shell(&words);
        let keeps_folder = matches!(&*words[0].text, "source" | "." | "unset");
        self.note_run(&Invocation { words, variables, state: &state, depth: 0 }, source);
        if changes_shell {
            state.forget_values();
            if !keeps_folder {
                state.folders = vec![None];
            }
        }
        Ends::either_way(state)
    }

    pub(super) fn note_run(&mut self, invocation: &Invocation<'_>, source: String) {
        let effect = Effect::Run(self.run(invocation, source).into());
        self.has_changed_disk |= effect.has(&|it| match it {
            Effect::Run(run) => run.nature == Nature::Other,
            other => !matches!(other, Effect::Read(_)),
        });
        self.effects.push(effect);
    }

    pub(super) fn bare_run(&self, invocation: &Invocation<'_>, source: String) -> Run {
        let tokens: Vec<_> = invocation
            .words
            .iter()
            .map(|word| &word.text)
            .chain(&invocation.variables)
            .flat_map(|text| tokens(text))
            .collect();
        Run {
            words: invocation.words.clone(),
            variables: invocation.variables.clone(),
            program: programs::plain_name(&invocation.words[0].text),
            other_names: Vec::new(),
            tokens,
            folder: match invocation.folder() {
                Some(folder) if folder == self.places.first_folder() => Folder::Start,
                Some(folder) => Folder::Other(self.places.target(Some(folder), "")),
                None => Folder::Unknown,
            },
            nature: Nature::Other,
            form: Form::default(),
            own: Vec::new(),
            mentions: Vec::new(),
            names_protected_file: false,
            has_input: self.has_input,
            source,
        }
    }

    fn run(&mut self, invocation: &Invocation<'_>, source: String) -> Run {
        let mut run = self.bare_run(invocation, source);
        let program = &invocation.words[0];
        if !program.is_known() || program.is_glob || invocation.depth == WRAPPERS {
            run.own.push(Effect::unknown("runs a program that isn't known until then", Hides::Code));
            run.form = Form::exact();
        } else if let Some(inner) = programs::inner_command(&invocation.words) {
            self.wrap(&mut run, inner, invocation);
        } else {
            self.describe(&mut run, invocation);
            // A variable can make even `ls` run anything.
            if !run.variables.iter().all(|it| variables::is_harmless(it)) {
                run.nature = Nature::Other;
            }
        }
        run
    }

    /// `run` is a command such as `timeout` or `sudo`, which runs the `inner` one.
    fn wrap(&mut self, run: &mut Run, inner: Inner, outer: &Invocation<'_>) {
        let mut state = outer.state.clone();
        for folder in &inner.folders {
            let from = state.folders[0].as_deref().unwrap_or(Path::new(""));
            state.folders[0] = Some(from.join(&*self.native(&folder.text)))
                .filter(|it| folder.is_known() && !folder.is_glob && it.is_absolute());
        }
        let source =
            inner.words.iter().map(|word| word.text.replace(ANY_TEXT, "…")).collect::<Vec<_>>().join(" ");
        let variables = outer.variables.iter().chain(&inner.variables).cloned().collect();
        let wrapped = self.run(
            &Invocation { words: inner.words, variables, state: &state, depth: outer.depth + 1 },
            source,
        );
        run.form = wrapped.form.behind(inner.skipped, inner.wrapping);
        // Another folder, a variable or a setting of git's can make it do anything.
        if !inner.folders.is_empty()
            || !inner.variables.is_empty()
            || (inner.wrapping == Wrapping::Powerful && run.program == "git")
        {
            run.form.risky_until =
                run.form.risky_until.max(inner.skipped + usize::from(run.program == "git"));
        }
        if inner.wrapping == Wrapping::Plain {
            run.nature = Nature::Understood;
        } else if inner.wrapping == Wrapping::Powerful && run.program != "git" {
            // An option that we don't know may have taken the word that looks like the program.
            self.note_mentions(run, 0..inner.skipped + 1, outer.folder());
        } else {
            self.note_mentions(run, 0..inner.skipped + usize::from(run.program == "git"), outer.folder());
        }
        run.own.push(Effect::Run(wrapped.into()));
    }

    fn describe(&mut self, run: &mut Run, invocation: &Invocation<'_>) {
        let folder = invocation.folder();
        let filled = self.fill_globs(&invocation.words, folder);
        let described = programs::describe(&filled);
        run.form = Form::of(&invocation.words, described.as_ref());
        let described = described.unwrap_or_default();
        for used in
            described.uses.into_iter().chain(programs::scripts(&filled)).chain(programs::git_setting(&filled))
        {
            self.note_use(run, used, invocation);
        }
        if described.is_complete {
            run.nature = Nature::Understood;
        } else {
            self.note_mentions(run, 0..run.words.len(), folder);
            let could_be_option = |word: &Word| {
                word.is_glob
                    && self
                        .fill_globs(std::slice::from_ref(word), folder)
                        .iter()
                        .any(|it| it.is_option() || it.may_hide_option())
            };
            if let Some(at) = run.words.iter().rposition(could_be_option) {
                run.form.risky_until = run.form.risky_until.max(at + 1);
            }
        }
        self.note_reach(run);
    }

    /// No pattern that "always" has made covers a read or a write that leaves the project.
    pub(super) fn note_reach(&self, run: &mut Run) {
        let is_in_reach = |it: &Access| match it.reach {
            Reach::Contents(_) => self.places.is_near(&it.target),
            _ => self.places.is_in_reach(&it.target),
        };
        if run.own.iter().any(|own| matches!(own, Effect::Read(it) | Effect::Write(it) if !is_in_reach(it))) {
            run.form.outside_until = usize::MAX;
        }
    }
}
