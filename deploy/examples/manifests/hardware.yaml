# A reservation and an iPXE script, for a machine whose BMC Rackwright does not know.
apiVersion: tinkerbell.org/v1alpha1
kind: Hardware
metadata: {name: bench-1, namespace: default}
spec:
  interfaces:
  - dhcp:
      mac: "0c:c4:7a:00:00:70"
      hostname: bench-1
      ip: {address: 198.51.100.70, gateway: 198.51.100.1}
      name_servers: [198.51.100.1]
    netboot:
      allowPXE: true
      ipxe:
        contents: |
          #!ipxe
          chain http://images.example/memtest.efi
