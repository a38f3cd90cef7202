/// What `doctor` learns of one agent.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Checkup {
    /// Whether its settings lead to the bridge.
    pub is_set_up: bool,
    /// In the order to show them.
    pub findings: Vec<Finding>,
}

/// A fact, or with a fix a problem.
#[derive(Debug)]
#[non_exhaustive]
pub struct Finding {
    /// One word for what it is about.
    pub topic: &'static str,
    /// What was found.
    pub text: String,
    /// What to do about it.
    pub fix: Option<String>,
}

impl Checkup {
    /// Notes something that is as it should be.
    pub fn fact(&mut self, topic: &'static str, text: impl Into<String>) {
        self.findings.push(Finding { topic, text: text.into(), fix: None });
    }

    /// Notes something that needs `fix`.
    pub fn problem(&mut self, topic: &'static str, text: impl std::fmt::Display, fix: &str) {
        self.findings.push(Finding { topic, text: text.to_string(), fix: Some(fix.into()) });
    }
}
