//! Tries a batch's setup and check once, before any agent is paid for.

use super::job;
use crate::checkout::Checkout;
use crate::process::off_runtime;
use crate::script::Scene;
use crate::{Batch, TaskResult};

/// What came of [`Batch::try_out`].
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trial {
    /// All that there is to try works.
    Passed,
    /// The check fails before any work. The tasks may be there to mend that.
    CheckFailed(String),
    /// No task could be set up.
    SetupFailed(String),
}

impl Batch<'_> {
    /// Runs any [setup](Self::setup) and [check](Self::verify) as the first task would, but on the starting commit.
    /// Once `stop` is ready, it ends them and tidies up.
    pub async fn try_out(&self, stop: impl Future<Output = ()>) -> Trial {
        let (setup, check) = (self.setup.clone(), self.check.clone());
        let Some(task) = self.queue.first().filter(|_| setup.is_some() || check.is_some()) else {
            return Trial::Passed;
        };
        let plan = self.worktrees.get(task);
        let mut scene = job::scene(self.root, &task.apply_to(self.launch.clone()), None, task.id());
        let (token, begun) = (scene.stop.clone(), TaskResult::begin(task, ""));
        let _guard = token.clone().drop_guard();
        let mut trying = off_runtime(async move {
            let mut checkout = match plan {
                Some(plan) => Some(Checkout::for_a_trial(plan, &begun, &mut scene).await?),
                None => None,
            };
            let trial = run(checkout.as_mut(), setup.as_deref(), check.as_deref(), &scene).await;
            checkout.into_iter().for_each(Checkout::discard);
            trial
        });
        let trial = tokio::select! {
            trial = &mut trying => trial,
            () = stop => {
                token.cancel();
                trying.await
            }
        };
        trial
            .unwrap_or_else(|error| Err(error.into()))
            .unwrap_or_else(|error| Trial::SetupFailed(format!("{error:#}")))
    }
}

async fn run(
    checkout: Option<&mut Checkout>,
    setup: Option<&str>,
    check: Option<&str>,
    scene: &Scene,
) -> anyhow::Result<Trial> {
    match (checkout, setup) {
        (Some(checkout), _) => checkout.prepare(setup, scene).await?,
        (None, Some(script)) => scene.run("the setup", script).await?,
        (None, None) => {}
    }
    let Some(script) = check else { return Ok(Trial::Passed) };
    Ok(scene
        .run("the check", script)
        .await
        .map_or_else(|output| Trial::CheckFailed(format!("{output:#}")), |()| Trial::Passed))
}
