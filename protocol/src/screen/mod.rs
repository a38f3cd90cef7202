//! `ui.screen`: a dialog that its asker draws. The asker sends lines, and a viewer sends keys and its size.
//!
//! ```
//! use pi_bridge_protocol::screen::Drawing;
//!
//! let drawing = Drawing::read(&["\x1b[1mAllow?\x1b[0m\x1b[2J"])?;
//! assert_eq!(drawing.text(), "Allow?␛[2J");
//! # Ok::<(), pi_bridge_protocol::dialog::Misfit>(())
//! ```

mod style;

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};

pub use self::style::{Colour, Style};
use crate::dialog::Misfit;
use crate::limits::{SCREEN_BYTES, SCREEN_LINES};
use crate::text::{SafeText, visible};

/// The content type on the wire.
pub const CONTENT_TYPE: &str = "ui.screen";

/// Pi's mark for the cursor's place.
pub const CURSOR: &str = "\x1b_pi:c\x07";

/// Pi's marks around the text that it draws as the cursor.
const DRAWN_CURSOR: [&str; 2] = ["\x1b_pi:fc\x07", "\x1b_pi:/fc\x07"];

/// The ends of a link that was never opened, which Pi puts after its lines.
const LINK_ENDS: [&str; 2] = ["\x1b]8;;\x07", "\x1b]8;;\x1b\\"];

/// An agent's lines, made safe: colours and styles pass, and every other escape shows as placeholders.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Drawing {
    /// The lines, of any width. A viewer must wrap them, and never cut them.
    pub rows: Vec<Vec<Run>>,
}

/// Text in one style.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Run {
    /// It is empty only where it has the cursor.
    pub text: SafeText,
    /// It can be read on a dark terminal and on a light one.
    pub style: Style,
    /// Whether the cursor is at its start.
    pub has_cursor: bool,
}

/// What a viewer sends to a screen.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ScreenInput {
    /// The width that it has room for.
    pub columns: u16,
    /// The height that it has room for.
    pub rows: u16,
    /// One key or paste, as an xterm sends it. Empty for the size alone.
    #[serde(default)]
    pub keys: String,
}

impl ScreenInput {
    /// This size, and these keys.
    pub fn new(columns: u16, rows: u16, keys: impl Into<String>) -> Self {
        Self { columns, rows, keys: keys.into() }
    }
}

/// It leaves the keys out, which may spell a secret.
impl fmt::Debug for ScreenInput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { columns, rows, .. } = self;
        f.debug_struct("ScreenInput").field("columns", columns).field("rows", rows).finish_non_exhaustive()
    }
}

impl Drawing {
    /// Reads lines with escapes. Too many are refused, since cutting them would hide something.
    pub fn read(lines: &[impl AsRef<str>]) -> Result<Self, Misfit> {
        let bytes: usize = lines.iter().map(|line| line.as_ref().len()).sum();
        let lines = lines.iter().flat_map(|line| line.as_ref().split('\n'));
        if lines.clone().nth(SCREEN_LINES).is_some() || bytes > SCREEN_BYTES {
            let kibibytes = SCREEN_BYTES >> 10;
            return Err(Misfit::new(format!(
                "a screen is limited to {SCREEN_LINES} lines and {kibibytes} KiB"
            )));
        }
        Ok(Self { rows: lines.map(read_row).collect() })
    }

    /// Reads what [`Self::to_lines`] gave, which placeholders may have made longer than the limit.
    #[doc(hidden)]
    pub fn read_again(lines: &[String]) -> Self {
        Self { rows: lines.iter().map(|line| read_row(line)).collect() }
    }

    /// The text alone.
    pub fn text(&self) -> String {
        let line =
            |row: &Vec<Run>| row.iter().map(|run| &*run.text).collect::<String>().trim_end().to_owned();
        self.rows.iter().map(line).collect::<Vec<_>>().join("\n")
    }

    /// The lines again, with no escape but styles and the cursor's mark.
    pub fn to_lines(&self) -> Vec<String> {
        let line = |row: &Vec<Run>| {
            let (mut line, mut style) = (String::new(), Style::default());
            for run in row {
                if std::mem::replace(&mut style, run.style) != run.style {
                    _ = write!(line, "{style}");
                }
                line.extend([if run.has_cursor { CURSOR } else { "" }, &run.text]);
            }
            if style == Style::default() { line } else { line + &Style::default().to_string() }
        };
        self.rows.iter().map(line).collect()
    }
}

fn read_row(line: &str) -> Vec<Run> {
    let (mut row, mut style, mut has_cursor) = (Vec::new(), Style::default(), false);
    let mut rest = line;
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix(CURSOR) {
            (rest, has_cursor) = (after, true);
        } else if let Some(mark) = DRAWN_CURSOR.into_iter().find(|mark| rest.starts_with(mark)) {
            (rest, style.is_reversed) = (&rest[mark.len()..], mark == DRAWN_CURSOR[0]);
        } else if let Some(after) = LINK_ENDS.iter().find_map(|end| rest.strip_prefix(end)) {
            rest = after;
        } else if let Some(after) = style.take_escape(rest) {
            rest = after;
        } else {
            let end = rest.bytes().skip(1).position(|byte| byte == 0x1b).map_or(rest.len(), |at| at + 1);
            let text = visible(&rest[..end].replace('\t', "   "));
            row.push(Run { text, style: style.legible(), has_cursor: std::mem::take(&mut has_cursor) });
            rest = &rest[end..];
        }
    }
    row.extend(has_cursor.then(|| Run { text: SafeText::default(), style: Style::default(), has_cursor }));
    row
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passed(line: &str) -> String {
        let lines = Drawing::read(&[line]).unwrap().to_lines();
        assert_eq!(Drawing::read(&lines).unwrap().to_lines(), lines);
        lines.concat()
    }

    #[test]
    fn colours_styles_and_the_cursor_pass() {
        assert_eq!(
            passed("\x1b[1;31ma\x1b[22;38;2;0;160;0mb\x1b[m\x1b_pi:c\x07c\x1b]8;;\x07"),
            "\x1b[0;1;38;5;1ma\x1b[0;38;2;0;160;0mb\x1b[0m\x1b_pi:c\x07c"
        );
        assert_eq!(passed("a\x1b_pi:fc\x07b\x1b_pi:/fc\x07c"), "a\x1b[0;7mb\x1b[0mc");
    }

    #[test]
    fn every_other_escape_is_shown_with_all_that_it_holds() {
        assert_eq!(
            passed("ls\x1b]0; rm x\x07\r\x1b[2K\u{9b}1A\x1b_pi:;rm\x07"),
            "ls␛]0; rm x␇␍␛[2K<U+009B>1A␛_pi:;rm␇"
        );
    }

    #[test]
    fn no_style_conceals_text() {
        for hiding in [
            "8",
            "30",
            "97",
            "90",
            "38;5;16",
            "38;2;40;44;52",
            "38:2::0:43:54",
            "31;41",
            "38;5;196;48;2;250;5;0",
        ] {
            assert_eq!(passed(&format!("\x1b[{hiding}mrm")), "rm", "{hiding}");
        }
        // The terminal's own text colour may be either.
        assert_eq!(passed("\x1b[107mrm"), "\x1b[0;38;2;0;0;0;48;5;15mrm\x1b[0m");
    }

    #[test]
    fn a_screen_past_its_limits_is_refused_and_not_cut() {
        assert!(Drawing::read(&vec![""; SCREEN_LINES]).is_ok());
        assert!(Drawing::read(&vec![""; SCREEN_LINES + 1]).is_err());
        assert!(Drawing::read(&["\n".repeat(SCREEN_LINES)]).is_err());
        assert!(Drawing::read(&["x".repeat(SCREEN_BYTES + 1)]).is_err());
    }
}
