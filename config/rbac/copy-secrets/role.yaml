apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kiln-manager-secrets
rules:
- apiGroups: [""]
  resources: [secrets]
  verbs: [create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kiln-manager-secrets
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kiln-manager-secrets}
subjects:
- {kind: ServiceAccount, name: kiln-manager, namespace: kiln-system}
