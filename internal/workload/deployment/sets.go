package deployment

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/document"
	"github.com/kiln-operator/kiln/internal/template"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/patch"
)

// The native controller's annotations on a ReplicaSet.
const (
	annotationRevision = "deployment.kubernetes.io/revision"
	annotationDesired  = "deployment.kubernetes.io/desired-replicas"
	annotationMax      = "deployment.kubernetes.io/max-replicas"
)

// set is a ReplicaSet.
type set struct {
	*workload.Object
	size    int32
	number  int64
	failure string
	// lagging means that its controller has not seen its latest size.
	lagging bool
	err     error
}

func (rs set) pinned() bool { return rs.Labels[api.LabelPin] != "" }

// capped reports whether a set is kept from growing with its Deployment.
func (rs set) capped() bool { return rs.pinned() && rs.Labels[api.LabelPinStable] == "" }

// offItsPin reports whether a set has been resized against its pin, although the Deployment's size is the same.
func (rs set) offItsPin() bool {
	return rs.pinned() && rs.Annotations[annotationDesired] == rs.Labels[api.LabelPinAt] && rs.Labels[api.LabelPin] != workload.Itoa(rs.size)
}

// hasLeftovers reports whether a set has something of Kiln's to lose when the Deployment is let go. Under a policy, a set that
// loses its Deployment keeps its pin: a Deployment of the same name is held as it is created, and its controller would resize the sets.
func (d *driver) hasLeftovers(rs set) bool {
	underPolicy := d.state.Object.Labels[api.LabelPolicy] != ""
	switch rs.Controller() {
	case "":
		return rs.pinned() && !underPolicy
	case d.state.Object.UID:
		return (rs.pinned() || d.keepsAuthors(rs)) && (!d.state.Deleted || !underPolicy)
	}
	return false
}

type sets struct {
	workload.Children
	// all are those that the selector matches, and own the Deployment's, oldest first.
	all, own []set
}

var replicaSets = appsv1.SchemeGroupVersion.WithResource("replicasets")

var trimObject = workload.Trim(appsv1.DefaultDeploymentUniqueLabelKey, api.LabelCanary)

func trimSet(u *document.Document, previous set) set {
	rs := set{Object: trimObject(u, previous.Object)}
	rs.number, _ = strconv.ParseInt(rs.Annotations[annotationRevision], 10, 64)
	decoded, err := workload.Decode[appsv1.ReplicaSet](rs.Object)
	rs.size, rs.err = ptr.Deref(decoded.Spec.Replicas, 0), err
	rs.lagging = decoded.Status.ObservedGeneration < rs.Generation
	for _, c := range decoded.Status.Conditions {
		if c.Type == appsv1.ReplicaSetReplicaFailure && c.Status == corev1.ConditionTrue && decoded.Status.Replicas < rs.size {
			rs.failure = c.Message
		}
	}
	return rs
}

func (d *driver) readSets(r *workload.Reader) error {
	d.sets.Client = r.Cluster.Documents.In(r.Namespace, replicaSets)
	d.sets.Feed, d.sets.all = workload.Watch(r, "replicasets", d.sets.Client.In, r.Selected(), trimSet)
	d.sets.all = slices.DeleteFunc(d.sets.all, func(rs set) bool { return rs.Deleting })
	slices.SortStableFunc(d.sets.all, func(a, b set) int { return a.Created.Compare(b.Created.Time) })
	for _, rs := range d.sets.all {
		if rs.err != nil {
			return rs.err
		}
	}
	return nil
}

func listHistory(ctx context.Context, c *cluster.Cluster, namespace, selector string) (templates []template.Template, err error) {
	list, err := c.Documents.In(namespace, replicaSets).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		templates = append(templates, trimObject(&list.Items[i], nil).Template)
	}
	return templates, nil
}

// find returns the set with a template. Among several, the native controller too takes the oldest.
func (s sets) find(revision string) int {
	return slices.IndexFunc(s.own, func(rs set) bool { return rs.Template.Revision == revision })
}

func (s sets) total() int32 {
	var n int32
	for _, rs := range s.own {
		n += rs.size
	}
	return n
}

// pin is a set's size, and whether the pin rule is to keep it. A stable set takes up any growth of the Deployment.
type pin struct {
	size           int32
	pinned, stable bool
}

func (d *driver) pinLabels(p pin) map[string]string {
	labels := map[string]string{api.LabelPin: "", api.LabelPinAt: "", api.LabelPinStable: ""}
	if p.pinned {
		labels[api.LabelPin], labels[api.LabelPinAt] = workload.Itoa(p.size), workload.Itoa(d.state.Size)
		if p.stable {
			labels[api.LabelPinStable] = "true"
		}
	}
	return labels
}

// sizeAnnotations tell the native controller that a set is sized for the Deployment as it is now.
func (d *driver) sizeAnnotations() map[string]string {
	return map[string]string{annotationDesired: workload.Itoa(d.state.Size), annotationMax: workload.Itoa(d.state.Size + d.state.MaxSurge)}
}

func (d *driver) writeSet(rs set, p pin) workload.Write {
	edits := rs.SetLabels(d.pinLabels(p))
	if p.size != rs.size {
		edits = append(edits, patch.Set("/spec/replicas", p.size))
	}
	if !p.pinned {
		removed := map[string]string{api.AnnotationAuthor: ""}
		if d.keepsCopy(rs, api.AnnotationTakenOverBy) {
			removed[api.AnnotationTakenOverBy] = ""
		}
		edits = append(edits, rs.SetAnnotations(removed)...)
	}
	if len(edits) == 0 {
		return nil
	}
	write := workload.Patch{In: d.sets.Children, Object: rs.Object, Edits: append(edits, rs.SetAnnotations(d.sizeAnnotations())...)}
	return workload.Described{Doing: "sizing ReplicaSet " + rs.Name, Write: write}
}

// keepsAuthors reports whether a set still names people whom the Deployment no longer does.
func (d *driver) keepsAuthors(rs set) bool {
	return d.keepsCopy(rs, api.AnnotationAuthor) || d.keepsCopy(rs, api.AnnotationTakenOverBy)
}

// hadAuthors reports whether the Deployment may have been held for an edit, whose authors its controller copies to a set.
func (d *driver) hadAuthors() bool {
	return d.state.Hold == api.HoldHeld && d.state.Object.Labels[api.LabelAfterRelease] != ""
}

// confirmAuthors looks for a copy that the controller has made only a moment ago, which the watch may not show yet.
func (d *driver) confirmAuthors() workload.Write {
	current := d.sets.find(d.state.Revision)
	if current < 0 || !d.hadAuthors() {
		return nil
	}
	return workload.ConfirmAnnotation{In: d.sets.Children, Object: d.sets.own[current].Object, Key: api.AnnotationAuthor}
}

// keepsCopy reports whether a set still has the controller's copy of an annotation that the Deployment has lost.
func (d *driver) keepsCopy(rs set, key string) bool {
	return rs.Annotations[key] != "" && d.state.Object.Annotations[key] == ""
}

// unpinAll unpins the sets that have pods last, as until then they keep the others empty.
func (d *driver) unpinAll() workload.Write {
	pinned := slices.DeleteFunc(slices.Clone(d.sets.all), func(rs set) bool { return !d.hasLeftovers(rs) })
	slices.SortStableFunc(pinned, func(a, b set) int { return cmp.Compare(a.size, b.size) })
	var writes workload.InOrder
	for _, rs := range pinned {
		writes = append(writes, d.writeSet(rs, pin{size: rs.size}))
	}
	return writes
}

// tryPin shows by a dry run that the pin rule is there, if there is a set to try it on.
func (d *driver) tryPin() workload.Write {
	if len(d.sets.own) == 0 {
		return nil
	}
	rs := d.sets.own[len(d.sets.own)-1]
	edits := slices.Concat(rs.SetLabels(d.pinLabels(pin{size: rs.size + 1, pinned: true})), rs.SetAnnotations(d.sizeAnnotations()),
		[]patch.Edit{patch.Set("/spec/replicas", rs.size)})
	return workload.Patch{In: d.sets.Children, Object: rs.Object, Edits: edits, DryRun: func(answer *document.Document, err error) error {
		if err != nil {
			return workload.Rejection(err)
		}
		switch tried := trimSet(answer, set{}); {
		case tried.Controller() != rs.Controller():
			// The rule leaves an orphan alone.
			return workload.ErrStale
		case tried.size == rs.size && d.state.Hold != api.HoldOff:
			return workload.RulesMissing
		}
		return nil
	}}
}
