# The admission rules for Kubernetes 1.30 to 1.35, in place of ../admission. The manager serves the
# mutating ones when it is given --webhook-bind-address=:9443 and a container port named webhook.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../admission/rights
- configuration.yaml
- rbac.yaml
- secret.yaml
- service.yaml
