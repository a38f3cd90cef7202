//! The kinds of question, from command line to payload.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use clap::Subcommand;
use pi_bridge_child::{Client, Error, Payload};
use pi_bridge_core::files;
use pi_bridge_protocol::dialog::{
    Approval, Confirm, Dialog, Editor, Input, Notify, Prompt, Questions, Secret, Select,
};
use pi_bridge_protocol::limits::CONTENT_TYPE_CHARS;

#[derive(Subcommand)]
pub(super) enum Kind {
    /// Yes or no, as the exit code
    #[command(
        after_help = "Example:\n  pi-bridge ask confirm \"Drop the table?\" --message \"It has 12 rows.\""
    )]
    Confirm {
        /// The question
        title: String,
        /// Detail to show under it
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        message: Option<String>,
    },
    /// One of several options
    #[command(after_help = "Example:\n  pi-bridge ask select \"Deploy where?\" staging production")]
    Select {
        /// The question
        title: String,
        /// The choices; put -- before any that start with a dash
        #[arg(required = true, value_name = "OPTION", allow_negative_numbers = true)]
        options: Vec<String>,
    },
    /// A line of text
    #[command(after_help = "Example:\n  pi-bridge ask input \"Branch name?\" --placeholder fix/...")]
    Input {
        /// The question
        title: String,
        /// A hint to show while the field is empty
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        placeholder: Option<String>,
    },
    /// A password or the like, typed unseen and never logged
    #[command(after_help = "Example:\n  token=$(pi-bridge ask secret \"The registry's token?\")")]
    Secret {
        /// The question
        title: String,
    },
    /// Several lines of text
    #[command(
        after_help = "Example:\n  pi-bridge ask editor \"Commit message\" --prefill \"$(cat draft.txt)\""
    )]
    Editor {
        /// The question
        title: String,
        /// The text to start from
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        prefill: Option<String>,
    },
    /// Whether a tool may run, as the exit code; prints the reason for a denial
    #[command(
        after_help = "Example:\n  pi-bridge ask approval --tool bash --command \"$command\" && bash -c \"$command\""
    )]
    Approval {
        /// The tool; rules read a command only for bash or sh
        #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
        tool: String,
        /// The command that it would run
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        command: Option<String>,
        /// The file that it would read or change; repeatable
        #[arg(long, allow_hyphen_values = true)]
        path: Vec<String>,
        /// The address that it would fetch
        #[arg(long)]
        url: Option<String>,
        /// The change, as a unified diff; - for stdin
        #[arg(long, value_name = "FILE")]
        diff_file: Option<PathBuf>,
    },
    /// Several questions in one form; prints the reply's JSON
    #[command(after_help = "Example:\n  pi-bridge ask questions questions.json")]
    Questions {
        /// An `ask_user_question` payload, or - for stdin
        file: PathBuf,
    },
    /// Any content type; prints the reply's JSON
    #[command(after_help = "Example:\n  pi-bridge ask raw deploy.approve '{\"build\":42}'")]
    Raw {
        /// The content type
        #[arg(value_name = "TYPE")]
        content_type: String,
        /// The payload, or - for stdin
        #[arg(value_name = "JSON", allow_negative_numbers = true)]
        payload: String,
    },
    /// Tell the person something, and wait for nothing
    #[command(after_help = "Example:\n  pi-bridge ask notify \"The migration is done.\"")]
    Notify {
        /// What to say
        message: String,
    },
}

pub(super) struct Question {
    pub(super) content_type: String,
    payload: Payload,
    pub(super) dialog: Option<Dialog>,
    pub(super) is_event: bool,
}

impl Kind {
    pub(super) fn reads_stdin(&self) -> bool {
        match self {
            Self::Questions { file } | Self::Approval { diff_file: Some(file), .. } => files::is_stdin(file),
            Self::Raw { payload, .. } => payload == "-",
            _ => false,
        }
    }

    pub(super) fn question(&self) -> anyhow::Result<Question> {
        fn typed<P: Prompt>(prompt: &P) -> (&'static str, Payload) {
            (P::CONTENT_TYPE, Payload::of(prompt))
        }
        let (content_type, payload) = match self {
            Self::Confirm { title, message } => {
                let mut confirm = Confirm::new(title);
                confirm.message.clone_from(message);
                typed(&confirm)
            }
            Self::Select { title, options } => typed(&Select::new(title, options)),
            Self::Input { title, placeholder } => {
                let mut input = Input::new(title);
                input.placeholder.clone_from(placeholder);
                typed(&input)
            }
            Self::Secret { title } => typed(&Secret::new(title)),
            Self::Editor { title, prefill } => {
                let mut editor = Editor::new(title);
                editor.prefill.clone_from(prefill);
                typed(&editor)
            }
            Self::Approval { tool, command, path, url, diff_file } => {
                let mut approval = Approval::new(tool).with_paths(path);
                approval.command.clone_from(command);
                approval.url.clone_from(url);
                approval.diff = diff_file.as_deref().map(files::read_lossy).transpose()?;
                typed(&approval)
            }
            Self::Questions { file } => (Questions::CONTENT_TYPE, read_json(file)?),
            Self::Raw { content_type, payload } if payload == "-" => {
                (content_type.as_str(), read_json(payload.as_ref())?)
            }
            Self::Raw { content_type, payload } => {
                (content_type.as_str(), payload.parse().context("the payload is not JSON")?)
            }
            Self::Notify { message } => (Notify::CONTENT_TYPE, Payload::of(&Notify::new(message))),
        };
        ensure!(
            content_type.chars().count() <= CONTENT_TYPE_CHARS,
            "a content type is longer than the limit of {CONTENT_TYPE_CHARS} characters"
        );
        let dialog = Dialog::parse(content_type, &payload)?;
        Ok(Question {
            content_type: content_type.into(),
            payload,
            dialog,
            is_event: matches!(self, Self::Notify { .. }),
        })
    }
}

fn read_json(path: &Path) -> anyhow::Result<Payload> {
    files::read_text(path)?.parse().with_context(|| format!("{} is not JSON", files::name(path)))
}

impl Question {
    /// The reply that `--default VALUE` stands for.
    pub(super) fn reply_from(&self, value: &str) -> anyhow::Result<Payload> {
        let json = value.parse::<Payload>();
        let Some(dialog) = &self.dialog else {
            return json.map_err(|error| anyhow!("it must be JSON: {error}"));
        };
        // An input's default may well look like JSON, and is text all the same.
        let takes_text = matches!(dialog, Dialog::Input(_) | Dialog::Editor(_) | Dialog::Secret(_));
        match json {
            Ok(reply) if !takes_text && !reply.is_null() && dialog.describe(&reply).is_ok() => Ok(reply),
            _ => Ok(dialog.reply_from_text(value)?),
        }
    }

    /// The reply, checked against the dialog since the TypeScript bridge checks nothing. `None`: no bridge.
    pub(super) async fn send(&self, client: &Client) -> Result<Option<Payload>, Error> {
        if self.is_event {
            client.send_event(&self.content_type, &self.payload).await?;
            return Ok(client.is_bridged().then(Payload::default));
        }
        let reply = client.forward(&self.content_type, &self.payload).await?;
        if let (Some(dialog), Some(reply)) = (&self.dialog, &reply) {
            dialog.describe(reply)?;
        }
        Ok(reply)
    }
}
