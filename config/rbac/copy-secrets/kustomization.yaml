# The rights that spec.config.secrets needs, for an install without Helm. Give the operator --copy-secrets as well.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- role.yaml
