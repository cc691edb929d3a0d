package simulator

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// BehaviorAnnotation on a pod makes its containers behave as if their image had the value in its name.
const BehaviorAnnotation = "sandbox.kiln.dev/behavior"

// A Behavior is a word that decides what a container does when it is in the name of its image.
type Behavior string

// The behaviors. A container with none of them is ready at once; in a pod that does not always restart, it completes.
const (
	AsImage    Behavior = ""           // As an annotation, leaves it to the image.
	Healthy    Behavior = "healthy"    // As an annotation, mends a pod whatever its image.
	Unpullable Behavior = "unpullable" // ErrImagePull, then ImagePullBackOff.
	PullRetry  Behavior = "pullretry"  // A second each of ErrImagePull and ImagePullBackOff, then ready.
	BadConfig  Behavior = "badconfig"  // CreateContainerConfigError.
	Crash      Behavior = "crash"      // CrashLoopBackOff, after three restarts.
	Fail       Behavior = "fail"       // In a Job, exits with 1. Elsewhere the same as Crash.
	OOMOnce    Behavior = "oomonce"    // Ready for two seconds, killed for memory, then ready for good.
	OOMLoop    Behavior = "oomloop"    // Killed for memory again and again, and ready for two seconds in between.
	Evicted    Behavior = "evicted"    // Ready for two seconds, then evicted for its use of ephemeral storage.
	Rejected   Behavior = "rejected"   // The kubelet does not admit the pod, as for a forbidden sysctl.
	Unready    Behavior = "unready"    // Runs, and is never ready. In a Job, never completes.
	Flap       Behavior = "flap"       // Ready flips every second.
	Slow       Behavior = "slow"       // Ready, or complete, after two seconds.
	Lingering  Behavior = "lingering"  // Ignores SIGTERM, and so takes its whole grace period to terminate.
)

// behaviors is in the order in which they are looked for.
var behaviors = []Behavior{Unpullable, PullRetry, BadConfig, Crash, Fail, OOMOnce, OOMLoop, Evicted, Rejected, Unready, Flap, Slow, Lingering}

func behaviorOf(text string) Behavior {
	for _, behavior := range behaviors {
		if strings.Contains(text, string(behavior)) {
			return behavior
		}
	}
	return Healthy
}

// A step is a state that a container is in for a while. With no waiting and no terminated state, it runs.
type step struct {
	waiting    *corev1.ContainerStateWaiting
	terminated *corev1.ContainerStateTerminated
	ready      bool
	// crashes is how many times the container has crashed, unseen, on the way to this step.
	crashes int32
	// evicts ends the whole pod.
	evicts bool
	// lasts is zero for a step that lasts for ever.
	lasts time.Duration
	// back is how many steps to go back afterwards. Zero goes on to the next.
	back int
}

// script lists the steps of a behavior. The reasons and messages are those of a kubelet with containerd: the suite
// in test/node compares them.
func (b Behavior) script(pod *corev1.Pod, container *corev1.Container, completes bool) []step {
	done := step{ready: true}
	if completes {
		done = step{terminated: exited(0, "Completed")}
	}
	notFound := fmt.Sprintf(`rpc error: code = NotFound desc = failed to pull and unpack image %[1]q: `+
		`failed to resolve reference %[1]q: %[1]s: not found`, container.Image)
	pullFailed := step{waiting: waiting("ErrImagePull", notFound), lasts: time.Second}
	pullBackOff := waiting("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q: ErrImagePull: %s", container.Image, notFound))
	crashBackOff := waiting("CrashLoopBackOff", fmt.Sprintf("back-off 10s restarting failed container=%s pod=%s_%s(%s)",
		container.Name, pod.Name, pod.Namespace, pod.UID))
	serving := step{ready: true, lasts: 2 * time.Second}
	killed := step{terminated: exited(137, "OOMKilled"), lasts: 500 * time.Millisecond}
	restarts := pod.Spec.RestartPolicy != corev1.RestartPolicyNever

	switch b {
	case Unpullable:
		return []step{pullFailed, {waiting: pullBackOff}}
	case PullRetry:
		return []step{pullFailed, {waiting: pullBackOff, lasts: time.Second}, done}
	case BadConfig:
		return []step{{waiting: waiting("CreateContainerConfigError", `secret "settings" not found`)}}
	case Crash, Fail:
		if !restarts {
			return []step{{terminated: exited(1, "Error")}}
		}
		return []step{{waiting: crashBackOff, crashes: 4}}
	case OOMOnce, OOMLoop:
		if !restarts {
			return []step{serving, {terminated: killed.terminated}}
		}
		if b == OOMOnce {
			return []step{serving, killed, done}
		}
		// A kubelet restarts a container at once the first time, and backs off after that.
		return []step{serving, killed, serving, killed, {waiting: crashBackOff, lasts: 500 * time.Millisecond, back: 2}}
	case Evicted:
		return []step{serving, {evicts: true}}
	case Unready:
		return []step{{}}
	case Flap:
		return []step{{ready: true, lasts: time.Second}, {lasts: time.Second, back: 1}}
	case Slow:
		return []step{{lasts: 2 * time.Second}, done}
	default:
		return []step{done}
	}
}

func (s step) next(index int) int { return index + cmp.Or(-s.back, 1) }

func waiting(reason, message string) *corev1.ContainerStateWaiting {
	return &corev1.ContainerStateWaiting{Reason: reason, Message: message}
}

func exited(code int32, reason string) *corev1.ContainerStateTerminated {
	return &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason}
}
