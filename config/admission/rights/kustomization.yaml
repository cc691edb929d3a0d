# The validating policies, which run on every supported version. Kiln lends no rights, so all but size ask
# the authorizer about the requester's own.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- approval.yaml
- override.yaml
- required.yaml
- rights.yaml
- size.yaml
