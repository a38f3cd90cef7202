//! The other ways in which Windows lets a path be spelled. Elsewhere a path means what it says.

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf, Prefix};

/// `C:\a` for `\\?\C:\a` and `\\.\C:\a`, and likewise for a share.
pub(crate) fn without_device_prefix(path: &Path) -> PathBuf {
    let Some(text) = path.to_str().filter(|_| cfg!(windows)).map(|it| it.replace('/', "\\")) else {
        return path.into();
    };
    let Some(rest) = [r"\\?\", r"\\.\", r"\??\"].iter().find_map(|prefix| text.strip_prefix(prefix)) else {
        return path.into();
    };
    match rest.split_once('\\') {
        Some((drive, _)) if drive.len() == 2 && drive.ends_with(':') => rest.into(),
        Some((unc, share)) if unc.eq_ignore_ascii_case("unc") => format!(r"\\{share}").into(),
        _ => path.into(),
    }
}

/// Whether it is on a share or a device. It may then be any of this machine's files, and to look would send the
/// user's credentials to a host that an agent has named.
pub(crate) fn is_off_the_drives(path: &Path) -> bool {
    matches!(path.components().next(), Some(Component::Prefix(it)) if !matches!(it.kind(), Prefix::Disk(_)))
}

/// Windows drops the dots and spaces that end a name, and takes what follows a colon for one of the file's streams.
pub(crate) fn as_opened(path: &Path) -> PathBuf {
    let plain = |component| match component {
        Component::Normal(name) if cfg!(windows) => {
            let name = name.to_str().and_then(|name| name.split(':').next());
            name.map_or(component, |name| Component::Normal(name.trim_end_matches(['.', ' ']).as_ref()))
        }
        _ => component,
    };
    path.components().map(plain).collect()
}

/// What Git's bash makes of `/c/a`, `/cygdrive/c/a` and `/tmp/a`. WSL's has `/mnt/c/a`.
pub(crate) fn from_posix(path: &str) -> Cow<'_, str> {
    if !cfg!(windows) {
        return path.into();
    }
    let mounted =
        ["/proc/cygdrive/", "/cygdrive/", "/mnt/", "/"].iter().find_map(|start| path.strip_prefix(start));
    match mounted.map(|rest| rest.split_once('/').unwrap_or((rest, ""))) {
        Some((drive, rest)) if drive.len() == 1 && drive.starts_with(char::is_alphabetic) => {
            format!("{}:/{rest}", drive.to_uppercase()).into()
        }
        Some(("tmp", rest)) if path.starts_with("/tmp") => {
            crate::places::slashed(&std::env::temp_dir().join(rest)).into()
        }
        _ => path.into(),
    }
}

/// Whether the two differ at most in letter case, where disks mostly ignore that.
pub(crate) fn is_alike(one: &Path, other: &Path) -> bool {
    let lowered = |path: &Path| PathBuf::from(path.to_string_lossy().to_lowercase());
    one == other || (!cfg!(target_os = "linux") && lowered(one) == lowered(other))
}
