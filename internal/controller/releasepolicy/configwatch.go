package releasepolicy

import (
	"context"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/feed"
	"github.com/kiln-operator/kiln/internal/podconfig"
	"github.com/kiln-operator/kiln/internal/workload/copies"
)

// configWatches keep the resource versions of ConfigMaps or Secrets, and no content, in the namespaces where a policy needs them.
type configWatches struct {
	// ctx outlives a pass.
	ctx     context.Context
	cluster *cluster.Cluster
	// wake asks for a pass of a policy. It is set before the first.
	wake func(types.NamespacedName)

	mu   sync.Mutex
	open map[watchKey]*configWatch
}

type watchKey struct {
	namespace string
	kind      podconfig.Kind
}

type configWatch struct {
	*feed.Feed[*metav1.PartialObjectMetadata, string]
	policies sets.Set[string]
}

// use says which kinds a policy needs from now on. The last policy to give a watch up closes it.
func (c *configWatches) use(policy types.NamespacedName, kinds sets.Set[podconfig.Kind]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, kind := range []podconfig.Kind{podconfig.ConfigMap, podconfig.Secret} {
		key := watchKey{policy.Namespace, kind}
		switch w := c.open[key]; {
		case w == nil && kinds.Has(kind):
			client := copies.Store{Cluster: c.cluster, Namespace: key.namespace}.Metadata(kind)
			version := func(o *metav1.PartialObjectMetadata, _ string) string { return o.ResourceVersion }
			c.open[key] = &configWatch{feed.Open(c.ctx, client, feed.Filter{}, version, func() { c.notify(key) }), sets.New(policy.Name)}
		case kinds.Has(kind):
			w.policies.Insert(policy.Name)
		case w != nil && w.policies.Delete(policy.Name).Len() == 0:
			w.Close()
			delete(c.open, key)
		}
	}
}

func (c *configWatches) notify(key watchKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w := c.open[key]; w != nil {
		for name := range w.policies {
			c.wake(types.NamespacedName{Namespace: key.namespace, Name: name})
		}
	}
}

// compare reports whether an object no longer has its version, which is empty for one that did not exist. If a watch is
// broken, that cannot be told. One that is still loading will ask for a pass.
func (c *configWatches) compare(namespace string, versions map[podconfig.ID]string) (changed, broken bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	changed = slices.ContainsFunc(slices.Collect(maps.Keys(versions)), func(id podconfig.ID) bool {
		w := c.open[watchKey{namespace, id.Kind}]
		if w == nil {
			return true
		}
		synced, err := w.Status()
		broken = broken || err != nil
		return synced && w.Get(namespace, id.Name) != versions[id]
	})
	return changed, broken
}
