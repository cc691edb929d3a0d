// Package saved keeps Kiln's own ControllerRevisions beside a workload: the stable template with notes on it, the
// template before that, and the switch of the readiness gate.
package saved

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/feed"
	"github.com/kiln-operator/kiln/internal/objectname"
	"github.com/kiln-operator/kiln/internal/template"
	"github.com/kiln-operator/kiln/internal/workload/patch"
)

// +kubebuilder:rbac:groups=apps,resources=controllerrevisions,verbs=get;list;watch;create;patch;delete

// Revision is a ControllerRevision of Kiln's own: a saved template, or the switch of the readiness gate.
type Revision struct {
	Name     string
	Number   int64
	Template template.Template
	Notes    Notes

	uid           types.UID
	created       time.Time
	readinessGate bool
	// orphan means that it has no owner: it was restored, or its workload was deleted with --cascade=orphan.
	orphan bool
	// workload and policy are its labels.
	workload, policy string
}

// Trim makes a Revision for a watch.
func Trim(r *appsv1.ControllerRevision, previous Revision) Revision {
	parsed := previous.Template
	if parsed.Revision == "" {
		// Data that holds no template leaves the revision without one, so that nothing goes back to it.
		parsed, _ = template.FromRevision(r.Data.Raw)
	}
	return Revision{
		Name: r.Name, Number: r.Revision, Template: parsed, Notes: r.Annotations,
		uid: r.UID, created: r.CreationTimestamp.Time, readinessGate: r.Labels[api.LabelGate] == "true",
		orphan: len(r.OwnerReferences) == 0, workload: r.Labels[api.LabelWorkload], policy: r.Labels[api.LabelPolicy],
	}
}

// Store is one workload's revisions as a pass has read them. Its writes show at once, in All and in the feed.
type Store struct {
	Client appsclient.ControllerRevisionInterface
	Feed   *feed.Feed[*appsv1.ControllerRevision, Revision]
	// Owner is the workload. It is not their controller, and so leaves them out of its own history.
	Owner metav1.OwnerReference
	All   []Revision

	// obsolete are the saved templates of earlier workloads of the same name that are of no more use.
	obsolete []Revision
}

// Templates lists the saved templates, the stable one first.
func (s *Store) Templates() []Revision {
	templates := slices.DeleteFunc(slices.Clone(s.All), func(r Revision) bool { return r.readinessGate })
	slices.SortFunc(templates, func(a, b Revision) int { return cmp.Compare(b.Number, a.Number) })
	return templates
}

// Stable is the saved stable template, or the zero value.
func (s *Store) Stable() Revision {
	if templates := s.Templates(); len(templates) > 0 {
		return templates[0]
	}
	return Revision{}
}

// ReadinessGate returns the object whose existence has the traffic rule give new pods the readiness gate.
func (s *Store) ReadinessGate() (Revision, bool) {
	if i := slices.IndexFunc(s.All, func(r Revision) bool { return r.readinessGate }); i >= 0 {
		return s.All[i], true
	}
	return Revision{}, false
}

// CreateReadinessGate makes that object.
func (s *Store) CreateReadinessGate(ctx context.Context, notes Notes) (Revision, error) {
	return s.create(ctx, "gate", map[string]string{api.LabelGate: "true"}, notes, 0, []byte("{}"))
}

// SaveStable saves a template as the stable one. Notes that are empty are left out.
func (s *Store) SaveStable(ctx context.Context, stable template.Template, notes Notes, policy string) error {
	number, labels := s.Stable().Number+1, map[string]string{}
	maps.DeleteFunc(notes, func(_, value string) bool { return value == "" })
	if policy != "" {
		labels[api.LabelPolicy] = policy
	}
	_, err := s.create(ctx, fmt.Sprint(number), labels, notes, number, stable.RevisionData())
	return err
}

// AnnotateStable sets notes on the saved stable template, if there is one. An empty value removes one.
func (s *Store) AnnotateStable(ctx context.Context, notes Notes) error {
	stable, changes := s.Stable(), maps.Clone(notes)
	maps.DeleteFunc(changes, func(key, value string) bool { return stable.Notes[key] == value })
	if len(changes) == 0 || stable.uid == "" {
		return nil
	}
	if _, err := s.Patch(ctx, stable, patch.Metadata{Annotations: changes}); err != nil {
		return fmt.Errorf("annotating the saved template: %w", err)
	}
	return nil
}

// SetPolicy says on the saved templates which policy has the workload, for the rule that holds it again if it is
// deleted with --cascade=orphan and created anew.
func (s *Store) SetPolicy(ctx context.Context, policy string) error {
	for _, r := range s.Templates() {
		if r.policy == policy {
			continue
		}
		if _, err := s.Patch(ctx, r, patch.Metadata{Labels: map[string]string{api.LabelPolicy: policy}}); err != nil {
			return fmt.Errorf("labelling a saved template: %w", err)
		}
	}
	return nil
}

func (s *Store) create(ctx context.Context, suffix string, labels map[string]string, notes Notes, number int64, data []byte) (Revision, error) {
	labels[api.LabelWorkload] = string(s.Owner.UID)
	created, err := s.Client.Create(ctx, &appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{
			Name:   objectname.Suffixed(s.Owner.Name, fmt.Sprintf("-kiln-%.8s-%s", s.Owner.UID, suffix)),
			Labels: labels, Annotations: notes, OwnerReferences: []metav1.OwnerReference{s.Owner},
		},
		Revision: number, Data: runtime.RawExtension{Raw: data},
	}, patch.CreateOptions)
	if err != nil {
		return Revision{}, err
	}
	return s.wrote(created, Revision{}), nil
}

// Patch changes a revision's metadata. An orphan is given to the workload in the same write.
func (s *Store) Patch(ctx context.Context, r Revision, changes patch.Metadata) (Revision, error) {
	changes.UID = r.uid
	if r.orphan {
		if changes.Labels == nil {
			changes.Labels = map[string]string{}
		}
		changes.Labels[api.LabelWorkload], changes.Owners = string(s.Owner.UID), []metav1.OwnerReference{s.Owner}
	}
	body, err := changes.JSON()
	if err != nil {
		return r, err
	}
	patched, err := s.Client.Patch(ctx, r.Name, types.MergePatchType, body, patch.Options)
	if err != nil {
		return r, err
	}
	return s.wrote(patched, r), nil
}

// Delete removes revisions, and stops at the first error.
func (s *Store) Delete(ctx context.Context, revisions ...Revision) error {
	for _, r := range revisions {
		if err := patch.IgnoreGone(s.Client.Delete(ctx, r.Name, *metav1.NewPreconditionDeleteOptions(string(r.uid)))); err != nil {
			return err
		}
		s.Feed.Removed(r.Name, r.uid)
		s.All = s.without(r)
	}
	return nil
}

func (s *Store) wrote(written *appsv1.ControllerRevision, previous Revision) Revision {
	s.Feed.Wrote(written)
	r := Trim(written, previous)
	s.All = append(s.without(r), r)
	return r
}

func (s *Store) without(r Revision) []Revision {
	return slices.DeleteFunc(s.All, func(other Revision) bool { return other.uid == r.uid })
}
