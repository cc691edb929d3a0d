package simulator

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A Replay simulates one pod in memory, on a clock of its own. With it a test sets the simulator's statuses beside
// those of a real kubelet.
type Replay struct {
	// Pod has the latest status. It may be changed between calls of Run, as may Missing.
	Pod     *corev1.Pod
	Missing []Reference
	// Statuses has each status so far, as Describe has it.
	Statuses []string

	memory  Pod
	elapsed time.Duration
}

// Run simulates for so long, or until nothing more would happen.
func (r *Replay) Run(duration time.Duration) {
	start := time.Unix(1e9, 0)
	for end := r.elapsed + duration; r.elapsed <= end; {
		d := r.memory.Decide(r.Pod, r.Missing, start.Add(r.elapsed))
		r.memory, r.Pod.Status = d.Pod, d.Status
		r.Statuses = slices.Compact(append(r.Statuses, Describe(r.Pod)))
		if d.Again.IsZero() {
			return
		}
		r.elapsed = d.Again.Sub(start)
	}
}

// Describe gives in one line what a controller can judge a pod by. It leaves out times, addresses and ids.
func Describe(pod *corev1.Pod) string {
	status := pod.Status
	words := []string{string(status.Phase), status.Reason, quoted(status.Message)}
	if pod.DeletionTimestamp != nil {
		words = append(words, "terminating")
	}
	for _, condition := range status.Conditions {
		if condition.Type == corev1.PodReady {
			words = append(words, "Ready="+string(condition.Status), condition.Reason)
		}
	}
	for _, c := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		words = append(words, "| "+c.Name+":", describeState(c.State))
		if c.RestartCount > 0 {
			words = append(words, fmt.Sprint("restarts=", c.RestartCount))
		}
		if c.LastTerminationState.Terminated != nil {
			words = append(words, "after", describeState(c.LastTerminationState))
		}
	}
	line := strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
	return strings.ReplaceAll(line, "("+string(pod.UID)+")", "(UID)")
}

func describeState(state corev1.ContainerState) string {
	switch {
	case state.Waiting != nil:
		return strings.TrimSpace(state.Waiting.Reason + " " + quoted(state.Waiting.Message))
	case state.Terminated != nil:
		return fmt.Sprintf("%s(%d)", state.Terminated.Reason, state.Terminated.ExitCode)
	default:
		return "running"
	}
}

func quoted(message string) string {
	if message == "" {
		return ""
	}
	return "<" + message + ">"
}
