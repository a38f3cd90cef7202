//! The unit that `setup web` writes, as systemd reads it.

use crate::support::World;
use crate::support::process::Launch;

#[test]
#[ignore = "needs systemd-analyze"]
fn systemd_finds_no_fault_in_the_unit() {
    let world = World::new();
    let setup = ["setup", "web", "--dry-run", "--notify-command", r#"sh -c 'echo "100% $USER" \'"#];
    world.write("pi-bridge-web.service", &world.cli(&setup).run().exits(0).stdout);
    let verified = world.program("systemd-analyze").args(["verify", "./pi-bridge-web.service"]).run();
    assert!(!verified.exits(0).stderr.contains("pi-bridge-web"), "{}", verified.stderr);
}
