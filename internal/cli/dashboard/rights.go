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
	// reviewTimeout keeps a cluster that hangs from holding up the pages.
	reviewTimeout = 2 * time.Second
)

// rights remembers what the user may do. It only decides what a page offers: the API server judges every write.
type rights struct {
	cluster Cluster

	mu      sync.Mutex
	answers map[kube.Right]func() bool
	expires time.Time
}

func newRights(cluster Cluster) *rights { return &rights{cluster: cluster} }

// has asks for the right in the whole cluster first, and then in the namespace, since one answer there serves many objects.
func (r *rights) has(right kube.Right) bool {
	everywhere, inNamespace := right, right
	everywhere.Namespace, everywhere.Name, inNamespace.Name = "", "", ""
	return r.answer(everywhere)() || r.answer(inNamespace)() || r.answer(right)()
}

func (r *rights) answer(right kube.Right) func() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now := time.Now(); now.After(r.expires) {
		r.answers, r.expires = map[kube.Right]func() bool{}, now.Add(rightsKept)
	}
	if r.answers[right] == nil {
		r.answers[right] = sync.OnceValue(func() bool {
			// The answer is shared, so it must not end with the request that asked first.
			ctx, cancel := context.WithTimeout(context.Background(), reviewTimeout)
			defer cancel()
			allowed, err := r.cluster.May(ctx, right)
			// A button that is refused with its cause is better than one that is missing in an incident.
			return allowed || err != nil
		})
	}
	return r.answers[right]
}

// kilnRight is a right on one of Kiln's resources.
func kilnRight(verb, resource, namespace, name string) kube.Right {
	return kube.Right{Verb: verb, Group: api.GroupVersion.Group, Resource: resource, Namespace: namespace, Name: name}
}
