//! Reads a PowerShell script of plain commands, and lists its effects.

#[cfg(test)]
#[cfg(unix)]
mod ci;
mod cmdlets;
mod lexer;

use std::path::Path;

pub(crate) use self::cmdlets::cmdlet_names;
use self::cmdlets::{Cmdlet, Does};
use self::lexer::{Command, Joiner, Token};
use super::command::Invocation;
use super::state::{Ends, State};
use super::walk::Walker;
use super::{Dialect, SCRIPT_BYTES, Word, has_hidden_character};
use crate::effect::{Effect, Hides, Nature, Reach, Run};
use crate::places::{Entry, Places, slashed};
use crate::programs::{Form, Use, plain_name};
use crate::search::{Filter, Search};

/// `cmd` reads a batch file's words again: `npm test 'a&calc'` starts a calculator.
const SPECIAL_TO_CMD: [char; 8] = ['&', '|', '<', '>', '^', '%', '!', '\n'];

/// All that `script` could do if it started in `folder`. There is always something.
pub(super) fn effects(script: &str, folder: Option<&Path>, places: &Places) -> Vec<Effect> {
    let is_readable = script.len() <= SCRIPT_BYTES && !has_hidden_character(script);
    let Some(commands) = is_readable.then(|| lexer::commands(script)).flatten() else {
        // Bash reads much of it alike, so a deny can still find its command.
        let mut effects = vec![Effect::unknown("has more PowerShell than plain words", Hides::Code)];
        effects.extend(super::effects(script, Dialect::Bash, folder, places));
        return effects;
    };
    let mut walker = Walker::new(Dialect::PowerShell, places);
    let mut ends = Ends::either_way(State { folders: vec![folder.map(Into::into)], ..State::default() });
    for pipeline in commands.chunk_by(|_, next| next.joiner == Joiner::Pipe) {
        ends = match pipeline[0].joiner {
            Joiner::And => {
                let next = walker.powershell_pipeline(pipeline, &ends.passed);
                Ends { passed: next.passed, failed: next.failed.or(ends.failed) }
            }
            Joiner::Or => {
                let next = walker.powershell_pipeline(pipeline, &ends.failed);
                Ends { passed: next.passed.or(ends.passed), failed: next.failed }
            }
            Joiner::Then | Joiner::Pipe => walker.powershell_pipeline(pipeline, &ends.merged()),
        };
    }
    walker.finish()
}

/// Any other program may be a batch file, a script or a cmdlet.
fn is_executable(name: &str) -> bool {
    let name = name.to_lowercase();
    ["cargo", "gh", "git", "go", "grep", "rg"].contains(&name.trim_end_matches(".exe"))
}

/// Whether it names one of PowerShell's own drives, such as `env:`, and so no file.
fn is_on_other_drive(path: &str) -> bool {
    path.split_once(':').is_some_and(|(drive, rest)| {
        drive.len() > 1 && !drive.contains([' ', '/', '\\']) && !rest.starts_with(' ')
    })
}

/// What a cmdlet has to do with the rest of its pipeline.
#[derive(Clone, Copy)]
struct Piping {
    /// What comes down the pipe may be files, which it would take as its paths.
    gets_files: bool,
    /// A later cmdlet may open the files that this one lists.
    feeds_reader: bool,
}

impl Walker<'_> {
    fn powershell_pipeline(&mut self, commands: &[Command<'_>], state: &State) -> Ends {
        let mut ends = Ends::either_way(state.clone());
        let opens_files = |command: &Command<'_>| {
            cmdlets::find(command.words[0].text)
                .is_some_and(|it| matches!(it.does, Does::Read | Does::Search | Does::Other))
        };
        let last_reader = commands.iter().rposition(opens_files).unwrap_or(0);
        let mut has_files = false;
        for (at, command) in commands.iter().enumerate() {
            self.has_input = at > 0;
            let cmdlet = cmdlets::find(command.words[0].text);
            if commands.len() > 1 && cmdlet.is_some_and(|it| it.does == Does::Enter) {
                self.doubt("changes its folder within a pipeline");
            }

            let piping = Piping { gets_files: has_files, feeds_reader: at < last_reader };
            let in_folder = |folder| {
                let state = State { folders: vec![folder], ..state.clone() };
                match cmdlet {
                    _ if !self.step() => Ends::either_way(state),
                    Some(cmdlet) => self.cmdlet(cmdlet, command, piping, &state),
                    None => self.program(command, state),
                }
            };
            ends = state.folders.iter().cloned().map(in_folder).reduce(Ends::or).unwrap_or(ends);
            has_files |= match cmdlet {
                Some(cmdlet) => !matches!(cmdlet.does, Does::Read | Does::Print),
                None => !is_executable(command.words[0].text),
            };
        }
        ends
    }

    /// Windows' programs fill in wildcards themselves, quoted or not.
    fn powershell_word(&self, token: &Token<'_>) -> Word {
        let home = self.places.home.as_deref().map(slashed);
        let text = match (token.text.strip_prefix('~'), home) {
            (Some(rest), Some(home)) if rest.is_empty() || rest.starts_with(['/', '\\']) => home + rest,
            _ => token.text.into(),
        };
        Word { is_glob: token.text.contains(['*', '?', '[']), ..Word::plain(text) }
    }

    fn program(&mut self, command: &Command<'_>, mut state: State) -> Ends {
        let words: Vec<_> = command.words.iter().map(|word| self.powershell_word(word)).collect();
        let name = words[0].text.to_lowercase();
        if !is_executable(&name) && words.iter().any(|word| word.text.contains(SPECIAL_TO_CMD)) {
            self.doubt("has a word that a batch file would take for more commands");
        }
        self.note_run(&Invocation::plain(words, &state), command.source.into());
        // A script runs in this very shell, and `D:`, `cd..` and `cd\` are functions that change its folder.
        let changes_folder = name.ends_with(':') || ["cd..", "cd\\", "cd~"].contains(&&*name);
        if changes_folder || Path::new(&name).extension().is_some_and(|it| it == "ps1") {
            state.folders = vec![None];
        }
        Ends::either_way(state)
    }

    fn cmdlet(&mut self, cmdlet: &Cmdlet, command: &Command<'_>, piping: Piping, state: &State) -> Ends {
        let mut words: Vec<_> = command.words.iter().map(|word| self.powershell_word(word)).collect();
        let takes_paths_from_input = match cmdlet.does {
            Does::Print => false,
            Does::Search => self.has_input && piping.gets_files,
            _ => self.has_input,
        };
        words.extend(takes_paths_from_input.then(Word::anything));
        let invocation = Invocation::plain(words, state);
        let mut run = self.bare_run(&invocation, command.source.into());
        run.program = plain_name(cmdlet.names().next().unwrap_or_default());
        run.other_names = cmdlet.names().collect();

        let paths = cmdlet.paths(&command.words[1..]).filter(|_| !takes_paths_from_input);
        let paths = paths.filter(|paths| !paths.iter().any(|path| is_on_other_drive(path)));
        let as_word = |text| self.powershell_word(&Token { text, is_quoted: true });
        let path = paths.map(|paths| paths.first().copied().map(as_word));
        let mut ends = Ends::either_way(state.clone());
        let is_recursive =
            |word: &Token<'_>| word.text.len() > 1 && "-recurse".starts_with(&word.text.to_lowercase());
        if (cmdlet.does == Does::List && piping.feeds_reader)
            || (cmdlet.does == Does::Other && command.words.iter().any(is_recursive))
        {
            self.note_trees(&mut run, &command.words[1..], cmdlet.does, &invocation);
        }
        match (cmdlet.does, path) {
            (Does::Enter, Some(Some(folder))) => {
                (run.nature, run.form.runs_no_argument) = (Nature::Free, true);
                ends = self.change_folder(&folder, state.clone());
            }
            (Does::Enter | Does::Anything, _) => {
                self.doubt(format!("calls {}, which rules don't follow", command.words[0].text));
                run.form = Form::exact();
            }
            (Does::Other, _) | (_, None) => self.note_other(&mut run, &command.words, &invocation),
            (does, Some(path)) => {
                let is_deep = |word: &Token<'_>| ["-recurse", "-depth"].contains(&&*word.text.to_lowercase());
                let reach = if command.words.iter().any(is_deep) { Reach::Names } else { Reach::One };
                let path = path.or_else(|| (does == Does::List).then(|| Word::plain(".")));
                self.note_reader(&mut run, path.as_slice(), &reach, &invocation);
            }
        }
        self.effects.push(Effect::Run(run.into()));
        ends
    }

    fn note_reader(&mut self, run: &mut Run, paths: &[Word], reach: &Reach, invocation: &Invocation<'_>) {
        run.nature = Nature::Understood;
        run.form = Form { name_words: 1, has_prefix: true, runs_no_argument: true, ..Form::default() };
        for word in self.fill_globs(paths, invocation.folder()) {
            self.note_use(run, Use::Read(word, reach.clone()), invocation);
        }
        self.note_reach(run);
    }

    /// Notes the folders whose files a cmdlet goes through.
    fn note_trees(
        &mut self,
        run: &mut Run,
        arguments: &[Token<'_>],
        does: Does,
        invocation: &Invocation<'_>,
    ) {
        let mut search = Search::default();
        let mut words = Vec::new();
        let mut before = String::new();
        for argument in arguments {
            let word = self.powershell_word(argument);
            // `ls *.rs -Recurse` looks for that name at every depth.
            let is_bare_glob = does == Does::List && word.is_glob && !word.text.contains(['/', '\\']);
            match &*before {
                "-exclude" => {}
                "-filter" | "-include" => search.filters.push(Filter::Include(word.text.to_lowercase())),
                _ if is_bare_glob => search.filters.push(Filter::Include(word.text.to_lowercase())),
                _ => words.push(word),
            }
            before = argument.text.to_lowercase();
        }
        let entry =
            |word: &Word| self.access(word, invocation.folder(), Reach::One).map(|it| it.target.entry);
        let mut places = self.fill_globs(&words, invocation.folder());
        places.retain(|word| entry(word).is_some_and(|it| it != Entry::Nothing));
        if does == Does::List && places.is_empty() {
            places.push(Word::plain("."));
        }
        for place in places {
            let used = if run.program == "remove-item" { Use::Write } else { Use::Read };
            self.note_use(run, used(place, Reach::Contents(search.clone())), invocation);
        }
    }

    fn note_other(&mut self, run: &mut Run, words: &[Token<'_>], invocation: &Invocation<'_>) {
        // It may set a variable, an alias or a function.
        if words.iter().any(|word| is_on_other_drive(word.text) && !word.text.contains("://")) {
            self.doubt("names one of PowerShell's own drives");
        }
        run.form = Form { name_words: 1, destructive_until: usize::MAX, ..Form::default() };
        self.note_mentions(run, 0..run.words.len(), invocation.folder());
        self.has_changed_disk = true;
    }
}
