package triton

import (
	"encoding/json"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/importer/draft"
)

const (
	// readinessGate is opened only by Triton.
	readinessGate = "apps.triton.io/ready"
	maxPatch      = 65536
)

// cloneSetSpec is the CloneSet that Triton would create.
type cloneSetSpec struct {
	Replicas       *int32                 `json:"replicas"`
	Selector       metav1.LabelSelector   `json:"selector"`
	Template       corev1.PodTemplateSpec `json:"template"`
	UpdateStrategy struct {
		MaxSurge       intstr.IntOrString `json:"maxSurge"`
		MaxUnavailable intstr.IntOrString `json:"maxUnavailable"`
	} `json:"updateStrategy"`
}

// replacement is a strategic merge patch that leaves nothing of the pod spec before it, as a flow does.
type replacement struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Directive string `json:"$patch"`
		corev1.PodSpec
	} `json:"spec"`
}

// describe gives the target what the action changes.
func (a application) describe(action api.Action, target *api.Target) {
	// Triton sets these labels and selects on them, whatever the flow's selector says.
	own := map[string]string{
		"app": strconv.FormatInt(a.AppID.Get(), 10), "group": strconv.FormatInt(a.GroupID.Get(), 10), "managed-by": "triton-io",
		"app.kubernetes.io/name": a.AppName.Get(), "app.kubernetes.io/instance": target.Name,
	}
	if selector := a.Selector.Get(); len(selector.MatchExpressions) > 0 || !labels.SelectorFromValidatedSet(selector.MatchLabels).Matches(labels.Set(own)) {
		a.Selector.Lose("differs from the labels that Triton gives the pods, which are used instead")
	}
	replicas := new(draft.Within(a.Replicas, 0, draft.MaxPods))
	if !a.Replicas.Has() && action != api.ActionRestart {
		a.Replicas.Refuse("is missing")
	}
	if action == api.ActionUpdate || action == api.ActionScale {
		target.Replicas = replicas
	}
	if action == api.ActionRestart || action == api.ActionScale {
		a.Template.Get()
		a.Template.Note("this action does not use it; first take the readiness gate %s out of the CloneSet, or new pods never turn Ready", readinessGate)
		return
	}

	template := a.Template.Get()
	if len(template.Spec.Containers) == 0 {
		a.Template.Refuse("has no containers")
	}
	template.Labels = labels.Merge(template.Labels, own)
	template.Spec.ReadinessGates = slices.DeleteFunc(template.Spec.ReadinessGates, func(g corev1.PodReadinessGate) bool { return g.ConditionType == readinessGate })
	a.Template.Note("the pods get just this spec, without the readiness gate %s or the imagePullSecrets that Triton adds", readinessGate)
	var encoded []byte
	var err error
	if action == api.ActionCreate {
		spec := cloneSetSpec{Replicas: replicas, Selector: metav1.LabelSelector{MatchLabels: own}, Template: template}
		spec.UpdateStrategy.MaxSurge = intstr.FromString("60%")
		encoded, err = json.Marshal(spec)
		target.Spec = &runtime.RawExtension{Raw: encoded}
	} else {
		a.Template.Note("while the CloneSet's stable template has that gate, pods that a rollback or a larger size adds never turn Ready; " +
			"keep the image and the size in your first release")
		patch := replacement{Metadata: template.ObjectMeta}
		patch.Spec.Directive, patch.Spec.PodSpec = "replace", template.Spec
		encoded, err = draft.YAML(patch)
		target.Patch = string(encoded)
	}
	if err != nil {
		a.Template.Refuse("%v", err)
	} else if len(target.Patch) > maxPatch {
		a.Template.Refuse("is larger than the %d KiB that a release's patch can have", maxPatch>>10)
	}
}
