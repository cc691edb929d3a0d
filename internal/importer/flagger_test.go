package importer

import (
	"strings"
	"testing"
)

func flaggerCanary(analysis string) string {
	return `{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: web}, spec: {metricsServer: 'http://p',
 targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, service: {port: 80, gatewayRefs: [{name: g}]}, analysis: {` + analysis + `}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}}}
`
}

func TestFlagger(t *testing.T) {
	query := func(query string) string {
		return flaggerCanary("stepWeights: [10], metrics: [{name: m, threshold: 1, query: '" + query + "'}]")
	}
	hook := func(kind string) string {
		return flaggerCanary("stepWeights: [10, 20], webhooks: [{name: h, url: 'http://h', type: '" + kind + "'}]")
	}
	gates := func(first, second string) string {
		return "batches: [{weight: 10, bake: 1m" + first + "}, {weight: 20, bake: 1m" + second + "}]"
	}
	const replaced = "{checks: null, batches: [{weight: 10, bake: 1m, gates: [Finish]}]}"
	const ownRoute = `---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web, ownerReferences: [{apiVersion: flagger.app/v1beta1, kind: Canary, name: web}]},
 spec: {rules: [{backendRefs: [{name: web-primary, port: 80, weight: 100}, {name: web-canary, port: 80, weight: 0}]}]}}`
	run(t, map[string]example{
		"the last weight can pass the maximum": {input: flaggerCanary("stepWeight: 30, maxWeight: 50, interval: 1s"), strategy: "batches: [{weight: 30, bake: 10s}, {weight: 60, bake: 10s}]"},
		"no maximum":                           {input: flaggerCanary("stepWeight: 60"), strategy: "{batches: [{weight: 60, bake: 1m}, {weight: 99, bake: 1m}], onFailure: Rollback}", says: "100 becomes 99"},
		"a mirror comes first":                 {input: flaggerCanary("stepWeights: [10], mirror: true"), strategy: "batches: [{replicas: 10%, weight: 0, mirror: 100, bake: 1m}, {weight: 10, bake: 1m}]"},
		"blue-green":                           {input: flaggerCanary("iterations: 5"), strategy: "{style: Surge, batches: [{replicas: 100%, weight: 0, bake: 5m}]}"},
		"A/B": {
			input:    flaggerCanary("iterations: 2, match: [{headers: {x-user: {prefix: a.}}}]"),
			strategy: `{style: Canary, batches: [{replicas: 100%, weight: 0, bake: 2m, match: [{headers: [{name: x-user, type: RegularExpression, value: '^a\..*'}]}]}]}`,
		},
		"half a match is none": {
			input: flaggerCanary("iterations: 2, match: [{headers: {a: {exact: b}}, sourceLabels: {app: c}}]"), says: `LOST.*match\[0\]`,
			strategy: "batches: [{replicas: 100%, weight: 0, bake: 2m, gates: [Finish]}]",
		},
		"the threshold is shared out": {
			input: with(query("up"), "stepWeights: [10]", "stepWeights: [10, 20], threshold: 6"), says: "allows 5 failures",
			strategy: "checks: [{name: m, at: Bake, batches: [1, 2], delay: 1m, interval: 1m, failureLimit: 2, prometheus: {url: 'http://p', query: up, max: 1}}]",
		},
		"a query of the primary":                 {input: query(`up{deployment="{{ target }}-primary"}`), says: "LOST.*names web-primary", strategy: replaced},
		"a query of both versions":               {input: query(`up{app="{{ target }}"}`), says: "LOST.*the new pods alone", strategy: replaced},
		"a query of another's pods":              {input: query(`up{pod=~"web-db-.*"}`), says: "LOST.*the new pods alone", strategy: replaced},
		"a query of a canary that is never made": {input: with(query(`up{workload="web"}`), "stepWeights: [10]", "iterations: 1"), says: "LOST.*the new pods alone", strategy: "checks: null"},
		"a query by the selector":                {input: with(query(`up{app="shop"}`), "{app: web}", "{app: shop}"), says: "LOST.*the new pods alone", strategy: replaced},
		"the user's own Service": {
			input: query("up") + "---\n{apiVersion: v1, kind: Service, metadata: {name: web, annotations: {a: b}}, spec: {type: NodePort, selector: {app: web-primary}, ports: [{port: 80, nodePort: 30080}]}}",
			says:  `(?s)kind: Service.*a: b.*nodePort: 30080.*selector:\s+app: web\s+type: NodePort`, strategy: "routing: {service: web}",
		},
		"another route to the canary": {
			input: query("up") + strings.NewReplacer("{name: web}", "{name: preview}", "name: web,", "name: web-canary,").Replace(routeToWeb),
			says:  `LOST.*sends only to Service web-canary(?s).*name: preview.*- name: web\n.*kind: HTTPRoute\s+metadata:\s+name: web\n`, strategy: "routing: {service: web}",
		},
		"a mesh beside a route":        {input: with(query("up"), ", gatewayRefs: [{name: g}]", "") + routeToWeb, says: "LOST.*such as a mesh's", strategy: "routing: {service: web}"},
		"KEDA":                         {input: with(query("up"), "analysis:", "autoscalerRef: {kind: ScaledObject, name: web}, analysis:"), says: "paused-replicas", strategy: "style: Canary"},
		"a query with a function":      {input: query(`{{ if true }}up{{ end }}`), says: "LOST.*has no value here", strategy: replaced},
		"a missing template":           {input: with(query("up"), "query: 'up'", "templateRef: {name: t}"), says: "LOST.*MetricTemplate t is not in the input", strategy: replaced},
		"a webhook before the start":   {input: hook("confirm-rollout"), says: "LOST", strategy: gates(", gates: [Start]", "")},
		"a webhook before traffic":     {input: hook("pre-rollout"), says: "LOST", strategy: gates(", gates: [Traffic]", "")},
		"a webhook before promotion":   {input: hook("confirm-promotion"), says: "LOST", strategy: gates("", ", gates: [Finish]")},
		"a webhook before each weight": {input: hook("confirm-traffic-increase"), says: "LOST", strategy: gates(", gates: [Traffic, Finish]", ", gates: [Finish]")},
		"a webhook in each step":       {input: hook(""), says: "LOST", strategy: gates(", gates: [Finish]", ", gates: [Finish]")},
		"a webhook that only listens":  {input: hook("event"), says: "LOST", strategy: gates("", "")},
		"half a route is none":         {input: with(flaggerCanary("iterations: 1"), "port: 80", "port: 80, rewrite: {uri: /}"), says: "LOST.*HTTPRoute web is not written", strategy: "routing: {service: web}"},
		"Flagger's own route":          {input: flaggerCanary("iterations: 1") + ownRoute, says: `backendRefs:\s+- name: web\s+port: 80\s+---`, strategy: "routing: {service: web}"},
		"a skipped analysis":           {input: with(query("up"), "analysis:", "skipAnalysis: true, analysis:"), says: "LOST.*skipAnalysis", strategy: "{batches: null, checks: null}"},
		"no steps":                     {input: flaggerCanary("interval: 1m"), refused: "has no valid stepWeight"},
		"a failed Canary":              {input: with(query("up"), "spec:", "status: {phase: Failed}, spec:"), refused: "was not promoted"},
		"a Service as the target":      {input: with(query("up"), "apps/v1, kind: Deployment", "v1, kind: Service"), refused: `does not release the kind "Service"`},
	})
}
