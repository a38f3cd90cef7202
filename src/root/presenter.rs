//! Shows a root's requests on its own terminal, one at a time.

use std::io;

use pi_bridge_protocol::text::excerpt;
use pi_bridge_root::{Answer, AnswerError, Answerer, Outcome, Request, RequestId, Update};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use super::notification_line;
use crate::console::Console;
use crate::terminal::{DialogQueue, Intent, Relay, Screen, Setting, Terminal};

/// Runs on a thread of its own, so that a slow terminal or a huge message holds up no other request.
pub(super) fn spawn(
    answerer: Answerer,
    terminal: Terminal,
    relay: Relay,
    console: Console,
    interrupt: impl Fn() + Send + 'static,
) -> JoinHandle<()> {
    let mut queue = DialogQueue::new(Setting::Terminal);
    queue.own_directory = std::env::current_dir().ok();
    let presenter = Presenter { answerer, terminal, relay, console, queue };
    tokio::task::spawn_blocking(move || Handle::current().block_on(presenter.run(interrupt)))
}

struct Presenter {
    answerer: Answerer,
    terminal: Terminal,
    relay: Relay,
    console: Console,
    queue: DialogQueue<RequestId>,
}

/// However it ends, a panic included, no request is left to wait for it.
impl Drop for Presenter {
    fn drop(&mut self) {
        self.answerer.give_up();
    }
}

impl Presenter {
    async fn run(mut self, interrupt: impl Fn()) {
        while let Some(update) = self.answerer.next().await {
            self.apply(update);
            if let Err(error) = self.show(&interrupt).await {
                self.console
                    .warn(format_args!("questions will be refused, as the terminal has gone: {error}"));
                return;
            }
        }
    }

    /// Returns once nothing waits, taking the screen whenever it is free. An error means that it has gone.
    async fn show(&mut self, interrupt: &impl Fn()) -> io::Result<()> {
        if self.queue.is_empty() {
            return Ok(());
        }
        let paused = self.relay.pause();
        self.queue.mid_line_at = self.queue.mid_line_at.max(paused.mid_line_at);
        while !self.queue.is_empty() {
            tokio::select! {
                biased;
                update = self.answerer.next() => match update {
                    Some(update) => self.apply(update),
                    None => break,
                },
                free = self.terminal.await_free() => {
                    free?;
                    // Dropped after the screen, so that what was held lands in the scrollback.
                    let _held = self.console.pause();
                    if let Some(screen) = Screen::take(&self.terminal) {
                        self.attend(screen, interrupt).await;
                    }
                }
            }
        }
        Ok(())
    }

    /// Has the screen until nothing waits, or it is lost.
    async fn attend(&mut self, mut screen: Screen, interrupt: &impl Fn()) {
        screen.ring();
        while !self.queue.is_empty() {
            tokio::select! {
                biased;
                update = self.answerer.next() => {
                    let Some(update) = update else { break };
                    if matches!(update, Update::Arrived(_)) {
                        screen.ring();
                    }
                    self.apply(update);
                }
                intent = screen.attend(&mut self.queue) => match intent {
                    Some(Intent::Answer { key, answer, always }) => self.answer(key, &answer, always),
                    Some(Intent::Drive { key, input }) => {
                        if let Err(AnswerError::Misfit(misfit)) = self.answerer.drive(key, input) {
                            self.queue.notice = Some(excerpt(&misfit.to_string(), 200));
                        }
                    }
                    Some(Intent::Try { key, rule }) => {
                        let tried = self.answerer.would_settle(key, &rule).map_err(|error| error.to_string());
                        self.queue.note_tried(&key, rule, tried);
                    }
                    Some(Intent::Agents) => {}
                    Some(Intent::Interrupt) => interrupt(),
                    None => break,
                },
            }
        }
    }

    fn apply(&mut self, update: Update) {
        match update {
            Update::Arrived(request) => self.queue.arrive(request.id(), request),
            Update::Left { id, outcome, .. } => {
                self.finish(id, |request| match outcome {
                    Outcome::Answered if request.is_screen() => ('✓', outcome.to_string()),
                    Outcome::Answered | Outcome::Dismissed => ('–', format!("{outcome} elsewhere")),
                    Outcome::TimedOut => ('–', outcome.to_string()),
                    _ => ('–', "withdrawn".to_owned()),
                });
            }
            Update::Event(event) => {
                if let Some(line) = notification_line(&event) {
                    self.console.tell(line);
                }
            }
            _ => {}
        }
    }

    fn answer(&mut self, id: RequestId, answer: &Answer, always: bool) {
        match if always { self.answerer.answer_always(id, answer) } else { self.answerer.answer(id, answer) }
        {
            Ok(()) => self.finish(id, |request| {
                let reply = answer.reply_to(request).ok().zip(request.dialog());
                let (mark, words) = match reply.and_then(|(reply, dialog)| dialog.describe(&reply).ok()?) {
                    Some(words) => ('✓', words),
                    None => ('–', Outcome::Dismissed.to_string()),
                };
                let always = match answer {
                    Answer::Allow(lasting) => format!(" (always {})", excerpt(&lasting.summary(), 60)),
                    _ => if always { " (always)" } else { "" }.to_owned(),
                };
                (mark, format!("{}{always}", excerpt(&words, 60)))
            }),
            // Its `Left` is on the way.
            Err(AnswerError::Ended) => {}
            Err(error) => self.queue.notice = Some(excerpt(&error.to_string(), 200)),
        }
    }

    /// Closes a dialog, and leaves its line in the scrollback.
    fn finish(&mut self, id: RequestId, verdict: impl FnOnce(&Request) -> (char, String)) {
        if let Some(request) = self.queue.leave(&id) {
            let (mark, words) = verdict(&request);
            let agent = request.asker();
            let title = excerpt(&request.title().unwrap_or_default(), 80);
            self.console.tell(format_args!("{mark} {agent}: {title} → {words}"));
        }
    }
}
