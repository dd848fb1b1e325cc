//! `lcmctl rack`.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use k8s_openapi::{
    ByteString,
    api::core::v1::{ConfigMap, Secret},
};
use kube::{
    Api, Resource, ResourceExt,
    api::{ObjectMeta, PostParams},
};
use rackwright_api::{Rack, keys};
use rackwright_certs::{Authority, JoinToken, Roster};
use rackwright_protocol::{now, text};

use crate::cluster::Cluster;

const ATTEMPTS: usize = 20;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a join token. It enrols one agent, which then replaces any that the rack had
    Token {
        rack: String,
        /// How long the token can be used
        #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = text::duration)]
        ttl: Duration,
        #[command(flatten)]
        cluster: Cluster,
        /// As given to the coordinator
        #[arg(long, value_name = "NAME", default_value = keys::SYSTEM_NAMESPACE)]
        system_namespace: String,
    },
}

pub async fn run(Command::Token { rack, ttl, cluster, system_namespace }: Command) -> Result<()> {
    let client = cluster.connect().await?;
    let published =
        Api::<ConfigMap>::namespaced(client.clone(), &system_namespace).get_opt(keys::AUTHORITY).await;
    let published = published.context("cannot use the Kubernetes API")?;
    let certificate = published.and_then(|map| map.data?.remove(keys::AUTHORITY_CERTIFICATE)).with_context(|| {
        format!("namespace {system_namespace} holds no CA; start the coordinator first, or give its --system-namespace")
    })?;
    let found = Api::<Rack>::all(client.clone()).get_opt(&rack).await?;
    let rack = found.with_context(|| format!("there is no Rack {rack}; apply it first"))?;

    let token = JoinToken::generate(&rack.name_any(), Authority::fingerprint_of(certificate.as_bytes())?);
    let expires = now() + ttl.as_secs();
    register(&Api::namespaced(client, &system_namespace), &rack, &token, expires).await?;
    eprintln!("This token enrols one agent, until {}.", text::time(expires));
    println!("{}", token.reveal());
    Ok(())
}

async fn register(secrets: &Api<Secret>, rack: &Rack, token: &JoinToken, expires: u64) -> Result<()> {
    let name = keys::roster_name(&rack.uid().unwrap_or_default());
    for _ in 0..ATTEMPTS {
        let stored = secrets.get_opt(&name).await?;
        let metadata = ObjectMeta {
            name: Some(name.clone()),
            labels: Some([(keys::RACK.to_owned(), rack.name_any())].into()),
            owner_references: Some(rack.owner_ref(&()).into_iter().collect()),
            ..ObjectMeta::default()
        };
        let mut secret = stored.clone().unwrap_or(Secret { metadata, ..Secret::default() });
        let mut roster = Roster::from_data(
            secret.data.iter().flatten().map(|(key, value)| (key.as_str(), value.0.as_slice())),
        );
        roster.add_token(&token.secret, now(), expires);
        secret.data =
            Some(roster.0.into_iter().map(|(key, value)| (key, ByteString(value.into_bytes()))).collect());
        let written = match stored {
            Some(_) => secrets.replace(&name, &PostParams::default(), &secret).await,
            None => secrets.create(&PostParams::default(), &secret).await,
        };
        match written {
            Err(kube::Error::Api(status)) if status.code == 409 => {}
            written => return written.map(drop).context("cannot store the token"),
        }
    }
    bail!("others keep changing the Secret {name}; try again")
}
