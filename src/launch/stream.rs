use std::io;

use pi_bridge_launch::Event;
use pi_bridge_protocol::text::{excerpt, visible_lines};
use serde::Deserialize;

use crate::console::Console;
use crate::platform;

/// Streams a run's text and tool calls to stderr, if that is the terminal.
pub(crate) struct TextStream {
    console: Option<Console>,
    /// The text of the current message so far has been shown.
    has_streamed: bool,
}

impl TextStream {
    pub(crate) fn new(console: &Console, quiet: bool) -> Self {
        let is_wanted = !quiet && platform::is_our_terminal(&io::stderr());
        Self { console: is_wanted.then(|| console.clone()), has_streamed: false }
    }

    /// Whether stdout is the terminal that the text has just streamed to.
    pub(crate) fn covers_stdout(&self) -> bool {
        self.console.is_some() && platform::is_our_terminal(&io::stdout())
    }

    pub(crate) fn show(&mut self, event: &Event) {
        let Some(console) = &self.console else { return };
        match event {
            Event::TextDelta(text) => {
                self.has_streamed = true;
                console.write(&visible_lines(text));
            }
            Event::Message(message) => {
                if !std::mem::take(&mut self.has_streamed) {
                    console.write(&visible_lines(&message.text));
                }
                console.end_line();
            }
            Event::ToolStart { name, args, .. } => {
                let subject =
                    args.read::<Subject>().map_or_else(|_| args.to_string(), |subject| subject.command);
                console.tell(format_args!("→ {} {}", excerpt(name, 40), excerpt(&subject, 100)));
            }
            Event::ToolEnd { name, is_error: true, .. } => {
                console.tell(format_args!("✗ {} failed", excerpt(name, 40)))
            }
            _ => {}
        }
    }
}

/// The one argument that says most about a call of a built-in tool.
#[derive(Deserialize)]
struct Subject {
    #[serde(alias = "path")]
    command: String,
}
