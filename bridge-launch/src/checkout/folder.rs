//! Moving, copying and removing whole folders, such that a kill half way misleads nobody.

use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};

use walkdir::WalkDir;

/// How the name starts of a folder that is only waiting to be deleted.
const TRASH: &str = ".trash";

/// It is gone from its place in one step. What can't be deleted, as another user's file, blocks nothing.
pub(super) fn discard(top: &Path) -> io::Result<()> {
    if fs::symlink_metadata(top).is_err() {
        return Ok(());
    }
    let trash = top.with_file_name(format!("{TRASH}-{}", uuid::Uuid::new_v4().simple()));
    fs::rename(top, &trash)?;
    _ = remove(&trash);
    Ok(())
}

/// Deletes what a killed [`discard`] left in `home`.
pub(crate) fn empty_trash(home: &Path) {
    let entries = fs::read_dir(home).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(TRASH)) {
        _ = remove(&entry.path());
    }
}

/// Package managers leave folders that can't be written.
fn remove(path: &Path) -> io::Result<()> {
    if !fs::symlink_metadata(path)?.is_dir() {
        return fs::remove_file(path);
    }
    fs::remove_dir_all(path).or_else(|_| {
        open_up(path);
        fs::remove_dir_all(path)
    })
}

fn open_up(folder: &Path) {
    #[cfg(unix)]
    {
        _ = fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700));
    }
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .for_each(|entry| open_up(&entry.path()));
}

/// A free name for the folder at `top`. No task's folder has a dot in its name.
pub(super) fn name_aside(top: &Path) -> PathBuf {
    let mut count = 1;
    while top.with_extension(format!("kept-{count}")).exists() {
        count += 1;
    }
    top.with_extension(format!("kept-{count}"))
}

/// Copies a file or a folder. A link within stays a link.
pub(super) fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let from = fs::canonicalize(from)?;
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    for entry in WalkDir::new(&from) {
        let entry = entry?;
        let inner = entry.path().strip_prefix(&from).map_err(io::Error::other)?;
        let target: PathBuf = to.components().chain(inner.components()).collect();
        match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir_all(target)?,
            #[cfg(unix)]
            kind if kind.is_symlink() => std::os::unix::fs::symlink(fs::read_link(entry.path())?, target)?,
            _ if entry.path().is_file() => _ = fs::copy(entry.path(), target)?,
            _ => {}
        }
    }
    Ok(())
}

/// Gives `to` each file of `from` that it lacks, as a hard link if that can be. None is ever there in part.
pub(super) fn share(from: &Path, to: &Path) -> io::Result<()> {
    for entry in WalkDir::new(from).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        let target = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        fs::create_dir_all(target.with_file_name(""))?;
        if !target.exists() && fs::hard_link(entry.path(), &target).is_err() {
            let draft = target.with_extension(uuid::Uuid::new_v4().simple().to_string());
            fs::copy(entry.path(), &draft).and_then(|_| fs::rename(&draft, target))?;
        }
    }
    Ok(())
}

/// `inner` within `top`, unless a link on the way would lead out, perhaps to the user's own file.
pub(super) fn within(top: &Path, inner: &Path) -> io::Result<PathBuf> {
    let is_link = |above: &Path| !above.as_os_str().is_empty() && top.join(above).is_symlink();
    if inner.components().any(|it| !matches!(it, Component::Normal(_)))
        || inner.ancestors().skip(1).any(is_link)
    {
        return Err(io::Error::other(format!("{} leads out of the task's folder", inner.display())));
    }
    Ok(top.join(inner))
}

pub(super) fn remove_within(top: &Path, paths: &[PathBuf]) {
    for inner in paths {
        _ = within(top, inner).and_then(|path| remove(&path));
    }
}

/// Git's locks in a repository that nothing else is using are those of a git that was killed.
pub(super) fn clear_locks(git_dir: &Path) {
    let entries = WalkDir::new(git_dir).into_iter().filter_entry(|entry| entry.file_name() != "objects");
    for entry in entries.flatten().filter(|entry| entry.path().extension().is_some_and(|it| it == "lock")) {
        _ = fs::remove_file(entry.path());
    }
}
