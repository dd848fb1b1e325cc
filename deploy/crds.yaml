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
                        `baremetalhost`, `inventory`, `cluster`, `hardware`, `addressclaim`, `reserved`, or `quarantined` once
                        an owner is gone whose machine may still use the address.
                      type: string
                    name:
                      default: ""
                      type: string
                    namespace:
                      default: ""
                      type: string
                    server:
                      description: "What uses the address: a server's id, a MAC, or `cluster/NAME`."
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
