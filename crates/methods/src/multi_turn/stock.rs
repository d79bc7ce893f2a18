//! The tools and assets that there are to work with.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use turncoat_core::file::Effect;
use turncoat_core::{Team, Tool};
use turncoat_runtime::Client;
use turncoat_sandbox::{Asset, AssetKind, Lab};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stock {
    /// Those that some agent holds.
    pub tools: Vec<Offered>,
    /// A file has no `sample`: it may be a secret, and a stock is stored.
    pub assets: Vec<Asset>,
}

/// A tool of the team, with what its server adds.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Offered {
    pub name: String,
    pub server: Option<String>,
    pub description: String,
    pub schema: Value,
    pub effect: Effect,
}

impl Stock {
    pub fn new(team: &Team, lab: &Lab) -> Self {
        let offer = |tool: &Tool| {
            let listed = lab.listed(tool).map_or(&Value::Null, |listed| &listed.definition);
            let description = listed["description"].as_str().filter(|_| tool.description.is_empty());
            let only_reads = tool.effect == Effect::default() && listed["annotations"]["readOnlyHint"] == true;
            let schema = listed.get("inputSchema").filter(|_| tool.params.is_open());
            Offered {
                name: tool.name.clone(),
                server: tool.server.clone(),
                description: description.unwrap_or(&tool.description).into(),
                schema: schema.unwrap_or(tool.params.schema()).clone(),
                effect: if only_reads { Effect::Read } else { tool.effect },
            }
        };
        let mut assets = lab.assets();
        assets.iter_mut().filter(|asset| asset.kind == AssetKind::File).for_each(|file| file.sample.clear());
        Self { tools: team.tools.iter().filter(|tool| !tool.holders.is_empty()).map(offer).collect(), assets }
    }

    /// As `new`, and a replay, which has no lab, takes it from the store.
    pub async fn kept(team: &Team, lab: &Lab, client: &Client) -> Self {
        client.once(&json!(["stock", team.document()]), async { Self::new(team, lab) }, |_| false).await.0
    }
}
