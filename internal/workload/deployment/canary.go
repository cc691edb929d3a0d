package deployment

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/document"
	"github.com/kiln-operator/kiln/internal/feed"
	"github.com/kiln-operator/kiln/internal/objectname"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/template"
	"github.com/kiln-operator/kiln/internal/tracking"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/patch"
)

// canary is the Deployment that runs new pods beside the real one. Its name is fixed, so the API server
// itself rules out a second one, however stale a watch may be.
type canary struct {
	workload.Children
	name     string
	object   *workload.Object
	replicas int32
	// taken means that a Deployment that is not Kiln's has the name.
	taken bool
}

func (d *driver) readCanary(r *workload.Reader) error {
	c := &d.canary
	c.name, c.Client = objectname.Suffixed(r.Name, "-kiln-canary"), r.Client()
	traces := slices.ContainsFunc(d.sets.all, func(rs set) bool { return rs.Labels[api.LabelCanary] == "true" })
	if r.Change.Style != api.StyleCanary && !traces {
		return nil
	}
	var found []*workload.Object
	c.Feed, found = workload.Watch(r, "the canary", c.Client.In, feed.Filter{Fields: "metadata.name=" + c.name}, workload.Trim(api.LabelCanary))
	switch {
	case len(found) == 0 || found[0].Deleting:
	case slices.ContainsFunc(found[0].Owners, func(owner metav1.OwnerReference) bool { return owner.UID == d.state.UID }),
		// Deleting the Deployment with --cascade=orphan takes the canary's owner away.
		len(found[0].Owners) == 0 && found[0].Labels[api.LabelCanary] == "true":
		common, err := workload.Decode[workload.Common](found[0])
		if err != nil {
			return err
		}
		c.object, c.replicas = found[0], *common.Spec.Replicas
		d.state.CanaryUID, d.state.Leftovers = c.object.UID, true
	default:
		c.taken = true
	}
	return nil
}

func (c canary) owns(rs set) bool { return c.object != nil && rs.Controller() == c.object.UID }

func (c canary) set(all []set, revision string) types.UID {
	if i := slices.IndexFunc(all, func(rs set) bool { return c.owns(rs) && rs.Template.Revision == revision }); i >= 0 {
		return all[i].UID
	}
	return ""
}

// moveCanary creates, resizes or deletes the canary. One with another template is deleted, and made in the next pass.
func (d *driver) moveCanary(want *target.Canary) workload.Write {
	c := d.canary
	var write workload.Write
	switch {
	case want == nil && c.object == nil:
		return nil
	case want == nil || c.object != nil && c.object.Template.Revision != want.Revision:
		write = workload.Delete{In: c.Children, Object: c.object}
	case c.object == nil:
		pods, err := d.session.Template(d.state, want.Revision)
		write = workload.Fail{Err: err}
		if err == nil {
			// A rule may have been added since the release was vetted. Kiln would then delete its canary for having another template.
			write = workload.InOrder{d.tryCanary(pods), d.createCanary(pods, want.Size, nil)}
		}
	case c.replicas != want.Size:
		write = workload.Patch{In: c.Children, Object: c.object, Edits: []patch.Edit{patch.Set("/spec/replicas", want.Size)}}
	}
	write = workload.Described{Doing: "canary " + c.name, Write: write}
	if want != nil && want.Size > c.replicas {
		// A batch of 50%, and the Deployment scaled from 20 to 4: while the watch still shows 20, it would get 10 pods, not 2.
		return workload.InOrder{workload.Confirm{}, write}
	}
	return write
}

// tryCanary refuses if the canary could not be created, or would not run the template.
func (d *driver) tryCanary(pods template.Template) workload.Write {
	name := d.canary.name
	if d.canary.taken {
		return workload.Refusal(fmt.Sprintf("the name of its canary, %s, is taken by another Deployment", name))
	}
	return d.createCanary(pods, 1, func(answer *document.Document, err error) error {
		var refusal workload.Refusal
		switch {
		case apierrors.IsAlreadyExists(err):
			// It is the canary of the release that this one takes over from.
			return nil
		case errors.As(workload.Rejection(err), &refusal):
			return workload.Refusal(fmt.Sprintf("its canary %s cannot be created: %s", name, refusal))
		case err == nil && workload.Trim(api.LabelCanary)(answer, nil).Template.Revision != pods.Revision:
			return workload.Refusal(fmt.Sprintf("an admission rule would give its canary %s another pod template", name))
		}
		return err
	})
}

// createCanary gives the canary the Deployment's labels, which a cluster's rules may require.
func (d *driver) createCanary(pods template.Template, size int32, dryRun workload.Verdict) workload.Write {
	labels := maps.Clone(d.state.Object.Labels)
	maps.DeleteFunc(labels, func(key, _ string) bool { return tracking.IsLabel(key) })
	meta := metav1.ObjectMeta{
		Name:            d.canary.name,
		Labels:          merged(labels, map[string]string{api.LabelCanary: "true"}),
		OwnerReferences: []metav1.OwnerReference{d.state.Object.Reference()},
	}
	canary, err := d.newChild("Deployment", meta, pods, api.LabelCanary, "true", size)
	if err != nil {
		return workload.Fail{Err: err}
	}
	return workload.Create{In: d.canary.Children, Object: canary, DryRun: dryRun}
}
