//! `ask_user_question`: a page for each question, then one to review the answers.

use crossterm::event::{KeyCode, KeyEvent};
use pi_bridge_protocol::Payload;
use pi_bridge_protocol::dialog::{Question, Questions};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use super::field::Field;
use super::list::List;
use super::{Body, Form, title};
use crate::terminal::wrap::{self, Rows, fit};

pub(super) struct QuestionsForm {
    form: Questions,
    pages: Vec<Page>,
    /// One past the last question is the review.
    at: usize,
}

/// The options of one question, then a row for an answer of the person's own.
struct Page {
    question: Question,
    list: List,
    chosen: Vec<bool>,
    own: Field,
}

impl Page {
    fn new(question: &Question) -> Self {
        let options = question.options.len();
        let own = Field::line("Type your own answer");
        Self {
            question: question.clone(),
            list: List::new(options + 1, 0),
            chosen: vec![false; options],
            own,
        }
    }

    fn is_typing(&self) -> bool {
        self.list.cursor == self.chosen.len()
    }

    fn answer(&self) -> Option<String> {
        let own = self.own.text();
        let options = self.question.options.iter().zip(&self.chosen);
        let mut parts: Vec<_> =
            options.filter(|(_, chosen)| **chosen).map(|(option, _)| &*option.label).collect();
        if (self.question.multi_select || parts.is_empty()) && !own.trim().is_empty() {
            parts.push(own.trim());
        }
        (!parts.is_empty()).then(|| parts.join(", "))
    }

    /// True once the question is answered and the person wants to go on.
    fn key(&mut self, key: KeyEvent) -> bool {
        let is_pick = match key.code {
            KeyCode::Enter => {
                if !self.question.multi_select || self.answer().is_none() {
                    self.choose_only_cursor();
                }
                return self.answer().is_some();
            }
            KeyCode::Up | KeyCode::Down => self.list.key(key),
            _ if self.is_typing() => {
                self.own.key(key);
                false
            }
            KeyCode::Char(' ') => true,
            _ => self.list.key(key) && !self.is_typing(),
        };
        if is_pick && self.question.multi_select {
            self.chosen[self.list.cursor] ^= true;
        } else if is_pick {
            self.choose_only_cursor();
            return key.code != KeyCode::Char(' ');
        }
        false
    }

    fn choose_only_cursor(&mut self) {
        self.chosen.iter_mut().enumerate().for_each(|(at, chosen)| *chosen = at == self.list.cursor);
    }

    fn body(&self, width: usize) -> Body {
        let check = |is_chosen| match (self.question.multi_select, is_chosen) {
            (true, true) => "[x] ",
            (true, false) => "[ ] ",
            (false, true) => "(•) ",
            (false, false) => "( ) ",
        };
        let mut body = Body::default();
        for (at, option) in self.question.options.iter().enumerate() {
            let rows = self.list.option(
                at,
                check(self.chosen[at]),
                &option.label,
                option.description.as_deref(),
                width,
            );
            body.append(rows.into(), at == self.list.cursor);
        }
        let counts = !self.own.text().trim().is_empty()
            && (self.question.multi_select || !self.chosen.contains(&true));
        let marker = self.list.marker(self.chosen.len(), check(counts));
        body.append(self.own.body(marker, self.is_typing(), width), self.is_typing());
        body
    }
}

impl QuestionsForm {
    pub(super) fn new(form: Questions) -> Self {
        Self { pages: form.questions.iter().map(Page::new).collect(), form, at: 0 }
    }

    /// One choice is its own review.
    fn has_review(&self) -> bool {
        !matches!(&self.form.questions[..], [only] if !only.multi_select)
    }

    /// The reply; or, while an answer is missing, a turn to its page.
    fn send(&mut self) -> Option<Payload> {
        let answers: Vec<_> = self.pages.iter().map_while(Page::answer).collect();
        self.at = answers.len();
        (answers.len() == self.pages.len()).then(|| self.form.reply(answers))
    }

    fn tabs(&self) -> Line<'static> {
        let questions = (1..).zip(&self.pages).map(|(number, page)| {
            let header = Some(fit(&page.question.header, 16)).filter(|header| !header.is_empty());
            let done = if page.answer().is_some() { "✓ " } else { "" };
            format!("{done}{}", header.unwrap_or_else(|| format!("Question {number}")))
        });
        let tabs = questions.chain(self.has_review().then(|| "Review".to_owned())).enumerate();
        let tab =
            |(at, tab)| if at == self.at { format!("[{tab}] ").cyan() } else { format!(" {tab}  ").dim() };
        tabs.map(tab).collect()
    }
}

impl Form for QuestionsForm {
    fn page(&self) -> usize {
        self.at
    }

    fn question(&self) -> Rows {
        let text = self.pages.get(self.at).map_or("Send these answers?", |page| &page.question.question);
        [self.tabs()].into_iter().chain(title(text)).collect()
    }

    fn body(&self, width: usize) -> Body {
        if let Some(page) = self.pages.get(self.at) {
            return page.body(width);
        }
        let mut rows = Rows::new();
        for page in &self.pages {
            let answer = page.answer().map_or_else(|| "not answered yet".yellow(), Span::from);
            rows.extend(wrap::wrap(wrap::lines(&page.question.question, Style::new().dim()), width));
            rows.extend(wrap::hang("  → ".cyan(), [answer.into()], width));
        }
        Body { rows, focus: 0..1 }
    }

    fn hints(&self) -> &'static [&'static str] {
        match self.pages.get(self.at) {
            None => &["enter send", "← back"],
            Some(_) if !self.has_review() => &["↑↓ move", "enter send"],
            Some(page) if page.question.multi_select && !page.is_typing() => {
                &["space toggle", "enter next", "↑↓ move", "tab switch"]
            }
            Some(_) => &["↑↓ move", "enter next", "tab switch"],
        }
    }

    fn is_typing(&self) -> bool {
        self.pages.get(self.at).is_some_and(Page::is_typing)
    }

    fn key(&mut self, key: KeyEvent) -> Option<Payload> {
        let (last, is_typing) = (self.pages.len() - usize::from(!self.has_review()), self.is_typing());
        match (key.code, self.pages.get_mut(self.at)) {
            (KeyCode::Tab, _) => self.at = (self.at + 1) % (last + 1),
            (KeyCode::BackTab, _) => self.at = self.at.saturating_sub(1),
            (KeyCode::Left, _) if !is_typing => self.at = self.at.saturating_sub(1),
            (KeyCode::Right, _) if !is_typing => self.at = (self.at + 1).min(last),
            (KeyCode::Enter, None) => return self.send(),
            (_, Some(page)) => match (page.key(key), self.at == last) {
                (true, true) => return self.send(),
                (true, false) => self.at += 1,
                (false, _) => {}
            },
            (_, None) => {}
        }
        None
    }

    fn paste(&mut self, text: &str) {
        if let Some(page) = self.pages.get_mut(self.at) {
            page.list.cursor = page.chosen.len();
            page.own.paste(text);
        }
    }
}
