//! The extension for Pi, carried inside whatever links this crate.
//!
//! ```no_run
//! let extension = pi_bridge_extension::unpack()?;
//! std::process::Command::new("pi").arg("-e").arg(extension).status()?;
//! # Ok::<(), std::io::Error>(())
//! ```

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use pi_bridge_core::dirs::{private_dir, state_dir, temp_folder};
use pi_bridge_core::files::Draft;

static SOURCES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src");

const ENTRY: &str = "pi-bridge.ts";

/// Writes the extension to disk unless it is there and current, and returns the file for Pi to load.
///
/// The path is `~/.pi-bridge/extension/pi-bridge.ts` in every version. Only if the home folder
/// can't be written is it in a private temporary folder.
pub fn unpack() -> io::Result<PathBuf> {
    install().or_else(|_| unpack_into(&temp_folder()))
}

/// Like [`unpack`], but fails rather than use a temporary folder, so the path is fit for settings.
pub fn install() -> io::Result<PathBuf> {
    unpack_into(&home_folder()?)
}

/// The file that [`install`] returns, whether or not it is there yet.
pub fn path() -> io::Result<PathBuf> {
    Ok(home_folder()?.join(ENTRY))
}

/// Brings a copy that was unpacked before up to date, and makes none otherwise.
pub fn refresh() -> io::Result<()> {
    let folder = home_folder()?;
    if folder.join(ENTRY).exists() { unpack_into(&folder).map(drop) } else { Ok(()) }
}

fn home_folder() -> io::Result<PathBuf> {
    Ok(state_dir()?.join("extension"))
}

/// The sources go in a folder named for their contents, and only then is the entry pointed there.
/// So a Pi that starts during an upgrade loads one version whole.
fn unpack_into(folder: &Path) -> io::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    let sources = files_in(&SOURCES);
    sources.hash(&mut hasher);
    let version = format!("{:016x}", hasher.finish());
    private_dir(folder)?;
    for (name, source) in sources {
        write_whole(&folder.join(&version).join(name), source)?;
    }
    let entry = format!("export {{ default }} from \"./{version}/index.ts\";\n");
    write_whole(&folder.join(ENTRY), entry.as_bytes())?;
    Ok(folder.join(ENTRY))
}

fn files_in(folder: &'static Dir<'_>) -> Vec<(&'static Path, &'static [u8])> {
    let own = folder.files().map(|file| (file.path(), file.contents()));
    own.chain(folder.dirs().flat_map(files_in)).collect()
}

fn write_whole(path: &Path, contents: &[u8]) -> io::Result<()> {
    let is_current = || fs::read(path).is_ok_and(|found| found == contents);
    if is_current() {
        return Ok(());
    }
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    // Windows can't replace an open file, which another launcher may just have written.
    Draft::new(path, contents)?.replace().or_else(|error| if is_current() { Ok(()) } else { Err(error) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stale_or_damaged_copy_is_mended_at_the_same_path() {
        let dir = tempfile::tempdir().unwrap();
        let entry = unpack_into(dir.path()).unwrap();
        let text = fs::read_to_string(&entry).unwrap();
        let index = dir.path().join(text.split('"').nth(1).unwrap());
        fs::write(&entry, "old").unwrap();
        fs::write(&index, "torn").unwrap();

        assert_eq!(unpack_into(dir.path()).unwrap(), entry);
        assert_eq!(fs::read_to_string(entry).unwrap(), text);
        assert_eq!(fs::read_to_string(index).unwrap(), include_str!("../src/index.ts"));
    }
}
