# Creating, steering or deleting a release or a policy needs the rights to do the same by hand. The author of a class or of a
# cluster policy needs them in every namespace, and whoever only names a class needs none for what is in it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kiln-rights
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [release.kiln.dev]
      apiVersions: [v1alpha1]
      operations: [CREATE, UPDATE, DELETE]
      resources: [batchreleases, batchreleases/status, releasepolicies, releasepolicies/status]
      scope: Namespaced
    - apiGroups: [release.kiln.dev]
      apiVersions: [v1alpha1]
      operations: [CREATE, UPDATE, DELETE]
      resources: [releaseclasses, clusterreleasepolicies]
      scope: Cluster
  matchConditions:
  # The status says how far a release may go, and whether it has finished. Metadata steers too:
  # - The garbage collector deletes an object with its owner, and a release with no owner is no longer its policy's.
  #   The finalizer orphan has the collector remove that owner.
  # - Kiln reads its own labels and annotations, on a finished release too.
  # - Any label can move an object to another manager's shard, or to none. A finished release needs its manager
  #   for as long as it has the finalizer.
  # A write that only approves lets pods go as far as the release's author asked. It is left to kiln-approval, and so are
  # the annotations that record a decision.
  - name: moves-workloads
    expression: >-
      request.operation == 'CREATE' || (request.operation == 'DELETE' ?
        oldObject.?status.?phase.orValue('') != 'Finished' :
        request.?subResource.orValue('') == 'status' ||
        [[dyn(object.spec), dyn(oldObject.spec)]].exists(both,
          both.exists(one, one.exists(key, key != 'approved' && both.exists(other, !(key in other) || other[key] != one[key])))) ||
        object.metadata.?ownerReferences.orValue([]) != oldObject.metadata.?ownerReferences.orValue([]) ||
        ['release.kiln.dev/hand-back', 'orphan'].exists(finalizer,
          (finalizer in object.metadata.?finalizers.orValue([])) != (finalizer in oldObject.metadata.?finalizers.orValue([]))) ||
        object.metadata.?labels.orValue({}) != oldObject.metadata.?labels.orValue({}) &&
          (oldObject.?status.?phase.orValue('') != 'Finished' ||
            'release.kiln.dev/hand-back' in oldObject.metadata.?finalizers.orValue([])) ||
        [[object.metadata.?labels.orValue({}), oldObject.metadata.?labels.orValue({})],
          [object.metadata.?annotations.orValue({}), oldObject.metadata.?annotations.orValue({})]].exists(both,
          both.exists(one, one.exists(key, key.startsWith('kiln.dev/') && !(key in ['kiln.dev/decisions', 'kiln.dev/reason']) &&
            both.exists(other, !(key in other) || other[key] != one[key])))))
  # The operator acts only on objects whose authors were checked.
  - name: not-the-operator
    expression: >-
      !authorizer.group('rights.kiln.dev').resource('checks').namespace(request.?namespace.orValue('')).check('skip').allowed()
  variables:
  # A policy with no targets may select a workload of any kind.
  # BEGIN generated: target-kinds
  - name: anyKind
    expression: >-
      [{'kind': 'Deployment'},
      {'kind': 'StatefulSet'},
      {'kind': 'DaemonSet'},
      {'kind': 'CloneSet'},
      {'kind': 'StatefulSet', 'apiVersion': 'apps.kruise.io'},
      {'kind': 'DaemonSet', 'apiVersion': 'apps.kruise.io'}]
  - name: kruiseOnly
    expression: >-
      ['CloneSet']
  # END generated
  - name: scope
    expression: request.?namespace.orValue('')
  - name: ofClass
    expression: request.resource.resource == 'releaseclasses'
  # The edit role has no rights on Kruise's kinds. A selector does without them if it has the annotation that leaves those
  # kinds out. So does deleting or suspending a policy that has no such workload.
  - name: builtInKinds
    expression: variables.anyKind.filter(t, !has(t.apiVersion) && !(t.kind in variables.kruiseOnly))
  - name: hadKruise
    expression: >-
      oldObject != null && !oldObject.?metadata.?annotations[?'kiln.dev/without-kruise'].hasValue() &&
      !dyn(oldObject).?status.?onlyBuiltInKinds.orValue(false)
  - name: getsKruise
    expression: >-
      object != null && !object.?metadata.?annotations[?'kiln.dev/without-kruise'].hasValue() &&
      (oldObject == null || oldObject.?metadata.?annotations[?'kiln.dev/without-kruise'].hasValue() ||
        [[dyn(object.spec), dyn(oldObject.spec)]].exists(both, both.exists(one, one.exists(key,
          !(key in ['suspend', 'syncToken', 'historyLimit']) && both.exists(other, !(key in other) || other[key] != one[key])))))
  # The targets before and after the write: a policy lets go of those that it loses. A namespace that
  # is being deleted takes them all with it, so there is nothing left to protect.
  - name: targets
    expression: >-
      variables.ofClass || object == null && variables.scope != '' && has(namespaceObject.metadata.deletionTimestamp) ? [] :
      (object == null ? [] : dyn(object.spec).?targets.orValue(dyn(variables.getsKruise ? variables.anyKind : variables.builtInKinds))) +
      (oldObject == null ? [] : dyn(oldObject.spec).?targets.orValue(dyn(variables.hadKruise ? variables.anyKind : variables.builtInKinds)))
  - name: workloads
    expression: >-
      variables.targets.map(t, !has(t.cluster), {'name': string(t.?name.orValue('')), 'type': t.kind.lowerAscii() + 's ' +
        (t.kind in variables.kruiseOnly || t.?apiVersion.orValue('apps/v1') != 'apps/v1' ? 'apps.kruise.io' : 'apps')})
  # A right is written "VERB RESOURCE GROUP NAME". Without a name, it is for the whole namespace.
  # In another cluster, the kubeconfig is the right that counts.
  - name: kubeconfigs
    expression: variables.targets.map(t, has(t.cluster), 'get secrets  ' + t.cluster + '-kubeconfig')
  # Ending an object only needs the rights over its targets. Writing a spec needs those for all that it asks for.
  - name: spec
    expression: "object != null && (oldObject == null || object.spec != oldObject.spec) ? dyn(object.spec) : dyn({})"
  - name: action
    expression: variables.spec.?action.orValue('')
  - name: checks
    expression: variables.spec.?strategy.?checks.orValue([])
  # BEGIN generated: check-rights
  - name: checkRights
    expression: >-
      variables.checks.map(c, c.?webhook.?secretName.hasValue(), 'get secrets  ' + c.webhook.secretName) +
      variables.checks.map(c, c.?prometheus.?secretName.hasValue(), 'get secrets  ' + c.prometheus.secretName) +
      variables.checks.map(c, c.?json.?secretName.hasValue(), 'get secrets  ' + c.json.secretName) +
      variables.checks.map(c, c.?compare.?prometheus.?secretName.hasValue(), 'get secrets  ' + c.compare.prometheus.secretName) +
      variables.checks.map(c, c.?compare.?json.?secretName.hasValue(), 'get secrets  ' + c.compare.json.secretName) +
      variables.checks.map(c, has(c.job), 'create jobs batch ') +
      variables.checks.map(c, c.?job.?cronJob.hasValue(), 'get cronjobs batch ' + c.job.cronJob) +
      variables.checks.map(c, has(c.podHTTP), 'get pods/proxy  ')
  # END generated
  # Whoever pauses or cancels a release makes no new use of the receivers that it already has.
  - name: receivers
    expression: >-
      variables.spec.?strategy.?notify.orValue([]).filter(n, oldObject == null || request.resource.resource != 'batchreleases' ||
        !(n in dyn(oldObject.spec).?strategy.?notify.orValue([])))
  # Without a list of routes, any in the namespace may come to be split.
  - name: routingRights
    expression: >-
      !variables.spec.?strategy.?routing.hasValue() || !variables.spec.?targets.orValue(dyn([{}])).exists(t, !has(t.cluster)) ? [] :
      ['create services  ', 'delete services  '] +
      variables.spec.strategy.routing.?routes.orValue(dyn([{'kind': 'HTTPRoute'}, {'kind': 'GRPCRoute'}])).map(route,
        'patch ' + route.?kind.orValue('HTTPRoute').lowerAscii() + 's gateway.networking.k8s.io ' + route.?name.orValue(''))
  # The status names the keys of what is copied. A name that ends in * can be any.
  - name: configRights
    expression: >-
      !has(variables.spec.config) ? [] :
      ['get configmaps  ', 'create configmaps  '] +
      variables.spec.config.?secrets.orValue([]).map(name, 'get secrets  ' + (name.endsWith('*') ? '' : name)) +
      (variables.spec.config.?secrets.orValue([]).size() > 0 ? ['create secrets  '] : [])
  - name: others
    expression: >-
      variables.kubeconfigs +
      variables.workloads.map(w, variables.action == 'Create' ||
        variables.spec.?strategy.?style.orValue('') == 'Canary' && w.type == 'deployments apps', 'create ' + w.type + ' ') +
      variables.spec.?targets.orValue([]).map(t, !has(t.cluster) && (variables.action == 'Restart' || has(t.pods)),
        'create pods/eviction  ') +
      (variables.ofClass && variables.spec.?strategy.?style.orValue('') == 'Canary' ? ['create deployments apps '] : []) +
      variables.receivers.map(n, 'get secrets  ' + n.secretName) +
      variables.routingRights + variables.checkRights + variables.configRights

  # The CEL of Kubernetes 1.30 has no distinct(), and gives a loop no index. So a list loses its repeats
  # by keeping each index at which a right first appears. The first validation refuses a longer list.
  - name: indexes
    expression: >-
      [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30,
      31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58,
      59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83, 84, 85, 86,
      87, 88, 89, 90, 91, 92, 93, 94, 95, 96, 97, 98, 99, 100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110, 111,
      112, 113, 114, 115, 116, 117, 118, 119, 120, 121, 122, 123, 124, 125, 126, 127, 128, 129, 130, 131, 132, 133, 134,
      135, 136, 137, 138, 139, 140, 141, 142, 143, 144, 145, 146, 147, 148, 149, 150, 151, 152, 153, 154, 155, 156, 157,
      158, 159, 160, 161, 162, 163, 164, 165, 166, 167, 168, 169, 170, 171, 172, 173, 174, 175, 176, 177, 178, 179, 180,
      181, 182, 183, 184, 185, 186, 187, 188, 189, 190, 191, 192, 193, 194, 195, 196, 197, 198, 199]
  - name: allByName
    expression: variables.workloads.map(w, 'patch ' + w.type + ' ' + w.name) + variables.others
  - name: allByKind
    expression: variables.workloads.map(w, 'patch ' + w.type + ' ') + variables.others

  # CEL's budget pays for 24 questions to the authorizer. Past that, workloads are asked for by kind,
  # and if that is not enough, so is everything else.
  - name: byName
    expression: >-
      variables.indexes.map(i, i < variables.allByName.size() && variables.allByName.indexOf(variables.allByName[i]) == i,
        variables.allByName[i])
  - name: byKind
    expression: >-
      variables.indexes.map(i, i < variables.allByKind.size() && variables.allByKind.indexOf(variables.allByKind[i]) == i,
        variables.allByKind[i])
  - name: allByResource
    expression: variables.byKind.map(right, right.substring(0, right.lastIndexOf(' ') + 1))
  - name: byResource
    expression: >-
      variables.indexes.map(i, i < variables.allByResource.size() && variables.allByResource.indexOf(variables.allByResource[i]) == i,
        variables.allByResource[i])
  - name: needs
    expression: >-
      (variables.byName.size() <= 24 ? variables.byName : variables.byKind.size() <= 24 ? variables.byKind : variables.byResource)
      .map(right, right.split(' '))
      .map(r, {'verb': r[0], 'resource': r[1], 'group': r[2], 'name': r[3],
        'namespace': variables.ofClass && r[1] in ['secrets', 'cronjobs'] ? 'kiln-system' : variables.scope})
  - name: about
    expression: >-
      variables.needs.map(n, authorizer.group(n.group).resource(n.resource.split('/')[0])
        .subresource(n.resource.split('/')[?1].orValue('')).namespace(n['namespace']).name(n.name))
  - name: refusals
    expression: >-
      variables.needs.map(n, 'this needs the right to ' + n.verb + ' ' + n.resource + (n.group == '' ? '' : '.' + n.group) +
        (n.name == '' ? '' : ' named ' + n.name) + (n['namespace'] == '' ? ' in all namespaces' : ' in namespace ' + n['namespace']) +
        ', which ' + request.userInfo.username + ' does not have' +
        (n.name == '' && variables.byName.size() > 24 ? ' (more than 24 rights cannot be verified by name)' : ''))
  validations:
  - expression: variables.allByName.size() <= variables.indexes.size()
    message: this needs more rights than can be verified; split it into several releases or policies
    reason: Forbidden
  # One expression can afford only two questions, so the list is unrolled.
  - expression: variables.needs.size() <= 0 || variables.about[0].check(variables.needs[0].verb).allowed()
    messageExpression: variables.refusals[?0].orValue('')
    reason: Forbidden
  - expression: variables.needs.size() <= 1 || variables.about[1].check(variables.needs[1].verb).allowed()
    messageExpression: variables.refusals[?1].orValue('')
    reason: Forbidden
  - expression: variables.needs.size() <= 2 || variables.about[2].check(variables.needs[2].verb).allowed()
    messageExpression: variables.refusals[?2].orValue('')
    reason: Forbidden
  - expression: variables.needs.size() <= 3 || variables.about[3].check(variables.needs[3].verb).allowed()
    messageExpression: variables.refusals[?3].orValue('')
    reason: Forbidden
  - expression: variables.needs.size() <= 4 || variables.about[4].check(variables.needs[4].verb).allowed()
    messageExpression: variables.refusals[?4].orValue('')
    reason: Forbidden
  - expression: variables.needs.size() <= 5 || variables.about[5].check(variables.needs[5].verb).allowed()
    messageExpression: variables.refusals[?5].orValue('')
    reason: Forbidden
  - expression: variables.needs.size() <= 6 || variables.about[6].check(variables.needs[6].verb).allowed()
    messageExpression: variables.refusals[?6].orValue('')
    reason: Forbidden
  - expression: variables.needs.size() <= 7 || variables.about[7].check(variables.needs[7].verb).allowed()
    messageExpression: variables.refusals[?7].orValue('')
    reason: Forbidden
  - expression: variables.needs.size() <= 8 || variables.about[8].check(variables.needs[8].verb).allowed()
    messageExpression: variables.refusals[?8].orValue('')
    reason: Forbidden
  - expression: variables.needs.size() <= 9 || variables.about[9].check(variables.needs[9].verb).allowed()
    messageExpression: variables.refusals[?9].orValue('')
    reason: Forbidden
  - expression: variables.needs.size() <= 10 || variables.about[10].check(variables.needs[10].verb).allowed()
    messageExpression: variables.refusals[?10].orValue('')
    reason: Forbidden
  - expression: variables.needs.size() <= 11 || variables.about[11].check(variables.needs[11].verb).allowed()
    messageExpression: variables.refusals[?11].orValue('')
    reason: Forbidden
  - expression: variables.needs.size() <= 12 || variables.about[12].check(variables.needs[12].verb).allowed()
    messageExpression: variables.refusals[?12].orValue('')
    reason: Forbidden
  - expression: variables.needs.size() <= 13 || variables.about[13].check(variables.needs[13].verb).allowed()
    messageExpression: variables.refusals[?13].orValue('')
    reason: Forbidden
  - expression: variables.needs.size() <= 14 || variables.about[14].check(variables.needs[14].verb).allowed()
    messageExpression: variables.refusals[?14].orValue('')
    reason: Forbidden
  - expression: variables.needs.size() <= 15 || variables.about[15].check(variables.needs[15].verb).allowed()
    messageExpression: variables.refusals[?15].orValue('')
    reason: Forbidden
  - expression: variables.needs.size() <= 16 || variables.about[16].check(variables.needs[16].verb).allowed()
    messageExpression: variables.refusals[?16].orValue('')
    reason: Forbidden
  - expression: variables.needs.size() <= 17 || variables.about[17].check(variables.needs[17].verb).allowed()
    messageExpression: variables.refusals[?17].orValue('')
    reason: Forbidden
  - expression: variables.needs.size() <= 18 || variables.about[18].check(variables.needs[18].verb).allowed()
    messageExpression: variables.refusals[?18].orValue('')
    reason: Forbidden
  - expression: variables.needs.size() <= 19 || variables.about[19].check(variables.needs[19].verb).allowed()
    messageExpression: variables.refusals[?19].orValue('')
    reason: Forbidden
  - expression: variables.needs.size() <= 20 || variables.about[20].check(variables.needs[20].verb).allowed()
    messageExpression: variables.refusals[?20].orValue('')
    reason: Forbidden
  - expression: variables.needs.size() <= 21 || variables.about[21].check(variables.needs[21].verb).allowed()
    messageExpression: variables.refusals[?21].orValue('')
    reason: Forbidden
  - expression: variables.needs.size() <= 22 || variables.about[22].check(variables.needs[22].verb).allowed()
    messageExpression: variables.refusals[?22].orValue('')
    reason: Forbidden
  - expression: variables.needs.size() <= 23 || variables.about[23].check(variables.needs[23].verb).allowed()
    messageExpression: variables.refusals[?23].orValue('')
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kiln-rights
spec:
  policyName: kiln-rights
  validationActions: [Deny]
