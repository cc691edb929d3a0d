package simulator

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// report derives the pod's status from its containers. Ended says that none of them will be started again.
func (d *Decision) report(pod *corev1.Pod, ended bool, now time.Time) {
	status := &d.Status
	status.StartTime = cmp.Or(status.StartTime, new(timestamp(now)))
	status.InitContainerStatuses, status.ContainerStatuses = d.statuses(pod.Spec.InitContainers), d.statuses(pod.Spec.Containers)
	status.Phase = phase(pod, status, ended)

	var uninitialized, unready, gated cause
	if names := notReady(status.InitContainerStatuses); len(names) > 0 && status.Phase == corev1.PodPending {
		uninitialized = cause{"ContainersNotInitialized", fmt.Sprint("containers with incomplete status: ", names)}
	}
	switch names := notReady(status.ContainerStatuses); {
	case status.Phase == corev1.PodSucceeded:
		unready.reason = "PodCompleted"
	case status.Phase == corev1.PodFailed:
		unready.reason = "PodFailed"
	case len(names) > 0:
		unready = cause{"ContainersNotReady", fmt.Sprint("containers with unready status: ", names)}
	}
	for _, gate := range pod.Spec.ReadinessGates {
		if !slices.ContainsFunc(status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == gate.ConditionType && c.Status == corev1.ConditionTrue
		}) {
			gated = cause{"ReadinessGatesNotReady", fmt.Sprintf(`the status of pod readiness gate %q is not "True"`, gate.ConditionType)}
		}
	}
	setCondition(status, corev1.PodInitialized, uninitialized, now)
	setCondition(status, corev1.PodReady, cmp.Or(unready, gated), now)
	setCondition(status, corev1.ContainersReady, unready, now)
}

func (d *Decision) statuses(specs []corev1.Container) (statuses []corev1.ContainerStatus) {
	for _, spec := range specs {
		if c, seen := d.Pod.containers[spec.Name]; seen {
			statuses = append(statuses, c.status)
		}
	}
	return statuses
}

func phase(pod *corev1.Pod, status *corev1.PodStatus, ended bool) corev1.PodPhase {
	containers, restart := status.ContainerStatuses, pod.Spec.RestartPolicy
	anyOf := slices.ContainsFunc[[]corev1.ContainerStatus]
	allSucceeded := len(containers) > 0 && !anyOf(containers, func(c corev1.ContainerStatus) bool { return !succeeded(c) })
	allExited := !anyOf(containers, func(c corev1.ContainerStatus) bool { return c.State.Terminated == nil })
	initFailed := anyOf(status.InitContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Terminated != nil && !succeeded(c) })
	switch {
	case allSucceeded && (ended || restart != corev1.RestartPolicyAlways):
		return corev1.PodSucceeded
	case ended || restart == corev1.RestartPolicyNever && (allExited || initFailed):
		return corev1.PodFailed
	case anyOf(containers, func(c corev1.ContainerStatus) bool { return c.ContainerID == "" }):
		return corev1.PodPending
	default:
		return corev1.PodRunning
	}
}

func notReady(statuses []corev1.ContainerStatus) (names []string) {
	for _, status := range statuses {
		if !status.Ready {
			names = append(names, status.Name)
		}
	}
	return names
}

// A cause is why a condition is False. The zero value makes it True.
type cause struct{ reason, message string }

func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, why cause, now time.Time) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, Reason: why.reason, Message: why.message, LastTransitionTime: timestamp(now)}
	if why.reason != "" {
		condition.Status = corev1.ConditionFalse
	}
	i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if i < 0 {
		status.Conditions = append(status.Conditions, condition)
		return
	}
	if status.Conditions[i].Status == condition.Status {
		condition.LastTransitionTime = status.Conditions[i].LastTransitionTime
	}
	status.Conditions[i] = condition
}
