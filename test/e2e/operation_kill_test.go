package e2e_test

import (
	"net/http"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/proxy"
)

// stepTrap stops the operator at each release's next step: an eviction, or a write to the workload itself.
// From then on none of that release's writes arrives, as if the operator had died there.
type stepTrap struct {
	// workloads has the name of each release's workload.
	workloads map[string]string
	// performed lets the step take effect, so that only its answer is lost.
	performed bool

	mu sync.Mutex
	// caught counts the writes of each release that were not answered.
	caught map[string]int
}

func (t *stepTrap) rule(request *http.Request) proxy.Fault {
	path := request.URL.Path
	if request.Method == http.MethodGet || request.URL.Query().Has("dryRun") || strings.Contains(path, "/events") {
		return proxy.Fault{}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for release, workload := range t.workloads {
		step := strings.HasSuffix(path, "/"+workload) || strings.HasSuffix(path, "/eviction")
		if (strings.Contains(path, "/"+workload) || strings.Contains(path, "/"+release)) && (step || t.caught[release] > 0) {
			t.caught[release]++
			return proxy.Fault{Status: http.StatusInternalServerError, Performed: t.performed && t.caught[release] == 1}
		}
	}
	return proxy.Fault{}
}

// running lists the unfinished releases, and says whether each of them has been caught and has tried again.
func (t *stepTrap) running() (names []string, allCaught bool) {
	GinkgoHelper()
	releases := Here().Releases()
	t.mu.Lock()
	defer t.mu.Unlock()
	allCaught = true
	for _, release := range releases {
		if !release.Finished() {
			names, allCaught = append(names, release.Name), allCaught && t.caught[release.Name] > 1
		}
	}
	return names, allCaught
}

var _ = It("An operator that is killed at each step of a scale-down or a restart removes no batch twice", OwnOperator, Slow, func() {
	var shrinking, restarting []*Workload
	for _, kind := range sizedKinds {
		shrinking = append(shrinking, kind.Create("shrink-"+nameAfterKind(kind), Size(4)))
	}
	for _, kind := range sixKinds {
		restarting = append(restarting, kind.Create("restart-"+nameAfterKind(kind), Size(2), MaxUnavailable(1)))
	}
	operator := Here().Operator()
	between := operator.Proxy()
	operator.Kill()
	workloads := map[string]string{}
	for _, w := range shrinking {
		workloads[Here().Release(`{action: Scale, strategy: {rest: {batchSize: 1}}}`, scalingOf(w, 2)).Name] = w.Name
	}
	for _, w := range restarting {
		workloads[Here().Release(`{action: Restart, strategy: {rest: {batchSize: 1}}}`, w.Target()).Name] = w.Name
	}

	lives := 0
	for running := true; running; lives++ {
		Expect(lives).To(BeNumerically("<", 30), "the releases get no further")
		trap := &stepTrap{workloads: workloads, performed: lives%2 == 1, caught: map[string]int{}}
		between.SetRule(trap.rule)
		operator.Start()
		Eventually(func() bool {
			names, allCaught := trap.running()
			running = len(names) > 0
			return allCaught
		}).Should(BeTrue())
		operator.Kill()
	}
	Expect(lives).To(BeNumerically(">", 8), "taking hold, two batches and the hand-back, each before and after its effect")

	Expect(Here().Releases()).To(HaveEach(HaveField("Status.Result", api.ResultSucceeded)))
	for _, w := range shrinking {
		Expect(sizesGoneThrough(w)).To(Equal([]int{4, 3, 2}), w.Name)
	}
	for _, w := range append(shrinking, restarting...) {
		Expect(w.ReadyImages()).To(Equal(Counts{V1: 2}), w.Name)
		Expect(podsEverMade(w)).To(Equal(4), w.Name)
		w.ExpectHandedBack()
	}
})
