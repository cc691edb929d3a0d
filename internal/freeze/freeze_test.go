package freeze_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/yaml"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/freeze"
)

// now is a Tuesday.
var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func named(name, spec string) *api.ReleaseFreeze {
	f := &api.ReleaseFreeze{}
	f.Name = name
	if err := yaml.UnmarshalStrict([]byte("{reason: why, "+spec+"}"), &f.Spec); err != nil {
		panic(err)
	}
	return f
}

func TestStatus(t *testing.T) {
	for spec, want := range map[string]struct {
		reason, message string
		changesIn       time.Duration
	}{
		``:                                   {"Active", "Stops releases in 2 namespaces until it is deleted", 0},
		`selector: {}`:                       {"Active", "Stops the releases of matching workloads in 2 namespaces until it is deleted", 0},
		`from: "2030-01-01T12:00:00Z"`:       {"Active", "Stops releases in 2 namespaces until it is deleted", 0},
		`until: "2030-01-01T15:00:00+02:00"`: {"Active", "Stops releases in 2 namespaces until 2030-01-01 13:00 UTC", time.Hour},
		`until: "2030-01-01T12:00:00Z"`:      {"Ended", "Ended at 2030-01-01 12:00 UTC, and can be deleted", 0},
		`from: "2030-01-01T14:00:00Z", until: "2030-01-02T00:00:00Z"`:                       {"Scheduled", "Will stop releases in 2 namespaces from 2030-01-01 14:00 UTC until 2030-01-02 00:00 UTC", 2 * time.Hour},
		`windows: [{cron: "0 15 * * FRI", duration: 65h, timeZone: Europe/Berlin}]`:         {"Scheduled", "Will stop releases in 2 namespaces from 2030-01-04 14:00 UTC until 2030-01-07 07:00 UTC", 74 * time.Hour},
		`windows: [{cron: "0 11 * * *", duration: 2h}, {cron: "0 13 * * *", duration: 3h}]`: {"Active", "Stops releases in 2 namespaces until 2030-01-01 16:00 UTC", 4 * time.Hour},
		`windows: [{cron: "0 * * * *", duration: 2h}]`:                                      {"Active", "Stops releases in 2 namespaces until it is deleted", time.Hour},
		`windows: [{cron: "0 23 * * *", duration: 1h, timeZone: Europe/Atlantis}]`:          {"InvalidWindows", "Stops releases in 2 namespaces at all times until this is corrected: windows[0].timeZone", 0},
	} {
		g := NewWithT(t)
		status, changes := freeze.Status(named("it", spec), 2, now)
		g.Expect(status.Message).To(HavePrefix(want.message), spec)
		g.Expect(status.Conditions).To(HaveEach(HaveField("Reason", want.reason)), spec)
		g.Expect(meta.IsStatusConditionTrue(status.Conditions, api.ConditionActive)).To(Equal(want.reason == "Active" || want.reason == "InvalidWindows"), spec)
		g.Expect(meta.IsStatusConditionTrue(status.Conditions, api.ConditionReady)).To(Equal(want.reason != "InvalidWindows"), spec)
		g.Expect(max(changes.Sub(now), 0)).To(Equal(want.changesIn), spec)
	}
	status, _ := freeze.Status(named("it", ""), 0, now)
	NewWithT(t).Expect(status.Message).To(HaveSuffix("matches no namespace"))
}

func TestAReleaseNamesTheFreezeThatEndsLast(t *testing.T) {
	g := NewWithT(t)
	until := func(hour int) string { return fmt.Sprintf(`until: "2030-01-01T%d:00:00Z"`, hour) }
	all := []*api.ReleaseFreeze{named("over", until(11)), named("late", until(18)), named("early", until(14)), named("next", `from: "2030-01-01T13:00:00Z"`)}
	active, changes := freeze.Active(all, now)
	g.Expect(freeze.Describe(active)).To(Equal("freeze late until 2030-01-01 18:00 UTC: why"))
	g.Expect(changes).To(BeTemporally("==", now.Add(time.Hour)))
	active, _ = freeze.Active(all, now.Add(time.Hour))
	g.Expect(freeze.Describe(active)).To(Equal("freeze next until it is deleted: why"))
	active, _ = freeze.Active(all[:1], now)
	g.Expect(active).To(BeNil())
}

func TestAReleaseWakesWhenTheNextWindowOpens(t *testing.T) {
	g := NewWithT(t)
	active, changes := freeze.Active([]*api.ReleaseFreeze{named("weekend", `windows: [{cron: "* * * * SAT,SUN", duration: 1m}]`)}, now)
	g.Expect(active).To(BeNil())
	g.Expect(changes).To(BeTemporally("==", time.Date(2030, 1, 5, 0, 0, 0, 0, time.UTC)))
}

func TestCovering(t *testing.T) {
	all := []api.ReleaseFreeze{
		*named("all", ""), *named("prod", "namespaceSelector: {matchLabels: {env: prod}}"), *named("test", "namespaceSelector: {matchLabels: {env: test}}"),
		*named("web", "selector: {matchLabels: {tier: web}}"), *named("db", "selector: {matchLabels: {tier: db}}"),
	}
	NewWithT(t).Expect(freeze.Covering(all, map[string]string{"env": "prod"}, []map[string]string{nil, {"tier": "web"}})).To(
		HaveExactElements(HaveField("Name", "all"), HaveField("Name", "prod"), HaveField("Name", "web")))
}

func TestWindowsThatOverlapForLongAreLookedAtAgain(t *testing.T) {
	g, saturday := NewWithT(t), time.Date(2030, 1, 5, 0, 30, 0, 0, time.UTC)
	every := func(cron string) freeze.Period {
		return freeze.PeriodOf(api.ReleaseFreezeSpec{Windows: []api.Window{{Cron: cron, Duration: "1h"}}}, saturday)
	}
	g.Expect(every("* * * * SAT,SUN").Until).To(BeTemporally("==", time.Date(2030, 1, 7, 0, 59, 0, 0, time.UTC)))
	g.Expect(every("* * * 1 *").Changes()).To(BeTemporally("~", saturday, time.Hour))
}
