//! Durations as people type them.

use std::time::Duration;

use anyhow::{anyhow, ensure};

/// `500ms`, `90s` or `1h30m`. A bare number could mean seconds or milliseconds, so it is refused.
pub(crate) fn parse(text: &str) -> anyhow::Result<Duration> {
    ensure!(text.trim().parse::<f64>().is_err(), "add a unit, as in {0}s or {0}ms", text.trim());
    humantime::parse_duration(text).map_err(|error| anyhow!("{error}; write it like 500ms, 90s or 1h30m"))
}

/// Like [`parse`], but a bare number is milliseconds.
pub(crate) fn parse_or_millis(text: &str) -> anyhow::Result<Duration> {
    text.trim().parse().map(Duration::from_millis).or_else(|_| parse(text))
}
