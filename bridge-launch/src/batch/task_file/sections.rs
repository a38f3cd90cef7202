//! A Markdown file's headings, and which of the items under them count.

use std::ops::Range;

use anyhow::{bail, ensure};
use pulldown_cmark::{HeadingLevel, Tag};

struct Section {
    start: usize,
    name: String,
    /// Whether it was asked for, or lies within one that was.
    is_wanted: bool,
    /// Whether its heading, or one above it, says that it isn't to be done now.
    is_aside: bool,
}

/// In order. The first is what comes before any heading.
pub(super) struct Sections {
    all: Vec<Section>,
    has_choice: bool,
}

impl Sections {
    /// With none `wanted`, all are.
    pub(super) fn of<'a>(
        text: &str,
        blocks: impl Iterator<Item = (Tag<'a>, Range<usize>)>,
        wanted: &[String],
    ) -> anyhow::Result<Self> {
        let mut all =
            vec![Section { start: 0, name: String::new(), is_wanted: wanted.is_empty(), is_aside: false }];
        let mut outer: Vec<(HeadingLevel, usize)> = Vec::new();
        for (tag, range) in blocks {
            let Tag::Heading { level, .. } = tag else { continue };
            outer.retain(|&(above, _)| above < level);
            let parent = &all[outer.last().map_or(0, |&(_, at)| at)];
            let name = text[range.clone()].lines().next().unwrap_or_default().trim().trim_matches('#').trim();
            let is_named = wanted.iter().any(|wanted| is_same(wanted, name));
            let is_aside = !is_named && (parent.is_aside || sets_aside(name, level));
            let is_wanted = is_named || parent.is_wanted;
            outer.push((level, all.len()));
            all.push(Section { start: range.start, name: name.into(), is_wanted, is_aside });
        }
        if let Some(missing) =
            wanted.iter().find(|wanted| !all[1..].iter().any(|it| is_same(wanted, &it.name)))
        {
            bail!("it has no section {missing:?}; its headings are: {}", listed(&all[1..]));
        }
        Ok(Self { all, has_choice: !wanted.is_empty() })
    }

    fn at(&self, offset: usize) -> &Section {
        &self.all[self.all.partition_point(|section| section.start <= offset) - 1]
    }

    pub(super) fn is_wanted(&self, offset: usize) -> bool {
        self.at(offset).is_wanted
    }

    pub(super) fn is_aside(&self, offset: usize) -> bool {
        self.at(offset).is_aside
    }

    /// Nothing tells tasks from notes among plain items at these offsets, if they stand under several headings.
    pub(super) fn refuse_several(&self, offsets: impl Iterator<Item = usize>) -> anyhow::Result<()> {
        let mut sections: Vec<_> = offsets.map(|offset| self.at(offset)).collect();
        sections.dedup_by_key(|section| section.start);
        ensure!(
            self.has_choice || sections.len() < 2,
            "it has lists under several headings: {}. Say which are tasks with --section NAME, or give those boxes",
            listed(sections)
        );
        Ok(())
    }
}

fn listed<'a>(sections: impl IntoIterator<Item = &'a Section>) -> String {
    let name = |it: &Section| {
        if it.name.is_empty() { "the top of the file".into() } else { format!("{:?}", it.name) }
    };
    sections.into_iter().take(20).map(name).collect::<Vec<_>>().join(", ")
}

fn words(name: &str) -> Vec<String> {
    name.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// Nobody types a heading's emoji, or its letter case.
fn is_same(wanted: &str, name: &str) -> bool {
    wanted == name || (!words(wanted).is_empty() && words(wanted) == words(name))
}

fn sets_aside(name: &str, level: HeadingLevel) -> bool {
    match words(name).iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["done" | "completed" | "finished" | "archive" | "archived" | "later"]
        | ["someday", ..]
        | ["out", "of", "scope", ..]
        | ["do", "not", "do", ..]
        | ["don" | "won", "t", "do", ..] => true,
        // As a title, it names the whole file.
        ["notes"] => level != HeadingLevel::H1,
        _ => false,
    }
}
