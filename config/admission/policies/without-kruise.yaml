# Limits a policy's selector to the built-in kinds if its author may not patch CloneSets, as the edit role may not. Where
# OpenKruise is not installed that changes nothing, and if it comes later the policy has not lent its author new rights.
# If this rule does not run, kiln-rights refuses such an author.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: kiln-without-kruise
spec:
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
    - apiGroups: [release.kiln.dev]
      apiVersions: [v1alpha1]
      operations: [CREATE, UPDATE]
      resources: [releasepolicies, clusterreleasepolicies]
      scope: "*"
  matchConditions:
  - name: selects-unchecked
    expression: >-
      !has(dyn(object.spec).targets) && !('kiln.dev/without-kruise' in object.metadata.?annotations.orValue({})) &&
      (oldObject == null || 'kiln.dev/without-kruise' in oldObject.metadata.?annotations.orValue({}) ||
        [[dyn(object.spec), dyn(oldObject.spec)]].exists(both, both.exists(one, one.exists(key,
          !(key in ['suspend', 'syncToken', 'historyLimit']) && both.exists(other, !(key in other) || other[key] != one[key])))))
  - name: lacks-the-right
    expression: >-
      !authorizer.group('apps.kruise.io').resource('clonesets').namespace(request.?namespace.orValue('')).check('patch').allowed()
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        (has(object.metadata.annotations) ? [] : [JSONPatch{op: 'add', path: '/metadata/annotations', value: {}}]) +
        [JSONPatch{op: 'add', path: '/metadata/annotations/kiln.dev~1without-kruise', value: 'true'}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: kiln-without-kruise
spec:
  policyName: kiln-without-kruise
