//! `lcmctl catalog inspect`, which needs neither a cluster nor a coordinator.

use std::process::{Command, Output};

use serde_json::{Value, json};

fn inspect(text: &str, format: &str) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_lcmctl"));
    command.env_clear().args(["catalog", "inspect"]).arg(file.path()).args(["-o", format]).output().unwrap()
}

fn component(name: &str, kind: &str) -> String {
    format!(
        r#"<SoftwareComponent path="F1/{kind}.EXE" vendorVersion="1.10" packageType="LW64">
        <Name><Display><![CDATA[{name}]]></Display></Name><ComponentType value="{kind}"/>
        <SupportedDevices><Device componentID="159"/></SupportedDevices></SoftwareComponent>"#
    )
}

#[test]
fn json_and_yaml_list_the_installable_firmware() {
    let components = [("The \"BIOS\": #1", "BIOS"), ("A driver", "DRVR"), ("iDRAC", "FRMW")];
    let components = components.map(|(name, kind)| component(name, kind));
    let packages = [
        json!({"name": "The \"BIOS\": #1", "version": "1.10", "url": "https://dl.example/F1/BIOS.EXE"}),
        json!({"name": "iDRAC", "version": "1.10", "url": "https://dl.example/F1/FRMW.EXE"}),
    ];
    for (components, packages) in [(&components[..], &packages[..]), (&components[1..2], &[])] {
        let text = format!(r#"<Manifest baseLocation="dl.example">{}</Manifest>"#, components.concat());
        let printed = |format| String::from_utf8(inspect(&text, format).stdout).unwrap();
        let expected = json!({"packages": packages});
        assert_eq!(serde_json::from_str::<Value>(&printed("json")).unwrap(), expected);
        assert_eq!(serde_saphyr::from_str::<Value>(&printed("yaml")).unwrap(), expected);
        assert_eq!(printed("table").lines().count(), 1 + packages.len());
    }
}

#[test]
fn a_broken_catalogue_prints_nothing_but_the_place() {
    let output = inspect(&format!("<Manifest>{}<Soft", component("BIOS", "BIOS")), "json");
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(1) && output.stdout.is_empty() && complaint.contains("line 3"),
        "{output:?}"
    );
}
