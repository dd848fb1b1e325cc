//! The RPC services through grpcurl and curl, and lcmctl's firmware commands.
//!
//! The Machines are made by hand and are in no Rack, so their scans and installs stay unfinished.

mod client;
mod commands;
mod services;
mod site;
mod storage;

use base64::{Engine, engine::general_purpose::STANDARD};
use rackwright_e2e::{has_program, netns};

use crate::{
    client::{Client, Tool},
    site::{MACHINES, STORAGE, Site},
};

#[test]
fn every_method_answers_grpcurl_and_curl_alike() {
    if !netns::enter() {
        return;
    }
    let site = Site::start();
    let has_grpcurl = has_program("grpcurl", "-version");
    for tool in [Tool::Curl].into_iter().chain(has_grpcurl.then_some(Tool::Grpcurl)) {
        site.furnish();
        let admin = Client { site: &site, tool, token: site.admin.clone() };
        services::health_and_rights(&admin);
        services::lists(&admin);
        services::edits(&admin);
        services::jobs(&admin);
        storage::packages(&admin);
        storage::catalogues(&admin);
        site.lab.kubectl(&[
            "delete",
            "machines,machinetypes,fwpackage,fwcatalog,roles,rolebindings",
            "--all",
            "--wait=false",
        ]);
    }
    site.furnish();
    services::plain_http(&site);
    storage::raw(&site);
    if has_grpcurl {
        services::reflection(&site);
    }
}

#[test]
fn lcmctl_manages_firmware() {
    if !netns::enter() {
        return;
    }
    let site = Site::start();
    site.furnish();
    commands::packages(&site);
    commands::catalogues(&site);
    commands::versions(&site);
    commands::jobs(&site);
    commands::rollouts(&site);
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn a_grpc_request_may_have_1_mib_and_a_part_4_mib() {
    if !netns::enter() {
        return;
    }
    let site = Site::start();
    let admin = Client { site: &site, tool: Tool::Curl, token: site.admin.clone() };
    for (over, code) in [(0, "not_found"), (1, "out_of_range")] {
        // The id, and the chunk's tag and length, take eight bytes of the message.
        let chunk = STANDARD.encode(vec![0u8; (4 << 20) - 8 + over]);
        admin.refused(STORAGE, "Upload", serde_json::json!({"id": "x", "chunk": chunk}), &[code]);
    }

    // The first frame has an unknown field that fills 1 MiB. The second only announces a byte more.
    let mut largest = vec![0, 0, 0x10, 0, 0, 0xfa, 0x7f, 0xfb, 0xff, 0x3f];
    largest.resize(5 + (1 << 20), 0u8);
    for (frame, status) in [(largest, "grpc-status: 0"), (vec![0, 0, 0x10, 0, 1], "grpc-status: 11")] {
        std::fs::write(site.lab.path("frame"), frame).unwrap();
        let mut curl = site.curl(&site.admin, &format!("{MACHINES}/ListMachines"));
        curl.args([
            "-H",
            "Content-Type: application/grpc",
            "--data-binary",
            "@frame",
            "-o",
            "reply",
            "-D",
            "-",
        ]);
        let headers = site.lab.run(&mut curl, "").unwrap();
        assert!(headers.contains(status), "{headers}");
    }
}
