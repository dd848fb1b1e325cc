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
