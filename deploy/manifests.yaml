# Generated from deploy/chart by deploy/render-manifests. See docs/installing.md.
# `kubectl delete` of this file also deletes the namespace, with the CA, the enrolments and the firmware store.
apiVersion: v1
kind: Namespace
metadata: {name: rackwright-system}
---
# What the coordinator needs whichever controllers are on.
apiVersion: v1
kind: ServiceAccount
metadata: {name: rackwright-coordinator, namespace: rackwright-system}
---
# The controller of OperatedAssets has an account of its own, which cannot read the BMCs' Secrets.
# See docs/operated-assets.md.
apiVersion: v1
kind: ServiceAccount
metadata: {name: rackwright-assets, namespace: rackwright-system}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: rackwright-firmware
  namespace: "rackwright-system"
  # It has the only copy of what was uploaded.
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: "50Gi"}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rackwright-coordinator}
rules:
- apiGroups: [rackwright.dev]
  resources: [racks]
  verbs: [get, list, watch]
- apiGroups: [rackwright.dev]
  resources: [addressclaims]
  verbs: [get, list, watch, patch]
- apiGroups: [ironcore.dev]
  resources: [oobs]
  verbs: [get, list, watch, create, patch]
# It deletes only a discovered host that a declared one has replaced.
- apiGroups: [metal3.io]
  resources: [baremetalhosts]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [metal.harvesterhci.io]
  resources: [addresspools]
  verbs: [get, list, watch, patch]
- apiGroups: [bmc.tinkerbell.org]
  resources: [baseboardmanagements]
  verbs: [get, list, watch]
- apiGroups: [bmc.tinkerbell.org]
  resources: [bmcjobs]
  verbs: [get, list, watch, patch]
- apiGroups: [bmc.tinkerbell.org]
  resources: [bmctasks]
  verbs: [get, list, watch, create, patch]
- apiGroups: [tinkerbell.org]
  resources: [hardware]
  verbs: [get, list, watch]
- {apiGroups: [rackwright.dev], resources: [racks/status, addressclaims/status], verbs: [update]}
- {apiGroups: [ironcore.dev], resources: [oobs/status], verbs: [update]}
- {apiGroups: [metal3.io], resources: [baremetalhosts/status], verbs: [update]}
- {apiGroups: [metal.harvesterhci.io], resources: [addresspools/status], verbs: [update]}
- {apiGroups: [bmc.tinkerbell.org], resources: [baseboardmanagements/status, bmcjobs/status, bmctasks/status], verbs: [update]}
- {apiGroups: [tinkerbell.org], resources: [hardware/status], verbs: [update]}
# Nothing is wiped for a deletion that comes with its namespace's.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
- apiGroups: [""]
  resources: [events]
  verbs: [create, list]
# Kubernetes decides who a caller of the HTTPS API is, and what they may do.
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
# RBAC cannot limit this verb to names.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [create]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch, update]
  resourceNames:
  - racks.rackwright.dev
  - addressclaims.rackwright.dev
  - oobs.ironcore.dev
  - baremetalhosts.metal3.io
  - addresspools.metal.harvesterhci.io
  - baseboardmanagements.bmc.tinkerbell.org
  - bmcjobs.bmc.tinkerbell.org
  - bmctasks.bmc.tinkerbell.org
  - hardware.tinkerbell.org
---
# For the Racks' namespaces: credentials, user data and installers' logs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rackwright-coordinator-secrets}
rules:
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, create, patch]
---
# Roles for people, which nothing is bound to. None of them reads Secrets. See docs/installing.md.
# A viewer sees no Clusters or Inventories, since their statuses can hold tokens and passwords.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rackwright-viewer}
rules:
- apiGroups: [rackwright.dev]
  resources: [racks, addressclaims, metal3hosts, metal3hostdeployments, datatemplates, datas, firmwarecatalogs, firmwarepackages, firmwarerollouts]
  verbs: [get, list, watch]
- {apiGroups: [ironcore.dev], resources: [oobs], verbs: [get, list, watch]}
- {apiGroups: [metal3.io], resources: [baremetalhosts], verbs: [get, list, watch]}
- {apiGroups: [metal3.io], resources: [baremetalhosts/log], verbs: [get]}
- {apiGroups: [metal.harvesterhci.io], resources: [addresspools], verbs: [get, list, watch]}
- {apiGroups: [bmc.tinkerbell.org], resources: [baseboardmanagements, bmcjobs, bmctasks], verbs: [get, list, watch]}
- {apiGroups: [tinkerbell.org], resources: [hardware], verbs: [get, list, watch]}
- {apiGroups: [lifecycle.ironcore.dev], resources: [machines, machinetypes], verbs: [get, list, watch]}
- {apiGroups: [aalm.altemista.com], resources: [operatedassets], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [events], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [rackwright-ca], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rackwright-operator}
rules:
- apiGroups: [rackwright.dev]
  resources: [racks, addressclaims, metal3hosts, metal3hostdeployments, datatemplates, datas, firmwarecatalogs, firmwarepackages, firmwarerollouts]
  verbs: [get, list, watch]
- {apiGroups: [ironcore.dev], resources: [oobs], verbs: [get, list, watch]}
- {apiGroups: [metal3.io], resources: [baremetalhosts], verbs: [get, list, watch]}
- {apiGroups: [metal3.io], resources: [baremetalhosts/log], verbs: [get]}
- {apiGroups: [metal.harvesterhci.io], resources: [addresspools], verbs: [get, list, watch]}
- {apiGroups: [bmc.tinkerbell.org], resources: [baseboardmanagements, bmcjobs, bmctasks], verbs: [get, list, watch]}
- {apiGroups: [tinkerbell.org], resources: [hardware], verbs: [get, list, watch]}
- {apiGroups: [lifecycle.ironcore.dev], resources: [machines, machinetypes], verbs: [get, list, watch]}
- {apiGroups: [aalm.altemista.com], resources: [operatedassets], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [events], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [rackwright-ca], verbs: [get]}
- {apiGroups: [ironcore.dev], resources: [oobs], verbs: [update, patch]}
- {apiGroups: [ironcore.dev], resources: [oobs/console], verbs: [create]}
- {apiGroups: [metal3.io], resources: [baremetalhosts], verbs: [update, patch]}
- {apiGroups: [lifecycle.ironcore.dev], resources: [machines, machinetypes], verbs: [update, patch]}
- {apiGroups: [metal.harvesterhci.io], resources: [clusters, inventories], verbs: [get, list, watch, update, patch]}
- {apiGroups: [bmc.tinkerbell.org], resources: [bmcjobs, bmctasks], verbs: [create, update, patch, delete]}
- apiGroups: [rackwright.dev]
  resources: [addressclaims, metal3hosts, metal3hostdeployments, datatemplates, firmwarerollouts]
  verbs: [create, update, patch, delete]
- {apiGroups: [rackwright.dev], resources: [metal3hostdeployments/scale], verbs: [get, update, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rackwright-admin}
rules:
- apiGroups: [rackwright.dev]
  resources: [racks, addressclaims, metal3hosts, metal3hostdeployments, datatemplates, datas, firmwarecatalogs, firmwarepackages, firmwarerollouts]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
- {apiGroups: [ironcore.dev], resources: [oobs], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
- {apiGroups: [metal3.io], resources: [baremetalhosts], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
- {apiGroups: [metal.harvesterhci.io], resources: [addresspools, clusters, inventories], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
- {apiGroups: [bmc.tinkerbell.org], resources: [baseboardmanagements, bmcjobs, bmctasks], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
- {apiGroups: [tinkerbell.org], resources: [hardware], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
- {apiGroups: [lifecycle.ironcore.dev], resources: [machines, machinetypes], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
- {apiGroups: [aalm.altemista.com], resources: [operatedassets], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
- {apiGroups: [rackwright.dev], resources: [metal3hostdeployments/scale], verbs: [get, update, patch]}
- {apiGroups: [ironcore.dev], resources: [oobs/console], verbs: [create]}
- {apiGroups: [metal3.io], resources: [baremetalhosts/log], verbs: [get]}
- {apiGroups: [""], resources: [events], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [rackwright-ca], verbs: [get]}
- {nonResourceURLs: [/metrics], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rackwright-metrics}
rules:
- {nonResourceURLs: [/metrics], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rackwright-assets}
rules:
- apiGroups: [aalm.altemista.com]
  resources: [operatedassets]
  verbs: [get, list, watch, patch]
- apiGroups: [aalm.altemista.com]
  resources: [operatedassets/status, operatedassets/finalizers]
  verbs: [update]
- apiGroups: [metal.harvesterhci.io]
  resources: [clusters]
  verbs: [get, list, watch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
- apiGroups: [operators.coreos.com]
  resources: [operatorgroups, subscriptions]
  verbs: [list, watch, create, patch, delete]
- apiGroups: [operators.coreos.com]
  resources: [clusterserviceversions]
  verbs: [list, watch, delete]
- apiGroups: [operators.coreos.com]
  resources: [installplans]
  verbs: [list, watch]
---
# The assets' kinds. OLM makes a role for each CRD that an operator owns.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rackwright-assets-kinds}
aggregationRule:
  clusterRoleSelectors:
  - matchLabels: {olm.managed: "true", rbac.authorization.k8s.io/aggregate-to-admin: "true"}
---
# The coordinator binds this only in a Namespace that the controller made, which must be empty to be deleted.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rackwright-assets-survey}
rules:
- apiGroups: ["*"]
  resources: ["*"]
  verbs: [list]
---
# The coordinator keeps the CRD, and grants the controller what no ClusterRole can.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rackwright-coordinator-assets}
rules:
- apiGroups: [""]
  resources: [namespaces]
  verbs: [list, watch]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, rolebindings]
  verbs: [list, watch, create, patch, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [rackwright-assets-survey]
  verbs: [bind]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch, update]
  resourceNames:
  - operatedassets.aalm.altemista.com
---
# What the coordinator needs for Inventories and Harvester clusters.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rackwright-coordinator-clusters}
rules:
- apiGroups: [metal.harvesterhci.io]
  resources: [clusters, inventories]
  verbs: [get, list, watch, patch]
- apiGroups: [metal.harvesterhci.io]
  resources: [clusters/status, inventories/status]
  verbs: [update]
- apiGroups: [bmc.tinkerbell.org]
  resources: [baseboardmanagements]
  verbs: [create, update]
- apiGroups: [bmc.tinkerbell.org]
  resources: [bmcjobs]
  verbs: [create, delete]
- apiGroups: [tinkerbell.org]
  resources: [hardware]
  verbs: [create, update, delete]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch, update]
  resourceNames:
  - clusters.metal.harvesterhci.io
  - inventories.metal.harvesterhci.io
---
# What the coordinator needs for firmware.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rackwright-coordinator-firmware}
rules:
- apiGroups: [lifecycle.ironcore.dev]
  resources: [machines, machinetypes]
  verbs: [get, list, watch, create, patch]
- apiGroups: [rackwright.dev]
  resources: [firmwarecatalogs]
  verbs: [get, list, watch, create, patch]
- apiGroups: [rackwright.dev]
  resources: [firmwarepackages]
  verbs: [get, list, watch, create]
- apiGroups: [rackwright.dev]
  resources: [firmwarerollouts]
  verbs: [get, list, watch, patch]
- {apiGroups: [lifecycle.ironcore.dev], resources: [machines/status, machinetypes/status], verbs: [update]}
- {apiGroups: [rackwright.dev], resources: [firmwarecatalogs/status, firmwarepackages/status, firmwarerollouts/status], verbs: [update]}
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch, update]
  resourceNames:
  - machines.lifecycle.ironcore.dev
  - machinetypes.lifecycle.ironcore.dev
  - firmwarecatalogs.rackwright.dev
  - firmwarepackages.rackwright.dev
  - firmwarerollouts.rackwright.dev
---
# What the coordinator needs for Metal3Hosts and their deployments.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rackwright-coordinator-hosts-on-demand}
rules:
- apiGroups: [rackwright.dev]
  resources: [metal3hosts]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [rackwright.dev]
  resources: [metal3hostdeployments]
  verbs: [get, list, watch, update, patch]
- apiGroups: [rackwright.dev]
  resources: [datatemplates]
  verbs: [get, list, watch]
- apiGroups: [rackwright.dev]
  resources: [datas]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [rackwright.dev]
  resources: [metal3hosts/status, metal3hostdeployments/status, datatemplates/status, datas/status]
  verbs: [update]
- apiGroups: [metal3.io]
  resources: [baremetalhosts]
  verbs: [update]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch, update]
  resourceNames:
  - metal3hosts.rackwright.dev
  - metal3hostdeployments.rackwright.dev
  - datatemplates.rackwright.dev
  - datas.rackwright.dev
---
# Who may write OperatedAssets, wherever their controller runs. See docs/operated-assets.md.
# OLM gives a namespace's editors the kinds that an operator owns, so an asset is nothing that they could not make.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rackwright-assets-edit
  labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}
rules:
- apiGroups: [aalm.altemista.com]
  resources: [operatedassets]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rackwright-assets-view
  labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
- apiGroups: [aalm.altemista.com]
  resources: [operatedassets]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rackwright-coordinator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rackwright-coordinator}
subjects: [{kind: ServiceAccount, name: rackwright-coordinator, namespace: rackwright-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rackwright-assets}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rackwright-assets}
subjects: [{kind: ServiceAccount, name: rackwright-assets, namespace: rackwright-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rackwright-assets-kinds}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rackwright-assets-kinds}
subjects: [{kind: ServiceAccount, name: rackwright-assets, namespace: rackwright-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rackwright-coordinator-assets}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rackwright-coordinator-assets}
subjects: [{kind: ServiceAccount, name: rackwright-coordinator, namespace: rackwright-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rackwright-coordinator-clusters}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rackwright-coordinator-clusters}
subjects: [{kind: ServiceAccount, name: rackwright-coordinator, namespace: rackwright-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rackwright-coordinator-firmware}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rackwright-coordinator-firmware}
subjects: [{kind: ServiceAccount, name: rackwright-coordinator, namespace: rackwright-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rackwright-coordinator-hosts-on-demand}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rackwright-coordinator-hosts-on-demand}
subjects: [{kind: ServiceAccount, name: rackwright-coordinator, namespace: rackwright-system}]
---
# The CA, the racks' enrolments, the election, and the Services' way to the leader.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: rackwright-coordinator, namespace: rackwright-system}
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [rackwright-coordinator]
  verbs: [get, update]
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch, create, update]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [rackwright-ca]
  verbs: [get, create, patch]
- apiGroups: [""]
  resources: [services]
  resourceNames: [rackwright-agents, rackwright-api]
  verbs: [get]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  resourceNames: [rackwright-agents, rackwright-api]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rackwright-coordinator, namespace: rackwright-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rackwright-coordinator}
subjects: [{kind: ServiceAccount, name: rackwright-coordinator, namespace: rackwright-system}]
---
# The CA of the cluster's client certificates, which the HTTPS API takes too.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rackwright-client-certificates, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects: [{kind: ServiceAccount, name: rackwright-coordinator, namespace: rackwright-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rackwright-coordinator-secrets, namespace: "default"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rackwright-coordinator-secrets}
subjects: [{kind: ServiceAccount, name: rackwright-coordinator, namespace: "rackwright-system"}]
---
# It has no selector: the leader writes its EndpointSlice.
apiVersion: v1
kind: Service
metadata:
  name: rackwright-agents
  namespace: "rackwright-system"
  labels: {app.kubernetes.io/name: rackwright-agents, app.kubernetes.io/part-of: rackwright}
spec:
  type: NodePort
  ports:
  - name: agents
    port: 7443
    targetPort: 7443
    protocol: UDP
    nodePort: 30443
---
# It has no selector: the leader writes its EndpointSlice.
apiVersion: v1
kind: Service
metadata:
  name: rackwright-api
  namespace: "rackwright-system"
  labels: {app.kubernetes.io/name: rackwright-api, app.kubernetes.io/part-of: rackwright}
spec:
  type: ClusterIP
  ports:
  - name: api
    port: 8443
    targetPort: 8443
    protocol: TCP
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rackwright-assets
  namespace: "rackwright-system"
  labels: {app.kubernetes.io/name: rackwright-assets, app.kubernetes.io/part-of: rackwright}
spec:
  # It holds no election.
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app.kubernetes.io/name: rackwright-assets}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rackwright-assets, app.kubernetes.io/part-of: rackwright}
    spec:
      serviceAccountName: rackwright-assets
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
      - image: "localhost/rackwright:0.1.0"
        imagePullPolicy: IfNotPresent
        command: [rackwright-coordinator]
        securityContext:
          readOnlyRootFilesystem: true
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
        name: controller
        args:
        - --only-assets
        resources: {"limits":{"memory":"256Mi"},"requests":{"cpu":"10m","memory":"32Mi"}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rackwright-coordinator
  namespace: "rackwright-system"
  labels: {app.kubernetes.io/name: rackwright-coordinator, app.kubernetes.io/part-of: rackwright}
spec:
  replicas: 1
  strategy:
    type: RollingUpdate
    # The old pod must let go of the volume.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector: {matchLabels: {app.kubernetes.io/name: rackwright-coordinator}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rackwright-coordinator, app.kubernetes.io/part-of: rackwright}
    spec:
      serviceAccountName: rackwright-coordinator
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector: {matchLabels: {app.kubernetes.io/name: rackwright-coordinator}}
      volumes:
      - name: firmware
        persistentVolumeClaim: {claimName: "rackwright-firmware"}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
      - image: "localhost/rackwright:0.1.0"
        imagePullPolicy: IfNotPresent
        command: [rackwright-coordinator]
        securityContext:
          readOnlyRootFilesystem: true
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
        name: coordinator
        args:
        - --leader-elect
        - --leader-service=rackwright-agents,rackwright-api
        - --pod-address=$(POD_ADDRESS)
        - --system-namespace=rackwright-system
        - --firmware-dir=/var/lib/rackwright/firmware
        - "--api-name=localhost"
        - "--api-name=127.0.0.1"
        - "--api-name=rackwright-api.rackwright-system.svc"
        - --rack-namespace=default
        - --asset-controller=rackwright-system/rackwright-assets
        env:
        - {name: POD_ADDRESS, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        ports:
        - {name: agents, containerPort: 7443, protocol: UDP}
        - {name: api, containerPort: 8443, protocol: TCP}
        # Not /readyz, which a standby fails. The leader points the Services at itself.
        readinessProbe: {httpGet: {path: /healthz, port: api, scheme: HTTPS}, periodSeconds: 5, timeoutSeconds: 5}
        livenessProbe: {httpGet: {path: /healthz, port: api, scheme: HTTPS}, periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6}
        resources: {"requests":{"cpu":"100m","memory":"256Mi"}}
        volumeMounts: [{name: firmware, mountPath: /var/lib/rackwright/firmware}]
---
# A role in an operator's bundle can have the same labels. While one has wider rights, no further kind is granted.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: rackwright-assets-kinds}
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [rbac.authorization.k8s.io]
      apiVersions: ["*"]
      operations: [UPDATE]
      resources: [clusterroles]
      resourceNames: [rackwright-assets-kinds]
  validations:
  - expression: >-
      !has(object.rules) || object.rules == null || object.rules.all(rule, has(rule.apiGroups) &&
        rule.apiGroups.all(group, group.contains('.') && group != 'rbac.authorization.k8s.io'))
    message: the controller of OperatedAssets may be given only the kinds of operators
---
# RBAC cannot limit rights to namespaces that do not exist yet.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: rackwright-assets-controller}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: [namespaces]}
    - {apiGroups: [operators.coreos.com], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: ["*"]}
  matchConditions:
  - name: controller
    expression: request.userInfo.username == 'system:serviceaccount:rackwright-system:rackwright-assets'
  variables:
  - name: place
    expression: >-
      request.resource.resource != 'namespaces' ? dyn(namespaceObject) : oldObject != null ? oldObject : object
  validations:
  - expression: >-
      variables.place.metadata.name == variables.place.metadata.?labels[?'rackwright.dev/operators-for'].or(
        variables.place.metadata.?annotations[?'rackwright.dev/created-for']).orValue('') + '-operators'
    message: the controller of OperatedAssets may change only the operators' Namespaces and what is in them
  - expression: >-
      request.resource.resource != 'operatorgroups' || object == null ||
      object.?spec.?targetNamespaces.orValue([]).map(target, target + '-operators') == [request.namespace]
    message: an OperatorGroup of the controller of OperatedAssets may target only the namespace that it is for
---
# With those rights alone it could let itself list the Secrets of any namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: rackwright-coordinator-assets}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [rbac.authorization.k8s.io], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: [roles, rolebindings]}
  matchConditions:
  - name: coordinator
    expression: request.userInfo.username == 'system:serviceaccount:rackwright-system:rackwright-coordinator'
  validations:
  - expression: request.name.startsWith('rackwright-assets')
    message: the coordinator may change only what it grants to the controller of OperatedAssets
  - expression: >-
      object == null || object.?subjects.orValue([]).all(subject, subject.kind == 'ServiceAccount' &&
        subject.name == 'rackwright-assets' && subject.namespace == 'rackwright-system')
    message: the coordinator may grant rights only to the controller of OperatedAssets
  - expression: >-
      object == null || !has(object.roleRef) || object.roleRef.kind == 'Role' ||
      namespaceObject.metadata.name == namespaceObject.metadata.?annotations[?'rackwright.dev/created-for'].orValue('') + '-operators'
    message: the controller of OperatedAssets may look only into the Namespaces that it made
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: rackwright-assets-authors}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [aalm.altemista.com], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: [operatedassets]}
  validations:
  - expression: >-
      object == null || !has(object.spec.clusterRef) || (oldObject != null && object.spec == oldObject.spec) ||
      authorizer.group('').resource('secrets').namespace(request.namespace)
        .name(object.spec.clusterRef.name + '-kubeconfig').check('get').allowed()
    messageExpression: >-
      'spec.clusterRef acts with the kubeconfig of that Cluster, so you need the right to get the Secret ' +
      object.spec.clusterRef.name + '-kubeconfig'
    reason: Forbidden
  # The garbage collector may take its finalizer away before the controller has seen it.
  - expression: >-
      object != null || !has(oldObject.spec.clusterRef) || request.options.?propagationPolicy.orValue('') != 'Orphan' ||
      oldObject.metadata.?annotations[?'rackwright.dev/abandon'].orValue('') == 'true'
    message: to leave the asset on its Cluster, first annotate the OperatedAsset with rackwright.dev/abandon=true
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: rackwright-assets-kinds}
spec: {policyName: rackwright-assets-kinds, validationActions: [Deny]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: rackwright-assets-controller}
spec: {policyName: rackwright-assets-controller, validationActions: [Deny]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: rackwright-coordinator-assets}
spec: {policyName: rackwright-coordinator-assets, validationActions: [Deny]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: rackwright-assets-authors}
spec: {policyName: rackwright-assets-authors, validationActions: [Deny]}
