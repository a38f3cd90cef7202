use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use anyhow::{Context, anyhow};
use clap::Subcommand;
use pi_bridge_protocol::text::visible;
use pi_bridge_root::HostKind;
use tokio::net::TcpListener;

use crate::hosts::notifier::NotifyOptions;
use crate::platform::{self, Signals};
use crate::root::{RootOptions, RunningRoot};
use crate::web::{self, Origins, PublicUrl, devices};
use crate::{console, exit, hosts};

/// Answer the requests of all your hosts in a browser, or on your phone
///
/// It prints a link that pairs one device. When no other host runs, `hook`, `mcp` and `env` reach this one.
#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "\
Examples:
  pi-bridge web
  pi-bridge web --public-url https://desk.example.ts.net --rules rules.toml"
)]
pub(super) struct Web {
    #[command(subcommand)]
    command: Option<Action>,

    /// The port; 0 is any free one
    #[arg(long, value_name = "N", default_value = "7483")]
    port: u16,

    /// Serve plain HTTP on this IP address, for a network that you trust
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,

    /// The address that a proxy, such as `tailscale serve`, gives the page
    #[arg(long, value_name = "URL")]
    public_url: Option<PublicUrl>,

    #[command(flatten)]
    notify: NotifyOptions,

    /// As `setup web` runs it: print no link, and hold no agent up while nobody would hear of it
    #[arg(long)]
    service: bool,

    /// Answer the requests that this host holds by the rules in this TOML file
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,

    /// Append a JSON line for each of those requests as it ends
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Action {
    /// Show a fresh link and QR code for the `web` that is running
    #[command(after_help = "Example:\n  pi-bridge web pair")]
    Pair,
    /// List the devices that stay paired, which are those paired over HTTPS
    #[command(after_help = "Example:\n  pi-bridge web devices")]
    Devices,
    /// Unpair one of them, at once
    #[command(after_help = "Example:\n  pi-bridge web revoke 3f9a1c")]
    Revoke {
        /// As `pi-bridge web devices` lists it
        id: String,
    },
}

fn list_devices() -> anyhow::Result<()> {
    let all = devices::lasting()?;
    if all.is_empty() {
        console::complain(
            "no device is paired over HTTPS; the page's settings also list those that are paired over HTTP",
        );
    }
    for it in all {
        let line = format!(
            "{}  {}  paired {}  last seen {}  at {}",
            it.id,
            it.name,
            it.paired,
            it.last_seen(),
            it.origin
        );
        console::print(visible(&line))?;
    }
    Ok(())
}

impl Web {
    pub(super) async fn run(self) -> exit::Result {
        hosts::to_answer()?;
        match &self.command {
            None => return self.serve().await,
            Some(Action::Pair) => console::print(web::link_text(web::invitation::invite()?)?)?,
            Some(Action::Devices) => list_devices()?,
            Some(Action::Revoke { id }) => {
                let device = devices::revoke_lasting(id)?;
                let device = device.with_context(|| {
                    format!("there is no device {id}; `pi-bridge web devices` lists them")
                })?;
                console::print(visible(&format!("Unpaired {} ({}).", device.name, device.id)))?;
            }
        }
        Ok(0)
    }

    async fn serve(self) -> exit::Result {
        let address = self.address().map_err(exit::usage)?;
        let listener = TcpListener::bind(address).await;
        let listener = listener
            .with_context(|| format!("can't listen at {address}; try another --port"))
            .map_err(exit::usage)?;
        let origins = Origins::new(listener.local_addr()?, self.public_url).map_err(exit::usage)?;
        let mut signals = Signals::ending()?;
        let root =
            RunningRoot::open(&RootOptions::inbox(self.rules, self.log), HostKind::Fallback, &mut signals)
                .await?;
        platform::raise_open_file_limit();
        #[cfg(windows)]
        if self.service {
            platform::leave_console();
        }
        root.console.warn(format_args!("listening at {}", listener.local_addr()?));
        if !address.ip().is_loopback() {
            root.console.warn("this is plain HTTP: whoever can watch this network can take over the page, and run code as you");
        }
        let served =
            signals.unless_ended(web::serve(listener, origins, self.notify, self.service, &root)).await;
        root.close(signals).await;
        served.unwrap_or(Ok(()))?;
        Ok(0)
    }

    /// What would stop it from starting, as far as that can be known now.
    pub(super) fn check(&self) -> anyhow::Result<()> {
        Origins::new(self.address()?, self.public_url.clone())?;
        match &self.rules {
            Some(path) if !path.is_file() => Err(anyhow!("there is no file {}", path.display())),
            _ => Ok(()),
        }
    }

    fn address(&self) -> anyhow::Result<SocketAddr> {
        let Some(text) = self.listen.as_deref().map(str::trim) else {
            return Ok((Ipv4Addr::LOCALHOST, self.port).into());
        };
        let on_port = |ip: IpAddr| (ip, self.port).into();
        text.parse()
            .or_else(|_| text.parse().map(on_port))
            .context("--listen takes an IP address, such as 192.168.1.20")
    }
}
