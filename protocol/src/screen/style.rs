use std::fmt;

use serde::{Serialize, Serializer};

/// Below this ratio of luminances, text can't be told from its background.
const LEAST_CONTRAST: f32 = 1.5;

/// A terminal's colour. It serializes as `#rrggbb`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(type = "string"))]
pub enum Colour {
    /// One of the 256 of the palette.
    Indexed(u8),
    /// Red, green and blue.
    Rgb(u8, u8, u8),
}

impl Colour {
    /// As xterm draws it, or near enough.
    fn rgb(self) -> [u8; 3] {
        match self {
            Self::Rgb(red, green, blue) => [red, green, blue],
            Self::Indexed(7) => [229; 3],
            // Some themes give "bright black" their background's colour.
            Self::Indexed(8) => [64; 3],
            Self::Indexed(index @ ..16) => {
                [1, 2, 4].map(|bit| u8::from(index & bit != 0) * if index < 8 { 205 } else { 255 })
            }
            Self::Indexed(index @ 16..232) => [36, 6, 1]
                .map(|place| (index - 16) / place % 6)
                .map(|step| if step == 0 { 0 } else { 55 + 40 * step }),
            Self::Indexed(index) => [8 + 10 * (index - 232); 3],
        }
    }

    fn luminance(self) -> f32 {
        let [red, green, blue] = self.rgb().map(|part| (f32::from(part) / 255.0).powf(2.2));
        0.2126 * red + 0.7152 * green + 0.0722 * blue
    }

    fn contrast(self, other: Self) -> f32 {
        let ratio = (self.luminance() + 0.05) / (other.luminance() + 0.05);
        ratio.max(ratio.recip())
    }

    /// Whether it is so near black or white that some terminal has it for a background.
    fn is_like_a_background(self) -> bool {
        let [red, green, blue] = self.rgb();
        red.max(green).max(blue) - red.min(green).min(blue) < 80 && !(0.07..0.6).contains(&self.luminance())
    }
}

impl Serialize for Colour {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let [red, green, blue] = self.rgb();
        serializer.collect_str(&format_args!("#{red:02x}{green:02x}{blue:02x}"))
    }
}

/// How text looks. It displays as the escape that selects it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
#[expect(missing_docs, clippy::struct_excessive_bools, reason = "they are a terminal's usual attributes")]
pub struct Style {
    pub foreground: Option<Colour>,
    pub background: Option<Colour>,
    pub is_bold: bool,
    pub is_dim: bool,
    pub is_italic: bool,
    pub is_underlined: bool,
    pub is_reversed: bool,
    pub is_struck: bool,
}

impl Style {
    /// If `text` starts with an escape that sets a style, applies it and returns what follows.
    pub(super) fn take_escape<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let text = text.strip_prefix("\x1b[")?;
        let (codes, rest) = text.split_at(text.find(|c| !matches!(c, '0'..='9' | ';' | ':'))?);
        let rest = rest.strip_prefix('m')?;
        let mut groups = codes.split(';');
        while let Some(group) = groups.next() {
            // With colons a code brings its own arguments, of which the colour space is left empty.
            match group.split_once(':') {
                Some((code, own)) => self.apply(code, &mut own.split(':').filter(|it| !it.is_empty())),
                None => self.apply(group, &mut groups),
            }
        }
        Some(rest)
    }

    fn apply(&mut self, code: &str, arguments: &mut dyn Iterator<Item = &str>) {
        let mut colour = || {
            let mut next = || arguments.next()?.parse::<u8>().ok();
            Some(if next()? == 5 { Colour::Indexed(next()?) } else { Colour::Rgb(next()?, next()?, next()?) })
        };
        match code.parse::<u8>().unwrap_or_default() {
            0 => *self = Self::default(),
            1 => self.is_bold = true,
            2 => self.is_dim = true,
            22 => (self.is_bold, self.is_dim) = (false, false),
            code @ (3 | 23) => self.is_italic = code == 3,
            code @ (4 | 24) => self.is_underlined = code == 4,
            code @ (7 | 27) => self.is_reversed = code == 7,
            code @ (9 | 29) => self.is_struck = code == 9,
            code @ 30..=37 => self.foreground = Some(Colour::Indexed(code - 30)),
            code @ 40..=47 => self.background = Some(Colour::Indexed(code - 40)),
            code @ 90..=97 => self.foreground = Some(Colour::Indexed(code - 82)),
            code @ 100..=107 => self.background = Some(Colour::Indexed(code - 92)),
            38 => self.foreground = colour(),
            48 => self.background = colour(),
            58 => _ = colour(),
            39 => self.foreground = None,
            49 => self.background = None,
            // Blinking and concealing among them.
            _ => {}
        }
    }

    /// The same, without any colour that could hide the text.
    pub(super) fn legible(self) -> Self {
        let (foreground, background) = match (self.foreground, self.background) {
            (Some(text), Some(back)) if text.contrast(back) < LEAST_CONTRAST => (None, None),
            (Some(text), None) if text.is_like_a_background() => (None, None),
            (None, Some(back)) => {
                let level = if back.luminance() > 0.18 { 0 } else { 255 };
                (Some(Colour::Rgb(level, level, level)), Some(back))
            }
            colours => colours,
        };
        Self { foreground, background, ..self }
    }
}

impl fmt::Display for Style {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("\x1b[0")?;
        let effects =
            [self.is_bold, self.is_dim, self.is_italic, self.is_underlined, self.is_reversed, self.is_struck];
        for (_, code) in effects.into_iter().zip([1, 2, 3, 4, 7, 9]).filter(|&(is_on, _)| is_on) {
            write!(f, ";{code}")?;
        }
        for (colour, code) in [(self.foreground, 38), (self.background, 48)] {
            match colour {
                Some(Colour::Indexed(index)) => write!(f, ";{code};5;{index}")?,
                Some(Colour::Rgb(red, green, blue)) => write!(f, ";{code};2;{red};{green};{blue}")?,
                None => {}
            }
        }
        f.write_str("m")
    }
}
