package triton

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kiln-operator/kiln/internal/importer/source"
)

type deployFlow struct {
	Metadata source.Metadata
	Spec     struct {
		Action                            source.Value[string]
		Application                       application
		UpdateStrategy, NonUpdateStrategy strategy
	}
	Status struct {
		source.Place
		Phase    source.Value[string]
		Finished source.Value[bool]
	}
}

type application struct {
	AppID, GroupID        source.Value[int64]
	AppName, InstanceName source.Value[string]
	ApplicationType       source.Value[string]
	Replicas              source.Value[int32]
	Selector              source.Value[metav1.LabelSelector]
	Template              source.Value[corev1.PodTemplateSpec]
}

// strategy has the fields of both strategies. Those that an action does not use stay unread.
type strategy struct {
	BatchSize                             source.Value[*intstr.IntOrString]
	BatchIntervalSeconds, Batches, Canary source.Value[int32]
	Mode, Stage                           source.Value[string]
	Paused, Canceled, NoPullIn            source.Value[bool]
	PodsToDelete                          source.List[source.Value[string]]
}
