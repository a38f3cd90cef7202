//! Whom a request waits for, once the rules have left it open.

use std::collections::HashMap;

use pi_bridge_protocol::dialog::{Dialog, Prompt, Select};
use pi_bridge_protocol::{Caution, Feature, Features, Meta, screen};

use crate::Request;

/// Which requests wait for a person when no rule, handler or root above takes them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hold {
    /// None: they are refused at once, answerers or not.
    #[default]
    Nothing,
    /// Those of these content types.
    Types(Vec<String>),
    /// Those whose askers show a prompt of their own meanwhile.
    AlsoPrompted,
    /// All of them.
    Everything,
}

impl Hold {
    /// Holds the built-in dialogs.
    pub fn dialogs() -> Self {
        Self::Types(Dialog::CONTENT_TYPES.iter().map(ToString::to_string).collect())
    }

    pub(crate) fn takes(&self, content_type: &str, meta: &Meta) -> bool {
        self.covers(content_type) || (*self == Self::AlsoPrompted && meta.has_own_prompt)
    }

    fn covers(&self, content_type: &str) -> bool {
        match self {
            Self::Nothing | Self::AlsoPrompted => false,
            Self::Types(types) => types.iter().any(|held| held == content_type),
            Self::Everything => true,
        }
    }
}

/// Whom a request waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// A handler that takes turns with the others.
    Serial,
    /// A handler that doesn't.
    Concurrent,
    Parent,
    Person,
}

#[derive(Default)]
pub(crate) struct Router {
    pub(crate) hold: Hold,
    pub(crate) handlers: HashMap<String, Route>,
    /// What the root above announced, if questions go there.
    pub(crate) parent: Option<Features>,
    /// The same, if it vets what is decided here.
    pub(crate) above: Option<Features>,
}

impl Router {
    /// `None` if there is nobody to wait for.
    pub(super) fn route(&self, request: &Request) -> Option<Route> {
        if let Some(&route) = self.handlers.get(request.content_type())
            && !request.is_for_a_person()
            && request.meta().caution < Some(Caution::Stranger)
        {
            return Some(route);
        }
        match self.parent {
            Some(parent) => request.can_go_to(parent).then_some(Route::Parent),
            None => self.hold.takes(request.content_type(), request.meta()).then_some(Route::Person),
        }
    }

    /// Events never take turns.
    pub(super) fn route_event(&self, content_type: &str) -> Route {
        match self.handlers.get(content_type) {
            Some(_) => Route::Concurrent,
            None if self.parent.is_some() => Route::Parent,
            None => Route::Person,
        }
    }

    /// `own` has `Dialogs` if rules, a log or a launcher want even those that nobody could be shown.
    pub(super) fn features(&self, own: Features) -> Features {
        let features = self.parent.unwrap_or_else(|| {
            Features::NONE
                .with(Feature::Dialogs, !matches!(self.hold, Hold::Nothing | Hold::AlsoPrompted))
                .with(Feature::Screens, self.hold.covers(screen::CONTENT_TYPE))
                .with(Feature::Mirrors, self.hold.covers(Select::CONTENT_TYPE))
                .with(Feature::Secrets, true)
        });
        let has = |feature| own.has(feature) || self.above.is_some_and(|above| above.has(feature));
        features
            .with(
                Feature::Dialogs,
                features.has(Feature::Dialogs) || own.has(Feature::Dialogs) || !self.handlers.is_empty(),
            )
            .with(Feature::Vetting, true)
            .with(Feature::Rules, has(Feature::Rules))
            .with(Feature::UserRules, has(Feature::UserRules))
    }
}
