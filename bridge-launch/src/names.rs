//! A task's id as the name of a file or a branch. An id that won't do gets a hash, so that two never meet.

use std::path::Path;

use sha2::{Digest, Sha256};

const LONGEST: usize = 100;

/// Distinct even where letter case is ignored.
pub(crate) fn file_name(id: &str) -> String {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c);
    if (1..LONGEST).contains(&id.len()) && id.chars().all(is_plain) { id.into() } else { mended(id) }
}

/// Also safe to paste into a shell.
pub(crate) fn branch(id: &str) -> String {
    let is_plain = |part: &str| {
        let is_git_word =
            part.starts_with('.') || part.contains("..") || part.strip_suffix(".lock").is_some();
        !part.is_empty() && !is_git_word && part.chars().all(|c| c.is_alphanumeric() || "-_.+@".contains(c))
    };
    let is_valid = id.len() < LONGEST && !id.ends_with('.') && id.split('/').all(is_plain);
    format!("pi-bridge/{}", if is_valid { id.into() } else { mended(id) })
}

/// What people call a task that has no id of its own: its first words, and the start of the id that it was given.
pub(crate) fn readable(prompt: &str, id: &str) -> String {
    const LETTERS: usize = 32;
    let mut name = String::new();
    for word in prompt.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        if !name.is_empty() && name.len() + word.len() > LETTERS {
            break;
        }
        name.extend(word.chars().take(LETTERS / 2).flat_map(char::to_lowercase).chain(['-']));
    }
    let (hash, repeat) = id.split_at(id.find('-').unwrap_or(id.len()));
    format!("{name}{hash:.6}{repeat}")
}

/// Stands for a path in the name of a file.
pub(crate) fn hash(path: &Path, bytes: usize) -> String {
    hex::encode(&Sha256::digest(path.as_os_str().as_encoded_bytes())[..bytes])
}

fn mended(id: &str) -> String {
    let words = id.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let start: String = words.flat_map(|word| [word, "-"]).flat_map(str::chars).take(40).collect();
    start + &hex::encode(&Sha256::digest(id)[..4])
}
