package harness

import (
	"fmt"
	"regexp"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/test/harness/record"
)

// A Workload is a workload as its user sees it: a manifest, and what the cluster made of it.
type Workload struct {
	Kind    Kind
	Name    string
	Cluster *Cluster

	design design
	// baseline is the object that ExpectHandedBack compares with.
	baseline  *unstructured.Unstructured
	nodes     []string
	nodesMade int
}

// Define describes a workload without creating it, for a spec that leaves that to kubectl, Helm or a release.
// A DaemonSet's nodes are added.
func (k Kind) Define(name string, options ...Option) *Workload {
	GinkgoHelper()
	d := design{cluster: here, size: 4, image: V1}.with(options)
	w := &Workload{Kind: k, Name: name, Cluster: d.cluster, design: d}
	if k.PerNode() {
		w.AddNodes(d.size, nil)
	}
	return w
}

var neverSettles = regexp.MustCompile("crash|fail|unpullable|badconfig|unready|flap").MatchString

// Create creates a workload and waits for its pods to be Ready, or only to be there if the image is a bad one.
func (k Kind) Create(name string, options ...Option) *Workload {
	GinkgoHelper()
	w := k.Define(name, options...)
	w.Apply()
	w.Snapshot()
	size, image := w.design.size, w.design.image
	if !neverSettles(image) {
		w.AwaitReady(Counts{image: size})
		return w
	}
	if policy, _, _ := unstructured.NestedString(w.baseline.Object, "spec", "podManagementPolicy"); policy == "OrderedReady" {
		size = min(size, 1)
	}
	w.AwaitImages(Counts{image: size})
	return w
}

// Manifest returns the workload's YAML, with more options that are not remembered.
func (w *Workload) Manifest(options ...Option) string {
	GinkgoHelper()
	return string(Must(yaml.JSONToYAML(w.design.with(options).manifest(w.Kind, w.Name, w.pool()))))
}

// Apply adds options to the manifest and applies it, as kubectl apply --server-side --force-conflicts would.
func (w *Workload) Apply(options ...Option) {
	GinkgoHelper()
	w.design = w.design.with(options)
	Must(w.client().Patch(w.Cluster.Ctx, w.Name, types.ApplyYAMLPatchType, []byte(w.Manifest()),
		metav1.PatchOptions{FieldManager: "kubectl", Force: new(true), FieldValidation: metav1.FieldValidationStrict}))
}

// Patch sends a JSON merge patch, in YAML, and leaves the manifest as it is.
func (w *Workload) Patch(patch string) {
	GinkgoHelper()
	w.PatchAs("kubectl-patch", patch)
}

// PatchAs is Patch under a field manager.
func (w *Workload) PatchAs(manager, patch string) {
	GinkgoHelper()
	Must(w.client().Patch(w.Cluster.Ctx, w.Name, types.MergePatchType, Must(yaml.YAMLToJSONStrict([]byte(patch))),
		metav1.PatchOptions{FieldManager: manager, FieldValidation: metav1.FieldValidationStrict}))
}

// SetHold labels the workload as a person would.
func (w *Workload) SetHold(hold api.Hold) {
	GinkgoHelper()
	w.Patch(fmt.Sprintf("metadata: {labels: {%s: %q}}", api.LabelHold, hold))
}

// Resize changes the size as an autoscaler does, or adds nodes, or removes the newest ones. It does not wait.
func (w *Workload) Resize(size int) {
	GinkgoHelper()
	w.design.size = size
	if !w.Kind.PerNode() {
		Must(w.client().Patch(w.Cluster.Ctx, w.Name, types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, size),
			metav1.PatchOptions{FieldManager: "autoscaler"}, "scale"))
		return
	}
	w.AddNodes(max(0, size-len(w.nodes)), nil)
	for _, node := range slices.Clone(w.nodes[size:]) {
		w.RemoveNode(node)
	}
}

// Delete deletes the workload. It does not wait for the pods to go.
func (w *Workload) Delete() {
	GinkgoHelper()
	Expect(w.client().Delete(w.Cluster.Ctx, w.Name, metav1.DeleteOptions{})).To(Succeed())
}

// Get returns the workload as it is now.
func (w *Workload) Get() *record.Workload {
	GinkgoHelper()
	typed := &record.Workload{}
	Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(w.Raw().Object, typed)).To(Succeed())
	return typed
}

// Raw returns every field of the workload. Kruise's kinds are in v1beta1.
func (w *Workload) Raw() *unstructured.Unstructured {
	GinkgoHelper()
	return Must(w.Cluster.site.dynamic.Resource(w.Kind.Resource).Namespace(w.Cluster.Namespace).Get(w.Cluster.Ctx, w.Name, metav1.GetOptions{}))
}

// Ref names the workload in a release or policy. Its String is what kubectl takes.
func (w *Workload) Ref() api.TargetRef {
	ref := api.TargetRef{Kind: w.Kind.Kind, Name: w.Name}
	if w.Kind.Kruise() && w.Kind.Kind != "CloneSet" {
		ref.APIVersion = w.design.resource(w.Kind).GroupVersion().String()
	}
	return ref
}

// Target is the workload as a target with no change given.
func (w *Workload) Target() api.Target { return api.Target{TargetRef: w.Ref()} }

// To is the workload as a target that gets a new image.
func (w *Workload) To(image string) api.Target {
	return api.Target{TargetRef: w.Ref(), Images: map[string]api.Image{Container: api.Image(image)}}
}

// AllowExcess declares that the workload's own controller may make this many more new pods than are due, as the
// design allows for a DaemonSet's new node, a replaced pod of an OnDelete workload, or a scale-out past a partition.
func (w *Workload) AllowExcess(pods int) {
	GinkgoHelper()
	uid := w.Get().UID
	w.Cluster.mu.Lock()
	defer w.Cluster.mu.Unlock()
	w.Cluster.excuses.Excess[uid] += pods
}

func (w *Workload) client() dynamic.ResourceInterface {
	return w.Cluster.site.dynamic.Resource(w.design.resource(w.Kind)).Namespace(w.Cluster.Namespace)
}
