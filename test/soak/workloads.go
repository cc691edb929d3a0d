package soak

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/sandbox"
	"github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/record"
)

const zoneLabel = "zone"

// A shape is a kind of workload, and the YAML of the settings in its spec.
type shape struct {
	kind     harness.Kind
	settings string
}

var shapes = []shape{
	{harness.Deployment, `{}`},
	{harness.Deployment, `{minReadySeconds: 1, revisionHistoryLimit: 0}`},
	{harness.Deployment, `strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}`},
	{harness.Deployment, `strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}`},
	{harness.Deployment, `strategy: {rollingUpdate: {maxSurge: 2, maxUnavailable: 2}}`},
	{harness.Deployment, `strategy: {type: Recreate}`},
	{harness.CloneSet, `{}`},
	{harness.CloneSet, `updateStrategy: {rollingUpdate: {maxUnavailable: 2}}`},
	{harness.CloneSet, `updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 1%}}`},
	{harness.CloneSet, `updateStrategy: {rollingUpdate: {podUpdatePolicy: InPlaceIfPossible}}`},
	{harness.StatefulSet, `{}`},
	{harness.StatefulSet, `podManagementPolicy: Parallel`},
	{harness.StatefulSet, `updateStrategy: {type: OnDelete}`},
	{harness.AdvancedStatefulSet, `{}`},
	{harness.AdvancedStatefulSet, `{podManagementPolicy: Parallel, updateStrategy: {rollingUpdate: {maxUnavailable: 2}}}`},
	{harness.AdvancedStatefulSet, `{updateStrategy: {rollingUpdate: {podUpdatePolicy: InPlaceIfPossible}},
		template: {spec: {readinessGates: [{conditionType: InPlaceUpdateReady}]}}}`},
	{harness.DaemonSet, `{}`},
	{harness.DaemonSet, `updateStrategy: {rollingUpdate: {maxUnavailable: 2}}`},
	{harness.DaemonSet, `updateStrategy: {type: OnDelete}`},
	{harness.AdvancedDaemonSet, `{}`},
	{harness.AdvancedDaemonSet, `updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}`},
	{harness.AdvancedDaemonSet, `updateStrategy: {rollingUpdate: {rollingUpdateType: InPlaceIfPossible, maxUnavailable: 2}}`},
}

func (s shape) has(setting string) bool { return strings.Contains(s.settings, setting) }

// ordered reports whether a pod is added only once those before it are ready.
func (s shape) ordered() bool { return s.kind.Kind == "StatefulSet" && !s.has("Parallel") }

// replacesWithNewest reports whether a removed pod comes back on the template, whatever the hold.
func (s shape) replacesWithNewest() bool { return s.kind.PerNode() || s.has("OnDelete") }

func (s shape) routable() bool { return !s.replacesWithNewest() }

// A workload is one of a story's, as its user knows it.
type workload struct {
	shape
	setting setting
	// pool is that of its nodes, if it has its own.
	name, pool string
	client     dynamic.ResourceInterface
	// watching means that its manifest has the label that holds the next change.
	watching bool
	// updated means that there may be a template to go back to.
	updated bool
	// nodes are a DaemonSet's.
	nodes     []string
	nodesMade int
	// baseline is the spec to which it must return, template and size aside. It is nil until the workload exists.
	baseline *unstructured.Unstructured
	// excess is how many new pods beyond those due the story has caused since it was last handed back.
	excess int
}

func (w *workload) ref() api.TargetRef {
	return api.TargetRef{APIVersion: w.kind.Resource.GroupVersion().String(), Kind: w.kind.Kind, Name: w.name}
}

func (w *workload) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": w.name}}
}

func (w *workload) template(image string) corev1.PodTemplateSpec {
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: w.selector().MatchLabels},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: harness.Container, Image: image}}, AutomountServiceAccountToken: new(false),
		},
	}
	if w.pool != "" {
		sandbox.UsePool(&template.Spec, w.pool)
	}
	w.setting.adapt(&template.Spec)
	return template
}

func (w *workload) spec(template corev1.PodTemplateSpec, size int) ([]byte, error) {
	spec := record.WorkloadSpec{Selector: w.selector(), Template: template}
	if !w.kind.PerNode() {
		spec.Replicas = new(int32(size))
	}
	base, err := json.Marshal(spec)
	if err != nil {
		return nil, err
	}
	settings, err := yaml.YAMLToJSONStrict([]byte(strings.ReplaceAll(w.settings, "\t", " ")))
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch(base, settings)
}

// manifest knows nothing of a hold. With a resource version, it can be written only over that one.
func (w *workload) manifest(template corev1.PodTemplateSpec, size int, version string) (*unstructured.Unstructured, error) {
	spec, err := w.spec(template, size)
	if err != nil {
		return nil, err
	}
	manifest := &unstructured.Unstructured{}
	if err := manifest.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,"spec":%s}`, w.ref().APIVersion, w.kind.Kind, spec)); err != nil {
		return nil, err
	}
	manifest.SetName(w.name)
	manifest.SetResourceVersion(version)
	if w.watching {
		manifest.SetLabels(map[string]string{api.LabelHold: string(api.HoldWatching)})
	}
	return manifest, nil
}

func (w *workload) apply(ctx context.Context, manifest *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return w.client.Apply(ctx, w.name, manifest, metav1.ApplyOptions{FieldManager: "kubectl", Force: true})
}

func (w *workload) scale(ctx context.Context, size int) (*unstructured.Unstructured, error) {
	return w.client.Patch(ctx, w.name, types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, size),
		metav1.PatchOptions{FieldManager: "autoscaler"}, "scale")
}

func typed(raw *unstructured.Unstructured) (*record.Workload, error) {
	w := &record.Workload{}
	return w, runtime.DefaultUnstructuredConverter.FromUnstructured(raw.Object, w)
}

func imageOf(spec corev1.PodSpec) string { return spec.Containers[0].Image }

// healthy reports whether the pods of an image become ready, and in the end stay so.
func healthy(image string) bool {
	name, _, _ := strings.Cut(image, ":")
	return slices.Contains([]string{"app", "slow", "pullretry", "oomonce"}, name)
}
