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
                  pool:
                    description: The AddressPool that gives a host its address when it is installed.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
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
                  concurrentOperations:
                    description: Installs and wipes under way at once. The default is 8.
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
                  filtersSecret:
                    description: >-
                      A Secret whose key `macPrefixes.yaml` says which endpoints are BMCs, with their
                      factory credentials.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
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
                description: What deprovisioning does to the installed disk. The default is metadata.
                enum:
                - metadata
                - disabled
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
                    description: The file's MD5, SHA-256 or SHA-512, in hex.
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
                  format:
                    description: Only raw can be installed.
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
                      Where the agent fetches a raw disk image, plain or compressed with gzip, xz or
                      zstd.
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
                description: "Ready: true when the host is as its spec says, and otherwise what it waits for."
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
                description: What the BMC lists. Empty text and zeros stand for the unknown.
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
        description: IPv4 addresses for hosts, or for one rack's BMCs.
        properties:
          spec:
            properties:
              cidr:
                description: >-
                  The addresses to give out, but for the network's own, its broadcast address and
                  the gateway.
                format: cidr
                pattern: ^[0-9./]*$
                type: string
              dnsServers:
                items:
                  format: ipv4
                  type: string
                maxItems: 8
                type: array
              gateway:
                format: ipv4
                type: string
              netmask:
                description: Of the network that `cidr` is a part of. By default `cidr` is the whole network.
                format: ipv4
                nullable: true
                type: string
              reservedAddresses:
                description: Addresses that are never given out, such as the agent's.
                items:
                  format: ipv4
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
                      description: "`baremetalhost`, `reserved`, or `quarantined` once a host is gone that may still use the address."
                      type: string
                    name:
                      default: ""
                      type: string
                    namespace:
                      default: ""
                      type: string
                    server:
                      description: The id of the server that uses the address.
                      nullable: true
                      type: string
                  type: object
                description: The owner of each address in use.
                type: object
              availableAddresses:
                default: 0
                description: The pool's capacity, whether allocated or not.
                format: int64
                type: integer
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
                  description: Exactly one of the three.
                  maxProperties: 1
                  minProperties: 1
                  properties:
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
                required:
                - authSecretRef
                - host
                type: object
              task:
                description: Exactly one of the three.
                maxProperties: 1
                minProperties: 1
                properties:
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
