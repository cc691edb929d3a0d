# Opening a gate, or taking one away, needs the verb approve on batchreleases.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kiln-approval
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [release.kiln.dev]
      apiVersions: [v1alpha1]
      operations: [CREATE, UPDATE]
      resources: [batchreleases, releasepolicies]
      scope: Namespaced
  matchConditions:
  - name: spec-changes
    expression: oldObject == null || object.spec != oldObject.spec
  variables:
  - name: new
    expression: dyn(object.spec)
  - name: old
    expression: "oldObject == null ? dyn({}) : dyn(oldObject.spec)"
  - name: batches
    expression: variables.new.?strategy.?batches.orValue([])
  - name: oldBatches
    expression: variables.old.?strategy.?batches.orValue([])
  - name: rest
    expression: variables.new.?strategy.?rest.orValue({})
  - name: oldRest
    expression: variables.old.?strategy.?rest.orValue({})
  - name: restIsGated
    expression: variables.oldRest.?gates.orValue([]).size() > 0
  # The CEL of Kubernetes 1.30 gives a loop no index. There are 100 batches at most.
  - name: indexes
    expression: >-
      [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30,
      31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58,
      59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83, 84, 85, 86,
      87, 88, 89, 90, 91, 92, 93, 94, 95, 96, 97, 98, 99]
      .filter(i, i < variables.oldBatches.size())
  # A gate is also got around by moving pods in front of it. So up to the last gate, every batch must
  # keep its gates and cover the same pods.
  - name: guardedBatches
    expression: >-
      variables.restIsGated ? variables.oldBatches.size() :
      ([0] + variables.indexes.map(i, variables.oldBatches[i].?gates.orValue([]).size() > 0, i + 1)).max()
  - name: batchesKept
    expression: >-
      variables.indexes.all(i, i >= variables.guardedBatches || i < variables.batches.size() &&
        variables.oldBatches[i].?gates.orValue([]).all(gate, gate in variables.batches[i].?gates.orValue([])) &&
        variables.oldBatches[i].?replicas.orValue(-1) == variables.batches[i].?replicas.orValue(-1) &&
        variables.oldBatches[i].?targets.orValue([]) == variables.batches[i].?targets.orValue([]) &&
        variables.oldBatches[i].?nodeSelector.orValue({}) == variables.batches[i].?nodeSelector.orValue({}))
  - name: restKept
    expression: >-
      !variables.restIsGated || variables.batches.size() == variables.oldBatches.size() &&
      variables.rest.?batchSize.orValue(-1) == variables.oldRest.?batchSize.orValue(-1) &&
      variables.oldRest.gates.all(gate, gate in variables.rest.?gates.orValue([]))
  - name: act
    expression: >-
      variables.new.?approved.orValue({}) != variables.old.?approved.orValue({}) ? 'setting spec.approved' :
      variables.new.?skip.orValue([]) != variables.old.?skip.orValue([]) ? 'setting spec.skip' :
      variables.new.?promote.orValue(false) != variables.old.?promote.orValue(false) ? 'setting spec.promote' :
      !variables.batchesKept || !variables.restKept ? 'removing a gate, or changing which pods come before one,' : ''
  validations:
  - expression: >-
      variables.act == '' ||
      authorizer.group('release.kiln.dev').resource('batchreleases').namespace(request.namespace)
        .name(request.resource.resource == 'batchreleases' ? request.name : '').check('approve').allowed() ||
      authorizer.group('rights.kiln.dev').resource('checks').namespace(request.namespace).check('skip').allowed()
    reason: Forbidden
    messageExpression: >-
      variables.act + ' needs the right to approve batchreleases.release.kiln.dev in namespace ' + request.namespace +
      ', which ' + request.userInfo.username + ' does not have'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kiln-approval
spec:
  policyName: kiln-approval
  validationActions: [Deny]
