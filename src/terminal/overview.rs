//! The agents and the recent history, in the room that the requests leave.

use pi_bridge_protocol::text::visible;
use ratatui::style::Stylize;

use super::picture::Picture;
use super::wrap::{cut, fit};

/// Its texts are made safe as they are drawn.
#[derive(Default)]
pub(crate) struct Overview {
    /// A line for each agent.
    pub(crate) agents: Vec<String>,
    /// Each one's name and state, for a narrow column.
    pub(crate) brief: Vec<(String, String)>,
    pub(crate) recent: Vec<String>,
}

impl Overview {
    /// In the rows from `top` to `height`.
    pub(super) fn draw(&self, top: usize, width: usize, height: usize, picture: &mut Picture) {
        let mut rows = top..height;
        for (heading, lines) in [("Agents (ctrl-a to reply or stop)", &self.agents), ("Recent", &self.recent)]
        {
            if let Some(y) = (!lines.is_empty()).then(|| rows.nth(1)).flatten() {
                picture.put(0, y, fit(heading, width).bold());
                for (line, y) in lines.iter().zip(&mut rows) {
                    picture.put(0, y, cut(&visible(line), width));
                }
            }
        }
    }

    pub(super) fn draw_briefly(&self, top: usize, width: usize, height: usize, picture: &mut Picture) {
        if self.brief.is_empty() || top + 1 >= height {
            return;
        }
        picture.put(0, top + 1, fit("Agents (ctrl-a)", width).dim());
        for ((name, state), y) in self.brief.iter().zip(top + 2..height) {
            let left = width.saturating_sub(state.len());
            picture.put(0, y, cut(&visible(name), left.saturating_sub(1)));
            picture.put(left, y, fit(state, width).dim());
        }
    }
}
