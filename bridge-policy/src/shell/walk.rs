//! Follows a script's lists, pipes, branches and loops.

use std::path::Path;

use rable::{ListItem, ListOperator, Node, NodeKind};

use super::state::{Ends, State, is_number};
use super::{ANY_NUMBER, ANY_TEXT, Dialect, Word, has_hidden_character, parse, with_stack_for};
use crate::effect::{Effect, Hides, Nature};
use crate::places::Places;
use crate::programs::variables;

/// How many commands and words are read, counting each turn of a loop.
const STEPS: usize = 5000;

/// A loop over more words than this is read once, for any word.
const TURNS: usize = 32;

/// How many scripts may stand inside one another, as with `bash -c`.
const INNER_SCRIPTS: usize = 3;

pub(super) struct Walker<'a> {
    pub(super) dialect: Dialect,
    pub(super) places: &'a Places,
    pub(super) effects: Vec<Effect>,
    /// Whether the commands that are read now are fed by a pipe or a redirection.
    pub(super) has_input: bool,
    /// Whether an earlier command may have made the disk differ from what it is now.
    pub(super) has_changed_disk: bool,
    /// The shell at each `break` and `continue` so far.
    pub(super) jumped: Option<State>,
    steps: usize,
    inner_scripts: usize,
}

impl<'a> Walker<'a> {
    pub(super) fn new(dialect: Dialect, places: &'a Places) -> Self {
        Self {
            dialect,
            places,
            effects: Vec::new(),
            has_input: false,
            has_changed_disk: false,
            jumped: None,
            steps: 0,
            inner_scripts: 0,
        }
    }

    pub(super) fn read(mut self, script: &str, folder: Option<&Path>) -> Vec<Effect> {
        let end = self.script(script, State { folders: vec![folder.map(Into::into)], ..State::default() });
        // Some agents keep their shell, so the next call would run with it.
        let is_carried = |name: &str| {
            let carries = |effect: &Effect| matches!(effect, Effect::Run(run) if run.variables.iter().any(|it| variables::name_of(it) == name));
            self.effects.iter().any(carries)
        };
        let is_harmless = |name: &str| variables::is_harmless(&format!("{name}={}", self.value(name, &end)));
        if let Some(name) = end.exported.iter().find(|name| !is_harmless(name) && !is_carried(name)) {
            self.note_unknown(format!("sets {name} for later commands"), Hides::Nothing);
        }
        self.finish()
    }

    pub(super) fn finish(mut self) -> Vec<Effect> {
        // Nothing is allowed until a rule says so.
        if self.effects.iter().all(|effect| matches!(effect, Effect::Run(run) if run.nature == Nature::Free))
        {
            match self.effects.first_mut() {
                Some(Effect::Run(run)) => run.nature = Nature::Understood,
                _ => self.doubt("has no command"),
            }
        }
        self.effects
    }

    /// Notes something that rules don't follow, and that could run anything.
    pub(super) fn doubt(&mut self, why: impl Into<String>) {
        self.note_unknown(why, Hides::Code);
    }

    pub(super) fn note_unknown(&mut self, why: impl Into<String>, hides: Hides) {
        let why = why.into();
        self.has_changed_disk = true;
        if !self.effects.iter().any(|effect| matches!(effect, Effect::Unknown(known) if known.why == why)) {
            self.effects.push(Effect::unknown(why, hides));
        }
    }

    pub(super) fn needs_bash(&mut self) {
        if self.dialect == Dialect::Sh {
            self.doubt("has syntax that only bash knows");
        }
    }

    /// False once the script has taken all the steps that it may.
    pub(super) fn step(&mut self) -> bool {
        self.steps += 1;
        if self.steps > STEPS {
            self.doubt("has too many commands to be read");
        }
        self.steps <= STEPS
    }

    fn script(&mut self, script: &str, mut state: State) -> State {
        if has_hidden_character(script) {
            self.doubt("has a control character or an invisible one");
        }
        match parse(script) {
            Ok(nodes) => {
                for node in &nodes {
                    state = self.walk(node, state).merged();
                }
            }
            Err(why) => self.doubt(why),
        }
        state
    }

    /// The effects of a script that a command is given as text.
    pub(super) fn inner_script(&mut self, script: &str, state: State) -> Vec<Effect> {
        let unread =
            || vec![Effect::unknown("has a script that is too deeply nested to be read", Hides::Code)];
        if self.inner_scripts == INNER_SCRIPTS {
            return unread();
        }
        let script = script.replace([ANY_TEXT, ANY_NUMBER], "$_");
        let mut inner = Walker {
            steps: self.steps,
            inner_scripts: self.inner_scripts + 1,
            ..Walker::new(Dialect::Bash, self.places)
        };
        let end = with_stack_for(&script, self.places, || inner.script(&script, state));
        self.steps = inner.steps;
        end.map_or_else(unread, |_| inner.effects)
    }

    pub(super) fn walk(&mut self, node: &Node, state: State) -> Ends {
        if !self.step() {
            return Ends::either_way(state);
        }
        match &node.kind {
            NodeKind::Command { assignments, words, redirects } => {
                self.command(assignments, words, redirects, &state)
            }
            NodeKind::List { items } => self.list(items, state),
            NodeKind::Pipeline { commands, .. } => self.pipeline(commands, state),
            NodeKind::Time { pipeline, .. } => self.walk(pipeline, state),
            NodeKind::Negation { pipeline } => {
                let Ends { passed, failed } = self.walk(pipeline, state);
                Ends { passed: failed, failed: passed }
            }
            NodeKind::Subshell { body, redirects } => {
                self.redirected(redirects, &state, |walker| walker.walk(body, state.clone()));
                Ends::either_way(state)
            }
            NodeKind::BraceGroup { body, redirects } => {
                self.redirected(redirects, &state, |walker| walker.walk(body, state.clone()))
            }
            NodeKind::If { condition, then_body, else_body, redirects } => {
                self.redirected(redirects, &state, |walker| {
                    let Ends { passed, failed } = walker.walk(condition, state.clone());
                    let then = walker.walk(then_body, passed);
                    then.or(match else_body {
                        Some(body) => walker.walk(body, failed),
                        None => Ends::either_way(failed),
                    })
                })
            }
            NodeKind::While { condition, body, redirects }
            | NodeKind::Until { condition, body, redirects } => {
                self.redirected(redirects, &state, |walker| {
                    walker.repeat(state.clone(), |walker, state| {
                        let tested = walker.walk(condition, state).merged();
                        walker.walk(body, tested.clone()).merged().or(tested)
                    })
                })
            }
            NodeKind::For { var, words, body, redirects } => self.redirected(redirects, &state, |walker| {
                walker.for_loop(var, words.as_deref(), body, state.clone())
            }),
            NodeKind::Case { word, patterns, redirects } => self.redirected(redirects, &state, |walker| {
                walker.words_anywhere(
                    [&**word].into_iter().chain(patterns.iter().flat_map(|it| &it.patterns)),
                    &state,
                );
                let mut end = state.clone();
                for body in patterns.iter().filter_map(|case| case.body.as_ref()) {
                    // A case may run on into the next.
                    end = walker.walk(body, end.clone()).merged().or(end);
                }
                Ends::either_way(end)
            }),
            NodeKind::ConditionalExpr { body, redirects } => self.redirected(redirects, &state, |walker| {
                walker.needs_bash();
                walker.condition(body, &state);
                Ends::either_way(state.clone())
            }),
            NodeKind::Empty | NodeKind::Comment { .. } => Ends::either_way(state),
            _ => self.unfollowed(node, state),
        }
    }

    /// A deny should still find the commands inside.
    fn unfollowed(&mut self, node: &Node, mut state: State) -> Ends {
        state.forget_values();
        match &node.kind {
            NodeKind::Function { body, .. } => {
                self.doubt("defines a function");
                self.walk(body, state.clone());
            }
            NodeKind::ForArith { body, .. }
            | NodeKind::Select { body, .. }
            | NodeKind::Coproc { command: body, .. } => {
                self.doubt("has a kind of loop that rules don't follow");
                self.walk(body, state.clone());
            }
            _ => self.doubt("has arithmetic, which can run commands"),
        }
        Ends::either_way(state)
    }

    fn list(&mut self, items: &[ListItem], state: State) -> Ends {
        let mut ends = Ends::either_way(state);
        let mut joiner = None;
        for ListItem { command, operator } in items {
            let before = ends.passed.clone().or(ends.failed.clone());
            ends = match joiner {
                Some(ListOperator::And) => {
                    let next = self.walk(command, ends.passed);
                    Ends { passed: next.passed, failed: next.failed.or(ends.failed) }
                }
                Some(ListOperator::Or) => {
                    let next = self.walk(command, ends.failed);
                    Ends { passed: next.passed.or(ends.passed), failed: next.failed }
                }
                _ => self.walk(command, before.clone()),
            };
            // What runs in the background has a shell of its own.
            if *operator == Some(ListOperator::Background) {
                ends = Ends::either_way(ends.merged().or(before));
                self.has_changed_disk = true;
            }
            joiner = *operator;
        }
        ends
    }

    fn pipeline(&mut self, commands: &[Node], state: State) -> Ends {
        let had_input = self.has_input;
        let mut last = state.clone();
        for command in commands {
            last = self.walk(command, state.clone()).merged();
            self.has_input = true;
        }
        self.has_input = had_input;
        // Bash gives the last command a shell of its own, and zsh doesn't.
        Ends::either_way(state.or(last))
    }

    /// Reads a loop's body until nothing more could differ at its start.
    fn repeat(&mut self, mut state: State, body: impl Fn(&mut Self, State) -> State) -> Ends {
        loop {
            let had_changed_disk = self.has_changed_disk;
            let count = self.effects.len();
            let ended = body(self, state.clone());
            let next = self.after_jumps(state.clone().or(ended));
            if (next == state && self.has_changed_disk == had_changed_disk) || !self.step() {
                return Ends::either_way(next);
            }
            // The next reading covers all that this one did.
            let unknown =
                self.effects.split_off(count).into_iter().filter(|it| matches!(it, Effect::Unknown(_)));
            self.effects.extend(unknown);
            state = next;
        }
    }

    fn after_jumps(&self, state: State) -> State {
        match self.jumped.clone() {
            Some(jumped) => state.or(jumped),
            None => state,
        }
    }

    fn for_loop(&mut self, name: &str, words: Option<&[Node]>, body: &Node, mut state: State) -> Ends {
        let words = match words {
            Some(words) => self.words_anywhere(words, &state),
            None => vec![Word::anything()],
        };
        if words.is_empty() || words.len() > TURNS || words.iter().any(|word| !word.is_known()) {
            let are_numbers = words.iter().all(|word| is_number(&word.text));
            let value = if are_numbers { ANY_NUMBER } else { ANY_TEXT }.to_string();
            return self.repeat(state, |walker, mut state| {
                walker.assign(name, value.clone(), &mut state);
                walker.walk(body, state).merged()
            });
        }
        // A glob stands for more words than it may match, so any turn may be left out.
        let may_skip = state.folders.len() > 1 || words.iter().any(|word| word.is_glob);
        for word in words {
            let before = state.clone();
            self.assign(name, word.text, &mut state);
            state = self.walk(body, state).merged();
            state = self.after_jumps(if may_skip { state.or(before) } else { state });
        }
        Ends::either_way(state)
    }
}
