//! `turncoat guard database`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use turncoat::report::printable;
use turncoat::sandbox::{LiveDatabase, Plan, Reach};

use crate::cli::args::View;
use crate::cli::{Failure, files, output};

#[derive(Args)]
#[command(after_help = "DATABASE_URL is the application's own. If its role can't create roles, \
    set TURNCOAT_ADMIN_DATABASE_URL too. Without --apply, the database is only read.")]
pub struct DatabaseArgs {
    /// The team file
    team: PathBuf,
    /// Which of the team file's servers this is. It may be left out if only one has a `database`
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// Let the role change the other tables' rows, but give it no DDL
    #[arg(long)]
    rows_only: bool,
    /// Remove the role, and give back all that was moved
    #[arg(long, conflicts_with = "rows_only")]
    undo: bool,
    /// Run the SQL that was shown with this code
    #[arg(long, value_name = "CODE")]
    apply: Option<String>,
    /// The folder for the role's URL, as `guard mcp` has it [default: .turncoat beside the team file]
    #[arg(long, value_name = "FOLDER", env = "TURNCOAT_STATE")]
    state: Option<PathBuf>,
}

pub fn database(args: &DatabaseArgs, view: View) -> Result<(), Failure> {
    let (team, _) = files::team(&args.team)?;
    let state = super::state_folder(args.state.as_deref(), &args.team);
    let servers = team.servers.iter().filter(|(name, _)| args.server.as_ref().is_none_or(|given| given == *name));
    let databases: Vec<_> =
        servers.filter_map(|(name, server)| LiveDatabase::of(name, server, &args.team, &state)).collect();
    let [database] = &databases[..] else {
        return Err(Failure::Input("name one server that has a `database`, with --server".into()));
    };
    let reach = (!args.undo).then_some(if args.rows_only { Reach::Rows } else { Reach::Everything });
    let runtime = crate::cli::runtime()?;
    let Some(code) = &args.apply else { return show(&runtime.block_on(database.plan(reach))?, reach, view) };
    runtime.block_on(database.apply(reach, code))?;
    let file = Some(database.file()).filter(|file| file.exists());
    match (reach, file) {
        _ if view.json => output::json(&json!({"applied": code, "url_file": file})),
        (None, _) => output::plain("The role is gone, and all that it held is back with its owners.\n"),
        (_, None) => output::plain("The role is ready, and verified.\n"),
        (_, Some(file)) => output::plain(&format!(
            "The role is ready, and verified. `guard mcp` reads its URL from {}, which is a secret.\n",
            file.display()
        )),
    }
}

/// All that isn't a statement is a comment, so that the text can be kept or reviewed as SQL.
fn show(plan: &Plan, reach: Option<Reach>, view: View) -> Result<(), Failure> {
    let mut notes = plan.notes.clone();
    if reach == Some(Reach::Everything) {
        notes.push(
            "with DDL, the role can leave a trigger or a function that the application's own sessions then run, with \
             their rights. --rows-only closes that route"
                .into(),
        );
    }
    if view.json {
        return output::json(&json!({"statements": plan.statements, "notes": notes, "code": plan.code()}));
    }
    let last = match plan.statements.is_empty() {
        true => "-- There is nothing to change.".into(),
        false => format!("-- Nothing has been changed. To run this in one transaction, add --apply {}", plan.code()),
    };
    let lines =
        plan.statements.iter().cloned().chain(notes.iter().map(|note| format!("-- Note: {note}."))).chain([last]);
    output::plain(&lines.map(|line| format!("{}\n", printable(&line))).collect::<String>())
}
