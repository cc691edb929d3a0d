# The mutating rules as a webhook. The manager fills in caBundle. Webhooks run in the order of their
# configurations' names, and this one must come before Kruise's, which defaults what a hold returns.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: kiln
webhooks:
# This comes first, so that hold.kiln.dev sees an unchanged manifest as unchanged. It fails open: a watched workload that loses
# its copies is held, and gets them again from the operator.
- name: keep-config.kiln.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: kiln-webhook, namespace: kiln-system, path: /keep-config}
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 2
  matchPolicy: Exact
  reinvocationPolicy: IfNeeded
  objectSelector:
    matchExpressions:
    - {key: kiln.dev/has-config-copies, operator: Exists}
  rules:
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
# This and route.kiln.dev fail closed. Their conditions leave out what must work while the manager is down.
- name: hold.kiln.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: kiln-webhook, namespace: kiln-system, path: /hold}
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 10
  matchPolicy: Exact
  reinvocationPolicy: IfNeeded
  objectSelector:
    matchExpressions:
    - {key: kiln.dev/hold, operator: Exists}
  rules:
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
  - name: not-taken-over
    expression: object.metadata.?labels[?'kiln.dev/hold'].orValue('') != 'off'
  - name: holds-or-is-kilns
    expression: >-
      [oldObject == null ? '' : oldObject.metadata.?labels[?'kiln.dev/hold'].orValue('')].exists(was,
        was in ['watching', 'held'] ||
        oldObject != null && object.metadata.?labels[?'kiln.dev/hold'].orValue('') == 'held' ||
        request.?options.?fieldManager.orValue('') == 'kiln' && was != 'off')
  # The garbage collector only removes finalizers and owners.
  - name: not-only-collecting
    expression: >-
      oldObject == null || request.?options.?fieldManager.orValue('') == 'kiln' ||
      object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences ||
      object.spec != oldObject.spec || object.metadata.?labels != oldObject.metadata.?labels ||
      object.metadata.?annotations != oldObject.metadata.?annotations
# Kiln's own writes to a workload that is or becomes off. Their client can return the fields itself.
- name: let-go.kiln.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: kiln-webhook, namespace: kiln-system, path: /hold}
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 2
  matchPolicy: Exact
  reinvocationPolicy: IfNeeded
  objectSelector:
    matchLabels: {kiln.dev/hold: "off"}
  rules:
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
  - name: is-kilns
    expression: request.?options.?fieldManager.orValue('') == 'kiln'
- name: route.kiln.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: kiln-webhook, namespace: kiln-system, path: /route}
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 10
  matchPolicy: Exact
  reinvocationPolicy: IfNeeded
  objectSelector:
    matchLabels: {kiln.dev/route: split}
  rules:
  - apiGroups: [gateway.networking.k8s.io]
    apiVersions: ["*"]
    operations: [UPDATE]
    resources: [httproutes, grpcroutes]
    scope: Namespaced
  matchConditions:
  - name: not-taken-over
    expression: object.metadata.?labels[?'kiln.dev/route'].orValue('') != 'off'
  # Kiln changes the rules or removes the label only to give a route back without this webhook.
  - name: not-given-back
    expression: >-
      request.?options.?fieldManager.orValue('') != 'kiln' ||
      object.?spec == oldObject.?spec && object.metadata.?labels[?'kiln.dev/route'].hasValue()
  - name: not-only-collecting
    expression: >-
      object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences ||
      object.?spec != oldObject.?spec || object.metadata.?labels != oldObject.metadata.?labels ||
      object.metadata.?annotations != oldObject.metadata.?annotations
# The others fail open, and soon.
#
# This has the writes that route.kiln.dev leaves out. It runs after that one on the rest, and then changes nothing.
- name: route-return.kiln.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: kiln-webhook, namespace: kiln-system, path: /route}
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 2
  matchPolicy: Exact
  reinvocationPolicy: Never
  objectSelector:
    matchExpressions:
    - {key: kiln.dev/route, operator: Exists}
  rules:
  - apiGroups: [gateway.networking.k8s.io]
    apiVersions: ["*"]
    operations: [CREATE, UPDATE]
    resources: [httproutes, grpcroutes]
    scope: Namespaced
- name: keep-revision.kiln.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: kiln-webhook, namespace: kiln-system, path: /keep-revision}
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 2
  matchPolicy: Exact
  reinvocationPolicy: Never
  objectSelector:
    matchLabels: {kiln.dev/hold: held}
  rules:
  # BEGIN generated: revision-statuses [UPDATE]
  - apiGroups: [apps]
    apiVersions: [v1]
    operations: [UPDATE]
    resources: [statefulsets/status]
    scope: Namespaced
  - apiGroups: [apps.kruise.io]
    apiVersions: ["*"]
    operations: [UPDATE]
    resources: [clonesets/status, statefulsets/status]
    scope: Namespaced
  # END generated
  matchConditions:
  - name: revision-moves
    expression: object.?status.?currentRevision != oldObject.?status.?currentRevision
- name: pin.kiln.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: kiln-webhook, namespace: kiln-system, path: /pin}
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 2
  matchPolicy: Exact
  reinvocationPolicy: Never
  objectSelector:
    matchExpressions:
    - {key: kiln.dev/pin, operator: Exists}
  rules:
  - apiGroups: [apps]
    apiVersions: [v1]
    operations: [UPDATE]
    resources: [replicasets]
    scope: Namespaced
- name: record.kiln.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: kiln-webhook, namespace: kiln-system, path: /record}
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 2
  reinvocationPolicy: Never
  rules:
  - apiGroups: [release.kiln.dev]
    apiVersions: [v1alpha1]
    operations: [CREATE, UPDATE]
    resources: [batchreleases]
    scope: Namespaced
  matchConditions:
  - name: not-kilns-own-metadata
    expression: request.?options.?fieldManager.orValue('') != 'kiln' || oldObject == null || object.spec != oldObject.spec
- name: recreate.kiln.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: kiln-webhook, namespace: kiln-system, path: /recreate}
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 2
  matchPolicy: Exact
  reinvocationPolicy: Never
  objectSelector:
    matchExpressions:
    - {key: kiln.dev/policy, operator: DoesNotExist}
    - {key: kiln.dev/hold, operator: NotIn, values: [held, "off"]}
  rules:
  # BEGIN generated: workloads [CREATE]
  - apiGroups: [apps]
    apiVersions: [v1]
    operations: [CREATE]
    resources: [deployments, statefulsets, daemonsets]
    scope: Namespaced
  - apiGroups: [apps.kruise.io]
    apiVersions: ["*"]
    operations: [CREATE]
    resources: [clonesets, statefulsets, daemonsets]
    scope: Namespaced
  # END generated
- name: traffic.kiln.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: kiln-webhook, namespace: kiln-system, path: /traffic}
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 2
  matchPolicy: Exact
  reinvocationPolicy: Never
  rules:
  - apiGroups: [""]
    apiVersions: [v1]
    operations: [CREATE]
    resources: [pods]
    scope: Namespaced
  matchConditions:
  - name: of-a-workload
    # BEGIN generated: pod-owners
    expression: >-
      object.metadata.?ownerReferences.orValue([]).exists(o, o.kind in ['ReplicaSet', 'StatefulSet', 'DaemonSet', 'CloneSet'])
    # END generated
# A pod that misses this gets the originals, as it would without Kiln. To fail closed would keep a lost pod from being replaced.
- name: config.kiln.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: kiln-webhook, namespace: kiln-system, path: /config}
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 5
  matchPolicy: Exact
  reinvocationPolicy: IfNeeded
  objectSelector:
    matchExpressions:
    - {key: kiln.dev/config, operator: Exists}
  rules:
  - apiGroups: [""]
    apiVersions: [v1]
    operations: [CREATE]
    resources: [pods]
    scope: Namespaced
- name: gate.kiln.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: kiln-webhook, namespace: kiln-system, path: /traffic}
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 2
  matchPolicy: Exact
  reinvocationPolicy: Never
  objectSelector:
    matchLabels: {kiln.dev/gate: "true"}
  rules:
  - apiGroups: [apps]
    apiVersions: [v1]
    operations: [UPDATE]
    resources: [controllerrevisions]
    scope: Namespaced
- name: take-over.kiln.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: kiln-webhook, namespace: kiln-system, path: /take-over}
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 2
  matchPolicy: Exact
  reinvocationPolicy: Never
  objectSelector:
    matchLabels: {kiln.dev/hold: "off"}
  rules:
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
# Its conditions are the whole decision, as only the API server can ask the authorizer.
- name: without-kruise.kiln.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: kiln-webhook, namespace: kiln-system, path: /without-kruise}
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 2
  matchPolicy: Exact
  reinvocationPolicy: Never
  rules:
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
