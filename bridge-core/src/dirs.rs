//! The folders in which pi-bridge and Pi keep things.

use std::io;
use std::path::{Path, PathBuf};

/// `~/.pi-bridge`. It depends on the home folder alone, so that every terminal agrees.
pub fn state_dir() -> io::Result<PathBuf> {
    let home = std::env::home_dir().ok_or_else(|| io::Error::other("there is no home folder"))?;
    std::path::absolute(home.join(".pi-bridge"))
}

/// Pi's own folder, where its settings and the bridge's sockets live.
pub fn agent_dir() -> Option<PathBuf> {
    let home = std::env::home_dir();
    let Some(dir) = std::env::var_os("PI_CODING_AGENT_DIR").filter(|dir| !dir.is_empty()) else {
        return Some(home?.join(".pi").join("agent"));
    };
    // Pi expands a leading `~` itself, so people write one.
    match Path::new(&dir).strip_prefix("~") {
        Ok(rest) => Some(home?.join(rest)),
        Err(_) => std::path::absolute(dir).ok(),
    }
}

/// This user's folder among the temporary files. [`private_dir`] must vouch for it before use.
pub fn temp_folder() -> PathBuf {
    own_folder_in(&std::path::absolute(std::env::temp_dir()).unwrap_or_else(|_| "/tmp".into()))
}

pub(crate) fn own_folder_in(shared: &Path) -> PathBuf {
    #[cfg(unix)]
    return shared.join(format!("pi-bridge-{}", rustix::process::geteuid().as_raw()));
    // Windows gives each user a temporary folder of their own.
    #[cfg(windows)]
    shared.join("pi-bridge")
}

/// Makes sure that `dir` exists and that only this user can enter it. On Windows that is inherited.
pub fn private_dir(dir: &Path) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::fs::{self, DirBuilder, Permissions};
        use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};

        DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
        let found = fs::symlink_metadata(dir)?;
        if !found.is_dir() || found.uid() != rustix::process::geteuid().as_raw() {
            return Err(io::Error::new(
                io::ErrorKind::PermissionDenied,
                "it is a link, or another user owns it",
            ));
        }
        if found.mode() & 0o077 != 0 {
            fs::set_permissions(dir, Permissions::from_mode(0o700))?;
        }
        Ok(())
    }
    #[cfg(windows)]
    std::fs::create_dir_all(dir)
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs::{self, Permissions};
    use std::io::ErrorKind;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    use super::*;

    #[test]
    fn a_private_folder_is_tightened_and_is_never_a_link() {
        let dir = tempfile::tempdir().unwrap();
        fs::set_permissions(dir.path(), Permissions::from_mode(0o755)).unwrap();
        private_dir(dir.path()).unwrap();
        assert_eq!(fs::metadata(dir.path()).unwrap().mode() & 0o777, 0o700);

        std::os::unix::fs::symlink(dir.path(), dir.path().join("link")).unwrap();
        assert_eq!(private_dir(&dir.path().join("link")).unwrap_err().kind(), ErrorKind::PermissionDenied);
    }
}
