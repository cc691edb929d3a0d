package dashboard

import (
	"context"
	"sync"
	"time"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/kube"
)

const (
	// rightsKept is how long it can take for a change of RBAC to show.
	rightsKept = 30 * time.Second
	// reviewTimeout and reviewPause keep a cluster that hangs from holding up the pages: after a review has failed, there is
	// no other for a while.
	reviewTimeout, reviewPause = 2 * time.Second, 5 * time.Second
)

// rights remembers what the user may do. It only decides what a page offers: the API server judges every write.
type rights struct {
	cluster Cluster

	mu       sync.Mutex
	answers  map[kube.Right]*answer
	failedAt time.Time
}

// answer is the last that the API server has said of a right. Its lock is held while it is asked.
type answer struct {
	mu      sync.Mutex
	allowed bool
	// time is zero if there has been no answer.
	time time.Time
}

func newRights(cluster Cluster) *rights {
	return &rights{cluster: cluster, answers: map[kube.Right]*answer{}}
}

// has asks for the right in the whole cluster first, and then in the namespace, since one answer there serves many objects.
// A right that is not known counts as given: a button that is refused with its cause is better than one that is off in an incident.
func (r *rights) has(right kube.Right) bool {
	everywhere, inNamespace := right, right
	everywhere.Namespace, everywhere.Name, inNamespace.Name = "", "", ""
	var allowed, known bool
	for _, wanted := range []kube.Right{everywhere, inNamespace, right} {
		allowed, known = r.review(wanted)
		if allowed {
			break
		}
	}
	return allowed || !known
}

func (r *rights) review(right kube.Right) (allowed, known bool) {
	a := r.answerFor(right)
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Since(a.time) > rightsKept && !r.paused() {
		// The answer is shared, so it must not end with the request that asked first.
		ctx, cancel := context.WithTimeout(context.Background(), reviewTimeout)
		defer cancel()
		if allowed, err := r.cluster.May(ctx, right); err == nil {
			a.allowed, a.time = allowed, time.Now()
		} else {
			r.pause()
		}
	}
	return a.allowed, !a.time.IsZero()
}

func (r *rights) answerFor(right kube.Right) *answer {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answers[right] == nil {
		r.answers[right] = &answer{}
	}
	return r.answers[right]
}

func (r *rights) pause() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failedAt = time.Now()
}

func (r *rights) paused() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Since(r.failedAt) < reviewPause
}

// kilnRight is a right on one of Kiln's resources.
func kilnRight(verb, resource, namespace, name string) kube.Right {
	return kube.Right{Verb: verb, Group: api.GroupVersion.Group, Resource: resource, Namespace: namespace, Name: name}
}
