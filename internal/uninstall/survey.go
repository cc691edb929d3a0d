package uninstall

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/breakglass"
	"github.com/kiln-operator/kiln/internal/workload/kinds"
)

// A survey lists the releases, policies and workloads that depend on Kiln.
type survey struct {
	releases []api.BatchRelease
	policies []api.ReleasePolicy
	// workloads are those that are held or watched.
	workloads []labelled
	// notes say what is left alone.
	notes []string
}

type labelled struct {
	namespace string
	ref       api.TargetRef
	hold      api.Hold
	cluster   *cluster.Cluster
	adapter   *workload.Adapter
	labels    map[string]string
	// freeze is the active one that selects it, if any.
	freeze *api.ActiveFreeze
}

func (w labelled) String() string { return fmt.Sprintf("%s in namespace %s", w.ref, w.namespace) }

// survey reads releases before workloads, so that the workloads of a finished one are seen as it left them.
func (u *uninstaller) survey(ctx context.Context) (survey, error) {
	var s survey
	for _, namespace := range u.namespaces {
		if !u.rulesOnly {
			var releases api.BatchReleaseList
			var policies api.ReleasePolicyList
			for _, list := range []client.ObjectList{&releases, &policies} {
				if err := u.client.List(ctx, list, client.InNamespace(namespace)); err != nil {
					return s, fmt.Errorf("listing releases and policies: %w", err)
				}
			}
			s.releases, s.policies = append(s.releases, releases.Items...), append(s.policies, policies.Items...)
		}
		for _, adapter := range kinds.All {
			found, err := breakglass.Labelled(ctx, u.local, adapter, namespace)
			if err != nil {
				return s, err
			}
			for _, object := range found {
				s.add(u.local, "", adapter, object)
			}
		}
	}
	err := u.remotes.survey(ctx, &s)
	if err == nil && !u.rulesOnly {
		err = u.surveyClusterWide(ctx, &s)
	}
	return s, err
}

func (s *survey) add(c *cluster.Cluster, clusterName string, adapter *workload.Adapter, object metav1.ObjectMeta) {
	w := labelled{
		namespace: object.Namespace, ref: refOf(clusterName, adapter, object),
		hold: api.Hold(object.Labels[api.LabelHold]), cluster: c, adapter: adapter, labels: object.Labels,
	}
	switch w.hold {
	case api.HoldHeld, api.HoldWatching:
		s.workloads = append(s.workloads, w)
	case api.HoldOff:
		s.notes = append(s.notes, fmt.Sprintf("Left %s as it is, because a person has taken it over.", w))
	}
}

func refOf(clusterName string, adapter *workload.Adapter, object metav1.ObjectMeta) api.TargetRef {
	version := adapter.GroupVersionResource(adapter.Versions[0]).GroupVersion()
	return api.TargetRef{APIVersion: version.String(), Kind: adapter.GroupKind.Kind, Name: object.Name, Cluster: clusterName}
}

// finalized lists the objects that could not be deleted without a manager.
func (s survey) finalized() []client.Object {
	var objects []client.Object
	for i := range s.releases {
		objects = append(objects, &s.releases[i])
	}
	for i := range s.policies {
		objects = append(objects, &s.policies[i])
	}
	return slices.DeleteFunc(objects, func(o client.Object) bool { return !slices.Contains(o.GetFinalizers(), api.Finalizer) })
}
