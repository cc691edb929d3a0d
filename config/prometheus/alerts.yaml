# Example alerts. They need the Prometheus Operator, and a scrape with honorLabels: true.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: kiln
  namespace: kiln-system
spec:
  groups:
  - name: kiln
    rules:
    - alert: KilnReleaseStalled
      expr: max by (namespace, name, reason) (kiln_release_stalled) == 1
      for: 5m
      labels:
        severity: warning
      annotations:
        summary: "Release {{ $labels.namespace }}/{{ $labels.name }} is stalled: {{ $labels.reason }}."
        description: Its status.message says what is wrong. Retry or skip the batch, or cancel the release.
    - alert: KilnReleaseForgotten
      expr: max by (namespace, name, reason) (kiln_release_waiting{reason=~"Approval|Paused"}) == 1
      for: 24h
      labels:
        severity: info
      annotations:
        summary: "Release {{ $labels.namespace }}/{{ $labels.name }} has waited for a day: {{ $labels.reason }}."
        description: Its workloads stay held until it is approved, resumed or canceled.
    - alert: KilnReleaseDidNotShip
      expr: sum by (result) (increase(kiln_releases_finished_total{result=~"RolledBack|Failed"}[15m])) > 0
      labels:
        severity: info
      annotations:
        summary: "A release has ended as {{ $labels.result }}."
        description: Find it with kubectl get batchreleases --all-namespaces.
    - alert: KilnPolicyHoldsChanges
      expr: max by (namespace, name, reason) (kiln_policy_stalled{reason=~"InvalidStrategy|MissingDependency"}) == 1
      for: 10m
      labels:
        severity: warning
      annotations:
        summary: "Policy {{ $labels.namespace }}/{{ $labels.name }} cannot release changes: {{ $labels.reason }}."
        description: Its status.message names the mistake. Changes stay held until that is corrected.
    - alert: KilnPolicyMisconfigured
      expr: >-
        max by (namespace, name, reason) (kiln_policy_misconfigured) == 1
        unless on (namespace, name) kiln_policy_stalled{reason=~"InvalidStrategy|MissingDependency"}
      for: 1h
      labels:
        severity: info
      annotations:
        summary: "Policy {{ $labels.namespace }}/{{ $labels.name }} has a mistake in its strategy: {{ $labels.reason }}."
        description: Its condition Misconfigured says what. A release may be refused, or go unchecked.
    - alert: KilnPolicyDoesNotProtect
      expr: >-
        max by (namespace, name) (kiln_policy_stalled{reason="Unprotected"}
        or kiln_policy_workload_state{state=~"Unprotected|TakenOver|Conflict"}) == 1
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: "Policy {{ $labels.namespace }}/{{ $labels.name }} does not protect all of its workloads."
        description: A change may reach every pod without the policy's batches, gates and checks. Its status says why.
    - alert: KilnChangeNotReleased
      expr: >-
        max by (namespace, name, workload, state)
        (kiln_policy_workload_state{state=~"RolledBack|Rejected|Stopped|Refused|Bypassed|ConfigBlocked"}) == 1
      for: 1h
      labels:
        severity: warning
      annotations:
        summary: "The change to {{ $labels.workload }} in {{ $labels.namespace }} was not released: {{ $labels.state }}."
        description: "The status of policy {{ $labels.name }} says what to do."
    - alert: KilnWorkloadLeftHeld
      expr: max by (namespace, workload) (kiln_workload_held{policy=""}) == 1
      for: 24h
      labels:
        severity: info
      annotations:
        summary: "{{ $labels.workload }} in {{ $labels.namespace }} has been held for a day, with no release or policy."
        description: Changing its template moves no pod. Release it, roll it back, or end the hold with kubectl kiln unhold.
    - alert: KilnNotificationsFail
      expr: sum by (format) (increase(kiln_notifications_total{result="Failed"}[15m])) > 0
      for: 30m
      labels:
        severity: warning
      annotations:
        summary: "Notifications to {{ $labels.format }} keep failing."
        description: A release may wait for someone who has not been told. Its status.notifications has the error.
    - alert: KilnNotificationDropped
      expr: sum by (format) (increase(kiln_notifications_total{result="Dropped"}[15m])) > 0
      labels:
        severity: info
      annotations:
        summary: "A notification to {{ $labels.format }} was not delivered."
        description: Kiln has given up on it. The release's status.notifications has the error.
    - alert: KilnHasNoLeader
      expr: absent(kiln_releases)
      for: 10m
      labels:
        severity: critical
      annotations:
        summary: No Kiln operator reports on releases.
        description: Held workloads stay held, and no release moves until an operator leads again.
    - alert: KilnPassesFail
      expr: sum by (controller) (rate(kiln_reconcile_errors_total[5m])) > 0
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: "Passes of Kiln's {{ $labels.controller }} controller keep failing."
        description: The operator's log names the object and the error. Each pass is repeated until it works.
    - alert: KilnRightsPoliciesMissing
      expr: max(kiln_rights_policies_missing) == 1
      for: 5m
      labels:
        severity: critical
      annotations:
        summary: Kiln's rights policies are missing.
        description: Nobody's rights are checked, so no release moves. The operator's log names what to install again.
