//! Any request's view, as rows to draw and keys to take: a page for each part, and for a form a review.

mod field;
mod list;
mod page;

use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent};
use pi_bridge_protocol::dialog::{Block, Filled, View, ViewChoice};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use self::page::Page;
use super::guard::Meaning;
use super::wrap::{self, Rows, fit};

/// The choices or the text field, wrapped.
#[derive(Default)]
pub(super) struct Body {
    pub(super) rows: Rows,
    /// The rows that must be in view.
    pub(super) focus: Range<usize>,
    /// For each choice, the row after its last.
    pub(super) ends: Vec<usize>,
}

impl Body {
    fn append(&mut self, part: Self, has_focus: bool) {
        if has_focus {
            self.focus = self.rows.len() + part.focus.start..self.rows.len() + part.focus.end;
        }
        self.rows.extend(part.rows);
    }
}

impl From<Rows> for Body {
    fn from(rows: Rows) -> Self {
        Self { focus: 0..rows.len(), rows, ends: Vec::new() }
    }
}

pub(super) struct Form {
    pages: Vec<Page>,
    /// One past the last page is the review.
    at: usize,
}

impl Form {
    pub(super) fn new(view: View) -> Self {
        let answerable =
            view.parts.into_iter().filter(|part| !part.choices.is_empty() || part.field.is_some());
        Self { pages: answerable.map(Page::new).collect(), at: 0 }
    }

    /// Which page shows. The question changes only with it.
    pub(super) fn page(&self) -> usize {
        self.at
    }

    /// One choice is its own review.
    fn has_review(&self) -> bool {
        !matches!(&self.pages[..], [only] if !only.part.is_multiple)
    }

    pub(super) fn question(&self) -> Rows {
        let page = self.pages.get(self.at);
        let title = page.map_or("Send these answers?", |page| &page.part.title);
        let tabs = self.pages[0].is_of_form().then(|| self.tabs());
        let blocks = page.into_iter().flat_map(|page| &page.part.blocks).flat_map(block_lines);
        tabs.into_iter().chain(wrap::lines(title, Style::new().bold())).chain(blocks).collect()
    }

    fn tabs(&self) -> Line<'static> {
        let questions = (1..).zip(&self.pages).map(|(number, page)| {
            let header = page.part.header.as_ref().map(|header| fit(header, 16)).filter(|it| !it.is_empty());
            let done = if page.is_answered() { "✓ " } else { "" };
            format!("{done}{}", header.unwrap_or_else(|| format!("Question {number}")))
        });
        let tabs = questions.chain(self.has_review().then(|| "Review".to_owned())).enumerate();
        let tab =
            |(at, tab)| if at == self.at { format!("[{tab}] ").cyan() } else { format!(" {tab}  ").dim() };
        tabs.map(tab).collect()
    }

    pub(super) fn body(&self, width: usize) -> Body {
        if let Some(page) = self.pages.get(self.at) {
            return page.body(width);
        }
        let mut rows = Rows::new();
        for page in &self.pages {
            let answer =
                if page.is_answered() { Span::from(page.words()) } else { "not answered yet".yellow() };
            rows.extend(wrap::wrap(wrap::lines(&page.part.title, Style::new().dim()), width));
            rows.extend(wrap::hang(&"  → ".cyan(), [answer.into()], width));
        }
        Body { rows, focus: 0..1, ends: Vec::new() }
    }

    /// The keys, most needed first.
    pub(super) fn hints(&self) -> &'static [&'static str] {
        match self.pages.get(self.at) {
            None => &["enter send", "← back"],
            Some(page) if !self.has_review() => page.hints(),
            Some(page) if !page.is_armed() => &["↑↓, space or digit choose", "tab switch"],
            Some(page) if page.part.is_multiple && !page.is_typing() => {
                &["space toggle", "enter next", "↑↓ move", "tab switch"]
            }
            Some(_) => &["↑↓ move", "enter next", "tab switch"],
        }
    }

    /// Whether letters go into a text field.
    pub(super) fn is_typing(&self) -> bool {
        self.pages.get(self.at).is_some_and(Page::is_typing)
    }

    /// What `key` would do, and the choice that it would make, if any.
    pub(super) fn meaning(&self, key: KeyEvent) -> (Meaning, Option<usize>) {
        match (self.pages.get(self.at).map(|page| page.meaning(key)), key.code) {
            (Some((Meaning::Answer, choice)), _) if self.has_review() => (Meaning::Advance, choice),
            (Some(meaning), _) => meaning,
            (None, KeyCode::Enter) => (Meaning::Answer, None),
            (None, KeyCode::Char(_) | KeyCode::Backspace) => (Meaning::Nothing, None),
            (None, _) => (Meaning::Move, None),
        }
    }

    pub(super) fn choice(&self, at: usize) -> Option<&ViewChoice> {
        self.pages.get(self.at)?.part.choices.get(at)
    }

    /// Puts the cursor on a choice. False if it was there already.
    pub(super) fn move_to(&mut self, choice: usize) -> bool {
        let Some(page) = self.pages.get_mut(self.at).filter(|page| page.cursor() != choice) else {
            return false;
        };
        page.move_to(choice);
        true
    }

    /// Puts the cursor on the next choice that adds a rule. False if there is none.
    pub(super) fn move_to_lasting(&mut self) -> bool {
        let Some(page) = self.pages.get_mut(self.at) else { return false };
        let mut lasting = (0..page.part.choices.len()).filter(|&at| page.part.choices[at].is_lasting);
        let next = lasting.clone().find(|&at| at > page.cursor()).or_else(|| lasting.next());
        next.map(|at| page.move_to(at)).is_some()
    }

    /// Which of the choices that add a rule the cursor is on, if it is on one.
    pub(super) fn lasting_at_cursor(&self) -> Option<usize> {
        let page = self.pages.get(self.at)?;
        let choices = page.part.choices.get(..=page.cursor())?;
        choices.last()?.is_lasting.then(|| choices.iter().filter(|choice| choice.is_lasting).count() - 1)
    }

    /// What is in the field of the page that shows.
    pub(super) fn text(&self) -> String {
        self.pages.get(self.at).and_then(|page| page.filled().text).unwrap_or_default()
    }

    pub(super) fn leave_lasting(&mut self) {
        for page in &mut self.pages {
            if page.part.choices.get(page.cursor()).is_some_and(|choice| choice.is_lasting) {
                page.move_to(page.part.start);
            }
        }
    }

    /// Whether it shows a command or a diff, which mean nothing without their directory.
    pub(super) fn has_code(&self) -> bool {
        self.pages.iter().flat_map(|page| &page.part.blocks).any(|block| !matches!(block, Block::Text(_)))
    }

    /// Takes a key, and returns the answers if it completes the form.
    pub(super) fn key(&mut self, key: KeyEvent) -> Option<Vec<Filled>> {
        let (has_review, is_typing, count) = (self.has_review(), self.is_typing(), self.pages.len());
        match (key.code, self.pages.get_mut(self.at)) {
            (_, Some(page)) if !has_review => return page.key(key).then(|| self.send())?,
            (KeyCode::Tab, _) => self.at = (self.at + 1) % (count + 1),
            (KeyCode::BackTab, _) => self.at = self.at.saturating_sub(1),
            (KeyCode::Left, _) if !is_typing => self.at = self.at.saturating_sub(1),
            (KeyCode::Right, _) if !is_typing => self.at = (self.at + 1).min(count),
            (KeyCode::Enter, None) => return self.send(),
            (_, Some(page)) => self.at += usize::from(page.key(key)),
            (_, None) => {}
        }
        None
    }

    /// The answers; or, while one is missing, a turn to its page.
    fn send(&mut self) -> Option<Vec<Filled>> {
        let open = self.pages.iter().position(|page| !page.is_answered());
        self.at = open.unwrap_or(self.at);
        open.is_none().then(|| self.pages.iter().map(Page::filled).collect())
    }

    pub(super) fn paste(&mut self, text: &str) {
        if let Some(page) = self.pages.get_mut(self.at).filter(|page| page.is_typing()) {
            page.paste(text);
        }
    }
}

fn block_lines(block: &Block) -> Rows {
    if let Block::Markdown(text) = block {
        return super::markdown::lines(text);
    }
    let style_of = |line: &str| match (block, line.chars().next()) {
        (Block::Diff(_), Some('+')) => Style::new().green(),
        (Block::Diff(_), Some('-')) => Style::new().red(),
        (Block::Diff(_), Some('@')) => Style::new().cyan(),
        (Block::Command(_), _) => Style::new().yellow(),
        _ => Style::new(),
    };
    block.text().split('\n').map(|line| Line::styled(line.to_owned(), style_of(line))).collect()
}
