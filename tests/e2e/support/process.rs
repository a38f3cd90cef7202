//! Child processes whose output is collected as it comes.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use serde_json::Value;

use super::until;

pub(crate) trait Launch {
    /// Starts it with stdin open.
    fn start(&mut self) -> Process;

    #[track_caller]
    fn run(&mut self) -> Done {
        self.run_with("")
    }

    #[track_caller]
    fn run_with(&mut self, stdin: impl AsRef<[u8]>) -> Done {
        let mut process = self.start();
        _ = process.child.stdin.take().unwrap().write_all(stdin.as_ref());
        process.finish()
    }
}

impl Launch for Command {
    fn start(&mut self) -> Process {
        let spawned = self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.unwrap_or_else(|error| panic!("{}: {error}", self.get_program().display()));
        let (stdout, stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        Process { stdout: Collector::new(stdout), stderr: Collector::new(stderr), child }
    }
}

struct Collector {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Collector {
    fn new(mut pipe: impl Read + Send + 'static) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let sink = Arc::clone(&bytes);
        let reader = thread::spawn(move || {
            let mut chunk = vec![0; 1 << 16];
            while let Ok(size @ 1..) = pipe.read(&mut chunk) {
                sink.lock().unwrap().extend(&chunk[..size]);
            }
        });
        Self { bytes, reader }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }

    /// The text so far, once a whole line of it has `wanted`.
    #[track_caller]
    fn await_text(&self, wanted: &str) -> String {
        until(wanted, || {
            let (has_ended, text) = (self.reader.is_finished(), self.text());
            let is_there = text.split_once(wanted).is_some_and(|(_, rest)| rest.contains('\n'));
            assert!(is_there || !has_ended, "{wanted:?} never came");
            is_there.then_some(text)
        })
    }
}

/// Dropping it kills the process.
pub(crate) struct Process {
    pub(crate) child: Child,
    stdout: Collector,
    stderr: Collector,
}

impl Process {
    #[track_caller]
    pub(crate) fn await_stdout(&self, wanted: &str) -> String {
        self.stdout.await_text(wanted)
    }

    #[track_caller]
    pub(crate) fn await_stderr(&self, wanted: &str) -> String {
        self.stderr.await_text(wanted)
    }

    pub(crate) fn tell(&mut self, line: &impl std::fmt::Display) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    #[cfg(unix)]
    pub(crate) fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub(crate) fn kill(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }

    #[cfg(unix)]
    pub(crate) fn signal(&self, signal: rustix::process::Signal) {
        self::signal(self.child.id(), signal);
    }

    /// The most memory that it has held, in MiB.
    #[cfg(target_os = "linux")]
    pub(crate) fn peak_megabytes(&self) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let kilobytes = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
        kilobytes.parse::<usize>().unwrap() / 1024
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn descriptors(&self) -> usize {
        std::fs::read_dir(format!("/proc/{}/fd", self.child.id())).unwrap().count()
    }

    #[track_caller]
    pub(crate) fn finish(&mut self) -> Done {
        let status = until("the process to exit", || self.child.try_wait().unwrap());
        until("its pipes to close", || {
            (self.stdout.reader.is_finished() && self.stderr.reader.is_finished()).then_some(())
        });
        Done { code: status.code(), stdout: self.stdout.text(), stderr: self.stderr.text() }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if thread::panicking() {
            eprintln!("--- stdout\n{:.3000}\n--- stderr\n{:.3000}", self.stdout.text(), self.stderr.text());
        }
    }
}

#[derive(Debug)]
pub(crate) struct Done {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Done {
    #[track_caller]
    pub(crate) fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{:.3000}\n{:.3000}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn prints(&self, stdout: &str) -> &Self {
        assert_eq!(self.stdout, stdout, "{}", self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn says(&self, on_stderr: &str) -> &Self {
        assert!(self.stderr.contains(on_stderr), "{on_stderr:?} is not in {:?}", self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        self.stdout.parse().unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

#[cfg(unix)]
pub(crate) fn signal(pid: u32, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_raw(pid.cast_signed()).unwrap(), signal)
        .unwrap();
}

/// Waits for a process that isn't our child to end.
#[track_caller]
pub(crate) fn await_end(pid: u32) {
    until("a process to end", || (!is_running(pid)).then_some(()));
}

#[cfg(unix)]
fn is_running(pid: u32) -> bool {
    // In a container nothing may reap an orphan.
    let is_zombie =
        std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    !is_zombie
        && rustix::process::test_kill_process(rustix::process::Pid::from_raw(pid.cast_signed()).unwrap())
            .is_ok()
}

#[cfg(windows)]
#[expect(unsafe_code, reason = "only Win32 knows of other processes")]
fn is_running(pid: u32) -> bool {
    use windows_sys::Win32::Foundation::{CloseHandle, WAIT_TIMEOUT};
    use windows_sys::Win32::System::Threading::{OpenProcess, PROCESS_SYNCHRONIZE, WaitForSingleObject};
    // SAFETY: the calls take no pointers, and a null handle only makes them fail.
    unsafe {
        let process = OpenProcess(PROCESS_SYNCHRONIZE, 0, pid);
        let is_running = WaitForSingleObject(process, 0) == WAIT_TIMEOUT;
        CloseHandle(process);
        is_running
    }
}
