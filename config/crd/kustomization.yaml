apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- bases/release.kiln.dev_batchreleases.yaml
- bases/release.kiln.dev_releasepolicies.yaml
- bases/release.kiln.dev_releaseclasses.yaml
- bases/release.kiln.dev_clusterreleasepolicies.yaml
- bases/release.kiln.dev_releasefreezes.yaml
