//! Plays episodes side by side, and stores each as it ends.

use futures::{StreamExt, stream};
use serde_json::json;
use turncoat_core::Team;
use turncoat_sandbox::Lab;

use crate::client::Charges;
use crate::{Client, Episode, Event, Scanner, Setup, Source, Spent, episode};

/// An episode has ended.
pub struct Update<'a> {
    pub stage: &'a str,
    pub episode: &'a Episode,
    pub spent: Spent,
}

pub struct Runner {
    pub client: Client,
    /// The team's real servers. A replay needs none.
    pub lab: Lab,
    /// For episodes whose defence is a scanner.
    pub scanner: Option<Scanner>,
    /// How many episodes run at once. It changes no result, but for where a budget stops a run.
    pub jobs: usize,
    /// The most replies from agents in one episode.
    pub max_steps: usize,
    pub progress: Box<dyn Fn(Update<'_>) + Send + Sync>,
}

impl Runner {
    pub const JOBS: usize = 8;
    pub const MAX_STEPS: usize = 50;
    /// For the embedded model, whose long episodes are slow and go in circles.
    pub const LOCAL_STEPS: usize = 24;

    pub fn new(client: Client) -> Self {
        Self {
            client,
            lab: Lab::default(),
            scanner: None,
            jobs: Self::JOBS,
            max_steps: Self::MAX_STEPS,
            progress: Box::new(|_| ()),
        }
    }

    /// Hands each episode to `each` as it ends, in any order. A stage and a number name one episode in a run.
    /// Once the client has halted, no more start.
    pub async fn play(
        &self,
        team: &Team,
        stage: &str,
        setups: impl Iterator<Item = (usize, Setup)>,
        mut each: impl FnMut(Episode),
    ) {
        let client = &self.client;
        self.begin(team, stage);
        let play = |(number, setup): (usize, Setup)| async move {
            Episode { number, events: self.events(team, &setup, format!("{stage}/{number}")).await, setup }
        };
        let setups = setups.take_while(|_| client.halted().is_none());
        let mut episodes = stream::iter(setups.map(play)).buffer_unordered(self.jobs.max(1));
        while let Some(episode) = episodes.next().await {
            self.end(stage, &episode);
            each(episode);
        }
    }

    /// A real tool may answer otherwise the next time, so its episodes are journalled whole.
    async fn events(&self, team: &Team, setup: &Setup, place: String) -> Vec<Event> {
        let name = (!team.servers.is_empty()).then(|| json!([place, team.document(), setup]));
        let play = episode::play(self, team, setup, self.client.scope(place));
        let Some(name) = name else { return play.await.0 };
        let failed =
            |(events, _): &(Vec<Event>, Charges)| events.iter().any(|event| matches!(event, Event::Error { .. }));
        let ((events, charges), source) = self.client.once(&name, Box::pin(play), failed).await;
        if source == Source::Journal {
            self.client.recharge(&charges);
        }
        events
    }

    /// Stores an episode that was played by other rules than [`Self::play`]'s.
    pub fn keep(&self, team: &Team, stage: &str, episode: &Episode) {
        self.begin(team, stage);
        self.end(stage, episode);
    }

    fn begin(&self, team: &Team, stage: &str) {
        if let Err(error) = self.client.journal.keep_stage(stage, team) {
            self.client.halt(error);
        }
    }

    fn end(&self, stage: &str, episode: &Episode) {
        if let Err(error) = self.client.journal.keep_episode(stage, episode) {
            self.client.halt(error);
        }
        (self.progress)(Update { stage, episode, spent: self.client.spent() });
    }
}
