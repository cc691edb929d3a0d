# Getting past a freeze or a required class needs the verb override on batchreleases. The operator puts both into a release's
# status before it relies on this policy. And only the operator says which checks come from a class, as those get the
# Secrets of Kiln's namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kiln-override
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [release.kiln.dev]
      apiVersions: [v1alpha1]
      operations: [CREATE, UPDATE]
      resources: [batchreleases, batchreleases/status, releasepolicies/status]
      scope: Namespaced
    - apiGroups: [release.kiln.dev]
      apiVersions: [v1alpha1]
      operations: [CREATE, UPDATE, DELETE]
      resources: [releasepolicies]
      scope: Namespaced
  variables:
  - name: new
    expression: "object == null ? dyn({}) : dyn(object)"
  - name: old
    expression: "oldObject == null ? dyn({}) : dyn(oldObject)"
  - name: ofStatus
    expression: request.?subResource.orValue('') == 'status'

  - name: promotes
    expression: variables.new.?spec.?promote.orValue(false) && !variables.old.?spec.?promote.orValue(false)
  - name: skips
    expression: variables.new.?spec.?skip.orValue([]).exists(batch, !(batch in variables.old.?spec.?skip.orValue([])))
  - name: requiredBy
    expression: string(variables.old.?status.?class.?requiredBy.orValue(''))
  - name: ofRelease
    expression: >-
      variables.new.?spec.?override.orValue(false) && !variables.old.?spec.?override.orValue(false) ? 'setting spec.override' :
      variables.promotes && variables.old.?status.?freeze.hasValue() ? 'promoting past freeze ' + string(variables.old.status.freeze.name) :
      variables.requiredBy == '' || !variables.promotes && !variables.skips ? '' :
      (variables.promotes ? 'promoting' : 'skipping a batch') + ' under the class that ClusterReleasePolicy ' + variables.requiredBy + ' requires'

  # The ReleasePolicy that a required ClusterReleasePolicy keeps. The operator would restore it, but a change of template
  # could get through meanwhile. Its labels choose its shard, and whether it is required.
  - name: parts
    expression: >-
      [variables.new, variables.old].map(o, [dyn(o.?metadata.?labels.orValue({})), dyn(o.?metadata.?ownerReferences.orValue([])),
        dyn(o.?metadata.?annotations[?'kiln.dev/without-kruise'].hasValue())])
  - name: ofPolicy
    expression: >-
      !variables.parts.exists(part, 'kiln.dev/required' in part[0]) ? '' :
      object == null ? 'deleting a required policy' :
      oldObject == null || variables.parts[0] != variables.parts[1] ||
        [[variables.new.spec, variables.old.spec]].exists(both, both.exists(one, one.exists(key,
          !(key in ['suspend', 'syncToken', 'historyLimit']) && both.exists(other, !(key in other) || other[key] != one[key])))) ?
      'changing a required policy, other than its suspend, syncToken and historyLimit,' : ''
  # The operator, and the controllers that collect garbage and empty namespaces.
  - name: keepsPolicies
    expression: >-
      request.resource.resource == 'releasepolicies' &&
      (authorizer.group('rights.kiln.dev').resource('checks').namespace(request.namespace).check('skip').allowed() ||
        authorizer.group('release.kiln.dev').resource('clusterreleasepolicies').check('delete').allowed())

  - name: act
    expression: "variables.ofStatus ? '' : request.resource.resource == 'batchreleases' ? variables.ofRelease : variables.ofPolicy"
  - name: mayOverride
    expression: >-
      authorizer.group('release.kiln.dev').resource('batchreleases').namespace(request.namespace)
        .name(request.resource.resource == 'batchreleases' ? request.name : '').check('override').allowed()
  validations:
  - expression: variables.act == '' || variables.keepsPolicies || variables.mayOverride
    reason: Forbidden
    messageExpression: >-
      variables.act + ' needs the right to override batchreleases.release.kiln.dev in namespace ' + request.namespace +
      ', which ' + request.userInfo.username + ' does not have'
  # The right is cluster-wide, so that not even someone with every right in one namespace has it.
  - expression: >-
      !variables.ofStatus ||
      ['class', 'strategy', 'freeze', 'overridden', 'returnsToRecent'].all(key,
        variables.new.?status[?key].orValue({}) == variables.old.?status[?key].orValue({})) ||
      authorizer.group('release.kiln.dev').resource('releaseclasses').subresource('status').check('update').allowed()
    reason: Forbidden
    message: class, strategy, freeze, overridden and returnsToRecent in a status are written by Kiln; leave them as they are
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kiln-override
spec:
  policyName: kiln-override
  validationActions: [Deny]
