//! The little of PowerShell that rules read: plain words, joined by `;`, `|`, `&&`, `||` and line breaks.

/// As a first word, each starts something other than a command.
const KEYWORDS: &str = "begin break catch class clean configuration continue data define do dynamicparam else elseif end \
    enum exit filter finally for foreach from function if in inlinescript parallel param process return sequence switch \
    throw trap try until using var while workflow";

/// They only say where a command's errors go.
const REDIRECTIONS: [&str; 2] = ["2>&1", "2>$null"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Joiner {
    Then,
    Pipe,
    And,
    Or,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Token<'a> {
    pub(super) text: &'a str,
    /// A cmdlet never takes such a word for a parameter's name.
    pub(super) is_quoted: bool,
}

#[derive(Debug)]
pub(super) struct Command<'a> {
    /// What stands before it.
    pub(super) joiner: Joiner,
    /// There is always one.
    pub(super) words: Vec<Token<'a>>,
    pub(super) source: &'a str,
}

/// `None` if the script has anything else.
pub(super) fn commands(script: &str) -> Option<Vec<Command<'_>>> {
    let (mut commands, mut joiner, mut rest) = (Vec::new(), Joiner::Then, script);
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\n']);
        if rest.is_empty() {
            return (joiner == Joiner::Then).then_some(commands);
        }
        let (words, after) = command(rest)?;
        commands.push(Command { joiner, words, source: rest[..rest.len() - after.len()].trim_end() });
        (joiner, rest) = match after.get(..2) {
            Some("&&") => (Joiner::And, &after[2..]),
            Some("||") => (Joiner::Or, &after[2..]),
            _ if after.starts_with('|') => (Joiner::Pipe, &after[1..]),
            _ => (Joiner::Then, after.get(1..).unwrap_or_default()),
        };
    }
}

fn is_end(rest: &str) -> bool {
    rest.is_empty() || rest.starts_with([';', '|', '\n']) || rest.starts_with("&&")
}

fn is_boundary(rest: &str) -> bool {
    is_end(rest) || rest.starts_with([' ', '\t'])
}

/// Its words, and what follows them.
fn command(text: &str) -> Option<(Vec<Token<'_>>, &str)> {
    let (is_called, mut rest) = text.strip_prefix("& ").map_or((false, text), |rest| (true, rest));
    let mut words = Vec::new();
    loop {
        rest = rest.trim_start_matches([' ', '\t']);
        if is_end(rest) {
            break;
        }
        if let Some(after) =
            REDIRECTIONS.iter().find_map(|it| rest.strip_prefix(it)).filter(|_| !words.is_empty())
        {
            rest = after;
        } else {
            let (word, after) = word(rest)?;
            words.push(word);
            rest = after;
        }
        is_boundary(rest).then_some(())?;
    }
    let Token { text: name, is_quoted } = words.first()?;
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
        || name.starts_with("./")
        || name.starts_with(".\\");
    let is_keyword = KEYWORDS.split_ascii_whitespace().any(|it| it.eq_ignore_ascii_case(name));
    (is_name && !is_keyword && (is_called || !is_quoted)).then_some((words, rest))
}

fn word(text: &str) -> Option<(Token<'_>, &str)> {
    if let Some(quote) = text.chars().next().filter(|c| matches!(c, '\'' | '"')) {
        let (inside, rest) = text[1..].split_once(quote)?;
        // Typographic quotes end a string too.
        let is_special =
            |c| matches!(c, '"' | '\u{2018}'..='\u{201e}') || (quote == '"' && matches!(c, '$' | '`'));
        // Windows PowerShell drops an empty word, and lets a last backslash escape the quote that it adds.
        let is_mangled =
            inside.is_empty() || (inside.ends_with('\\') && inside.contains(char::is_whitespace));
        let is_plain = !inside.contains(is_special) && !is_mangled && inside != "--%";
        return is_plain.then_some((Token { text: inside, is_quoted: true }, rest));
    }
    let end = text.find(|c: char| !c.is_alphanumeric() && !"*+-./:=?@\\_~".contains(c)).unwrap_or(text.len());
    let (word, rest) = text.split_at(end);
    // `-a.b` and `-a:b` are cut in two.
    let is_cut = word.starts_with('-') && !word.starts_with("--") && word.contains(['.', ':']);
    (!word.is_empty() && !word.starts_with('@') && !is_cut)
        .then_some((Token { text: word, is_quoted: false }, rest))
}
