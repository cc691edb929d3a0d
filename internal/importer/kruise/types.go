package kruise

import (
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kiln-operator/kiln/internal/importer/draft"
	"github.com/kiln-operator/kiln/internal/importer/source"
)

// rollout has the fields of v1alpha1 and of v1beta1. Those of the version that an object does not have stay unread.
type rollout struct {
	Metadata source.Metadata
	Spec     struct {
		WorkloadRef draft.WorkloadRef
		ObjectRef   struct{ WorkloadRef draft.WorkloadRef }
		Disabled    source.Value[bool]
		Strategy    struct {
			source.Place
			Paused            source.Value[bool]
			Canary, BlueGreen strategy
		}
	}
	Status struct {
		source.Place
		Phase source.Value[string]
	}
}

type strategy struct {
	source.Place
	Steps                        source.List[step]
	TrafficRoutings              source.List[trafficRouting]
	TrafficRoutingRef            source.Value[string]
	FailureThreshold             source.Value[*intstr.IntOrString]
	EnableExtraWorkloadForCanary source.Value[bool]
}

type step struct {
	source.Place
	Replicas, Traffic source.Value[*intstr.IntOrString]
	Weight            source.Value[int32]
	Pause             struct{ Duration source.Value[int32] }
	Matches           source.List[struct {
		source.Place
		Headers, QueryParams source.List[valueMatch]
	}]
}

type valueMatch struct{ Type, Name, Value source.Value[string] }

type trafficRouting struct {
	source.Place
	Service            source.Value[string]
	GracePeriodSeconds source.Value[int32]
	Gateway            struct {
		HTTPRouteName source.Value[string] `json:"httpRouteName"`
	}
}
