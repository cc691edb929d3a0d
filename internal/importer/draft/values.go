package draft

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/importer/source"
	"github.com/kiln-operator/kiln/internal/phrase"
)

// The limits of Kiln's API.
const (
	// MaxPods is the highest count of pods.
	MaxPods = 1_000_000
	// MaxAttempts is the highest limit on a check's failures or errors.
	MaxAttempts = 10_000

	maxDuration = 10_000 * time.Hour
)

// Within returns a number, and refuses one outside a range.
func Within(v source.Value[int32], least, most int32) int32 {
	n := v.Get()
	if v.Has() && (n < least || n > most) {
		v.Refuse("is %d, and must be from %d to %d", n, least, most)
		return least
	}
	return n
}

// Percent is a percentage of the pods.
func Percent(n int32) *intstr.IntOrString { return new(intstr.FromString(fmt.Sprintf("%d%%", n))) }

var percentage = regexp.MustCompile(`^(100|[1-9]?[0-9])%$`)

// PercentOf returns the number in a percentage. It is false for a count, and for nil.
func PercentOf(value *intstr.IntOrString) (int32, bool) {
	if value == nil || !percentage.MatchString(value.StrVal) {
		return 0, false
	}
	n, err := strconv.ParseInt(value.StrVal[:len(value.StrVal)-1], 10, 32)
	return int32(n), err == nil
}

// Pods returns a count or a percentage of pods, or nil if the field is not given.
func Pods(v source.Value[*intstr.IntOrString]) *intstr.IntOrString {
	pods := v.Get()
	if _, ok := PercentOf(pods); ok || pods == nil || pods.Type == intstr.Int && pods.IntVal >= 0 && pods.IntVal <= MaxPods {
		return pods
	}
	v.Refuse("is %q, and must be a number of pods or a percentage from 0%% to 100%%", pods.String())
	return nil
}

// Seconds reads a number of seconds.
func Seconds(v source.Value[int32]) time.Duration {
	return time.Duration(Within(v, 0, int32(maxDuration/time.Second))) * time.Second
}

// ParseDuration reads a duration such as 1m30s. Empty is zero.
func ParseDuration(from source.Place, text string) time.Duration {
	d, err := time.ParseDuration(text)
	if text != "" && (err != nil || d < 0 || d > maxDuration) {
		from.Refuse("is %q, and must be a duration such as 30s, 5m or 1h", text)
		return 0
	}
	return d
}

// Times is n times a duration.
func Times(from source.Place, n int32, d time.Duration) time.Duration {
	if n > 0 && d > maxDuration/time.Duration(n) {
		from.Refuse("comes to more than %s", phrase.Duration(maxDuration))
		return 0
	}
	return time.Duration(n) * d
}

// Duration writes a duration as Kiln's API takes it, rounded up to milliseconds. Zero is empty.
func Duration(d time.Duration) api.Duration {
	if d <= 0 {
		return ""
	}
	return api.Duration(phrase.Duration((d + time.Millisecond - 1).Truncate(time.Millisecond)))
}

// Name returns the name of an object, and refuses one that is missing or not valid.
func Name(v source.Value[string]) string { return name(v, validation.IsDNS1123Subdomain) }

// ServiceName is Name for a Service.
func ServiceName(v source.Value[string]) string { return name(v, validation.IsDNS1123Label) }

func name(v source.Value[string], validate func(string) []string) string {
	text := v.Get()
	if text == "" {
		v.Refuse("is missing")
	} else if len(validate(text)) > 0 {
		v.Refuse("%q is not a valid name", text)
	}
	return text
}

// WorkloadRef is how the other tools name a workload.
type WorkloadRef struct {
	source.Place
	APIVersion source.Value[string] `json:"apiVersion"`
	Kind, Name source.Value[string]
}

// Target refuses a workload that Kiln does not release.
func (w WorkloadRef) Target() api.TargetRef {
	if !w.Has() {
		w.Refuse("is missing, so there is no workload to release")
		return api.TargetRef{}
	}
	version, ref := w.APIVersion.Get(), api.TargetRef{Kind: w.Kind.Get(), Name: Name(w.Name)}
	builtIn, kruise := version == "apps/v1" || version == "", version == api.GroupKruise+"/v1alpha1" || version == api.GroupKruise+"/v1beta1"
	switch both := ref.Kind == "StatefulSet" || ref.Kind == "DaemonSet"; {
	case kruise && both:
		ref.APIVersion = version
	case kruise && ref.Kind == "CloneSet", builtIn && (both || ref.Kind == "Deployment"):
	default:
		w.Refuse("Kiln does not release the kind %q of %q", ref.Kind, version)
	}
	return ref
}
