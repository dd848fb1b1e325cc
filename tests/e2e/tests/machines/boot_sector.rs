//! The smallest system that a BIOS can boot.

use std::{fs, os::unix::fs::FileExt};

use rackwright_e2e::vm::Vm;

pub const MIB: usize = 1 << 20;
pub const GREETING: &str = "hello from the boot sector";

/// An MBR whose code greets the serial port, and one partition of a MiB.
pub fn small_image() -> Vec<u8> {
    let code: [&[u8]; 8] = [
        &[0x31, 0xc0, 0x8e, 0xd8],        // xor ax, ax; mov ds, ax
        &[0xbe, 0x13, 0x7c],              // mov si, greeting
        &[0xb9, GREETING.len() as u8, 0], // mov cx, length
        &[0xba, 0xf8, 0x03],              // mov dx, COM1
        &[0xfc, 0xf3, 0x6e],              // cld; rep outsb
        &[0xf4],                          // hlt
        &[0xeb, 0xfd],                    // jmp back to hlt
        GREETING.as_bytes(),
    ];
    let mut image = code.concat();
    image.resize(446, 0);
    image.extend([0x80, 0, 0, 0, 0x83, 0, 0, 0]);
    image.extend([2048u32.to_le_bytes(); 2].concat());
    image.resize(510, 0);
    image.extend([0x55, 0xaa]);
    image.resize(MIB, 0);
    image.extend((0..MIB).map(|index| (index % 251) as u8));
    image
}

/// As much of the disk as that image covers.
pub fn disk_start(vm: &Vm) -> Vec<u8> {
    let mut bytes = vec![0; 2 * MIB];
    fs::File::open(vm.disk_path()).unwrap().read_exact_at(&mut bytes, 0).unwrap();
    bytes
}
