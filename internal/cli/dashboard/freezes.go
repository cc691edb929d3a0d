package dashboard

import (
	"slices"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/view"
)

type freezesPage struct {
	Freezes []shownFreeze
	// Hidden means that the user may not read freezes. Freezes then has those that have stopped a release.
	Hidden bool
	// Command starts a freeze.
	Command string
}

type shownFreeze struct {
	view.Freeze
	Name    string
	State   view.State
	Message string
	// Stopped counts the releases that wait for it to end.
	Stopped int
}

func (r *request) freezes() content {
	p := &freezesPage{Hidden: !r.rights.has(kilnRight("list", resources[kindFreeze], "", ""))}
	p.Command = view.Command(r.Scope(r.Namespace), "freeze", "--reason REASON")
	for _, row := range r.Rows {
		name, isFreeze := strings.CutPrefix(row.Name, kindFreeze+"/")
		if !isFreeze {
			continue
		}
		f := r.Freezes[slices.IndexFunc(r.Freezes, func(f *api.ReleaseFreeze) bool { return f.Name == name })]
		shown := shownFreeze{Freeze: view.FreezeOf(f), Name: name, State: row.State, Message: f.Status.Message}
		if row.Group == view.GroupIdle {
			shown.State.Mark = view.MarkNotReached
		}
		p.Freezes = append(p.Freezes, shown)
	}
	for _, row := range r.Rows {
		if row.Release == nil || row.Release.Finished() || row.Release.Status.Freeze == nil {
			continue
		}
		active := row.Release.Status.Freeze
		i := slices.IndexFunc(p.Freezes, func(f shownFreeze) bool { return f.Name == active.Name })
		if i < 0 {
			i = len(p.Freezes)
			p.Freezes = append(p.Freezes, shownFreeze{Freeze: view.Freeze{Reason: active.Reason}, Name: active.Name, State: view.State{Text: api.ReasonActive, Mark: view.MarkWaiting}})
		}
		p.Freezes[i].Stopped++
	}
	return content{Title: "Freezes", Tab: "/freezes", Freezes: p}
}
