//! The RPC services through grpcurl and curl, and lcmctl's firmware commands.
//!
//! The Machines are made by hand and are in no Rack, so their scans and installs stay unfinished.

mod commands;
mod services;
mod site;
mod storage;

use std::process::Command;

use rackwright_e2e::netns;

use crate::site::{Client, Site, Tool};

#[test]
fn every_method_answers_grpcurl_and_curl_alike() {
    if !netns::enter() {
        return;
    }
    let site = Site::start();
    let has_grpcurl = Command::new("grpcurl").arg("-version").output().is_ok();
    if !has_grpcurl {
        assert!(
            std::env::var("CI").as_deref() != Ok("true"),
            "grpcurl is missing; tests/run installs it with a conda client"
        );
        eprintln!("skipped the calls by gRPC: grpcurl is missing");
    }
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
