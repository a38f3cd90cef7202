//! Turns the parser's words into the words that a program would get.

use rable::{Node, NodeKind};

use super::redirect::ends_plainly;
use super::state::{State, is_number};
use super::walk::Walker;
use super::{ANY_NUMBER, ANY_TEXT, Dialect, Word, is_shallow, parse, with_stack_for};
use crate::places::{Disk, Places, slashed};
use crate::programs::variables;

/// How many words the braces in one word may make.
const BRACE_WORDS: usize = 64;

/// A longer value counts as unknown, so that doubling a variable can't fill the memory.
const VALUE_BYTES: usize = 4096;

/// The operators of `${name…}` that only pick or trim text.
const PLAIN_OPERATORS: &[&str] =
    &[":-", "-", ":+", "+", "#", "##", "%", "%%", "/", "//", "^", "^^", ",", ",,"];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Quote {
    #[default]
    None,
    Single,
    Double,
}

/// The words that one of the parser's words makes, while it is read.
#[derive(Clone, Default)]
struct Fields {
    done: Vec<Word>,
    /// `None` until something, if only `""`, starts a word.
    open: Option<Word>,
    quote: Quote,
    /// In an assignment nothing is split.
    is_one_word: bool,
    has_open_brace: bool,
}

impl Fields {
    fn word(&mut self) -> &mut Word {
        self.open.get_or_insert_default()
    }

    fn push_unquoted(&mut self, c: char) {
        let is_one_word = self.is_one_word;
        let word = self.word();
        word.is_glob |= matches!(c, '*' | '?' | '[') && !is_one_word;
        word.text.push(c);
    }

    /// What a variable or a command stands for.
    fn push_value(&mut self, value: &str) {
        if self.quote != Quote::None || self.is_one_word {
            return self.word().text.push_str(value);
        }
        for c in value.chars() {
            match c {
                ' ' | '\t' | '\n' => self.done.extend(self.open.take()),
                // It would keep a wildcard from being one, in some shells.
                ANY_TEXT | '\\' => {
                    self.word().text.push(ANY_TEXT);
                    self.word().may_split = true;
                }
                c => self.push_unquoted(c),
            }
        }
    }

    /// False if it has an expansion that the parser has passed over.
    fn push_literal(&mut self, text: &str, home: &str) -> bool {
        let mut chars = text.chars().peekable();
        let mut is_plain = true;
        while let Some(c) = chars.next() {
            match (self.quote, c) {
                (Quote::Single, '\'') | (Quote::Double, '"') => self.quote = Quote::None,
                (Quote::None, '\'' | '"') => {
                    self.quote = if c == '"' { Quote::Double } else { Quote::Single };
                    self.word();
                }
                (Quote::None, '\\') => match chars.next() {
                    Some('\n') => {}
                    escaped => self.word().text.push(escaped.unwrap_or('\\')),
                },
                (Quote::Double, '\\') => match chars.next_if(|next| "$`\"\\\n".contains(*next)) {
                    Some('\n') => {}
                    escaped => self.word().text.push(escaped.unwrap_or('\\')),
                },
                (Quote::None | Quote::Double, '`' | '$') => {
                    let starts_expansion =
                        |next: &char| next.is_alphanumeric() || "_({[@*#?!$-".contains(*next);
                    is_plain &= c == '$' && !chars.peek().is_some_and(starts_expansion);
                    is_plain &=
                        self.quote == Quote::Double || !matches!(chars.peek(), Some('\'' | '"' | '\\'));
                    self.word().text.push(c);
                }
                // The parser lets `a[` run on to a `]`, in places where the shell ends the word.
                (Quote::None, '(' | ')' | ' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>') => {
                    is_plain = false
                }
                (Quote::None, '~') if self.is_at_tilde() => {
                    let is_own_home = chars.peek().is_none_or(|next| *next == '/');
                    self.word().text.push_str(if is_own_home { home } else { "\0" });
                }
                (Quote::None, _) => {
                    // The parser reports the braces that it knows to make several words.
                    is_plain &=
                        !(self.has_open_brace && (c == ',' || (c == '.' && chars.peek() == Some(&'.'))));
                    self.has_open_brace = c == '{' || (self.has_open_brace && c != '}');
                    self.push_unquoted(c);
                }
                (Quote::Single | Quote::Double, _) => self.word().text.push(c),
            }
        }
        is_plain
    }

    /// At a word's start, and in what looks like an assignment after its `=` or a `:`.
    fn is_at_tilde(&self) -> bool {
        let Some(Word { text, .. }) = &self.open else { return self.done.is_empty() };
        text.split_once('=').is_some_and(|(name, value)| {
            variables::is_name(name) && (value.is_empty() || value.ends_with(':'))
        })
    }

    fn finish(mut self) -> Vec<Word> {
        self.done.extend(self.open);
        for word in &mut self.done {
            // A lone `[` is the command, or just itself.
            word.is_glob &= word.text.contains(['*', '?', ']']) && word.text != "]";
        }
        self.done
    }
}

impl Walker<'_> {
    /// The words that `node` makes. Their globs are left as they are.
    pub(super) fn words(&mut self, node: &Node, state: &State) -> Vec<Word> {
        self.expand(node, state, false)
    }

    /// The text of an assignment, which is neither split nor a glob.
    pub(super) fn text(&mut self, node: &Node, state: &State) -> String {
        match self.expand(node, state, true).pop() {
            Some(word) if word.text.len() <= VALUE_BYTES => word.text,
            Some(word) => format!("{}={ANY_TEXT}", variables::name_of(&word.text)),
            None => String::new(),
        }
    }

    /// The words with their globs filled in, in whichever folder the shell may be.
    pub(super) fn words_anywhere<'n>(
        &mut self,
        nodes: impl IntoIterator<Item = &'n Node>,
        state: &State,
    ) -> Vec<Word> {
        let words: Vec<_> = nodes.into_iter().flat_map(|node| self.words(node, state)).collect();
        state.folders.iter().flat_map(|folder| self.fill_globs(&words, folder.as_deref())).collect()
    }

    fn expand(&mut self, node: &Node, state: &State, is_one_word: bool) -> Vec<Word> {
        let NodeKind::Word { parts, .. } = &node.kind else { return self.unread_word() };
        if !self.step() {
            return vec![Word::anything()];
        }
        let home = self.value("HOME", state);
        let mut choices = vec![Fields { is_one_word, ..Fields::default() }];
        let mut is_plain = !has_escape_in_backticks(source(node), parts);
        for part in parts {
            match &part.kind {
                NodeKind::BraceExpansion { content } if !is_one_word => {
                    self.needs_bash();
                    let Some(texts) =
                        alternatives(content).filter(|it| it.len() * choices.len() <= BRACE_WORDS)
                    else {
                        is_plain = false;
                        continue;
                    };
                    let extended = |(mut fields, text): (Fields, &String)| {
                        fields.push_literal(text, &home);
                        fields
                    };
                    choices = choices
                        .iter()
                        .flat_map(|it| texts.iter().map(|text| extended((it.clone(), text))))
                        .collect();
                }
                NodeKind::WordLiteral { value } | NodeKind::BraceExpansion { content: value } => {
                    for fields in &mut choices {
                        is_plain &= fields.push_literal(value, &home);
                    }
                }
                // Whether it is a `$'…'` or a `'…'` after a `$` decides where it ends.
                NodeKind::AnsiCQuote { content, decoded } => {
                    self.needs_bash();
                    is_plain &= !content.split('\\').skip(1).any(|rest| !rest.starts_with(['n', 't', 'r']));
                    for fields in &mut choices {
                        fields.word().text.push_str(decoded);
                    }
                }
                _ => {
                    let value = self.expansion(part, state);
                    // Even in quotes, `$@` is a word for each argument.
                    let is_list =
                        matches!(&part.kind, NodeKind::ParamExpansion { param, .. } if param == "@");
                    for fields in &mut choices {
                        is_plain &= fields.quote != Quote::Single;
                        fields.push_value(&value);
                        if is_list {
                            fields.word().may_split = true;
                        }
                    }
                }
            }
        }
        if !is_plain || choices.iter().any(|fields| fields.quote != Quote::None) {
            return self.unread_word();
        }
        choices.into_iter().flat_map(Fields::finish).collect()
    }

    fn unread_word(&mut self) -> Vec<Word> {
        self.doubt("has an expansion that rules don't follow");
        vec![Word::anything()]
    }

    fn expansion(&mut self, part: &Node, state: &State) -> String {
        match &part.kind {
            NodeKind::ParamExpansion { param, op: None, arg: None } if is_parameter(param) => {
                self.value(param, state)
            }
            NodeKind::ParamExpansion { param, op: Some(op), arg }
                if is_parameter(param)
                    && PLAIN_OPERATORS.contains(&op.as_str())
                    && !arg
                        .as_deref()
                        .unwrap_or_default()
                        .contains(['$', '`', '(', '\'', '"', '\\', '{']) =>
            {
                ANY_TEXT.into()
            }
            NodeKind::ParamExpansion { param, op: None, arg: None } if param == "PIPESTATUS[0]" => {
                ANY_NUMBER.into()
            }
            NodeKind::ParamLength { param } if is_parameter(param) => ANY_NUMBER.into(),
            NodeKind::ArithmeticExpansion { expression: Some(sum) } if is_sum_of_numbers(sum, state) => {
                ANY_NUMBER.into()
            }
            NodeKind::CommandSubstitution { command, brace: false } => {
                // This is how agents write a long message, and it needs no rule.
                if let Some(text) = here_text(command)
                    .filter(|_| state.exported.iter().all(|name| variables::is_harmless(name)))
                {
                    return text.into();
                }
                self.walk(command, state.clone());
                self.output(command, state)
            }
            NodeKind::ProcessSubstitution { command, .. } => {
                self.needs_bash();
                let had_input = std::mem::replace(&mut self.has_input, true);
                self.walk(command, state.clone());
                self.has_input = had_input;
                super::redirect::PIPE.into()
            }
            _ => self.unread_word().remove(0).text,
        }
    }

    pub(super) fn value(&self, name: &str, state: &State) -> String {
        let known = match (name, &state.folders[..]) {
            _ if state.values.contains_key(name) => state.values.get(name).cloned(),
            ("?" | "#" | "$" | "RANDOM", _) => Some(ANY_NUMBER.into()),
            ("HOME", _) => self.places.home.as_deref().map(slashed),
            ("PWD", [Some(folder)]) if folder.is_absolute() => Some(slashed(folder)),
            _ => None,
        };
        known.unwrap_or_else(|| ANY_TEXT.into())
    }

    /// What a command prints, for the few whose output is known.
    fn output(&self, command: &Node, state: &State) -> String {
        let NodeKind::Command { assignments, words, redirects } = &command.kind else {
            return ANY_TEXT.into();
        };
        let words: Vec<_> = words.iter().map(source).collect();
        let redirects: Vec<_> = redirects.iter().map(|redirect| &redirect.kind).collect();
        match (&words[..], &redirects[..]) {
            _ if !assignments.is_empty() => ANY_TEXT.into(),
            (["git", "rev-parse", "--show-toplevel"], []) => {
                self.top_of(state).unwrap_or_else(|| ANY_TEXT.into())
            }
            (["pwd"], []) if !state.values.contains_key("PWD") => self.value("PWD", state),
            (["nproc"] | ["git", "merge-base", _, _], [])
                if !words.iter().any(|word| word.contains(['$', '`']) || word.starts_with('-')) =>
            {
                ANY_NUMBER.into()
            }
            _ => ANY_TEXT.into(),
        }
    }

    /// The repository's top, while the shell is still where the agent began.
    fn top_of(&self, state: &State) -> Option<String> {
        let is_at_start =
            matches!(&state.folders[..], [Some(folder)] if folder == self.places.first_folder());
        let top = self
            .places
            .top
            .as_deref()
            .filter(|top| is_at_start && !self.has_changed_disk && top.join(".git").exists());
        top.map(slashed)
    }

    /// The inside of `[[ … ]]`.
    pub(super) fn condition(&mut self, node: &Node, state: &State) {
        match &node.kind {
            NodeKind::CondAnd { left, right } | NodeKind::CondOr { left, right } => {
                self.condition(left, state);
                self.condition(right, state);
            }
            NodeKind::CondNot { operand: inner } | NodeKind::CondParen { inner } => {
                self.condition(inner, state)
            }
            NodeKind::UnaryTest { op, operand } if op != "-v" && op != "-R" => _ = self.term(operand, state),
            NodeKind::BinaryTest { op, left, right } => {
                let sides = [self.term(left, state), self.term(right, state)];
                let is_arithmetic = ["-eq", "-ne", "-lt", "-le", "-gt", "-ge"].contains(&op.as_str());
                if is_arithmetic && !sides.iter().all(|side| is_number(side)) {
                    self.doubt("has arithmetic, which can run commands");
                }
            }
            _ => _ = self.term(node, state),
        }
    }

    /// The parser leaves these as text. Only one with no command in it is read.
    fn term(&mut self, node: &Node, state: &State) -> String {
        match &node.kind {
            NodeKind::CondTerm { value, .. } if has_only_variables(value) => {
                let bare = value.trim_matches('"');
                bare.strip_prefix('$').map_or_else(|| bare.to_owned(), |name| self.value(name, state))
            }
            _ => self.unread_word().remove(0).text,
        }
    }
}

/// Between backticks the shell removes a level of backslashes before it parses, and the parser doesn't.
fn has_escape_in_backticks(word: &str, parts: &[Node]) -> bool {
    let substitutions = parts.iter().filter_map(|part| match &part.kind {
        NodeKind::CommandSubstitution { command, .. } => Some(command),
        _ => None,
    });
    match substitutions.collect::<Vec<_>>()[..] {
        [] => false,
        [only] if here_text(only).is_some() => {
            word.split("<<").next().is_some_and(|start| start.contains('`'))
        }
        _ => word.contains('`') && word.contains('\\'),
    }
}

/// What `cat <<'EOF' … EOF` prints, if that is the whole command.
fn here_text(command: &Node) -> Option<&str> {
    let NodeKind::Command { assignments, words, redirects } = &command.kind else { return None };
    match (&assignments[..], &words[..], &redirects[..]) {
        (
            [],
            [cat],
            [
                Node {
                    kind: NodeKind::HereDoc { delimiter, content, quoted, strip_tabs: false, fd: -1 | 0, .. },
                    ..
                },
            ],
        ) if source(cat) == "cat"
            && ends_plainly(delimiter, content, *quoted)
            && (*quoted || !content.contains(['$', '`', '\\'])) =>
        {
            Some(content.trim_end_matches('\n'))
        }
        _ => None,
    }
}

/// A word as the script spells it.
pub(super) fn source(node: &Node) -> &str {
    if let NodeKind::Word { value, .. } = &node.kind { value } else { "" }
}

/// Whether every expansion in `text` is a `$name` or a `${name}`.
pub(super) fn has_only_variables(text: &str) -> bool {
    let is_variable = |rest: &str| match rest.strip_prefix('{') {
        Some(inside) => inside.split_once('}').is_some_and(|(name, _)| is_parameter(name)),
        None => !rest.starts_with(['(', '[', '\\']),
    };
    !text.contains('`')
        && !text.contains("<(")
        && !text.contains(">(")
        && text.split('$').skip(1).all(is_variable)
}

fn is_parameter(name: &str) -> bool {
    variables::is_name(name) || is_number(name) || ["@", "*", "#", "?", "$", "!", "-"].contains(&name)
}

/// Arithmetic evaluates a variable's text, which can run a command unless it is a number.
fn is_sum_of_numbers(node: &Node, state: &State) -> bool {
    match &node.kind {
        NodeKind::ArithNumber { value } => is_number(value),
        NodeKind::ArithVar { name } => state.values.get(name).is_some_and(|value| is_number(value)),
        NodeKind::ArithBinaryOp { left, right, .. } => {
            is_sum_of_numbers(left, state) && is_sum_of_numbers(right, state)
        }
        _ => false,
    }
}

/// What `{a,b}` or `{1..3}` stands for, if it is that plain.
fn alternatives(braces: &str) -> Option<Vec<String>> {
    let inside = braces.strip_prefix('{')?.strip_suffix('}')?;
    if !inside.chars().all(|c| c.is_alphanumeric() || ",._-/*".contains(c)) {
        return None;
    }
    if inside.contains(',') {
        return Some(inside.split(',').map(Into::into).collect());
    }
    let number = |text: &str| text.parse::<u8>().ok().filter(|number| number.to_string() == text);
    let (first, last) = inside.split_once("..")?;
    Some((number(first)?..=number(last)?).map(|number| number.to_string()).collect::<Vec<_>>())
        .filter(|it| !it.is_empty())
}

/// The variables and the words of a pattern, which is one command with nothing to compute.
pub(crate) fn pattern_words(pattern: &str) -> Result<(Vec<String>, Vec<Word>), &'static str> {
    // Following the links in the home folder's path takes longer than all the rest.
    let places = Places::new(
        None,
        if pattern.contains(['~', '$']) || !is_shallow(pattern) { Disk::Read } else { Disk::Avoid },
    );
    with_stack_for(pattern, &places, || read_pattern(pattern, &places)).unwrap_or(Err("is too long"))
}

fn read_pattern(pattern: &str, places: &Places) -> Result<(Vec<String>, Vec<Word>), &'static str> {
    let nodes = parse(pattern).map_err(|_| "isn't plain words")?;
    let [Node { kind: NodeKind::Command { assignments, words, redirects }, .. }] = &nodes[..] else {
        return Err("is several commands");
    };
    let mut walker = Walker::new(Dialect::Bash, places);
    let state = State { folders: vec![None], ..State::default() };
    let variables: Vec<_> = assignments.iter().map(|node| walker.text(node, &state)).collect();
    let words: Vec<_> = words.iter().flat_map(|node| walker.words(node, &state)).collect();
    let is_known = words.iter().all(Word::is_known) && !variables.concat().contains([ANY_TEXT, ANY_NUMBER]);
    // The parser drops a comment, and the pattern would then mean more than it says.
    let has_comment = pattern.split_whitespace().any(|word| word.starts_with('#'))
        && !words.iter().any(|word| word.text.contains('#'));
    if words.is_empty() || !is_known || has_comment || !redirects.is_empty() || !walker.effects.is_empty() {
        return Err("isn't plain words");
    }
    Ok((variables, words))
}
