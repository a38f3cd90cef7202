//! PowerShell's commands.

use pi_bridge_protocol::dialog::Approval;

use super::Project;

const SHELL: &str = "powershell";

#[test]
fn everyday_rules_cover_plain_commands() {
    Project::new("allow = [{ command = ['cargo test *', 'npm test *', 'git commit *'] }, { tool = 'read', path = '**' }]")
        .expect_of(
            SHELL,
            "allow",
            &[
                "cargo test --all 2>&1 | Select-Object -Last 20",
                "cd src; cargo test && git commit -m 'Fix a & b; 100%'",
                "Get-Content -Path src/a.rs -TotalCount 5",
                "type notes | sls 'a|b'",
                "git log --oneline | Select-String -Pattern fix",
                "Get-ChildItem -Recurse -File\nGET-LOCATION",
                "Select-String todo src/*.rs",
                "rg -n 'a|b' src",
                "& 'npm' test",
            ],
        )
        .expect_of(
            SHELL,
            "ask",
            &[
                "cat ../other/target/x",
                "cat ~/x",
                "cd ../other; cargo test",
                "cd nowhere/../..; cargo test",
                "cd..; cargo test",
                "cd ../other | echo; cargo test",
                "cat env:PATH",
                "ls . ../*",
                "cat notes -Stream x",
                "echo x -OutVariable y",
                "ls .. | cat",
                "npm test 'a&calc'",
                "npm test '%X%'",
                "npm test 'a\" & calc'",
                "cargo test $(calc)",
                "cargo test (calc)",
                "cargo test \"$x\"",
                "cargo test @x",
                "cargo test > out",
                "cargo test --% ; x",
                "cargo test 'a’; calc; ‘'",
                "cargo test & calc",
                "cargo test\rcalc",
                "Set-Alias cargo calc; cargo test",
                "",
            ],
        );
}

#[test]
fn a_backslash_escapes_nothing() {
    let project = Project::new("allow = [{ command = 'echo *' }]");
    let command = [r"echo hi \; Remove-Item x"];
    project.expect("allow", &command).expect_of(SHELL, "ask", &command).expect_of(
        "bash-or-powershell",
        "ask",
        &command,
    );
    project.expect_of("bash-or-powershell", "allow", &["echo hi"]).expect_of(
        "bash-or-powershell",
        "ask",
        &[r"echo 'a\'; rm x; echo \''"],
    );
}

#[test]
fn a_deny_knows_a_cmdlets_other_names_and_holds_in_what_is_not_read() {
    Project::new(
        "allow = [{ tool = 'powershell' }]
        deny = [{ command = ['Remove-Item *', 'git push *', 'npm publish', 'curl *'] }, { path = '.env' }]",
    )
    .expect_of(
        SHELL,
        "deny",
        &[
            "del x",
            "RM -Recurse x",
            r"Microsoft.PowerShell.Management\Remove-Item x",
            "iwr example.com",
            "git.exe push",
            "Git push",
            r"& 'C:\Program Files\Git\cmd\GIT.EXE' push origin",
            "npm.cmd publish",
            "git push; echo $x",
            "gc .ENV",
            "cat *",
            "cat .E*",
            "sls x -LiteralPath .env",
        ],
    )
    .expect_of(
        SHELL,
        "ask",
        &["iex 'git push'", "if ($true) { git push }", "copy .env x", "echo .env | Get-Item"],
    )
    .expect_of(SHELL, "allow", &["git status", "cat notes"]);
}

#[test]
fn always_offers_a_wildcard_for_a_program_and_none_for_a_cmdlet_that_destroys() {
    let mut project = Project::new("");
    for command in ["cargo test -p a", "Remove-Item target"] {
        let approval = Approval::new(SHELL).command(command);
        let widest = project.offers(&approval).pop().unwrap();
        project.take(&approval, &widest);
    }
    project.expect_of(SHELL, "allow", &["cargo test -p b", "Remove-Item target"]).expect_of(
        SHELL,
        "ask",
        &["Remove-Item src", "ls | Remove-Item target"],
    );
}

#[test]
fn a_denied_path_holds_for_a_listing_that_is_read_and_for_a_whole_folder() {
    Project::new("allow = [{ tool = 'powershell' }]\ndeny = [{ path = ['.env', 'deploy/**'] }]")
        .expect_of(
            SHELL,
            "deny",
            &[
                "Get-ChildItem -Recurse | Select-String k",
                "gci -r -Depth 2 | Sort-Object Name | gc",
                "gci -Recurse -Filter *.yml | sls k",
                "gci *.yml -Recurse | gc",
                "Copy-Item . ../x -Rec",
                r"Get-Content .\.env",
                r"Get-Content deploy\prod.yml",
            ],
        )
        .expect_of(
            SHELL,
            "allow",
            &["gci -Recurse | select -First 5", "gci src -Recurse | sls k", "rm -r src"],
        );
}

#[test]
fn a_deny_asks_about_an_alias_in_what_is_not_read_and_about_a_shortened_parameter() {
    Project::new("allow = [{ tool = 'powershell' }]\ndeny = [{ command = 'Remove-Item -Recurse *' }]")
        .expect_of(
            SHELL,
            "ask",
            &["rm -Recurse a, b", "if (Test-Path a) { del -Recurse a }", "rm -r a", "Remove-Item a -Rec"],
        )
        .expect_of(SHELL, "allow", &["rm a", "echo $x"]);
}

#[test]
#[cfg(unix)]
fn on_unix_a_backslash_leads_out_too_and_sort_is_the_program() {
    Project::new("allow = [{ tool = 'read', path = '**' }]").expect_of(
        SHELL,
        "ask",
        &[r"Get-Content ..\other\x", r"cd ..\; cat x", "sort ../other/x", "sort notes '-o' x"],
    );
}
