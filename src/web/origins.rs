//! The exact names that the page goes by. Any other is some other site's, which has been pointed here.

use std::net::SocketAddr;
use std::str::FromStr;

use anyhow::{Context, ensure};
use axum::http::Uri;

/// An origin as a browser spells it.
#[derive(Clone)]
pub(crate) struct PublicUrl(String);

impl FromStr for PublicUrl {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let text = text.trim().to_ascii_lowercase();
        let url = text.parse::<Uri>().ok().filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
        let url = url.context("write it like https://desk.example.ts.net")?;
        ensure!(
            url.path() == "/" && !text.contains(['?', '#', '@']),
            "it can have no path: whatever else is served under that name could read a device's token"
        );
        let (host, port) = (url.host().unwrap_or_default(), url.port_u16().filter(|&port| port != 0));
        ensure!(!host.is_empty(), "it needs a host's name");
        let names_port = url.authority().is_some_and(|it| it.as_str() != host);
        ensure!(port.is_some() || !names_port, "its port must be a number from 1 to 65535");
        Ok(Self(spell(url.scheme_str().unwrap_or_default(), host, port)))
    }
}

fn spell(scheme: &str, host: &str, port: Option<u16>) -> String {
    match port.filter(|&port| port != if scheme == "https" { 443 } else { 80 }) {
        Some(port) => format!("{scheme}://{host}:{port}"),
        None => format!("{scheme}://{host}"),
    }
}

pub(crate) struct Origins {
    /// The one to give people comes first.
    all: Vec<String>,
    pub(super) page: String,
}

impl Origins {
    pub(crate) fn new(address: SocketAddr, public: Option<PublicUrl>) -> anyhow::Result<Self> {
        let ip = address.ip();
        ensure!(
            public.is_some() || !ip.is_unspecified(),
            "no device can reach {ip}; give --listen this machine's address, or add --public-url"
        );
        let own =
            (!ip.is_unspecified()).then(|| if ip.is_ipv6() { format!("[{ip}]") } else { ip.to_string() });
        let local = (ip.is_loopback() || ip.is_unspecified()).then_some(["127.0.0.1", "localhost"]);
        let hosts = own.as_deref().into_iter().chain(local.into_iter().flatten());
        let direct = hosts.map(|host| spell("http", host, Some(address.port())));
        let all: Vec<_> = public.map(|PublicUrl(origin)| origin).into_iter().chain(direct).collect();
        Ok(Self { page: format!("{}/", all[0]), all })
    }

    pub(super) fn has(&self, origin: &str) -> bool {
        self.all.iter().any(|known| known == origin)
    }

    pub(super) fn has_host(&self, host: &str) -> bool {
        self.all
            .iter()
            .filter_map(|origin| origin.split_once("://"))
            .any(|(_, known)| known.eq_ignore_ascii_case(host))
    }

    /// The one whose tokens may outlast the process. On plain HTTP, the next program at the port could read them.
    pub(super) fn lasting(&self) -> Option<String> {
        self.all.iter().find(|origin| origin.starts_with("https:")).cloned()
    }
}

/// Whether what is typed at `origin` stays off the network, or is encrypted.
pub(super) fn is_confidential(origin: &str) -> bool {
    let host = origin.parse::<Uri>().ok().and_then(|url| Some(url.host()?.to_owned())).unwrap_or_default();
    origin.starts_with("https:") || ["127.0.0.1", "localhost", "[::1]"].contains(&&*host)
}
