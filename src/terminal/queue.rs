//! The requests that wait for this person, and which of them has the keys.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode, KeyEventKind, KeyModifiers};
use pi_bridge_protocol::text::SafeText;
use pi_bridge_root::{Answer, Request};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, List, ListItem, ListState, Paragraph, StatefulWidget, Widget};

use super::panel::{Footer, Panel};
use super::wrap::fit;

/// Keys count once a dialog has been up this long with none pressed, so stray typing never answers.
const QUIET_TIME: Duration = Duration::from_millis(300);

const LIST_WIDTH: u16 = 26;

/// On a narrower screen, such as a phone's, the list gives way to the dialog.
const LIST_MIN_SCREEN: u16 = 72;

/// What the person wants done.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Intent<K> {
    Answer { key: K, answer: Answer, always: bool },
    Interrupt,
}

#[derive(Clone, Copy)]
enum Guard {
    /// The open dialog has not been drawn yet.
    Unseen,
    QuietSince(Instant),
    Armed,
}

struct Entry<K> {
    key: K,
    request: Request,
    /// The title, for the list.
    label: String,
    /// Made on first sight, and kept so that switching away loses no typing.
    panel: Option<Panel>,
}

/// `K` tells requests apart, across hosts if need be.
pub(crate) struct DialogQueue<K> {
    entries: BTreeMap<u64, Entry<K>>,
    places: HashMap<K, u64>,
    arrivals: u64,
    open: Option<u64>,
    guard: Guard,
    has_list: bool,
    /// A line of news, shown until the next key.
    pub(crate) notice: Option<SafeText>,
}

impl<K: Clone + Eq + Hash> DialogQueue<K> {
    /// With a list, the person may answer in any order. Without, the oldest request is open.
    pub(crate) fn new(has_list: bool) -> Self {
        let (entries, places) = (BTreeMap::new(), HashMap::new());
        Self { entries, places, arrivals: 0, open: None, guard: Guard::Unseen, has_list, notice: None }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &K> {
        self.places.keys()
    }

    pub(crate) fn arrive(&mut self, key: K, request: Request) {
        self.arrivals += 1;
        let label =
            fit(&request.title().unwrap_or_else(|| request.content_type().to_owned()), LIST_WIDTH.into());
        self.places.insert(key.clone(), self.arrivals);
        self.entries.insert(self.arrivals, Entry { key, request, label, panel: None });
        if self.open.is_none() {
            self.turn_to(Some(self.arrivals));
        }
    }

    pub(crate) fn leave(&mut self, key: &K) -> Option<Request> {
        let place = self.places.remove(key)?;
        let entry = self.entries.remove(&place)?;
        if self.open == Some(place) {
            self.turn_to(self.neighbour(place, true));
        }
        Some(entry.request)
    }

    pub(crate) fn input(&mut self, event: &Event, now: Instant) -> Option<Intent<K>> {
        let key = match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => Some(*key),
            Event::Paste(_) => None,
            _ => return None,
        };
        let control =
            key.filter(|key| key.modifiers == KeyModifiers::CONTROL).and_then(|key| key.code.as_char());
        match (control, self.open) {
            (Some('c'), _) => return Some(Intent::Interrupt),
            (_, None) => return (key?.code == KeyCode::Char('q')).then_some(Intent::Interrupt),
            (Some(c @ ('n' | 'p')), Some(open)) if self.has_list => {
                self.turn_to(self.neighbour(open, c == 'n'));
                return None;
            }
            _ => {}
        }
        if !self.is_armed(now) {
            if let Guard::QuietSince(since) = &mut self.guard {
                *since = now;
            }
            return None;
        }
        self.notice = None;
        let entry = self.entries.get_mut(&self.open?)?;
        let panel = entry.panel.as_mut()?;
        if let Event::Paste(text) = event {
            panel.paste(text);
        }
        let (answer, always) = panel.key(key?)?;
        Some(Intent::Answer { key: entry.key.clone(), answer, always })
    }

    /// Starts the quiet time, once the open dialog has really reached the terminal.
    pub(crate) fn mark_seen(&mut self, now: Instant) {
        if self.open.is_some() && matches!(self.guard, Guard::Unseen) {
            self.guard = Guard::QuietSince(now);
        }
    }

    /// When the picture will change by itself.
    pub(crate) fn next_redraw(&self, now: Instant) -> Option<Instant> {
        let request = &self.entries.get(&self.open?)?.request;
        match self.guard {
            Guard::QuietSince(since) => Some(since + QUIET_TIME),
            _ => request
                .time_left()
                .map(|left| now + Duration::from_millis(u64::from(left.subsec_millis()) + 1)),
        }
    }

    pub(crate) fn draw(&mut self, mut area: Rect, buffer: &mut Buffer, now: Instant) {
        let is_armed = self.is_armed(now);
        let others = self.entries.len().saturating_sub(1);
        if self.has_list && !self.is_empty() && area.width >= LIST_MIN_SCREEN {
            let [list, rest] = Layout::horizontal([Constraint::Length(LIST_WIDTH), Constraint::Fill(1)])
                .spacing(1)
                .areas(area);
            self.draw_list(list, buffer);
            area = rest;
        }
        let Some(entry) = self.open.and_then(|open| self.entries.get_mut(&open)) else {
            let notice = fit(self.notice.as_deref().unwrap_or_default(), area.width.into());
            let lines =
                ["Nothing is waiting.".bold(), "Requests appear here. q quits.".dim(), notice.yellow()];
            return Paragraph::new(lines.map(Line::from).to_vec()).render(area, buffer);
        };
        let status = (others > 0)
            .then(|| format!("{others} more waiting"))
            .into_iter()
            .chain(self.notice.clone().map(String::from));
        let hints: &[_] = if self.has_list && others > 0 { &["ctrl-n/p switch"] } else { &[] };
        let panel = entry.panel.get_or_insert_with(|| Panel::new(&entry.request));
        panel.draw(Footer { status: status.collect(), hints, is_armed }, area, buffer);
    }

    fn draw_list(&self, area: Rect, buffer: &mut Buffer) {
        let (open, width) = (self.open.unwrap_or_default(), usize::from(area.width) - 3);
        // Only a screenful around the open request is built, however many wait.
        let before: Vec<_> = self.entries.range(..open).rev().take(area.height.into()).collect();
        let mut state = ListState::default().with_selected(Some(before.len()));
        let shown = before.into_iter().rev().chain(self.entries.range(open..).take(area.height.into()));
        let items = shown.map(|(_, entry)| {
            let agent = fit(&entry.request.asker(), width);
            ListItem::new(vec![Line::from(agent.bold()), Line::from(fit(&entry.label, width))])
        });
        let block =
            Block::new().borders(Borders::RIGHT).title(format!("{} waiting", self.entries.len()).dim());
        let list = List::new(items).block(block).highlight_symbol("❯ ").highlight_style(Style::new().cyan());
        StatefulWidget::render(list, area, buffer, &mut state);
    }

    fn is_armed(&mut self, now: Instant) -> bool {
        if matches!(self.guard, Guard::QuietSince(since) if now >= since + QUIET_TIME) {
            self.guard = Guard::Armed;
        }
        matches!(self.guard, Guard::Armed)
    }

    fn turn_to(&mut self, place: Option<u64>) {
        (self.open, self.guard) = (place, Guard::Unseen);
    }

    /// The next or previous request, round the ends.
    fn neighbour(&self, place: u64, is_next: bool) -> Option<u64> {
        let mut ring = self.entries.range(place + 1..).chain(self.entries.range(..=place)).map(|(&at, _)| at);
        if is_next { ring.next() } else { ring.rfind(|&at| at != place).or(self.open) }
    }
}
