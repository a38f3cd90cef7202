use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use interprocess::local_socket::traits::tokio::Listener as _;
use interprocess::local_socket::{GenericFilePath, ListenerOptions, ToFsName};
use interprocess::os::unix::uds_local_socket::tokio::Listener as SocketListener;
use tokio::net::UnixStream;
pub use tokio::net::unix::{OwnedReadHalf as ReadHalf, OwnedWriteHalf as WriteHalf};

use super::claim::{self, Claim};
use crate::dirs::{agent_dir, own_folder_in, private_dir, temp_folder};

/// The longest socket path that every Unix takes; macOS sets it.
const MAX_PATH_BYTES: usize = 103;

/// Marks our sockets, since the TypeScript bridge keeps its own in the same folder.
const PREFIX: &str = "pb-";

pub struct Listener {
    socket: SocketListener,
    path: PathBuf,
    inode: u64,
    claim: Option<Claim>,
}

impl Listener {
    /// Listens at a new path in a private folder, after sweeping what killed roots left there.
    pub async fn bind_fresh() -> io::Result<Self> {
        let name = format!("{PREFIX}{:016x}.sock", rand::random::<u64>());
        let folders = [
            agent_dir().map(|dir| dir.join("subagent-ui-bridge")),
            Some(temp_folder()),
            Some(own_folder_in(Path::new("/tmp"))),
        ];
        let mut failure = too_long();
        for folder in folders.into_iter().flatten() {
            let path = folder.join(&name);
            if path.as_os_str().len() > MAX_PATH_BYTES {
                continue;
            }
            match private_dir(&folder).and_then(|()| Self::bind_unswept(path)) {
                Ok(listener) => {
                    sweep(&folder, &listener.path).await;
                    return Ok(listener);
                }
                Err(error) => {
                    failure = io::Error::new(error.kind(), format!("{}: {error}", folder.display()));
                }
            }
        }
        Err(failure)
    }

    /// Between `bind` and `listen` a socket looks dead, so it gets a sweepable name only afterwards.
    fn bind_unswept(path: PathBuf) -> io::Result<Self> {
        let mut listener = Self::listen(path.with_extension("new"))?;
        listener.claim = Claim::take(&path)?;
        fs::rename(&listener.path, &path)?;
        listener.path = path;
        Ok(listener)
    }

    /// Listens at `path`, replacing a dead socket there but nothing else.
    pub async fn bind_at(path: &Path) -> io::Result<Self> {
        // Children may run in any directory.
        let path = std::path::absolute(path)?;
        if path.as_os_str().len() > MAX_PATH_BYTES {
            return Err(too_long());
        }
        match fs::symlink_metadata(&path) {
            Ok(found) if !found.file_type().is_socket() => {
                return Err(io::Error::new(ErrorKind::AlreadyExists, "a file that is not a socket is there"));
            }
            Ok(_) if is_dead(&path).await => fs::remove_file(&path)?,
            Ok(_) => return Err(super::in_use()),
            Err(_) => {}
        }
        let mut listener = Self::listen(path)?;
        listener.claim = Claim::take(&listener.path)?;
        Ok(listener)
    }

    fn listen(path: PathBuf) -> io::Result<Self> {
        let name = path.as_path().to_fs_name::<GenericFilePath>()?;
        let socket = ListenerOptions::new().name(name).reclaim_name(false).create_tokio_as()?;
        let listener = Self { socket, inode: fs::symlink_metadata(&path)?.ino(), path, claim: None };
        fs::set_permissions(&listener.path, Permissions::from_mode(0o600))?;
        Ok(listener)
    }

    pub fn endpoint(&self) -> &Path {
        &self.path
    }

    /// Cancel safe.
    pub async fn accept(&self) -> io::Result<(ReadHalf, WriteHalf)> {
        // Tokio's halves skip the read that would find a drained socket empty.
        Ok(UnixStream::from(self.socket.accept().await?).into_split())
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        // Somebody may have removed our file, and another root taken the path.
        if fs::symlink_metadata(&self.path).is_ok_and(|found| found.ino() == self.inode) {
            claim::remove(&self.path);
            _ = fs::remove_file(&self.path);
        }
    }
}

pub(super) async fn try_connect(endpoint: &Path) -> io::Result<(ReadHalf, WriteHalf)> {
    match UnixStream::connect(endpoint).await {
        Err(error) if error.kind() == ErrorKind::ConnectionRefused && claim::is_held(endpoint) => {
            Err(ErrorKind::WouldBlock.into())
        }
        connected => Ok(connected?.into_split()),
    }
}

/// Dropping a socket is enough to end it, whatever is unread.
pub fn sever(_: WriteHalf) {}

async fn sweep(folder: &Path, own: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && path.extension().is_some_and(|extension| extension == "sock")
            && entry.file_type().is_ok_and(|kind| kind.is_socket());
        if is_ours && path != own && is_dead(&path).await {
            claim::remove(&path);
            _ = fs::remove_file(path);
        }
    }
}

async fn is_dead(socket: &Path) -> bool {
    try_connect(socket).await.is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused)
}

fn too_long() -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, format!("a socket's path is limited to {MAX_PATH_BYTES} bytes"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dead_socket(path: &Path) {
        drop(std::os::unix::net::UnixListener::bind(path).unwrap());
    }

    #[tokio::test]
    async fn only_a_dead_socket_is_replaced() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("s");
        dead_socket(&path);
        let live = Listener::bind_at(&path).await.unwrap();
        assert_eq!(Listener::bind_at(&path).await.err().unwrap().kind(), ErrorKind::AddrInUse);
        drop(live);

        fs::write(&path, "precious").unwrap();
        assert_eq!(Listener::bind_at(&path).await.err().unwrap().kind(), ErrorKind::AlreadyExists);
        assert_eq!(fs::read_to_string(&path).unwrap(), "precious");
    }

    #[tokio::test]
    async fn a_socket_that_refuses_while_its_listener_lives_is_busy_and_not_dead() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("pb-full.sock");
        dead_socket(&path);
        let claim = Claim::take(&path).unwrap();
        assert_eq!(try_connect(&path).await.unwrap_err().kind(), ErrorKind::WouldBlock);
        assert_eq!(Listener::bind_at(&path).await.err().unwrap().kind(), ErrorKind::AddrInUse);
        sweep(dir.path(), dir.path()).await;
        assert!(path.exists());

        drop(claim);
        sweep(dir.path(), dir.path()).await;
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
    }

    #[tokio::test]
    async fn a_sweep_takes_only_our_dead_sockets() {
        let dir = tempfile::tempdir().unwrap();
        let at = |name| dir.path().join(name);
        dead_socket(&at("pb-dead.sock"));
        dead_socket(&at("theirs.sock"));
        let _live = Listener::bind_at(&at("pb-live.sock")).await.unwrap();
        sweep(dir.path(), &at("own")).await;
        assert_eq!(
            ["pb-dead.sock", "theirs.sock", "pb-live.sock"].map(|name| at(name).exists()),
            [false, true, true]
        );
    }
}
