//! Tells the programs for sed, awk and jq that only print from those that may write or run something.

use crate::shell::{ANY_NUMBER, ANY_TEXT};

/// Whether a sed script has only commands that print, delete or replace.
pub(super) fn sed_only_edits(script: &str) -> bool {
    let mut rest = script;
    while !rest.is_empty() {
        match after_sed_command(rest) {
            Some(after) => rest = after,
            None => return false,
        }
    }
    !script.contains(ANY_TEXT)
}

fn after_sed_command(text: &str) -> Option<&str> {
    let is_line = |c: char| c.is_ascii_digit() || c == ANY_NUMBER || "$+~, \t".contains(c);
    let mut rest = text.trim_start_matches(is_line);
    while let Some(regex) = rest.strip_prefix('/') {
        rest = after_regex(regex, '/')?.trim_start_matches('I').trim_start_matches(is_line);
    }
    let mut chars = rest.trim_start_matches(['!', ' ']).chars();
    let rest = match chars.next()? {
        '{' | '}' | ';' | '\n' => return Some(chars.as_str().trim_start()),
        'd' | 'D' | 'g' | 'G' | 'h' | 'H' | 'l' | 'n' | 'N' | 'p' | 'P' | 'q' | 'x' | '=' => chars.as_str(),
        's' => {
            let delimiter = chars.next().filter(|c| "/|#@,:;!%~".contains(*c))?;
            let after = after_replacement(after_regex(chars.as_str(), delimiter)?, delimiter)?;
            after.trim_start_matches(|c: char| c.is_ascii_digit() || "giIp".contains(c))
        }
        _ => return None,
    };
    Some(rest.trim_start_matches(' ')).filter(|rest| rest.is_empty() || rest.starts_with([';', '\n', '}']))
}

/// Versions of sed differ on whether a delimiter inside brackets ends the regex, so such a one is refused.
fn after_regex(text: &str, delimiter: char) -> Option<&str> {
    let mut chars = text.chars();
    loop {
        match chars.next().filter(|&c| c != '\n')? {
            c if c == delimiter => return Some(chars.as_str()),
            '\\' => _ = chars.next()?,
            '[' => {
                let (inside, after) = split_brackets(chars.as_str())?;
                if inside.contains([delimiter, '\n']) || inside.ends_with('\\') {
                    return None;
                }
                chars = after.chars();
            }
            _ => {}
        }
    }
}

/// What lies before the `]` that closes a `[`, and what lies after it.
fn split_brackets(text: &str) -> Option<(&str, &str)> {
    let first = text.strip_prefix('^').unwrap_or(text);
    let mut rest = first.strip_prefix(']').unwrap_or(first);
    loop {
        rest = &rest[rest.find(['[', ']'])?..];
        rest = match rest.get(..2) {
            _ if rest.starts_with(']') => return Some((&text[..text.len() - rest.len()], &rest[1..])),
            Some("[:") => rest[2..].split_once(":]")?.1,
            Some("[." | "[=") => return None,
            _ => &rest[1..],
        };
    }
}

fn after_replacement(text: &str, delimiter: char) -> Option<&str> {
    let mut chars = text.chars();
    loop {
        match chars.next().filter(|&c| c != '\n')? {
            c if c == delimiter => return Some(chars.as_str()),
            '\\' => _ = chars.next()?,
            _ => {}
        }
    }
}

/// Whether an awk program can't open a file or start a command. `>` and `|` do that only after a `print`.
pub(super) fn awk_only_reads(program: &str) -> bool {
    let printing = program.find("print").map_or("", |at| &program[at..]);
    let has_escape =
        ["system", "getline", "ARGV", "SYMTAB", "@", "\\\n"].iter().any(|word| program.contains(word));
    !has_escape && !printing.replace("||", "").contains(['>', '|'])
}

/// A jq filter reads other files only as modules.
pub(super) fn jq_only_reads(filter: &str) -> bool {
    let loads =
        |keyword| filter.split(keyword).skip(1).any(|rest: &str| rest.trim_start().starts_with(['"', '#']));
    !loads("import") && !loads("include") && !filter.contains("modulemeta")
}
