//! The requests that wait for this person, and which of them has the keys.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent};
use pi_bridge_policy::{LastingRule, project_of};
use pi_bridge_protocol::screen::ScreenInput;
use pi_bridge_protocol::text::SafeText;
use pi_bridge_root::{Answer, Request};
use ratatui::style::{Style, Stylize};
use ratatui::text::Span;

use super::always::Tried;
use super::guard::{Guard, Meaning};
use super::overview::Overview;
use super::panel::{Act, Area, Footer, Panel};
use super::picture::Picture;
use super::wrap::fit;
use crate::platform::keys::{Input, control, letter};

/// A dialog that opens this soon after half a line was typed opens locked.
const MID_LINE_TIME: Duration = Duration::from_secs(5);

/// An Enter this soon after a letter has answered ends that answer, and isn't meant for the next dialog.
pub(super) const LATE_ENTER_TIME: Duration = Duration::from_millis(1100);

const LIST_WIDTH: usize = 26;

/// On a narrower screen, such as a phone's, the list gives way to the dialog.
const LIST_MIN_SCREEN: usize = 72;

/// Where the dialogs are shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Setting {
    /// On a root's own terminal, oldest first.
    Terminal,
    /// Beside a list, from which the person answers in any order.
    List,
    /// In place of Pi's prompt. The extension says whose turn it is, and how many others wait.
    Pi { others: usize },
}

/// What the person wants done.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Intent<K> {
    Answer {
        key: K,
        answer: Answer,
        always: bool,
    },
    Drive {
        key: K,
        input: ScreenInput,
    },
    /// To know what this rule would settle. The answer goes to [`DialogQueue::note_tried`].
    Try {
        key: K,
        rule: LastingRule,
    },
    /// To pick an agent. Only [`Setting::List`] has it.
    Agents,
    Interrupt,
}

impl<K> Intent<K> {
    /// The request that it is about.
    pub(crate) fn key(&self) -> Option<&K> {
        match self {
            Self::Answer { key, .. } | Self::Drive { key, .. } | Self::Try { key, .. } => Some(key),
            Self::Agents | Self::Interrupt => None,
        }
    }
}

struct Entry<K> {
    key: K,
    request: Request,
    /// The title, for the list.
    label: String,
    /// Its project and its asker, found on first sight.
    origin: OnceCell<String>,
    /// Made on first sight, and kept so that switching away loses no typing.
    panel: Option<Panel>,
    /// Whether the person has turned to it, now or before switching away. What they typed is then theirs.
    was_engaged: bool,
}

fn origin_of(request: &Request) -> String {
    let folder = request.meta().cwd.as_deref().map(|cwd| project_of(cwd).unwrap_or_else(|| cwd.into()));
    let project = folder.as_deref().and_then(|folder| folder.file_name());
    let project = project.map(|name| fit(&name.to_string_lossy(), LIST_WIDTH / 2 - 3) + " ");
    project.unwrap_or_default() + &request.asker()
}

/// `K` tells requests apart, across hosts if need be.
pub(crate) struct DialogQueue<K> {
    entries: BTreeMap<u64, Entry<K>>,
    places: HashMap<K, u64>,
    arrivals: u64,
    open: Option<u64>,
    guard: Guard,
    /// The moment that the latest picture shows.
    drawn_at: Option<Instant>,
    /// When the latest key came, if it left a line half typed.
    pub(crate) mid_line_at: Option<Instant>,
    /// When a letter or digit answered, if no key has come since.
    answered_at: Option<Instant>,
    pub(crate) setting: Setting,
    /// The directory that the person knows the requests to come from, if there is one.
    pub(crate) own_directory: Option<PathBuf>,
    /// A line of news, shown until the next key.
    pub(crate) notice: Option<SafeText>,
    pub(crate) overview: Overview,
}

impl<K: Clone + Eq + Hash> DialogQueue<K> {
    pub(crate) fn new(setting: Setting) -> Self {
        let (entries, places) = (BTreeMap::new(), HashMap::new());
        Self {
            entries,
            places,
            arrivals: 0,
            open: None,
            guard: Guard::default(),
            drawn_at: None,
            mid_line_at: None,
            answered_at: None,
            setting,
            own_directory: None,
            notice: None,
            overview: Overview::default(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &K> {
        self.places.keys()
    }

    pub(crate) fn arrive(&mut self, key: K, request: Request) {
        self.arrivals += 1;
        let label = fit(&request.title().unwrap_or_else(|| request.content_type().to_owned()), LIST_WIDTH);
        self.places.insert(key.clone(), self.arrivals);
        self.entries.insert(
            self.arrivals,
            Entry { key, request, label, origin: OnceCell::new(), panel: None, was_engaged: false },
        );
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

    /// The screen was lost for a while, so whatever was typed before says nothing now.
    pub(super) fn start_afresh(&mut self) {
        self.turn_to(self.open);
    }

    /// Another dialog has the keys for a while. Those meant for it must not fall through to this one.
    pub(crate) fn cover(&mut self, now: Instant) {
        let was_locked = self.guard.is_locked();
        self.start_afresh();
        if was_locked {
            self.guard.lock(now);
        }
    }

    /// Opens this request, whatever came before it. With `is_typing` it opens locked.
    pub(crate) fn open(&mut self, key: &K, is_typing: bool, now: Instant) {
        self.turn_to(self.places.get(key).copied());
        // Only the person brings back one that has been open.
        let is_back = self.open.is_some_and(|open| self.entries[&open].panel.is_some());
        self.mid_line_at.take_if(|_| is_back);
        if is_typing {
            self.guard.lock(now);
        }
    }

    pub(crate) fn is_open(&self, key: &K) -> bool {
        self.open.is_some() && self.places.get(key) == self.open.as_ref()
    }

    pub(crate) fn request(&self, key: &K) -> Option<&Request> {
        Some(&self.entries.get(self.places.get(key)?)?.request)
    }

    /// Takes an input that came at `at`.
    pub(crate) fn input(&mut self, input: &Input, at: Instant) -> Option<Intent<K>> {
        let key = match *input {
            Input::Key(key) => Some(key),
            Input::Paste(_) | Input::Shared => None,
            Input::Resize => return None,
        };
        let follows_answer = self.answered_at.take().is_some_and(|then| at < then + LATE_ENTER_TIME);
        if follows_answer && key.is_some_and(|key| key.code == KeyCode::Enter) {
            return None;
        }
        match (key.and_then(control), self.open) {
            (Some('c'), _) => return Some(Intent::Interrupt),
            (_, None) if key.and_then(letter) == Some('q') => return Some(Intent::Interrupt),
            // In a text field it goes to the start of the line.
            (Some('a'), _) if self.setting == Setting::List && !self.is_typing() => {
                (self.mid_line_at, self.notice) = (None, None);
                return Some(Intent::Agents);
            }
            (Some(c @ ('n' | 'p')), Some(open)) if self.setting == Setting::List => {
                self.mid_line_at = None;
                self.turn_to(self.neighbour(open, c == 'n'));
                return None;
            }
            _ => {}
        }
        self.mid_line_at =
            key.is_none_or(|key| letter(key).is_some() || key.code == KeyCode::Backspace).then_some(at);
        let entry = self.entries.get_mut(&self.open?)?;
        let Some(panel) = &mut entry.panel else {
            self.guard.lock(at);
            return None;
        };
        let (was_locked, is_engaged) = (self.guard.is_locked(), self.guard.is_engaged());
        let admitted = match input {
            Input::Key(key) => self.guard.key(*key, panel.meaning(*key, is_engaged), at),
            Input::Paste(text) if panel.is_typing() || (panel.is_screen() && is_engaged) => {
                if self.guard.key(KeyCode::Null.into(), Meaning::Text, at).is_some() {
                    let act = panel.paste(text)?;
                    return self.intent(act);
                }
                None
            }
            _ => {
                self.guard.lock(at);
                None
            }
        };
        entry.was_engaged |= self.guard.is_engaged();
        if self.guard.is_locked() && admitted.is_none() {
            panel.distrust(!entry.was_engaged);
        }
        // In a screen, nothing else could show that the person has turned to it.
        if was_locked && !self.guard.is_locked() && panel.is_screen() {
            self.guard.engage();
        }
        self.apply(admitted?)
    }

    fn is_typing(&self) -> bool {
        let panel = self.open.and_then(|open| self.entries[&open].panel.as_ref());
        self.guard.is_engaged() && panel.is_some_and(|panel| panel.is_typing() || panel.is_screen())
    }

    /// Acts on a key that has waited long enough to count.
    pub(crate) fn tick(&mut self, now: Instant) -> Option<Intent<K>> {
        let key = self.guard.take_due(now)?;
        self.answered_at = letter(key).map(|_| now);
        self.apply(key)
    }

    fn apply(&mut self, key: KeyEvent) -> Option<Intent<K>> {
        self.notice = None;
        let act = self.entries.get_mut(&self.open?)?.panel.as_mut()?.key(key)?;
        self.mid_line_at = self.mid_line_at.filter(|_| matches!(act, Act::Drive(_)));
        self.intent(act)
    }

    /// Tells the open screen its size, if that has changed.
    pub(crate) fn take_resize(&mut self) -> Option<Intent<K>> {
        let act = self.entries.get_mut(&self.open?)?.panel.as_mut()?.take_resize()?;
        self.intent(act)
    }

    /// Asks about the rule that the person is on, if that or what waits has changed.
    pub(crate) fn take_trial(&mut self) -> Option<Intent<K>> {
        let changes = (2 * self.arrivals).wrapping_sub(self.others() as u64);
        let entry = self.entries.get_mut(&self.open?)?;
        Some(Intent::Try { rule: entry.panel.as_mut()?.take_trial(changes)?, key: entry.key.clone() })
    }

    pub(crate) fn note_tried(&mut self, key: &K, rule: LastingRule, tried: Tried) {
        if let Some(panel) =
            self.places.get(key).and_then(|place| self.entries.get_mut(place)?.panel.as_mut())
        {
            panel.lasting.note(rule, tried);
        }
    }

    fn intent(&self, act: Act) -> Option<Intent<K>> {
        let key = self.entries.get(&self.open?)?.key.clone();
        Some(match act {
            Act::Answer { answer, always } => Intent::Answer { key, answer, always },
            Act::Drive(input) => Intent::Drive { key, input },
        })
    }

    /// Starts the quiet time, once the open dialog has really reached the terminal.
    pub(crate) fn mark_shown(&mut self, now: Instant) {
        if self.open.is_some() {
            self.guard.mark_shown(now);
        }
    }

    /// When the picture goes out of date, or a key is due. After a slow write, that may have passed.
    pub(crate) fn next_change(&self, now: Instant) -> Option<Instant> {
        let left = self.entries.get(&self.open?)?.request.time_left();
        let next_second = left.map(|left| now + Duration::from_millis(u64::from(left.subsec_millis()) + 1));
        self.guard.next_change(self.drawn_at?).into_iter().chain(next_second).min()
    }

    fn others(&self) -> usize {
        match self.setting {
            Setting::Pi { others } => others,
            Setting::Terminal | Setting::List => self.entries.len().saturating_sub(1),
        }
    }

    pub(crate) fn draw(&mut self, width: usize, height: usize, now: Instant) -> Picture {
        self.drawn_at = Some(now);
        let (mut picture, mut left) = (Picture::new(height), 0);
        let others = self.others();
        if self.setting == Setting::List && !self.is_empty() && width >= LIST_MIN_SCREEN {
            self.draw_list(height, &mut picture);
            left = LIST_WIDTH + 1;
        }
        let Some(entry) = self.open.and_then(|open| self.entries.get_mut(&open)) else {
            picture.put(0, 0, fit("Nothing is waiting.", width).bold());
            picture.put(0, 1, fit("Requests appear here. q quits.", width).dim());
            picture.put(0, 2, fit(self.notice.as_deref().unwrap_or_default(), width).yellow());
            self.overview.draw(2, width, height, &mut picture);
            return picture;
        };
        if !self.guard.is_shown() && self.mid_line_at.is_some_and(|at| now < at + MID_LINE_TIME) {
            self.guard.lock(now);
        }
        let status = (others > 0).then(|| format!("{others} more waiting")).into_iter();
        let footer = Footer {
            status: status.chain(self.notice.clone().map(String::from)).collect(),
            hints: match self.setting {
                Setting::List if others > 0 => [&["ctrl-n/p switch"], &["ctrl-c quit"]],
                Setting::List | Setting::Terminal => [&[], &["ctrl-c quit"]],
                Setting::Pi { .. } => [&["ctrl-l later"], &[]],
            },
            notice: match (self.guard.is_locked(), self.guard.is_quiet_time(now)) {
                (true, true) => Some("Locked: you were typing…"),
                (true, false) if matches!(self.setting, Setting::Pi { .. }) => {
                    Some("Locked: you were typing. Press Tab to answer this, or Ctrl-L for later.")
                }
                (true, false) => Some("Locked: you were typing. Press Tab to answer this."),
                (false, true) => Some("…"),
                (false, false) => None,
            },
        };
        let panel =
            entry.panel.get_or_insert_with(|| Panel::new(&entry.request, self.own_directory.as_deref()));
        panel.draw(&footer, Area { left, width: width - left, height }, &mut picture);
        picture
    }

    fn draw_list(&self, height: usize, picture: &mut Picture) {
        let (open, fitting) = (self.open.unwrap_or_default(), (height.saturating_sub(1) / 2).max(1));
        // Only a screenful that ends at or after the open request is built, however many wait.
        let first = self.entries.range(..=open).rev().take(fitting).last().map_or(open, |(&place, _)| place);
        picture.put(0, 0, format!("{} waiting", self.entries.len()).dim());
        for (y, (&place, entry)) in (1..).step_by(2).zip(self.entries.range(first..).take(fitting)) {
            let (pointer, style) =
                if place == open { ("❯ ", Style::new().cyan()) } else { ("  ", Style::new()) };
            let fitted = |text: &str| fit(text, LIST_WIDTH - 3);
            picture.put(
                0,
                y,
                Span::styled(
                    pointer.to_owned() + &fitted(entry.origin.get_or_init(|| origin_of(&entry.request))),
                    style.bold(),
                ),
            );
            picture.put(2, y + 1, Span::styled(fitted(&entry.label), style));
        }
        self.overview.draw_briefly(1 + 2 * self.entries.len(), LIST_WIDTH - 2, height, picture);
        (0..height).for_each(|y| picture.put(LIST_WIDTH - 1, y, "│"));
    }

    fn turn_to(&mut self, place: Option<u64>) {
        (self.open, self.guard) = (place, Guard::default());
    }

    /// The next or previous request, round the ends.
    fn neighbour(&self, place: u64, is_next: bool) -> Option<u64> {
        let mut ring = self.entries.range(place + 1..).chain(self.entries.range(..=place)).map(|(&at, _)| at);
        if is_next { ring.next() } else { ring.rfind(|&at| at != place).or(self.open) }
    }
}
