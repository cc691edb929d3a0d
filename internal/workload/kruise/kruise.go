// Package kruise has what the adapters of Kruise's kinds share: how Kruise updates pods in place.
package kruise

import (
	"encoding/json"
	"strings"

	"github.com/openkruise/kruise-api/apps/pub"
	corev1 "k8s.io/api/core/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/blame"
)

// InPlaceHook is Adapter.InPlace for a kind of an API group. Only Kruise's have one.
func InPlaceHook(group string) func(*corev1.Pod) blame.InPlace {
	if group != api.GroupKruise {
		return nil
	}
	return lastUpdateInPlace
}

// InPlaceRefusal is why an update in place cannot defer traffic.
const InPlaceRefusal = "it is updated in place, and only a pod that is being created can be kept out of traffic; set strategy.deferTraffic to false"

// InPlaceOnly is a podUpdatePolicy, and in a CloneSet of v1alpha1 a type of updateStrategy.
const InPlaceOnly = "InPlaceOnly"

// IsInPlace reports whether an update policy is InPlaceIfPossible or InPlaceOnly. Each kind has its own type for those.
func IsInPlace[T ~string](policy T) bool { return strings.HasPrefix(string(policy), "InPlace") }

func lastUpdateInPlace(pod *corev1.Pod) (update blame.InPlace) {
	var state pub.InPlaceUpdateState
	if text, ok := pub.GetInPlaceUpdateState(pod); ok && json.Unmarshal([]byte(text), &state) == nil {
		update.Time, update.Revision = state.UpdateTimestamp.Time, state.Revision
	}
	// The revision label changes first, and the pod goes on looking as its old containers did.
	update.UnderWay = blame.Condition(pod, pub.InPlaceUpdateReady).Status == corev1.ConditionFalse ||
		pod.Labels[pub.LifecycleStateKey] == string(pub.LifecycleStateUpdating)
	return update
}
