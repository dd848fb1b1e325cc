//! Compiles the RPC contract, without protoc.

use std::{env, error::Error, fs, path::PathBuf};

const FILES: [&str; 3] =
    ["machine/v1alpha1/api.proto", "machinetype/v1alpha1/api.proto", "storage/v1alpha1/api.proto"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler.include_imports(true).include_source_info(true).open_files(FILES)?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("descriptors.bin"), compiler.encode_file_descriptor_set())?;
    tonic_prost_build::configure()
        .build_client(false)
        .btree_map(".")
        .bytes(".")
        .include_file("rpc.rs")
        .compile_fds(compiler.file_descriptor_set())?;
    Ok(())
}
