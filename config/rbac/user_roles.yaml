# What the built-in view, edit and admin roles gain. Only the manager writes a status.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kiln-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [release.kiln.dev]
  resources: [batchreleases, batchreleases/status, releasepolicies, releasepolicies/status]
  verbs: [get, list, watch]
# These count only where the role is bound cluster-wide.
- apiGroups: [release.kiln.dev]
  resources: [releaseclasses, clusterreleasepolicies, releasefreezes]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kiln-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- apiGroups: [release.kiln.dev]
  resources: [batchreleases, releasepolicies]
  verbs: [create, delete, deletecollection, get, list, patch, update, watch]
---
# Apart from kiln-edit, so that a cluster can keep approval for some people. It is all that an approver needs. Without
# rights on the workloads, the admission policy kiln-rights lets a patch steer nothing else.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kiln-approve
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- apiGroups: [release.kiln.dev]
  resources: [batchreleases]
  verbs: [approve, get, list, patch, watch]
---
# In no built-in role but cluster-admin. It adds to the rights that steering a release needs anyway.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kiln-override
rules:
- apiGroups: [release.kiln.dev]
  resources: [batchreleases]
  verbs: [override]
---
# For whoever may stop releases in an incident. It must be bound cluster-wide.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kiln-freeze
rules:
- apiGroups: [release.kiln.dev]
  resources: [releasefreezes]
  verbs: [create, delete, get, list, patch, update, watch]
