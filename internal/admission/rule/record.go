package rule

import (
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/attribution"
)

// Record notes on a release who created it and who steers it, and undoes any other change to those notes.
func Record(w Write) {
	spec := path{"spec"}
	if w.mine() && w.Old != nil && reflect.DeepEqual(spec.value(w.Object), spec.value(w.Old)) {
		return
	}
	before, beforeErr := specOf(w.Old)
	after, afterErr := specOf(w.Object)
	if beforeErr != nil || afterErr != nil {
		// Validation will refuse it.
		return
	}
	author, decisions, reason := annotation(v1alpha1.AnnotationAuthor), annotation(v1alpha1.AnnotationDecisions), annotation(v1alpha1.AnnotationReason)
	switch {
	case w.Old != nil:
		author.restore(w.Object, w.Old)
	case !w.mine():
		author.set(w.Object, attribution.WithAuthors("", 1, w.User))
	}

	write := attribution.Write{Generation: 1, Time: w.time(), Decisions: attribution.Decisions(before, after), User: w.User}
	if w.Old != nil {
		write.Generation += w.Old.GetGeneration()
	}
	if reason.text(w.Object) != reason.text(w.Old) {
		write.Reason = reason.text(w.Object)
	}
	decisions.restore(w.Object, w.Old)
	if len(write.Decisions) > 0 {
		decisions.set(w.Object, attribution.WithWrite(decisions.text(w.Old), write))
	}
	// A reason in a manifest must stay, or a GitOps tool would see drift. The plugin's must go, or it could not
	// give the same reason twice.
	if w.FieldManager == v1alpha1.PluginFieldManager {
		reason.restore(w.Object, w.Old)
	}
}

func specOf(release *unstructured.Unstructured) (*v1alpha1.BatchReleaseSpec, error) {
	spec := &v1alpha1.BatchReleaseSpec{}
	fields, _ := path{"spec"}.value(release).(map[string]any)
	return spec, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, spec)
}

// time is when the write was made, or zero. CEL has no clock, so both forms take it from the entry that the API server
// has just added to managedFields, or changed there.
func (w Write) time() (latest time.Time) {
	managedFields := path{"metadata", "managedFields"}
	before, _ := managedFields.value(w.Old).([]any)
	after, _ := managedFields.value(w.Object).([]any)
	for _, entry := range after {
		fields, _ := entry.(map[string]any)
		known := slices.ContainsFunc(before, func(old any) bool {
			oldFields, _ := old.(map[string]any)
			return oldFields["time"] == fields["time"] && oldFields["manager"] == fields["manager"]
		})
		text, _ := fields["time"].(string)
		if at, err := time.Parse(time.RFC3339, text); err == nil && !known && at.After(latest) {
			latest = at
		}
	}
	return latest
}
