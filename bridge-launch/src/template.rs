//! Puts text into a prompt, where it stays text.

/// Whether Pi would run `prompt` as a `/command`. It trims as JavaScript does.
pub(crate) fn is_command(prompt: &str) -> bool {
    prompt.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}').starts_with('/')
}

/// Replaces each `placeholder` with `text`, in one pass.
///
/// The result is a `/command` only if the template itself spells out that command's name.
pub(crate) fn fill(template: &str, placeholder: &str, text: &str) -> String {
    let prompt = template.replace(placeholder, text);
    let is_first_word_filled =
        template.split_whitespace().next().is_some_and(|word| word.contains(placeholder));
    if is_first_word_filled && is_command(&prompt) { format!("Input:\n\n{prompt}") } else { prompt }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn substituted_text_is_not_expanded_again() {
        assert_eq!(fill("a {} b {}", "{}", "{}{}"), "a {}{} b {}{}");
    }

    #[test]
    fn only_the_template_can_name_a_command() {
        assert_eq!(fill("/review {}", "{}", "/x"), "/review /x");
        for (template, text) in
            [("{}", "/deploy"), (" {} now", "\u{feff}\n/deploy"), ("/{}", "deploy"), ("/de{}", "ploy")]
        {
            assert!(!is_command(&fill(template, "{}", text)), "{template}");
        }
    }
}
