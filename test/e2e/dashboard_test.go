package e2e_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/common/model"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	hook "github.com/kiln-operator/kiln/api/webhook/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/prometheus"
)

// dashboard is the part of Grafana's model that asks Prometheus.
type dashboard struct {
	Templating struct {
		List []dashboardVariable
	}
	Panels []dashboardPanel
}

type dashboardVariable struct{ Name, Query, Regex, AllValue string }

type dashboardPanel struct {
	Title, Type     string
	Targets         []struct{ Expr, LegendFormat string }
	Transformations []struct {
		Options struct{ RenameByName map[string]string }
	}
}

// A viewer fills in the dashboard's variables and asks its queries, as Grafana does.
type viewer struct {
	Gomega
	server    *prometheus.Server
	variables map[string]string
}

func (v viewer) expand(text string) string {
	return os.Expand(text, func(name string) string {
		v.Expect(v.variables).To(HaveKey(name))
		return v.variables[name]
	})
}

func (v viewer) query(text string) model.Vector {
	value, warnings, err := v.server.API.Query(Here().Ctx, v.expand(text), time.Time{})
	v.Expect(err).NotTo(HaveOccurred(), text)
	v.Expect(warnings).To(BeEmpty(), text)
	return value.(model.Vector)
}

// options lists what a variable offers.
func (v viewer) options(variable dashboardVariable) (options []string) {
	if m := regexp.MustCompile(`^query_result\((.+)\)$`).FindStringSubmatch(variable.Query); m != nil {
		for _, sample := range v.query(m[1]) {
			options = append(options, regexp.MustCompile(strings.Trim(variable.Regex, "/")).FindStringSubmatch(sample.Metric.String())[1])
		}
		return options
	}
	m := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).FindStringSubmatch(v.expand(variable.Query))
	values, _, err := v.server.API.LabelValues(Here().Ctx, m[2], []string{m[1]}, time.Time{}, time.Time{})
	v.Expect(err).NotTo(HaveOccurred())
	for _, value := range values {
		options = append(options, string(value))
	}
	return options
}

// view gives a line for each sample of a panel: its cells as COLUMN=TEXT, or its legend, and then its value.
func (v viewer) view(panel dashboardPanel) (lines []string) {
	for _, target := range panel.Targets {
		for _, sample := range v.query(target.Expr) {
			v.Expect(math.IsNaN(float64(sample.Value))).To(BeFalse(), target.Expr)
			words := strings.Fields(regexp.MustCompile(`{{\w+}}`).ReplaceAllStringFunc(target.LegendFormat, func(label string) string {
				return string(sample.Metric[model.LabelName(strings.Trim(label, "{}"))])
			}))
			if panel.Type == "table" {
				for label, text := range sample.Metric {
					words = append(words, panel.Transformations[0].Options.RenameByName[string(label)]+"="+string(text))
				}
				slices.Sort(words)
			}
			lines = append(lines, strings.Join(append(words, sample.Value.String()), " "))
		}
	}
	return lines
}

var _ = Describe("The dashboard", func() {
	It("shows what releases and policies have done, whether or not the scrape honors labels", OwnOperator, Slow, func() {
		var board dashboard
		Expect(json.Unmarshal(Must(os.ReadFile(RepoPath("config/chart/dashboards/kiln.json"))), &board)).To(Succeed())
		servers := map[string]*prometheus.Server{}
		for label, honor := range map[string]bool{"namespace": true, "exported_namespace": false} {
			servers[label] = Must(prometheus.Start(Here().Ctx, prometheus.Options{Operator: Here().Operator().Process.Metrics, HonorLabels: honor}))
			DeferCleanup(servers[label].Stop)
			// An increase needs a sample from before it.
			Eventually(func(g Gomega) model.Vector { return viewer{g, servers[label], nil}.query("kiln_releases") }, Patience).ShouldNot(BeEmpty())
		}

		By("a success whose notification is refused, a rejected template, a gate, a failed check, and a policy with a mistake")
		checks := startCheckServer()
		checks.answer("latency", checkReply(hook.StatusError, "too slow"))
		chat := httptest.NewServer(checkReplyCode(http.StatusInternalServerError))
		DeferCleanup(chat.Close)
		Here().Kubectl("create", "secret", "generic", "chat", "--from-literal=url="+chat.URL)
		good := Deployment.Create("good", Size(1)).Release(V2, `strategy: {notify: [{name: chat, format: Slack, secretName: chat}], checks: [`+checks.check("errors", "Finish", "")+`]}`)
		gated := Deployment.Create("gated", Size(2)).Release(V2, `strategy: {batches: [{replicas: 1}], rest: {gates: [Start]}}`)
		failed := Deployment.Create("failed", Size(1)).Release(V2, `strategy: {checks: [`+checks.check("latency", "Finish", "")+`]}`)
		web := Deployment.Create("web", Size(2))
		p := guardedBy(policyReverted, web)
		web.Apply(Image(CrashImage))
		p.awaitStalled(api.WorkloadRolledBack)
		web.Apply(Image(CrashImage))
		mistaken := guardedBy(`strategy: {checks: [`+checks.check("late", "Finish", "batches: [2],")+`]}`, Deployment.Create("unchecked", Size(1)))
		good.AwaitResult(api.ResultSucceeded)
		gated.AwaitGate(2, api.GateStart)
		failed.AwaitWaiting(api.ReasonFailure)

		// These are regular expressions. An increase is extrapolated, and so is only known to be more than nothing.
		const some, seconds = `(0\.0*)?[1-9][0-9.e+-]*`, `[0-9]{1,3}(\.[0-9]+)?`
		here, instance := "Namespace="+Here().Namespace, Here().Operator().Process.Metrics
		byNamespace := map[string][]string{
			"Running": {"2"}, "Waiting for a person": {"2"}, "Stalled": {"1"}, "Failed in the last day": {"1"}, "Stalled policies": {"1"}, "Watched workloads": {"2"},
			"Who is waiting": {
				fmt.Sprintf("%s Release=%s Waits for=Approval %s", here, gated.Name, seconds),
				fmt.Sprintf("%s Release=%s Waits for=Failure %s", here, failed.Name, seconds),
			},
			"What is running": {
				fmt.Sprintf(`Action=Update %s Phase=\w+ Release=%s 0.5`, here, gated.Name),
				fmt.Sprintf(`Action=Update %s Phase=\w+ Release=%s 0`, here, failed.Name),
			},
			"Failures and rollbacks":        {fmt.Sprintf("%s Reason=BadPods Release=%s Result=RolledBack %s", here, p.release(1).Name, seconds)},
			"Releases over time":            {"Running 2", "Waiting 2", "Stalled 1"},
			"Policies that are not ready":   {here + " Policy=web Reason=Rejected 1"},
			"Mistakes in strategies":        {here + " Policy=unchecked Reason=IneffectiveCheck 1"},
			"Workloads that need attention": {here + " Policy=web State=Rejected Workload=deployment/web 1"},
			"Held with no release":          {here + " Policy=web Workload=deployment/web 1"},
		}
		overall := map[string][]string{
			"Finished releases": {"Succeeded 1", "RolledBack 1"},
			"Failed batches":    {"BadPods 1", "CheckFailed 1"},
			"Check attempts":    {"webhook Passed 1", "webhook Failed 1"},
			"Time to release":   {"Median " + some, "95th percentile " + some},
			"Time for a batch":  {"Median " + some, "95th percentile " + some},
			"Notifications":     {"Slack Failed " + some},
			"Leaders":           {"1"}, "Replicas": {"1"}, "Rights policies": {"0"},
			"Failed reconciles": {
				`batchrelease \S+`, `releasepolicy \S+`, `hold \S+`, `leftover \S+`,
				`clusterreleasepolicy \S+`, `releaseclass \S+`, `releasefreeze \S+`, `configcopies \S+`,
			},
			"API requests": {"200 " + some, "201 " + some},
			"Memory":       {instance + " " + some},
			"CPU":          {instance + " " + some},
		}

		for label, server := range servers {
			By("viewing it where the label is " + label)
			Eventually(func(g Gomega) {
				v := viewer{g, server, map[string]string{"__range": "1h", "__rate_interval": "5m", "namespace_label": label}}
				variables := board.Templating.List
				g.Expect(variables).To(HaveExactElements(HaveField("Name", "datasource"), HaveField("Name", "namespace_label"), HaveField("Name", "namespace")))
				g.Expect(v.options(variables[1])).To(ConsistOf(label))
				g.Expect(v.options(variables[2])).To(ConsistOf(Here().Namespace))

				panels := slices.DeleteFunc(slices.Clone(board.Panels), func(panel dashboardPanel) bool { return panel.Type == "row" })
				g.Expect(panels).To(HaveLen(len(byNamespace) + len(overall)))
				for _, panel := range panels {
					for _, namespace := range []string{variables[2].AllValue, Here().Namespace, "another"} {
						v.variables["namespace"] = namespace
						lines, want := v.view(panel), slices.Concat(byNamespace[panel.Title], overall[panel.Title])
						g.Expect(want).NotTo(BeEmpty(), "what %q should show", panel.Title)
						if namespace == "another" && byNamespace[panel.Title] != nil {
							g.Expect(lines).To(Or(BeEmpty(), HaveEach(MatchRegexp(`^(\w+ )?0$`))), "%s in another namespace", panel.Title)
							continue
						}
						for _, line := range want {
							g.Expect(lines).To(ContainElement(MatchRegexp("^"+line+"$")), panel.Title)
						}
						if panel.Title != "API requests" {
							g.Expect(lines).To(HaveLen(len(want)), panel.Title)
						}
					}
				}
			}, Patience, "250ms").Should(Succeed())
		}

		By("deleting the policies, whose series go with them")
		p.remove()
		mistaken.remove()
		Eventually(Here().Metrics, Patience).Should(And(
			Not(ContainSubstring("kiln_polic")), ContainSubstring(`policy="",workload="deployment/web"} 1`)))
	})
})
