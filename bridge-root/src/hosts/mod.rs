//! Other processes' roots.

mod client;
mod record;

pub use self::client::{RemoteError, Watch};
pub(crate) use self::record::Listing;
pub use self::record::{Host, HostKind};
