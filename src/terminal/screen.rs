//! The terminal, while dialogs have it.

use std::fs::File;
use std::hash::Hash;
use std::io::{self, BufWriter, Write};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste, EventStream};
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use futures_util::StreamExt;
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::layout::Size;
use ratatui::style::{Color, Style};

use super::{DialogQueue, Intent, TerminalLock};
use crate::platform;

/// On a smaller screen the question may not show at all, so keys don't count.
const LEGIBLE: Size = Size::new(12, 5);

/// Whether the terminal needs restoring. Both a drop and a panic do that, whichever comes first.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// The alternate screen, in raw mode. It needs no answer from the terminal, unlike an inline
/// viewport, so it works whatever the standard streams are.
pub(crate) struct Screen {
    terminal: Terminal<CrosstermBackend<BufWriter<Unfailing>>>,
    events: EventStream,
    _lock: TerminalLock,
}

impl Screen {
    pub(crate) fn take(lock: TerminalLock) -> io::Result<Self> {
        static PANIC_HOOK: Once = Once::new();
        PANIC_HOOK.call_once(|| {
            let report = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                restore();
                report(panic);
            }));
        });
        let mut tty = platform::open_terminal()?;
        platform::give_size_if_none(&tty);
        let terminal = Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(
            1 << 16,
            Unfailing(tty.try_clone()?),
        )))?;
        terminal::enable_raw_mode()?;
        IS_TAKEN.store(true, Ordering::SeqCst);
        let screen = Self { terminal, events: EventStream::new(), _lock: lock };
        execute!(tty, EnterAlternateScreen, Clear(ClearType::All))?;
        // Older Windows consoles have no bracketed paste; there a paste arrives as keys.
        _ = execute!(tty, EnableBracketedPaste);
        Ok(screen)
    }

    pub(crate) fn ring(&mut self) -> io::Result<()> {
        self.terminal.backend_mut().write_all(b"\x07")
    }

    /// Shows `queue` and gives it keys, until the person wants something done. Cancel safe.
    pub(crate) async fn attend<K: Clone + Eq + Hash>(
        &mut self,
        queue: &mut DialogQueue<K>,
    ) -> io::Result<Intent<K>> {
        loop {
            let drawn = self.terminal.draw(|frame| {
                let area = frame.area();
                queue.draw(area, frame.buffer_mut(), Instant::now());
                if !wants_colour() {
                    frame.buffer_mut().set_style(area, Style::new().fg(Color::Reset).bg(Color::Reset));
                }
            })?;
            if drawn.area.width >= LEGIBLE.width && drawn.area.height >= LEGIBLE.height {
                queue.mark_seen(Instant::now());
            }
            let redraw = queue.next_redraw(Instant::now());
            let event = match redraw {
                Some(at) => match tokio::time::timeout_at(at.into(), self.events.next()).await {
                    Ok(event) => event,
                    Err(_) => continue,
                },
                None => self.events.next().await,
            };
            let event = event.ok_or(io::ErrorKind::UnexpectedEof)??;
            if let Some(intent) = queue.input(&event, Instant::now()) {
                return Ok(intent);
            }
        }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

/// Ignores write errors. Ratatui would print one as it is dropped, and printing panics when the
/// terminal has gone; the loss is noticed by the next size query or read instead.
struct Unfailing(File);

impl Write for Unfailing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        _ = self.0.write_all(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn restore() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        if let Ok(mut tty) = platform::open_terminal() {
            _ = execute!(tty, LeaveAlternateScreen, cursor::Show);
            _ = execute!(tty, DisableBracketedPaste);
        }
        _ = terminal::disable_raw_mode();
    }
}

fn wants_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}
