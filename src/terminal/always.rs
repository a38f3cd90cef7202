//! The rule that a person is about to add: editing its patterns, and what it would settle.

use pi_bridge_policy::LastingRule;
use pi_bridge_protocol::dialog::{FieldRole, View};
use pi_bridge_protocol::text::visible;

/// What the root said of a rule: how many other requests it settles, or why it can't be the answer.
pub(crate) type Tried = Result<usize, String>;

#[derive(Default)]
pub(super) struct Always {
    /// The offer whose patterns are in the field.
    pub(super) edited: Option<LastingRule>,
    /// The rule that the root was last asked about, and how many requests had arrived and left by then.
    asked: Option<(LastingRule, u64)>,
    tried: Option<(LastingRule, Tried)>,
}

impl Always {
    pub(super) fn is_editable(offer: &LastingRule) -> bool {
        offer.rules.iter().any(|rule| rule.pattern().is_some())
    }

    /// `view` with a field for the patterns of `offer` in place of its choices.
    pub(super) fn edit(&mut self, offer: &LastingRule, mut view: View) -> View {
        let patterns: Vec<_> = offer.rules.iter().filter_map(|rule| rule.pattern()).collect();
        let part = &mut view.parts[0];
        part.choices.clear();
        part.start = 0;
        if let Some(field) = &mut part.field {
            field.role = FieldRole::Answer;
            field.placeholder = visible("a pattern");
            field.prefill = patterns.join("\n");
            field.is_multiline = patterns.len() > 1;
        }
        self.edited = Some(offer.clone());
        view
    }

    /// The rule to ask the root about, unless it has been asked since the last change to what waits.
    pub(super) fn take_trial(&mut self, rule: Option<LastingRule>, changes: u64) -> Option<LastingRule> {
        let wanted = rule.map(|rule| (rule, changes));
        if self.asked == wanted {
            return None;
        }
        self.asked.clone_from(&wanted);
        wanted.map(|(rule, _)| rule)
    }

    pub(super) fn note(&mut self, rule: LastingRule, tried: Tried) {
        if self.asked.as_ref().is_some_and(|(asked, _)| *asked == rule) {
            self.tried = Some((rule, tried));
        }
    }

    /// What to say of `rule` below the choices.
    pub(super) fn status(&self, rule: &LastingRule) -> Option<String> {
        let said =
            self.tried.as_ref().filter(|(tried, _)| tried == rule).and_then(|(_, tried)| match tried {
                Ok(0) if self.edited.is_none() => None,
                Ok(0) => Some("settles nothing else that waits".to_owned()),
                Ok(1) => Some("settles 1 other waiting request".to_owned()),
                Ok(count) => Some(format!("settles {count} other waiting requests")),
                Err(why) => Some(visible(why).into()),
            });
        match (&self.edited, said) {
            (Some(offer), Some(said)) => Some(format!("Always, {}: {said}", offer.span)),
            (Some(offer), None) => Some(format!("Always, {}", offer.span)),
            (None, said) => said,
        }
    }
}
