//! Runs a command on this process's console. It types there what comes on stdin, and keeps the file `screen` equal to
//! what the console shows. A pseudo-console would do the same, but Wine's can't be started.

#![allow(unsafe_code, reason = "a console is only reached through Win32")]

use std::fs::{self, File};
use std::io;
use std::os::windows::io::AsRawHandle;
use std::process::{self, Command};
use std::thread;
use std::time::Duration;

use windows_sys::Win32::System::Console::{
    COORD, CTRL_C_EVENT, GenerateConsoleCtrlEvent, INPUT_RECORD, INPUT_RECORD_0, KEY_EVENT_RECORD,
    KEY_EVENT_RECORD_0, LEFT_CTRL_PRESSED, ReadConsoleOutputCharacterW, SetConsoleCtrlHandler,
    WriteConsoleInputW,
};

fn open(name: &str) -> File {
    File::options().read(true).write(true).open(name).unwrap()
}

pub(crate) fn run(command: &[String]) {
    unsafe extern "system" fn live_on(_: u32) -> i32 {
        1
    }
    // SAFETY: the handler is a function that lasts. The first call undoes any inherited deafness to Ctrl-C.
    unsafe {
        SetConsoleCtrlHandler(None, 0);
        SetConsoleCtrlHandler(Some(live_on), 1);
    }
    let mut program = Command::new(&command[0]);
    program.args(&command[1..]).stdin(open("CONIN$")).stdout(open("CONOUT$")).stderr(open("CONOUT$"));
    let mut child = program.spawn().unwrap();
    let typist = thread::spawn(move || {
        for line in io::stdin().lines().map_while(Result::ok) {
            serde_json::from_str::<String>(&line).unwrap().encode_utf16().for_each(press);
        }
    });
    loop {
        _ = fs::write("screen", screen());
        if typist.is_finished() {
            _ = child.kill();
        }
        if let Some(status) = child.try_wait().unwrap() {
            process::exit(status.code().unwrap());
        }
        thread::sleep(Duration::from_millis(50));
    }
}

/// Down and up again, as a keyboard sends even each half of an emoji.
fn press(unit: u16) {
    if unit == 3 {
        // SAFETY: the call takes no pointers.
        unsafe { GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0) };
        return;
    }
    let (key, state) = match unit {
        8 | 13 => (unit, 0),
        1..=26 => (unit + 64, LEFT_CTRL_PRESSED),
        97..=122 => (unit - 32, 0),
        _ => (0, 0),
    };
    let records = [1, 0].map(|is_down| INPUT_RECORD {
        EventType: 1,
        Event: INPUT_RECORD_0 {
            KeyEvent: KEY_EVENT_RECORD {
                bKeyDown: is_down,
                wRepeatCount: 1,
                wVirtualKeyCode: key,
                wVirtualScanCode: 0,
                uChar: KEY_EVENT_RECORD_0 { UnicodeChar: unit },
                dwControlKeyState: state,
            },
        },
    });
    let (input, mut count) = (open("CONIN$"), 0);
    // SAFETY: the handle is open, and there are two records.
    unsafe { WriteConsoleInputW(input.as_raw_handle(), records.as_ptr(), 2, &raw mut count) };
    thread::sleep(Duration::from_millis(40));
}

fn screen() -> String {
    let (output, mut units, mut count) = (open("CONOUT$"), vec![0; 20_000], 0);
    // SAFETY: the handle is open, and there is room for all that is asked for.
    unsafe {
        ReadConsoleOutputCharacterW(
            output.as_raw_handle(),
            units.as_mut_ptr(),
            20_000,
            COORD::default(),
            &raw mut count,
        )
    };
    String::from_utf16_lossy(&units[..count as usize]).trim_end().to_owned() + "\n"
}
