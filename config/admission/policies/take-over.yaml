# Notes who takes a workload away from a ClusterReleasePolicy with the label kiln.dev/hold=off. The note cannot be edited,
# and goes with that label.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: kiln-take-over
spec:
  # Taking over must work even if it cannot be noted.
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    matchPolicy: Exact
    # The label is there before or after the write. A wider selector would run the conditions on writes that the hold rule guards,
    # and that would then compare templates by meaning.
    objectSelector:
      matchLabels: {kiln.dev/hold: "off"}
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
  matchConditions:
  - name: of-a-cluster-policy
    expression: >-
      [object, oldObject].exists(o, 'kiln.dev/taken-over-by' in o.metadata.?annotations.orValue({})) ||
      object.metadata.?labels[?'kiln.dev/hold'].orValue('') == 'off' &&
        oldObject.metadata.?labels[?'kiln.dev/policy'].orValue('').startsWith('cluster-')
  variables:
  - name: user
    expression: >-
      object.metadata.?labels[?'kiln.dev/hold'].orValue('') != 'off' ? '' :
      oldObject.metadata.?labels[?'kiln.dev/hold'].orValue('') == 'off' ?
        string(oldObject.metadata.?annotations[?'kiln.dev/taken-over-by'].orValue('')) :
        request.userInfo.?username.orValue('')
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        variables.user != '' ?
          (has(object.metadata.annotations) ? [] : [JSONPatch{op: 'add', path: '/metadata/annotations', value: {}}]) +
          [JSONPatch{op: 'add', path: '/metadata/annotations/kiln.dev~1taken-over-by', value: variables.user}] :
        'kiln.dev/taken-over-by' in object.metadata.?annotations.orValue({}) ?
          [JSONPatch{op: 'remove', path: '/metadata/annotations/kiln.dev~1taken-over-by'}] : []
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: kiln-take-over
spec:
  policyName: kiln-take-over
