package simulator

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A Pod is what the simulated kubelet remembers of a pod. The zero value is a pod that it has not seen yet.
type Pod struct {
	containers map[string]container
	// deleted is when the pod was first seen terminating.
	deleted time.Time
}

// A Decision is what a kubelet would do about a pod now.
type Decision struct {
	// Pod is what to remember once Status is written.
	Pod    Pod
	Status corev1.PodStatus
	// Delete says that the containers have stopped, so the pod can go.
	Delete bool
	// Again is when to decide again if nothing changes. It is zero if there is no need.
	Again time.Time
}

// lookAgain is how often a missing Secret or ConfigMap is looked for.
const lookAgain = 250 * time.Millisecond

// Decide works out a pod's status. It is pure. Missing lists those of References that do not exist.
func (p Pod) Decide(pod *corev1.Pod, missing []Reference, now time.Time) Decision {
	d := Decision{Pod: Pod{containers: map[string]container{}, deleted: p.deleted}, Status: *pod.Status.DeepCopy()}
	maps.Copy(d.Pod.containers, p.containers)
	switch {
	case pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		d.Delete = pod.DeletionTimestamp != nil
	case pod.DeletionTimestamp != nil:
		d.stop(pod, now)
	case len(p.containers) == 0 && hasBehavior(pod, Rejected):
		d.Status = corev1.PodStatus{
			Phase: corev1.PodFailed, QOSClass: pod.Status.QOSClass, StartTime: new(timestamp(now)),
			Reason: "SysctlForbidden", Message: `Pod was rejected: forbidden sysctl: "kernel.msgmax" not allowlisted`,
		}
	default:
		d.run(pod, missing, now)
	}
	return d
}

func (d *Decision) run(pod *corev1.Pod, missing []Reference, now time.Time) {
	initialized, evicted := true, false
	for i, spec := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		c, init := d.Pod.containers[spec.Name], i < len(pod.Spec.InitContainers)
		behavior, completes := behaviorIn(pod, &spec), pod.Spec.RestartPolicy != corev1.RestartPolicyAlways
		if init {
			behavior, completes = behaviorOf(spec.Image), !isSidecar(spec)
		}
		blocked := waitsFor(missing, spec.Name)
		switch {
		case !initialized && c.behavior == "":
			c = c.block(&spec, waiting("PodInitializing", ""), now)
		case blocked != nil && c.behavior == "":
			c, d.Again = c.block(&spec, blocked, now), now.Add(lookAgain)
		default:
			c = c.advance(&spec, behavior, behavior.script(pod, &spec, completes), now)
		}
		if init {
			c.status.Ready = c.status.Ready || succeeded(c.status)
			initialized = initialized && c.status.Ready
		}
		if !c.until.IsZero() && (d.Again.IsZero() || c.until.Before(d.Again)) {
			d.Again = c.until
		}
		d.Pod.containers[spec.Name], evicted = c, evicted || c.evicted
	}
	if evicted {
		d.terminate(true, now)
		d.loseContainers()
		d.Status.Reason, d.Status.Message = "Evicted", "Pod ephemeral local storage usage exceeds the total limit of containers 1Mi. "
	}
	d.report(pod, evicted, now)
}

// stop leaves the containers running, and the pod as Ready as it was, for as long as they take to terminate.
func (d *Decision) stop(pod *corev1.Pod, now time.Time) {
	d.Pod.deleted = cmp.Or(d.Pod.deleted, now)
	var takes time.Duration
	for _, spec := range pod.Spec.Containers {
		c := d.Pod.containers[spec.Name]
		grace := time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second
		switch {
		case c.status.State.Running == nil:
		case behaviorIn(pod, &spec) == Lingering:
			takes = grace
		case spec.Lifecycle != nil && spec.Lifecycle.PreStop != nil && spec.Lifecycle.PreStop.Sleep != nil:
			takes = max(takes, min(grace, time.Duration(spec.Lifecycle.PreStop.Sleep.Seconds)*time.Second))
		}
	}
	if end := d.Pod.deleted.Add(takes); now.Before(end) {
		d.Again = end
		return
	}
	d.terminate(hasBehavior(pod, Lingering), now)
	d.report(pod, true, now)
	d.Delete = true
}

// terminate ends the containers that run: by SIGKILL, or in good order.
func (d *Decision) terminate(killed bool, now time.Time) {
	for name, c := range d.Pod.containers {
		switch {
		case c.status.State.Running == nil:
		case killed:
			c.terminate(exited(137, "Error"), timestamp(now))
		default:
			c.terminate(exited(0, "Completed"), timestamp(now))
		}
		d.Pod.containers[name] = c
	}
	d.Again = time.Time{}
}

// loseContainers reports the containers of an evicted pod as a kubelet mostly does: it removes them before it has
// read how they ended, and counts that as a restart.
func (d *Decision) loseContainers() {
	lost := func(message string) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "ContainerStatusUnknown", Message: message}}
	}
	for name, c := range d.Pod.containers {
		if c.evicted {
			c.status.RestartCount++
			c.status.State = lost("The container could not be located when the pod was terminated")
			c.status.LastTerminationState = lost("The container could not be located when the pod was deleted.  The container used to be Running")
			d.Pod.containers[name] = c
		}
	}
}

func behaviorIn(pod *corev1.Pod, spec *corev1.Container) Behavior {
	return behaviorOf(cmp.Or(pod.Annotations[BehaviorAnnotation], spec.Image))
}

func hasBehavior(pod *corev1.Pod, behavior Behavior) bool {
	return slices.ContainsFunc(pod.Spec.Containers, func(spec corev1.Container) bool { return behaviorIn(pod, &spec) == behavior })
}

func isSidecar(spec corev1.Container) bool {
	return spec.RestartPolicy != nil && *spec.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

func succeeded(status corev1.ContainerStatus) bool {
	return status.State.Terminated != nil && status.State.Terminated.ExitCode == 0
}
