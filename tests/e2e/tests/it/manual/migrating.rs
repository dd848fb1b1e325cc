//! The steps of `docs/migrating.md`, in its order.

use rackwright_e2e::{SimRack, netns};
use serde_json::json;

use crate::cluster::{HOSTS_CRD, beside_another_product, with_cluster};

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn running_servers_survive_a_hand_over_that_comes_before_their_rack() {
    if !netns::enter() {
        return;
    }
    with_cluster(|dir| {
        let lab = beside_another_product(dir);
        let rack = SimRack::new(&lab, 1, 2, json!({"defaults": {"poweredOn": true}}));
        let bmc = |index| json!({"address": rack.bmc_address(index), "credentialsName": "bmc"});
        lab.apply_factory_secret("bmc");
        lab.apply(json!({
            "apiVersion": "metal3.io/v1alpha1", "kind": "BareMetalHost", "metadata": {"name": "metal3s"},
            "spec": {"bmc": bmc(0), "online": true, "image": rack.image("demo"), "raid": {"hardwareRAIDVolumes": []}},
            "status": {"provisioning": {"ID": "7", "state": "provisioned", "image": rack.image("demo")}, "errorCount": 0},
        }));
        lab.kubectl(&["label", "crd", HOSTS_CRD, "rackwright.dev/owner=rackwright", "--overwrite"]);
        lab.wait_reason("bmh", "metal3s", "NoRack");
        lab.apply(json!({
            "apiVersion": "metal3.io/v1alpha1", "kind": "BareMetalHost", "metadata": {"name": "seeders"},
            "spec": {"bmc": bmc(1), "externallyProvisioned": true},
        }));

        rack.declare(&lab, "Manual");
        lab.wait_reason("bmh", "metal3s", "NotEnrolled");
        let _agent = rack.agent(&lab, "agent");
        lab.wait_reason("bmh", "metal3s", "Provisioned");
        lab.wait_reason("bmh", "seeders", "ExternallyProvisioned");
        lab.wait_converged("rack-1");
        assert_eq!(
            [0, 1].map(|index| (rack.truth(index).power_offs, rack.truth(index).disk_touched)),
            [(0, false); 2]
        );
    });
}
