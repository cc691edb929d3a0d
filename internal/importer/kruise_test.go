package importer

import "testing"

func TestKruise(t *testing.T) {
	beta := func(strategy string) string {
		return `{apiVersion: rollouts.kruise.io/v1beta1, kind: Rollout, metadata: {name: web},
 spec: {workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web}, strategy: {` + strategy + "}}}\n"
	}
	const alpha = `{apiVersion: rollouts.kruise.io/v1alpha1, kind: Rollout, metadata: {name: web},
 spec: {objectRef: {workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web}}, strategy: {canary: {steps: [{weight: 20, pause: {duration: 0}}]}}}}`
	const gateway = "trafficRoutings: [{service: web, gateway: {httpRouteName: web}}]"
	weighted := beta("canary: {" + gateway + ", steps: [{replicas: 50%, traffic: 10%}]}")
	run(t, map[string]example{
		"every step waits but the last": {input: beta("canary: {steps: [{replicas: 1}, {replicas: 100%}]}"), strategy: "{style: null, batches: [{replicas: 1, gates: [Finish]}, {replicas: 100%}]}"},
		"blue-green waits at the last":  {input: beta("blueGreen: {" + gateway + ", steps: [{replicas: 100%, traffic: 100%}]}"), strategy: "{style: Surge, batches: [{replicas: 100%, weight: 100, gates: [Finish]}]}"},
		"v1alpha1 has a canary":         {input: alpha, strategy: "{style: Canary, batches: [{replicas: 20%}]}"},
		"unless it says partition":      {input: with(alpha, "name: web", "name: web, annotations: {rollouts.kruise.io/rolling-style: partition}"), strategy: "style: null"},
		"or is for another kind":        {input: with(alpha, "apps/v1, kind: Deployment", "apps.kruise.io/v1alpha1, kind: StatefulSet"), says: "apiVersion: apps.kruise.io", strategy: "style: null"},
		"an Ingress":                    {input: with(weighted, "gateway: {httpRouteName", "ingress: {name"), says: "LOST.*follow the pods", strategy: "batches: [{replicas: 10%, gates: [Finish]}]"},
		"a DaemonSet's route":           {input: with(weighted, "Deployment", "DaemonSet"), says: "LOST.*DaemonSet", strategy: "routing: null"},
		"a path in a match":             {input: with(weighted, "traffic: 10%", "pause: {duration: 1}, matches: [{path: {value: /a}}]"), says: "LOST.*matches", strategy: "batches: [{replicas: 50%, weight: 0, bake: 1s, gates: [Finish]}]"},
		"traffic with no router":        {input: beta("canary: {steps: [{replicas: 100%, traffic: 10%}]}"), says: "LOST.*traffic", strategy: "batches: [{replicas: 100%}]"},
		"an approval with all pods": {
			input: beta("canary: {enableExtraWorkloadForCanary: true, steps: [{replicas: 1}, {replicas: 10}]}") + "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 10}}",
			says:  "LOST.*updates the Deployment itself", strategy: "batches: [{replicas: 1, gates: [Finish]}, {replicas: 10, gates: [Start, Finish]}]",
		},
		"disabled":          {input: with(alpha, "objectRef:", "disabled: true, objectRef:"), says: "LOST.*spec.disabled", strategy: "style: Canary"},
		"under way":         {input: with(alpha, "spec:", "status: {phase: Progressing}, spec:"), refused: "under way"},
		"a step of no size": {input: beta("canary: {steps: [{pause: {}}]}"), refused: "has no replicas"},
	})
}
