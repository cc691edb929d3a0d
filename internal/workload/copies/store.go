// Package copies reads and writes the ConfigMaps and Secrets of one workload: the originals, and Kiln's copies.
package copies

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/podconfig"
	"github.com/kiln-operator/kiln/internal/workload/patch"
)

// The rights to write Secrets are in config/rbac/copy-secrets, as they are given only on request.
//
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch;create;patch;delete

// Store is one workload's, which is given by its kind and name.
type Store struct {
	Cluster             *cluster.Cluster
	Namespace, Workload string
}

// Metadata is a client that reads no content.
func (s Store) Metadata(kind podconfig.Kind) metadata.ResourceInterface {
	return s.Cluster.Metadata.Resource(corev1.SchemeGroupVersion.WithResource(string(kind) + "s")).Namespace(s.Namespace)
}

// Get returns an object, or nil if there is none.
func (s Store) Get(ctx context.Context, id podconfig.ID) (found *podconfig.Object, err error) {
	if id.Kind == podconfig.Secret {
		var secret *corev1.Secret
		if secret, err = s.Cluster.Core.Secrets(s.Namespace).Get(ctx, id.Name, metav1.GetOptions{}); err == nil {
			return fromSecret(secret), nil
		}
	} else {
		var configMap *corev1.ConfigMap
		if configMap, err = s.Cluster.Core.ConfigMaps(s.Namespace).Get(ctx, id.Name, metav1.GetOptions{}); err == nil {
			return fromConfigMap(configMap), nil
		}
	}
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return nil, fmt.Errorf("reading %s: %w", id, err)
}

// GetCopy is Get for a name from a pod template. Anyone who may write that can put any name there, so an object that is not a
// copy for the workload counts as none.
func (s Store) GetCopy(ctx context.Context, id podconfig.ID) (*podconfig.Object, error) {
	o, err := s.Get(ctx, id)
	if o == nil || o.Workload != s.Workload {
		return nil, err
	}
	return o, nil
}

// List returns the workload's copies.
func (s Store) List(ctx context.Context, withSecrets bool) (map[podconfig.ID]*podconfig.Object, error) {
	found, options := map[podconfig.ID]*podconfig.Object{}, metav1.ListOptions{LabelSelector: api.LabelCopyFor + "=" + podconfig.OwnerLabel(s.Workload)}
	configMaps, err := s.Cluster.Core.ConfigMaps(s.Namespace).List(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("listing the copies of ConfigMaps: %w", err)
	}
	for i := range configMaps.Items {
		o := fromConfigMap(&configMaps.Items[i])
		found[o.ID] = o
	}
	if !withSecrets {
		return found, nil
	}
	secrets, err := s.Cluster.Core.Secrets(s.Namespace).List(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("listing the copies of Secrets: %w", err)
	}
	for i := range secrets.Items {
		o := fromSecret(&secrets.Items[i])
		found[o.ID] = o
	}
	return found, nil
}

// CreateCopy makes a copy. It has none of the original's labels and annotations, by which a deployment tool would prune
// it, or a sidecar load it a second time.
func (s Store) CreateCopy(ctx context.Context, o *podconfig.Object, owner metav1.OwnerReference) error {
	return s.create(ctx, o.Kind, o.Content, new(true), metav1.ObjectMeta{
		Name: o.Name, OwnerReferences: []metav1.OwnerReference{owner},
		Labels:      map[string]string{api.LabelCopyFor: podconfig.OwnerLabel(s.Workload)},
		Annotations: map[string]string{api.AnnotationCopyOf: o.Original, api.AnnotationWorkloadName: s.Workload},
	})
}

// CreateOriginal makes an original again from a copy.
func (s Store) CreateOriginal(ctx context.Context, name string, from *podconfig.Object) error {
	return s.create(ctx, from.Kind, from.Content, nil, metav1.ObjectMeta{Name: name})
}

func (s Store) create(ctx context.Context, kind podconfig.Kind, c podconfig.Content, immutable *bool, meta metav1.ObjectMeta) (err error) {
	if kind == podconfig.ConfigMap {
		_, err = s.Cluster.Core.ConfigMaps(s.Namespace).Create(ctx, &corev1.ConfigMap{ObjectMeta: meta, Data: c.Text, BinaryData: c.Binary, Immutable: immutable}, patch.CreateOptions)
	} else {
		if c.Type == corev1.SecretTypeServiceAccountToken {
			// One of that type must name its account, and is then filled in by a controller.
			c.Type = corev1.SecretTypeOpaque
		}
		_, err = s.Cluster.Core.Secrets(s.Namespace).Create(ctx, &corev1.Secret{ObjectMeta: meta, Data: c.Binary, Type: c.Type, Immutable: immutable}, patch.CreateOptions)
	}
	if err != nil {
		return fmt.Errorf("creating %s/%s: %w", kind, meta.Name, err)
	}
	return nil
}

// Adopt makes a workload the only owner of a copy.
func (s Store) Adopt(ctx context.Context, o *podconfig.Object, owner metav1.OwnerReference) error {
	body, err := patch.Metadata{UID: o.UID, Owners: []metav1.OwnerReference{owner}}.JSON()
	if err == nil {
		_, err = s.Metadata(o.Kind).Patch(ctx, o.Name, types.MergePatchType, body, patch.Options)
	}
	if err != nil {
		return fmt.Errorf("taking over %s: %w", o.ID, err)
	}
	return nil
}

// Delete removes a copy.
func (s Store) Delete(ctx context.Context, o *podconfig.Object) error {
	if err := patch.IgnoreGone(s.Metadata(o.Kind).Delete(ctx, o.Name, *metav1.NewPreconditionDeleteOptions(string(o.UID)))); err != nil {
		return fmt.Errorf("removing %s: %w", o.ID, err)
	}
	return nil
}

// Compare reads the two copies of a swap. One that was never made, as for an optional original, has no keys.
func (s Store) Compare(ctx context.Context, swap podconfig.Swap) (from, to podconfig.Content, err error) {
	read := func(name string) (podconfig.Content, error) {
		id := swap.Original.Named(name)
		if podconfig.IsAbsent(name) {
			return podconfig.Content{}, nil
		}
		o, err := s.GetCopy(ctx, id)
		if err != nil || o == nil {
			return podconfig.Content{}, cmp.Or(err, fmt.Errorf("%s no longer exists", id))
		}
		return o.Content, nil
	}
	if from, err = read(swap.From); err == nil {
		to, err = read(swap.To)
	}
	return from, to, err
}

func fromConfigMap(c *corev1.ConfigMap) *podconfig.Object {
	return objectOf(podconfig.ConfigMap, c.ObjectMeta, podconfig.Content{Text: c.Data, Binary: c.BinaryData})
}

func fromSecret(s *corev1.Secret) *podconfig.Object {
	return objectOf(podconfig.Secret, s.ObjectMeta, podconfig.Content{Binary: s.Data, Type: s.Type})
}

func objectOf(kind podconfig.Kind, meta metav1.ObjectMeta, content podconfig.Content) *podconfig.Object {
	o := &podconfig.Object{
		ID: podconfig.ID{Kind: kind, Name: meta.Name}, Content: content,
		UID: meta.UID, ResourceVersion: meta.ResourceVersion,
		Original: meta.Annotations[api.AnnotationCopyOf], Workload: meta.Annotations[api.AnnotationWorkloadName],
	}
	if len(meta.OwnerReferences) > 0 {
		o.Owner = meta.OwnerReferences[0].UID
	}
	return o
}
