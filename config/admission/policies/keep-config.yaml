# Keeps on a pod template the label and annotation that name its copies of config, so that applying or replacing a manifest,
# which has neither, changes nothing. A Kruise workload gets the volume that goes with them.
#
# Once Kiln no longer watches the workload, the next change of its template drops them, and its pods use the originals again.
# For that, this policy outlives an uninstall.
#
# It may run before or after the hold rule, which is then invoked again. It has no matchConditions for the reason given there.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: kiln-keep-config
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  matchConstraints:
    matchPolicy: Exact
    objectSelector:
      matchExpressions:
      - {key: kiln.dev/has-config-copies, operator: Exists}
    resourceRules:
    # BEGIN generated: workloads [UPDATE]
    - apiGroups: [apps]
      apiVersions: [v1]
      operations: [UPDATE]
      resources: [deployments, statefulsets, daemonsets]
      scope: Namespaced
    - apiGroups: [apps.kruise.io]
      apiVersions: ["*"]
      operations: [UPDATE]
      resources: [clonesets, statefulsets, daemonsets]
      scope: Namespaced
    # END generated
  # Each mutation works these out anew, from what the one before has left.
  variables:
  - name: mine
    expression: request.?options.?fieldManager.orValue('') == 'kiln'
  - name: guarded
    expression: >-
      oldObject.metadata.?labels[?'kiln.dev/hold'].orValue('') in ['watching', 'held'] &&
      object.metadata.?labels[?'kiln.dev/hold'].orValue('') != 'off'
  - name: template
    expression: dyn(object.spec.template)
  - name: hash
    expression: string(variables.template.?metadata.?labels[?'kiln.dev/config'].orValue(''))
  - name: oldHash
    expression: string(dyn(oldObject.spec.template).?metadata.?labels[?'kiln.dev/config'].orValue(''))
  # A write with another hash, as of kubectl rollout undo, has chosen its copies.
  - name: keeps
    expression: "!variables.mine && variables.oldHash != '' && variables.hash in ['', variables.oldHash]"
  - name: missingParents
    expression: >-
      (variables.template.?metadata.orValue(null) == null ? ['/spec/template/metadata'] : []) +
      ['labels', 'annotations'].map(part, variables.template.?metadata[?part].orValue(null) == null, '/spec/template/metadata/' + part)
  - name: volumes
    expression: "variables.template.?spec.?volumes.orValue(null) == null ? dyn([]) : variables.template.spec.volumes"
  - name: volume
    expression: "'kiln-config-' + variables.hash"
  - name: staleVolumes
    expression: >-
      variables.volumes.transformList(i, v, v.?name.orValue('').startsWith('kiln-config-') && v.name != variables.volume, i).reverse()
  - name: lacksVolume
    expression: variables.hash != '' && !variables.volumes.exists(v, v.?name.orValue('') == variables.volume)
  # As in the hold rule.
  - name: kruiseTemplates
    expression: >-
      [object, oldObject].map(o, o.spec.template.transformMap(part, fields, part in ['metadata', 'spec'] && fields != null,
        fields.transformMap(name, value, value != null,
          name in ['containers', 'initContainers'] ?
            dyn(value.map(c, c.transformMap(k, v, v != null && (k != 'resources' || v != {}), v))) : value)))
  - name: kruise
    expression: request.kind.group == 'apps.kruise.io'
  - name: ends
    expression: >-
      variables.keeps && !variables.guarded && object.spec.template != oldObject.spec.template &&
      (!variables.kruise || variables.kruiseTemplates[0] != variables.kruiseTemplates[1])
  mutations:
  # Put the label and the annotation back, and the workload's own label.
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        (!variables.keeps ? [] :
          variables.missingParents.map(parent, JSONPatch{op: 'add', path: parent, value: {}}) +
          [JSONPatch{op: 'add', path: '/spec/template/metadata/labels/kiln.dev~1config', value: variables.oldHash},
            JSONPatch{op: 'add', path: '/spec/template/metadata/annotations/kiln.dev~1config-copies',
              value: string(dyn(oldObject.spec.template).metadata.?annotations[?'kiln.dev/config-copies'].orValue(''))}]) +
        (variables.mine || !variables.keeps && !variables.guarded || 'kiln.dev/has-config-copies' in object.metadata.?labels.orValue({}) ? [] :
          (has(object.metadata.labels) ? [] : [JSONPatch{op: 'add', path: '/metadata/labels', value: {}}]) +
          [JSONPatch{op: 'add', path: '/metadata/labels/kiln.dev~1has-config-copies', value: 'true'}])
  # Have the volume follow the label.
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        !variables.kruise ? [] :
        variables.staleVolumes.size() > 0 && variables.staleVolumes.size() == variables.volumes.size() && !variables.lacksVolume ?
          [JSONPatch{op: 'remove', path: '/spec/template/spec/volumes'}] :
        variables.staleVolumes.map(i, JSONPatch{op: 'remove', path: '/spec/template/spec/volumes/' + string(i)}) +
        (!variables.lacksVolume ? [] :
          (variables.volumes.size() > 0 ? [] : [JSONPatch{op: 'add', path: '/spec/template/spec/volumes', value: []}]) +
          [JSONPatch{op: 'add', path: '/spec/template/spec/volumes/-',
            value: {'name': dyn(variables.volume), 'downwardAPI': dyn({'defaultMode': 420})}}])
  # Drop all three, if the template differs even so and Kiln does not watch it.
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        !variables.ends ? [] :
        [JSONPatch{op: 'remove', path: '/spec/template/metadata/labels/kiln.dev~1config'},
          JSONPatch{op: 'remove', path: '/spec/template/metadata/annotations' +
            (variables.template.metadata.annotations.size() > 1 ? '/kiln.dev~1config-copies' : '')}] +
        (!variables.kruise ? [] : variables.volumes.transformList(i, v, v.?name.orValue('') == variables.volume,
          JSONPatch{op: 'remove', path: '/spec/template/spec/volumes' + (variables.volumes.size() > 1 ? '/' + string(i) : '')}))
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: kiln-keep-config
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: kiln-keep-config
