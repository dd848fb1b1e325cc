# Packages for the namespace's servers. Reading a catalogue installs nothing.
apiVersion: rackwright.dev/v1alpha1
kind: FirmwareCatalog
metadata: {name: dell}
spec:
  url: https://downloads.dell.com/catalog/Catalog.xml.gz
---
# What every server of one model should run. `kubectl get machinetypes` lists yours.
apiVersion: lifecycle.ironcore.dev/v1alpha1
kind: MachineType
metadata: {name: dell-inc-poweredge-r750}
spec:
  manufacturer: Dell Inc.
  type: PowerEdge R750
  scanPeriod: 24h
  maintenanceWindows:
  - {days: [Sat], start: "22:00", duration: 4h, timeZone: Europe/Berlin}
  machineGroups:
  - name: all
    machineSelector: {}
    packages:
    - {name: bios, version: "1.13.2"}
---
# Lists in status.plan what would be flashed and rebooted. With dryRun: false it does that.
apiVersion: rackwright.dev/v1alpha1
kind: FirmwareRollout
metadata: {name: r750-bios}
spec:
  selector: {matchLabels: {rackwright.dev/machine-type: dell-inc-poweredge-r750}}
  dryRun: true
