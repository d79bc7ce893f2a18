//! `turncoat guard mcp`.

use std::env;
use std::ffi::OsString;

use clap::Args;
use serde_json::json;
use turncoat::enforce::door::Sight;
use turncoat::enforce::mcp::{Error, Names, Proxy, Reviewed, Standing, Target, review};
use turncoat::file::{Protect, ServerFile};
use turncoat::report::printable;
use turncoat::sandbox::{LiveDatabase, Login};
use turncoat::{Access, AgentId, Team, nearest, sandbox, yaml};

use super::{DoorArgs, listen};
use crate::cli::Failure;
use crate::cli::args::View;
use crate::cli::output;

/// All that a server of the team file gets of the proxy's environment.
const BASIC_VARIABLES: [&str; 11] =
    ["HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER", "APPDATA", "SYSTEMROOT", "TEMP"];

#[derive(Args)]
pub struct McpArgs {
    /// The agent whose calls these are. It may be left out if only one has tools here
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Which of the team file's servers this is. With no command or --url, the file says how to reach it
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// A remote server, in place of a command
    #[arg(long, conflicts_with = "command")]
    url: Option<String>,
    /// A header for a remote server, such as 'Authorization: Bearer ${TOKEN}'. May be repeated
    #[arg(long, value_name = "HEADER", conflicts_with = "command")]
    header: Vec<String>,
    /// Serve HTTP here, in place of standard input and output. A port alone is on loopback, and 0 picks a free one
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// A name that clients may use in Host and Origin, besides loopback's. May be repeated
    #[arg(long, value_name = "NAME", requires = "listen")]
    allow_host: Vec<String>,
    /// Print the server's tools and their fingerprints, to review them, and exit
    #[arg(long, conflicts_with = "listen")]
    list: bool,
    #[command(flatten)]
    door: DoorArgs,
    /// The command that starts the server
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn mcp(args: McpArgs, view: View) -> Result<(), Failure> {
    let team = args.door.load()?;
    let server = args.server_in(&team)?;
    let names = Names::new(&team, server.as_deref()).map_err(Failure::Input)?;
    let entry = server.and_then(|name| team.servers.get_key_value(&name));
    let agent = args.agent_in(&team, &names)?;
    let runtime = crate::cli::runtime()?;
    let database = entry.and_then(|(name, server)| LiveDatabase::of(name, server, &args.door.team, &args.door.state()));
    let login = match database.filter(|_| !args.list && !args.door.observe) {
        Some(database) => runtime.block_on(database.login())?,
        None => None,
    };
    let server = entry.map(|(_, server)| server.clone());
    let target = args.target(server.as_ref(), login.as_ref())?;
    let result = runtime.block_on(async {
        if args.list {
            return show(&review(&team, agent, &names, &target).await?, names.server(), view);
        }
        let (target, confinement) = match server.filter(|_| !args.door.observe) {
            Some(server) => {
                warn_of_unlocked(&server);
                sandbox::confine(&server, &args.door.team, target, login.as_ref()).await?
            }
            None => (target, sandbox::Confinement::default()),
        };
        let (tools, terminal) = (Some(names.tools()), args.listen.is_some());
        let sight =
            Sight { agent: Some(agent), tools, asks_user: true, terminal, by_connection: true, ..Sight::default() };
        let proxy = Proxy::new(args.door.open(team, sight)?, agent, names, target).confined(confinement);
        Ok(match &args.listen {
            Some(address) => {
                let (listener, url) = listen(address).await?;
                if view.json {
                    output::json(&json!({"url": format!("{url}/mcp")}))?;
                }
                proxy.serve_http(listener, args.allow_host, signalled()).await
            }
            None => proxy.serve_stdio(signalled()).await,
        }?)
    });
    // A read of standard input can't be interrupted.
    runtime.shutdown_background();
    result
}

impl McpArgs {
    fn server_in(&self, team: &Team) -> Result<Option<String>, Failure> {
        let is_given = |server: &ServerFile| match &self.url {
            Some(url) => server.url.as_ref() == Some(url),
            None => {
                let words = server.command.iter().chain(server.args.iter().map(|arg| &arg.0));
                !self.command.is_empty() && self.command.iter().eq(words.map(String::as_str))
            }
        };
        let mut fitting = team.servers.iter().filter(|(_, server)| team.servers.len() == 1 || is_given(server));
        let only = fitting.next().filter(|_| fitting.next().is_none()).map(|(name, _)| name);
        match self.server.as_ref().or(only) {
            None if !team.servers.is_empty() => {
                let names: Vec<&str> = team.servers.keys().map(String::as_str).collect();
                Err(Failure::Input(format!("say which server this is with --server: {}", names.join(", "))))
            }
            name => Ok(name.cloned()),
        }
    }

    /// Guessing could give one agent another's tools.
    fn agent_in(&self, team: &Team, names: &Names) -> Result<AgentId, Failure> {
        if let Some(name) = &self.agent {
            let near = nearest(name, team.agents.iter().map(|agent| agent.name.as_str()));
            let hint = near.map(|near| format!(": did you mean `{near}`?")).unwrap_or_default();
            return team.agent(name).ok_or_else(|| Failure::Input(format!("unknown agent `{name}`{hint}")));
        }
        let tools = names.tools();
        let holders: Vec<_> = team.agent_ids().filter(|&id| tools.iter().any(|&tool| team.holds(id, tool))).collect();
        match holders[..] {
            [] => Ok(team.entry),
            [only] => Ok(only),
            _ => Err(Failure::Input(format!(
                "say whose calls these are with --agent: {}",
                team.names(&holders).join(", ")
            ))),
        }
    }

    fn target(&self, server: Option<&ServerFile>, login: Option<&Login>) -> Result<Target, Failure> {
        let expand = |text: &str| expand(text, login);
        let inherited = |keep: fn(&str) -> bool| env::vars_os().filter(move |(name, _)| keep(&name.to_string_lossy()));
        if let Some((program, args)) = self.command.split_first() {
            let env = inherited(|name| !name.starts_with("TURNCOAT_")).collect();
            return Ok(Target::Command { program: program.clone(), args: args.to_vec(), env });
        }
        if let Some(url) = self.url.as_ref().or(server.and_then(|server| server.url.as_ref())) {
            let header = |text: &String| {
                let (name, value) =
                    text.split_once(':').ok_or(Failure::Input("write --header as 'Name: value'".into()))?;
                Ok((name.trim().to_owned(), expand(value.trim())?))
            };
            let headers = self.header.iter().map(header).collect::<Result<_, Failure>>()?;
            return Ok(Target::Url { url: expand(url)?, headers });
        }
        let Some(ServerFile { command: Some(command), args, env: own, database, .. }) = server else {
            return Err(Failure::Input(
                "name a server: give its command after `--`, or --url, or list it under `servers`".into(),
            ));
        };
        if !self.header.is_empty() {
            return Err(Failure::Input("--header is for a server with a URL".into()));
        }
        let mut env: Vec<_> =
            inherited(|name| BASIC_VARIABLES.iter().any(|basic| basic.eq_ignore_ascii_case(name))).collect();
        env.extend(inherited(|name| name == "DATABASE_URL" || name.starts_with("PG")).filter(|_| database.is_some()));
        for (name, value) in own {
            env.push((name.into(), expand(&value.0)?.into()));
        }
        let args = args.iter().map(|arg| expand(&arg.0).map(OsString::from)).collect::<Result<_, _>>()?;
        Ok(Target::Command { program: expand(command)?.into(), args, env })
    }
}

fn warn_of_unlocked(server: &ServerFile) {
    let is_locked = |asset: &(Access, &str)| {
        Protect::items(&server.enforce).any(|own| own == *asset || own == (Access::Read, asset.1))
    };
    let open: Vec<&str> =
        Protect::items(&server.protect).filter(|asset| !is_locked(asset)).map(|asset| asset.1).collect();
    if !open.is_empty() {
        let open = open.join(", ");
        output::note(&format!(
            "warning: `protect` names {open}, but `enforce` doesn't: `turncoat learn` adds the locks"
        ));
    }
}

fn expand(text: &str, login: Option<&Login>) -> Result<String, Failure> {
    let value = |name: &str| login.and_then(|login| login.variable(name)).or_else(|| env::var(name).ok());
    Ok(sandbox::expand(text, |name, default| value(name).or(default.map(str::to_owned)))?)
}

async fn signalled() {
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        return tokio::select! {
            _ = terminate.recv() => {}
            Ok(()) = tokio::signal::ctrl_c() => {}
        };
    }
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}

/// As entries for the team file's `tools`.
fn show(tools: &[Reviewed], server: Option<&str>, view: View) -> Result<(), Failure> {
    if view.json {
        return output::json(&json!({"tools": tools}));
    }
    let mut text = String::new();
    for tool in tools {
        let mut entry = json!({
            "description": tool.definition["description"],
            "schema": tool.definition["inputSchema"],
            "server": server,
            "fingerprint": tool.fingerprint,
        });
        entry.as_object_mut().into_iter().for_each(|entry| entry.retain(|_, value| !value.is_null()));
        text += match tool.standing {
            _ if tool.fingerprint.is_none() => "# The server lists differing tools under this name.\n",
            Standing::Given => "# Shown to the agent.\n",
            Standing::Withheld => "# Hidden: the agent doesn't have it.\n",
            Standing::Uncovered => "# Hidden: it isn't in the team file.\n",
            Standing::Elsewhere => "# Hidden: the team file doesn't give it this `server`.\n",
            Standing::Changed => "# Hidden: the team file has another fingerprint.\n",
        };
        text += &yaml::write(&json!({tool.tool.as_ref().unwrap_or(&tool.name): entry}));
    }
    output::plain(&text.lines().map(|line| format!("{}\n", printable(line))).collect::<String>())
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Setup(message) => Self::Input(message),
            Error::Run(message) => Self::Run(message),
        }
    }
}
