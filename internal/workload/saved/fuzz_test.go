package saved

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// Anyone who may edit a ControllerRevision can have damaged its notes.
func FuzzNotes(f *testing.F) {
	f.Add("a,,b,c,b", "a,m", "b", "d")
	f.Add(strings.Repeat("x,", 40), ",", "", "a")
	f.Add("a", "", "a", "")
	f.Fuzz(func(t *testing.T, list, mutated, drop, add string) {
		if strings.Contains(add, ",") {
			t.Skip("a revision is a hash")
		}
		const key = api.AnnotationRejected
		g, before := NewWithT(t), Notes{key: list, api.AnnotationMutated: mutated}
		after := Notes{key: before.Edited(key, drop, add), api.AnnotationMutated: mutated}
		g.Expect(after.Edited(key, drop, add)).To(Equal(after[key]), "edited again")
		g.Expect(after.Stopped(add) || after.Bypassed(add)).To(BeFalse(), "it is in no other list")

		want := slices.DeleteFunc(before.list(key), func(revision string) bool { return revision == drop || revision == add })
		if add != "" {
			want = append(want, add)
			want = want[max(len(want)-maxListed, 0):]
			g.Expect(after.Rejected(add)).To(BeTrue())
		}
		g.Expect(after.list(key)).To(HaveExactElements(want), "only the oldest make room")
		if drop != add && before.MutatedFrom(drop) == "" {
			g.Expect(after.Rejected(drop)).To(BeFalse())
		}
	})
}
