use std::{fs, path::Path, process::Command};

use rackwright_sim::firmware::{Component, Image, write_repository};

/// Runs a script that leaves files in `seeds`.
fn made_by(folder: &Path, script: &str) -> Vec<Vec<u8>> {
    let script = format!("PATH=$PATH:/usr/sbin; mkdir seeds\n{script}");
    let output = Command::new("sh").args(["-ec", &script]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    fs::read_dir(folder.join("seeds")).unwrap().map(|file| fs::read(file.unwrap().path()).unwrap()).collect()
}

pub fn catalogues() -> Vec<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    let image =
        |vendor: &str| Image::new(serde_json::from_value(vendor.into()).unwrap(), Component::Bios, "2.5.0");
    write_repository(folder.path(), &["dell", "hpe", "generic"].map(image)).unwrap();
    let script = r#"
        cp Catalog.xml.gz index.yaml hpe/fwrepodata/fwrepo.json hpe/*.fwpkg seeds
        gzip -dc Catalog.xml.gz >seeds/utf-16.xml
        iconv -f utf-16 -t utf-8 seeds/utf-16.xml >seeds/utf-8.xml
    "#;
    made_by(folder.path(), script)
}

pub fn images() -> Vec<Vec<u8>> {
    let script = r#"
        truncate -s 128K gpt mbr
        echo 'start=40,size=160,type=U' | sfdisk -q -X gpt --no-tell-kernel gpt
        printf 'start=40,size=160,type=ef\nstart=200,size=40,type=5\nstart=210,size=9\n' | sfdisk -q --no-tell-kernel mbr
        mkfs.fat -C -s1 -r16 esp 80
        mmd -i esp EFI EFI/BOOT EFI/a-long-vendor
        echo >loader
        mcopy -i esp loader ::EFI/BOOT/BOOTX64.EFI
        mcopy -i esp loader ::EFI/a-long-vendor/shimx64.efi
        for disk in gpt mbr; do dd if=esp of=$disk seek=40 conv=notrunc; cp $disk seeds; done
        qcow2() { qemu-img convert -O qcow2 -o cluster_size=512 "$@"; }
        qcow2 gpt seeds/plain
        qcow2 -c mbr seeds/deflate
        qcow2 -c -o compression_type=zstd gpt seeds/zstd
        gzip <seeds/plain >seeds/qcow2.gz
        xz -0 <gpt >seeds/raw.xz
        zstd <mbr >seeds/raw.zst
    "#;
    made_by(tempfile::tempdir().unwrap().path(), script)
}
