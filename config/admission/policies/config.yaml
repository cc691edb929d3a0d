# Points a new pod at the copies of ConfigMaps and Secrets that its template names. It reads nothing but the pod, so it
# works while the operator is down.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: kiln-config
spec:
  failurePolicy: Fail
  # A sidecar that is added later gets the same content as the pod's other containers.
  reinvocationPolicy: IfNeeded
  matchConstraints:
    objectSelector:
      matchExpressions:
      - {key: kiln.dev/config, operator: Exists}
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [pods]
      scope: Namespaced
  variables:
  # A place is the path of a field that may name an original, that original's kind, and the field's value.
  - name: inVolumes
    expression: >-
      object.spec.?volumes.orValue([]).transformList(i, v, ['/spec/volumes/' + string(i)].map(at,
        [{'path': at + '/configMap/name', 'kind': 'configmap', 'name': string(v.?configMap.?name.orValue(''))},
          {'path': at + '/secret/secretName', 'kind': 'secret', 'name': string(v.?secret.?secretName.orValue(''))}] +
        (v.?projected.?sources.orValue(null) == null ? dyn([]) : v.projected.sources).transformList(j, source, ['configMap', 'secret'].map(field, field in source,
          {'path': at + '/projected/sources/' + string(j) + '/' + field + '/name', 'kind': field.lowerAscii(),
            'name': string(source[field].?name.orValue(''))})).flatten())[0]).flatten()
  - name: containers
    expression: >-
      ['initContainers', 'containers'].map(list, object.spec[?list].orValue([]).transformList(i, c,
        {'at': dyn('/spec/' + list + '/' + string(i)), 'it': dyn(c)})).flatten()
  - name: inContainers
    expression: >-
      variables.containers.map(c,
        c.it.?env.orValue([]).transformList(j, e, has(e.valueFrom), ['configMap', 'secret'].map(kind, kind + 'KeyRef' in e.valueFrom,
          {'path': string(c.at) + '/env/' + string(j) + '/valueFrom/' + kind + 'KeyRef/name', 'kind': kind.lowerAscii(),
            'name': string(e.valueFrom[kind + 'KeyRef'].?name.orValue(''))})).flatten() +
        c.it.?envFrom.orValue([]).transformList(j, e, ['configMap', 'secret'].map(kind, kind + 'Ref' in e,
          {'path': string(c.at) + '/envFrom/' + string(j) + '/' + kind + 'Ref/name', 'kind': kind.lowerAscii(),
            'name': string(e[kind + 'Ref'].?name.orValue(''))})).flatten()).flatten()
  # Each entry is such as configmap/app=app-kiln-1f2e3d4c5b. Of two for one original, the first counts.
  - name: entries
    expression: object.metadata.?annotations[?'kiln.dev/config-copies'].orValue('').split(',').map(e, e.contains('='), e.split('=', 2))
  - name: originals
    expression: variables.entries.map(e, e[0])
  - name: copies
    expression: variables.entries.transformMapEntry(i, e, variables.originals.indexOf(e[0]) == i && e[1] != '', {e[0]:e[1]})
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        (variables.inVolumes + variables.inContainers).map(p, p.name != '' && p.kind + '/' + p.name in variables.copies,
          JSONPatch{op: 'add', path: p.path, value: variables.copies[p.kind + '/' + p.name]})
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: kiln-config
spec:
  policyName: kiln-config
