# Opening a gate, taking one away, or weakening a release's checks or schedule needs the verb approve on batchreleases,
# and under approval.byOthers someone other than its authors. Nobody can forge the names that a release records.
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
      resources: [batchreleases, batchreleases/status, releasepolicies]
      scope: Namespaced
  matchConditions:
  - name: steers
    expression: >-
      oldObject == null || request.?subResource.orValue('') == 'status' || object.spec != oldObject.spec ||
      object.metadata.?annotations.orValue({}) != oldObject.metadata.?annotations.orValue({})
  # The operator acts only on objects whose authors were checked. An administrator has the operator's right too, and is
  # an author like any other, so the field manager tells them apart.
  - name: not-the-operator
    expression: >-
      request.?options.?fieldManager.orValue('') != 'kiln' ||
      !authorizer.group('rights.kiln.dev').resource('checks').namespace(request.namespace).check('skip').allowed()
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
  # For each batch from before the write, whether it still covers the same pods and the same requests.
  - name: coversTheSame
    expression: >-
      variables.indexes.map(i, i < variables.batches.size() &&
        variables.oldBatches[i].?replicas.orValue(-1) == variables.batches[i].?replicas.orValue(-1) &&
        variables.oldBatches[i].?targets.orValue([]) == variables.batches[i].?targets.orValue([]) &&
        variables.oldBatches[i].?nodeSelector.orValue({}) == variables.batches[i].?nodeSelector.orValue({}) &&
        variables.oldBatches[i].?weight.orValue(-1) == variables.batches[i].?weight.orValue(-1) &&
        variables.oldBatches[i].?match.orValue([]) == variables.batches[i].?match.orValue([]) &&
        variables.oldBatches[i].?mirror.orValue(0) == variables.batches[i].?mirror.orValue(0))
  # A gate is also got around by moving pods or requests in front of it. So up to the last gate, every batch must
  # keep its gates and cover the same.
  - name: guardedBatches
    expression: >-
      variables.restIsGated ? variables.oldBatches.size() :
      ([0] + variables.indexes.map(i, variables.oldBatches[i].?gates.orValue([]).size() > 0, i + 1)).max()
  - name: batchesKept
    expression: >-
      variables.indexes.all(i, i >= variables.guardedBatches || variables.coversTheSame[i] &&
        variables.oldBatches[i].?gates.orValue([]).all(gate, gate in variables.batches[i].?gates.orValue([])))
  # Requests on a route that is no longer split follow the pods, whatever the weight. Only a policy can be edited so.
  # The first target that names a Service takes the routing from all that do not.
  - name: routesKept
    expression: >-
      variables.guardedBatches == 0 || !variables.old.?strategy.?routing.hasValue() ||
      variables.new.?strategy.?routing.hasValue() &&
      variables.new.strategy.routing.?service.orValue('') == variables.old.strategy.routing.?service.orValue('') &&
      variables.new.strategy.routing.?routes.orValue([]) == variables.old.strategy.routing.?routes.orValue([]) &&
      variables.new.?targets.orValue([]).exists(t, has(t.service)) == variables.old.?targets.orValue([]).exists(t, has(t.service)) &&
      variables.old.?targets.orValue([]).all(was, variables.new.?targets.orValue([]).all(t,
        t.kind != was.kind || t.name != was.name || t.?service.orValue('') == was.?service.orValue('')))
  - name: restKept
    expression: >-
      !variables.restIsGated || variables.batches.size() == variables.oldBatches.size() &&
      variables.rest.?batchSize.orValue(-1) == variables.oldRest.?batchSize.orValue(-1) &&
      variables.oldRest.gates.all(gate, gate in variables.rest.?gates.orValue([]))
  # The checks and the schedule to keep. A policy has none, since it passes its own only to releases that are still to come.
  - name: running
    expression: >-
      request.resource.resource == 'batchreleases' && oldObject != null && oldObject.?status.?phase.orValue('') != 'Finished' ?
      variables.old.?strategy.orValue({}) : dyn({})
  - name: oldChecks
    expression: variables.running.?checks.orValue([])
  # No rule can tell whether another URL or query is stricter, so any edit of a check counts.
  - name: checksKept
    expression: variables.oldChecks.all(check, check in variables.new.?strategy.?checks.orValue([]))
  # A check that is for some batches or for their bakes is also got around by moving pods or requests to other batches.
  - name: checkedPodsKept
    expression: >-
      !variables.oldChecks.exists(check, has(check.batches) || check.at == 'Bake') ||
      variables.batches.size() == variables.oldBatches.size() &&
      variables.rest.?batchSize.orValue(-1) == variables.oldRest.?batchSize.orValue(-1) &&
      !(false in variables.coversTheSame)
  - name: checkedBakesKept
    expression: >-
      !variables.oldChecks.exists(check, check.at == 'Bake') ||
      duration(variables.rest.?bake.orValue('0s')) >= duration(variables.oldRest.?bake.orValue('0s')) &&
      variables.indexes.all(i, i < variables.batches.size() &&
        duration(variables.batches[i].?bake.orValue('0s')) >= duration(variables.oldBatches[i].?bake.orValue('0s')))
  # A bake starts once the weight has settled. With less time for that, its checks may judge pods that get no requests yet.
  - name: settleKept
    expression: >-
      !variables.oldChecks.exists(check, check.at == 'Bake') ||
      duration(variables.new.?strategy.?routing.?settle.orValue('30s')) >= duration(variables.running.?routing.?settle.orValue('30s'))
  - name: smokeKept
    expression: >-
      !variables.oldChecks.exists(check, check.at == 'Smoke') ||
      variables.new.?strategy.?deferTraffic.orValue(true) || !variables.running.?deferTraffic.orValue(true)
  # Pods move in any one window, and at all times if there is none. So a further window is a weaker schedule.
  - name: scheduleKept
    expression: >-
      variables.running.?schedule.orValue([]).size() == 0 ||
      variables.new.?strategy.?schedule.orValue([]).size() > 0 &&
      variables.new.strategy.schedule.all(window, window in variables.running.schedule)
  - name: wasByOthers
    expression: variables.old.?strategy.?approval.?byOthers.orValue(false)
  # A release that has copied a class cannot be edited, so it only has to be kept from being approved by its author.
  - name: classByOthers
    expression: oldObject != null && dyn(oldObject).?status.?strategy.?approval.?byOthers.orValue(false)
  # This rule cannot see a policy's class, so it takes the class to have gates.
  - name: classKept
    expression: >-
      request.resource.resource == 'batchreleases' || !has(variables.old.className) ||
      variables.new.?className.orValue('') == variables.old.className && ['batches', 'rest', 'routing', 'approval'].all(key,
        !(key in variables.new.?strategy.orValue({})) || key in variables.old.?strategy.orValue({}))
  - name: isByOthers
    expression: variables.new.?strategy.?approval.?byOthers.orValue(false)
  - name: act
    expression: >-
      request.?subResource.orValue('') == 'status' ? 'writing the status' :
      variables.new.?approved.orValue({}) != variables.old.?approved.orValue({}) ? 'setting spec.approved' :
      variables.new.?skip.orValue([]) != variables.old.?skip.orValue([]) ? 'setting spec.skip' :
      variables.new.?promote.orValue(false) != variables.old.?promote.orValue(false) ? 'setting spec.promote' :
      variables.wasByOthers && !variables.isByOthers ? 'turning approval.byOthers off' :
      !variables.batchesKept || !variables.restKept ? 'removing a gate, or changing which pods or requests come before one,' :
      !variables.classKept ? 'changing the class, or setting batches, rest, routing or approval in place of its own,' :
      oldObject != null && has(variables.new.revert) && !has(variables.old.revert) ? 'setting spec.revert' :
      !variables.routesKept ? 'changing which routes are split before a gate' :
      !variables.checksKept ? 'removing or changing a check' :
      !variables.checkedPodsKept ? 'changing the batches that a check is for' :
      !variables.checkedBakesKept ? 'shortening a bake that has a check' :
      !variables.settleKept ? 'shortening routing.settle before a bake that has a check' :
      !variables.smokeKept ? 'giving pods traffic before their Smoke check' :
      !variables.scheduleKept ? 'removing the schedule, or adding or changing one of its windows,' : ''

  # WHO. The record rule writes two annotations, whose formats internal/attribution has. That rule fails open, so
  # they are checked here. A release from a backup is let in as it is, and the operator does not believe its names.
  - name: hasNames
    expression: >-
      request.resource.resource == 'batchreleases' && request.?subResource.orValue('') == '' && (oldObject != null ||
        !object.metadata.?annotations[?'kiln.dev/started-as'].orValue('').startsWith(object.metadata.name + '/'))
  - name: byOthers
    expression: variables.hasNames && (variables.wasByOthers || variables.isByOthers || variables.classByOthers)
  - name: user
    expression: request.userInfo.?username.orValue('').replace('\t', ' ').replace('\n', ' ')
  - name: author
    expression: string(object.metadata.?annotations[?'kiln.dev/author'].orValue(''))
  - name: trueAuthor
    expression: "oldObject == null ? variables.user : string(oldObject.metadata.?annotations[?'kiln.dev/author'].orValue(''))"
  - name: isAuthor
    expression: >-
      variables.user in variables.trueAuthor.split('\n') || oldObject != null &&
      (variables.user == oldObject.?status.?author.orValue('') || variables.user in oldObject.?status.?coauthors.orValue([]))
  - name: decisions
    expression: string(object.metadata.?annotations[?'kiln.dev/decisions'].orValue(''))
  - name: oldDecisions
    expression: "oldObject == null ? '' : string(oldObject.metadata.?annotations[?'kiln.dev/decisions'].orValue(''))"
  - name: lastLine
    expression: variables.decisions.lastIndexOf('\n') + 1
  # The write adds one line, in its sender's name, and drops at most some of the oldest.
  - name: signed
    expression: >-
      variables.decisions != variables.oldDecisions &&
      variables.decisions.substring(variables.lastLine).split('\t')[?3].orValue('') == variables.user &&
      ('\n' + variables.oldDecisions + '\n').endsWith('\n' + variables.decisions.substring(0, variables.lastLine))
  - name: opensGate
    expression: >-
      variables.new.?approved.?batch.orValue(0) > variables.old.?approved.?batch.orValue(0) ||
      variables.new.?approved.?batch.orValue(0) == variables.old.?approved.?batch.orValue(0) &&
        {'Start': 1, 'Traffic': 2}[?variables.new.?approved.?gate.orValue('')].orValue(3) >
        {'Start': 1, 'Traffic': 2}[?variables.old.?approved.?gate.orValue('')].orValue(3) ||
      variables.new.?promote.orValue(false) && !variables.old.?promote.orValue(false) ||
      variables.new.?skip.orValue([]).exists(batch, !(batch in variables.old.?skip.orValue([])))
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
  - expression: "!variables.byOthers || variables.act == '' || !variables.isAuthor"
    reason: Forbidden
    messageExpression: >-
      variables.act + ' needs someone other than ' + variables.user +
      ', who is an author of this release, because strategy.approval.byOthers is set'
  - expression: >-
      !variables.hasNames || variables.author in [string(variables.trueAuthor), ''] &&
      (variables.decisions in [string(variables.oldDecisions), ''] || variables.signed)
    reason: Forbidden
    message: the annotations kiln.dev/author and kiln.dev/decisions are written by Kiln; leave them as they are, or leave them out
  - expression: >-
      !variables.hasNames || request.?options.?fieldManager.orValue('') != 'kiln' || variables.author == variables.trueAuthor
    reason: Forbidden
    message: the field manager kiln is the operator's; use another
  - expression: "!variables.byOthers || variables.author == variables.trueAuthor && (!variables.opensGate || variables.signed)"
    reason: Forbidden
    message: >-
      strategy.approval.byOthers needs your name to be recorded, but Kiln's admission rule did not run;
      try again in a few seconds, and if that fails see whether the operator is running
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kiln-approval
spec:
  policyName: kiln-approval
  validationActions: [Deny]
