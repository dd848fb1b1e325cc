//! OpenStack's Redfish client, which we did not write, against every profile.

use rackwright_sim::{
    Led, Phase,
    firmware::{Component, Image, write_repository},
};
use serde_json::json;

use crate::rig::{BMC_PORT, Rig};

const VISIT: &str = r#"
import sushy, sys, time
root = sushy.Sushy(sys.argv[1], username="admin", password="factory-secret", verify=False)
system, manager, chassis = root.get_system(), root.get_manager(), root.get_chassis()
assert len(system.processors.get_members()) == 2
assert sushy.ResetType.FORCE_RESTART in system.get_allowed_reset_system_values()
system.set_system_boot_options(sushy.BootSource.PXE, sushy.BootSourceOverrideEnabled.ONCE)
system.reset_system(sushy.ResetType.ON)
system.reset_system(sushy.ResetType.FORCE_RESTART)
if "IndicatorLED" in system.json:
    system.refresh()
    system.set_indicator_led(sushy.IndicatorLED.BLINKING)
if "Thermal" in chassis.json:
    assert chassis.thermal.fans[1].name == "Fan 2" and len(chassis.power.power_supplies) == 2
owner = system if "VirtualMedia" in system.json else manager
[drive] = [it for it in owner.virtual_media.get_members() if sushy.VirtualMediaType.CD in it.media_types]
drive.insert_media("http://127.0.0.1:1/a.iso")
service = root.get_update_service()
assert any("2.4.1" in (it.version or "") for it in service.firmware_inventory.get_members())
if len(sys.argv) > 2:
    monitor = service.simple_update(sys.argv[2])
    # Without a Location there is no monitor to ask, so this follows the task itself.
    task = monitor.get_task()
    while task.json["TaskState"] in ("New", "Pending", "Running"):
        time.sleep(0.05)
        task.refresh()
    assert task.task_state == sushy.TaskState.COMPLETED, task.json
system.reset_system(sushy.ResetType.FORCE_OFF)
# sushy sends the annotation's ETag, which DSP0266 gives another meaning and few BMCs have.
system.bios._settings._etag = system.bios._pending_settings_resource.json["@odata.etag"]
system.bios.set_attributes(
    {"QuietBoot": False, "PowerOnDelaySeconds": 5},
    apply_time=sushy.ApplyTime.ON_RESET if system.manufacturer == "Dell Inc." else None)
assert system.bios.pending_attributes["PowerOnDelaySeconds"] == 5
if system.manufacturer == "Dell Inc.":
    system.reset_system(sushy.ResetType.ON)
    manager.get_oem_extension("Dell").set_virtual_boot_device(sushy.VirtualMediaType.CD, system=system)
    system.reset_system(sushy.ResetType.FORCE_OFF)
else:
    system.refresh()
    system.set_system_boot_options(sushy.BootSource.CD, sushy.BootSourceOverrideEnabled.ONCE)
system.reset_system(sushy.ResetType.ON)
print(system.uuid, manager.firmware_version, *system.ethernet_interfaces.summary)
"#;

#[tokio::test]
async fn sushy_reads_and_drives_every_profile() {
    let path = std::env::var_os("PATH").unwrap();
    let emulator =
        std::env::split_paths(&path).find_map(|dir| dir.join("sushy-emulator").canonicalize().ok());
    let python =
        emulator.expect("sushy-emulator is not on PATH; tests/run installs it").with_file_name("python");
    for profile in ["generic", "dell", "hpe", "lenovo", "supermicro", "openbmc"] {
        let rig = Rig::start(|_| json!({"defaults": {"profile": profile, "gpus": 1, "flashMs": 0}})).await;
        let mut command = std::process::Command::new(&python);
        let url = format!("https://{}:{BMC_PORT}", rig.network.host(10));
        // Neither a proxy nor a CA bundle of the caller's may apply.
        command.args(["-W", "ignore", "-c", VISIT, &url]).env_clear();
        // sushy would read all of the system's authorities for each request.
        command.env("SSL_CERT_FILE", "/dev/null");
        // sushy has only SimpleUpdate.
        let updates = matches!(profile, "generic" | "dell" | "lenovo");
        if updates {
            let image = Image::new(serde_json::from_value(json!(profile)).unwrap(), Component::Nic, "23.1");
            write_repository(&rig.dir.path().join("repository"), std::slice::from_ref(&image)).unwrap();
            command.arg(rig.url(&format!("/repository/{profile}/{}", image.filename())));
        }
        let output = tokio::task::spawn_blocking(move || command.output()).await.unwrap().unwrap();
        assert!(output.status.success(), "{profile}: {}", String::from_utf8_lossy(&output.stderr));
        let (seen, truth) = (
            String::from_utf8_lossy(&output.stdout).to_lowercase(),
            rig.until(|truth| truth.phase == Phase::Media).await,
        );
        for fact in [truth.uuid.to_string(), truth.macs[0].to_string(), truth.macs[1].to_string()] {
            assert!(seen.contains(&fact), "{profile}: {fact} is not in {seen}");
        }
        assert_eq!(truth.bios["QuietBoot"], false, "{profile}");
        assert_eq!(truth.booted_media.as_deref(), Some("http://127.0.0.1:1/a.iso"), "{profile}");
        assert_eq!(truth.firmware.flashes_of(Component::Nic, "23.1"), u64::from(updates), "{profile}");
        let led = if profile == "openbmc" { Led::Off } else { Led::Blinking };
        assert_eq!(
            (truth.boot_changes, truth.restarts - truth.firmware.own_reboots, truth.led),
            (2, 1, led),
            "{profile}"
        );
    }
}
