---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusterreleasepolicies.release.kiln.dev
spec:
  group: release.kiln.dev
  names:
    categories:
    - kiln
    kind: ClusterReleasePolicy
    listKind: ClusterReleasePolicyList
    plural: clusterreleasepolicies
    shortNames:
    - crp
    singular: clusterreleasepolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.className
      name: Class
      type: string
    - jsonPath: .spec.required
      name: Required
      type: boolean
    - jsonPath: .status.namespaces
      name: Namespaces
      type: integer
    - jsonPath: .status.watched
      name: Watched
      type: integer
    - jsonPath: .status.releasing
      name: Releasing
      type: integer
    - jsonPath: .status.waiting
      name: Waiting
      type: integer
    - jsonPath: .status.stalled
      name: Stalled
      type: integer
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
          ClusterReleasePolicy rolls out every change to the workloads of many namespaces in batches, as one class says.
          It keeps a ReleasePolicy named cluster-NAME in each matching namespace, and sums up their state.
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
            description: spec selects the workloads and names their class.
            properties:
              className:
                description: |-
                  className names the ReleaseClass that says how changes are rolled out. While it is missing or invalid, changes
                  are held and not released.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              namespaceSelector:
                description: namespaceSelector selects namespaces by their labels.
                  `{}` selects all, kube-system and Kiln's own too.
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
              required:
                description: |-
                  required gives the class to every release of these workloads, also to one that a person creates, and takes the
                  workloads from any other policy. Getting around that needs the RBAC verb override on batchreleases. Without it,
                  a namespace's own ReleasePolicy wins.
                type: boolean
              revert:
                description: revert is Fast to send a return to a recently released
                  template past gates and bakes, as in a ReleasePolicy.
                enum:
                - Fast
                maxLength: 16
                type: string
              selector:
                description: selector selects workloads of every supported kind in
                  those namespaces by their labels. Defaults to all.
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
            required:
            - className
            - namespaceSelector
            type: object
          status:
            default: {}
            description: status sums up the ReleasePolicies.
            properties:
              conditions:
                description: |-
                  conditions has Ready, Reconciling and Stalled. Ready is true while the class can be used and every matching
                  workload is watched. A team's release does not change that, even if it fails. Misconfigured is there as well
                  while the class does not suit some workload.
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
              message:
                description: message says in one sentence what is covered, or what
                  is wrong and where.
                maxLength: 1024
                type: string
              namespaces:
                description: namespaces is how many namespaces match, of those that
                  Kiln works in.
                format: int32
                type: integer
              observedGeneration:
                default: -1
                description: |-
                  observedGeneration is the metadata.generation that this status describes. It is -1 until the operator has
                  seen the policy.
                format: int64
                type: integer
              policies:
                description: policies lists up to 50 namespaces whose ReleasePolicy
                  is not Ready or has a warning, the most serious first.
                items:
                  description: ManagedPolicyStatus is the state of the ReleasePolicy
                    that a ClusterReleasePolicy keeps in one namespace.
                  properties:
                    message:
                      description: message is that of the ReleasePolicy, unless it
                        is only releasing.
                      maxLength: 1024
                      type: string
                    namespace:
                      description: namespace is the name of the namespace.
                      maxLength: 64
                      type: string
                    state:
                      description: state is one word for the most serious thing about
                        the ReleasePolicy, such as AwaitingApproval or Rejected.
                      maxLength: 64
                      type: string
                  required:
                  - namespace
                  - state
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-type: atomic
              releasing:
                description: releasing is in how many namespaces a change is on its
                  way, with nothing stalled and nobody awaited.
                format: int32
                type: integer
              stalled:
                description: stalled is in how many namespaces the ReleasePolicy is
                  Stalled, or could not be created.
                format: int32
                type: integer
              waiting:
                description: waiting is in how many namespaces a change waits for
                  a person or a freeze, with nothing stalled.
                format: int32
                type: integer
              watched:
                description: watched is how many workloads are protected in them.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name has 55 characters at most, as cluster-NAME must fit
            a label value
          rule: self.metadata.name.size() <= 55
    served: true
    storage: true
    subresources:
      status: {}
