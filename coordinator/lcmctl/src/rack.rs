//! `lcmctl rack`. It goes through Kubernetes, whose RBAC thereby says who may enrol an agent.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, bail};
use k8s_openapi::{
    ByteString,
    api::core::v1::{ConfigMap, Secret},
};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{ObjectMeta, PostParams},
    config::{KubeConfigOptions, Kubeconfig},
};
use rackwright_api::{Rack, keys};
use rackwright_certs::{Authority, JoinToken, Roster};
use rackwright_protocol::{now, text};

const ATTEMPTS: usize = 20;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a join token. It enrols one agent, which then replaces any that the rack had
    Token {
        rack: String,
        /// How long the token can be used
        #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = text::duration)]
        ttl: Duration,
        /// By default $KUBECONFIG or ~/.kube/config
        #[arg(long, value_name = "FILE")]
        kubeconfig: Option<PathBuf>,
        /// As given to the coordinator
        #[arg(long, value_name = "NAME", default_value = keys::SYSTEM_NAMESPACE)]
        system_namespace: String,
    },
}

pub async fn run(Command::Token { rack, ttl, kubeconfig, system_namespace }: Command) -> Result<()> {
    let config = match kubeconfig {
        Some(path) => {
            kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &KubeConfigOptions::default())
                .await?
        }
        None => kube::Config::infer()
            .await
            .map_err(|_| anyhow::anyhow!("found no cluster; set KUBECONFIG or give --kubeconfig"))?,
    };
    let client = Client::try_from(config)?;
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
