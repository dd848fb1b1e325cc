use rackwright_api::Condition;
use serde_json::{Value, json};

use super::{
    Severity::{Error, Warning},
    *,
};
use crate::doctor::facts::Summary;

const NOW: UnixTime = 1_800_000_000;

fn condition(kind: &str, holds: bool, reason: &str, message: &str, age: u64) -> Condition {
    let (status, since) = (if holds { "True" } else { "False" }, text::time(NOW - age));
    from(
        json!({"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": since}),
    )
}

fn from<T: serde::de::DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn object(name: &str, ready: Condition) -> Summary {
    Summary {
        namespace: "default".into(),
        name: name.into(),
        rack: Some("r".into()),
        conditions: vec![ready],
        has_error: false,
    }
}

fn lease(holder: Option<&str>, age: u64) -> Read<Option<Lease>> {
    let renewed = text::time(NOW - age).replace('Z', ".000000Z");
    Ok(Some(from(json!({"metadata": {}, "spec": {"holderIdentity": holder, "renewTime": renewed}}))))
}

fn sound() -> Installation {
    let ready = || condition("Ready", true, "Ready", "", DAY);
    let agent = json!({"version": VERSION, "protocolVersion": 1, "address": "", "certificateExpires": text::time(NOW + 300 * DAY)});
    let status =
        json!({"agent": agent, "conditions": [condition("Connected", true, "Connected", "", DAY), ready()]});
    Installation {
        kubernetes: "v1".into(),
        system_namespace: "system".into(),
        crds: Ok(vec![(Rack::crd_name().into(), CrdState::Current), ("other".into(), CrdState::Current)]),
        authority: Ok(Some(NOW + 1000 * DAY)),
        lease: lease(Some("a"), 2),
        racks: Ok(vec![Rack { status: Some(from(status)), ..Rack::new("r", Default::default()) }]),
        pools: Ok(vec![object("p", ready())]),
        servers: Ok(vec![object("s", ready())]),
        hosts: Ok(vec![object("s", ready())]),
    }
}

/// Each has a remedy.
fn faults(api: Coordinator, change: impl FnOnce(&mut Installation)) -> Vec<Finding> {
    let mut installation = sound();
    change(&mut installation);
    let mut findings = judge(&Facts { cluster: Ok(installation), api }, NOW, 1800);
    assert!(findings.iter().all(|it| it.remedy.is_some() == (it.severity != Severity::Ok)), "{findings:#?}");
    findings.retain(|finding| finding.severity != Severity::Ok);
    findings
}

fn verdicts(findings: &[Finding]) -> Vec<(Severity, &str)> {
    findings.iter().map(|finding| (finding.severity, finding.reason.as_str())).collect()
}

fn rack(it: &mut Installation) -> &mut rackwright_api::rack::RackStatus {
    it.racks.as_mut().unwrap()[0].status.as_mut().unwrap()
}

#[test]
fn each_fault_alone_is_found_and_nothing_else() {
    type Case = (fn(&mut Installation), &'static [(Severity, &'static str)]);
    fn expires(it: &mut Installation, at: UnixTime) {
        rack(it).agent.as_mut().unwrap().certificate_expires = from(json!(text::time(at)));
    }
    fn ignores(it: &mut Installation, reason: &str) {
        let client = json!({"mac": "m", "via": "", "reason": reason, "message": "full; enlarge it", "since": text::time(NOW)});
        rack(it).ignored_clients = from(json!([client, client]));
    }
    fn only(reason: &str, age: u64) -> Read<Vec<Summary>> {
        Ok(vec![object("a", condition("Ready", false, reason, "no semicolon", age))])
    }
    let cases: [Case; 26] = [
        (|_| {}, &[]),
        (|it| it.lease = Ok(None), &[]),
        (|it| it.lease = lease(Some("a"), 100), &[(Warning, "NoLeader")]),
        (|it| it.crds.as_mut().unwrap()[0].1 = CrdState::Missing, &[(Error, "CrdMissing")]),
        (|it| it.crds.as_mut().unwrap()[1].1 = CrdState::Missing, &[(Warning, "CrdMissing")]),
        (|it| it.crds.as_mut().unwrap()[0].1 = CrdState::Foreign, &[(Error, "CrdForeign")]),
        (|it| it.crds.as_mut().unwrap()[0].1 = CrdState::Other, &[(Warning, "CrdDiffers")]),
        (|it| it.authority = Ok(None), &[(Error, "CaMissing")]),
        (|it| it.authority = Ok(Some(NOW + DAY)), &[(Warning, "CaExpiry")]),
        (|it| it.authority = Ok(Some(NOW)), &[(Error, "CaExpiry")]),
        (|it| it.racks = Ok(vec![]), &[(Warning, "NoRack")]),
        (|it| it.hosts = Err("forbidden".into()), &[(Warning, "NotChecked")]),
        (|it| it.racks.as_mut().unwrap()[0].metadata.generation = Some(2), &[(Warning, "NotReconciled")]),
        (|it| it.racks.as_mut().unwrap()[0].spec.oob.scan = true, &[(Warning, "NoFilters")]),
        (|it| rack(it).agent.as_mut().unwrap().version = "0.0.1".into(), &[(Warning, "VersionSkew")]),
        (|it| expires(it, NOW + DAY), &[(Warning, "CertificateExpiring")]),
        (|it| expires(it, NOW), &[(Error, "CertificateExpired")]),
        (|it| ignores(it, "PoolExhausted"), &[(Warning, "PoolExhausted")]),
        (|it| ignores(it, "Unknown"), &[]),
        (|it| it.pools = only("Exhausted", 0), &[(Warning, "Exhausted")]),
        (|it| it.pools = only("Overlap", 0), &[(Error, "Overlap")]),
        (|it| it.servers = only("CredentialsRejected", 0), &[(Warning, "CredentialsRejected")]),
        (|it| it.servers = only("SettingUp", 60), &[]),
        (|it| it.servers = only("Maintenance", DAY), &[]),
        (|it| it.hosts = only("Booting", 60), &[]),
        (|it| it.hosts = only("Booting", 1800), &[(Warning, "Booting")]),
    ];
    for (index, (change, expected)) in cases.into_iter().enumerate() {
        assert_eq!(verdicts(&faults(Coordinator::Ready, change)), expected, "case {index}");
    }
    let leaderless = faults(Coordinator::NotReady, |it| it.lease = lease(None, 1));
    assert_eq!(verdicts(&leaderless), [(Error, "NotReady"), (Error, "NoLeader")]);
}

#[test]
fn a_silent_rack_is_told_once_beside_its_other_problems_and_its_servers_are_not() {
    let findings = faults(Coordinator::Ready, |it| {
        rack(it).conditions = vec![
            condition("Connected", false, "RackSilent", "silent; call it", DAY),
            condition(
                "Ready",
                false,
                "FiltersMissing",
                "no filters; add some. Also: silent; call it. Also: odd",
                DAY,
            ),
        ];
        it.servers = Ok(vec![object("s", condition("Ready", false, "RackSilent", "", DAY))]);
    });
    assert_eq!(verdicts(&findings), [(Error, "RackSilent"), (Error, "FiltersMissing"), (Error, "NotReady")]);
    assert_eq!(
        (findings[1].message.as_str(), findings[1].remedy.as_deref()),
        ("no filters", Some("add some"))
    );
}

#[test]
fn ten_thousand_servers_with_one_fault_are_one_finding_whose_text_is_tame() {
    let rejected = condition("Ready", false, "CredentialsRejected", "no\x1b[2J; correct\nit", 0);
    let all = (0..10_000).map(|index| object(&format!("s{index}"), rejected.clone())).collect();
    let [finding] = &faults(Coordinator::Ready, |it| it.servers = Ok(all))[..] else { panic!() };
    assert_eq!(finding.subject, "OOB default/s0, s1, s2, s3, s4 and 9995 more");
    assert!(finding.message.ends_with(": no [2J"), "{finding:?}");
    assert!(finding.remedy.as_ref().unwrap().starts_with("correct it. `lcmctl explain -n default s0`"));
}
