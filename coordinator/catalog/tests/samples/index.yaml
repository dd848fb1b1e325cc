packages:
- manufacturer: Supermicro
  type: SYS-821GE-TNHR
  name: bios
  version: 2.10
  url: x13/bios-2.10.bin
  sha256: 1111111111111111111111111111111111111111111111111111111111111111
  size: 33554432
  requires: 2.0
  powerOff: true
- manufacturer: Supermicro
  type: SYS-821GE-TNHR
  name: bmc
  version: 01.02
  url: https://firmware.example/bmc-01.02.bin
  sha256: 2e22222222222222222222222222222222222222222222222222222222222222
