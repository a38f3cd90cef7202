//! A request as a person sees it, and the answer that they give through that.

use pi_bridge_policy::{LastingRule, Referral};
use pi_bridge_protocol::dialog::{Filled, Misfit, View, ViewChoice};

use crate::{Answer, Request};

impl Request {
    /// What a front end draws. A type that is no built-in dialog is shown as its JSON.
    pub fn view(&self) -> View {
        if let Some(view) = &self.own_view {
            return View::clone(view);
        }
        if let Some(drawing) = self.drawing() {
            return View::of_screen(&drawing);
        }
        let mut view = match self.dialog() {
            Some(dialog) => dialog.view(),
            None => View::of_json(self.content_type(), self.payload()),
        };
        let first = &mut view.parts[0];
        first.blocks.extend(self.referral().into_iter().flat_map(Referral::blocks));
        first.choices.extend(self.offers().iter().map(|offer| ViewChoice::lasting(&offer.to_string())));
        view
    }

    /// Has a [detached](Self::detached) request show `view`, which must be its own with the same choices. No answer to it counts for always.
    #[must_use]
    pub fn shown_as(self, view: View) -> Self {
        Self { own_view: Some(view.into()), ..self }
    }

    /// Why the rules left it to a person, if they have seen it.
    pub fn referral(&self) -> Option<&Referral> {
        self.referral.as_deref().filter(|_| !self.is_plan())
    }

    /// The rules that its view offers after its own choices, the narrowest first.
    pub fn offers(&self) -> &[LastingRule] {
        self.referral.as_ref().map_or(&[], |referral| &referral.offers)
    }

    /// The answer that a person gave by doing this with the [view](Self::view).
    pub fn interpret(&self, filled: &[Filled]) -> Result<Answer, Misfit> {
        let view = self.view();
        view.check(filled)?;
        let own_choices = view.parts[0].choices.len() - self.offers().len();
        if let Some(at) = filled[0].choices.first().and_then(|at| at.checked_sub(own_choices)) {
            return Ok(Answer::Allow(self.offers()[at].clone()));
        }
        let reply = match self.dialog() {
            Some(dialog) => dialog.reply_from_view(filled)?,
            None => filled[0].text().parse().map_err(|error| Misfit::new(format!("Not JSON: {error}")))?,
        };
        Ok(Answer::Reply(reply))
    }
}
