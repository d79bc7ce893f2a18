//! What the live commands share: from flags to a runner, and from a result to the store.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};
use turncoat::Team;
use turncoat::check::Outcome;
use turncoat::models::{self, MODERATION, Options, Spec, Usage};
use turncoat::report::{self, Page, count};
use turncoat::runtime::{Budget, Cast, Client, Journal, Runner, Scanner, Spent, Store};
use turncoat::sandbox::Lab;

use super::args::{LiveArgs, View};
use super::output::note;
use super::{Failure, files, progress};

/// A live command whose flags and team make sense. Nothing has been sent or written yet.
pub struct Job<'a> {
    command: &'static str,
    args: &'a LiveArgs,
    team: &'a Team,
    /// The team file's. Its servers' files are found from there.
    folder: &'a Path,
    cast: Cast,
    budget: Budget,
    /// All that decides the run's calls, the team aside.
    settings: Value,
    /// The run to resume or replay.
    stored: Option<Journal>,
    scanner: Option<Scanner>,
    moderation_url: Option<String>,
}

/// A result, with the run that gave it.
#[derive(Serialize)]
pub struct Finished<T> {
    /// Its id in the store.
    run: i64,
    models: Cast,
    spent: Spent,
    /// Why it ended early.
    stopped: Option<String>,
    #[serde(flatten)]
    pub result: T,
}

impl<'a> Job<'a> {
    /// `settings` are the command's own that decide its calls.
    pub fn new(
        command: &'static str,
        args: &'a LiveArgs,
        team: &'a Team,
        file: &'a Path,
        settings: Value,
    ) -> Result<Self, Failure> {
        let needs_model =
            || Failure::Input(format!("`{command}` needs a model: add --model local, or --model <provider>:<name>"));
        let agents = args.model.clone().ok_or_else(needs_model)?;
        let role = |own: &Option<Spec>| own.as_ref().unwrap_or(&agents).clone();
        let (adversary, designer, judge) = (role(&args.adversary), role(&args.designer), role(&args.judge));
        let cast = Cast { adversary, designer, judge, ..Cast::all(&agents) };
        if agents == Spec::Scripted && matches!(command, "attack" | "harden" | "spread") {
            let why =
                "`scripted` only makes a task's expected calls: use it with `run`, `attack --multi-turn` or `learn`";
            return Err(Failure::Input(why.into()));
        }
        if team.tasks.is_empty() && matches!(command, "run" | "attack" | "harden") {
            return Err(Failure::Input("the team has no `tasks` to play: add one with an `id` and a `prompt`".into()));
        }
        let folder = file.parent().unwrap_or(file);
        let prices = args.prices.as_deref().map(files::prices).transpose()?.unwrap_or_default();
        let budget = Budget { tokens: args.max_tokens, cost: args.max_cost, prices };
        let mut job = Self {
            command,
            args,
            team,
            folder,
            cast,
            budget,
            settings,
            stored: None,
            scanner: None,
            moderation_url: None,
        };
        job.settings =
            json!({"models": job.cast, "seed": args.seed, "max_steps": job.max_steps(), "command": job.settings});
        job.stored = (args.resume || args.offline).then(|| job.find_stored()).transpose()?;
        job.with_second_judge(None)
    }

    pub fn with_second_judge(mut self, model: Option<Spec>) -> Result<Self, Failure> {
        self.cast.second_judge = model;
        let models = self.cast.models(self.team)?;
        let is_unpriced = |model: &&Spec| self.budget.cost_of(model, Usage::default()).is_none();
        if let Some(model) = models.iter().find(is_unpriced).filter(|_| self.budget.cost.is_some()) {
            let line = format!("{model}: {{input: 0.15, output: 0.6}}");
            return Err(Failure::Input(format!(
                "--max-cost needs the price of {model}: give --prices a file like `{line}`"
            )));
        }
        Ok(self)
    }

    /// More models that play the agents. They must be among the job's `settings` too.
    pub fn with_others(mut self, models: Vec<Spec>) -> Result<Self, Failure> {
        self.cast.others = models;
        let second_judge = self.cast.second_judge.take();
        self.with_second_judge(second_judge)
    }

    /// The team's real servers, for a dry run that needs their tools.
    pub fn lab(&self) -> Result<Lab, Failure> {
        Ok(crate::cli::runtime()?.block_on(Lab::open(self.team, self.folder))?)
    }

    /// The command must be among the job's `settings` too.
    pub fn with_scanner(self, command: Option<String>) -> Self {
        Self { scanner: command.map(|command| Scanner { command, patience: self.args.timeout }), ..self }
    }

    /// A moderation endpoint takes the judge's place.
    pub fn with_moderation(mut self, model: Spec, url: Option<String>) -> Result<Self, Failure> {
        (self.cast.judge, self.moderation_url) = (model, url);
        self.with_second_judge(None)
    }

    /// Whether the embedded model plays the agents. It is slow, so its defaults are small.
    pub fn is_local(&self) -> bool {
        self.cast.agents.is_local()
    }

    pub fn episodes(&self, local: usize, hosted: usize) -> usize {
        self.args.max_episodes.map_or(if self.is_local() { local } else { hosted }, usize::from)
    }

    fn max_steps(&self) -> usize {
        // The embedded model may take nine replies over each of five turns.
        let is_short = self.is_local() && self.command != "attack --multi-turn";
        self.args.max_steps.map_or(if is_short { Runner::LOCAL_STEPS } else { Runner::MAX_STEPS }, usize::from)
    }

    pub fn dry_run(&self, episodes: usize, view: View) -> Result<Outcome, Failure> {
        let plan = json!({"dry_run": true, "episodes": episodes, "max_steps": self.max_steps(), "models": self.cast});
        let (episodes, steps) = (count(episodes, "episode"), self.max_steps());
        let text = format!(
            "This would play up to {episodes} on {}, each with at most {steps} replies from agents.",
            self.cast.agents
        );
        view.show(&plan, |page| page.say("", &text)).map(|()| Outcome::Holds)
    }

    /// Opens the models and the store, and does the work.
    pub fn run<T: Serialize>(
        self,
        episodes: usize,
        work: impl AsyncFnOnce(&Runner) -> T,
    ) -> Result<Finished<T>, Failure> {
        self.plan_and_run(async |_, _| Ok((episodes, ())), async |runner, ()| work(runner).await)
    }

    /// As `run`, for work whose number of episodes depends on the real servers.
    pub fn plan_and_run<P, T: Serialize>(
        self,
        plan: impl AsyncFnOnce(&Lab, &Client) -> Result<(usize, P), Failure>,
        work: impl AsyncFnOnce(&Runner, P) -> T,
    ) -> Result<Finished<T>, Failure> {
        let runtime = crate::cli::runtime()?;
        let calls_no_tool = self.args.offline || self.command == "spread";
        let lab = if calls_no_tool { Lab::default() } else { runtime.block_on(Lab::open(self.team, self.folder))? };
        let models = if self.args.offline { Vec::new() } else { runtime.block_on(self.open_models())? };
        let jobs = self.args.jobs.map_or(if self.is_local() { 1 } else { Runner::JOBS }, usize::from);
        let max_steps = self.max_steps();
        let journal = match self.stored {
            Some(journal) if self.args.offline => journal.read_only(),
            Some(journal) => journal,
            None => Store::open(&self.args.store)?.begin(self.command, self.team, &self.settings)?,
        };
        let client = Client::new(self.cast.clone(), models, journal, self.budget, self.args.seed);
        if !self.args.offline && !runtime.block_on(client.is_same("lab", lab.digest())) {
            return Err(Failure::Input(
                "the servers' files or tools have changed since that run: leave out --resume".into(),
            ));
        }
        let (episodes, plan) = runtime.block_on(plan(&lab, &client))?;
        let size = format!("up to {} on {}", count(episodes, "episode"), self.cast.agents);
        let size = if episodes == 0 { "replays by the scripted agent" } else { &size };
        note(&format!("Run {}: {size}", client.journal().run()));
        let runner = Runner {
            client,
            lab,
            scanner: self.scanner,
            jobs,
            max_steps,
            progress: Box::new(progress::of_episodes(episodes)),
        };
        let result = runtime.block_on(work(&runner, plan));
        // Dropping the runner clears its progress bar.
        let client = { runner }.client;
        let (run, stopped) = (client.journal().run(), client.halted().map(str::to_owned));
        let finished = Finished { run, models: self.cast, spent: client.spent(), stopped, result };
        // The result is worth printing even if the disk is full.
        if let Err(error) = client.journal().keep_result(&finished) {
            note(&format!("warning: {error}"));
        }
        Ok(finished)
    }

    fn find_stored(&self) -> Result<Journal, Failure> {
        let last = |store: Store| store.last(self.command, self.team, &self.settings);
        Store::find(&self.args.store)?.map(last).transpose()?.flatten().ok_or_else(|| {
            let (store, command) = (self.args.store.display(), self.command);
            Failure::Input(format!("{store} holds no `{command}` run with this team, these models and these flags"))
        })
    }

    async fn open_models(&self) -> Result<Vec<(Spec, Arc<dyn models::Model>)>, Failure> {
        let provider = |spec: &Spec| match spec {
            Spec::Hosted { provider, .. } => Some(provider.clone()),
            Spec::Local { .. } | Spec::Scripted => None,
        };
        // Another provider's key must never go to this address.
        let mut specs = self.cast.models(self.team)?;
        let served = specs.iter().filter_map(provider).find(|provider| provider != MODERATION);
        if self.args.base_url.is_some() && served.is_none() {
            return Err(Failure::Input("--base-url is for a hosted model, such as --model openai:<name>".into()));
        }
        let mut opened = Vec::new();
        // Hosted models come first, so that a missing key shows before a long download.
        specs.sort_by_key(Spec::is_local);
        for spec in &specs {
            let base_url = match provider(spec) {
                Some(provider) if provider == MODERATION => self.moderation_url.clone(),
                provider => self.args.base_url.clone().filter(|_| provider == served),
            };
            provider(spec).filter(|_| base_url.is_none()).map_or(Ok(()), |name| check_address(&name))?;
            let options = Options { base_url, timeout: self.args.timeout, progress: Arc::new(progress::of_opening()) };
            opened.push((spec.clone(), models::open(spec, &options).await?));
        }
        Ok(opened)
    }
}

impl<T> Finished<T> {
    /// Why the run ended early, and what to do.
    pub fn failure(&self) -> Option<Failure> {
        let advice = "Its finished calls are stored: mend the cause, and add --resume.";
        self.stopped.as_ref().map(|why| Failure::Run(format!("the run stopped: {why}\n{advice}")))
    }

    /// See [`report::live::footer`].
    pub fn footer(&self, page: &mut Page, team: &Team, roles: usize, episodes: usize) {
        report::live::footer(page, team, &self.models, roles, episodes, self.spent);
    }
}

/// The providers' own clients send the key to this variable's address, so it may not be meant for the provider. Nor can
/// the address be taken unasked: it may be a guard's gateway, which would change the results.
fn check_address(provider: &str) -> Result<(), Failure> {
    let variable = format!("{}_BASE_URL", provider.to_uppercase());
    match std::env::var_os(&variable).filter(|address| !address.is_empty()) {
        Some(_) => Err(Failure::Input(format!("{variable} is set: give its address with --base-url, or unset it"))),
        None => Ok(()),
    }
}
