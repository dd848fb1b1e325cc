# A server declared by hand. Applying this approves it and installs the image over its disk.
apiVersion: v1
kind: Secret
metadata: {name: web-1-bmc, namespace: default}
stringData: {username: "admin", password: "its-own-password"}
---
apiVersion: v1
kind: Secret
metadata: {name: web-1-data, namespace: default}
stringData:
  userData: |
    #cloud-config
    packages: [nginx]
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata: {name: web-1, namespace: default}
spec:
  bmc: {address: "redfish://192.0.2.60", credentialsName: web-1-bmc}
  online: true
  image:
    url: http://images.example/debian.raw.zst
    checksum: 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
  userData: {name: web-1-data}
  rootDeviceHints: {serialNumber: S4EVNX0N123456}
