//! Images on their way into a BMC. `curl` makes the uploads.

use std::path::PathBuf;

use rackwright_sim::{
    Phase, Vendor,
    firmware::{
        ApplyTime,
        Component::{self, Bios, Bmc},
        Image, Outcome, Refusal, Step, Verdict, Way, peak_flashing, write_repository,
    },
};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::rig::{BMC_PORT, Rig};

const NEW: &str = "3.0.0";
const ON_RESET: &str =
    r#"UpdateParameters={"Targets":[],"@Redfish.OperationApplyTime":"OnReset"};type=application/json"#;

struct Package {
    file: PathBuf,
    url: String,
}

fn publish(rig: &Rig, image: Image) -> Package {
    let name = format!("repository/{}/{}", json!(image.vendor).as_str().unwrap(), image.filename());
    write_repository(&rig.dir.path().join("repository"), &[image]).unwrap();
    Package { file: rig.dir.path().join(&name), url: rig.url(&format!("/{name}")) }
}

async fn start(vendor: Vendor, component: Component, mut defaults: Value) -> (Rig, Package) {
    defaults["profile"] = json!(vendor);
    let rig = Rig::start(|_| json!({"servers": 2, "defaults": defaults})).await;
    let package = publish(&rig, Image { payload_bytes: 300_000, ..Image::new(vendor, component, NEW) });
    (rig, package)
}

/// The request for this way, to the URI that server `index` advertises for it.
async fn curl(rig: &Rig, index: u8, way: Way, package: &Package) -> Command {
    let service = rig.read("/UpdateService").await;
    let mut command = Command::new("curl");
    command
        .args(["-q", "-ksi", "--noproxy", "*", "-u", "admin:factory-secret", "-H", "Expect:"])
        .kill_on_drop(true);
    let file = package.file.display();
    let uri = match way {
        Way::Multipart => {
            command.args(["-F", ON_RESET, "-F", &format!("UpdateFile=@{file}")]);
            &service["MultipartHttpPushUri"]
        }
        Way::Push => {
            command.args([
                "-H",
                "Content-Type: application/octet-stream",
                "--data-binary",
                &format!("@{file}"),
            ]);
            &service["HttpPushUri"]
        }
        Way::SimpleUpdate => {
            command.args([
                "-H",
                "Content-Type: application/json",
                "-d",
                &json!({"ImageURI": package.url}).to_string(),
            ]);
            &service["Actions"]["#UpdateService.SimpleUpdate"]["target"]
        }
    };
    command.arg(format!("https://{}:{BMC_PORT}{}", rig.network.host(10 + index), uri.as_str().unwrap()));
    command.stdout(std::process::Stdio::piped());
    command
}

/// The answer's status line, headers and body.
async fn answer(mut command: Command) -> String {
    String::from_utf8(command.output().await.unwrap().stdout).unwrap()
}

#[tokio::test]
async fn each_vendor_takes_an_image_in_its_own_way() {
    for (vendor, way, location, body) in [
        (Vendor::Generic, Way::Push, true, true),
        (Vendor::Dell, Way::Multipart, true, false),
        (Vendor::Hpe, Way::SimpleUpdate, true, true),
        (Vendor::Lenovo, Way::Multipart, false, true),
        (Vendor::Supermicro, Way::Multipart, true, true),
        (Vendor::Openbmc, Way::Push, true, true),
    ] {
        let (rig, package) = start(vendor, Bios, json!({"requireIfMatch": false, "pxeSeconds": 0})).await;
        if way == Way::Push {
            let options = json!({"HttpPushUriOptions": {"HttpPushUriApplyTime": {"ApplyTime": "OnReset"}}});
            assert_eq!(
                rig.redfish("PATCH", "/UpdateService").json(&options).send().await.unwrap().status(),
                204
            );
        }
        let answer = answer(curl(&rig, 0, way, &package).await).await;
        assert!(answer.starts_with("HTTP/1.1 202"), "{vendor:?}: {answer}");
        assert_eq!(
            (answer.contains("location: /redfish"), answer.contains(r#""TaskState":"New""#)),
            (location, body)
        );

        let truth = rig.until(|truth| truth.firmware.step == Some(Step::Staged)).await;
        let received = &truth.firmware.images[0];
        let size = package.file.metadata().unwrap().len();
        assert_eq!(
            (received.way, received.bytes, received.verdict, truth.boots),
            (way, size, Verdict::Valid, 0)
        );
        assert_eq!(received.apply_time, (vendor != Vendor::Hpe).then_some(ApplyTime::OnReset));
        let truth = rig.change(json!({"holdAt": ["applying"], "power": "On"})).await;
        assert_eq!((truth.firmware.held, truth.phase), (Some(Step::Applying), Phase::Firmware));
        rig.change(json!({"holdAt": []})).await;
        assert_eq!(rig.until(|truth| truth.phase == Phase::NoBootDevice).await.firmware.running[&Bios], NEW);
    }
}

#[tokio::test]
async fn some_ways_are_refused_before_a_byte_counts() {
    for (vendor, way, status, refusal) in [
        (Vendor::Supermicro, Way::SimpleUpdate, 403, Refusal::Unlicensed),
        (Vendor::Hpe, Way::Push, 415, Refusal::VendorOnly),
        (Vendor::Dell, Way::Multipart, 411, Refusal::Chunked),
    ] {
        let (rig, package) = start(vendor, Bios, json!({})).await;
        let mut command = curl(&rig, 0, way, &package).await;
        command.args(["-H", "Transfer-Encoding: chunked"]);
        assert!(answer(command).await.starts_with(&format!("HTTP/1.1 {status}")), "{vendor:?}");
        let truth = rig.truth().await.firmware;
        assert_eq!((truth.refusals, truth.images.len()), (vec![(way, refusal)], 0));
    }
}

#[tokio::test]
async fn a_bad_file_is_rejected_by_every_way() {
    let (rig, good) = start(Vendor::Generic, Bios, json!({"maxImageBytes": 200_000})).await;
    let foreign = publish(&rig, Image::new(Vendor::Dell, Bios, NEW));
    let cut = publish(&rig, Image::new(Vendor::Generic, Bmc, NEW));
    std::fs::File::options().write(true).open(&cut.file).unwrap().set_len(9000).unwrap();
    let missing = Package { file: PathBuf::new(), url: rig.url("/repository/none") };
    let files = [(&good, Verdict::TooLarge), (&foreign, Verdict::WrongModel), (&cut, Verdict::Corrupt)];
    let cases = [Way::Multipart, Way::Push, Way::SimpleUpdate]
        .into_iter()
        .flat_map(|way| files.map(|file| (way, file)));
    for (index, (way, (package, verdict))) in
        cases.chain([(Way::SimpleUpdate, (&missing, Verdict::Incomplete))]).enumerate()
    {
        let status = if verdict == Verdict::TooLarge && way != Way::SimpleUpdate { 413 } else { 202 };
        assert!(answer(curl(&rig, 0, way, package).await).await.starts_with(&format!("HTTP/1.1 {status}")));
        let truth = rig.until(|truth| truth.firmware.images[index].outcome.is_some()).await.firmware;
        assert_eq!(
            (truth.images[index].verdict, truth.images[index].outcome),
            (verdict, Some(Outcome::Rejected))
        );
        assert!(truth.flashes.is_empty());
    }
}

#[tokio::test]
async fn a_client_killed_before_the_bmc_has_accepted_flashes_nothing() {
    for way in [Way::Multipart, Way::Push] {
        for (step, flashes) in [(Step::Receiving, 0), (Step::Reply, 1)] {
            let (rig, package) =
                start(Vendor::Generic, Bios, json!({"holdAt": [step], "immediateReboots": false})).await;
            let mut client = curl(&rig, 0, way, &package).await.spawn().unwrap();
            let size = package.file.metadata().unwrap().len();
            rig.until(|truth| truth.firmware.held == Some(step) && truth.firmware.images[0].bytes == size)
                .await;
            assert!(client.try_wait().unwrap().is_none());
            client.kill().await.unwrap();
            rig.until(|truth| step == Step::Reply || truth.firmware.held.is_none()).await;
            rig.change(json!({"holdAt": []})).await;
            let truth = rig.until(|truth| truth.firmware.busy[0].end.is_some()).await.firmware;
            assert_eq!(truth.flashes_of(Bios, NEW), flashes, "{way:?} {step:?}");
        }
    }
}

#[tokio::test]
async fn a_reset_waits_while_an_image_is_held_as_staged_and_a_reply_can_be_lost() {
    let (rig, package) =
        start(Vendor::Generic, Bios, json!({"holdAt": ["staged"], "loseUpdateReply": true})).await;
    assert_eq!(answer(curl(&rig, 0, Way::Multipart, &package).await).await, "");
    rig.until(|truth| truth.firmware.held == Some(Step::Staged)).await;
    let reset =
        rig.redfish("POST", "/Systems/1/Actions/ComputerSystem.Reset").json(&json!({"ResetType": "On"}));
    let reset = tokio::spawn(reset.send());
    assert_eq!(rig.until(|truth| truth.hanging == 1).await.boots, 0);
    rig.change(json!({"holdAt": []})).await;
    assert_eq!(reset.await.unwrap().unwrap().status(), 204);
    rig.until(|truth| truth.firmware.running[&Bios] == NEW).await;
}

#[tokio::test]
async fn bmcs_leave_the_network_for_their_own_update_and_overlaps_are_counted() {
    let (rig, package) = start(Vendor::Hpe, Bmc, json!({"holdAt": ["away"]})).await;
    let clients =
        [curl(&rig, 0, Way::SimpleUpdate, &package).await, curl(&rig, 1, Way::SimpleUpdate, &package).await];
    assert_eq!(rig.simulator.peak_flashing(), 0);
    futures::future::join_all(clients.map(answer)).await;
    rig.until(|truth| truth.firmware.held == Some(Step::Away)).await;
    // A change is answered once the ports match.
    rig.change(json!({})).await;
    assert!(rig.redfish("GET", "").send().await.unwrap_err().is_connect());

    rig.change(json!({"holdAt": []})).await;
    rig.until(|truth| truth.firmware.step == Some(Step::Flapping)).await;
    rig.change(json!({})).await;
    for answered in [true, true, false] {
        assert_eq!(rig.redfish("GET", "").send().await.is_ok(), answered);
    }
    rig.until(|truth| truth.firmware.step.is_none()).await;
    rig.change(json!({})).await;
    let manager = rig.read("/Managers/1").await;
    assert_eq!(manager["FirmwareVersion"], format!("iLO 5 v{NEW}"));
    assert_eq!(rig.get("/firmware").await.json::<Value>().await.unwrap(), json!({"flashing": 1, "peak": 2}));
    assert_eq!(peak_flashing(&rig.simulator.truths()), 2);

    let reset = rig.redfish("POST", "/Managers/1/Actions/Manager.Reset").json(&json!({}));
    assert_eq!(reset.send().await.unwrap().status(), 204);
    assert_eq!(rig.truth().await.firmware.bmc_restarts, 2);
}
