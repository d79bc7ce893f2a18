//! The role of a server's `enforce` in a real database: made on the user's word, and verified at each start.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use tokio::process::Command;
use turncoat_core::file::{Protect, ServerFile};
use turncoat_core::{Access, nearest};

use super::locks::{Locks, Plan, Reach, role_name};
use super::names::{Name, resolve};
use super::programs::{INSTALL, locate};
use super::psql::Psql;
use super::{Address, literal, new_password};
use crate::Error;

const APPS: &str = "DATABASE_URL";
const ADMINS: &str = "TURNCOAT_ADMIN_DATABASE_URL";
const ROLES: &str = "TURNCOAT_DATABASE_URL";
const TABLES: &str = "SELECT coalesce(jsonb_agg(jsonb_build_object('schema', nspname, 'table', relname)), '[]') \
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace \
    WHERE relkind IN ('r', 'p', 'm') AND relpersistence <> 't' AND c.oid >= 16384";
/// Two addresses that give the same are of one database.
const IDENTITY: &str = "SELECT jsonb_build_array(session_user, current_database(), \
    extract(epoch FROM pg_postmaster_start_time())::text)";

/// The real database of a server that has a `database`.
pub struct LiveDatabase<'a> {
    name: &'a str,
    /// The entries of its `enforce` that may be tables.
    entries: Vec<(Access, &'a str)>,
    /// The team file's.
    folder: &'a Path,
    /// It holds the role's URL.
    file: PathBuf,
}

/// What a verified role gives its server.
pub struct Login {
    address: Address,
    /// The entries of `enforce` that it holds.
    pub(crate) tables: Vec<String>,
}

/// A session that may make roles, and what it works on.
struct Admin {
    psql: Psql,
    address: Address,
    app: String,
    role: String,
}

fn address_in(variable: &str) -> Result<Option<Address>, Error> {
    env::var(variable).ok().filter(|url| !url.is_empty()).map(|url| Address::parse(&url, variable)).transpose()
}

/// The session, its role, its database and when its server started. The user's own `PG` variables apply only if `is_users`.
async fn connect(address: &Address, is_users: bool) -> Result<(Psql, [String; 3]), Error> {
    let missing = || Error(format!("locks on tables need `psql`: run {INSTALL}"));
    let mut command = Command::new(locate("psql").ok_or_else(missing)?);
    for (name, _) in env::vars_os().filter(|(name, _)| !is_users && name.to_string_lossy().starts_with("PG")) {
        command.env_remove(name);
    }
    command.arg("--dbname").arg(address.url()).env("PGCONNECT_TIMEOUT", "15");
    command.envs(address.password.iter().map(|password| ("PGPASSWORD", password)));
    let mut psql = Psql::open(command).await?;
    let identity = psql.ask(IDENTITY).await?;
    Ok((psql, identity))
}

impl<'a> LiveDatabase<'a> {
    /// `state` is the folder that doors keep their state in.
    pub fn of(name: &'a str, server: &'a ServerFile, team_file: &'a Path, state: &Path) -> Option<Self> {
        server.database.as_ref()?;
        let entries = Protect::items(&server.enforce).filter(|(_, asset)| !asset.contains('/')).collect();
        let file = state.join(format!("{}.url", role_name("database", name)));
        Some(Self { name, entries, folder: team_file.parent().unwrap_or(team_file), file })
    }

    /// Where `apply` keeps the role's URL, password and all.
    pub fn file(&self) -> &Path {
        &self.file
    }

    /// The statements that make the role with this reach, or with none remove it. It changes nothing.
    pub async fn plan(&self, reach: Option<Reach>) -> Result<Plan, Error> {
        self.plan_with(&mut self.admin().await?, reach).await.map(|(plan, _)| plan)
    }

    /// Runs the plan, if it is still the one whose `code` the user has seen.
    pub async fn apply(&self, reach: Option<Reach>, code: &str) -> Result<(), Error> {
        let mut admin = self.admin().await?;
        let (plan, locked) = self.plan_with(&mut admin, reach).await?;
        if plan.code() != code {
            return Err(Error(format!("`{code}` isn't this plan's code: read the plan, without --apply")));
        }
        let Admin { mut psql, address, app, role } = admin;
        let unchanged = |why: Error| Error(format!("{why}\nNothing was changed."));
        if reach.is_none() {
            let statements = plan.statements.join("\n");
            psql.run(&format!("BEGIN; SET LOCAL lock_timeout = '5s';\n{statements}\nCOMMIT;"))
                .await
                .map_err(unchanged)?;
            return if self.file.exists() { Ok(fs::remove_file(&self.file)?) } else { Ok(()) };
        }
        let locks = Locks { app: &app, role: &role, locked: &locked };
        if plan.statements.last() != Some(&password_line(&role)) {
            return locks.apply(&mut psql, &plan, "").await.map_err(unchanged);
        }
        // The file is written first, so that no password is set that nobody has.
        let (password, folder) = (new_password(), self.file.parent().unwrap_or(&self.file));
        let unwritable = |error: std::io::Error| Error(format!("{} can't be written: {error}", self.file.display()));
        let mut file =
            fs::create_dir_all(folder).and_then(|()| tempfile::NamedTempFile::new_in(folder)).map_err(unwritable)?;
        writeln!(file, "{}", address.for_role(&role, &password).secret_url()).map_err(unwritable)?;
        // The server may log statements, so it gets only a verifier.
        let verifier = postgres_protocol::password::scram_sha_256(password.as_bytes());
        let set = format!("ALTER ROLE {role} PASSWORD {};", literal(&verifier));
        locks.apply(&mut psql, &plan, &set).await.map_err(unchanged)?;
        file.persist(&self.file).map(drop).map_err(|error| unwritable(error.error))
    }

    /// Logs in as the role, and fails unless it really lacks the rights. `None` if no table is locked.
    pub async fn login(&self) -> Result<Option<Login>, Error> {
        let advice = format!("`turncoat guard database --server {}` shows the SQL that makes such a role", self.name);
        let address = match address_in(ROLES)?.map_or_else(|| self.stored(), |address| Ok(Some(address)))? {
            _ if self.entries.is_empty() => return Ok(None),
            Some(address) => address,
            None => {
                return Err(Error(format!(
                    "`{}` needs a database role without the right, and {ROLES} isn't set. {advice}. (Write a path as `./{0}`.)",
                    self.entries[0].1
                )));
            }
        };
        let (mut psql, [role, ..]) = connect(&address, false).await?;
        let locked = self.tables(&mut psql).await?;
        let verified = Locks { app: "", role: &role, locked: &locked }.verify(&mut psql).await;
        verified.map_err(|why| Error(format!("{why}\n{advice}")))?;
        Ok(Some(Login { address, tables: locked.iter().map(|(_, asset)| (*asset).to_owned()).collect() }))
    }

    fn stored(&self) -> Result<Option<Address>, Error> {
        fs::read_to_string(&self.file).ok().map(|url| Address::parse(&url, &self.file.to_string_lossy())).transpose()
    }

    async fn admin(&self) -> Result<Admin, Error> {
        let address = address_in(APPS)?.ok_or_else(|| Error(format!("set {APPS} to the application's own URL")))?;
        let (mut psql, [app, database, started]) = connect(&address, true).await?;
        if let Some(admins) = address_in(ADMINS)? {
            let (own, own_start);
            (psql, [_, own, own_start]) = connect(&admins, true).await?;
            if (&own, own_start) != (&database, started) {
                return Err(Error(format!("{ADMINS} and {APPS} must lead to the same database")));
            }
        }
        if !psql.ask("SELECT to_jsonb(rolsuper OR rolcreaterole) FROM pg_roles WHERE rolname = current_user").await? {
            return Err(Error(format!(
                "set {ADMINS} to the URL of a role that may create roles, in the same database"
            )));
        }
        Ok(Admin { psql, address, app, role: role_name(&database, self.name) })
    }

    async fn plan_with(
        &self,
        admin: &mut Admin,
        reach: Option<Reach>,
    ) -> Result<(Plan, Vec<(Access, &'a str)>), Error> {
        let Admin { psql, app, role, .. } = admin;
        let Some(reach) = reach else {
            return Ok((Locks { app, role, locked: &[] }.plan_removal(psql).await?, Vec::new()));
        };
        let locked = self.tables(psql).await?;
        if locked.is_empty() {
            return Err(Error(format!(
                "the `enforce` of `{}` names no table: `turncoat learn` adds the locks",
                self.name
            )));
        }
        let mut plan = Locks { app, role, locked: &locked }.plan(psql, reach).await?;
        let is_new = plan.statements.first().is_some_and(|first| *first == format!("CREATE ROLE {role} LOGIN;"));
        if is_new || self.stored()?.is_none() && address_in(ROLES)?.is_none() {
            plan.statements.push(password_line(role));
        }
        Ok((plan, locked))
    }

    /// The entries that are tables. Any other must be a path, or a misspelt table would go unlocked.
    async fn tables(&self, psql: &mut Psql) -> Result<Vec<(Access, &'a str)>, Error> {
        let names: Vec<Name> = psql.ask(TABLES).await?;
        let (tables, others): (Vec<_>, Vec<_>) =
            self.entries.iter().partition(|(_, it)| !resolve(it, &names).is_empty());
        let is_path = |asset: &str| asset.contains(['*', '?', '~']) || self.folder.join(asset).exists();
        let Some((_, asset)) = others.into_iter().find(|(_, asset)| !is_path(asset)) else { return Ok(tables) };
        let names: Vec<String> = names.iter().map(Name::to_string).collect();
        let hint = nearest(asset, names.iter().map(String::as_str)).map(|near| format!(": did you mean `{near}`?"));
        Err(Error(format!("`{asset}` can't be locked, as it is no table or path{}", hint.unwrap_or_default())))
    }
}

fn password_line(role: &str) -> String {
    format!("-- {role} gets a random password, which is never shown.")
}

impl Login {
    /// What `${NAME}` stands for in the server's settings.
    pub fn variable(&self, wanted: &str) -> Option<String> {
        self.address.variables().into_iter().find(|(name, _)| *name == wanted).map(|(_, value)| value)
    }

    /// Gives a server this login in place of any other. One that it would still have is an error.
    pub(crate) fn replace(&self, args: &[OsString], env: &mut Vec<(OsString, OsString)>) -> Result<(), Error> {
        let is_other = |text: &OsString| {
            let text = text.to_string_lossy().replace(&self.address.url(), "");
            ["postgres://", "postgresql://", "postgresql+"].iter().any(|start| text.contains(start))
        };
        env.retain(|(name, _)| name != APPS && !name.to_string_lossy().starts_with("PG"));
        let holder = env.iter().find(|(_, value)| is_other(value)).map(|(name, _)| name.to_string_lossy());
        if let Some(holder) = holder.or(args.iter().any(is_other).then_some("an argument".into())) {
            return Err(Error(format!(
                "{holder} gives the server a database URL of its own, which no lock holds: write `${{{APPS}}}` there, in the team file"
            )));
        }
        if self.address.password.iter().any(|password| args.iter().any(|arg| arg.to_string_lossy().contains(password)))
        {
            return Err(Error("anyone can see a password in a server's `args`: give it in `env`".into()));
        }
        env.extend(self.address.variables().into_iter().map(|(name, value)| (name.into(), value.into())));
        Ok(())
    }
}
