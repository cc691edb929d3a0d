package batchrelease

import (
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/routing"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/kinds"
)

// memory is what the operator keeps of a release between passes: watches, and nothing that cannot be
// had again from the cluster.
type memory struct {
	uid types.UID
	// since is when this process began to work on the release, which it cannot before its watches have loaded.
	since  time.Time
	loaded bool
	// visibleSince is since when every target could be read. It is zero while one cannot.
	visibleSince time.Time
	open         func(target api.TargetRef) *connection
	// targets is in the order of spec.targets. It is nil until they are needed, and once the release has finished.
	targets []*connection
	// pods is how many they have in all.
	pods atomic.Int32
	// passQueued means that a watch has asked for a pass that has not begun yet.
	passQueued atomic.Bool
	// rollingBack means that the last pass decided on that phase.
	rollingBack atomic.Bool

	// written is the release as the last write returned it, until the cache has caught up.
	written   *api.BatchRelease
	writtenAt time.Time
	// unwritten is the status whose write was last put off, if none has been written since.
	unwritten *api.BatchReleaseStatus
	busy      bool
}

// memoryOf is called as a pass begins. A release that was created again under the same name starts afresh.
func (r *reconciler) memoryOf(br *api.BatchRelease) *memory {
	name := client.ObjectKeyFromObject(br)
	r.mu.Lock()
	m := r.memories[name]
	r.mu.Unlock()
	if m != nil && m.uid == br.UID {
		m.passQueued.Store(false)
		// Time without the rights policies, in which the operator did nothing, counts as time in which it was down.
		if m.since.Before(r.rights.Since()) {
			m.since, m.visibleSince = time.Now(), time.Time{}
		}
		return m
	}
	r.forget(name)
	m = &memory{uid: br.UID, since: time.Now()}
	notify := func() {
		// The pass that is queued may be from before the rollback began, and so be due later.
		if priority := m.priority(); !m.passQueued.Swap(true) || priority == urgent {
			r.enqueueAs(priority, name, r.debounce(m.pods.Load(), priority))
		}
	}
	podFailed := func() { r.enqueueAs(urgent, name, r.debounce(m.pods.Load(), urgent)) }
	m.open = func(target api.TargetRef) *connection {
		return &connection{
			link: r.pool.Link(name.Namespace, target.Cluster, notify),
			connect: func(c *cluster.Cluster) *workload.Session {
				session := workload.Open(r.ctx, c, kinds.For(target.GroupKind()), name.Namespace, target.Name, notify)
				session.OnPodFailure(podFailed)
				return session
			},
			connectRoutes: func(c *cluster.Cluster, subject routing.Subject) *routing.Session {
				return routing.Open(r.ctx, c, subject, notify)
			},
		}
	}
	r.mu.Lock()
	r.memories[name] = m
	r.mu.Unlock()
	return m
}

func (r *reconciler) forget(name types.NamespacedName) {
	r.mu.Lock()
	m := r.memories[name]
	delete(r.memories, name)
	r.mu.Unlock()
	r.retries.Forget(name)
	if m != nil {
		m.close()
		r.setBusy(m, false)
		r.checks.Ask(name, nil)
		r.sender.Forget(m.uid)
	}
}

func (r *reconciler) setBusy(m *memory, busy bool) {
	switch {
	case busy && !m.busy:
		r.busy.Add(1)
	case !busy && m.busy:
		r.busy.Add(-1)
	}
	m.busy = busy
}

func (m *memory) priority() int {
	if m.rollingBack.Load() {
		return urgent
	}
	return ordinary
}

func (m *memory) close() {
	for _, t := range m.targets {
		t.disconnect()
		t.link.Close()
	}
	m.targets = nil
}

// withProgress gives a release the state of its deadline as last decided. Otherwise the time in which a budget held it up
// would count against its version, for as long as the write of that was put off.
func (m *memory) withProgress(br *api.BatchRelease) *api.BatchRelease {
	if m.unwritten == nil {
		return br
	}
	decided := *br
	decided.Status.Progress = m.unwritten.Progress
	return &decided
}

// latest is the newer of the cached release and the one last written.
func (m *memory) latest(cached *api.BatchRelease) *api.BatchRelease {
	if m.written != nil {
		if order, err := resourceversion.CompareResourceVersion(m.written.ResourceVersion, cached.ResourceVersion); err == nil && order > 0 {
			return m.written.DeepCopy()
		}
	}
	m.written = nil
	return cached
}
