# Notes on a release who created it and who steers it, and undoes any other change to those notes. internal/attribution
# has their formats. If this rule does not run, kiln-approval still refuses a forged name.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: kiln-record
spec:
  # A cancel must work even if its author cannot be noted.
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
    - apiGroups: [release.kiln.dev]
      apiVersions: [v1alpha1]
      operations: [CREATE, UPDATE]
      resources: [batchreleases]
      scope: Namespaced
  matchConditions:
  - name: not-kilns-own-metadata
    expression: request.?options.?fieldManager.orValue('') != 'kiln' || oldObject == null || object.spec != oldObject.spec
  variables:
  - name: manager
    expression: request.?options.?fieldManager.orValue('')
  - name: user
    expression: request.userInfo.?username.orValue('').replace('\t', ' ').replace('\n', ' ')
  - name: sent
    expression: object.metadata.?annotations.orValue({})
  - name: stored
    expression: "oldObject == null ? dyn({}) : oldObject.metadata.?annotations.orValue({})"
  - name: specs
    expression: "[oldObject == null ? dyn({}) : dyn(oldObject.spec), dyn(object.spec)]"
  - name: old
    expression: variables.specs[0]
  - name: new
    expression: variables.specs[1]
  # Larger for an approval that opens more gates.
  - name: reach
    expression: >-
      variables.specs.map(s, !has(s.approved) ? 0 :
        3 * s.approved.batch - {'Start': 2, 'Traffic': 1}[?s.approved.?gate.orValue('')].orValue(0))
  - name: decisions
    expression: >-
      (variables.reach[1] <= variables.reach[0] ? [] : ['Approve:' + string(variables.new.approved.batch) +
        (has(variables.new.approved.gate) ? ':' + variables.new.approved.gate : '')]) +
      (variables.new.?override.orValue(false) && !variables.old.?override.orValue(false) ? ['Override'] : []) +
      (variables.new.?promote.orValue(false) && !variables.old.?promote.orValue(false) ? ['Promote'] : []) +
      variables.new.?skip.orValue([]).map(batch, !(batch in variables.old.?skip.orValue([])), 'Skip:' + string(batch)) +
      (variables.new.?retries.orValue(0) > variables.old.?retries.orValue(0) ? ['Retry'] : []) +
      (variables.new.?paused.orValue(false) == variables.old.?paused.orValue(false) ? [] :
        [variables.new.?paused.orValue(false) ? 'Pause' : 'Resume']) +
      (variables.new.?cancel.orValue('') in [dyn(''), variables.old.?cancel.orValue('')] ? [] :
        [variables.new.cancel == 'Stop' ? 'Stop' : 'Cancel'])
  # CEL has no clock. This is the time of the entry that the API server has just added to managedFields, or changed there.
  - name: time
    expression: >-
      ([''] + object.metadata.?managedFields.orValue([]).map(entry, has(entry.time) && (oldObject == null ||
        !oldObject.metadata.?managedFields.orValue([]).exists(old, old.?time == entry.?time && old.?manager == entry.?manager)),
        string(entry.time))).max()
  - name: reason
    expression: >-
      variables.sent[?'kiln.dev/reason'] == variables.stored[?'kiln.dev/reason'] ? '' :
      string(variables.sent[?'kiln.dev/reason'].orValue(''))
  - name: lines
    expression: >-
      variables.stored[?'kiln.dev/decisions'].orValue('').split('\n').filter(line, line != '') +
      [[string(oldObject == null ? 1 : oldObject.metadata.generation + 1), string(variables.time), string(variables.decisions.join(' ')),
        string(variables.user),
        variables.reason.substring(0, [variables.reason.size(), 256].min()).replace('\t', ' ').replace('\n', ' ')].join('\t')]

  # Each edit gives an annotation the value that it has in a map, or removes it.
  # - The operator names the authors of a policy's release itself.
  # - A reason in a manifest must stay, or a GitOps tool would see drift. The plugin's must go, or it could not give the
  #   same reason twice.
  - name: edits
    expression: >-
      [{'key': dyn('kiln.dev/author'), 'from': oldObject != null ? dyn(variables.stored) :
        variables.manager == 'kiln' ? dyn(variables.sent) : dyn({'kiln.dev/author': variables.user})},
      {'key': dyn('kiln.dev/decisions'), 'from': variables.decisions.size() == 0 ? dyn(variables.stored) :
        dyn({'kiln.dev/decisions': variables.lines.transformList(i, line, i >= variables.lines.size() - 20, line).join('\n')})},
      {'key': dyn('kiln.dev/reason'), 'from': variables.manager == 'kubectl-kiln' ? dyn(variables.stored) : dyn(variables.sent)}]
      .filter(e, e.from[?e.key] != variables.sent[?e.key])
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        (variables.edits.size() == 0 || has(object.metadata.annotations) ? [] :
          [JSONPatch{op: 'add', path: '/metadata/annotations', value: {}}]) +
        variables.edits.map(e, e.key in e.from ?
          JSONPatch{op: 'add', path: '/metadata/annotations/' + jsonpatch.escapeKey(e.key), value: e.from[e.key]} :
          JSONPatch{op: 'remove', path: '/metadata/annotations/' + jsonpatch.escapeKey(e.key)})
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: kiln-record
spec:
  policyName: kiln-record
