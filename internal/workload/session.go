package workload

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/document"
	"github.com/kiln-operator/kiln/internal/feed"
	"github.com/kiln-operator/kiln/internal/podconfig"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/template"
	"github.com/kiln-operator/kiln/internal/workload/podstate"
)

// Session watches one workload, by name, and acts on it. It is for one goroutine at a time.
type Session struct {
	Cluster         *cluster.Cluster
	Adapter         *Adapter
	Namespace, Name string
	// Change is the release that the session acts for, if any.
	Change Change

	ctx     context.Context
	notify  func()
	feeds   map[string]interface{ Close() }
	version string
	object  *feed.Feed[*document.Document, *Object]
	pods    *feed.Feed[*corev1.Pod, Pod]
	// last is the workload as last seen, by which its leftovers are found once it is gone.
	last *Object
	// selector is the workload's, as text.
	selector string
	// hashes maps the revisions that the workload has had to what its controller calls them.
	hashes    map[string]string
	templates map[string]template.Template
	// problem is why the last Act failed.
	problem       string
	budgetRefuses bool
	// existsSince is since when every Act has failed because something that it creates already exists.
	existsSince time.Time
	memory      podstate.Memory
	// mutation is a value for AnnotationMutated that could not be saved yet.
	mutation string
	// readinessGateDisabled is when the session last turned the readiness gate off.
	readinessGateDisabled time.Time
	// restored is the revision whose last apply has been restored.
	restored string
	// differences are between the two compared revisions, apart from images.
	compared    [2]string
	differences []template.Difference
	// summary is that of the shipment last summarized.
	summarized shipment
	summary    *api.Change
	// changedKeys has those that vetting has found in the swaps of config.
	changedKeys map[podconfig.Swap][]string
	config      releaseConfig
}

// Change is a release's part in one workload.
type Change struct {
	Release string
	Style   api.Style
	Target  api.Target
	// Created is when the release was created.
	Created time.Time
	// From and To are the revisions that the target's images and patch lead from and to.
	From, To string
	// Stable is the revision that was stable when the release started.
	Stable string
}

// Open starts a session, which lasts until Close or the end of ctx. notify is called whenever Observe
// may have something new, and must not block.
func Open(ctx context.Context, c *cluster.Cluster, adapter *Adapter, namespace, name string, notify func()) *Session {
	return &Session{
		Cluster: c, Adapter: adapter, Namespace: namespace, Name: name, ctx: ctx, notify: notify, memory: podstate.Memory{InPlace: adapter.InPlace},
		feeds: map[string]interface{ Close() }{}, hashes: map[string]string{}, templates: map[string]template.Template{},
	}
}

// Load opens a session and waits until it has something to say: a state that is not Loading, and
// that is Synced if it is Present and the workload's controller answers within a moment.
func Load(ctx context.Context, c *cluster.Cluster, adapter *Adapter, namespace, name string) (*Session, *State, error) {
	return LoadFor(ctx, c, adapter, namespace, name, Change{})
}

// LoadFor is Load, and also reads what only a certain change needs, such as the canary of the style Canary.
func LoadFor(ctx context.Context, c *cluster.Cluster, adapter *Adapter, namespace, name string, change Change) (*Session, *State, error) {
	changed := feed.NewSignal()
	s := Open(ctx, c, adapter, namespace, name, changed.Raise)
	s.Change = change
	timeout := time.After(3 * time.Second)
	for {
		state := s.Observe(time.Now())
		if state.Presence != target.Loading && (state.Presence != target.Present || state.Synced || timeout == nil) {
			return s, state, nil
		}
		select {
		case <-changed:
		case <-timeout:
			timeout = nil
		case <-ctx.Done():
			s.Close()
			return nil, nil, fmt.Errorf("reading %s %s: %w", adapter.Title, name, context.Cause(ctx))
		}
	}
}

// OnPodFailure has notify called, besides the session's own, when a pod begins to fail or restarts. Call it before Observe.
func (s *Session) OnPodFailure(notify func()) { s.memory.OnFailure = notify }

// Close ends the session's watches.
func (s *Session) Close() {
	for _, f := range s.feeds {
		f.Close()
	}
	clear(s.feeds)
}

// Client is the workload's resource, in the version that the session reads.
func (s *Session) Client() *document.Client { return s.clientFor(s.version) }

func (s *Session) clientFor(version string) *document.Client {
	return s.Cluster.Documents.In(s.Namespace, s.Adapter.GroupVersionResource(version))
}

func (s *Session) workloadName() string { return s.Adapter.WorkloadName(s.Name) }

// Version is the API version in which the session reads the workload.
func (s *Session) Version() string { return s.version }
