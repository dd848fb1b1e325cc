//! Who may enrol, and who may speak for a rack. Both ask the API server, never the cache.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use anyhow::{Result, bail};
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{Api, ResourceExt, api::PostParams};
use rackwright_api::{Rack, keys};
use rackwright_certs::{AgentCertificate, Roster, SigningRequest};
use rackwright_protocol::{
    message::{CLOSE_REFUSED, Enrol, EnrolAnswer, ToCoordinator},
    now,
    report::Problem,
    text,
};

use super::Channel;
use crate::{cluster, context::Context, meta::Meta, racks::roster_of, world::Agent, write::Notice};

static SESSIONS: AtomicU64 = AtomicU64::new(0);

pub async fn enrol(context: &Context, connection: &quinn::Connection, mut channel: Channel) -> Result<()> {
    let request: Enrol = channel.receiver.receive().await?;
    let answer = redeem(context, &request).await?;
    channel.sender.send(&answer).await?;
    let (rack, peer) = (text::clean(&request.rack, 63), connection.remote_address());
    match &answer {
        Ok(_) => tracing::info!(rack, %peer, "an agent enrolled"),
        Err(why) => tracing::warn!(rack, %peer, "refused an enrolment: {why}"),
    }
    // Closing first could drop the answer.
    let _ = tokio::time::timeout(Duration::from_secs(5), connection.closed()).await;
    Ok(())
}

/// The outer error is the coordinator's own trouble, after which the agent tries again.
async fn redeem(context: &Context, request: &Enrol) -> Result<EnrolAnswer> {
    let signing_request = SigningRequest::parse(&request.signing_request)?;
    loop {
        let Some((rack, Some(mut secret))) = look_up(context, &request.rack).await? else {
            return Ok(Err(rackwright_certs::Refusal::Unknown.to_string()));
        };
        let mut roster: Roster = roster_of(&secret);
        if let Err(refusal) = roster.redeem(&request.secret, signing_request.key(), now()) {
            return Ok(Err(refusal.to_string()));
        }
        secret.data =
            Some(roster.0.into_iter().map(|(key, value)| (key, ByteString(value.into_bytes()))).collect());
        // Conditional on its version, so of two agents with one token only one gets past here.
        match rosters(context).replace(&secret.name_any(), &PostParams::default(), &secret).await {
            Err(error) if cluster::is_conflict(&error) => continue,
            written => {
                let written = written?;
                context.change(|world| world.put(written, false));
            }
        }
        let notice = Notice::normal(Problem::new(
            "Enrolled",
            format!("the agent's key is now {}", signing_request.key()),
        ));
        cluster::tell(context.client.clone(), kube::Resource::object_ref(&rack, &()), notice, now()).await;
        let lifetime = context.options.agent_certificate_lifetime;
        return Ok(Ok(context.authority.issue_agent(&request.rack, &signing_request, now(), lifetime)?));
    }
}

/// Checks that the certificate's key is still its rack's agent, and reads the agent's first words.
pub async fn admit(
    context: &Context,
    connection: &quinn::Connection,
    channel: &mut Channel,
    certificate: AgentCertificate,
) -> Result<Agent> {
    let refuse = |why: String| {
        connection.close(CLOSE_REFUSED.into(), why.as_bytes());
        Err(anyhow::anyhow!(why))
    };
    let name = &certificate.rack;
    let rack = match look_up(context, name).await? {
        None => return refuse(format!("the Rack {name} does not exist")),
        Some((rack, Some(secret))) if roster_of(&secret).agent_key() == Some(certificate.key) => {
            context.change(|world| {
                world.put(secret, false);
                world.put(rack.clone(), false);
            });
            rack
        }
        // Such as after a restore. The agent is not let in, and has no successor to make way for.
        Some((_, roster)) if roster.as_ref().and_then(|secret| roster_of(secret).agent_key()).is_none() => {
            let why = format!(
                "the Rack {name} has no enrolled agent; give this one a token from `lcmctl rack token {name}`"
            );
            connection.close(0u8.into(), why.as_bytes());
            bail!(why);
        }
        Some(_) => {
            let remedy = format!("to make it that, give it a new token from `lcmctl rack token {name}`");
            return refuse(format!("this is not the agent that is enrolled for the Rack {name}; {remedy}"));
        }
    };
    let (ToCoordinator::Hello(hello), ToCoordinator::Report(report)) =
        (channel.receiver.receive().await?, channel.receiver.receive().await?)
    else {
        bail!("the agent of {name} did not begin with Hello and a Report");
    };
    let mut agent = Agent {
        session: SESSIONS.fetch_add(1, Ordering::Relaxed),
        connected: true,
        rack_uid: rack.uid().unwrap_or_default(),
        address: connection.remote_address().ip(),
        protocol_version: channel.version(),
        certificate,
        hello,
        rack: Default::default(),
        bmcs: Default::default(),
        readings: Default::default(),
        bytes: 0,
    };
    agent.absorb(report)?;
    Ok(agent)
}

/// A Rack and its roster.
async fn look_up(context: &Context, name: &str) -> Result<Option<(Rack, Option<Secret>)>> {
    // The name goes into a URL.
    if name.is_empty() || name.len() > 63 || !name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-') {
        return Ok(None);
    }
    let rack = Api::<Rack>::all(context.client.clone()).get_opt(name).await?;
    let Some(rack) = rack.filter(|rack| !rack.is_deleted()) else {
        // An API server that is starting says "not found" of whole kinds.
        anyhow::ensure!(
            context.world().is_synced() && context.world().rack(name).is_none(),
            "the coordinator is not ready"
        );
        return Ok(None);
    };
    let roster = rosters(context).get_opt(&keys::roster_name(&rack.uid().unwrap_or_default())).await?;
    Ok(Some((rack, roster)))
}

fn rosters(context: &Context) -> Api<Secret> {
    Api::namespaced(context.client.clone(), &context.options.system_namespace)
}
