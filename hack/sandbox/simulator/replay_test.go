package simulator

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var update = flag.Bool("update", false, "Write testdata/statuses.txt.")

func replay(image string, change func(*corev1.PodSpec)) *Replay {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"},
		Spec:       corev1.PodSpec{RestartPolicy: corev1.RestartPolicyAlways, Containers: []corev1.Container{{Name: "app", Image: image}}},
	}
	if change != nil {
		change(&pod.Spec)
	}
	return &Replay{Pod: pod}
}

func TestStatuses(t *testing.T) {
	var got strings.Builder
	record := func(title string, r *Replay, then ...func(*Replay)) {
		r.Run(6 * time.Second)
		for _, change := range then {
			change(r)
			r.Run(6 * time.Second)
		}
		fmt.Fprintf(&got, "# %s\n%s\n\n", title, strings.Join(r.Statuses, "\n"))
	}
	for _, behavior := range append([]Behavior{Healthy}, behaviors...) {
		record(string(behavior), replay(string(behavior), nil))
	}
	for _, behavior := range []Behavior{Healthy, Slow, Fail, OOMOnce} {
		record(string(behavior)+", in a Job", replay(string(behavior), func(spec *corev1.PodSpec) { spec.RestartPolicy = corev1.RestartPolicyNever }))
	}
	for _, behavior := range []Behavior{Slow, Crash} {
		record(string(behavior)+", as an init container", replay("app", func(spec *corev1.PodSpec) {
			spec.InitContainers = []corev1.Container{{Name: "setup", Image: string(behavior)}}
		}))
	}
	record("an image changed in place", replay("app:1", nil), func(r *Replay) { r.Pod.Spec.Containers[0].Image = "slow:2" })
	for _, container := range []string{"app", ""} {
		r := replay("app", nil)
		r.Missing = []Reference{{"secret", "late", container}}
		record("a late Secret, for "+cmp.Or(container, "a volume"), r, func(r *Replay) { r.Missing = nil })
	}

	g := NewWithT(t)
	if *update {
		g.Expect(os.WriteFile("testdata/statuses.txt", []byte(got.String()), 0o600)).To(Succeed())
	}
	g.Expect(os.ReadFile("testdata/statuses.txt")).To(BeEquivalentTo(got.String()))
}

func TestTimeToTerminate(t *testing.T) {
	preStop := func(seconds int64) func(*corev1.PodSpec) {
		return func(spec *corev1.PodSpec) {
			spec.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: seconds}}}
		}
	}
	for name, c := range map[string]struct {
		*Replay
		takes time.Duration
		phase corev1.PodPhase
	}{
		"an ordinary pod":                {replay("app", nil), 0, corev1.PodSucceeded},
		"a pod that never started":       {replay("badconfig", preStop(5)), 0, corev1.PodFailed},
		"a pod that sleeps":              {replay("app", preStop(5)), 5 * time.Second, corev1.PodSucceeded},
		"a pod that sleeps for too long": {replay("app", preStop(50)), 30 * time.Second, corev1.PodSucceeded},
		"a pod that ignores SIGTERM":     {replay("lingering", nil), 30 * time.Second, corev1.PodFailed},
	} {
		c.Run(time.Minute)
		c.Pod.DeletionTimestamp, c.Pod.DeletionGracePeriodSeconds = new(metav1.Now()), new(int64(30))
		c.Run(time.Minute)
		g := NewWithT(t)
		g.Expect(c.elapsed).To(Equal(c.takes), name)
		g.Expect(c.Pod.Status.Phase).To(Equal(c.phase), name)
	}
}
