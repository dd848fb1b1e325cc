apiVersion: v2
name: rackwright
description: The coordinator of Rackwright, a lifecycle manager for bare-metal servers
type: application
version: 0.1.0
appVersion: 0.1.0
# ValidatingAdmissionPolicy
kubeVersion: ">=1.30.0-0"
