//! Puts text into a prompt, where it stays text.

/// What JavaScript trims.
fn is_blank(c: char) -> bool {
    c.is_whitespace() || c == '\u{feff}'
}

/// Whether Pi would run `prompt` as a `/command`.
pub(crate) fn is_command(prompt: &str) -> bool {
    prompt.trim_start_matches(is_blank).starts_with('/')
}

/// Replaces each `{name}` that `values` has, in one pass.
///
/// The result is a `/command` only if the template itself spells out that command's name.
pub(crate) fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = template.split('{');
    let mut prompt = pieces.next().unwrap_or_default().to_owned();
    let mut is_first_word_filled = false;
    for piece in pieces {
        let value_of =
            |name: &str| values.iter().find(|(known, _)| known.to_lowercase() == name.to_lowercase());
        match piece.split_once('}').and_then(|(name, rest)| Some((value_of(name)?.1, rest))) {
            Some((value, rest)) => {
                is_first_word_filled |= !prompt.trim_start_matches(is_blank).contains(char::is_whitespace);
                prompt.extend([value, rest]);
            }
            None => prompt.extend(["{", piece]),
        }
    }
    if is_first_word_filled && is_command(&prompt) { format!("Input:\n\n{prompt}") } else { prompt }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn substituted_text_is_not_expanded_again() {
        assert_eq!(fill("a {} {B} {c} {{}}", &[("", "{b}"), ("b", "{}")]), "a {b} {} {c} {{b}}");
    }

    #[test]
    fn only_the_template_can_name_a_command() {
        assert_eq!(fill("/review {}", &[("", "/x")]), "/review /x");
        for (template, text) in
            [("{}", "/deploy"), (" {} now", "\u{feff}\n/deploy"), ("/{}", "deploy"), ("/de{}", "ploy")]
        {
            assert!(!is_command(&fill(template, &[("", text)])), "{template}");
        }
    }
}
