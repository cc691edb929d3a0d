# The mutating rules as policies. internal/admission/rule is their twin, which internal/admission/twin_test.go
# compares with them on random writes. test/admission runs both on real API servers.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- config.yaml
- hold.yaml
- keep-config.yaml
- keep-revision.yaml
- pin.yaml
- record.yaml
- recreate.yaml
- route.yaml
- take-over.yaml
- traffic.yaml
- without-kruise.yaml
