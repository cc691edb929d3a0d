---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: batchreleases.release.kiln.dev
spec:
  group: release.kiln.dev
  names:
    categories:
    - kiln
    kind: BatchRelease
    listKind: BatchReleaseList
    plural: batchreleases
    shortNames:
    - br
    singular: batchrelease
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.summary.target
      name: Target
      type: string
    - jsonPath: .status.summary.state
      name: State
      type: string
    - jsonPath: .status.summary.batch
      name: Batch
      type: string
    - jsonPath: .status.summary.updated
      name: Updated
      type: string
    - jsonPath: .status.summary.change
      name: Change
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.action
      name: Action
      priority: 1
      type: string
    - jsonPath: .status.phase
      name: Phase
      priority: 1
      type: string
    - jsonPath: .status.result
      name: Result
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Status
      priority: 1
      type: string
    - jsonPath: .status.next[0].command
      name: Next
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          BatchRelease makes one change, such as a new image, to one or more workloads, a batch of pods at a time.
          Like a Job, it runs once and then keeps its result.

          While it runs, Kiln holds each workload: the workload's own controller replaces only the pods that Kiln
          allows. A workload's stable template is the last pod template that was released to all of its pods. A
          rollback returns to it.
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
            description: |-
              spec says what to change and in which batches. It also has the fields that approve, pause and cancel the
              release while it runs.
            properties:
              action:
                default: Update
                description: |-
                  action is what the release does: Update (roll out a new pod template), Rollback (roll out an earlier one),
                  Restart (replace pods without changing the template), Scale (change the number of replicas in steps) or
                  Create (create the workload with no pods, and scale it up in steps). It cannot be changed after creation.
                  Defaults to Update.
                enum:
                - Update
                - Rollback
                - Restart
                - Scale
                - Create
                maxLength: 16
                type: string
                x-kubernetes-validations:
                - message: is fixed once created
                  rule: self == oldSelf
              approved:
                description: |-
                  approved opens every approval gate up to and including the one that it names. For example,
                  `{batch: 2, gate: Traffic}` opens all gates of batch 1, and the Start and Traffic gates of batch 2. To
                  approve the gate that is waiting now, copy status.waitingFor here. Setting it needs the RBAC verb approve on
                  batchreleases.
                properties:
                  batch:
                    description: batch is the number of the batch. The first is 1.
                    format: int32
                    maximum: 1000000
                    minimum: 1
                    type: integer
                  gate:
                    description: gate is Start, Traffic or Finish. Defaults to all
                      gates of the batch.
                    enum:
                    - Start
                    - Traffic
                    - Finish
                    maxLength: 16
                    type: string
                required:
                - batch
                type: object
              cancel:
                description: |-
                  cancel ends the release early. Rollback starts a rollback at once, with no gates. Stop ends the release
                  where it is: the workload stays held for a later release, and new pods that never received traffic are
                  replaced by stable ones. A cancel cannot be withdrawn, but Rollback can be changed to Stop.
                enum:
                - Rollback
                - Stop
                maxLength: 16
                type: string
              className:
                description: |-
                  className names a ReleaseClass, which the release copies as it starts. The fields of strategy win over the
                  class's, and checks and notify are added to them. status.strategy shows the result, and strategy can then no
                  longer be edited. While the class is missing or invalid, the release waits.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              deletionPolicy:
                description: |-
                  deletionPolicy is what happens if the release is deleted before it has finished: Rollback or Stop, as for
                  cancel. Deleting a finished release changes no pod. Defaults to Rollback, or Stop for the action Scale.
                enum:
                - Rollback
                - Stop
                maxLength: 16
                type: string
              override:
                description: |-
                  override lets the release go on in spite of any freeze, as for a hotfix. Set before the start, it also lets the
                  fields of strategy win over those of a required class. Setting it needs the RBAC verb override on batchreleases,
                  is recorded in status.decisions, and cannot be withdrawn.
                type: boolean
              paused:
                description: |-
                  paused stops the release from replacing, adding or removing any more pods until it is false again. A bake
                  time that has started keeps running. A cancel still takes effect, and so does the rollback after a failed
                  batch.
                type: boolean
              preempt:
                description: |-
                  preempt makes this release take over from any other that is running or queued on the same workloads. Those
                  end with the result Superseded.
                type: boolean
              promote:
                description: |-
                  promote finishes the release without waiting for any more gates, bake times, checks, intervals or schedule.
                  The remaining batches still run in order, within the workload's maxUnavailable, and bad pods still fail
                  them. Setting it needs the RBAC verb approve on batchreleases. Under a required class it needs the verb override
                  too, and so it does while the release is frozen, when it also goes past the freeze.
                type: boolean
              retries:
                description: |-
                  retries is a counter: raise it, for example from 0 to 1, to try a failed batch again. The batch's bad pods
                  are replaced, and its deadline and checks start over.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              revert:
                description: |-
                  revert is Fast to leave out the gates, the bake times with their checks, and the interval, if the release turns
                  out to be a return to a recently released template. Any other release is not affected.
                enum:
                - Fast
                maxLength: 16
                type: string
              skip:
                description: |-
                  skip lists batches to accept if they fail or have already failed. With `[2]`, the release goes on after
                  batch 2 fails, and that batch's pods no longer count as bad. If the last batch is skipped, the pods that it
                  did not reach are replaced in the phase Finalizing, which then obeys paused, schedule and maxInFlight.
                  Setting it needs the RBAC verb approve on batchreleases, and under a required class the verb override too.
                items:
                  format: int32
                  maximum: 1000000
                  minimum: 1
                  type: integer
                maxItems: 100
                type: array
                x-kubernetes-list-type: set
              strategy:
                default: {}
                description: |-
                  strategy sets the batches, approval gates and checks, and what happens when a batch fails. Defaults to one
                  batch of all pods.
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
              targets:
                description: targets lists the workloads and the change to make to
                  each. The list cannot be changed after creation.
                items:
                  description: Target is a workload and the change to make to it.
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
                    images:
                      additionalProperties:
                        description: Image is a container image reference, such as
                          shop/web:2.
                        maxLength: 1024
                        pattern: ^\S+$
                        type: string
                      description: |-
                        images maps the names of containers or init containers to their new images, for example `{app: shop/web:2}`.
                        It is for the action Update. With neither images nor patch, an Update releases the pod template that a held
                        workload already has.
                      maxProperties: 64
                      type: object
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
                    patch:
                      description: |-
                        patch is a strategic merge patch, in YAML or JSON, of the pod template (not of the whole workload). For
                        example, `{spec: {containers: [{name: app, env: [{name: MODE, value: fast}]}]}}` sets one variable. It is
                        applied before images. It is for the action Update.
                      maxLength: 65536
                      type: string
                    pods:
                      description: |-
                        pods names particular pods. The action Restart replaces only these, or all pods if none is named. The action
                        Scale removes these first when it scales down.
                      items:
                        description: ObjectName is the name of a Kubernetes object.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      maxItems: 500
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                    replicas:
                      description: |-
                        replicas is the number of replicas to give the workload. For the action Update it is written once, when the
                        target's first batch starts, and any pods that this adds run the stable template. For the action Scale it is
                        the final count; if it is not set, that is the last batch's replicas, or else the starting count minus the
                        named pods.
                      format: int32
                      maximum: 1000000
                      minimum: 0
                      type: integer
                    revision:
                      description: |-
                        revision is the revision to roll back to, numbered as in the workload's own history (kubectl rollout
                        history). It is for the action Rollback. Defaults to the stable template, or the one released before it if
                        the workload is wholly on the stable one.
                      format: int64
                      maximum: 1000000000
                      minimum: 1
                      type: integer
                    service:
                      description: |-
                        service is the Service of this workload whose requests strategy.routing splits. If some targets have one,
                        requests for the others follow their pods.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    spec:
                      description: |-
                        spec is the spec of the workload to create. The workload starts with no pods, and is scaled up in batches to
                        the replicas given here. It is for the action Create.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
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
                - message: is fixed once created
                  rule: self == oldSelf
                - message: a target is listed twice
                  rule: 'self.all(a, self.exists_one(b, a.name == b.name && a.kind
                    == b.kind && (has(a.cluster) ? has(b.cluster) && a.cluster ==
                    b.cluster : !has(b.cluster)) && (a.kind == ''CloneSet'' || (has(a.apiVersion)
                    && a.apiVersion != ''apps/v1'') == (has(b.apiVersion) && b.apiVersion
                    != ''apps/v1''))))'
              ttlSecondsAfterFinished:
                description: |-
                  ttlSecondsAfterFinished deletes the release this many seconds after it has finished, for example 86400 for a
                  day. If it is not set, the release is not deleted for its age.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
            required:
            - targets
            type: object
            x-kubernetes-validations:
            - fieldPath: .targets
              message: images and patch are for action Update
              rule: self.action == 'Update' || self.targets.all(t, !has(t.images)
                && !has(t.patch))
            - fieldPath: .targets
              message: replicas is for the actions Update and Scale
              rule: self.action in ['Update', 'Scale'] || self.targets.all(t, !has(t.replicas))
            - fieldPath: .targets
              message: revision is for action Rollback
              rule: self.action == 'Rollback' || self.targets.all(t, !has(t.revision))
            - fieldPath: .targets
              message: pods is for the actions Restart and Scale
              rule: self.action in ['Restart', 'Scale'] || self.targets.all(t, !has(t.pods))
            - fieldPath: .targets
              message: action Create needs a spec in every target, and no other action
                takes one
              rule: self.targets.all(t, has(t.spec) == (self.action == 'Create'))
            - fieldPath: .strategy.style
              message: Surge and Canary are for the actions Update and Rollback
              rule: self.action in ['Update', 'Rollback'] || self.strategy.style ==
                'Rolling'
            - fieldPath: .strategy.style
              message: is fixed once created
              rule: self.strategy.style == oldSelf.strategy.style
            - fieldPath: .strategy.routing
              message: is for the actions Update and Rollback
              rule: self.action in ['Update', 'Rollback'] || !has(self.strategy.routing)
            - fieldPath: .targets
              message: service needs strategy.routing, which may be {}
              rule: has(self.strategy.routing) || self.targets.all(t, !has(t.service))
            - fieldPath: .strategy.routing.service
              message: is for a single target; otherwise give targets[].service alone
              rule: '!has(self.strategy.routing) || !has(self.strategy.routing.service)
                || self.targets.size() == 1 && !has(self.targets[0].service)'
            - fieldPath: .strategy.routing
              message: is fixed once created, apart from settle
              rule: has(self.strategy.routing) == has(oldSelf.strategy.routing) &&
                (!has(self.strategy.routing) || has(self.strategy.routing.service)
                == has(oldSelf.strategy.routing.service) && (!has(self.strategy.routing.service)
                || self.strategy.routing.service == oldSelf.strategy.routing.service)
                && has(self.strategy.routing.routes) == has(oldSelf.strategy.routing.routes)
                && (!has(self.strategy.routing.routes) || self.strategy.routing.routes
                == oldSelf.strategy.routing.routes))
            - fieldPath: .cancel
              message: cannot be withdrawn; Rollback can only become Stop
              rule: '!has(oldSelf.cancel) || (has(self.cancel) && (self.cancel ==
                oldSelf.cancel || self.cancel == ''Stop''))'
            - fieldPath: .retries
              message: can only be raised
              rule: self.?retries.orValue(0) >= oldSelf.?retries.orValue(0)
            - fieldPath: .className
              message: is fixed once created
              rule: has(self.className) == has(oldSelf.className) && (!has(self.className)
                || self.className == oldSelf.className)
            - fieldPath: .className
              message: is not for action Scale, whose batches are sizes
              rule: self.action != 'Scale' || !has(self.className)
            - fieldPath: .revert
              message: is fixed once created
              rule: has(self.revert) == has(oldSelf.revert)
            - fieldPath: .revert
              message: is for the actions Update and Rollback
              rule: self.action in ['Update', 'Rollback'] || !has(self.revert)
            - fieldPath: .override
              message: cannot be withdrawn; pause or cancel the release instead
              rule: self.?override.orValue(false) || !oldSelf.?override.orValue(false)
          status:
            default: {}
            description: status says how far the release has got, and what it is waiting
              for.
            properties:
              author:
                description: |-
                  author is who created the release. If a policy created it, it is who last changed the pod template. It is
                  empty if Kiln's admission rules did not see that write.
                maxLength: 256
                type: string
              batches:
                description: batches has the details of the last 20 batches, with
                  the current one last.
                items:
                  description: BatchStatus has the progress and result of one batch.
                  properties:
                    accepted:
                      description: |-
                        accepted is true once the batch has passed its Finish checks and its Finish gate, or was skipped. Old pods
                        that the style Surge has kept can then be removed.
                      type: boolean
                    badPods:
                      description: badPods names up to ten pods that are bad, or that
                        kept the batch from passing.
                      items:
                        description: BadPod is a pod and what is wrong with it.
                        properties:
                          message:
                            description: message has the details that Kubernetes reported.
                            maxLength: 1024
                            type: string
                          name:
                            description: name is the name of the pod.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          reason:
                            description: reason says in one word what is wrong, such
                              as CrashLoopBackOff.
                            maxLength: 64
                            type: string
                        required:
                        - name
                        - reason
                        type: object
                      maxItems: 10
                      type: array
                      x-kubernetes-list-type: atomic
                    bakeEndTime:
                      description: bakeEndTime is when the bake time was over and
                        the Bake checks had passed.
                      format: date-time
                      type: string
                    bakeRestarts:
                      description: bakeRestarts is how many times unsteadySince has
                        been set. The batch fails at the sixth.
                      format: int32
                      type: integer
                    bakeStartTime:
                      description: bakeStartTime is when the bake time last started.
                        It starts over if a pod loses readiness.
                      format: date-time
                      type: string
                    checks:
                      description: checks has the results of the batch's checks.
                      items:
                        description: |-
                          CheckStatus is the state of one check in one batch. Its counts survive a restart of the operator, and start
                          over when the batch is retried.
                        properties:
                          asked:
                            description: asked is how many attempts have ended, with
                              any outcome.
                            format: int32
                            type: integer
                          at:
                            description: at is when the check runs.
                            enum:
                            - Start
                            - Smoke
                            - Bake
                            - Finish
                            - End
                            maxLength: 16
                            type: string
                          comparison:
                            description: comparison is what a compare check has counted
                              in this batch.
                            properties:
                              countedUntil:
                                description: countedUntil is where the next window
                                  starts.
                                format: date-time
                                type: string
                              interrupted:
                                description: interrupted is true while requests are
                                  left out, as while the node of a new pod is down.
                                type: boolean
                              targets:
                                description: |-
                                  targets has the counts of each target that the batch moves. They are kept for the current batch and the one
                                  before.
                                items:
                                  description: TargetComparison has the counts of
                                    one target, summed over the windows.
                                  properties:
                                    evidence:
                                      description: |-
                                        evidence is the state of the statistical test. It has a logarithm for each of five guesses at how much worse the
                                        new pods are. The higher it is, the less likely is chance.
                                      items:
                                        type: number
                                      maxItems: 5
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    new:
                                      description: new has the requests of the new
                                        pods.
                                      properties:
                                        bad:
                                          description: bad is how many of the requests
                                            were bad.
                                          type: number
                                        total:
                                          description: total is the number of requests.
                                          type: number
                                      required:
                                      - bad
                                      - total
                                      type: object
                                    stable:
                                      description: stable has the requests of the
                                        stable pods.
                                      properties:
                                        bad:
                                          description: bad is how many of the requests
                                            were bad.
                                          type: number
                                        total:
                                          description: total is the number of requests.
                                          type: number
                                      required:
                                      - bad
                                      - total
                                      type: object
                                    target:
                                      description: target names the workload, as in
                                        deployment/web.
                                      type: string
                                  required:
                                  - new
                                  - stable
                                  - target
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              windows:
                                description: windows is the number of windows in which
                                  both new and stable pods had requests.
                                format: int32
                                type: integer
                            required:
                            - countedUntil
                            type: object
                          consecutiveErrors:
                            description: |-
                              consecutiveErrors is how many attempts have ended in an error since the last one that passed or failed. It
                              is compared with errorLimit.
                            format: int32
                            type: integer
                          delayStartTime:
                            description: delayStartTime is when the check's delay
                              began, if it has one.
                            format: date-time
                            type: string
                          errors:
                            description: errors is how many attempts ended in an error
                              or timed out.
                            format: int32
                            type: integer
                          failures:
                            description: failures is how many attempts failed. It
                              is compared with failureLimit.
                            format: int32
                            type: integer
                          lastAnswerTime:
                            description: lastAnswerTime is when the latest attempt
                              ended.
                            format: date-time
                            type: string
                          message:
                            description: message is what the latest attempt reported.
                            maxLength: 1024
                            type: string
                          name:
                            description: name is the name of the check.
                            maxLength: 64
                            type: string
                          openSince:
                            description: |-
                              openSince is the time from which the check's timeout is measured: when Kiln began to wait for the present
                              result. It is moved later by any time for which the check was suspended.
                            format: date-time
                            type: string
                          passes:
                            description: passes is how many attempts passed.
                            format: int32
                            type: integer
                          reportOnly:
                            description: reportOnly is true if the check has reportOnly,
                              so that its result does not affect the batch.
                            type: boolean
                          result:
                            description: |-
                              result is Running, Passed, Failed or Ignored. A Bake check runs repeatedly, so its result can go from Passed
                              back to Running. While it goes on at a gate, its result can change only to Failed.
                            enum:
                            - Running
                            - Passed
                            - Failed
                            - Ignored
                            maxLength: 16
                            type: string
                          suspendedSince:
                            description: |-
                              suspendedSince is when the check was suspended because the batch is waiting for its pods or for a cluster.
                              The timeout does not run while it is set.
                            format: date-time
                            type: string
                          unwatchedSeconds:
                            description: |-
                              unwatchedSeconds is how long a Bake check was due but could not run, because the operator was down or a
                              cluster was unreachable. The bake is extended by that time. If an attempt was due at 12:02 and the operator
                              came back at 12:50, it is 2880 (48 minutes).
                            format: int32
                            type: integer
                          values:
                            description: |-
                              values are the last 20 values that a query gave, oldest first, to four digits. Of several series, it is the one
                              nearest to failing. For compare, it is the share of the new pods' requests that were bad in each window. They
                              are kept for the current batch and the one before.
                            items:
                              type: number
                            maxItems: 20
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - at
                        - name
                        - result
                        type: object
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                    due:
                      description: |-
                        due is how many new pods there should be at the end of this batch, summed over all targets. It includes
                        those of earlier batches.
                      format: int32
                      type: integer
                    earlyTraffic:
                      description: |-
                        earlyTraffic is how many of the batch's pods were created without Kiln's readiness gate in spite of
                        deferTraffic, as when Kiln's webhook was down. They could receive traffic before the Smoke checks had
                        passed.
                      format: int32
                      type: integer
                    endTime:
                      description: endTime is when the batch passed or was skipped.
                      format: date-time
                      type: string
                    message:
                      description: message says in a sentence why the batch failed.
                      maxLength: 1024
                      type: string
                    number:
                      description: number is the number of the batch. The first is
                        1.
                      format: int32
                      type: integer
                    ready:
                      description: ready is how many new pods were available when
                        the batch was last counted, summed over all targets.
                      format: int32
                      type: integer
                    reason:
                      description: reason says in one word why the batch failed, such
                        as BadPods, DeadlineExceeded or CheckFailed.
                      maxLength: 64
                      type: string
                    replaceUntil:
                      description: |-
                        replaceUntil is the creation time of the newest bad pod at the last retry. The retry replaces the bad pods
                        created up to then. A later pod that turns bad is a new failure.
                      format: date-time
                      type: string
                    result:
                      description: result is Passed, Failed or Skipped. It is absent
                        while the batch runs, and a retry clears it.
                      enum:
                      - Passed
                      - Failed
                      - Skipped
                      maxLength: 16
                      type: string
                    retries:
                      description: retries is how many times the batch has been retried.
                      format: int32
                      type: integer
                    retryTime:
                      description: retryTime is when the batch was last retried.
                      format: date-time
                      type: string
                    startTime:
                      description: startTime is when the batch began to change pods,
                        after its Start gate and Start checks. A retry resets it.
                      format: date-time
                      type: string
                    unsteadySince:
                      description: |-
                        unsteadySince is when pods began to lose readiness during the bake. The batch fails if they keep doing so
                        for as long as strategy.deadline. With a deadline of 10m, losses at 12:00, 12:06 and 12:12 fail it. A loss
                        at 12:00 and one at 12:30 do not, and the second sets this field again.
                      format: date-time
                      type: string
                  required:
                  - number
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              begunBatches:
                description: begunBatches is how many batches have begun to change
                  pods. Those can no longer be edited.
                format: int32
                type: integer
              class:
                description: class says which ReleaseClass the release has copied,
                  if any.
                properties:
                  checks:
                    description: checks names the checks that come from the class.
                      Their Secrets and CronJobs are in Kiln's namespace.
                    items:
                      description: Word is a short value for programs to read, such
                        as a reason or a revision.
                      maxLength: 64
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  generation:
                    description: generation is the metadata.generation that the class
                      had.
                    format: int64
                    type: integer
                  name:
                    description: name is the name of the ReleaseClass.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  receivers:
                    description: receivers names the entries of notify that come from
                      the class. Their Secrets are in Kiln's namespace.
                    items:
                      description: Word is a short value for programs to read, such
                        as a reason or a revision.
                      maxLength: 64
                      type: string
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  requiredBy:
                    description: |-
                      requiredBy names the ClusterReleasePolicy that requires the class, if one does. To promote the release or to
                      skip a batch then needs the RBAC verb override on batchreleases.
                    maxLength: 64
                    type: string
                required:
                - name
                type: object
              coauthors:
                description: |-
                  coauthors lists the others who have a change in a policy's release: they changed another of its workloads, or
                  made an earlier change that has not been released yet.
                items:
                  description: |-
                    UserName is the name of a user or service account as the API server knows it, such as `ana@example.com` or
                    `system:serviceaccount:ci:deploy`.
                  maxLength: 256
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              completionTime:
                description: completionTime is when the release finished.
                format: date-time
                type: string
              conditions:
                description: |-
                  conditions has four conditions. Ready is true once the release has succeeded. Reconciling is true while Kiln
                  is working on it. Stalled is true if a batch has failed, the release is blocked, a rollback is stuck, or the
                  release has ended without success. Waiting is true while it waits for a person or a freeze, with the reason
                  Approval, Paused, Failure or Frozen.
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
              currentBatch:
                description: currentBatch is the number of the batch that is running.
                  The first is 1.
                format: int32
                type: integer
              decisions:
                description: |-
                  decisions lists who approved, promoted, skipped, retried, paused, resumed, canceled or overrode the release,
                  oldest first. It keeps 50. Each is also an event, and a line in the operator's log.
                items:
                  description: Decision records one thing that a person did to a release.
                  properties:
                    batch:
                      description: batch is the batch that was approved, skipped or
                        retried.
                      format: int32
                      type: integer
                    gate:
                      description: gate is the gate that was approved. It is empty
                        if all gates of the batch were.
                      enum:
                      - Start
                      - Traffic
                      - Finish
                      maxLength: 16
                      type: string
                    reason:
                      description: 'reason is why, in their own words: the plugin''s
                        --reason, or the annotation kiln.dev/reason in the same write.'
                      maxLength: 256
                      type: string
                    time:
                      description: time is when they did it.
                      format: date-time
                      type: string
                    user:
                      description: |-
                        user is who sent the request, as the API server authenticated them. It is empty if Kiln's admission rule did
                        not see the request, as when it runs as a webhook and the operator was down.
                      maxLength: 256
                      type: string
                    verb:
                      description: 'verb is what they did: Approve, Promote, Skip,
                        Retry, Pause, Resume, Cancel, Stop or Override.'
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
                  - time
                  - verb
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-type: atomic
              deferTraffic:
                description: deferTraffic is the value of strategy.deferTraffic that
                  applies, decided when the release started.
                type: boolean
              endChecks:
                description: endChecks has the results of the End checks, which run
                  after the release has finished.
                items:
                  description: |-
                    CheckStatus is the state of one check in one batch. Its counts survive a restart of the operator, and start
                    over when the batch is retried.
                  properties:
                    asked:
                      description: asked is how many attempts have ended, with any
                        outcome.
                      format: int32
                      type: integer
                    at:
                      description: at is when the check runs.
                      enum:
                      - Start
                      - Smoke
                      - Bake
                      - Finish
                      - End
                      maxLength: 16
                      type: string
                    comparison:
                      description: comparison is what a compare check has counted
                        in this batch.
                      properties:
                        countedUntil:
                          description: countedUntil is where the next window starts.
                          format: date-time
                          type: string
                        interrupted:
                          description: interrupted is true while requests are left
                            out, as while the node of a new pod is down.
                          type: boolean
                        targets:
                          description: |-
                            targets has the counts of each target that the batch moves. They are kept for the current batch and the one
                            before.
                          items:
                            description: TargetComparison has the counts of one target,
                              summed over the windows.
                            properties:
                              evidence:
                                description: |-
                                  evidence is the state of the statistical test. It has a logarithm for each of five guesses at how much worse the
                                  new pods are. The higher it is, the less likely is chance.
                                items:
                                  type: number
                                maxItems: 5
                                type: array
                                x-kubernetes-list-type: atomic
                              new:
                                description: new has the requests of the new pods.
                                properties:
                                  bad:
                                    description: bad is how many of the requests were
                                      bad.
                                    type: number
                                  total:
                                    description: total is the number of requests.
                                    type: number
                                required:
                                - bad
                                - total
                                type: object
                              stable:
                                description: stable has the requests of the stable
                                  pods.
                                properties:
                                  bad:
                                    description: bad is how many of the requests were
                                      bad.
                                    type: number
                                  total:
                                    description: total is the number of requests.
                                    type: number
                                required:
                                - bad
                                - total
                                type: object
                              target:
                                description: target names the workload, as in deployment/web.
                                type: string
                            required:
                            - new
                            - stable
                            - target
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        windows:
                          description: windows is the number of windows in which both
                            new and stable pods had requests.
                          format: int32
                          type: integer
                      required:
                      - countedUntil
                      type: object
                    consecutiveErrors:
                      description: |-
                        consecutiveErrors is how many attempts have ended in an error since the last one that passed or failed. It
                        is compared with errorLimit.
                      format: int32
                      type: integer
                    delayStartTime:
                      description: delayStartTime is when the check's delay began,
                        if it has one.
                      format: date-time
                      type: string
                    errors:
                      description: errors is how many attempts ended in an error or
                        timed out.
                      format: int32
                      type: integer
                    failures:
                      description: failures is how many attempts failed. It is compared
                        with failureLimit.
                      format: int32
                      type: integer
                    lastAnswerTime:
                      description: lastAnswerTime is when the latest attempt ended.
                      format: date-time
                      type: string
                    message:
                      description: message is what the latest attempt reported.
                      maxLength: 1024
                      type: string
                    name:
                      description: name is the name of the check.
                      maxLength: 64
                      type: string
                    openSince:
                      description: |-
                        openSince is the time from which the check's timeout is measured: when Kiln began to wait for the present
                        result. It is moved later by any time for which the check was suspended.
                      format: date-time
                      type: string
                    passes:
                      description: passes is how many attempts passed.
                      format: int32
                      type: integer
                    reportOnly:
                      description: reportOnly is true if the check has reportOnly,
                        so that its result does not affect the batch.
                      type: boolean
                    result:
                      description: |-
                        result is Running, Passed, Failed or Ignored. A Bake check runs repeatedly, so its result can go from Passed
                        back to Running. While it goes on at a gate, its result can change only to Failed.
                      enum:
                      - Running
                      - Passed
                      - Failed
                      - Ignored
                      maxLength: 16
                      type: string
                    suspendedSince:
                      description: |-
                        suspendedSince is when the check was suspended because the batch is waiting for its pods or for a cluster.
                        The timeout does not run while it is set.
                      format: date-time
                      type: string
                    unwatchedSeconds:
                      description: |-
                        unwatchedSeconds is how long a Bake check was due but could not run, because the operator was down or a
                        cluster was unreachable. The bake is extended by that time. If an attempt was due at 12:02 and the operator
                        came back at 12:50, it is 2880 (48 minutes).
                      format: int32
                      type: integer
                    values:
                      description: |-
                        values are the last 20 values that a query gave, oldest first, to four digits. Of several series, it is the one
                        nearest to failing. For compare, it is the share of the new pods' requests that were bad in each window. They
                        are kept for the current batch and the one before.
                      items:
                        type: number
                      maxItems: 20
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - at
                  - name
                  - result
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              ending:
                description: |-
                  ending is the result that the release will have, and its cause. It is set as soon as that is decided, for
                  example at the start of a rollback, and stays after the release has finished.
                properties:
                  message:
                    description: message is the cause in a sentence.
                    maxLength: 1024
                    type: string
                  reason:
                    description: reason is the cause in one word, such as Released,
                      BadPods or Canceled.
                    maxLength: 64
                    type: string
                  result:
                    description: result becomes status.result when the release finishes.
                    enum:
                    - Succeeded
                    - RolledBack
                    - Canceled
                    - Superseded
                    - Failed
                    maxLength: 16
                    type: string
                required:
                - reason
                - result
                type: object
              freeze:
                description: freeze is the ReleaseFreeze that keeps the release from
                  moving pods forward, while there is one.
                properties:
                  name:
                    description: name is the name of the ReleaseFreeze.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  reason:
                    description: reason is why releases are stopped.
                    maxLength: 1024
                    type: string
                  until:
                    description: until is when it ends. It is absent if it lasts until
                      it is deleted or changed.
                    format: date-time
                    type: string
                required:
                - name
                - reason
                type: object
              gateAhead:
                description: |-
                  gateAhead is true while a batch with the gates of strategy.rest is still to come. It keeps scaling from
                  removing an approval gate. For example, with a first batch of 2 and a workload that is scaled from 10 to 2,
                  no pods remain for a second batch, but the release still waits at that batch's gates.
                type: boolean
              message:
                description: message says in one sentence what is happening, or what
                  is wrong and what to do.
                maxLength: 1024
                type: string
              next:
                description: |-
                  next lists what a person can do now, if the release waits for one or has left a workload held. They choose
                  one.
                items:
                  description: NextStep is one thing that a person can do now.
                  properties:
                    batch:
                      description: batch is the batch to approve or skip.
                      format: int32
                      type: integer
                    command:
                      description: command is the command line that does it, with
                        the namespace.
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
              notifications:
                description: notifications says, for each receiver in strategy.notify,
                  what has been delivered and what is pending.
                items:
                  description: ReceiverStatus says what has been sent to one receiver,
                    and what is still to be.
                  properties:
                    delivered:
                      description: delivered is how many notifications the receiver
                        has accepted.
                      format: int32
                      type: integer
                    dropped:
                      description: dropped is how many notifications Kiln has given
                        up on.
                      format: int32
                      type: integer
                    error:
                      description: error says why the latest attempt failed. It never
                        quotes the receiver's URL or token.
                      maxLength: 1024
                      type: string
                    failures:
                      description: failures is how many attempts have failed since
                        the last one that worked.
                      format: int32
                      type: integer
                    name:
                      description: name is the name of the receiver.
                      maxLength: 64
                      type: string
                    pending:
                      description: pending lists the notifications that are still
                        to be delivered, in order.
                      items:
                        description: Notification is one event that a receiver is
                          to be told of.
                        properties:
                          batch:
                            description: batch is the number of the batch in which
                              it happened.
                            format: int32
                            type: integer
                          event:
                            description: 'event is what happened: Started, BatchPassed,
                              Waiting, Failed or Finished.'
                            enum:
                            - Started
                            - BatchPassed
                            - Waiting
                            - Failed
                            - Finished
                            maxLength: 16
                            type: string
                          id:
                            description: id is the same in every attempt and for every
                              receiver, so that a server can recognize a repeat.
                            maxLength: 64
                            type: string
                          message:
                            description: message says in a sentence what happened.
                            maxLength: 1024
                            type: string
                          reason:
                            description: reason is the cause in one word, such as
                              Approval, BadPods or Released.
                            maxLength: 64
                            type: string
                          target:
                            description: |-
                              target is the workload that a failure is put down to, as in deployment/web. If several are at fault, or none,
                              it is the first.
                            maxLength: 1024
                            type: string
                          time:
                            description: time is when it happened.
                            format: date-time
                            type: string
                        required:
                        - event
                        - id
                        - message
                        - time
                        type: object
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                    retryTime:
                      description: retryTime is the earliest time for the next attempt,
                        after one that failed.
                      format: date-time
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                default: -1
                description: |-
                  observedGeneration is the metadata.generation that this status describes. It is -1 until the operator has
                  seen the release.
                format: int64
                type: integer
              observedRetries:
                description: observedRetries is the last value of spec.retries that
                  the operator has acted on.
                format: int32
                type: integer
              overridden:
                description: |-
                  overridden is true if no freeze applies to the release, because spec.override is set or it was promoted while
                  frozen.
                type: boolean
              phase:
                description: |-
                  phase is the step that the release is at: Pending, Initializing, then Starting, Smoking, Smoked, Baking and
                  Baked for each batch, then Finalizing and Finished. It is RollingBack during a rollback.
                enum:
                - Pending
                - Initializing
                - Starting
                - Smoking
                - Smoked
                - Baking
                - Baked
                - RollingBack
                - Finalizing
                - Finished
                maxLength: 16
                type: string
              progress:
                description: |-
                  progress records the last progress, from which strategy.deadline is measured. It is absent while no deadline
                  applies, as at an approval gate.
                properties:
                  best:
                    description: |-
                      best is the highest progress score so far. The score rises when a new pod is created, starts or becomes
                      available, and when an old pod goes. Only a new best restarts the deadline, so a pod that keeps coming and
                      going does not.
                    format: int32
                    type: integer
                  resized:
                    description: |-
                      resized is true if a workload was scaled since suspendedSince. The deadline then starts over when that wait
                      ends.
                    type: boolean
                  suspendedSince:
                    description: |-
                      suspendedSince is when the release began to wait for something other than the new version, such as a
                      PodDisruptionBudget or a terminating pod. That wait does not count against the new version: if it lasts 3
                      minutes, time is moved 3 minutes later.
                    format: date-time
                    type: string
                  time:
                    description: time is when the release last made progress.
                    format: date-time
                    type: string
                required:
                - time
                type: object
              result:
                description: |-
                  result is how the release ended: Succeeded, RolledBack, Canceled, Superseded or Failed. It is set when the
                  phase becomes Finished.
                enum:
                - Succeeded
                - RolledBack
                - Canceled
                - Superseded
                - Failed
                maxLength: 16
                type: string
              returnsToRecent:
                description: |-
                  returnsToRecent is true if the release takes its workloads back to recently released templates, which no freeze
                  and no class's schedule delays. Those are the three before the stable one, and not one that was itself reverted.
                type: boolean
              startTime:
                description: startTime is when the release passed validation and began
                  to hold its workloads.
                format: date-time
                type: string
              strategy:
                description: |-
                  strategy is the strategy that the release runs with, if that is not spec.strategy: with its class, or without the
                  gates and bakes that spec.revert leaves out. It is fixed once the release has started.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              summary:
                description: summary has the values of the columns that kubectl get
                  shows.
                properties:
                  batch:
                    description: batch is the current batch and the number of batches,
                      as in 2/5.
                    maxLength: 64
                    type: string
                  change:
                    description: change is the first thing that the release changes
                      and how many others there are, as in `web:1.4 → 1.5 +2`.
                    maxLength: 64
                    type: string
                  ready:
                    description: ready is the number of available new pods and of
                      all new pods, summed over all targets, as in 2/3.
                    maxLength: 64
                    type: string
                  state:
                    description: state is one word for how the release stands, such
                      as AwaitingApproval, BatchFailed or RolledBack.
                    maxLength: 64
                    type: string
                  target:
                    description: target is the first workload and how many others
                      there are, as in `deployment/web +2`.
                    maxLength: 1024
                    type: string
                  updated:
                    description: updated is the number of new pods and of replicas,
                      summed over all targets, as in 3/10.
                    maxLength: 64
                    type: string
                type: object
              targets:
                description: targets has the revisions and pod counts of each workload,
                  in the order of spec.targets.
                items:
                  description: TargetStatus has the revisions and pod counts of one
                    workload. A revision is a hash of a pod template.
                  properties:
                    apiVersion:
                      description: |-
                        apiVersion is needed only to tell OpenKruise's Advanced DaemonSet and Advanced StatefulSet from the built-in
                        kinds of the same name. For those, give apps.kruise.io with any version, such as apps.kruise.io/v1beta1.
                      maxLength: 32
                      pattern: ^(apps/v1|apps\.kruise\.io/v[0-9]+((alpha|beta)[0-9]+)?)$
                      type: string
                    batchStartSize:
                      description: batchStartSize is the value of size when the latest
                        batch began.
                      format: int32
                      type: integer
                    blameless:
                      description: |-
                        blameless is true if the batch failed through no fault of this workload's new template, for example because
                        another target's pods crashed. A rollback then does not mark this template as rejected, so a policy can
                        release it again.
                      type: boolean
                    canaryUID:
                      description: canaryUID is the UID of the canary Deployment,
                        while there is one.
                      maxLength: 64
                      type: string
                    change:
                      description: |-
                        change says how the new pod template differs from the stable one. It is set when the release starts, unless
                        no pod gets another template, and stays after the release has ended.
                      properties:
                        cause:
                          description: |-
                            cause is the annotation kubernetes.io/change-cause of the release, or else the one that came with the workload's
                            template. One that is left from an earlier change of the workload is not shown.
                          maxLength: 256
                          type: string
                        fromRevision:
                          description: |-
                            fromRevision is the hash of the template that the new one is compared with. That is the stable template, unless
                            the release returns to it; then it is the template that is being taken back.
                          maxLength: 64
                          type: string
                        images:
                          description: images lists the first eight containers whose
                            image differs.
                          items:
                            description: ImageChange is the old and the new image
                              of a container.
                            properties:
                              container:
                                description: container is the name of the container
                                  or init container.
                                maxLength: 64
                                type: string
                              new:
                                description: new is its image in the new template.
                                  It is empty if the container is removed.
                                maxLength: 256
                                type: string
                              old:
                                description: old is its image in the template of fromRevision.
                                  It is empty if the container is new.
                                maxLength: 256
                                type: string
                            required:
                            - container
                            type: object
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                        omitted:
                          description: omitted is how many more images and fields
                            differ than are listed.
                          format: int32
                          type: integer
                        paths:
                          description: |-
                            paths lists the first twelve other fields that differ, such as `spec.containers[app].env[MODE]`. The keys of
                            config that is released with the pods come first, such as `configmap/app[timeout]`.
                          items:
                            description: ChangeText is an image, a path or a change
                              cause. One that is too long is cut.
                            maxLength: 256
                            type: string
                          maxItems: 12
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                    cluster:
                      description: |-
                        cluster names the cluster of the workload, if that is another one. For example, with east Kiln connects with
                        the kubeconfig under the key "value" of the Secret east-kubeconfig in this namespace. The workload must be
                        in a namespace of the same name there. A ReleasePolicy cannot use this field.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    downNodes:
                      description: downNodes names up to ten nodes that are down.
                        The release does not wait to update their pods.
                      items:
                        description: ObjectName is the name of a Kubernetes object.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      maxItems: 10
                      type: array
                      x-kubernetes-list-type: atomic
                    due:
                      description: |-
                        due is how many new pods there should be after the batches that have begun. For the action Scale it is the
                        replica count that the current batch asks for.
                      format: int32
                      type: integer
                    excess:
                      description: |-
                        excess is how many more new pods exist than are due. The workload's own controller creates those, as when a
                        node joins during the release of a DaemonSet.
                      format: int32
                      type: integer
                    foreignSize:
                      description: |-
                        foreignSize is a replica count that someone else set during a Scale or Create, in place of the one that Kiln
                        had set. It is recorded so that the same change fails the batch only once.
                      format: int32
                      type: integer
                    freshFrom:
                      description: |-
                        freshFrom is the time that separates the pods that existed when the release started from those created
                        since. It is one second after the newest of them was created or updated in place. For example, a Restart
                        replaces the pods created before this time, and counts later ones as restarted. It is not set for the action
                        Update.
                      format: date-time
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
                    leftAlone:
                      description: |-
                        leftAlone is how many pods already ran the new template when the release started. The batches of the action
                        Rollback cover only the others: if 4 of 10 pods are already back, a batch of 50% replaces 3.
                      format: int32
                      type: integer
                    leftHeld:
                      description: |-
                        leftHeld is true if the release has finished, and has left the workload held until a person releases it or rolls
                        it back. It is cleared when that hold ends or passes to another release. For a workload in another cluster, only the
                        latter is noticed.
                      type: boolean
                    name:
                      description: name is the name of the workload.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    newRevision:
                      description: newRevision is the hash of the pod template that
                        is being released.
                      maxLength: 64
                      type: string
                    old:
                      description: old is how many old pods remain.
                      format: int32
                      type: integer
                    ready:
                      description: ready is how many of the new pods are available.
                      format: int32
                      type: integer
                    routing:
                      description: routing says how the workload's requests are split,
                        if the strategy has routing for it.
                      properties:
                        acceptedTime:
                          description: acceptedTime is when every gateway had accepted
                            that. routing.settle counts from here.
                          format: date-time
                          type: string
                        allowedWeight:
                          description: |-
                            allowedWeight is the weight that the release has come to. It differs from weight while one side has no ready
                            pod, and during a rollback.
                          format: int32
                          type: integer
                        batch:
                          description: batch is the last batch whose weight, match
                            and mirror have been reached in full.
                          format: int32
                          type: integer
                        matching:
                          description: matching is true while the requests of a batch's
                            match go to the new pods.
                          type: boolean
                        mirror:
                          description: mirror is the percentage of requests that are
                            copied to the new pods.
                          format: int32
                          type: integer
                        newServiceReady:
                          description: newServiceReady is true once the routes have
                            listed NAME-kiln-new for routing.settle, so that proxies
                            know it.
                          type: boolean
                        prepared:
                          description: prepared is true once the routes have sent
                            to the stable pods alone, so that new pods may start.
                          type: boolean
                        routes:
                          description: routes lists the routes that send to it. With
                            none, the two Services of the release are only a preview.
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
                          type: array
                          x-kubernetes-list-type: atomic
                        service:
                          description: service is the Service whose requests are split.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        settled:
                          description: settled is true once every gateway has accepted
                            the above, and routing.settle has passed since.
                          type: boolean
                        settledWeight:
                          description: |-
                            settledWeight is the last weight that was settled. Until the next is, some proxies may still use it. It is
                            absent while no proxy sends to Kiln's Services.
                          format: int32
                          type: integer
                        split:
                          description: split is a hash of all that Kiln asks of the
                            routes. When it changes, acceptedTime starts over.
                          maxLength: 64
                          type: string
                        weight:
                          description: |-
                            weight is the percentage of requests that the routes give to the new pods. It is absent while they send to
                            the Service itself, so that requests follow the pods.
                          format: int32
                          type: integer
                      required:
                      - service
                      type: object
                    service:
                      description: |-
                        service is the Service of this workload whose requests strategy.routing splits. If some targets have one,
                        requests for the others follow their pods.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    size:
                      description: |-
                        size is the number of pods that the batches' counts and percentages refer to. It is normally the workload's
                        replicas, or a DaemonSet's number of nodes. For a Restart of named pods it is the number of those.
                      format: int32
                      type: integer
                    stableRevision:
                      description: |-
                        stableRevision is the hash of the stable template: the last pod template that was released to all pods. A
                        rollback returns to it.
                      maxLength: 64
                      type: string
                    startRevision:
                      description: startRevision is the hash of the pod template that
                        the workload had when the release started.
                      maxLength: 64
                      type: string
                    startSize:
                      description: startSize is the workload's number of replicas
                        when the release started.
                      format: int32
                      type: integer
                    startUnavailable:
                      description: |-
                        startUnavailable is how many pods were already unavailable when the release started. A rollback does not
                        wait for that many: if 2 of 10 were unavailable, it is complete with 8 available.
                      format: int32
                      type: integer
                    uid:
                      description: uid is the UID of the workload. It tells the workload
                        from a later one with the same name.
                      maxLength: 64
                      type: string
                    updated:
                      description: updated is how many new pods exist.
                      format: int32
                      type: integer
                    written:
                      description: |-
                        written is true once Kiln has seen the new template in the workload's spec. Any other template there is from
                        then on someone else's edit, which supersedes the release. It is reset when a rollback starts.
                      type: boolean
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
                type: array
                x-kubernetes-list-type: atomic
              totalBatches:
                description: |-
                  totalBatches is how many batches the release has. It can change if a workload is scaled or the strategy is
                  edited.
                format: int32
                type: integer
              waitingFor:
                description: waitingFor is the approval gate at which the release
                  is waiting. Copy it to spec.approved to approve it.
                properties:
                  batch:
                    description: batch is the number of the batch. The first is 1.
                    format: int32
                    maximum: 1000000
                    minimum: 1
                    type: integer
                  gate:
                    description: gate is Start, Traffic or Finish. Defaults to all
                      gates of the batch.
                    enum:
                    - Start
                    - Traffic
                    - Finish
                    maxLength: 16
                    type: string
                required:
                - batch
                type: object
              warnings:
                description: |-
                  warnings lists the first ten ways in which the release does less than its strategy says, such as new pods
                  receiving traffic early. Each is also an event, and the first is repeated in message.
                items:
                  description: Message is a sentence for people to read.
                  maxLength: 1024
                  type: string
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name must fit a label value: 63 characters at most'
          rule: self.metadata.name.size() <= 63
        - fieldPath: .spec.strategy.batches
          message: a batch that has begun or is approved cannot be changed
          rule: '!has(oldSelf.spec.strategy.batches) || has(self.spec.strategy.batches)
            && self.spec.strategy.batches == oldSelf.spec.strategy.batches || [0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51,52,53,54,55,56,57,58,59,60,61,62,63,64,65,66,67,68,69,70,71,72,73,74,75,76,77,78,79,80,81,82,83,84,85,86,87,88,89,90,91,92,93,94,95,96,97,98,99].all(i,
            i >= oldSelf.spec.strategy.batches.size() || (i >= oldSelf.?status.?begunBatches.orValue(0)
            && i >= oldSelf.spec.?approved.?batch.orValue(0)) || (has(self.spec.strategy.batches)
            && i < self.spec.strategy.batches.size() && self.spec.strategy.batches[i]
            == oldSelf.spec.strategy.batches[i]))'
        - fieldPath: .spec.strategy
          message: the batches after the listed ones have begun or are approved, so
            rest cannot be changed and no batch can be added
          rule: '[oldSelf.?status.?begunBatches.orValue(0), oldSelf.spec.?approved.?batch.orValue(0)].max()
            <= oldSelf.spec.strategy.?batches.orValue([]).size() || (self.spec.strategy.?batches.orValue([]).size()
            == oldSelf.spec.strategy.?batches.orValue([]).size() && (has(oldSelf.spec.strategy.rest)
            ? has(self.spec.strategy.rest) && self.spec.strategy.rest == oldSelf.spec.strategy.rest
            : !has(self.spec.strategy.rest)))'
        - fieldPath: .spec.strategy.deferTraffic
          message: was settled when the release started
          rule: '!oldSelf.?status.?deferTraffic.hasValue() || (has(self.spec.strategy.deferTraffic)
            ? self.spec.strategy.deferTraffic in [oldSelf.status.deferTraffic, oldSelf.spec.strategy.?deferTraffic.orValue(oldSelf.status.deferTraffic)]
            : !has(oldSelf.spec.strategy.deferTraffic))'
        - fieldPath: .spec.strategy
          message: a Traffic gate cannot be added to a release that started without
            deferTraffic
          rule: oldSelf.?status.?deferTraffic.orValue(true) || oldSelf.status.phase
            == 'Finished' || self.spec.strategy == oldSelf.spec.strategy || !(has(self.spec.strategy.batches)
            && self.spec.strategy.batches.exists(b, has(b.gates) && 'Traffic' in b.gates)
            || has(self.spec.strategy.rest) && has(self.spec.strategy.rest.gates)
            && 'Traffic' in self.spec.strategy.rest.gates)
        - fieldPath: .spec.strategy
          message: is fixed, as the release runs with status.strategy; to change it,
            create another release
          rule: '!oldSelf.?status.?strategy.hasValue() || oldSelf.status.phase ==
            ''Finished'' || self.spec.strategy == oldSelf.spec.strategy'
    selectableFields:
    - jsonPath: .status.phase
    - jsonPath: .status.result
    - jsonPath: .status.summary.state
    served: true
    storage: true
    subresources:
      status: {}
