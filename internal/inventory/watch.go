package inventory

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/feed"
	"github.com/kiln-operator/kiln/internal/workload"
)

const (
	slowestRetry = 10 * time.Second
	// notServedRetry is how long a kind that is not installed is left alone. Most clusters never get Kruise.
	notServedRetry = 30 * time.Second
)

// kindWatch is the watch of one kind's metadata, in one namespace or in all. It has a reflector of its own, and
// not a feed's: its list may be large and slow, its kind may not be installed, and a short outage is no news.
type kindWatch struct {
	// Store has nil for a workload that the inventory leaves out.
	*feed.Store[*metav1.PartialObjectMetadata, *Workload]
	client    metadata.Interface
	adapter   *workload.Adapter
	namespace string
	// answered is closed by the first list, or its failure.
	answered     chan struct{}
	markAnswered func()
	outage       outage
	// streaming means that the latest list was asked for as a stream.
	streaming atomic.Bool
}

func newKindWatch(client metadata.Interface, adapter *workload.Adapter, namespace string, inv *Inventory) *kindWatch {
	k := &kindWatch{client: client, adapter: adapter, namespace: namespace, outage: outage{changed: inv.reportOutage}, answered: make(chan struct{})}
	k.Store = feed.NewStore(k.trim, inv.publish)
	k.markAnswered = sync.OnceFunc(func() { close(k.answered) })
	return k
}

func (k *kindWatch) trim(object *metav1.PartialObjectMetadata, _ *Workload) *Workload {
	if object.DeletionTimestamp != nil || object.Labels[api.LabelCanary] == "true" {
		return nil
	}
	ref := api.TargetRef{APIVersion: k.adapter.GroupKind.Group + "/", Kind: k.adapter.GroupKind.Kind, Name: object.Name}
	return &Workload{
		Key: KeyOf(object.Namespace, ref), UID: object.UID, Generation: object.Generation, Labels: object.Labels,
		OwnPartition: object.Annotations[api.AnnotationBorrowedPartition], Authors: object.Annotations[api.AnnotationAuthor],
		TakenOverBy: object.Annotations[api.AnnotationTakenOverBy],
	}
}

func (k *kindWatch) run(ctx context.Context) {
	// The reflector would log a kind that is not installed on every retry.
	quiet := logr.Discard()
	cache.NewReflectorWithOptions(&cache.ListWatch{ListWithContextFunc: k.list, WatchFuncWithContext: k.watch}, nil, k, cache.ReflectorOptions{
		Name: "inventory", Logger: &quiet,
		Backoff: &wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 10, Cap: slowestRetry},
	}).RunWithContext(logr.NewContext(ctx, quiet))
}

func (k *kindWatch) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	// A list from a lagging cache could be older than what an earlier operator wrote.
	options.ResourceVersion = ""
	k.streaming.Store(false)
	k.outage.begin(nil)
	list, err := served(k, k.namespace, func(c metadata.ResourceInterface) (*metav1.PartialObjectMetadataList, error) {
		return c.List(ctx, options)
	})
	switch {
	case apierrors.IsNotFound(err):
		if err := k.Replace(nil, ""); err != nil {
			return nil, err
		}
		k.outage.end()
		select {
		case <-time.After(notServedRetry):
		case <-ctx.Done():
		}
	case err != nil:
		k.fail(err)
	}
	return list, err
}

func (k *kindWatch) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	streamed := options.SendInitialEvents != nil
	k.streaming.Store(streamed)
	k.outage.begin(nil)
	w, err := served(k, k.namespace, func(c metadata.ResourceInterface) (watch.Interface, error) { return c.Watch(ctx, options) })
	switch {
	case feed.RetriedAsStream(err):
		// No plain list will report this. A kind whose conversion webhook is down is throttled for as long as that lasts.
		k.fail(err)
	case streamed:
		// Whether it has worked shows later: in Replace, or in the plain list that it falls back to.
	case err != nil:
		k.outage.begin(err)
	default:
		k.outage.end()
	}
	return w, err
}

// Replace is for the reflector.
func (k *kindWatch) Replace(items []any, version string) error {
	err := k.Store.Replace(items, version)
	// A streamed list goes on as the watch. After a plain one, the watch has yet to be opened.
	if k.streaming.Load() {
		k.outage.end()
	}
	k.markAnswered()
	return err
}

// served makes a request through the first version of the kind that the cluster serves.
func served[T any](k *kindWatch, namespace string, request func(metadata.ResourceInterface) (T, error)) (answer T, err error) {
	for _, version := range k.adapter.Versions {
		answer, err = request(k.client.Resource(k.adapter.GroupVersionResource(version)).Namespace(namespace))
		if !apierrors.IsNotFound(err) {
			break
		}
	}
	return answer, err
}

func (k *kindWatch) fail(err error) {
	k.SetError(err)
	k.outage.begin(err)
	k.markAnswered()
}

// listError says why the kind has never been listed.
func (k *kindWatch) listError() error {
	if synced, err := k.Status(); !synced && err != nil {
		return fmt.Errorf("listing %s.%s: %w", k.adapter.Resource, k.adapter.GroupKind.Group, err)
	}
	return nil
}

// err says why the kind has never been listed, or has not been watched for a while.
func (k *kindWatch) err() error {
	if err := k.listError(); err != nil {
		return err
	}
	if err := k.outage.err(); err != nil {
		return fmt.Errorf("watching %s.%s: %w", k.adapter.Resource, k.adapter.GroupKind.Group, err)
	}
	return nil
}

// refresh returns no error for a kind that is not served, or whose first list has failed: err reports that.
func (k *kindWatch) refresh(ctx context.Context, namespace, fields string) error {
	list, err := served(k, namespace, func(c metadata.ResourceInterface) (*metav1.PartialObjectMetadataList, error) {
		return c.List(ctx, metav1.ListOptions{FieldSelector: fields})
	})
	switch {
	case err == nil:
		for i := range list.Items {
			k.Wrote(&list.Items[i])
		}
	case !apierrors.IsNotFound(err) && k.listError() == nil:
		return fmt.Errorf("reading %s: %w", k.adapter.Resource, err)
	}
	return nil
}
