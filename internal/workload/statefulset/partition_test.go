package statefulset

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/template"
	"github.com/kiln-operator/kiln/internal/workload"
)

// withPods makes a StatefulSet that goes in order from a letter for each ordinal: o is an old pod, n a new one,
// a capital one that is not ready, and - none.
func withPods(letters string) *driver {
	state := &workload.State{
		Target:  target.Target{Size: int32(len(letters)), Revision: "n", Stable: "o", Traits: target.Traits{Ordered: true}, MaxUnavailable: 1},
		History: []workload.Revision{{Name: "web-o", Template: template.Template{Revision: "o"}}}, Observed: true,
	}
	for i, letter := range strings.Split(letters, "") {
		if letter != "-" {
			pod := workload.Pod{UID: types.UID(fmt.Sprint(i)), Ready: letter == strings.ToLower(letter)}
			pod.Name, pod.Revision, pod.Available = fmt.Sprint("web-", i), strings.ToLower(letter), pod.Ready
			state.All, state.Pods = append(state.All, pod), append(state.Pods, pod.Pod)
		}
	}
	d := &driver{state: state}
	d.Spec.UpdateStrategy.RollingUpdate.Partition = api.PartitionAll
	d.Status.CurrentRevision, d.Status.UpdateRevision = "web-o", "web-n"
	return d
}

func TestHoldAndMove(t *testing.T) {
	const nothing, repair, endRepair = "", "currentRevision web-n", "currentRevision web-o"
	batch := target.Goal{New: 2, Old: 3}
	for name, c := range map[string]struct {
		pods            string
		repairing       bool
		goal            target.Goal
		partition, move string
	}{
		"a batch opens from the top":          {"ooooo", false, batch, "3", nothing},
		"halted, new pods stay new":           {"oooon", false, target.Goal{New: 2, Halt: true}, "4", nothing},
		"shrunk, added pods are stable":       {"ooonn", false, target.Goal{New: 2, Shrunk: true}, "", nothing},
		"a broken pod above the partition":    {"oooOo", false, batch, "3", "evict web-3"},
		"a broken pod below starts a repair":  {"oOooo", false, batch, "", repair},
		"which then evicts it":                {"oOooo", true, batch, "", "evict web-1"},
		"and lasts until it is made again":    {"o-ooo", true, batch, "", nothing},
		"and then counts towards the batch":   {"onooo", true, batch, "4", endRepair},
		"no repair while a pod is being made": {"-Oooo", false, batch, "", nothing},
	} {
		d := withPods(c.pods)
		if c.repairing {
			d.Status.CurrentRevision = d.Status.UpdateRevision
		}
		var move string
		switch write := d.Move(c.goal).(type) {
		case workload.Described:
			move = fmt.Sprint("currentRevision ", write.Write.(workload.PatchStatus)[0].Value)
		case workload.Evict:
			for _, pod := range write {
				move += "evict " + pod.Name
			}
		}
		NewWithT(t).Expect([]string{d.Hold(c.goal)[api.AnnotationPartition], move}).To(Equal([]string{c.partition, c.move}), name)
	}
}

func TestGoingBackInParallelReplacesThePodsThatDoNotServeFirst(t *testing.T) {
	for pods, want := range map[string]struct{ partition, evicted string }{
		"Nn": {"", "web-0"}, "-n": {"", ""}, "On": {"", ""}, "on": {"0", ""}, "nN": {"0", "web-1"}, "n-": {"0", ""},
	} {
		d := withPods(pods)
		d.state.Ordered, d.state.Revision, d.Status.UpdateRevision = false, "o", "web-o"
		for i := range d.state.All {
			d.state.All[i].Created = d.releaseCreated.Add(time.Minute)
		}
		goal, evicted := target.Goal{New: 2}, ""
		for _, pod := range d.Move(goal).(workload.Evict) {
			evicted += pod.Name
		}
		NewWithT(t).Expect([]string{d.Hold(goal)[api.AnnotationPartition], evicted}).To(Equal([]string{want.partition, want.evicted}), pods)
	}
}
