package admission_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/admission/rule"
)

// A generator makes random workloads of one kind, and writes to them.
type generator struct {
	*rand.Rand
	kind schema.GroupVersionKind
}

type (
	object = map[string]any
	list   = []any
)

// A field is one that the rules read or write, with values to try. nil removes it.
type field struct {
	path   []string
	values list
}

func label(key string, values ...any) field {
	return field{[]string{"metadata", "labels", key}, values}
}

func annotation(key string, values ...any) field {
	return field{[]string{"metadata", "annotations", key}, values}
}

const partitionAll = int64(api.PartitionAll)

var metadataFields = []field{
	label(api.LabelHold, nil, "watching", "watching", "held", "held", "held", "off", "other"),
	label(api.LabelRelease, nil, "r", "s"),
	label(api.LabelRemote, nil, "true"),
	label(api.LabelAfterRelease, nil, "watching"),
	label(api.LabelPolicy, nil, "p"),
	label(api.LabelSize, nil, "3"),
	label(api.LabelBorrowedPaused, nil, nil, "true", "false", "maybe"),
	annotation(api.AnnotationPartition, nil, nil, "0", "2", "30%", "", "-1", "007", "99999999999"),
	annotation(api.AnnotationNodes, nil, nil, "a", "a,b", ""),
	annotation(api.AnnotationMaxSurge, nil, "2", "30%", "many"),
	annotation(api.AnnotationMaxUnavailable, nil, "0", "1%", "many"),
	annotation(api.AnnotationBorrowedUpdateType, nil, nil, "RollingUpdate", "OnDelete", "other"),
	annotation(api.AnnotationBorrowedPartition, nil, nil, nil, "", "0", "3", "30%", "many"),
	annotation(api.AnnotationBorrowedMaxSurge, nil, nil, "", "1", "20%", "many"),
	annotation(api.AnnotationBorrowedMaxUnavailable, nil, nil, "", "1", "20%", "many"),
	annotation(api.AnnotationAuthor, nil, "", "ana", "ana\n\nbob", "1\n2\n3\n4\n5\n6\n7\n8\n9\nana"),
	{[]string{"metadata", "managedFields"}, list{nil, managers("kiln"), managers("kiln", "helm", "kiln"), managers("helm")}},
}

var releaseFields = []field{
	annotation(api.AnnotationAuthor, nil, "", "eve"),
	annotation(api.AnnotationDecisions, nil, "1\t\tPromote\teve\t"),
	annotation(api.AnnotationReason, nil, "", "flat", "a\tb\nc", strings.Repeat("é", 300)),
	{[]string{"metadata", "annotations"}, list{nil}},
	{[]string{"metadata", "managedFields"}, list{
		nil, managers("a"), list{object{"manager": "a", "time": "2026-03-02T10:00:00Z"}},
		list{object{"manager": "a", "time": "2026-03-02T10:00:00Z"}, object{"manager": "b", "time": "2026-03-02T09:00:00Z"}},
	}},
	{[]string{"spec", "approved"}, list{
		nil, object{"batch": int64(1)}, object{"batch": int64(2), "gate": "Start"}, object{"batch": int64(2), "gate": "Traffic"},
		object{"batch": int64(2), "gate": "Finish"}, object{"batch": int64(2)},
	}},
	{[]string{"spec", "promote"}, list{nil, false, true}},
	{[]string{"spec", "paused"}, list{nil, false, true}},
	{[]string{"spec", "override"}, list{nil, false, true}},
	{[]string{"spec", "skip"}, list{nil, list{int64(1)}, list{int64(3), int64(1), int64(2)}}},
	{[]string{"spec", "retries"}, list{nil, int64(1), int64(5)}},
	{[]string{"spec", "cancel"}, list{nil, "Rollback", "Stop"}},
}

func managers(names ...string) (entries list) {
	for _, name := range names {
		entries = append(entries, object{"manager": name})
	}
	return entries
}

func hostnames(names ...any) object {
	return object{"matchExpressions": list{object{"key": "kubernetes.io/hostname", "operator": "In", "values": names}}}
}

// templates has one template as it is sent, and as Kruise's types print it, and two others.
var templates = list{
	object{"spec": object{"containers": list{object{"name": "app", "image": "app:1"}}}},
	object{"metadata": nil, "spec": object{"volumes": nil, "containers": list{object{"name": "app", "image": "app:1", "env": nil, "resources": object{}}}}},
	object{"spec": object{"containers": list{object{"name": "app", "image": "app:1", "resources": object{"limits": object{"cpu": "1"}}}}}},
	object{"metadata": object{"creationTimestamp": nil}, "spec": object{"containers": list{object{"name": "app", "image": "app:2"}}}},
}

// specFields has every kind's fields, since a rule must leave alone those of other kinds.
func (g generator) specFields() []field {
	strategy := []string{"spec", "updateStrategy"}
	rolling := append(slices.Clip(strategy), "rollingUpdate")
	if g.kind.Kind == "CloneSet" && g.kind.Version == "v1alpha1" {
		rolling = strategy
	}
	in := func(parent []string, name string, values ...any) field {
		return field{append(slices.Clip(parent), name), values}
	}
	partition := in(rolling, "partition", nil, int64(0), int64(2), int64(3), partitionAll)
	if g.kind.Group != api.GroupApps && g.kind.Kind != "StatefulSet" {
		partition.values = append(partition.values, "30%")
	}
	baked := object{api.LabelBaked: "true"}
	return []field{
		{[]string{"spec", "template"}, templates},
		{[]string{"spec", "paused"}, list{nil, true}},
		{[]string{"spec", "lifecycle"}, list{
			nil, object{}, object{"preNormal": object{"labelsHandler": baked}},
			object{"preNormal": object{"labelsHandler": object{api.LabelBaked: "true", "own": "true"}}},
			object{"preNormal": object{"labelsHandler": baked, "markPodNotReady": true}},
			object{"preNormal": object{"labelsHandler": baked}, "preDelete": object{}},
			object{"preNormal": object{"finalizersHandler": list{"own"}}},
		}},
		in(strategy, "type", nil, "RollingUpdate", "RollingUpdate", "OnDelete"),
		partition,
		in(rolling, "maxSurge", nil, int64(2), "20%"),
		in(rolling, "maxUnavailable", nil, nil, int64(0), int64(1), "20%"),
		in(rolling, "selector", nil, nil, hostnames("a"), hostnames("a", "b"), object{"matchLabels": object{"own": "true"}}),
		{rolling, list{nil}},
		{strategy, list{nil}},
	}
}

func (g generator) chance(percent int) bool { return g.IntN(100) < percent }
func (g generator) oneOf(values ...any) any { return values[g.IntN(len(values))] }

func (g generator) user() string { return g.oneOf("ana", "bob", "", "two\nlines\tand a tab").(string) }

func (g generator) plain() *unstructured.Unstructured {
	workload := &unstructured.Unstructured{}
	workload.SetGroupVersionKind(g.kind)
	workload.SetName("web")
	set(workload, templates[0], "spec", "template")
	return workload
}

// change gives each field a random value, with a chance. One that can only be removed gets a smaller chance.
func (g generator) change(workload *unstructured.Unstructured, fields []field, percent int) {
	for _, f := range fields {
		if g.chance(percent) && (len(f.values) > 1 || g.chance(20)) {
			set(workload, g.oneOf(f.values...), f.path...)
		}
	}
}

// defaulted fills in the one default that the rules rely on. A built-in kind has it before any rule runs.
func (g generator) defaulted(t *testing.T, workload *unstructured.Unstructured) *unstructured.Unstructured {
	if g.kind.Group == api.GroupApps && get(workload, "spec", "updateStrategy", "type") == nil {
		set(workload, "RollingUpdate", "spec", "updateStrategy", "type")
	}
	return asStored(t, workload)
}

func (g generator) workload(t *testing.T) *unstructured.Unstructured {
	workload := g.plain()
	g.change(workload, metadataFields[:1], 100)
	g.change(workload, metadataFields[1:], g.IntN(100))
	g.change(workload, g.specFields(), 80)
	return g.defaulted(t, workload)
}

// write is a creation, a replacement or a small edit, by Kiln or by a person.
func (g generator) write(t *testing.T, stored *unstructured.Unstructured) rule.Write {
	w := rule.Write{Object: g.workload(t), FieldManager: g.oneOf(api.FieldManager, "person", "").(string), User: g.user()}
	if stored == nil || g.chance(5) {
		return w
	}
	w.Old = stored
	if g.chance(80) {
		w.Object = stored.DeepCopy()
		g.change(w.Object, metadataFields[:1], 30)
		g.change(w.Object, metadataFields[1:], 10)
		g.change(w.Object, g.specFields(), 25)
		w.Object = g.defaulted(t, w.Object)
	}
	return w
}

func get(workload *unstructured.Unstructured, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(workload.Object, path...)
	return value
}

// set adds missing parents. A nil value removes the field.
func set(workload *unstructured.Unstructured, value any, path ...string) {
	if value == nil {
		unstructured.RemoveNestedField(workload.Object, path...)
	} else if err := unstructured.SetNestedField(workload.Object, value, path...); err != nil {
		panic(err)
	}
}
