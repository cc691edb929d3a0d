---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: releasefreezes.release.kiln.dev
spec:
  group: release.kiln.dev
  names:
    categories:
    - kiln
    kind: ReleaseFreeze
    listKind: ReleaseFreezeList
    plural: releasefreezes
    shortNames:
    - freeze
    singular: releasefreeze
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Active")].reason
      name: State
      type: string
    - jsonPath: .status.namespaces
      name: Namespaces
      type: integer
    - jsonPath: .status.from
      name: From
      type: string
    - jsonPath: .status.until
      name: Until
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.reason
      name: Reason
      type: string
    - jsonPath: .status.message
      name: Status
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ReleaseFreeze stops releases from moving pods forward, as over a holiday or in an incident. Running releases stop
          where they are. It never delays a rollback, or a return to a recently released template.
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
            description: spec says which releases to stop, when and why.
            properties:
              from:
                description: from is when the freeze begins, such as 2030-12-23T17:00:00+01:00.
                  Defaults to at once.
                format: date-time
                maxLength: 40
                pattern: ^[-0-9]{10}T[0-9:]{8}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                type: string
              namespaceSelector:
                description: namespaceSelector selects namespaces by their labels.
                  Defaults to all.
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
              reason:
                description: reason is why releases are stopped. Each of them shows
                  it.
                maxLength: 256
                minLength: 1
                type: string
              selector:
                description: |-
                  selector selects workloads in those namespaces by their labels. A release is stopped if one of its workloads
                  matches. Defaults to all.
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
              until:
                description: until is when the freeze ends. Without it and without
                  windows, the freeze lasts until it is deleted.
                format: date-time
                maxLength: 40
                pattern: ^[-0-9]{10}T[0-9:]{8}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                type: string
              windows:
                description: |-
                  windows lists recurring times in which releases are stopped. For example, `{cron: 0 15 * * FRI, duration: 65h}`
                  is every weekend. If one cannot be read, the freeze stops releases at all times until that is corrected.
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
                      - message: must be a duration in ms, s, m or h, such as 30s,
                          5m or 1h30m
                        rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                    timeZone:
                      description: timeZone is the IANA time zone of cron, such as
                        Europe/Berlin. Local is refused. Defaults to UTC.
                      maxLength: 64
                      type: string
                  required:
                  - cron
                  - duration
                  type: object
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
            required:
            - reason
            type: object
            x-kubernetes-validations:
            - message: give either windows, or from and until
              rule: '!has(self.windows) || !has(self.from) && !has(self.until)'
            - fieldPath: .until
              message: must be later than from
              rule: '!has(self.from) || !has(self.until) || self.from < self.until'
          status:
            default: {}
            description: status says whether the freeze stops releases now.
            properties:
              conditions:
                description: |-
                  conditions has Ready, Reconciling, Stalled and Active. Ready is true unless the windows cannot be read. Active is
                  true while releases are stopped. The reason of each is Active, Scheduled, Ended or InvalidWindows.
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
              from:
                description: from is when the freeze next begins. It is absent while
                  it is active, and once it has ended.
                format: date-time
                type: string
              message:
                description: message says in one sentence where and when releases
                  are stopped, or what is wrong.
                maxLength: 1024
                type: string
              namespaces:
                description: namespaces is how many namespaces match.
                format: int32
                type: integer
              observedGeneration:
                default: -1
                description: |-
                  observedGeneration is the metadata.generation that this status describes. It is -1 until the operator has
                  seen the freeze.
                format: int64
                type: integer
              until:
                description: until is when the present or the next freeze ends. It
                  is absent if that has no end.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
