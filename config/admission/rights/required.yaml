# Taking a workload from under a required ClusterReleasePolicy needs the verb override on batchreleases. This policy runs
# once for each ClusterReleasePolicy, and not at all where there is none.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kiln-required
spec:
  # An API server that has just started, or has just been given the CRD, cannot read the params for some seconds. With Fail,
  # it would refuse every write to a held or watched workload meanwhile, even in a cluster with no ClusterReleasePolicy.
  failurePolicy: Ignore
  paramKind: {apiVersion: release.kiln.dev/v1alpha1, kind: ClusterReleasePolicy}
  matchConstraints:
    matchPolicy: Exact
    objectSelector:
      matchExpressions:
      - {key: kiln.dev/hold, operator: Exists}
    resourceRules:
    # BEGIN generated: workloads [CREATE, UPDATE]
    - apiGroups: [apps]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [deployments, statefulsets, daemonsets]
      scope: Namespaced
    - apiGroups: [apps.kruise.io]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE]
      resources: [clonesets, statefulsets, daemonsets]
      scope: Namespaced
    # END generated
  matchConditions:
  - name: is-required
    expression: params.spec.?required.orValue(false) && !has(params.metadata.deletionTimestamp)
  - name: not-the-operator
    expression: "!authorizer.group('rights.kiln.dev').resource('checks').namespace(request.namespace).check('skip').allowed()"
  variables:
  - name: new
    expression: dyn(object.metadata.?labels.orValue({}))
  - name: old
    expression: "oldObject == null ? dyn({}) : dyn(oldObject.metadata.?labels.orValue({}))"
  - name: selector
    expression: dyn(params.spec).?selector.orValue({})
  # Whether the selectors match the namespace, the workload as it was, and the workload as it will be.
  - name: matches
    expression: >-
      [[dyn(params.spec.namespaceSelector), dyn(namespaceObject.metadata.?labels.orValue({}))],
        [dyn(variables.selector), variables.old], [dyn(variables.selector), variables.new]].map(pair,
        pair[0].?matchLabels.orValue({}).all(key, key in pair[1] && pair[1][key] == pair[0].matchLabels[key]) &&
        pair[0].?matchExpressions.orValue([]).all(r, (r.operator in ['In', 'Exists']) ==
          (r.key in pair[1] && (r.?values.orValue([]).size() == 0 || pair[1][r.key] in r.values))))
  - name: was
    expression: string(variables.old[?'kiln.dev/hold'].orValue(''))
  - name: protected
    expression: variables.was in ['watching', 'held'] && variables.matches[1]
  # It must not ask the authorizer, which a message and an audit annotation do not have.
  # The hold rule lets a write with the field manager kiln end a hold. The plugin makes such writes as dry runs.
  - name: act
    expression: >-
      !variables.matches[0] ? '' :
      variables.new[?'kiln.dev/hold'].orValue('') == 'off' && variables.was != 'off' && (variables.protected || variables.matches[2]) ?
        'labelling it kiln.dev/hold=off' :
      !variables.protected ? '' :
      !variables.matches[2] ? 'changing its labels so that it is no longer selected' :
      request.?options.?fieldManager.orValue('') == 'kiln' && !request.?dryRun.orValue(false) ?
        'writing it as the field manager kiln' : ''
  - name: allowed
    expression: >-
      variables.act == '' ||
      authorizer.group('release.kiln.dev').resource('batchreleases').namespace(request.namespace).check('override').allowed()
  validations:
  - expression: variables.allowed
    reason: Forbidden
    messageExpression: >-
      'ClusterReleasePolicy ' + params.metadata.name + ' is required for this workload, so ' + variables.act +
      ' needs the right to override batchreleases.release.kiln.dev in namespace ' + request.namespace +
      ', which ' + request.userInfo.username + ' does not have'
  auditAnnotations:
  - key: override
    valueExpression: variables.act
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kiln-required
spec:
  policyName: kiln-required
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
  validationActions: [Deny]
