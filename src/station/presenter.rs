//! Shows a root's requests on its own terminal, one at a time.

use std::io;

use pi_bridge_protocol::text::excerpt;
use pi_bridge_root::{Answer, AnswerError, Answerer, Outcome, Request, RequestId, Update};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use super::notification_line;
use crate::console::Console;
use crate::terminal::{Desk, Intent, Screen};

/// Runs on a thread of its own, so that a slow terminal or a huge message holds up no other request.
pub(super) fn spawn(
    answerer: Answerer,
    console: Console,
    interrupt: impl Fn() + Send + 'static,
) -> JoinHandle<()> {
    let presenter = Presenter { answerer, console, desk: Desk::new(false) };
    tokio::task::spawn_blocking(move || Handle::current().block_on(presenter.run(interrupt)))
}

struct Presenter {
    answerer: Answerer,
    console: Console,
    desk: Desk<RequestId>,
}

impl Presenter {
    async fn run(mut self, interrupt: impl Fn()) {
        while let Some(update) = self.answerer.next().await {
            self.apply(update);
            if !self.desk.is_empty()
                && let Err(error) = self.show(&interrupt).await
            {
                self.console
                    .warn(format_args!("questions will be refused, as the terminal has gone: {error}"));
                return self.answerer.give_up();
            }
        }
    }

    /// Has the screen until nothing waits.
    async fn show(&mut self, interrupt: &impl Fn()) -> io::Result<()> {
        // Dropped after the screen, so that what was held lands in the scrollback.
        let _held = self.console.hold();
        let mut screen = Screen::take()?;
        screen.ring()?;
        while !self.desk.is_empty() {
            tokio::select! {
                biased;
                update = self.answerer.next() => {
                    let Some(update) = update else { break };
                    if matches!(update, Update::Arrived(_)) {
                        screen.ring()?;
                    }
                    self.apply(update);
                }
                intent = screen.attend(&mut self.desk) => match intent? {
                    Intent::Answer { key, answer, always } => self.answer(key, &answer, always),
                    Intent::Interrupt => interrupt(),
                },
            }
        }
        Ok(())
    }

    fn apply(&mut self, update: Update) {
        match update {
            Update::Arrived(request) => self.desk.arrive(request.id(), request),
            Update::Left { id, outcome, .. } => {
                let verdict = match outcome {
                    Outcome::Answered | Outcome::Dismissed => format!("{outcome} elsewhere"),
                    Outcome::TimedOut => outcome.to_string(),
                    _ => "withdrawn".to_owned(),
                };
                self.finish(id, |_| ('–', verdict));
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
        let result =
            if always { self.answerer.answer_always(id, answer) } else { self.answerer.answer(id, answer) };
        match result {
            Ok(()) => self.finish(id, |request| {
                let (mark, words) = match (answer, request.dialog()) {
                    (Answer::Reply(reply), Some(dialog)) => {
                        ('✓', dialog.describe(reply).ok().flatten().unwrap_or_default())
                    }
                    _ => ('–', Outcome::Dismissed.to_string()),
                };
                (mark, excerpt(&words, 60) + if always { " (always)" } else { "" })
            }),
            // Its `Left` is on the way.
            Err(AnswerError::Ended) => {}
            Err(error) => self.desk.notice = Some(error.to_string()),
        }
    }

    /// Closes a dialog, and leaves its line in the scrollback.
    fn finish(&mut self, id: RequestId, verdict: impl FnOnce(&Request) -> (char, String)) {
        if let Some(request) = self.desk.leave(&id) {
            let (mark, words) = verdict(&request);
            let agent = excerpt(&request.agent_path().to_string(), 60);
            let title = excerpt(&request.title().unwrap_or_default(), 80);
            self.console.tell(format_args!("{mark} {agent}: {title} → {words}"));
        }
    }
}
