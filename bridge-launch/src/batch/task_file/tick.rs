//! Marks an item of a Markdown list as done, and changes no other byte.

use std::path::Path;
use std::sync::LazyLock;
use std::{fs, io};

use pi_bridge_core::files::Draft;
use regex::Regex;

use super::{markdown, normalized};
use crate::Task;

static LINE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([^\r\n]*)(?:\r\n|\r|\n|\z)").expect("the pattern is valid"));

/// The bullet, any empty box, and the rest.
static ITEM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(.*?(?:[-*+]|\d[.)])\s+)(\[\s*\])?(.*?)(\s*)$").expect("the pattern is valid")
});

/// False if the file has no open item that gives the task `id`.
pub(crate) fn tick(file: &Path, id: &str) -> io::Result<bool> {
    let Some(text) = ticked(&fs::read_to_string(file)?, id) else { return Ok(false) };
    Draft::replace_alike(file, text).map(|()| true)
}

fn ticked(text: &str, id: &str) -> Option<String> {
    // The id of a repeated prompt ends in its count.
    let hash = id.split('-').next()?;
    let items = markdown::open_items(&normalized(text.trim_start_matches('\u{feff}')));
    let (number, _) = items.into_iter().find(|(_, prompt)| Task::from_prompts([prompt])[0].id() == hash)?;
    let line = LINE.captures_iter(text).nth(number - 1)?.get(1)?;
    let has_box = ITEM.captures(line.as_str())?.get(2).is_some();
    // One box among plain items would make the others no tasks.
    let done = ITEM.replace(line.as_str(), if has_box { "${1}[x]$3$4" } else { "$1~~$3~~$4" });
    Some([&text[..line.start()], &done, &text[line.end()..]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_item_changes() {
        let id = Task::from_prompts(["b"])[0].id().to_owned();
        for (before, after) in [
            (
                "\u{feff}- [ ] a\r\n- [x] b\r\n- [] b\r\n- [ ] b",
                "\u{feff}- [ ] a\r\n- [x] b\r\n- [x] b\r\n- [ ] b",
            ),
            ("# Tonight\r\r1. a\r2. b \r", "# Tonight\r\r1. a\r2. ~~b~~ \r"),
        ] {
            assert_eq!(ticked(before, &id).unwrap(), after);
        }
        assert_eq!(ticked("- [ ] b, edited", &id), None);
    }
}
