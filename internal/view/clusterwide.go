package view

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// ClusterWide is the classes, cluster policies and freezes that the user may read.
type ClusterWide struct {
	Classes         []*api.ReleaseClass
	ClusterPolicies []*api.ClusterReleasePolicy
	Freezes         []*api.ReleaseFreeze
	// Namespace has the labels of the one namespace that is listed. It is nil for all.
	Namespace map[string]string
}

// clusterWideRows has those that bear on the listed namespaces. A freeze that is active counts as waiting, for someone to
// end it or for its time.
func (f Fleet) clusterWideRows() (rows []Row) {
	for _, rc := range f.Classes {
		if f.Namespace == nil || slices.ContainsFunc(f.Policies, func(rp *api.ReleasePolicy) bool { return rp.Spec.ClassName == rc.Name }) {
			rows = append(rows, rowByConditions("releaseclass", rc, rc.Status.Conditions, rc.Status.Message))
		}
	}
	for _, crp := range f.ClusterPolicies {
		if f.Namespace == nil || crp.Spec.NamespaceSelector.Matches(f.Namespace) {
			rows = append(rows, rowByConditions("clusterreleasepolicy", crp, crp.Status.Conditions, crp.Status.Message))
		}
	}
	for _, freeze := range f.Freezes {
		if f.Namespace != nil && !freeze.Spec.InNamespace(f.Namespace) {
			continue
		}
		row := rowByConditions("releasefreeze", freeze, freeze.Status.Conditions, freeze.Status.Message)
		row.Message += ": " + freeze.Spec.Reason
		if row.Group == GroupIdle && meta.IsStatusConditionTrue(freeze.Status.Conditions, api.ConditionActive) {
			row.Group, row.State.Mark = GroupWaiting, MarkWaiting
		}
		rows = append(rows, row)
	}
	return rows
}

func rowByConditions(kind string, object metav1.Object, conditions []metav1.Condition, message string) Row {
	row := Row{
		Name: kind + "/" + object.GetName(), Group: GroupRunning, State: State{string(api.StatePending), MarkRunning},
		Message: cmp.Or(message, "Waiting for the operator"), labels: []labels.Set{object.GetLabels()},
	}
	switch ready := meta.FindStatusCondition(conditions, api.ConditionReady); {
	case ready == nil:
	case meta.IsStatusConditionTrue(conditions, api.ConditionStalled):
		row.Group, row.State = GroupFailed, State{ready.Reason, MarkFailed}
	case ready.Status != metav1.ConditionTrue:
		row.State.Text = ready.Reason
	case meta.IsStatusConditionTrue(conditions, api.ConditionMisconfigured):
		row.Group, row.State = GroupWaiting, State{api.ConditionMisconfigured, MarkWaiting}
	default:
		row.Group, row.State = GroupIdle, State{ready.Reason, MarkPassed}
	}
	return row
}
