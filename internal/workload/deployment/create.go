package deployment

import (
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/kiln-operator/kiln/internal/document"
	"github.com/kiln-operator/kiln/internal/objectname"
	"github.com/kiln-operator/kiln/internal/template"
	"github.com/kiln-operator/kiln/internal/workload"
)

// hash is the pod-template-hash for a revision's new set. It is in the native controller's alphabet, by which
// monitoring agents tell a Deployment's name from its set's. taken lists those that were passed over, because
// an earlier set was made with them.
func (d *driver) hash(revision string) (hash string, taken []string) {
	hash = rand.SafeEncodeString(revision)
	for slices.ContainsFunc(d.sets.own, func(rs set) bool { return rs.Labels[appsv1.DefaultDeploymentUniqueLabelKey] == hash }) {
		taken = append(taken, hash)
		hash = rand.SafeEncodeString(fmt.Sprintf("%010d", crc32.ChecksumIEEE([]byte(hash))))
	}
	return hash, taken
}

func (d *driver) createSet(revision string, p pin) workload.Write {
	object, err := d.newSet(revision, p)
	if err != nil {
		return workload.Fail{Err: err}
	}
	return workload.Described{Doing: "creating ReplicaSet " + object.Name, Write: workload.Create{In: d.sets.Children, Object: object}}
}

// trySet shows by a dry run that a new set would be stored with the template that it is given.
func (d *driver) trySet(revision string) workload.Write {
	object, err := d.newSet(revision, pin{})
	if err != nil {
		return workload.Fail{Err: err}
	}
	return workload.Create{In: d.sets.Children, Object: object, DryRun: func(answer *document.Document, err error) error {
		if err != nil {
			return fmt.Errorf("creating ReplicaSet %s: %w", object.Name, err)
		}
		if trimSet(answer, set{}).Template.Revision != revision {
			return errAltered
		}
		return nil
	}}
}

var errAltered = errors.New("an admission rule changes the pod template of new ReplicaSets, so that none matches the Deployment's; have it act on Deployments or pods instead")

// newSet is the ReplicaSet that the native controller would take for its own. Its template must equal
// the Deployment's but for the hash label, or the hand-back would replace every pod again.
func (d *driver) newSet(revision string, p pin) (*document.Document, error) {
	wanted, err := d.session.Template(d.state, revision)
	if err != nil {
		return nil, err
	}
	typed, err := wanted.Typed()
	if err != nil {
		return nil, err
	}
	hash, _ := d.hash(revision)
	meta := metav1.ObjectMeta{
		Name:        objectname.Suffixed(d.session.Name, "-"+hash),
		Labels:      merged(typed.Labels, map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: hash}, d.pinLabels(p)),
		Annotations: d.sizeAnnotations(),
	}
	owner := d.state.Object.Reference()
	owner.Controller, owner.BlockOwnerDeletion = new(true), new(true)
	meta.OwnerReferences = []metav1.OwnerReference{owner}
	if revision == d.state.Revision {
		var last int64
		for _, rs := range d.sets.own {
			last = max(last, rs.number)
		}
		meta.Annotations[annotationRevision] = strconv.FormatInt(last+1, 10)
	}
	return d.newChild("ReplicaSet", meta, wanted, appsv1.DefaultDeploymentUniqueLabelKey, hash, p.size)
}

// newChild makes a ReplicaSet or Deployment for the pods that match the Deployment's selector and one more label.
func (d *driver) newChild(kind string, meta metav1.ObjectMeta, pods template.Template, key, value string, size int32) (*document.Document, error) {
	pods, err := pods.WithLabel(key, value)
	if err != nil {
		return nil, err
	}
	type spec struct {
		Replicas        int32                 `json:"replicas"`
		MinReadySeconds int32                 `json:"minReadySeconds"`
		Selector        *metav1.LabelSelector `json:"selector"`
		Template        template.Template     `json:"template"`
	}
	selector := d.spec.Selector.DeepCopy()
	selector.MatchLabels = merged(selector.MatchLabels, map[string]string{key: value})
	return document.From(struct {
		metav1.TypeMeta
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     spec              `json:"spec"`
	}{metav1.TypeMeta{APIVersion: "apps/v1", Kind: kind}, meta, spec{size, d.spec.MinReadySeconds, selector, pods}})
}

// merged joins labels. Kiln's own that are empty are left out.
func merged(theirs map[string]string, ours ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, some := range ours {
		maps.Copy(all, some)
	}
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	for key, value := range theirs {
		if _, ok := all[key]; !ok {
			all[key] = value
		}
	}
	return all
}
