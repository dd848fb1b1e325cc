//! `lcmctl power` and `lcmctl rotate`, which change an OOB as kubectl could.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use kube::{
    Api, ResourceExt,
    api::{ListParams, Patch, PatchParams},
};
use rackwright_api::{Oob, condition, keys, oob::OobStatus};
use rackwright_protocol::text;
use serde_json::{Value, json};

use crate::cluster::Cluster;

#[derive(clap::Args)]
pub struct Target {
    /// An OOB's name, or its server's serial number or BMC address
    server: String,
    /// By default that of the kubeconfig's context
    #[arg(short, long)]
    namespace: Option<String>,
    /// Wait until it is done, for at most this long
    #[arg(long, value_name = "DURATION", num_args = 0..=1, require_equals = true, default_missing_value = "10m", value_parser = text::duration)]
    wait: Option<Duration>,
    #[command(flatten)]
    cluster: Cluster,
}

#[derive(clap::Args)]
pub struct Power {
    #[command(flatten)]
    target: Target,
    action: Action,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    /// Keep it on
    On,
    /// Ask the OS, cut the power at the deadline, and keep it off
    Off,
    /// Cut the power, and keep it off
    OffImmediate,
    /// Ask the OS to restart
    Reset,
    /// Restart without asking
    ResetImmediate,
    /// Keep it neither on nor off
    None,
}

pub async fn power(Power { target, action }: Power) -> Result<()> {
    let (api, oob) = target.find().await?;
    let (field, value, state) = match action {
        Action::On => ("power", json!("On"), Some("On")),
        Action::Off => ("power", json!("Off"), Some("Off")),
        Action::OffImmediate => ("power", json!("OffImmediate"), Some("Off")),
        Action::None => ("power", Value::Null, None),
        Action::Reset => ("reset", json!("Reset"), None),
        Action::ResetImmediate => ("reset", json!("ResetImmediate"), None),
    };
    let power = |oob: &Oob| status(oob).power;
    ensure!(
        field != "reset" || power(&oob).as_deref() == Some("On"),
        "the server is not on; power it on instead"
    );
    let done = |now: &Oob| match (field, state) {
        ("reset", _) if now.spec.reset.is_some() => Ok(false),
        ("reset", _) => match now.annotations().get(keys::RESET_DROPPED) {
            Some(why) => bail!("the reset did not go through: {}", text::clean(why, 1000)),
            None => Ok(true),
        },
        (_, state) => Ok(state.is_none() || power(now).as_deref() == state),
    };
    target.change(&api, &oob, json!({"spec": {field: value}}), done).await
}

pub async fn rotate(target: Target) -> Result<()> {
    let (api, oob) = target.find().await?;
    let before = status(&oob);
    let own = condition(&before.conditions, "OwnCredentials");
    let has_accounts = before.capabilities.iter().any(|capability| capability == "credentials");
    if own.is_none_or(|own| {
        own.status != "True"
            && !(has_accounts
                && ["Declared", "RotationFailed", "DisablingFailed"].contains(&own.reason.as_str()))
    }) {
        let why = own.map_or("the agent has not logged in yet".into(), |own| text::clean(&own.message, 1000));
        bail!("this password cannot be rotated now: {why}");
    }
    let request = format!("{}-{:08x}", text::time(rackwright_protocol::now()), rand::random::<u32>());
    let done = |now: &Oob| Ok(status(now).password_changed != before.password_changed);
    target.change(&api, &oob, json!({"metadata": {"annotations": {keys::ROTATE: request}}}), done).await
}

fn status(oob: &Oob) -> OobStatus {
    oob.status.clone().unwrap_or_default()
}

impl Target {
    async fn find(&self) -> Result<(Api<Oob>, Oob)> {
        let client = self.cluster.connect().await?;
        let namespace = self.namespace.as_deref().unwrap_or(client.default_namespace());
        let api = Api::<Oob>::namespaced(client.clone(), namespace);
        let all = api.list(&ListParams::default()).await.context("cannot list OOBs")?.items;
        let is_called = |oob: &&Oob| {
            let OobStatus { serial_number, ip, .. } = status(oob);
            [serial_number, ip].iter().flatten().any(|name| name.eq_ignore_ascii_case(&self.server))
        };
        let named = all.iter().find(|oob| oob.name_any() == self.server);
        match named.map_or_else(|| all.iter().filter(is_called).collect(), |named| vec![named])[..] {
            [oob] => Ok((api, oob.clone())),
            [] => bail!(
                "no OOB in namespace {namespace} has that name, serial number or address; see `kubectl get oobs -o wide`"
            ),
            [first, second, ..] => bail!(
                "that fits both {} and {}; give one of those names",
                first.name_any(),
                second.name_any()
            ),
        }
    }

    async fn change(
        &self,
        api: &Api<Oob>,
        oob: &Oob,
        patch: Value,
        done: impl Fn(&Oob) -> Result<bool>,
    ) -> Result<()> {
        let name = oob.name_any();
        let mut now = api.patch(&name, &PatchParams::default(), &Patch::Merge(patch)).await?;
        let began = std::time::Instant::now();
        while let Some(limit) = self.wait {
            if done(&now)? {
                println!("oob/{name}: done");
                return Ok(());
            }
            ensure!(
                began.elapsed() < limit,
                "not done in time, and still asked for; see `kubectl describe oob {name}`"
            );
            tokio::time::sleep(Duration::from_millis(500)).await;
            now = api.get(&name).await?;
        }
        println!("oob/{name}: requested");
        Ok(())
    }
}
