# Generated from coordinator/api. The coordinator installs these by itself.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    rackwright.dev/owner: rackwright
  name: racks.rackwright.dev
spec:
  group: rackwright.dev
  names:
    categories:
    - rackwright
    kind: Rack
    plural: racks
    singular: rack
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Connected")].status
      name: Connected
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Ready
      type: string
    - jsonPath: .status.servers
      name: Servers
      type: integer
    - jsonPath: .status.agent.version
      name: Version
      type: string
    - jsonPath: .status.plan.generation
      name: Plan
      type: integer
    - jsonPath: .status.acceptedGeneration
      name: Accepted
      type: integer
    - jsonPath: .status.convergedGeneration
      name: Converged
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          One agent, the networks that it may use, and the namespace that its servers
          belong to.
        properties:
          spec:
            description: >-
              One agent, the networks that it may use, and the namespace that its servers
              belong to.
            properties:
              boot:
                default:
                  cidrs: []
                description: The network that hosts boot from.
                properties:
                  cidrs:
                    default: []
                    description: Where the agent answers its hosts' DHCP, directly or through a relay.
                    items:
                      description: A network such as 198.51.100.0/24.
                      format: cidr
                      pattern: ^[0-9./]*$
                      type: string
                    maxItems: 64
                    type: array
                  dynamicPools:
                    description: |-
                      AddressPools, for this rack alone and within `cidrs`, that unknown hosts lease their addresses
                      from. They get no boot file. Without one, unknown hosts get no answer.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 16
                    type: array
                  pool:
                    description: The AddressPool that gives a host its address when it is installed.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  proxyCidrs:
                    description: >-
                      Where another DHCP server gives out the addresses, and the agent only tells its
                      hosts what to boot.
                    items:
                      description: A network such as 198.51.100.0/24.
                      format: cidr
                      pattern: ^[0-9./]*$
                      type: string
                    maxItems: 64
                    type: array
                  virtualMedia:
                    description: |-
                      Every host boots the installer from its BMC's virtual CD, with a static address from `pool`, and the
                      agent answers no host's DHCP.
                    type: boolean
                type: object
              credentials:
                default:
                  disableFactoryAccounts: false
                description: For the BMCs that have an account of their own.
                properties:
                  disableFactoryAccounts:
                    default: false
                    description: >-
                      Disable the accounts that the BMC's filter names. Setting this back does not
                      enable them.
                    type: boolean
                  rotationDays:
                    description: >-
                      The longest that a password is kept. The default is 30, and 0 rotates only on
                      request.
                    format: int32
                    maximum: 3650.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                type: object
              enrollment:
                default: Manual
                description: Automatic approves each discovered server that was found powered off.
                enum:
                - Manual
                - Automatic
                type: string
              limits:
                default: {}
                properties:
                  concurrentFlashes:
                    description: Firmware flashes under way at once. The default is 4.
                    format: int32
                    maximum: 256.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  concurrentOperations:
                    description: Installs and wipes under way at once. The default is 8.
                    format: int32
                    maximum: 256.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  concurrentScans:
                    description: Firmware scans under way at once. The default is 8.
                    format: int32
                    maximum: 256.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  powerOnIntervalMilliseconds:
                    description: The least time between two power-ons. The default is 500.
                    format: int32
                    maximum: 60000.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  shutdownGraceSeconds:
                    description: How long an OS has to shut down before its power is cut. The default is 300.
                    format: int32
                    maximum: 86400.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                type: object
              namespace:
                default: default
                description: The namespace of this rack's servers, Secrets and pools. It cannot be changed.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: cannot be changed; create another Rack
                  rule: self == oldSelf
              oob:
                default:
                  cidrs: []
                  scan: false
                description: The network of the BMCs.
                properties:
                  caSecret:
                    description: |-
                      A Secret whose key `ca.crt` holds the CAs that BMCs' certificates must come from. Without it,
                      each BMC's first certificate is pinned.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  cidrs:
                    default: []
                    description: The only addresses at which the agent may contact a BMC.
                    items:
                      description: A network such as 192.0.2.0/24 or 2001:db8::/120.
                      format: cidr
                      type: string
                    maxItems: 64
                    type: array
                  extraPools:
                    description: More pools like `pool`, for further networks or for when it is full.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 16
                    type: array
                  filtersSecret:
                    description: >-
                      A Secret whose key `macPrefixes.yaml` says which endpoints are BMCs, with their
                      factory credentials.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  legacyTLS:
                    description: >-
                      The addresses of BMCs that may be spoken to with TLS below 1.2, RSA key
                      exchange or CBC.
                    items:
                      maxLength: 45
                      type: string
                    maxItems: 4096
                    type: array
                  pool:
                    description: An AddressPool, for this rack alone, that BMCs lease their addresses from.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  scan:
                    default: false
                    description: >-
                      Sweep `cidrs`, at most 65,536 addresses. Otherwise only leased and declared
                      BMCs are contacted.
                    type: boolean
                type: object
                x-kubernetes-validations:
                - message: filtersSecret is required when scan is true
                  rule: "!self.scan || has(self.filtersSecret)"
            type: object
          status:
            nullable: true
            properties:
              acceptedGeneration:
                description: The generation of the Plan that the agent has stored.
                format: int64
                nullable: true
                type: integer
              agent:
                description: The agent that connected last.
                nullable: true
                properties:
                  address:
                    type: string
                  certificateExpires:
                    description: >-
                      Time is a wrapper around time.Time which supports correct marshaling to YAML
                      and JSON.  Wrappers are provided for many of the factory methods that the time
                      package offers.
                    format: date-time
                    type: string
                  machineMACs:
                    items:
                      type: string
                    type: array
                  machineUuid:
                    description: Of the machine that the agent runs on, which is thereby protected.
                    nullable: true
                    type: string
                  protocolVersion:
                    format: int32
                    type: integer
                  version:
                    type: string
                required:
                - address
                - certificateExpires
                - protocolVersion
                - version
                type: object
              conditions:
                description: Connected and Ready.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              convergedGeneration:
                description: The generation of the last Plan that left the agent nothing to do.
                format: int64
                nullable: true
                type: integer
              ignoredClients:
                description: Up to 64 DHCP clients that got no answer in the last hour, and why.
                items:
                  properties:
                    mac:
                      type: string
                    message:
                      description: The cause and the remedy.
                      type: string
                    reason:
                      type: string
                    since:
                      description: When it was first ignored for this reason.
                      format: date-time
                      type: string
                    via:
                      description: The agent's interface, or the relay, through which it asked.
                      type: string
                  required:
                  - mac
                  - message
                  - reason
                  - since
                  - via
                  type: object
                type: array
              ignoredEndpoints:
                description: Up to 64 endpoints that answered the sweep and get no login attempt.
                items:
                  properties:
                    address:
                      type: string
                    mac:
                      nullable: true
                      type: string
                    reason:
                      type: string
                  required:
                  - address
                  - reason
                  type: object
                type: array
              plan:
                description: The newest Plan.
                nullable: true
                properties:
                  epoch:
                    format: int64
                    type: integer
                  generation:
                    format: int64
                    type: integer
                  hash:
                    type: string
                required:
                - epoch
                - generation
                - hash
                type: object
              servers:
                default: 0
                format: int64
                type: integer
            type: object
        required:
        - spec
        title: Rack
        type: object
        x-kubernetes-validations:
        - message: metadata.name must be at most 40 lower-case letters, digits and dashes
          rule: self.metadata.name.matches('^[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    rackwright.dev/owner: rackwright
  name: oobs.ironcore.dev
spec:
  group: ironcore.dev
  names:
    categories:
    - rackwright
    kind: OOB
    plural: oobs
    singular: oob
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.uuid
      name: UUID
      type: string
    - jsonPath: .status.power
      name: Power
      type: string
    - jsonPath: .status.locatorLED
      name: LED
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Ready
      type: string
    - jsonPath: .spec.approved
      name: Approved
      type: boolean
    - jsonPath: .metadata.labels.rackwright\.dev/rack
      name: Rack
      type: string
    - jsonPath: .status.ip
      name: IP
      priority: 1
      type: string
    - jsonPath: .status.mac
      name: MAC
      priority: 1
      type: string
    - jsonPath: .status.manufacturer
      name: Manufacturer
      priority: 1
      type: string
    - jsonPath: .status.serialNumber
      name: Serial
      priority: 1
      type: string
    - jsonPath: .status.type
      name: Type
      priority: 1
      type: string
    - jsonPath: .metadata.annotations.description
      name: Description
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A server as its BMC shows it. Rackwright creates one for each server that it
          discovers.
        properties:
          spec:
            properties:
              approved:
                description: Whether the server may be claimed, installed and cleaned.
                nullable: true
                type: boolean
              filler:
                description: Means nothing; changing it has the OOB looked at again.
                format: int64
                minimum: 0.0
                nullable: true
                type: integer
              locatorLED:
                description: The state to keep the locator LED in. None removes the field.
                enum:
                - None
                - "On"
                - "Off"
                - Blinking
                - null
                nullable: true
                type: string
              power:
                description: |-
                  The power state to keep. Off asks the OS first and forces it at `status.shutdownDeadline`.
                  OffImmediate forces it and then becomes Off. None removes the field.
                enum:
                - None
                - "On"
                - "Off"
                - OffImmediate
                - null
                nullable: true
                type: string
              reset:
                description: >-
                  Restarts a running server once, and is then removed. Reset asks the OS;
                  ResetImmediate does not.
                enum:
                - None
                - Reset
                - ResetImmediate
                - null
                nullable: true
                type: string
            type: object
          status:
            default:
              conditions:
              - lastTransitionTime: "1970-01-01T00:00:00Z"
                message: >-
                  the agent is logging in, reading the inventory and giving the BMC an account of
                  its own
                reason: SettingUp
                status: Unknown
                type: Ready
            nullable: true
            properties:
              capabilities:
                items:
                  type: string
                type: array
              conditions:
                description: >-
                  Ready, OwnCredentials, Healthy, and PowerOverruled while a wish for power is
                  not followed.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              credentialsName:
                description: The Secret with the BMC's user name and password.
                nullable: true
                type: string
              fwVersion:
                description: The BMC's firmware version.
                nullable: true
                type: string
              ip:
                nullable: true
                type: string
              locatorLED:
                description: On, Off or Blinking.
                nullable: true
                type: string
              mac:
                description: The BMC's MAC as 12 hex digits, where the agent can see it.
                nullable: true
                type: string
              manufacturer:
                nullable: true
                type: string
              model:
                nullable: true
                type: string
              passwordChanged:
                description: When the BMC's own password was set.
                format: date-time
                nullable: true
                type: string
              port:
                format: int32
                nullable: true
                type: integer
              power:
                description: On or Off.
                nullable: true
                type: string
              protocol:
                description: Redfish or IPMI.
                nullable: true
                type: string
              serialNumber:
                nullable: true
                type: string
              shutdownDeadline:
                description: >-
                  Time is a wrapper around time.Time which supports correct marshaling to YAML
                  and JSON.  Wrappers are provided for many of the factory methods that the time
                  package offers.
                format: date-time
                nullable: true
                type: string
              sku:
                nullable: true
                type: string
              tags:
                description: From the filter that matched.
                items:
                  properties:
                    key:
                      type: string
                    value:
                      type: string
                  required:
                  - key
                  - value
                  type: object
                type: array
              type:
                nullable: true
                type: string
              uuid:
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: Oob
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    rackwright.dev/owner: rackwright
  name: baremetalhosts.metal3.io
spec:
  group: metal3.io
  names:
    categories:
    - rackwright
    kind: BareMetalHost
    plural: baremetalhosts
    shortNames:
    - bmh
    - bmhost
    singular: baremetalhost
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.provisioning.state
      name: State
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Booted")].reason
      name: Booted
      priority: 1
      type: string
    - jsonPath: .spec.consumerRef.name
      name: Consumer
      type: string
    - jsonPath: .status.poweredOn
      name: Powered
      type: boolean
    - jsonPath: .status.address
      name: Address
      type: string
    - jsonPath: .spec.bmc.address
      name: BMC
      priority: 1
      type: string
    - jsonPath: .status.errorMessage
      name: Error
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The claim on a server, and the operating system on its disk.
        properties:
          spec:
            properties:
              automatedCleaningMode:
                description: |-
                  What deprovisioning erases: `metadata` (the default) the partition tables and signatures, `full` every
                  byte, `disabled` nothing. With `disabled` an install also keeps what lies beyond its image.
                enum:
                - metadata
                - disabled
                - full
                - null
                nullable: true
                type: string
              bmc:
                properties:
                  address:
                    description: Such as `ipmi://192.0.2.7` or `redfish://192.0.2.7/redfish/v1/Systems/1`.
                    maxLength: 512
                    minLength: 1
                    type: string
                  credentialsName:
                    description: A Secret in this namespace with the keys `username` and `password`.
                    maxLength: 253
                    minLength: 1
                    type: string
                  disableCertificateVerification:
                    description: Accept any certificate. Otherwise the first one seen is pinned.
                    nullable: true
                    type: boolean
                required:
                - address
                - credentialsName
                type: object
              bootMACAddress:
                description: >-
                  The NIC that boots. Needed only where the BMC shows neither the host's MACs nor
                  its UUID.
                nullable: true
                pattern: >-
                  ^ *([0-9A-Fa-f]{1,2}([:. -][0-9A-Fa-f]{1,2}){5}|[0-9A-Fa-f]{4}([:.
                  -][0-9A-Fa-f]{4}){2}|[0-9A-Fa-f]{6}[:. -]?[0-9A-Fa-f]{6})? *$
                type: string
              bootMode:
                description: The default is UEFI.
                enum:
                - UEFI
                - UEFISecureBoot
                - legacy
                - null
                nullable: true
                type: string
              cleanDataDisks:
                description: Cleaning takes the other fixed disks too, and not only the installed one.
                nullable: true
                type: boolean
              consumerRef:
                description: Who has claimed the host.
                nullable: true
                properties:
                  apiVersion:
                    nullable: true
                    type: string
                  kind:
                    nullable: true
                    type: string
                  name:
                    nullable: true
                    type: string
                  namespace:
                    nullable: true
                    type: string
                  uid:
                    nullable: true
                    type: string
                type: object
              description:
                description: For people.
                nullable: true
                type: string
              externallyProvisioned:
                description: "Something else installed this host: manage its power, and never touch its disks."
                nullable: true
                type: boolean
              image:
                description: >-
                  Setting this installs it, changing its URL installs again, and removing it
                  cleans the host.
                nullable: true
                properties:
                  checksum:
                    description: >-
                      The file's MD5, SHA-256 or SHA-512 in hex, or the URL of a checksum file that
                      lists it.
                    maxLength: 2048
                    pattern: >-
                      ^\s*(((md5|sha256|sha512):)?([0-9A-Fa-f]{32}|[0-9A-Fa-f]{64}|[0-9A-Fa-f]{128})|https?://\S+)\s*$
                    type: string
                  checksumType:
                    description: By default the checksum's length tells.
                    enum:
                    - md5
                    - sha256
                    - sha512
                    - auto
                    nullable: true
                    type: string
                  cloudInit:
                    description: >-
                      Whether the image has cloud-init, and so will call home once it has booted. By
                      default the installer looks.
                    nullable: true
                    type: boolean
                  format:
                    description: Only raw and qcow2 can be installed. The file's content tells which it is.
                    enum:
                    - raw
                    - qcow2
                    - vdi
                    - vmdk
                    - live-iso
                    nullable: true
                    type: string
                  url:
                    description: >-
                      Where the agent fetches a raw or qcow2 disk image, plain or compressed with
                      gzip, xz or zstd.
                    maxLength: 2048
                    pattern: ^https?://[^\s/]+\S*$
                    type: string
                required:
                - checksum
                - url
                type: object
              metaData:
                description: >-
                  A Secret whose key `metaData` or `value` holds a YAML or JSON map for
                  `meta_data.json`.
                nullable: true
                properties:
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Must be the host's own, if given.
                    nullable: true
                    type: string
                required:
                - name
                type: object
              networkData:
                description: >-
                  A Secret whose key `networkData` or `value` holds `network_data.json`, as YAML
                  or JSON.
                nullable: true
                properties:
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Must be the host's own, if given.
                    nullable: true
                    type: string
                required:
                - name
                type: object
              online:
                description: >-
                  The power state to keep, unless the OOB's `spec.power` is set. While it is
                  false no install starts.
                nullable: true
                type: boolean
              rootDeviceHints:
                description: >-
                  Which disk to install. Exactly one must match; a host with one disk needs no
                  hints.
                nullable: true
                properties:
                  deviceName:
                    description: >-
                      Such as `/dev/sda`. Names can change between boots; prefer `wwn` or
                      `serialNumber`.
                    maxLength: 256
                    nullable: true
                    type: string
                  hctl:
                    description: A SCSI address such as `0:0:0:0`.
                    maxLength: 256
                    nullable: true
                    type: string
                  minSizeGigabytes:
                    format: int64
                    minimum: 0.0
                    nullable: true
                    type: integer
                  model:
                    description: A part of the model's name.
                    maxLength: 256
                    nullable: true
                    type: string
                  rotational:
                    nullable: true
                    type: boolean
                  serialNumber:
                    maxLength: 256
                    nullable: true
                    type: string
                  vendor:
                    description: A part of the vendor's name.
                    maxLength: 256
                    nullable: true
                    type: string
                  wwn:
                    maxLength: 256
                    nullable: true
                    type: string
                  wwnVendorExtension:
                    maxLength: 256
                    nullable: true
                    type: string
                  wwnWithExtension:
                    maxLength: 256
                    nullable: true
                    type: string
                type: object
              userData:
                description: A Secret whose key `userData` or `value` goes on the config drive.
                nullable: true
                properties:
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Must be the host's own, if given.
                    nullable: true
                    type: string
                required:
                - name
                type: object
            required:
            - bmc
            type: object
          status:
            nullable: true
            properties:
              address:
                description: The host's address from the Rack's boot pool.
                nullable: true
                type: string
              conditions:
                description: |-
                  Ready: true when the host is as its spec says, and otherwise what it waits for. Booted, on a provisioned
                  host: whether its system has called home.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              errorMessage:
                default: ""
                type: string
              hardware:
                description: >-
                  What the BMC lists, or an inspection found. Empty text and zeros stand for the
                  unknown.
                nullable: true
                properties:
                  cpu:
                    default:
                      arch: ""
                      count: 0
                      model: ""
                    properties:
                      arch:
                        default: ""
                        type: string
                      count:
                        default: 0
                        description: Logical processors.
                        format: int64
                        type: integer
                      model:
                        default: ""
                        type: string
                    type: object
                  firmware:
                    default:
                      bios:
                        version: ""
                    properties:
                      bios:
                        default:
                          version: ""
                        properties:
                          version:
                            default: ""
                            type: string
                        type: object
                    type: object
                  gpus:
                    items:
                      properties:
                        model:
                          default: ""
                          type: string
                        vendor:
                          default: ""
                          type: string
                      type: object
                    type: array
                  nics:
                    default: []
                    items:
                      properties:
                        mac:
                          default: ""
                          type: string
                        name:
                          default: ""
                          type: string
                        speedGbps:
                          default: 0
                          format: int64
                          type: integer
                      type: object
                    type: array
                  ramMebibytes:
                    default: 0
                    format: int64
                    type: integer
                  storage:
                    default: []
                    items:
                      properties:
                        model:
                          default: ""
                          type: string
                        name:
                          default: ""
                          type: string
                        rotational:
                          nullable: true
                          type: boolean
                        serialNumber:
                          default: ""
                          type: string
                        sizeBytes:
                          default: 0
                          format: int64
                          type: integer
                        vendor:
                          default: ""
                          type: string
                        wwn:
                          default: ""
                          type: string
                      type: object
                    type: array
                  systemVendor:
                    default:
                      manufacturer: ""
                      productName: ""
                      serialNumber: ""
                    properties:
                      manufacturer:
                        default: ""
                        type: string
                      productName:
                        default: ""
                        type: string
                      serialNumber:
                        default: ""
                        type: string
                    type: object
                type: object
              oob:
                description: The OOB of this host's server.
                nullable: true
                type: string
              operationalStatus:
                default: ""
                description: OK or error.
                type: string
              poweredOn:
                default: false
                type: boolean
              provisioning:
                default:
                  state: ""
                properties:
                  image:
                    description: What the disk holds.
                    nullable: true
                    properties:
                      checksum:
                        default: ""
                        type: string
                      url:
                        default: ""
                        type: string
                    type: object
                  state:
                    default: ""
                    description: registering, inspecting, available, provisioning, provisioned or deprovisioning.
                    type: string
                type: object
            type: object
        required:
        - spec
        title: BareMetalHost
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    rackwright.dev/owner: rackwright
  name: addresspools.metal.harvesterhci.io
spec:
  group: metal.harvesterhci.io
  names:
    categories:
    - rackwright
    kind: AddressPool
    plural: addresspools
    singular: addresspool
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.status
      name: AddressPoolStatus
      type: string
    - jsonPath: .status.startAddress
      name: StartAddress
      type: string
    - jsonPath: .status.lastAddress
      name: LastAddress
      type: string
    - jsonPath: .status.netmask
      name: NetMask
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: IPv4 or IPv6 addresses to give out.
        properties:
          spec:
            properties:
              cidr:
                description: >-
                  The addresses to give out, but for the network's own, its broadcast address and
                  the gateway.
                format: cidr
                type: string
              dnsServers:
                items:
                  anyOf:
                  - format: ipv4
                  - format: ipv6
                  description: An address such as 192.0.2.1 or 2001:db8::1.
                  maxLength: 45
                  type: string
                maxItems: 8
                type: array
              gateway:
                anyOf:
                - format: ipv4
                - format: ipv6
                description: An address such as 192.0.2.1 or 2001:db8::1.
                maxLength: 45
                type: string
              netmask:
                description: |-
                  Of the network that `cidr` is a part of, such as 255.255.248.0 or /64. By default `cidr` is the whole
                  network.
                maxLength: 45
                nullable: true
                type: string
              reservedAddresses:
                description: Addresses that are never given out, such as the agent's.
                items:
                  anyOf:
                  - format: ipv4
                  - format: ipv6
                  description: An address such as 192.0.2.1 or 2001:db8::1.
                  maxLength: 45
                  type: string
                maxItems: 4096
                type: array
            required:
            - cidr
            - gateway
            type: object
          status:
            nullable: true
            properties:
              addressAllocation:
                additionalProperties:
                  properties:
                    kind:
                      default: ""
                      description: |-
                        `baremetalhost`, `metal3host`, `inventory`, `cluster`, `hardware`, `addressclaim`, `reserved`, or `quarantined` once
                        an owner is gone whose machine may still use the address.
                      type: string
                    name:
                      default: ""
                      type: string
                    namespace:
                      default: ""
                      type: string
                    server:
                      description: "What uses the address: a server's id, the same after `data/`, a MAC, or `cluster/NAME`."
                      nullable: true
                      type: string
                  type: object
                description: The owner of each address in use.
                type: object
                x-kubernetes-map-type: atomic
              availableAddresses:
                default: 0
                description: The pool's capacity, whether allocated or not.
                format: int64
                type: integer
              conditions:
                description: Ready, and Exhausted or Overlap while they hold.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              lastAddress:
                nullable: true
                type: string
              netmask:
                nullable: true
                type: string
              startAddress:
                nullable: true
                type: string
              status:
                description: poolReady or poolExhausted.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: AddressPool
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    rackwright.dev/owner: rackwright
  name: baseboardmanagements.bmc.tinkerbell.org
spec:
  group: bmc.tinkerbell.org
  names:
    categories:
    - rackwright
    kind: BaseboardManagement
    plural: baseboardmanagements
    singular: baseboardmanagement
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.connection.host
      name: Host
      type: string
    - jsonPath: .status.conditions[?(@.type=="Contactable")].reason
      name: Contactable
      type: string
    - jsonPath: .status.powerState
      name: Power
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A declared BMC, for BMCJobs to run on. Declaring it approves its server.
        properties:
          spec:
            properties:
              connection:
                properties:
                  authSecretRef:
                    description: A Secret in this namespace with the keys `username` and `password`.
                    properties:
                      name:
                        maxLength: 253
                        minLength: 1
                        type: string
                      namespace:
                        description: Must be the host's own, if given.
                        nullable: true
                        type: string
                    required:
                    - name
                    type: object
                  host:
                    description: An address or a DNS name.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[-0-9A-Za-z.:]+$
                    type: string
                  insecureTLS:
                    default: false
                    description: Accept any certificate.
                    type: boolean
                  port:
                    description: |-
                      623, the default, means IPMI, and any other means Redfish. A BMC that the agent has discovered
                      is reached as it was found.
                    format: uint16
                    maximum: 65535.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  system:
                    description: "Which host, where the BMC has several: a Redfish path such as /redfish/v1/Systems/Node1."
                    maxLength: 256
                    nullable: true
                    pattern: ^/\S+$
                    type: string
                required:
                - authSecretRef
                - host
                type: object
            required:
            - connection
            type: object
          status:
            nullable: true
            properties:
              conditions:
                description: Contactable.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              powerState:
                description: on or off.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: BaseboardManagement
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    rackwright.dev/owner: rackwright
  name: bmcjobs.bmc.tinkerbell.org
spec:
  group: bmc.tinkerbell.org
  names:
    categories:
    - rackwright
    kind: BMCJob
    plural: bmcjobs
    singular: bmcjob
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.baseboardManagementRef.name
      name: BMC
      type: string
    - jsonPath: .status.conditions[?(@.type=="Running")].reason
      name: State
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Actions on one BMC, done once and in order.
        properties:
          spec:
            properties:
              baseboardManagementRef:
                properties:
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Must be the job's own, if given.
                    nullable: true
                    type: string
                required:
                - name
                type: object
              tasks:
                description: Each becomes the BMCTask `<job>-task-<n>` when the one before has completed.
                items:
                  description: Exactly one of these.
                  maxProperties: 1
                  minProperties: 1
                  properties:
                    biosSettingsAction:
                      description: They stay pending until the host next boots.
                      nullable: true
                      properties:
                        attributes:
                          additionalProperties:
                            maxLength: 256
                            type: string
                          description: >-
                            By their Redfish names. Write numbers and booleans in quotes; the BMC gets them
                            in its own types.
                          maxProperties: 256
                          minProperties: 1
                          type: object
                      required:
                      - attributes
                      type: object
                    oneTimeBootDeviceAction:
                      nullable: true
                      properties:
                        device:
                          description: Only the first counts.
                          items:
                            enum:
                            - pxe
                            - disk
                            - bios
                            - cdrom
                            - safe
                            type: string
                          maxItems: 5
                          minItems: 1
                          type: array
                        efiBoot:
                          default: false
                          type: boolean
                      required:
                      - device
                      type: object
                    powerAction:
                      description: "`off` cuts the power, and `soft` only asks the OS."
                      enum:
                      - "on"
                      - "off"
                      - soft
                      - cycle
                      - reset
                      - status
                      - null
                      nullable: true
                      type: string
                    virtualMediaAction:
                      nullable: true
                      properties:
                        checksum:
                          description: >-
                            The image's MD5, SHA-256 or SHA-512. With it the agent fetches the image and
                            serves it to the BMC.
                          nullable: true
                          pattern: ^([0-9A-Fa-f]{32}|[0-9A-Fa-f]{64}|[0-9A-Fa-f]{128})$
                          type: string
                        kind:
                          enum:
                          - CD
                          nullable: true
                          type: string
                        mediaURL:
                          description: An image that the BMC can reach. Without one, the drive is emptied.
                          maxLength: 2048
                          nullable: true
                          pattern: ^([a-z]+://\S+)?$
                          type: string
                      type: object
                  type: object
                maxItems: 32
                minItems: 1
                type: array
            required:
            - baseboardManagementRef
            - tasks
            type: object
            x-kubernetes-validations:
            - message: cannot be changed; create another BMCJob
              rule: self == oldSelf
          status:
            nullable: true
            properties:
              completionTime:
                description: >-
                  Time is a wrapper around time.Time which supports correct marshaling to YAML
                  and JSON.  Wrappers are provided for many of the factory methods that the time
                  package offers.
                format: date-time
                nullable: true
                type: string
              conditions:
                description: Running, which also says what is waited for, and at the end Completed or Failed.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              startTime:
                description: >-
                  Time is a wrapper around time.Time which supports correct marshaling to YAML
                  and JSON.  Wrappers are provided for many of the factory methods that the time
                  package offers.
                format: date-time
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: BmcJob
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    rackwright.dev/owner: rackwright
  name: bmctasks.bmc.tinkerbell.org
spec:
  group: bmc.tinkerbell.org
  names:
    categories:
    - rackwright
    kind: BMCTask
    plural: bmctasks
    singular: bmctask
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.connection.host
      name: Host
      type: string
    - jsonPath: .status.conditions[?(@.type=="Running")].reason
      name: State
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One action on one BMC, done once.
        properties:
          spec:
            properties:
              connection:
                properties:
                  authSecretRef:
                    description: A Secret in this namespace with the keys `username` and `password`.
                    properties:
                      name:
                        maxLength: 253
                        minLength: 1
                        type: string
                      namespace:
                        description: Must be the host's own, if given.
                        nullable: true
                        type: string
                    required:
                    - name
                    type: object
                  host:
                    description: An address or a DNS name.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[-0-9A-Za-z.:]+$
                    type: string
                  insecureTLS:
                    default: false
                    description: Accept any certificate.
                    type: boolean
                  port:
                    description: |-
                      623, the default, means IPMI, and any other means Redfish. A BMC that the agent has discovered
                      is reached as it was found.
                    format: uint16
                    maximum: 65535.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  system:
                    description: "Which host, where the BMC has several: a Redfish path such as /redfish/v1/Systems/Node1."
                    maxLength: 256
                    nullable: true
                    pattern: ^/\S+$
                    type: string
                required:
                - authSecretRef
                - host
                type: object
              task:
                description: Exactly one of these.
                maxProperties: 1
                minProperties: 1
                properties:
                  biosSettingsAction:
                    description: They stay pending until the host next boots.
                    nullable: true
                    properties:
                      attributes:
                        additionalProperties:
                          maxLength: 256
                          type: string
                        description: >-
                          By their Redfish names. Write numbers and booleans in quotes; the BMC gets them
                          in its own types.
                        maxProperties: 256
                        minProperties: 1
                        type: object
                    required:
                    - attributes
                    type: object
                  oneTimeBootDeviceAction:
                    nullable: true
                    properties:
                      device:
                        description: Only the first counts.
                        items:
                          enum:
                          - pxe
                          - disk
                          - bios
                          - cdrom
                          - safe
                          type: string
                        maxItems: 5
                        minItems: 1
                        type: array
                      efiBoot:
                        default: false
                        type: boolean
                    required:
                    - device
                    type: object
                  powerAction:
                    description: "`off` cuts the power, and `soft` only asks the OS."
                    enum:
                    - "on"
                    - "off"
                    - soft
                    - cycle
                    - reset
                    - status
                    - null
                    nullable: true
                    type: string
                  virtualMediaAction:
                    nullable: true
                    properties:
                      checksum:
                        description: >-
                          The image's MD5, SHA-256 or SHA-512. With it the agent fetches the image and
                          serves it to the BMC.
                        nullable: true
                        pattern: ^([0-9A-Fa-f]{32}|[0-9A-Fa-f]{64}|[0-9A-Fa-f]{128})$
                        type: string
                      kind:
                        enum:
                        - CD
                        nullable: true
                        type: string
                      mediaURL:
                        description: An image that the BMC can reach. Without one, the drive is emptied.
                        maxLength: 2048
                        nullable: true
                        pattern: ^([a-z]+://\S+)?$
                        type: string
                    type: object
                type: object
            required:
            - connection
            - task
            type: object
            x-kubernetes-validations:
            - message: cannot be changed; create another BMCTask
              rule: self == oldSelf
          status:
            nullable: true
            properties:
              completionTime:
                description: >-
                  Time is a wrapper around time.Time which supports correct marshaling to YAML
                  and JSON.  Wrappers are provided for many of the factory methods that the time
                  package offers.
                format: date-time
                nullable: true
                type: string
              conditions:
                description: Running, which also says what is waited for, and at the end Completed or Failed.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              startTime:
                description: >-
                  Time is a wrapper around time.Time which supports correct marshaling to YAML
                  and JSON.  Wrappers are provided for many of the factory methods that the time
                  package offers.
                format: date-time
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: BmcTask
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    rackwright.dev/owner: rackwright
  name: machines.lifecycle.ironcore.dev
spec:
  group: lifecycle.ironcore.dev
  names:
    categories:
    - rackwright
    kind: Machine
    plural: machines
    singular: machine
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.machineTypeRef.name
      name: Type
      type: string
    - jsonPath: .status.installedPackages[?(@.name=="bios")].version
      name: BIOS
      type: string
    - jsonPath: .status.installedPackages[?(@.name=="bmc")].version
      name: BMC
      type: string
    - jsonPath: .status.conditions[?(@.type=="UpToDate")].reason
      name: Firmware
      type: string
    - jsonPath: .status.conditions[?(@.type=="Installing")].reason
      name: Install
      type: string
    - jsonPath: .status.lastScanTime
      name: Scanned
      type: date
    - jsonPath: .status.machineGroup
      name: Group
      priority: 1
      type: string
    - jsonPath: .metadata.labels.rackwright\.dev/rack
      name: Rack
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A server's installed and desired firmware. Rackwright creates one for each
          ready OOB.
        properties:
          spec:
            properties:
              installPolicy:
                description: Overrides that of the machine group and the MachineType.
                enum:
                - OnRequest
                - Automatic
                - null
                nullable: true
                type: string
              machineTypeRef:
                description: An object in the same namespace.
                properties:
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              maintenanceWindows:
                description: Override those of the machine group and the MachineType.
                items:
                  description: A time that comes again each day or week.
                  properties:
                    days:
                      description: The days on which it starts. By default all.
                      items:
                        enum:
                        - Mon
                        - Tue
                        - Wed
                        - Thu
                        - Fri
                        - Sat
                        - Sun
                        type: string
                      maxItems: 7
                      type: array
                    duration:
                      description: Such as 4h, and at most a week.
                      maxLength: 32
                      pattern: ^([0-9]+(\.[0-9]+)?(d|h|m|s|ms))+$
                      type: string
                    start:
                      description: Such as "22:00".
                      pattern: ^([01]?[0-9]|2[0-3]):[0-5][0-9]$
                      type: string
                    timeZone:
                      description: Such as Europe/Berlin. By default UTC.
                      maxLength: 64
                      nullable: true
                      type: string
                  required:
                  - duration
                  - start
                  type: object
                maxItems: 16
                type: array
              oobMachineRef:
                description: The OOB, whose name must be the Machine's own.
                properties:
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              packages:
                description: Desired versions, which override those of the machine group by name.
                items:
                  properties:
                    name:
                      description: A component's name as `status.installedPackages` shows it, such as bios or bmc.
                      pattern: ^[a-z0-9][-a-z0-9]{0,62}$
                      type: string
                    version:
                      description: In quotes, where it looks like a number.
                      maxLength: 128
                      minLength: 1
                      type: string
                  required:
                  - name
                  - version
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              scanPeriod:
                description: >-
                  How often the installed firmware is read, such as 24h. Less than a minute
                  counts as a minute.
                maxLength: 32
                pattern: ^([0-9]+(\.[0-9]+)?(d|h|m|s|ms))+$
                type: string
            required:
            - machineTypeRef
            - oobMachineRef
            - scanPeriod
            type: object
          status:
            nullable: true
            properties:
              claimed:
                description: >-
                  Whether somebody uses the host, so that a reboot needs a maintenance window or
                  consent.
                type: boolean
              conditions:
                description: >-
                  Ready (for an install), UpToDate, and Installing, whose reason tells how the
                  last install ended.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              desiredPackages:
                description: Those of its group and its own, combined.
                items:
                  properties:
                    name:
                      description: A component's name as `status.installedPackages` shows it, such as bios or bmc.
                      pattern: ^[a-z0-9][-a-z0-9]{0,62}$
                      type: string
                    version:
                      description: In quotes, where it looks like a number.
                      maxLength: 128
                      minLength: 1
                      type: string
                  required:
                  - name
                  - version
                  type: object
                type: array
              drift:
                description: The desired packages that do not run.
                items:
                  properties:
                    desired:
                      type: string
                    installed:
                      description: Absent where the server has no such component.
                      nullable: true
                      type: string
                    name:
                      type: string
                  required:
                  - desired
                  - name
                  type: object
                type: array
              install:
                description: The id of the install that the condition Installing tells of.
                nullable: true
                type: string
              installedPackages:
                description: A name occurs once for each version that its devices run.
                items:
                  properties:
                    description:
                      description: What the BMC calls it.
                      type: string
                    ids:
                      description: What catalogues know it by.
                      items:
                        type: string
                      type: array
                    name:
                      default: ""
                      type: string
                    version:
                      default: ""
                      description: Empty where the BMC shows none.
                      type: string
                  type: object
                type: array
              lastScanRequest:
                description: The value of the annotation `rackwright.dev/scan` that has been answered.
                nullable: true
                type: string
              lastScanResult:
                enum:
                - Success
                - Failure
                - null
                nullable: true
                type: string
              lastScanTime:
                description: >-
                  Time is a wrapper around time.Time which supports correct marshaling to YAML
                  and JSON.  Wrappers are provided for many of the factory methods that the time
                  package offers.
                format: date-time
                nullable: true
                type: string
              machineGroup:
                description: The first of the MachineType's groups that selects it.
                nullable: true
                type: string
              message:
                description: Why the last scan failed.
                nullable: true
                type: string
              systemID:
                description: Dell's number for the model.
                format: int64
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: Machine
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    rackwright.dev/owner: rackwright
  name: machinetypes.lifecycle.ironcore.dev
spec:
  group: lifecycle.ironcore.dev
  names:
    categories:
    - rackwright
    kind: MachineType
    plural: machinetypes
    singular: machinetype
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.manufacturer
      name: Manufacturer
      type: string
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .spec.installPolicy
      name: Policy
      type: string
    - jsonPath: .status.lastScanResult
      name: Scan
      type: string
    - jsonPath: .status.lastScanTime
      name: Scanned
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "A model of server: the firmware that exists for it, and what its groups should run."
        properties:
          spec:
            properties:
              installPolicy:
                description: The default is OnRequest.
                enum:
                - OnRequest
                - Automatic
                - null
                nullable: true
                type: string
              machineGroups:
                description: Only the first that selects a Machine applies to it.
                items:
                  properties:
                    installPolicy:
                      description: Overrides the MachineType's.
                      enum:
                      - OnRequest
                      - Automatic
                      - null
                      nullable: true
                      type: string
                    machineSelector:
                      description: By the Machines' labels. An empty one selects all.
                      properties:
                        matchExpressions:
                          description: >-
                            matchExpressions is a list of label selector requirements. The requirements are
                            ANDed.
                          items:
                            description: >-
                              A label selector requirement is a selector that contains values, a key, and an
                              operator that relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector applies to.
                                type: string
                              operator:
                                description: >-
                                  operator represents a key's relationship to a set of values. Valid operators
                                  are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: >-
                                  values is an array of string values. If the operator is In or NotIn, the values
                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                  array must be empty. This array is replaced during a strategic merge patch.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: >-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                            "key", the operator is "In", and the values array contains only "value". The
                            requirements are ANDed.
                          type: object
                      type: object
                    maintenanceWindows:
                      description: Override the MachineType's.
                      items:
                        description: A time that comes again each day or week.
                        properties:
                          days:
                            description: The days on which it starts. By default all.
                            items:
                              enum:
                              - Mon
                              - Tue
                              - Wed
                              - Thu
                              - Fri
                              - Sat
                              - Sun
                              type: string
                            maxItems: 7
                            type: array
                          duration:
                            description: Such as 4h, and at most a week.
                            maxLength: 32
                            pattern: ^([0-9]+(\.[0-9]+)?(d|h|m|s|ms))+$
                            type: string
                          start:
                            description: Such as "22:00".
                            pattern: ^([01]?[0-9]|2[0-3]):[0-5][0-9]$
                            type: string
                          timeZone:
                            description: Such as Europe/Berlin. By default UTC.
                            maxLength: 64
                            nullable: true
                            type: string
                        required:
                        - duration
                        - start
                        type: object
                      maxItems: 16
                      type: array
                    name:
                      maxLength: 63
                      nullable: true
                      type: string
                    packages:
                      items:
                        properties:
                          name:
                            description: A component's name as `status.installedPackages` shows it, such as bios or bmc.
                            pattern: ^[a-z0-9][-a-z0-9]{0,62}$
                            type: string
                          version:
                            description: In quotes, where it looks like a number.
                            maxLength: 128
                            minLength: 1
                            type: string
                        required:
                        - name
                        - version
                        type: object
                      maxItems: 128
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - machineSelector
                  - packages
                  type: object
                maxItems: 64
                type: array
              maintenanceWindows:
                description: When a claimed host may be rebooted for its firmware.
                items:
                  description: A time that comes again each day or week.
                  properties:
                    days:
                      description: The days on which it starts. By default all.
                      items:
                        enum:
                        - Mon
                        - Tue
                        - Wed
                        - Thu
                        - Fri
                        - Sat
                        - Sun
                        type: string
                      maxItems: 7
                      type: array
                    duration:
                      description: Such as 4h, and at most a week.
                      maxLength: 32
                      pattern: ^([0-9]+(\.[0-9]+)?(d|h|m|s|ms))+$
                      type: string
                    start:
                      description: Such as "22:00".
                      pattern: ^([01]?[0-9]|2[0-3]):[0-5][0-9]$
                      type: string
                    timeZone:
                      description: Such as Europe/Berlin. By default UTC.
                      maxLength: 64
                      nullable: true
                      type: string
                  required:
                  - duration
                  - start
                  type: object
                maxItems: 16
                type: array
              manufacturer:
                maxLength: 128
                minLength: 1
                type: string
              scanPeriod:
                description: >-
                  How often the catalogues are read again, such as 24h. Less than a minute counts
                  as a minute.
                maxLength: 32
                pattern: ^([0-9]+(\.[0-9]+)?(d|h|m|s|ms))+$
                type: string
              type:
                description: Lenovo's machine type, and the model elsewhere.
                maxLength: 128
                minLength: 1
                type: string
            required:
            - manufacturer
            - scanPeriod
            - type
            type: object
          status:
            nullable: true
            properties:
              availablePackages:
                description: From the namespace's FirmwareCatalogs and FirmwarePackages.
                items:
                  properties:
                    name:
                      type: string
                    versions:
                      default: []
                      description: Newest first.
                      items:
                        type: string
                      type: array
                  required:
                  - name
                  type: object
                type: array
              lastScanRequest:
                description: The value of the annotation `rackwright.dev/scan` that has been answered.
                nullable: true
                type: string
              lastScanResult:
                enum:
                - Success
                - Failure
                - null
                nullable: true
                type: string
              lastScanTime:
                description: >-
                  Time is a wrapper around time.Time which supports correct marshaling to YAML
                  and JSON.  Wrappers are provided for many of the factory methods that the time
                  package offers.
                format: date-time
                nullable: true
                type: string
              message:
                description: Why the last scan failed.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: MachineType
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    rackwright.dev/owner: rackwright
  name: firmwarecatalogs.rackwright.dev
spec:
  group: rackwright.dev
  names:
    categories:
    - rackwright
    kind: FirmwareCatalog
    plural: firmwarecatalogs
    shortNames:
    - fwcatalog
    singular: firmwarecatalog
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.format
      name: Format
      type: string
    - jsonPath: .status.packages
      name: Packages
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Ready
      type: string
    - jsonPath: .status.lastReadTime
      name: Read
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "A list of firmware packages: Dell's Catalog.xml, HPE's fwrepo.json or Rackwright's own index."
        properties:
          spec:
            properties:
              baseURL:
                description: Where its packages lie, if not where the catalogue says.
                maxLength: 2048
                nullable: true
                pattern: ^https?://\S+$
                type: string
              credentialsName:
                description: |-
                  A Secret of the type `rackwright.dev/firmware-repository` with the key `token`, or `username` and
                  `password`. They go only to the hosts of `url` and `baseURL`.
                maxLength: 253
                minLength: 1
                nullable: true
                type: string
              sha256:
                description: An uploaded catalogue, as `lcmctl catalog upload` sets it.
                nullable: true
                pattern: ^[0-9a-f]{64}$
                type: string
              url:
                description: Where the coordinator fetches it.
                maxLength: 2048
                nullable: true
                pattern: ^https?://\S+$
                type: string
            type: object
            x-kubernetes-validations:
            - message: give either url, or the sha256 of an upload
              rule: has(self.url) != has(self.sha256)
          status:
            nullable: true
            properties:
              conditions:
                description: Ready.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              format:
                nullable: true
                type: string
              lastReadTime:
                description: >-
                  Time is a wrapper around time.Time which supports correct marshaling to YAML
                  and JSON.  Wrappers are provided for many of the factory methods that the time
                  package offers.
                format: date-time
                nullable: true
                type: string
              packages:
                default: 0
                format: uint32
                minimum: 0.0
                type: integer
              sha256:
                description: Of the last good catalogue, as are `format`, `packages` and `lastReadTime`.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: FirmwareCatalog
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    rackwright.dev/owner: rackwright
  name: firmwarepackages.rackwright.dev
spec:
  group: rackwright.dev
  names:
    categories:
    - rackwright
    kind: FirmwarePackage
    plural: firmwarepackages
    shortNames:
    - fwpackage
    singular: firmwarepackage
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.manufacturer
      name: Manufacturer
      type: string
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .spec.package
      name: Package
      type: string
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .status.size
      name: Size
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Stored")].reason
      name: Stored
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "A firmware file in the coordinator's store: uploaded, or fetched from a catalogue for an install."
        properties:
          spec:
            properties:
              catalog:
                description: The FirmwareCatalog that lists it, whose credentials are used.
                maxLength: 253
                minLength: 1
                nullable: true
                type: string
              checksum:
                description: MD5, SHA-256 or SHA-512 in hex. That of an upload is SHA-256.
                nullable: true
                pattern: ^([0-9A-Fa-f]{32}|[0-9A-Fa-f]{64}|[0-9A-Fa-f]{128})$
                type: string
              filename:
                description: The name that the BMC is told.
                pattern: ^[0-9A-Za-z][-0-9A-Za-z._+]{0,199}$
                type: string
              manufacturer:
                description: With `type`, the MachineType that it is for. No other gets it.
                maxLength: 128
                minLength: 1
                type: string
              package:
                description: The component, such as bios or bmc.
                pattern: ^[a-z0-9][-a-z0-9]{0,62}$
                type: string
              powerOff:
                description: The host must be off while it is flashed.
                type: boolean
              requires:
                description: >-
                  The oldest version that it can be installed over. From an older one, that is
                  installed first.
                maxLength: 128
                minLength: 1
                nullable: true
                type: string
              size:
                format: int64
                minimum: 1.0
                nullable: true
                type: integer
              type:
                maxLength: 128
                minLength: 1
                type: string
              url:
                description: Where the coordinator fetches it.
                maxLength: 2048
                nullable: true
                pattern: ^https?://\S+$
                type: string
              version:
                description: What the component shows once it runs this.
                maxLength: 128
                minLength: 1
                type: string
            required:
            - filename
            - manufacturer
            - package
            - type
            - version
            type: object
            x-kubernetes-validations:
            - message: cannot be changed; delete it and create another
              rule: self == oldSelf
            - message: give url, or the checksum of an upload
              rule: has(self.url) || has(self.checksum)
          status:
            nullable: true
            properties:
              conditions:
                description: Stored.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              sha256:
                description: Set once it is verified and stored.
                nullable: true
                type: string
              size:
                format: int64
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: FirmwarePackage
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    rackwright.dev/owner: rackwright
  name: firmwarerollouts.rackwright.dev
spec:
  group: rackwright.dev
  names:
    categories:
    - rackwright
    kind: FirmwareRollout
    plural: firmwarerollouts
    shortNames:
    - fwrollout
    singular: firmwarerollout
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Progressing")].reason
      name: State
      type: string
    - jsonPath: .status.selected
      name: Selected
      type: integer
    - jsonPath: .status.updated
      name: Updated
      type: integer
    - jsonPath: .status.active
      name: Active
      type: integer
    - jsonPath: .status.pending
      name: Pending
      type: integer
    - jsonPath: .status.failed
      name: Failed
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "Brings many Machines to their desired firmware: canaries first, then waves, within a failure budget."
        properties:
          spec:
            properties:
              aborted:
                default: false
                description: Like paused, but for good.
                type: boolean
                x-kubernetes-validations:
                - message: an abort is final; create another FirmwareRollout
                  rule: self || !oldSelf
              allowReboot:
                default: false
                description: Consent to reboot claimed hosts outside their maintenance windows.
                type: boolean
              canaries:
                default: 1
                description: |-
                  Servers of each model on which a version must work before any other gets it. One that fails halts
                  the rollout.
                format: uint16
                maximum: 1000.0
                minimum: 0.0
                type: integer
              dryRun:
                default: false
                description: Only list in `status.plan` what would be done.
                type: boolean
              maxConcurrent:
                default: 10
                description: Servers under way at once.
                format: uint16
                maximum: 1000.0
                minimum: 1.0
                type: integer
              maxFailures:
                default: 3
                description: |-
                  The most servers that it may cost; it halts when that many have failed or are silent. Any server
                  under way may yet fail, and so counts against this too.
                format: uint16
                maximum: 1000.0
                minimum: 1.0
                type: integer
              maxPerRack:
                default: 2
                description: Servers under way at once in one rack.
                format: uint16
                maximum: 1000.0
                minimum: 1.0
                type: integer
              packages:
                description: What to install. By default all that has drifted.
                items:
                  properties:
                    name:
                      pattern: ^[a-z0-9][-a-z0-9]{0,62}$
                      type: string
                    version:
                      description: >-
                        By default each Machine's desired version. A Machine that desires another is
                        left alone.
                      maxLength: 128
                      minLength: 1
                      nullable: true
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              paused:
                default: false
                description: >-
                  Send no further package, and reboot no claimed host. A flash is never
                  interrupted.
                type: boolean
              selector:
                description: By the Machines' labels. An empty one selects all in the namespace.
                properties:
                  matchExpressions:
                    description: >-
                      matchExpressions is a list of label selector requirements. The requirements are
                      ANDed.
                    items:
                      description: >-
                        A label selector requirement is a selector that contains values, a key, and an
                        operator that relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies to.
                          type: string
                        operator:
                          description: >-
                            operator represents a key's relationship to a set of values. Valid operators
                            are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: >-
                            values is an array of string values. If the operator is In or NotIn, the values
                            array must be non-empty. If the operator is Exists or DoesNotExist, the values
                            array must be empty. This array is replaced during a strategic merge patch.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: >-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the
                      matchLabels map is equivalent to an element of matchExpressions, whose key field is
                      "key", the operator is "In", and the values array contains only "value". The
                      requirements are ANDed.
                    type: object
                type: object
              waveInterval:
                description: The time between two waves, such as 30m. By default none.
                maxLength: 32
                nullable: true
                pattern: ^([0-9]+(\.[0-9]+)?(d|h|m|s|ms))+$
                type: string
              waveSize:
                default: 20
                description: Servers in a wave. The next starts when all of them have ended.
                format: uint16
                maximum: 10000.0
                minimum: 1.0
                type: integer
              windows:
                description: Installs start only in these, and in them claimed hosts may be rebooted.
                items:
                  description: A time that comes again each day or week.
                  properties:
                    days:
                      description: The days on which it starts. By default all.
                      items:
                        enum:
                        - Mon
                        - Tue
                        - Wed
                        - Thu
                        - Fri
                        - Sat
                        - Sun
                        type: string
                      maxItems: 7
                      type: array
                    duration:
                      description: Such as 4h, and at most a week.
                      maxLength: 32
                      pattern: ^([0-9]+(\.[0-9]+)?(d|h|m|s|ms))+$
                      type: string
                    start:
                      description: Such as "22:00".
                      pattern: ^([01]?[0-9]|2[0-3]):[0-5][0-9]$
                      type: string
                    timeZone:
                      description: Such as Europe/Berlin. By default UTC.
                      maxLength: 64
                      nullable: true
                      type: string
                  required:
                  - duration
                  - start
                  type: object
                maxItems: 16
                type: array
            required:
            - selector
            type: object
          status:
            nullable: true
            properties:
              active:
                default: 0
                format: uint32
                minimum: 0.0
                type: integer
              completionTime:
                description: >-
                  Time is a wrapper around time.Time which supports correct marshaling to YAML
                  and JSON.  Wrappers are provided for many of the factory methods that the time
                  package offers.
                format: date-time
                nullable: true
                type: string
              conditions:
                description: Progressing.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              failed:
                default: 0
                description: With those that are silent.
                format: uint32
                minimum: 0.0
                type: integer
              failures:
                items:
                  properties:
                    machine:
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                  required:
                  - machine
                  - message
                  - reason
                  type: object
                type: array
              held:
                description: Up to 20 of the Machines that wait or are left alone.
                items:
                  properties:
                    machine:
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                  required:
                  - machine
                  - message
                  - reason
                  type: object
                type: array
              pending:
                default: 0
                description: Not started yet, be they ready or not.
                format: uint32
                minimum: 0.0
                type: integer
              phase:
                default: Progressing
                enum:
                - DryRun
                - Progressing
                - Paused
                - Aborted
                - Halted
                - Complete
                type: string
              plan:
                description: "In a dry run: up to 1,000 of the pending Machines."
                items:
                  properties:
                    claimed:
                      default: false
                      type: boolean
                    flashes:
                      default: []
                      description: In order, with the intermediate versions.
                      items:
                        properties:
                          name:
                            description: A component's name as `status.installedPackages` shows it, such as bios or bmc.
                            pattern: ^[a-z0-9][-a-z0-9]{0,62}$
                            type: string
                          version:
                            description: In quotes, where it looks like a number.
                            maxLength: 128
                            minLength: 1
                            type: string
                        required:
                        - name
                        - version
                        type: object
                      type: array
                    held:
                      description: Why it could not start now, in one word.
                      nullable: true
                      type: string
                    machine:
                      default: ""
                      type: string
                    rack:
                      default: ""
                      type: string
                    reboot:
                      default: false
                      type: boolean
                  type: object
                type: array
              selected:
                default: 0
                format: uint32
                minimum: 0.0
                type: integer
              updated:
                default: 0
                description: By this rollout.
                format: uint32
                minimum: 0.0
                type: integer
              wave:
                default: 0
                description: The canaries are wave 0.
                format: uint32
                minimum: 0.0
                type: integer
            type: object
        required:
        - spec
        title: FirmwareRollout
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    rackwright.dev/owner: rackwright
  name: addressclaims.rackwright.dev
spec:
  group: rackwright.dev
  names:
    categories:
    - rackwright
    kind: AddressClaim
    plural: addressclaims
    singular: addressclaim
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.pool
      name: Pool
      type: string
    - jsonPath: .status.address
      name: Address
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Ready
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          One address of an AddressPool, for something that Rackwright does not manage.
          Deleting it frees the address.
        properties:
          spec:
            properties:
              pool:
                description: An AddressPool in this namespace.
                maxLength: 253
                minLength: 1
                type: string
              staticAddress:
                anyOf:
                - format: ipv4
                - format: ipv6
                description: An address such as 192.0.2.1 or 2001:db8::1.
                maxLength: 45
                nullable: true
                type: string
            required:
            - pool
            type: object
            x-kubernetes-validations:
            - message: cannot be changed; create another AddressClaim
              rule: self == oldSelf
          status:
            nullable: true
            properties:
              address:
                nullable: true
                type: string
              conditions:
                description: Ready.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              dnsServers:
                items:
                  type: string
                type: array
              gateway:
                nullable: true
                type: string
              prefix:
                format: int32
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: AddressClaim
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    rackwright.dev/owner: rackwright
  name: hardware.tinkerbell.org
spec:
  group: tinkerbell.org
  names:
    categories:
    - rackwright
    kind: Hardware
    plural: hardware
    shortNames:
    - hw
    singular: hardware
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Ready
      priority: 1
      type: string
    - jsonPath: .spec.interfaces[0].dhcp.mac
      name: MAC
      priority: 1
      type: string
    - jsonPath: .spec.interfaces[0].dhcp.ip.address
      name: Address
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: DHCP reservations, each with what it boots from the network.
        properties:
          spec:
            properties:
              disks:
                description: For people and other tools.
                items:
                  properties:
                    device:
                      type: string
                  required:
                  - device
                  type: object
                maxItems: 256
                type: array
              interfaces:
                default: []
                items:
                  properties:
                    dhcp:
                      properties:
                        arch:
                          description: "Has no effect: the firmware says what it is."
                          nullable: true
                          type: string
                        hostname:
                          nullable: true
                          pattern: ^[-0-9A-Za-z.]{0,253}$
                          type: string
                        ip:
                          description: >-
                            Left out where another server gives the address, on one of a Rack's
                            `spec.boot.proxyCidrs`.
                          nullable: true
                          properties:
                            address:
                              format: ipv4
                              type: string
                            family:
                              format: int32
                              maximum: 4.0
                              minimum: 4.0
                              nullable: true
                              type: integer
                            gateway:
                              format: ipv4
                              nullable: true
                              type: string
                            netmask:
                              description: By default that of the Rack's boot network.
                              format: ipv4
                              nullable: true
                              type: string
                          required:
                          - address
                          type: object
                        lease_time:
                          description: In seconds; at least 60 are given.
                          format: int64
                          maximum: 4294967295.0
                          minimum: 0.0
                          nullable: true
                          type: integer
                        mac:
                          description: In any usual spelling.
                          maxLength: 64
                          type: string
                        name_servers:
                          items:
                            format: ipv4
                            type: string
                          maxItems: 8
                          type: array
                        uefi:
                          description: "Has no effect: the firmware says what it is."
                          nullable: true
                          type: boolean
                      required:
                      - mac
                      type: object
                    netboot:
                      description: Without this the interface gets only its address.
                      nullable: true
                      properties:
                        allowPXE:
                          default: false
                          description: While this is false, a network boot leads to the local disk.
                          type: boolean
                        allowWorkflow:
                          description: "Has no effect: there are no workflows."
                          nullable: true
                          type: boolean
                        ipxe:
                          nullable: true
                          properties:
                            contents:
                              description: The script itself.
                              maxLength: 65536
                              nullable: true
                              type: string
                            url:
                              description: A script to chain to. It comes before `contents`.
                              maxLength: 2048
                              nullable: true
                              pattern: ^((https?|tftp)://[!-~]+)?$
                              type: string
                          type: object
                        osie:
                          description: Has no effect.
                          nullable: true
                          properties:
                            baseURL:
                              nullable: true
                              type: string
                          type: object
                      type: object
                  required:
                  - dhcp
                  type: object
                maxItems: 16
                type: array
              metadata:
                description: For people and other tools.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              userData:
                description: "For other tools: Rackwright has no metadata service."
                nullable: true
                type: string
            type: object
          status:
            nullable: true
            properties:
              conditions:
                description: Ready.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              state:
                description: Left to other tools.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: Hardware
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    rackwright.dev/owner: rackwright
  name: inventories.metal.harvesterhci.io
spec:
  group: metal.harvesterhci.io
  names:
    categories:
    - rackwright
    kind: Inventory
    plural: inventories
    singular: inventory
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.status
      name: InventoryStatus
      type: string
    - jsonPath: .status.generatedPassword
      name: GeneratedPassword
      type: string
    - jsonPath: .status.pxeBootConfig.address
      name: AllocatedNodeAddress
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Ready
      priority: 1
      type: string
    - jsonPath: .status.ownerCluster.name
      name: Cluster
      priority: 1
      type: string
    - jsonPath: .status.machinePowerState
      name: Power
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A server that a Cluster can use. Declaring it approves the server.
        properties:
          spec:
            properties:
              arch:
                enum:
                - amd64
                - arm64
                - null
                nullable: true
                type: string
              baseboardSpec:
                properties:
                  connection:
                    properties:
                      authSecretRef:
                        description: A Secret in this namespace with the keys `username` and `password`.
                        properties:
                          name:
                            maxLength: 253
                            minLength: 1
                            type: string
                          namespace:
                            description: Must be the host's own, if given.
                            nullable: true
                            type: string
                        required:
                        - name
                        type: object
                      host:
                        description: An address or a DNS name.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[-0-9A-Za-z.:]+$
                        type: string
                      insecureTLS:
                        default: false
                        description: Accept any certificate.
                        type: boolean
                      port:
                        description: |-
                          623, the default, means IPMI, and any other means Redfish. A BMC that the agent has discovered
                          is reached as it was found.
                        format: uint16
                        maximum: 65535.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                      system:
                        description: "Which host, where the BMC has several: a Redfish path such as /redfish/v1/Systems/Node1."
                        maxLength: 256
                        nullable: true
                        pattern: ^/\S+$
                        type: string
                    required:
                    - authSecretRef
                    - host
                    type: object
                required:
                - connection
                type: object
              efiBoot:
                description: Ask the BMC for a UEFI network boot, not a legacy one. arm64 always does.
                type: boolean
              events:
                description: "Has no effect: the BMC's log always becomes Events of the server's OOB."
                nullable: true
                properties:
                  enabled:
                    default: false
                    type: boolean
                  pollingInterval:
                    nullable: true
                    type: string
                type: object
              managementInterfaceMacAddress:
                description: The NIC that boots and carries the management network, in any usual spelling.
                maxLength: 64
                type: string
              powerActionRequested:
                description: >-
                  Each change to this is carried out once. `shutdown` cuts the power, and
                  `reboot` boots from the network.
                enum:
                - ""
                - poweron
                - shutdown
                - reboot
                nullable: true
                type: string
              primaryDisk:
                description: >-
                  The disk that Harvester overwrites. Prefer a path under /dev/disk/by-id, since
                  /dev/sda can change.
                maxLength: 256
                pattern: ^/dev/\S+$
                type: string
            required:
            - baseboardSpec
            - managementInterfaceMacAddress
            - primaryDisk
            type: object
          status:
            nullable: true
            properties:
              conditions:
                description: Ready, and those of Seeder's that hold.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              generatedPassword:
                description: Of the node's user `rancher`. It is also in the Cluster's Secret.
                nullable: true
                type: string
              hardwareID:
                description: The UID of its Hardware.
                nullable: true
                type: string
              host:
                description: The BareMetalHost through which a Cluster claims the server.
                nullable: true
                type: string
              machinePowerState:
                description: on or off.
                nullable: true
                type: string
              oob:
                description: The server's record.
                nullable: true
                type: string
              ownerCluster:
                nullable: true
                properties:
                  name:
                    maxLength: 253
                    type: string
                  namespace:
                    description: Must be the object's own, if given.
                    maxLength: 63
                    nullable: true
                    type: string
                required:
                - name
                type: object
              powerAction:
                nullable: true
                properties:
                  actionStatus:
                    description: complete or failed, once the job has ended.
                    nullable: true
                    type: string
                  lastActionRequested:
                    default: ""
                    type: string
                  lastJobName:
                    default: ""
                    type: string
                type: object
              pxeBootConfig:
                nullable: true
                properties:
                  address:
                    default: ""
                    type: string
                  gateway:
                    default: ""
                    type: string
                  nameServers:
                    items:
                      type: string
                    type: array
                  netmask:
                    default: ""
                    type: string
                type: object
              status:
                description: inventoryNodeReady while the BMC can be reached.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: Inventory
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    rackwright.dev/owner: rackwright
  name: clusters.metal.harvesterhci.io
spec:
  group: metal.harvesterhci.io
  names:
    categories:
    - rackwright
    kind: Cluster
    plural: clusters
    singular: cluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.status
      name: ClusterStatus
      type: string
    - jsonPath: .status.token
      name: ClusterToken
      type: string
    - jsonPath: .status.clusterAddress
      name: ClusterAddress
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Ready
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A Harvester cluster. Naming an Inventory in it overwrites that server's disk.
        properties:
          spec:
            properties:
              clusterConfig:
                default: {}
                properties:
                  bondOptions:
                    additionalProperties:
                      maxLength: 256
                      type: string
                    description: Laid over mode balance-tlb and miimon 100.
                    maxProperties: 32
                    type: object
                  configURL:
                    description: >-
                      A Harvester configuration that each node's own is laid over. The agent fetches
                      it.
                    maxLength: 2048
                    nullable: true
                    pattern: ^(https?://[^\s/]+\S*)?$
                    type: string
                  customProvisioningTemplate:
                    description: >-
                      Not supported, since there are no Tinkerbell workflows. A Cluster that sets it
                      installs nothing.
                    maxLength: 253
                    nullable: true
                    type: string
                  nameservers:
                    description: By default the pool's `dnsServers`.
                    items:
                      anyOf:
                      - format: ipv4
                      - format: ipv6
                      description: An address such as 192.0.2.1 or 2001:db8::1.
                      maxLength: 45
                      type: string
                    maxItems: 8
                    type: array
                  skipChecks:
                    description: Install on hardware that falls short of Harvester's requirements.
                    type: boolean
                  sshKeys:
                    items:
                      maxLength: 4096
                      type: string
                    maxItems: 64
                    type: array
                  streamImageMode:
                    description: "Has no effect: nodes are installed from the ISO."
                    type: boolean
                  vlanID:
                    description: Of the management network, from Harvester v1.1. 1, the default, means untagged.
                    format: int32
                    maximum: 4094.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  wipeDisks:
                    description: Have the installer wipe the node's other disks too.
                    type: boolean
                type: object
              imageURL:
                description: >-
                  Where the agent finds `VERSION/harvester-VERSION-…`. By default Harvester's
                  releases.
                maxLength: 2048
                nullable: true
                pattern: ^(https?://[^\s/?#]+[^\s?#]*)?$
                type: string
              nodes:
                description: >-
                  The first creates the cluster, and the others join it. One that is taken out is
                  powered off.
                items:
                  properties:
                    addressPoolReference:
                      properties:
                        name:
                          maxLength: 253
                          type: string
                        namespace:
                          description: Must be the object's own, if given.
                          maxLength: 63
                          nullable: true
                          type: string
                      required:
                      - name
                      type: object
                    inventoryReference:
                      properties:
                        name:
                          maxLength: 253
                          type: string
                        namespace:
                          description: Must be the object's own, if given.
                          maxLength: 63
                          nullable: true
                          type: string
                      required:
                      - name
                      type: object
                    staticAddress:
                      description: This address of the pool, instead of its lowest free one.
                      maxLength: 45
                      nullable: true
                      type: string
                  required:
                  - addressPoolReference
                  - inventoryReference
                  type: object
                maxItems: 256
                minItems: 1
                type: array
              version:
                description: Such as v1.4.1. It is what new nodes get; changing it installs no node again.
                pattern: ^[0-9A-Za-z][-0-9A-Za-z._+]{0,63}$
                type: string
              vipConfig:
                properties:
                  addressPoolReference:
                    properties:
                      name:
                        maxLength: 253
                        type: string
                      namespace:
                        description: Must be the object's own, if given.
                        maxLength: 63
                        nullable: true
                        type: string
                    required:
                    - name
                    type: object
                  staticAddress:
                    description: This address of the pool, instead of its lowest free one.
                    maxLength: 45
                    nullable: true
                    type: string
                required:
                - addressPoolReference
                type: object
            required:
            - nodes
            - version
            - vipConfig
            type: object
          status:
            nullable: true
            properties:
              clusterAddress:
                description: The VIP.
                nullable: true
                type: string
              conditions:
                description: Ready.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              credentialsSecret:
                description: The Secret with the keys `token` and `password.INVENTORY`.
                nullable: true
                type: string
              kubeconfigSecret:
                description: The Secret with the key `kubeconfig`, once the cluster has answered.
                nullable: true
                type: string
              status:
                description: clusterConfigReady, clusterNodesPatched, tinkHardwareCreated or clusterRunning.
                nullable: true
                type: string
              token:
                description: It is also in `credentialsSecret`.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: Cluster
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    rackwright.dev/owner: rackwright
  name: metal3hosts.rackwright.dev
spec:
  group: rackwright.dev
  names:
    categories:
    - rackwright
    kind: Metal3Host
    plural: metal3hosts
    shortNames:
    - m3h
    singular: metal3host
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Ready
      type: string
    - jsonPath: .status.host
      name: Host
      type: string
    - jsonPath: .status.rack
      name: Rack
      type: string
    - jsonPath: .status.addresses[0].address
      name: Address
      type: string
    - jsonPath: .spec.providerID
      name: ProviderID
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Asks for one bare-metal host with an operating system. Deleting it cleans and
          frees the host.
        properties:
          spec:
            properties:
              automatedCleaningMode:
                description: What happens to the disk. By default the BareMetalHost says.
                enum:
                - metadata
                - disabled
                - full
                - null
                nullable: true
                type: string
              bootScript:
                description: >-
                  Runs as root on every boot, once the network, users and files are there.
                  Without `#!` it is for `/bin/sh`.
                maxLength: 65536
                nullable: true
                type: string
              cleanDataDisks:
                description: Clean the other fixed disks too. By default the BareMetalHost says.
                nullable: true
                type: boolean
              consumerRef:
                description: Who uses this host. A Metal3HostDeployment manages those that name it.
                nullable: true
                properties:
                  apiVersion:
                    nullable: true
                    type: string
                  kind:
                    nullable: true
                    type: string
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Must be this object's own, if given.
                    nullable: true
                    type: string
                  uid:
                    nullable: true
                    type: string
                required:
                - name
                type: object
              dataTemplate:
                description: >-
                  By default the one that the BareMetalHost's annotation
                  `rackwright.dev/data-template` names.
                nullable: true
                properties:
                  apiVersion:
                    nullable: true
                    type: string
                  kind:
                    nullable: true
                    type: string
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Must be this object's own, if given.
                    nullable: true
                    type: string
                  uid:
                    nullable: true
                    type: string
                required:
                - name
                type: object
              hostSelector:
                description: >-
                  Which BareMetalHosts may be claimed. A claimed one is kept, whatever becomes of
                  its labels.
                nullable: true
                properties:
                  matchExpressions:
                    items:
                      properties:
                        key:
                          maxLength: 317
                          minLength: 1
                          type: string
                        operator:
                          description: In, NotIn, Exists, DoesNotExist, Gt, Lt, `=`, `==`, `!=` or `!`, in any case.
                          pattern: ^(?i)(in|notin|exists|doesnotexist|gt|lt|=|==|!=|!)$
                          type: string
                        values:
                          items:
                            type: string
                          maxItems: 1024
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    maxItems: 192
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    maxProperties: 64
                    type: object
                type: object
              image:
                description: Changing its URL installs the same host again.
                properties:
                  checksum:
                    description: >-
                      The file's MD5, SHA-256 or SHA-512 in hex, or the URL of a checksum file that
                      lists it.
                    maxLength: 2048
                    pattern: >-
                      ^\s*(((md5|sha256|sha512):)?([0-9A-Fa-f]{32}|[0-9A-Fa-f]{64}|[0-9A-Fa-f]{128})|https?://\S+)\s*$
                    type: string
                  checksumType:
                    description: By default the checksum's length tells.
                    enum:
                    - md5
                    - sha256
                    - sha512
                    - auto
                    nullable: true
                    type: string
                  cloudInit:
                    description: >-
                      Whether the image has cloud-init, and so will call home once it has booted. By
                      default the installer looks.
                    nullable: true
                    type: boolean
                  format:
                    description: Only raw and qcow2 can be installed. The file's content tells which it is.
                    enum:
                    - raw
                    - qcow2
                    - vdi
                    - vmdk
                    - live-iso
                    nullable: true
                    type: string
                  url:
                    description: >-
                      Where the agent fetches a raw or qcow2 disk image, plain or compressed with
                      gzip, xz or zstd.
                    maxLength: 2048
                    pattern: ^https?://[^\s/]+\S*$
                    type: string
                required:
                - checksum
                - url
                type: object
              providerID:
                description: Set by Rackwright to `metal3://` and the UID of the BareMetalHost.
                maxLength: 512
                nullable: true
                type: string
              rootDeviceHints:
                description: Which disk to install. By default the BareMetalHost says.
                nullable: true
                properties:
                  deviceName:
                    description: >-
                      Such as `/dev/sda`. Names can change between boots; prefer `wwn` or
                      `serialNumber`.
                    maxLength: 256
                    nullable: true
                    type: string
                  hctl:
                    description: A SCSI address such as `0:0:0:0`.
                    maxLength: 256
                    nullable: true
                    type: string
                  minSizeGigabytes:
                    format: int64
                    minimum: 0.0
                    nullable: true
                    type: integer
                  model:
                    description: A part of the model's name.
                    maxLength: 256
                    nullable: true
                    type: string
                  rotational:
                    nullable: true
                    type: boolean
                  serialNumber:
                    maxLength: 256
                    nullable: true
                    type: string
                  vendor:
                    description: A part of the vendor's name.
                    maxLength: 256
                    nullable: true
                    type: string
                  wwn:
                    maxLength: 256
                    nullable: true
                    type: string
                  wwnVendorExtension:
                    maxLength: 256
                    nullable: true
                    type: string
                  wwnWithExtension:
                    maxLength: 256
                    nullable: true
                    type: string
                type: object
              user:
                description: It replaces a user of the same name in the DataTemplate.
                nullable: true
                properties:
                  groups:
                    description: A list, or names with commas between them.
                    x-kubernetes-preserve-unknown-fields: true
                  lock_passwd:
                    description: Forbids logging in by password. The default is true where none is given.
                    nullable: true
                    type: boolean
                  name:
                    description: The default is root.
                    nullable: true
                    pattern: ^[A-Za-z_][-.A-Za-z0-9_]{0,31}$
                    type: string
                  passwd:
                    description: A hash as `mkpasswd` prints it. Any other text is taken for the password itself.
                    maxLength: 512
                    minLength: 1
                    nullable: true
                    type: string
                  passwordSecretName:
                    description: A Secret in this namespace with the key `passwd`.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  plain_text_passwd:
                    maxLength: 512
                    minLength: 1
                    nullable: true
                    type: string
                  shell:
                    nullable: true
                    type: string
                  ssh_authorized_keys:
                    description: Public keys.
                    items:
                      type: string
                    type: array
                  sudo:
                    description: A sudoers rule such as `ALL=(ALL) NOPASSWD:ALL`, or a list of them.
                    x-kubernetes-preserve-unknown-fields: true
                type: object
            required:
            - image
            type: object
          status:
            nullable: true
            properties:
              addresses:
                description: Those of its DataTemplate's pools, then the one from the Rack's boot pool.
                items:
                  properties:
                    address:
                      default: ""
                      type: string
                    pool:
                      default: ""
                      description: Its AddressPool.
                      type: string
                    type:
                      default: ""
                      description: InternalIP.
                      type: string
                  type: object
                type: array
              conditions:
                description: >-
                  Ready, and Outdated while the spec has changes that only another install would
                  bring.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              data:
                description: Its Data, if it has a DataTemplate.
                nullable: true
                type: string
              host:
                description: The claimed BareMetalHost.
                nullable: true
                type: string
              phase:
                default: ""
                description: Pending, Provisioning, Booting, Running, Failed or Deleting.
                type: string
              rack:
                nullable: true
                type: string
              ready:
                default: false
                description: The installed system has called home, if it has cloud-init, and the host is on.
                type: boolean
            type: object
        required:
        - spec
        title: Metal3Host
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    rackwright.dev/owner: rackwright
  name: metal3hostdeployments.rackwright.dev
spec:
  group: rackwright.dev
  names:
    categories:
    - rackwright
    kind: Metal3HostDeployment
    plural: metal3hostdeployments
    shortNames:
    - m3hd
    singular: metal3hostdeployment
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.replicas
      name: Replicas
      type: integer
    - jsonPath: .status.updatedReplicas
      name: Updated
      type: integer
    - jsonPath: .status.availableReplicas
      name: Available
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Keeps a number of Metal3Hosts of one template, spread over racks. Deleting it
          cleans and frees them.
        properties:
          spec:
            properties:
              hostSelector:
                description: >-
                  Limits the hosts that are claimed from now on, along with the template's own
                  selector.
                nullable: true
                properties:
                  matchExpressions:
                    items:
                      properties:
                        key:
                          maxLength: 317
                          minLength: 1
                          type: string
                        operator:
                          description: In, NotIn, Exists, DoesNotExist, Gt, Lt, `=`, `==`, `!=` or `!`, in any case.
                          pattern: ^(?i)(in|notin|exists|doesnotexist|gt|lt|=|==|!=|!)$
                          type: string
                        values:
                          items:
                            type: string
                          maxItems: 1024
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    maxItems: 192
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    maxProperties: 64
                    type: object
                type: object
              minReadySeconds:
                description: How long a host must have been ready to count as available. The default is 0.
                format: int32
                minimum: 0.0
                nullable: true
                type: integer
              paused:
                description: No host is replaced, and a changed template waits. Scaling goes on.
                nullable: true
                type: boolean
              progressDeadlineSeconds:
                default: 600
                description: >-
                  After this long without a step by any host, it shows as failed, and carries on.
                  Not while it is paused.
                format: int32
                minimum: 1.0
                nullable: true
                type: integer
              replicas:
                default: 1
                format: int32
                maximum: 10000.0
                minimum: 0.0
                nullable: true
                type: integer
              revisionHistoryLimit:
                default: 1
                description: >-
                  How many earlier templates are kept for `lcmctl rollout undo`, besides those
                  that hosts still have.
                format: int32
                maximum: 100.0
                minimum: 0.0
                nullable: true
                type: integer
              strategy:
                nullable: true
                properties:
                  rollingUpdate:
                    nullable: true
                    properties:
                      maxSurge:
                        description: "How many more than `replicas` may be held: a number, or a percentage, rounded up. The default is 1."
                        nullable: true
                        x-kubernetes-int-or-string: true
                      maxUnavailable:
                        description: |-
                          How many fewer than `replicas` may be available: a number, or a percentage, rounded down. By default
                          none while there is a spare host, and otherwise one.
                        nullable: true
                        x-kubernetes-int-or-string: true
                    type: object
                  type:
                    enum:
                    - RollingUpdate
                    nullable: true
                    type: string
                type: object
              template:
                description: >-
                  A change replaces the hosts, unless it is to labels, to cleaning or to
                  `image.cloudInit`.
                properties:
                  metadata:
                    nullable: true
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        maxProperties: 64
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        maxProperties: 64
                        type: object
                    type: object
                  spec:
                    properties:
                      automatedCleaningMode:
                        description: What happens to the disk. By default the BareMetalHost says.
                        enum:
                        - metadata
                        - disabled
                        - full
                        - null
                        nullable: true
                        type: string
                      bootScript:
                        description: >-
                          Runs as root on every boot, once the network, users and files are there.
                          Without `#!` it is for `/bin/sh`.
                        maxLength: 65536
                        nullable: true
                        type: string
                      cleanDataDisks:
                        description: Clean the other fixed disks too. By default the BareMetalHost says.
                        nullable: true
                        type: boolean
                      consumerRef:
                        description: Who uses this host. A Metal3HostDeployment manages those that name it.
                        nullable: true
                        properties:
                          apiVersion:
                            nullable: true
                            type: string
                          kind:
                            nullable: true
                            type: string
                          name:
                            maxLength: 253
                            minLength: 1
                            type: string
                          namespace:
                            description: Must be this object's own, if given.
                            nullable: true
                            type: string
                          uid:
                            nullable: true
                            type: string
                        required:
                        - name
                        type: object
                      dataTemplate:
                        description: >-
                          By default the one that the BareMetalHost's annotation
                          `rackwright.dev/data-template` names.
                        nullable: true
                        properties:
                          apiVersion:
                            nullable: true
                            type: string
                          kind:
                            nullable: true
                            type: string
                          name:
                            maxLength: 253
                            minLength: 1
                            type: string
                          namespace:
                            description: Must be this object's own, if given.
                            nullable: true
                            type: string
                          uid:
                            nullable: true
                            type: string
                        required:
                        - name
                        type: object
                      hostSelector:
                        description: >-
                          Which BareMetalHosts may be claimed. A claimed one is kept, whatever becomes of
                          its labels.
                        nullable: true
                        properties:
                          matchExpressions:
                            items:
                              properties:
                                key:
                                  maxLength: 317
                                  minLength: 1
                                  type: string
                                operator:
                                  description: In, NotIn, Exists, DoesNotExist, Gt, Lt, `=`, `==`, `!=` or `!`, in any case.
                                  pattern: ^(?i)(in|notin|exists|doesnotexist|gt|lt|=|==|!=|!)$
                                  type: string
                                values:
                                  items:
                                    type: string
                                  maxItems: 1024
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            maxItems: 192
                            type: array
                          matchLabels:
                            additionalProperties:
                              type: string
                            maxProperties: 64
                            type: object
                        type: object
                      image:
                        description: Changing its URL installs the same host again.
                        properties:
                          checksum:
                            description: >-
                              The file's MD5, SHA-256 or SHA-512 in hex, or the URL of a checksum file that
                              lists it.
                            maxLength: 2048
                            pattern: >-
                              ^\s*(((md5|sha256|sha512):)?([0-9A-Fa-f]{32}|[0-9A-Fa-f]{64}|[0-9A-Fa-f]{128})|https?://\S+)\s*$
                            type: string
                          checksumType:
                            description: By default the checksum's length tells.
                            enum:
                            - md5
                            - sha256
                            - sha512
                            - auto
                            nullable: true
                            type: string
                          cloudInit:
                            description: >-
                              Whether the image has cloud-init, and so will call home once it has booted. By
                              default the installer looks.
                            nullable: true
                            type: boolean
                          format:
                            description: Only raw and qcow2 can be installed. The file's content tells which it is.
                            enum:
                            - raw
                            - qcow2
                            - vdi
                            - vmdk
                            - live-iso
                            nullable: true
                            type: string
                          url:
                            description: >-
                              Where the agent fetches a raw or qcow2 disk image, plain or compressed with
                              gzip, xz or zstd.
                            maxLength: 2048
                            pattern: ^https?://[^\s/]+\S*$
                            type: string
                        required:
                        - checksum
                        - url
                        type: object
                      providerID:
                        description: Set by Rackwright to `metal3://` and the UID of the BareMetalHost.
                        maxLength: 512
                        nullable: true
                        type: string
                      rootDeviceHints:
                        description: Which disk to install. By default the BareMetalHost says.
                        nullable: true
                        properties:
                          deviceName:
                            description: >-
                              Such as `/dev/sda`. Names can change between boots; prefer `wwn` or
                              `serialNumber`.
                            maxLength: 256
                            nullable: true
                            type: string
                          hctl:
                            description: A SCSI address such as `0:0:0:0`.
                            maxLength: 256
                            nullable: true
                            type: string
                          minSizeGigabytes:
                            format: int64
                            minimum: 0.0
                            nullable: true
                            type: integer
                          model:
                            description: A part of the model's name.
                            maxLength: 256
                            nullable: true
                            type: string
                          rotational:
                            nullable: true
                            type: boolean
                          serialNumber:
                            maxLength: 256
                            nullable: true
                            type: string
                          vendor:
                            description: A part of the vendor's name.
                            maxLength: 256
                            nullable: true
                            type: string
                          wwn:
                            maxLength: 256
                            nullable: true
                            type: string
                          wwnVendorExtension:
                            maxLength: 256
                            nullable: true
                            type: string
                          wwnWithExtension:
                            maxLength: 256
                            nullable: true
                            type: string
                        type: object
                      user:
                        description: It replaces a user of the same name in the DataTemplate.
                        nullable: true
                        properties:
                          groups:
                            description: A list, or names with commas between them.
                            x-kubernetes-preserve-unknown-fields: true
                          lock_passwd:
                            description: Forbids logging in by password. The default is true where none is given.
                            nullable: true
                            type: boolean
                          name:
                            description: The default is root.
                            nullable: true
                            pattern: ^[A-Za-z_][-.A-Za-z0-9_]{0,31}$
                            type: string
                          passwd:
                            description: A hash as `mkpasswd` prints it. Any other text is taken for the password itself.
                            maxLength: 512
                            minLength: 1
                            nullable: true
                            type: string
                          passwordSecretName:
                            description: A Secret in this namespace with the key `passwd`.
                            maxLength: 253
                            minLength: 1
                            nullable: true
                            type: string
                          plain_text_passwd:
                            maxLength: 512
                            minLength: 1
                            nullable: true
                            type: string
                          shell:
                            nullable: true
                            type: string
                          ssh_authorized_keys:
                            description: Public keys.
                            items:
                              type: string
                            type: array
                          sudo:
                            description: A sudoers rule such as `ALL=(ALL) NOPASSWD:ALL`, or a list of them.
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                    required:
                    - image
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
          status:
            nullable: true
            properties:
              availableReplicas:
                default: 0
                description: Those that have been ready for `minReadySeconds`.
                format: int32
                type: integer
              conditions:
                description: Ready, Available and Progressing.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              failureReason:
                description: Why the phase is Failed.
                nullable: true
                type: string
              observedGeneration:
                default: 0
                format: int64
                type: integer
              phase:
                default: ""
                description: >-
                  ScalingUp, ScalingDown, Running, Failed, or Unknown while a host's rack is
                  silent.
                type: string
              progress:
                description: The last step of a change that is under way.
                nullable: true
                properties:
                  mark:
                    description: A hash of where each host stood.
                    type: string
                  time:
                    description: >-
                      Time is a wrapper around time.Time which supports correct marshaling to YAML
                      and JSON.  Wrappers are provided for many of the factory methods that the time
                      package offers.
                    format: date-time
                    type: string
                required:
                - mark
                - time
                type: object
              readyReplicas:
                default: 0
                format: int32
                type: integer
              replicas:
                default: 0
                description: Its Metal3Hosts that are not being deleted.
                format: int32
                type: integer
              revisions:
                description: The templates that are kept, oldest first.
                items:
                  properties:
                    changeCause:
                      description: The deployment's annotation `kubernetes.io/change-cause` at the time.
                      nullable: true
                      type: string
                    current:
                      default: false
                      description: It is the spec's template.
                      type: boolean
                    image:
                      default: ""
                      description: Its URL, without credentials or query.
                      type: string
                    replicas:
                      default: 0
                      format: int32
                      type: integer
                    revision:
                      default: 0
                      format: int64
                      type: integer
                  type: object
                type: array
              selector:
                default: ""
                description: Selects its Metal3Hosts.
                type: string
              unavailableReplicas:
                default: 0
                description: How many more must be available to make `spec.replicas`.
                format: int32
                type: integer
              updatedReplicas:
                default: 0
                description: Those of them that have the current template.
                format: int32
                type: integer
            type: object
        required:
        - spec
        title: Metal3HostDeployment
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    rackwright.dev/owner: rackwright
  name: datatemplates.rackwright.dev
spec:
  group: rackwright.dev
  names:
    categories:
    - rackwright
    kind: DataTemplate
    plural: datatemplates
    singular: datatemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Metadata, network data and user data for Metal3Hosts. An edit reaches only
          later installs.
        properties:
          spec:
            properties:
              metaData:
                description: >-
                  Each item gives one key of `meta_data.json`. Of two with one key, the one in
                  the later list wins.
                nullable: true
                properties:
                  dnsServersFromIPPool:
                    description: A pool's DNS servers, with commas between them.
                    items:
                      properties:
                        key:
                          type: string
                        name:
                          description: An AddressPool in this namespace.
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    type: array
                  fromAnnotations:
                    description: Empty where the annotation is missing.
                    items:
                      properties:
                        annotation:
                          type: string
                        key:
                          type: string
                        object:
                          description: >-
                            Names the Metal3Host, as `machine` and `metal3machine` do too, or the
                            BareMetalHost.
                          pattern: ^(?i)(metal3host|machine|metal3machine|baremetalhost)$
                          type: string
                      required:
                      - annotation
                      - key
                      - object
                      type: object
                    type: array
                  fromHostInterfaces:
                    description: A NIC's MAC.
                    items:
                      properties:
                        interface:
                          description: >-
                            A name in the BareMetalHost's `status.hardware.nics`. Failing that, `eth0` is
                            the first there, and so on.
                          type: string
                        key:
                          type: string
                      required:
                      - interface
                      - key
                      type: object
                    type: array
                  fromLabels:
                    description: Empty where the label is missing.
                    items:
                      properties:
                        key:
                          type: string
                        label:
                          type: string
                        object:
                          description: >-
                            Names the Metal3Host, as `machine` and `metal3machine` do too, or the
                            BareMetalHost.
                          pattern: ^(?i)(metal3host|machine|metal3machine|baremetalhost)$
                          type: string
                      required:
                      - key
                      - label
                      - object
                      type: object
                    type: array
                  gatewaysFromIPPool:
                    items:
                      properties:
                        key:
                          type: string
                        name:
                          description: An AddressPool in this namespace.
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    type: array
                  indexes:
                    items:
                      description: >-
                        Gives `prefix`, then `offset` + index × `step`, then `suffix`. The index is the
                        lowest that was free, from 0.
                      properties:
                        key:
                          type: string
                        offset:
                          default: 0
                          format: int32
                          type: integer
                        prefix:
                          default: ""
                          type: string
                        step:
                          default: 0
                          description: 0 means 1.
                          format: int32
                          type: integer
                        suffix:
                          default: ""
                          type: string
                      required:
                      - key
                      type: object
                    type: array
                  ipAddressesFromIPPool:
                    description: >-
                      The host's address from an AddressPool. It has one for each pool, however often
                      that is named.
                    items:
                      properties:
                        key:
                          type: string
                        name:
                          description: An AddressPool in this namespace.
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    type: array
                  namespaces:
                    items:
                      properties:
                        key:
                          type: string
                      required:
                      - key
                      type: object
                    type: array
                  objectNames:
                    items:
                      properties:
                        key:
                          type: string
                        object:
                          description: >-
                            Names the Metal3Host, as `machine` and `metal3machine` do too, or the
                            BareMetalHost.
                          pattern: ^(?i)(metal3host|machine|metal3machine|baremetalhost)$
                          type: string
                      required:
                      - key
                      - object
                      type: object
                    type: array
                  prefixesFromIPPool:
                    description: The length of a pool's network prefix.
                    items:
                      properties:
                        key:
                          type: string
                        name:
                          description: An AddressPool in this namespace.
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    type: array
                  strings:
                    items:
                      properties:
                        key:
                          type: string
                        value:
                          type: string
                      required:
                      - key
                      - value
                      type: object
                    type: array
                type: object
              networkData:
                nullable: true
                properties:
                  links:
                    default: {}
                    properties:
                      bonds:
                        items:
                          properties:
                            bondLinks:
                              description: The ids of its ethernets.
                              items:
                                type: string
                              maxItems: 128
                              minItems: 1
                              type: array
                            bondMode:
                              enum:
                              - balance-rr
                              - active-backup
                              - balance-xor
                              - broadcast
                              - balance-tlb
                              - balance-alb
                              - 802.3ad
                              type: string
                            bondXmitHashPolicy:
                              enum:
                              - layer2
                              - layer2+3
                              - layer3+4
                              nullable: true
                              type: string
                            id:
                              description: What networks and other links call it.
                              maxLength: 64
                              minLength: 1
                              type: string
                            macAddress:
                              description: One of these.
                              properties:
                                fromAnnotation:
                                  nullable: true
                                  properties:
                                    annotation:
                                      type: string
                                    object:
                                      description: >-
                                        Names the Metal3Host, as `machine` and `metal3machine` do too, or the
                                        BareMetalHost.
                                      pattern: ^(?i)(metal3host|machine|metal3machine|baremetalhost)$
                                      type: string
                                  required:
                                  - annotation
                                  - object
                                  type: object
                                fromBootMAC:
                                  description: The BareMetalHost's `bootMACAddress`.
                                  nullable: true
                                  type: boolean
                                fromHostInterface:
                                  description: >-
                                    A name in the BareMetalHost's `status.hardware.nics`. Failing that, `eth0` is
                                    the first there, and so on.
                                  nullable: true
                                  type: string
                                string:
                                  nullable: true
                                  pattern: >-
                                    ^ *([0-9A-Fa-f]{1,2}([:. -][0-9A-Fa-f]{1,2}){5}|[0-9A-Fa-f]{4}([:.
                                    -][0-9A-Fa-f]{4}){2}|[0-9A-Fa-f]{6}[:. -]?[0-9A-Fa-f]{6})? *$
                                  type: string
                              type: object
                            mtu:
                              description: The default is 1500.
                              format: uint32
                              maximum: 9216.0
                              minimum: 68.0
                              nullable: true
                              type: integer
                            name:
                              description: >-
                                The interface's name in the OS. By default cloud-init chooses, as it may anyway
                                for a bond or a VLAN.
                              nullable: true
                              pattern: ^[-._A-Za-z0-9]{1,15}$
                              type: string
                            parameters:
                              description: Further options of the kernel's driver, such as `miimon`.
                              items:
                                properties:
                                  name:
                                    pattern: ^[a-z][-_a-z0-9]{0,63}$
                                    type: string
                                  value:
                                    description: >-
                                      IntOrString is a type that can hold an int32 or a string.  When used in JSON or
                                      YAML marshalling and unmarshalling, it produces or consumes the inner type. 
                                      This allows you to have, for example, a JSON field that can accept a name or number.
                                    x-kubernetes-int-or-string: true
                                required:
                                - name
                                - value
                                type: object
                              maxItems: 64
                              type: array
                          required:
                          - bondLinks
                          - bondMode
                          - id
                          - macAddress
                          type: object
                        maxItems: 128
                        type: array
                      ethernets:
                        items:
                          properties:
                            id:
                              description: What networks and other links call it.
                              maxLength: 64
                              minLength: 1
                              type: string
                            macAddress:
                              description: One of these.
                              properties:
                                fromAnnotation:
                                  nullable: true
                                  properties:
                                    annotation:
                                      type: string
                                    object:
                                      description: >-
                                        Names the Metal3Host, as `machine` and `metal3machine` do too, or the
                                        BareMetalHost.
                                      pattern: ^(?i)(metal3host|machine|metal3machine|baremetalhost)$
                                      type: string
                                  required:
                                  - annotation
                                  - object
                                  type: object
                                fromBootMAC:
                                  description: The BareMetalHost's `bootMACAddress`.
                                  nullable: true
                                  type: boolean
                                fromHostInterface:
                                  description: >-
                                    A name in the BareMetalHost's `status.hardware.nics`. Failing that, `eth0` is
                                    the first there, and so on.
                                  nullable: true
                                  type: string
                                string:
                                  nullable: true
                                  pattern: >-
                                    ^ *([0-9A-Fa-f]{1,2}([:. -][0-9A-Fa-f]{1,2}){5}|[0-9A-Fa-f]{4}([:.
                                    -][0-9A-Fa-f]{4}){2}|[0-9A-Fa-f]{6}[:. -]?[0-9A-Fa-f]{6})? *$
                                  type: string
                              type: object
                            mtu:
                              description: The default is 1500.
                              format: uint32
                              maximum: 9216.0
                              minimum: 68.0
                              nullable: true
                              type: integer
                            name:
                              description: >-
                                The interface's name in the OS. By default cloud-init chooses, as it may anyway
                                for a bond or a VLAN.
                              nullable: true
                              pattern: ^[-._A-Za-z0-9]{1,15}$
                              type: string
                            type:
                              enum:
                              - phy
                              - bridge
                              - dvs
                              - hw_veb
                              - hyperv
                              - ovs
                              - tap
                              - vhostuser
                              - vif
                              type: string
                          required:
                          - id
                          - macAddress
                          - type
                          type: object
                        maxItems: 128
                        type: array
                      vlans:
                        items:
                          properties:
                            id:
                              description: What networks and other links call it.
                              maxLength: 64
                              minLength: 1
                              type: string
                            macAddress:
                              description: One of these.
                              properties:
                                fromAnnotation:
                                  nullable: true
                                  properties:
                                    annotation:
                                      type: string
                                    object:
                                      description: >-
                                        Names the Metal3Host, as `machine` and `metal3machine` do too, or the
                                        BareMetalHost.
                                      pattern: ^(?i)(metal3host|machine|metal3machine|baremetalhost)$
                                      type: string
                                  required:
                                  - annotation
                                  - object
                                  type: object
                                fromBootMAC:
                                  description: The BareMetalHost's `bootMACAddress`.
                                  nullable: true
                                  type: boolean
                                fromHostInterface:
                                  description: >-
                                    A name in the BareMetalHost's `status.hardware.nics`. Failing that, `eth0` is
                                    the first there, and so on.
                                  nullable: true
                                  type: string
                                string:
                                  nullable: true
                                  pattern: >-
                                    ^ *([0-9A-Fa-f]{1,2}([:. -][0-9A-Fa-f]{1,2}){5}|[0-9A-Fa-f]{4}([:.
                                    -][0-9A-Fa-f]{4}){2}|[0-9A-Fa-f]{6}[:. -]?[0-9A-Fa-f]{6})? *$
                                  type: string
                              type: object
                            mtu:
                              description: The default is 1500.
                              format: uint32
                              maximum: 9216.0
                              minimum: 68.0
                              nullable: true
                              type: integer
                            name:
                              description: >-
                                The interface's name in the OS. By default cloud-init chooses, as it may anyway
                                for a bond or a VLAN.
                              nullable: true
                              pattern: ^[-._A-Za-z0-9]{1,15}$
                              type: string
                            vlanID:
                              format: uint32
                              maximum: 4094.0
                              minimum: 0.0
                              type: integer
                            vlanLink:
                              description: The id of the link that carries it.
                              type: string
                          required:
                          - id
                          - macAddress
                          - vlanID
                          - vlanLink
                          type: object
                        maxItems: 1024
                        type: array
                    type: object
                  networks:
                    default: {}
                    properties:
                      ipv4:
                        items:
                          properties:
                            id:
                              maxLength: 64
                              minLength: 1
                              type: string
                            ipAddressFromIPPool:
                              description: An AddressPool in this namespace.
                              type: string
                            link:
                              description: A link's id.
                              type: string
                            routes:
                              items:
                                properties:
                                  gateway:
                                    description: One of these.
                                    properties:
                                      fromIPPool:
                                        nullable: true
                                        type: string
                                      string:
                                        anyOf:
                                        - format: ipv4
                                        - format: ipv6
                                        description: An address such as 192.0.2.1 or 2001:db8::1.
                                        maxLength: 45
                                        nullable: true
                                        type: string
                                    type: object
                                  network:
                                    anyOf:
                                    - format: ipv4
                                    - format: ipv6
                                    description: An address such as 192.0.2.1 or 2001:db8::1.
                                    maxLength: 45
                                    type: string
                                  prefix:
                                    default: 0
                                    format: uint8
                                    maximum: 128.0
                                    minimum: 0.0
                                    type: integer
                                  services:
                                    default: {}
                                    properties:
                                      dns:
                                        items:
                                          anyOf:
                                          - format: ipv4
                                          - format: ipv6
                                          description: An address such as 192.0.2.1 or 2001:db8::1.
                                          maxLength: 45
                                          type: string
                                        maxItems: 16
                                        type: array
                                      dnsFromIPPool:
                                        description: An AddressPool whose DNS servers follow those of `dns`.
                                        nullable: true
                                        type: string
                                    type: object
                                required:
                                - gateway
                                - network
                                type: object
                              maxItems: 256
                              type: array
                          required:
                          - id
                          - ipAddressFromIPPool
                          - link
                          type: object
                        maxItems: 1024
                        type: array
                      ipv4DHCP:
                        items:
                          properties:
                            id:
                              maxLength: 64
                              minLength: 1
                              type: string
                            link:
                              description: A link's id.
                              type: string
                            routes:
                              items:
                                properties:
                                  gateway:
                                    description: One of these.
                                    properties:
                                      fromIPPool:
                                        nullable: true
                                        type: string
                                      string:
                                        anyOf:
                                        - format: ipv4
                                        - format: ipv6
                                        description: An address such as 192.0.2.1 or 2001:db8::1.
                                        maxLength: 45
                                        nullable: true
                                        type: string
                                    type: object
                                  network:
                                    anyOf:
                                    - format: ipv4
                                    - format: ipv6
                                    description: An address such as 192.0.2.1 or 2001:db8::1.
                                    maxLength: 45
                                    type: string
                                  prefix:
                                    default: 0
                                    format: uint8
                                    maximum: 128.0
                                    minimum: 0.0
                                    type: integer
                                  services:
                                    default: {}
                                    properties:
                                      dns:
                                        items:
                                          anyOf:
                                          - format: ipv4
                                          - format: ipv6
                                          description: An address such as 192.0.2.1 or 2001:db8::1.
                                          maxLength: 45
                                          type: string
                                        maxItems: 16
                                        type: array
                                      dnsFromIPPool:
                                        description: An AddressPool whose DNS servers follow those of `dns`.
                                        nullable: true
                                        type: string
                                    type: object
                                required:
                                - gateway
                                - network
                                type: object
                              maxItems: 256
                              type: array
                          required:
                          - id
                          - link
                          type: object
                        maxItems: 1024
                        type: array
                      ipv6:
                        items:
                          properties:
                            id:
                              maxLength: 64
                              minLength: 1
                              type: string
                            ipAddressFromIPPool:
                              description: An AddressPool in this namespace.
                              type: string
                            link:
                              description: A link's id.
                              type: string
                            routes:
                              items:
                                properties:
                                  gateway:
                                    description: One of these.
                                    properties:
                                      fromIPPool:
                                        nullable: true
                                        type: string
                                      string:
                                        anyOf:
                                        - format: ipv4
                                        - format: ipv6
                                        description: An address such as 192.0.2.1 or 2001:db8::1.
                                        maxLength: 45
                                        nullable: true
                                        type: string
                                    type: object
                                  network:
                                    anyOf:
                                    - format: ipv4
                                    - format: ipv6
                                    description: An address such as 192.0.2.1 or 2001:db8::1.
                                    maxLength: 45
                                    type: string
                                  prefix:
                                    default: 0
                                    format: uint8
                                    maximum: 128.0
                                    minimum: 0.0
                                    type: integer
                                  services:
                                    default: {}
                                    properties:
                                      dns:
                                        items:
                                          anyOf:
                                          - format: ipv4
                                          - format: ipv6
                                          description: An address such as 192.0.2.1 or 2001:db8::1.
                                          maxLength: 45
                                          type: string
                                        maxItems: 16
                                        type: array
                                      dnsFromIPPool:
                                        description: An AddressPool whose DNS servers follow those of `dns`.
                                        nullable: true
                                        type: string
                                    type: object
                                required:
                                - gateway
                                - network
                                type: object
                              maxItems: 256
                              type: array
                          required:
                          - id
                          - ipAddressFromIPPool
                          - link
                          type: object
                        maxItems: 1024
                        type: array
                      ipv6DHCP:
                        items:
                          properties:
                            id:
                              maxLength: 64
                              minLength: 1
                              type: string
                            link:
                              description: A link's id.
                              type: string
                            routes:
                              items:
                                properties:
                                  gateway:
                                    description: One of these.
                                    properties:
                                      fromIPPool:
                                        nullable: true
                                        type: string
                                      string:
                                        anyOf:
                                        - format: ipv4
                                        - format: ipv6
                                        description: An address such as 192.0.2.1 or 2001:db8::1.
                                        maxLength: 45
                                        nullable: true
                                        type: string
                                    type: object
                                  network:
                                    anyOf:
                                    - format: ipv4
                                    - format: ipv6
                                    description: An address such as 192.0.2.1 or 2001:db8::1.
                                    maxLength: 45
                                    type: string
                                  prefix:
                                    default: 0
                                    format: uint8
                                    maximum: 128.0
                                    minimum: 0.0
                                    type: integer
                                  services:
                                    default: {}
                                    properties:
                                      dns:
                                        items:
                                          anyOf:
                                          - format: ipv4
                                          - format: ipv6
                                          description: An address such as 192.0.2.1 or 2001:db8::1.
                                          maxLength: 45
                                          type: string
                                        maxItems: 16
                                        type: array
                                      dnsFromIPPool:
                                        description: An AddressPool whose DNS servers follow those of `dns`.
                                        nullable: true
                                        type: string
                                    type: object
                                required:
                                - gateway
                                - network
                                type: object
                              maxItems: 256
                              type: array
                          required:
                          - id
                          - link
                          type: object
                        maxItems: 1024
                        type: array
                      ipv6SLAAC:
                        items:
                          properties:
                            id:
                              maxLength: 64
                              minLength: 1
                              type: string
                            link:
                              description: A link's id.
                              type: string
                            routes:
                              items:
                                properties:
                                  gateway:
                                    description: One of these.
                                    properties:
                                      fromIPPool:
                                        nullable: true
                                        type: string
                                      string:
                                        anyOf:
                                        - format: ipv4
                                        - format: ipv6
                                        description: An address such as 192.0.2.1 or 2001:db8::1.
                                        maxLength: 45
                                        nullable: true
                                        type: string
                                    type: object
                                  network:
                                    anyOf:
                                    - format: ipv4
                                    - format: ipv6
                                    description: An address such as 192.0.2.1 or 2001:db8::1.
                                    maxLength: 45
                                    type: string
                                  prefix:
                                    default: 0
                                    format: uint8
                                    maximum: 128.0
                                    minimum: 0.0
                                    type: integer
                                  services:
                                    default: {}
                                    properties:
                                      dns:
                                        items:
                                          anyOf:
                                          - format: ipv4
                                          - format: ipv6
                                          description: An address such as 192.0.2.1 or 2001:db8::1.
                                          maxLength: 45
                                          type: string
                                        maxItems: 16
                                        type: array
                                      dnsFromIPPool:
                                        description: An AddressPool whose DNS servers follow those of `dns`.
                                        nullable: true
                                        type: string
                                    type: object
                                required:
                                - gateway
                                - network
                                type: object
                              maxItems: 256
                              type: array
                          required:
                          - id
                          - link
                          type: object
                        maxItems: 1024
                        type: array
                    type: object
                  services:
                    default: {}
                    properties:
                      dns:
                        items:
                          anyOf:
                          - format: ipv4
                          - format: ipv6
                          description: An address such as 192.0.2.1 or 2001:db8::1.
                          maxLength: 45
                          type: string
                        maxItems: 16
                        type: array
                      dnsFromIPPool:
                        description: An AddressPool whose DNS servers follow those of `dns`.
                        nullable: true
                        type: string
                    type: object
                type: object
              userData:
                description: It becomes a cloud-config, and has cloud-init's field names.
                nullable: true
                properties:
                  bootcmd:
                    description: Shell commands that run early in every boot, before files are written.
                    items:
                      type: string
                    type: array
                  users:
                    items:
                      description: Of the three ways to give a password, take one. Only its hash reaches the host.
                      properties:
                        groups:
                          description: A list, or names with commas between them.
                          x-kubernetes-preserve-unknown-fields: true
                        lock_passwd:
                          description: Forbids logging in by password. The default is true where none is given.
                          nullable: true
                          type: boolean
                        name:
                          description: The default is root.
                          nullable: true
                          pattern: ^[A-Za-z_][-.A-Za-z0-9_]{0,31}$
                          type: string
                        passwd:
                          description: A hash as `mkpasswd` prints it. Any other text is taken for the password itself.
                          maxLength: 512
                          minLength: 1
                          nullable: true
                          type: string
                        passwordSecretName:
                          description: A Secret in this namespace with the key `passwd`.
                          maxLength: 253
                          minLength: 1
                          nullable: true
                          type: string
                        plain_text_passwd:
                          maxLength: 512
                          minLength: 1
                          nullable: true
                          type: string
                        shell:
                          nullable: true
                          type: string
                        ssh_authorized_keys:
                          description: Public keys.
                          items:
                            type: string
                          type: array
                        sudo:
                          description: A sudoers rule such as `ALL=(ALL) NOPASSWD:ALL`, or a list of them.
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                    maxItems: 64
                    type: array
                  write_files:
                    description: Written at the first boot.
                    items:
                      properties:
                        append:
                          nullable: true
                          type: boolean
                        content:
                          nullable: true
                          type: string
                        defer:
                          description: >-
                            Write it late, once users exist. By default that is so where `owner` names one
                            of `users`.
                          nullable: true
                          type: boolean
                        encoding:
                          description: Of `content`. By default it is plain text.
                          enum:
                          - text/plain
                          - b64
                          - base64
                          - gz
                          - gzip
                          - gz+b64
                          - gz+base64
                          - gzip+b64
                          - gzip+base64
                          nullable: true
                          type: string
                        owner:
                          description: The default is `root:root`.
                          nullable: true
                          type: string
                        path:
                          maxLength: 4096
                          pattern: ^/
                          type: string
                        permissions:
                          description: In octal, and in quotes. The default is `"0644"`.
                          nullable: true
                          pattern: ^0?[0-7]{3,4}$
                          type: string
                      required:
                      - path
                      type: object
                    type: array
                type: object
            type: object
          status:
            nullable: true
            properties:
              conditions:
                description: "Ready: nothing is wrong that can be told without a host."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              indexes:
                additionalProperties:
                  format: int64
                  type: integer
                description: The index of each Metal3Host that uses it.
                type: object
                x-kubernetes-map-type: atomic
            type: object
        required:
        - spec
        title: DataTemplate
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    rackwright.dev/owner: rackwright
  name: datas.rackwright.dev
spec:
  group: rackwright.dev
  names:
    categories:
    - rackwright
    kind: Data
    plural: datas
    singular: data
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.template.name
      name: Template
      type: string
    - jsonPath: .spec.claim.name
      name: Metal3Host
      type: string
    - jsonPath: .status.ready
      name: Ready
      type: boolean
    - jsonPath: .status.errorMessage
      name: Error
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A DataTemplate as rendered for one Metal3Host. Rackwright creates and deletes
          it.
        properties:
          spec:
            properties:
              claim:
                description: The Metal3Host that it is for.
                nullable: true
                properties:
                  apiVersion:
                    nullable: true
                    type: string
                  kind:
                    nullable: true
                    type: string
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Must be this object's own, if given.
                    nullable: true
                    type: string
                  uid:
                    nullable: true
                    type: string
                required:
                - name
                type: object
              index:
                default: 0
                description: Its number among the template's hosts.
                format: uint32
                minimum: 0.0
                type: integer
              metaData:
                description: The rendered Secret, with the key `metaData`.
                nullable: true
                properties:
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Must be the host's own, if given.
                    nullable: true
                    type: string
                required:
                - name
                type: object
              networkData:
                description: The rendered Secret, with the key `networkData`.
                nullable: true
                properties:
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Must be the host's own, if given.
                    nullable: true
                    type: string
                required:
                - name
                type: object
              template:
                description: The DataTemplate that it was rendered from.
                properties:
                  apiVersion:
                    nullable: true
                    type: string
                  kind:
                    nullable: true
                    type: string
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Must be this object's own, if given.
                    nullable: true
                    type: string
                  uid:
                    nullable: true
                    type: string
                required:
                - name
                type: object
              userData:
                description: The rendered Secret, with the key `userData`.
                nullable: true
                properties:
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Must be the host's own, if given.
                    nullable: true
                    type: string
                required:
                - name
                type: object
            required:
            - template
            type: object
          status:
            nullable: true
            properties:
              errorMessage:
                description: Why they cannot be.
                nullable: true
                type: string
              ready:
                default: false
                description: The Secrets are rendered.
                type: boolean
            type: object
        required:
        - spec
        title: Data
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    rackwright.dev/owner: rackwright
  name: operatedassets.aalm.altemista.com
spec:
  group: aalm.altemista.com
  names:
    categories:
    - rackwright
    kind: OperatedAsset
    plural: operatedassets
    singular: operatedasset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.operator.name
      name: Operator
      type: string
    - jsonPath: .status.operatorVersion
      name: Version
      type: string
    - jsonPath: .spec.clusterRef.name
      name: Cluster
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          An operator that OLM installs in the namespace NAMESPACE-operators, and one
          object for it to operate.
        properties:
          spec:
            properties:
              asset:
                description: |-
                  A manifest of a namespaced kind that the operator owns. Its name defaults to the OperatedAsset's.
                  Another name or kind makes a new object, and then deletes the old one.
                type: object
                x-kubernetes-embedded-resource: true
                x-kubernetes-preserve-unknown-fields: true
              clusterRef:
                description: >-
                  A Cluster of this namespace, on which all of it happens. By default, this
                  cluster.
                nullable: true
                properties:
                  name:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  namespace:
                    description: Must be the OperatedAsset's own, if given.
                    maxLength: 63
                    nullable: true
                    type: string
                required:
                - name
                type: object
              operator:
                description: The spec of an OLM Subscription.
                properties:
                  channel:
                    description: >-
                      By default the package's own choice, or the channel of an earlier OperatedAsset
                      of this package.
                    maxLength: 253
                    nullable: true
                    type: string
                  config:
                    description: >-
                      For the operator's pods. Fields that change what runs in them need the
                      administrator's consent.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  installPlanApproval:
                    description: >-
                      With Manual, the install and each upgrade wait until their InstallPlan is
                      approved.
                    enum:
                    - Automatic
                    - Manual
                    - null
                    nullable: true
                    type: string
                  name:
                    description: The package.
                    maxLength: 243
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  source:
                    description: A CatalogSource that the administrator has allowed.
                    maxLength: 253
                    minLength: 1
                    type: string
                  sourceNamespace:
                    maxLength: 63
                    minLength: 1
                    type: string
                  startingCSV:
                    maxLength: 253
                    nullable: true
                    type: string
                required:
                - name
                - source
                - sourceNamespace
                type: object
            required:
            - asset
            - operator
            type: object
          status:
            nullable: true
            properties:
              conditions:
                description: Ready, OperatorInstalled, and those of the Subscription's that hold.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              installedCSV:
                description: The operator's ClusterServiceVersion, once that has succeeded.
                nullable: true
                type: string
              operatorVersion:
                description: The version in that ClusterServiceVersion.
                nullable: true
                type: string
              placements:
                description: |-
                  What may have been made, and is to be removed in the end. There are several while a changed spec is
                  carried through.
                items:
                  properties:
                    cluster:
                      nullable: true
                      type: string
                    definition:
                      description: The CRD of that kind. Until it is known, the asset has not been made.
                      nullable: true
                      type: string
                    group:
                      default: ""
                      description: The asset's.
                      type: string
                    kind:
                      default: ""
                      type: string
                    name:
                      default: ""
                      type: string
                    operators:
                      description: The ClusterServiceVersions that a Subscription of Rackwright's has brought.
                      items:
                        type: string
                      type: array
                    package:
                      default: ""
                      type: string
                  type: object
                type: array
              state:
                description: |-
                  PENDING: it waits for a person, a cluster or OLM's CRDs. RUNNING: it is being installed or removed.
                  COMPLETED: the operator runs, and has the asset. FAILED: something must be put right; it then goes on.
                enum:
                - PENDING
                - RUNNING
                - COMPLETED
                - FAILED
                - null
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: OperatedAsset
        type: object
    served: true
    storage: true
    subresources:
      status: {}
