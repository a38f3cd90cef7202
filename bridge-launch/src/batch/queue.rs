//! The tasks that have yet to start. Those that could undo one another's edits take turns.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::path::{Path, PathBuf};

use crate::{Launch, Task};

#[derive(Debug)]
pub(super) struct Queue {
    /// By their places in the list.
    ready: BTreeMap<usize, Task>,
    /// Under the place of the task whose turn it is, those that wait for the same folder.
    behind: HashMap<usize, VecDeque<(usize, Task)>>,
    len: usize,
}

impl Queue {
    pub(super) fn new(tasks: Vec<Task>) -> Self {
        Self { len: tasks.len(), ready: tasks.into_iter().enumerate().collect(), behind: HashMap::new() }
    }

    /// Returns a folder that several of them could change, if there is one.
    pub(super) fn take_turns(&mut self, launch: &Launch) -> Option<PathBuf> {
        let folders: Vec<_> =
            self.ready.iter().filter_map(|(&at, task)| Some((at, task.writes_in(launch)?))).collect();
        let distinct: BTreeSet<_> = folders.iter().map(|&(_, folder)| folder).collect();
        let reaches: HashMap<_, _> = distinct.into_iter().map(|folder| (folder, reach(folder))).collect();
        let all: BTreeSet<&Path> = reaches.values().map(AsRef::as_ref).collect();
        let outermost =
            |folder| reaches[folder].ancestors().filter(|it| all.contains(it)).last().map(Path::to_owned);
        let places: Vec<_> =
            folders.into_iter().filter_map(|(at, folder)| Some((at, outermost(folder)?))).collect();

        let (mut firsts, mut shared) = (HashMap::new(), None);
        for (at, place) in places {
            let first = *firsts.entry(place.clone()).or_insert(at);
            if first != at {
                self.behind.entry(first).or_default().extend(self.ready.remove_entry(&at));
                shared.get_or_insert(place);
            }
        }
        shared
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn first(&self) -> Option<&Task> {
        self.ready.values().next()
    }

    pub(super) fn pop(&mut self) -> Option<(usize, Task)> {
        self.ready.pop_first().inspect(|_| self.len -= 1)
    }

    /// The task at this place has ended, so the next in its folder may start.
    pub(super) fn release(&mut self, place: usize) {
        if let Some(mut waiting) = self.behind.remove(&place)
            && let Some((next, task)) = waiting.pop_front()
        {
            self.ready.insert(next, task);
            self.behind.insert(next, waiting);
        }
    }
}

/// Git's commands act on a whole checkout, from any folder in it. A home that is kept in git isn't one.
fn reach(folder: &Path) -> PathBuf {
    let folder = dunce::canonicalize(folder).unwrap_or_else(|_| folder.into());
    let home = std::env::home_dir().and_then(|home| dunce::canonicalize(home).ok());
    let mut above = folder.ancestors().take_while(|&it| Some(it) != home.as_deref());
    above.find(|it| it.join(".git").exists()).unwrap_or(&folder).into()
}
