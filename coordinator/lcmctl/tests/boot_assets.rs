//! `lcmctl boot-assets build` on a small root whose programs and modules a C compiler made.

use std::{
    fs,
    process::{Command, Output},
};

use tempfile::TempDir;

const SET_UP: &str = r#"
kernel() { mkdir -p lib/modules/$1/kernel; { head -c 514 /dev/zero; echo HdrS $1; } >boot/vmlinuz-$1; }
module() {
    printf 'const char info[] __attribute__((section(".modinfo"))) = "%s";' "$2" |
        cc -c -xc - -o lib/modules/6.10.0/kernel/$1.ko
}
mkdir -p boot usr/lib/ipxe lib/firmware/tigon
echo bios >usr/lib/ipxe/undionly.kpxe
echo uefi >usr/lib/ipxe/snponly.efi
echo 'void _start(void) {}' | cc -xc - -static -nostdlib -o installer
kernel 6.9.0; kernel 6.10.0; kernel 6.11.0-cloud
module tg3 'alias=pci:v000014E4d*\0depends=lib-phy,builtin\0firmware=tigon/tg3.bin\0firmware=../../installer'
module lib-phy 'depends=\0softdep=pre: crc32c post: sound'
module crc32c_generic 'alias=crc32c'
module crc32c_other 'alias=other'
module ahci 'depends=\0firmware=absent.bin'
module sound 'depends='
echo kernel/builtin.ko >lib/modules/6.10.0/modules.builtin
echo blob | zstd >lib/firmware/tigon/tg3.bin.zst
cd lib/modules/6.10.0/kernel
cp tg3.ko ../../../../tg3.plain
xz tg3.ko; zstd -q --rm lib-phy.ko; gzip ahci.ko
"#;

struct Root(TempDir);

impl Root {
    fn new() -> Self {
        let root = Self(tempfile::tempdir().unwrap());
        root.sh(SET_UP);
        root
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        let output = Command::new("sh").args(["-ec", script]).current_dir(&self.0).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "`{script}` failed (tests/run installs the tools): {error}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn build(&self, extra: &[&str]) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lcmctl"));
        command.args(["boot-assets", "build", "--root", ".", "--installer", "installer", "--output", "out"]);
        command.args(extra).current_dir(&self.0).output().unwrap()
    }
}

#[test]
fn the_ramdisk_holds_the_drivers_with_what_they_need_and_nothing_else() {
    let root = Root::new();
    let output = root.build(&[]);
    assert!(output.status.success(), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stderr).starts_with("No firmware was found for ahci."));
    assert_eq!(
        root.sh("cd out/x86_64; stat -c '%a %n' $(ls -A); cat undionly.kpxe snponly.efi; tail -c 7 vmlinuz"),
        "644 initrd\n644 snponly.efi\n644 undionly.kpxe\n644 vmlinuz\nbios\nuefi\n6.10.0\n"
    );

    // Without -d, cpio makes no missing parents, as the kernel does not.
    root.sh("mkdir x; cd x; gunzip <../out/x86_64/initrd | cpio -i -f dev/console");
    root.sh("cmp installer x/init; test -x x/init; cmp tg3.plain x/lib/modules/tg3.ko");
    assert_eq!(
        root.sh("cd x/lib; echo modules/* firmware/*/*; cat firmware/tigon/tg3.bin modules/index"),
        "modules/ahci.ko modules/crc32c_generic.ko modules/index modules/lib_phy.ko modules/tg3.ko \
         firmware/tigon/tg3.bin\nblob\n\
         alias crc32c_generic crc32c\nneeds lib_phy crc32c_generic\nneeds tg3 lib_phy\nalias tg3 pci:v000014E4d*\n"
    );
}

#[test]
fn an_extra_module_is_always_loaded_and_builds_are_repeatable() {
    let root = Root::new();
    let initrd = || {
        assert!(root.build(&["--module", "sound"]).status.success());
        fs::read(root.0.path().join("out/x86_64/initrd")).unwrap()
    };
    assert_eq!(initrd(), initrd());
    assert!(
        root.sh("gunzip <out/x86_64/initrd | cpio -i --to-stdout lib/modules/index")
            .contains("always sound\n")
    );
}

#[test]
fn arm64_gets_its_own_folder_and_takes_no_x86_file() {
    let root = Root::new();
    let refuses = |expected: &str| {
        let error = String::from_utf8(root.build(&["--arch", "arm64"]).stderr).unwrap();
        assert!(error.contains(expected), "{expected}: {error}");
    };
    refuses("found no iPXE for arm64");
    root.sh(r"{ printf MZ; head -c 58 /dev/zero; printf '@\0\0\0PE\0\0d\252'; } >arm.efi");
    let lcmctl = env!("CARGO_BIN_EXE_lcmctl");
    let only =
        format!("'{lcmctl}' boot-assets build --arch aarch64 --ipxe-only --ipxe arm.efi -o out; ls out/*");
    assert_eq!(root.sh(&only), "Wrote out/arm64: iPXE only\nsnponly.efi\n");

    root.sh("mkdir usr/lib/ipxe/arm64-efi; cp arm.efi usr/lib/ipxe/arm64-efi/snponly.efi");
    refuses("not an arm64 Linux program");
    root.sh(r"printf '\267' | dd of=installer bs=1 seek=18 conv=notrunc");
    refuses("not an arm64 kernel");
    root.sh("gzip <arm.efi >boot/vmlinuz-6.10.0");
    assert!(root.build(&["--arch", "arm64"]).status.success());
    assert_eq!(root.sh("cmp arm.efi out/arm64/vmlinuz; ls out/*"), "initrd\nsnponly.efi\nvmlinuz\n");
}

#[test]
fn bad_input_names_the_remedy_and_leaves_the_last_build_alone() {
    let cases: [(&str, &[&str], &str); 11] = [
        ("rm installer", &[], "deploy/build-installer"),
        ("echo 'int main(void) {}' | cc -xc - -o installer", &[], "dynamically linked"),
        ("truncate -s 70 installer", &[], "not an x86-64 Linux program"),
        ("rm usr/lib/ipxe/snponly.efi", &[], "no snponly.efi in ./usr/lib/ipxe; add the package ipxe"),
        ("rm boot/*", &[], "linux-image-amd64"),
        ("truncate -s 40M boot/vmlinuz-6.10.0", &[], "the limit is 40 MB"),
        ("rm lib/modules/*/kernel/lib-phy*", &[], "tg3 needs lib_phy"),
        ("truncate -s 99 lib/modules/*/kernel/tg3*", &[], "unpack its package again"),
        (":", &["--kernel-version", "5"], "linux-image-5, or choose from 6.11.0-cloud, 6.9.0, 6.10.0"),
        (":", &["--kernel-version", "6.9.0"], "no network drivers"),
        (":", &["--module", "typo"], "no module typo"),
    ];
    let good = Root::new();
    assert!(good.build(&[]).status.success());
    let before = good.sh("cksum out/*/*");
    for (damage, arguments, expected) in cases {
        let root = Root(tempfile::tempdir().unwrap());
        root.sh(&format!("cp -a '{}/.' .; {damage}", good.0.path().display()));
        let output = root.build(arguments);
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && error.contains(expected), "{expected}: {error}");
        assert_eq!(root.sh("cksum out/*/*"), before);
    }
}

#[test]
fn systemd_boot_is_taken_from_the_root_if_it_is_for_that_architecture() {
    let root = Root::new();
    assert!(String::from_utf8_lossy(&root.build(&[]).stdout).contains("add the package systemd-boot-efi"));
    let path = "usr/lib/systemd/boot/efi/systemd-bootx64.efi";
    root.sh("mkdir -p usr/lib/systemd/boot/efi");
    let program = |machine: &[u8]| [b"MZ", &[0; 0x3a][..], &[0x40, 0, 0, 0], b"PE\0\0", machine].concat();
    fs::write(root.0.path().join(path), program(&[0x64, 0xaa])).unwrap();
    assert!(String::from_utf8_lossy(&root.build(&[]).stderr).contains("not an EFI program for x86-64"));
    fs::write(root.0.path().join(path), program(&[0x64, 0x86])).unwrap();
    assert!(root.build(&[]).status.success());
    root.sh(&format!("cmp {path} out/x86_64/systemd-boot.efi"));
}

#[test]
fn the_kernel_and_ramdisk_must_stay_within_40_mb() {
    let root = Root::new();
    assert!(root.build(&[]).status.success());
    let initrd = fs::metadata(root.0.path().join("out/x86_64/initrd")).unwrap().len();
    for (total, fits) in [(39_999_999, true), (40_000_001, false)] {
        root.sh(&format!("truncate -s {} boot/vmlinuz-6.10.0", total - initrd));
        let output = root.build(&[]);
        let is_refused = String::from_utf8_lossy(&output.stderr).contains("the limit is 40 MB");
        assert_eq!((output.status.success(), is_refused), (fits, !fits), "{output:?}");
    }
}
