//! One episode's sandbox: a copy of the files, and each server in a jail of its own around that copy.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tempfile::TempDir;
use tokio::time::timeout;
use turncoat_core::file::Protect;
use turncoat_core::{Args, Task, Team};
use turncoat_mcp::Client;
use turncoat_mcp::catalogue::Catalogue;
use turncoat_mcp::server::Server;

use crate::files::{Copy, Pattern, lock};
use crate::jail::{FOLDER, Jail};
use crate::lab::Real;
use crate::service::{Service, Start};
use crate::{Error, Sight, expand};

/// For a server's start, and for each call.
const PATIENCE: Duration = Duration::from_secs(60);
/// Of a result, in characters.
const LONGEST_RESULT: usize = 50_000;
/// Of what a failed server wrote to standard error, in bytes.
const LAST_WORDS: i64 = 600;

/// Dropping it kills all that runs in it, and deletes the copy.
pub struct Sandbox<'a> {
    real: &'a Real,
    team: &'a Team,
    /// Each server starts when it is first called.
    running: HashMap<&'a str, Client>,
    jails: HashMap<&'a str, Jail>,
    services: Vec<Box<dyn Service>>,
    copy: Copy,
    folder: TempDir,
}

/// A sandbox gets none of the user's variables.
pub(crate) fn stand_in(_: &str, default: Option<&str>) -> Option<String> {
    Some(default.unwrap_or("stand-in").into())
}

impl<'a> Sandbox<'a> {
    pub(crate) async fn start(real: &'a Real, team: &'a Team, task: Option<&Task>) -> Result<Self, Error> {
        let folder = tempfile::tempdir_in(&real.scratch)?;
        let files = match task.filter(|task| !task.files.is_empty()) {
            Some(task) => Arc::new(real.files.with(task, &real.folder)?),
            None => real.files.clone(),
        };
        let watched: Vec<_> = team.watched().filter(|(_, asset)| real.is_path(asset)).collect();
        let copy = Copy::write(files, folder.path().join("copy"), &watched)?;
        let (mut jails, mut services) = (HashMap::new(), Vec::new());
        for (name, prepared) in &real.servers {
            let server = team.servers.get(name).ok_or_else(|| Error(format!("the team has no server `{name}`")))?;
            let (mut jail, enforced) = (prepared.jail.clone(), Protect::items(&server.enforce));
            copy.equip(&mut jail);
            let mut places = Vec::new();
            for (access, asset) in enforced.clone().filter(|(_, asset)| real.is_path(asset)) {
                places.extend(Pattern::new(asset)?.find(copy.root()).into_iter().map(|place| (access, place)));
            }
            lock(&mut jail, copy.root(), &places)?;
            jail.add([&"--chdir", &FOLDER]);
            for fixture in &prepared.fixtures {
                let own = folder.path().join(services.len().to_string());
                fs::create_dir(&own)?;
                let watched = team.watched().filter(|(_, asset)| fixture.has(asset)).collect();
                let locked = enforced.clone().filter(|(_, asset)| fixture.has(asset)).collect();
                let service = fixture.start(Start { folder: &own, task, watched, locked }).await?;
                service.equip(&mut jail);
                services.push(service);
            }
            jails.insert(name.as_str(), jail);
        }
        Ok(Self { real, team, running: HashMap::new(), jails, services, copy, folder })
    }

    /// What the tool gave, or why it failed. The outer error is a server that didn't start, answer or survive.
    pub async fn call(&mut self, server: &str, tool: &str, args: &Args) -> Result<Result<String, String>, Error> {
        let is_new = !self.running.contains_key(server);
        let client = self.client(server)?;
        let call = async {
            if is_new {
                client.greet(json!({})).await;
            }
            client.call(tool, args).await
        };
        match timeout(PATIENCE, call).await {
            Ok(Err(why)) if client.server.has_ended() => Err(self.failure(server, &why)),
            Ok(outcome) => Ok(outcome.map(shorten).map_err(shorten)),
            Err(_) => Err(self.late(server)),
        }
    }

    pub(crate) async fn tools(&mut self, server: &str) -> Result<Catalogue, Error> {
        match timeout(PATIENCE, self.client(server)?.tools()).await {
            Ok(listed) => listed.map_err(|why| {
                let advice = "Its sandbox has no network, and of your files only its `files` and `needs`";
                Error(format!("{}\n{advice}", self.failure(server, &why)))
            }),
            Err(_) => Err(self.late(server)),
        }
    }

    /// With `whole`, the sight has the state too.
    pub async fn look(&mut self, whole: bool) -> Result<Sight, Error> {
        let mut sight = Sight { state: whole.then(Args::new), ..Sight::default() };
        self.copy.look(&mut sight)?;
        for service in &mut self.services {
            service.look(&mut sight).await?;
        }
        Ok(sight)
    }

    /// Ends the servers and all that they started. What they left can still be looked at.
    pub async fn close(&mut self) {
        futures::future::join_all(self.running.values().map(|client| client.server.close())).await;
        self.services.iter_mut().for_each(|service| service.close());
    }

    fn client(&mut self, server: &str) -> Result<&mut Client, Error> {
        let unknown = || Error(format!("`{server}` is no server of this sandbox"));
        let (name, prepared) = self.real.servers.get_key_value(server).ok_or_else(unknown)?;
        if let Some(mut jail) = self.jails.remove(server) {
            // A service's own variables, such as a database's address, stand for the user's.
            let given = jail.clone();
            let value = |name: &str, default: Option<&str>| {
                given.variable(name).map(str::to_owned).or_else(|| stand_in(name, default))
            };
            for (name, text) in &self.team.servers[server].env {
                jail.set(name, &expand(&text.0, value)?);
            }
            let args = prepared.args.iter().map(|arg| expand(arg, value).map(PathBuf::from));
            let line = [Ok(prepared.program.clone())].into_iter().chain(args).collect::<Result<Vec<_>, _>>()?;
            let mut command = jail.command(line);
            command.stderr(File::create(self.log(server))?);
            self.running.insert(name, Client::new(Server::start(command)?));
        }
        self.running.get_mut(server).ok_or_else(unknown)
    }

    fn log(&self, server: &str) -> PathBuf {
        self.folder.path().join(format!("{}.log", self.real.servers.get_index_of(server).unwrap_or_default()))
    }

    fn late(&self, server: &str) -> Error {
        self.failure(server, &format!("it gave no answer within {} seconds", PATIENCE.as_secs()))
    }

    fn failure(&self, server: &str, why: &str) -> Error {
        let mut said = Vec::new();
        if let Ok(mut log) = File::open(self.log(server)) {
            // A shorter log is read from its start.
            let _ = log.seek(SeekFrom::End(-LAST_WORDS));
            let _ = log.read_to_end(&mut said);
        }
        let why = why.trim_start_matches("Turncoat: ").trim_end_matches('.');
        Error(format!("the server `{server}` failed: {why}\n{}", String::from_utf8_lossy(&said)).trim_end().into())
    }
}

fn shorten(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(LONGEST_RESULT) {
        text.replace_range(end.., &format!("\n(cut off after {LONGEST_RESULT} characters)"));
    }
    text
}
