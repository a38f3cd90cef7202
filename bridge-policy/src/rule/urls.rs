//! Patterns for URLs: `https://docs.rs/*`, or `*.example.com`.

use std::str::FromStr;

use percent_encoding::percent_decode_str;
use url::{Position, Url};

use crate::globs::fills;

/// Takes the place of a host's `*`, so that the rest is read as a URL would be.
const ANY_NAME: &str = "any-name.";

#[derive(Clone, Debug)]
pub(crate) enum UrlPattern {
    Any,
    Site {
        /// Its scheme, port and host count, but not its path.
        origin: Box<Url>,
        has_subdomains: bool,
        /// With the query.
        path: String,
    },
}

impl FromStr for UrlPattern {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let (scheme, rest) = typed.trim().split_once("://").unwrap_or(("https", typed.trim()));
        let (site, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        if site == "*" && matches!(path, "" | "/*") && !typed.contains("://") {
            return Ok(Self::Any);
        }
        let site = if path.is_empty() { site.trim_end_matches('*') } else { site };
        let (has_subdomains, site) = site.strip_prefix("*.").map_or((false, site), |domain| (true, domain));
        let url =
            Url::parse(&format!("{scheme}://{}{site}{path}", if has_subdomains { ANY_NAME } else { "" }));
        match url {
            Ok(url) if url.has_host() && !site.contains(['*', '@']) => {
                let path = if path.is_empty() { "/*".into() } else { path_of(&url).to_owned() };
                Ok(Self::Site { origin: url.into(), has_subdomains, path })
            }
            _ => Err(format!(
                "{typed:?} is no URL pattern; write it like \"https://docs.rs/*\" or \"*.example.com\""
            )),
        }
    }
}

impl UrlPattern {
    pub(crate) fn covers(&self, url: &Url) -> bool {
        let Self::Site { origin, path, .. } = self else { return true };
        // A server may take an escaped slash or dot for the real thing.
        let could_climb =
            percent_decode_str(url.path()).decode_utf8_lossy().split(['/', '\\']).any(|name| name == "..");
        self.has_host_of(url)
            && (url.scheme(), url.port()) == (origin.scheme(), origin.port())
            && !could_climb
            && path_fits(path, path_of(url))
    }

    /// In any scheme, port, letter case or escaping, and with all that lies below its path.
    pub(crate) fn touches(&self, url: &Url) -> bool {
        let Self::Site { path, .. } = self else { return true };
        let plain =
            |path: &str| percent_decode_str(path).decode_utf8_lossy().to_lowercase().replace("//", "/");
        let (pattern, path) = (plain(path), plain(path_of(url)) + "/");
        self.has_host_of(url)
            && ["", "/*", "?*"].iter().any(|rest| fills(&format!("{pattern}{rest}"), &path, |_| true))
    }

    /// Whether a word from a command could lead there.
    pub(crate) fn could_be(&self, word: &str) -> bool {
        let url =
            if word.contains("://") { Url::parse(word) } else { Url::parse(&format!("https://{word}")) };
        url.is_ok_and(|url| self.touches(&url) && (word.contains("://") || !matches!(self, Self::Any)))
    }

    fn has_host_of(&self, url: &Url) -> bool {
        let Self::Site { origin, has_subdomains, .. } = self else { return true };
        let [wanted, host] =
            [origin, url].map(|url| url.host_str().unwrap_or_default().trim_end_matches('.'));
        match wanted.strip_prefix(ANY_NAME).filter(|_| *has_subdomains) {
            Some(domain) => {
                host.strip_suffix(domain).is_some_and(|start| start.is_empty() || start.ends_with('.'))
            }
            None => host == wanted,
        }
    }
}

fn path_of(url: &Url) -> &str {
    &url[Position::BeforePath..Position::AfterQuery]
}

/// Only a last `*` crosses `/`.
fn path_fits(pattern: &str, path: &str) -> bool {
    let fits = |pattern: &str, path: &str| fills(pattern, path, |filling| !filling.contains(['/', '?']));
    let names = pattern.matches('/').count();
    match path.match_indices('/').nth(names).map(|(at, _)| at) {
        _ if !pattern.ends_with('*') => fits(pattern, path),
        end => {
            let start = &path[..end.unwrap_or(path.len())];
            fits(pattern, start) || start.split_once('?').is_some_and(|(start, _)| fits(pattern, start))
        }
    }
}
