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

use pi_bridge_core::dirs::{private_dir, state_dir, temp_folder};
use pi_bridge_core::files::Draft;

macro_rules! sources {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("../src/", $name))),)*] };
}

const SOURCES: &[(&str, &str)] = sources![
    "bridge.ts",
    "child/calls.ts",
    "child/client.ts",
    "child/describe.ts",
    "child/dialogs.ts",
    "child/frames.ts",
    "child/gate.ts",
    "child/launcher.ts",
    "child/mirror.ts",
    "child/needs-terminal.ts",
    "child/reasons.ts",
    "child/screen.ts",
    "child/supervisors.ts",
    "index.ts",
    "pi-internals/sessions.ts",
    "pi-internals/tui.ts",
    "pi-internals/work.ts",
    "root/binary.ts",
    "root/bodies.ts",
    "root/context-box.ts",
    "root/dialog-queue.ts",
    "root/form.ts",
    "root/guard.ts",
    "root/handler-context.ts",
    "root/remote-screen.ts",
    "root/root.ts",
    "root/scroll.ts",
    "root/showing.ts",
    "root/sidecar.ts",
    "root/view.ts",
    "root/wrap.ts",
    "text.ts",
    "wire.ts",
];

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
    SOURCES.hash(&mut hasher);
    let version = format!("{:016x}", hasher.finish());
    private_dir(folder)?;
    for (name, source) in SOURCES {
        write_whole(&folder.join(&version).join(name), source)?;
    }
    write_whole(&folder.join(ENTRY), &format!("export {{ default }} from \"./{version}/index.ts\";\n"))?;
    Ok(folder.join(ENTRY))
}

fn write_whole(path: &Path, contents: &str) -> io::Result<()> {
    let is_current = || fs::read(path).is_ok_and(|found| found == contents.as_bytes());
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
    fn every_source_is_embedded() {
        fn count(path: &Path) -> usize {
            fs::read_dir(path).map_or(1, |entries| entries.map(|entry| count(&entry.unwrap().path())).sum())
        }
        assert_eq!(count(concat!(env!("CARGO_MANIFEST_DIR"), "/src").as_ref()), SOURCES.len());
    }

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
