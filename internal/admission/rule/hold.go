package rule

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/attribution"
)

var (
	stateLabels = []string{
		v1alpha1.LabelHold, v1alpha1.LabelRelease, v1alpha1.LabelRemote,
		v1alpha1.LabelAfterRelease, v1alpha1.LabelPolicy, v1alpha1.LabelSize,
	}
	// openingAnnotations say how far Kiln has opened a hold.
	openingAnnotations = []string{
		v1alpha1.AnnotationPartition, v1alpha1.AnnotationNodes,
		v1alpha1.AnnotationMaxSurge, v1alpha1.AnnotationMaxUnavailable,
	}
)

// Hold holds a workload in the write that changes its template, keeps it held against later writes,
// and returns what it borrowed when Kiln lets go.
//
// Kruise fills in template defaults after the first invocation, so an unchanged template can look
// changed. Running Hold again on the defaulted object undoes what the first run did.
func Hold(w Write) {
	h := newHold(w)
	h.guarded = !w.mine() && w.staysWatched()
	if h.guarded {
		h.restoreKeys()
	}
	h.held = holdOf(w.Object) == v1alpha1.HoldHeld && (w.mine() || w.Old != nil)
	if w.mine() || h.guarded || h.held {
		h.setFields()
		h.setAuthors()
	}
	if w.mine() {
		dropOwnership(w.Object)
	}
}

// Return does what Hold does when Kiln lets go, for a client that cannot count on the rule being
// there. It puts every borrowed field back and removes the selector, the hook, the borrowed-* keys
// and Kiln's other annotations. The other labels are the caller's to change.
func Return(workload *unstructured.Unstructured) {
	newHold(Write{Object: workload}).setFields()
	for _, key := range openingAnnotations {
		annotation(key).remove(workload)
	}
	annotation(v1alpha1.AnnotationAuthor).remove(workload)
}

// hold is one run of the rule.
type hold struct {
	Write
	// guarded is true if the write is someone else's, and may not change Kiln's keys.
	guarded bool
	// held is the state after the write.
	held bool
	// opening is the object whose annotations say how far the hold is open, or nil if it is closed.
	opening *unstructured.Unstructured
	// ownSelector and sentPartition are read before Kiln's keys are put back.
	ownSelector   bool
	sentPartition string
}

func newHold(w Write) hold {
	return hold{Write: w, opening: w.Object, ownSelector: hasOwnSelector(w), sentPartition: annotation(v1alpha1.AnnotationPartition).text(w.Object)}
}

func (h hold) part() part {
	if of := kinds[h.kind()]; of != nil {
		return of(h)
	}
	return part{}
}

// setFields brings the spec in line with Kiln's keys.
func (h hold) setFields() {
	part := h.part()
	for _, l := range part.loans {
		h.settle(l)
	}
	if part.edit != nil {
		part.edit()
	}
}

func (h hold) restoreKeys() {
	for _, key := range stateLabels {
		label(key).restore(h.Object, h.Old)
	}
	for _, key := range openingAnnotations {
		annotation(key).restore(h.Object, h.Old)
	}
	if !templateChanged(h.Object, h.Old) {
		return
	}
	// A surge stays. Size 10 with 2 surge pods, and someone applies the old template again: without the surge,
	// the CloneSet would drop 2 of the 10 old pods.
	annotation(v1alpha1.AnnotationPartition).remove(h.Object)
	annotation(v1alpha1.AnnotationNodes).remove(h.Object)
	if holdOf(h.Old) == v1alpha1.HoldWatching {
		label(v1alpha1.LabelHold).set(h.Object, string(v1alpha1.HoldHeld))
		label(v1alpha1.LabelAfterRelease).set(h.Object, string(v1alpha1.HoldWatching))
	}
}

// setAuthors keeps, on a policy's workload, who has changed its template since it was last held. Whoever holds
// it by hand counts too, as the rule has not seen who wrote that template.
func (h hold) setAuthors() {
	key, authors := annotation(v1alpha1.AnnotationAuthor), ""
	if h.held && holdOf(h.Old) == v1alpha1.HoldHeld {
		authors = key.text(h.Old)
		if h.mine() && key.value(h.Object) == nil {
			authors = ""
		}
	}
	changes := !h.mine() && h.held && (!h.guarded || templateChanged(h.Object, h.Old))
	if changes && label(v1alpha1.LabelPolicy).value(h.Object) != nil {
		authors = attribution.WithAuthors(authors, attribution.MaxWorkloadAuthors, h.User)
	}
	key.remove(h.Object)
	if authors != "" {
		key.set(h.Object, authors)
	}
}

// dropOwnership sees to it that no server-side apply ever conflicts with Kiln.
func dropOwnership(object *unstructured.Unstructured) {
	managedFields := path{"metadata", "managedFields"}
	if entries, ok := managedFields.value(object).([]any); ok {
		managedFields.set(object, slices.DeleteFunc(entries, func(entry any) bool {
			fields, _ := entry.(map[string]any)
			return fields["manager"] == v1alpha1.FieldManager
		}))
	}
}

// staysWatched reports whether the workload was watched or held before the write, and the write does not take it over.
func (w Write) staysWatched() bool {
	was := holdOf(w.Old)
	return (was == v1alpha1.HoldWatching || was == v1alpha1.HoldHeld) && holdOf(w.Object) != v1alpha1.HoldOff
}
