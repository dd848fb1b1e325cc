# docs/installing.md explains these.

image:
  # No image is published: build deploy/Containerfile, and push it to a registry of your own.
  repository: localhost/rackwright
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# One leads, and the others stand by. More than one need a firmware store that all can reach.
replicas: 1

# The namespaces that Racks may use, which must exist. The coordinator can read the Secrets of these and of its
# own, and no others. An empty list allows all.
rackNamespaces: [default]

# A family that is off loses its rights. Its objects stay as they are.
controllers:
  firmware: true
  clusters: true
  hostsOnDemand: true
  assets: true

agents:
  # UDP. Racks must be able to reach it.
  service: {type: NodePort, port: 7443, nodePort: 30443, annotations: {}}

api:
  service: {type: ClusterIP, port: 8443, nodePort: null, annotations: {}}
  # Further DNS names and addresses for its certificate.
  names: []
  # Serve /metrics without a token.
  openMetrics: false

firmware:
  volume:
    # Instead of a claim that the chart makes.
    existingClaim: ""
    storageClass: ""
    accessMode: ReadWriteOnce
    size: 50Gi
  s3:
    # s3://BUCKET/PREFIX. With it there is no claim.
    url: ""
    # The name of a Secret whose keys are AWS_* variables.
    secret: ""

assets:
  # What OperatedAssets may install: NAMESPACE/NAME of a CatalogSource, or NAMESPACE/NAME/PACKAGE.
  catalogSources: []
  # Further fields of spec.operator.config that they may set.
  operatorConfig: []
  resources: {requests: {cpu: 10m, memory: 32Mi}, limits: {memory: 256Mi}}

# Further flags and variables of the coordinator, such as --wipes-per-hour=5.
extraArgs: []
extraEnv: []
resources: {requests: {cpu: 100m, memory: 256Mi}}
podAnnotations: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""
