//! The installer against a stand-in agent and files as disks. Standard tools make and check the disks.

mod agent;
mod choose;
mod clean;
mod conversation;
mod disks;
mod efi;
mod install;
mod qcow2;
mod report;

#[test]
fn the_binary_refuses_to_run_unless_it_is_init() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_rackwright-installer")).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("only as the init"));
}
