//! From a delivery's spreadsheet to servers that are taken over.

use std::{collections::BTreeSet, process::Command};

use rackwright_e2e::{FACTORY, Lab, SimRack, binary, netns};
use serde_json::json;

#[test]
fn imported_passwords_open_their_own_bmcs_and_no_other() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let rack = SimRack::new(&lab, 1, 3, json!({}));
    rack.declare(&lab, "Manual");
    lab.apply_secret("rack-1-filters", json!({"macPrefixes.yaml": "macPrefixes: []"}));
    let truths = rack.truths();
    let line = |index: usize, password: &str| {
        format!("{};{};{password}\r\n", truths[index].serial, truths[index].bmc_address.unwrap())
    };
    let sheet = format!(
        "\u{feff}Delivery 7\r\nS/N;iDRAC IP;Password\r\n{}{}",
        line(0, FACTORY.1),
        line(1, "misprinted")
    );
    let import = |sheet: &str, more: &[&str]| {
        let mut lcmctl = Command::new(binary("lcmctl"));
        lab.run(
            lcmctl.args(["import", "-", "--rack=rack-1", "--port=8444", "--username", FACTORY.0]).args(more),
            sheet,
        )
    };
    let changes = |table: String| {
        table
            .lines()
            .skip(1)
            .map(|row| row.rsplit(' ').next().unwrap().to_owned())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()
    };

    assert!(
        import(&format!("{sheet}X;192.0.2.1;a"), &[]).unwrap_err().contains("line 5: 192.0.2.1 is outside")
    );
    assert!(import(&sheet, &["--context=elsewhere"]).unwrap_err().contains("elsewhere"));
    assert_eq!(changes(import(&sheet, &["--dry-run"]).unwrap()), ["add"]);
    assert!(lab.get("secret", "rack-1-units").is_null());
    assert!(!import(&sheet, &["-o", "json"]).unwrap().contains(FACTORY.1));

    let _agent = rack.agent(&lab, "agent");
    let oob = lab.wait("oob", &rack.server(0), "its takeover", |oob| {
        rackwright_e2e::condition(oob, "OwnCredentials")["status"] == "True"
    });
    assert!(oob["status"]["tags"].to_string().contains(&truths[0].serial), "{oob}");
    let refusing = lab.wait_rejected_login();
    let corrected = sheet.replace("misprinted", FACTORY.1);
    assert_eq!(changes(import(&corrected, &[]).unwrap()), ["none", "update"]);
    lab.wait_reason("bmh", &refusing, "NotApproved");
    assert_eq!([1, 2].map(|index| rack.truth(index).failed_logins), [1, 0]);
    assert_eq!(
        lab.get("rack", "rack-1")["status"]["ignoredEndpoints"][0]["address"],
        truths[2].bmc_address.unwrap().to_string()
    );
}
