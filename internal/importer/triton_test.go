package importer

import "testing"

func TestTriton(t *testing.T) {
	flow := func(action, strategy string) string {
		return `{apiVersion: apps.triton.io/v1alpha1, kind: DeployFlow, metadata: {name: f}, spec: {action: ` + action + `,
 application: {instanceName: web, replicas: 10, template: {spec: {containers: [{name: app, image: app}]}}}, ` + strategy + "}}"
	}
	run(t, map[string]example{
		"one batch":                {input: flow("update", ""), strategy: "{batches: null, rest: null}"},
		"a percentage":             {input: flow("update", "updateStrategy: {batchSize: 25%, mode: auto}"), strategy: "{batches: null, rest: {batchSize: 3}}"},
		"pods that get no traffic": {input: flow("rollback", "updateStrategy: {canary: 2, noPullIn: true}"), says: "LOST.*noPullIn(?s).*action: Update", strategy: "{batches: [{replicas: 2, gates: [Traffic, Finish]}], rest: {gates: [Start]}}"},
		"the batch after a canary": {
			input:    flow("update", "updateStrategy: {canary: 1, batchSize: 3, mode: auto}"),
			strategy: "{batches: [{replicas: 1, gates: [Traffic, Finish]}, {replicas: 4, gates: [Start]}], rest: {batchSize: 3}}",
		},
		"a restart":            {input: flow("restart", "nonUpdateStrategy: {batchSize: 1, podsToDelete: [a, b]}"), says: `pods:\s+- a\s+- b`, strategy: "{batches: [{replicas: 1}], rest: {batchSize: 1, gates: [Start]}}"},
		"a scale has no sizes": {input: flow("scale_in", "nonUpdateStrategy: {batchSize: 2}"), says: "replicas: 10", strategy: "{batches: null, rest: {batchSize: 2, gates: [Start]}}"},
		"an approval":          {input: flow("update", "updateStrategy: {batchSize: 2, batches: 3}"), says: "LOST.*is an approval", strategy: "rest: {batchSize: 2, gates: [Start]}"},
		"the wrong strategy":   {input: flow("restart", "updateStrategy: {batchSize: 2}"), says: "LOST.*spec.updateStrategy", strategy: "rest: null"},
		"finished":             {input: with(flow("restart", ""), "spec:", "status: {finished: true}, spec:"), says: "LOST.*carry it out again", strategy: "rest: null"},
		"canceled":             {input: flow("update", "updateStrategy: {canceled: true}"), refused: "canceled"},
		"a deletion":           {input: flow("delete", ""), refused: "spec.action"},
	})
}
