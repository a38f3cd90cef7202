//! Codex's tools in the terms that Pi's gate uses, so that one rules file serves both.

use pi_bridge_protocol::Payload;
use pi_bridge_protocol::dialog::Approval;
use serde_json::Value;

use crate::permission_request::command;

/// What isn't understood is shown as its input, under its own name.
pub(super) fn approval(tool: &str, input: &Payload) -> Approval {
    let understood = match tool {
        "Bash" => command("bash", input),
        "apply_patch" => input.read::<Value>().ok().and_then(|input| patch(input["command"].as_str()?)),
        _ => None,
    };
    understood.unwrap_or_else(|| Approval::new(tool).input(input.clone()))
}

/// Every line that could be a header counts as one: a path too many can only lead to asking.
pub(super) fn patch(text: &str) -> Option<Approval> {
    let (mut approval, mut only_adds) = (Approval::new("edit").diff(text), true);
    for header in text.lines().filter_map(|line| line.trim().strip_prefix("***")) {
        match header.trim().split_once(':').map_or((header.trim(), ""), |(verb, path)| (verb, path.trim())) {
            ("Begin Patch" | "End Patch" | "End of File", "") => {}
            (verb @ ("Add File" | "Update File" | "Delete File" | "Move to"), path) => {
                (approval, only_adds) = (approval.path(path), only_adds && verb == "Add File");
            }
            _ => return None,
        }
    }
    if only_adds {
        approval.tool = "write".into();
    }
    approval.path.is_some().then_some(approval)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_names_every_file_that_it_touches_however_its_headers_are_spaced() {
        let text = "*** Begin Patch\r\n*** Update File: src/a\r\n*** Move to: ../b\r\n@@\r\n-x\r\n+y\r\n  *** Delete File: c \r\n*** End Patch";
        assert_eq!(patch(text).unwrap().paths().collect::<Vec<_>>(), ["src/a", "../b", "c"]);
        assert_eq!(patch("*** Begin Patch\n*** Add File: a\n+x\n*** End Patch").unwrap().tool, "write");
        assert_eq!(patch("*** Begin Patch\n*** Workdir: /\n*** Add File: a\n+x\n*** End Patch"), None);
    }
}
