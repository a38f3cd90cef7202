#![allow(unsafe_code, reason = "the user's SID and a forced disconnect come only from Win32")]

use std::fs::OpenOptions;
use std::io::{self, ErrorKind};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsHandle, AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use interprocess::os::windows::named_pipe::PipeListenerOptions;
use interprocess::os::windows::named_pipe::pipe_mode::Bytes;
use interprocess::os::windows::named_pipe::tokio::{
    DuplexPipeStream, PipeListener, RecvPipeStream, SendPipeStream,
};
use interprocess::os::windows::security_descriptor::SecurityDescriptor;
use widestring::{U16CStr, U16CString};
use windows_sys::Win32::Foundation::{ERROR_PIPE_BUSY, LocalFree};
use windows_sys::Win32::Security::Authorization::ConvertSidToStringSidW;
use windows_sys::Win32::Security::{GetTokenInformation, TOKEN_QUERY, TOKEN_USER, TokenUser};
use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_OVERLAPPED, SECURITY_IDENTIFICATION};
use windows_sys::Win32::System::Pipes::DisconnectNamedPipe;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

pub type ReadHalf = RecvPipeStream<Bytes>;
pub type WriteHalf = SendPipeStream<Bytes>;

const LOCAL_PIPES: &str = r"\\.\pipe\";
const BUFFER_BYTES: u32 = 64 * 1024;

pub struct Listener {
    pipe: PipeListener<Bytes, Bytes>,
    path: PathBuf,
}

impl Listener {
    /// Listens on a new pipe. It vanishes with its process, so there is nothing to sweep.
    pub async fn bind_fresh() -> io::Result<Self> {
        let path = format!("{LOCAL_PIPES}pi-subagent-ui-bridge-{:032x}", rand::random::<u128>());
        Self::bind_at(path.as_ref()).await
    }

    /// Listens on the pipe `path`, open to this user on this machine only.
    pub async fn bind_at(path: &Path) -> io::Result<Self> {
        match try_connect(path).await.map(drop) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) if error.kind() == ErrorKind::InvalidInput => return Err(error),
            _ => return Err(super::in_use()),
        }
        let only_this_user = U16CString::from_str_truncate(format!("D:P(A;;GA;;;{})", user_sid()?));
        let pipe = PipeListenerOptions::new()
            .path(path)
            .accept_remote(false)
            .security_descriptor(Some(SecurityDescriptor::deserialize(&only_this_user)?))
            .input_buffer_size_hint(BUFFER_BYTES)
            .output_buffer_size_hint(BUFFER_BYTES)
            .create_tokio_duplex()?;
        Ok(Self { pipe, path: path.into() })
    }

    pub fn endpoint(&self) -> &Path {
        &self.path
    }

    /// Cancel safe.
    pub async fn accept(&self) -> io::Result<(ReadHalf, WriteHalf)> {
        Ok(self.pipe.accept().await?.split())
    }
}

/// Opens the pipe by hand, because `interprocess` would let its server impersonate us.
#[expect(clippy::unused_async, reason = "the signature is shared with Unix")]
pub(super) async fn try_connect(endpoint: &Path) -> io::Result<(ReadHalf, WriteHalf)> {
    let name = endpoint.to_str().and_then(|path| path.strip_prefix(LOCAL_PIPES));
    // Any other path may name a file, or a pipe on another machine.
    if name.is_none_or(|name| name.is_empty() || name.split(['\\', '/']).any(|part| part == "..")) {
        return Err(io::Error::new(
            ErrorKind::InvalidInput,
            format!("a pipe's path must start with {LOCAL_PIPES}"),
        ));
    }
    let opened = OpenOptions::new()
        .read(true)
        .write(true)
        .custom_flags(FILE_FLAG_OVERLAPPED)
        .security_qos_flags(SECURITY_IDENTIFICATION)
        .open(endpoint);
    match opened {
        Ok(file) => Ok(DuplexPipeStream::<Bytes>::try_from(OwnedHandle::from(file))?.split()),
        Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY.cast_signed()) => {
            Err(ErrorKind::WouldBlock.into())
        }
        Err(error) => Err(error),
    }
}

/// Ends an accepted connection now. Merely dropped, a pipe stays open until its peer has read it all.
pub fn sever(writer: WriteHalf) {
    // SAFETY: the handle is open for as long as `writer` lives.
    unsafe { DisconnectNamedPipe(writer.as_handle().as_raw_handle()) };
    writer.evade_limbo();
}

fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn user_sid() -> io::Result<String> {
    // Room for a `TOKEN_USER` and the longest SID behind it, aligned for pointers.
    const SIZE: u32 = 256;
    let mut buffer = [0_u64; SIZE as usize / 8];
    let (mut token, mut written, mut text) = (null_mut(), 0, null_mut());
    // SAFETY: every out-pointer is to a live local, and is read only after its call succeeds. The
    // token handle is ours to close. The SID points into `buffer`, which outlives its use.
    unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &raw mut token))?;
        let token = OwnedHandle::from_raw_handle(token);
        check(GetTokenInformation(
            token.as_raw_handle(),
            TokenUser,
            buffer.as_mut_ptr().cast(),
            SIZE,
            &raw mut written,
        ))?;
        check(ConvertSidToStringSidW((*buffer.as_ptr().cast::<TOKEN_USER>()).User.Sid, &raw mut text))?;
        Ok(take_local_string(text))
    }
}

/// # Safety
///
/// `text` is a terminated string that Win32 allocated for the caller to free.
unsafe fn take_local_string(text: *mut u16) -> String {
    // SAFETY: the caller's promise; the copy is made before the string is freed.
    unsafe {
        let copy = U16CStr::from_ptr_str(text).to_string_lossy();
        LocalFree(text.cast());
        copy
    }
}

#[cfg(test)]
mod tests {
    use windows_sys::Win32::Security::Authorization::{
        ConvertSecurityDescriptorToStringSecurityDescriptorW, SDDL_REVISION_1,
    };
    use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION as DACL, GetKernelObjectSecurity};

    use super::*;
    use crate::handshake::{ConnectError, connect};

    #[tokio::test]
    async fn the_pipe_admits_this_user_alone() {
        let listener = Listener::bind_fresh().await.unwrap();
        let _client = try_connect(listener.endpoint()).await.unwrap();
        let (server, _) = listener.accept().await.unwrap();

        let (mut descriptor, mut written, mut text) = ([0_u64; 128], 0, null_mut());
        // SAFETY: the handle is open, and the buffer is as large as the call is told.
        let sddl = unsafe {
            let (handle, descriptor) = (server.as_handle().as_raw_handle(), descriptor.as_mut_ptr().cast());
            check(GetKernelObjectSecurity(handle, DACL, descriptor, 1024, &raw mut written)).unwrap();
            let to_text = ConvertSecurityDescriptorToStringSecurityDescriptorW;
            check(to_text(descriptor, SDDL_REVISION_1, DACL, &raw mut text, null_mut())).unwrap();
            take_local_string(text)
        };
        // Windows spells "generic all" as "file all", and the built-in administrator as `LA`.
        let sid = user_sid().unwrap();
        let sddl = sddl.replace(";FA;", ";GA;").replace(";LA)", &format!(";{sid})"));
        assert_eq!(sddl, format!("D:P(A;;GA;;;{sid})"));
    }

    #[tokio::test]
    async fn only_local_pipe_names_are_opened() {
        for path in [r"C:\file", r"\\.\pipe\", r"\\.\pipe\..\C:\file"] {
            assert_eq!(try_connect(path.as_ref()).await.err().unwrap().kind(), ErrorKind::InvalidInput);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn the_wait_on_a_busy_pipe_is_bounded() {
        let listener = Listener::bind_fresh().await.unwrap();
        let _takes_the_only_instance = try_connect(listener.endpoint()).await.unwrap();
        assert_eq!(try_connect(listener.endpoint()).await.err().unwrap().kind(), ErrorKind::WouldBlock);
        let attempt = connect(listener.endpoint(), Some(&crate::Token::generate())).await;
        assert!(matches!(attempt, Err(ConnectError::Silent(_))));
    }
}
