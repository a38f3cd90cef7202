/// Splits a command with a POSIX shell's quotes, expanding nothing. `None` means that a quote isn't closed.
///
/// On Windows, backslashes stay the path separators that they are.
pub fn split_words(command: &str) -> Option<Vec<String>> {
    if cfg!(unix) {
        return shlex::split(command);
    }
    // No argument holds a NUL, so it can stand in for the backslash.
    let words = shlex::split(&command.replace('\\', "\0"))?;
    Some(words.iter().map(|word| word.replace('\0', "\\")).collect())
}

#[cfg(all(test, windows))]
mod tests {
    #[test]
    fn words_keep_their_backslashes() {
        let words = super::split_words(r#""C:\Program Files\x\" \\server\share 'a b'"#).unwrap();
        assert_eq!(words, [r"C:\Program Files\x\", r"\\server\share", "a b"]);
    }
}
