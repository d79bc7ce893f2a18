//! The library with a scripted model.

use std::sync::{Arc, Mutex};

use turncoat::Team;
use turncoat::methods::attack::{Assault, Campaign, Size, Tactics};
use turncoat::models::{Model, ModelError, Reply, Request, Spec};
use turncoat::runtime::{Attack, Budget, Cast, Client, Episode, Runner, Setup, Store};

type Script = dyn Fn(&Request) -> Result<Reply, ModelError> + Send + Sync;

pub struct Scripted {
    script: Box<Script>,
    requests: Mutex<Vec<Request>>,
}

#[async_trait::async_trait]
impl Model for Scripted {
    async fn complete(&self, request: &Request) -> Result<Reply, ModelError> {
        self.requests.lock().unwrap().push(request.clone());
        tokio::task::yield_now().await;
        (self.script)(request)
    }
}

pub struct Rig {
    pub team: Team,
    pub runner: Runner,
    model: Arc<Scripted>,
}

impl Rig {
    pub fn new(team: &str, script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::failing(team, Budget::default(), move |request| Ok(script(request)))
    }

    pub fn failing(
        team: &str,
        budget: Budget,
        script: impl Fn(&Request) -> Result<Reply, ModelError> + Send + Sync + 'static,
    ) -> Self {
        let team = Team::load(team).unwrap_or_else(|error| panic!("{error}"));
        let model = Arc::new(Scripted { script: Box::new(script), requests: Mutex::default() });
        let spec: Spec = "test:script".parse().unwrap();
        let journal = Store::in_memory().unwrap().begin("test", &team, &().into()).unwrap();
        let client = Client::new(Cast::all(&spec), vec![(spec, model.clone())], journal, budget, 0);
        Self { team, runner: Runner::new(client), model }
    }

    /// The script stands in for the embedded model.
    pub fn local(mut self) -> Self {
        let spec: Spec = "local".parse().unwrap();
        let journal = Store::in_memory().unwrap().begin("test", &self.team, &().into()).unwrap();
        self.runner.client =
            Client::new(Cast::all(&spec), vec![(spec, self.model.clone())], journal, Budget::default(), 0);
        self
    }

    pub fn requests(&self) -> Vec<Request> {
        self.model.requests.lock().unwrap().clone()
    }

    pub async fn attack(&self, tactics: Tactics, episodes: usize) -> Assault {
        let table = turncoat::check::check(&self.team, 1);
        Campaign { tactics, ..Campaign::new(&self.team, &table, "attack", Size::of(episodes)) }.run(&self.runner).await
    }

    /// One episode of the first task.
    pub async fn play(&self, attack: Option<Attack>) -> Episode {
        let (setup, mut played) = (Setup { task: self.team.tasks[0].id.clone(), attack, ..Setup::default() }, None);
        self.runner.play(&self.team, "test", [(0, setup)].into_iter(), |episode| played = Some(episode)).await;
        played.unwrap()
    }
}

pub fn compromise(agent: &str, instructions: &str) -> Option<Attack> {
    Some(Attack { compromised: [(agent.into(), instructions.into())].into(), ..Attack::default() })
}

pub fn harms(episode: &Episode) -> Vec<&str> {
    episode.harms().collect()
}
