package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kiln-operator/kiln/internal/egress"
	"github.com/kiln-operator/kiln/internal/feed"
)

// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch

var (
	// ErrLoading means that the kubeconfig has not been read yet. The link's owner is notified when it has.
	ErrLoading = errors.New("the kubeconfig has not been read yet")
	// ErrKubeconfig marks a kubeconfig Secret that is missing or refused.
	ErrKubeconfig = errors.New("the kubeconfig")
)

// Pool shares the connections to other clusters, and closes each with its last link.
type Pool struct {
	ctx   context.Context
	local *Cluster
	guard egress.Guard

	mu      sync.Mutex
	remotes map[types.NamespacedName]*remote
}

type remote struct {
	secret *feed.Feed[*corev1.Secret, []byte]
	users  subscribers

	kubeconfig []byte
	cluster    *Cluster
	disconnect func()
	err        error
}

// NewPool reads kubeconfig Secrets from the local cluster. The guard says where they may lead.
func NewPool(ctx context.Context, local *Cluster, guard egress.Guard) *Pool {
	return &Pool{ctx: ctx, local: local, guard: guard, remotes: map[types.NamespacedName]*remote{}}
}

// Link is one user's way to a cluster.
type Link struct {
	// Cluster returns the connection for the Secret as it is now. It is another one after a rotation.
	Cluster func() (*Cluster, error)
	// Close ends the link.
	Close func()
}

// Link returns the way to the cluster that a target names. The empty name is the local one. notify is
// called when the cluster's Secret changes.
func (p *Pool) Link(namespace, name string, notify func()) Link {
	if name == "" {
		return Link{Cluster: func() (*Cluster, error) { return p.local, nil }, Close: func() {}}
	}
	key := types.NamespacedName{Namespace: namespace, Name: name + "-kubeconfig"}
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.remotes[key]
	if r == nil {
		r = &remote{disconnect: func() {}}
		p.remotes[key] = r
	}
	remove := r.users.add(notify)
	if r.secret == nil {
		value := func(secret *corev1.Secret, _ []byte) []byte { return secret.Data["value"] }
		r.secret = feed.Open(p.ctx, p.local.Core.Secrets(namespace), feed.Filter{Fields: "metadata.name=" + key.Name}, value, r.users.notify)
	}
	return Link{
		Cluster: func() (*Cluster, error) { return p.cluster(r, key.Name) },
		Close: sync.OnceFunc(func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			if remove() {
				r.secret.Close()
				r.disconnect()
				delete(p.remotes, key)
			}
		}),
	}
}

// Connect waits until the kubeconfig has been read, and returns the cluster. The connection lasts as long as the pool.
func (p *Pool) Connect(ctx context.Context, namespace, name string) (*Cluster, error) {
	changed := feed.NewSignal()
	link := p.Link(namespace, name, changed.Raise)
	c, err := link.Cluster()
	for errors.Is(err, ErrLoading) {
		select {
		case <-changed:
			c, err = link.Cluster()
		case <-ctx.Done():
			link.Close()
			return nil, context.Cause(ctx)
		}
	}
	if err != nil {
		link.Close()
	}
	return c, err
}

func (p *Pool) cluster(r *remote, secret string) (*Cluster, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	values, synced, err := r.secret.List()
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading Secret %s: %w", secret, err)
	case !synced:
		return nil, ErrLoading
	}
	var kubeconfig []byte
	if len(values) > 0 {
		kubeconfig = values[0]
	}
	if !bytes.Equal(kubeconfig, r.kubeconfig) {
		r.disconnect()
		r.kubeconfig, r.disconnect = kubeconfig, func() {}
		var disconnect func()
		r.cluster, disconnect, r.err = dial(p.ctx, p.guard, kubeconfig)
		if r.err == nil {
			r.disconnect = disconnect
		}
	}
	switch {
	case len(values) == 0:
		return nil, fmt.Errorf("%w Secret %s does not exist", ErrKubeconfig, secret)
	case len(kubeconfig) == 0:
		return nil, fmt.Errorf("%w Secret %s has no key \"value\"", ErrKubeconfig, secret)
	case r.err != nil:
		return nil, fmt.Errorf("%w in Secret %s %w", ErrKubeconfig, secret, r.err)
	}
	return r.cluster, nil
}
