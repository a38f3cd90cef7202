//! The many names of one file on Windows.

use std::fs;
use std::process::Command;

use pi_bridge_protocol::dialog::Approval;

use super::Project;
use crate::places::{resolve, slashed};

fn write(path: &str) -> Approval {
    Approval::new("write").path(path)
}

/// With `OUTSIDE` for a folder beside the project. Returns that folder's path too.
fn project_with(rules: &str) -> (Project, String) {
    let mut project = Project::new("");
    let outside = resolve(&project.folder.path().join("A long name")).unwrap();
    fs::create_dir(&outside).and_then(|()| fs::write(outside.join("config"), "")).unwrap();
    project.policy = rules.replace("OUTSIDE", &slashed(&outside)).parse::<crate::Rules>().unwrap().into();
    (project, outside.display().to_string())
}

fn short_name(path: &str) -> String {
    let mut command = Command::new("cmd");
    std::os::windows::process::CommandExt::raw_arg(
        &mut command,
        format!("/c for %I in (\"{path}\") do @echo %~sI"),
    );
    String::from_utf8(command.output().unwrap().stdout).unwrap().trim().into()
}

fn as_in_bash(path: &str) -> String {
    format!("/{}{}", path[..1].to_lowercase(), path[2..].replace('\\', "/"))
}

#[test]
fn a_deny_holds_for_every_spelling() {
    let (project, outside) = project_with(
        "allow = [{ tool = ['write', 'bash', 'powershell'] }]\ndeny = [{ path = ['OUTSIDE/**', '.env', '~/.ssh/**'] }]",
    );
    let (short, home) = (short_name(&outside), std::env::home_dir().unwrap());
    assert!(short.contains('~'), "{short}");
    for path in [
        format!(r"{outside}\config"),
        format!(r"\\?\{outside}\config"),
        format!(r"\\.\{outside}\new"),
        format!("//?/{}/new", outside.replace('\\', "/")),
        format!(r"{short}\config"),
        format!(r"{}\config", outside.to_uppercase()),
        format!(r"{outside}. \config"),
        format!(r"{outside}::$INDEX_ALLOCATION\config"),
        format!(r"{}\config", &outside[2..]),
        format!("{}/config", as_in_bash(&outside)),
        format!(r"\\?\{}\.ssh\config", home.display()),
        r"~\.ssh\config".into(),
        r"..\a LONG name\config".into(),
        "src/.env.".into(),
        "src/.env ".into(),
        ".env::$DATA".into(),
        ".ENV:other".into(),
    ] {
        project.expect_call("deny", &write(&path));
    }
    for path in [r"\\localhost\C$\a", r"\\?\UNC\localhost\C$\a", r"\\?\GLOBALROOT\Device\x\a", "C:a"] {
        project.expect_call("ask", &write(path));
    }
    let posix = as_in_bash(&outside);
    let commands =
        [format!("cat '{posix}/config'"), format!("cd '{posix}' && cat config"), format!("cat '{posix}'/c*")];
    project.expect("deny", &commands.each_ref().map(String::as_str));
    project.expect("ask", &[&format!("make '--file={outside}\\config'")]);
    project.expect_of("powershell", "deny", &[r"cat src\..\.env.", &format!(r"cat '{outside}\*'")]);
    project.expect_call("allow", &write(r"src\b.rs"));
}

#[test]
fn an_allow_holds_for_the_usual_spellings() {
    let (project, outside) =
        project_with("allow = [{ tool = ['read', 'write'], path = ['OUTSIDE/**', 'src/**', '~/notes/*'] }]");
    let (top, home) = (resolve(&project.top()).unwrap().display().to_string(), std::env::home_dir().unwrap());
    for path in [
        format!(r"{outside}\new"),
        format!(r"\\?\{outside}\config"),
        format!(r"{}\SRC\a.rs", top.to_lowercase()),
        format!(r"{}\notes\a", home.display()),
    ] {
        project.expect_call("allow", &write(&path));
    }
    project.expect("allow", &[&format!("cd '{}/src' && cat a.rs", as_in_bash(&top))]);
    project.expect_call("ask", &write(r"src\..\notes")).expect_call("ask", &write(r"src\.git.\config"));
}
