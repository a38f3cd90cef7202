//! Does all the reading of the disk that a decision needs, before the inbox's lock is taken.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use pi_bridge_policy::{Case, Disk, LoadError, PendingEdit, Rulebook, SavedRules, Sources, Wanted};
use pi_bridge_protocol::dialog::{Approval, Prompt};
use tokio::sync::{Mutex, Notify, Semaphore, watch};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use super::{Server, edits};
use crate::Request;

/// How long the disk may take. After that the request is judged without it, which can only allow less.
const DISK_TIME: Duration = Duration::from_secs(2);

/// How many threads a stalled mount can strand.
const LOOKUPS_AT_ONCE: usize = 64;

/// How soon a rule that was saved or written elsewhere reaches the approvals that wait here.
const REFRESH_TIME: Duration = Duration::from_millis(500);

pub(crate) struct RuleFiles {
    sources: Arc<Mutex<Sources>>,
    pub(super) saved: Option<SavedRules>,
    /// The one that it has been given, as the user's other processes would name it.
    pub(crate) file: Option<PathBuf>,
    pub(super) has_users_file: bool,
    pub(super) edited: Arc<Notify>,
    pub(super) pending: watch::Sender<Option<PendingEdit>>,
    lookups: Arc<Semaphore>,
    approval_came: Notify,
    _watcher: Option<std::sync::Mutex<notify::RecommendedWatcher>>,
}

impl RuleFiles {
    /// It blocks on the disk.
    pub(crate) fn open(wanted: Wanted) -> Result<Self, LoadError> {
        let edited = Arc::new(Notify::new());
        let watcher = wanted
            .file
            .as_deref()
            .filter(|file| file.is_file())
            .and_then(|file| edits::watch(file, Arc::clone(&edited)));
        Ok(Self {
            saved: wanted.saved.clone(),
            file: wanted.file.as_ref().map(|file| {
                std::path::absolute(file).unwrap_or_default().to_string_lossy().into_owned().into()
            }),
            has_users_file: wanted.users_file,
            sources: Arc::new(Mutex::new(Sources::open(wanted)?)),
            edited,
            pending: watch::Sender::new(None),
            lookups: Arc::new(Semaphore::new(LOOKUPS_AT_ONCE)),
            approval_came: Notify::new(),
            _watcher: watcher.map(Into::into),
        })
    }
}

impl Server {
    /// Brings the rules up to date, and finds where the request's paths lead.
    pub(super) async fn prepare(&self, request: &Request) -> Case {
        let is_approval = request.content_type() == Approval::CONTENT_TYPE;
        if is_approval || self.rule_files.file.is_some() || self.rule_files.has_users_file {
            self.reload_rules().await;
        }
        let book = self.with_inbox(|inbox, _| Arc::clone(inbox.policy().book()));
        let without_disk = || Case::new(Arc::clone(&request.inquiry), Disk::Avoid, &book);
        if !is_approval {
            return without_disk();
        }
        let case = timeout(DISK_TIME, self.look_up(request, Arc::clone(&book))).await;
        let case = case.ok().flatten().unwrap_or_else(without_disk);
        self.rule_files.approval_came.notify_one();
        case
    }

    async fn look_up(&self, request: &Request, book: Arc<Rulebook>) -> Option<Case> {
        let permit = Arc::clone(&self.rule_files.lookups).acquire_owned().await.ok()?;
        let inquiry = Arc::clone(&request.inquiry);
        let lookup = spawn_blocking(move || {
            let _permit = permit;
            Case::new(inquiry, Disk::Read, &book)
        });
        lookup.await.ok()
    }

    pub(crate) async fn reload_rules(&self) {
        let load = async {
            let mut sources = Arc::clone(&self.rule_files.sources).lock_owned().await;
            let warn = Arc::clone(&self.warn);
            spawn_blocking(move || (sources.load(&mut |warning| warn(&warning)), sources)).await
        };
        match timeout(DISK_TIME, load).await {
            // The sources stay locked meanwhile, so that no older reading can replace this one.
            Ok(Ok((book, _sources))) => {
                if self.rule_files.pending.borrow().as_ref() != book.pending() {
                    self.rule_files.pending.send_replace(book.pending().cloned());
                }
                self.with_inbox(|inbox, _| inbox.adopt_rules(book));
            }
            _ => self.with_inbox(|inbox, _| inbox.distrust_rules()),
        }
    }

    /// Looks for new rules while approvals wait, and sleeps while none does.
    pub(super) async fn follow_rules(&self) {
        loop {
            self.rule_files.approval_came.notified().await;
            while self.with_inbox(|inbox, _| inbox.has_approvals()) {
                sleep(REFRESH_TIME).await;
                self.reload_rules().await;
            }
        }
    }
}
