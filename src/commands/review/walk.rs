//! A review on a terminal. Each task is a dialog, so no stray key merges, and nothing is merged unseen.

use anyhow::Context;
use pi_bridge_launch::review::{self, Branch, Review};
use pi_bridge_launch::{Status, TaskResult};
use pi_bridge_protocol::dialog::{Block, Input, Prompt, Select};
use pi_bridge_protocol::text::{count, visible, visible_lines};
use pi_bridge_protocol::{Meta, Payload};
use pi_bridge_root::Request;

use crate::platform::{self, Signals};
use crate::terminal::{DialogQueue, Intent, Screen, Setting, Terminal};
use crate::{console, exit};

const MERGE: &str = "Merge";
const REDO: &str = "Redo";
const DROP: &str = "Drop";
const SKIP: &str = "Skip";

/// A larger diff is cut, with a line that says how to see it all.
const DIFF_BYTES: usize = 2 << 20;

/// Returns the ids of the tasks to redo, each with its comment.
pub(super) async fn walk(review: &Review, signals: &mut Signals) -> exit::Result<Vec<(String, String)>> {
    let tasks = review.tasks();
    let mut branches = Vec::new();
    for task in &tasks {
        branches.extend(review.branch(task).await);
    }
    let terminal = platform::open_terminal().and_then(Terminal::new).context("can't use the terminal")?;
    let mut person = Person { terminal, queue: DialogQueue::new(Setting::Terminal), signals };
    let (mut redos, mut left) = (Vec::new(), branches.len());
    for (at, branch) in branches.iter().enumerate() {
        let conflict = review::conflicts([&branch.result].into_iter()).await.into_values().next();
        let mut trouble = conflict.map(|why| format!("It {why}."));
        let said = loop {
            let (select, request) = question(branch, (at + 1, branches.len()), trouble.as_deref()).await?;
            let done = match person.ask(&select, request).await?.as_deref() {
                None => return Ok(finish(redos, left)),
                Some(MERGE) => super::merge(review, branch).await.map(Some),
                Some(DROP) => super::discard(branch).await.map(Some),
                Some(REDO) if review.night().is_none() => Err(anyhow::anyhow!(super::NO_OPTIONS)),
                Some(REDO) => {
                    let input = Input::new(format!("What should {} do differently?", branch.result.name()));
                    let request =
                        Request::detached(Input::CONTENT_TYPE, Payload::of(&input), meta(&branch.result));
                    let request = request.clone().shown_as(request.view());
                    let Some(comment) = person.ask(&input, request).await?.filter(|it| !it.trim().is_empty())
                    else {
                        continue;
                    };
                    redos.push((branch.result.id.clone(), comment));
                    Ok(None)
                }
                Some(_) => Ok(None),
            };
            match done {
                Ok(said) => break said,
                Err(error) => trouble = Some(format!("{error:#}")),
            }
        };
        if let Some(said) = said {
            left -= 1;
            console::print(visible_lines(&said))?;
        }
    }
    Ok(finish(redos, left))
}

fn finish(redos: Vec<(String, String)>, left: usize) -> Vec<(String, String)> {
    console::complain(match left {
        0 => "no branch is left to review".into(),
        _ => format!("{} left to review", count(left as u64, "task")),
    });
    redos
}

fn meta(task: &TaskResult) -> Meta {
    let mut meta = Meta::default();
    meta.set_agent_path([task.agent.as_deref().unwrap_or(task.name())].into_iter().collect());
    meta
}

async fn question(
    branch: &Branch,
    (number, total): (usize, usize),
    trouble: Option<&str>,
) -> anyhow::Result<(Select, Request)> {
    let task = &branch.result;
    let verdict = match (task.summary.status, task.doubt()) {
        (Status::Success, Some((_, why))) => format!("done, but {why}"),
        (status, _) => status.verdict().into(),
    };
    let select =
        Select::new(format!("{number} of {total}: {} ({verdict})", task.name()), [MERGE, REDO, DROP, SKIP]);
    let request = Request::detached(Select::CONTENT_TYPE, Payload::of(&select), meta(task));
    let check = match task.verified {
        Some(true) => "passed",
        Some(false) => "failed",
        None => "none ran",
    };
    let labelled =
        |label: &str, text: &str| Block::Text(visible_lines(&format!("\n{label}: {}", text.trim())));
    let mut view = request.view();
    let part = &mut view.parts[0];
    part.blocks.extend(trouble.map(|words| Block::Command(visible_lines(words))));
    part.blocks.push(labelled("Prompt", &task.prompt));
    part.blocks.extend(task.comment.iter().map(|comment| labelled("Your comment", comment)));
    part.blocks.push(labelled("Last message", &task.summary.final_text));
    part.blocks.push(labelled("Check", check));
    part.blocks.extend(task.summary.error_message.iter().map(|error| labelled("Error", error)));
    part.blocks.push(Block::Diff(visible_lines(&format!("\n{}", cut(&branch.diff().await?, task)))));
    for (choice, key) in part.choices.iter_mut().zip(['m', 'r', 'd', 's']) {
        choice.label = visible(&format!("{} ({key})", choice.label));
        (choice.key, choice.is_refusal) = (Some(key), key == 's');
    }
    Ok((select, request.shown_as(view)))
}

fn cut(diff: &str, task: &TaskResult) -> String {
    match diff.len() {
        0 => "It changed nothing.".into(),
        1..=DIFF_BYTES => diff.into(),
        _ => format!(
            "{}\n\nTHE REST IS NOT SHOWN. `pi-bridge review RESULTS diff {}` prints it all.",
            &diff[..diff.floor_char_boundary(DIFF_BYTES)],
            task.name()
        ),
    }
}

struct Person<'a> {
    terminal: Terminal,
    queue: DialogQueue<()>,
    signals: &'a mut Signals,
}

impl Person<'_> {
    /// `None` if they dismiss it. Ctrl-C ends the command.
    async fn ask<P: Prompt>(&mut self, prompt: &P, request: Request) -> exit::Result<Option<P::Answer>> {
        self.queue.arrive((), request.clone());
        let asking = async {
            loop {
                self.terminal.await_free().await.context("the terminal has gone")?;
                let Some(mut screen) = Screen::take(&self.terminal) else { continue };
                match screen.attend(&mut self.queue).await {
                    Some(Intent::Answer { answer, .. }) => {
                        return Ok(prompt.read(&answer.reply_to(&request)?)?);
                    }
                    Some(Intent::Interrupt) => {
                        return Err(exit::Exit { code: exit::by_signal(2), error: None });
                    }
                    _ => {}
                }
            }
        };
        let answer = self.signals.unless_ended(asking).await;
        self.queue.leave(&());
        answer?
    }
}
