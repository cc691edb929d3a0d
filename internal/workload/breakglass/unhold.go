// Package breakglass takes a workload away from Kiln with no operator and no admission rule at work.
package breakglass

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/admission/rule"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/patch"
)

// Labelled lists the workloads of one kind that have a hold label. The empty namespace is all. A kind
// that the cluster does not serve has none.
func Labelled(ctx context.Context, c *cluster.Cluster, adapter *workload.Adapter, namespace string) ([]metav1.ObjectMeta, error) {
	items, _, err := adapter.List(ctx, c, namespace, metav1.ListOptions{LabelSelector: api.LabelHold})
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", adapter.Resource, err)
	}
	found := make([]metav1.ObjectMeta, len(items))
	for i, item := range items {
		found[i] = metav1.ObjectMeta{Namespace: item.Namespace, Name: item.Name, Labels: item.Labels}
	}
	return found, nil
}

// Permitted fails if RBAC or an admission rule forbids the user to take the workload over. Any other error of its dry run
// says nothing, and must not keep anyone from trying.
func Permitted(ctx context.Context, s *workload.Session) error {
	_, err := s.Client().Patch(ctx, s.Name, types.MergePatchType, holdPatch(api.HoldOff), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
	if apierrors.IsForbidden(err) {
		return err
	}
	return nil
}

// Unhold ends a workload's hold from the client alone: it returns what was borrowed and removes pins,
// readiness gates and canary. The workload's own controller then takes every pod to the template. The hold
// label is left at off, or with HoldNone removed. Where it is left at off, a user who may not watch the
// pods or nodes still gets the fields back, and the rest is left for the operator.
func Unhold(ctx context.Context, s *workload.Session, label api.Hold) error {
	// With the label off, no rule acts on the workload and a running operator lets go of it.
	off, err := s.Client().Patch(ctx, s.Name, types.MergePatchType, holdPatch(api.HoldOff), metav1.PatchOptions{})
	if err != nil {
		return fmt.Errorf("labelling %s %s: %w", s.Adapter.Title, s.Name, err)
	}
	// The workload's controller, and perhaps the operator, are writing too.
	backoff := wait.Backoff{Duration: 20 * time.Millisecond, Factor: 1.3, Jitter: 0.5, Steps: 20}
	err = retry.OnError(backoff, workload.IsStale, func() error {
		state := s.Observe(time.Now())
		if apierrors.IsForbidden(state.WatchErr) && label == api.HoldOff {
			return nil
		}
		if state.Presence == target.Loading || state.Presence == target.Unreachable {
			return fmt.Errorf("%w: %s", workload.ErrStale, state.Trouble)
		}
		var gated []string
		for _, pod := range state.Live(func(pod workload.Pod) bool { return pod.Gated }) {
			gated = append(gated, pod.Name)
		}
		return s.Act(ctx, state, target.Goal{Intent: target.CleanUp, LetServe: gated})
	})
	if err != nil {
		return err
	}
	err = retry.OnError(backoff, workload.IsStale, func() error {
		err := returnFields(ctx, s, s.Version(), label)
		if err != nil && s.Adapter.Reroute != nil && s.Adapter.Reroute(err) != "" {
			return returnFields(ctx, s, s.Adapter.Reroute(err), label)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("returning the fields of %s %s: %w", s.Adapter.Title, s.Name, err)
	}
	if label != api.HoldNone || !s.Adapter.CopiesAnnotations || off.Annotations[api.AnnotationTakenOverBy] == "" {
		return nil
	}
	return retry.OnError(backoff, workload.IsStale, func() error { return removeCopiedName(ctx, s, off.Generation) })
}

// removeCopiedName takes the name of whoever took the workload over off the objects to which its controller has copied it. That
// must first have seen the annotation go, in a generation after the one that added it.
func removeCopiedName(ctx context.Context, s *workload.Session, added int64) error {
	state := s.Observe(time.Now())
	if state.Presence != target.Present {
		return nil
	}
	common, err := workload.Decode[workload.Common](state.Object)
	if err != nil || common.Status.ObservedGeneration <= added {
		return cmp.Or(err, workload.ErrStale)
	}
	return s.Act(ctx, state, target.Goal{Intent: target.CleanUp})
}

// holdPatch removes the authors too, so that a Deployment's controller stops copying them before the copies are removed.
func holdPatch(hold api.Hold) []byte {
	return fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q},"annotations":{%q:null}}}`, api.LabelHold, hold, api.AnnotationAuthor)
}

// returnFields does in the client what the hold rule does at a hand-back, as the rule may be a webhook that is down.
func returnFields(ctx context.Context, s *workload.Session, version string, label api.Hold) error {
	client := s.Cluster.Dynamic.Resource(s.Adapter.GroupVersionResource(version)).Namespace(s.Namespace)
	object, err := client.Get(ctx, s.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	rule.Return(object)
	labels := object.GetLabels()
	for key := range labels {
		// The keep-config rule goes by that one, to end the use of the copies with the next template.
		if strings.HasPrefix(key, "kiln.dev/") && key != api.LabelHasConfigCopies {
			delete(labels, key)
		}
	}
	if label != api.HoldNone && labels != nil {
		labels[api.LabelHold] = string(label)
	}
	object.SetLabels(labels)
	owners := object.GetManagedFields()
	object, err = client.Update(ctx, object, metav1.UpdateOptions{FieldManager: api.FieldManager})
	if err != nil {
		return err
	}
	if !workload.HoldRuleMissed(object.GetManagedFields()) || len(owners) == 0 {
		return nil
	}
	// No rule kept the write from taking the fields from their owners, so they get them back.
	owners = slices.DeleteFunc(owners, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == api.FieldManager })
	body, err := json.Marshal([]patch.Edit{patch.Set("/metadata/managedFields", owners)})
	if err == nil {
		_, err = client.Patch(ctx, s.Name, types.JSONPatchType, body, patch.Options)
	}
	return err
}
