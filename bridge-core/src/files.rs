//! Reading the files that people name, and writing a file so that no reader sees half of it.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, Read, Write};
use std::path::Path;

use tempfile::NamedTempFile;

/// The most that is read from one file or from standard input.
const INPUT_BYTES: u64 = 256 << 20;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Whether `path` is `-`, which stands for standard input.
pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// What to call `path` in a message.
pub fn name(path: &Path) -> String {
    if is_stdin(path) { "standard input".into() } else { path.display().to_string() }
}

/// Reads a file that must be UTF-8, without any byte order mark. An error names the file.
pub fn read_text(path: &Path) -> io::Result<String> {
    String::from_utf8(read(path)?)
        .map_err(|error| io::Error::other(format!("{} is not UTF-8 ({error}); save it as UTF-8", name(path))))
}

/// Reads text that is only shown or quoted, such as a diff, so that a stray byte stops nothing.
pub fn read_lossy(path: &Path) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&read(path)?).into_owned())
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut read_from = |source: &mut dyn Read| source.take(INPUT_BYTES + 1).read_to_end(&mut bytes);
    let size = if is_stdin(path) {
        read_from(&mut io::stdin())
    } else {
        File::open(path).and_then(|mut file| read_from(&mut file))
    };
    let size =
        size.map_err(|error| io::Error::new(error.kind(), format!("can't read {}: {error}", name(path))))?;
    if size as u64 > INPUT_BYTES {
        return Err(io::Error::other(format!(
            "{} is past the limit of {} MiB",
            name(path),
            INPUT_BYTES >> 20
        )));
    }
    if bytes.starts_with(BYTE_ORDER_MARK) {
        bytes.drain(..BYTE_ORDER_MARK.len());
    }
    Ok(bytes)
}

/// Reads the next line, with its end, in place of what `line` holds. False at the end of the input.
pub fn read_line(input: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    line.clear();
    if input.take(INPUT_BYTES + 1).read_until(b'\n', line)? as u64 > INPUT_BYTES {
        return Err(io::Error::other(format!("a line is past the limit of {} MiB", INPUT_BYTES >> 20)));
    }
    Ok(!line.is_empty())
}

/// Opens a file for what agents say and do, which no other user may read.
pub fn open_private(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(options, 0o600);
    let file = options.open(path)?;
    #[cfg(unix)]
    if file.metadata()?.is_file() {
        // It may have been there already. If it is another user's, the mode is theirs to choose.
        _ = file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600));
    }
    Ok(file)
}

/// A file's whole contents, written beside it with mode 0600. Dropping it leaves nothing behind.
#[derive(Debug)]
#[must_use = "the file is untouched until the draft replaces or creates it"]
pub struct Draft<'a> {
    path: &'a Path,
    file: NamedTempFile,
}

impl<'a> Draft<'a> {
    /// The folder of `path` must exist.
    pub fn new(path: &'a Path, contents: impl AsRef<[u8]>) -> io::Result<Self> {
        let mut file = NamedTempFile::new_in(path.parent().ok_or(io::ErrorKind::InvalidInput)?)?;
        file.write_all(contents.as_ref())?;
        Ok(Self { path, file })
    }

    /// Waits for the disk, so that a loss of power can't leave the file empty.
    pub fn synced(self) -> io::Result<Self> {
        self.file().sync_all().map(|()| self)
    }

    /// For a lock or a mode that the file must have from its first moment.
    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    /// Takes the file's place in one step.
    pub fn replace(self) -> io::Result<()> {
        self.file.persist(self.path)?;
        Ok(())
    }

    /// Gives one of the user's own files new contents in one step. Its mode stays, and so does any link to it.
    pub fn replace_alike(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        let draft = Draft::new(&path, contents)?;
        if let Ok(old) = path.metadata() {
            draft.file().set_permissions(old.permissions())?;
        }
        draft.synced()?.replace()
    }

    /// Like [`Self::replace`], but it fails with `AlreadyExists` if the file is there.
    pub fn create(self) -> io::Result<File> {
        Ok(self.file.persist_noclobber(self.path)?)
    }
}
