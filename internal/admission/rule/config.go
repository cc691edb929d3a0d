package rule

import (
	"github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/podconfig"
	"github.com/kiln-operator/kiln/internal/template"
)

// Config points a new pod at the copies of ConfigMaps and Secrets that its template names.
func Config(w Write) {
	spec, _ := path{"spec"}.value(w.Object).(map[string]any)
	podconfig.Redirect(spec, podconfig.ParseCopies(annotation(v1alpha1.AnnotationConfigCopies).text(w.Object)))
}

// KeepConfig keeps on a pod template the label and annotation that name its copies, and gives a Kruise workload the volume
// that goes with them. Once Kiln no longer watches the workload, the next change of its template drops them.
func KeepConfig(w Write) {
	at := path{"spec", "template"}
	fields, ok := at.value(w.Object).(map[string]any)
	if !ok {
		return
	}
	hash, copies := append(at.child("metadata"), "labels", v1alpha1.LabelConfig), append(at.child("metadata"), "annotations", v1alpha1.AnnotationConfigCopies)
	guarded := w.staysWatched()
	// A write with another hash, as of kubectl rollout undo, has chosen its copies.
	keeps := !w.mine() && hash.text(w.Old) != "" && (hash.text(w.Object) == "" || hash.text(w.Object) == hash.text(w.Old))
	if keeps {
		template.SetConfigKeys(fields, hash.text(w.Old), copies.text(w.Old))
	}
	if own := label(v1alpha1.LabelHasConfigCopies); !w.mine() && (keeps || guarded) && own.value(w.Object) == nil {
		own.set(w.Object, "true")
	}
	if w.kruise() {
		template.SetConfigVolume(fields, hash.text(w.Object))
	}
	if !keeps || guarded || !templateChanged(w.Object, w.Old) {
		return
	}
	template.SetConfigKeys(fields, "", "")
	if copies.parent().size(w.Object) == 0 {
		copies.parent().remove(w.Object)
	}
	if w.kruise() {
		template.SetConfigVolume(fields, "")
	}
}
