package dashboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/cli/steer"
	"github.com/kiln-operator/kiln/internal/cli/track"
	"github.com/kiln-operator/kiln/internal/view"
)

const pingEvery, pingTimeout = 5 * time.Second, 10 * time.Second

// Cluster is the API server, as the user may use it. Its methods are called from several goroutines.
type Cluster interface {
	// Read does not block. Nobody changes what it returns.
	Read() Reading
	May(ctx context.Context, right kube.Right) (bool, error)
	// Steer edits the release with this UID, and says what it has done.
	Steer(ctx context.Context, name types.NamespacedName, uid types.UID, reason string, meant func(*api.BatchRelease) steer.Intent) (said string, err error)
}

// Reading is what is known of a cluster at one moment.
type Reading struct {
	view.Fleet
	// Rows are all that the fleet lists.
	Rows   []view.Row
	Unread []track.Unread
	// Broken is set while the watch of the releases is, or the API server does not answer. The rest may then be out of date.
	Broken error
}

// ReadingOf lists a fleet.
func ReadingOf(fleet view.Fleet) Reading {
	return Reading{Fleet: fleet, Rows: fleet.List(view.Filter{All: true}).Rows}
}

// watched is a Cluster that keeps up through watches, however many pages are open.
type watched struct {
	*kube.Client
	fleet *track.Fleet

	mu   sync.Mutex
	last Reading
	// pingErr is set if the last ping got no answer.
	pingErr error
}

// Watch follows the client's namespace, or all if it has none, until ctx ends.
func Watch(ctx context.Context, client *kube.Client) (Cluster, error) {
	fleet, err := track.OfFleet(ctx, client, true, false)
	if err != nil {
		return nil, err
	}
	fleet.Changed.Raise()
	w := &watched{Client: client, fleet: fleet}
	go wait.UntilWithContext(ctx, w.ping, pingEvery)
	return w, nil
}

// ping notices a connection that has died without a word, as when a VPN drops. To a watch, that looks like a quiet cluster.
func (w *watched) ping(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	err := w.Ping(ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pingErr = nil
	if errors.As(err, new(*url.Error)) {
		w.pingErr = err
	}
}

func (w *watched) Read() Reading {
	w.mu.Lock()
	defer w.mu.Unlock()
	select {
	case <-w.fleet.Changed:
		fleet, unread, broken := w.fleet.Read()
		w.last = ReadingOf(fleet)
		w.last.Unread, w.last.Broken = unread, broken
	default:
	}
	now := w.last
	now.Broken = cmp.Or(w.pingErr, now.Broken)
	return now
}

func (w *watched) Steer(ctx context.Context, name types.NamespacedName, uid types.UID, reason string, meant func(*api.BatchRelease) steer.Intent) (said string, err error) {
	client := w.In(name.Namespace)
	br, err := client.Releases().Get(ctx, name.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return "", fmt.Errorf("release %s has been deleted", name.Name)
	case err != nil:
		return "", err
	case br.UID != uid:
		return "", kube.Recreated(name.Name)
	}
	edit := meant(br).Edit
	_, err = client.Steer(ctx, br, reason, func(br *api.BatchRelease) (err error) {
		said, err = edit(br)
		return err
	})
	return said, err
}
