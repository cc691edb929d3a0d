---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: releasepolicies.release.kiln.dev
spec:
  group: release.kiln.dev
  names:
    categories:
    - kiln
    kind: ReleasePolicy
    listKind: ReleasePolicyList
    plural: releasepolicies
    shortNames:
    - rp
    singular: releasepolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.watched
      name: Watched
      type: integer
    - jsonPath: .status.summary.state
      name: State
      type: string
    - jsonPath: .status.summary.workload
      name: Workload
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Status
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ReleasePolicy rolls out every change to the pod templates of some workloads in batches. You keep changing
          the workloads with kubectl, Helm, Argo CD or Flux. Kiln holds each change, so that the workload's own
          controller does not roll it out, and the policy creates a BatchRelease for it, as a CronJob creates Jobs.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec selects the workloads and says how changes to them are
              rolled out.
            properties:
              className:
                description: |-
                  className names a ReleaseClass for those releases. The fields of strategy win over the class's, and checks and
                  notify are added to them. While the class is missing or invalid, changes are held and not released.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              config:
                description: |-
                  config has a change of a ConfigMap go out in batches too, and go back with the pods. `{}` covers every ConfigMap that
                  the pod templates refer to. Kiln gives each pod immutable copies, and never changes the originals. Adding or removing
                  this field costs one release of each workload that refers to any.
                properties:
                  exclude:
                    description: |-
                      exclude names the ConfigMaps that stay live, so that a change of them reaches every pod at once. A name may end in
                      `*`. kube-root-ca.crt and openshift-service-ca.crt always stay live.
                    items:
                      description: NamePattern is a name, or the start of one followed
                        by `*`.
                      maxLength: 254
                      pattern: ^([a-z0-9][-a-z0-9.]*\*?|\*)$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  secrets:
                    description: |-
                      secrets names the Secrets to release too. A name may end in `*`. Defaults to none, since a rotated password should
                      not be rolled back. It needs the chart value rbac.copySecrets.
                    items:
                      description: NamePattern is a name, or the start of one followed
                        by `*`.
                      maxLength: 254
                      pattern: ^([a-z0-9][-a-z0-9.]*\*?|\*)$
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: set
                type: object
              historyLimit:
                description: |-
                  historyLimit is how many finished releases to keep. Older ones are deleted, except any that the policy's
                  status still refers to. Defaults to 10.
                format: int32
                maximum: 1000
                minimum: 0
                type: integer
              revert:
                description: |-
                  revert is Fast to send a return to a recently released template past gates, bake times with their checks, and
                  the interval. Recent are the three templates before the stable one, and not one that was itself reverted. With or
                  without it, no schedule or freeze delays such a return.
                enum:
                - Fast
                maxLength: 16
                type: string
              selector:
                description: |-
                  selector selects workloads of every supported kind in this namespace by their labels. Each gets releases of
                  its own. `{}` selects all of them. Kiln's canary Deployments are never selected. Set either targets or
                  selector.
                properties:
                  matchExpressions:
                    description: matchExpressions lists requirements that an object's
                      labels must all meet.
                    items:
                      description: 'Requirement is a condition on one label, such
                        as `{key: tier, operator: In, values: [web, api]}`.'
                      properties:
                        key:
                          description: key is the key of the label. It may not start
                            with kiln.dev/.
                          maxLength: 317
                          pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                          type: string
                          x-kubernetes-validations:
                          - message: cannot be one of Kiln's own labels
                            rule: '!self.startsWith(''kiln.dev/'')'
                        operator:
                          description: operator is In, NotIn, Exists or DoesNotExist.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          maxLength: 16
                          type: string
                        values:
                          description: values lists the label values for the operators
                            In and NotIn.
                          items:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .values
                        message: In and NotIn need values, and Exists and DoesNotExist
                          take none
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                          && self.values.size() > 0)
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: |-
                      matchLabels lists labels that an object must have, for example `{tier: web}`. No key may start with
                      kiln.dev/.
                    maxProperties: 16
                    type: object
                    x-kubernetes-validations:
                    - message: a key has 317 characters at most, and is not one of
                        Kiln's own
                      rule: self.all(key, key.size() <= 317 && !key.startsWith('kiln.dev/'))
                type: object
                x-kubernetes-map-type: atomic
              strategy:
                default: {}
                description: |-
                  strategy sets the batches, approval gates and checks of the releases that the policy creates. An edit
                  applies to later releases only; to change a running release, edit that release. Defaults to one batch of all
                  pods.
                properties:
                  approval:
                    description: approval says who may approve the release. Defaults
                      to anyone with the RBAC verb approve on batchreleases.
                    properties:
                      byOthers:
                        description: |-
                          byOthers keeps the release's authors from approving, skipping or promoting it, and from taking away its gates,
                          its checks or this rule. Someone else must, which is also known as the four-eyes principle. The authors are in
                          status.author and status.coauthors. They can still pause, retry and cancel.
                        type: boolean
                    type: object
                  batches:
                    description: |-
                      batches lists the first batches, in order. Any pods that they leave are released as rest says. For example,
                      `[{replicas: 1}, {replicas: 50%}]` takes 10 pods through 1, 5 and then 10 new pods.

                      A batch that has begun or is approved cannot be edited; later ones can. A batch that waits at its Start gate
                      has not begun.
                    items:
                      description: Batch is one step of a release.
                      properties:
                        bake:
                          description: |-
                            bake is how long all of the batch's pods must stay available before the batch passes, also known as soak
                            time. It starts over if a pod loses readiness.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration in ms, s, m or h, such as
                              30s, 5m or 1h30m
                            rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                        gates:
                          description: |-
                            gates lists where to wait for approval in this batch: Start (before it changes any pod), Traffic (before its
                            new pods receive traffic) and Finish (after its bake time and checks).
                          items:
                            description: 'Gate is an approval gate: a point in a batch
                              at which the release waits until spec.approved opens
                              it.'
                            enum:
                            - Start
                            - Traffic
                            - Finish
                            maxLength: 16
                            type: string
                          maxItems: 3
                          type: array
                          x-kubernetes-list-type: set
                        match:
                          description: |-
                            match sends the requests that have certain headers or query parameters to the new pods, whatever the weight.
                            A request must fit one of the entries. It applies to this batch only, and needs strategy.routing.
                          items:
                            description: RequestMatch selects the requests that have
                              all of some headers and query parameters.
                            minProperties: 1
                            properties:
                              headers:
                                description: headers lists the headers that a request
                                  must have.
                                items:
                                  description: ValueMatch is a condition on one header
                                    or query parameter, as in an HTTPRoute.
                                  properties:
                                    name:
                                      description: name is the name of the header
                                        or query parameter.
                                      maxLength: 256
                                      pattern: ^[A-Za-z0-9!#$%&'*+.^_|~-]+$
                                      type: string
                                    type:
                                      description: type is Exact or RegularExpression.
                                        The gateway decides the syntax of a regular
                                        expression. Defaults to Exact.
                                      enum:
                                      - Exact
                                      - RegularExpression
                                      maxLength: 32
                                      type: string
                                    value:
                                      description: value is the value to match, in
                                        printable ASCII.
                                      maxLength: 1024
                                      pattern: ^[!-~]+( [!-~]+)*$
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                maxItems: 4
                                minItems: 1
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                              queryParams:
                                description: queryParams lists the query parameters
                                  that a request must have. No gRPC request has any.
                                items:
                                  description: ValueMatch is a condition on one header
                                    or query parameter, as in an HTTPRoute.
                                  properties:
                                    name:
                                      description: name is the name of the header
                                        or query parameter.
                                      maxLength: 256
                                      pattern: ^[A-Za-z0-9!#$%&'*+.^_|~-]+$
                                      type: string
                                    type:
                                      description: type is Exact or RegularExpression.
                                        The gateway decides the syntax of a regular
                                        expression. Defaults to Exact.
                                      enum:
                                      - Exact
                                      - RegularExpression
                                      maxLength: 32
                                      type: string
                                    value:
                                      description: value is the value to match, in
                                        printable ASCII.
                                      maxLength: 1024
                                      pattern: ^[!-~]+( [!-~]+)*$
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                maxItems: 4
                                minItems: 1
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                            type: object
                          maxItems: 4
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        mirror:
                          description: |-
                            mirror is the percentage of requests that are also copied to the new pods, whose replies are dropped. It
                            applies to this batch only, and needs strategy.routing and a GatewayClass that lists the feature.
                          format: int32
                          maximum: 100
                          minimum: 1
                          type: integer
                        nodeSelector:
                          additionalProperties:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          description: |-
                            nodeSelector limits this batch to the nodes that have all of these labels, for example `{pool: staging}`. It
                            is for DaemonSets only.
                          maxProperties: 16
                          minProperties: 1
                          type: object
                        replicas:
                          anyOf:
                          - type: integer
                          - type: string
                          description: |-
                            replicas is the total number of new pods at the end of this batch, those of earlier batches included: a
                            number, or a percentage of the target's replicas. Percentages round up, so 25% of 10 pods is 3. Below 100%,
                            one old pod stays if there are two or more, so 95% of 10 is 9. The count is never above the target's
                            replicas or below the previous batch's, and is worked out again if the workload is scaled.

                            For the action Scale, a number is the replica count to scale to, and a percentage is part of the way there:
                            from 10 to 20 replicas, 50% is 15. Defaults to the batch's weight as a percentage, or else to 100% if the
                            batch has targets or nodeSelector.
                          maxLength: 16
                          pattern: ^(100|[1-9]?[0-9])%$
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: must be a number from 0 to 1000000 or a percentage
                              from 0% to 100%
                            rule: 'type(self) in [int] ? self >= 0 && self <= 1000000
                              : self == ''100%'' || self.size() <= 3 && self.endsWith(''%'')'
                        targets:
                          description: |-
                            targets limits this batch to some of the release's targets, to release them in order. Defaults to all
                            targets together.
                          items:
                            description: BatchTarget selects one of the release's
                              targets for a batch.
                            properties:
                              cluster:
                                description: |-
                                  cluster is the cluster of the workload. It is needed only if targets in several clusters have this name.
                                  Without it, the target in the release's own cluster is meant, if there is one.
                                maxLength: 63
                                type: string
                              kind:
                                description: kind is the kind of the workload. It
                                  is needed only if targets of several kinds have
                                  this name.
                                enum:
                                - Deployment
                                - StatefulSet
                                - DaemonSet
                                - CloneSet
                                maxLength: 16
                                type: string
                              maxInFlight:
                                anyOf:
                                - type: integer
                                - type: string
                                description: maxInFlight overrides strategy.maxInFlight
                                  for this target in this batch.
                                maxLength: 16
                                pattern: ^(100|[1-9][0-9]?)%$
                                x-kubernetes-int-or-string: true
                                x-kubernetes-validations:
                                - message: must be a number from 1 to 1000000 or a
                                    percentage from 1% to 100%
                                  rule: 'type(self) in [int] ? self >= 1 && self <=
                                    1000000 : self == ''100%'' || self != ''0%'' &&
                                    self.size() <= 3 && self.endsWith(''%'')'
                              name:
                                description: name is the name of the workload, as
                                  in spec.targets.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                              replicas:
                                anyOf:
                                - type: integer
                                - type: string
                                description: replicas overrides the batch's replicas
                                  for this target. Defaults to the batch's replicas,
                                  or else 100%.
                                maxLength: 16
                                pattern: ^(100|[1-9]?[0-9])%$
                                x-kubernetes-int-or-string: true
                                x-kubernetes-validations:
                                - message: must be a number from 0 to 1000000 or a
                                    percentage from 0% to 100%
                                  rule: 'type(self) in [int] ? self >= 0 && self <=
                                    1000000 : self == ''100%'' || self.size() <= 3
                                    && self.endsWith(''%'')'
                            required:
                            - name
                            type: object
                          maxItems: 32
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        weight:
                          description: |-
                            weight is the percentage of requests that go to the new pods in this batch. It needs strategy.routing. Below
                            100, one more batch follows. Defaults to the new pods' share of the pods: 25 for 1 of 4.
                          format: int32
                          maximum: 100
                          minimum: 0
                          type: integer
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .replicas
                        message: a batch needs replicas, targets or nodeSelector,
                          or with routing a weight
                        rule: has(self.replicas) || has(self.targets) || has(self.nodeSelector)
                          || has(self.weight)
                    maxItems: 100
                    type: array
                    x-kubernetes-list-type: atomic
                  checks:
                    description: checks lists tests that run before, during or after
                      each batch, and can fail it.
                    items:
                      description: |-
                        Check is a test that can fail a batch: a webhook, an HTTP request to each new pod, a query of Prometheus or of
                        a JSON API, a comparison of the new pods with the stable ones, or a Job.

                        Each attempt passes, fails, is undecided (and is repeated after the interval), or ends in an error because
                        it could not be made or its reply was not understood. Status messages call such an error "broken".
                      properties:
                        at:
                          description: |-
                            at is when the check runs: Start (before a batch changes any pod), Smoke (once its new containers are
                            ready), Bake (repeatedly during its bake time), Finish (after the bake time) or End (after the release has
                            finished, to report the result).
                          enum:
                          - Start
                          - Smoke
                          - Bake
                          - Finish
                          - End
                          maxLength: 16
                          type: string
                        batches:
                          description: |-
                            batches limits the check to the batches with these numbers, for example `[1]` for the first. Defaults to all
                            batches.
                          items:
                            format: int32
                            maximum: 1000000
                            minimum: 1
                            type: integer
                          maxItems: 100
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: set
                        compare:
                          description: |-
                            compare counts the bad requests of the new pods and of the stable ones, and fails if the new pods do worse than
                            chance can explain. It runs at Bake.
                          properties:
                            bad:
                              description: |-
                                bad is the query for the number of bad requests in the window, such as
                                `sum(increase(requests_total{pod=~"${pods}", code=~"5.."}[${window}]))`. It is run twice: `${pods}` and
                                `${revision}` stand first for the new pods, and then for the stable ones. No data counts as 0.
                              maxLength: 8192
                              minLength: 1
                              type: string
                            falseAlarms:
                              description: |-
                                falseAlarms is the highest chance that this check fails a version that is within ratio, over all the batches and
                                targets of a release. It holds if requests fail independently of each other. Defaults to 1%.
                              maxLength: 10
                              type: string
                              x-kubernetes-validations:
                              - message: must be a percentage above 0 and below 100,
                                  such as 1% or 0.1%
                                rule: self.matches('^[0-9]{1,2}([.][0-9]{1,6})?%$')
                                  && self.matches('[1-9]')
                            json:
                              description: json is the request that runs bad and total.
                                Each in turn takes the place of `${query}` in its
                                url or body.
                              properties:
                                body:
                                  description: body is the JSON to send.
                                  maxLength: 8192
                                  minLength: 1
                                  type: string
                                ca:
                                  description: |-
                                    ca holds the PEM certificates of the authorities to trust. TLS is always verified. Defaults to the system's
                                    roots.
                                  maxLength: 16384
                                  type: string
                                headers:
                                  description: headers are added to every request,
                                    for example X-Scope-OrgID for Mimir.
                                  items:
                                    description: Header is an HTTP header of a check's
                                      requests.
                                    properties:
                                      name:
                                        description: name is the header's name.
                                        maxLength: 128
                                        pattern: ^[-A-Za-z0-9_.]+$
                                        type: string
                                      secretKey:
                                        description: |-
                                          secretKey is the key that holds the header's value, in the Secret that secretName names. Kiln keeps that value
                                          out of the status, events and logs.
                                        maxLength: 253
                                        pattern: ^[-A-Za-z0-9_.]+$
                                        type: string
                                      value:
                                        description: value is the header's value.
                                          Anyone who can read the release or policy
                                          can read it.
                                        maxLength: 1024
                                        minLength: 1
                                        type: string
                                    required:
                                    - name
                                    type: object
                                    x-kubernetes-validations:
                                    - message: give either value or secretKey
                                      rule: has(self.value) != has(self.secretKey)
                                  maxItems: 16
                                  type: array
                                  x-kubernetes-list-map-keys:
                                  - name
                                  x-kubernetes-list-type: map
                                method:
                                  description: method is GET or POST. Defaults to
                                    POST if there is a body, and otherwise to GET.
                                  enum:
                                  - GET
                                  - POST
                                  maxLength: 8
                                  type: string
                                secretName:
                                  description: |-
                                    secretName names a Secret in this namespace with the credentials to send: the key "token" for a bearer
                                    token, or "username" and "password" for basic authentication, or the keys that headers name. Whoever creates
                                    the release or policy must be allowed to read it.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  type: string
                                url:
                                  description: url is the server's http or https address,
                                    without credentials.
                                  maxLength: 2048
                                  pattern: ^https?://[^/?#@\s]+([/?][^\s]*)?$
                                  type: string
                                value:
                                  description: |-
                                    value is a CEL expression over the variable `reply`, such as `reply.data.values[0]`. It gives a number or a
                                    list of numbers. Null or an empty list means that there is no data.
                                  maxLength: 1024
                                  minLength: 1
                                  type: string
                              required:
                              - url
                              - value
                              type: object
                              x-kubernetes-validations:
                              - fieldPath: .method
                                message: a body needs the method POST
                                rule: '!has(self.body) || self.?method.orValue(''POST'')
                                  == ''POST'''
                              - message: a header with secretKey needs secretName
                                rule: has(self.secretName) || !has(self.headers) ||
                                  self.headers.all(h, !has(h.secretKey))
                            minRequests:
                              description: |-
                                minRequests is how many requests the new pods of each target must have had in a batch before the check can
                                pass. It can fail sooner. Defaults to 100.
                              format: int32
                              minimum: 1
                              type: integer
                            prometheus:
                              description: prometheus is the server that runs bad
                                and total as PromQL.
                              properties:
                                ca:
                                  description: |-
                                    ca holds the PEM certificates of the authorities to trust. TLS is always verified. Defaults to the system's
                                    roots.
                                  maxLength: 16384
                                  type: string
                                headers:
                                  description: headers are added to every request,
                                    for example X-Scope-OrgID for Mimir.
                                  items:
                                    description: Header is an HTTP header of a check's
                                      requests.
                                    properties:
                                      name:
                                        description: name is the header's name.
                                        maxLength: 128
                                        pattern: ^[-A-Za-z0-9_.]+$
                                        type: string
                                      secretKey:
                                        description: |-
                                          secretKey is the key that holds the header's value, in the Secret that secretName names. Kiln keeps that value
                                          out of the status, events and logs.
                                        maxLength: 253
                                        pattern: ^[-A-Za-z0-9_.]+$
                                        type: string
                                      value:
                                        description: value is the header's value.
                                          Anyone who can read the release or policy
                                          can read it.
                                        maxLength: 1024
                                        minLength: 1
                                        type: string
                                    required:
                                    - name
                                    type: object
                                    x-kubernetes-validations:
                                    - message: give either value or secretKey
                                      rule: has(self.value) != has(self.secretKey)
                                  maxItems: 16
                                  type: array
                                  x-kubernetes-list-map-keys:
                                  - name
                                  x-kubernetes-list-type: map
                                secretName:
                                  description: |-
                                    secretName names a Secret in this namespace with the credentials to send: the key "token" for a bearer
                                    token, or "username" and "password" for basic authentication, or the keys that headers name. Whoever creates
                                    the release or policy must be allowed to read it.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  type: string
                                url:
                                  description: url is the server's http or https address,
                                    without credentials.
                                  maxLength: 2048
                                  pattern: ^https?://[^/?#@\s]+([/?][^\s]*)?$
                                  type: string
                              required:
                              - url
                              type: object
                              x-kubernetes-validations:
                              - message: a header with secretKey needs secretName
                                rule: has(self.secretName) || !has(self.headers) ||
                                  self.headers.all(h, !has(h.secretKey))
                            ratio:
                              description: |-
                                ratio is how much worse the new pods may be. With 1.5, they may fail 3% of their requests while the stable pods
                                fail 2%. Defaults to 1.5.
                              maximum: 1000
                              minimum: 1
                              type: number
                            total:
                              description: total is the query for the number of all
                                requests in the window, including the bad ones. It
                                is run like bad.
                              maxLength: 8192
                              minLength: 1
                              type: string
                          required:
                          - bad
                          - total
                          type: object
                          x-kubernetes-validations:
                          - message: give either prometheus or json
                            rule: has(self.prometheus) != has(self.json)
                        delay:
                          description: |-
                            delay is how long to wait before the first attempt in each batch. For a Bake check it runs from when the
                            bake first starts, and a shorter bake waits for the result. Set it to the range of a query, such as 1m for
                            `rate(errors[1m])`, to leave out samples of the old version. Defaults to no delay.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration in ms, s, m or h, such as
                              30s, 5m or 1h30m
                            rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                        errorLimit:
                          description: |-
                            errorLimit is how many attempts in a row may end in an error, such as a refused connection or HTTP 500. With
                            3, onError applies at the fourth. An attempt that passes or fails resets the count. Defaults to 3, or
                            failureLimit if that is more.
                          format: int32
                          maximum: 10000
                          minimum: 0
                          type: integer
                        failureLimit:
                          description: |-
                            failureLimit is how many failed attempts are allowed in a batch. With 2, the third failure fails the batch.
                            Defaults to 0.
                          format: int32
                          maximum: 10000
                          minimum: 0
                          type: integer
                        interval:
                          description: interval is the time from the end of one attempt
                            to the start of the next. Defaults to 10s.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be more than zero
                            rule: self.matches('[1-9]')
                          - message: must be a duration in ms, s, m or h, such as
                              30s, 5m or 1h30m
                            rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                        job:
                          description: job runs a Job from a CronJob's template. It
                            passes if the Job completes, and fails if the Job fails.
                          properties:
                            cronJob:
                              description: |-
                                cronJob names the CronJob whose job template is run. It is usually suspended, so that it runs only as a
                                check.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                          required:
                          - cronJob
                          type: object
                        json:
                          description: |-
                            json sends a request to an API that replies with JSON, such as Datadog's or New Relic's, and passes if the
                            numbers in the reply are within min and max.
                          properties:
                            body:
                              description: body is the JSON to send.
                              maxLength: 8192
                              minLength: 1
                              type: string
                            ca:
                              description: |-
                                ca holds the PEM certificates of the authorities to trust. TLS is always verified. Defaults to the system's
                                roots.
                              maxLength: 16384
                              type: string
                            headers:
                              description: headers are added to every request, for
                                example X-Scope-OrgID for Mimir.
                              items:
                                description: Header is an HTTP header of a check's
                                  requests.
                                properties:
                                  name:
                                    description: name is the header's name.
                                    maxLength: 128
                                    pattern: ^[-A-Za-z0-9_.]+$
                                    type: string
                                  secretKey:
                                    description: |-
                                      secretKey is the key that holds the header's value, in the Secret that secretName names. Kiln keeps that value
                                      out of the status, events and logs.
                                    maxLength: 253
                                    pattern: ^[-A-Za-z0-9_.]+$
                                    type: string
                                  value:
                                    description: value is the header's value. Anyone
                                      who can read the release or policy can read
                                      it.
                                    maxLength: 1024
                                    minLength: 1
                                    type: string
                                required:
                                - name
                                type: object
                                x-kubernetes-validations:
                                - message: give either value or secretKey
                                  rule: has(self.value) != has(self.secretKey)
                              maxItems: 16
                              type: array
                              x-kubernetes-list-map-keys:
                              - name
                              x-kubernetes-list-type: map
                            max:
                              description: max is the highest value that passes.
                              type: number
                            method:
                              description: method is GET or POST. Defaults to POST
                                if there is a body, and otherwise to GET.
                              enum:
                              - GET
                              - POST
                              maxLength: 8
                              type: string
                            min:
                              description: min is the lowest value that passes.
                              type: number
                            secretName:
                              description: |-
                                secretName names a Secret in this namespace with the credentials to send: the key "token" for a bearer
                                token, or "username" and "password" for basic authentication, or the keys that headers name. Whoever creates
                                the release or policy must be allowed to read it.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                            url:
                              description: url is the server's http or https address,
                                without credentials.
                              maxLength: 2048
                              pattern: ^https?://[^/?#@\s]+([/?][^\s]*)?$
                              type: string
                            value:
                              description: |-
                                value is a CEL expression over the variable `reply`, such as `reply.data.values[0]`. It gives a number or a
                                list of numbers. Null or an empty list means that there is no data.
                              maxLength: 1024
                              minLength: 1
                              type: string
                          required:
                          - url
                          - value
                          type: object
                          x-kubernetes-validations:
                          - message: give min, max or both
                            rule: has(self.min) || has(self.max)
                          - fieldPath: .min
                            message: must not be more than max
                            rule: '!has(self.min) || !has(self.max) || self.min <=
                              self.max'
                          - fieldPath: .method
                            message: a body needs the method POST
                            rule: '!has(self.body) || self.?method.orValue(''POST'')
                              == ''POST'''
                          - message: a header with secretKey needs secretName
                            rule: has(self.secretName) || !has(self.headers) || self.headers.all(h,
                              !has(h.secretKey))
                        lag:
                          description: |-
                            lag is how long samples take to reach the server. A window ends that long before the query is sent. Defaults
                            to 30s.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration in ms, s, m or h, such as
                              30s, 5m or 1h30m
                            rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                        name:
                          description: name identifies the check in the status. It
                            must be unique in the strategy.
                          maxLength: 40
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        onError:
                          description: |-
                            onError is what happens once the check is past its errorLimit or timeout: Fail fails the batch, and Ignore
                            goes on without the check. A check that has had a failed attempt is never ignored, even if only errors
                            follow. The exception is a Bake check whose failures are within failureLimit. Defaults to Fail.
                          enum:
                          - Fail
                          - Ignore
                          maxLength: 16
                          type: string
                        podHTTP:
                          description: |-
                            podHTTP sends a GET to every new pod of the batch, and passes if all respond with 2xx. It can run at Smoke,
                            Bake or Finish.
                          properties:
                            ca:
                              description: ca holds the PEM certificates of the authorities
                                to trust, for HTTPS. Defaults to the system's roots.
                              maxLength: 16384
                              type: string
                            path:
                              description: path is the path to request, with any query
                                string. Defaults to /.
                              maxLength: 1024
                              pattern: ^/\S*$
                              type: string
                            port:
                              anyOf:
                              - type: integer
                              - type: string
                              description: |-
                                port is a port number, or the name of a container port. If several containers have that name, the first is
                                used, as by a Service.
                              maxLength: 15
                              pattern: ^[-a-z0-9]*[a-z][-a-z0-9]*$
                              x-kubernetes-int-or-string: true
                              x-kubernetes-validations:
                              - message: must be a number from 1 to 65535 or a port's
                                  name
                                rule: type(self) in [string] || self >= 1 && self
                                  <= 65535
                            scheme:
                              description: scheme is HTTP or HTTPS. Defaults to HTTP.
                              enum:
                              - HTTP
                              - HTTPS
                              maxLength: 8
                              type: string
                            serverName:
                              description: |-
                                serverName is the name that the pod's certificate must be valid for, for HTTPS. Defaults to the pod's IP
                                address.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                          required:
                          - port
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .scheme
                            message: ca and serverName need scheme HTTPS
                            rule: self.?scheme.orValue('HTTP') == 'HTTPS' || !(has(self.ca)
                              || has(self.serverName))
                        prometheus:
                          description: prometheus runs a PromQL query, and passes
                            if the result is within min and max.
                          properties:
                            ca:
                              description: |-
                                ca holds the PEM certificates of the authorities to trust. TLS is always verified. Defaults to the system's
                                roots.
                              maxLength: 16384
                              type: string
                            headers:
                              description: headers are added to every request, for
                                example X-Scope-OrgID for Mimir.
                              items:
                                description: Header is an HTTP header of a check's
                                  requests.
                                properties:
                                  name:
                                    description: name is the header's name.
                                    maxLength: 128
                                    pattern: ^[-A-Za-z0-9_.]+$
                                    type: string
                                  secretKey:
                                    description: |-
                                      secretKey is the key that holds the header's value, in the Secret that secretName names. Kiln keeps that value
                                      out of the status, events and logs.
                                    maxLength: 253
                                    pattern: ^[-A-Za-z0-9_.]+$
                                    type: string
                                  value:
                                    description: value is the header's value. Anyone
                                      who can read the release or policy can read
                                      it.
                                    maxLength: 1024
                                    minLength: 1
                                    type: string
                                required:
                                - name
                                type: object
                                x-kubernetes-validations:
                                - message: give either value or secretKey
                                  rule: has(self.value) != has(self.secretKey)
                              maxItems: 16
                              type: array
                              x-kubernetes-list-map-keys:
                              - name
                              x-kubernetes-list-type: map
                            max:
                              description: max is the highest value that passes, for
                                example 0.01 for an error rate of up to 1%.
                              type: number
                            min:
                              description: min is the lowest value that passes.
                              type: number
                            query:
                              description: |-
                                query is the PromQL query. Inside its quoted strings, Kiln replaces `${namespace}` and `${release}` with the
                                release's namespace and name, `${batch}` with the batch's number, `${target}` with the workload's name,
                                `${revision}` with the pod-template-hash or controller-revision-hash of the new pods (not at End), and
                                `${pods}` with a regular expression for the names of the batch's pods (not at Start or End). For example:
                                `min(up{pod=~"${pods}"})`. `${stableRevision}` and `${stablePods}` are the same for the stable pods.
                                `${window}` is the check's window, as in `rate(errors[${window}])`.
                              maxLength: 8192
                              minLength: 1
                              type: string
                            secretName:
                              description: |-
                                secretName names a Secret in this namespace with the credentials to send: the key "token" for a bearer
                                token, or "username" and "password" for basic authentication, or the keys that headers name. Whoever creates
                                the release or policy must be allowed to read it.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                            url:
                              description: url is the server's http or https address,
                                without credentials.
                              maxLength: 2048
                              pattern: ^https?://[^/?#@\s]+([/?][^\s]*)?$
                              type: string
                          required:
                          - query
                          - url
                          type: object
                          x-kubernetes-validations:
                          - message: give min, max or both
                            rule: has(self.min) || has(self.max)
                          - fieldPath: .min
                            message: must not be more than max
                            rule: '!has(self.min) || !has(self.max) || self.min <=
                              self.max'
                          - message: a header with secretKey needs secretName
                            rule: has(self.secretName) || !has(self.headers) || self.headers.all(h,
                              !has(h.secretKey))
                        reportOnly:
                          description: |-
                            reportOnly shows the check's result, and never fails the batch. The batch waits only for the end of its first
                            attempt. Use it to try a new check. Defaults to false.
                          type: boolean
                        timeout:
                          description: |-
                            timeout is the longest that the check may go without passing or failing. After that, onError applies. Time
                            in which the batch waits for its pods or for a cluster does not count. A single HTTP request gets 30s at
                            most. Defaults to 10m, or 1m at End.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be more than zero
                            rule: self.matches('[1-9]')
                          - message: must be a duration in ms, s, m or h, such as
                              30s, 5m or 1h30m
                            rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                        webhook:
                          description: |-
                            webhook sends a POST that describes the batch to an HTTP server. It passes on a 2xx response, unless the
                            body's status says otherwise.
                          properties:
                            ca:
                              description: |-
                                ca holds the PEM certificates of the authorities to trust. TLS is always verified. Defaults to the system's
                                roots.
                              maxLength: 16384
                              type: string
                            headers:
                              description: headers are added to every request, for
                                example X-Scope-OrgID for Mimir.
                              items:
                                description: Header is an HTTP header of a check's
                                  requests.
                                properties:
                                  name:
                                    description: name is the header's name.
                                    maxLength: 128
                                    pattern: ^[-A-Za-z0-9_.]+$
                                    type: string
                                  secretKey:
                                    description: |-
                                      secretKey is the key that holds the header's value, in the Secret that secretName names. Kiln keeps that value
                                      out of the status, events and logs.
                                    maxLength: 253
                                    pattern: ^[-A-Za-z0-9_.]+$
                                    type: string
                                  value:
                                    description: value is the header's value. Anyone
                                      who can read the release or policy can read
                                      it.
                                    maxLength: 1024
                                    minLength: 1
                                    type: string
                                required:
                                - name
                                type: object
                                x-kubernetes-validations:
                                - message: give either value or secretKey
                                  rule: has(self.value) != has(self.secretKey)
                              maxItems: 16
                              type: array
                              x-kubernetes-list-map-keys:
                              - name
                              x-kubernetes-list-type: map
                            metadata:
                              additionalProperties:
                                type: string
                              description: metadata is passed on as it is, in the
                                request's field of the same name.
                              maxProperties: 32
                              type: object
                            secretName:
                              description: |-
                                secretName names a Secret in this namespace with the credentials to send: the key "token" for a bearer
                                token, or "username" and "password" for basic authentication, or the keys that headers name. Whoever creates
                                the release or policy must be allowed to read it.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                            url:
                              description: url is the server's http or https address,
                                without credentials.
                              maxLength: 2048
                              pattern: ^https?://[^/?#@\s]+([/?][^\s]*)?$
                              type: string
                          required:
                          - url
                          type: object
                          x-kubernetes-validations:
                          - message: a header with secretKey needs secretName
                            rule: has(self.secretName) || !has(self.headers) || self.headers.all(h,
                              !has(h.secretKey))
                        window:
                          description: |-
                            window is the length of time that a query covers, in whole seconds. It is for compare, and for queries with a
                            placeholder such as `${window}` or `${windowStart}`. For Prometheus it should span at least four scrapes.
                            Defaults to 2m.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration in ms, s, m or h, such as
                              30s, 5m or 1h30m
                            rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                      required:
                      - at
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: a check needs exactly one of webhook, podHTTP, prometheus,
                          json, compare and job
                        rule: '[has(self.webhook), has(self.podHTTP), has(self.prometheus),
                          has(self.json), has(self.compare), has(self.job)].exists_one(x,
                          x)'
                      - fieldPath: .batches
                        message: an End check belongs to no batch
                        rule: self.at != 'End' || !has(self.batches)
                      - fieldPath: .at
                        message: 'podHTTP needs the batch''s pods: use Smoke, Bake
                          or Finish'
                        rule: '!has(self.podHTTP) || !(self.at in [''Start'', ''End''])'
                      - fieldPath: .at
                        message: 'compare counts requests over time: use Bake'
                        rule: '!has(self.compare) || self.at == ''Bake'''
                      - fieldPath: .failureLimit
                        message: 'compare allows for chance by itself: lower compare.falseAlarms
                          instead'
                        rule: '!has(self.compare) || self.?failureLimit.orValue(0)
                          == 0'
                      - fieldPath: .reportOnly
                        message: an End check never fails anything
                        rule: self.at != 'End' || !self.?reportOnly.orValue(false)
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  deadline:
                    description: |-
                      deadline is the longest that a batch may go without progress, like a Deployment's progressDeadlineSeconds.
                      Progress is a new pod that is created, starts or becomes available, or an old pod that goes. At the deadline
                      the batch fails. If the cause is not the new version, such as a PodDisruptionBudget, the release reports
                      Blocked instead, and goes on when that clears.

                      Time at a gate, in a pause, a check or a bake, outside the schedule, in minReadySeconds or in a terminating
                      pod's grace period does not count. Defaults to 10m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be more than zero
                      rule: self.matches('[1-9]')
                    - message: must be a duration in ms, s, m or h, such as 30s, 5m
                        or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                  deferTraffic:
                    description: |-
                      deferTraffic gives a batch's new pods the readiness gate kiln.dev/traffic. That keeps them out of Services
                      until the batch's Smoke checks have passed and its Traffic gate, if any, is approved. With the style Rolling
                      only the first pods of each batch wait, as many as the workload's own limits let start at once. It cannot be
                      changed once the release has started. Defaults to true if there is a Traffic gate or a Smoke check.
                    type: boolean
                  interval:
                    description: interval is the minimum time between the end of one
                      batch and the start of the next.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in ms, s, m or h, such as 30s, 5m
                        or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                  maxInFlight:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      maxInFlight limits how many new pods of a target may be starting (not yet ready) at once: a number, or a
                      percentage of the target's replicas. With 2, a batch of 10 pods starts two, and then one more whenever one
                      turns ready. A pod that only waits for traffic counts as ready. It never raises the workload's own limits,
                      and does not slow a rollback. Defaults to no limit.
                    maxLength: 16
                    pattern: ^(100|[1-9][0-9]?)%$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number from 1 to 1000000 or a percentage
                        from 1% to 100%
                      rule: 'type(self) in [int] ? self >= 1 && self <= 1000000 :
                        self == ''100%'' || self != ''0%'' && self.size() <= 3 &&
                        self.endsWith(''%'')'
                  notify:
                    description: |-
                      notify lists the chat channels, pagers and servers to tell when the release waits, fails or finishes. A
                      receiver that is down never delays the release.
                    items:
                      description: Receiver is a chat channel, a pager or a server
                        that is told what happens to a release.
                      properties:
                        events:
                          description: |-
                            events lists what to send: Started, BatchPassed, Waiting, Failed and Finished. Defaults to Waiting, Failed and
                            Finished, or for PagerDuty to Failed.
                          items:
                            description: NotifyEvent is something that happens to
                              a release, and that a receiver can be told of.
                            enum:
                            - Started
                            - BatchPassed
                            - Waiting
                            - Failed
                            - Finished
                            maxLength: 16
                            type: string
                          maxItems: 5
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: set
                        format:
                          description: 'format is the kind of service: Slack, Teams,
                            Discord, PagerDuty or CloudEvents.'
                          enum:
                          - Slack
                          - Teams
                          - Discord
                          - PagerDuty
                          - CloudEvents
                          maxLength: 16
                          type: string
                        name:
                          description: name identifies the receiver in the status.
                            It must be unique in the strategy.
                          maxLength: 40
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        secretName:
                          description: |-
                            secretName names a Secret in this namespace. Its key "url" is the address to post to, which PagerDuty does
                            not need. Its key "token" is PagerDuty's integration key, or an optional bearer token for CloudEvents. Its
                            optional key "ca.crt" holds the PEM certificates to trust in place of the system's. Whoever creates the
                            release or policy must be allowed to read it.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                      required:
                      - format
                      - name
                      - secretName
                      type: object
                    maxItems: 8
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  onFailure:
                    description: |-
                      onFailure is what happens after a batch fails. Pause waits for a person to retry, skip or cancel. Rollback
                      starts a rollback, unless the new version is not at fault, as when someone has deleted the canary. Defaults
                      to Pause.
                    enum:
                    - Pause
                    - Rollback
                    maxLength: 16
                    type: string
                  rest:
                    description: |-
                      rest describes the batches that follow the listed ones. It cannot be edited once the first of them has begun
                      or is approved. Defaults to one batch of all remaining pods.
                    properties:
                      bake:
                        description: bake is how long the pods must stay available
                          in each of these batches before it passes.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration in ms, s, m or h, such as 30s,
                            5m or 1h30m
                          rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                      batchSize:
                        anyOf:
                        - type: integer
                        - type: string
                        description: |-
                          batchSize is how many more pods each batch releases: a number, or a percentage of the target's replicas.
                          With 10 pods and one listed batch of 1, 40% gives 5, 9 and then 10 new pods. Defaults to 100%.
                        maxLength: 16
                        pattern: ^(100|[1-9][0-9]?)%$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a number from 1 to 1000000 or a percentage
                            from 1% to 100%
                          rule: 'type(self) in [int] ? self >= 1 && self <= 1000000
                            : self == ''100%'' || self != ''0%'' && self.size() <=
                            3 && self.endsWith(''%'')'
                      gates:
                        description: 'gates lists where to wait for approval in each
                          of these batches: Start, Traffic and Finish.'
                        items:
                          description: 'Gate is an approval gate: a point in a batch
                            at which the release waits until spec.approved opens it.'
                          enum:
                          - Start
                          - Traffic
                          - Finish
                          maxLength: 16
                          type: string
                        maxItems: 3
                        type: array
                        x-kubernetes-list-type: set
                    type: object
                  routing:
                    description: |-
                      routing splits the requests of Gateway API routes between the stable pods and the new ones, as each batch's
                      weight, match and mirror say. It is for the actions Update and Rollback. Only its settle can be changed after
                      creation. Without it, requests follow the pods.
                    properties:
                      routes:
                        description: |-
                          routes lists the routes to split. Each must send to the Service. Defaults to all HTTPRoutes and GRPCRoutes in
                          the namespace that do, those of a service mesh too.
                        items:
                          description: RouteRef identifies a Gateway API route in
                            the release's namespace.
                          properties:
                            kind:
                              default: HTTPRoute
                              description: kind is HTTPRoute or GRPCRoute. Defaults
                                to HTTPRoute.
                              enum:
                              - HTTPRoute
                              - GRPCRoute
                              maxLength: 16
                              type: string
                            name:
                              description: name is the name of the route.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 32
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                      service:
                        description: |-
                          service is the Service that selects the target's pods, and that the routes send to. It is not changed. With
                          several targets, give targets[].service instead. Defaults to the name of the workload.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      settle:
                        description: |-
                          settle is how long proxies get to learn of a change before Kiln relies on it. It counts from when every
                          gateway has accepted the change. Defaults to 30s.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration in ms, s, m or h, such as 30s,
                            5m or 1h30m
                          rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                    type: object
                  schedule:
                    description: |-
                      schedule lists the maintenance windows in which the release may change pods. Outside them it waits. A
                      rollback after a cancel or a failed batch never waits for a window. Defaults to any time.
                    items:
                      description: |-
                        Window is a recurring time. In those of a schedule a release may change pods, and in those of a freeze it may not.
                        Windows may overlap.
                      properties:
                        cron:
                          description: |-
                            cron says when the window opens, in five fields: minute, hour, day of month, month, and day of week (0 to 6
                            from Sunday, or names). For example, `0 23 * * MON-THU` is 23:00 from Monday to Thursday. If both days are
                            given, either will do. `@daily` and its like, a `TZ=` prefix and a date that never comes are refused.
                          maxLength: 128
                          minLength: 1
                          type: string
                        duration:
                          description: |-
                            duration is how long the window stays open. It is elapsed time: 3h lasts three hours even across a change to
                            daylight-saving time.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be more than zero
                            rule: self.matches('[1-9]')
                          - message: must be a duration in ms, s, m or h, such as
                              30s, 5m or 1h30m
                            rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                        timeZone:
                          description: timeZone is the IANA time zone of cron, such
                            as Europe/Berlin. Local is refused. Defaults to UTC.
                          maxLength: 64
                          type: string
                      required:
                      - cron
                      - duration
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  style:
                    default: Rolling
                    description: |-
                      style is how new pods take the place of old ones. Rolling replaces them within the workload's own
                      maxUnavailable and maxSurge. Surge starts a batch's new pods beside the old ones, which are removed once the
                      batch has passed. Canary runs the new pods in a separate Deployment until the last batch. BlueGreen is
                      refused: use Surge with one batch of 100%. It cannot be changed after creation. Defaults to Rolling, so Rolling
                      counts as not set, and gives way to the style of a class.
                    enum:
                    - Rolling
                    - Surge
                    - Canary
                    - BlueGreen
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: 'for blue-green, use style: Surge, with batches: [{replicas:
                        100%, gates: [Traffic, Finish]}]'
                      rule: self != 'BlueGreen'
                  tolerate:
                    description: tolerate says when a new pod counts as bad, and how
                      many bad pods a batch may have and still pass.
                    properties:
                      after:
                        description: |-
                          after is how long, from the start of a batch, to wait for all of its pods before passing with fewer. With
                          `{pods: 1, after: 5m}`, a batch with 9 of 10 pods available waits until its fifth minute for the tenth.
                          Defaults to no wait.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration in ms, s, m or h, such as 30s,
                            5m or 1h30m
                          rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                      errorsFor:
                        description: |-
                          errorsFor is how long a new pod may have an image or configuration error, such as ErrImagePull or a missing
                          Secret, before it counts as bad. A pod with an invalid image name is bad at once. Defaults to 1m.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration in ms, s, m or h, such as 30s,
                            5m or 1h30m
                          rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                      pods:
                        anyOf:
                        - type: integer
                        - type: string
                        description: |-
                          pods is how many new pods of a target may be bad, missing or not yet available when a batch passes: a
                          number, or a percentage of the new pods that there should be so far, rounded up. With 10%, a batch that
                          brings the total to 20 passes with 18. At least one good pod is always needed. Defaults to 0.
                        maxLength: 16
                        pattern: ^(100|[1-9]?[0-9])%$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a number from 0 to 1000000 or a percentage
                            from 0% to 100%
                          rule: 'type(self) in [int] ? self >= 0 && self <= 1000000
                            : self == ''100%'' || self.size() <= 3 && self.endsWith(''%'')'
                      restarts:
                        description: |-
                          restarts is how many times each container of a new pod may restart, after a crash or an out-of-memory kill.
                          With 2, the pod counts as bad when a container exits for the third time. Defaults to 2.
                        format: int32
                        maximum: 10000
                        minimum: 0
                        type: integer
                    type: object
                type: object
                x-kubernetes-validations:
                - fieldPath: .deferTraffic
                  message: a Traffic gate needs deferTraffic
                  rule: '!has(self.deferTraffic) || self.deferTraffic || !(has(self.batches)
                    && self.batches.exists(b, has(b.gates) && ''Traffic'' in b.gates)
                    || has(self.rest) && has(self.rest.gates) && ''Traffic'' in self.rest.gates)'
                - fieldPath: .batches
                  message: 'weight, match and mirror need strategy.routing, such as
                    routing: {service: web}'
                  rule: has(self.routing) || !has(self.batches) || self.batches.all(b,
                    !has(b.weight) && !has(b.match) && !has(b.mirror))
              suspend:
                description: suspend holds changes and creates no release, until it
                  is false again. Releases that exist go on.
                type: boolean
              syncToken:
                description: |-
                  syncToken is any text. When it changes, the policy reads its workloads again before it reports a status. In
                  a Helm chart, set it to `{{ .Release.Revision }}`, so that `helm upgrade --wait` waits for this upgrade's
                  release and does not see the Ready condition of the previous one.
                maxLength: 253
                type: string
              targets:
                description: |-
                  targets lists workloads in this namespace by name. Changes to several of them that arrive together go into
                  one release. A target cannot have cluster: create a policy in that cluster instead. Set either targets or
                  selector.
                items:
                  description: TargetRef identifies a workload in the namespace of
                    the release or policy.
                  properties:
                    apiVersion:
                      description: |-
                        apiVersion is needed only to tell OpenKruise's Advanced DaemonSet and Advanced StatefulSet from the built-in
                        kinds of the same name. For those, give apps.kruise.io with any version, such as apps.kruise.io/v1beta1.
                      maxLength: 32
                      pattern: ^(apps/v1|apps\.kruise\.io/v[0-9]+((alpha|beta)[0-9]+)?)$
                      type: string
                    cluster:
                      description: |-
                        cluster names the cluster of the workload, if that is another one. For example, with east Kiln connects with
                        the kubeconfig under the key "value" of the Secret east-kubeconfig in this namespace. The workload must be
                        in a namespace of the same name there. A ReleasePolicy cannot use this field.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    kind:
                      description: 'kind is the kind of the workload: Deployment,
                        StatefulSet, DaemonSet or CloneSet.'
                      enum:
                      - Deployment
                      - StatefulSet
                      - DaemonSet
                      - CloneSet
                      maxLength: 16
                      type: string
                    name:
                      description: name is the name of the workload.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    service:
                      description: |-
                        service is the Service of this workload whose requests strategy.routing splits. If some targets have one,
                        requests for the others follow their pods.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .apiVersion
                    message: this kind does not exist in this apiVersion
                    rule: '!has(self.apiVersion) || (self.apiVersion == ''apps/v1''
                      ? self.kind != ''CloneSet'' : self.kind != ''Deployment'')'
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: a target is listed twice
                  rule: 'self.all(a, self.exists_one(b, a.name == b.name && a.kind
                    == b.kind && (has(a.cluster) ? has(b.cluster) && a.cluster ==
                    b.cluster : !has(b.cluster)) && (a.kind == ''CloneSet'' || (has(a.apiVersion)
                    && a.apiVersion != ''apps/v1'') == (has(b.apiVersion) && b.apiVersion
                    != ''apps/v1''))))'
                - message: a policy watches its own cluster only; create one in the
                    other cluster, or use a BatchRelease
                  rule: self.all(t, !has(t.cluster))
            type: object
            x-kubernetes-validations:
            - message: give either targets or selector
              rule: has(self.targets) != has(self.selector)
            - fieldPath: .targets
              message: service needs strategy.routing, which may be {}
              rule: has(self.strategy.routing) || !has(self.targets) || self.targets.all(t,
                !has(t.service))
            - fieldPath: .strategy.routing.service
              message: is for a single target; otherwise give targets[].service alone
              rule: '!has(self.strategy.routing) || !has(self.strategy.routing.service)
                || !has(self.targets) || self.targets.size() == 1 && !has(self.targets[0].service)'
          status:
            default: {}
            description: status says which workloads have a change in progress or
              need attention.
            properties:
              class:
                description: class is the ReleaseClass of spec.className as it is
                  now, unless that is missing or invalid.
                properties:
                  name:
                    description: name is the name of the ReleaseClass.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  strategy:
                    description: strategy is the class's spec.strategy.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - name
                - strategy
                type: object
              conditions:
                description: |-
                  conditions has Ready, Reconciling, Stalled and Waiting, as on a BatchRelease. Ready is true when every
                  workload is watched and no change is waiting or being released. Misconfigured is there as well while the
                  strategy has a mistake.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              deletedWhileHeld:
                description: |-
                  deletedWhileHeld lists the last 32 workloads that were deleted, within the last day, while a change was not
                  fully released. If one is created again with a template other than its stable one, the policy reports it as
                  Bypassed.
                items:
                  description: |-
                    DeletedWorkload records a workload that was deleted with an unreleased change. The policy compares it with
                    any new workload of the same name.
                  properties:
                    apiVersion:
                      description: |-
                        apiVersion is needed only to tell OpenKruise's Advanced DaemonSet and Advanced StatefulSet from the built-in
                        kinds of the same name. For those, give apps.kruise.io with any version, such as apps.kruise.io/v1beta1.
                      maxLength: 32
                      pattern: ^(apps/v1|apps\.kruise\.io/v[0-9]+((alpha|beta)[0-9]+)?)$
                      type: string
                    cluster:
                      description: |-
                        cluster names the cluster of the workload, if that is another one. For example, with east Kiln connects with
                        the kubeconfig under the key "value" of the Secret east-kubeconfig in this namespace. The workload must be
                        in a namespace of the same name there. A ReleasePolicy cannot use this field.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    kind:
                      description: 'kind is the kind of the workload: Deployment,
                        StatefulSet, DaemonSet or CloneSet.'
                      enum:
                      - Deployment
                      - StatefulSet
                      - DaemonSet
                      - CloneSet
                      maxLength: 16
                      type: string
                    name:
                      description: name is the name of the workload.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    service:
                      description: |-
                        service is the Service of this workload whose requests strategy.routing splits. If some targets have one,
                        requests for the others follow their pods.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    stableRevision:
                      description: stableRevision is the hash of the last pod template
                        that was released to all of its pods.
                      maxLength: 64
                      type: string
                    time:
                      description: time is when the policy noticed the deletion.
                      format: date-time
                      type: string
                  required:
                  - kind
                  - name
                  - stableRevision
                  - time
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .apiVersion
                    message: this kind does not exist in this apiVersion
                    rule: '!has(self.apiVersion) || (self.apiVersion == ''apps/v1''
                      ? self.kind != ''CloneSet'' : self.kind != ''Deployment'')'
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              message:
                description: message says in one sentence what is happening, or what
                  is wrong and what to do.
                maxLength: 1024
                type: string
              observedGeneration:
                default: -1
                description: |-
                  observedGeneration is the metadata.generation that this status describes. It is -1 until the operator has
                  seen the policy.
                format: int64
                type: integer
              onlyBuiltInKinds:
                description: |-
                  onlyBuiltInKinds is true if the policy has a selector, and no OpenKruise workload. Editing or deleting it then
                  needs no rights on OpenKruise's kinds.
                type: boolean
              releasesMade:
                description: |-
                  releasesMade counts the releases that the policy has created. The latest has this number at the end of its
                  name.
                format: int64
                type: integer
              summary:
                description: summary has the values of the columns that kubectl get
                  shows.
                properties:
                  state:
                    description: |-
                      state is one word for the most serious thing about the policy: the state of one of its releases, such as
                      AwaitingApproval, or else the reason of its Ready condition, such as Watching or Rejected. A policy that is
                      Ready and has a warning about its strategy is Misconfigured.
                    maxLength: 64
                    type: string
                  workload:
                    description: workload is the workload that state is about, and
                      how many others have that state, as in `deployment/web +2`.
                    maxLength: 1024
                    type: string
                type: object
              watched:
                description: |-
                  watched is how many workloads the policy protects: a change to the pod template of any of them is held and
                  released in batches.
                format: int32
                type: integer
              workloads:
                description: workloads lists the workloads that have a change in progress
                  or need attention. Idle ones are left out.
                items:
                  description: WorkloadStatus is the state of one workload of a policy.
                  properties:
                    apiVersion:
                      description: |-
                        apiVersion is needed only to tell OpenKruise's Advanced DaemonSet and Advanced StatefulSet from the built-in
                        kinds of the same name. For those, give apps.kruise.io with any version, such as apps.kruise.io/v1beta1.
                      maxLength: 32
                      pattern: ^(apps/v1|apps\.kruise\.io/v[0-9]+((alpha|beta)[0-9]+)?)$
                      type: string
                    cluster:
                      description: |-
                        cluster names the cluster of the workload, if that is another one. For example, with east Kiln connects with
                        the kubeconfig under the key "value" of the Secret east-kubeconfig in this namespace. The workload must be
                        in a namespace of the same name there. A ReleasePolicy cannot use this field.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    kind:
                      description: 'kind is the kind of the workload: Deployment,
                        StatefulSet, DaemonSet or CloneSet.'
                      enum:
                      - Deployment
                      - StatefulSet
                      - DaemonSet
                      - CloneSet
                      maxLength: 16
                      type: string
                    message:
                      description: message says what is wrong and what to do. For
                        a running release, see that release's own message.
                      maxLength: 1024
                      type: string
                    misconfigured:
                      description: |-
                        misconfigured is true while a Pending change gets no release because of a mistake in the policy's strategy. The
                        policy's condition Misconfigured names the mistake.
                      type: boolean
                    name:
                      description: name is the name of the workload.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    next:
                      description: |-
                        next lists what a person can do now, besides applying another template. They choose one. For a running release,
                        it is that release's.
                      items:
                        description: NextStep is one thing that a person can do now.
                        properties:
                          batch:
                            description: batch is the batch to approve or skip.
                            format: int32
                            type: integer
                          command:
                            description: command is the command line that does it,
                              with the namespace.
                            maxLength: 1024
                            type: string
                          gate:
                            description: gate is the gate to approve.
                            enum:
                            - Start
                            - Traffic
                            - Finish
                            maxLength: 16
                            type: string
                          verb:
                            description: verb is what to do, such as Approve.
                            enum:
                            - Approve
                            - Promote
                            - Skip
                            - Retry
                            - Pause
                            - Resume
                            - Cancel
                            - Stop
                            - Start
                            - Rollback
                            - Sync
                            - Watch
                            - Override
                            maxLength: 16
                            type: string
                        required:
                        - command
                        - verb
                        type: object
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: atomic
                    release:
                      description: release describes the workload's latest release.
                        It stays here even if the BatchRelease is deleted.
                      properties:
                        created:
                          description: created is true once the policy has seen that
                            the BatchRelease exists.
                          type: boolean
                        ignoresSchedule:
                          description: |-
                            ignoresSchedule is true if the template is one that was released shortly before the stable one, as after kubectl
                            rollout undo. It is released in batches, but does not wait for a maintenance window.
                          type: boolean
                        immediate:
                          description: |-
                            immediate is true if the stable template was applied again during a release. The new pods are then replaced
                            at once, with no batches, gates, checks or schedule.
                          type: boolean
                        name:
                          description: |-
                            name is the name of the BatchRelease. The policy records it before creating the release, so that a restart
                            of the operator does not create a second one.
                          maxLength: 64
                          type: string
                        outcome:
                          description: outcome is RolledBack, Stopped or Refused,
                            if the release ended in one of those ways.
                          enum:
                          - Missing
                          - Arming
                          - Unprotected
                          - TakenOver
                          - Conflict
                          - Pending
                          - Releasing
                          - RolledBack
                          - Rejected
                          - Stopped
                          - Refused
                          - Leaving
                          - Paused
                          - Bypassed
                          - Mutated
                          - Suspended
                          - ConfigBlocked
                          maxLength: 16
                          type: string
                        policyGeneration:
                          description: |-
                            policyGeneration is the metadata.generation of the policy to which outcome applies. A later edit of the
                            policy clears RolledBack, and tries a Refused release again.
                          format: int64
                          type: integer
                        revision:
                          description: revision is the hash of the pod template that
                            is being released.
                          maxLength: 64
                          type: string
                        workloadUID:
                          description: workloadUID is the UID of the workload. It
                            tells the workload from a later one with the same name.
                          maxLength: 64
                          type: string
                      required:
                      - name
                      - workloadUID
                      type: object
                    service:
                      description: |-
                        service is the Service of this workload whose requests strategy.routing splits. If some targets have one,
                        requests for the others follow their pods.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    stableRevision:
                      description: |-
                        stableRevision is the hash of the last pod template that was released to all pods. It is set while the
                        workload is held.
                      maxLength: 64
                      type: string
                    state:
                      description: |-
                        state says what is happening to the workload or what is wrong with it, such as Releasing, Rejected or
                        Missing.
                      enum:
                      - Missing
                      - Arming
                      - Unprotected
                      - TakenOver
                      - Conflict
                      - Pending
                      - Releasing
                      - RolledBack
                      - Rejected
                      - Stopped
                      - Refused
                      - Leaving
                      - Paused
                      - Bypassed
                      - Mutated
                      - Suspended
                      - ConfigBlocked
                      maxLength: 16
                      type: string
                    uid:
                      description: uid is the UID of the workload, while it is held.
                        It tells the workload from a later one with the same name.
                      maxLength: 64
                      type: string
                  required:
                  - kind
                  - name
                  - state
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .apiVersion
                    message: this kind does not exist in this apiVersion
                    rule: '!has(self.apiVersion) || (self.apiVersion == ''apps/v1''
                      ? self.kind != ''CloneSet'' : self.kind != ''Deployment'')'
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name must fit a label value: 63 characters at most'
          rule: self.metadata.name.size() <= 63
    served: true
    storage: true
    subresources:
      status: {}
