//! The tools that Claude Code ships.

use std::convert::identity;

use crate::Stage;
use crate::tools::{Class, Tools};

const EDIT: Class =
    Class::Edit { path: "file_path", old: "old_string", new: "new_string", everywhere: "replace_all" };

#[rustfmt::skip]
pub(super) const TOOLS: Tools = Tools(&[
    (&["Bash"], Class::Shell { name: "bash", folder: None }),
    (&["PowerShell"], Class::Shell { name: "powershell", folder: None }),
    (&["Monitor"], Class::Shell { name: "Monitor", folder: None }),
    (&["Read"], Class::Read("file_path")),
    (&["LSP"], Class::Read("filePath")),
    (&["Grep"], Class::Search { name: "grep", paths: "path", filter: "glob" }),
    (&["Glob"], Class::Search { name: "glob", paths: "path", filter: "glob" }),
    (&["Write"], Class::Write { path: "file_path", content: "content" }),
    (&["Edit", "MultiEdit"], EDIT),
    (&["NotebookEdit"], Class::Change("notebook_path")),
    (&["WebFetch"], Class::Fetch),
    (&["ExitPlanMode"], Class::Plan),
    (&["AskUserQuestion"], Class::Questions(Stage::Asking, identity)),
    // What these start makes its own calls, each of which comes to the hook.
    (&["Agent", "Task", "Skill", "Workflow", "SendMessage", "ScheduleWakeup", "CronCreate"], Class::Inert),
    (&[
        "CronDelete", "CronList", "DeferredToolPlaceholder", "EnterPlanMode", "ListAgents", "ReportFindings",
        "TaskCreate", "TaskGet", "TaskList", "TaskOutput", "TaskStop", "TaskUpdate", "TodoWrite", "ToolSearch",
        "WebSearch",
    ], Class::Inert),
    (&["EnterWorktree", "ExitWorktree"], Class::Opaque),
]);
