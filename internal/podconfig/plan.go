package podconfig

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// Situation is all that bears on the copies of one workload.
type Situation struct {
	Config *api.Config
	// Workload is its kind and name.
	Workload string
	UID      types.UID
	// References and Present are those of its template, and Stable the copies of the stable one.
	References      []Reference
	Present, Stable Copies
	// Seen is the Seen of the last plan that was carried out.
	Seen Copies
	// Kept has the copies of its pods and of all revisions that can be gone back to.
	Kept []Copies
	// Originals has those of ToRead that exist, and Copies the workload's copies by their own names.
	Originals, Copies map[ID]*Object
	// MayHaveGoneBack means that the template may have older copies on purpose, as after a rollback.
	MayHaveGoneBack bool
	// Fixed means that the template is to keep its copies for now.
	Fixed bool
	// Rejected reports whether the template would be, with other copies, one that was rolled back before.
	Rejected func(Copies) bool
}

// Plan is what should become of a workload's copies.
type Plan struct {
	// Want is for the template.
	Want Copies
	// Seen has the copy that each original calls for, or an empty name if that is to stay live.
	Seen Copies
	// Create has copies to make, Adopt those that have lost their owner, and Delete those that nothing needs.
	Create, Adopt, Delete []*Object
	// Missing are the originals that a pod needs, and that neither exist nor have a copy. Nothing is changed while there are any.
	Missing []ID
	// Gone are those that no longer exist, and whose copies stay in use.
	Gone []ID
	// Undone are those whose content is not to be released, since the workload has gone back from it.
	Undone []ID
}

// ToRead lists the originals that Decide needs.
func (s Situation) ToRead() (ids []ID) {
	for _, id := range s.referenced() {
		if Covers(s.Config, id) || s.Present[id] != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

func (s Situation) referenced() []ID {
	ids := sets.New[ID]()
	for _, r := range s.References {
		ids.Insert(r.ID)
	}
	return slices.SortedFunc(maps.Keys(ids), ID.Compare)
}

// Decide does not change its argument.
//
// The originals keep their content when a release goes back. So a template that may have gone back keeps its copies until one
// of those originals differs from what was last seen: with a1 and b1 stable and a2 and b2 rolled back, b3 is released with a2.
// A change of a third original is released with a1 and b1.
func Decide(s Situation) Plan {
	p := Plan{Want: Copies{}, Seen: Copies{}}
	corrected := false
	for _, id := range s.referenced() {
		want, present := p.choose(s, id), s.Present[id]
		before, known := s.Seen[id]
		p.Want[id] = want
		switch {
		case !slices.Contains(p.Gone, id):
			p.Seen[id] = want
		case known:
			p.Seen[id] = before
		}
		usable := present == "" || IsAbsent(present) || s.Copies[id.Named(present)] != nil
		if s.MayHaveGoneBack && known && before != present && want != present && usable {
			p.Undone, corrected = append(p.Undone, id), corrected || want != before
		}
	}
	if corrected {
		p.Undone = nil
	}
	for _, id := range p.Undone {
		p.Want[id] = s.Present[id]
	}
	maps.DeleteFunc(p.Want, func(_ ID, name string) bool { return name == "" })
	switch {
	case len(p.Missing) > 0 || s.Fixed:
		p.Want, p.Seen, p.Undone = s.Present, s.Seen, nil
	case !maps.Equal(p.Want, s.Present) && s.Rejected(p.Want):
		p.Undone = slices.DeleteFunc(s.referenced(), func(id ID) bool { return p.Want[id] == s.Present[id] && !slices.Contains(p.Undone, id) })
		p.Want = s.Present
	}
	p.listWrites(s)
	return p
}

// choose names the copy that an original calls for.
func (p *Plan) choose(s Situation, id ID) string {
	original, covered := s.Originals[id], Covers(s.Config, id)
	kept := s.Present[id]
	if covered {
		kept = cmp.Or(kept, s.Stable[id])
	}
	hasCopy := s.Copies[id.Named(kept)] != nil
	optional := !slices.ContainsFunc(s.References, func(r Reference) bool { return r.ID == id && !r.Optional })
	switch {
	case original != nil && covered:
		return s.nameFor(original)
	case original != nil, !covered && !hasCopy:
		return ""
	case covered && optional && (!hasCopy || s.Seen[id] != ""):
		// One that was seen for this template has been deleted. Any other was pruned, for a template that was rolled back.
		return absentName(id)
	case hasCopy:
		p.Gone = append(p.Gone, id)
	default:
		p.Missing = append(p.Missing, id)
	}
	return kept
}

// nameFor keeps a copy that has the content, so that a Secret which is restored, and has a new UID, is not released again.
func (s Situation) nameFor(original *Object) string {
	for _, copies := range slices.Concat([]Copies{s.Present, s.Stable, s.Seen}, s.Kept) {
		if made := s.Copies[original.Named(copies[original.ID])]; made != nil && len(made.ChangedKeys(original.Content)) == 0 {
			return made.Name
		}
	}
	return original.copyName(s.Workload)
}

func (p *Plan) listWrites(s Situation) {
	for _, id := range p.Want.Originals() {
		made := p.Want.Used(id)
		if original := s.Originals[id]; s.Copies[made] == nil && original != nil && original.copyName(s.Workload) == made.Name {
			p.Create = append(p.Create, &Object{ID: made, Content: original.Content, Original: id.Name})
		}
	}
	p.Delete = Unneeded(s.Copies, append([]Copies{p.Want, s.Present}, s.Kept...))
	for _, id := range slices.SortedFunc(maps.Keys(s.Copies), ID.Compare) {
		if made := s.Copies[id]; made.Owner != s.UID && !slices.Contains(p.Delete, made) {
			p.Adopt = append(p.Adopt, made)
		}
	}
}

// Unneeded lists, in order, the copies that none of some templates and pods has.
func Unneeded(existing map[ID]*Object, kept []Copies) (unneeded []*Object) {
	needed := sets.New[ID]()
	for _, copies := range kept {
		for id := range copies {
			needed.Insert(copies.Used(id))
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(existing), ID.Compare) {
		if !needed.Has(id) {
			unneeded = append(unneeded, existing[id])
		}
	}
	return unneeded
}
