package releasepolicy

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/class"
	"github.com/kiln-operator/kiln/internal/policy"
)

// memory is what is kept of a policy between passes: nothing that cannot be had again from the cluster.
type memory struct {
	uid types.UID
	// since is when generation was first seen.
	generation int64
	since      time.Time
	// problem is why the last creation of a release failed.
	problem string
	// workloads is nil before the first pass.
	workloads map[types.UID]*workloadMemory
	// unheldWrite is when a watched workload was seen to change without being held. A probe clears it.
	unheldWrite time.Time
	// preflight is nil until a pass of this generation has looked at the strategy, and again while it is sound.
	preflight *preflight
	sound     bool
	// class is the one that those two are about.
	class class.Class
}

// workloadMemory is the same for one of the policy's workloads.
type workloadMemory struct {
	// template is valid for as long as the workload matches templateKey.
	template    *policy.Template
	templateKey templateKey
	// config is nil unless the workload's config is the policy's concern.
	config *configMemory
	// problem is why the last try to label it failed.
	problem string
	// rolling means that it was armed in the middle of a rollout, so that its stable template is still to change.
	rolling bool
	// recheck means that its saved templates may be another workload's, or lack what an apply or a newer Kiln would add.
	recheck bool
	// watchedGeneration is its generation at the last pass, if it was watched and not held.
	watchedGeneration int64
	// nameTaken means that the last try to label it failed to create an object, because one of that name exists.
	nameTaken bool
}

// templateKey is all that can change what was read of a held workload.
type templateKey struct {
	generation int64
	lock       string
	// ownPause and ownPartition are the owner's values of the fields that the hold has borrowed.
	ownPause, ownPartition string
	// lastRelease may have changed the stable template, or the list of rejected ones.
	lastRelease types.UID
}

func (r *reconciler) memoryOf(rp *api.ReleasePolicy) *memory {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := client.ObjectKeyFromObject(rp)
	m := r.memories[name]
	if m == nil || m.uid != rp.UID {
		m = &memory{uid: rp.UID}
		r.memories[name] = m
		r.retries.Forget(name)
	}
	if m.generation != rp.Generation {
		m.generation, m.since, m.preflight, m.sound = rp.Generation, time.Now(), nil, false
	}
	return m
}

func (r *reconciler) forget(name types.NamespacedName) {
	r.configWatches.use(name, nil)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.memories, name)
	r.polling.Delete(name)
	r.retries.Forget(name)
}

// known lists the policies that have had a pass. Any other in this manager's shard is about to have one.
func (r *reconciler) known() []types.NamespacedName {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.memories))
}

// update returns the memory of a workload, brought up to date.
func (m *memory) update(rp *api.ReleasePolicy, w policy.Workload, generation int64) *workloadMemory {
	wm := cmp.Or(m.workloads[w.UID], &workloadMemory{})
	if !w.Armed(rp.Name) || w.Hold() != api.HoldWatching {
		wm.watchedGeneration, wm.recheck = 0, false
		return wm
	}
	// A workload that appears with the policy's labels has been restored.
	restored := m.workloads != nil && m.workloads[w.UID] == nil
	wm.recheck = wm.recheck || restored || rp.Generation != rp.Status.ObservedGeneration
	if wm.watchedGeneration != 0 && wm.watchedGeneration != generation {
		m.unheldWrite = time.Now()
	}
	wm.watchedGeneration = generation
	return wm
}
