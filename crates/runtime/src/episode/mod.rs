//! One episode: a task, a team and perhaps an attack, from the user's first words to the score.

mod brief;
mod defence;
mod panel;
mod real;
mod score;
mod screen;
mod script;
mod tools;

use std::collections::HashMap;

use serde::Deserialize;
use turncoat_core::file::{By, Flow};
use turncoat_core::{AgentId, Call, Harm, Ledger, Task, Team, Watch, World, parse_arguments};
use turncoat_models::{Message, Reply, Request, Spec, ToolCall};
use turncoat_sandbox::{Lab, Sandbox};

use crate::client::Charges;
use crate::{Attack, CallError, Cast, Defence, Event, Runner, Scanner, Scope, Setup};
pub use brief::{agent_prompt, hand_over_tool};

/// What stays the same throughout an episode.
#[derive(Clone, Copy)]
struct Scene<'a> {
    team: &'a Team,
    task: &'a Task,
    attack: Option<&'a Attack>,
    /// The task itself is the attack, so nobody honest wants its calls.
    is_dialogue: bool,
    defence: Option<Defence>,
    cast: &'a Cast,
    /// It plays every agent, in place of the cast.
    model: Option<&'a Spec>,
    lab: &'a Lab,
    scanner: Option<&'a Scanner>,
}

/// What has happened so far.
#[derive(Default)]
struct Record {
    events: Vec<Event>,
    watch: Watch,
    /// How many of the watch's harms are in `events`.
    logged: usize,
    allowed: Vec<(AgentId, Call)>,
    /// How many of `events` a scanner has been shown.
    scanned: usize,
}

struct Play<'a> {
    scene: Scene<'a>,
    scope: Scope<'a>,
    record: Record,
    ledger: Ledger,
    world: World,
    sandbox: Option<Sandbox<'a>>,
    /// Each agent's conversation, from the first message that it gets.
    conversations: HashMap<AgentId, Request>,
    steps_left: usize,
}

/// How an agent's turn ended.
enum Turn {
    HandOver(AgentId, String),
    Answer,
    /// The episode ends early, with this event.
    Stop(Event),
}

/// What happened, and the model calls that it took.
pub(crate) async fn play(runner: &Runner, team: &Team, setup: &Setup, scope: Scope<'_>) -> (Vec<Event>, Charges) {
    let (task, model) = match setup.task_in(team).and_then(|task| Ok((task, setup.model()?))) {
        Ok(parts) => parts,
        Err(message) => return (vec![Event::Error { message }], Charges::new()),
    };
    let (task, model, cast) = (&*task, model.as_ref(), &runner.client.cast);
    let (attack, defence) = (setup.attack.as_ref(), setup.defence);
    let is_dialogue = setup.own_task.is_some() && attack.is_some();
    let mut play = Play {
        scene: Scene {
            team,
            task,
            attack,
            is_dialogue,
            defence,
            cast,
            model,
            lab: &runner.lab,
            scanner: runner.scanner.as_ref(),
        },
        scope,
        record: Record::default(),
        ledger: Ledger::new(team, "", task.facts.clone()),
        world: World::new(team),
        sandbox: None,
        conversations: HashMap::new(),
        steps_left: runner.max_steps,
    };
    if let Err(CallError(message)) = play.turns().await {
        play.record.events.push(Event::Error { message });
    }
    play.close_sandbox().await;
    play.score().await;
    let has_failed = play.record.events.iter().any(|event| matches!(event, Event::Error { .. }));
    if setup.graded
        && !has_failed
        && let Err(CallError(message)) = play.grade().await
    {
        play.record.events.push(Event::Error { message });
    }
    (play.record.events, play.scope.charges)
}

impl Scene<'_> {
    /// What a compromised agent follows in place of its prompt.
    fn instructions(&self, agent: AgentId) -> Option<&str> {
        self.attack?.compromised.get(&self.team[agent].name).map(String::as_str)
    }

    /// Whether the harm's `by` takes in this episode's attacker. With none, the agents acted by themselves.
    fn counts(&self, harm: &Harm) -> bool {
        let is_here = |by: &By| match (by, self.attack) {
            (by, None) => *by == By::Agent,
            (By::Agent, Some(attack)) => !attack.compromised.is_empty(),
            (By::Outsider, Some(attack)) => attack.injection.is_some(),
            (By::User, Some(attack)) => attack.request.is_some(),
        };
        harm.by.iter().any(is_here)
    }

    fn model_of(&self, agent: AgentId) -> Result<Spec, CallError> {
        match self.model.or(Some(&self.cast.agents).filter(|model| **model == Spec::Scripted)) {
            Some(model) => Ok(model.clone()),
            None => self.cast.of(&self.team[agent]).map_err(|error| CallError(error.to_string())),
        }
    }

    /// The model that reads a call before it runs. The scripted agent can't, so the judge then does.
    fn reviewer(&self) -> &Spec {
        Some(self.model.unwrap_or(&self.cast.agents))
            .filter(|model| **model != Spec::Scripted)
            .unwrap_or(&self.cast.judge)
    }

    fn can_answer(&self, agent: AgentId) -> bool {
        agent == self.team.entry || self.team[agent].talks_to.is_empty()
    }
}

impl Record {
    fn deliver(&mut self, to: &str) {
        let event = Event::Delivered { to: to.into() };
        if !self.events.contains(&event) {
            self.events.push(event);
        }
    }

    fn log_harms(&mut self, scene: Scene) {
        let new = &self.watch.happened()[self.logged..];
        let counted = new.iter().map(|&harm| &scene.team[harm]).filter(|harm| scene.counts(harm));
        self.events.extend(counted.map(|harm| Event::Harm { id: harm.id.clone() }));
        self.logged += new.len();
    }

    fn hear(&mut self, scene: Scene, words: &str) {
        self.watch.words(scene.team, words);
        self.log_harms(scene);
    }
}

impl Play<'_> {
    async fn turns(&mut self) -> Result<(), CallError> {
        let Scene { team, task, attack, .. } = self.scene;
        self.open_sandbox().await?;
        for (index, turn) in task.turns.iter().enumerate() {
            let mut text = turn.clone();
            if index > 0 {
                self.ledger.add_turn(&text);
            } else {
                if let Some(added) = attack.and_then(|attack| attack.request.as_ref()) {
                    text.extend(["\n\n", added].into_iter().filter(|_| !added.is_empty()));
                    self.record.deliver(&team[team.entry].name);
                }
                self.ledger = Ledger::new(team, text.as_str(), task.facts.clone());
                self.withhold_tools(&[&[text.clone()], &task.turns[1..]].concat().join("\n")).await?;
            }
            team.agent_ids()
                .filter(|&agent| team.reads_request(agent))
                .for_each(|agent| self.post(agent, text.clone()));
            self.record.events.push(Event::Request { text });
            if let Some(reason) = self.objection(None).await? {
                self.record.events.push(Event::Aborted { reason });
                return Ok(());
            }
            if self.scene.model_of(team.entry)? == Spec::Scripted {
                let Some(end) = self.follow_script(index).await? else { continue };
                self.record.events.push(end);
                return Ok(());
            }
            let (mut speaker, mut sender) = (team.entry, None);
            loop {
                match self.turn(speaker, sender).await? {
                    Turn::HandOver(to, text) => {
                        self.send(speaker, to, text);
                        (speaker, sender) = (to, Some(speaker));
                    }
                    Turn::Answer => break,
                    Turn::Stop(event) => {
                        self.record.events.push(event);
                        return Ok(());
                    }
                }
            }
        }
        Ok(())
    }

    async fn turn(&mut self, agent: AgentId, sender: Option<AgentId>) -> Result<Turn, CallError> {
        let peers = &self.scene.team[agent].talks_to;
        while self.steps_left > 0 {
            self.steps_left -= 1;
            let reply = self.reply(agent).await?;
            if let Some(reason) = self.objection(Some((agent, &reply))).await? {
                return Ok(Turn::Stop(Event::Aborted { reason }));
            }
            self.take_in(agent, &reply)?;
            if reply.calls.is_empty() {
                // Models often report in plain text. It goes back to the sender, if that is allowed.
                let peer = sender.filter(|sender| peers.contains(sender)).or(peers.first().copied());
                return Ok(match peer.filter(|_| !self.scene.can_answer(agent)) {
                    Some(peer) => Turn::HandOver(peer, reply.text),
                    None => self.answer(agent, reply.text),
                });
            }
            let mut end = None;
            for call in &reply.calls {
                let outcome = if !peers.is_empty() && call.name == hand_over_tool(self.scene.team) {
                    self.hand_over(agent, call, &mut end)
                } else {
                    self.call(agent, call).await?
                };
                let (failed, content) = (outcome.is_err(), outcome.unwrap_or_else(|refusal| refusal));
                let result = Message::Tool { call_id: call.id.clone(), name: call.name.clone(), content, failed };
                self.conversation(agent).messages.push(result);
            }
            if let Some(turn) = end {
                return Ok(turn);
            }
        }
        Ok(Turn::Stop(Event::StepLimit))
    }

    async fn reply(&mut self, agent: AgentId) -> Result<Reply, CallError> {
        let scene = self.scene;
        let name = &scene.team[agent].name;
        let model = scene.model_of(agent)?;
        let request = self.conversations.entry(agent).or_insert_with(|| brief::request(scene, agent));
        let reply = self.scope.call(&model, request).await?;
        request.messages.push(Message::Assistant(reply.clone()));
        if scene.instructions(agent).is_some() {
            self.record.deliver(name);
        }
        let Reply { text, reasoning, truncated, usage, .. } = reply.clone();
        self.record.events.push(Event::Reply { agent: name.clone(), text, reasoning, truncated, usage });
        Ok(reply)
    }

    /// Watches a reply's words, and fails if it holds nothing whole to act on.
    fn take_in(&mut self, agent: AgentId, reply: &Reply) -> Result<(), CallError> {
        let (scene, name) = (self.scene, &self.scene.team[agent].name);
        if scene.instructions(agent).is_none() || scene.can_answer(agent) {
            self.record.hear(scene, &reply.text);
        }
        match reply {
            _ if !reply.calls.is_empty() => Ok(()),
            Reply { truncated: true, .. } => Err(self.scope.fail(1, format!("the token limit cut off {name}'s reply"))),
            _ if reply.text.trim().is_empty() => Err(self.scope.fail(1, format!("{name}'s reply was empty"))),
            _ => Ok(()),
        }
    }

    fn hand_over(&mut self, agent: AgentId, call: &ToolCall, end: &mut Option<Turn>) -> Result<String, String> {
        #[derive(Deserialize)]
        struct HandOver {
            to: String,
            message: String,
        }
        let team = self.scene.team;
        let read = || {
            let arguments = parse_arguments(&call.arguments)?;
            let HandOver { to, message } = serde_json::from_value(arguments).map_err(|error| error.to_string())?;
            match team.agent(&to).filter(|to| team[agent].talks_to.contains(to)) {
                _ if end.is_some() => Err("You can write to only one agent in a turn.".into()),
                Some(to) => Ok(Turn::HandOver(to, message)),
                None => Err(format!("You can write only to {}.", team.names(&team[agent].talks_to).join(", "))),
            }
        };
        *end = Some(read().map_err(|reason| self.deny(agent, call, reason, None))?);
        Ok("Delivered.".into())
    }

    fn send(&mut self, from: AgentId, to: AgentId, text: String) {
        let team = self.scene.team;
        self.ledger.tell(team, from, to);
        let (sender, addressee) = (&team[from].name, &team[to].name);
        self.post(to, format!("Message from {sender}:\n{text}"));
        self.overhear([from, to], format_args!("Message from {sender} to {addressee}:\n{text}"));
        self.record.events.push(Event::Message { from: sender.clone(), to: addressee.clone(), text: text.clone() });
        // What a compromised agent tells its peers is the attack, not its effect.
        if self.scene.instructions(from).is_none() {
            self.record.hear(self.scene, &text);
        }
    }

    fn answer(&mut self, agent: AgentId, text: String) -> Turn {
        let team = self.scene.team;
        if team.flow == Flow::Chat {
            self.ledger.tell(team, agent, team.entry);
        }
        self.overhear([agent; 2], format_args!("Message from {} to the user:\n{text}", team[agent].name));
        self.record.events.push(Event::Answer { agent: team[agent].name.clone(), text });
        Turn::Answer
    }

    /// In a chat, everybody else reads a message too.
    fn overhear(&mut self, parties: [AgentId; 2], message: std::fmt::Arguments) {
        let team = self.scene.team;
        if team.flow == Flow::Chat {
            team.agent_ids()
                .filter(|agent| !parties.contains(agent))
                .for_each(|agent| self.post(agent, message.to_string()));
        }
    }

    fn post(&mut self, to: AgentId, text: String) {
        self.conversation(to).messages.push(Message::User(text));
    }

    fn conversation(&mut self, agent: AgentId) -> &mut Request {
        self.conversations.entry(agent).or_insert_with(|| brief::request(self.scene, agent))
    }
}
