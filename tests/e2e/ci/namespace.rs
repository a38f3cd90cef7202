//! A PID namespace, where a session or a group that began outside it has the id zero.

use crate::support::pty::Pty;
use crate::support::{BINARY, World};

/// Runs `command` in a new namespace, on a terminal whose session began outside it.
fn in_namespace(world: &World, command: &[&str]) -> Pty {
    let mut unshare = world.program("unshare");
    unshare.args(["--pid", "--kill-child", "--mount-proc"]).args(command).env("PS1", "ready> ");
    Pty::new(&unshare, 80, 24)
}

#[test]
#[ignore = "needs root"]
fn a_host_under_a_shell_shows_its_dialog_and_can_be_suspended() {
    let world = World::new();
    let mut pty = in_namespace(&world, &["bash", "--norc", "-i"]);
    pty.press(&format!("{BINARY} host -- pi-bridge ask confirm G\\o?\r"));
    pty.answer("Go?", "\x1a");
    pty.shows(&["Stopped"]);
    pty.press("fg\r");
    pty.answer("Go?", "n");
    pty.shows(&["Go? → No\nready>"]);
    pty.press("exit\r");
    assert_eq!(pty.finish(), 1);
}

#[test]
#[ignore = "needs root"]
fn a_host_that_cant_tell_who_has_the_terminal_says_that_nobody_was_asked() {
    for ui in ["auto", "terminal"] {
        let world = World::new();
        let host = [BINARY, "host", "--ui", ui, "--", "pi-bridge", "ask", "confirm", "Go?"];
        let mut pty = in_namespace(&world, &host);
        pty.shows(&["nobody could be asked"]);
        assert_eq!(pty.finish(), 5);
    }
}
