package workload

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/template"
	"github.com/kiln-operator/kiln/internal/workload/saved"
)

func TestRecentTemplates(t *testing.T) {
	for releases, want := range map[string]string{
		"1":           "",
		"1 2":         "1",
		"1 2 3 4 5":   "2 3 4",
		"1 2 3 2":     "1",
		"1 2 3 1":     "",
		"1 2 3 2 4":   "1 2",
		"1 2 3 2 3":   "1 2",
		"1 2 3 4 5 1": "3 4 5",
	} {
		state := &State{Object: &Object{}}
		for i, revision := range strings.Fields(releases) {
			notes := state.stableNotes(revision, nil)
			state.Saved.All = append(state.Saved.All, saved.Revision{Number: int64(i), Template: template.Template{Revision: revision}, Notes: notes})
			state.Stable = revision
		}
		NewWithT(t).Expect(recentOf(state)).To(Equal(want), releases)
	}
}

func TestTheTemplateBeforeTheStableOneIsRecentAfterAnUpgrade(t *testing.T) {
	state := &State{Object: &Object{}}
	state.Stable, state.Saved.All = "2", []saved.Revision{{Number: 1, Template: template.Template{Revision: "1"}}, {Number: 2, Template: template.Template{Revision: "2"}}}
	g := NewWithT(t)
	g.Expect(recentOf(state)).To(Equal("1"))
	g.Expect(state.stableNotes("2", nil)).NotTo(HaveKey(api.AnnotationReleased), "an idle workload costs no write")
	g.Expect(state.stableNotes("3", nil)).To(HaveKeyWithValue(api.AnnotationReleased, "1,2,3"))
}

func TestATemplateThatWasSupersededHalfwayIsNotRecent(t *testing.T) {
	g, state := NewWithT(t), &State{Object: &Object{}}
	for _, revision := range strings.Fields("1 2 3") {
		state.History = append(state.History, Revision{Template: template.Template{Revision: revision}})
	}
	g.Expect(state.Recent("2", "3")).To(BeTrue(), "with nothing saved, the history is all there is to go by")
	state.Stable, state.Saved.All = "1", []saved.Revision{{Template: template.Template{Revision: "1"}}}
	g.Expect(state.stableNotes("3", nil)).To(HaveKeyWithValue(api.AnnotationReleased, "1,3"))
}

func recentOf(state *State) string {
	var recent []string
	for _, revision := range strings.Fields("1 2 3 4 5") {
		if state.Recent(revision, state.Stable) {
			recent = append(recent, revision)
		}
	}
	return strings.Join(recent, " ")
}
