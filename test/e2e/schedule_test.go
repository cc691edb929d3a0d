package e2e_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
)

var _ = Describe("A schedule", func() {
	const zone = "Asia/Tokyo"
	// window is a daily one that opens some time from now.
	window := func(in, duration time.Duration) (yaml string, opens time.Time) {
		GinkgoHelper()
		location, err := time.LoadLocation(zone)
		Expect(err).NotTo(HaveOccurred())
		opens = time.Now().Add(in).Truncate(time.Minute).In(location)
		return fmt.Sprintf(`[{cron: "%d %d * * *", duration: %s, timeZone: %s}]`, opens.Minute(), opens.Hour(), duration, zone), opens
	}
	var open, closed string
	var opens time.Time
	BeforeEach(func() {
		open, _ = window(-time.Hour, 3*time.Hour)
		closed, opens = window(5*time.Hour, 3*time.Hour)
	})

	for _, kind := range sixKinds {
		It("moves no pod of a "+kind.Title+" while closed, names the next opening, and does not delay going back", SlowUnless(kind == Deployment), func() {
			web := kind.Create("web", Size(3))
			before := web.PodUIDs()
			r := web.Release(V2, `strategy: {batches: [{replicas: 1, gates: [Finish]}], schedule: `+closed+`}`)
			status := r.AwaitMessage("opens at " + opens.Format("2006-01-02 15:04") + " JST")
			Expect(status.Progress).To(BeNil(), "the deadline does not run")
			Expect(meta.IsStatusConditionTrue(status.Conditions, api.ConditionReconciling)).To(BeTrue())
			Expect(web.PodUIDs()).To(Equal(before))

			r.Steer(`strategy: {schedule: ` + open + `}`)
			r.AwaitGate(1, api.GateFinish)
			r.Steer(`{approved: {batch: 1}, strategy: {schedule: ` + closed + `}}`)
			r.AwaitMessage("Batch 2 of 2 waits for the schedule")
			r.Cancel(api.CancelRollback)
			r.AwaitResult(api.ResultRolledBack)
			Expect(web.ReadyImages()).To(Equal(Counts{V1: 3}))
			Expect(podsEverOn(web, V2)).To(HaveLen(1))
			web.ExpectHandedBack()
		})
	}

	It("stops a batch midway when the window closes by itself, and yields to a promotion", func() {
		web := Deployment.Create("web", Size(3), MaxSurge(1), MaxUnavailable(0))
		r := web.Release(UnreadyImage, `strategy: {schedule: `+open+`}`)
		web.AwaitImages(Counts{V1: 3, UnreadyImage: 1})
		_, opened := window(-time.Hour, time.Hour)
		closing := fmt.Sprintf(`[{cron: "%d %d * * *", duration: %s, timeZone: %s}]`, opened.Minute(), opened.Hour(), time.Since(opened).Round(time.Second)+2*time.Second, zone)
		r.Steer(`strategy: {schedule: ` + closing + `}`)
		r.AwaitMessage("waits for the schedule")
		Here().SetBehavior(web.PodsOn(UnreadyImage)[0], "healthy")
		r.Await("the pod to be counted", func(s api.BatchReleaseStatus) bool { return s.Targets[0].Ready == 1 })
		Expect(web.Images()).To(Equal(Counts{V1: 3, UnreadyImage: 1}))
		r.Steer(`promote: true`)
		web.AwaitImages(Counts{V1: 2, UnreadyImage: 2})
	})

	for _, kind := range []Kind{Deployment, CloneSet} {
		DescribeTable("like a pause, keeps the old pods of a "+kind.Title+"'s approved Surge batch",
			func(halt func() string, message string) {
				web := kind.Create("web", Size(4))
				r := web.Release(V2, `strategy: {style: Surge, rest: {gates: [Finish]}}`)
				r.AwaitGate(1, api.GateFinish)
				both := web.PodUIDs()
				r.Steer(`{approved: {batch: 1}, ` + halt() + `}`)
				r.AwaitMessage(message)
				Consistently(web.PodUIDs, "1s", "250ms").Should(Equal(both))
				r.Steer(`{paused: false, strategy: {schedule: null}}`)
				r.AwaitResult(api.ResultSucceeded)
			},
			Entry("closed", func() string { return `strategy: {schedule: ` + closed + `}` }, "waits for the schedule"),
			Entry("paused", func() string { return `paused: true` }, "is paused"),
		)
	}

	It("is refused by name if it does not parse, and stalls a release until an edit is mended", func() {
		web := Deployment.Create("web", Size(2))
		for schedule, name := range map[string]string{
			`[{cron: "0 25 * * *", duration: 1h}]`:                            "0 25 * * *",
			`[{cron: "0 23 * * *", duration: 1h, timeZone: Europe/Atlantis}]`: "Europe/Atlantis",
		} {
			Expect(web.Release(V2, `strategy: {schedule: `+schedule+`}`).AwaitResult(api.ResultFailed).Message).
				To(And(ContainSubstring("nothing changed"), ContainSubstring(name)))
		}
		r := web.Release(V2, `strategy: {onFailure: Rollback, batches: [{replicas: 1, gates: [Finish]}]}`)
		r.AwaitGate(1, api.GateFinish)
		r.Steer(`{approved: {batch: 1}, strategy: {schedule: [{cron: "at night", duration: 1h}]}}`)
		Expect(r.AwaitWaiting(api.ReasonFailure).Message).To(ContainSubstring("at night"))
		Expect(web.Images()).To(Equal(Counts{V1: 1, V2: 1}))
		r.Steer(`strategy: {schedule: ` + open + `}`)
		r.AwaitResult(api.ResultSucceeded)
	})
})
