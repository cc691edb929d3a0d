package harness

import (
	"encoding/json"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/ginkgo/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/sandbox"
	"github.com/kiln-operator/kiln/test/harness/record"
)

// Container is the name of a workload's container.
const Container = "app"

// Images. The sandbox goes by a word in the name, so "crash:2" is another one that crashes.
const (
	V1              = "app:1"
	V2              = "app:2"
	V3              = "app:3"
	CrashImage      = "crash:1"
	UnpullableImage = "unpullable:1"
	BadConfigImage  = "badconfig:1"
	UnreadyImage    = "unready:1"
	SlowImage       = "slow:1"
	FlapImage       = "flap:1"
)

// A Kind is a kind of workload, and the way that it updates pods. It prints as its Title.
type Kind struct {
	Title    string
	Kind     string
	Resource schema.GroupVersionResource
	InPlace  bool
}

// The kinds.
var (
	Deployment          = Kind{"Deployment", "Deployment", record.Deployments, false}
	CloneSet            = Kind{"CloneSet", "CloneSet", record.CloneSets, false}
	CloneSetInPlace     = Kind{"CloneSet in place", "CloneSet", record.CloneSets, true}
	AdvancedDaemonSet   = Kind{"Advanced DaemonSet", "DaemonSet", record.AdvancedDaemonSets, false}
	DaemonSet           = Kind{"DaemonSet", "DaemonSet", record.DaemonSets, false}
	StatefulSet         = Kind{"StatefulSet", "StatefulSet", record.StatefulSets, false}
	AdvancedStatefulSet = Kind{"Advanced StatefulSet", "StatefulSet", record.AdvancedStatefulSets, false}

	Kinds = []Kind{Deployment, CloneSet, CloneSetInPlace, AdvancedDaemonSet, DaemonSet, StatefulSet, AdvancedStatefulSet}
)

func (k Kind) String() string { return k.Title }

// Labels marks a spec that is repeated for several kinds. It is Slow for all but one kind of each package
// under internal/workload.
func (k Kind) Labels() Labels {
	return SlowUnless(k == Deployment || k == CloneSet || k == DaemonSet || k == StatefulSet)
}

// PerNode reports whether the kind's size is its number of nodes.
func (k Kind) PerNode() bool { return k.Kind == "DaemonSet" }

// Kruise reports whether the kind is one of Kruise's.
func (k Kind) Kruise() bool { return k.Resource.Group == api.GroupKruise }

// An Option says what is special about a workload. Without any it has 4 pods of V1, labelled app=NAME,
// and its kind's default strategy.
type Option func(*design)

type design struct {
	cluster               *Cluster
	size                  int
	image                 string
	maxUnavailable, surge *intstr.IntOrString
	alpha                 bool
	templates             []func(*corev1.PodTemplateSpec)
	tweaks                []string
}

// Size is the number of pods. A DaemonSet gets as many nodes, which no other workload uses.
func Size(pods int) Option { return func(d *design) { d.size = pods } }

// Image is the container's image.
func Image(image string) Option { return func(d *design) { d.image = image } }

// MaxUnavailable is a number or a percentage. It makes a StatefulSet Parallel, as Kruise requires.
func MaxUnavailable[T int | string](value T) Option {
	return func(d *design) { d.maxUnavailable = new(intstr.Parse(fmt.Sprint(value))) }
}

// MaxSurge is a number or a percentage.
func MaxSurge[T int | string](value T) Option {
	return func(d *design) { d.surge = new(intstr.Parse(fmt.Sprint(value))) }
}

// V1alpha1 writes a Kruise kind through that version. The default is v1beta1, except for a CloneSet with
// MaxUnavailable(0), which Kruise accepts only through v1alpha1.
func V1alpha1() Option { return func(d *design) { d.alpha = true } }

// Template changes the pod template.
func Template(change func(*corev1.PodTemplateSpec)) Option {
	return func(d *design) { d.templates = append(slices.Clone(d.templates), change) }
}

// Tweak is a JSON merge patch of the whole manifest, in YAML: `spec: {revisionHistoryLimit: 0}`.
func Tweak(patch string) Option {
	return func(d *design) { d.tweaks = append(slices.Clone(d.tweaks), patch) }
}

// In puts the workload in another cluster than Here.
func In(cluster *Cluster) Option { return func(d *design) { d.cluster = cluster } }

func (d design) with(options []Option) design {
	for _, option := range options {
		option(&d)
	}
	return d
}

func (d design) resource(kind Kind) schema.GroupVersionResource {
	resource := kind.Resource
	if kind.Kruise() && d.alpha || kind.Kind == "CloneSet" && d.maxUnavailable != nil && *d.maxUnavailable == intstr.FromInt(0) {
		resource.Version = "v1alpha1"
	}
	return resource
}

func (d design) manifest(kind Kind, name, pool string) []byte {
	GinkgoHelper()
	labels := map[string]string{"app": name}
	spec := record.WorkloadSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name}},
			Spec: corev1.PodSpec{
				Containers:                   []corev1.Container{{Name: Container, Image: d.image}},
				AutomountServiceAccountToken: new(false),
			},
		},
	}
	if kind.PerNode() {
		sandbox.UsePool(&spec.Template.Spec, pool)
	} else {
		spec.Replicas = new(int32(d.size))
	}
	for _, change := range d.templates {
		change(&spec.Template)
	}
	manifest := fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,"metadata":{"name":%q},"spec":%s}`,
		d.resource(kind).GroupVersion(), kind.Kind, name, Must(json.Marshal(spec)))
	for _, patch := range append(d.strategy(kind), d.tweaks...) {
		manifest = Must(jsonpatch.MergePatch(manifest, Must(yaml.YAMLToJSONStrict([]byte(patch)))))
	}
	return manifest
}

// strategy returns the tweaks that put the update settings where this kind and version have them.
func (d design) strategy(kind Kind) (tweaks []string) {
	place, inPlace := "spec: {updateStrategy: {rollingUpdate: %s}}", "{podUpdatePolicy: InPlaceIfPossible}"
	if kind == Deployment {
		place = "spec: {strategy: {rollingUpdate: %s}}"
	} else if kind.Kind == "CloneSet" && d.resource(kind).Version == "v1alpha1" {
		place, inPlace = "spec: {updateStrategy: %s}", "{type: InPlaceIfPossible}"
	}
	if d.maxUnavailable != nil || d.surge != nil {
		tweaks = append(tweaks, fmt.Sprintf(place, Must(json.Marshal(record.RollingUpdate{MaxUnavailable: d.maxUnavailable, MaxSurge: d.surge}))))
	}
	if kind.InPlace {
		tweaks = append(tweaks, fmt.Sprintf(place, inPlace))
	}
	if kind.Kind == "StatefulSet" && d.maxUnavailable != nil {
		tweaks = append(tweaks, "spec: {podManagementPolicy: Parallel}")
	}
	return tweaks
}
