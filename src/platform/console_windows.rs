//! Reads the console's keys. Crossterm's own reader loses each character that takes two UTF-16 units, such as an emoji.

#![allow(unsafe_code, reason = "the console's events come only from Win32")]

use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::time::Duration;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use windows_sys::Win32::Foundation::{WAIT_FAILED, WAIT_OBJECT_0};
use windows_sys::Win32::System::Console::{
    INPUT_RECORD, KEY_EVENT, KEY_EVENT_RECORD, LEFT_ALT_PRESSED, LEFT_CTRL_PRESSED, RIGHT_ALT_PRESSED,
    RIGHT_CTRL_PRESSED, ReadConsoleInputW, SHIFT_PRESSED, WINDOW_BUFFER_SIZE_EVENT,
};
use windows_sys::Win32::System::Threading::WaitForSingleObject;
use windows_sys::Win32::UI::Input::KeyboardAndMouse as vk;

use super::keys::Input;

pub(super) struct ConsoleReader {
    input: File,
    /// The first half of a character whose second has yet to come.
    half: Option<u16>,
}

impl ConsoleReader {
    pub(super) fn open() -> io::Result<Self> {
        Ok(Self { input: File::options().read(true).write(true).open("CONIN$")?, half: None })
    }

    /// Whether an event has come by the end of `time`.
    pub(super) fn wait(&self, time: Duration) -> io::Result<bool> {
        let millis = time.as_millis().try_into().unwrap_or(u32::MAX);
        // SAFETY: the handle is open for as long as `self` lives.
        match unsafe { WaitForSingleObject(self.input.as_raw_handle(), millis) } {
            WAIT_FAILED => Err(io::Error::last_os_error()),
            result => Ok(result == WAIT_OBJECT_0),
        }
    }

    /// Takes the event that has come. Most are neither a whole key nor a new size.
    pub(super) fn read(&mut self) -> io::Result<Option<Input>> {
        let (mut record, mut count) = (INPUT_RECORD::default(), 0);
        // SAFETY: the handle is open, and there is room for the one record that is asked for.
        if unsafe { ReadConsoleInputW(self.input.as_raw_handle(), &raw mut record, 1, &raw mut count) } == 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(match u32::from(record.EventType) {
            // SAFETY: the type says which of the union's fields has been written.
            KEY_EVENT => self.key(unsafe { record.Event.KeyEvent }).map(Input::Key),
            WINDOW_BUFFER_SIZE_EVENT => Some(Input::Resize),
            _ => None,
        })
    }

    fn key(&mut self, event: KEY_EVENT_RECORD) -> Option<KeyEvent> {
        // SAFETY: the record came from the call for wide characters.
        let unit = unsafe { event.uChar.UnicodeChar };
        // What is typed as Alt and digits comes with the release of Alt. So does some of a paste.
        let is_alt_code = event.bKeyDown == 0 && event.wVirtualKeyCode == vk::VK_MENU && unit != 0;
        if event.bKeyDown == 0 && !is_alt_code {
            return None;
        }
        let mut modifiers = KeyModifiers::NONE;
        modifiers.set(KeyModifiers::SHIFT, event.dwControlKeyState & SHIFT_PRESSED != 0);
        modifiers.set(
            KeyModifiers::CONTROL,
            event.dwControlKeyState & (LEFT_CTRL_PRESSED | RIGHT_CTRL_PRESSED) != 0,
        );
        modifiers
            .set(KeyModifiers::ALT, event.dwControlKeyState & (LEFT_ALT_PRESSED | RIGHT_ALT_PRESSED) != 0);
        let code = match (event.wVirtualKeyCode, unit) {
            (vk::VK_RETURN, _) => KeyCode::Enter,
            (vk::VK_ESCAPE, _) => KeyCode::Esc,
            (vk::VK_BACK, _) => KeyCode::Backspace,
            (vk::VK_DELETE, _) => KeyCode::Delete,
            (vk::VK_TAB, _) if modifiers.contains(KeyModifiers::SHIFT) => KeyCode::BackTab,
            (vk::VK_TAB, _) => KeyCode::Tab,
            (vk::VK_LEFT, _) => KeyCode::Left,
            (vk::VK_RIGHT, _) => KeyCode::Right,
            (vk::VK_UP, _) => KeyCode::Up,
            (vk::VK_DOWN, _) => KeyCode::Down,
            (vk::VK_HOME, _) => KeyCode::Home,
            (vk::VK_END, _) => KeyCode::End,
            (vk::VK_PRIOR, _) => KeyCode::PageUp,
            (vk::VK_NEXT, _) => KeyCode::PageDown,
            (_, 1..=26) => {
                modifiers.insert(KeyModifiers::CONTROL);
                KeyCode::Char(char::from_u32(u32::from(unit) + u32::from(b'a') - 1)?)
            }
            (_, 0..=31) => return None,
            (_, 0xd800..=0xdbff) => {
                self.half = Some(unit);
                return None;
            }
            _ => KeyCode::Char(char::decode_utf16(self.half.take().into_iter().chain([unit])).last()?.ok()?),
        };
        Some(KeyEvent::new(code, if is_alt_code { KeyModifiers::NONE } else { modifiers }))
    }
}
