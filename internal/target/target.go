// Package target has what was observed of a workload, and what a release wants of it. Both look the same for
// every kind of workload. Adapters fill in a Target and work towards a Goal; the sequencer and its movers do the reverse.
package target

import (
	"k8s.io/apimachinery/pkg/types"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// Revisions says from where to where a target would go.
type Revisions struct {
	Stable, New string
	// Recent means that New was released shortly before Stable.
	Recent bool
	// Size is what a Create grows to.
	Size int32
	// Change sums up the change of template, if there is one.
	Change *api.Change
	// GoneConfig names the ConfigMaps and Secrets that stable pods need, and that do not exist.
	GoneConfig []string
}

// Presence is whether a target could be seen.
type Presence int

// The presences.
const (
	// Loading is a target whose watches have not reported yet.
	Loading Presence = iota
	// Unreachable may clear by itself.
	Unreachable
	// Unusable needs a person: a kind that is not installed, a kubeconfig that is refused.
	Unusable
	Missing
	Present
)

// Target is a workload of any kind.
type Target struct {
	Presence Presence
	// Trouble says why the target is unreachable or unusable.
	Trouble string

	UID  types.UID
	Hold api.Hold
	// LockedBy names the release that has the workload's lock. Foreign means that the release lives in another cluster.
	LockedBy string
	Foreign  bool
	// Revision identifies the template; Stable, Kiln's copy of the last fully released one.
	Revision, Stable string
	// MutatedFrom is set if another admission rule made the template what it is, in a write of Kiln's. It is the
	// revision that Kiln wrote, or meant to leave as it was.
	MutatedFrom string
	// Changes lists the fields, other than images, in which the template differs from the stable one.
	Changes []string
	// LeftByNextApply lists the fields that the template has dropped, if the next apply would not drop them again
	// once the stable template is back.
	LeftByNextApply []string
	// Shipped sums up the change between the revisions that the release has recorded. It is nil if there is none, or if
	// their templates are no longer to be found.
	Shipped *api.Change
	// GoneConfig is as in Revisions, of those that the template no longer refers to.
	GoneConfig []string
	// HasConfigCopies means that the pods of the template get copies of ConfigMaps or Secrets.
	HasConfigCopies bool
	// Policy names the policy that watches the workload.
	Policy string
	// Synced is false until the workload's controller has named the template's revision, and so
	// until pods can be told apart.
	Synced bool

	// Lagging means that the workload's controller has not seen its latest spec.
	Lagging bool

	// Size leaves out the nodes that are down. AskedSize is the size that Kiln last wrote.
	Size      int32
	AskedSize *int32
	// MaxUnavailable and MaxSurge are the workload's own limits, in pods.
	MaxUnavailable, MaxSurge int32
	Traits

	// HashLabel is the label in which a pod has its Hash.
	HashLabel string
	// Pods are the live ones: not terminating, not ended.
	Pods []Pod
	// Terminating are the pods that have been deleted, and are still there.
	Terminating []Pod
	// Ended are the pods that the kubelet rejected or stopped, whether or not they are still there.
	Ended []Pod
	// Nodes has the labels of the nodes that a DaemonSet should run on and that are up.
	Nodes     []map[string]string
	DownNodes []string

	// Problem is what keeps pods of any version from being moved, such as a write of Kiln's that fails.
	Problem string
	// BudgetRefuses means that Problem is an eviction which a disruption budget has refused.
	BudgetRefuses bool
	// RuleFailure says what has happened that one of Kiln's admission rules should have prevented.
	RuleFailure string
	// CreateFailure is why the workload's controller cannot create pods.
	CreateFailure string
	// LabelRefusal is why the API server refuses Kiln's labels on some pods.
	LabelRefusal string
	CanaryUID    types.UID
	// CanaryLeaving means that a deleted canary still has pods, which the garbage collector has yet to delete.
	CanaryLeaving bool
	// Gating is true while new pods get the readiness gate.
	Gating bool
	// Leftovers is true while a pin, a canary or the means of gating exists.
	Leftovers bool
}

// Traits are the ways in which the controllers of workloads differ. An adapter sets them, and the movers go by them, so that
// no mover has to know a kind.
type Traits struct {
	// Ordered means that a pod is added only once those before it are ready.
	Ordered bool
	// ReplacesWithNewest means that a removed pod comes back on the template, whatever the hold.
	ReplacesWithNewest bool
	// RunsAnyRevision means that pods can be moved to a revision that is not the template's.
	RunsAnyRevision bool
	// CountsSurge means that no old pod is added while surge pods make up the size.
	CountsSurge bool
	// SurgesAtOnce means that a surge cannot be started a few pods at a time.
	SurgesAtOnce bool
	// PerNode means one pod on each node, so that a batch can choose nodes.
	PerNode bool
	// Recreates means that the workload's own strategy never runs two versions at once.
	Recreates bool
	// InPlaceOnly means that its controller never replaces a pod to update it.
	InPlaceOnly bool
}

// HasTemplate reports whether the template is a revision, or what admission made of that in a write of Kiln's.
func (t Target) HasTemplate(revision string) bool {
	return revision != "" && (t.Revision == revision || t.MutatedFrom == revision)
}

// Runs reports whether a pod is on a revision. Where a pod can only be made from the template, what an admission
// rule has made of the revision will do.
func (t Target) Runs(pod Pod, revision string) bool {
	return pod.Revision == revision || t.ReplacesWithNewest && pod.Revision == t.Revision && t.HasTemplate(revision)
}
