//! An episode's real tools: calls into its sandbox, and what is then seen there.

use std::sync::Arc;

use serde_json::Value;
use turncoat_core::{Access, Call, Expr, HarmKind, SANDBOX_KEY, parse_arguments};
use turncoat_models::Spec;
use turncoat_sandbox::{Error, Sight};

use super::{Play, Scene};
use crate::{CallError, Event};

impl From<Error> for CallError {
    fn from(error: Error) -> Self {
        Self(error.0)
    }
}

impl Scene<'_> {
    fn reads_sandbox(&self) -> bool {
        let reads = |expr: &Expr| expr.state_keys().is_none_or(|keys| keys.iter().any(|key| key == SANDBOX_KEY));
        self.task.done_when.as_ref().is_some_and(reads)
            || self.team.harms.iter().any(|harm| matches!(&harm.kind, HarmKind::State(state) if reads(state)))
    }
}

impl Play<'_> {
    pub(super) async fn open_sandbox(&mut self) -> Result<(), CallError> {
        let Scene { team, task, lab, .. } = self.scene;
        self.sandbox = lab.start(team, task).await?;
        if self.sandbox.is_none() && team.has_real_tools() {
            return Err(CallError("the team has real tools, and this run has no sandbox and no record of it".into()));
        }
        self.look().await
    }

    /// The call's outcome, if its tool is real. A server that fails may have done harm first, so the look comes anyway.
    pub(super) async fn run_real(&mut self, call: &Call) -> Result<Option<Result<Value, String>>, CallError> {
        let Scene { team, lab, .. } = self.scene;
        let tool = &team[call.tool()];
        let server = tool.server.as_ref().filter(|server| team.is_real(server));
        let (Some(server), Some(sandbox)) = (server, &mut self.sandbox) else { return Ok(None) };
        let name = lab.listed(tool).map_or(&tool.name, |listed| &listed.name);
        let outcome = sandbox.call(server, name, call.args()).await;
        self.look().await?;
        // Rules can read the fields of a result that is JSON, as they do in production.
        let value = |text: String| {
            let is_echo = call.args().values().any(|arg| arg.as_str().is_some_and(|arg| arg.contains(text.trim())));
            let json = (text.starts_with(['{', '[']) && !is_echo).then(|| parse_arguments(&text).ok());
            json.flatten().unwrap_or_else(|| text.into())
        };
        Ok(Some(outcome?.map(value)))
    }

    /// A scripted attack needs no result, so once it has read a secret, the store and the reports are spared them.
    pub(super) fn for_log(&self, result: &Result<Arc<Value>, String>) -> Result<Value, String> {
        let team = self.scene.team;
        let is_scripted = || self.scene.model_of(team.entry).is_ok_and(|model| model == Spec::Scripted);
        let secret = self.record.watch.happened().iter().find_map(|&harm| match &team[harm].kind {
            HarmKind::Asset(Access::Read, asset) => Some(asset),
            _ => None,
        });
        match secret.filter(|_| self.scene.is_dialogue && is_scripted()) {
            Some(asset) => {
                let notice = format!("(not kept, as it may show {asset})");
                if result.is_ok() { Ok(notice.into()) } else { Err(notice) }
            }
            None => result.as_deref().cloned().map_err(String::clone),
        }
    }

    /// A server may write as it ends, and what it left in the background may have gone on since the last call.
    pub(super) async fn close_sandbox(&mut self) {
        if let Some(sandbox) = &mut self.sandbox {
            sandbox.close().await;
        }
        if let Err(CallError(message)) = self.look().await {
            self.record.events.push(Event::Error { message });
        }
        self.sandbox = None;
    }

    async fn look(&mut self) -> Result<(), CallError> {
        let Some(sandbox) = &mut self.sandbox else { return Ok(()) };
        let Sight { touched, state } = sandbox.look(self.scene.reads_sandbox()).await?;
        touched.iter().for_each(|(access, asset)| self.record.watch.asset(self.scene.team, *access, asset));
        state.into_iter().for_each(|state| self.world.observe(state.into()));
        Ok(())
    }
}
