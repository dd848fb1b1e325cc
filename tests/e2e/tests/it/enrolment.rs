use std::{ops::RangeInclusive, time::Duration};

use rackwright_certs::{AgentKey, Authority, COORDINATOR_NAME, JoinToken, SigningRequest, quic};
use rackwright_e2e::{Lab, SimRack, condition, netns, object, wait_until};
use rackwright_protocol::{
    BmcId,
    bmc::{Endpoint, Protocol},
    codec::{self, MAX_FRAME, VERSIONS},
    message::{Enrol, EnrolAnswer, Hello, Issued, ToAgent, ToCoordinator},
    now,
    report::{BmcReport, Report, ServerReport},
    text,
};
use serde_json::{Value, json};

type Channel = codec::Channel<quinn::RecvStream, quinn::SendStream>;

fn bare_rack(lab: &Lab, name: &str) {
    let spec = json!({"oob": {"cidrs": ["127.9.1.0/24"]}});
    lab.apply(object("Rack", name, spec));
}

async fn dial(config: quinn::ClientConfig, versions: RangeInclusive<u16>) -> Result<Channel, String> {
    let endpoint = quinn::Endpoint::client("127.0.0.1:0".parse().unwrap()).unwrap();
    let connecting =
        endpoint.connect_with(config, "127.0.0.1:7443".parse().unwrap(), COORDINATOR_NAME).unwrap();
    let connection = connecting.await.map_err(|error| error.to_string())?;
    let (write, read) = connection.open_bi().await.map_err(|error| error.to_string())?;
    Channel::negotiate(read, write, versions, MAX_FRAME).await.map_err(|error| text::chain(&error))
}

async fn enrol(token: &str) -> (AgentKey, Issued) {
    let (token, key): (JoinToken, _) = (token.parse().unwrap(), AgentKey::generate().unwrap());
    let mut channel = dial(quic::enrolling(token.authority).unwrap(), VERSIONS).await.unwrap();
    let request =
        Enrol { rack: token.rack, secret: token.secret, signing_request: key.signing_request().unwrap() };
    channel.sender.send(&request).await.unwrap();
    (key, channel.receiver.receive::<EnrolAnswer>().await.unwrap().unwrap())
}

#[test]
fn used_expired_and_foreign_tokens_are_refused_and_logged() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    assert!(lab.lcmctl(&["rack", "token", "row-a"]).unwrap_err().contains("there is no Rack row-a"));
    bare_rack(&lab, "row-a");
    bare_rack(&lab, "row-b");
    lab.wait_reason("rack", "row-a", "NotEnrolled");
    let (token, brief) =
        (lab.token("row-a"), lab.lcmctl(&["rack", "token", "row-a", "--ttl", "1s"]).unwrap());
    let (expiry, _agent) = (now() + 1, lab.agent("agent", &token, json!({})));
    lab.wait_converged("row-a");
    wait_until("the brief token to expire", || now() > expiry);

    for (name, token, why) in [
        ("used", token.clone(), "already used"),
        ("expired", brief, "has expired"),
        ("foreign", lab.token("row-a").replace("row-a", "row-b"), "not one of this Rack's"),
    ] {
        let mut refused = lab.agent(name, &token, json!({}));
        assert!(!refused.exit().success() && refused.log().contains(why), "{name}");
        lab.coordinator.wait_for_log(why);
    }
    let mispinned = format!("{}.{}", lab.token("row-b").rsplit_once('.').unwrap().0, "0".repeat(64));
    lab.agent("mispinned", &mispinned, json!({})).wait_for_log("another CA than the join token pins");
    assert!(!lab.coordinator.log().contains(token.split('.').nth(2).unwrap()));
    lab.wait_converged("row-a");
    lab.wait_reason("rack", "row-b", "NotEnrolled");
}

#[test]
fn a_replacement_or_a_deletion_shuts_the_old_agent_out() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, mut old) = SimRack::available(&lab, 1, json!({}));
    let name = rack.server(0);
    let mut new = rack.agent(&lab, "new");
    old.wait_for_log("this agent has stopped acting");
    lab.coordinator.wait_for_log("not the agent that is enrolled");
    old.stop();
    lab.wait_converged("rack-1");
    new.stop();
    lab.wait("rack", "rack-1", "silence", |rack| condition(rack, "Connected")["status"] == "False");

    // Not even after a restart does it act on the Plan that it still holds.
    let (requests, refusals) = (rack.truth(0).requests, old.log().matches("stopped acting").count());
    old.start();
    wait_until("another refusal", || old.log().matches("stopped acting").count() > refusals);
    assert_eq!(rack.truth(0).requests, requests);

    new.start();
    lab.patch("oob", &name, json!({"power": "On"}));
    rack.wait(0, "power", |truth| truth.power_ons == 1);
    lab.kubectl(&["delete", "rack", "rack-1"]);
    new.wait_for_log("this agent has stopped acting");
    rack.declare(&lab, "Automatic");
    new.wait_for_log("has no enrolled agent");
    lab.wait_reason("rack", "rack-1", "NotEnrolled");
}

#[test]
fn an_agent_renews_its_certificate_and_outlives_the_first() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&["--agent-certificate-lifetime", "20s"]);
    bare_rack(&lab, "row-a");
    let mut agent = lab.agent("agent", &lab.token("row-a"), json!({}));
    lab.wait_converged("row-a");
    let first =
        lab.get("rack", "row-a")["status"]["agent"]["certificateExpires"].as_str().unwrap().to_owned();
    wait_until("the first certificate to expire", || text::time(now()) > first);
    agent.stop();
    agent.start();
    wait_until("a second link", || agent.log().matches("linked to the coordinator").count() == 2);
    assert_eq!(agent.log().matches("enrolled").count(), 1);
}

#[test]
fn another_cas_certificate_and_an_unknown_protocol_version_are_refused_and_logged() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    bare_rack(&lab, "row-a");
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let (key, issued) = enrol(&lab.token("row-a")).await;
        let (certificate, ca_key) = Authority::generate(now()).unwrap();
        let other = Authority::from_pem(certificate.as_bytes(), ca_key.expose().as_bytes(), now()).unwrap();
        let request = SigningRequest::parse(&key.signing_request().unwrap()).unwrap();
        let certificate =
            other.issue_agent("row-a", &request, now(), Duration::from_secs(600)).unwrap().certificate;
        let forged = Issued { certificate, ..issued.clone() };
        assert!(dial(quic::enrolled(&key, &forged).unwrap(), VERSIONS).await.is_err());
        lab.coordinator.wait_for_log("invalid peer certificate");

        let error = dial(quic::enrolled(&key, &issued).unwrap(), 900..=901).await.err().unwrap();
        assert!(error.contains("upgrade the older"), "{error}");
        lab.coordinator.wait_for_log("protocol versions 900..=901");
        assert_eq!(
            dial(quic::enrolled(&key, &issued).unwrap(), 1..=901).await.unwrap().version(),
            *VERSIONS.end()
        );
    });
}

#[test]
fn a_rack_neither_reports_on_anothers_servers_nor_hears_of_them() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, _agent) = SimRack::available(&lab, 1, json!({}));
    let before = lab.wait("oob", &rack.server(0), "its health", |oob| condition(oob, "Healthy").is_object());
    let record: Value =
        serde_json::from_str(before["metadata"]["annotations"]["rackwright.dev/server"].as_str().unwrap())
            .unwrap();
    let theirs: rackwright_protocol::ServerId = record["id"].as_str().unwrap().parse().unwrap();
    bare_rack(&lab, "other");
    let report = |id, address: &str| {
        let bmc = BmcReport {
            id,
            observed: now(),
            endpoint: Endpoint { protocol: Protocol::Redfish, address: address.parse().unwrap() },
            mac: None,
            certificate: None,
            presented: None,
            tags: vec![],
            targets: vec![],
            reachable: true,
            problem: None,
            login: None,
            inventoried: true,
            servers: vec![ServerReport::default()],
        };
        ToCoordinator::Report(Report { bmcs: vec![bmc], forgotten: vec![theirs.bmc], ..Report::default() })
    };
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let (key, issued) = enrol(&lab.token("other")).await;
        let mut channel = dial(quic::enrolled(&key, &issued).unwrap(), VERSIONS).await.unwrap();
        let hello = Hello { version: "0".into(), store: 1, machine: Default::default() };
        channel.sender.send(&ToCoordinator::Hello(hello)).await.unwrap();
        channel.sender.send(&report(theirs.bmc, "127.9.1.5:443")).await.unwrap();
        assert!(lab.wait_reason("rack", "other", "ReportRefused").contains("belongs to the Rack rack-1"));
        lab.coordinator.wait_for_log("belongs to the Rack rack-1");
        let ToAgent::Plan { plan, .. } = channel.receiver.receive().await.unwrap() else {
            panic!("no Plan came")
        };
        assert!(plan.bmcs.is_empty() && plan.servers.is_empty() && plan.filters.entries.is_empty());

        channel.sender.send(&report(BmcId(7), "127.1.1.10:8444")).await.unwrap();
        lab.coordinator.wait_for_log("127.1.1.10, which is not in spec.oob.cidrs");
    });
    assert_eq!(lab.list("oob"), [before]);
}
