package lastapply_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kiln-operator/kiln/internal/lastapply"
)

// stored is a workload's record as it comes back from its annotation.
func stored(g Gomega, m lastapply.Metadata) (record lastapply.Record) {
	saved, err := lastapply.Save(m)
	g.Expect(err).NotTo(HaveOccurred())
	text, err := json.Marshal(saved)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(json.Unmarshal(text, &record)).To(Succeed())
	return record
}

func FuzzLastApplied(f *testing.F) {
	const good = `{"metadata":{"annotations":{"kubernetes.io/change-cause":"<a>"}},"spec":{"replicas":2,"template":{"v":1.5}}}`
	for _, other := range []string{`{"kind":"A","spec":{"replicas":3,"template":{"v":[2]}}}`, `{"spec":1,"metadata":null}`, "null", "{"} {
		f.Add(good, other)
		f.Add(other, good)
	}
	f.Fuzz(func(t *testing.T, saved, present string) {
		g := NewWithT(t)
		record := stored(g, lastapply.Metadata{LastApplied: saved})
		g.Expect(record.RestoreLastApplied(saved)).To(Equal(saved), "nothing has changed")
		restored := record.RestoreLastApplied(present)
		g.Expect(record.RestoreLastApplied(restored)).To(Equal(restored), "restored again")
		if restored == present {
			return
		}
		var before, after, want map[string]any
		g.Expect(json.Unmarshal([]byte(present), &before)).To(Succeed())
		g.Expect(json.Unmarshal([]byte(restored), &after)).To(Succeed())
		g.Expect(json.Unmarshal([]byte(saved), &want)).To(Succeed())
		// The maps make a missing field comparable.
		parts := func(manifest map[string]any) (template, rest map[string]any) {
			spec, _ := manifest["spec"].(map[string]any)
			return map[string]any{"template": spec["template"]}, map[string]any{"kind": manifest["kind"], "replicas": spec["replicas"]}
		}
		template, rest := parts(after)
		savedTemplate, _ := parts(want)
		_, presentRest := parts(before)
		g.Expect(template).To(Equal(savedTemplate))
		g.Expect(rest).To(Equal(presentRest))
	})
}

var fieldName = regexp.MustCompile(`"f:([a-z]+)":\{\}`)

// ownership has the fields of the template that have an owner, and the owners of the size.
func ownership(entries []metav1.ManagedFieldsEntry) (inTemplate, ofSize sets.Set[string]) {
	inTemplate, ofSize = sets.New[string](), sets.New[string]()
	for _, entry := range entries {
		for _, match := range fieldName.FindAllStringSubmatch(string(entry.FieldsV1.GetRawBytes()), -1) {
			if match[1] == "replicas" {
				ofSize.Insert(entry.Manager)
			} else {
				inTemplate.Insert(match[1])
			}
		}
	}
	return inTemplate, ofSize
}

// The API server writes managedFields, so they are well formed. Each byte gives one of four managers one of four fields.
func FuzzManagedFields(f *testing.F) {
	f.Add([]byte{0, 4, 8}, []byte{1, 9})
	f.Add([]byte{4, 13}, []byte{4, 2, 11})
	entries := func(choices []byte) []metav1.ManagedFieldsEntry {
		var text string
		for m, manager := range []string{"kubectl", "flux", "hpa", "set"} {
			var fields []string
			for i, field := range []string{"replicas", "env", "image", "stamp"} {
				if slices.ContainsFunc(choices, func(choice byte) bool { return int(choice%16) == 4*i+m }) {
					fields = append(fields, field)
				}
			}
			if len(fields) > 0 {
				text += " " + manager + ":" + strings.Join(fields, ",")
			}
		}
		return owners(text)
	}
	f.Fuzz(func(t *testing.T, then, now []byte) {
		g, saved, present := NewWithT(t), entries(then), entries(now)
		record := stored(g, lastapply.Metadata{ManagedFields: saved})
		g.Expect(record.RestoreManagedFields(saved)).To(BeNil(), "nothing has changed")
		restored, err := record.RestoreManagedFields(present)
		g.Expect(err).NotTo(HaveOccurred())
		if restored == nil {
			restored = present
		}
		g.Expect(record.RestoreManagedFields(restored)).To(BeNil(), "restored again")
		inTemplate, ofSize := ownership(restored)
		if want, _ := ownership(saved); want.Len() > 0 {
			g.Expect(inTemplate).To(Equal(want), "a field with no owner would never be removed")
		}
		_, want := ownership(present)
		g.Expect(ofSize).To(Equal(want))
	})
}
