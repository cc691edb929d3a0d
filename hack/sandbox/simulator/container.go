package simulator

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A container is how far one container has come in the script of its behavior.
type container struct {
	status corev1.ContainerStatus
	// behavior is empty until the script has begun.
	behavior Behavior
	index    int
	// until is when the step ends. It is zero for a step that does not.
	until   time.Time
	evicted bool
}

// advance takes at most one step, so that every step is written, however late the simulator is.
// A new image or behavior begins a new script.
func (c container) advance(spec *corev1.Container, behavior Behavior, script []step, now time.Time) container {
	switch {
	case c.behavior != behavior || c.status.Image != spec.Image:
		c.behavior, c.index = behavior, 0
	case !c.until.IsZero() && !now.Before(c.until):
		c.index = script[c.index].next(c.index)
	default:
		return c
	}
	return c.enter(spec, script[c.index], now)
}

// block keeps a container from starting, until advance is called.
func (c container) block(spec *corev1.Container, why *corev1.ContainerStateWaiting, now time.Time) container {
	c.behavior = ""
	return c.enter(spec, step{waiting: why}, now)
}

func (c container) enter(spec *corev1.Container, s step, now time.Time) container {
	c.until, c.evicted = time.Time{}, s.evicts
	if s.lasts > 0 {
		c.until = now.Add(s.lasts)
	}
	status, at := &c.status, timestamp(now)
	if status.State.Running != nil && (status.Image != spec.Image || s.waiting != nil) {
		c.terminate(exited(0, "Completed"), at)
	}
	if status.State.Terminated != nil {
		status.LastTerminationState, status.State = status.State, corev1.ContainerState{}
	}
	status.Name, status.Image = spec.Name, spec.Image
	for range s.crashes {
		c.start(at)
		c.terminate(exited(1, "Error"), at)
		status.LastTerminationState = status.State
	}
	if s.waiting != nil {
		status.State = corev1.ContainerState{Waiting: s.waiting}
	} else if status.State.Running == nil {
		c.start(at)
	}
	if s.terminated != nil {
		c.terminate(s.terminated, at)
	}
	status.Ready, status.Started = s.ready, new(status.State.Running != nil)
	return c
}

func (c *container) start(at metav1.Time) {
	if c.status.ContainerID != "" {
		c.status.RestartCount++
	}
	c.status.ImageID = "sandbox://" + c.status.Image
	c.status.ContainerID = fmt.Sprintf("sandbox://%s-%d", c.status.Name, c.status.RestartCount)
	c.status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: at}}
}

// terminate ends a container that is running.
func (c *container) terminate(how *corev1.ContainerStateTerminated, at metav1.Time) {
	terminated := *how
	terminated.ContainerID, terminated.StartedAt, terminated.FinishedAt = c.status.ContainerID, c.status.State.Running.StartedAt, at
	c.status.State = corev1.ContainerState{Terminated: &terminated}
	c.status.Ready, c.status.Started = false, new(false)
}

// timestamp is as exact as the API keeps it, so that a status that was written compares equal when it is read.
func timestamp(now time.Time) metav1.Time { return metav1.NewTime(now).Rfc3339Copy() }
