package importer

import (
	"fmt"
	"strings"
	"testing"
)

func argoRollout(strategy string) string {
	return `{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web}, spec: {replicas: 4, selector: {matchLabels: {app: web}},
 template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: app}]}}, strategy: ` + strategy + "}}\n"
}

func argoSteps(steps string) string { return argoRollout("{canary: {steps: " + steps + "}}") }

func argoRouted(steps string) string {
	return argoRollout(`{canary: {stableService: web, canaryService: web-canary,
 trafficRouting: {plugins: {argoproj-labs/gatewayAPI: {httpRoute: web}}}, steps: ` + steps + "}}")
}

const analysed = "[{setWeight: 25}, {analysis: {templates: [{templateName: t}]}}]"

func argoTemplate(metric string) string {
	return "---\n{apiVersion: argoproj.io/v1alpha1, kind: AnalysisTemplate, metadata: {name: t}, spec: {metrics: [{name: m, " + metric + "}]}}\n"
}

func prometheus(query string) string {
	return fmt.Sprintf("provider: {prometheus: {address: 'http://p', query: '%s'}}", query)
}

func argoMetric(fields, query string) string {
	return argoSteps(analysed) + argoTemplate(fields+", "+prometheus(query))
}

func TestArgoSteps(t *testing.T) {
	nginx := func(steps string) string {
		return with(argoRouted(steps), "plugins: {argoproj-labs/gatewayAPI: {httpRoute: web}}", "nginx: {stableIngress: web}")
	}
	run(t, map[string]example{
		"a weight is pods without a router": {input: argoSteps("[{setWeight: 20}, {setWeight: 40}]"), strategy: "{batches: [{replicas: 20%}, {replicas: 40%}], style: null, onFailure: null}"},
		"and requests with one":             {input: argoRouted("[{setWeight: 20}]"), strategy: "{batches: [{weight: 20}], style: Surge}", says: "take Service web-canary out"},
		"pauses add up":                     {input: argoSteps("[{setWeight: 20}, {pause: {duration: 30}}, {pause: {duration: 1m}}]"), strategy: "batches: [{replicas: 20%, bake: 1m30s}]"},
		"two gates stay two":                {input: argoSteps("[{setWeight: 20}, {pause: {}}, {pause: {}}]"), strategy: "batches: [{replicas: 20%, gates: [Finish]}, {replicas: 20%, gates: [Finish]}]"},
		"a timed pause before any batch":    {input: argoSteps("[{pause: {duration: 1h}}, {setWeight: 20}]"), strategy: "batches: [{replicas: 0%, bake: 1h}, {replicas: 20%}]"},
		"only a pause":                      {input: argoSteps("[{pause: {}}]"), strategy: "batches: [{replicas: 100%, gates: [Start]}]"},
		"one pod keeps its old one":         {input: with(argoSteps("[{setWeight: 20}]"), "replicas: 4", "replicas: 1"), strategy: "style: Canary"},
		"an abort goes back":                {input: with(argoSteps("[]"), "replicas: 4", "progressDeadlineAbort: true"), strategy: "onFailure: Rollback"},
		"a mirror lasts until it is removed": {
			input:    argoRouted("[{setMirrorRoute: {name: m, percentage: 5, match: [{path: {prefix: /}}]}}, {setWeight: 10}, {setWeight: 20}, {pause: {}}, {setMirrorRoute: {name: m}}]"),
			strategy: "batches: [{weight: 10, mirror: 5}, {weight: 20, mirror: 5, gates: [Finish]}, {weight: 20}]",
		},
		"a mirror of some requests": {
			input: argoRouted("[{setMirrorRoute: {name: m, match: [{path: {prefix: /}, method: {exact: GET}}]}}]"),
			says:  "LOST.*nothing is mirrored", strategy: "batches: [{weight: 0, gates: [Finish]}]",
		},
		"a plugin's step": {input: argoSteps("[{setWeight: 20}, {plugin: {name: p}}]"), says: `LOST.*steps\[1\]`, strategy: "batches: [{replicas: 20%, gates: [Finish]}]"},
		"a step back":     {input: argoSteps("[{setWeight: 50}, {setWeight: 20}]"), says: "LOST.*from 50% to 20%", strategy: "batches: [{replicas: 50%}, {replicas: 20%}]"},
		"another router": {
			input: nginx("[{setCanaryScale: {weight: 100}}, {pause: {duration: 5}}, {setWeight: 10}]"), says: "LOST.*requests follow the pods",
			strategy: "{routing: null, style: Canary, batches: [{replicas: 10%, bake: 5s, gates: [Traffic]}, {replicas: 10%}]}",
		},
		"another router and a route": {input: nginx("[{setWeight: 10}]") + routeToWeb, says: "LOST.*trafficRouting.nginx", strategy: "{routing: {service: web}, batches: [{weight: 10}]}"},
		"a shorter rollback window":  {input: with(argoSteps("[]"), "replicas: 4", "rollbackWindow: {revisions: 1}"), says: "LOST.*so it is not set", strategy: "batches: null"},
		"the hash in the template":   {input: with(argoSteps("[]"), "image: app", "image: app, args: [rollouts-pod-template-hash]"), says: "LOST.*spec.template", strategy: "batches: null"},
		"blue-green with no route": {
			input: argoRollout("{blueGreen: {activeService: web, prePromotionAnalysis: {templates: [{templateName: t}]}}}"), says: "LOST.*prePromotionAnalysis",
			strategy: "{style: Surge, onFailure: Rollback, batches: [{replicas: 100%, bake: 30s, gates: [Traffic]}]}",
		},
		"blue-green after a time": {
			input:    argoRollout("{blueGreen: {activeService: web, autoPromotionSeconds: 60}}") + routeToWeb,
			strategy: "batches: [{replicas: 100%, weight: 0, bake: 1m}, {weight: 100, bake: 30s}]",
		},
		"a weight above 100":   {input: argoSteps("[{setWeight: 120}]"), refused: "must be from 0 to 100"},
		"a pause of null":      {input: argoSteps("[{pause: }]"), refused: "steps[0]: is empty"},
		"days":                 {input: argoSteps("[{pause: {duration: 1d}}]"), refused: "must be a duration"},
		"too many steps":       {input: argoSteps("[" + strings.Repeat("{setWeight: 1},", 101) + "]"), refused: "at most 100"},
		"weights out of 1000":  {input: with(argoRouted("[]"), "plugins:", "maxTrafficWeight: 1000, plugins:"), refused: "whole percentages"},
		"mid-update":           {input: with(argoSteps("[]"), "spec:", "status: {stableRS: a, currentPodHash: b}, spec:"), refused: "mid-update or aborted"},
		"a missing Deployment": {input: with(argoSteps("[]"), "replicas: 4", "workloadRef: {kind: Deployment, name: web}"), refused: "add it with -f"},
	})
}

func TestArgoAnalysis(t *testing.T) {
	passes := func(bounds string) string {
		return "{onFailure: Rollback, batches: [{replicas: 25%}], checks: [{name: m, at: Finish, batches: [1], prometheus: {url: 'http://p', query: up, " + bounds + "}}]}"
	}
	const gated = "onFailure: Rollback, batches: [{replicas: 25%, gates: [Finish]}]"
	const replaced, guarded = "{" + gated + ", checks: null}", "{" + gated + "}"
	const job = "provider: {job: {spec: {template: {spec: {containers: [{name: c, image: i}]}}}}}"
	background := argoRollout("{canary: {analysis: {templates: [{templateName: t}]}, steps: [{setWeight: 25}, {setWeight: 50}]}}")
	run(t, map[string]example{
		"a range":              {input: argoMetric("successCondition: 'len(result) > 0 && result[0] >= 1 && result[0] <= 2'", "up"), strategy: passes("min: 1, max: 2")},
		"a strict bound":       {input: argoMetric("successCondition: 'all(result, {# < 1})'", "up"), strategy: passes("max: 0.9999999999999999")},
		"a failure":            {input: argoMetric("failureCondition: 'result < 1 || result > 2'", "up"), strategy: passes("min: 1, max: 2")},
		"opposite conditions":  {input: argoMetric("successCondition: result >= 1, failureCondition: result < 1", "up"), strategy: passes("min: 1")},
		"an inconclusive zone": {input: argoMetric("successCondition: result >= 2, failureCondition: result < 1", "up"), says: "LOST.*neither condition", strategy: passes("min: 2")},
		"a delay in the background": {
			input: argoRollout("{canary: {analysis: {templates: [{templateName: t}]}, steps: [{setWeight: 25}, {pause: {duration: 10m}}, {setWeight: 100}]}}") +
				argoTemplate("initialDelay: 5m, interval: 30s, successCondition: result <= 1, "+prometheus("up")),
			strategy: `checks: [{name: m, at: Bake, batches: [1], delay: 5m, interval: 30s, prometheus: {url: 'http://p', query: up, max: 1}},
				{name: m-2, at: Bake, batches: [2], interval: 30s, prometheus: {url: 'http://p', query: up, max: 1}}]`,
		},
		"a Job that calls the Service": {
			input: argoRouted(analysed) + argoTemplate(with(job, "image: i", "image: i, args: ['http://web/health']")), says: "LOST.*it names Service web", strategy: "checks: null",
		},
		"a Job with an image of the Service's name": {
			input: argoRouted(analysed) + argoTemplate(with(job, "image: i", "image: 'shop/web:2'")), says: "kind: CronJob", strategy: "onFailure: Rollback",
		},
		"no data passes":             {input: argoMetric("successCondition: 'len(result) == 0 || result[0] == 0'", "up"), says: "LOST.*no data does not pass", strategy: passes("min: 0, max: 0")},
		"not a range":                {input: argoMetric("successCondition: result != 0", "up"), says: "LOST.*not a range", strategy: replaced},
		"either of two":              {input: argoMetric("successCondition: 'result < 1 || result > 2'", "up"), says: "LOST.*not a range", strategy: replaced},
		"a missing argument":         {input: argoMetric("successCondition: result > 1", "{{args.a}}"), says: "LOST.*has no value", strategy: replaced},
		"a query that is not closed": {input: argoMetric("successCondition: result > 1", `up{a="`), says: "LOST.*Kiln would refuse", strategy: replaced},
		"a missing template":         {input: argoSteps(analysed), says: "LOST.*AnalysisTemplate t is not in the input", strategy: replaced},
		"another provider":           {input: argoSteps(analysed) + argoTemplate("provider: {kayenta: {}}"), says: "LOST.*only the providers", strategy: replaced},
		"an unknown field":           {input: argoMetric("successCondition: result > 1, consecutiveSuccessLimit: 3", "up"), says: "LOST.*consecutiveSuccessLimit", strategy: guarded},
		"no end":                     {input: argoMetric("successCondition: result > 1, interval: 1m", "up"), says: "LOST.*never end", strategy: guarded},
		"Argo's hash label":          {input: argoMetric("successCondition: result > 1", `up{rollouts_pod_template_hash="a"}`), says: `LOST(?s).*up\{pod_template_hash=`, strategy: guarded},
		"a Job several times":        {input: argoSteps(analysed) + argoTemplate("count: 2, interval: 5s, "+job), says: "LOST.*a slow Job", strategy: "batches: [{replicas: 25%, bake: 10s, gates: [Finish]}]"},
		"the canary Service":         {input: argoRouted(analysed) + argoTemplate("successCondition: result > 1, "+prometheus(`up{a="web-canary"}`)), says: "LOST.*names Service web-canary", strategy: "checks: null"},
		"the stable Service":         {input: argoRouted(analysed) + argoTemplate("successCondition: result > 1, "+prometheus(`up{service="web"}`)), says: "LOST.*names Service web,", strategy: "checks: null"},
		"its namesake":               {input: argoRouted(analysed) + argoTemplate("successCondition: result > 1, "+prometheus(`up{app="web"}`)), strategy: "batches: [{weight: 25}]"},
		"labels by role":             {input: with(argoMetric("successCondition: result > 1", "up"), "steps:", "canaryMetadata: {labels: {a: b}}, steps:"), says: "LOST.*canaryMetadata", strategy: guarded},
		"a lost background":          {input: background, says: "LOST", strategy: "batches: [{replicas: 25%, gates: [Finish]}, {replicas: 50%, gates: [Finish]}, {replicas: 100%, gates: [Finish]}]"},
		"a template that includes itself": {
			input: with(argoMetric("successCondition: result >= 1", "up"), "metrics:", "templates: [{templateName: t}], metrics:"), strategy: passes("min: 1"),
		},
		"one metric in two steps": {
			input:    argoSteps(with(analysed, "]}}]", "]}}, "+analysed[1:])) + argoTemplate("successCondition: result >= 1, "+prometheus("up")),
			strategy: "checks: [{name: m, at: Finish, batches: [1, 2], prometheus: {url: 'http://p', query: up, min: 1}}]",
		},
		"a number in a reply": {
			input:    argoSteps(analysed) + argoTemplate("successCondition: result <= 3, provider: {web: {url: 'http://w', method: POST, body: '{}', jsonPath: '{$.a[0].b}'}}"),
			strategy: "checks: [{name: m, at: Finish, batches: [1], json: {url: 'http://w', method: POST, body: '{}', value: 'double(reply.a[0].b)', max: 3}}]",
		},
	})
}
